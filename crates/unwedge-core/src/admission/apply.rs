//! Merges a part of an object into the whole, as server-side apply does:
//! <https://kubernetes.io/docs/reference/using-api/server-side-apply/#merge-strategy>

use crate::cel::{self, Stop};
use crate::list;
use crate::model::{merge_key, resources};
use crate::value::{Path, Text, Value, text};

/// The maps, and the lists of maps, in which each map is set only as a whole.
const ATOMIC_MAPS: [&str; 11] = [
    "nodeSelector",
    "selector",
    "podSelector",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "labelSelector",
    "fieldRef",
    "resourceFieldRef",
    "configMapKeyRef",
    "secretKeyRef",
    "imagePullSecrets",
    "ownerReferences",
];

/// What happens to a list or map that is set only as a whole, such as `tolerations`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Atomics {
    /// A patch that holds one is an error, as in the API server.
    Refused,
    /// The patch's takes the place of the object's.
    Replaced,
}

/// `object`, which is of this API group, with `patch` merged in.
pub(super) fn applied(object: &Value, group: &str, patch: &Value, atomics: Atomics) -> Result<Value, Stop> {
    Merger { atomics, is_built_in: resources::is_built_in_group(group) }.merged(
        &Path::default(),
        object,
        patch,
    )
}

struct Merger {
    atomics: Atomics,
    is_built_in: bool,
}

impl Merger {
    /// The new value at `path`, which is written without the places in lists.
    fn merged(&self, path: &Path, old: &Value, patch: &Value) -> Result<Value, Stop> {
        let field = path.last_key().unwrap_or_default();
        match patch {
            Value::List(_) if !self.is_built_in && field != "finalizers" => {
                Err(Stop::unevaluated("the schema of a custom resource"))
            }
            Value::List(items) => match merge_key(path) {
                Some(key) => self.merged_list(path, key, known(old)?.items(), items),
                None => self.whole(field, patch),
            },
            Value::Map(_) if self.is_built_in && ATOMIC_MAPS.contains(&field) => self.whole(field, patch),
            Value::Map(entries) => {
                entries.iter().try_fold(known(old)?.or(Value::map([])), |map, (key, value)| {
                    Ok(map.with(key, self.merged(&path.key(key), &child(&map, key), value)?))
                })
            }
            _ => Ok(patch.clone()),
        }
    }

    fn whole(&self, field: &str, patch: &Value) -> Result<Value, Stop> {
        match self.atomics {
            Atomics::Replaced => Ok(patch.clone()),
            Atomics::Refused => {
                Err(Stop::error(text!("may not mutate atomic arrays, maps or structs: {field}")))
            }
        }
    }

    /// The patch's items keep their order. Each of the others stays before the first shared item that it was before.
    fn merged_list(&self, path: &Path, key: &str, old: &[Value], patch: &[Value]) -> Result<Value, Stop> {
        let places: Vec<Option<usize>> =
            patch.iter().map(|item| place_of(item, old, key)).collect::<Result<_, _>>()?;
        let (mut items, mut passed) = (Vec::new(), 0);
        for (at, item) in patch.iter().enumerate() {
            let next_shared = places[at..].iter().flatten().next().copied().unwrap_or(old.len());
            items.extend(
                (passed..next_shared).filter(|it| !places.contains(&Some(*it))).map(|it| old[it].clone()),
            );
            passed = passed.max(next_shared);
            items.push(self.merged(path, places[at].map_or(&Value::Null, |it| &old[it]), item)?);
        }
        items.extend((passed..old.len()).filter(|it| !places.contains(&Some(*it))).map(|it| old[it].clone()));
        Ok(Value::List(items.into()))
    }
}

fn known(value: &Value) -> Result<&Value, Stop> {
    if let Value::Unknown(unknown) = value { Err(Stop::unknown(unknown.what.clone())) } else { Ok(value) }
}

/// What an open map lacks is unknown, and not absent.
fn child(map: &Value, key: &Text) -> Value {
    match (map.get(key), map.other_keys()) {
        (None, Some(unknown)) => Value::opaque(&unknown.what),
        _ => map[key.as_str()].clone(),
    }
}

/// Unlike a strategic merge, server-side apply tells ports and spread constraints apart by a second field too.
fn place_of(item: &Value, list: &[Value], key: &str) -> Result<Option<usize>, Stop> {
    let key_of = |item: &Value| match key {
        "" => item.clone(),
        "containerPort" | "port" => list![&item[key], item["protocol"].or("TCP")],
        "topologyKey" => list![&item[key], &item["whenUnsatisfiable"]],
        _ => item[key].clone(),
    };
    let wanted = key_of(item);
    for (at, other) in list.iter().enumerate() {
        if cel::equal(&key_of(other), &wanted)? {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::yaml;

    #[test]
    fn merges_by_key_or_sets_as_a_whole() {
        let object = yaml::parse("{env: [{name: a, value: x}, {name: b}], args: [x]}").unwrap();
        let cases = [
            (
                "{env: [{name: c}]}",
                Atomics::Refused,
                Some("{env: [{name: a, value: x}, {name: b}, {name: c}], args: [x]}"),
            ),
            (
                "{env: [{name: c}, {name: a, value: z}]}",
                Atomics::Refused,
                Some("{env: [{name: c}, {name: a, value: z}, {name: b}], args: [x]}"),
            ),
            ("{args: [z]}", Atomics::Replaced, Some("{env: [{name: a, value: x}, {name: b}], args: [z]}")),
            ("{args: [z]}", Atomics::Refused, None),
            ("{nodeSelector: {a: b}}", Atomics::Refused, None),
        ];
        for (patch, atomics, expected) in cases {
            let result = applied(&object, "", &yaml::parse(patch).unwrap(), atomics);
            assert_eq!(result.ok(), expected.map(|it| yaml::parse(it).unwrap()), "{patch}");
        }
    }
}
