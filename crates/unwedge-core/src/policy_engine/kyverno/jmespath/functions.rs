//! Finds a function by name: JMESPath's own, and Kyverno's on lists and maps.

use std::cmp::Ordering;

use jmespath::ast::Ast;

use super::super::run::Stop;
use super::super::wildcard::value_fits;
use super::{Answer, Search, arithmetic, equal, from_number, is_opaque, number, strings};
use crate::model::Truth;
use crate::value::{Text, Value, text};

pub(super) fn mismatch(function: &str) -> Stop {
    Stop::Error(text!("{function}() does not take these arguments"))
}

impl Search<'_> {
    pub(super) fn call(&self, function: &str, arguments: &[Ast], current: &Value) -> Answer {
        if let [Ast::Expref { ast, .. }, list] | [list, Ast::Expref { ast, .. }] = arguments {
            return self.call_with_expression(function, ast, &self.forgiving(list, current)?);
        }
        let arguments = self.each(arguments, current)?;
        if let Some(answer) = self.on_partly_known(function, &arguments) {
            return Ok(answer);
        }
        if let Some(unknown) = arguments.iter().find_map(Value::first_unknown) {
            return Ok(Value::opaque(&unknown.what));
        }
        let answer = on_collections(function, &arguments)
            .or_else(|| strings::call(function, &arguments))
            .or_else(|| arithmetic::call(function, &arguments))
            .unwrap_or_else(|| Err(Stop::NotEvaluated(text!("it calls {function}()"))))?;
        self.pay_for(&answer)?;
        Ok(answer)
    }

    fn call_with_expression(&self, function: &str, expression: &Ast, list: &Value) -> Answer {
        let Value::List(items) = list else {
            return if is_opaque(list) { Ok(list.clone()) } else { Err(mismatch(function)) };
        };
        let keys: Vec<Value> =
            items.iter().map(|it| self.forgiving(expression, it)).collect::<Result<_, _>>()?;
        let sorted =
            || Ok(order_of(function, &keys)?.into_iter().map(|at| items[at].clone()).collect::<Vec<_>>());
        match function {
            "map" => Ok(keys.iter().collect()),
            _ if let Some(unknown) = keys.iter().find_map(Value::first_unknown) => {
                Ok(Value::opaque(&unknown.what))
            }
            "sort_by" => sorted().map(Value::from_iter),
            "min_by" => sorted().map(|it| it.first().into()),
            "max_by" => sorted().map(|it| it.last().into()),
            _ => Err(mismatch(function)),
        }
    }

    /// Functions that can answer although an argument is, or holds, an unknown value.
    fn on_partly_known(&self, function: &str, arguments: &[Value]) -> Option<Value> {
        let fits = |pattern: &str, value| Some(self.run.holds(value_fits(pattern, value)).into());
        match (function, arguments) {
            (_, [first, ..]) if first.other_keys().is_some() => None,
            ("length", [Value::List(items)]) => Some((items.len() as i64).into()),
            ("length", [Value::Map(entries)]) => Some((entries.len() as i64).into()),
            ("keys", [Value::Map(entries)]) => Some(entries.iter().map(|(key, _)| key).collect()),
            ("values", [Value::Map(entries)]) => Some(entries.iter().map(|(_, value)| value).collect()),
            ("not_null", _) => Some(arguments.iter().find(|it| !it.is_null()).into()),
            ("to_array", [list @ Value::List(_)]) => Some(list.clone()),
            ("to_array", [other]) if !is_opaque(other) => Some(Value::from_iter([other])),
            ("to_string", [text @ Value::Unknown(_)]) => Some(text.clone()),
            ("contains", [Value::List(items), wanted]) => Some(
                self.run.holds(items.iter().fold(Truth::No, |any, it| any.or(|| equal(it, wanted)))).into(),
            ),
            ("contains", [text @ Value::Unknown(_), Value::Text(part)]) => fits(&format!("*{part}*"), text),
            ("starts_with", [text @ Value::Unknown(_), Value::Text(start)]) => {
                fits(&format!("{start}*"), text)
            }
            ("pattern_match", [Value::Text(pattern), text @ Value::Unknown(_)]) => fits(pattern, text),
            ("lookup", [map @ Value::Map(_), Value::Text(key)]) => Some(map[key.as_str()].clone()),
            ("items", [Value::Map(entries), Value::Text(key_name), Value::Text(value_name)]) => {
                let mut entries = entries.to_vec();
                entries.sort_by(|a, b| a.0.cmp(&b.0));
                Some(
                    entries
                        .into_iter()
                        .map(|(key, value)| item(key_name, key.into(), value_name, value))
                        .collect(),
                )
            }
            ("merge", _) if arguments.iter().all(|it| matches!(it, Value::Map(_))) => {
                Some(arguments.iter().fold(Value::map([]), |all, more| all.merged(more)))
            }
            ("label_match", [Value::Map(wanted), labels @ Value::Map(_)]) => {
                let each = wanted.iter().map(|(key, value)| equal(value, &labels[key.as_str()]));
                Some(self.run.holds(each.fold(Truth::Yes, |all, it| all.and(|| it))).into())
            }
            _ => None,
        }
    }
}

