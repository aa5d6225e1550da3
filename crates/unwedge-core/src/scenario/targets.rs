//! What has to hold in the end, for a scenario to recover.

use std::collections::BTreeSet;

use crate::cluster::{Cluster, NodeState, PodState, WorkloadId};
use crate::graph::Engine;
use crate::model::Controller;
use crate::needs::Fact;
use crate::state::State;

/// Every backend in the input serves.
pub(super) fn backends(cluster: &Cluster) -> impl Iterator<Item = Fact> {
    cluster.backends().filter(|(_, backend)| backend.absence.is_none()).map(|(id, _)| Fact::Serves(id))
}

/// No backend that is defined elsewhere could be kept down by its own webhooks.
pub(super) fn absent_backends(cluster: &Cluster) -> impl Iterator<Item = Fact> {
    let absent = cluster.backends().filter(|(_, backend)| backend.absence.is_some() && !cluster.is_whole());
    absent.map(|(id, _)| Fact::AdmitsOwnPod(id))
}

/// The Secrets with which an operator reaches its stores, as far as it copies them from a store itself.
fn credentials(cluster: &Cluster) -> impl Iterator<Item = Fact> {
    let sources = cluster.issuances.values().flat_map(|issuance| &issuance.sources);
    let copied: BTreeSet<_> =
        sources.filter(|id| cluster.issuance(id).is_some_and(|it| it.is_copy)).collect();
    copied.into_iter().cloned().map(Fact::exists)
}

/// All that a whole cluster needs.
pub(super) fn whole_cluster(engine: &Engine) -> Vec<Fact> {
    with_bystanders(&engine.cluster, engine.bystanders().iter().map(|id| Fact::PodAdmitted(*id)))
}

/// The same from `state`, in which a workload that has its pod needs no other.
pub(super) fn still_missing(engine: &Engine, state: &State) -> Vec<Fact> {
    let cluster = &engine.cluster;
    let behind = [PodState::Absent, PodState::Created, PodState::Bound]
        .into_iter()
        .flat_map(|progress| engine.bystanders_among(|id| state.pods(cluster, id).progress == progress));
    with_bystanders(cluster, behind.map(|id| Fact::Pod(id, PodState::Started)))
}

fn with_bystanders(cluster: &Cluster, bystanders: impl Iterator<Item = Fact>) -> Vec<Fact> {
    let mut essential = cluster.backend_workloads();
    essential.extend(cluster.essential_workloads().map(|(id, _)| id));
    let essential = essential.into_iter().filter(|id| cluster[*id].is_kept_running());
    let pods = essential.map(|id| Fact::Pod(id, PodState::Started));
    let control_plane = [Fact::Controllers, Fact::Scheduler, Fact::Node(NodeState::Schedulable)];
    backends(cluster)
        .chain(pods)
        .chain(bystanders)
        .chain(control_plane)
        .chain(credentials(cluster))
        .chain(absent_backends(cluster))
        .collect()
}

/// What has to come back after the pods of `lost` are gone.
pub(super) fn after_losing(cluster: &Cluster, lost: &[WorkloadId]) -> Vec<Fact> {
    let is_system = lost.iter().any(|id| !cluster[*id].provides.is_empty());
    let own = cluster.backends_served_by(lost).map(Fact::Serves);
    let restarted = lost.iter().filter(|id| cluster[**id].template.controller != Controller::Nobody);
    let pods = restarted.map(|id| Fact::Pod(*id, PodState::Started));
    own.chain(backends(cluster).filter(|_| is_system)).chain(pods).collect()
}
