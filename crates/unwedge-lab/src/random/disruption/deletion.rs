//! The deletion of a random namespace, which a policy, a finalizer or a webhook may hold up.

use serde_json::{Value, json};

use super::app::App;
use super::{RandomDisruption, namespace, namespaces, rule, webhook};
use crate::object::Fields;
use crate::random::{Dice, RandomCluster, object};
use crate::{ObjectId, Scenario};

const TENANT: &str = "tenant";
const SYSTEM: &str = "operator-system";
const GROUP: &str = "store.example.com";
const RBAC: &str = "rbac.authorization.k8s.io";
const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const CONTROLLER: &str = "system:serviceaccount:kube-system:namespace-controller";
/// The name of the one object in the tenant's namespace that everything else is about.
const NAME: &str = "records";

/// The group and the resource of that object.
type Resource = (&'static str, &'static str);

pub(super) fn generate(dice: &mut Dice) -> RandomDisruption {
    let mut objects = vec![namespace(TENANT), namespace(SYSTEM)];
    let resource = dice.pick(&[
        (GROUP, "buckets"),
        (GROUP, "buckets"),
        ("", "configmaps"),
        ("", "secrets"),
        ("", "services"),
    ]);
    if resource.0 == GROUP {
        objects.push(definition());
    }
    let mut content = content(resource);
    if dice.percent(75) {
        content["metadata"]["labels"] = json!({"managed": "true"});
    }

    let (has_policy, has_finalizer, has_webhook) = match dice.below(10) {
        0..3 => (true, false, false),
        3..7 => (false, true, false),
        7 => (true, true, false),
        8 => (false, true, true),
        _ => (false, false, true),
    };
    let operator_home = if dice.percent(65) { TENANT } else { SYSTEM };
    objects.extend(operator(operator_home, "operator"));
    if has_finalizer {
        content["metadata"]["finalizers"] = json!([format!("{GROUP}/clean-up")]);
        objects.extend(permission(dice, (operator_home, "operator"), resource));
        if dice.percent(15) {
            objects.extend(operator(SYSTEM, "janitor"));
            objects.extend(permission(dice, (SYSTEM, "janitor"), resource));
        }
    }
    objects.push(content);
    if has_webhook {
        let (group, plural) = if dice.percent(75) { resource } else { ("", "pods") };
        let rule = rule(dice.pick(&["DELETE", "DELETE", "UPDATE", "UPDATE", "CREATE"]), group, plural);
        objects.extend(webhook(dice, (operator_home, "operator"), rule, namespaces("In", &[TENANT])));
    }
    if has_policy {
        objects.extend(policy(dice, operator_home, resource));
    }
    let lost = match dice.below(12) {
        0 => Some(SYSTEM),
        1..4 => None,
        _ => Some(TENANT),
    };
    RandomDisruption {
        scenario: Scenario::Uninstall,
        cluster: RandomCluster { objects, previous: None },
        lose: lost.map(|name| ObjectId::new("Namespace", "", name)),
    }
}

fn definition() -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let spec = json!({
        "group": GROUP, "scope": "Namespaced", "names": {"kind": "Bucket", "plural": "buckets"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    });
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "",
        &format!("buckets.{GROUP}"),
        json!({"spec": spec}),
    )
}

fn content((_, plural): Resource) -> Value {
    match plural {
        "buckets" => object(&format!("{GROUP}/v1"), "Bucket", TENANT, NAME, json!({"spec": {"size": 1}})),
        "configmaps" => object("v1", "ConfigMap", TENANT, NAME, json!({"data": {"mode": "strict"}})),
        "secrets" => object("v1", "Secret", TENANT, NAME, json!({})),
        _ => object("v1", "Service", TENANT, NAME, json!({"spec": {"ports": [{"port": 80}]}})),
    }
}

/// A Deployment with a service account of the same name.
fn operator(namespace: &'static str, name: &'static str) -> Vec<Value> {
    let mut app = App::new("Deployment", namespace, name);
    app.pod["serviceAccountName"] = name.into();
    app.companions.push(object("v1", "ServiceAccount", namespace, name, json!({})));
    app.objects()
}

