//! What the simulated half of the lab knows: the objects that it watches, and the pods that it runs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tokio::task::JoinSet;

use crate::api::{Api, Change};
use crate::input::{ServicePort, Webhook};
use crate::object::Fields;
use crate::plane::ControlPlane;
use crate::{Call, Input, ObjectId};

const POD_NETWORK: Ipv4Addr = Ipv4Addr::new(10, 128, 0, 0);

/// Objects of one kind, by namespace and name.
pub(crate) type Store = BTreeMap<(String, String), Arc<Value>>;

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

    pub(crate) input: Arc<Input>,
    pub(crate) network_plugins: BTreeSet<ObjectId>,
    /// The pods whose containers run, by UID, whatever the API server has been told.
    pub(crate) running: HashMap<String, Running>,
    /// Why a bound pod has not started, by UID.
    pub(crate) waiting: HashMap<String, Waiting>,
    /// UIDs of pods that have been lost or have finished, and never start again.
    pub(crate) ended: HashSet<String>,
    pub(crate) crashing: BTreeSet<ObjectId>,
    /// No pod starts while an install is being applied.
    pub(crate) pods_held: bool,
    /// No pod starts in a namespace that is being uninstalled.
    pub(crate) closed_namespace: Option<String>,
    /// Whether programs may register their webhooks; in the control they may not.
    pub(crate) admission_on: bool,
    /// Webhooks whose backend never ran in the control, by configuration and name.
    pub(crate) left_out: BTreeSet<(ObjectId, String)>,
    addresses_given: u32,

    /// Whether a call to a dead backend hangs, rather than being refused.
    pub(crate) dead_backends_hang: bool,
    pub(crate) routes: BTreeMap<ObjectId, SocketAddr>,
    /// `Some` while calls are being recorded.
    pub(crate) calls: Option<Vec<Call>>,
    /// The paths at which the lab's own probe webhook has been called.
    pub(crate) probes_heard: HashSet<String>,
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
    /// Held, or made to crash, by the lab.
    Held,
}

impl World {
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps the four stores current.
    pub(crate) fn watch(&self, plane: &ControlPlane, api: &Api, tasks: &mut JoinSet<()>) {
        // The API server reads EndpointSlices from 1.34 on; kube-proxy has done so since 1.19.
        let published = match plane.binaries.minor() {
            ..34 if plane.settings().aggregator_routing => "/api/v1/endpoints",
            ..21 => "/apis/discovery.k8s.io/v1beta1/endpointslices",
            _ => "/apis/discovery.k8s.io/v1/endpointslices",
        };
        self.lock().published_resource = published.rsplit('/').next().unwrap_or_default();
        let mut follow = |path: &'static str, store: fn(&mut State) -> &mut Store| {
            let (api, world) = (api.clone(), self.clone());
            tasks.spawn(
                async move { api.follow(path, |change| record(store(&mut world.lock()), change)).await },
            );
        };
        follow("/api/v1/nodes", |state| &mut state.nodes);
        follow("/api/v1/pods", |state| &mut state.pods);
        follow("/api/v1/services", |state| &mut state.services);
        follow(published, |state| &mut state.published);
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

    /// How many nodes take ordinary pods.
    pub(crate) fn usable_nodes(&self) -> usize {
        self.nodes.values().filter(|node| node.is_ready() && node.items("/spec/taints").is_empty()).count()
    }

    pub(crate) fn service(&self, id: &ObjectId) -> Option<&Value> {
        self.services.get(&(id.namespace.clone(), id.name.clone())).map(Arc::as_ref)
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
