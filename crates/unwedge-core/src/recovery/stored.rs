//! What objects other than pods look like to admission, whether the input holds them or not.

use super::write::ObjectWrite;
use crate::cluster::Cluster;
use crate::map;
use crate::model::{ObjectId, Spec, resources};
use crate::value::{Path, Text, Value, text};

/// The ConfigMap that every namespace gets, and that every token volume mounts.
pub(crate) const ROOT_CA: &str = "kube-root-ca.crt";

/// The server does not write out an empty map of labels, annotations or quantities.
pub(super) fn without_empty(map: &Value) -> Value {
    if matches!(map, Value::Map(entries) if entries.is_empty()) { Value::Null } else { map.clone() }
}

/// `written`, with what the server fills in.
pub(super) fn metadata(written: &Value, namespace: &str, name: Value) -> Value {
    thread_local! {
        static BY_SERVER: Value = map! {
            "uid" => Value::unknown_text("the object's uid", ""),
            "creationTimestamp" => Value::unknown_text("the time of creation", ""),
        };
    }
    let kept = written
        .entries()
        .iter()
        .filter(|(key, _)| !matches!(key.as_str(), "name" | "namespace" | "uid" | "creationTimestamp"));
    let identity =
        [("name".into(), name), ("namespace".into(), (!namespace.is_empty()).then_some(namespace).into())];
    let kept = kept.map(|(key, value)| (key.clone(), without_empty(value)));
    BY_SERVER.with(|by_server| {
        Value::map(identity.into_iter().chain(kept).chain(by_server.entries().iter().cloned()))
    })
}

/// The group and version in which Kubernetes' own components write a kind.
fn api_version(cluster: &Cluster, id: &ObjectId) -> Text {
    let served = resources::equivalents(&id.group, &resources::plural(&id.kind), cluster.version);
    resources::api_version(&id.group, served.first().map_or("v1", |(_, version)| version))
}

pub(super) fn object(cluster: &Cluster, write: &ObjectWrite) -> Value {
    let id = &write.id;
    if id.is_core("Namespace") {
        return cluster.namespace_object(&id.name);
    }
    if write.subresource == "token" {
        let metadata = map! { "name" => Value::unknown_text("the controller's account", ""), "namespace" => &id.namespace };
        return map! { "apiVersion" => "authentication.k8s.io/v1", "kind" => "TokenRequest", "metadata" => metadata, "spec" => Value::opaque("the token request") };
    }
    let body = match cluster.applied.get(id).or_else(|| cluster.objects.get(id)) {
        Some(object) => match &object.spec {
            Spec::Workload(template)
                if matches!(id.kind.as_str(), "Deployment" | "StatefulSet" | "ReplicaSet") =>
            {
                object.body.with_at(&Path::of("spec.replicas"), template.replicas)
            }
            Spec::Service(_) => {
                object.body.with_at(&Path::of("spec.type"), object.body["spec"]["type"].or("ClusterIP"))
            }
            _ => object.body.clone(),
        },
        None => undeclared(cluster, id).with("apiVersion", api_version(cluster, id)).with("kind", &id.kind),
    };
    let body = match lost_labels(cluster, id) {
        Some(labels) => body.with_at(&Path::of("metadata.labels"), labels),
        None => body,
    };
    let name = match body["metadata"]["generateName"].as_str() {
        Some(prefix) if body["metadata"]["name"].is_null() => {
            Value::unknown_text("the generated name", prefix)
        }
        _ if id.name.is_empty() => Value::unknown_text(&text!("the {}'s name", id.kind), ""),
        _ => (&id.name).into(),
    };
    let body = body.with("metadata", metadata(&body["metadata"], &id.namespace, name));
    write.version.as_ref().map_or(body.clone(), |version| body.with("apiVersion", version))
}

/// A live cluster has forgotten a lost object's labels. A program labels its own objects for its own
/// webhooks, so it is taken to have had those that they select by.
fn lost_labels(cluster: &Cluster, id: &ObjectId) -> Option<Value> {
    if !cluster.is_whole() || cluster.objects.contains_key(id) {
        return None;
    }
    let needs_it = |backend: &usize| {
        cluster.backends[*backend].workloads.iter().any(|it| cluster.workloads[*it].needs().contains(id))
    };
    let own = (0..cluster.backends.len()).filter(needs_it).flat_map(|backend| cluster.webhooks_of(backend));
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
            map! { "metadata" => map! { "labels" => labels, "annotations" => &content }, "spec" => &content, "status" => content }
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
            let labels = match cluster.issuer_of(id) {
                Some(crate::cluster::Issuer::CertManager(certificate, _)) => {
                    let template = &cluster.objects[&certificate].body["spec"]["secretTemplate"];
                    template["labels"].with("controller.cert-manager.io/fao", "true")
                }
                _ => Value::Null,
            };
            map! { "metadata" => map! { "labels" => labels }, "type" => Value::unknown_text("the Secret's type", ""), "data" => content }
        }
        _ => map! { "spec" => &content, "status" => content },
    }
}

/// A Service's Endpoints, or one of its EndpointSlices.
pub(super) fn endpoints(cluster: &Cluster, service: &ObjectId, classic: bool) -> Value {
    let labels = cluster.objects.get(service).map(|object| object.labels().clone()).unwrap_or_default();
    let addresses = Value::opaque("the Service's endpoints");
    if classic {
        let labels = labels.with(
            "endpoints.kubernetes.io/managed-by",
            (cluster.version.0 >= 33).then_some("endpoint-controller"),
        );
        let metadata = metadata(&map! { "labels" => labels }, &service.namespace, (&service.name).into());
        return map! { "apiVersion" => "v1", "kind" => "Endpoints", "metadata" => metadata, "subsets" => addresses };
    }
    let prefix = text!("{}-", service.name);
    let labels = labels
        .with("kubernetes.io/service-name", &service.name)
        .with("endpointslice.kubernetes.io/managed-by", "endpointslice-controller.k8s.io");
    let written = map! { "generateName" => &prefix, "labels" => labels, "ownerReferences" => Value::opaque("the slice's owner") };
    map! {
        "apiVersion" => api_version(cluster, &ObjectId::of("EndpointSlice", "", "")),
        "kind" => "EndpointSlice",
        "metadata" => metadata(&written, &service.namespace, Value::unknown_text("the slice's generated name", &prefix)),
        "addressType" => "IPv4",
        "endpoints" => &addresses,
        "ports" => addresses,
    }
}
