//! One run of a rule. Where a test reads an unknown value the rule is run both ways, so its logic needs only yes and no.

use std::cell::{Cell, RefCell};

use crate::cluster::Ruling;
use crate::model::Truth;
use crate::value::{Text, Unknown, Value};

/// A rule whose unknown tests allow more runs than this is not settled.
const MOST_RUNS: usize = 128;

/// Bounds the work of all runs of one rule on one request.
const MOST_STEPS: usize = 1_000_000;

/// Why a rule comes to no answer of its own.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Stop {
    /// A path names this key, which its map does not have. Some operators forgive that; otherwise it is an error.
    NoSuchKey(Text),
    /// Kyverno reports this error too.
    Error(Text),
    /// It depends on this value.
    Unknown(Text),
    /// It is not evaluated, for this reason.
    NotEvaluated(Text),
}

#[derive(Default)]
pub(super) struct Run {
    /// The answer that each unknown test gets, in the order in which they come up.
    answers: RefCell<Vec<bool>>,
    asked: Cell<usize>,
    last_doubt: RefCell<Text>,
    steps: Cell<usize>,
}

impl Run {
    /// The ruling that `rule` gives however its unknown tests come out.
    pub fn settle(rule: impl Fn(&Run) -> Ruling) -> Ruling {
        let run = Self::default();
        let first = rule(&run);
        for _ in 0..MOST_RUNS {
            if !run.turn_to_next_answers() {
                return first;
            }
            match (&first, rule(&run)) {
                (Ruling::Denies(_), Ruling::Denies(_)) => {}
                (Ruling::Passes, other @ Ruling::NotEvaluated(_)) => return run.unless_another(other, rule),
                (Ruling::NotEvaluated(_), Ruling::Passes) => {}
                (first, other) if *first == other => {}
                _ => break,
            }
        }
        Ruling::Unknown(run.last_doubt.take())
    }

    /// `ruling`, if none of the runs that are left denies or changes anything.
    fn unless_another(&self, ruling: Ruling, rule: impl Fn(&Run) -> Ruling) -> Ruling {
        for _ in 0..MOST_RUNS {
            if !self.turn_to_next_answers() {
                return ruling;
            }
            if !matches!(rule(self), Ruling::Passes | Ruling::NotEvaluated(_)) {
                break;
            }
        }
        Ruling::Unknown(self.last_doubt.take())
    }

    /// Turns the last yes into a no. Says whether there was one.
    fn turn_to_next_answers(&self) -> bool {
        let mut answers = self.answers.borrow_mut();
        let Some(last_yes) = answers.iter().rposition(|answer| *answer) else { return false };
        answers.truncate(last_yes);
        answers.push(false);
        self.asked.set(0);
        true
    }

    /// Whether `truth` holds in this run.
    pub fn holds(&self, truth: Truth) -> bool {
        let Truth::Unknown(what) = truth else { return truth == Truth::Yes };
        let (mut answers, at) = (self.answers.borrow_mut(), self.asked.replace(self.asked.get() + 1));
        if at == answers.len() {
            answers.push(true);
        }
        self.last_doubt.replace(what);
        answers[at]
    }

    /// The answer to a test of which nothing is known but that it reads `unknown`.
    pub fn either(&self, unknown: &Unknown) -> bool {
        self.holds(Truth::Unknown(unknown.what.clone()))
    }

    /// The value of `key`, if `map` has it in this run.
    pub fn field(&self, map: &Value, key: &str) -> Option<Value> {
        let unknown = match (map, map.get(key)) {
            (_, Some(Value::Null)) if map.other_keys().is_some() => return None,
            (_, Some(value)) => return Some(value.clone()),
            (Value::Unknown(unknown), _) if unknown.prefix.is_none() => unknown,
            _ => map.other_keys()?,
        };
        self.either(unknown).then(|| Value::opaque(&unknown.what))
    }

    pub fn spend(&self, steps: usize) -> Result<(), Stop> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() > MOST_STEPS {
            Err(Stop::NotEvaluated("it runs too long".into()))
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::Denial;

    #[test]
    fn settles_only_what_all_runs_agree_on() {
        let doubt = |run: &Run, what: &str| run.holds(Truth::Unknown(what.into()));
        let denies_if = |holds: bool| if holds { Ruling::Denies(Denial::default()) } else { Ruling::Passes };
        assert_eq!(Run::settle(|run| denies_if(doubt(run, "a") && run.holds(Truth::No))), Ruling::Passes);
        assert_eq!(Run::settle(|run| denies_if(doubt(run, "a") || run.holds(Truth::Yes))), denies_if(true));
        assert_eq!(
            Run::settle(|run| denies_if(doubt(run, "a") || doubt(run, "b"))),
            Ruling::Unknown("b".into())
        );
        let endless = |run: &Run| denies_if((0..20).filter(|_| doubt(run, "a")).count() == 0);
        assert_eq!(Run::settle(endless), Ruling::Unknown("a".into()));
    }
}
