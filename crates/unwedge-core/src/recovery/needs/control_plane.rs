//! What leaders and nodes need.

use crate::cluster::NodeState;
use crate::model::ObjectId;
use crate::model::Operation::{Create, Update};
use crate::profile::Capability;
use crate::recovery::{Actor, Fact, Recovery, Write};

impl Recovery<'_> {
    /// A leader that cannot renew exits, so taking the lock is not enough.
    pub(super) fn to_lead(&self, leader: &'static str) -> impl Iterator<Item = Fact> {
        let minor = self.cluster.version.0;
        let locks = [("Endpoints", minor < 20), ("Lease", minor >= 17)].into_iter().filter(|(_, used)| *used);
        locks.flat_map(move |(kind, _)| {
            [Create, Update].map(|operation| {
                self.admitted(Write::to(
                    ObjectId::of(kind, "kube-system", leader),
                    operation,
                    Actor::System(leader),
                ))
            })
        })
    }

    pub(super) fn for_node(&self, state: NodeState) -> Vec<Fact> {
        let write = |kind, part, operation, by| {
            self.admitted(Write::to_part(ObjectId::of(kind, "", ""), part, operation, by))
        };
        match state {
            NodeState::Absent => Vec::new(),
            NodeState::Registered => {
                let mut needs = Vec::new();
                if self
                    .cluster
                    .settings
                    .platform
                    .as_ref()
                    .is_some_and(|platform| platform.nodes_request_certificates)
                {
                    let (request, signer) =
                        ("CertificateSigningRequest", || Actor::Controller("certificate-controller"));
                    needs.extend([write(request, "", Create, Actor::NewKubelet), Fact::Controllers]);
                    needs.push(write("SubjectAccessReview", "", Create, signer()));
                    needs.extend(["approval", "status"].map(|part| write(request, part, Update, signer())));
                }
                needs.push(write("Node", "", Create, Actor::Kubelet));
                needs
            }
            NodeState::Ready => {
                let storage =
                    (self.cluster.version.0 >= 17).then(|| write("CSINode", "", Create, Actor::Kubelet));
                let last =
                    [write("Node", "status", Update, Actor::Kubelet), Fact::Provided(Capability::Network)];
                [Fact::Node(NodeState::Registered)].into_iter().chain(storage).chain(last).collect()
            }
            NodeState::Schedulable => vec![
                Fact::Node(NodeState::Ready),
                Fact::Controllers,
                write("Node", "", Update, Actor::Controller("node-controller")),
                Fact::Provided(Capability::NodeSetup),
            ],
        }
    }
}
