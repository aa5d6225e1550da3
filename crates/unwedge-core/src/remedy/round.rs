//! One round of the planner: remedies for the trouble that an analysis shows.

use indexmap::IndexMap;

use super::propose::Problem;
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

impl<'a> Round<'a> {
    /// Remedies not yet `made`, for the gravest kind of trouble that has any. Those that exempt nothing go first.
    pub fn propose(&self, made: &[Proposal]) -> Vec<Proposal> {
        let selection = &self.goal.selection;
        let causes = |wanted: &dyn Fn(Scenario, bool) -> bool| -> Vec<&'a Cause> {
            let each =
                self.failed.iter().flat_map(|trial| trial.causes.iter().map(|cause| (trial.scenario, cause)));
            each.filter(|(scenario, it)| wanted(*scenario, selection.tolerates(*scenario, it)))
                .map(|(_, it)| it)
                .collect()
        };
        let retried = |is_named: bool| {
            let only_delayed =
                self.failed.iter().filter(|it| it.causes.is_empty() && !selection.tolerates_all_of(it));
            let trials = only_delayed.filter(move |it| selection.named.contains(&it.scenario) == is_named);
            trials.flat_map(|trial| &trial.retries).filter_map(|retry| retry.block.as_ref())
        };
        // Failing open is too high a price for a warning that nobody asked about.
        let is_asked_for = self.goal.preferred == Some(Strategy::FailOpen);
        let closed =
            self.goal.clone().allowing(move |it| is_asked_for || it.strategy() != Strategy::FailOpen);
        let gently = Round { goal: &closed, ..*self };

