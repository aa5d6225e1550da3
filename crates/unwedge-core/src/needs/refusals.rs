//! In which states the refusal of one of the API server's own plugins holds.

use super::{Fact, Needs};
use crate::admission::Outcome;
use crate::cluster::{Gate, Need, Refusal, WorkloadId};
use crate::model::ObjectId;
use crate::write::{PodStep, Write};

impl Needs<'_> {
    /// Whether `refusal` keeps a new pod of a workload from starting. A rule that is not stored yet refuses nothing.
    pub(super) fn is_in_force(&self, id: WorkloadId, refusal: &Refusal) -> bool {
        let (cluster, state) = (self.cluster, self.state);
        let is_stored = |object: &ObjectId| state.has(cluster, object);
        refusal.rule().is_none_or(is_stored)
            && match refusal {
                Refusal::UsedUp { rivals, .. } => self.may_be_shut_out(id, rivals),
                // The claims of a StatefulSet outlive its pods.
                Refusal::Claim { is_ephemeral, .. } => {
                    *is_ephemeral || state.is_new(cluster, &cluster[id].object.id)
                }
                Refusal::Object { id, room, .. } => {
                    !is_stored(id) && room.as_ref().is_none_or(|room| room.is_used_up(is_stored))
                }
                _ => true,
            }
    }

    /// A workload that still has a pod holds its share of a quota.
    fn may_be_shut_out(&self, id: WorkloadId, rivals: &[WorkloadId]) -> bool {
        let (cluster, state) = (self.cluster, self.state);
        if state.pods(cluster, state.acting(cluster, id)).ready > 0 {
            return false;
        }
        let may_come_first = |rival: &WorkloadId| {
            state.pods(cluster, *rival).ready > 0
                || (state.has(cluster, &cluster[*rival].object.id) && !self.is_approved_by(*rival, id))
        };
        cluster.quota_used_up_by(id, &Vec::from_iter(rivals.iter().copied().filter(may_come_first))).is_some()
    }

    /// Whether `workload` gets no pod until one of `backend` answers.
    fn is_approved_by(&self, workload: WorkloadId, backend: WorkloadId) -> bool {
        let cluster = self.cluster;
        let waits = |(gate, outcome): &(Gate, Outcome)| {
            matches!(outcome, Outcome::Called)
                && self.is_closed(*gate)
                && cluster.backend_of(*gate).is_some_and(|it| cluster[it].workloads == [backend])
        };
        self.outcomes.of(cluster, &Write::Pod(workload, PodStep::Create)).iter().any(waits)
    }

    /// That no quota or LimitRange refuses the creation of `object`, if a workload that recovery depends on needs it.
    pub(super) fn to_be_let_in(&self, object: &ObjectId) -> Option<Fact> {
        let (cluster, namespace) = (self.cluster, &object.namespace);
        if !cluster.limits_resources_in(namespace) {
            return None;
        }
        let mut dependencies =
            cluster.workloads_in(namespace).iter().flat_map(|id| cluster.dependencies(*id));
        let (id, _) = dependencies
            .find(|(_, need)| matches!(need, Need::Permission(Refusal::Object { id, .. }) if id == object))?;
        Some(Fact::Has(id))
    }
}
