//! What it takes until there is a node that a pod may be scheduled to.

use super::{Doubt, Edges, Fact, Needs};
use crate::cluster::{Fit, Installer, NodeState, PodState, Remover, StartupTaintId};
use crate::model::{ObjectId, Operation};
use crate::profile::Capability;
use crate::state::SYNC_WAVE;
use crate::write::{Actor, Write};

impl Needs<'_> {
    pub(super) fn to_fit(&self, fit: &Fit) -> Edges {
        let pool = &self.cluster[fit.pool];
        let mut needs = Vec::new();
        if let Some(object) = pool.object.as_ref().filter(|it| self.state.is_new(self.cluster, it)) {
            needs.push(Fact::exists(object.clone()));
            needs.extend(self.failing_in_sync_of(object));
        }
        needs.extend(pool.is_provisioned.then_some(Fact::Provided(Capability::Nodes)));
        Edges::all(needs.into_iter().chain(fit.awaits.iter().copied().map(Fact::Lifted)))
    }

    /// A sync of Argo CD's that fails on one object has been seen to leave out the node pools beside it:
    /// <https://github.com/aws-samples/appmod-blueprints/issues/724>
    fn failing_in_sync_of(&self, pool: &ObjectId) -> Vec<Fact> {
        let wave =
            |id: &ObjectId| self.cluster.applied.get(id).map(|it| it.annotation(SYNC_WAVE).unwrap_or("0"));
        let refused = self
            .state
            .wave
            .refused
            .iter()
            .filter(|_| self.cluster.settings.installer == Some(Installer::Argocd));
        refused.filter(|id| *id != pool && wave(id) == wave(pool)).map(|id| self.applied(id)).collect()
    }

    pub(super) fn to_lift(&self, id: StartupTaintId) -> Edges {
        let cluster = self.cluster;
        let (running, remover) = match &cluster[id].remover {
            // A platform's or a live cluster's may run outside it.
            Remover::CloudController
                if cluster.providers(Capability::NodeSetup).is_empty()
                    && cluster.settings.platform.is_none()
                    && cluster.observed.is_none() =>
            {
                (vec![Doubt::CloudController.into()], None)
            }
            Remover::CloudController => (
                vec![Fact::Provided(Capability::NodeSetup)],
                cluster.providers(Capability::NodeSetup).first(),
            ),
            Remover::Autoscaler => {
                (vec![Fact::Provided(Capability::Nodes)], cluster.providers(Capability::Nodes).first())
            }
            Remover::Network => (vec![Fact::Provided(Capability::Network)], None),
            Remover::Plugin(all) => {
                (all.iter().map(|id| self.running(*id, PodState::Started)).collect(), all.last())
            }
        };
        let write = remover.map(|by| {
            Write::to(ObjectId::of("Node", "", ""), Operation::Update, Actor::of_workload(cluster, *by))
        });
        Edges::all(
            [Fact::Node(NodeState::Registered)].into_iter().chain(running).chain(write.map(Fact::from)),
        )
    }
}
