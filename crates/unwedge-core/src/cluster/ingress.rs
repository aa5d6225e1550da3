//! What the policies of a network plugin say about the calls to one workload's pods.

use crate::model::Site;
use crate::value::Value;

/// All that such policies say of one workload.
#[derive(Clone, Debug, Default)]
pub(crate) struct PluginPolicies {
    /// The first that denies whatever no rule allows.
    pub isolated_by: Option<Site>,
    pub rules: Vec<IngressRule>,
}

/// Calls that a policy allows.
#[derive(Clone, Debug)]
pub(crate) struct IngressRule {
    pub from: Sources,
    /// As a NetworkPolicy lists them; all if there are none.
    pub ports: Value,
}

/// Who calls, as far as that tells the API server from others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sources {
    /// The API server is among them, wherever it runs.
    Any,
    /// Blocks of addresses.
    Addresses,
    /// Whatever is outside the cluster.
    Outside,
    /// Pods, which may be those of a tunnel.
    Pods,
}
