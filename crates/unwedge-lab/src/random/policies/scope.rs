//! Where a policy holds: its match and exclusions, its action, exceptions, and the engine's own configuration.

use serde_json::{Value, json};

use super::workload::LABELS;
use super::{CONTROLLER, ENGINE_NAMESPACE, NAMESPACE_LABELS, NAMESPACES};
use crate::Engine;
use crate::object::Fields;
use crate::random::{Dice, object};

const NAMESPACE_PATTERNS: [&str; 5] = ["shop", "shop*", "kube-*", "*-test", "billing"];

/// Sets each policy to enforce, mostly, and narrows some.
pub(super) fn vary(dice: &mut Dice, policies: &mut Vec<Value>) {
    let mut exceptions = Vec::new();
    for policy in policies.iter_mut() {
        match (policy.group(), policy.kind()) {
            ("kyverno.io", _) => exceptions.extend(vary_rules(dice, policy)),
            ("policies.kyverno.io", _) => exceptions.extend(vary_cel_policy(dice, policy)),
            ("constraints.gatekeeper.sh", _) => vary_constraint(dice, &mut policy["spec"]),
            _ => {}
        }
    }
    policies.extend(exceptions);
}

fn vary_rules(dice: &mut Dice, policy: &mut Value) -> Option<Value> {
    let is_per_rule = dice.percent(60);
    let spec = &mut policy["spec"];
    // A policy that asks who writes is invalid in background scans.
    spec["background"] = false.into();
    spec["validationFailureAction"] = if is_per_rule { "Audit" } else { "Enforce" }.into();
    if dice.percent(10) {
        let action = if is_per_rule { "Enforce" } else { "Audit" };
        spec["validationFailureActionOverrides"] =
            json!([{"action": action, "namespaces": [dice.pick(&NAMESPACE_PATTERNS)]}]);
    }
    for rule in spec["rules"].as_array_mut().into_iter().flatten() {
        if let Some(Value::Object(validate)) = rule.get_mut("validate") {
            validate.remove("failureAction");
            if is_per_rule {
                validate.insert(
                    "failureAction".into(),
                    if dice.percent(90) { "Enforce" } else { "Audit" }.into(),
                );
            }
        }
        if rule["match"] == json!({"any": [{"resources": {"kinds": ["Pod"]}}]}) && dice.percent(25) {
            rule["match"] = selection(dice);
        }
        if rule["exclude"].is_null() && dice.percent(15) {
            rule["exclude"] = selection(dice);
        }
    }
    let text = policy["spec"].to_string();
    if dice.percent(6) && !text.contains("\"namespace") && policy.kind() == "ClusterPolicy" {
        policy["kind"] = "Policy".into();
        policy["metadata"]["namespace"] = dice.pick(&NAMESPACES).into();
        return None;
    }
    if !dice.percent(15) {
        return None;
    }
    let rule = policy.text("/spec/rules/0/name");
    let names = dice.pick(&[json!([rule]), json!([rule, format!("autogen-{rule}")]), json!(["*"])]);
    let resources =
        json!({"kinds": ["Pod", "Deployment"], "namespaces": [dice.pick(&NAMESPACE_PATTERNS), "default"]});
    let mut spec = json!({
        "exceptions": [{"policyName": policy.name(), "ruleNames": names}], "match": {"any": [{"resources": resources}]},
    });
    if dice.percent(30) {
        let key = "{{ request.object.metadata.labels.tier || '' }}";
        spec["conditions"] = json!({"any": [{"key": key, "operator": "NotEquals", "value": "back"}]});
    }
    Some(exception(dice, "kyverno.io/v2", policy, spec))
}

fn exception(dice: &mut Dice, api_version: &str, policy: &Value, spec: Value) -> Value {
    let namespace = dice.pick(&[ENGINE_NAMESPACE, ENGINE_NAMESPACE, "shop"]);
    object(
        api_version,
        "PolicyException",
        namespace,
        &format!("from-{}", policy.name()),
        json!({"spec": spec}),
    )
}

/// A `match` or an `exclude` of some pods.
fn selection(dice: &mut Dice) -> Value {
    match dice.below(5) {
        0 => json!({"all": [filter(dice), filter(dice)]}),
        1 => json!({"any": [filter(dice), filter(dice)]}),
        2 => filter(dice),
        _ => json!({"any": [filter(dice)]}),
    }
}

