//! Helm's `--set` syntax, for one path. The text may be a secret, so it stays off Helm's command line.
//!
//! <https://helm.sh/docs/intro/using_helm/#the-format-and-limitations-of---set>

use serde_json::{Map, Value as Json};
use unwedge_core::value::{Path, Step};

/// Helm's limits on the steps of a path, and on an index.
const MAX_STEPS: usize = 30;
const MAX_INDEX: usize = 65_536;

/// The steps of `a.b\.c[0]`; none if that is no path.
pub(crate) fn path(written: &str) -> Option<Path> {
    let mut path = Path::default();
    for part in written.replace("\\.", "\0").split('.').take(MAX_STEPS + 1) {
        let mut pieces = part.split('[');
        let key = pieces.next().filter(|key| !key.is_empty())?;
        path = path.key(&key.replace('\\', "").replace('\0', "."));
        for index in pieces.take(MAX_STEPS) {
            path = path.index(index.strip_suffix(']')?.parse().ok().filter(|it| *it <= MAX_INDEX)?);
        }
    }
    Some(path).filter(|it| it.0.len() <= MAX_STEPS)
}

/// What `text` stands for; none if a comma in it would start another assignment.
/// Quotes around it keep it from being read as a number, a truth value or null.
pub(crate) fn value(text: &str) -> Option<Json> {
    let is_quoted = ['\'', '"'].iter().any(|quote| text.starts_with(*quote) && text.ends_with(*quote));
    let text = if is_quoted { text.trim_matches(['\'', '"']) } else { text };
    let scalar = |text: String| if is_quoted { Json::String(text) } else { typed(text) };
    if let Some(list) = text.strip_prefix('{') {
        return Some(items(list.strip_suffix('}')?).into_iter().map(scalar).collect());
    }
    let mut items = items(text).into_iter();
    items.next().filter(|_| items.all(|rest| rest.is_empty())).map(scalar)
}

/// What stands between the commas. A backslash takes the meaning from the sign after it.
fn items(text: &str) -> Vec<String> {
    let (mut items, mut item, mut letters) = (Vec::new(), String::new(), text.chars());
    while let Some(letter) = letters.next() {
        match letter {
            ',' => items.push(std::mem::take(&mut item)),
            '\\' => item.extend(letters.next()),
            _ => item.push(letter),
        }
    }
    items.push(item);
    items
}

fn typed(text: String) -> Json {
    match text.to_lowercase().as_str() {
        "true" => true.into(),
        "false" => false.into(),
        "null" => Json::Null,
        _ if text.starts_with('0') && text != "0" => text.into(),
        _ => text.parse::<i64>().map_or(text.as_str().into(), Json::from),
    }
}

/// The values that set `steps` to `leaf` when they are laid over `values`. A list on the way is given whole, since
/// lists do not merge. None if the way leads through something that is neither a map nor a list.
pub(crate) fn over(values: &Json, steps: &[Step], leaf: Json) -> Option<Json> {
    match (steps.split_first(), values) {
        (None, _) => Some(leaf),
        (Some((Step::Key(key), rest)), Json::Object(_) | Json::Null) => {
            Some(Map::from_iter([(key.to_string(), over(&values[key.as_str()], rest, leaf)?)]).into())
        }
        (Some((Step::Index(at), rest)), Json::Array(_) | Json::Null) => {
            let mut items = values.as_array().cloned().unwrap_or_default();
            items.resize(items.len().max(at + 1), Json::Null);
            let item = over(&items[*at], rest, leaf)?;
            super::values::merge(&mut items[*at], item);
            Some(items.into())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_text_is_read_as_helm_reads_it() {
        let cases = [
            ("True", Some(json!(true))),
            ("'true'", Some(json!("true"))),
            ("null", Some(Json::Null)),
            ("-7", Some(json!(-7))),
            ("007", Some(json!("007"))),
            ("{gate,1}", Some(json!(["gate", 1]))),
            ("a\\,b", Some(json!("a,b"))),
            ("a,b", None),
            ("{a", None),
        ];
        for (text, expected) in cases {
            assert_eq!(value(text), expected, "{text}");
        }
    }

    #[test]
    fn an_assignment_reaches_into_lists() {
        let values = json!({"a": [{"b": 1, "c": [1]}], "d": 1});
        let after = |written| over(&values, &path(written)?.0, json!("x"));
        assert_eq!(after("a[0].c[2]"), Some(json!({"a": [{"b": 1, "c": [1, null, "x"]}]})));
        assert_eq!(after("e\\.f.g"), Some(json!({"e.f": {"g": "x"}})));
        for written in ["d.e", "a.b", "a[99999]", "a..b", &"e.".repeat(99)] {
            assert_eq!(after(written), None, "{written}");
        }
    }
}
