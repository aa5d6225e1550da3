//! On how many nodes each DaemonSet runs.

use crate::cluster::{Basis, Cluster};
use crate::derive::claim::{Claim, What};
use crate::model::Controller;
use crate::scheduler::count_suitable_nodes;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let sets = cluster.workloads().filter(|(_, it)| it.template.controller == Controller::DaemonSet);
    let counts =
        count_suitable_nodes(cluster, sets.map(|(id, _)| id)).into_iter().filter_map(|(id, suitable)| {
            let seen = cluster[id].object.body["status"]["desiredNumberScheduled"].as_int();
            Some((id, seen.and_then(|it| it.try_into().ok()).or(suitable)?))
        });
    counts
        .map(|(id, count)| Claim::of_workload(cluster, id, What::RunsOnNodes(count), Basis::Enforced))
        .collect()
}
