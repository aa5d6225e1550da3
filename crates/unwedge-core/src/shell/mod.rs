//! Follows a command through the shell scripts that it runs, without running anything.
//!
//! A test that the script does not settle is followed both ways, so the answer is every way in which the command can
//! end. The caller says what each program does. With `nc` failing, `until nc db 1; do :; done` has no end at all, and
//! `nc db 1 || true` ends well.

mod builtins;
mod commands;
mod control;
mod counters;
mod expansion;
mod jobs;
mod pattern;
mod state;
mod syntax;
mod test_command;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::rc::Rc;

use brush_parser::ast::FunctionBody;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::commands::program_name;
use self::counters::Counters;
use self::state::State;

/// Stands in a text for a part that only a run would show, such as the output of `date`.
pub const UNKNOWN: char = '\u{E000}';
/// Stands in a text for a part that is set, but not shown, such as a Secret's value.
pub const HIDDEN: char = '\u{E001}';

/// After this many steps a script counts as unsettled.
const MOST_STEPS: u32 = 20_000;
/// Functions, scripts and substitutions may nest this deep.
const MOST_CALLS: u32 = 12;

/// Whether all of `text` is known.
pub fn is_known(text: &str) -> bool {
    !text.contains([UNKNOWN, HIDDEN])
}

/// Variables by name.
pub type Variables = BTreeMap<String, String>;

/// What a command starts with.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// The variables that are set.
    pub variables: Variables,
    /// Whether others may be set from a source that is not shown.
    pub has_hidden_variables: bool,
}

/// What a program that is no part of the shell does.
#[derive(Clone, Debug, PartialEq)]
pub enum Behaviour {
    /// It may print anything, and succeed or fail.
    Unknown,
    /// It prints nothing, and fails.
    Fails,
    /// It prints this, and fails.
    FailsPrinting(String),
    /// It prints nothing, and may succeed or fail.
    Silent,
    /// It runs this command in its place.
    Runs(Vec<String>),
}

/// The container in which a command runs.
pub trait Machine {
    /// The content of the file at `path`, if that is known.
    fn file(&mut self, path: &str) -> Option<String>;
    /// What the program does that `words` start with.
    fn run(&mut self, words: &[String], variables: &Variables) -> Behaviour;
    /// What comes of bash's `/dev/tcp/HOST/PORT`.
    fn connect(&mut self, host: &str, port: &str) -> Behaviour;
}

/// How a command can end.
#[derive(Clone, Debug, PartialEq)]
pub struct Ending {
    /// Whether some way through it ends with status 0.
    pub can_succeed: bool,
    /// Whether some way starts a command with `&`.
    pub runs_in_background: bool,
    /// The body of each loop that some way enters, and none leaves.
    pub endless_loops: Vec<String>,
}

/// How `command` can end; none if a script in it cannot be followed.
pub fn follow(command: &[String], environment: &Environment, machine: &mut dyn Machine) -> Option<Ending> {
    let mut shell = Shell {
        machine,
        has_hidden_variables: environment.has_hidden_variables,
        functions: FxHashMap::default(),
        assigned: FxHashSet::default(),
        counters: Counters::default(),
        copies: FxHashMap::default(),
        is_tested: false,
        substitution_fails: false,
        runs_in_background: false,
        endless_loops: Vec::new(),
        steps: 0,
        calls: 0,
    };
    let ends = shell.run_words(State::new(environment.variables.clone()), command).ok()?;
    let can_succeed = ends.iter().any(|state| state.has_succeeded);
    Some(Ending {
        can_succeed,
        runs_in_background: shell.runs_in_background,
        endless_loops: shell.endless_loops,
    })
}

/// A script does not parse, passes a limit, or does something that is not followed, such as `kill`.
struct Unsettled;

/// Each state that a command can leave the shell in. There is none if it never ends.
type Ends = Result<Vec<State>, Unsettled>;

/// What all ways through a script share.
struct Shell<'a> {
    machine: &'a mut dyn Machine,
    has_hidden_variables: bool,
    functions: FxHashMap<String, Rc<FunctionBody>>,
    /// The variables that some script sets, and that so are not expected from the image.
    assigned: FxHashSet<String>,
    counters: Counters,
    /// The content of each file that `cp` has made of a known one.
    copies: FxHashMap<String, String>,
    /// Whether the command at hand is a condition, whose failure `set -e` ignores.
    is_tested: bool,
    /// Whether the last `$(…)` surely failed, which makes an assignment fail.
    substitution_fails: bool,
    runs_in_background: bool,
    endless_loops: Vec<String>,
    steps: u32,
    calls: u32,
}

impl Shell<'_> {
    fn take_step(&mut self) -> Result<(), Unsettled> {
        self.steps += 1;
        if self.steps > MOST_STEPS { Err(Unsettled) } else { Ok(()) }
    }

    /// Runs `body` one call deeper.
    fn nested(&mut self, body: impl FnOnce(&mut Self) -> Ends) -> Ends {
        if self.calls == MOST_CALLS {
            return Err(Unsettled);
        }
        self.calls += 1;
        let ends = body(self);
        self.calls -= 1;
        ends
    }

    /// Runs `body` as a condition, or as none.
    fn with_tested(&mut self, is_tested: bool, body: impl FnOnce(&mut Self) -> Ends) -> Ends {
        let outer = std::mem::replace(&mut self.is_tested, is_tested);
        let ends = body(self);
        self.is_tested = outer;
        ends
    }

    /// Runs `step` from each of `states` that is not on its way out of a loop, a function or the script.
    fn then(&mut self, states: Vec<State>, mut step: impl FnMut(&mut Self, State) -> Ends) -> Ends {
        let mut ends = Vec::new();
        for state in states {
            if state.jump.is_some() {
                ends.push(state);
            } else {
                self.take_step()?;
                ends.extend(step(self, state)?);
            }
        }
        Ok(state::few(ends))
    }
}
