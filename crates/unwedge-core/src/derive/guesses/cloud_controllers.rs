//! A cloud controller with no profile: <https://kubernetes.io/docs/tasks/administer-cluster/running-cloud-controller/>

use super::{guessed, taints};
use crate::cluster::{Cluster, Guess, Workload};
use crate::derive::claim::{Claim, What};
use crate::derive::programs::api_server::cloud_lookup;
use crate::model::{Container, Taint};
use crate::profile::Capability;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let found = cluster.workloads().find(|(_, workload)| looks_like_one(workload));
    let Some((id, _)) = found.filter(|_| cluster.providers(Capability::NodeSetup).is_empty()) else {
        return Vec::new();
    };
    let basis = guessed(Guess::CloudController(id));
    let lifts = Claim::of_workload(cluster, id, What::Lifts(Taint::UNINITIALIZED.key), basis.clone());
    // With no platform to do it, nothing else is known to lift the taint of a Node that has it.
    let is_needed = cluster.settings.platform.is_none()
        && cluster.observed.is_none()
        && taints::on_nodes(cluster)
            .chain(cluster.listed_startup_taints().cloned())
            .any(|it| it.key == Taint::UNINITIALIZED.key);
    let goes =
        Claim::of_cluster(&cluster[id].object, What::LosesTaint(Taint::UNINITIALIZED.key), basis.clone());
    [lifts].into_iter().chain(is_needed.then_some(goes)).chain(cloud_lookup(cluster, id, basis)).collect()
}

/// It names its cloud, and it names the taint that a cloud controller lifts. An agent may do the first and tolerate
/// every taint, and a storage driver may do the second.
fn looks_like_one(workload: &Workload) -> bool {
    let mut tolerations = workload.template.body["spec"]["tolerations"].items().iter();
    let names_cloud = |container: Container<'_>| {
        container.command_line().flag("cloud-provider").is_some_and(|cloud| !matches!(cloud, "" | "external"))
    };
    tolerations.any(|it| it["key"].str() == Taint::UNINITIALIZED.key)
        && workload.programs.is_empty()
        && workload.is_kept_running()
        && workload.template.all_containers().any(names_cloud)
}
