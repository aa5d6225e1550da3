# podman build -t localhost/unwedge:0.3.0 .
FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY crates crates
RUN cargo build --release --locked --package unwedge

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/unwedge /usr/local/bin/unwedge
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/unwedge"]
