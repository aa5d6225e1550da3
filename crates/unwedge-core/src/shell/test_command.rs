//! `test`, `[` and `[[`. An answer is none where the script does not settle it, as for any test of a file.

use brush_parser::ast::{BinaryPredicate, ExtendedTestExpr, UnaryPredicate};
use regex::Regex;

use super::state::State;
use super::{Ends, HIDDEN, Shell, UNKNOWN, Unsettled, is_known, pattern};

/// A longer test is not tried.
const MOST_WORDS: usize = 32;

fn of_words(words: &[&str]) -> Option<bool> {
    let around = |operator| {
        let at = words.iter().position(|word| *word == operator).filter(|_| words.len() > 3)?;
        Some((of_words(&words[..at]), of_words(&words[at + 1..])))
    };
    if let Some((left, right)) = around("-o") {
        return either(left, right);
    }
    if let Some((left, right)) = around("-a") {
        return both(left, right);
    }
    match *words {
        [] => Some(false),
        [text] | ["-n", text] => has_text(text),
        ["-z", text] => has_text(text).map(|it| !it),
        ["!", ref rest @ ..] => of_words(rest).map(|it| !it),
        [left, operator, right] => compares(left, operator, right),
        // An empty variable without quotes leaves `[ = 200 ]`, which is an error.
        ["=" | "==" | "!=" | "-eq" | "-ne", _] => Some(false),
        _ => None,
    }
}

fn has_text(text: &str) -> Option<bool> {
    let has_known_part = text.contains(|letter| letter != UNKNOWN && letter != HIDDEN);
    (has_known_part || text.is_empty()).then_some(has_known_part)
}

fn compares(left: &str, operator: &str, right: &str) -> Option<bool> {
    if !is_known(left) || !is_known(right) {
        return None;
    }
    match operator {
        "=" | "==" => return Some(left == right),
        "!=" => return Some(left != right),
        _ => {}
    }
    // A client that gets no answer leaves an empty text here, and curl a status of 000.
    let number = |text: &str| if text.is_empty() { Some(0) } else { text.trim().parse::<i64>().ok() };
    let order = number(left)?.cmp(&number(right)?);
    match operator {
        "-eq" => Some(order.is_eq()),
        "-ne" => Some(order.is_ne()),
        "-lt" => Some(order.is_lt()),
        "-le" => Some(order.is_le()),
        "-gt" => Some(order.is_gt()),
        "-ge" => Some(order.is_ge()),
        _ => None,
    }
}

fn both(left: Option<bool>, right: Option<bool>) -> Option<bool> {
    match (left, right) {
        (Some(false), _) | (_, Some(false)) => Some(false),
        _ => left.and(right),
    }
}

fn either(left: Option<bool>, right: Option<bool>) -> Option<bool> {
    both(left.map(|it| !it), right.map(|it| !it)).map(|it| !it)
}

impl Shell<'_> {
    /// Whether `test` succeeds with these arguments.
    pub(super) fn test(&mut self, arguments: &[String]) -> Option<bool> {
        let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
        for pair in words.windows(2) {
            self.counters.note_comparison(pair[0], pair[1]);
        }
        if words.len() > MOST_WORDS { None } else { of_words(&words) }
    }

    pub(super) fn run_extended_test(&mut self, mut state: State, test: &ExtendedTestExpr) -> Ends {
        let holds = self.evaluate(&mut state, test)?;
        Ok(state.deciding(holds))
    }

    fn evaluate(&mut self, state: &mut State, test: &ExtendedTestExpr) -> Result<Option<bool>, Unsettled> {
        self.take_step()?;
        Ok(match test {
            ExtendedTestExpr::And(left, right) => {
                both(self.evaluate(state, left)?, self.evaluate(state, right)?)
            }
            ExtendedTestExpr::Or(left, right) => {
                either(self.evaluate(state, left)?, self.evaluate(state, right)?)
            }
            ExtendedTestExpr::Not(inner) => self.evaluate(state, inner)?.map(|it| !it),
            ExtendedTestExpr::Parenthesized(inner) => self.evaluate(state, inner)?,
            ExtendedTestExpr::UnaryTest(predicate, word) => {
                let has_text = self.expand_whole(state, &word.value)?.and_then(|it| has_text(&it));
                match predicate {
                    UnaryPredicate::StringHasNonZeroLength => has_text,
                    UnaryPredicate::StringHasZeroLength => has_text.map(|it| !it),
                    _ => None,
                }
            }
            ExtendedTestExpr::BinaryTest(predicate, left, right) => {
                let left = self.expand_whole(state, &left.value)?;
                let both = left.zip(self.expand_whole(state, &right.value)?);
                both.and_then(|(left, right)| match predicate {
                    BinaryPredicate::StringExactlyMatchesPattern => pattern::matches(&right, &left),
                    BinaryPredicate::StringDoesNotExactlyMatchPattern => {
                        pattern::matches(&right, &left).map(|it| !it)
                    }
                    BinaryPredicate::StringContainsSubstring => {
                        (is_known(&left) && is_known(&right)).then(|| left.contains(&right))
                    }
                    BinaryPredicate::StringMatchesRegex if is_known(&left) && is_known(&right) => {
                        Some(Regex::new(&right).ok()?.is_match(&left))
                    }
                    other => self.test(&[left, other.to_string(), right]),
                })
            }
        })
    }
}
