//! The pods beside which a required pod affinity lets a pod be scheduled.
//!
//! <https://kubernetes.io/docs/concepts/scheduling-eviction/assign-pod-node/#inter-pod-affinity-and-anti-affinity>

use crate::cluster::{Basis, Cluster, Need, Outsider, WorkloadId};
use crate::derive::claim::{Claim, What};
use crate::scheduler::Pod;
use crate::value::Path;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let with_affinity = cluster
        .workloads()
        .filter(|(_, it)| it.is_scheduled() && !it.pod_spec()["affinity"]["podAffinity"].is_null());
    let claim = |id: WorkloadId| {
        let pod = Pod::of(cluster, id);
        // The first of pods that ask only for one another may go anywhere.
        let first = pod.affinity.first().filter(|_| !pod.is_drawn_to(&pod))?;
        let mut others = first.candidates(cluster);
        others.retain(|other| cluster[*other].pods > 0 && pod.is_drawn_to(&Pod::of(cluster, *other)));
        let need = if others.is_empty() {
            Need::Outsider(Outsider::Neighbour)
        } else {
            Need::Neighbour(others.into())
        };
        Some(Claim::of_pod(
            cluster,
            id,
            &Path::of("spec.affinity.podAffinity"),
            What::Needs(need),
            Basis::Enforced,
        ))
    };
    with_affinity.filter_map(|(id, _)| claim(id)).collect()
}
