//! Workloads that nothing depends on stay out of the graph, or it would grow with workloads times webhooks.
//!
//! Such a workload comes back whenever the backends do, unless a gate refuses it outright. So they are
//! screened once for those gates, and one witness for each gate joins the graph.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::needs::is_scheduled;
use super::{Fact, PodStep, Recovery, Write};
use crate::admission::{Admission, Outcome};
use crate::cluster::{BackendId, Gate, Life, NodeState, PodState, Workload, WorkloadId};
use crate::model::Controller;
use crate::profile::Capability;

/// What stays down in the best reading of one phase.
#[derive(Clone, Debug, Default)]
pub struct Fallout {
    facts: FxHashSet<Fact>,
}

impl Fallout {
    pub(super) fn new(false_facts: impl Iterator<Item = Fact>) -> Self {
        Self {
            facts: false_facts
                .filter(|fact| !matches!(fact, Fact::Passes(..) | Fact::Admitted(_) | Fact::InTime(_)))
                .collect(),
        }
    }

    /// Whether `backend` does not serve.
    pub fn is_down(&self, backend: BackendId) -> bool {
        self.facts.contains(&Fact::Serves(backend))
    }
}

/// The workloads that some gate may refuse although every backend in the input is up.
#[derive(Default)]
pub(super) struct Screening {
    witnesses: Vec<WorkloadId>,
    refused: FxHashSet<WorkloadId>,
}

/// Bare Pods and Jobs count only where a backend needs their work.
fn counts(workload: &Workload) -> bool {
    workload.template.replicas > 0
        && !matches!(
            workload.template.controller,
            Controller::Job | Controller::Nobody | Controller::Static | Controller::Foreign
        )
}

