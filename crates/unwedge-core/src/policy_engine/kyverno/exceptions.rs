//! PolicyExceptions of `kyverno.io`: which of them apply, and the narrowest one that could be added.
//! <https://kyverno.io/docs/exceptions/>

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::conditions;
use super::matching::Candidate;
use super::rule::Rule;
use super::run::Stop;
use super::settings::Settings;
use super::variables::Scope;
use super::wildcard::fits_one_of;
use crate::cluster::{Cluster, Exception, ExceptionEdit, Workload};
use crate::model::{Object, ObjectId, Truth};
use crate::value::{Path, Text, Value, text};
use crate::{list, map};

/// How an exception names a policy.
pub(super) fn key_of(policy: &ObjectId) -> Text {
    if policy.kind == "Policy" { text!("{}/{}", policy.namespace, policy.name) } else { policy.name.clone() }
}

/// The exceptions that the installation heeds, by the policies that they name.
pub(super) fn by_policy(cluster: &Cluster, settings: &Settings) -> FxHashMap<Text, Vec<Arc<Object>>> {
    let mut found: FxHashMap<Text, Vec<Arc<Object>>> = FxHashMap::default();
    let is_heeded = |it: &&Arc<Object>| {
        settings.exception_namespace.as_ref().is_some_and(|home| home == "*" || *home == it.id.namespace)
    };
    for exception in cluster.of_kind("kyverno.io", "PolicyException").filter(is_heeded) {
        for entry in exception.body["spec"]["exceptions"].items() {
            found.entry(entry["policyName"].str().into()).or_default().push(exception.clone());
        }
    }
    found
}

/// The name under which autogen writes a rule out for a template at this path.
fn generated_name(name: &str, template: Option<&Path>) -> Text {
    let prefix = match template {
        None => "",
        Some(path) if path.0.len() > 2 => "autogen-cronjob-",
        Some(_) => "autogen-",
    };
    format!("{prefix}{name}").chars().take(63).collect()
}

/// The controls of Pod Security that exceptions exclude for this request; none if one takes it out of the rule altogether.
pub(super) fn exclusions(
    rule: &Rule,
    scope: &Scope<'_>,
    candidate: &Candidate<'_>,
    template: Option<&Path>,
) -> Result<Option<Vec<Value>>, Stop> {
    let mut exclusions = Vec::new();
    for spec in rule.exceptions.iter().map(|exception| &exception.body["spec"]) {
        let name = generated_name(rule.written["name"].str(), template).into();
        let names_rule = |entry: &Value| {
            entry["policyName"].str() == key_of(&rule.policy.id)
                && fits_one_of(entry["ruleNames"].items(), &name) == Truth::Yes
        };
        // Autogen does not extend an exception, which has to list the controller's kind and read its fields itself.
        let is_matched = Candidate { stands_for_pod: false, ..*candidate }.is_in(&spec["match"]);
        if !spec["exceptions"].items().iter().any(names_rule) || !scope.run.holds(is_matched) {
            continue;
        }
        match conditions::hold(&scope.clone().with_aliases(&[]), &spec["conditions"]) {
            Ok(true)
                if spec["podSecurity"].items().is_empty()
                    || rule.written["validate"]["podSecurity"].is_null() =>
            {
                return Ok(None);
            }
            Ok(true) => exclusions.extend(spec["podSecurity"].items().iter().cloned()),
            Ok(false) | Err(Stop::NoSuchKey(_) | Stop::Error(_)) => {}
            Err(stop) => return Err(stop),
        }
    }
    Ok(Some(exclusions))
}

/// A PolicyException if the installation heeds those, and otherwise one more precondition. An `exclude` by name would
/// switch autogen off for the whole policy.
pub(super) fn narrowest(rule: &Rule, name: &str, workload: &Workload) -> Option<Exception> {
    let id = &workload.object.id;
    let kinds = ["Pod", "ReplicaSet", id.kind.as_str()]
        .into_iter()
        .filter(|it| *it != "ReplicaSet" || id.kind == "Deployment");
    let prefix = workload.pod_name_prefix();
    let names = [id.name.clone(), text!("{prefix}*")];
    let covers = text!("pods in {} whose names start with {prefix}", id.namespace);
    let edit = match &rule.settings.exception_namespace {
        Some(home) => {
            let resources = map! {
                "namespaces" => list![&id.namespace], "names" => Value::from_iter(names), "kinds" => kinds.collect::<Value>(),
            };
            let namespace = if home == "*" { &id.namespace } else { home };
            let own_name = text!("{}-{}-{}-{}", id.namespace, id.name, rule.policy.id.name, slug(name));
            let rule_names = list![name, generated_name(name, Some(&Path::of("spec.template")))];
            let body = map! {
                "apiVersion" => if rule.settings.minor >= 13 { "kyverno.io/v2" } else { "kyverno.io/v2beta1" },
                "kind" => "PolicyException",
                "metadata" => map! { "name" => &own_name, "namespace" => namespace },
                "spec" => map! {
                    "exceptions" => list![map! { "policyName" => key_of(&rule.policy.id), "ruleNames" => rule_names }],
                    "match" => map! { "any" => list![map! { "resources" => resources }] },
                },
            };
            let id = ObjectId {
                group: "kyverno.io".into(),
                kind: "PolicyException".into(),
                namespace: namespace.clone(),
                name: own_name,
            };
            ExceptionEdit::Object(id, body)
        }
        None => {
            // The quotes keep autogen from turning the object's name into that of its template.
            let key = r#"{{ request.namespace || '' }}/{{ request."object".metadata.name || '' }}"#;
            let value = Value::from_iter(names.map(|name| text!("{}/{name}", id.namespace)));
            let is_plain_list = matches!(rule.written["preconditions"], Value::List(_));
            let list = rule.path.keys(if is_plain_list { "preconditions" } else { "preconditions.all" });
            ExceptionEdit::Item(list, map! { "key" => key, "operator" => "AllNotIn", "value" => value })
        }
    };
    Some(Exception { edit, covers })
}

/// A rule's name may hold what an object's may not.
fn slug(name: &str) -> String {
    let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}
