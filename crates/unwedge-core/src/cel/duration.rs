//! Durations, written as Go writes them: `1h30m`.

use cel::common::ast::operators as op;

use super::Stop;
use super::operators;
use super::val::{Outcome, Val};
use crate::value::Value;

/// Each unit in nanoseconds. `ms` comes before `m`, which it starts with.
const UNITS: [(&str, f64); 7] =
    [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("ms", 1e6), ("s", 1e9), ("m", 6e10), ("h", 3.6e12)];

pub(super) fn call(function: &str, arguments: &[Val]) -> Option<Outcome> {
    match (function, arguments) {
        ("duration", [Val::Data(Value::Text(text))]) => {
            Some(nanoseconds(text).map(Val::Duration).ok_or_else(|| Stop::error("type conversion error")))
        }
        (
            op::LESS | op::LESS_EQUALS | op::GREATER | op::GREATER_EQUALS,
            [Val::Duration(a), Val::Duration(b)],
        ) => operators::apply(function, &[&Value::Int(*a), &Value::Int(*b)]),
        _ => None,
    }
}

fn nanoseconds(text: &str) -> Option<i64> {
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total = 0.0;
    loop {
        let (number, after) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit() && it != '.')?);
        let (unit, size) = UNITS.into_iter().find(|(unit, _)| after.starts_with(unit))?;
        total += number.parse::<f64>().ok()? * size;
        rest = &after[unit.len()..];
        if rest.is_empty() {
            return Some((sign * total) as i64);
        }
    }
}
