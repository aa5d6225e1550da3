//! Where the interpreter's functions are not OPA's: those that look something up, those of old releases, and those
//! whose failure would pass for an answer.

use std::cell::Cell;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use regorus::{Engine, Value};

use super::glob;
use super::interpreter::{TOO_LONG, spend};
use crate::cel;

const BYTES_PER_STEP: u64 = 20;

/// Functions that are not evaluated, with the number of their arguments, and why not.
const REFUSED: [(&str, u8, &str); 5] = [
    ("unwedge.inventory", 0, "it uses other objects"),
    ("external_data", 1, "it uses external data"),
    ("http.send", 1, "it uses the network"),
    ("time.now_ns", 0, "it uses the time"),
    ("numbers.range_step", 3, "it uses numbers.range_step(), which unwedge does not evaluate"),
];

/// The interpreter's `sprintf` fails on a format that Go's takes, and a violation would be lost with its message. Each of
/// these can also make much of little in one step, so it first pays for the most that it could make.
const PRELUDE: &str = r#"package unwedge
formatted(pattern, values) := text if { unwedge.pay(values, ""); text := sprintf(pattern, values) } else := pattern
joined(separator, parts) := concat(separator, parts) if unwedge.pay(parts, separator)
replaced(text, old, new) := replace(text, old, new) if unwedge.pay(text, new)
appended(first, second) := array.concat(first, second) if unwedge.pay([first, second], "")
marshalled(value) := json.marshal(value) if unwedge.pay(value, "")"#;

const REDIRECTED: [(&str, &str); 7] = [
    ("data.inventory", "unwedge.inventory()"),
    ("data[\"inventory\"]", "unwedge.inventory()"),
    ("sprintf(", "data.unwedge.formatted("),
    ("concat(", "data.unwedge.joined("),
    ("replace(", "data.unwedge.replaced("),
    ("array.concat(", "data.unwedge.appended("),
    ("json.marshal(", "data.unwedge.marshalled("),
];

/// A comment; a string in either kind of quotes; the inventory; or a name with its dots, and a call's bracket.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"#.*|"(?:\\.|[^"\\])*"|`[^`]*`|data(?:\.inventory(?-u:\b)|\["inventory"\])|[A-Za-z0-9_.]+\(?"#,
    )
    .expect("the pattern is valid")
});

thread_local! {
    /// Why the evaluation that is under way has no answer.
    static REFUSAL: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// Why the last evaluation has no answer, if it came to a function that is not evaluated.
pub(super) fn take_refusal() -> Option<&'static str> {
    REFUSAL.take()
}

/// `code`, with calls of ours for the functions of the prelude and for `data.inventory`. A call shows whether the
/// inventory is reached.
pub(super) fn redirected(code: &str) -> String {
    let redirect = |token: &Captures<'_>| {
        REDIRECTED.iter().find(|(from, _)| *from == &token[0]).map_or(&token[0], |(_, to)| to).to_owned()
    };
    TOKEN.replace_all(code, redirect).into_owned()
}

pub(super) fn add_to(engine: &mut Engine) {
    engine.add_policy("prelude.rego".into(), PRELUDE.into()).expect("the prelude is valid");
    for (name, arguments, why) in REFUSED {
        add(engine, name, arguments, move |_| refuse(why));
    }
    add(engine, "unwedge.pay", 2, pay);
    add(engine, "regex.match", 2, is_match);
    add(engine, "re_match", 2, is_match);
    add(engine, "glob.match", 3, fits_glob);
    add(engine, "to_number", 1, number);
    add(engine, "numbers.range", 2, range);
    add(engine, "any", 1, |arguments| Some(members(&arguments[0])?.contains(&&Value::Bool(true)).into()));
    add(engine, "all", 1, |arguments| {
        Some(members(&arguments[0])?.into_iter().all(|it| *it == Value::Bool(true)).into())
    });
}

/// Where `function` gives nothing, the call is undefined.
fn add(
    engine: &mut Engine,
    name: &str,
    arguments: u8,
    function: impl Fn(&[Value]) -> Option<Value> + Clone + Send + Sync + 'static,
) {
    let extension = move |values: Vec<Value>| Ok(function(&values).unwrap_or(Value::Undefined));
    engine.add_extension(name.into(), arguments, Box::new(extension)).expect("each name is added once");
}

fn refuse(why: &'static str) -> Option<Value> {
    REFUSAL.set(REFUSAL.get().or(Some(why)));
    None
}

/// Go takes a few patterns that Rust does not, so one that cannot be compiled is no proof of a mismatch.
fn is_match(arguments: &[Value]) -> Option<Value> {
    match cel::is_match(arguments[0].as_string().ok()?, arguments[1].as_string().ok()?) {
        Some(is_found) => Some(is_found.into()),
        None => refuse("it uses a regular expression that unwedge does not evaluate"),
    }
}

/// No delimiters stand for a dot, and null for none at all.
fn fits_glob(arguments: &[Value]) -> Option<Value> {
    let delimiters: Option<String> = match &arguments[1] {
        Value::Null => Some(String::new()),
        list if members(list)?.is_empty() => Some(".".into()),
        list => members(list)?.into_iter().map(|it| Some(it.as_string().ok()?.as_ref())).collect(),
    };
    is_match(&[glob::as_regex(arguments[0].as_string().ok()?, &delimiters?).into(), arguments[2].clone()])
}

/// Go also reads `.5` and `010`, which are no JSON.
fn number(arguments: &[Value]) -> Option<Value> {
    match &arguments[0] {
        Value::Null => Some(0_i64.into()),
        Value::Bool(flag) => Some(i64::from(*flag).into()),
        Value::String(text) if let Ok(whole) = text.parse::<i64>() => Some(whole.into()),
        Value::String(text) => text.parse::<f64>().ok().filter(|it| it.is_finite()).map(Value::from),
        number @ Value::Number(_) => Some(number.clone()),
        _ => None,
    }
}

/// Spends the size of the first argument, once more for each byte of the second.
fn pay(arguments: &[Value]) -> Option<Value> {
    let factor = 1 + arguments[1].as_string().map_or(0, |text| text.len() as u64);
    // Shared parts can make a value far larger than its memory, so the walk stops with the budget.
    let mut pending = vec![&arguments[0]];
    while let Some(value) = pending.pop() {
        match value {
            Value::Object(fields) => pending.extend(fields.iter().flat_map(|(key, it)| [key, it])),
            _ => pending.extend(members(value).into_iter().flatten()),
        }
        let bytes = factor.saturating_mul(1 + value.as_string().map_or(0, |text| text.len() as u64));
        if !spend(1 + bytes / BYTES_PER_STEP) {
            return refuse(TOO_LONG);
        }
    }
    Some(true.into())
}

fn range(arguments: &[Value]) -> Option<Value> {
    let (from, to) = (arguments[0].as_i64().ok()?, arguments[1].as_i64().ok()?);
    if !spend(from.abs_diff(to)) {
        return refuse(TOO_LONG);
    }
    let mut numbers: Vec<Value> = (from.min(to)..=from.max(to)).map(Value::from).collect();
    if from > to {
        numbers.reverse();
    }
    Some(numbers.into())
}

fn members(collection: &Value) -> Option<Vec<&Value>> {
    match collection {
        Value::Array(items) => Some(items.iter().collect()),
        Value::Set(items) => Some(items.iter().collect()),
        _ => None,
    }
}
