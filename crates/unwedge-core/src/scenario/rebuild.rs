//! A GitOps repository is installed: a person runs its bootstrap, and the controllers do the rest.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::install::{empty_of, final_targets};
use super::{Scenario, Trial};
use crate::event::{Event, Pace};
use crate::graph::Engine;
use crate::installer::{self, Action, Awaited, Runner};
use crate::model::ObjectId;
use crate::needs::{Doubt, Fact};
use crate::state::{Milestone, Pending, State, Stored};

/// One seed can hide the need for another, but not often.
const MAX_ROUNDS: usize = 6;

/// The bootstrap in its own order, and then the controllers in a cluster that has it.
pub(super) fn trials(engine: &Engine) -> Vec<Trial> {
    let cluster = &engine.cluster;
    let (mut trials, mut seeds) = (Vec::new(), cluster.settings.seeded.clone());
    let own = installer::of_bootstrap(cluster);
    if !own.is_empty() {
        let others = cluster.applied.keys().filter(|id| !own.contains(id)).cloned().collect();
        trials.extend(until_seeded(engine, Runner::Bootstrap, others, &mut seeds));
    }
    if cluster.settings.is_gitops() {
        trials.extend(until_seeded(
            engine,
            Runner::Controllers,
            installer::before_controllers(cluster),
            &mut seeds,
        ));
    }
    trials
}

/// An install stops at the first Secret that nothing makes. So it is tried again with that Secret in place, which
/// shows all that people have to seed, and what happens once they have. Only the last trial tells of other trouble.
fn until_seeded(
    engine: &Engine,
    runner: Runner<'_>,
    mut present: FxHashSet<ObjectId>,
    seeds: &mut Vec<ObjectId>,
) -> Vec<Trial> {
    let (cluster, mut trials) = (&engine.cluster, Vec::new());
    loop {
        present.extend(seeds.iter().cloned());
        let absent = cluster.applied.keys().filter(|id| !present.contains(id)).cloned().collect();
        let state = empty_of(cluster, Some(absent), seeds);
        let mut trial = converge(engine, Scenario::Install, runner, state, &present, Vec::new());
        drop_consequences(&mut trial);
        let needed = trial.causes.iter().filter_map(|cause| cause.seed(cluster));
        let more: Vec<ObjectId> = needed.filter(|id| !seeds.contains(id)).cloned().collect();
        if more.is_empty() || trials.len() == MAX_ROUNDS {
            trials.push(trial);
            return trials;
        }
        trial.causes.retain(|cause| cause.seed(cluster).is_some());
        trial.retries.clear();
        trials.push(trial);
        seeds.extend(more);
    }
}

/// A release that comes too late also keeps back the Secrets that it would make. Nobody has to seed those.
fn drop_consequences(trial: &mut Trial) {
    let certain = trial.causes.iter().filter(|cause| cause.is_certain).flat_map(|cause| &cause.way);
    let stuck: FxHashSet<Fact> =
        certain.map(|step| step.fact.clone()).filter(|it| matches!(it, Fact::Order(_))).collect();
    trial.causes.retain(|cause| {
        let rests_on_bootstrap = matches!(cause.doubts.first(), Some(Doubt::Bootstrap(_)));
        !rests_on_bootstrap || !cause.way.iter().any(|step| stuck.contains(&step.fact))
    });
}

/// A person applies the bootstrap to `state`, and the controllers do the rest.
pub(super) fn over_leftovers(engine: &Engine, state: State) -> Trial {
    let present = installer::before_controllers(&engine.cluster);
    let mut by_hand: Vec<ObjectId> =
        engine.cluster.applied.keys().filter(|id| present.contains(id)).cloned().collect();
    by_hand.sort_by_key(|id| !id.is_core("Namespace"));
    converge(engine, Scenario::Reinstall, Runner::Controllers, state, &present, by_hand)
}

/// `runner` installs all that is not `present`, after a person has applied `by_hand`.
fn converge(
    engine: &Engine,
    scenario: Scenario,
    runner: Runner<'_>,
    mut state: State,
    present: &FxHashSet<ObjectId>,
    by_hand: Vec<ObjectId>,
) -> Trial {
    let cluster = &engine.cluster;
    let order = installer::order(cluster, runner, present);
    state.pending.extend(order.steps_of.keys().chain(&by_hand).map(|id| (id.clone(), Pending::Later)));
    let awaited = order.courses.iter().flat_map(|course| &course.objects);
    for missing in awaited.filter(|id| !cluster.objects.contains_key(*id) && !present.contains(*id)) {
        state.store(missing.clone(), Stored::Absent);
    }
    let mut targets = final_targets(engine, &state);
    targets.extend((0..order.courses.len()).map(|release| Fact::Order(Milestone::Ready(release))));
    state.progress.order = Rc::new(order);
    let by_hand = by_hand.into_iter().map(|id| Event::Write(Action::Apply, id));
    let events =
        by_hand.chain([Event::Converge(Pace::WhenItWaits), Event::Await(Awaited::default(), targets)]);
    Trial::new(scenario, None, engine.play(state, events))
}