fn item(key_name: &Text, key: Value, value_name: &Text, value: Value) -> Value {
    Value::Map([(key_name.clone(), key), (value_name.clone(), value)].into())
}

/// The positions of `keys` from least to greatest. They are all numbers, or all strings.
fn order_of(function: &str, keys: &[Value]) -> Result<Vec<usize>, Stop> {
    let order = |a: &Value, b: &Value| match (a, b) {
        (Value::Text(a), Value::Text(b)) => Some(a.cmp(b)),
        _ => number(a).zip(number(b)).map(|(a, b)| a.total_cmp(&b)),
    };
    if keys.iter().any(|key| order(key, &keys[0]).is_none()) {
        return Err(mismatch(function));
    }
    let mut positions: Vec<usize> = (0..keys.len()).collect();
    positions.sort_by(|a, b| order(&keys[*a], &keys[*b]).unwrap_or(Ordering::Equal));
    Ok(positions)
}

fn on_collections(function: &str, arguments: &[Value]) -> Option<Answer> {
    let sorted = |items: &[Value]| {
        Ok(order_of(function, items)?.into_iter().map(|at| items[at].clone()).collect::<Vec<_>>())
    };
    Some(match (function, arguments) {
        ("length", [Value::Text(text)]) => Ok((text.chars().count() as i64).into()),
        ("reverse", [Value::List(items)]) => Ok(items.iter().rev().collect()),
        ("reverse", [Value::Text(text)]) => Ok(text.chars().rev().collect::<String>().into()),
        ("sort", [Value::List(items)]) => sorted(items).map(Value::from_iter),
        ("min", [Value::List(items)]) => sorted(items).map(|it| it.first().into()),
        ("max", [Value::List(items)]) => sorted(items).map(|it| it.last().into()),
        ("avg", [Value::List(items)]) => {
            let sum: Option<f64> = items.iter().map(number).sum();
            sum.map(|sum| from_number(sum / items.len() as f64)).ok_or_else(|| mismatch(function))
        }
        ("lookup", [Value::List(items), Value::Int(at)]) => {
            Ok(usize::try_from(*at).ok().and_then(|at| items.get(at)).into())
        }
        ("items", [Value::List(items), Value::Text(key_name), Value::Text(value_name)]) => Ok((0..)
            .zip(items.iter())
            .map(|(at, value)| item(key_name, Value::Int(at), value_name, value.clone()))
            .collect()),
        ("object_from_lists", [Value::List(keys), Value::List(values)]) => {
            let entry = |(at, key)| Some((strings::scalar_text(key)?, Value::from(values.get(at))));
            let entries: Option<_> = keys.iter().enumerate().map(entry).collect();
            entries.map(Value::Map).ok_or_else(|| mismatch(function))
        }
        ("type", [value]) => Ok(Value::from(match value {
            Value::Null | Value::Unknown(_) => "null",
            Value::Bool(_) => "boolean",
            Value::Int(_) | Value::Float(_) => "number",
            Value::Text(_) => "string",
            Value::List(_) => "array",
            Value::Map(_) => "object",
        })),
        (
            "length" | "keys" | "values" | "reverse" | "sort" | "min" | "max" | "avg" | "merge" | "lookup"
            | "items" | "object_from_lists" | "label_match",
            _,
        ) => Err(mismatch(function)),
        _ => return None,
    })
}
