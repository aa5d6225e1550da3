//! Functions on strings, and what can be said of a string from its start alone.

use regex::Regex;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::{Anchored, util::start};

use super::Stop;
use super::val::{Outcome, Val, data, unsupported};
use crate::memo::Memo;
use crate::value::Value;

/// Longer results are past any cost budget, and would only take memory.
const MAX_RESULT_BYTES: usize = 4 << 20;

const NAMES: &[&str] = &[
    "startsWith",
    "endsWith",
    "contains",
    "matches",
    "find",
    "findAll",
    "lowerAscii",
    "upperAscii",
    "trim",
    "split",
    "replace",
    "substring",
    "charAt",
    "indexOf",
    "lastIndexOf",
    "join",
];

pub(super) fn call(function: &str, values: &[&Value]) -> Option<Outcome> {
    let mismatch = || NAMES.contains(&function).then(|| Err(Stop::no_overload()));
    let Some((Value::Text(text), rest)) = values.split_first() else { return mismatch() };
    let letters = || text.chars().count() as i64;
    let position = |byte: Option<usize>| data(byte.map_or(-1, |byte| text[..byte].chars().count() as i64));
    let count = |limit: &i64| usize::try_from(*limit).unwrap_or(usize::MAX);
    Some(match (function, rest) {
        ("startsWith", [Value::Text(part)]) => data(text.starts_with(part.as_str())),
        ("endsWith", [Value::Text(part)]) => data(text.ends_with(part.as_str())),
        ("contains", [Value::Text(part)]) => data(text.contains(part.as_str())),
        ("matches", [Value::Text(pattern)]) => with_regex(pattern, |regex| regex.is_match(text).into()),
        ("find", [Value::Text(pattern)]) => {
            with_regex(pattern, |regex| regex.find(text).map_or("", |it| it.as_str()).into())
        }
        ("findAll", [Value::Text(pattern)]) => {
            with_regex(pattern, |regex| regex.find_iter(text).map(|it| it.as_str()).collect())
        }
        ("findAll", [Value::Text(pattern), Value::Int(limit)]) => with_regex(pattern, |regex| {
            regex.find_iter(text).take(count(limit)).map(|it| it.as_str()).collect()
        }),
        ("lowerAscii", []) => data(text.to_ascii_lowercase()),
        ("upperAscii", []) => data(text.to_ascii_uppercase()),
        ("trim", []) => data(text.trim()),
        ("split", [Value::Text(separator)]) if separator.is_empty() => {
            data(text.chars().map(String::from).collect::<Value>())
        }
        ("split", [Value::Text(separator)]) => data(text.split(separator.as_str()).collect::<Value>()),
        ("split", [Value::Text(separator), Value::Int(limit)]) => {
            data(text.splitn(count(limit), separator.as_str()).collect::<Value>())
        }
        ("replace", [Value::Text(old), Value::Text(new)]) => {
            joined(&text.split(old.as_str()).collect::<Vec<_>>(), new)
        }
        ("replace", [Value::Text(old), Value::Text(new), Value::Int(limit)]) => {
            joined(&text.splitn(count(limit).saturating_add(1), old.as_str()).collect::<Vec<_>>(), new)
        }
        ("substring", [Value::Int(from)]) => substring(text, *from, letters()),
        ("substring", [Value::Int(from), Value::Int(to)]) => substring(text, *from, *to),
        ("charAt", [Value::Int(at)]) => substring(text, *at, at.saturating_add(1).min(letters())),
        ("indexOf", [Value::Text(part)]) => position(text.find(part.as_str())),
        ("lastIndexOf", [Value::Text(part)]) => position(text.rfind(part.as_str())),
        ("indexOf" | "lastIndexOf", [_, _]) => return None,
        _ => return mismatch(),
    })
}

pub(super) fn joined(parts: &[&str], separator: &str) -> Outcome {
    if parts.iter().map(|part| part.len() + separator.len()).sum::<usize>() > MAX_RESULT_BYTES {
        return Err(unsupported("a string of several megabytes"));
    }
    data(parts.join(separator))
}

fn substring(text: &str, from: i64, to: i64) -> Outcome {
    if from < 0 || from > to || to > text.chars().count() as i64 {
        return Err(Stop::error("index out of range"));
    }
    data(text.chars().take(to as usize).skip(from as usize).collect::<String>())
}

/// Whether `pattern` is found in `text`; none if it cannot be compiled.
pub(crate) fn is_match(pattern: &str, text: &str) -> Option<bool> {
    Some(with_regex(pattern, |regex| regex.is_match(text).into()).ok()? == Val::Data(true.into()))
}

fn with_regex(pattern: &str, apply: impl FnOnce(&Regex) -> Value) -> Outcome {
    thread_local! {
        static COMPILED: Memo<Option<Regex>> = Memo::new();
    }
    let compile = |pattern: &str| Regex::new(pattern).ok();
    let result = COMPILED.with(|compiled| compiled.with(pattern, compile, |regex| regex.as_ref().map(apply)));
    // RE2 takes a few patterns that this crate does not, so a refusal here is no proof of an error.
    result.ok_or_else(|| unsupported("this regular expression").fallible()).and_then(data)
}

/// The answer for every string that goes on after `prefix`, if it is the same for all of them.
pub(super) fn decide_by_prefix(function: &str, prefix: &str, argument: &str) -> Option<bool> {
    match function {
        "startsWith" if prefix.starts_with(argument) => Some(true),
        "startsWith" if !argument.starts_with(prefix) => Some(false),
        "contains" if prefix.contains(argument) => Some(true),
        "matches" if !prefix.is_empty() => regex_decides(argument, prefix),
        _ => None,
    }
}

fn regex_decides(pattern: &str, prefix: &str) -> Option<bool> {
    let automaton = DFA::new(pattern).ok()?;
    let mut cache = automaton.create_cache();
    let mut state = automaton.start_state(&mut cache, &start::Config::new().anchored(Anchored::No)).ok()?;
    for byte in prefix.bytes() {
        state = automaton.next_state(&mut cache, state, byte).ok()?;
        if state.is_match() || state.is_dead() {
            return Some(state.is_match());
        }
    }
    // The automaton reports a match one byte late, so ask about any byte that may follow.
    let mut matches_with =
        |byte| automaton.next_state(&mut cache, state, byte).is_ok_and(|next| next.is_match());
    (b' '..=b'~').all(&mut matches_with).then_some(true)
}
