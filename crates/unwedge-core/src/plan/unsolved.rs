//! Says why what is left cannot be mended.

use indexmap::IndexMap;

use crate::admission::Outcome;
use crate::cluster::{Cluster, Gate, Life};
use crate::recovery::{Block, Cause, CauseKind};
use crate::scenario::{Scenario, Trial};

/// Each reason once, with the first scenario that it shows in.
pub(super) fn reasons(cluster: &Cluster, failed: &[Trial]) -> Vec<String> {
    let mut reasons: IndexMap<String, Scenario> = IndexMap::new();
    for trial in failed {
        let retry = trial.retries.first().filter(|_| trial.causes.is_empty());
        let retry = retry.map(|retry| format!("{:#} is refused until it is applied again", retry.object));
        for reason in trial.causes.iter().map(|cause| of_cause(cluster, cause)).chain(retry) {
            reasons.entry(reason).or_insert(trial.scenario);
        }
    }
    reasons.into_iter().map(|(reason, scenario)| format!("{}, {reason}", scenario.occasion())).collect()
}

fn of_cause(cluster: &Cluster, cause: &Cause) -> String {
    match (cause.kind, cause.blocks.last()) {
        (CauseKind::BarePod(id), _) => {
            format!("{:#} has no controller; run it from a Deployment", cluster.workloads[id].object.id)
        }
        _ if !cause.doubts.is_empty() => format!("the verdict depends on {}", cause.doubts.join("; and on ")),
        (_, Some(block)) => of_block(cluster, block),
        (_, None) => {
            let chain: Vec<&str> = cause.chain.iter().map(|link| link.text.as_str()).collect();
            format!("no edit to admission helps: {}", chain.join(", "))
        }
    }
}

fn of_block(cluster: &Cluster, block: &Block) -> String {
    let (name, write) = (cluster.gate_name(block.gate), block.request.summary());
    match block.gate {
        Gate::Webhook(at) if let Life::RunTime(owner) = cluster.webhooks[at].life => format!(
            "nothing lasting lets {write} past {name}: {:#} overwrites it, and has no setting for this",
            cluster.workloads[owner].object.id
        ),
        _ if matches!(block.outcome, Outcome::Rejected(_)) => format!(
            "{name} refuses {write} by itself; change what is written, or the expression, \
             since an exemption would open a hole"
        ),
        _ => format!("no allowed edit lets {write} past {name}"),
    }
}
