//! Carries out the `mutate` of a rule: <https://kyverno.io/docs/policy-types/cluster-policy/mutate/>

use super::conditions;
use super::jmespath::Answer;
use super::overlay::patch_for;
use super::run::Stop;
use super::validate::{MOST_NESTING, elements};
use super::variables::Scope;
use crate::model::{merge_key, resources};
use crate::value::{PatchError, Path, Paths, Text, Value, yaml};

/// What a mutation works on.
#[derive(Clone, Copy)]
pub(super) struct Mutator<'a> {
    /// Whether the object's kind has a schema that says which lists are merged.
    merges_lists: bool,
    /// Gives `request` for the object as it is by now.
    request_with: &'a dyn Fn(&Value) -> Value,
}

impl<'a> Mutator<'a> {
    pub fn new(group: &str, request_with: &'a dyn Fn(&Value) -> Value) -> Self {
        Self { merges_lists: resources::is_built_in_group(group), request_with }
    }

    /// `object` after `mutate`, or after one entry of a `foreach` that is nested so deep.
    pub fn apply(self, scope: &Scope<'_>, mutate: &Value, object: &Value, depth: usize) -> Answer {
        if depth > MOST_NESTING {
            return Err(Stop::NotEvaluated("its loops nest too deep".into()));
        }
        if !mutate["foreach"].items().is_empty() {
            return mutate["foreach"].items().iter().try_fold(object.clone(), |object, each| {
                // An entry sees what the entries before it have done, but not what it does itself.
                self.for_each(
                    &scope.clone().with("request", (self.request_with)(&object)),
                    each,
                    object,
                    depth,
                )
            });
        }
        if !mutate["patchStrategicMerge"].is_null() {
            let patch = patch_for(scope.run, &scope.substitute(&mutate["patchStrategicMerge"])?, object)?;
            return Ok(patch.map_or(object.clone(), |patch| self.merged(object, &patch, &Path::default())));
        }
        let operations = match scope.substitute(&mutate["patchesJson6902"])? {
            Value::Unknown(unknown) => return Err(Stop::Unknown(unknown.what.clone())),
            text => {
                yaml::parse(text.str()).map_err(|_| Stop::Error("its patchesJson6902 is no YAML".into()))?
            }
        };
        object.patched(operations.items(), Paths::Lenient).map_err(|error| match error {
            PatchError::TestFails => Stop::Error("a test of its patch fails".into()),
            PatchError::Invalid(reason) => Stop::Error(reason),
            PatchError::Unknown(what) => Stop::Unknown(what),
        })
    }

    fn for_each(self, scope: &Scope<'_>, each: &Value, mut object: Value, depth: usize) -> Answer {
        let mut elements = elements(scope, each)?;
        // A merge puts what it touches first, so going backwards keeps the order.
        if each["order"]
            .as_str()
            .map_or(!each["patchStrategicMerge"].is_null(), |order| order == "Descending")
        {
            elements.reverse();
        }
        for (index, element) in elements {
            let scope = scope.with_element(&element, index, depth).with_context(&each["context"]);
            scope.run.spend(1 + index)?;
            if conditions::hold(&scope, &each["preconditions"])? {
                object = self.apply(&scope, each, &object, depth + 1)?;
            }
        }
        Ok(object)
    }

    /// A strategic merge as kustomize does it: the items that a patch names come first.
    fn merged(self, old: &Value, patch: &Value, path: &Path) -> Value {
        match (patch, old) {
            (Value::Map(_), Value::Unknown(_)) => old.clone(),
            (Value::Map(_), _) if patch["$patch"].str() == "delete" => Value::Null,
            (Value::Map(entries), _) => {
                let kept = matches!(old, Value::Map(_)) && patch["$patch"].str() != "replace";
                let start = if kept { old.clone() } else { Value::map([]) };
                let set = |map: Value, (key, value): &(Text, Value)| {
                    map.with(key, self.merged(&map[key.as_str()], value, &path.key(key)))
                };
                entries.iter().filter(|(key, _)| key != "$patch").fold(start, set)
            }
            (Value::List(items), _) if let Some(key) = merge_key(path).filter(|_| self.merges_lists) => {
                self.merged_items(old, items, key, path)
            }
            _ => patch.clone(),
        }
    }

    fn merged_items(self, old: &Value, patches: &[Value], key: &str, path: &Path) -> Value {
        if matches!(old, Value::Unknown(_)) {
            return old.clone();
        }
        let identity = |item: &Value| if key.is_empty() { item.clone() } else { item[key].clone() };
        let is_replacing = |item: &Value| item["$patch"].str() == "replace" && item.entries().len() == 1;
        let mut others = if patches.iter().any(is_replacing) { Vec::new() } else { old.items().to_vec() };
        let mut named: Vec<Value> = Vec::new();
        for patch in patches.iter().filter(|it| !is_replacing(it)) {
            let is_same = |item: &Value| identity(item) == identity(patch);
            if !named.iter().any(is_same) {
                let old = others.iter().position(is_same).map(|at| others.remove(at)).unwrap_or_default();
                named.push(self.merged(&old, patch, &path.index(0)));
            }
        }
        named.into_iter().filter(|item| !item.is_null()).chain(others).collect()
    }
}
