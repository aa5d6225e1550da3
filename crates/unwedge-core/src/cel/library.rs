//! Finds a function by name: CEL's own, and those on lists, sets and optionals.

use std::sync::Arc;

use cel::common::ast::operators as op;

use super::operators::{self, contains, equal, order};
use super::val::{Outcome, Val, data, logic, unsupported};
use super::{Stop, duration, engines, kubernetes, strings};
use crate::value::{Value, yaml};

/// Functions that fail on some values of the right type.
const PARTIAL: &[&str] = &[
    op::DIVIDE,
    op::MODULO,
    "int",
    "uint",
    "double",
    "bool",
    "quantity",
    "asInteger",
    "url",
    "ip",
    "cidr",
    "semver",
    "substring",
    "charAt",
    "slice",
    "value",
    "min",
    "max",
    "duration",
    "timestamp",
    "image",
    "parseImageReference",
];

pub(super) fn type_named(name: &str) -> Option<Val> {
    ["bool", "int", "double", "string", "list", "map", "null_type", "type"]
        .into_iter()
        .find(|it| *it == name)
        .map(Val::Type)
}

/// Calls `function`; a method's target is its first argument.
pub(super) fn call(function: &str, arguments: Result<Vec<Val>, Stop>) -> Outcome {
    let doubtful = |stop: Stop| if PARTIAL.contains(&function) { stop.fallible() } else { stop };
    let arguments = arguments.map_err(doubtful)?;
    if let Some(outcome) = on_optionals(function, &arguments) {
        return outcome;
    }
    let values = arguments
        .iter()
        .map_while(|argument| if let Val::Data(value) = argument { Some(value) } else { None });
    let values: Vec<&Value> = values.collect();
    if let Some(outcome) = on_partly_known(function, &values) {
        return outcome;
    }
    if let Some(Value::Unknown(unknown)) = values.iter().find(|value| matches!(value, Value::Unknown(_))) {
        return Err(doubtful(Stop::unknown(unknown.what.clone())));
    }
    kubernetes::call(function, &arguments)
        .or_else(|| duration::call(function, &arguments))
        .or_else(|| (values.len() < arguments.len()).then(|| on_extension_values(function, &arguments)))
        .or_else(|| operators::apply(function, &values))
        .or_else(|| convert(function, &values))
        .or_else(|| on_lists(function, &values))
        .or_else(|| engines::call(function, &values))
        .or_else(|| strings::call(function, &values))
        .unwrap_or_else(|| Err(doubtful(unsupported(&format!("{function}()")))))
}

fn on_optionals(function: &str, arguments: &[Val]) -> Option<Outcome> {
    Some(match (function, arguments) {
        ("optional.none", []) => Ok(Val::Optional(None)),
        ("optional.of", [Val::Data(value)]) => Ok(Val::Optional(Some(value.clone()))),
        ("hasValue", [Val::Optional(value)]) => data(value.is_some()),
        ("value", [Val::Optional(value)]) => {
            value.as_ref().map_or(Err(Stop::error("optional.none() dereference")), data)
        }
        ("first", [Val::Data(Value::List(items))]) => Ok(Val::Optional(items.first().cloned())),
        ("last", [Val::Data(Value::List(items))]) => Ok(Val::Optional(items.last().cloned())),
        (op::EQUALS | op::NOT_EQUALS, [Val::Optional(Some(a)), Val::Optional(Some(b))]) => {
            equal(a, b).and_then(|same| data(same == (function == op::EQUALS)))
        }
        _ => return None,
    })
}

fn on_extension_values(function: &str, arguments: &[Val]) -> Outcome {
    match (function, arguments) {
        (op::EQUALS, [a, b]) => data(a == b),
        (op::NOT_EQUALS, [a, b]) => data(a != b),
        _ => Err(unsupported(&format!("{function}() on this type"))),
    }
}

