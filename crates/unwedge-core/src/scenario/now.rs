//! Starts from what a live cluster has lost already.

use super::outage::{backend_workloads, backends_served_by};
use super::{Scenario, Trial};
use crate::cluster::{BackendId, Cluster, Observed, PodState, WorkloadId};
use crate::model::ObjectId;
use crate::recovery::{Phase, Pods, Recovery, default_objects};

pub(super) fn now(recovery: &Recovery<'_>) -> Option<Trial> {
    let phase = phase(recovery.cluster, recovery.cluster.settings.observed.as_ref()?);
    Some(Trial::new(Scenario::Now, None, recovery.attempt(&phase, &recovery.whole_cluster())))
}

/// What the backends and the system workloads need in order to start, and does not exist.
fn missing_objects(cluster: &Cluster) -> Vec<ObjectId> {
    let system = (0..cluster.workloads.len()).filter(|id| !cluster.workloads[*id].provides.is_empty());
    let needed = backend_workloads(cluster).into_iter().chain(system).flat_map(|id| {
        let workload = &cluster.workloads[id];
        workload.needs().into_iter().chain(default_objects(&workload.object.id.namespace))
    });
    needed.filter(|id| cluster.is_whole() && !cluster.objects.contains_key(id)).collect()
}

fn phase(cluster: &Cluster, observed: &Observed) -> Phase {
    let state = |id: WorkloadId| {
        observed.pods.get(&cluster.workloads[id].object.id.to_string()).copied().unwrap_or_default()
    };
    let is_published = |id: BackendId| observed.serving.contains(&cluster.backends[id].service.to_string());
    let missing = missing_objects(cluster);
    // A pod that crashes for want of an object has not really started.
    let progress = |id: WorkloadId| {
        let is_starved = cluster.workloads[id].needs().iter().any(|it| missing.contains(it))
            && !backends_served_by(cluster, &[id]).any(is_published);
        state(id).min(if is_starved { PodState::Bound } else { PodState::Reported })
    };
    // Endpoints are rightly empty while no pod is ready, so then no write to them is pending.
    let awaits_endpoints = |id: &BackendId| {
        !is_published(*id) && cluster.backends[*id].workloads.iter().any(|it| state(*it) == PodState::Ready)
    };
    // What a profile says that a program registers is in nobody's way until the program has done so.
    let configurations = cluster.webhooks.iter().map(|webhook| &webhook.configuration.id);
    let unregistered = configurations.filter(|id| !cluster.applied.contains_key(*id));
    Phase {
        // A manager that is refused its tokens restarts again and again, and takes the lease each time.
        controllers: false,
        controller_lease: observed.controllers_lead,
        scheduler: observed.scheduler_leads,
        nodes: observed.nodes,
        pods: Pods::Only((0..cluster.workloads.len()).map(|id| (id, progress(id))).collect()),
        unpublished: (0..cluster.backends.len()).filter(awaits_endpoints).collect(),
        lost: missing.iter().chain(unregistered).cloned().collect(),
        // A leader that has lost its lease is the only sign that calls to a dead backend hang.
        hanging: !observed.controllers_lead || !observed.scheduler_leads,
        ..Phase::healthy()
    }
}
