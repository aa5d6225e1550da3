//! Lays a pattern over an object: <https://kyverno.io/docs/policy-types/cluster-policy/validate/#anchors>

use super::run::Run;
use super::scalars;
use super::wildcard::{fits, has_wildcard};
use crate::value::{Path, Step, Text, Value};

/// What the marks around a key make of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Anchor {
    /// `(key)`: its siblings apply only if it matches.
    Condition,
    /// `=(key)`: it has to match only if it is there.
    Equality,
    /// `X(key)`: it must not be there.
    Negation,
    /// `^(key)`: one item of the list has to match.
    Existence,
    /// `<(key)`: the whole pattern applies only if it matches.
    Global,
    /// `+(key)`: a mutation sets it only if it is absent.
    AddIfAbsent,
}

/// The anchor of a key, and the key without it.
pub(super) fn anchor_of(written: &str) -> (Option<Anchor>, &str) {
    let parts =
        written.trim().strip_suffix(')').and_then(|it| it.split_once('(')).filter(|(_, key)| !key.is_empty());
    let anchor = match parts {
        Some(("", _)) => Anchor::Condition,
        Some(("=", _)) => Anchor::Equality,
        Some(("X", _)) => Anchor::Negation,
        Some(("^", _)) => Anchor::Existence,
        Some(("<", _)) => Anchor::Global,
        Some(("+", _)) => Anchor::AddIfAbsent,
        _ => return (None, written),
    };
    (Some(anchor), parts.map_or(written, |(_, key)| key))
}

/// Whether some key within `pattern` has an anchor that passes `test`.
pub(super) fn has_anchor(pattern: &Value, test: fn(Anchor) -> bool) -> bool {
    pattern.items().iter().any(|item| has_anchor(item, test))
        || pattern
            .entries()
            .iter()
            .any(|(key, value)| anchor_of(key).0.is_some_and(test) || has_anchor(value, test))
}

/// Why an object does not pass a pattern.
#[derive(Debug)]
pub(super) enum Miss {
    /// A condition of the map that is being compared does not hold.
    ConditionHere,
    /// All that a part asks for is under conditions that do not hold.
    ConditionsWithin,
    /// It differs here. The steps go from the inside out.
    Differs(Vec<Step>),
}

impl Miss {
    /// The field at which the object differs; none if the pattern does not apply to it.
    pub fn field(self) -> Option<Path> {
        if let Self::Differs(steps) = self { Some(Path(steps.into_iter().rev().collect())) } else { None }
    }

    fn under(mut self, step: impl FnOnce() -> Step) -> Self {
        if let Self::Differs(steps) = &mut self {
            steps.push(step());
        }
        self
    }
}

const DIFFERS: Result<(), Miss> = Err(Miss::Differs(Vec::new()));

pub(super) fn compare(run: &Run, value: &Value, pattern: &Value) -> Result<(), Miss> {
    match (pattern, value) {
        (Value::Map(_) | Value::List(_), Value::Unknown(unknown)) if unknown.prefix.is_none() => {
            let is_conditional = has_anchor(pattern, |it| matches!(it, Anchor::Condition | Anchor::Global));
            match () {
                _ if run.either(unknown) => Ok(()),
                _ if is_conditional && run.either(unknown) => Err(Miss::ConditionsWithin),
                _ => DIFFERS,
            }
        }
        (Value::Map(_), Value::Map(_)) => compare_maps(run, value, &with_keys_of(value, pattern)),
        (Value::List(patterns), Value::List(items)) => compare_lists(run, items, patterns),
        (Value::Map(_) | Value::List(_), _) => DIFFERS,
        (leaf, Value::List(items)) if items.iter().all(|item| run.holds(scalars::matches(item, leaf))) => {
            Ok(())
        }
        (_, Value::List(_)) => DIFFERS,
        (leaf, _) if run.holds(scalars::matches(value, leaf)) => Ok(()),
        _ => DIFFERS,
    }
}

