//! The edges of the graph: what each fact needs, in the order in which it comes about.

mod control_plane;
mod objects;
mod pods;

pub(crate) use objects::default_object_controller;
pub use objects::default_objects;
pub(super) use pods::is_scheduled;

use crate::admission::{Outcome, required_param};
use crate::cluster::{BackendId, Gate, PodState, WorkloadId};
use crate::model::ObjectId;
use crate::model::Operation::{Create, Update};
use crate::profile::Capability;
use crate::recovery::fact::Rule;
use crate::recovery::{Actor, Fact, Phase, PodStep, Recovery, Write};
use crate::value::text;

const CONTROLLER_MANAGER: &str = "kube-controller-manager";

impl Recovery<'_> {
    pub(in crate::recovery) fn needs(&self, fact: Fact, phase: &Phase) -> (Rule, Vec<Fact>) {
        let all = |facts| (Rule::All, facts);
        let cluster = self.cluster;
        match fact {
            _ if self.is_given(fact, phase) => all(Vec::new()),
            Fact::Serves(backend) => self.to_serve(backend, phase),
            Fact::HasPod(backend) => (Rule::Any, reported(&cluster.backends[backend].workloads)),
            Fact::Published(backend) => {
                let operations = phase.install.as_ref().map(|_| Create).into_iter().chain([Update]);
                let before = [self.exists(cluster.backends[backend].service.clone()), Fact::Controllers];
                all(before
                    .into_iter()
                    .chain(operations.map(|it| self.admitted(Write::Endpoints(backend, it))))
                    .collect())
            }
            Fact::Certified(backend) => all(self.to_certify(backend, phase)),
            Fact::Pod(workload, PodState::Created) => self.to_create(workload, phase),
            Fact::Pod(workload, PodState::Bound) => all(self.to_bind(workload)),
            Fact::Pod(workload, PodState::Started) => all(self.to_start(workload, phase)),
            Fact::Pod(workload, _) => all(vec![
                Fact::Pod(workload, PodState::Started),
                self.admitted(Write::Pod(workload, PodStep::Status)),
            ]),
            Fact::Controllers => {
                let account = ObjectId::of("ServiceAccount", "kube-system", "");
                let token = Write::to_part(account, "token", Create, Actor::System(CONTROLLER_MANAGER));
                all(self
                    .to_lead(CONTROLLER_MANAGER)
                    .filter(|_| !phase.controller_lease)
                    .chain((cluster.version.0 >= 20).then(|| self.admitted(token)))
                    .collect())
            }
            Fact::Scheduler => all(self.to_lead("kube-scheduler").collect()),
            Fact::Node(state) => all(self.for_node(state)),
            Fact::Provided(capability) => {
                let providers = cluster.providers(capability);
                let state =
                    if capability == Capability::Dns { PodState::Reported } else { PodState::Started };
                // The parts of a pod network are chained, so every one of them has to run.
                let rule = if capability == Capability::Network || providers.is_empty() {
                    Rule::All
                } else {
                    Rule::Any
                };
                (rule, providers.iter().map(|workload| Fact::Pod(*workload, state)).collect())
            }
            Fact::Exists(object) => all(self.to_exist(&self.objects.value(object), phase)),
            Fact::Perhaps(workload, object) => {
                let (workload, id) = (&cluster.workloads[workload].object.id, self.objects.value(object));
                (
                    Rule::Any,
                    vec![
                        Fact::Exists(object),
                        self.doubt(text!("whether {workload:#} starts without {id:#}")),
                    ],
                )
            }
            Fact::Wave(number) => {
                let Some(wave) = phase.install.as_ref().and_then(|install| install.waves.get(number)) else {
                    return all(Vec::new());
                };
                all(wave
                    .refused
                    .iter()
                    .map(|id| self.exists(id.clone()))
                    .chain(reported(&wave.awaited))
                    .collect())
            }
            Fact::Admitted(write) => {
                let meetings = self.meetings_of(write);
                let gates = meetings.iter().map(|(gate, _)| *gate);
                let gates =
                    gates.filter(|gate| self.fails_closed(*gate) && phase.is_registered(cluster, *gate));
                all(gates
                    .map(|gate| Fact::Passes(write, gate))
                    .chain(phase.hanging.then_some(Fact::InTime(write)))
                    .collect())
            }
            Fact::Passes(write, gate) => self.to_pass(write, gate),
            Fact::InTime(write) => self.to_be_in_time(write, phase),
            Fact::Doubt(_) => (Rule::Any, Vec::new()),
        }
    }

    fn to_serve(&self, id: BackendId, phase: &Phase) -> (Rule, Vec<Fact>) {
        let backend = &self.cluster.backends[id];
        let absence = backend.describe_absence(self.cluster.is_whole());
        if phase.terminating.as_ref() == Some(&backend.service.namespace)
            || (absence.is_some() && self.cluster.is_whole())
        {
            return (Rule::Any, Vec::new());
        }
        if let Some(absence) = absence {
            return (Rule::All, vec![self.doubt(text!("whether anything answers: {absence}"))]);
        }
        let by_cluster_ip = self.cluster.dials_cluster_ip();
        let needs =
            [Fact::HasPod(id), Fact::Published(id), Fact::Certified(id), Fact::Provided(Capability::Tunnel)];
        (
            Rule::All,
            needs
                .into_iter()
                .chain(by_cluster_ip.then_some(Fact::Provided(Capability::ServiceRouting)))
                .collect(),
        )
    }

    fn to_pass(&self, write: usize, gate: Gate) -> (Rule, Vec<Fact>) {
        let backend = self.cluster.backend_of(gate);
        let doubt = |what| self.doubt(text!("{what}, which {} reads", self.cluster.gate_name(gate)));
        match (self.outcome_at(write, gate), gate) {
            (Some(Outcome::Rejected(_)), _) => (Rule::Any, Vec::new()),
            (Some(Outcome::Unknown { what, may_reject: true }), _) => (Rule::All, vec![doubt(what)]),
            (Some(Outcome::Unknown { what, .. }), _) if let Some(backend) = backend => {
                (Rule::Any, vec![Fact::Serves(backend), doubt(what)])
            }
            (_, Gate::Policy(at)) => {
                let param = required_param(self.cluster, &self.cluster.policies[at], &self.request_of(write));
                (Rule::All, param.map(|id| self.exists(id)).into_iter().collect())
            }
            _ => {
                let scaled_down = backend.and_then(|backend| self.scaled_to_zero(backend));
                let doubt = scaled_down.map(|id| {
                    self.doubt(text!("whether {id:#}, which is at zero replicas, is scaled up again"))
                });
                (Rule::All, backend.map(Fact::Serves).into_iter().chain(doubt).collect())
            }
        }
    }

    /// The first workload of a backend that asks for no pod at all.
    pub(crate) fn scaled_to_zero(&self, backend: BackendId) -> Option<&ObjectId> {
        let mut workloads =
            self.cluster.backends[backend].workloads.iter().map(|id| &self.cluster.workloads[*id]);
        let first = workloads.clone().next()?;
        workloads.all(|workload| workload.template.replicas == 0).then_some(&first.object.id)
    }

    fn to_be_in_time(&self, write: usize, phase: &Phase) -> (Rule, Vec<Fact>) {
        let meetings = self.meetings_of(write);
        let calls = meetings.iter().filter_map(|(gate, outcome)| {
            let call = self.call(*gate, matches!(outcome, Outcome::Called))?;
            let backend = self
                .cluster
                .backend_of(*gate)
                .filter(|_| !self.fails_closed(*gate) && phase.is_registered(self.cluster, *gate))?;
            Some((call, Fact::Serves(backend)))
        });
        let (calls, backends) = calls.unzip();
        (Rule::Within(self.writes.value(write).deadline(self.cluster), calls), backends)
    }
}

fn reported(workloads: &[WorkloadId]) -> Vec<Fact> {
    workloads.iter().map(|workload| Fact::Pod(*workload, PodState::Reported)).collect()
}
