//! Reads `k1:v1,k2:v2`, the syntax of the Vertical Pod Autoscaler's `--webhook-labels`, and `k=v` too.

use unwedge_core::model::{label_key_problem, label_value_problem};
use unwedge_core::value::Value;

use crate::Note;

/// All the labels, or a note on the first invalid item.
pub(crate) fn parse(text: &str) -> Result<Value, Note> {
    let text = text.trim().trim_matches('"');
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }
    text.split(',').try_fold(Value::Null, |labels, item| {
        let invalid = |reason: String| Note::InvalidLabel { item: item.trim().to_owned(), reason };
        let (key, value) = item.split_once([':', '=']).ok_or_else(|| invalid("expected key:value".into()))?;
        let (key, value) = (key.trim(), value.trim());
        match label_key_problem(key).or_else(|| label_value_problem(value)) {
            Some(reason) => Err(invalid(reason)),
            None => Ok(labels.with(key, value)),
        }
    })
}

/// The labels as `k1:v1,k2:v2`.
pub(crate) fn written(labels: &Value) -> String {
    let items: Vec<_> =
        labels.entries().iter().map(|(key, value)| format!("{key}:{}", value.str())).collect();
    items.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_all_labels_or_names_the_item_at_fault() {
        let long = format!("a:{}", "x".repeat(64));
        let cases = [
            ("", Ok("")),
            ("a:1,b:2", Ok("a:1,b:2")),
            ("\" a : 1 , b=2\"", Ok("a:1,b:2")),
            ("admissions.enforcer/disabled:true", Ok("admissions.enforcer/disabled:true")),
            ("a:,b:1,b:2", Ok("a:,b:2")),
            ("a:1,b", Err("b")),
            ("a:1,", Err("")),
            (":1", Err(":1")),
            ("a:1:2", Err("a:1:2")),
            ("a:1,b c:2", Err("b c:2")),
            ("Example.com/a:1", Err("Example.com/a:1")),
            (&long, Err(long.as_str())),
        ];
        for (text, expected) in cases {
            let found = match parse(text) {
                Ok(labels) => Ok(written(&labels)),
                Err(Note::InvalidLabel { item, .. }) => Err(item),
                Err(other) => panic!("{other:?}"),
            };
            assert_eq!(found, expected.map(str::to_owned).map_err(str::to_owned), "{text}");
        }
    }
}