fn compare_maps(run: &Run, map: &Value, pattern: &Value) -> Result<(), Miss> {
    let is_anchored = |key: &str| anchor_of(key).0.is_some_and(|it| it < Anchor::Global);
    let (mut anchored, mut others): (Vec<_>, Vec<_>) =
        pattern.entries().iter().partition(|(key, _)| is_anchored(key));
    anchored.sort_by_key(|(key, _)| key);
    let (mut has_applied, mut has_skipped, mut fails_condition) = (false, false, false);
    for (key, wanted) in anchored {
        match compare_entry(run, map, key, wanted) {
            Ok(()) => has_applied = true,
            Err(Miss::ConditionHere) => fails_condition = true,
            Err(Miss::ConditionsWithin) => has_skipped = true,
            Err(_) if fails_condition => {}
            differs => return differs,
        }
    }
    if fails_condition || (has_skipped && !has_applied) {
        return Err(Miss::ConditionsWithin);
    }
    // Parts with anchors go first, last key first, so that a condition can spare the rest.
    others.sort_by_key(|(key, _)| key);
    let goes_first = |(key, value): &&(Text, Value)| {
        anchor_of(key).0 == Some(Anchor::Global) || has_anchor(value, |it| it != Anchor::AddIfAbsent)
    };
    let (first, rest): (Vec<_>, Vec<_>) = others.into_iter().partition(goes_first);
    first.into_iter().rev().chain(rest).try_for_each(|(key, wanted)| compare_entry(run, map, key, wanted))
}

fn compare_entry(run: &Run, map: &Value, written: &str, wanted: &Value) -> Result<(), Miss> {
    let (anchor, key) = anchor_of(written);
    let result = match (anchor, run.field(map, key)) {
        (Some(Anchor::Condition), None) => Err(Miss::ConditionHere),
        (Some(Anchor::Condition | Anchor::Global), Some(value)) => {
            compare(run, &value, wanted).map_err(|_| Miss::ConditionHere)
        }
        (Some(Anchor::Negation), Some(_)) => DIFFERS,
        (Some(Anchor::Existence), Some(Value::Unknown(unknown))) if run.either(&unknown) => Ok(()),
        (Some(Anchor::Existence), Some(list)) => {
            let is_met = |pattern| list.items().iter().any(|item| compare(run, item, pattern).is_ok());
            if matches!(wanted, Value::List(patterns) if patterns.iter().all(is_met)) {
                Ok(())
            } else {
                DIFFERS
            }
        }
        (Some(Anchor::Equality), Some(value)) => compare(run, &value, wanted),
        (Some(Anchor::AddIfAbsent), _) => compare(run, &Value::Null, wanted),
        (Some(_), None) => Ok(()),
        (None, value) if wanted.str() == "*" => {
            if value.is_some_and(|it| !it.is_null()) {
                Ok(())
            } else {
                DIFFERS
            }
        }
        (None, value) => compare(run, &value.unwrap_or_default(), wanted),
    };
    result.map_err(|miss| miss.under(|| Step::Key(key.into())))
}

/// Each item has to pass the first pattern. Only lists of lists are compared item by item.
fn compare_lists(run: &Run, items: &[Value], patterns: &[Value]) -> Result<(), Miss> {
    let pairs: Vec<(&Value, &Value)> = match patterns.first() {
        None => return DIFFERS,
        Some(Value::List(_)) if items.len() < patterns.len() => return DIFFERS,
        Some(Value::List(_)) => items.iter().zip(patterns).collect(),
        Some(first) => items.iter().map(|item| (item, first)).collect(),
    };
    let mut has_applied = pairs.is_empty();
    for (at, (item, pattern)) in pairs.into_iter().enumerate() {
        match compare(run, item, pattern) {
            Ok(()) => has_applied = true,
            Err(miss @ Miss::Differs(_)) => return Err(miss.under(|| Step::Index(at))),
            Err(_) => {}
        }
    }
    if has_applied { Ok(()) } else { Err(Miss::ConditionsWithin) }
}

/// Among labels and annotations, a key with a wildcard stands for one key of the object that fits it.
fn with_keys_of(object: &Value, pattern: &Value) -> Value {
    fn entry<'a>(map: &'a Value, key: &str) -> Option<&'a (Text, Value)> {
        map.entries().iter().find(|(written, _)| anchor_of(written).1 == key)
    }
    let Some((metadata_key, metadata)) = entry(pattern, "metadata") else { return pattern.clone() };
    let mut pattern = pattern.clone();
    for field in ["labels", "annotations"] {
        let Some((field_key, wanted)) = entry(metadata, field) else { continue };
        if !wanted.entries().iter().any(|(key, _)| has_wildcard(key)) {
            continue;
        }
        let present = object["metadata"][field].entries();
        let resolved = wanted.entries().iter().map(|(written, value)| {
            let key = anchor_of(written).1;
            let fitting = present.iter().find(|(name, _)| fits(key, name));
            (
                fitting.map_or(written.clone(), |(name, _)| written.replacen(key, name, 1).into()),
                value.clone(),
            )
        });
        pattern = pattern
            .with_at(&Path::default().key(metadata_key).key(field_key), Value::Map(resolved.collect()));
    }
    pattern
}
