//! The loop of proposing and confirming.

use std::cell::{Cell, RefCell};

use rustc_hash::{FxHashMap, FxHashSet};

use super::round::Round;
use super::{Concern, Goal, Proposal, Strategy, apply, label, protect};
use crate::cluster::Input;
use crate::graph::{Cause, Engine};
use crate::model::ObjectId;
use crate::scenario::{self, Selection, Trial, Trials, Verdict};
use crate::value::Text;

/// Beyond this many objects, rounds run on just the namespaces that take part.
const LARGE: usize = 2_000;

/// Taking an object past so many rules of a backend costs about as much as one more object.
const RULES_PER_OBJECT: usize = 4;

/// A plan takes an analysis for each backend and lost object in it. Beyond this many, advice is for one cause at a time,
/// and only for so many causes.
const WIDEST_ADVICE: usize = 32;

/// Remedies that the analysis has confirmed, and what they leave.
pub(crate) struct Solution {
    pub proposals: Vec<Proposal>,
    /// The input after them.
    pub input: Input,
    /// The analysis of that input, unless it is the first one.
    pub engine: Option<Engine>,
    /// The trials that still do not recover there.
    pub failed: Vec<Trial>,
    /// Whether remedies were found, but made another scenario worse.
    pub is_withdrawn: bool,
}

/// Takes out of some trials what the planner is to leave alone.
pub(crate) type Focus<'a> = &'a dyn Fn(&Engine, &mut [Trials]);

/// What is wrong with one version of the input.
struct Trouble {
    /// One for each selected scenario.
    verdicts: Vec<Verdict>,
    failed: Vec<Trial>,
}

struct Planner<'a> {
    goal: &'a Goal,
    focus: Option<Focus<'a>>,
    whole: &'a Input,
    /// Objects whose loss was a deadlock at first. A repair must also let them be updated when corrupted.
    fragile: Vec<ObjectId>,
    read_elsewhere: RefCell<FxHashMap<Text, bool>>,
}

/// Finds remedies after which the selected scenarios recover, and from which none can be dropped.
pub(crate) fn solve(input: &Input, engine: &Engine, goal: &Goal, focus: Option<Focus<'_>>) -> Solution {
    let before = try_all(engine, goal, focus);
    let planner = Planner { focus, ..Planner::new(goal, input, &before) };
    let unchanged = |is_withdrawn| {
        let failed = planner.trouble(engine, before.clone()).failed;
        Solution { proposals: Vec::new(), input: input.clone(), engine: None, failed, is_withdrawn }
    };
    let proposals = planner.remedies(engine, &before).0;
    let Some(after) = edited(input, &proposals).filter(|_| !proposals.is_empty()) else {
        return unchanged(false);
    };
    let repaired = Engine::new(&after);
    let left = planner.assess(&repaired);
    if is_any_worse(&left.verdicts, &verdicts(&before)) || planner.breaks_another(engine, &repaired) {
        return unchanged(true);
    }
    Solution { proposals, input: after, engine: Some(repaired), failed: left.failed, is_withdrawn: false }
}

/// The remedies of [`solve`], by what they are for. On a large input they are confirmed only on the part that
/// recovery depends on.
pub(crate) struct Advice<'a> {
    planner: Planner<'a>,
    engine: &'a Engine,
    kept: Vec<Proposal>,
    /// Those that other remedies have made needless.
    dropped: Vec<Proposal>,
    /// How many causes have been advised on alone.
    advised_alone: Cell<usize>,
}

impl<'a> Advice<'a> {
    pub fn new(input: &'a Input, engine: &'a Engine, goal: &'a Goal, analysis: &[Trials]) -> Self {
        let planner = Planner::new(goal, input, analysis);
        let causes = analysis.iter().flat_map(|it| &it.trials).flat_map(|trial| &trial.causes);
        let backends: FxHashSet<_> =
            causes.flat_map(Cause::all_blocks).map(|block| engine.cluster.backend_of(block.gate)).collect();
        let is_wide = backends.len() + planner.fragile.len() > WIDEST_ADVICE;
        let (kept, dropped) = if is_wide { Default::default() } else { planner.remedies(engine, analysis) };
        Self { planner, engine, kept, dropped, advised_alone: Cell::new(0) }
    }

