//! The kinds of `policies.kyverno.io`. The program puts every request to these as a creation.

use serde_json::{Value, json};

use super::{Part, fails_closed};
use crate::engine::{Case, Stage, all_named, texts};
use crate::object::Fields;

/// How Kyverno's CEL libraries reach other objects, a registry or a URL.
const CALLS_ELSEWHERE: [&str; 6] = [".get(", ".list(", ".post(", ".getmetadata(", ".client(", "authorizer."];

fn expressions(value: &Value) -> Vec<String> {
    let all =
        ["expression", "messageExpression", "valueExpression"].map(|name| all_named(value, name)).concat();
    all.into_iter().map(|it| it.text("").split_whitespace().collect()).collect()
}

pub(super) fn looks_elsewhere(value: &Value) -> bool {
    expressions(value).iter().any(|it| CALLS_ELSEWHERE.iter().any(|call| it.to_lowercase().contains(call)))
}

pub(super) fn part(policy: &Value, stage: Stage, operation: &str) -> Part {
    let spec = &policy["spec"];
    let actions = texts(spec, "/validationActions");
    let acts = match stage {
        Stage::Mutating => policy.kind().ends_with("MutatingPolicy"),
        Stage::Validating => {
            policy.kind().ends_with("ValidatingPolicy") && (actions.is_empty() || actions.contains(&"Deny"))
        }
    };
    let tells_operations_apart = |it: &String| it.contains("oldObject") || it.contains("request.operation");
    if !acts || spec["evaluation"]["admission"]["enabled"] == false || spec["evaluation"]["mode"] == "JSON" {
        Part::None
    } else if policy.kind().contains("Image") {
        Part::Stubbed("it verifies a signature")
    } else if looks_elsewhere(spec) {
        Part::Stubbed("its expressions need the network or other objects")
    } else if operation == "DELETE"
        || (operation == "UPDATE" && expressions(spec).iter().any(tells_operations_apart))
    {
        Part::Stubbed("the kyverno program evaluates this kind of policy only for a creation")
    } else {
        Part::Evaluated
    }
}

/// Whether a request gets as far as `policy` in a cluster. The program alone would apply a namespaced one everywhere. It
/// would also apply one whose selector matches no labels at all, since it takes a creation to have an empty old object.
pub(super) fn is_called_for(policy: &Value, case: &Case) -> bool {
    let selector = &policy["spec"]["matchConstraints"]["objectSelector"];
    let objects = [&case.request["object"], &case.request["oldObject"]];
    (!policy.kind().starts_with("Namespaced") || policy.namespace() == case.namespace())
        && (selector.is_null() || objects.iter().any(|it| !it.is_null() && it.is_selected_by(selector)))
}

/// `None` if the policy does not cover `operation`.
pub(super) fn prepare(policy: &Value, stage: Stage, operation: &str) -> Option<Value> {
    let mut given = policy.clone();
    for list in ["resourceRules", "excludeResourceRules"] {
        let pointer = format!("/spec/matchConstraints/{list}");
        if let Some(Value::Array(rules)) = given.pointer_mut(&pointer) {
            rules.retain(|rule| texts(rule, "/operations").iter().any(|it| [operation, "*"].contains(it)));
            if operation != "CREATE" {
                rules.iter_mut().for_each(|rule| rule["operations"] = json!(["CREATE"]));
            }
        }
    }
    given.pointer("/spec/matchConstraints/resourceRules/0")?;
    if let Part::Stubbed(_) = part(policy, stage, operation) {
        let is_namespaced = policy.kind().starts_with("Namespaced");
        given["kind"] = if is_namespaced { "NamespacedValidatingPolicy" } else { "ValidatingPolicy" }.into();
        given["spec"] = json!({
            "matchConstraints": given["spec"]["matchConstraints"],
            "validations": [{"expression": "false"}],
        });
    }
    Some(given)
}

/// Does what the server does with a policy that has failed, or has run into an error.
pub(super) fn heed(policy: &Value, stage: Stage, result: &Value, case: &mut Case) {
    let message = result.text("/message");
    match part(policy, stage, case.request.text("/operation")) {
        Part::None => {}
        Part::Stubbed(reason) => case.leave_open(policy, reason),
        Part::Evaluated if stage == Stage::Mutating && !fails_closed(policy) => {
            case.leave_open(policy, &format!("it could not mutate: {message}"));
        }
        Part::Evaluated => case.deny(policy, "", message),
    }
}
