//! The input is applied to an empty cluster, faster than a pod starts.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Scenario, Trial, Trials, Verdict, kinds, rebuild, targets};
use crate::cluster::{Cluster, PodState, Release};
use crate::event::{Event, Pace};
use crate::graph::Engine;
use crate::installer::{self, Action, Awaited, Procedure};
use crate::model::{Object, ObjectId, Operation};
use crate::needs::Fact;
use crate::state::{Pending, State, Stored};
use crate::write::release_record;

/// What a person installs: the whole input if it has one order, and each chart into a cluster that has the rest.
fn by_hand(cluster: &Cluster) -> impl Iterator<Item = (State, Procedure)> {
    let settings = &cluster.settings;
    let of_release = |release: &Release| {
        let mut absent: FxHashSet<ObjectId> = release.objects.iter().cloned().collect();
        for definition in installer::stored_for_takeover(cluster, release) {
            absent.remove(definition);
        }
        let state = empty_of(cluster, Some(absent), &cluster.settings.seeded);
        (state, Procedure::install(cluster, release))
    };
    let has_one_order =
        !settings.is_gitops() && (settings.installer.is_some() || settings.releases.is_empty());
    let whole =
        has_one_order.then(|| (empty_of(cluster, None, &settings.seeded), Procedure::install_all(cluster)));
    let alone = settings.releases.iter().filter(|it| it.owner.is_none() && it.bootstrap.is_none());
    whole.into_iter().chain(alone.map(of_release))
}

/// A cluster that lacks `part`, or the whole input, but has `seeds`.
pub(super) fn empty_of(cluster: &Cluster, part: Option<FxHashSet<ObjectId>>, seeds: &[ObjectId]) -> State {
    let mut state = State::before_install(cluster, part);
    for id in seeds {
        state.store(id.clone(), Stored::Current);
    }
    state
}

pub(super) fn install(engine: &Engine) -> Vec<Trial> {
    let cluster = &engine.cluster;
    let trials =
        by_hand(cluster).map(|(state, procedure)| trial(engine, Scenario::Install, state, &procedure));
    trials.chain(rebuild::trials(engine)).collect()
}

/// The verdict of `install` under Helm 3, if it differs from that among `all`, which is Helm 4's.
pub(crate) fn under_helm_3(engine: &Engine, all: &[Trials]) -> Option<Verdict> {
    let newer = &all.iter().find(|it| it.scenario == Scenario::Install)?.trials;
    let differing = by_hand(&engine.cluster).zip(newer).filter_map(|((state, procedure), newer)| {
        let older = trial(engine, Scenario::Install, state, &procedure.under_helm_3()?).verdict();
        (older != newer.verdict()).then_some(older)
    });
    differing.max()
}

pub(super) fn reinstall(engine: &Engine) -> Trial {
    if engine.cluster.settings.is_gitops() {
        return rebuild::over_leftovers(engine, left_over(engine));
    }
    trial(engine, Scenario::Reinstall, left_over(engine), &Procedure::install_all(&engine.cluster))
}

fn left_over(engine: &Engine) -> State {
    engine.after(State::before_reinstall(&engine.cluster), [Event::LoseNodes])
}

pub(super) fn final_targets(engine: &Engine, state: &State) -> Vec<Fact> {
    let (cluster, mut targets) = (&engine.cluster, targets::whole_cluster(engine));
    // A hook for some other occasion is in the input, but never applied.
    targets.retain(|fact| {
        let object =
            fact.workload().map(|id| &cluster[id].object.id).filter(|id| cluster.applied.contains_key(*id));
        object.is_none_or(|id| state.pending.contains_key(id) || state.has(cluster, id))
    });
    targets.extend(needing_hooks(cluster, state));
    targets
}

/// That each workload starts which needs a hook that is deleted, or that is not applied on this occasion.
fn needing_hooks(cluster: &Cluster, state: &State) -> Vec<Fact> {
    let is_unsure = |id: &ObjectId| {
        let is_hook = cluster.applied.get(id).is_some_and(|object| object.is_hook());
        is_hook
            && (cluster.deleted_hooks.contains(id)
                || !(state.pending.contains_key(id) || state.has(cluster, id)))
    };
    let applied = cluster
        .workloads()
        .filter(|(_, it)| it.is_kept_running() && state.pending.contains_key(&it.object.id));
    let needing = applied.filter(|(_, workload)| workload.needs().iter().any(is_unsure));
    needing.map(|(id, _)| Fact::Pod(id, PodState::Started)).collect()
}

fn trial(engine: &Engine, scenario: Scenario, mut state: State, procedure: &Procedure) -> Trial {
    let cluster = &engine.cluster;
    announce(&mut state, procedure);
    let targets = final_targets(engine, &state);
    // A pod may also come after a policy engine is up, so each is asked about again at the end.
    let admitted = targets.iter().filter(|fact| matches!(fact, Fact::PodAdmitted(_)));
    let again = cluster.rules().next().map(|_| admitted.cloned().collect());
    let waits = [targets].into_iter().chain(again).map(|facts| Event::Await(Awaited::default(), facts));
    let events = events(procedure, Pace::WhenItWaits).into_iter().chain(waits);
    let cause = kinds::helm_cause(engine, &state, procedure);
    let retries = kinds::retries(cluster, &state, procedure);
    let mut aftermath = engine.play(state, events);
    aftermath.causes.extend(cause);
    aftermath.retries.extend(retries);
    Trial::new(scenario, None, aftermath)
}

/// Notes in `state` what `procedure` is going to apply.
pub(super) fn announce(state: &mut State, procedure: &Procedure) {
    state.pending.extend(procedure.applied().map(|object| (object.id.clone(), Pending::Later)));
}

/// The events of `procedure`.
pub(super) fn events(procedure: &Procedure, pace: Pace) -> Vec<Event> {
    let record = |operation| procedure.record_namespace.as_ref().map(|it| release_record(it, operation));
    let last_step_of: FxHashMap<&ObjectId, usize> = (procedure.steps.iter().enumerate())
        .flat_map(|(at, step)| step.applied().map(move |object| (&object.id, at)))
        .collect();
    let mut events = Vec::from_iter(record(Operation::Create).map(Event::WriteOnce));
    for (at, step) in procedure.steps.iter().enumerate() {
        for (action, Object { id, .. }) in step.writes.iter().map(|(action, object)| (*action, &**object)) {
            events.push(if procedure.retries {
                Event::Write(action, id.clone())
            } else {
                Event::ApplyOnce(id.clone())
            });
            if action == Action::Delete && last_step_of.get(id).is_some_and(|last| *last > at) {
                events.push(Event::Defer(id.clone()));
            }
            if pace == Pace::AfterEachObject {
                events.push(Event::Reconcile);
            }
            if step.halts_at.contains(id) {
                events.push(Event::HaltAt(id.clone(), record(Operation::Update)));
            }
        }
        // An installer does not go on past an object that it could not store.
        if at + 1 < procedure.steps.len() || procedure.record_namespace.is_some() {
            events.push(Event::Finish(record(Operation::Update)));
        }
        if !step.awaited.is_empty() {
            events.push(Event::Await(step.awaited.clone(), Vec::new()));
        }
    }
    events.extend(record(Operation::Update).map(Event::WriteOnce));
    events
}
