//! A HelmRelease's `valuesFrom` and `values`: <https://github.com/fluxcd/pkg/blob/main/chartutil/values.go>

use serde_json::Value as Json;
use unwedge_core::value::{Path, Step, Value};

use crate::helm::assignment;
use crate::helm::release::Release;
use crate::helm::values::{Home, Layer, merge, merged};
use crate::installer::context::{Context, Lent, is_true};
use crate::unread::Obstacle;

/// The references count in their order, and the inline values after them. A value with a `targetPath` can outrank
/// even those: see [`lands_in_inline`].
pub(super) fn add_values(context: &Context<'_>, release: &mut Release) -> Result<(), Obstacle> {
    let (mut inline, mut so_far) = (vec![Layer::field(context.body, "spec.values")], merged(&[]));
    for (at, reference) in context.spec()["valuesFrom"].items().iter().enumerate() {
        let lent = Lent {
            kind: reference["kind"].str(),
            name: reference["name"].str(),
            key: reference["valuesKey"].as_str().filter(|it| !it.is_empty()).unwrap_or("values.yaml"),
            is_optional: is_true(&reference["optional"]),
            field: Path::of("spec.valuesFrom").index(at),
        };
        if !["ConfigMap", "Secret"].contains(&lent.kind) {
            return Err(Obstacle::values(
                "it takes values from something that is no ConfigMap and no Secret",
            ));
        }
        if reference["targetPath"].str().is_empty() {
            if let Some(layer) = context.borrow(lent, release)? {
                merge(&mut so_far, layer.values.to_json());
                release.layers.push(layer);
            }
        } else if let Some(text) = context.lent_text(&lent)? {
            let (path, leaf) = assignment_of(reference, text)?;
            let inline_values = merged(&inline);
            let outranks_inline = lands_in_inline(&path.0, &so_far, &inline_values);
            merge(&mut so_far, inline_values);
            let values = assignment::over(&so_far, &path.0, leaf).ok_or_else(|| {
                Obstacle::values("a `targetPath` of it leads through a value of another type")
            })?;
            let layer = Layer { home: Home::Reference(lent.field), values: Value::from(&values) };
            merge(&mut so_far, values);
            if outranks_inline { inline.push(layer) } else { release.layers.push(layer) }
        }
    }
    release.layers.extend(inline);
    Ok(())
}

fn assignment_of(reference: &Value, text: String) -> Result<(Path, Json), Obstacle> {
    let written = reference["targetPath"].str();
    let path = assignment::path(written)
        .ok_or_else(|| Obstacle::values("a `targetPath` of it is no path, or nests past the limit"))?;
    let leaf = if is_true(&reference["literal"]) { Some(text.into()) } else { assignment::value(&text) };
    let not_one = || Obstacle::values(format!("Helm does not read the text for {written} as one value"));
    Ok((path, leaf.ok_or_else(not_one)?))
}

/// Before each `targetPath`, Flux lays the inline values over those so far, and once more at the end. A map or a list
/// that only the inline values have is shared and not copied, so what is set within it survives. With the inline
/// `{a: {b: 1}, c: 1}`, a value for `a.b` wins unless `a` was there before, and one for `c` loses.
fn lands_in_inline(steps: &[Step], so_far: &Json, inline: &Json) -> bool {
    let [Step::Key(key), rest @ ..] = steps else { return false };
    match (&so_far[key.as_str()], &inline[key.as_str()], rest.first()) {
        (before @ Json::Object(_), own @ Json::Object(_), _) => lands_in_inline(rest, before, own),
        (_, Json::Object(_), Some(_)) => true,
        // A list that has to grow is a new one.
        (_, Json::Array(items), Some(Step::Index(at))) => *at < items.len(),
        _ => false,
    }
}