/// A role and its binding, which may or may not let an account change the object.
fn permission(dice: &mut Dice, (namespace, name): (&str, &str), (group, plural): Resource) -> [Value; 2] {
    let verbs = dice.pick(&[&["get", "update", "patch"][..], &["get", "update"], &["get", "patch"], &["*"]]);
    let mut rule = json!({"apiGroups": [group], "resources": [plural], "verbs": verbs});
    match dice.below(16) {
        0 => rule["verbs"] = json!(["get", "list", "watch", "delete"]),
        1 => rule["resources"] = json!([format!("{plural}/status"), format!("{plural}/finalizers")]),
        2 => rule["resourceNames"] = json!(["other"]),
        3 => rule["resourceNames"] = json!([NAME]),
        4 => rule["apiGroups"] = json!(["other.example.com"]),
        5 => rule["apiGroups"] = json!(["*"]),
        6 => rule["resources"] = json!(["*"]),
        _ => {}
    }
    let subject = match dice.below(8) {
        0 => {
            json!({"kind": "Group", "apiGroup": RBAC, "name": format!("system:serviceaccounts:{namespace}")})
        }
        1 => {
            json!({"kind": "User", "apiGroup": RBAC, "name": format!("system:serviceaccount:{namespace}:{name}")})
        }
        _ => json!({"kind": "ServiceAccount", "namespace": namespace, "name": name}),
    };
    let (role_namespace, binding_namespace) = dice.pick(&[
        ("", ""),
        ("", ""),
        ("", ""),
        ("", ""),
        ("", TENANT),
        (TENANT, TENANT),
        (namespace, namespace),
    ]);
    let role_kind = if role_namespace.is_empty() { "ClusterRole" } else { "Role" };
    let binding_kind = if binding_namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" };
    let version = format!("{RBAC}/v1");
    let role = object(&version, role_kind, role_namespace, name, json!({"rules": [rule]}));
    let binding =
        json!({"roleRef": {"apiGroup": RBAC, "kind": role.kind(), "name": name}, "subjects": [subject]});
    [role, object(&version, binding_kind, binding_namespace, name, binding)]
}

/// A policy that lets only some requesters delete, and its binding.
fn policy(dice: &mut Dice, operator_home: &str, resource: Resource) -> [Value; 2] {
    let operator = format!("system:serviceaccount:{operator_home}:operator");
    let user = "request.userInfo.username";
    let allowed = dice.pick(&[
        format!("{user} == '{operator}'"),
        format!("{user} in ['{operator}', 'system:kube-controller-manager']"),
        format!("{user} in ['{operator}', 'system:serviceaccount:kube-system:generic-garbage-collector']"),
        "'system:masters' in request.userInfo.groups".into(),
        format!("!{user}.startsWith('system:serviceaccount:')"),
        format!("{user} in ['{operator}', '{CONTROLLER}']"),
        format!("{user}.startsWith('system:')"),
        "request.userInfo.groups.exists(group, group == 'system:serviceaccounts:kube-system')".into(),
    ]);
    let expression = match dice.below(6) {
        0 | 1 => format!(
            "!has(oldObject.metadata.labels) || !('managed' in oldObject.metadata.labels) || {allowed}"
        ),
        2 => format!("oldObject.metadata.name != '{}' || {allowed}", dice.pick(&[NAME, NAME, "other"])),
        _ => allowed,
    };
    // Every namespace has a service account. This one has no claim.
    let (group, plural) = if dice.percent(75) {
        resource
    } else {
        ("", dice.pick(&["serviceaccounts", "persistentvolumeclaims"]))
    };
    let mut spec = json!({
        "matchConstraints": {"resourceRules": [rule("DELETE", group, plural)]},
        "validations": [{"expression": expression}],
    });
    if dice.percent(12) {
        spec["matchConditions"] =
            json!([{"name": "not-the-controller", "expression": format!("{user} != '{CONTROLLER}'")}]);
    }
    let action = if dice.percent(88) { "Deny" } else { dice.pick(&["Warn", "Audit"]) };
    let mut binding = json!({"policyName": "keep", "validationActions": [action]});
    match dice.below(8) {
        0 => binding["matchResources"] = json!({"namespaceSelector": namespaces("NotIn", &[TENANT])}),
        1 => binding["matchResources"] = json!({"namespaceSelector": namespaces("In", &[TENANT])}),
        2 => binding["matchResources"] = json!({"objectSelector": {"matchLabels": {"managed": "true"}}}),
        _ => {}
    }
    [
        object(ADMISSION, "ValidatingAdmissionPolicy", "", "keep", json!({"spec": spec})),
        object(ADMISSION, "ValidatingAdmissionPolicyBinding", "", "keep", json!({"spec": binding})),
    ]
}