impl Recovery<'_> {
    /// Everything that has to come back when the whole cluster starts.
    pub(crate) fn whole_cluster(&self) -> Vec<Fact> {
        let cluster = self.cluster;
        let backends = (0..cluster.backends.len()).filter(|id| cluster.backends[*id].absence.is_none());
        let behind = cluster.backends.iter().flat_map(|backend| backend.workloads.iter().copied());
        let providers = (0..cluster.workloads.len()).filter(|id| !cluster.workloads[*id].provides.is_empty());
        let workloads = behind.chain(providers).chain(self.screening().witnesses.iter().copied());
        let workloads =
            workloads.filter(|id| counts(&cluster.workloads[*id])).map(|id| Fact::Pod(id, PodState::Started));
        let control_plane = [Fact::Controllers, Fact::Scheduler, Fact::Node(NodeState::Schedulable)];
        backends.map(Fact::Serves).chain(workloads).chain(control_plane).collect()
    }

    fn steps(&self, workload: &Workload) -> impl Iterator<Item = PodStep> {
        let optional = [
            is_scheduled(workload).then_some(PodStep::Bind),
            self.needs_token(workload).then_some(PodStep::Token),
        ];
        [PodStep::Create].into_iter().chain(optional.into_iter().flatten())
    }

    fn is_unserved(&self, gate: Gate) -> bool {
        let unserved =
            |id: BackendId| self.cluster.backends[id].absence.is_some() || self.scaled_to_zero(id).is_some();
        self.cluster.backend_of(gate).is_some_and(unserved)
    }

    /// Whether `gate` could refuse a request of this shape while the input's backends are up.
    fn is_suspect(&self, gate: Gate, admission: &Admission<'_>) -> bool {
        match gate {
            Gate::Webhook(at) if self.fails_closed(gate) => {
                self.is_unserved(gate) || admission.could_fail(&self.cluster.webhooks[at].spec)
            }
            Gate::Webhook(_) | Gate::Conversion(_) => false,
            Gate::Policy(_) => true,
        }
    }

    fn screening(&self) -> &Screening {
        self.screening.get_or_init(|| {
            let cluster = self.cluster;
            let risky = |at: usize| {
                self.fails_closed(Gate::Webhook(at))
                    && (!cluster.webhooks[at].spec.conditions.is_empty()
                        || self.is_unserved(Gate::Webhook(at)))
            };
            if cluster.policies.is_empty() && !(0..cluster.webhooks.len()).any(risky) {
                Screening::default()
            } else {
                self.screen()
            }
        })
    }

    fn screen(&self) -> Screening {
        let mut screening = Screening::default();
        let mut suspects: FxHashMap<(u64, PodStep), Rc<[Gate]>> = FxHashMap::default();
        let mut witnessed = FxHashSet::default();
        for (id, workload) in
            self.cluster.workloads.iter().enumerate().filter(|(_, workload)| counts(workload))
        {
            let mut hasher = FxHasher::default();
            workload.template.body.hash_shape(&mut hasher);
            (workload.template.controller, self.needs_token(workload)).hash(&mut hasher);
            for step in self.steps(workload) {
                let request = std::cell::LazyCell::new(|| Write::Pod(id, step).request(self.cluster));
                let gates = suspects.entry((hasher.finish(), step)).or_insert_with(|| {
                    let admission = Admission::new(self.cluster, &request);
                    self.concerned(&request)
                        .iter()
                        .copied()
                        .filter(|gate| self.is_suspect(*gate, &admission))
                        .collect()
                });
                if gates.is_empty() {
                    continue;
                }
                let admission = Admission::new(self.cluster, &request);
                for gate in gates.iter() {
                    let certain = match admission.outcome(*gate) {
                        Outcome::Rejected(_) => true,
                        Outcome::Unknown { may_reject: true, .. } => false,
                        Outcome::Called | Outcome::Unknown { .. } if self.is_unserved(*gate) => false,
                        _ => continue,
                    };
                    screening.witnesses.extend(witnessed.insert((*gate, step, certain)).then_some(id));
                    screening.refused.extend(certain.then_some(id));
                }
            }
        }
        screening
    }

    /// The workloads that would get no new pod started, given what stays down.
    pub fn stuck(&self, fallout: &Fallout) -> Vec<WorkloadId> {
        let cluster = self.cluster;
        let lacks = |fact| fallout.facts.contains(&fact);
        let is_dead = |gate: Gate| match gate {
            Gate::Webhook(at) => {
                let webhook = &cluster.webhooks[at];
                webhook.spec.fails_closed
                    && webhook.life != Life::Shipped
                    && webhook.backend.is_some_and(|id| fallout.is_down(id))
            }
            Gate::Policy(_) | Gate::Conversion(_) => false,
        };
        let mut dead: FxHashMap<PodStep, Vec<Gate>> = FxHashMap::default();
        let mut is_stuck = |id: WorkloadId, workload: &Workload| {
            let node = if workload.template.tolerates_unready_node {
                NodeState::Registered
            } else {
                NodeState::Schedulable
            };
            [Fact::Controllers, Fact::Scheduler, Fact::Node(node), Fact::Pod(id, PodState::Started)]
                .into_iter()
                .any(lacks)
                || (!workload.template.host_network && lacks(Fact::Provided(Capability::Network)))
                || self.screening().refused.contains(&id)
                || self.steps(workload).any(|step| {
                    let request = std::cell::LazyCell::new(|| Write::Pod(id, step).request(cluster));
                    let gates = dead.entry(step).or_insert_with(|| {
                        self.concerned(&request).iter().copied().filter(|it| is_dead(*it)).collect()
                    });
                    !gates.is_empty() && {
                        let admission = Admission::new(cluster, &request);
                        gates.iter().any(|gate| matches!(admission.outcome(*gate), Outcome::Called))
                    }
                })
        };
        cluster
            .workloads
            .iter()
            .enumerate()
            .filter(|(id, workload)| counts(workload) && is_stuck(*id, workload))
            .map(|(id, _)| id)
            .collect()
    }

    /// The workloads that stand for all that some gate refuses outright.
    pub(crate) fn witnesses(&self) -> &[WorkloadId] {
        &self.screening().witnesses
    }
}
