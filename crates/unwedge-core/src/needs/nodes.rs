//! What it takes until there is a node that a pod may be scheduled to.

use super::{Doubt, Edges, Fact, Needs};
use crate::cluster::{Basis, Fit, NodeState, PodState, Remover, StartupTaintId, WorkloadId};
use crate::model::{Controller, ObjectId, Operation};
use crate::profile::Capability;
use crate::write::{Actor, Write};

impl Needs<'_> {
    pub(super) fn to_fit(&self, fit: &Fit) -> Edges {
        let pool = &self.cluster[fit.pool];
        let mut needs = Vec::new();
        if let Some(object) = pool.object.as_ref().filter(|it| self.state.is_new(self.cluster, it)) {
            needs.push(Fact::exists(object.clone()));
        }
        needs.extend(pool.is_provisioned.then_some(Fact::Provided(Capability::Nodes)));
        Edges::all(needs.into_iter().chain(fit.awaits.iter().copied().map(Fact::Lifted)))
    }

    pub(super) fn to_lift(&self, id: StartupTaintId) -> Edges {
        let cluster = self.cluster;
        let by_controller = cluster.providers(Capability::NodeSetup).first();
        let lifting = |by: WorkloadId| {
            Fact::from(Write::to(
                ObjectId::of("Node", "", ""),
                Operation::Update,
                Actor::of_workload(cluster, by),
            ))
        };
        let mut needs = vec![Fact::Node(NodeState::Registered)];
        let only_guessed =
            cluster.node_clues.doubted_taints.get(&cluster[id].taint.key).and_then(Basis::guess);
        needs.extend(only_guessed.map(|guess| Fact::from(Doubt::Guess(guess.clone()))));
        match (&cluster[id].remover, by_controller) {
            (Remover::CloudController, Some(by)) => {
                needs.extend([Fact::Provided(Capability::NodeSetup), lifting(*by)])
            }
            // A platform's or a live cluster's may run outside it.
            (Remover::CloudController, None)
                if cluster.settings.platform.is_some() || cluster.observed.is_some() => {}
            (Remover::CloudController, None) => needs.push(Doubt::CloudController.into()),
            (Remover::Network, _) => needs.push(Fact::Provided(Capability::Network)),
            (Remover::Plugin(parts), _) => {
                needs.extend(
                    parts.iter().map(|it| self.running(it.workload, PodState::Started).on(&it.basis)),
                );
                // Where an operator works with an agent on each node, the operator writes.
                let writer = parts
                    .iter()
                    .max_by_key(|it| cluster[it.workload].template.controller != Controller::DaemonSet);
                needs.extend(writer.map(|it| lifting(it.workload).on(&it.basis)));
            }
        }
        Edges::all(needs)
    }
}
