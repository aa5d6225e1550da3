//! The objects of a random chart or application, before anything says when each is applied.

use serde_json::{Value, json};

use super::{Dice, configuration, object, term};

/// The release's own namespace, which it does not declare.
pub(super) const HOME: &str = "shop";
/// One that it declares, for its backend.
const SYSTEM: &str = "gate-system";
const GROUP: &str = "example.com";

/// A webhook with its backend, an application, and some of: Jobs, a claim, and a definition with an object.
pub(super) fn generate(dice: &mut Dice) -> Vec<Value> {
    let system = dice.pick(&[HOME, SYSTEM]);
    let mut objects = Vec::new();
    if system == SYSTEM {
        objects.push(object("v1", "Namespace", "", SYSTEM, json!({})));
    }
    let has_claim = dice.percent(45);
    objects.extend(workload(dice, "Deployment", system, "gate", None));
    objects.push(service(system, 443));
    objects.push(webhook(dice, "gate", system));
    objects.extend(workload(dice, "Deployment", HOME, "web", has_claim.then_some("data")));
    if has_claim {
        objects.extend(claim(dice));
    }
    for name in ["migrate", "seed"] {
        if dice.percent(45) {
            let shares_claim = has_claim && dice.percent(30);
            objects.extend(workload(dice, "Job", HOME, name, shares_claim.then_some("data")));
        }
    }
    if dice.percent(45) {
        objects.extend(definition_and_object(dice, "Widget"));
    }
    objects
}

pub(super) fn settings(namespace: &str, name: &str) -> Value {
    object("v1", "ConfigMap", namespace, name, json!({"data": {"mode": "strict"}}))
}

/// A Deployment or a Job, with its own ServiceAccount and ConfigMap if it has any.
pub(super) fn workload(
    dice: &mut Dice,
    kind: &str,
    namespace: &str,
    name: &str,
    claim: Option<&str>,
) -> Vec<Value> {
    let (mut objects, mut volumes) = (Vec::new(), Vec::new());
    let mut pod = json!({"containers": [{"name": "main", "image": format!("example.com/{name}:1")}]});
    if dice.percent(45) {
        objects.push(object("v1", "ServiceAccount", namespace, name, json!({})));
        pod["serviceAccountName"] = name.into();
    }
    if dice.percent(55) {
        objects.push(settings(namespace, name));
        volumes.push(json!({"name": "settings", "configMap": {"name": name}}));
    }
    volumes.extend(claim.map(|claim| json!({"name": "data", "persistentVolumeClaim": {"claimName": claim}})));
    pod["volumes"] = volumes.into();
    let labels = json!({"app": name});
    objects.push(if kind == "Job" {
        pod["restartPolicy"] = "Never".into();
        object("batch/v1", kind, namespace, name, json!({"spec": {"template": {"spec": pod}}}))
    } else {
        let strategy =
            json!({"type": dice.pick(&["RollingUpdate", "RollingUpdate", "RollingUpdate", "Recreate"])});
        let template = json!({"metadata": {"labels": labels}, "spec": pod});
        let spec = json!({"selector": {"matchLabels": labels}, "strategy": strategy, "template": template});
        object("apps/v1", kind, namespace, name, json!({"spec": spec}))
    });
    objects
}

pub(super) fn service(namespace: &str, port: u16) -> Value {
    let spec =
        json!({"selector": {"app": "gate"}, "ports": [{"name": "https", "port": port, "targetPort": 8443}]});
    object("v1", "Service", namespace, "gate", json!({"spec": spec}))
}

/// It never covers a namespace but the release's, so that the installer itself keeps working.
pub(super) fn webhook(dice: &mut Dice, name: &str, system: &str) -> Value {
    let covered = if dice.percent(25) { &[HOME, SYSTEM][..] } else { &[HOME] };
    let (group, resource) = dice.pick(&[
        ("", "pods"),
        ("", "configmaps"),
        ("", "configmaps"),
        ("", "secrets"),
        ("", "persistentvolumeclaims"),
        ("apps", "deployments"),
        ("batch", "jobs"),
        (GROUP, "*"),
        (GROUP, "*"),
    ]);
    let operations = dice.pick(&[&["CREATE"][..], &["CREATE", "UPDATE"]]);
    let webhook = json!({
        "name": format!("{name}.example.com"),
        "clientConfig": {"service": {"namespace": system, "name": "gate", "port": 443}},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": if dice.percent(85) { "Fail" } else { "Ignore" },
        "namespaceSelector": term("kubernetes.io/metadata.name", "In", covered),
        "rules": [{"apiGroups": [group], "apiVersions": ["v1"], "operations": operations, "resources": [resource]}],
    });
    configuration(dice.percent(50), name, vec![webhook])
}

fn claim(dice: &mut Dice) -> [Value; 2] {
    let mode = dice.pick(&["Immediate", "WaitForFirstConsumer"]);
    let class = json!({"provisioner": "disks.example.com", "volumeBindingMode": mode});
    let spec = json!({
        "storageClassName": "disks", "accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}},
    });
    [
        object("storage.k8s.io/v1", "StorageClass", "", "disks", class),
        object("v1", "PersistentVolumeClaim", HOME, "data", json!({"spec": spec})),
    ]
}

/// The object's name sorts before or after that of a webhook configuration, which is the order of Argo CD.
pub(super) fn definition_and_object(dice: &mut Dice, kind: &str) -> [Value; 2] {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let spec = json!({
        "group": GROUP, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    });
    let name = format!("{plural}.{GROUP}");
    [
        object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &name, json!({"spec": spec})),
        object(
            &format!("{GROUP}/v1"),
            kind,
            HOME,
            dice.pick(&["default", "standard"]),
            json!({"spec": {"size": 1}}),
        ),
    ]
}
