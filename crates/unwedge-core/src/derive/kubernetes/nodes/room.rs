//! Pods that recovery needs, and that no node which is shown has room for.

use crate::cluster::{Basis, Cluster, Need};
use crate::derive::claim::{Claim, What};
use crate::scheduler::Scheduler;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    // A pod that a live cluster runs has room, and would have it again on like nodes.
    let mut unproven = cluster
        .essential_workloads()
        .filter(|(_, it)| it.is_kept_running() && !cluster.has_evidence_of(&it.object))
        .peekable();
    let Some(scheduler) = unproven.peek().and_then(|_| Scheduler::new(cluster)) else { return Vec::new() };
    let claim = |id| {
        let obstacle = scheduler.obstacle_to_first_pod(id)?;
        Some(Claim::of_pod(
            cluster,
            id,
            &obstacle.field(),
            What::Needs(Need::Room(obstacle)),
            Basis::Enforced,
        ))
    };
    unproven.filter_map(|(id, _)| claim(id)).collect()
}
