//! Kyverno's policies.

mod cel;

use crate::cluster::{BackendRule, Cluster, WebhookId};
use crate::profile::Program;
use crate::value::Text;

/// How one installation is set up.
#[derive(Clone, Debug)]
struct Settings {
    /// The `x` of its version `1.x`.
    minor: i64,
    /// The namespace whose PolicyExceptions it heeds, or `*` for all; none if it heeds none.
    exception_namespace: Option<Text>,
}

/// The rules of the installation that runs `program`, and that `webhooks` call.
pub(crate) fn rules(_cluster: &Cluster, _program: &Program, _webhooks: &[WebhookId]) -> Vec<BackendRule> {
    Vec::new()
}
