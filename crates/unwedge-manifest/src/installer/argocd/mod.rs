//! Argo CD.

pub(super) mod application;
pub(super) mod application_set;
mod destination;
mod directory;
mod generators;
pub(super) mod health;
mod plugin;
mod sync_policy;
mod template;
