//! One round of the planner: remedies for the trouble that an analysis shows.

use indexmap::IndexMap;

use super::propose::{Harm, Problem};
use super::{Change, Goal, Proposal, Remedy, Strategy, disruption, protect, reorder, startup};
use crate::cluster::{Cluster, Gate, Input, WorkloadId};
use crate::graph::{Block, Cause, CauseKind, Engine};
use crate::scenario::{Scenario, Trial};
use crate::value::Text;
use crate::write::Write;

/// One version of the input, and the trials in which it does not recover.
#[derive(Clone, Copy)]
pub(super) struct Round<'a> {
    pub goal: &'a Goal,
    pub input: &'a Input,
    pub engine: &'a Engine,
    pub failed: &'a [Trial],
    pub is_read_elsewhere: &'a dyn Fn(&Text) -> bool,
}

/// A remedy that changes one workload, if it applies to that one.
type ForWorkload = fn(&Cluster, WorkloadId) -> Option<(Remedy, Vec<Change>)>;

/// A kind of trouble, and the way in which it is remedied.
#[derive(Clone, Copy)]
enum Attempt {
    /// Apply objects in another order, or protect one from deletion.
    ExemptNothing,
    BreakErrorsExceptDrains,
    /// A budget or a spread may end a drain's deadlock with no exemption, so it is tried before one.
    KeepPodsThroughDrains,
    BreakErrors,
    /// A second replica or a gradual rollout.
    AddPods,
    /// Writes that need a second try, in a scenario that the user has named.
    SpareNamedRetries,
    BreakWarnings,
    SpareOtherRetries,
}

/// The gravest trouble comes first, and for like trouble the remedy that exempts nothing.
const ATTEMPTS: [Attempt; 8] = [
    Attempt::ExemptNothing,
    Attempt::BreakErrorsExceptDrains,
    Attempt::KeepPodsThroughDrains,
    Attempt::BreakErrors,
    Attempt::AddPods,
    Attempt::SpareNamedRetries,
    Attempt::BreakWarnings,
    Attempt::SpareOtherRetries,
];

/// What a cut gives up. The fields are compared in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Price {
    /// The remedy of its dearest gate.
    strategy: Strategy,
    blocks: usize,
}

impl<'a> Round<'a> {
    /// Remedies not yet `made`, from the first attempt that has any.
    pub fn propose(&self, made: &[Proposal]) -> Vec<Proposal> {
        for attempt in ATTEMPTS {
            let mut proposals = self.attempt(attempt);
            proposals.retain(|proposal| self.goal.allows(proposal) && is_new(proposal, made));
            if !proposals.is_empty() {
                return proposals;
            }
        }
        Vec::new()
    }

    fn attempt(&self, attempt: Attempt) -> Vec<Proposal> {
        let selection = &self.goal.selection;
        let is_warning = |scenario, cause: &Cause| selection.tolerates(scenario, cause);
        let is_error = |scenario, cause: &Cause| !is_warning(scenario, cause);
        let is_named = |scenario| selection.named.contains(&scenario);
        let for_warnings = Round { goal: &self.goal_for_warnings(), ..*self };
        match attempt {
            Attempt::ExemptNothing => self.without_exemption(),
            Attempt::BreakErrorsExceptDrains => self.break_causes(
                &self.causes(|scenario, cause| scenario != Scenario::Drain && is_error(scenario, cause)),
            ),
            Attempt::KeepPodsThroughDrains => self.keep_pods_through_drains(),
            Attempt::BreakErrors => self.break_causes(&self.causes(is_error)),
            Attempt::AddPods => self.add_pods(),
            Attempt::SpareNamedRetries => self.lift(self.retried_blocks(is_named), Harm::Delays),
            Attempt::BreakWarnings => for_warnings.break_causes(&self.causes(is_warning)),
            Attempt::SpareOtherRetries => {
                for_warnings.lift(self.retried_blocks(|scenario| !is_named(scenario)), Harm::Delays)
            }
        }
    }

    /// Failing open is too high a price for a warning, unless the user has asked for it.
    fn goal_for_warnings(&self) -> Goal {
        if self.goal.preferred == Some(Strategy::FailOpen) {
            return self.goal.clone();
        }
        self.goal.clone().allowing(|remedy| remedy.strategy() != Strategy::FailOpen)
    }

