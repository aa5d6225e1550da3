//! What a workload's pods need from other parts of the cluster, besides admission and the objects that they mount.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Access, Basis, Cluster, Fit, Gate, Given, Obstacle, Player, Refusal, WorkloadId};
use crate::model::{Address, ObjectId, Site, Taint};
use crate::profile::StorageRole;
use crate::value::{Path, Text};

/// One thing without which a pod does not start.
#[derive(Clone, Debug)]
pub struct Dependency {
    /// The thing.
    pub need: Need,
    /// The field of the workload's object that calls for it.
    pub field: Path,
    /// Why it is believed.
    pub basis: Basis,
    /// The pods that have it.
    pub given: Given,
}

impl Dependency {
    /// Whether the pod runs without it, and is only not ready.
    pub(crate) fn is_for_readiness(&self) -> bool {
        let field = self.field.to_string();
        field.contains(".readinessProbe") || field.contains(".readinessGates")
    }
}

/// Names a [`Dependency`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DependencyId {
    /// Whose it is.
    pub workload: WorkloadId,
    position: u32,
}

/// What a dependency is on.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the variants say what their fields are")]
pub enum Need {
    /// That one of the API server's own admission plugins takes the pod, which it does not.
    Permission(Refusal),
    /// A node of one of the kinds that the pod fits.
    Node(Rc<[Fit]>),
    /// A node, although it fits none. It would fit one with these tolerations, if there are any.
    NoNode { untolerated: Vec<Taint> },
    /// Room on one of the nodes that are shown, which this denies it.
    Room(Obstacle),
    /// A pod of one of these workloads on some node, as its required pod affinity asks.
    Neighbour(Rc<[WorkloadId]>),
    /// The scheduler that it names, which one of these workloads runs.
    Scheduler(Rc<[WorkloadId]>),
    /// The work of a program that the input does not point out.
    Outsider(Outsider),
    /// That somebody mends this, as a kubelet does not start the pod until then.
    Mending(Defect),
    /// Other pods of its own set.
    Peers(Peers),
    /// A persistent or CSI volume.
    Volume(Volume),
    /// An image from a registry in the cluster. A node that has it asks again only if it `is_always_pulled`.
    Image { host: Text, route: Route, is_always_pulled: bool },
    /// A pull secret that an operator makes.
    PullSecret(ObjectId),
    /// Any other pull secret, without which a kubelet still tries to pull.
    PerhapsPullSecret(ObjectId),
    /// A lookup of this name in cluster DNS.
    Lookup(Text),
    /// A lookup of a Service's name through the node, which does not know it.
    UnknownName { host: Text },
    /// The API server, at its Service's address.
    ApiServer,
    /// An answer from a Service that it waits for.
    Service(Route),
    /// An answer from a Service whose pods are not in the input.
    UnseenService(ObjectId),
    /// An object that it does not mount.
    Object(ObjectId),
    /// That somebody does this to it after each start. It runs without that, but gives no answer.
    Person(Text),
    /// A workload that it waits for. What one that works `once` has done stays done.
    Workload { id: WorkloadId, once: bool },
    /// What a mesh's proxy for the pod needs.
    Proxy(Proxy),
    /// That this gate changes the pod, which is refused as it is written.
    Mutation(Gate),
    /// That this container ends, which it never does. A pod that has to complete is not done until then.
    Ending { container: Text, opt_out: Option<(Path, Text)> },
}

/// What a pod waits for another program to do.
#[derive(Clone, Debug, PartialEq)]
pub enum Outsider {
    /// To schedule it, as the scheduler of this name.
    Scheduler(Text),
    /// To take this scheduling gate off.
    SchedulingGate(Text),
    /// To set this condition.
    ReadinessGate(Text),
    /// To offer the device of this resource claim, or this extended resource.
    Device(Text),
    /// To publish a trust bundle or issue a certificate, as this signer.
    Signer(Text),
    /// To run the pod that its required pod affinity asks for.
    Neighbour,
    /// To resume its Job, or to run it in the place of the Job controller.
    JobManager,
    /// To resume its Deployment, which makes no first pod while it is paused.
    Resumption,
}

