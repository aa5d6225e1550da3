//! The rules of a ClusterPolicy or a Policy: which of them count, and what the server makes of their results.

use serde_json::{Value, json};

use super::{Part, fails_closed};
use crate::engine::{Case, Installation, Stage, all_named, fits, texts};
use crate::object::Fields;

const POD_CONTROLLERS: [&str; 7] =
    ["DaemonSet", "Deployment", "Job", "StatefulSet", "ReplicaSet", "ReplicationController", "CronJob"];
const ROLE_FIELDS: [&str; 2] = ["roles", "clusterRoles"];

fn is_enforce(action: &Value) -> bool {
    action == "Enforce" || action == "enforce"
}

/// The action of a rule's `validate` or of one of its `verifyImages`, and the overrides of that.
fn actions<'a>(policy: &'a Value, check: &'a Value) -> (&'a Value, &'a [Value]) {
    let action = check.get("failureAction").unwrap_or(&policy["spec"]["validationFailureAction"]);
    match check.items("/failureActionOverrides") {
        [] => (action, policy.items("/spec/validationFailureActionOverrides")),
        own => (action, own),
    }
}

fn may_enforce(policy: &Value, check: &Value) -> bool {
    let (action, overrides) = actions(policy, check);
    check.is_object() && (is_enforce(action) || overrides.iter().any(|it| is_enforce(&it["action"])))
}

fn enforces_in(policy: &Value, check: &Value, namespace: Option<&Value>) -> bool {
    let (action, overrides) = actions(policy, check);
    let holds = |term: &&Value| {
        namespace.is_some_and(|namespace| {
            texts(term, "/namespaces").iter().any(|pattern| fits(pattern, namespace.name()))
                || namespace.is_selected_by(&term["namespaceSelector"])
        })
    };
    is_enforce(overrides.iter().find(holds).map_or(action, |term| &term["action"]))
}

pub(super) fn part(policy: &Value, rule: &Value, stage: Stage) -> Part {
    let images = rule.items("/verifyImages");
    let acts = match stage {
        // A rule with targets changes other objects, afterwards.
        Stage::Mutating if rule["mutate"].is_object() => rule.items("/mutate/targets").is_empty(),
        Stage::Mutating => images.iter().any(|it| it["mutateDigest"] != false || may_enforce(policy, it)),
        Stage::Validating => images.iter().chain([&rule["validate"]]).any(|it| may_enforce(policy, it)),
    };
    let entries = all_named(rule, "context").into_iter().flat_map(|context| context.items(""));
    let cel = &rule["validate"]["cel"];
    if !acts || policy["spec"]["admission"] == false {
        Part::None
    } else if !images.is_empty() || rule["validate"]["manifests"].is_object() {
        Part::Stubbed("it verifies a signature")
    } else if entries.into_iter().any(|entry| entry.get("variable").is_none()) {
        Part::Stubbed("its context needs the network or other objects")
    } else if cel["paramKind"].is_object() || super::cel::looks_elsewhere(cel) {
        Part::Stubbed("its expressions need other objects")
    } else if names_roles(&rule["match"]) || names_roles(&rule["exclude"]) {
        Part::Stubbed("it depends on the roles of whoever writes")
    } else {
        Part::Evaluated
    }
}

fn names_roles(selection: &Value) -> bool {
    ROLE_FIELDS.iter().flat_map(|field| all_named(selection, field)).any(|list| !list.items("").is_empty())
}

/// Whether a policy names the kind at all. It saves a run of the program for each Lease that a broad webhook gets.
pub(super) fn may_cover(policy: &Value, case: &Case) -> bool {
    let kind = case.subject().kind();
    let is_named = |part: &str| fits(part, kind) || (part == "Pod" && POD_CONTROLLERS.contains(&kind));
    policy.items("/spec/rules").iter().any(|rule| {
        let named: Vec<_> =
            all_named(&rule["match"], "kinds").into_iter().flat_map(|it| texts(it, "")).collect();
        named.is_empty() || named.iter().flat_map(|it| it.split('/')).any(is_named)
    })
}

/// Rules that are not evaluated stay as stubs, since each rule has a say in whether the others cover pod controllers.
pub(super) fn prepare(policy: &Value, stage: Stage) -> Value {
    let (mut given, mut rules) = (policy.clone(), Vec::new());
    for rule in policy.items("/spec/rules") {
        let part = part(policy, rule, stage);
        if part == Part::Evaluated {
            rules.push(rule.clone());
            continue;
        }
        if rule["generate"].is_object() || !all_named(&rule["mutate"], "patchesJson6902").is_empty() {
            given["metadata"]["annotations"]["pod-policies.kyverno.io/autogen-controllers"] = "none".into();
        }
        let validate = json!({"deny": {}, "allowExistingViolations": false});
        let mut stub =
            json!({"name": rule["name"], "match": without_roles(&rule["match"]), "validate": validate});
        if rule["exclude"].is_object() && !names_roles(&rule["exclude"]) {
            stub["exclude"] = rule["exclude"].clone();
        }
        if part == Part::None {
            stub["preconditions"] = json!({"all": [{"key": "a", "operator": "Equals", "value": "b"}]});
        }
        rules.push(stub);
    }
    given["spec"]["rules"] = rules.into();
    if let Some(spec) = given["spec"].as_object_mut() {
        // It is invalid once the rules with targets are stubs.
        spec.remove("mutateExistingOnPolicyUpdate");
    }
    given
}

fn without_roles(selection: &Value) -> Value {
    match selection {
        Value::Array(items) => items.iter().map(without_roles).collect(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(name, _)| !ROLE_FIELDS.contains(&name.as_str()));
            Value::Object(kept.map(|(name, value)| (name.clone(), without_roles(value))).collect())
        }
        other => other.clone(),
    }
}

/// The rule that a result names, perhaps by the name of its form for pod controllers, which is cut at 63 characters.
fn rule_named<'a>(policy: &'a Value, name: &str) -> Option<&'a Value> {
    let is_called = |rule: &Value, prefix: &str| {
        let whole = format!("{prefix}{}", rule.text("/name"));
        whole.get(..63).unwrap_or(&whole) == name
    };
    let rules = policy.items("/spec/rules");
    ["", "autogen-", "autogen-cronjob-"].iter().find_map(|it| rules.iter().find(|rule| is_called(rule, it)))
}

/// Does what the server does with a rule that has failed, or has run into an error.
pub(super) fn heed(
    policy: &Value,
    stage: Stage,
    result: &Value,
    installation: &Installation,
    case: &mut Case,
) {
    let (name, message) = (result.text("/rule"), result.text("/message"));
    let Some(rule) = rule_named(policy, name) else {
        return case.leave_open(policy, &format!("the kyverno program names an unknown rule, {name}"));
    };
    let is_error = result["result"] == "error";
    let is_audited = rule["validate"].is_object()
        && !enforces_in(policy, &rule["validate"], installation.namespace(case.namespace()));
    match (part(policy, rule, stage), stage) {
        (Part::None, _) => {}
        _ if is_audited => {}
        (Part::Stubbed(reason), _) => {
            case.leave_open(policy, &format!("rule {}: {reason}", rule.text("/name")))
        }
        _ if is_error && fails_closed(policy) => case.deny(policy, name, message),
        // The server drops all patches of such a policy, and the program keeps some.
        (_, Stage::Mutating) => case.leave_open(policy, &format!("rule {name} could not mutate: {message}")),
        (_, Stage::Validating) if is_error => {}
        (_, Stage::Validating) => case.deny(policy, name, message),
    }
}
