//! What a workload's pod, and the objects around it, look like by the time admission sees them.

use super::PodStep;
use super::pod_spec::{defaulted_template, spec};
use super::stored::{LEFT_OUT, metadata, token_request, without_empty};
use crate::cluster::{Cluster, Workload};
use crate::model::Controller;
use crate::value::{Path, Value, text};
use crate::{list, map};

/// The object of one step, without its type.
pub(super) fn written(cluster: &Cluster, workload: &Workload, step: PodStep) -> Value {
    match step {
        PodStep::Revision => revision(workload.as_submitted()),
        PodStep::Claim => claim(workload),
        PodStep::Scratch => scratch_claim(workload),
        PodStep::Create => pod(cluster, workload.as_submitted()),
        PodStep::Bind => binding(workload),
        PodStep::Token => {
            token_request((&workload.template.service_account).into(), &workload.object.id.namespace)
        }
        PodStep::Evict => {
            map! { "metadata" => map! { "name" => name(workload), "namespace" => &workload.object.id.namespace } }
        }
        PodStep::Relabel
        | PodStep::Status
        | PodStep::ScaleDown
        | PodStep::Collect
        | PodStep::Delete
        | PodStep::Purge => running(cluster, workload),
    }
}

/// The same for a pod of which only the namespace is known.
pub(super) fn absent(namespace: &str, step: PodStep) -> Value {
    let (name, content) = (Value::unknown_text("the pod's name", ""), Value::opaque("the backend's own pod"));
    match step {
        PodStep::Token => token_request(name, namespace),
        PodStep::Bind => map! { "metadata" => metadata(&Value::Null, namespace, name), "target" => content },
        _ => {
            let written =
                map! { "labels" => &content, "annotations" => &content, "ownerReferences" => &content };
            map! { "metadata" => metadata(&written, namespace, name), "spec" => &content, "status" => content }
        }
    }
}

fn is_pod(workload: &Workload) -> bool {
    workload.object.id.kind == "Pod"
}

fn name(workload: &Workload) -> Value {
    let own = &workload.object.id.name;
    match workload.template.controller {
        _ if is_pod(workload) => own.into(),
        Controller::StatefulSet if workload.template.replicas <= 1 => text!("{own}-0").into(),
        Controller::StatefulSet => ordinal(&text!("{own}-")),
        _ => generated_name(workload),
    }
}

/// The template's labels, and those that its controller adds.
pub(super) fn labels(cluster: &Cluster, workload: &Workload) -> Value {
    let own = &workload.object.id.name;
    let added = match workload.template.controller {
        _ if is_pod(workload) => map! {},
        Controller::Deployment => map! { "pod-template-hash" => template_hash("") },
        Controller::DaemonSet => map! {
            "controller-revision-hash" => template_hash(""),
            "pod-template-generation" => Value::unknown_text("the template's generation", ""),
        },
        Controller::StatefulSet => map! {
            "controller-revision-hash" => template_hash(&text!("{own}-")),
            "statefulset.kubernetes.io/pod-name" => name(workload),
            "apps.kubernetes.io/pod-index" => (cluster.version.0 >= 28).then(|| ordinal("")),
        },
        Controller::Job => {
            let uid = Value::unknown_text("the Job's uid", "");
            let prefixed = cluster.version.0 >= 27;
            map! {
                "job-name" => own,
                "controller-uid" => &uid,
                "batch.kubernetes.io/job-name" => prefixed.then_some(own),
                "batch.kubernetes.io/controller-uid" => prefixed.then_some(&uid),
            }
        }
        _ => map! {},
    };
    workload.template.labels().merged(&added)
}

fn generated_name(workload: &Workload) -> Value {
    Value::unknown_text("the pod's generated name", &workload.pod_name_prefix())
}

fn ordinal(prefix: &str) -> Value {
    Value::unknown_text("the pod's ordinal", prefix)
}

fn template_hash(prefix: &str) -> Value {
    Value::unknown_text("the hash of the pod template", prefix)
}

fn revision_name(workload: &Workload) -> Value {
    template_hash(&text!("{}-", workload.object.id.name))
}

