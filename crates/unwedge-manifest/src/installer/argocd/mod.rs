//! Argo CD.

pub(super) mod amendment;
pub(super) mod application;
pub(super) mod application_set;
mod destination;
mod directory;
mod environment;
mod fields;
mod generators;
pub(super) mod health;
mod helm;
mod kustomize;
mod pattern;
pub(super) mod permission;
mod plugin;
mod settings;
mod source;
pub(super) mod sync_policy;
mod template;
mod tool;
mod value_files;
