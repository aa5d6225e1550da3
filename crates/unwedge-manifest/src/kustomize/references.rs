//! Where kustomize takes a path or an address. Whatever is written there is replaced before kustomize sees it.
//!
//! From each use of a `Loader` in <https://github.com/kubernetes-sigs/kustomize/tree/master/api>.

use unwedge_core::value::Value;

/// What a path is used for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// A file of objects, or a base.
    Resource,
    Component,
    Patch,
    /// A patch's file, or the patch itself.
    PatchOrText,
    /// Any other file.
    Data,
    /// The same as `[key=]file`.
    KeyedData,
    /// The settings of a generator or a transformer: their file, a kustomization that makes them, or their text.
    Settings,
}

/// Gives what to write in place of a reference.
pub(super) type Replace<'a> = dyn FnMut(&str, Role) -> String + 'a;

/// The fields of a kustomization that hold references, in the order in which they take effect.
const OF_KUSTOMIZATION: [(&str, Role); 19] = [
    ("bases", Role::Resource),
    ("resources", Role::Resource),
    ("components", Role::Component),
    ("patchesStrategicMerge", Role::PatchOrText),
    ("patches.path", Role::Patch),
    ("patchesJson6902.path", Role::Data),
    ("replacements.path", Role::Data),
    ("configMapGenerator.files", Role::KeyedData),
    ("configMapGenerator.envs", Role::Data),
    ("configMapGenerator.env", Role::Data),
    ("secretGenerator.files", Role::KeyedData),
    ("secretGenerator.envs", Role::Data),
    ("secretGenerator.env", Role::Data),
    ("openapi.path", Role::Data),
    ("crds", Role::Data),
    ("configurations", Role::Data),
    ("generators", Role::Settings),
    ("transformers", Role::Settings),
    ("validators", Role::Settings),
];

/// Its other fields. kustomize acts on the three for charts only if it is told to, which it never is.
const WITHOUT_REFERENCES: [&str; 19] = [
    "apiVersion",
    "kind",
    "metadata",
    "namespace",
    "namePrefix",
    "nameSuffix",
    "labels",
    "commonLabels",
    "commonAnnotations",
    "images",
    "imageTags",
    "replicas",
    "vars",
    "sortOptions",
    "generatorOptions",
    "buildMetadata",
    "helmCharts",
    "helmGlobals",
    "helmChartInflationGenerator",
];

/// The fields in which kustomize's own generators and transformers take references.
const OF_SETTINGS: [(&str, Role); 7] = [
    ("path", Role::Data),
    ("paths", Role::PatchOrText),
    ("files", Role::KeyedData),
    ("envs", Role::Data),
    ("env", Role::Data),
    ("targetFilePath", Role::Data),
    ("replacements.path", Role::Data),
];

/// `kustomization` with each reference replaced. Fails with a field that is not known, and so might hold one.
pub(super) fn in_kustomization(kustomization: &Value, replace: &mut Replace<'_>) -> Result<Value, String> {
    let with_references = OF_KUSTOMIZATION.iter().filter_map(|(field, _)| field.split('.').next());
    let known: Vec<&str> = with_references.chain(WITHOUT_REFERENCES).collect();
    let mut body = unwedge_core::map! {};
    for (key, value) in kustomization.entries() {
        let name = known.iter().find(|name| is_called(key, name)).ok_or_else(|| key.to_string())?;
        body = body.with(name, value);
    }
    Ok(in_fields(body, &OF_KUSTOMIZATION, replace))
}

/// The same for the settings of one generator or transformer.
pub(super) fn in_settings(settings: &Value, replace: &mut Replace<'_>) -> Value {
    in_fields(settings.clone(), &OF_SETTINGS, replace)
}

/// Whether a kustomization, or a transformer's settings, copy fields from one object into another.
pub(super) fn copies_fields(body: &Value) -> bool {
    body.entries().iter().any(|(key, _)| is_called(key, "replacements") || is_called(key, "vars"))
}

fn in_fields(body: Value, fields: &[(&str, Role)], replace: &mut Replace<'_>) -> Value {
    fields.iter().fold(body, |body, (field, role)| {
        let keys: Vec<&str> = field.split('.').collect();
        at_keys(&body, &keys, &mut |reference| replace(reference, *role))
    })
}

/// `value` with each text at `keys` replaced, through any lists on the way.
fn at_keys(value: &Value, keys: &[&str], replace: &mut dyn FnMut(&str) -> String) -> Value {
    match (value, keys) {
        (Value::List(items), _) => items.iter().map(|item| at_keys(item, keys, replace)).collect(),
        (Value::Text(reference), []) if !reference.is_empty() => replace(reference).into(),
        (Value::Map(entries), [wanted, rest @ ..]) => {
            // kustomize writes settings out and reads them again, which would turn a quoted `<<` into a merge.
            let entries = entries.iter().filter(|(key, _)| key != "<<").map(|(key, inner)| {
                (
                    key.clone(),
                    if is_called(key, wanted) { at_keys(inner, rest, replace) } else { inner.clone() },
                )
            });
            Value::Map(entries.collect())
        }
        _ => value.clone(),
    }
}

/// kustomize takes a field's name in any case, as Go's JSON does, to which a long `ſ` is an `s` too.
fn is_called(key: &str, name: &str) -> bool {
    let folded =
        key.chars().flat_map(char::to_lowercase).map(|letter| if letter == 'ſ' { 's' } else { letter });
    folded.eq(name.chars().map(|letter| letter.to_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use unwedge_core::value::yaml;

    use super::*;

    #[test]
    fn references_are_replaced_in_any_spelling_and_nothing_else_is() {
        let mut mark = |reference: &str, role: Role| format!("{role:?} {reference}");
        let parse = |text: &str| yaml::parse(text).unwrap();
        let written = parse("{Reſources: [a], patches: [{PATH: b, patch: c}, {path: ''}], namespace: d}");
        let replaced =
            "{resources: [Resource a], patches: [{PATH: Patch b, patch: c}, {path: ''}], namespace: d}";
        assert_eq!(in_kustomization(&written, &mut mark), Ok(parse(replaced)));
        assert_eq!(in_kustomization(&parse("{includes: [a]}"), &mut mark), Err("includes".into()));

        let settings = parse("{path: a, fieldSpecs: [{path: b}], '<<': {path: c}}");
        assert_eq!(in_settings(&settings, &mut mark), parse("{path: Data a, fieldSpecs: [{path: b}]}"));
    }
}
