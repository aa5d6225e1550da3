//! What it takes to get rid of pods, in a drain or a rollout.

use super::{Edges, Fact, Needs};
use crate::cluster::{PodState, WorkloadId};
use crate::model::Controller;
use crate::model::Operation::Update;
use crate::state::Removal;
use crate::write::{Actor, PodStep, Write};

impl Needs<'_> {
    /// An eviction deletes a pod past admission, but its kubelet's last word is a DELETE like any other:
    /// <https://kubernetes.io/docs/concepts/scheduling-eviction/api-eviction/#how-api-initiated-eviction-works>
    pub(super) fn to_remove(&self, id: WorkloadId) -> Edges {
        let mut needs = self.to_stop(id);
        needs.push(Write::Pod(id, PodStep::Delete).into());
        Edges::all(needs)
    }

    /// What it takes until the pods that have to go are told to stop.
    pub fn to_stop(&self, id: WorkloadId) -> Vec<Fact> {
        match self.state.pods(self.cluster, id).removal {
            Removal::Eviction => {
                // The Eviction API notes each pod that it takes in its budget's status.
                let note = self.cluster[id].budgets.first().map(|budget| {
                    Write::to_part(
                        self.cluster[*budget].object.id.clone(),
                        "status",
                        Update,
                        Actor::System("apiserver"),
                    )
                    .into()
                });
                [Write::Pod(id, PodStep::Evict).into(), Fact::Evictable(id)].into_iter().chain(note).collect()
            }
            Removal::ScaleDown => vec![Write::Pod(id, PodStep::ScaleDown).into()],
            Removal::Termination | Removal::Nothing => Vec::new(),
        }
    }

    /// The Eviction API takes no pod that two budgets cover:
    /// <https://github.com/kubernetes/kubernetes/blob/v1.34.0/pkg/registry/core/pod/storage/eviction.go>
    pub(super) fn to_be_evictable(&self, id: WorkloadId) -> Edges {
        match self.cluster[id].budgets.as_slice() {
            [] => Edges::GIVEN,
            [only] if self.cluster[*only].disruptions_allowed > 0 => Edges::GIVEN,
            [only]
                if self.cluster[*only].lets_unready_go && self.state.with_only_unready_pods.contains(&id) =>
            {
                Edges::GIVEN
            }
            _ => Edges::NEVER,
        }
    }

    /// The old pods whose objects have to be gone before a new one is created.
    pub(super) fn to_make_room(&self, id: WorkloadId) -> Option<Fact> {
        let (cluster, workload) = (self.cluster, &self.cluster[id]);
        match workload.predecessor.filter(|_| self.state.is_upgrade()) {
            Some(old) => workload.rollout().filter(|it| it.awaits_deletion).map(|_| Fact::Removed(old)),
            // A StatefulSet's new pod has the old one's name.
            None => {
                let is_terminating = self.state.pods(cluster, id).removal == Removal::Termination;
                (is_terminating && workload.template.controller == Controller::StatefulSet)
                    .then_some(Fact::Removed(id))
            }
        }
    }

    /// The fact that a workload runs as the input says.
    pub fn up_to_date(&self, id: WorkloadId) -> Fact {
        if self.state.is_upgrade() { Fact::RolledOut(id) } else { Fact::Pod(id, PodState::Reported) }
    }

    pub(super) fn to_roll_out(&self, id: WorkloadId) -> Edges {
        let (cluster, workload) = (self.cluster, &self.cluster[id]);
        let ready = self.state.pods(cluster, id).ready;
        let last = self.room(id).into_iter().chain(workload.predecessor.map(Fact::Removed));
        if ready >= workload.pods || (self.state.acting(cluster, id) != id && workload.rollout().is_none()) {
            return Edges::all(last);
        }
        let new =
            if ready == 0 { Fact::Pod(id, PodState::Reported) } else { Fact::NewPod(id, PodState::Reported) };
        Edges::all([new].into_iter().chain(last))
    }

    /// The place for one more pod of a workload, if the scheduler has none in this drain or this upgrade.
    pub(super) fn room(&self, id: WorkloadId) -> Option<Fact> {
        self.state.shortages.get(&id).map(|shortage| Fact::room(id, shortage))
    }
}
