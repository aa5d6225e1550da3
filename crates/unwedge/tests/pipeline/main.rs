//! unwedge in a pipeline: charts, overlays, GitOps repositories, reports and packages.
//!
//! These tests run the real Helm, kustomize and actionlint, which the first run downloads into a cache.

mod application_sets;
mod baseline;
mod blame;
mod bootstrap;
mod caveats;
mod charts;
mod copies;
mod coverage;
mod downloads;
mod flux_operator;
mod flux_rendering;
mod flux_sources;
mod gitops;
mod init;
mod installers;
mod layers;
mod order;
mod overlays;
mod own_files;
mod packaging;
mod pages;
mod plugins;
mod pull_requests;
mod rebuild;
mod registries;
mod remote_sources;
mod removals;
mod renderers;
mod reports;
mod secret_values;
mod stages;
mod support;
mod trust;
mod waits;
