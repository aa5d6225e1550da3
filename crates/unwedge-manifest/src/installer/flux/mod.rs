//! Flux, and the Flux Operator.

mod artifact_generator;
pub(super) mod helm_release;
mod inputs;
pub(super) mod instance;
pub(super) mod kustomization;
pub(super) mod order;
pub(super) mod resource_set;
mod sources;
