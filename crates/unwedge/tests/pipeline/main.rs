//! unwedge in a pipeline: charts, overlays, GitOps repositories, reports and packages.
//!
//! These tests run the real Helm, kustomize and actionlint, which the first run downloads into a cache.

mod application_sets;
mod baseline;
mod charts;
mod copies;
mod coverage;
mod downloads;
mod gitops;
mod installers;
mod order;
mod overlays;
mod own_files;
mod packaging;
mod pages;
mod pull_requests;
mod renderers;
mod reports;
mod secret_values;
mod stages;
mod support;
mod trust;
