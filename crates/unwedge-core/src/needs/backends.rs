//! What the API server needs in order to get an answer from a backend.

use super::dependencies::one_of;
use super::{Doubt, Edges, Fact, Needs};
use crate::cluster::{BackendId, DistrustReason, PodState, Way};
use crate::model::Operation::{Create, Update};
use crate::profile::Capability;
use crate::write::{PodStep, Write};

impl Needs<'_> {
    pub(super) fn to_serve(&self, id: BackendId) -> Edges {
        let cluster = self.cluster;
        if self.state.backends_held_down.contains(&id) {
            return Edges::NEVER;
        }
        if self.state.endpoints(cluster, id).workloads.is_empty() {
            // What an upgrade takes out of the input is not somewhere else.
            let was_in_input = cluster.previous.as_ref().is_some_and(|it| !it.selections[&id][0].is_empty());
            let is_gone = cluster.is_whole()
                || cluster[id].absence.is_none()
                || (was_in_input && self.state.is_upgrade());
            return if is_gone { Edges::NEVER } else { Edges::all([Doubt::Backend(id).into()]) };
        }
        let backend = &cluster[id];
        let mut needs = vec![Fact::HasPod(id)];
        needs.extend((backend.way != Way::HostPort).then_some(Fact::Published(id)));
        needs.push(Fact::Certified(id));
        if backend.way == Way::Service {
            needs.push(Fact::Provided(Capability::Tunnel));
            needs.extend(self.service_routing());
        }
        needs.extend(one_of(&cluster.carriers_to(id)));
        // Calls that hang and then fail open cost only time, which `InTime` counts.
        if backend.barrier.is_some() && backend.gates.iter().any(|gate| cluster.fails_closed(*gate)) {
            needs.push(self.reachable(id));
        }
        needs.extend(self.trusted(id));
        Edges::all(needs)
    }

    /// The fact that the API server can verify a backend's certificate, if a gate that is in force cannot.
    fn trusted(&self, id: BackendId) -> Option<Fact> {
        let backend = &self.cluster[id];
        let after_upgrade = backend.distrust_after_upgrade.as_ref().filter(|_| self.state.is_upgrade());
        let distrust = backend
            .distrust
            .iter()
            .chain(after_upgrade)
            .find(|it| self.state.is_registered(self.cluster, it.gate))?;
        Some(match distrust.reason {
            DistrustReason::ReplacedCa | DistrustReason::KeptCertificate => Doubt::Reloads(id).into(),
            _ => Fact::Trusted(id).on(&distrust.basis),
        })
    }

    /// The fact that nothing drops the calls to a backend.
    pub(super) fn reachable(&self, id: BackendId) -> Fact {
        let barrier = self.cluster[id].barrier.as_ref();
        barrier.map_or(Fact::Reachable(id), |barrier| Fact::Reachable(id).on(&barrier.basis))
    }

    /// Without aggregator routing, the API server dials the cluster IP:
    /// <https://github.com/kubernetes/apiserver/blob/v0.34.0/pkg/util/proxy/proxy.go>
    fn service_routing(&self) -> Option<Fact> {
        self.cluster.dials_cluster_ip().then_some(Fact::Provided(Capability::ServiceRouting))
    }

    pub(super) fn to_have_pod(&self, id: BackendId) -> Edges {
        let workloads = self.state.endpoints(self.cluster, id).workloads;
        Edges::any(workloads.into_iter().map(|workload| Fact::Pod(workload, PodState::Reported)))
    }

    pub(super) fn to_publish(&self, id: BackendId) -> Edges {
        let service = &self.cluster[id].service;
        let operations =
            self.state.is_new(self.cluster, service).then_some(Create).into_iter().chain([Update]);
        let writes = operations.map(|operation| Write::Endpoints(id, operation).into());
        Edges::all([self.applied(service), Fact::Controllers].into_iter().chain(writes))
    }

    /// The node lifecycle controller marks the pods of a lost node as not ready, and the endpoints follow.
    pub(super) fn to_delist(&self, id: BackendId) -> Edges {
        let marked = self.cluster[id].workloads.iter().map(|workload| Write::Pod(*workload, PodStep::Status));
        let writes = marked.chain([Write::Endpoints(id, Update)]).map(Fact::from);
        Edges::all([Fact::Controllers].into_iter().chain(writes).chain(self.service_routing()))
    }

    pub(super) fn to_admit_own_pod(&self, id: BackendId) -> Edges {
        let steps = [PodStep::Create, PodStep::Bind, PodStep::Token, PodStep::Status];
        let writes =
            steps.map(|step| Write::AbsentPod(id, step)).into_iter().chain([Write::Endpoints(id, Update)]);
        let own = self.cluster[id].gates.iter().copied().filter(|gate| self.is_closed(*gate));
        Edges::all(writes.flat_map(|write| own.clone().map(move |gate| Fact::Passes(write.clone(), gate))))
    }
}