    /// The remedies for `concerns`, with those for what their gates turn out to block next. `known` are the concerns
    /// of all findings. If the plan ends `cause` only by the way, they are what would end it alone.
    pub fn about(
        &self,
        concerns: &FxHashSet<Concern>,
        known: &FxHashSet<Concern>,
        cause: Option<&Cause>,
    ) -> Vec<Proposal> {
        let is_own = |it: &&Proposal| it.concerns.iter().any(|concern| concerns.contains(concern));
        let gates: FxHashSet<_> = concerns.iter().filter_map(Concern::gate).collect();
        let follows = |it: &&Proposal| {
            !it.concerns.iter().any(|concern| known.contains(concern))
                && it.remedy.gate().is_some_and(|it| gates.contains(it))
        };
        if self.kept.iter().any(|it| is_own(&it)) {
            return self.kept.iter().filter(|it| is_own(it) || follows(it)).cloned().collect();
        }
        let alone = |cause| {
            self.advised_alone.update(|count| count + 1);
            self.planner.in_round(self.planner.whole, self.engine, &[], |round| round.break_causes(&[cause]))
        };
        self.dropped
            .iter()
            .rfind(is_own)
            .map(|it| vec![it.clone()])
            .or_else(|| cause.filter(|_| self.advised_alone.get() < WIDEST_ADVICE).map(alone))
            .unwrap_or_default()
    }
}

fn edited<'a>(input: &Input, proposals: impl IntoIterator<Item = &'a Proposal>) -> Option<Input> {
    apply(input, proposals.into_iter().flat_map(|proposal| &proposal.changes))
}

fn verdicts(analysis: &[Trials]) -> Vec<Verdict> {
    analysis.iter().map(Trials::verdict).collect()
}

fn is_any_worse(after: &[Verdict], before: &[Verdict]) -> bool {
    after.iter().zip(before).any(|(after, before)| after > before)
}

/// How many things are wrong in `trials`.
fn count_faults<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> usize {
    trials.into_iter().filter(|it| it.verdict() != Verdict::Recovers).map(|it| it.causes.len().max(1)).sum()
}

/// The selected scenarios, and then the next rollouts if the goal is to repair those too.
fn try_each<'a>(engine: &'a Engine, goal: &'a Goal) -> impl Iterator<Item = Trials> + 'a {
    let foreseen = goal.strategies.contains(&Strategy::MakeRoom).then_some(&goal.selection);
    let foreseen = foreseen.into_iter().filter_map(|selection| scenario::next_rollouts(engine, selection));
    scenario::try_each(engine, &goal.selection).chain(foreseen)
}

fn try_all(engine: &Engine, goal: &Goal, focus: Option<Focus<'_>>) -> Vec<Trials> {
    let mut all: Vec<Trials> = try_each(engine, goal).collect();
    if let Some(focus) = focus {
        focus(engine, &mut all);
    }
    all
}

impl<'a> Planner<'a> {
    fn new(goal: &'a Goal, whole: &'a Input, analysis: &[Trials]) -> Self {
        let deadlocks =
            analysis.iter().flat_map(|it| &it.trials).filter(|it| it.verdict() == Verdict::Deadlock);
        let fragile = deadlocks.filter_map(protect::kept_out).cloned().collect();
        Self { goal, focus: None, whole, fragile, read_elsewhere: RefCell::default() }
    }

    /// Whether a lasting repair of part of the trouble makes any scenario worse.
    fn breaks_another(&self, before: &Engine, after: &Engine) -> bool {
        let of_all = |engine| {
            scenario::try_each(engine, &Selection::default()).map(|it| it.verdict()).collect::<Vec<_>>()
        };
        let selection = &self.goal.selection;
        let only_part = !selection.named.is_empty() || selection.lose.is_some() || self.focus.is_some();
        self.goal.lasting && only_part && is_any_worse(&of_all(after), &of_all(before))
    }