/// Functions that can answer although an argument is, or holds, an unknown value.
fn on_partly_known(function: &str, values: &[&Value]) -> Option<Outcome> {
    let includes =
        |all: &Value, some: &Value| logic(false, some.items().iter().map(|item| contains(all, item)));
    let answer = match (function, values) {
        ("dyn", [value]) => return Some(data(*value)),
        // This one is for profiles, which add an operator's labels to the user's.
        ("merged", [under @ Value::Map(_), over @ Value::Map(_)]) => return Some(data(under.merged(over))),
        ("size", [map]) => Err(Stop::unknown(map.other_keys()?.what.clone())),
        (op::EQUALS, [a, b]) => equal(a, b),
        (op::NOT_EQUALS, [a, b]) => equal(a, b).map(|same| !same),
        (op::IN, [wanted, collection]) => contains(collection, wanted),
        ("sets.contains", [a, b @ Value::List(_)]) => includes(a, b),
        ("sets.equivalent", [a @ Value::List(_), b @ Value::List(_)]) => {
            logic(false, [includes(a, b), includes(b, a)])
        }
        ("sets.intersects", [a, Value::List(b)]) => logic(true, b.iter().map(|item| contains(a, item))),
        // A message with a generated name in it is still a string, so a list of such messages has a size.
        (op::ADD, [Value::Unknown(unknown), Value::Text(_)]) => {
            return Some(data(Value::unknown_text(&unknown.what, unknown.prefix.as_deref()?)));
        }
        (op::ADD, [Value::Text(start), Value::Unknown(unknown)]) => {
            let prefix = unknown.prefix.as_deref().filter(|prefix| !prefix.is_empty())?;
            return Some(data(Value::unknown_text(&unknown.what, &format!("{start}{prefix}"))));
        }
        (_, [Value::Unknown(unknown), Value::Text(argument)]) => {
            Ok(strings::decide_by_prefix(function, unknown.prefix.as_deref()?, argument)?)
        }
        _ => return None,
    };
    Some(answer.and_then(data))
}

fn convert(function: &str, values: &[&Value]) -> Option<Outcome> {
    let failed = || Stop::error("type conversion error");
    let [value] = values else { return None };
    Some(match (function, value) {
        ("int" | "uint", Value::Int(_)) | ("double", Value::Float(_)) | ("string", Value::Text(_)) => {
            data(*value)
        }
        ("bool", Value::Bool(_)) => data(*value),
        ("int" | "uint", Value::Float(number)) => data(*number as i64),
        ("int" | "uint", Value::Text(text)) => text.parse::<i64>().map_err(|_| failed()).and_then(data),
        ("double", Value::Int(number)) => data(Value::Float(*number as f64)),
        ("double", Value::Text(text)) => text.parse().map(Value::Float).map_err(|_| failed()).and_then(data),
        ("bool", Value::Text(text)) => match text.as_str() {
            "1" | "t" | "true" | "TRUE" | "True" => data(true),
            "0" | "f" | "false" | "FALSE" | "False" => data(false),
            _ => Err(failed()),
        },
        ("string", Value::Int(number)) => data(number.to_string()),
        ("string", Value::Float(number)) => data(number.to_string()),
        ("string", Value::Bool(flag)) => data(flag.to_string()),
        ("int" | "uint" | "double" | "string" | "bool", _) => Err(Stop::no_overload()),
        ("size", Value::Text(text)) => data(text.chars().count() as i64),
        ("size", Value::List(_) | Value::Map(_)) => {
            data((value.items().len() + value.entries().len()) as i64)
        }
        ("size", _) => Err(Stop::no_overload()),
        ("type", _) => Ok(Val::Type(match value {
            Value::Bool(_) => "bool",
            Value::Int(_) => "int",
            Value::Float(_) => "double",
            Value::Text(_) => "string",
            Value::List(_) => "list",
            Value::Map(_) => "map",
            Value::Null | Value::Unknown(_) => "null_type",
        })),
        // These two are for profiles, which read and write programs' settings.
        ("fromYaml", Value::Text(text)) => {
            yaml::parse(text).map_err(|error| Stop::error(error.message)).and_then(data)
        }
        ("jsonpatch.escapeKey", Value::Text(key)) => data(key.replace('~', "~0").replace('/', "~1")),
        ("lists.range", Value::Int(length @ 0..100_000)) => data((0..*length).collect::<Value>()),
        ("toJson", _) => data(value.to_json().to_string()),
        _ => return None,
    })
}