fn filter(dice: &mut Dice) -> Value {
    let kinds = dice.pick::<&[&str]>(&[&["Pod"], &["Pod"], &["Pod"], &["v1/Pod"]]);
    let mut filter = json!({"resources": {"kinds": kinds}});
    let resources = &mut filter["resources"];
    match dice.below(9) {
        0 | 1 => resources["namespaces"] = json!([dice.pick(&NAMESPACE_PATTERNS), dice.pick(&NAMESPACES)]),
        2 => resources["namespaceSelector"] = dice.selector(&NAMESPACE_LABELS),
        3 => resources["selector"] = dice.selector(&LABELS),
        4 => resources["selector"] = json!({"matchLabels": {"tier": dice.pick(&["*", "f*", "?ack"])}}),
        5 => resources["names"] = json!([dice.pick(&["web-*", "*-?", "db-*"]), "agent-*"]),
        6 => resources["annotations"] = json!({"example.com/owner": dice.pick(&["*", "*@example.com"])}),
        7 => {
            resources["operations"] =
                dice.pick(&[json!(["CREATE"]), json!(["CREATE", "UPDATE"]), json!(["UPDATE"])])
        }
        _ => {
            let account = CONTROLLER.rsplit(':').next();
            filter["subjects"] = json!([dice.pick(&[
                json!({"kind": "User", "name": "maria"}),
                json!({"kind": "Group", "name": "developers"}),
                json!({"kind": "ServiceAccount", "namespace": "kube-system", "name": account}),
            ])]);
        }
    }
    filter
}

fn vary_cel_policy(dice: &mut Dice, policy: &mut Value) -> Option<Value> {
    if dice.percent(15) {
        policy["spec"]["matchConstraints"]["namespaceSelector"] = dice.selector(&NAMESPACE_LABELS);
    }
    if dice.percent(10) {
        policy["spec"]["matchConstraints"]["objectSelector"] = dice.selector(&LABELS);
    }
    if policy.kind() != "ValidatingPolicy" {
        return None;
    }
    policy["spec"]["validationActions"] = json!([if dice.percent(90) { "Deny" } else { "Audit" }]);
    if !dice.percent(15) {
        return None;
    }
    let spec = json!({
        "policyRefs": [{"name": policy.name(), "kind": policy.kind()}],
        "matchConditions": [{"name": "shop", "expression": "object.metadata.namespace.startsWith('shop')"}],
    });
    Some(exception(dice, "policies.kyverno.io/v1beta1", policy, spec))
}

fn vary_constraint(dice: &mut Dice, spec: &mut Value) {
    spec["enforcementAction"] = "deny".into();
    match dice.below(20) {
        0 => spec["enforcementAction"] = dice.pick(&["warn", "dryrun"]).into(),
        1 | 2 => {
            let point = dice.pick(&["validation.gatekeeper.sh", "*", "audit.gatekeeper.sh"]);
            spec["enforcementAction"] = "scoped".into();
            spec["scopedEnforcementActions"] =
                json!([{"action": "deny", "enforcementPoints": [{"name": point}]}]);
        }
        3..12 => drop(spec.as_object_mut().and_then(|fields| fields.remove("enforcementAction"))),
        _ => {}
    }
    let namespaces = json!([dice.pick(&NAMESPACE_PATTERNS), dice.pick(&NAMESPACES)]);
    let (field, value) = match dice.below(14) {
        0 => ("namespaces", namespaces),
        1 | 2 => ("excludedNamespaces", namespaces),
        3 => ("namespaceSelector", dice.selector(&NAMESPACE_LABELS)),
        4 => ("labelSelector", dice.selector(&LABELS)),
        5 => ("name", dice.pick(&["web-*", "*-1", "*e*"]).into()),
        6 => ("scope", dice.pick(&["Namespaced", "Namespaced", "*", "Cluster"]).into()),
        _ => return,
    };
    spec["match"][field] = value;
}

/// Adds the engine's configuration to `objects`, or not, and returns its workload with the flags.
pub(super) fn configure(
    dice: &mut Dice,
    engine: Engine,
    workload: &Value,
    objects: &mut Vec<Value>,
) -> Value {
    let (mut workload, pattern) = (workload.clone(), dice.pick(&NAMESPACE_PATTERNS));
    if engine == Engine::Gatekeeper {
        if dice.percent(20) {
            let entry = json!({"excludedNamespaces": [pattern], "processes": [dice.pick(&["*", "webhook", "audit"])]});
            let fields = json!({"spec": {"match": [entry]}});
            objects.push(object(
                "config.gatekeeper.sh/v1alpha1",
                "Config",
                ENGINE_NAMESPACE,
                "config",
                fields,
            ));
        }
        return workload;
    }
    if dice.percent(85) {
        let namespace = format!("--exceptionNamespace={}", dice.pick(&["*", ENGINE_NAMESPACE]));
        workload["spec"]["template"]["spec"]["containers"][0]["args"] =
            json!(["--enablePolicyException=true", namespace]);
    }
    if dice.percent(20) {
        let filter =
            dice.pick(&[format!("[*/*,{pattern},*]"), format!("[Pod,{pattern},*]"), "[Pod,*,db-*]".into()]);
        let fields = json!({"data": {"resourceFilters": format!("[Event,*,*] {filter}")}});
        objects.push(object("v1", "ConfigMap", ENGINE_NAMESPACE, "kyverno", fields));
    }
    workload
}
