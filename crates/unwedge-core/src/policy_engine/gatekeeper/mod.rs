//! Gatekeeper's constraints and mutators.

use crate::cluster::{BackendRule, Cluster, WebhookId};
use crate::profile::Program;

/// The rules of the installation that runs `programs`, and that `webhooks` call.
pub(crate) fn rules(_cluster: &Cluster, _program: &Program, _webhooks: &[WebhookId]) -> Vec<BackendRule> {
    Vec::new()
}
