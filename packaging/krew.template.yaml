# packaging/krew-manifest fills in each name between at signs.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: unwedge
spec:
  version: "@TAG@"
  homepage: "@REPOSITORY@"
  shortDescription: Find and end admission webhook deadlocks
  description: |
    Says whether a cluster would come back by itself if an admission webhook's
    backend went down, repairs the manifests, and frees a cluster that is wedged.
  platforms:
    - selector: {matchLabels: {os: linux, arch: amd64}}
      uri: "@REPOSITORY@/releases/download/@TAG@/unwedge-x86_64-unknown-linux-musl.tar.gz"
      sha256: "@unwedge-x86_64-unknown-linux-musl.tar.gz@"
      files: [{from: unwedge, to: .}, {from: LICENSE, to: .}]
      bin: unwedge
    - selector: {matchLabels: {os: linux, arch: arm64}}
      uri: "@REPOSITORY@/releases/download/@TAG@/unwedge-aarch64-unknown-linux-musl.tar.gz"
      sha256: "@unwedge-aarch64-unknown-linux-musl.tar.gz@"
      files: [{from: unwedge, to: .}, {from: LICENSE, to: .}]
      bin: unwedge
    - selector: {matchLabels: {os: darwin, arch: amd64}}
      uri: "@REPOSITORY@/releases/download/@TAG@/unwedge-x86_64-apple-darwin.tar.gz"
      sha256: "@unwedge-x86_64-apple-darwin.tar.gz@"
      files: [{from: unwedge, to: .}, {from: LICENSE, to: .}]
      bin: unwedge
    - selector: {matchLabels: {os: darwin, arch: arm64}}
      uri: "@REPOSITORY@/releases/download/@TAG@/unwedge-aarch64-apple-darwin.tar.gz"
      sha256: "@unwedge-aarch64-apple-darwin.tar.gz@"
      files: [{from: unwedge, to: .}, {from: LICENSE, to: .}]
      bin: unwedge
