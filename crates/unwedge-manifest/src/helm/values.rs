//! A release's values, and where each is written.

use std::path::{Path as FilePath, PathBuf};

use serde_json::Value as Json;
use unwedge_core::model::Origin;
use unwedge_core::value::{Path, Value};

use crate::problem::Problem;
use crate::read::documents_of;
use crate::stand_in;

/// Values that are written in one place.
#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub home: Home,
    pub values: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Home {
    /// A map in the object that asks for the release.
    Field(Path),
    /// A field of that object that holds them as text, or says where they come from.
    Reference(Path),
    /// An entry of a ConfigMap, to which that field of the object refers.
    ConfigMap {
        reference: Path,
        origin: Box<Origin>,
        key: String,
    },
    File(PathBuf),
    /// A map at this place in a file.
    Within(PathBuf, Path),
    /// A file in a chart that has yet to be fetched, and whether it may be absent.
    InChart(String, bool),
}

impl Layer {
    pub fn field(owner: &Value, keys: &str) -> Self {
        Self { values: owner.at(&Path::of(keys)).clone(), home: Home::Field(Path::of(keys)) }
    }

    pub fn in_chart(name: &str, is_optional: bool) -> Self {
        Self { home: Home::InChart(name.trim_start_matches("./").into(), is_optional), values: Value::Null }
    }

    /// Helm would split a file's name at commas and take each part for an address, so the files are read here.
    pub fn file(file: &FilePath) -> Result<Self, Problem> {
        let mut values = Json::Object(Default::default());
        for body in documents_of(file)? {
            match stand_in::for_encrypted(&body).to_json() {
                over @ Json::Object(_) => merge(&mut values, over),
                _ => return Err(Problem::with(file.display(), "a file of values must hold a map")),
            }
        }
        Ok(Self { home: Home::File(file.to_owned()), values: (&values).into() })
    }
}

/// Each layer laid over those before it.
pub(crate) fn merged(layers: &[Layer]) -> Json {
    let mut values = Json::Object(Default::default());
    layers
        .iter()
        .filter(|it| !it.values.entries().is_empty())
        .for_each(|it| merge(&mut values, it.values.to_json()));
    values
}

/// What `--set path=text` would give. The text may be a secret, so it stays off Helm's command line.
pub(crate) fn nested(path: &str, text: &str) -> Value {
    let unquoted = ['\'', '"'].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote));
    let typed = text.parse::<bool>().map(Value::from).or(text.parse::<i64>().map(Value::from));
    let leaf = unquoted.map(Value::from).or(typed.ok()).unwrap_or(text.into());
    path.replace("\\.", "\0")
        .rsplit('.')
        .fold(leaf, |inner, key| Value::Null.with(&key.replace('\0', "."), inner))
}

/// Lays `over` on `values` as Helm does with its files: maps merge, and all else replaces, null too.
pub(crate) fn merge(values: &mut Json, over: Json) {
    match (values, over) {
        (Json::Object(values), Json::Object(over)) => {
            over.into_iter().for_each(|(key, over)| merge(values.entry(key).or_insert(Json::Null), over));
        }
        (value, over) => *value = over,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn maps_merge_and_all_else_replaces() {
        let mut values = json!({"a": {"b": 1, "c": [1]}, "d": 1});
        merge(&mut values, json!({"a": {"c": [2]}, "d": null}));
        assert_eq!(values, json!({"a": {"b": 1, "c": [2]}, "d": null}));
    }
}
