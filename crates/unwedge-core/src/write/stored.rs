//! What objects other than pods look like to admission, whether the input holds them or not.

use std::sync::LazyLock;

use super::ObjectWrite;
use super::address::reads_endpoints;
use super::pod_spec::defaulted_template;
use crate::cluster::Cluster;
use crate::map;
use crate::model::{Object, ObjectId, Origin, PodTemplate, Spec, resources};
use crate::value::{Path, Text, Value, text};

/// The ConfigMap that every namespace gets, and that every token volume mounts.
pub(crate) const ROOT_CA: &str = "kube-root-ca.crt";

pub(super) const LEFT_OUT: &str = "a field that a profile leaves out of its sketch";

/// The objects that controllers give every namespace.
pub fn default_objects(namespace: &str) -> [ObjectId; 2] {
    [ObjectId::of("ServiceAccount", namespace, "default"), ObjectId::of("ConfigMap", namespace, ROOT_CA)]
}

/// The controller that gives every namespace this object.
pub(crate) fn default_object_controller(id: &ObjectId) -> Option<&'static str> {
    match (id.kind.as_str(), id.name.as_str()) {
        ("ServiceAccount", "default") => Some("service-account-controller"),
        ("ConfigMap", ROOT_CA) => Some("root-ca-cert-publisher"),
        _ => None,
    }
}

/// The server does not write out an empty map of labels, annotations or quantities.
pub(super) fn without_empty(map: &Value) -> Value {
    if matches!(map, Value::Map(entries) if entries.is_empty()) { Value::Null } else { map.clone() }
}

/// `written`, with what the server fills in.
pub(super) fn metadata(written: &Value, namespace: &str, name: Value) -> Value {
    static BY_SERVER: LazyLock<Value> = LazyLock::new(|| {
        map! {
            "uid" => Value::unknown_text("the object's uid", ""),
            "creationTimestamp" => Value::unknown_text("the time of creation", ""),
        }
    });
    let namespace = (!namespace.is_empty()).then_some(namespace);
    let identity = [("name".into(), name), ("namespace".into(), namespace.into())];
    let is_kept = |key: &str| !matches!(key, "name" | "namespace" | "uid" | "creationTimestamp");
    let kept = written.entries().iter().filter(|(key, _)| is_kept(key));
    let kept = kept.map(|(key, value)| (key.clone(), without_empty(value)));
    Value::map(identity.into_iter().chain(kept).chain(BY_SERVER.entries().iter().cloned()))
}

pub(super) fn token_request(account: Value, namespace: &str) -> Value {
    map! {
        "metadata" => map! { "name" => account, "namespace" => namespace },
        "spec" => Value::opaque("the token request"),
    }
}

/// The object of `write`, perhaps without its type.
pub(super) fn object(cluster: &Cluster, write: &ObjectWrite) -> Value {
    let object = in_use(cluster, write);
    let Some(finalizer) = &write.finalizer else { return object };
    let metadata = &object["metadata"];
    let left: Vec<Value> =
        metadata["finalizers"].items().iter().filter(|it| it.str() != finalizer).cloned().collect();
    let left = (!left.is_empty()).then(|| Value::from_iter(left));
    let deleted = metadata.with("deletionTimestamp", Value::unknown_text("the time of deletion", ""));
    object.with("metadata", deleted.with("finalizers", left))
}

/// The same before anybody has deleted it.
fn in_use(cluster: &Cluster, write: &ObjectWrite) -> Value {
    let id = &write.id;
    if id.is_core("Namespace") {
        return cluster.namespace_object(&id.name);
    }
    if write.subresource == "token" {
        return token_request(Value::unknown_text("the controller's account", ""), &id.namespace);
    }
    match cluster.as_written(id) {
        Some(object) => declared(object),
        None => {
            let body = if write.content.is_null() { undeclared(cluster, id) } else { write.content.clone() };
            let labels = lost_labels(cluster, id).unwrap_or_else(|| body["metadata"]["labels"].clone());
            completed(id, &body.with_at(&Path::of("metadata.labels"), labels))
        }
    }
}

/// An object of the input, as the server stores it. Of one that an operator makes, only the name and labels are known.
pub(super) fn declared(object: &Object) -> Value {
    let is_sketched_workload = object.is_sketch() && matches!(object.spec, Spec::Workload(_));
    if is_sketched_workload || matches!(object.origin, Origin::Program { request: Some(_), .. }) {
        let known = object.body["metadata"].with("annotations", Value::opaque(LEFT_OUT));
        return completed(&object.id, &map! { "metadata" => known }).open(LEFT_OUT, &[]);
    }
    completed(&object.id, &with_defaults(object))
}

fn completed(id: &ObjectId, body: &Value) -> Value {
    let written = &body["metadata"];
    let name = match written["generateName"].as_str() {
        Some(prefix) if written["name"].is_null() => Value::unknown_text("the generated name", prefix),
        _ if id.name.is_empty() => {
            written["name"].or(Value::unknown_text(&text!("the {}'s name", id.kind), ""))
        }
        _ => (&id.name).into(),
    };
    body.with("metadata", metadata(written, &id.namespace, name))
}

