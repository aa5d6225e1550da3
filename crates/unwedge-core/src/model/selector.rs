//! Label selectors.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

use super::Truth;
use crate::value::{FieldError, Path, Text, Value};

/// How a term tests its label.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum Operator {
    /// The label has one of the values.
    In,
    /// The label is absent, or has none of the values.
    NotIn,
    /// The label is present.
    Exists,
    /// The label is absent.
    DoesNotExist,
}

/// One requirement of a selector.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Term {
    /// The label's key.
    pub key: Text,
    /// The test.
    pub operator: Operator,
    /// What `In` and `NotIn` compare with.
    #[serde(default)]
    pub values: Vec<Text>,
    /// Where the term is written, from the selector.
    #[serde(skip)]
    pub path: Path,
}

/// A selector holds when all of its terms do, so an empty one always holds.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    /// `matchLabels`, then `matchExpressions`.
    pub terms: Vec<Term>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Written {
    match_labels: BTreeMap<Text, Text>,
    match_expressions: Vec<Term>,
}

impl Selector {
    /// Reads and validates the selector at `path` of `parent`.
    pub fn read(parent: &Value, path: &Path) -> Result<Self, FieldError> {
        let written: Written = parent.parse_at(path)?;
        let labels = written.match_labels.into_iter().map(|(key, value)| Term {
            path: Path::of("matchLabels").key(&key),
            key,
            operator: Operator::In,
            values: vec![value],
        });
        let expressions = written
            .match_expressions
            .into_iter()
            .enumerate()
            .map(|(at, term)| Term { path: Path::of("matchExpressions").index(at).key("key"), ..term });
        let terms: Vec<Term> = labels.chain(expressions).collect();
        match terms.iter().find_map(|term| Some((term, term.problem()?))) {
            Some((term, problem)) => Err(FieldError::new(path.join(&term.path), problem)),
            None => Ok(Self { terms }),
        }
    }

    /// Whether a map of labels is selected.
    pub fn matches(&self, labels: &Value) -> Truth {
        self.terms.iter().fold(Truth::Yes, |all, term| all.and(|| term.matches(labels)))
    }
}

impl Term {
    /// Whether a map of labels meets this term.
    pub fn matches(&self, labels: &Value) -> Truth {
        if let Value::Unknown(unknown) = labels {
            return Truth::Unknown(unknown.what.clone());
        }
        let label = labels.get(&self.key);
        let listed = || match label {
            None => Truth::No,
            Some(Value::Unknown(unknown)) => {
                let prefix = unknown.prefix.as_deref().unwrap_or_default();
                let possible = self.values.iter().any(|value| value.starts_with(prefix));
                if possible { Truth::Unknown(unknown.what.clone()) } else { Truth::No }
            }
            Some(known) => self.values.iter().any(|value| value == known.str()).into(),
        };
        match self.operator {
            Operator::In => listed(),
            Operator::NotIn => listed().negated(),
            Operator::Exists => label.is_some().into(),
            Operator::DoesNotExist => label.is_none().into(),
        }
    }

    /// Whether the term leaves something out, as opposed to asking for an opt-in.
    pub fn excludes(&self) -> bool {
        matches!(self.operator, Operator::NotIn | Operator::DoesNotExist)
    }

    fn problem(&self) -> Option<String> {
        let compares = matches!(self.operator, Operator::In | Operator::NotIn);
        if compares == self.values.is_empty() {
            return Some(format!(
                "operator {:?} {} values",
                self.operator,
                if compares { "needs" } else { "takes no" }
            ));
        }
        label_key_problem(&self.key)
            .or_else(|| self.values.iter().find_map(|value| label_value_problem(value)))
    }
}

impl fmt::Display for Term {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {:?}", self.key, self.operator)?;
        if self.values.is_empty() { Ok(()) } else { write!(formatter, " [{}]", self.values.join(", ")) }
    }
}

const NAME_RULE: &str =
    "at most 63 letters, digits, '-', '_' or '.', starting and ending with a letter or digit";

fn is_name(name: &str) -> bool {
    let alphanumeric = |letter: char| letter.is_ascii_alphanumeric();
    name.len() <= 63
        && name.starts_with(alphanumeric)
        && name.ends_with(alphanumeric)
        && name.chars().all(|letter| alphanumeric(letter) || "-_.".contains(letter))
}

/// Why Kubernetes would refuse this label key, if it would.
pub fn label_key_problem(key: &str) -> Option<String> {
    let is_dns_label =
        |part: &str| is_name(part) && !part.contains(|it: char| it == '_' || it.is_ascii_uppercase());
    let valid = match key.split_once('/') {
        Some((prefix, name)) => prefix.len() <= 253 && prefix.split('.').all(is_dns_label) && is_name(name),
        None => is_name(key),
    };
    (!valid).then(|| format!("{key:?} is not a label key: an optional DNS name and '/', then {NAME_RULE}"))
}

/// Why Kubernetes would refuse this label value, if it would.
pub fn label_value_problem(value: &str) -> Option<String> {
    (!value.is_empty() && !is_name(value)).then(|| format!("{value:?} is not a label value: {NAME_RULE}"))
}
