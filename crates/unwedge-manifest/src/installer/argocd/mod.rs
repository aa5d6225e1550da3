//! Argo CD.

pub(super) mod application;
pub(super) mod application_set;
mod destination;
mod directory;
mod generators;
pub(super) mod health;
pub(super) mod permission;
mod plugin;
pub(super) mod sync_policy;
mod template;
