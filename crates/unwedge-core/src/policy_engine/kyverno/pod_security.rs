//! A rule's `podSecurity`: a level of the Pod Security Standards, less what the rule and its exceptions exclude.
//! <https://kyverno.io/docs/policy-types/cluster-policy/validate/#pod-security>

use super::jmespath::scalar_text;
use super::run::Run;
use super::wildcard::fits_one_of;
use crate::model::pod_security::{Control, Level, Pod, Violation};
use crate::model::{Container, Truth};
use crate::value::{Path, Value};
use crate::{list, map};

/// Kyverno runs a check in its first form even under an older version, and this is when the last of them came.
const OLDEST_RULES: u16 = 23;

/// The first violation that is not excluded. `minor` is the `x` of Kyverno's version `1.x`.
pub(super) fn violation(
    run: &Run,
    rule: &Value,
    exclusions: &[Value],
    pod: &Value,
    minor: i64,
) -> Option<Violation> {
    let newest = if minor >= 17 { 34 } else { 31 };
    let pinned = rule["version"].str().strip_prefix("v1.").and_then(|it| it.parse().ok());
    let rules = pinned.unwrap_or(newest).clamp(OLDEST_RULES, newest);
    let level = match rule["level"].str() {
        "baseline" => Level::Baseline,
        "restricted" => Level::Restricted,
        _ => return None,
    };
    let found = level.controls().find_map(|control| {
        let is_own = |exclusion: &&Value| exclusion["controlName"].str() == control.name;
        unexcused(control, &exclusions.iter().filter(is_own).collect::<Vec<_>>(), pod, rules)
    });
    let spec = if matches!(pod, Value::Unknown(_)) { pod } else { &pod["spec"] };
    let is_unshown = |part: &Value| {
        matches!(part, Value::Unknown(_)) || part.other_keys().is_some() && part["securityContext"].is_null()
    };
    let mut parts = [spec].into_iter().chain(Container::all_in(spec).map(|it| it.body));
    match parts.find(|part| is_unshown(part)).and_then(Value::first_unknown) {
        Some(unknown)
            if found.as_ref().is_none_or(|(field, _)| {
                is_unshown(pod.at(&Path(field.0.iter().take(3).cloned().collect())))
            }) =>
        {
            run.either(unknown).then(|| (Path::of("spec"), "something that is not known"))
        }
        _ => found,
    }
}

/// An exclusion with `images` is for the containers that run them, and one without for the fields of the pod itself.
fn unexcused(control: &Control, exclusions: &[&Value], pod: &Value, rules: u16) -> Option<Violation> {
    let check = |pod: &Value| {
        (control.check)(&Pod {
            spec: &pod["spec"],
            annotations: &pod["metadata"]["annotations"],
            server: u16::MAX,
            rules,
        })
    };
    if exclusions.is_empty() {
        return check(pod);
    }
    let with_only = |pod: &Value, list: &str, containers: Value| {
        let spec = pod["spec"].with("containers", list![]).with("initContainers", Value::Null);
        pod.with("spec", spec.with(list, containers))
    };
    let mut rest = pod.clone();
    for exclusion in exclusions.iter().filter(|it| it["images"].items().is_empty()) {
        rest = match exclusion["restrictedField"].as_str() {
            Some(field) => excused(&rest, &steps(field), exclusion["values"].items()),
            None if check(&with_only(&rest, "containers", list![])).is_some() => {
                map! { "spec" => map! { "os" => &pod["spec"]["os"] } }
            }
            None => rest,
        };
    }
    let of_container = |container: Container<'_>| {
        let list = container.path().last_key().unwrap_or_default().to_owned();
        let mut alone = with_only(&rest, &list, list![container.body]);
        for exclusion in exclusions
            .iter()
            .filter(|it| fits_one_of(it["images"].items(), &container.body["image"]) == Truth::Yes)
        {
            alone =
                excused(&alone, &steps(exclusion["restrictedField"].as_str()?), exclusion["values"].items());
        }
        let (field, uses) = check(&alone)?;
        Some((container.path().join(&Path(field.0.into_iter().skip(3).collect())), uses))
    };
    check(&with_only(&rest, "containers", list![]))
        .or_else(|| Container::all_in(&pod["spec"]).find_map(of_container))
}

/// `spec.containers[*].ports` has the steps `spec`, `containers`, `*` and `ports`.
fn steps(field: &str) -> Vec<&str> {
    match field.strip_prefix("metadata.annotations[") {
        Some(key) => vec!["metadata", "annotations", key.trim_end_matches(']')],
        None => field.split(['.', '[', ']']).filter(|step| !step.is_empty()).collect(),
    }
}

/// `value` with a harmless one in the place of each of `allowed` that `steps` lead to. No `allowed` stands for all.
fn excused(value: &Value, steps: &[&str], allowed: &[Value]) -> Value {
    let is_allowed = |found: &Value| {
        let shown = scalar_text(found).or_else(|| scalar_text(&found["path"]));
        allowed.is_empty() || shown.is_none_or(|text| fits_one_of(allowed, &text.into()) == Truth::Yes)
    };
    match steps {
        [] => value.clone(),
        ["*", rest @ ..] if matches!(value, Value::List(_)) => {
            value.items().iter().map(|it| excused(it, rest, allowed)).collect()
        }
        ["*", ..] => value.clone(),
        ["add"] => {
            value.with("add", value["add"].items().iter().filter(|it| !is_allowed(it)).collect::<Value>())
        }
        [key] if !is_allowed(&value[*key]) => value.clone(),
        ["drop"] => value.with("drop", list!["ALL"]),
        ["allowPrivilegeEscalation"] => value.with("allowPrivilegeEscalation", false),
        ["runAsNonRoot"] => value.with("runAsNonRoot", true),
        ["seccompProfile", "type"] if is_allowed(&value["seccompProfile"]["type"]) => {
            value.with("seccompProfile", map! { "type" => "RuntimeDefault" })
        }
        ["sysctls", "*", "name"] => value.with(
            "sysctls",
            value["sysctls"].items().iter().filter(|it| !is_allowed(&it["name"])).collect::<Value>(),
        ),
        [key] => value.with(key, Value::Null),
        [key, rest @ ..] => value.with(key, excused(&value[*key], rest, allowed)),
    }
}
