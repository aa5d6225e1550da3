//! Flux, and the Flux Operator.

pub(super) mod applying;
mod artifact_generator;
pub(super) mod controllers;
mod elsewhere;
pub(super) mod helm_release;
mod inputs;
pub(super) mod instance;
pub(super) mod kustomization;
pub(super) mod order;
pub(super) mod resource_set;
mod sources;
mod values;
