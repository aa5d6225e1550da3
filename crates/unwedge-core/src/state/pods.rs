//! The pods of each workload, and which of them a Service leads to.

use super::{Leader, Start, State, Stored};
use crate::cluster::{BackendId, Cluster, NodeState, PodState, Version, WorkloadId};

/// What is left to do before pods that have to go are gone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Removal {
    /// None has to.
    #[default]
    Nothing,
    /// They have to be evicted.
    Eviction,
    /// Their controller has to delete them.
    ScaleDown,
    /// They have stopped, and their kubelet has to complete the deletion.
    Termination,
}

/// The pods of one workload.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Pods {
    /// How many are ready.
    pub ready: u32,
    /// How far the furthest has come.
    pub progress: PodState,
    /// Whether their ReplicaSet or ControllerRevision exists.
    pub has_revision: bool,
    pub removal: Removal,
}

impl Pods {
    pub fn running(ready: u32) -> Self {
        Self { ready, progress: PodState::Reported, has_revision: true, removal: Removal::Nothing }
    }

    /// These without `count` of the ready ones.
    #[must_use]
    pub fn less(self, count: u32) -> Self {
        let ready = self.ready.saturating_sub(count);
        Self { ready, progress: if ready == 0 { PodState::Absent } else { self.progress }, ..self }
    }
}

/// What a backend's Service leads to.
pub(crate) struct Endpoints {
    /// The workloads that have a pod for it, or may get one.
    pub workloads: Vec<WorkloadId>,
    /// Whether a ready pod of theirs is listed.
    pub has_address: bool,
}

impl State {
    pub fn pods(&self, cluster: &Cluster, id: WorkloadId) -> Pods {
        if let Some(pods) = self.pods.get(&id) {
            return *pods;
        }
        let workload = &cluster[id];
        let at_start = match (&self.start, &cluster.previous, workload.version) {
            (Start::Previous, _, Version::Previous) => Pods::running(workload.pods),
            (Start::Previous, Some(previous), _) if let Some(before) = previous.pods.get(&id) => {
                Pods::running(*before).less(0)
            }
            (Start::Previous, ..) if workload.predecessor.is_some() => Pods::default(),
            (_, _, Version::Previous) => Pods::default(),
            _ if self.is_new(cluster, &workload.object.id) => Pods::default(),
            _ => Pods::running(workload.pods),
        };
        if self.has_lost_pods { at_start.less(u32::MAX) } else { at_start }
    }

    pub fn set_pods(&mut self, id: WorkloadId, pods: Pods) {
        self.pods.insert(id, pods);
    }

    /// Every node, pod and leader lease is gone.
    pub fn lose_nodes(&mut self) {
        self.pods.values_mut().for_each(|pods| *pods = pods.less(u32::MAX));
        self.has_lost_pods = true;
        self.nodes = NodeState::Absent;
        (self.controller_manager, self.scheduler) = (Leader::Candidate, Leader::Candidate);
    }

    /// Whether the nodes have the images of a workload. A new node has none, and a live cluster shows failed pulls.
    pub fn has_images(&self, cluster: &Cluster, id: WorkloadId) -> bool {
        let object = &cluster[id].object.id;
        let trouble = || cluster.observed.as_ref()?.troubles.get(object);
        !self.has_lost_pods
            && !self.is_new(cluster, object)
            && trouble().is_none_or(|it| !it.contains("ImagePull"))
    }

    /// The version of a workload that does its work for now: the old one, for as long as that has a ready pod.
    pub fn acting(&self, cluster: &Cluster, id: WorkloadId) -> WorkloadId {
        cluster[id].predecessor.filter(|old| self.pods(cluster, *old).ready > 0).unwrap_or(id)
    }

    /// All pods of a workload run from now on. Nothing leads to them yet if their Service is still to come.
    pub fn start(&mut self, cluster: &Cluster, id: WorkloadId) {
        self.set_pods(
            id,
            Pods { removal: self.pods(cluster, id).removal, ..Pods::running(cluster[id].pods) },
        );
        for backend in cluster.backends_served_by(&[id]) {
            let service = &cluster[backend].service;
            if !self.is_upgrade() && self.pending.contains_key(service) && !self.has(cluster, service) {
                self.unpublished.insert(backend);
            }
        }
    }

    pub fn endpoints(&self, cluster: &Cluster, id: BackendId) -> Endpoints {
        let is_up = |workload: &WorkloadId| self.pods(cluster, *workload).progress >= PodState::Reported;
        let listed = |workloads: Vec<WorkloadId>, is_followed: bool| Endpoints {
            has_address: is_followed && workloads.iter().any(is_up) && !self.unpublished.contains(&id),
            workloads,
        };
        let selections =
            cluster.previous.as_ref().filter(|_| self.is_upgrade()).map(|it| &it.selections[&id]);
        let Some([before, after]) = selections else { return listed(cluster[id].workloads.clone(), true) };

        let service = &cluster[id].service;
        let (stored, is_pending) = (self.stored(cluster, service), self.pending.contains_key(service));
        let is_followed = stored >= Stored::Shipped && !self.unreconciled.contains(service);
        let may_answer = |id: &WorkloadId| is_up(id) || self.gets_pods(cluster, *id);
        let answering = |selected: &[WorkloadId]| selected.iter().copied().filter(may_answer).collect();
        match stored {
            Stored::Absent if !is_pending => listed(Vec::new(), false),
            Stored::Previous if !is_pending => listed(answering(before), true),
            _ if !is_followed && before.iter().any(is_up) => listed(answering(before), true),
            _ => listed(answering(after), is_followed),
        }
    }

    /// Whether its controller makes pods of this version, once the upgrade has reached it.
    pub fn gets_pods(&self, cluster: &Cluster, id: WorkloadId) -> bool {
        let workload = &cluster[id];
        let keeps_old_pods = self.acting(cluster, id) != id && workload.rollout().is_none();
        workload.version == Version::Current && workload.pods > 0 && !keeps_old_pods
    }
}
