//! Compares one value with one leaf of a pattern, such as `>=100Mi & <1Gi` or `!*:latest`:
//! <https://kyverno.io/docs/policy-types/cluster-policy/validate/#operators>

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;

use super::jmespath::{number, scalar_text};
use super::wildcard::{fits, value_fits};
use crate::model::{Quantity, Truth};
use crate::value::Value;

/// `1-10`, or `1!-10` for all outside it.
static RANGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^([-+]?[0-9]+(?:\.[0-9]+)?[A-Za-z]*)(!?)-([-+]?[0-9]+(?:\.[0-9]+)?[A-Za-z]*)$")
        .expect("the pattern is valid")
});

const UNITS: [(&str, f64); 7] =
    [("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];

/// The seconds of a duration in Go's notation, such as `1h30m`.
pub(super) fn seconds(text: &str) -> Option<f64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0.0);
    }
    let mut total = None;
    while !rest.is_empty() {
        let (amount, after) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit() && it != '.')?);
        let (unit, size) = UNITS.iter().find(|(unit, _)| after.starts_with(unit))?;
        total = Some(total.unwrap_or(0.0) + amount.parse::<f64>().ok()? * size);
        rest = &after[unit.len()..];
    }
    total.map(|total| if text.starts_with('-') { -total } else { total })
}

pub(super) fn is_range(text: &str) -> bool {
    text.contains('-') && RANGE.captures(text).is_some_and(|parts| parts[2].is_empty())
}

/// Whether `value` is as `leaf` asks.
pub(super) fn matches(value: &Value, leaf: &Value) -> Truth {
    match (leaf, value) {
        (Value::Unknown(unknown), _) => Truth::Unknown(unknown.what.clone()),
        (Value::Text(text), _) if value == leaf || text == "*" && matches!(value, Value::Unknown(_)) => {
            Truth::Yes
        }
        (Value::Text(alternatives), _) => alternatives.split('|').fold(Truth::No, |any, terms| {
            any.or(|| {
                terms
                    .split('&')
                    .fold(Truth::Yes, |all, term| all.and(|| meets(value, term.trim_matches(' '))))
            })
        }),
        (_, Value::Unknown(unknown)) => Truth::Unknown(unknown.what.clone()),
        (Value::Null, _) => (matches!(value, Value::Null | Value::Bool(false))
            || number(value) == Some(0.0)
            || value.as_str() == Some(""))
        .into(),
        (Value::Bool(_), _) => (value == leaf).into(),
        (_, Value::Text(text)) => (number(leaf).is_some() && text.parse().ok() == number(leaf)).into(),
        _ => (number(leaf).is_some() && number(value) == number(leaf)).into(),
    }
}

fn meets(value: &Value, term: &str) -> Truth {
    let operator = [">=", "<=", ">", "<", "!"].into_iter().find(|it| term.len() > 1 && term.starts_with(it));
    match operator {
        Some(operator) => compare(value, operator, term[operator.len()..].trim()),
        None if term.contains('-')
            && let Some(parts) = RANGE.captures(term) =>
        {
            let (from, to) = (&parts[1], &parts[3]);
            match parts[2].is_empty() {
                true => compare(value, ">=", from).and(|| compare(value, "<=", to)),
                false => compare(value, "<", from).or(|| compare(value, ">", to)),
            }
        }
        None => compare(value, "", term.trim()),
    }
}

/// As durations if both are, else as quantities, else as text. An absent value is the amount 0, but no text.
fn compare(value: &Value, operator: &str, bound: &str) -> Truth {
    if let Value::Unknown(unknown) = value {
        return match operator {
            "" => value_fits(bound, value),
            "!" => value_fits(bound, value).negated(),
            _ => Truth::Unknown(unknown.what.clone()),
        };
    }
    let text = scalar_text(value);
    let amount = if value.is_null() { Some("0") } else { text.as_deref() };
    let as_durations = || seconds(bound).and_then(|bound| Some(seconds(amount?)?.total_cmp(&bound)));
    let as_quantities =
        || Quantity::parse(bound).and_then(|bound| Some(Quantity::parse(amount?)?.cmp(&bound)));
    let holds = match (as_durations().or_else(as_quantities), operator, &text) {
        (Some(order), ..) => is_ordered(order, operator),
        (None, "", Some(text)) => fits(bound, text),
        (None, "!", Some(text)) => !fits(bound, text),
        _ => false,
    };
    holds.into()
}

pub(super) fn is_ordered(order: Ordering, operator: &str) -> bool {
    match operator {
        ">=" => order.is_ge(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        "<" => order.is_lt(),
        "!" => order.is_ne(),
        _ => order.is_eq(),
    }
}
