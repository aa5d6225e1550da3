//! Gives each finding about a cause its own `fix`: the planner's edits for it, or else what a person can do.

use rustc_hash::FxHashSet;

use super::Finding;
use crate::event::Retry;
use crate::graph::Cause;
use crate::remedy::{Advice, Concern};
use crate::wording::Edit;

/// A finding that the planner may have edits for.
pub(super) struct Trouble<'a> {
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

pub(super) fn advised(troubles: Vec<Trouble<'_>>, planner: Option<&Advice<'_>>) -> Vec<Finding> {
    let known: FxHashSet<Concern> = troubles.iter().flat_map(|trouble| &trouble.concerns).cloned().collect();
    let line = |edit: Edit| format!("{} (gives up: {})", edit.summary, edit.gives_up);
    let advise = |Trouble { finding, concerns, causes, instruction, .. }: Trouble<'_>| {
        let cause = causes.first().copied();
        let proposals = planner.filter(|_| !concerns.is_empty()).map(|it| it.about(&concerns, &known, cause));
        let edits = proposals.into_iter().flatten().map(Edit::from).map(line);
        let lines: Vec<String> = finding.fix.iter().cloned().chain(edits).collect();
        Finding { fix: if lines.is_empty() { instruction } else { Some(lines.join("\n")) }, ..finding }
    };
    troubles.into_iter().map(advise).collect()
}
