//! The conditions of `preconditions` and `deny`: <https://kyverno.io/docs/policy-types/cluster-policy/preconditions/>

use std::cmp::Ordering;

use semver::Version;

use super::jmespath::{equal, json_text, number, scalar_text};
use super::run::{Run, Stop};
use super::scalars::{self, is_ordered, is_range, seconds};
use super::variables::Scope;
use super::wildcard::{fits, value_fits};
use crate::model::{Quantity, Truth};
use crate::value::{Text, Value, text};

/// Whether a block holds: one of `any` and each of `all`, or each of a plain list.
pub(super) fn hold(scope: &Scope<'_>, block: &Value) -> Result<bool, Stop> {
    let mut any = block["any"].is_null();
    for condition in block["any"].items() {
        if holds(scope, condition)? {
            any = true;
            break;
        }
    }
    // Kyverno goes on even if none of `any` holds, and so still meets an error in `all`.
    for condition in block["all"].items().iter().chain(block.items()) {
        if !holds(scope, condition)? {
            return Ok(false);
        }
    }
    Ok(any)
}

fn holds(scope: &Scope<'_>, condition: &Value) -> Result<bool, Stop> {
    let (key, value) = (scope.substitute(&condition["key"])?, scope.substitute(&condition["value"])?);
    let (run, operator) = (scope.run, condition["operator"].str().to_lowercase());
    run.spend(key.items().len().saturating_mul(value.items().len()))?;
    let order = match operator.trim_start_matches("duration") {
        "equal" | "equals" => return Ok(run.holds(equals(&key, &value))),
        "notequal" | "notequals" => return Ok(!key.is_null() && !run.holds(equals(&key, &value))),
        "in" | "notin" | "anyin" | "anynotin" | "allin" | "allnotin" => {
            return Ok(is_among(run, &operator, &key, &value));
        }
        "greaterthan" => ">",
        "greaterthanorequals" => ">=",
        "lessthan" => "<",
        "lessthanorequals" => "<=",
        _ => return Err(Stop::Error(text!("it has no operator {}", condition["operator"].str()))),
    };
    Ok(match key.first_unknown().or(value.first_unknown()) {
        Some(unknown) => run.either(unknown),
        None => ordering(&key, &value).is_some_and(|found| is_ordered(found, order)),
    })
}

/// The seconds of both, if one is a duration and the other is one too, or a number.
fn durations(key: &Value, value: &Value) -> Option<(f64, f64)> {
    let written = |it: &Value| it.as_str().filter(|text| *text != "0").and_then(seconds);
    written(key).or(written(value))?;
    written(key).or(number(key)).zip(written(value).or(number(value)))
}

fn equals(key: &Value, value: &Value) -> Truth {
    match (key, value) {
        (Value::Null, _) => Truth::No,
        (Value::Unknown(_), Value::Text(pattern)) => value_fits(pattern, key),
        (Value::Text(_), _) if let Some((key, value)) = durations(key, value) => (key == value).into(),
        (Value::Text(key), Value::Text(value)) => match Quantity::parse(key) {
            Some(amount) => (Quantity::parse(value) == Some(amount)).into(),
            None => fits(value, key).into(),
        },
        (Value::Int(_) | Value::Float(_), Value::Text(text)) => (text.parse().ok() == number(key)).into(),
        _ => equal(key, value),
    }
}

fn ordering(key: &Value, value: &Value) -> Option<Ordering> {
    if let Some((key, value)) = durations(key, value) {
        return Some(key.total_cmp(&value));
    }
    let amount = |it: &Value| Quantity::parse(it.as_str()?);
    let plain = |it: &Value| number(it).or_else(|| it.as_str()?.parse().ok());
    let version = |it: &Value| Version::parse(it.as_str()?).ok();
    let as_quantities = amount(key).zip(amount(value)).map(|(key, value)| key.cmp(&value));
    as_quantities
        .or_else(|| Some(plain(key)?.total_cmp(&plain(value)?)))
        .or_else(|| Some(version(key)?.cmp_precedence(&version(value)?)))
}

/// What the members of a key are looked for in.
enum Set {
    /// A list, in which either side may hold wildcards.
    Listed(Vec<Value>),
    /// Such as `1-10`.
    Range(Value),
}

/// An operator on sets is false, whichever it is, if the key or the value is of no type that it takes.
fn is_among(run: &Run, operator: &str, key: &Value, value: &Value) -> bool {
    let opaque = |it: &Value| matches!(it, Value::Unknown(unknown) if unknown.prefix.is_none());
    if let Some(unknown) = [key, value].into_iter().filter(|it| opaque(it)).find_map(Value::first_unknown) {
        return run.either(unknown);
    }
    let is_list = matches!(key, Value::List(_));
    let members = match key {
        Value::Null | Value::Map(_) => return false,
        Value::List(items) => items.to_vec(),
        _ => vec![key.clone()],
    };
    let is_old_operator = matches!(operator, "in" | "notin");
    let set = match value {
        Value::List(items) => Set::Listed(items.to_vec()),
        Value::Text(text) if is_range(text) && !is_old_operator => Set::Range(value.clone()),
        Value::Text(text) if matches!(&members[..], [only] if is_same(only, text, is_list)) => {
            Set::Listed(members.clone())
        }
        Value::Text(text) => match serde_json::from_str::<Value>(text) {
            Ok(Value::List(items)) if items.iter().all(|it| it.as_str().is_some()) => {
                Set::Listed(items.to_vec())
            }
            Ok(Value::Null) => Set::Listed(Vec::new()),
            Err(_) if !is_old_operator => Set::Listed(vec![value.clone()]),
            _ => return false,
        },
        Value::Unknown(_) => Set::Listed(vec![value.clone()]),
        Value::Bool(_) | Value::Int(_) | Value::Float(_) if is_list && !is_old_operator => {
            Set::Listed(vec![value.clone()])
        }
        _ => return false,
    };
    let is_in = |member: &Value| {
        run.holds(match &set {
            Set::Range(range) => scalars::matches(member, range),
            Set::Listed(items) if is_old_operator && is_list => {
                items.iter().fold(Truth::No, |any, it| any.or(|| equal(member, it)))
            }
            Set::Listed(items) => items.iter().fold(Truth::No, |any, it| any.or(|| is_like(member, it))),
        })
    };
    match operator {
        "in" | "allin" => members.iter().all(is_in),
        "anyin" => members.iter().any(is_in),
        "notin" | "anynotin" => !members.iter().all(is_in),
        _ => !members.iter().any(is_in),
    }
}

/// A single key is matched against a string before that is read as JSON; the only member of a list has to equal it.
fn is_same(member: &Value, text: &str, is_list: bool) -> bool {
    scalar_text(member).is_some_and(|member| if is_list { member == text } else { fits(text, &member) })
}

fn is_like(member: &Value, item: &Value) -> Truth {
    let printed = |it: &Value| scalar_text(it).unwrap_or_else(|| Text::from(json_text(it)));
    match (member, item) {
        (Value::Unknown(unknown), Value::Unknown(_)) => Truth::Unknown(unknown.what.clone()),
        (unknown @ Value::Unknown(_), known) | (known, unknown @ Value::Unknown(_)) => {
            value_fits(&printed(known), unknown)
        }
        _ => {
            let (member, item) = (printed(member), printed(item));
            (fits(&item, &member) || fits(&member, &item)).into()
        }
    }
}
