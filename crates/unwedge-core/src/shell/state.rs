//! The shell at one point, on one way through a script.

use std::rc::Rc;

use super::jobs::Job;
use super::{UNKNOWN, Variables};

/// Past this many ways, those that end alike are followed as one.
const MOST_WAYS: usize = 16;
/// A longer value is taken as unknown, or `A=$A$A` could grow without bound.
const LONGEST_VALUE: usize = 16 * 1024;

/// What a way is leaving.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Jump {
    /// This many loops.
    Break(u32),
    /// One less than this many loops, and the round of the next.
    Continue(u32),
    /// A function, or a file that is sourced.
    Return,
    /// The shell.
    Exit,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct State {
    pub variables: Rc<Variables>,
    /// `$0`.
    pub name: String,
    /// `$1` and those after it.
    pub arguments: Rc<[String]>,
    /// Whether the last command did. Any failure is taken as status 1.
    pub has_succeeded: bool,
    /// `set -e`.
    pub exits_on_error: bool,
    /// `set -o pipefail`.
    pub has_pipefail: bool,
    /// What a pipe or a redirection brings, if that is known.
    pub input: Option<String>,
    /// What has been printed, while a pipe or a substitution takes it.
    pub output: Option<String>,
    pub jobs: Vec<Job>,
    pub jump: Option<Jump>,
}

impl State {
    pub fn new(variables: Variables) -> Self {
        Self {
            variables: Rc::new(variables),
            name: UNKNOWN.into(),
            arguments: Rc::default(),
            has_succeeded: true,
            exits_on_error: false,
            has_pipefail: false,
            input: None,
            output: None,
            jobs: Vec::new(),
            jump: None,
        }
    }

    pub fn ending(self, has_succeeded: bool) -> Self {
        Self { has_succeeded, ..self }
    }

    /// Ends well or badly as `holds` says, and both ways if that is not known.
    pub fn deciding(self, holds: Option<bool>) -> Vec<Self> {
        match holds {
            Some(holds) => vec![self.ending(holds)],
            None => vec![self.clone().ending(true), self.ending(false)],
        }
    }

    pub fn jumping(self, jump: Jump) -> Self {
        Self { jump: Some(jump), ..self }
    }

    pub fn printing(mut self, text: &str) -> Self {
        self.output = self.output.map(|printed| bounded(printed + text));
        self
    }

    pub fn assign(&mut self, name: &str, value: String) {
        Rc::make_mut(&mut self.variables).insert(name.to_owned(), bounded(value));
    }

    /// Makes unknown each variable that `text` may name, as after `let i++` or `read line`.
    pub fn forget(&mut self, text: &str) {
        for name in
            text.split(|it| !is_name_letter(it)).filter(|it| it.starts_with(|it: char| !it.is_numeric()))
        {
            self.assign(name, UNKNOWN.into());
        }
    }

    /// The state of a parent shell once a child of its has ended in `child`.
    pub fn after(&self, child: Self) -> Self {
        Self { has_succeeded: child.has_succeeded, output: child.output, ..self.clone() }
    }

    /// Makes unknown what `other` has otherwise, so that this stands for both.
    pub fn absorb(&mut self, other: &Self) {
        let names = self.variables.keys().chain(other.variables.keys());
        let differing: Vec<String> =
            names.filter(|name| self.variables.get(*name) != other.variables.get(*name)).cloned().collect();
        for name in differing {
            self.assign(&name, UNKNOWN.into());
        }
        if self.arguments != other.arguments {
            self.arguments = [UNKNOWN.into()].into();
        }
        if self.output != other.output {
            self.output = Some(UNKNOWN.into());
        }
        if self.jobs != other.jobs {
            self.jobs.clear();
        }
        self.exits_on_error &= other.exits_on_error;
        self.has_pipefail &= other.has_pipefail;
    }
}

pub(super) fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn bounded(text: String) -> String {
    if text.len() > LONGEST_VALUE { UNKNOWN.into() } else { text }
}

/// `states` without twins, and merged if they are still too many.
pub(super) fn few(states: Vec<State>) -> Vec<State> {
    let mut distinct: Vec<State> = Vec::new();
    for state in states {
        if !distinct.contains(&state) {
            distinct.push(state);
        }
    }
    if distinct.len() > MOST_WAYS { merged(distinct) } else { distinct }
}

/// One state for each way to end.
pub(super) fn merged(states: Vec<State>) -> Vec<State> {
    let mut merged: Vec<State> = Vec::new();
    for state in states {
        match merged.iter_mut().find(|it| (it.has_succeeded, it.jump) == (state.has_succeeded, state.jump)) {
            Some(like) => like.absorb(&state),
            None => merged.push(state),
        }
    }
    merged
}