fn on_lists(function: &str, values: &[&Value]) -> Option<Outcome> {
    let (Value::List(items), rest) = values.split_first()? else { return None };
    if let Some(Value::Unknown(unknown)) = items.iter().find(|item| matches!(item, Value::Unknown(_))) {
        return Some(Err(Stop::unknown(unknown.what.clone())));
    }
    let sorted = || {
        let comparable = |item: &Value| order(item, item).is_some() && order(item, &items[0]).is_some();
        let mut sorted =
            items.iter().all(comparable).then(|| items.to_vec()).ok_or_else(Stop::no_overload)?;
        sorted.sort_by(|a, b| order(a, b).unwrap_or(std::cmp::Ordering::Equal));
        Ok::<_, Stop>(sorted)
    };
    let extreme = |item: Option<&Value>| item.map_or(Err(Stop::error("the list is empty")), data);
    Some(match (function, rest) {
        ("indexOf", [wanted]) => position(items.iter().enumerate(), wanted),
        ("lastIndexOf", [wanted]) => position(items.iter().enumerate().rev(), wanted),
        ("isSorted", []) => sorted().and_then(|sorted| data(*sorted == **items)),
        ("sort", []) => sorted().and_then(|sorted| data(Value::List(sorted.into()))),
        ("min", []) => sorted().and_then(|sorted| extreme(sorted.first())),
        ("max", []) => sorted().and_then(|sorted| extreme(sorted.last())),
        ("reverse", []) => data(items.iter().rev().collect::<Value>()),
        ("sum", []) => items
            .iter()
            .skip(1)
            .try_fold(Val::Data(items.first().cloned().unwrap_or(Value::Int(0))), |sum, item| {
                call(op::ADD, Ok(vec![sum, Val::Data(item.clone())]))
            }),
        ("distinct", []) => {
            let mut seen = rustc_hash::FxHashSet::default();
            data(items.iter().filter(|item| seen.insert(item.to_json().to_string())).collect::<Value>())
        }
        ("flatten", []) => {
            let members = |item: &Value| {
                if let Value::List(inner) = item { inner.to_vec() } else { vec![item.clone()] }
            };
            data(items.iter().flat_map(members).collect::<Value>())
        }
        ("slice", [Value::Int(from), Value::Int(to)]) => {
            let range = usize::try_from(*from).ok().zip(usize::try_from(*to).ok());
            let part = range.and_then(|(from, to)| items.get(from..to));
            part.map_or(Err(Stop::error("the slice is out of range")), |part| {
                data(part.iter().collect::<Value>())
            })
        }
        ("join", [] | [Value::Text(_)]) => {
            let parts: Option<Vec<&str>> = items.iter().map(Value::as_str).collect();
            let separator = rest.first().map_or("", |separator| separator.str());
            parts.ok_or_else(Stop::no_overload).and_then(|parts| strings::joined(&parts, separator))
        }
        _ => return None,
    })
}

/// The place of the first item that is `wanted`, or -1.
fn position<'a>(items: impl Iterator<Item = (usize, &'a Value)>, wanted: &Value) -> Outcome {
    for (at, item) in items {
        // In `containers.map(c, containers.indexOf(c))` each is itself, whatever is unknown within it.
        let is_itself = matches!((item, wanted), (Value::Map(a), Value::Map(b)) if Arc::ptr_eq(a, b));
        if is_itself || equal(item, wanted)? {
            return data(at as i64);
        }
    }
    data(-1)
}