fn node_name() -> Value {
    Value::unknown_text("the node's name", "")
}

fn owner(api_version: &str, kind: &str, name: Value) -> Value {
    list![map! {
        "apiVersion" => api_version,
        "kind" => kind,
        "name" => name,
        "uid" => Value::unknown_text("the owner's uid", ""),
        "controller" => true,
        "blockOwnerDeletion" => true,
    }]
}

fn pod(cluster: &Cluster, workload: &Workload) -> Value {
    let (id, own) = (&workload.object.id, &workload.template.body["metadata"]);
    let (generate_name, owners) = match workload.template.controller {
        _ if is_pod(workload) => (own["generateName"].clone(), own["ownerReferences"].clone()),
        Controller::Deployment => {
            let revision = revision_name(workload);
            (revision.clone(), owner("apps/v1", "ReplicaSet", revision))
        }
        _ => (
            text!("{}-", id.name).into(),
            owner(workload.object.body["apiVersion"].str(), &id.kind, (&id.name).into()),
        ),
    };
    let written = map! {
        "generateName" => generate_name,
        "labels" => labels(cluster, workload),
        "annotations" => if workload.object.is_sketch() { Value::opaque(LEFT_OUT) } else { own["annotations"].clone() },
        "ownerReferences" => owners,
    };
    map! {
        "metadata" => metadata(&written, &id.namespace, name(workload)),
        "spec" => spec(cluster, workload),
        "status" => map! { "phase" => "Pending", "qosClass" => Value::unknown_text("the pod's QoS class", "") },
    }
}

fn running(cluster: &Cluster, workload: &Workload) -> Value {
    let labels = labels(cluster, workload).merged(&workload.pod_labels());
    pod(cluster, workload)
        .with_at(&Path::of("spec.nodeName"), node_name())
        .with_at(&Path::of("metadata.labels"), without_empty(&labels))
        .with("status", Value::opaque("the pod's status"))
}

fn binding(workload: &Workload) -> Value {
    let metadata = map! {
        "name" => name(workload),
        "namespace" => &workload.object.id.namespace,
        "uid" => Value::unknown_text("the pod's uid", ""),
    };
    map! { "metadata" => metadata, "target" => map! { "kind" => "Node", "name" => node_name() } }
}

fn revision(workload: &Workload) -> Value {
    let (id, template) = (&workload.object.id, &workload.template);
    let hash_label = match template.controller {
        Controller::Deployment => "pod-template-hash",
        Controller::StatefulSet => "controller.kubernetes.io/hash",
        _ => "controller-revision-hash",
    };
    let labels = template.labels().with(hash_label, template_hash(""));
    let written = map! {
        "labels" => &labels,
        "annotations" => Value::opaque("the revision's annotations"),
        "ownerReferences" => owner("apps/v1", &id.kind, (&id.name).into()),
    };
    let replica_set = || {
        map! {
            "replicas" => template.replicas,
            "selector" => Value::opaque("the ReplicaSet's selector"),
            "template" => defaulted_template(&template.body).with_at(&Path::of("metadata.labels"), &labels),
        }
    };
    map! {
        "metadata" => metadata(&written, &id.namespace, revision_name(workload)),
        "spec" => (template.controller == Controller::Deployment).then(replica_set),
    }
}

fn claim(workload: &Workload) -> Value {
    let (id, spec) = (&workload.object.id, &workload.object.body["spec"]);
    let template = spec["volumeClaimTemplates"].items().first().unwrap_or(&Value::Null);
    let own = &template["metadata"];
    let written = own.with("labels", own["labels"].merged(&spec["selector"]["matchLabels"]));
    let name = text!("{}-{}-0", own["name"].str(), id.name);
    map! { "metadata" => metadata(&written, &id.namespace, name.into()), "spec" => &template["spec"] }
}

fn scratch_claim(workload: &Workload) -> Value {
    let template = workload.template.ephemeral_claim().unwrap_or(&Value::Null);
    let metadata = metadata(&template["metadata"], &workload.object.id.namespace, generated_name(workload));
    map! { "metadata" => metadata, "spec" => &template["spec"] }
}
