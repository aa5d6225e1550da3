//! When a backend's rules act. Behind a webhook that fails open they do only while the backend is up, so a pod races
//! with it, and the worse order counts.

use super::{Fact, Needs};
use crate::cluster::{BackendId, Gate, Given, PodState, RuleId, WorkloadId};
use crate::state::State;
use crate::write::Write;

/// Answers what takes a fixpoint of its own.
pub(crate) trait Races {
    /// Whether `backend` could come to serve from `state` while `workload` has no pod.
    fn may_serve_before(&self, state: &State, backend: BackendId, workload: WorkloadId) -> bool;
}

impl Needs<'_> {
    /// The backend of a rule, if a write gets past the rule while that is down.
    fn open_backend(&self, gate: Gate) -> Option<BackendId> {
        let caller = self.cluster.caller_of(gate);
        self.cluster.backend_of(caller).filter(|_| !self.cluster.fails_closed(caller))
    }

    fn has_ready_pod(&self, backend: BackendId) -> bool {
        let is_ready = |id: &WorkloadId| self.is_given(&self.running(*id, PodState::Reported));
        !self.state.backends_held_down.contains(&backend)
            && self.cluster[backend].workloads.iter().any(is_ready)
    }

    /// Whether a write gets past `gate` at this moment, whatever the rule would say.
    pub fn is_unattended(&self, gate: Gate) -> bool {
        matches!(gate, Gate::Rule(_))
            && self.open_backend(gate).is_some_and(|backend| !self.has_ready_pod(backend))
    }

    /// Whether it does so in every order: the backend stays down, or the write is for its own first pod.
    pub(super) fn escapes(&self, write: &Write, rule: RuleId) -> bool {
        let (cluster, state) = (self.cluster, self.state);
        self.open_backend(Gate::Rule(rule)).filter(|backend| !self.has_ready_pod(*backend)).is_some_and(
            |backend| {
                let own = &cluster[backend].workloads;
                state.backends_held_down.contains(&backend)
                    || own.iter().all(|id| state.workloads_held_down.contains(id))
                    || write.pod_of().is_some_and(|id| own.contains(&id))
            },
        )
    }

    /// Whether some version of a mutator is stored, with the webhook that calls it.
    fn is_installed(&self, gate: Gate) -> bool {
        self.parts_of(gate).all(|part| self.is_given(&part))
    }

    fn parts_of(&self, gate: Gate) -> impl Iterator<Item = Fact> {
        let cluster = self.cluster;
        let policy =
            if let Gate::Policy(id) = gate { Some(cluster[id].policy_object.id.clone()) } else { None };
        [gate, cluster.caller_of(gate)]
            .map(|it| cluster.name_of(it).object().clone())
            .into_iter()
            .chain(policy)
            .map(Fact::exists)
    }

    /// Whether a new pod of `workload` may be one of those on which a dependency holds.
    pub(super) fn may_be_such_a_pod(&self, workload: WorkloadId, given: Given) -> bool {
        match given {
            Given::Always => true,
            Given::MissedBy(gate) => !self.is_installed(gate) || self.is_unattended(gate),
            Given::MutatedBy(gate) => {
                let is_in_time = |backend| {
                    self.has_ready_pod(backend)
                        || self
                            .races
                            .is_some_and(|races| races.may_serve_before(self.state, backend, workload))
                };
                self.is_installed(gate) && self.open_backend(gate).is_none_or(is_in_time)
            }
        }
    }

    /// What it takes until `gate` changes a pod.
    pub(super) fn to_be_mutated(&self, gate: Gate) -> Vec<Fact> {
        self.parts_of(gate)
            .chain(self.cluster.backend_of(self.cluster.caller_of(gate)).map(Fact::Serves))
            .collect()
    }
}