    fn causes(&self, is_wanted: impl Fn(Scenario, &Cause) -> bool) -> Vec<&'a Cause> {
        let mut causes = Vec::new();
        for trial in self.failed {
            causes.extend(trial.causes.iter().filter(|cause| is_wanted(trial.scenario, cause)));
        }
        causes
    }

    /// The failed trials whose trouble is more than a warning.
    fn intolerable_trials(&self) -> impl Iterator<Item = &'a Trial> {
        self.failed.iter().filter(|trial| !self.goal.selection.tolerates_all_of(trial))
    }

    /// What blocks a first try, in the trials that recover on a later one.
    fn retried_blocks(&self, is_wanted: impl Fn(Scenario) -> bool) -> Vec<&'a Block> {
        let trials =
            self.intolerable_trials().filter(|trial| trial.causes.is_empty() && is_wanted(trial.scenario));
        trials.flat_map(|trial| &trial.retries).filter_map(|retry| retry.block.as_ref()).collect()
    }

    fn without_exemption(&self) -> Vec<Proposal> {
        let Self { goal, engine, failed, .. } = *self;
        let mut proposals = Vec::from_iter(reorder::reorder(&engine.cluster, failed));
        if goal.tries_early(Strategy::RefuseDeletion) {
            proposals.extend(failed.iter().filter_map(|trial| protect::refuse_deletion(engine, trial)));
        }
        proposals
    }

    /// These remedies come before exemptions, so they yield to a later kind that the caller prefers.
    fn keep_pods_through_drains(&self) -> Vec<Proposal> {
        let remedies: [ForWorkload; 2] = [disruption::add_budget, disruption::keep_apart];
        self.for_missed_workloads(Scenario::Drain, &remedies, |strategy| self.goal.tries_early(strategy))
    }

    fn add_pods(&self) -> Vec<Proposal> {
        let replicas = self.for_missed_workloads(Scenario::Drain, &[disruption::add_replica], |_| true);
        let rollouts = self.for_missed_workloads(Scenario::Upgrade, &[disruption::roll_gradually], |_| true);
        [replicas, rollouts].concat()
    }

    /// For each workload that `scenario` takes away, the first of `remedies` that applies and whose turn it is.
    fn for_missed_workloads(
        &self,
        scenario: Scenario,
        remedies: &[ForWorkload],
        has_its_turn: impl Fn(Strategy) -> bool,
    ) -> Vec<Proposal> {
        let cluster = &self.engine.cluster;
        let trials = self.intolerable_trials().filter(|trial| trial.scenario == scenario);
        let for_one = |(id, concerns): (WorkloadId, Vec<_>)| {
            let each = remedies.iter().filter_map(|remedy| remedy(cluster, id));
            let mut proposals =
                each.map(|(remedy, changes)| Proposal::new(remedy, changes, concerns.clone()));
            proposals.find(|proposal| self.goal.allows(proposal) && has_its_turn(proposal.remedy.strategy()))
        };
        disruption::missed_workloads(cluster, trials).into_iter().filter_map(for_one).collect()
    }

    /// Remedies that leave no choice come first. A cycle through several backends may well end with the cut
    /// that one of them needs anyway.
    pub fn break_causes(&self, causes: &[&Cause]) -> Vec<Proposal> {
        // Nothing is edited because of a guess.
        let causes: Vec<&Cause> = causes.iter().copied().filter(|cause| !cause.rests_on_guess()).collect();
        let forced = self.forced_remedies(&causes);
        if forced.is_empty() { self.lift_cheapest_cuts(&causes) } else { forced }
    }

    /// For the causes that have just one cut, a remedy in a pod's spec, or a budget to relax.
    fn forced_remedies(&self, causes: &[&Cause]) -> Vec<Proposal> {
        let cluster = &self.engine.cluster;
        let only_cuts = causes.iter().filter(|cause| cause.cuts.len() == 1).flat_map(|cause| &cause.cuts[0]);
        let mut forced = self.lift(only_cuts, Harm::Stops);
        for cause in causes.iter().filter(|cause| cause.is_certain) {
            let mut candidates = startup::candidates(cluster, cause).into_iter();
            if let Some(proposal) = candidates.find(|proposal| self.goal.allows(proposal))
                && is_new(&proposal, &forced)
            {
                forced.push(proposal);
            }
        }
        for cause in causes.iter().filter(|cause| self.may_relax_budget(cause)) {
            if let Some(proposal) = disruption::relax_budget(cluster, cause)
                && self.goal.allows(&proposal)
                && !forced.contains(&proposal)
            {
                forced.push(proposal);
            }
        }
        forced
    }

    /// An application's budget is its owner's to change, unless they have asked about drains.
    fn may_relax_budget(&self, cause: &Cause) -> bool {
        let CauseKind::Budget(workload) = cause.kind else { return false };
        self.engine.cluster[workload].is_essential || self.goal.selection.named.contains(&Scenario::Drain)
    }

    /// Lifts the cheapest cut of each cause that has several; if no remedy helps there, the next cheapest.
    fn lift_cheapest_cuts(&self, causes: &[&Cause]) -> Vec<Proposal> {
        let with_choice = causes.iter().filter(|cause| cause.cuts.len() > 1);
        let choices: Vec<Vec<&[Block]>> = with_choice.map(|cause| self.cuts_by_price(cause)).collect();
        for rank in 0..choices.iter().map(Vec::len).max().unwrap_or(0) {
            let cuts = choices.iter().filter_map(|cuts| cuts.get(rank).copied());
            let proposals = self.lift(cuts.flatten(), Harm::Stops);
            if !proposals.is_empty() {
                return proposals;
            }
        }
        Vec::new()
    }

    /// The cheapest first, and last those that have no price.
    fn cuts_by_price<'b>(&self, cause: &'b Cause) -> Vec<&'b [Block]> {
        let mut cuts: Vec<&[Block]> = cause.cuts.iter().map(Vec::as_slice).collect();
        cuts.sort_by_cached_key(|cut| {
            let price = self.price(cut);
            (price.is_none(), price)
        });
        cuts
    }

    /// None if a gate of `cut` has no remedy. It goes by candidates, since only a chosen cut has to be confirmed.
    fn price(&self, cut: &[Block]) -> Option<Price> {
        let mut dearest = None;
        for problem in self.problems(cut, Harm::Stops) {
            let least = problem.candidates().next()?;
            dearest = dearest.max(Some(least.remedy.strategy()));
        }
        Some(Price { strategy: dearest?, blocks: cut.len() })
    }

    /// A rescue is for the writes that recovery needs, and the pod of an application is none of them.
    fn is_worth_lifting(&self, block: &Block) -> bool {
        self.goal.lasting || block.write.pod_of().is_none_or(|id| self.engine.cluster[id].is_essential)
    }

    fn problems<'b>(
        &self,
        blocks: impl IntoIterator<Item = &'b Block>,
        harm: Harm,
    ) -> impl Iterator<Item = Problem<'b>>
    where
        'a: 'b,
    {
        let mut by_gate: IndexMap<Gate, IndexMap<&Write, &Block>> = IndexMap::new();
        for block in blocks.into_iter().filter(|block| self.is_worth_lifting(block)) {
            by_gate.entry(block.gate).or_default().entry(&block.write).or_insert(block);
        }
        let Self { goal, input, engine, is_read_elsewhere, .. } = *self;
        by_gate.into_iter().map(move |(gate, blocks)| {
            let blocks = blocks.into_values().collect();
            Problem { goal, input, cluster: &engine.cluster, is_read_elsewhere, gate, blocks, harm }
        })
    }

    /// For each gate, the least remedy that lets some of its blocked writes through.
    fn lift<'b>(&self, blocks: impl IntoIterator<Item = &'b Block>, harm: Harm) -> Vec<Proposal>
    where
        'a: 'b,
    {
        let mut proposals: Vec<Proposal> = Vec::new();
        for proposal in self.problems(blocks, harm).filter_map(|problem| problem.least_remedy()) {
            match proposals.iter_mut().find(|other| other.changes == proposal.changes) {
                Some(same) => same.concerns.extend(proposal.concerns),
                None => proposals.push(proposal),
            }
        }
        proposals
    }
}

/// Whether none of `known` makes the same changes.
fn is_new(proposal: &Proposal, known: &[Proposal]) -> bool {
    known.iter().all(|other| other.changes != proposal.changes)
}
