//! What stays down, and which of the workloads outside the graph go down with it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::bystander::counts;
use super::{Fact, PodStep, Recovery, Write};
use crate::admission::{Admission, Outcome};
use crate::cluster::{BackendId, Cluster, Gate, Life, NodeState, PodState, Workload, WorkloadId};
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

    /// Whether `gate` refuses every write for which it is called.
    fn is_dead(&self, cluster: &Cluster, gate: Gate) -> bool {
        let Gate::Webhook(at) = gate else { return false };
        let webhook = &cluster.webhooks[at];
        webhook.spec.fails_closed
            && webhook.life != Life::Shipped
            && webhook.backend.is_some_and(|id| self.is_down(id))
    }

    /// Whether a workload lacks something besides admission.
    fn strands(&self, id: WorkloadId, workload: &Workload) -> bool {
        let template = &workload.template;
        let node =
            if template.tolerates_unready_node { NodeState::Registered } else { NodeState::Schedulable };
        let network = (!template.host_network).then_some(Fact::Provided(Capability::Network));
        let needs = [Fact::Controllers, Fact::Scheduler, Fact::Node(node), Fact::Pod(id, PodState::Started)];
        needs.iter().chain(&network).any(|fact| self.facts.contains(fact))
    }
}

impl Recovery<'_> {
    /// The workloads that would get no new pod started, given what stays down.
    pub fn stuck(&self, fallout: &Fallout) -> Vec<WorkloadId> {
        let cluster = self.cluster;
        let mut dead_at: FxHashMap<PodStep, Vec<Gate>> = FxHashMap::default();
        let mut meets_dead_gate = |id: WorkloadId, step: PodStep| {
            let write = Write::Pod(id, step);
            let dead = dead_at.entry(step).or_insert_with(|| {
                self.concerned(&write)
                    .iter()
                    .copied()
                    .filter(|gate| fallout.is_dead(cluster, *gate))
                    .collect()
            });
            if dead.is_empty() {
                return false;
            }
            let request = write.request(cluster);
            let admission = Admission::new(cluster, &request);
            dead.iter().any(|gate| matches!(admission.outcome(*gate), Outcome::Called))
        };
        let mut is_stuck = |id: WorkloadId, workload: &Workload| {
            fallout.strands(id, workload)
                || self.is_refused(id)
                || self.steps(workload).any(|step| meets_dead_gate(id, step))
        };
        let workloads = cluster.workloads.iter().enumerate();
        workloads
            .filter(|(id, workload)| counts(workload) && is_stuck(*id, workload))
            .map(|(id, _)| id)
            .collect()
    }
}
