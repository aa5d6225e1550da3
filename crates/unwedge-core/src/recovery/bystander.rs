//! Workloads that nothing depends on stay out of the graph, or it would grow with workloads times webhooks.
//!
//! Such a workload comes back whenever the backends do, unless a gate refuses it outright. So they are
//! screened once for those gates, and one witness for each gate joins the graph.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::needs::is_scheduled;
use super::{Fact, PodStep, Recovery, Write};
use crate::admission::{Admission, Outcome};
use crate::cluster::{BackendId, Gate, NodeState, PodState, Workload, WorkloadId};
use crate::model::Controller;

/// The workloads that some gate may refuse although every backend in the input is up.
#[derive(Default)]
pub(super) struct Screening {
    witnesses: Vec<WorkloadId>,
    refused: FxHashSet<WorkloadId>,
}

/// Bare Pods and Jobs count only where a backend needs their work.
pub(super) fn counts(workload: &Workload) -> bool {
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

    /// The writes between a workload and a started pod.
    pub(super) fn steps(&self, workload: &Workload) -> impl Iterator<Item = PodStep> {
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
        let cluster = self.cluster;
        let is_risky = |at: usize| {
            let (gate, spec) = (Gate::Webhook(at), &cluster.webhooks[at].spec);
            spec.fails_closed && (!spec.conditions.is_empty() || self.is_unserved(gate))
        };
        self.screening.get_or_init(|| {
            let has_risks = !cluster.policies.is_empty() || (0..cluster.webhooks.len()).any(is_risky);
            if has_risks { self.screen() } else { Screening::default() }
        })
    }

    /// Tells apart the workloads on whose pods a CEL expression could fail differently.
    fn shape(&self, workload: &Workload) -> u64 {
        let mut hasher = FxHasher::default();
        workload.template.body.hash_shape(&mut hasher);
        (workload.template.controller, self.needs_token(workload)).hash(&mut hasher);
        hasher.finish()
    }

    fn suspects(&self, write: &Write) -> Vec<Gate> {
        let concerned = self.concerned(write);
        if concerned.is_empty() {
            return Vec::new();
        }
        let request = write.request(self.cluster);
        let admission = Admission::new(self.cluster, &request);
        concerned.iter().copied().filter(|gate| self.is_suspect(*gate, &admission)).collect()
    }

    fn screen(&self) -> Screening {
        let mut screening = Screening::default();
        let mut suspects: FxHashMap<(u64, PodStep), Vec<Gate>> = FxHashMap::default();
        let mut witnessed = FxHashSet::default();
        for (id, workload) in self.cluster.workloads.iter().enumerate().filter(|(_, it)| counts(it)) {
            let shape = self.shape(workload);
            for step in self.steps(workload) {
                let write = Write::Pod(id, step);
                let gates = suspects.entry((shape, step)).or_insert_with(|| self.suspects(&write));
                if gates.is_empty() {
                    continue;
                }
                let request = write.request(self.cluster);
                let admission = Admission::new(self.cluster, &request);
                for gate in gates.iter() {
                    let is_certain = match admission.outcome(*gate) {
                        Outcome::Rejected(_) => true,
                        Outcome::Unknown { may_reject: true, .. } => false,
                        Outcome::Called | Outcome::Unknown { .. } if self.is_unserved(*gate) => false,
                        _ => continue,
                    };
                    screening.witnesses.extend(witnessed.insert((*gate, step, is_certain)).then_some(id));
                    screening.refused.extend(is_certain.then_some(id));
                }
            }
        }
        screening
    }

    /// Whether some gate refuses a workload's pod outright.
    pub(super) fn is_refused(&self, workload: WorkloadId) -> bool {
        self.screening().refused.contains(&workload)
    }

    /// The workloads that stand for all that some gate refuses outright.
    pub(crate) fn witnesses(&self) -> &[WorkloadId] {
        &self.screening().witnesses
    }
}
