//! The functions on strings: <https://kyverno.io/docs/policy-types/cluster-policy/jmespath/#custom-filters>

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::{NoExpand, Regex};
use semver::Version;

use super::super::run::Stop;
use super::super::wildcard::fits;
use super::functions::mismatch;
use super::{Answer, from_number};
use crate::memo::Memo;
use crate::value::{Text, Value, text, yaml};

/// Longer results would only take memory.
const MOST_BYTES: usize = 4 << 20;

const NAMES: &[&str] = &[
    "base64_decode",
    "base64_encode",
    "compare",
    "contains",
    "ends_with",
    "equal_fold",
    "join",
    "parse_json",
    "parse_yaml",
    "path_canonicalize",
    "pattern_match",
    "regex_match",
    "regex_replace_all",
    "regex_replace_all_literal",
    "replace",
    "replace_all",
    "semver_compare",
    "split",
    "starts_with",
    "to_boolean",
    "to_lower",
    "to_upper",
    "trim",
    "trim_prefix",
    "truncate",
];

/// A string, a number or a boolean as text.
pub(in crate::policy_engine::kyverno) fn scalar_text(value: &Value) -> Option<Text> {
    match value {
        Value::Text(text) => Some(text.clone()),
        Value::Int(number) => Some(text!("{number}")),
        Value::Float(number) => Some(text!("{number}")),
        Value::Bool(flag) => Some(text!("{flag}")),
        _ => None,
    }
}

/// Go writes the keys of a map in order.
pub(in crate::policy_engine::kyverno) fn json_text(value: &Value) -> String {
    let mut json = value.to_json();
    json.sort_all_objects();
    json.to_string()
}

pub(super) fn call(function: &str, arguments: &[Value]) -> Option<Answer> {
    use Value::{Int, List, Text};
    let failed = || mismatch(function);
    let as_text = |value| scalar_text(value).ok_or_else(failed);
    Some(match (function, arguments) {
        ("to_string", [text @ Text(_)]) => Ok(text.clone()),
        ("to_string", [other]) => Ok(json_text(other).into()),
        ("to_number", [Text(text)]) => Ok(text.parse().ok().map(from_number).into()),
        ("to_number", [other]) => Ok(super::number(other).map(from_number).into()),
        ("to_boolean", [Text(text)]) => text.to_lowercase().parse().map(Value::Bool).map_err(|_| failed()),
        ("to_upper", [Text(text)]) => Ok(text.to_uppercase().into()),
        ("to_lower", [Text(text)]) => Ok(text.to_lowercase().into()),
        ("contains", [Text(text), part]) => Ok(part.as_str().is_some_and(|part| text.contains(part)).into()),
        ("starts_with", [Text(text), Text(start)]) => Ok(text.starts_with(start.as_str()).into()),
        ("ends_with", [Text(text), Text(end)]) => Ok(text.ends_with(end.as_str()).into()),
        ("compare", [Text(a), Text(b)]) => Ok(Int(a.cmp(b) as i64)),
        ("equal_fold", [Text(a), Text(b)]) => Ok((a.to_lowercase() == b.to_lowercase()).into()),
        ("trim", [Text(text), Text(letters)]) => Ok(text.trim_matches(|it| letters.contains(it)).into()),
        ("trim_prefix", [Text(text), Text(start)]) => {
            Ok(text.strip_prefix(start.as_str()).unwrap_or(text).into())
        }
        ("truncate", [Text(text), Int(length)]) => {
            Ok(text.chars().take(usize::try_from(*length).unwrap_or(0)).collect::<String>().into())
        }
        ("split", [Text(text), Text(separator)]) if separator.is_empty() => {
            Ok(text.chars().map(String::from).collect())
        }
        ("split", [Text(text), Text(separator)]) => Ok(text.split(separator.as_str()).collect()),
        ("join", [Text(separator), List(items)]) => {
            let parts: Option<Vec<&str>> = items.iter().map(Value::as_str).collect();
            parts
                .ok_or_else(failed)
                .and_then(|parts| within_limit(parts.len(), separator, || parts.join(separator)))
        }
        ("replace_all", [Text(text), Text(old), Text(new)]) => {
            within_limit(text.len(), new, || text.replace(old.as_str(), new))
        }
        ("replace", [Text(text), Text(old), Text(new), Int(count)]) => within_limit(text.len(), new, || {
            text.replacen(old.as_str(), new, usize::try_from(*count).unwrap_or(usize::MAX))
        }),
        ("pattern_match", [Text(pattern), text]) => as_text(text).map(|text| fits(pattern, &text).into()),
        ("regex_match", [Text(pattern), text]) => {
            as_text(text).and_then(|text| with_regex(pattern, |regex| Ok(regex.is_match(&text).into())))
        }
        ("regex_replace_all" | "regex_replace_all_literal", [Text(pattern), text, new]) => as_text(text)
            .and_then(|text| replaced(pattern, &text, &as_text(new)?, function.ends_with("literal"))),
        ("base64_encode", [Text(text)]) => Ok(STANDARD.encode(text.as_bytes()).into()),
        ("base64_decode", [Text(text)]) => STANDARD
            .decode(text.as_bytes())
            .map(|bytes| String::from_utf8_lossy(&bytes).as_ref().into())
            .map_err(|_| failed()),
        ("parse_json", [Text(text)]) => serde_json::from_str(text).map_err(|_| failed()),
        ("parse_yaml", [Text(text)]) => yaml::parse(text).map_err(|_| failed()),
        ("path_canonicalize", [Text(path)]) => Ok(canonical(path).into()),
        ("semver_compare", [Text(version), Text(range)]) => is_in_range(version, range),
        _ if NAMES.contains(&function) => Err(failed()),
        _ => return None,
    })
}

