//! One round of the planner: edits for the trouble that an analysis shows.

use indexmap::IndexMap;

use super::propose::Problem;
use super::protect::refuse_deletion;
use super::reorder::reorder;
use super::{Edit, Goal, Strategy};
use crate::cluster::{Cluster, Gate, Input};
use crate::recovery::{Block, Write};
use crate::scenario::Trial;

/// One version of the input, and the trials in which it does not recover.
#[derive(Clone, Copy)]
pub(super) struct Round<'a> {
    pub goal: &'a Goal,
    pub input: &'a Input,
    pub cluster: &'a Cluster,
    pub failed: &'a [Trial],
}

impl Round<'_> {
    /// Edits not yet `made`, for the gravest kind of trouble that has any. Those that exempt nothing go first.
    pub fn propose(&self, made: &[Edit]) -> Vec<Edit> {
        let selection = &self.goal.selection;
        let (optional, required): (Vec<&Trial>, Vec<&Trial>) =
            self.failed.iter().partition(|trial| selection.is_optional(trial.scenario));
        let retried = |is_named: bool| {
            let only_delayed = required.iter().filter(|trial| trial.causes.is_empty());
            let trials = only_delayed.filter(move |it| selection.named.contains(&it.scenario) == is_named);
            trials.flat_map(|trial| &trial.retries).filter_map(|retry| retry.block.as_ref())
        };
        // Failing open is too high a price for a warning that nobody asked about.
        let mut closed = self.goal.clone();
        closed.strategies.retain(|strategy| *strategy != Strategy::FailOpen);
        let gently = Round { goal: &closed, ..*self };

        let attempts: [&dyn Fn() -> Vec<Edit>; 5] = [
            &|| self.without_exemption(),
            &|| self.break_causes(&required),
            &|| self.lift(retried(true), true),
            &|| gently.break_causes(&optional),
            &|| gently.lift(retried(false), true),
        ];
        let is_new = |edit: &Edit| made.iter().all(|it| it.changes != edit.changes);
        let mut proposals = attempts.iter().map(|attempt| attempt().into_iter().filter(is_new).collect());
        proposals.find(|edits: &Vec<Edit>| !edits.is_empty()).unwrap_or_default()
    }

    fn without_exemption(&self) -> Vec<Edit> {
        let Self { goal, cluster, failed, .. } = *self;
        let mut edits = Vec::new();
        if goal.strategies.contains(&Strategy::Reorder) {
            edits.extend(reorder(cluster, failed));
        }
        let policy = Strategy::RefuseDeletion;
        if goal.strategies.contains(&policy) && goal.preferred.is_none_or(|preferred| preferred <= policy) {
            edits.extend(failed.iter().filter_map(|trial| refuse_deletion(cluster, trial)));
        }
        edits
    }

    fn break_causes(&self, trials: &[&Trial]) -> Vec<Edit> {
        let causes = || trials.iter().flat_map(|trial| &trial.causes);
        // A cycle through several backends may well end with the cut that one of them needs anyway.
        let only_cuts = causes().filter(|cause| cause.cuts.len() == 1).flat_map(|cause| &cause.cuts[0]);
        let forced = self.lift(only_cuts, false);
        if !forced.is_empty() {
            return forced;
        }
        let price = |cut: &[Block]| {
            let gravest = self.lift(cut, false).iter().map(|edit| edit.strategy).max()?;
            Some((gravest, cut.len()))
        };
        let cheapest = causes().filter(|cause| cause.cuts.len() > 1).filter_map(|cause| {
            cause.cuts.iter().filter_map(|cut| Some((price(cut)?, cut))).min_by_key(|(price, _)| *price)
        });
        self.lift(cheapest.flat_map(|(_, cut)| cut), false)
    }

    /// For each gate, the least edit that lets some of its blocked writes through.
    fn lift<'b>(&self, blocks: impl IntoIterator<Item = &'b Block>, only_delays: bool) -> Vec<Edit> {
        let mut by_gate: IndexMap<Gate, IndexMap<&Write, &Block>> = IndexMap::new();
        for block in blocks {
            by_gate.entry(block.gate).or_default().entry(&block.write).or_insert(block);
        }
        let Self { goal, input, cluster, .. } = *self;
        let mut edits: Vec<Edit> = Vec::new();
        for (gate, blocks) in by_gate {
            let blocks = blocks.into_values().collect();
            match (Problem { goal, input, cluster, gate, blocks, only_delays }).least_edit() {
                Some(edit) if let Some(same) = edits.iter_mut().find(|it| it.changes == edit.changes) => {
                    same.gates.extend(edit.gates)
                }
                edit => edits.extend(edit),
            }
        }
        edits
    }
}
