//! What a policy, or an error in a webhook's condition, refuses with every backend up.

use super::{Finding, catalog, labels, some_of};
use crate::cluster::{Cluster, Gate};
use crate::graph::Block;
use crate::model::ObjectId;
use crate::scenario::Scenario;

/// `block` keeps out the pods of `refused`, which recovery does not need. Where a scenario other than `now` has told
/// of that gate among `others`, they are in its finding.
pub(crate) fn finding(
    cluster: &Cluster,
    block: &Block,
    refused: Vec<ObjectId>,
    others: &[Finding],
) -> Option<Finding> {
    let (name, webhook) = (cluster.name_of(block.gate), cluster.webhook(block.gate));
    let is_told = |it: &Finding| {
        it.kind != catalog::WEDGED
            && it.gates.contains(&name)
            && refused.iter().all(|id| it.refused.contains(id))
    };
    if others.iter().any(is_told) {
        return None;
    }
    let (gate, workloads) = (cluster.gate_name(block.gate), some_of(&refused));
    let message = format!("{gate} refuses the pods of {workloads}, which recovery does not need");
    let finding = match webhook {
        Some(webhook) => Finding::warning(catalog::CONDITION_ERROR, message)
            .about(&webhook.spec.name)
            .advise("guard the expression, as `unwedge fix` does in the manifests"),
        None => {
            let kind = if matches!(block.gate, Gate::Rule(_)) {
                catalog::BACKEND_DENIES
            } else {
                catalog::POLICY_REFUSES
            };
            Finding::warning(kind, message)
                .advise("change the workload so that it passes; no rescue exempts it")
        }
    };
    let finding = Finding { refused, scenarios: vec![Scenario::Now], gates: [name].into(), ..finding };
    Some(labels::of_block(cluster, block, finding))
}
