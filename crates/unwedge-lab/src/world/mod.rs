//! What the simulated half of the lab knows: the objects that it watches, and the pods that it runs.

mod volumes;
mod workloads;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tokio::task::JoinSet;

pub(crate) use self::volumes::is_for_one_node;
use self::workloads::OldRevision;
pub(crate) use self::workloads::{identified, wanted_pods};
use crate::api::{Api, Change};
use crate::attacher::ATTACHMENTS;
use crate::backend::Referee;
use crate::input::{ServicePort, Webhook};
use crate::object::Fields;
use crate::plane::ControlPlane;
use crate::{Call, Input, NotStaged, ObjectId};

const POD_NETWORK: Ipv4Addr = Ipv4Addr::new(10, 128, 0, 0);

/// Objects of one kind, by namespace and name.
pub(crate) type Store = BTreeMap<(String, String), Arc<Value>>;

/// The path of a collection, and the store that mirrors it.
type Watched = (&'static str, fn(&mut State) -> &mut Store);

/// The state that kubelets, backends and the staging share.
#[derive(Clone, Default)]
pub(crate) struct World(Arc<Mutex<State>>);

#[derive(Default)]
pub(crate) struct State {
    pub(crate) nodes: Store,
    pub(crate) pods: Store,
    pub(crate) services: Store,
    /// EndpointSlices or Endpoints: whichever of the two calls are routed by.
    pub(crate) published: Store,
    pub(crate) published_resource: &'static str,
    deployments: Store,
    stateful_sets: Store,
    daemon_sets: Store,
    pub(crate) replica_sets: Store,
    pub(crate) jobs: Store,
    pub(crate) budgets: Store,
    claims: Store,
    volumes: Store,
    drivers: Store,
    pub(crate) attachments: Store,
    old_revision: OldRevision,

    pub(crate) input: Arc<Input>,
    pub(crate) network_plugins: BTreeSet<ObjectId>,
    /// The node that the scheduler prefers from the start.
    pub(crate) crowded_node: Option<String>,
    /// The pods whose containers run, by UID, whatever the API server has been told.
    pub(crate) running: HashMap<String, Running>,
    /// Why a bound pod has not started, by UID.
    pub(crate) waiting: HashMap<String, Waiting>,
    /// UIDs of pods that have been lost or have finished, and never start again.
    pub(crate) ended: HashSet<String>,
    /// The addresses of pods that were told to stop, rather than lost.
    pub(crate) retired: HashSet<String>,
    pub(crate) crashing: BTreeSet<ObjectId>,
    /// While set, kubelets do not notice that a pod has been deleted, and neither start nor report one.
    pub(crate) kubelets_held: bool,
    /// While an installer is at work, the only workloads and Jobs whose pods start.
    pub(crate) may_start: Option<BTreeSet<ObjectId>>,
    /// No pod starts in a namespace that is being uninstalled.
    pub(crate) closed_namespace: Option<String>,
    /// Whether programs may register their webhooks; in the control they may not.
    pub(crate) admission_on: bool,
    /// Webhooks whose backend never ran in the control, by configuration and name.
    pub(crate) left_out: BTreeSet<(ObjectId, String)>,
    /// The claims that get no volume, because their provisioner is down or is refused.
    pub(crate) unprovisioned: BTreeSet<ObjectId>,
    addresses_given: u32,

    /// Whether a call to a dead backend hangs, rather than being refused.
    pub(crate) dead_backends_hang: bool,
    pub(crate) routes: BTreeMap<ObjectId, SocketAddr>,
    /// `Some` while calls are being recorded.
    pub(crate) calls: Option<Vec<Call>>,
    /// The paths at which the lab's own probe webhook has been called.
    pub(crate) probes_heard: HashSet<String>,
    pub(crate) referee: Option<Arc<Referee>>,
    /// How many calls to a policy engine wait for their answer.
    pub(crate) rulings_under_way: usize,
    /// The policies that have covered a write, and whose decision could not be had.
    pub(crate) gaps: BTreeSet<NotStaged>,
    /// Whether one of those would have mutated.
    pub(crate) lacks_mutation: bool,
}

pub(crate) struct Running {
    pub(crate) workload: ObjectId,
    pub(crate) node: String,
    pub(crate) address: String,
    /// Whether its program has done all that it does on starting.
    pub(crate) settled: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Waiting {
    Network,
    Object(ObjectId),
    Token,
    /// For a part of a storage driver.
    Driver,
    /// For a volume to be attached to its node.
    Attachment,
    /// It has started, but is of no use until more pods of its workload have.
    Peers,
    /// Held, or made to crash, by the lab.
    Held,
}

impl World {
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps the stores current.
    pub(crate) fn watch(&self, plane: &ControlPlane, api: &Api, tasks: &mut JoinSet<()>) {
        self.lock().published_resource = published_path(plane).rsplit('/').next().unwrap_or_default();
        for (path, store) in watched(plane).into_iter().chain(STORAGE) {
            let (api, world) = (api.clone(), self.clone());
            tasks.spawn(
                async move { api.follow(path, |change| record(store(&mut world.lock()), change)).await },
            );
        }
    }

    /// Whether each store holds the objects that the server lists now, in those versions or later ones.
    pub(crate) async fn is_current(&self, plane: &ControlPlane, api: &Api) -> bool {
        let version = |object: &Value| object.text("/metadata/resourceVersion").parse::<u64>().ok();
        for (path, store) in watched(plane) {
            let Ok(list) = api.get(path).await else { return false };
            let (listed, mut state) = (list.items("/items"), self.lock());
            let store = store(&mut state);
            let is_known =
                |object: &Value| store.get(&key_of(object)).is_some_and(|it| version(it) >= version(object));
            if store.len() != listed.len() || !listed.iter().all(is_known) {
                return false;
            }
        }
        true
    }
}

/// What kubelets and the attacher poll. No step of a scenario waits for these to be current.
const STORAGE: [Watched; 4] = [
    ("/api/v1/persistentvolumeclaims", |state| &mut state.claims),
    ("/api/v1/persistentvolumes", |state| &mut state.volumes),
    ("/apis/storage.k8s.io/v1/csidrivers", |state| &mut state.drivers),
    (ATTACHMENTS, |state| &mut state.attachments),
];

fn watched(plane: &ControlPlane) -> [Watched; 10] {
    let budgets = match plane.binaries.minor() {
        ..21 => "/apis/policy/v1beta1/poddisruptionbudgets",
        _ => "/apis/policy/v1/poddisruptionbudgets",
    };
    [
        ("/api/v1/nodes", |state| &mut state.nodes),
        ("/api/v1/pods", |state| &mut state.pods),
        ("/api/v1/services", |state| &mut state.services),
        (published_path(plane), |state| &mut state.published),
        ("/apis/apps/v1/deployments", |state| &mut state.deployments),
        ("/apis/apps/v1/statefulsets", |state| &mut state.stateful_sets),
        ("/apis/apps/v1/daemonsets", |state| &mut state.daemon_sets),
        ("/apis/apps/v1/replicasets", |state| &mut state.replica_sets),
        ("/apis/batch/v1/jobs", |state| &mut state.jobs),
        (budgets, |state| &mut state.budgets),
    ]
}

/// The API server reads EndpointSlices from 1.34 on; kube-proxy has done so since 1.19.
fn published_path(plane: &ControlPlane) -> &'static str {
    match plane.binaries.minor() {
        ..34 if plane.settings().aggregator_routing => "/api/v1/endpoints",
        ..21 => "/apis/discovery.k8s.io/v1beta1/endpointslices",
        _ => "/apis/discovery.k8s.io/v1/endpointslices",
    }
}

pub(crate) fn key_of(object: &Value) -> (String, String) {
    (object.namespace().into(), object.name().into())
}

fn record(store: &mut Store, change: Change) {
    match change {
        Change::Listed(objects) => *store = objects.into_iter().map(|o| (key_of(&o), Arc::new(o))).collect(),
        Change::Stored(object) => drop(store.insert(key_of(&object), Arc::new(object))),
        Change::Deleted(object) => drop(store.remove(&key_of(&object))),
    }
}

impl State {
    pub(crate) fn runs(&self, workload: &ObjectId) -> bool {
        self.running.values().any(|pod| pod.workload == *workload)
    }

    /// A workload's pods that have not been lost.
    pub(crate) fn pods_of<'a>(&'a self, workload: &'a ObjectId) -> impl Iterator<Item = &'a Value> {
        let pods = self.pods.values().map(Arc::as_ref).filter(|pod| pod.namespace() == workload.namespace);
        pods.filter(move |pod| !self.ended.contains(pod.uid()) && ObjectId::owner_of(pod) == *workload)
    }

    /// Stops the containers of the chosen pods for good, and returns the pods' keys.
    pub(crate) fn end_pods(&mut self, chosen: impl Fn(&Value) -> bool) -> Vec<(String, String)> {
        let pods: Vec<_> = self.pods.values().filter(|pod| chosen(pod)).cloned().collect();
        for pod in &pods {
            self.running.remove(pod.uid());
            self.ended.insert(pod.uid().into());
        }
        pods.iter().map(|pod| key_of(pod)).collect()
    }

    pub(crate) fn holds_back(&self, workload: &ObjectId) -> bool {
        self.may_start.as_ref().is_some_and(|only| !only.contains(workload))
    }

    /// Stops the containers of a pod that has been deleted.
    pub(crate) fn stop_pod(&mut self, uid: &str) {
        self.retired.extend(self.running.remove(uid).map(|pod| pod.address));
    }

    pub(crate) fn stop_terminating_pods(&mut self, spared: &BTreeSet<ObjectId>) {
        let terminating: Vec<_> = self.pods.values().filter(|pod| pod.is_terminating()).cloned().collect();
        for pod in terminating.iter().filter(|pod| !spared.contains(&ObjectId::owner_of(pod))) {
            self.stop_pod(pod.uid());
        }
    }

    /// No address is used twice, so that a stale endpoint never leads to a new pod.
    pub(crate) fn new_pod_address(&mut self) -> String {
        self.addresses_given += 1;
        Ipv4Addr::from_bits(POD_NETWORK.to_bits() + self.addresses_given).to_string()
    }

    /// Whether a pod has, or once had, this address.
    pub(crate) fn is_pod_address(&self, host: &str) -> bool {
        let offset =
            host.parse::<Ipv4Addr>().ok().and_then(|ip| ip.to_bits().checked_sub(POD_NETWORK.to_bits()));
        offset.is_some_and(|offset| (1..=self.addresses_given).contains(&offset))
    }

    /// Whether a node can give a pod a network. Without a plugin in the input, it always can.
    pub(crate) fn has_network(&self, node: &str) -> bool {
        self.network_plugins.is_empty()
            || self
                .running
                .values()
                .any(|pod| pod.node == node && self.network_plugins.contains(&pod.workload))
    }

    /// Whether the drivers of a workload's volumes run. In the control they are taken to.
    pub(crate) fn can_mount(&self, workload: &ObjectId) -> bool {
        let mut parts = self.input.programs.get(workload).into_iter().flat_map(|program| &program.mounted_by);
        !self.admission_on || parts.all(|part| part.iter().any(|id| self.runs(id)))
    }

    /// Whether enough pods of its workload have started, counting `pod`. In the control they are taken to have.
    pub(crate) fn has_quorum(&self, pod: &Value) -> bool {
        let workload = ObjectId::owner_of(pod);
        let quorum = self.input.programs.get(&workload).map_or(0, |program| program.quorum);
        let has_started = |peer: &&Value| {
            self.running.contains_key(peer.uid())
                || (self.waiting.get(peer.uid()) == Some(&Waiting::Peers) && !peer.is_terminating())
        };
        let peers = self.pods_of(&workload).filter(|peer| peer.uid() != pod.uid()).filter(has_started);
        !self.admission_on || quorum <= 1 || peers.count() + 1 >= quorum
    }

    /// Whether every node is usable, or would be if it were not cordoned.
    pub(crate) fn has_all_nodes(&self) -> bool {
        let drained = self
            .nodes
            .values()
            .filter(|node| node["spec"]["unschedulable"] == true && !self.comes_cordoned(node));
        self.unusable_nodes() <= drained.count()
    }

    pub(crate) fn unusable_nodes(&self) -> usize {
        self.input.fleet.nodes.len().saturating_sub(self.usable_nodes())
    }

    /// How many nodes are ready, with no taint but those of their kind.
    pub(crate) fn usable_nodes(&self) -> usize {
        let lasting = || self.input.fleet.nodes.iter().flat_map(|node| node.taints());
        let is_lasting = |taint: &Value| lasting().any(|it| it["key"] == taint["key"]);
        let is_usable = |node: &&Arc<Value>| {
            let is_expected = |taint: &Value| {
                is_lasting(taint)
                    || (taint["key"] == "node.kubernetes.io/unschedulable" && self.comes_cordoned(node))
            };
            node.is_ready() && node.items("/spec/taints").iter().all(is_expected)
        };
        self.nodes.values().filter(is_usable).count()
    }

    fn comes_cordoned(&self, node: &Value) -> bool {
        self.input.fleet.nodes.iter().any(|it| it.name == node.name() && it.is_cordoned())
    }

    pub(crate) fn service(&self, id: &ObjectId) -> Option<&Value> {
        self.services.get(&(id.namespace.clone(), id.name.clone())).map(Arc::as_ref)
    }

    /// The pods that a Service's selector matches.
    pub(crate) fn selected_by<'a>(&'a self, service: &'a Value) -> impl Iterator<Item = &'a Value> {
        let selector = &service["spec"]["selector"];
        let pods = self.pods.values().map(Arc::as_ref).filter(|pod| pod.namespace() == service.namespace());
        pods.filter(move |pod| selector.is_object() && pod.has_labels(selector))
    }

    /// The running pods that are published as ready behind any port of a Service.
    pub(crate) fn serving_any_port(&self, service: &ObjectId) -> Vec<&Running> {
        let ports = self.service(service).into_iter().flat_map(|service| service.items("/spec/ports"));
        let numbers = ports.filter_map(|port| port["port"].as_u64());
        numbers.flat_map(|port| self.serving(&ServicePort { service: service.clone(), port })).collect()
    }

    /// A backend outside the cluster is always up.
    pub(crate) fn serves(&self, webhook: &Webhook) -> bool {
        webhook.service.as_ref().is_none_or(|service| !self.serving(service).is_empty())
    }

    /// The running pods that are published as ready behind a Service's port.
    pub(crate) fn serving(&self, ServicePort { service, port }: &ServicePort) -> Vec<&Running> {
        let ports = self.service(service).map_or(&[][..], |service| service.items("/spec/ports"));
        let Some(port) = ports.iter().find(|candidate| candidate["port"] == *port) else { return Vec::new() };
        let has_port =
            |group: &&Value| group.items("/ports").iter().any(|p| p.text("/name") == port.text("/name"));

        let mut addresses = Vec::new();
        for object in self.published.values().filter(|object| object.namespace() == service.namespace) {
            if object.text("/metadata/labels/kubernetes.io~1service-name") == service.name
                && has_port(&&**object)
            {
                let ready = object.items("/endpoints").iter().filter(|e| e["conditions"]["ready"] != false);
                addresses.extend(ready.map(|endpoint| endpoint.text("/addresses/0")));
            } else if object.name() == service.name {
                let subsets = object.items("/subsets").iter().filter(has_port);
                addresses
                    .extend(subsets.flat_map(|subset| subset.items("/addresses")).map(|a| a.text("/ip")));
            }
        }
        self.running.values().filter(|pod| addresses.contains(&pod.address.as_str())).collect()
    }
}