    fn in_round<T>(
        &self,
        input: &Input,
        engine: &Engine,
        failed: &[Trial],
        work: impl FnOnce(Round<'_>) -> T,
    ) -> T {
        let is_read_elsewhere = |key: &Text| {
            *self
                .read_elsewhere
                .borrow_mut()
                .entry(key.clone())
                .or_insert_with(|| label::is_read_elsewhere(self.whole, key))
        };
        work(Round { goal: self.goal, input, engine, failed, is_read_elsewhere: &is_read_elsewhere })
    }

    /// The remedies that are kept, and those that were dropped again.
    fn remedies(&self, engine: &Engine, analysis: &[Trials]) -> (Vec<Proposal>, Vec<Proposal>) {
        let cluster = &engine.cluster;
        if analysis.iter().all(|trials| trials.verdict() == Verdict::Recovers) {
            return Default::default();
        }
        if self.whole.objects.len() * (1 + engine.cluster.rules().count() / RULES_PER_OBJECT) <= LARGE {
            return self.search(self.whole, engine, self.trouble(engine, analysis.to_vec()));
        }
        let causes = analysis.iter().flat_map(|it| &it.trials).flat_map(|trial| &trial.causes);
        let involved = causes.flat_map(|cause| &cause.workloads).chain(engine.bystanders());
        let also = involved.map(|id| &cluster[*id].object.id).chain(&self.goal.selection.lose);
        let small =
            cluster.essential_part(self.whole, &also.map(|id| id.namespace.as_str()).collect::<Vec<_>>());
        let engine = Engine::new(&small);
        self.search(&small, &engine, self.assess(&engine))
    }

    /// Every round lifts a block for good, and there are only so many.
    fn search(&self, input: &Input, original: &Engine, mut left: Trouble) -> (Vec<Proposal>, Vec<Proposal>) {
        let mut proposals = Vec::new();
        let mut latest: Option<(Input, Engine)> = None;
        loop {
            let (input, engine) =
                latest.as_ref().map_or((input, original), |(input, engine)| (input, engine));
            let fresh = self.in_round(input, engine, &left.failed, |round| round.propose(&proposals));
            let Some(next) = edited(input, &fresh).filter(|_| !fresh.is_empty()) else { break };
            let engine = Engine::new(&next);
            left = self.assess(&engine);
            latest = Some((next, engine));
            proposals.extend(fresh);
        }
        self.prune(input, proposals, &left)
    }

    fn assess(&self, engine: &Engine) -> Trouble {
        self.trouble(engine, try_all(engine, self.goal, self.focus))
    }

    fn corruptions(&self, engine: &Engine) -> Vec<Trial> {
        self.fragile.iter().map(|object| scenario::corrupted(engine, object)).collect()
    }

    fn trouble(&self, engine: &Engine, analysis: Vec<Trials>) -> Trouble {
        let verdicts = verdicts(&analysis);
        let trials = analysis.into_iter().flat_map(|it| it.trials).chain(self.corruptions(engine));
        Trouble { verdicts, failed: trials.filter(|trial| trial.verdict() != Verdict::Recovers).collect() }
    }

    /// Whether `input` has no more trouble than `reached`. It stops at the first scenario that has.
    fn is_as_good(&self, input: &Input, reached: &Trouble) -> bool {
        let engine = Engine::new(input);
        let (allowed, mut faults) = (count_faults(&reached.failed), 0);
        // A focus has to see all scenarios together, as a finding does.
        let all: Box<dyn Iterator<Item = Trials>> = match self.focus {
            Some(_) => Box::new(try_all(&engine, self.goal, self.focus).into_iter()),
            None => Box::new(try_each(&engine, self.goal)),
        };
        for (trials, verdict) in all.zip(&reached.verdicts) {
            faults += count_faults(&trials.trials);
            if faults > allowed || trials.verdict() > *verdict {
                return false;
            }
        }
        faults + count_faults(&self.corruptions(&engine)) <= allowed
    }

    /// Drops every remedy without which the result is as good, those that give up most first. All of one kind are
    /// tried together before each is, since one later remedy often makes a whole round needless.
    fn prune(
        &self,
        input: &Input,
        mut kept: Vec<Proposal>,
        reached: &Trouble,
    ) -> (Vec<Proposal>, Vec<Proposal>) {
        let mut dropped = Vec::new();
        if kept.len() == 1 && reached.failed.is_empty() {
            return (kept, dropped);
        }
        // A webhook that fails open still leaves an outage once the object is gone, which the policy prevents.
        let keeps_policies = kept.iter().any(|it| it.remedy.strategy() == Strategy::FailOpen);
        // Room is made for one workload at a time, and no other remedy does that by the way.
        let is_kept = |it: &Strategy| {
            Some(*it) == self.goal.preferred
                || *it == Strategy::MakeRoom
                || (*it == Strategy::RefuseDeletion && keeps_policies)
        };
        for strategy in Strategy::ALL.into_iter().rev().filter(|strategy| !is_kept(strategy)) {
            let group: Vec<Proposal> =
                kept.iter().filter(|it| it.remedy.strategy() == strategy).cloned().collect();
            let mut try_without = |some: &[Proposal]| {
                let without = edited(input, kept.iter().filter(|it| !some.contains(it)));
                let is_needless = without.is_some_and(|without| self.is_as_good(&without, reached));
                dropped.extend(kept.extract_if(.., |it| is_needless && some.contains(it)));
                is_needless
            };
            if !group.is_empty() && !try_without(&group) && group.len() > 1 {
                for one in group.chunks(1) {
                    try_without(one);
                }
            }
        }
        (kept, dropped)
    }
}
