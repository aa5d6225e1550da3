//! The state in which a live cluster was found.

use super::{Calls, Leader, Pending, Pods, State, Stored};
use crate::cluster::{BackendId, Cluster, Observed, PodState, WorkloadId};
use crate::model::ObjectId;
use crate::write::{default_object_controller, default_objects};

impl State {
    /// `cluster` as it was observed; healthy, if it is not a live one.
    pub fn observed(cluster: &Cluster) -> Self {
        let mut state = Self::healthy();
        let Some(observed) = cluster.observed.as_deref() else { return state };
        state.nodes = observed.nodes;
        // A manager that is refused its tokens restarts again and again, and takes the lease each time.
        state.controller_manager =
            if observed.controllers_lead { Leader::Elected } else { Leader::Candidate };
        state.scheduler = if observed.scheduler_leads { Leader::Working } else { Leader::Candidate };
        // A leader that has lost its lease is the only sign that calls to a dead backend hang.
        if !observed.controllers_lead || !observed.scheduler_leads {
            state.calls = Calls::Hang;
        }
        for id in missing_objects(cluster) {
            state
                .pending
                .extend(default_object_controller(&id).is_none().then(|| (id.clone(), Pending::Due)));
            state.store(id, Stored::Absent);
        }
        // What a profile says that a program registers is in nobody's way until the program has done so.
        for (_, webhook) in cluster.running_webhooks() {
            if !cluster.applied.contains_key(&webhook.configuration.id) {
                state.store(webhook.configuration.id.clone(), Stored::Absent);
            }
        }
        for (id, _) in cluster.workloads() {
            state.set_pods(id, state.observed_pods(cluster, observed, id));
        }
        // Endpoints are rightly empty while no pod is ready, so then no write to them is pending.
        for (id, backend) in cluster.backends() {
            let has_ready_pod = backend.workloads.iter().any(|it| state.pods(cluster, *it).ready > 0);
            if has_ready_pod && !cluster.has_ready_endpoint(backend) {
                state.unpublished.insert(id);
            }
        }
        state
    }

    fn observed_pods(&self, cluster: &Cluster, observed: &Observed, id: WorkloadId) -> Pods {
        let workload = &cluster[id];
        let furthest = observed.pods.get(&workload.object.id).copied().unwrap_or_default();
        let is_published = |backend: BackendId| cluster.has_ready_endpoint(&cluster[backend]);
        // A pod that crashes for want of an object has not really started.
        let is_starved = workload.is_essential
            && workload.needs().iter().any(|object| !self.has(cluster, object))
            && !cluster.backends_served_by(&[id]).any(is_published);
        Pods {
            ready: if furthest == PodState::Ready { workload.pods.max(1) } else { 0 },
            progress: furthest.min(if is_starved { PodState::Bound } else { PodState::Reported }),
            has_revision: !observed.unrevised.contains(&workload.object.id),
            ..Pods::default()
        }
    }
}

/// What the essential workloads need in order to start, and does not exist.
fn missing_objects(cluster: &Cluster) -> impl Iterator<Item = ObjectId> {
    let needed = cluster.essential_workloads().flat_map(|(_, workload)| {
        workload.needs().iter().cloned().chain(default_objects(&workload.object.id.namespace))
    });
    needed.filter(|id| cluster.is_whole() && !cluster.objects.contains_key(id))
}
