//! Gathers what all readers list in `fields.yaml` into one shape for each kind.

use std::sync::LazyLock;

use crate::profile::{Profiles, ResourceMatch};
use crate::value::{Text, Value, yaml};

/// The file as it is written.
pub(super) static LISTED: LazyLock<Value> =
    LazyLock::new(|| yaml::parse(include_str!("fields.yaml")).expect("the list of fields is valid"));

/// All readers' `kinds`, `pod`, `container`, `settings` and `annotations` together.
pub(super) static READ: LazyLock<Value> =
    LazyLock::new(|| LISTED["readers"].entries().iter().fold(Value::Null, |all, (_, own)| union(&all, own)));

/// The shape that `shapes` gives to `name`.
pub(super) fn shape_of<'a>(shapes: &'a Value, name: &str) -> Option<&'a Value> {
    let listed = shapes.entries().iter().find(|(names, _)| names.split(' ').any(|it| it == name));
    listed.map(|(_, shape)| shape).or(shapes.get("*"))
}

pub(super) fn lists(list: &Value, word: &str) -> bool {
    list.items().iter().any(|item| item.str() == word)
}

pub(super) fn is_listed_annotation(key: &str) -> bool {
    lists(&READ["annotations"], key)
        || key.find('/').is_some_and(|at| lists(&READ["annotations"], &key[..=at]))
}

/// The fields that readers and resource profiles list for a kind; none if none of them does.
pub(super) fn of_kind(profiles: &Profiles, group: &str, kind: &str) -> Option<Value> {
    let mut shapes = Vec::from_iter(shape_of(&READ["kinds"][group], kind));
    let is_of_group = |matches: &ResourceMatch| matches.groups.iter().any(|it| it == group);
    let has_kind = |kinds: &[Text]| kinds.iter().any(|it| it == kind);
    for profile in profiles.resources(is_of_group) {
        if has_kind(&profile.matches.kinds) {
            shapes.push(&profile.fields);
        }
        shapes.extend(profile.reads.iter().filter(|it| has_kind(&it.kinds)).map(|it| &it.fields));
    }
    shapes.into_iter().filter(|shape| !shape.is_null()).cloned().reduce(|all, more| union(&all, &more))
}

/// The shape that has all that either of two has.
fn union(first: &Value, second: &Value) -> Value {
    match (first, second) {
        (Value::List(_), Value::List(more)) => first.extended(more.iter().cloned()),
        (Value::Map(_) | Value::Null, Value::Map(_)) => {
            let mut all = Value::Null;
            for (names, shape) in first.entries().iter().chain(second.entries()) {
                for name in names.split(' ') {
                    all = all.with(name, union(&all[name], shape));
                }
            }
            all.or(crate::map! {})
        }
        _ if first.str() == "whole" => first.clone(),
        _ => second.clone(),
    }
}
