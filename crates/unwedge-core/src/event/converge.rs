//! Releases that their controllers install side by side, each as soon as it may.
//!
//! Of the race between them, the order is taken in which gates come into force earliest: until the last one is
//! registered, nothing is applied and no pod starts unless a gate waits for it.

use super::{Pace, Run};
use crate::cluster::{Gate, WorkloadId};
use crate::graph::{Attempt, Block, Reading};
use crate::model::{ObjectId, Operation, Spec};
use crate::needs::Fact;
use crate::state::{Action, Milestone, Pending, Pods, Turn};
use crate::write::release_record;

/// A release, and the number of one of its steps.
type Step = (usize, usize);

impl Run<'_> {
    /// Says whether every step is begun in the end.
    pub(super) fn converge(&mut self, pace: Pace) -> bool {
        let (cluster, order) = (&self.engine.cluster, self.state.progress.order.clone());
        self.pace = pace;
        let is_gate = |id: &ObjectId| {
            matches!(
                cluster.applied[id].spec,
                Spec::Webhooks(_) | Spec::Policy(_) | Spec::Binding(_) | Spec::ApiService(_)
            )
        };
        let steps = order.courses.iter().enumerate().flat_map(|(release, course)| {
            course.turns.iter().enumerate().map(move |(at, turn)| ((release, at), turn))
        });
        let (with_gates, others): (Vec<(Step, &Turn)>, _) =
            steps.partition(|(_, it)| it.applied().any(is_gate));
        [with_gates, others]
            .into_iter()
            .all(|steps| self.begin_all(steps.into_iter().map(|it| it.0).collect()))
    }

    fn begin_all(&mut self, mut steps: Vec<Step>) -> bool {
        loop {
            self.begin_what_can(&steps);
            steps.retain(|step| !self.state.progress.passed.contains(&milestone(*step)));
            if steps.is_empty() {
                return true;
            }
            self.reconcile();
            let targets: Vec<Fact> = steps.iter().map(|step| Fact::Order(milestone(*step))).collect();
            if self.go_on(self.engine.achievable(&self.state, targets.clone(), Reading::Worst)) {
                continue;
            }
            let Attempt { causes, fallout, achieved } = self.engine.attempt(&self.state, targets);
            let is_stuck = causes.iter().any(|cause| cause.is_certain);
            self.aftermath.fallout = fallout;
            self.aftermath.causes.splice(..0, causes);
            if is_stuck || !self.go_on(achieved) {
                return false;
            }
        }
    }

    /// Begins those of `steps` that wait for nothing. Says whether there were any.
    fn begin_what_can(&mut self, steps: &[Step]) -> bool {
        let mut has_begun = false;
        for step in steps {
            let fact = Fact::Order(milestone(*step));
            if !self.engine.needs(&self.state).is_given(&fact)
                && self.engine.can_happen_now(&self.state, &fact, Reading::Worst)
            {
                self.begin(*step);
                has_begun = true;
            }
        }
        has_begun
    }

    /// Takes the next move toward what can be `achieved`. Says whether there was one.
    fn go_on(&mut self, mut achieved: Vec<Fact>) -> bool {
        achieved.retain(|fact| !self.engine.needs(&self.state).is_given(fact));
        let step = |fact: &Fact| match fact {
            Fact::Order(Milestone::Step(release, at)) => Some((*release, *at)),
            _ => None,
        };
        let steps: Vec<Step> = achieved.iter().filter_map(step).collect();
        if self.begin_what_can(&steps) {
            return true;
        }
        let needs = self.engine.needs(&self.state);
        let is_through = |id: &mut ObjectId| achieved.contains(&needs.applied(id));
        let through: Vec<ObjectId> = self.refused.extract_if(.., is_through).collect();
        let has_moved = !through.is_empty() || !steps.is_empty();
        through.into_iter().for_each(|id| self.store(id));
        self.state.progress.passed.extend(achieved.iter().filter_map(|fact| match fact {
            Fact::Order(ready @ (Milestone::Ready(_) | Milestone::Healthy(_))) => Some(ready.clone()),
            _ => None,
        }));
        let removed =
            achieved.iter().filter_map(|fact| if let Fact::Removed(id) = fact { Some(*id) } else { None });
        let removed: Vec<WorkloadId> = removed.collect();
        self.advance(achieved, &[]);
        self.end_rollouts(&removed);
        self.register_at_run_time();
        // None of these steps waits any more. The first always begins, so that the loop gets on. It may register a
        // gate that refuses Flux's dry run of another, which then has to wait again.
        for (number, step) in steps.into_iter().enumerate() {
            if number == 0 || self.passes_dry_run(step) {
                self.begin(step);
            }
        }
        has_moved
    }

    fn passes_dry_run(&self, (release, at): Step) -> bool {
        let turn = &self.state.progress.order.courses[release].turns[at];
        let needs = self.engine.needs(&self.state).to_begin(turn);
        self.refusal(needs).is_none()
    }

    fn begin(&mut self, step @ (at, number): Step) {
        let (cluster, order) = (&self.engine.cluster, self.state.progress.order.clone());
        let (release, course) = (&cluster.settings.releases[at], &order.courses[at]);
        self.state.progress.passed.insert(milestone(step));
        if let Some(before) = number.checked_sub(1) {
            self.conclude(&course.turns[before]);
        }
        let earlier = self.aftermath.retries.len();
        for (action, id) in &course.turns[number].writes {
            if !self.refused.contains(id) {
                self.write(*action, id.clone());
            }
            let is_ahead = |step: &Milestone| !self.state.progress.passed.contains(step);
            if *action == Action::Delete && order.steps_of.get(id).is_some_and(|it| it.iter().any(is_ahead)) {
                self.state.pending.insert(id.clone(), Pending::Later);
            }
            if self.pace == Pace::AfterEachObject {
                self.reconcile();
            }
        }
        let is_own = |gate: Gate| {
            let object = cluster.name_of(gate).object().clone();
            release.objects.contains(&object)
                || !cluster.applied.contains_key(&object) && self.state.is_upgrade()
        };
        let retries = self.aftermath.retries.split_off(earlier).into_iter();
        let retries: Vec<_> =
            retries.filter_map(|retry| Some((is_own(retry.block.as_ref()?.gate), retry))).collect();
        let record = course.hasty_record.as_ref().filter(|_| number + 1 == course.turns.len());
        let refused_record =
            record.and_then(|it| self.refusal(vec![release_record(it, Operation::Update).into()]));
        if let Some(block) = refused_record.filter(|block| is_own(block.gate)) {
            self.give_up_on(&block);
        }
        for (is_own, retry) in retries {
            match &retry.block {
                // Each new attempt starts from nothing, and so meets the same refusal.
                Some(block) if is_own && course.conduct.uninstalls_to_retry => self.give_up_on(block),
                // Between releases, trying again until it works is how these controllers install.
                _ if is_own || course.conduct.retries.is_some() => self.aftermath.retries.push(retry),
                _ => {}
            }
        }
    }

    /// Once the next turn begins, the wait of `turn` is over, and its refused updates and deletions have got through.
    fn conclude(&mut self, turn: &Turn) {
        self.state.bound_claims.extend(turn.awaited.claims().cloned());
        for (_, id) in &turn.required {
            self.state.progress.unrepeated.swap_remove(id);
            if self.state.progress.undeleted.swap_remove(id) {
                self.remove(id.clone());
            }
        }
    }

    /// Lets go the old pods whose successors are ready.
    fn end_rollouts(&mut self, removable: &[WorkloadId]) {
        let cluster = &self.engine.cluster;
        let is_replaced = |old: &&WorkloadId| {
            cluster
                .workload(&cluster[**old].object.id)
                .is_some_and(|new| self.state.pods(cluster, new).ready > 0)
        };
        for old in removable.iter().filter(is_replaced).copied().collect::<Vec<_>>() {
            self.state.set_pods(old, Pods::default());
            self.leaving.retain(|id| *id != old);
            self.stalled.retain(|(id, _)| *id != old);
        }
    }

    fn give_up_on(&mut self, block: &Block) {
        self.abandon_if_refused(vec![block.write.clone().into()]);
    }
}

fn milestone((release, at): Step) -> Milestone {
    Milestone::Step(release, at)
}
