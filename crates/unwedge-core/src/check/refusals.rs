//! Finds all that a policy, or an error in a webhook's condition, refuses with every backend up.

use indexmap::{IndexMap, IndexSet};

use crate::admission::Outcome;
use crate::cluster::Gate;
use crate::finding::{Finding, refused};
use crate::graph::{Block, Cause, CauseKind, Engine};
use crate::model::ObjectId;
use crate::scenario::{self, Scenario, Trials};
use crate::write::{PodStep, Write};

/// All objects that the gate of `cause` refuses. The cause itself holds only one of each group of like workloads.
pub(super) fn objects(engine: &Engine, cause: &Cause) -> Vec<ObjectId> {
    let cluster = &engine.cluster;
    let is_refusal = matches!(cause.kind, CauseKind::Refusal | CauseKind::Abandoned);
    let Some(last) = cause.blocks.last().filter(|_| is_refusal) else { return Vec::new() };
    let mut objects: IndexSet<&ObjectId> =
        cause.all_blocks().filter_map(|block| block.write.object(cluster)).collect();
    for (id, workload) in cluster.workloads().filter(|(_, it)| it.is_kept_running()) {
        if matches!(engine.outcome(&Write::Pod(id, PodStep::Create), last.gate), Some(Outcome::Rejected(_))) {
            objects.insert(&workload.object.id);
        }
    }
    objects.into_iter().cloned().collect()
}

/// The workloads of a live cluster that get no pod, but that recovery does not need: one warning for each gate.
pub(super) fn findings(engine: &Engine, all: &[Trials], others: &[Finding]) -> Vec<Finding> {
    let Some(now) = all.iter().find(|it| it.scenario == Scenario::Now) else { return Vec::new() };
    let cluster = &engine.cluster;
    let mut by_gate: IndexMap<Gate, (Block, Vec<ObjectId>)> = IndexMap::new();
    for (workload, block) in now.trials.iter().flat_map(|trial| scenario::refused_bystanders(engine, trial)) {
        by_gate.entry(block.gate).or_insert((block, Vec::new())).1.push(cluster[workload].object.id.clone());
    }
    by_gate
        .into_values()
        .filter_map(|(block, workloads)| refused::finding(cluster, &block, workloads, others))
        .collect()
}
