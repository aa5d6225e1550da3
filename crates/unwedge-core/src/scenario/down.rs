//! Something is held down. What else stops for as long as it is?

use indexmap::IndexSet;

use super::drain::{on_assumed_nodes, real_node, with_real_replicas};
use crate::cluster::{BackendId, Cluster, Gate, PodState, WorkloadId};
use crate::event::Event;
use crate::graph::Engine;
use crate::model::ObjectId;
use crate::needs::Fact;
use crate::state::{Leader, State};

/// What is away.
pub(crate) enum Absent {
    Workloads(Vec<WorkloadId>),
    Backends(Vec<BackendId>),
    /// The pods on a node, which may come back elsewhere.
    Node(ObjectId),
}

/// What stops meanwhile.
pub(crate) struct Outage {
    /// The backends, capabilities, leaders and other workloads that are down too.
    pub down: Vec<Fact>,
    /// The gates in force whose backend is down.
    pub gates: Vec<Gate>,
    /// The workloads that keep running, but would get no new pod.
    pub without_new_pod: Vec<WorkloadId>,
}

impl Absent {
    /// What a person means by `name`: a webhook's name, or an object.
    pub fn named(cluster: &Cluster, name: &str) -> Option<Self> {
        let object = name.parse::<ObjectId>().ok();
        let is_meant = |gate: &Gate| {
            let gate = cluster.name_of(*gate);
            gate.webhook().is_some_and(|it| it == name) || Some(gate.object()) == object.as_ref()
        };
        let called = cluster
            .backends()
            .filter(|(_, it)| it.gates.iter().any(is_meant) || Some(&it.service) == object.as_ref());
        let backends: Vec<BackendId> = called.map(|(id, _)| id).collect();
        if !backends.is_empty() {
            return Some(Self::Backends(backends));
        }
        let object = object?;
        if object.is_core("Node") {
            let is_known = cluster.observed.is_none() || real_node(cluster, &object.name).is_some();
            return is_known.then_some(Self::Node(object));
        }
        let is_it = |id: &WorkloadId| {
            cluster[*id].object.id.kind == object.kind && cluster[*id].object.id.name == object.name
        };
        let workloads = match object.kind.as_str() {
            "Namespace" => cluster.workloads_in(&object.name).to_vec(),
            "Service" => cluster.behind(&object),
            _ if let Some(installed) = installed_by(cluster, &object) => {
                return Some(Self::Workloads(installed));
            }
            _ => cluster.workloads_in(&object.namespace).iter().copied().filter(is_it).collect(),
        };
        let is_empty_namespace = object.is_core("Namespace") && cluster.objects.contains_key(&object);
        (!workloads.is_empty() || is_empty_namespace).then_some(Self::Workloads(workloads))
    }
}

/// The workloads that a HelmRelease, a Kustomization or an Application installs, also through other such objects.
fn installed_by(cluster: &Cluster, name: &ObjectId) -> Option<Vec<WorkloadId>> {
    let by_owner = cluster.settings.releases_by_owner();
    let first = cluster.object_called(name).filter(|id| by_owner.contains_key(id))?;
    let mut objects = IndexSet::from([first]);
    let mut next = 0;
    while let Some(id) = objects.get_index(next) {
        objects.extend(by_owner.get(id).into_iter().flat_map(|release| &release.objects));
        next += 1;
    }
    Some(objects.into_iter().filter_map(|id| cluster.workload(id)).collect())
}

pub(crate) fn while_absent(engine: &Engine, absent: &Absent) -> Outage {
    let cluster = &engine.cluster;
    let (state, held, lost) = start(engine, absent);
    let backends = cluster.backends().map(|(id, _)| Fact::Serves(id));
    let mut capabilities: Vec<_> = cluster.providers.keys().copied().collect();
    capabilities.sort();
    let machinery = capabilities.into_iter().map(Fact::Provided).chain([Fact::Controllers, Fact::Scheduler]);
    let pods = lost.iter().map(|id| Fact::Pod(*id, PodState::Started));
    let down = engine.failing(&state, backends.chain(machinery).chain(pods).collect());

    let is_down = |backend: BackendId| down.contains(&Fact::Serves(backend));
    let is_dead =
        |gate: &Gate| cluster.backend_of(*gate).is_some_and(is_down) && state.is_registered(cluster, *gate);
    let mut without_new_pod = engine.without_new_pod(&state, &is_down);
    without_new_pod.retain(|id| !held.contains(id) && !down.contains(&Fact::Pod(*id, PodState::Started)));
    Outage { gates: cluster.gates().filter(is_dead).collect(), without_new_pod, down }
}

/// The state, the workloads that are held down in it, and those that have merely lost all their pods.
fn start(engine: &Engine, absent: &Absent) -> (State, Vec<WorkloadId>, Vec<WorkloadId>) {
    let cluster = &engine.cluster;
    let mut state = State::observed(cluster);
    // An outage outlasts a lease.
    state.controller_manager = state.controller_manager.min(Leader::Renewing);
    state.scheduler = state.scheduler.min(Leader::Renewing);
    match absent {
        Absent::Workloads(ids) => {
            (engine.after(state, ids.iter().copied().map(Event::HoldDown)), ids.clone(), Vec::new())
        }
        Absent::Backends(ids) => {
            (engine.after(state, ids.iter().copied().map(Event::HoldDownBackend)), Vec::new(), Vec::new())
        }
        Absent::Node(node) => {
            let state = with_real_replicas(cluster, state, Some(node));
            let crowded = || {
                on_assumed_nodes(cluster)
                    .swap_remove(0)
                    .into_iter()
                    .map(|it| (it.workload, it.pods))
                    .collect()
            };
            let load = real_node(cluster, &node.name).unwrap_or_else(crowded);
            let is_all = |(id, pods): &(WorkloadId, u32)| {
                cluster[*id].is_kept_running() && *pods >= state.pods(cluster, *id).ready
            };
            let lost: Vec<WorkloadId> = load.into_iter().filter(is_all).map(|(id, _)| id).collect();
            (engine.after(state, lost.iter().copied().map(Event::LosePods)), Vec::new(), lost)
        }
    }
}
