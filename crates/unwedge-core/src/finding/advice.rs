//! Gives each finding about a cause its own `fix`: the planner's edits for it, or else what a person can do.

use rustc_hash::FxHashSet;

use super::Finding;
use crate::event::Retry;
use crate::graph::Cause;
use crate::remedy::{Concern, Proposal};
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
    pub fn advised(self, proposals: Vec<Proposal>) -> Finding {
        let Self { finding, instruction, .. } = self;
        let line = |edit: Edit| format!("{} (gives up: {})", edit.summary, edit.gives_up);
        let edits = proposals.into_iter().map(Edit::from).map(line);
        let lines: Vec<String> = finding.fix.iter().cloned().chain(edits).collect();
        Finding { fix: if lines.is_empty() { instruction } else { Some(lines.join("\n")) }, ..finding }
    }
}
