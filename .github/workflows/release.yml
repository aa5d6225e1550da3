# A tag such as v0.3.0 builds the binaries and the image, and drafts a release for a person to publish.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  binaries:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: macos-15, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - name: Build
        run: |
          rustup update stable --no-self-update
          rustup target add "$TARGET"
          cargo build --release --locked --package unwedge --target "$TARGET"
      - name: Check that the binary is the tag's, and does its job
        run: |
          unwedge="target/$TARGET/release/unwedge"
          test "$("$unwedge" --version)" = "unwedge ${GITHUB_REF_NAME#v}"
          "$unwedge" check examples/gitops/addons/mesh --namespace mesh
      - run: packaging/archive "target/$TARGET/release/unwedge" "$TARGET" dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*.tar.gz

  image:
    needs: binaries
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build and push
        env:
          TOKEN: ${{ github.token }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker build --file Containerfile --tag "$image" .
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker push "$image"

  release:
    needs: [binaries, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          (cd dist && sha256sum -- *.tar.gz > SHA256SUMS)
          packaging/krew-manifest "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$GITHUB_REF_NAME" dist/SHA256SUMS > dist/krew.yaml
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/* schemas/*.json