fn with_defaults(object: &Object) -> Value {
    let has_replicas = matches!(object.id.kind.as_str(), "Deployment" | "StatefulSet" | "ReplicaSet");
    let body = &object.body;
    let with_template = |path: Path| body.with_at(&path, defaulted_template(body.at(&path)));
    match &object.spec {
        Spec::Workload(template) if has_replicas => {
            with_template(Path::of("spec.template")).with_at(&Path::of("spec.replicas"), template.replicas)
        }
        Spec::Workload(_) if resources::is_built_in_group(&object.id.group) => {
            with_template(PodTemplate::path_in(&object.id.kind))
        }
        _ if object.id.group == "batch" && object.id.kind == "CronJob" => {
            with_template(Path::of("spec.jobTemplate.spec.template"))
        }
        Spec::Service(_) => body.with_at(&Path::of("spec.type"), body["spec"]["type"].or("ClusterIP")),
        _ => body.clone(),
    }
}

/// A live cluster has forgotten a lost object's labels. A program labels its own objects for its own
/// webhooks, so it is taken to have had those that they select by.
fn lost_labels(cluster: &Cluster, id: &ObjectId) -> Option<Value> {
    if !cluster.is_whole() || cluster.objects.contains_key(id) {
        return None;
    }
    let needing =
        cluster.backends().filter(|(_, it)| it.workloads.iter().any(|it| cluster[*it].needs().contains(id)));
    let own = needing.flat_map(|(backend, _)| cluster.webhooks_of(backend));
    let terms = own.flat_map(|webhook| &webhook.spec.object_selector.terms).filter(|term| !term.excludes());
    let labels = terms.fold(Value::Null, |labels, term| {
        labels.with(&term.key, term.values.first().map_or("", Text::as_str))
    });
    Some(labels).filter(|labels| !labels.is_null())
}

fn undeclared(cluster: &Cluster, id: &ObjectId) -> Value {
    let content = Value::opaque(&text!("the content of a {} that is not in the input", id.kind));
    match id.kind.as_str() {
        "Node" => {
            let labels = ["kubernetes.io/hostname", "kubernetes.io/arch", "beta.kubernetes.io/arch"];
            let labels = Value::map(
                labels.map(|key| (key.into(), Value::unknown_text(&text!("the node's label {key}"), ""))),
            );
            let labels = labels.with("kubernetes.io/os", "linux").with("beta.kubernetes.io/os", "linux");
            let metadata = map! { "labels" => labels, "annotations" => &content };
            map! { "metadata" => metadata, "spec" => &content, "status" => content }
        }
        "ServiceAccount" => map! {},
        "IPAddress" => {
            let labels = map! {
                "ipaddress.kubernetes.io/managed-by" => "ipallocator.k8s.io",
                "ipaddress.kubernetes.io/ip-family" => "IPv4",
            };
            map! { "metadata" => map! { "labels" => labels }, "spec" => content }
        }
        "ConfigMap" if id.name == ROOT_CA => {
            map! { "data" => map! { "ca.crt" => Value::unknown_text("the cluster's CA", "") } }
        }
        "ConfigMap" => map! { "data" => content },
        "Secret" => {
            let labels = cluster.issuance(id).map(|issuance| &issuance.labels);
            map! {
                "metadata" => map! { "labels" => labels },
                "type" => Value::unknown_text("the Secret's type", ""),
                "data" => content,
            }
        }
        _ => map! { "spec" => &content, "status" => content },
    }
}

/// A Service's Endpoints, or one of its EndpointSlices, without its type.
pub(super) fn endpoints(cluster: &Cluster, service: &ObjectId) -> Value {
    let labels =
        cluster.object_of_any_version(service).map(|object| object.labels().clone()).unwrap_or_default();
    let addresses = Value::opaque("the Service's endpoints");
    if reads_endpoints(cluster) {
        let manager = (cluster.version.0 >= 33).then_some("endpoint-controller");
        let written = map! { "labels" => labels.with("endpoints.kubernetes.io/managed-by", manager) };
        let metadata = metadata(&written, &service.namespace, (&service.name).into());
        return map! { "metadata" => metadata, "subsets" => addresses };
    }
    let prefix = text!("{}-", service.name);
    let labels = labels
        .with("kubernetes.io/service-name", &service.name)
        .with("endpointslice.kubernetes.io/managed-by", "endpointslice-controller.k8s.io");
    let written = map! {
        "generateName" => &prefix,
        "labels" => labels,
        "ownerReferences" => Value::opaque("the slice's owner"),
    };
    let name = Value::unknown_text("the slice's generated name", &prefix);
    map! {
        "metadata" => metadata(&written, &service.namespace, name),
        "addressType" => "IPv4",
        "endpoints" => &addresses,
        "ports" => addresses,
    }
}
