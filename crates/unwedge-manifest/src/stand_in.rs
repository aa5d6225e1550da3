//! A secret value is an unknown value. A stand-in is rendered in its place, and matters only where it is read.

use unwedge_core::cluster::Cluster;
use unwedge_core::model::Object;
use unwedge_core::model::resources::ADMISSION_GROUP;
use unwedge_core::reads::{Reads, is_read_annotation};
use unwedge_core::value::{Path, Step, Value};

use crate::unread::documents::{SOPS_VALUE, group_and_kind};

/// How every stand-in starts. It is valid as a name, a label and a host.
pub(crate) const MARK: &str = unwedge_core::model::STAND_IN_MARK;

/// The stand-in for the value of this name.
pub(crate) fn of(name: &str) -> String {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).take(24).collect();
    format!("{MARK}-{}x", letters.to_lowercase())
}

/// Whether nothing at all is known of a text.
pub(crate) fn is_whole(text: &str) -> bool {
    text.strip_prefix(MARK).is_some_and(|rest| rest.chars().skip(1).all(|it| it.is_ascii_alphanumeric()))
}

/// `values` with a stand-in for each one that SOPS has encrypted.
pub(crate) fn for_encrypted(values: &Value) -> Value {
    match values {
        Value::Map(entries) => {
            let is_sops = |key: &str, value: &Value| key == "sops" && !value["mac"].is_null();
            let own = entries.iter().filter(|(key, value)| !is_sops(key, value));
            Value::Map(own.map(|(key, value)| (key.clone(), for_encrypted(value))).collect())
        }
        Value::List(items) => items.iter().map(for_encrypted).collect(),
        _ if values.str().starts_with(SOPS_VALUE) => of("").into(),
        _ => values.clone(),
    }
}

/// Every scalar in `value`, with the way to it.
pub(crate) fn leaves(value: &Value) -> Vec<(Path, &Value)> {
    let (mut leaves, mut pending) = (Vec::new(), vec![(Path::default(), value)]);
    while let Some((path, value)) = pending.pop() {
        match value {
            Value::Map(entries) => pending.extend(entries.iter().rev().map(|(key, it)| (path.key(key), it))),
            Value::List(items) => {
                pending.extend(items.iter().enumerate().rev().map(|(at, it)| (path.index(at), it)))
            }
            _ => leaves.push((path, value)),
        }
    }
    leaves
}

pub(crate) fn keys(path: &Path) -> impl DoubleEndedIterator<Item = &str> {
    path.0.iter().filter_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None })
}

/// The fields of `value` that have a stand-in, as their key or in their text.
pub(crate) fn fields(value: &Value) -> Vec<(Path, &Value)> {
    let mut leaves = leaves(value);
    leaves.retain(|(path, leaf)| leaf.str().contains(MARK) || keys(path).any(|key| key.contains(MARK)));
    leaves
}

/// Whether an object decides which writes get through.
pub(crate) fn is_gate(body: &Value) -> bool {
    let (group, kind) = group_and_kind(body);
    group == ADMISSION_GROUP || kind == "APIService"
}

/// Whether a field is only a remark, or a certificate, to the analysis.
pub(crate) fn is_remark(path: &Path) -> bool {
    let last = keys(path).next_back().unwrap_or_default();
    let is_annotation = keys(path).any(|key| key == "annotations");
    matches!(last, "caBundle" | "message") || (is_annotation && !is_read_annotation(last))
}

/// For each object of `cluster`, the first field with a stand-in that the analysis reads.
pub(crate) fn reached(cluster: &Cluster) -> Vec<(&Object, Path)> {
    let reads = Reads::of(cluster);
    let first = |object: &Object| {
        let paths: Vec<Path> = fields(&object.body).into_iter().map(|(path, _)| path).collect();
        if paths.is_empty() { None } else { reads.first_decisive(object, paths, MARK) }
    };
    cluster.applied.values().filter_map(|object| Some((&**object, first(object)?))).collect()
}
