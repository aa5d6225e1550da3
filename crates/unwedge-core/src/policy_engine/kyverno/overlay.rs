//! Resolves the anchors of a `patchStrategicMerge` against an object, which leaves a plain patch:
//! <https://github.com/kyverno/kyverno/blob/v1.17.1/pkg/engine/mutate/patch/strategicPreprocessing.go>

use super::jmespath::scalar_text;
use super::pattern::{Anchor, anchor_of, compare, has_anchor};
use super::run::{Run, Stop};
use crate::value::{Text, Value};

/// Which kind of condition does not hold.
#[derive(PartialEq)]
enum Unmet {
    Local,
    Global,
}

fn is_condition(anchor: Anchor) -> bool {
    matches!(anchor, Anchor::Condition | Anchor::Global)
}

fn is_of_patch(anchor: Anchor) -> bool {
    is_condition(anchor) || anchor == Anchor::AddIfAbsent
}

/// The patch that `overlay` comes to on `object`; none if its conditions do not hold.
pub(super) fn patch_for(run: &Run, overlay: &Value, object: &Value) -> Result<Option<Value>, Stop> {
    if has_rival_items(overlay) {
        return Err(Stop::NotEvaluated("a list in its patch has several items with anchors".into()));
    }
    let mut patch = overlay.clone();
    if resolve(run, &mut patch, object).is_err() {
        return Ok(None);
    }
    let plain = patch.entries().iter().filter(|(key, _)| anchor_of(key).0.is_none());
    Ok(Some(Value::Map(
        plain.filter_map(|(key, value)| Some((key.clone(), without_anchors(value)?))).collect(),
    )))
}

/// Kyverno takes the wrong items out of such a list.
fn has_rival_items(overlay: &Value) -> bool {
    overlay.items().iter().filter(|item| has_anchor(item, is_of_patch)).count() > 1
        || overlay.items().iter().chain(overlay.entries().iter().map(|(_, value)| value)).any(has_rival_items)
}

fn resolve(run: &Run, patch: &mut Value, object: &Value) -> Result<(), Unmet> {
    match patch {
        Value::Map(_) => {
            *patch = with_absent_keys(run, patch, object);
            let mut entries = patch.entries().to_vec();
            let result = resolve_entries(run, &mut entries, object);
            *patch = Value::Map(entries.into());
            result
        }
        Value::List(_) => resolve_items(run, patch, object),
        _ => Ok(()),
    }
}

/// Each `+(key)` becomes `key` if the object lacks that, and goes otherwise.
fn with_absent_keys(run: &Run, patch: &Value, object: &Value) -> Value {
    let entries = patch.entries().iter().filter_map(|(written, value)| match anchor_of(written) {
        (Some(Anchor::AddIfAbsent), key) => {
            run.field(object, key).is_none().then(|| (key.into(), value.clone()))
        }
        _ => Some((written.clone(), value.clone())),
    });
    Value::Map(entries.collect())
}

fn resolve_entries(run: &Run, entries: &mut [(Text, Value)], object: &Value) -> Result<(), Unmet> {
    for (anchor, unmet) in [(Anchor::Global, Unmet::Global), (Anchor::Condition, Unmet::Local)] {
        for (written, wanted) in entries.iter_mut().filter(|(key, _)| anchor_of(key).0 == Some(anchor)) {
            let Some(found) = run.field(object, anchor_of(written).1) else { return Err(unmet) };
            // Kyverno compares a scalar as the text that it is written as.
            let as_text = |value: &Value| scalar_text(value).map_or(value.clone(), Value::Text);
            if wanted.entries().iter().any(|(key, _)| anchor_of(key).0 == Some(Anchor::AddIfAbsent)) {
                *wanted = with_absent_keys(run, wanted, &found);
            } else if compare(run, &as_text(&found), &as_text(wanted)).is_err() {
                return Err(unmet);
            }
        }
    }
    let plain = entries.iter_mut().filter(|(key, _)| !anchor_of(key).0.is_some_and(is_of_patch));
    for (key, value) in plain.filter(|(_, value)| has_anchor(value, is_of_patch)) {
        resolve(run, value, &run.field(object, key).unwrap_or_default())?;
    }
    Ok(())
}

/// An item with anchors is copied for each item of the object that meets its conditions, under that item's name.
fn resolve_items(run: &Run, patch: &mut Value, list: &Value) -> Result<(), Unmet> {
    let Some(mut item) = patch.items().iter().find(|it| has_anchor(it, is_of_patch)).cloned() else {
        return Ok(());
    };
    let is_global = has_anchor(&item, |anchor| anchor == Anchor::Global);
    let (mut has_held, mut has_failed) = (false, false);
    let candidates = match list {
        Value::List(items) => items,
        _ => std::slice::from_ref(list),
    };
    // As in Kyverno, what `+(key)` comes to on the first item of the object holds for the others too.
    for candidate in candidates {
        match (resolve(run, &mut item, candidate), without_anchors(&item)) {
            (Err(unmet), _) => has_failed |= unmet == Unmet::Global,
            _ if is_global => has_held = true,
            (Ok(()), Some(copy)) if !candidate["name"].is_null() => {
                *patch = patch.extended([copy.with("name", &candidate["name"])]);
            }
            _ => {}
        }
    }
    if has_failed && !has_held { Err(Unmet::Global) } else { Ok(()) }
}

/// What is left to merge; none if that is nothing. A condition on a map stays, as a plain key.
fn without_anchors(patch: &Value) -> Option<Value> {
    match patch {
        Value::Map(entries) => {
            let kept = entries.iter().filter_map(|(written, value)| match (anchor_of(written), value) {
                ((Some(anchor), key), Value::Map(_) | Value::List(_)) if is_condition(anchor) => {
                    Some((key.into(), without_anchors(value)?))
                }
                ((Some(anchor), _), _) if is_condition(anchor) => None,
                _ => Some((written.clone(), without_anchors(value)?)),
            });
            let kept: Vec<(Text, Value)> = kept.collect();
            (!kept.is_empty()).then(|| Value::Map(kept.into()))
        }
        Value::List(items) if !items.is_empty() => {
            let kept: Value =
                items.iter().filter(|it| !has_anchor(it, is_of_patch)).filter_map(without_anchors).collect();
            (!kept.items().is_empty()).then_some(kept)
        }
        _ => Some(patch.clone()),
    }
}
