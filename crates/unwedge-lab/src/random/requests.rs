//! Random real requests, and the stored objects that they act on.

use http::Method;
use serde_json::{Value, json};

use super::{Dice, object};

pub(super) const LABELS: [(&str, &[&str]); 2] = [("tier", &["db", "web"]), ("team", &["red", "blue"])];
pub(super) const NAMESPACES: [&str; 3] = ["red", "green", "blue"];
pub(super) const NAMES: [&str; 2] = ["alpha", "beta"];
pub(super) const USERS: [&str; 3] = ["alice", "system:serviceaccount:red:robot", "system:kube-scheduler"];

/// A kind, with the API versions under which a request can reach it.
#[derive(Clone, Copy)]
pub(super) struct Kind {
    kind: &'static str,
    pub(super) versions: &'static [&'static str],
    pub(super) resource: &'static str,
    namespaced: bool,
    pub(super) subresources: &'static [&'static str],
}

const fn kind(
    kind: &'static str,
    versions: &'static [&'static str],
    resource: &'static str,
    namespaced: bool,
    subresources: &'static [&'static str],
) -> Kind {
    Kind { kind, versions, resource, namespaced, subresources }
}

/// Namespaces come first, and accounts before the pods that use them.
pub(super) const KINDS: [Kind; 9] = [
    kind("Namespace", &["v1"], "namespaces", false, &["status"]),
    kind("ServiceAccount", &["v1"], "serviceaccounts", true, &["token"]),
    kind("Pod", &["v1"], "pods", true, &["status", "binding", "eviction", "exec"]),
    kind("ConfigMap", &["v1"], "configmaps", true, &[]),
    kind("Node", &["v1"], "nodes", false, &["status"]),
    kind("Deployment", &["apps/v1"], "deployments", true, &["status", "scale"]),
    kind("Lease", &["coordination.k8s.io/v1"], "leases", true, &[]),
    kind(
        "HorizontalPodAutoscaler",
        &["autoscaling/v1", "autoscaling/v2"],
        "horizontalpodautoscalers",
        true,
        &["status"],
    ),
    kind("Widget", &["example.com/v1", "example.com/v2"], "widgets", true, &[]),
];

pub(super) struct Request {
    pub(super) user: &'static str,
    pub(super) groups: Vec<&'static str>,
    pub(super) method: Method,
    pub(super) path: String,
    pub(super) body: Option<Value>,
}

pub(super) fn widget_definition() -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions = ["v1", "v2"]
        .map(|name| json!({"name": name, "served": true, "storage": name == "v1", "schema": schema}));
    let names = json!({"kind": "Widget", "plural": "widgets"});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": names, "versions": versions});
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "",
        "widgets.example.com",
        json!({"spec": spec}),
    )
}

/// One object of every kind, under every name, in every namespace.
pub(super) fn stored_objects(dice: &mut Dice) -> Vec<Value> {
    let mut objects = Vec::new();
    for kind in KINDS {
        for namespace in if kind.namespaced { &NAMESPACES[..] } else { &[""] } {
            objects.extend(
                kind.stored_names().iter().map(|name| kind.object(dice, kind.versions[0], namespace, name)),
            );
        }
    }
    objects
}

impl Kind {
    fn stored_names(&self) -> &'static [&'static str] {
        if self.kind == "Namespace" { &NAMESPACES } else { &NAMES }
    }

    fn object(&self, dice: &mut Dice, version: &str, namespace: &str, name: &str) -> Value {
        let pod = json!({"serviceAccountName": NAMES[0], "containers": [{"name": "main", "image": "example.com/app:1"}]});
        let mut fields = json!({"labels": dice.labels(&LABELS, 50)});
        let app = json!({"app": "app"});
        match self.kind {
            "Pod" => fields["spec"] = pod,
            "Deployment" => {
                let template = json!({"metadata": {"labels": app}, "spec": pod});
                fields["spec"] = json!({"selector": {"matchLabels": app}, "template": template});
            }
            "HorizontalPodAutoscaler" => {
                let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": name});
                fields["spec"] = json!({"scaleTargetRef": target, "maxReplicas": 2});
            }
            _ => {}
        }
        object(version, self.kind, namespace, name, fields)
    }
}

/// A request that changes nothing, and that the server takes as far as the validating webhooks.
pub(super) fn request(dice: &mut Dice) -> Request {
    let kind = if dice.percent(20) { KINDS[2] } else { dice.pick(&KINDS) };
    let (version, name) = (dice.pick(kind.versions), dice.pick(kind.stored_names()));
    let namespace = if kind.namespaced { dice.pick(&NAMESPACES) } else { "" };
    let root = if version.contains('/') { "apis" } else { "api" };
    let scope = if kind.namespaced { format!("/namespaces/{namespace}") } else { String::new() };
    let collection = format!("/{root}/{version}{scope}/{}", kind.resource);
    let stored = format!("{collection}/{name}");
    let relabel = json!({"metadata": {"labels": {"tier": dice.pick(&[Some("db"), Some("web"), None])}}});

    let (method, path, body) = if !kind.subresources.is_empty() && dice.percent(45) {
        let subresource = dice.pick(kind.subresources);
        let sent = |version, kind, fields| Some(object(version, kind, namespace, name, fields));
        let (method, body) = match subresource {
            "token" => (Method::POST, sent("authentication.k8s.io/v1", "TokenRequest", json!({}))),
            "binding" => (Method::POST, sent("v1", "Binding", json!({"target": {"name": NAMES[0]}}))),
            "eviction" => (Method::POST, sent("policy/v1", "Eviction", json!({}))),
            // The pod is on no node, so the request ends right after admission.
            "exec" => (Method::POST, None),
            "scale" => (Method::PATCH, Some(json!({"spec": {"replicas": 3}}))),
            _ => (Method::PATCH, Some(json!({"status": {}}))),
        };
        (method, format!("{stored}/{subresource}"), body)
    } else {
        match dice.below(3) {
            0 => (Method::POST, collection, Some(kind.object(dice, version, namespace, "gamma"))),
            1 => (Method::PATCH, stored, Some(relabel)),
            _ => (Method::DELETE, stored, None),
        }
    };
    let query = if path.ends_with("/exec") { "command=true&stdout=true" } else { "dryRun=All" };
    let groups = vec!["system:masters", dice.pick(&["developers", "operators"])];
    Request { user: dice.pick(&USERS), groups, method, path: format!("{path}?{query}"), body }
}
