//! The edges of the graph: what each fact needs in a given state, in the order in which it comes about.
//!
//! Every edge is written here and nowhere else. A new kind of deadlock is a new edge.
#![expect(
    clippy::wrong_self_convention,
    reason = "`to_serve` is what it takes to serve, and converts nothing"
)]

mod admission;
mod backends;
mod control_plane;
mod dependencies;
mod fact;
mod mutations;
mod namespaces;
mod nodes;
mod objects;
mod order;
mod pods;
mod programs;
mod readiness;
mod refusals;
mod removal;
#[cfg(test)]
mod tests;

pub(crate) use fact::{Call, Edges, Rule};
pub use fact::{Doubt, Fact};
pub(crate) use mutations::Races;

use crate::cluster::{Cluster, NodeState, PodState};
use crate::profile::Capability;
use crate::state::{Leader, Removal, State, Stored};
use crate::write::Outcomes;

/// The edges of one cluster in one state.
#[derive(Clone, Copy)]
pub(crate) struct Needs<'a> {
    pub cluster: &'a Cluster,
    pub outcomes: &'a Outcomes,
    pub state: &'a State,
    /// None within the answer to a race, where no other one is run.
    pub races: Option<&'a dyn Races>,
}

impl Needs<'_> {
    /// What `fact` needs; nothing, if the state has it already.
    pub fn of(&self, fact: &Fact) -> Edges {
        match fact {
            _ if self.is_given(fact) => Edges::GIVEN,
            Fact::Serves(backend) => self.to_serve(*backend),
            Fact::HasPod(backend) => self.to_have_pod(*backend),
            Fact::Published(backend) => self.to_publish(*backend),
            Fact::Certified(backend) => self.to_certify(*backend),
            Fact::Responds(backend) => Edges::any([Fact::Serves(*backend), Fact::Delisted(*backend)]),
            Fact::Delisted(backend) => self.to_delist(*backend),
            Fact::AdmitsOwnPod(backend) => self.to_admit_own_pod(*backend),
            Fact::Pod(workload, state) => self.for_pod(*workload, *state),
            Fact::NewPod(workload, state) => self.for_new_pod(*workload, *state),
            Fact::PodAdmitted(workload) => self.to_admit_pod(*workload),
            Fact::Has(dependency) => self.to_have(*dependency),
            Fact::Placed(fits) => Edges::any(fits.iter().map(|fit| Fact::Fits(fit.clone().into()))),
            Fact::Fits(fit) => self.to_fit(fit),
            Fact::Lifted(taint) => self.to_lift(*taint),
            Fact::Answers(service) => self.to_answer(service),
            Fact::OneRuns(workloads) => {
                Edges::any(workloads.iter().map(|id| self.running(*id, PodState::Started)))
            }
            Fact::ApiRouted => self.to_route_to_api_server(),
            Fact::Reachable(_) | Fact::Trusted(_) | Fact::Room(..) => Edges::NEVER,
            Fact::Removed(workload) => self.to_remove(*workload),
            Fact::Evictable(workload) => self.to_be_evictable(*workload),
            Fact::RolledOut(workload) => self.to_roll_out(*workload),
            Fact::ApiServer => self.for_api_server(),
            Fact::Controllers => self.for_controllers(),
            Fact::Scheduler => self.for_scheduler(),
            Fact::Node(state) => self.for_node(*state),
            Fact::Provided(capability) => self.to_provide(*capability),
            Fact::Exists(object) | Fact::Updated(object) => self.to_store(object),
            Fact::Perhaps(workload, object) => {
                let starts_anyway = Doubt::StartsWithout(*workload, (**object).clone());
                Edges::any([Fact::Exists(object.clone()), starts_anyway.into()])
            }
            Fact::Unless(doubt, need) => Edges::any([(**need).clone(), Fact::Doubt(doubt.clone())]),
            Fact::KindFound(lookup) => Edges::all([Fact::exists(lookup.definition.clone())]),
            Fact::Healthy(object, judge) => self.to_count_as_ready(object, *judge),
            Fact::OneIsBound(workloads) => {
                Edges::any(workloads.iter().map(|id| Fact::Pod(*id, PodState::Bound)))
            }
            Fact::Finalized(namespace) => self.to_finalize(namespace),
            Fact::TakenOff(finalizer) => self.to_take_off(*finalizer),
            Fact::Wave => self.to_finish_wave(),
            Fact::Order(milestone) => self.to_pass_milestone(milestone),
            Fact::Admitted(write) => self.to_admit(write),
            Fact::Passes(write, gate) => self.to_pass(write, *gate),
            Fact::InTime(write) => self.to_be_in_time(write),
            Fact::Doubt(_) => Edges::NEVER,
        }
    }

    /// Whether the state has `fact` already.
    pub fn is_given(&self, fact: &Fact) -> bool {
        let (cluster, state) = (self.cluster, self.state);
        match fact {
            Fact::Pod(workload, progress) => *progress <= state.pods(cluster, *workload).progress,
            Fact::Removed(workload) => state.pods(cluster, *workload).removal == Removal::Nothing,
            Fact::Published(backend) => state.endpoints(cluster, *backend).has_address,
            Fact::Certified(backend) => {
                let has_served = || {
                    let mut workloads = cluster[*backend].workloads.iter();
                    workloads.any(|id| state.pods(cluster, *id).progress >= PodState::Reported)
                };
                !state.expired.contains(backend)
                    && (!state.is_new(cluster, &cluster[*backend].service) || has_served())
            }
            Fact::Order(milestone) => state.progress.passed.contains(milestone),
            Fact::Controllers => state.controller_manager == Leader::Working,
            Fact::Scheduler => state.scheduler == Leader::Working,
            Fact::Node(progress) => *progress <= state.nodes,
            Fact::Lifted(_) => state.nodes == NodeState::Schedulable,
            Fact::Reachable(backend) => {
                let barrier = cluster[*backend].barrier.as_ref();
                barrier.is_none_or(|it| {
                    it.policy.as_ref().is_some_and(|policy| !state.has(cluster, &policy.object))
                })
            }
            Fact::Provided(Capability::Nodes) => state.nodes > NodeState::Absent,
            Fact::Exists(object) | Fact::Perhaps(_, object) => state.has(cluster, object),
            Fact::Updated(object) => state.stored(cluster, object) >= Stored::Shipped,
            _ => false,
        }
    }
}
