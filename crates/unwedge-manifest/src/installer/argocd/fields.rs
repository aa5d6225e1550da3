//! The fields of a source that are known, so that no other passes in silence.
//!
//! From `ApplicationSource` in <https://github.com/argoproj/argo-cd/blob/v3.4.3/pkg/apis/application/v1alpha1/types.go>.

use unwedge_core::value::Value;

#[derive(Clone, Copy)]
enum Shape {
    Text,
    Flag,
    List,
    Map,
    Options(Fields),
}

/// The names of the fields of each shape.
type Fields = &'static [(Shape, &'static [&'static str])];

const SOURCE: Fields = &[
    (Shape::Text, &["repoURL", "path", "chart", "targetRevision", "tagPrefix", "ref", "name"]),
    (Shape::Options(HELM), &["helm"]),
    (Shape::Options(KUSTOMIZE), &["kustomize"]),
    (Shape::Options(DIRECTORY), &["directory"]),
    (Shape::Options(PLUGIN), &["plugin"]),
];

const HELM: Fields = &[
    (Shape::Text, &["releaseName", "namespace", "values", "version", "kubeVersion"]),
    (Shape::Flag, &["ignoreMissingValueFiles", "passCredentials"]),
    (Shape::Flag, &["skipCrds", "skipTests", "skipSchemaValidation"]),
    (Shape::List, &["valueFiles", "parameters", "fileParameters", "apiVersions"]),
    (Shape::Map, &["valuesObject"]),
];

const KUSTOMIZE: Fields = &[
    (Shape::Text, &["namePrefix", "nameSuffix", "namespace", "version", "kubeVersion"]),
    (Shape::Flag, &["forceCommonLabels", "labelWithoutSelector", "labelIncludeTemplates"]),
    (Shape::Flag, &["forceCommonAnnotations", "commonAnnotationsEnvsubst", "ignoreMissingComponents"]),
    (Shape::List, &["images", "replicas", "patches", "components", "apiVersions"]),
    (Shape::Map, &["commonLabels", "commonAnnotations"]),
];

const DIRECTORY: Fields = &[
    (Shape::Text, &["include", "exclude"]),
    (Shape::Flag, &["recurse"]),
    (Shape::Options(&[(Shape::List, &["extVars", "tlas", "libs"])]), &["jsonnet"]),
];

const PLUGIN: Fields = &[(Shape::Text, &["name"]), (Shape::List, &["env", "parameters"])];

/// The fields beside `source`, which a wrong indentation puts into it.
const OF_SPEC: [&str; 5] = ["project", "destination", "syncPolicy", "syncOptions", "ignoreDifferences"];

/// Whether a value says no more than its absence would.
pub(super) fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Text(text) => text.is_empty(),
        Value::List(items) => items.is_empty(),
        Value::Map(entries) => entries.is_empty(),
        _ => false,
    }
}

/// What is wrong with the first field of `source` that is set and is not understood.
pub(super) fn first_unknown(source: &Value) -> Option<String> {
    unknown_among(source, SOURCE, "")
}

fn unknown_among(options: &Value, fields: Fields, prefix: &str) -> Option<String> {
    options.entries().iter().filter(|(_, value)| !is_empty(value)).find_map(|(key, value)| {
        let shape = fields.iter().find(|(_, names)| names.contains(&key.as_str())).map(|(shape, _)| *shape);
        match (shape, value) {
            (Some(Shape::Options(inner)), Value::Map(_)) => {
                unknown_among(value, inner, &format!("{prefix}{key}."))
            }
            (Some(Shape::Text), Value::Text(_))
            | (Some(Shape::Flag), Value::Bool(_))
            | (Some(Shape::List), Value::List(_))
            | (Some(Shape::Map), Value::Map(_)) => None,
            (Some(_), _) => Some(format!("the field `{prefix}{key}` of its source has the wrong type")),
            // The API server drops a field that is only misplaced. Any other may be that of a later version.
            (None, _) if is_anywhere_in(SOURCE, key) || OF_SPEC.contains(&key.as_str()) => None,
            (None, _) => Some(format!("the field `{prefix}{key}` of its source is not known")),
        }
    })
}

fn is_anywhere_in(fields: Fields, name: &str) -> bool {
    fields.iter().any(|(shape, names)| {
        names.contains(&name) || matches!(shape, Shape::Options(inner) if is_anywhere_in(inner, name))
    })
}

#[cfg(test)]
mod tests {
    use unwedge_core::value::yaml;

    use super::*;

    #[test]
    fn a_field_is_named_only_if_it_could_matter() {
        let cases = [
            ("{path: a, helm: {valuesObject: {any: 1}, skipCrds: true}}", None),
            ("{releaseName: a, helm: {syncPolicy: {a: 1}, later: false}}", None),
            (
                "{directory: {jsonnet: {later: 1}}}",
                Some("`directory.jsonnet.later` of its source is not known"),
            ),
            ("{helm: {values: {a: 1}}}", Some("`helm.values` of its source has the wrong type")),
            ("{targetRevision: 1.2}", Some("`targetRevision` of its source has the wrong type")),
        ];
        for (source, expected) in cases {
            let expected = expected.map(|it| format!("the field {it}"));
            assert_eq!(first_unknown(&yaml::parse(source).unwrap()), expected, "{source}");
        }
    }
}
