//! What takes the place of unknown values, and which of them a module can read at all.

use std::collections::{BTreeMap, BTreeSet};

use super::words::Words;
use crate::value::{Text, Unknown, Value};

/// How an unknown string usually ends: like the name of a Deployment's pod.
const USUAL_ENDING: &str = "7d9fbc6b5d-x2k4q";

/// With more strings to try than this, the ruling is unknown.
const MOST_GUESSES: usize = 64;

/// One way to fill in all unknown strings.
#[derive(Clone, Copy)]
pub(super) enum StandIn<'a> {
    /// Each goes on like this after what is known of it.
    Ending(&'a str),
    /// Each that can be this string is.
    Guess(&'a str),
}

impl StandIn<'_> {
    pub const USUAL: Self = Self::Ending(USUAL_ENDING);

    /// Any other unknown value becomes an empty map.
    pub fn fill(self, value: &Value) -> regorus::Value {
        match value {
            Value::Null => regorus::Value::Null,
            Value::Bool(flag) => (*flag).into(),
            Value::Int(number) => (*number).into(),
            Value::Float(number) => (*number).into(),
            Value::Text(text) => text.as_str().into(),
            Value::List(items) => items.iter().map(|item| self.fill(item)).collect::<Vec<_>>().into(),
            Value::Map(_) => self.entries(value).into(),
            Value::Unknown(unknown) => match (&unknown.prefix, self) {
                (None, _) => regorus::Value::new_object(),
                (Some(prefix), Self::Ending(ending)) => format!("{prefix}{ending}").into(),
                (Some(prefix), Self::Guess(guess)) if could_be(prefix, guess) => guess.into(),
                (Some(_), Self::Guess(_)) => Self::USUAL.fill(value),
            },
        }
    }

    /// A review has these fields even where they are null, and to Rego a null is not undefined.
    pub fn fill_review(self, review: &Value) -> regorus::Value {
        let mut entries = self.entries(review);
        for field in ["object", "oldObject", "namespaceObject"] {
            entries.entry(field.into()).or_insert(regorus::Value::Null);
        }
        entries.into()
    }

    fn entries(self, map: &Value) -> BTreeMap<regorus::Value, regorus::Value> {
        let present = map.entries().iter().filter(|(_, value)| !value.is_null());
        present.map(|(key, value)| (key.as_str().into(), self.fill(value))).collect()
    }
}

fn could_be(prefix: &str, guess: &str) -> bool {
    guess.len() > prefix.len() && guess.starts_with(prefix)
}

/// A message, with `*` for the part of a name that is not known.
pub(super) fn without_stand_in(message: &str) -> Text {
    message.replace(USUAL_ENDING, "*").into()
}

/// The unknown values of a review that a module can read.
pub(super) struct Survey<'a> {
    code: &'a Words,
    parameters: &'a Words,
    /// The first for which nothing can stand in.
    opaque: Option<&'a Unknown>,
    /// The first string.
    string: Option<&'a Unknown>,
    /// The module's and the parameters' own strings that an unknown one could be.
    guesses: BTreeSet<&'a str>,
}

impl<'a> Survey<'a> {
    pub fn of(review: &'a Value, code: &'a Words, parameters: &'a Words) -> Self {
        let mut survey = Self { code, parameters, opaque: None, string: None, guesses: BTreeSet::new() };
        survey.visit("review", review);
        survey
    }

    /// What the answer depends on, given a test of whether a stand-in gets the same answer as the usual one.
    pub fn doubt(&self, agrees: impl Fn(StandIn<'a>) -> bool) -> Option<Text> {
        if let Some(opaque) = self.opaque {
            return Some(opaque.what.clone());
        }
        let string = self.string?;
        let endings = ["0", "bcdfg"].map(StandIn::Ending);
        let mut stand_ins = endings.into_iter().chain(self.guesses.iter().copied().map(StandIn::Guess));
        (self.guesses.len() > MOST_GUESSES || !stand_ins.all(agrees)).then(|| string.what.clone())
    }

    /// Looks through `value`, which the module can reach as `field`.
    fn visit(&mut self, field: &str, value: &'a Value) {
        match value {
            Value::Unknown(unknown) => self.add(unknown),
            Value::List(items) => items.iter().for_each(|item| self.visit(field, item)),
            _ => {
                self.opaque = self.opaque.or(value.other_keys());
                value.entries().iter().for_each(|(key, value)| self.visit_entry(field, key, value));
            }
        }
    }

    fn visit_entry(&mut self, parent: &str, key: &str, value: &'a Value) {
        let is_named = match (parent, key) {
            // Nearly every module names some `name`, and each stand-in costs an evaluation.
            ("review", "name") => self.code.reads_request_name,
            // These keys are looped over.
            ("annotations" | "data", _) => true,
            _ => self.code.names(key) || self.parameters.names(key),
        };
        match value {
            _ if is_named => self.visit(key, value),
            // So are labels. One that a controller makes up is no word of the policy's, so there is nothing to guess.
            Value::Unknown(unknown) if parent == "labels" => self.string = self.string.or(Some(unknown)),
            _ => {}
        }
    }

    fn add(&mut self, unknown: &'a Unknown) {
        let Some(prefix) = &unknown.prefix else {
            self.opaque = self.opaque.or(Some(unknown));
            return;
        };
        self.string = self.string.or(Some(unknown));
        let strings = self.code.strings.iter().chain(&self.parameters.strings);
        self.guesses.extend(strings.map(Text::as_str).filter(|guess| could_be(prefix, guess)));
    }
}
