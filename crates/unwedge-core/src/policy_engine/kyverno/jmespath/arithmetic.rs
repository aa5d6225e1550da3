//! Arithmetic on numbers and quantities: <https://kyverno.io/docs/policy-types/cluster-policy/jmespath/#add>

use super::super::run::Stop;
use super::functions::mismatch;
use super::{Answer, from_number, number};
use crate::model::Quantity;
use crate::value::{Value, text};

pub(super) fn call(function: &str, arguments: &[Value]) -> Option<Answer> {
    let rounded = |round: fn(f64) -> f64, value| {
        number(value).map(|it| from_number(round(it))).ok_or_else(|| mismatch(function))
    };
    Some(match (function, arguments) {
        ("abs", [value]) => rounded(f64::abs, value),
        ("ceil", [value]) => rounded(f64::ceil, value),
        ("floor", [value]) => rounded(f64::floor, value),
        ("round", [value, Value::Int(digits @ 0..=15)]) if let Some(value) = number(value) => {
            let shift = 10f64.powi(*digits as i32);
            Ok(from_number((value * shift).round() / shift))
        }
        ("sum", [Value::List(items)]) if let Some((first, rest)) = items.split_first() => {
            rest.iter().try_fold(first.clone(), |sum, item| combine("add", &sum, item))
        }
        ("sum", _) => Err(mismatch(function)),
        ("add" | "subtract" | "multiply" | "divide" | "modulo", [left, right]) => {
            combine(function, left, right)
        }
        _ => return None,
    })
}

fn combine(function: &str, left: &Value, right: &Value) -> Answer {
    let quantity = |value: &Value| Quantity::parse(value.as_str()?);
    if let Some((left, right)) = number(left).zip(number(right)) {
        return match function {
            "add" => Ok(from_number(left + right)),
            "subtract" => Ok(from_number(left - right)),
            "multiply" => Ok(from_number(left * right)),
            "divide" if right != 0.0 => Ok(from_number(left / right)),
            "modulo" if right != 0.0 && left.fract() == 0.0 && right.fract() == 0.0 => {
                Ok(from_number(left % right))
            }
            _ => Err(mismatch(function)),
        };
    }
    let is_binary = |value: &Value| value.str().ends_with('i');
    match (function, quantity(left), quantity(right)) {
        ("add", Some(a), Some(b)) => {
            Ok((a + b).canonical(is_binary(if a.is_zero() { right } else { left })).into())
        }
        ("subtract", Some(a), Some(b)) => {
            Ok((a - b).canonical(is_binary(if a.is_zero() { right } else { left })).into())
        }
        ("divide", Some(a), Some(b)) if !b.is_zero() => {
            Ok(from_number(a.approximately() / b.approximately()))
        }
        ("multiply", Some(a), None)
            if let Some(factor) = right.as_int().and_then(|it| u32::try_from(it).ok()) =>
        {
            Ok((a * factor).canonical(is_binary(left)).into())
        }
        _ if [left, right].iter().any(|it| number(it).is_none() && it.as_str().is_none()) => {
            Err(mismatch(function))
        }
        _ => Err(Stop::NotEvaluated(text!(
            "it calls {function}() on durations, or on a quantity and a number"
        ))),
    }
}
