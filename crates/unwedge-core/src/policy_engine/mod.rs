//! What policy engines make of a request. Each reads its policies into [`BackendRule`](crate::cluster::BackendRule)s.
//!
//! Values may be unknown, and nothing is looked up: a rule that needs the network, a signature or other objects is not
//! evaluated.

pub(crate) mod gatekeeper;
pub(crate) mod kyverno;
mod validations;

use crate::cluster::Cluster;
use crate::model::ObjectId;

/// The enforced policies that give no rule because a part of their engine is not in the input, and which part that is.
pub(crate) fn unattended(cluster: &Cluster) -> Vec<(&ObjectId, &'static str)> {
    const NO_ENGINE: &str = "its engine is not in the input";
    if cluster.is_from_snapshot() {
        return Vec::new();
    }
    let runs = |program: &str| cluster.policy_engines.iter().any(|id| cluster[*id].runs(program));
    let policies = kyverno::enforced(cluster).filter(|_| !runs("kyverno")).map(|id| (id, NO_ENGINE));
    let constraints = gatekeeper::enforced(cluster).filter_map(|id| match runs("gatekeeper") {
        true => (!gatekeeper::has_template(cluster, id)).then_some((id, "its template is not in the input")),
        false => Some((id, NO_ENGINE)),
    });
    policies.chain(constraints).collect()
}
