//! One node is cordoned and its pods are evicted. It recovers if the node empties and every backend serves again.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Scenario, Trial, targets};
use crate::cluster::{BudgetId, Cluster, PodState, Workload, WorkloadId};
use crate::event::Event;
use crate::graph::{CauseKind, Engine, Reading};
use crate::model::{Controller, ObjectId};
use crate::needs::Fact;
use crate::scheduler::{Eviction, Pod, Scheduler, most_on_one_assumed_node};
use crate::state::{Pods, State};

/// How many pods of each workload are on a node.
pub(super) type Load = Vec<(WorkloadId, u32)>;

/// A cluster with one node is drained onto nothing only if the user asks for that by name.
pub(super) fn drain(engine: &Engine, node: Option<&ObjectId>, is_named: bool) -> Vec<Trial> {
    let cluster = &engine.cluster;
    let scheduler = Scheduler::new(cluster).filter(|it| is_named || node.is_some() || !it.has_one_node());
    let nodes = match (node, &scheduler) {
        (Some(node), _) if let Some(load) = real_node(cluster, &node.name) => {
            vec![as_observed(cluster, scheduler.as_ref(), &node.name, load)]
        }
        (_, Some(scheduler)) => {
            let names = node.map_or_else(|| scheduler.nodes_worth_draining(), |node| vec![&node.name]);
            let crowded = scheduler.crowded(&names).into_iter().flat_map(|all| sharing_a_node(cluster, all));
            Vec::from_iter(crowded.collect::<IndexSet<_>>())
        }
        (_, None) => on_assumed_nodes(cluster),
    };
    nodes.into_iter().map(|evictions| trial(engine, node, evictions)).collect()
}

fn trial(engine: &Engine, node: Option<&ObjectId>, mut evictions: Vec<Eviction>) -> Trial {
    let cluster = &engine.cluster;
    evictions.retain(|it| is_evicted(&cluster[it.workload]));
    evictions.sort_by_key(|it| !cluster[it.workload].is_essential);
    let load: Load = evictions.iter().map(|it| (it.workload, it.pods)).collect();
    let mut state = with_real_replicas(cluster, State::healthy(), node);
    state.shortages =
        Rc::new(evictions.into_iter().filter_map(|it| Some((it.workload, Rc::new(it.shortage?)))).collect());
    state.with_only_unready_pods = with_only_unready_pods(cluster, node);
    // Of all applications, one stands for those that are like it.
    let displaced = match node {
        Some(_) => load.iter().map(|(id, _)| *id).collect(),
        None => engine.bystanders().to_vec(),
    };
    let displaced =
        displaced.into_iter().filter(|id| is_evicted(&cluster[*id]) && !cluster[*id].is_essential);
    let events = events(engine, &state, load, displaced.map(Fact::PodAdmitted).collect());
    let trial = Trial::new(Scenario::Drain, node.cloned(), engine.play(state, events));
    let fallout = trial.fallout.clone();
    let mut trial = trial.judged_by(&fallout);
    // A pod that has nowhere else to go comes back by itself once the node is uncordoned.
    for cause in trial.causes.iter_mut().filter(|cause| matches!(cause.kind, CauseKind::Shortage(_))) {
        cause.is_mild = true;
    }
    trial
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

/// The workloads whose pods run, and of which none is ready: on `node`, or else anywhere.
fn with_only_unready_pods(cluster: &Cluster, node: Option<&ObjectId>) -> FxHashSet<WorkloadId> {
    let Some(observed) = &cluster.observed else { return FxHashSet::default() };
    let is_meant = |name: &str| node.is_none_or(|it| it.name == name);
    let unready =
        observed.unready.iter().filter(|(name, _)| is_meant(name)).flat_map(|(_, pods)| pods.keys());
    let ready: FxHashSet<&ObjectId> = observed
        .placement
        .iter()
        .filter(|(name, _)| is_meant(name))
        .flat_map(|(_, pods)| pods.keys())
        .collect();
    unready.filter(|id| !ready.contains(id)).filter_map(|id| cluster.workload(id)).collect()
}

/// The pods of a real node, of which `ready` are so.
fn as_observed(
    cluster: &Cluster,
    scheduler: Option<&Scheduler<'_>>,
    name: &str,
    ready: Load,
) -> Vec<Eviction> {
    let of_ready = ready.iter().map(|&(workload, pods)| Eviction {
        workload,
        pods,
        shortage: scheduler.and_then(|it| it.shortage_as_observed(workload, name)),
    });
    let unready = cluster.observed.iter().filter_map(|it| it.unready.get(name)).flat_map(|pods| pods.keys());
    let others =
        unready.filter_map(|id| cluster.workload(id)).filter(|id| ready.iter().all(|(own, _)| own != id));
    of_ready.chain(others.map(|workload| Eviction { workload, pods: 0, shortage: None })).collect()
}

/// Without any node that is known, there are three like ones.
pub(super) fn on_assumed_nodes(cluster: &Cluster) -> Vec<Vec<Eviction>> {
    let eviction = |(workload, _)| Eviction {
        workload,
        pods: most_on_one_assumed_node(cluster, workload),
        shortage: None,
    };
    sharing_a_node(cluster, cluster.workloads().map(eviction).collect())
}

/// Nodes that each hold all of these pods that may share them; as many as it takes for each workload to be on one.
fn sharing_a_node(cluster: &Cluster, all: Vec<Eviction>) -> Vec<Vec<Eviction>> {
    let (essential, others): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|it| cluster[it.workload].is_essential);
    let essential: Vec<(Pod<'_>, Eviction)> =
        essential.into_iter().map(|it| (Pod::of(cluster, it.workload), it)).collect();
    let (mut nodes, mut drained) = (Vec::new(), FxHashSet::default());
    while nodes.is_empty() || drained.len() < essential.len() {
        let (done, waiting): (Vec<_>, Vec<_>) =
            essential.iter().partition(|(_, it)| drained.contains(&it.workload));
        let mut node: Vec<&(Pod<'_>, Eviction)> = Vec::new();
        for new in waiting.into_iter().chain(done) {
            if node.iter().all(|old| !old.0.avoids(&new.0)) {
                node.push(new);
                drained.insert(new.1.workload);
            }
        }
        nodes.push(node.into_iter().map(|(_, it)| it).chain(&others).cloned().collect());
    }
    nodes
}

/// Pods go in rounds, as far as their budgets allow. Evicting a second pod of a workload would repeat the first
/// eviction's writes, so it is skipped.
fn events(engine: &Engine, state: &State, load: Load, readmitted: Vec<Fact>) -> Vec<Event> {
    let cluster = &engine.cluster;
    let essential: Vec<WorkloadId> =
        load.iter().map(|(id, _)| *id).filter(|id| cluster[*id].is_essential).collect();
    // A pod that has nowhere to go matters only to what waits for it.
    let placed_again = |fact: &Fact| fact.workload().is_none_or(|id| !state.shortages.contains_key(&id));
    let recovered =
        || targets::backends(cluster).chain(targets::after_losing(cluster, &essential)).filter(placed_again);
    let (mut left, unevictable): (Load, Load) =
        load.into_iter().partition(|(id, _)| engine.holds_now(state, &Fact::Evictable(*id), Reading::Best));
    // Those that are not ready use up nothing of their budget.
    left.retain(|(id, _)| !state.with_only_unready_pods.contains(id));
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
