//! The input replaces what runs. It recovers if every object is stored and every rollout ends.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{Scenario, Trial, Trials, Verdict, install, kinds, targets};
use crate::cluster::{Absence, Registration};
use crate::event::{Event, Pace};
use crate::graph::Engine;
use crate::installer::{self, Action, Awaited, Procedure, Removals, Runner};
use crate::model::ObjectId;
use crate::needs::Fact;
use crate::scheduler::rollout_shortages;
use crate::state::{Milestone, Order, Pending, State};

/// One trial for each order of the race between the installer and the controllers.
pub(super) fn upgrade(engine: &Engine) -> Vec<Trial> {
    Removals::new(&engine.cluster).map(|removals| trials(engine, &removals)).unwrap_or_default()
}

/// The verdict of `upgrade` if dropped objects stay, where no installer is named and that differs from the one in `all`.
pub(crate) fn without_pruning(engine: &Engine, all: &[Trials]) -> Option<Verdict> {
    let pruned = all.iter().find(|it| it.scenario == Scenario::Upgrade)?.verdict();
    let removals = Removals::new(&engine.cluster)?.without_pruning()?;
    trials(engine, &removals).iter().map(Trial::verdict).max().filter(|verdict| *verdict != pruned)
}

fn trials(engine: &Engine, removals: &Removals<'_>) -> Vec<Trial> {
    let cluster = &engine.cluster;
    let (procedure, mut state) = (Procedure::upgrade(cluster, removals), State::before_upgrade());
    install::announce(&mut state, &procedure);
    state.shortages =
        Rc::new(rollout_shortages(cluster).into_iter().map(|(id, it)| (id, Rc::new(it))).collect());
    if cluster.settings.is_gitops() {
        let order = installer::order(cluster, Runner::Upgrade(removals), &FxHashSet::default());
        state.pending.extend(order.steps_of.keys().map(|id| (id.clone(), Pending::Later)));
        state.progress.order = Rc::new(order);
    }
    let workloads = cluster
        .workloads()
        .filter(|(_, it)| it.is_kept_running() && state.pending.contains_key(&it.object.id));
    let rollouts = Awaited { workloads: workloads.map(|(id, _)| id).collect(), ..Awaited::default() };
    let order = &state.progress.order;
    let changed = order.courses.iter().enumerate().filter(|(_, course)| !course.turns.is_empty());
    let mut targets = serving(engine, &deleted(&procedure, order));
    targets.extend(changed.map(|(release, _)| Fact::Order(Milestone::Ready(release))));

    let trial = |pace| {
        let mut events = install::events(&procedure, pace);
        events.extend([Event::Converge(pace), Event::Await(rollouts.clone(), targets.clone())]);
        let mut aftermath = engine.play(state.clone(), events);
        aftermath.causes.extend(kinds::helm_cause(engine, &state, &procedure));
        Trial::new(Scenario::Upgrade, None, aftermath)
    };
    vec![trial(Pace::WhenItWaits), trial(Pace::AfterEachObject)]
}

fn deleted<'a>(procedure: &'a Procedure, order: &'a Order) -> FxHashSet<&'a ObjectId> {
    let by_hand = procedure.steps.iter().flat_map(|step| &step.writes).map(|(action, it)| (action, &it.id));
    let turns = order.courses.iter().flat_map(|course| &course.turns);
    let writes = by_hand.chain(turns.flat_map(|turn| &turn.writes).map(|(action, id)| (action, id)));
    writes.filter(|(action, _)| **action == Action::Delete).map(|(_, id)| id).collect()
}

/// Every backend serves, also that of a webhook which stays while its Service, that one's port or its old program goes.
fn serving(engine: &Engine, deleted: &FxHashSet<&ObjectId>) -> Vec<Fact> {
    let cluster = &engine.cluster;
    let left_behind = cluster.all_webhooks().map(|(_, webhook)| webhook).filter(|webhook| {
        let id = &webhook.configuration.id;
        webhook.registration == Registration::Previous
            && webhook.spec.fails_closed
            && !webhook.spec.rules.is_empty()
            && !cluster.objects.contains_key(id)
            && !deleted.contains(id)
    });
    let orphaned = cluster.running_webhooks().map(|(_, webhook)| webhook).filter(|webhook| {
        let is_cut_off = |id| {
            let selections = cluster.previous.as_ref().map(|it| &it.selections[&id]);
            selections.is_some_and(|[before, after]| !before.is_empty() && after.is_empty())
                && cluster[id].absence.is_some_and(Absence::is_in_service)
        };
        webhook.spec.fails_closed
            && webhook.backend.is_some_and(|id| deleted.contains(&cluster[id].service) || is_cut_off(id))
    });
    targets::backends(cluster)
        .chain(left_behind.chain(orphaned).filter_map(|webhook| webhook.backend).map(Fact::Serves))
        .collect()
}
