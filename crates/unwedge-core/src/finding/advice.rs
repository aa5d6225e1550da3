//! Gives each finding about a cause its own `fix`: the planner's edits for it, or else what a person can do.

use rustc_hash::FxHashSet;

use super::Finding;
use crate::cluster::{Cluster, Gate};
use crate::event::Retry;
use crate::graph::Cause;
use crate::remedy::{Concern, Proposal, Remedy};
use crate::wording::Edit;

/// A finding that the planner may have edits for.
pub(crate) struct Trouble<'a> {
    /// Its `fix` holds in any case.
    pub finding: Finding,
    /// What is in the way.
    pub concerns: FxHashSet<Concern>,
    /// Its cause, in each trial that it shows in; none if a second try ends the trouble.
    pub causes: Vec<&'a Cause>,
    /// The writes that need that second try.
    pub retries: Vec<&'a Retry>,
    /// What to do if there is no edit.
    pub instruction: Option<String>,
}

impl Trouble<'_> {
    /// Its finding, with what the planner proposes for it.
    pub fn advised(self, cluster: &Cluster, proposals: Vec<Proposal>) -> Finding {
        let Self { finding, instruction, causes, .. } = self;
        let line = |edit: Edit| format!("{} (gives up: {})", instruction_for(cluster, &edit), edit.gives_up);
        let edits = proposals.into_iter().map(Edit::from).map(line);
        let mut lines: Vec<String> = finding.fix.iter().cloned().chain(edits).collect();
        // An exception is for essential workloads only, so an application that the same rule denies is still to be changed.
        let denial =
            causes.first().and_then(|it| it.blocks.last()).filter(|it| matches!(it.gate, Gate::Rule(_)));
        if denial.and_then(|it| it.write.pod_of()).is_some_and(|id| !cluster[id].is_essential) {
            lines.extend(instruction.clone());
        }
        Finding { fix: if lines.is_empty() { instruction } else { Some(lines.join("\n")) }, ..finding }
    }
}

/// Whoever installs a chart sets its values, and never sees the flag or the variable that they lead to.
fn instruction_for(cluster: &Cluster, edit: &Edit) -> String {
    let is_from_chart = edit.changes.iter().any(|change| cluster.is_from_chart(change.object()));
    match (edit.helm_value.as_ref().filter(|_| is_from_chart), &edit.remedy) {
        (Some(name), Remedy::Setting { .. }) if name.contains('=') => format!("set the chart's value {name}"),
        (Some(name), Remedy::Setting { value, .. }) => format!("set the chart's value {name} to {value}"),
        _ => edit.summary.clone(),
    }
}
