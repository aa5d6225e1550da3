//! Flux's post-renderer: inline patches over what a chart renders.

use std::path::Path as FilePath;

use unwedge_core::value::Value;
use unwedge_core::value::yaml::{self, Detail};
use unwedge_core::{list, map};

use super::command::{LoadRestrictor, build};
use super::file::FILE_NAMES;
use crate::emit::to_yaml;
use crate::tool::RenderError;

/// Carries each document's number through kustomize, which sorts and may rename them.
const NUMBER: &str = "unwedge.invalid/document";

/// Of inline patches, the fields that name no file.
pub(crate) fn inline_patches(patches: &Value) -> Value {
    let inline =
        |it: &Value| map! { "patch" => &it["patch"], "target" => &it["target"], "options" => &it["options"] };
    patches.items().iter().map(inline).collect()
}

/// The `patches` of a Kustomization or a post-renderer, and those in the fields that Flux's beta APIs had.
pub(crate) fn flux_patches(own: &Value) -> Value {
    let inline =
        |patch: &Value, target: &Value| map! { "patch" => patch.to_json().to_string(), "target" => target };
    let merges = own["patchesStrategicMerge"].items().iter().map(|it| inline(it, &Value::Null));
    let operations = own["patchesJson6902"].items().iter().map(|it| inline(&it["patch"], &it["target"]));
    inline_patches(&own["patches"]).extended(merges.chain(operations))
}

/// Each template's text after the `patches` and `images` of `fields`. What they leave alone keeps its lines.
pub(crate) fn apply(
    output: Vec<(String, String)>,
    fields: &Value,
    with_hooks: bool,
) -> Result<Vec<(String, String)>, RenderError> {
    let (mut result, mut taken, mut stream) = (Vec::new(), Vec::new(), String::new());
    for (template, text) in output {
        let documents = yaml::documents(&text, Detail::Whole).unwrap_or_default();
        let bodies: Vec<Value> =
            documents.into_iter().map(|(body, _)| body).filter(|it| !it.is_null()).collect();
        let is_hook = bodies.iter().any(|it| !it["metadata"]["annotations"]["helm.sh/hook"].is_null());
        // Helm installs a chart's `crds` by themselves.
        if bodies.is_empty() || !template.contains("/templates/") || (is_hook && !with_hooks) {
            result.push((template, text));
            continue;
        }
        let is_alone = bodies.len() == 1;
        for body in bodies {
            stream += &format!("---\n{}", to_yaml(&numbered(&body, Some(taken.len().to_string()))));
            taken.push((template.clone(), body, is_alone.then(|| text.clone())));
        }
    }
    let (folder, kustomization) =
        (FilePath::new("/"), to_yaml(&fields.with("resources", list!["chart.yaml"])));
    let files = [("chart.yaml", stream), (FILE_NAMES[0], kustomization)];
    let files = files.into_iter().map(|(name, text)| (folder.join(name), text.into_bytes())).collect();
    let built = yaml::documents(&build(&files, folder, LoadRestrictor::RootOnly)?, Detail::Whole);
    for (body, _) in built.map_err(|error| RenderError::Refused(error.message))? {
        let is_same = |it: &&(String, Value, Option<String>)| {
            it.1["kind"] == body["kind"] && it.1["metadata"]["name"] == body["metadata"]["name"]
        };
        let number = body["metadata"]["annotations"][NUMBER].str().parse::<usize>().ok();
        // A patch may replace all annotations.
        let own =
            number.and_then(|at| taken.get(at)).or_else(|| taken.iter().find(is_same)).or(taken.first());
        let Some((template, before, text)) = own else { continue };
        let after = numbered(&body, None);
        let kept = text.clone().filter(|_| numbered(before, None).to_json() == after.to_json());
        result.push((
            template.clone(),
            kept.unwrap_or_else(|| format!("---\n{}", to_yaml(&in_order_of(before, &after)))),
        ));
    }
    Ok(result)
}

fn numbered(body: &Value, number: Option<String>) -> Value {
    let annotations =
        Some(body["metadata"]["annotations"].with(NUMBER, number)).filter(|it| !it.entries().is_empty());
    body.with("metadata", body["metadata"].with("annotations", annotations))
}

/// `after` with its keys in the order that `before` has, so that its lines are still found in the template.
fn in_order_of(before: &Value, after: &Value) -> Value {
    match after {
        Value::Map(entries) => {
            let mut entries: Vec<_> = entries
                .iter()
                .map(|(key, it)| (key.clone(), in_order_of(&before[key.as_str()], it)))
                .collect();
            entries.sort_by_key(|(key, _)| {
                before.entries().iter().position(|(own, _)| own == key).unwrap_or(usize::MAX)
            });
            Value::Map(entries.into())
        }
        Value::List(items) => items
            .iter()
            .enumerate()
            .map(|(at, it)| in_order_of(before.items().get(at).unwrap_or(&Value::Null), it))
            .collect(),
        _ => after.clone(),
    }
}
