//! Pods that a ResourceQuota refuses.
//!
//! <https://kubernetes.io/docs/concepts/policy/resource-quotas/>

use super::Refused;
use crate::cluster::{Cluster, Refusal, Workload, WorkloadId};
use crate::model::Container;
use crate::model::amounts::states_own_resources;
use crate::model::quota::{covers_pod, hard, scopes};
use crate::value::Path;

/// The entries of a quota that each container has to state, with the field in which it does.
const DEMANDED: [(&str, &str, &str); 6] = [
    ("cpu", "requests", "cpu"),
    ("memory", "requests", "memory"),
    ("requests.cpu", "requests", "cpu"),
    ("requests.memory", "requests", "memory"),
    ("limits.cpu", "limits", "cpu"),
    ("limits.memory", "limits", "memory"),
];

pub(super) fn has_one_for_class(cluster: &Cluster, workload: &Workload) -> bool {
    cluster.quotas(&workload.object.id.namespace).iter().any(|quota| {
        scopes(quota).any(|(name, _)| name == "PriorityClass") && covers_pod(quota, workload.pod_spec())
    })
}

/// Why a quota refuses the pod even in an empty namespace.
pub(super) fn refusal(cluster: &Cluster, workload: &Workload) -> Option<Refused> {
    unstated(cluster, workload).or_else(|| {
        let (quota, resource) = cluster.quota_without_room(workload)?;
        Some((field_for(workload, &resource), Refusal::Exceeded { quota, resource }))
    })
}

/// Why it does so once the pods of `rivals` are there.
pub(super) fn beside(cluster: &Cluster, id: WorkloadId, mut rivals: Vec<WorkloadId>) -> Option<Refused> {
    let quotas = cluster.quotas(&cluster[id].object.id.namespace);
    rivals.retain(|rival| quotas.iter().any(|quota| covers_pod(quota, cluster[*rival].pod_spec())));
    let (quota, resource) = cluster.quota_used_up_by(id, &rivals)?;
    Some((field_for(&cluster[id], &resource), Refusal::UsedUp { quota, resource, rivals }))
}

fn unstated(cluster: &Cluster, workload: &Workload) -> Option<Refused> {
    let spec = workload.pod_spec();
    if states_own_resources(spec) {
        return None;
    }
    let quotas = cluster.quotas(&workload.object.id.namespace).iter();
    quotas.filter(|quota| covers_pod(quota, spec)).find_map(|quota| {
        let counted = hard(quota);
        let mut demanded = DEMANDED.into_iter().filter(|(name, ..)| counted.contains_key(*name));
        demanded.find_map(|(name, side, resource)| {
            let silent = Container::all_in(spec).find(|it| it.body["resources"][side][resource].is_null())?;
            let refusal = Refusal::Unstated { quota: quota.id.clone(), resource: name.into() };
            Some((silent.path().key("resources"), refusal))
        })
    })
}

/// The `resources` of the first container that takes some of what a quota counts under `name`.
fn field_for(workload: &Workload, name: &str) -> Path {
    let (side, resource) = name
        .split_once('.')
        .filter(|(side, _)| ["requests", "limits"].contains(side))
        .unwrap_or(("requests", name));
    let taker =
        Container::all_in(workload.pod_spec()).find(|it| !it.body["resources"][side][resource].is_null());
    taker.map_or(Path::of("spec"), |container| container.path().key("resources"))
}
