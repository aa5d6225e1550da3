//! What Kubernetes enforces. No file here names a program, or looks for one text within another.

pub(super) mod autoscalers;
pub(super) mod barriers;
pub(super) mod defects;
pub(super) mod finalizers;
pub(super) mod images;
mod in_tree;
pub(super) mod ingresses;
pub(super) mod nodes;
pub(super) mod outsiders;
pub(super) mod probes;
pub(super) mod rbac;
pub(super) mod readiness;
pub(super) mod refusals;
pub(super) mod trust;
pub(super) mod unmutated;
pub(super) mod volumes;
