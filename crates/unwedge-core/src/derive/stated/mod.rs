//! What a manifest says beyond doubt, although Kubernetes does not enforce it.

pub(super) mod network_plugins;
pub(super) mod schedulers;
pub(super) mod waits;
