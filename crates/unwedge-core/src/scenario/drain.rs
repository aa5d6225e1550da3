//! One node is cordoned and its pods are evicted. It recovers if the node empties and every backend serves again.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Scenario, Trial, targets};
use crate::cluster::{BudgetId, Cluster, NODES, PodState, Workload, WorkloadId};
use crate::event::Event;
use crate::graph::{Engine, Reading};
use crate::model::{Controller, ObjectId, Placement};
use crate::needs::Fact;
use crate::state::{Pods, State};

/// How many pods of each workload are on a node.
pub(super) type Load = Vec<(WorkloadId, u32)>;

pub(super) fn drain(engine: &Engine, node: Option<&ObjectId>) -> Vec<Trial> {
    let cluster = &engine.cluster;
    let trial = |mut load: Load| {
        let state = with_real_replicas(cluster, State::healthy(), node);
        load.retain(|(id, _)| is_evicted(&cluster[*id]));
        load.sort_by_key(|(id, _)| !cluster[*id].is_essential);
        // Of all applications, one stands for those that are like it.
        let displaced = match node {
            Some(_) => load.iter().map(|(id, _)| *id).collect(),
            None => engine.bystanders().to_vec(),
        };
        let displaced =
            displaced.into_iter().filter(|id| is_evicted(&cluster[*id]) && !cluster[*id].is_essential);
        let events = events(engine, load, displaced.map(Fact::PodAdmitted).collect());
        let trial = Trial::new(Scenario::Drain, node.cloned(), engine.play(state, events));
        let fallout = trial.fallout.clone();
        trial.judged_by(&fallout)
    };
    match node.and_then(|node| real_node(cluster, &node.name)) {
        Some(load) => vec![trial(load)],
        None => crowded_nodes(cluster).into_iter().map(trial).collect(),
    }
}

/// `kubectl drain` leaves DaemonSets' and static pods alone:
/// <https://kubernetes.io/docs/tasks/administer-cluster/safely-drain-node/>
fn is_evicted(workload: &Workload) -> bool {
    let stays = matches!(workload.template.controller, Controller::DaemonSet | Controller::Static);
    let counts =
        workload.is_kept_running() || (workload.is_essential && !workload.template.runs_to_completion());
    workload.pods > 0 && counts && !stays
}

/// The ready pods that a live cluster has on the node of this name.
pub(super) fn real_node(cluster: &Cluster, name: &str) -> Option<Load> {
    let pods = cluster.observed.as_ref()?.placement.get(name)?;
    Some(cluster.workloads().filter_map(|(id, it)| Some((id, *pods.get(&it.object.id)?))).collect())
}

/// `state`, in which the workloads on `node` have as many ready pods as were seen on all nodes.
pub(super) fn with_real_replicas(cluster: &Cluster, mut state: State, node: Option<&ObjectId>) -> State {
    for (id, _) in node.and_then(|node| real_node(cluster, &node.name)).unwrap_or_default() {
        let nodes = cluster.observed.iter().flat_map(|it| it.placement.values());
        state.set_pods(id, Pods::running(nodes.filter_map(|pods| pods.get(&cluster[id].object.id)).sum()));
    }
    state
}

/// Nodes that each hold every pod that may share them; as many as it takes for each workload to be on one.
pub(super) fn crowded_nodes(cluster: &Cluster) -> Vec<Load> {
    let placed = |(id, workload): (WorkloadId, &Workload)| {
        let namespace = &workload.object.id.namespace;
        let has_affinity = !workload.template.body["spec"]["affinity"].is_null();
        let labels = if has_affinity { cluster.namespace_labels(namespace) } else { Default::default() };
        let placement = Placement::of(&workload.template, namespace, &labels);
        let most = placement.most_on_one_node(workload.template.labels(), workload.pods, NODES);
        (id, if workload.template.controller == Controller::DaemonSet { 1 } else { most }, placement)
    };
    let (essential, others): (Vec<_>, Vec<_>) =
        cluster.workloads().map(placed).partition(|(id, ..)| cluster[*id].is_essential);
    let avoids = |(own, _, placement): &(WorkloadId, u32, Placement), other: WorkloadId| {
        let other = &cluster[other];
        cluster[*own].object.id.namespace == other.object.id.namespace
            && placement.avoids(other.template.labels())
    };
    let (mut nodes, mut drained) = (Vec::new(), FxHashSet::default());
    while nodes.is_empty() || drained.len() < essential.len() {
        let (done, waiting): (Vec<_>, Vec<_>) = essential.iter().partition(|(id, ..)| drained.contains(id));
        let mut node: Vec<&(WorkloadId, u32, Placement)> = Vec::new();
        for new in waiting.into_iter().chain(done) {
            if !node.iter().any(|old| avoids(old, new.0) || avoids(new, old.0)) {
                node.push(new);
                drained.insert(new.0);
            }
        }
        nodes.push(node.into_iter().chain(&others).map(|(id, pods, _)| (*id, *pods)).collect());
    }
    nodes
}

/// Pods go in rounds, as far as their budgets allow. Once one of a workload's pods has been replaced elsewhere,
/// nothing new can come of its others.
fn events(engine: &Engine, load: Load, readmitted: Vec<Fact>) -> Vec<Event> {
    let (cluster, healthy) = (&engine.cluster, State::healthy());
    let essential: Vec<WorkloadId> =
        load.iter().map(|(id, _)| *id).filter(|id| cluster[*id].is_essential).collect();
    let recovered = || targets::backends(cluster).chain(targets::after_losing(cluster, &essential));
    let (mut left, unevictable): (Load, Load) = load
        .into_iter()
        .partition(|(id, _)| engine.holds_now(&healthy, &Fact::Evictable(*id), Reading::Best));
    let mut events = Vec::new();
    while !left.is_empty() {
        let (evicted, exhausted) = next_round(cluster, &mut left);
        let is_awaited =
            |id: &WorkloadId| cluster[*id].budgets.iter().any(|budget| exhausted.contains(budget));
        let replaced = evicted
            .iter()
            .map(|(id, _)| *id)
            .filter(is_awaited)
            .map(|id| Fact::NewPod(id, PodState::Reported));
        let replaced: Vec<Fact> = replaced.collect();
        let (first, then): (Load, Load) = evicted.into_iter().partition(|(id, _)| cluster[*id].is_essential);
        events.extend([Event::Evict(first), Event::Evict(then)]);
        events.extend(
            (!replaced.is_empty())
                .then(|| Event::Await(Default::default(), recovered().chain(replaced).collect())),
        );
    }
    events.extend([
        Event::Evict(unevictable),
        Event::Await(Default::default(), recovered().chain(readmitted).collect()),
    ]);
    events
}

/// Takes from `left` what the budgets let go at once. Also names the budgets that hold any pod back.
fn next_round(cluster: &Cluster, left: &mut Load) -> (Load, FxHashSet<BudgetId>) {
    let (mut allowed, mut exhausted, mut evicted) = (FxHashMap::default(), FxHashSet::default(), Load::new());
    left.retain(|&(id, pods)| {
        let count = cluster[id].budgets.first().map_or(pods, |budget| {
            let allowed = allowed.entry(*budget).or_insert(cluster[*budget].disruptions_allowed);
            let count = pods.min(*allowed);
            *allowed -= count;
            exhausted.extend((count < pods).then_some(*budget));
            count
        });
        evicted.extend((count > 0).then_some((id, count)));
        count == 0 && pods > 0
    });
    (evicted, exhausted)
}
