//! What a pod needs of volumes, registries, DNS, other Services and meshes.

use std::rc::Rc;

use super::{Doubt, Edges, Fact, Needs};
use crate::cluster::{
    BackendId, Basis, DependencyId, Given, Need, NodeState, Outsider, PodState, Proxy, Route, Volume,
    WorkloadId,
};
use crate::model::ObjectId;
use crate::model::Operation::{Create, Update};
use crate::profile::Capability;
use crate::write::{Actor, Write};

impl Needs<'_> {
    /// The dependencies that a pod of a workload has to have in order to reach `stage`.
    pub(super) fn dependencies(&self, id: WorkloadId, stage: PodState) -> impl Iterator<Item = Fact> {
        let stage_of = |need: &Need| match need {
            Need::Permission(_) | Need::Mutation(_) => PodState::Created,
            Need::Outsider(Outsider::JobManager | Outsider::Resumption) => PodState::Created,
            Need::Outsider(Outsider::ReadinessGate(_)) | Need::Ending { .. } => PodState::Reported,
            Need::Outsider(Outsider::Signer(_)) => PodState::Started,
            Need::Node(_) | Need::NoNode { .. } | Need::Room(_) => PodState::Bound,
            Need::Neighbour(_) | Need::Scheduler(_) | Need::Outsider(_) => PodState::Bound,
            _ => PodState::Started,
        };
        self.cluster
            .dependencies(id)
            .filter(move |(id, need)| stage_of(need) == stage && !self.holds_up_no_call(*id))
            .filter(move |(at, _)| self.may_be_such_a_pod(id, self.cluster[*at].given))
            .map(|(id, _)| Fact::Has(id).on(&self.cluster[id].basis))
    }

    pub(super) fn to_have(&self, id: DependencyId) -> Edges {
        let (cluster, state) = (self.cluster, self.state);
        Edges::all(match &cluster[id].need {
            Need::Permission(refusal) if !self.is_in_force(id.workload, refusal) => Vec::new(),
            Need::Permission(_)
            | Need::NoNode { .. }
            | Need::Room(_)
            | Need::Mending(_)
            | Need::Ending { .. } => {
                return Edges::NEVER;
            }
            Need::Mutation(gate) => self.to_be_mutated(*gate),
            Need::Neighbour(others) => {
                return Edges::any(others.iter().map(|it| self.running(*it, PodState::Bound)));
            }
            Need::Scheduler(workloads) => vec![Fact::OneRuns(workloads.clone())],
            // The user has said what it needs, and that is taken to be this program.
            Need::Outsider(_) if cluster[id.workload].waits.iter().any(|it| it.basis == Basis::Declared) => {
                Vec::new()
            }
            Need::Outsider(Outsider::Resumption)
                if !state.is_new(cluster, &cluster[id.workload].object.id) =>
            {
                Vec::new()
            }
            Need::Outsider(outsider) if self.has_served_old_pods(id.workload, outsider) => Vec::new(),
            Need::Outsider(_) => vec![Doubt::Outsider(id).into()],
            Need::Peers(peers) if self.ready_pods(peers.set) >= peers.needed => Vec::new(),
            Need::Peers(_) => return Edges::NEVER,
            Need::PerhapsPullSecret(secret) if state.pending.contains_key(secret) => {
                vec![Fact::Perhaps(id.workload, Rc::new(secret.clone()))]
            }
            Need::PerhapsPullSecret(_) => Vec::new(),
            Need::Node(fits) => vec![Fact::Placed(fits.clone())],
            Need::Volume(volume) => self.to_mount(id.workload, volume),
            Need::Image { route, is_always_pulled, .. }
                if *is_always_pulled || !state.has_images(cluster, id.workload) =>
            {
                self.along(route)
            }
            Need::Image { .. } => Vec::new(),
            Need::PullSecret(secret) => vec![Fact::exists(secret.clone())],
            Need::Lookup(_) => CLUSTER_DNS.map(Fact::Provided).into(),
            // A node may be set up to ask cluster DNS, but has no search path for a short name.
            Need::UnknownName { host } if host.contains('.') && cluster[id].given == Given::Always => {
                CLUSTER_DNS
                    .map(Fact::Provided)
                    .into_iter()
                    .chain([Doubt::NodeResolver(host.clone()).into()])
                    .collect()
            }
            Need::UnknownName { .. } => return Edges::NEVER,
            Need::ApiServer => vec![Fact::ApiRouted],
            Need::Service(route) => self.along(route),
            // Its pods are there unless all nodes have gone.
            Need::UnseenService(_) if state.nodes == NodeState::Schedulable => Vec::new(),
            Need::UnseenService(service) => {
                vec![Write::to(ObjectId::of("Pod", &service.namespace, ""), Create, Actor::Stranger).into()]
            }
            Need::Object(object) => vec![Fact::exists(object.clone())],
            // It starts without that; see `to_answer`.
            Need::Person(_) => Vec::new(),
            Need::Workload { id, once: true } if !state.is_new(cluster, &cluster[*id].object.id) => {
                Vec::new()
            }
            Need::Workload { id, .. } => {
                [self.running(*id, PodState::Reported)].into_iter().chain(self.scaled_up(&[*id])).collect()
            }
            Need::Proxy(proxy) if cluster[id].given != Given::Always || self.has_agents(proxy) => {
                let agents = proxy.agents.iter().map(|agent| self.running(*agent, PodState::Reported));
                agents.chain(proxy.routes.iter().flat_map(|route| self.along(route))).collect()
            }
            Need::Proxy(_) => Vec::new(),
        })
    }

    /// An upgrade starts from a cluster that works.
    fn has_served_old_pods(&self, id: WorkloadId, outsider: &Outsider) -> bool {
        let previous = self.cluster.previous.as_ref().filter(|_| self.state.is_upgrade());
        previous
            .and_then(|it| it.outsiders.get(&self.cluster[id].object.id))
            .is_some_and(|it| it.contains(outsider))
    }

    /// Whether a dependency only keeps a pod from being ready, while every backend of its takes calls without that.
    /// An installer and a rollout still wait for it.
    fn holds_up_no_call(&self, id: DependencyId) -> bool {
        let (cluster, workload) = (self.cluster, &self.cluster[id.workload]);
        let publishes = |it: BackendId| {
            cluster
                .objects
                .get(&cluster[it].service)
                .is_some_and(|it| it.body["spec"]["publishNotReadyAddresses"] == true.into())
        };
        let own = [id.workload];
        let mut backends = cluster.backends_served_by(&own).peekable();
        backends.peek().is_some()
            && backends.all(publishes)
            && cluster[id].is_for_readiness()
            && !self.state.is_upgrade()
            && !self.state.is_new(cluster, &workload.object.id)
    }

    /// Of both versions.
    fn ready_pods(&self, id: WorkloadId) -> u32 {
        let versions = [id].into_iter().chain(self.cluster[id].predecessor);
        versions.map(|it| self.state.pods(self.cluster, it).ready).sum()
    }

    /// What it takes until a request along `route` is answered.
    pub(super) fn along(&self, route: &Route) -> Vec<Fact> {
        let lookup = route.is_looked_up.then_some(CLUSTER_DNS).into_iter().flatten();
        let machinery =
            lookup.chain(route.is_routed.then_some(Capability::ServiceRouting)).map(Fact::Provided);
        [Fact::Answers(Rc::new(route.service.clone()))]
            .into_iter()
            .chain(one_of(&route.proxies))
            .chain(machinery)
            .collect()
    }

    pub(super) fn to_answer(&self, service: &ObjectId) -> Edges {
        let workloads = self.cluster.behind(service);
        let Some(first) = workloads.first() else { return Edges::GIVEN };
        if let Some(doubt) = self.scaled_up(&workloads) {
            return Edges::all([self.running(*first, PodState::Reported), doubt]);
        }
        let running: Vec<Fact> = workloads.iter().map(|id| self.running(*id, PodState::Reported)).collect();
        let tasks: Option<Vec<_>> = workloads.iter().map(|id| self.cluster[*id].task_for_person()).collect();
        match tasks {
            Some(tasks) if !running.iter().any(|fact| self.is_given(fact)) => {
                Edges::all([running[0].clone(), Doubt::Person(*first, tasks[0].clone()).into()])
            }
            _ => Edges::any(running),
        }
    }

    /// If all of `workloads` are at zero replicas, somebody has to change that.
    fn scaled_up(&self, workloads: &[WorkloadId]) -> Option<Fact> {
        let is_at_zero = |id: &WorkloadId| {
            let workload = &self.cluster[*id];
            workload.pods == 0 && workload.template.replicas == 0
        };
        workloads.first().filter(|_| workloads.iter().all(is_at_zero)).map(|id| Doubt::ScaledUp(*id).into())
    }

    pub(super) fn to_route_to_api_server(&self) -> Edges {
        let by_platform = self.cluster.settings.platform.as_ref().is_some_and(|it| it.routes_services);
        let routers = self.cluster.providers(Capability::ServiceRouting);
        let is_replaced = || {
            routers
                .iter()
                .all(|id| self.cluster.dependencies(*id).any(|(_, it)| matches!(it, Need::ApiServer)))
        };
        let doubt = (by_platform && is_replaced()).then(|| Doubt::ServiceRouting.into());
        Edges::any([Fact::Provided(Capability::ServiceRouting)].into_iter().chain(doubt))
    }

    /// A pod starts without the node's proxy as long as no agent of that is installed.
    fn has_agents(&self, proxy: &Proxy) -> bool {
        let is_installed = |agent: &WorkloadId| self.state.has(self.cluster, &self.cluster[*agent].object.id);
        proxy.agents.is_empty() || proxy.agents.iter().any(is_installed)
    }

    /// <https://kubernetes.io/docs/concepts/storage/persistent-volumes/#lifecycle-of-a-volume-and-claim>
    fn to_mount(&self, workload: WorkloadId, volume: &Volume) -> Vec<Fact> {
        let (cluster, own) = (self.cluster, &self.cluster[workload].object.id);
        let mut needs = Vec::from_iter(volume.claim.clone().map(Fact::exists));
        let is_unbound =
            volume.is_ephemeral || self.state.is_unbound(cluster, volume.claim.as_ref().unwrap_or(own));
        if let Some(source) = volume.source.clone().filter(|_| is_unbound) {
            needs.extend([Fact::exists(source)].into_iter().chain(one_of(&volume.provisioners)));
            let claim =
                volume.claim.clone().unwrap_or(ObjectId::of("PersistentVolumeClaim", &own.namespace, ""));
            needs.extend(self.to_bind_claim(&claim, volume.provisioners.first().copied()));
        }
        needs.extend((is_unbound && volume.lacks_volume).then(|| Doubt::StaticVolume(workload).into()));
        if let Some(attacher) = one_of(&volume.attachers) {
            let attachment = ObjectId::of("VolumeAttachment", "", "");
            needs.extend([
                Write::to(attachment, Create, Actor::Controller("attachdetach-controller")).into(),
                attacher,
            ]);
        }
        needs.extend(one_of(&volume.node_plugins));
        needs
    }

    /// The writes that give a claim its volume. The binder stops at the first that fails:
    /// <https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/controller/volume/persistentvolume/pv_controller.go>
    pub(super) fn to_bind_claim(&self, claim: &ObjectId, provisioner: Option<WorkloadId>) -> Vec<Fact> {
        let volume = ObjectId::of("PersistentVolume", "", "");
        let made =
            provisioner.map(|id| Write::to(volume.clone(), Create, Actor::of_workload(self.cluster, id)));
        let bound = [(&volume, "status"), (claim, ""), (claim, "status")].map(|(id, part)| {
            Write::to_part(id.clone(), part, Update, Actor::Controller("persistent-volume-binder"))
        });
        made.into_iter().map(Fact::from).chain([Fact::Controllers]).chain(bound.map(Fact::from)).collect()
    }
}

/// Pods reach cluster DNS at a Service's address.
const CLUSTER_DNS: [Capability; 2] = [Capability::Dns, Capability::ServiceRouting];

pub(super) fn one_of(workloads: &Rc<[WorkloadId]>) -> Option<Fact> {
    (!workloads.is_empty()).then(|| Fact::OneRuns(workloads.clone()))
}