/// Makes a string in which `repeated` comes at most so many `times`.
fn within_limit(times: usize, repeated: &str, make: impl FnOnce() -> String) -> Answer {
    if times.saturating_mul(repeated.len()) > MOST_BYTES {
        return Err(Stop::NotEvaluated("it makes a string of several megabytes".into()));
    }
    Ok(make().into())
}

fn replaced(pattern: &str, text: &str, new: &str, is_literal: bool) -> Answer {
    with_regex(pattern, |regex| {
        within_limit(text.len(), new, || match is_literal {
            true => regex.replace_all(text, NoExpand(new)).into_owned(),
            false => regex.replace_all(text, new).into_owned(),
        })
    })
}

fn with_regex(pattern: &str, apply: impl FnOnce(&Regex) -> Answer) -> Answer {
    thread_local! {
        static COMPILED: Memo<Option<Regex>> = Memo::new();
    }
    let answer =
        COMPILED.with(|it| it.with(pattern, |it| Regex::new(it).ok(), |regex| regex.as_ref().map(apply)));
    // Go takes a few patterns that this crate does not, so a refusal here is no proof of an error.
    answer.unwrap_or_else(|| Err(Stop::NotEvaluated("one of its regular expressions does not parse".into())))
}

/// `/a/./b/../c/` is `/a/c`.
fn canonical(path: &str) -> String {
    let (is_absolute, mut parts) = (path.starts_with('/'), Vec::new());
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match (part, parts.last()) {
            ("..", Some(&last)) if last != ".." => drop(parts.pop()),
            ("..", None) if is_absolute => {}
            _ => parts.push(part),
        }
    }
    match parts.join("/") {
        joined if is_absolute => format!("/{joined}"),
        joined if joined.is_empty() && !path.is_empty() => ".".into(),
        joined => joined,
    }
}

/// A range is written like `>=1.2.0 <2.0.0 || 3.0.0`. A version that does not parse counts as 0.0.0.
fn is_in_range(version: &str, range: &str) -> Answer {
    let version = Version::parse(version).unwrap_or(Version::new(0, 0, 0));
    let meets = |term: &str| {
        let (operator, bound) = term.split_at(term.find(|it: char| it.is_ascii_digit())?);
        let order = version.cmp_precedence(&Version::parse(bound).ok()?);
        Some(match operator {
            "" | "=" | "==" => order.is_eq(),
            "!" | "!=" => order.is_ne(),
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            ">" => order.is_gt(),
            ">=" => order.is_ge(),
            _ => return None,
        })
    };
    let meets_all =
        |terms: &str| terms.split_whitespace().try_fold(true, |all, term| Some(meets(term)? && all));
    let any = range.split("||").try_fold(false, |any, terms| Some(meets_all(terms)? || any));
    any.map(Value::Bool)
        .ok_or_else(|| Stop::NotEvaluated("one of its ranges of versions does not parse".into()))
}