/// Why a kubelet does not start a pod.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the variants say what their fields are")]
pub enum Defect {
    /// It mounts a kind of volume that no kubelet has since this minor version.
    RemovedVolume { source: &'static str, since: u16 },
    /// It asks for a key that a ConfigMap or a Secret does not have.
    MissingKey { object: ObjectId, key: Text },
    /// It has both `runAsNonRoot` and `runAsUser: 0`.
    RootUser,
    /// A probe names a port that its container does not declare.
    UndeclaredPort(Text),
    /// It has an inline volume of a driver whose CSIDriver does not allow those.
    PersistentDriver(Text),
}

/// The pods of its own StatefulSet without which a pod is not ready.
#[derive(Clone, Debug)]
pub struct Peers {
    /// That set.
    pub set: WorkloadId,
    /// How many.
    pub needed: u32,
    /// What keeps it from them, unless so many are ready already.
    pub obstacle: PeerObstacle,
}

/// What keeps a pod from peers that are not ready.
#[derive(Clone, Debug, PartialEq)]
pub enum PeerObstacle {
    /// The next pod is made only once this one is ready.
    OrderedReady,
    /// This headless Service gives a name only to ready pods.
    Unlisted(ObjectId),
    /// This Service is not the set's `serviceName`, and so gives its pods no names.
    OtherService(ObjectId),
    /// The set has too few replicas for the one that it waits for.
    TooFew,
}

/// Where requests from outside for one host name go.
#[derive(Clone, Debug)]
pub(crate) struct RouteRule {
    /// How their path starts.
    pub prefix: Text,
    /// Whether that has to be all of the path.
    pub is_exact: bool,
    pub service: ObjectId,
    /// The name of the controller or the class that carries them.
    pub controller: Text,
    pub basis: Basis,
}

impl RouteRule {
    /// The prefix `/api` takes `/api/v1`, but not `/apis`.
    fn takes(&self, path: &str) -> bool {
        if self.is_exact {
            return self.prefix == if path.is_empty() { "/" } else { path };
        }
        let rest = path.strip_prefix(self.prefix.trim_end_matches('/'));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?']))
    }
}

/// The workloads that do each part of a storage driver's work. Any one of a part will do.
pub(crate) type Driver = FxHashMap<StorageRole, Vec<Player>>;

/// What stands between a client and a Service's pods.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    /// The Service.
    pub service: ObjectId,
    /// Whether its name is looked up in cluster DNS.
    pub is_looked_up: bool,
    /// Whether the client dials an address that has to be routed to the pods.
    pub is_routed: bool,
    /// The ingress controllers of which one has to pass the request on; none if it goes straight there.
    pub proxies: Rc<[WorkloadId]>,
}

/// A volume, and the parts of its driver that are in the input. Of each part, any one workload will do.
#[derive(Clone, Debug, Default)]
pub struct Volume {
    /// Its claim, unless it is inline, or is made for each pod.
    pub claim: Option<ObjectId>,
    /// Whether each new pod gets a new one.
    pub is_ephemeral: bool,
    /// The StorageClass or PersistentVolume that it comes from, if that is in the input.
    pub source: Option<ObjectId>,
    /// Whether every pod of the workload needs a node that its source is for. Each pod of a set has a volume of its own.
    pub confines_every_pod: bool,
    /// Whether its claim waits for a PersistentVolume that no class makes, and that is not in the input.
    pub lacks_volume: bool,
    /// How many nodes and pods can use its claim at once.
    pub access: Access,
    /// What makes it.
    pub provisioners: Rc<[WorkloadId]>,
    /// What attaches it to a node.
    pub attachers: Rc<[WorkloadId]>,
    /// What mounts it.
    pub node_plugins: Rc<[WorkloadId]>,
}

/// A proxy that a mesh puts in a pod, or in its way.
#[derive(Clone, Debug)]
pub struct Proxy {
    /// The workloads that all have to run.
    pub agents: Vec<WorkloadId>,
    /// The Services that all have to answer.
    pub routes: Vec<Route>,
    /// The field of the pod template's `metadata` that takes a pod out of the mesh, and its value.
    pub opt_out: Option<(Path, Text)>,
}

/// What drops the API server's calls to a backend.
#[derive(Clone, Debug)]
pub struct Barrier {
    /// The pod's port, as its number or its name.
    pub port: Text,
    /// A NetworkPolicy that selects the pod; none if it is the platform's firewall.
    pub policy: Option<Site>,
    /// Why it is believed.
    pub basis: Basis,
}

impl std::ops::Index<DependencyId> for Cluster {
    type Output = Dependency;

    fn index(&self, id: DependencyId) -> &Dependency {
        &self[id.workload].dependencies[id.position as usize]
    }
}

impl std::ops::IndexMut<DependencyId> for Cluster {
    fn index_mut(&mut self, id: DependencyId) -> &mut Dependency {
        &mut self.workloads[id.workload].dependencies[id.position as usize]
    }
}