        let attempts: [&dyn Fn() -> Vec<Proposal>; 8] = [
            &|| self.without_exemption(),
            &|| {
                self.break_causes(&causes(&|scenario, is_tolerated| {
                    !is_tolerated && scenario != Scenario::Drain
                }))
            },
            &|| {
                self.for_missed_workloads(
                    Scenario::Drain,
                    &[disruption::add_budget, disruption::keep_apart],
                    true,
                )
            },
            &|| self.break_causes(&causes(&|_, is_tolerated| !is_tolerated)),
            &|| {
                let replicas = self.for_missed_workloads(Scenario::Drain, &[disruption::add_replica], false);
                [replicas, self.for_missed_workloads(Scenario::Upgrade, &[disruption::roll_gradually], false)]
                    .concat()
            },
            &|| self.lift(retried(true), true),
            &|| gently.break_causes(&causes(&|_, is_tolerated| is_tolerated)),
            &|| gently.lift(retried(false), true),
        ];
        let is_new = |it: &Proposal| self.goal.allows(it) && made.iter().all(|old| old.changes != it.changes);
        let mut proposals = attempts.iter().map(|attempt| attempt().into_iter().filter(is_new).collect());
        proposals.find(|proposals: &Vec<Proposal>| !proposals.is_empty()).unwrap_or_default()
    }

    fn without_exemption(&self) -> Vec<Proposal> {
        let Self { goal, engine, failed, .. } = *self;
        let mut proposals = Vec::from_iter(reorder::reorder(&engine.cluster, failed));
        if goal.tries_early(Strategy::RefuseDeletion) {
            proposals.extend(failed.iter().filter_map(|trial| protect::refuse_deletion(engine, trial)));
        }
        proposals
    }

    /// For each workload that `scenario` takes away, the first of `remedies` that applies. An `early` one yields to
    /// a later kind that the caller prefers.
    fn for_missed_workloads(
        &self,
        scenario: Scenario,
        remedies: &[ForWorkload],
        early: bool,
    ) -> Vec<Proposal> {
        let (cluster, goal) = (&self.engine.cluster, self.goal);
        let trials =
            self.failed.iter().filter(|it| it.scenario == scenario && !goal.selection.tolerates_all_of(it));
        let for_one = |(id, concerns): (WorkloadId, Vec<_>)| {
            let each = remedies.iter().filter_map(|remedy| remedy(cluster, id));
            let mut proposals =
                each.map(|(remedy, changes)| Proposal::new(remedy, changes, concerns.clone()));
            proposals.find(|it| goal.allows(it) && (!early || goal.tries_early(it.remedy.strategy())))
        };
        disruption::missed_workloads(cluster, trials).into_iter().filter_map(for_one).collect()
    }

    pub fn break_causes(&self, causes: &[&Cause]) -> Vec<Proposal> {
        let cluster = &self.engine.cluster;
        // A cycle through several backends may well end with the cut that one of them needs anyway.
        let only_cuts = causes.iter().filter(|cause| cause.cuts.len() == 1).flat_map(|cause| &cause.cuts[0]);
        let mut forced = self.lift(only_cuts, false);
        for cause in causes.iter().filter(|cause| cause.is_certain) {
            let plain = startup::candidates(cluster, cause).into_iter().find(|it| self.goal.allows(it));
            forced.extend(plain.filter(|new| forced.iter().all(|old| old.changes != new.changes)));
        }
        // An application's budget is its owner's to change, unless they have asked about drains.
        let is_ours = |cause: &&&Cause| match cause.kind {
            CauseKind::Budget(id) => {
                cluster[id].is_essential || self.goal.selection.named.contains(&Scenario::Drain)
            }
            _ => false,
        };
        for relaxed in
            causes.iter().filter(is_ours).filter_map(|cause| disruption::relax_budget(cluster, cause))
        {
            forced.extend((!forced.contains(&relaxed) && self.goal.allows(&relaxed)).then_some(relaxed));
        }
        if !forced.is_empty() {
            return forced;
        }
        // A cut's price is that of its dearest gate. Only the cuts that are chosen have to be confirmed.
        let price = |cut: &[Block]| {
            let least =
                self.problems(cut, false).map(|it| it.candidates().next().map(|it| it.remedy.strategy()));
            Some((least.collect::<Option<Vec<_>>>()?.into_iter().max()?, cut.len()))
        };
        let choices = causes.iter().filter(|cause| cause.cuts.len() > 1).map(|cause| {
            let mut cuts: Vec<_> = cause.cuts.iter().map(|cut| (price(cut), cut)).collect();
            cuts.sort_by_key(|(price, _)| (price.is_none(), *price));
            cuts
        });
        let choices: Vec<_> = choices.collect();
        let ranks = 0..choices.iter().map(Vec::len).max().unwrap_or(0);
        let mut by_rank = ranks
            .map(|rank| self.lift(choices.iter().filter_map(|it| it.get(rank)).flat_map(|it| it.1), false));
        by_rank.find(|proposals| !proposals.is_empty()).unwrap_or_default()
    }

    fn problems<'b>(
        &self,
        blocks: impl IntoIterator<Item = &'b Block>,
        only_delays: bool,
    ) -> impl Iterator<Item = Problem<'b>>
    where
        'a: 'b,
    {
        let mut by_gate: IndexMap<Gate, IndexMap<&Write, &Block>> = IndexMap::new();
        // A rescue is for the writes that recovery needs, and the pod of an application is none of them.
        let is_application =
            |block: &&Block| block.write.pod_of().is_some_and(|id| !self.engine.cluster[id].is_essential);
        for block in blocks.into_iter().filter(|block| self.goal.lasting || !is_application(block)) {
            by_gate.entry(block.gate).or_default().entry(&block.write).or_insert(block);
        }
        let Self { goal, input, engine, is_read_elsewhere, .. } = *self;
        by_gate.into_iter().map(move |(gate, blocks)| {
            let blocks = blocks.into_values().collect();
            Problem { goal, input, cluster: &engine.cluster, is_read_elsewhere, gate, blocks, only_delays }
        })
    }

    /// For each gate, the least remedy that lets some of its blocked writes through.
    fn lift<'b>(&self, blocks: impl IntoIterator<Item = &'b Block>, only_delays: bool) -> Vec<Proposal>
    where
        'a: 'b,
    {
        let mut proposals: Vec<Proposal> = Vec::new();
        for proposal in self.problems(blocks, only_delays).filter_map(|problem| problem.least_remedy()) {
            match proposals.iter_mut().find(|other| other.changes == proposal.changes) {
                Some(same) => same.concerns.extend(proposal.concerns),
                None => proposals.push(proposal),
            }
        }
        proposals
    }
}
