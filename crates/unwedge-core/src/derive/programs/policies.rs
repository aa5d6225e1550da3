//! The rules that each policy engine enforces.

use rustc_hash::FxHashSet;

use super::programs;
use crate::cluster::{Basis, Cluster, Gate, WebhookId, WorkloadId};
use crate::derive::claim::{About, Claim, What};
use crate::policy_engine::{gatekeeper, kyverno};

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let (mut claims, mut seen) = (Vec::new(), FxHashSet::default());
    // A snapshot has what the policies made of each pod, and only the parts of them that webhooks are built from.
    for (id, program) in programs(cluster).filter(|_| !cluster.is_from_snapshot()) {
        let read_rules = match program.profile.name.as_str() {
            "kyverno" => kyverno::rules,
            "gatekeeper" => gatekeeper::rules,
            _ => continue,
        };
        claims.push(Claim::of_workload(cluster, id, What::IsPolicyEngine, Basis::of_program(program)));
        // Of several workloads behind one webhook, the first stands for all.
        let webhooks: Vec<WebhookId> = webhooks_to(cluster, id).filter(|it| seen.insert(*it)).collect();
        for rule in read_rules(cluster, program, &webhooks).into_iter().filter(|it| !it.webhooks.is_empty()) {
            let (site, basis) = (Some(rule.site()), rule.basis.clone());
            claims.push(Claim { about: About::Cluster, what: What::HasRule(rule.into()), site, basis });
        }
    }
    claims
}

/// The webhooks that call a workload, also as they are shipped.
pub(super) fn webhooks_to(cluster: &Cluster, id: WorkloadId) -> impl Iterator<Item = WebhookId> {
    let backends: Vec<_> = cluster.backends_served_by(&[id]).collect();
    let gates = backends.into_iter().flat_map(|backend| &cluster[backend].gates);
    gates.filter_map(|gate| if let Gate::Webhook(id) = gate { Some(*id) } else { None })
}