impl Cluster {
    /// The rule of an Ingress or a route that takes a request for `address`. One for `*.example.com` takes none here,
    /// since any one name in that domain may point elsewhere.
    pub(crate) fn route_rule(&self, address: &Address<'_>) -> Option<&RouteRule> {
        let is_http = matches!(address.effective_port(), None | Some(80 | 443));
        let rules = self.routes.get(address.host).filter(|_| is_http)?;
        rules
            .iter()
            .filter(|rule| rule.takes(address.path))
            .max_by_key(|rule| (rule.is_exact, rule.prefix.len()))
    }

    /// The ingress controllers of which one carries the routes of this controller or class.
    pub(crate) fn carriers_of(&self, controller: &str) -> Rc<[WorkloadId]> {
        self.route_carriers.get(controller).map_or(Rc::default(), |it| it[..].into())
    }

    /// The dependencies of a workload.
    pub fn dependencies(&self, workload: WorkloadId) -> impl Iterator<Item = (DependencyId, &Need)> {
        (0..)
            .zip(&self[workload].dependencies)
            .map(move |(position, it)| (DependencyId { workload, position }, &it.need))
    }

    /// The workload that schedules the pods of another, if kube-scheduler does not.
    pub(crate) fn own_scheduler(&self, workload: WorkloadId) -> Option<WorkloadId> {
        self.dependencies(workload)
            .find_map(|(_, need)| if let Need::Scheduler(all) = need { all.first().copied() } else { None })
    }

    /// The field that calls for a dependency.
    pub fn site_of_dependency(&self, id: DependencyId) -> Site {
        self[id.workload].object.site(self[id].field.clone())
    }

    /// The workloads that are known so far to do one part of a storage driver's work.
    pub(crate) fn driver_parts(&self, driver: &str, role: StorageRole) -> &[Player] {
        self.drivers.get(driver).and_then(|it| it.get(&role)).map_or(&[], Vec::as_slice)
    }

    /// The workloads that a dependency on `need` leads to.
    pub(crate) fn workloads_behind(&self, need: &Need) -> Vec<WorkloadId> {
        match need {
            Need::Volume(it) => [&it.provisioners[..], &it.attachers, &it.node_plugins].concat(),
            Need::Image { route, .. } | Need::Service(route) => self.workloads_along(route),
            Need::Workload { id, .. } | Need::Peers(Peers { set: id, .. }) => vec![*id],
            Need::Neighbour(workloads) | Need::Scheduler(workloads) => workloads.to_vec(),
            Need::Proxy(proxy) => {
                let routed = proxy.routes.iter().flat_map(|route| self.workloads_along(route));
                routed.chain(proxy.agents.iter().copied()).collect()
            }
            _ => Vec::new(),
        }
    }

    fn workloads_along(&self, route: &Route) -> Vec<WorkloadId> {
        [self.behind(&route.service), route.proxies.to_vec()].concat()
    }

    /// The workloads that a workload surely needs: for its dependencies, its Secrets and its pods. A guess leads to none.
    pub(super) fn depended_on_by(&self, id: WorkloadId) -> Vec<WorkloadId> {
        let workload = &self[id];
        let mut found = Vec::from_iter(workload.operator);
        for dependency in workload.dependencies.iter().filter(|it| it.basis.guess().is_none()) {
            found.extend(self.workloads_behind(&dependency.need));
        }
        let issuances = workload.template.mounts.iter().filter_map(|secret| self.issuance(secret));
        for issuance in issuances.filter(|it| it.basis.guess().is_none()) {
            found.extend(
                issuance.route.iter().flat_map(|route| self.workloads_along(route)).chain(issuance.issuer),
            );
        }
        found
    }
}

impl Dependency {
    /// Whether a user's word that the workload does without `target` ends it. It ends none that Kubernetes enforces.
    pub(crate) fn is_overruled_for(&self, cluster: &Cluster, target: &ObjectId) -> bool {
        let is_named = match &self.need {
            Need::Image { route, .. } | Need::Service(route) => route.service == *target,
            Need::Proxy(proxy) => proxy.routes.iter().any(|route| route.service == *target),
            Need::UnseenService(id) | Need::Object(id) => id == target,
            // A kubelet tries without it, so the user may know that the image is public.
            Need::PerhapsPullSecret(id) => return id == target,
            Need::UnknownName { host, .. } => {
                target.is_core("Service") && host.split('.').any(|it| it == target.name)
            }
            _ => false,
        };
        let leads_there =
            || cluster.workloads_behind(&self.need).iter().any(|id| cluster[*id].object.id == *target);
        self.basis != Basis::Enforced && (is_named || leads_there())
    }
}
