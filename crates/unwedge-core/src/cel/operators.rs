//! Equality, order and arithmetic.

use std::cmp::Ordering;
use std::sync::Arc;

use cel::common::ast::operators as op;

use super::Stop;
use super::val::{Outcome, data, logic};
use crate::value::{Unknown, Value, text};

/// Whether two values are equal, if what is known of them tells.
pub(crate) fn equal(left: &Value, right: &Value) -> Result<bool, Stop> {
    match (left, right) {
        // A generated name is the same wherever it recurs, as in the token's volume and its mounts.
        (Value::Unknown(a), Value::Unknown(b))
            if Arc::ptr_eq(a, b) && a.prefix.as_ref().is_some_and(|prefix| !prefix.is_empty()) =>
        {
            Ok(true)
        }
        (Value::Unknown(unknown), other) | (other, Value::Unknown(unknown)) => {
            if could_be(unknown, other) {
                Err(Stop::unknown(unknown.what.clone()))
            } else {
                Ok(false)
            }
        }
        (Value::List(a), Value::List(b)) if a.len() == b.len() => {
            logic(false, a.iter().zip(b.iter()).map(|(a, b)| equal(a, b)))
        }
        (Value::Map(a), Value::Map(b)) if a.len() == b.len() => {
            logic(false, a.iter().map(|(key, a)| right.get(key).map_or(Ok(false), |b| equal(a, b))))
        }
        (Value::Int(_), Value::Float(_)) | (Value::Float(_), Value::Int(_)) => {
            Ok(order(left, right) == Some(Ordering::Equal))
        }
        _ => Ok(left == right),
    }
}

fn could_be(unknown: &Unknown, other: &Value) -> bool {
    match (&unknown.prefix, other) {
        (_, Value::Null) => false,
        (None, _) | (_, Value::Unknown(_)) => true,
        (Some(prefix), Value::Text(text)) => {
            text.starts_with(prefix.as_str()) && text.len() > prefix.len() || prefix.is_empty()
        }
        (Some(_), _) => false,
    }
}

pub(super) fn contains(collection: &Value, wanted: &Value) -> Result<bool, Stop> {
    match collection {
        Value::List(items) => logic(true, items.iter().map(|item| equal(item, wanted))),
        Value::Map(_) if let Some(others) = collection.other_keys() => match collection.get(wanted.str()) {
            Some(value) => Ok(!value.is_null()),
            None => Err(Stop::unknown(others.what.clone())),
        },
        Value::Map(entries) => logic(true, entries.iter().map(|(key, _)| equal(&key.into(), wanted))),
        Value::Unknown(unknown) => Err(Stop::unknown(unknown.what.clone())),
        _ => Err(Stop::no_overload()),
    }
}

pub(super) fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Int(a), Value::Float(b)) => (*a as f64).partial_cmp(b),
        (Value::Float(a), Value::Int(b)) => a.partial_cmp(&(*b as f64)),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b),
        (Value::Text(a), Value::Text(b)) => Some(a.cmp(b)),
        (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
        _ => None,
    }
}

/// Applies an operator to known operands; `None` if `operator` is not one of these.
pub(super) fn apply(operator: &str, operands: &[&Value]) -> Option<Outcome> {
    let compare = |holds: fn(Ordering) -> bool| match operands {
        [a, b] => order(a, b).map(holds).ok_or_else(Stop::no_overload).and_then(data),
        _ => Err(Stop::no_overload()),
    };
    Some(match (operator, operands) {
        (op::LESS, _) => compare(Ordering::is_lt),
        (op::LESS_EQUALS, _) => compare(Ordering::is_le),
        (op::GREATER, _) => compare(Ordering::is_gt),
        (op::GREATER_EQUALS, _) => compare(Ordering::is_ge),
        (op::LOGICAL_NOT, [Value::Bool(flag)]) => data(!flag),
        (op::NEGATE, [Value::Int(number)]) => checked(number.checked_neg()),
        (op::NEGATE, [Value::Float(number)]) => data(Value::Float(-number)),
        (op::ADD, [Value::Text(a), Value::Text(b)]) => data(text!("{a}{b}")),
        (op::ADD, [a @ Value::List(_), Value::List(b)]) => data(a.extended(b.iter().cloned())),
        (op::ADD, [Value::Int(a), Value::Int(b)]) => checked(a.checked_add(*b)),
        (op::SUBSTRACT, [Value::Int(a), Value::Int(b)]) => checked(a.checked_sub(*b)),
        (op::MULTIPLY, [Value::Int(a), Value::Int(b)]) => checked(a.checked_mul(*b)),
        (op::DIVIDE | op::MODULO, [Value::Int(_), Value::Int(0)]) => Err(Stop::error("division by zero")),
        (op::DIVIDE, [Value::Int(a), Value::Int(b)]) => checked(a.checked_div(*b)),
        (op::MODULO, [Value::Int(a), Value::Int(b)]) => checked(a.checked_rem(*b)),
        (op::ADD, [Value::Float(a), Value::Float(b)]) => data(Value::Float(a + b)),
        (op::SUBSTRACT, [Value::Float(a), Value::Float(b)]) => data(Value::Float(a - b)),
        (op::MULTIPLY, [Value::Float(a), Value::Float(b)]) => data(Value::Float(a * b)),
        (op::DIVIDE, [Value::Float(a), Value::Float(b)]) => data(Value::Float(a / b)),
        (
            op::LOGICAL_NOT | op::NEGATE | op::ADD | op::SUBSTRACT | op::MULTIPLY | op::DIVIDE | op::MODULO,
            _,
        ) => Err(Stop::no_overload()),
        _ => return None,
    })
}

fn checked(result: Option<i64>) -> Outcome {
    result.ok_or_else(|| Stop::error("integer overflow")).and_then(data)
}
