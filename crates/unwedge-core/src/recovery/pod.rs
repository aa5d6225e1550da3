//! What a workload's pod, and the objects around it, look like by the time admission sees them.

use super::PodStep;
use super::stored::{metadata, without_empty};
use crate::cluster::{Cluster, Workload};
use crate::model::{Controller, ObjectId, Operation};
use crate::value::{Path, Text, Value, text};
use crate::{list, map};

const TOKEN_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Whether the server gives the pod a token volume.
pub(super) fn automounts_token(cluster: &Cluster, workload: &Workload) -> bool {
    let account =
        || ObjectId::of("ServiceAccount", &workload.object.id.namespace, &workload.template.service_account);
    let choice = match &workload.template.body["spec"]["automountServiceAccountToken"] {
        Value::Null => cluster
            .objects
            .get(&account())
            .map_or(&Value::Null, |it| &it.body["automountServiceAccountToken"]),
        own => own,
    };
    *choice != false.into() && workload.template.controller != Controller::Static
}

/// The operation, subresource and object of one step.
pub(super) fn written(
    cluster: &Cluster,
    workload: &Workload,
    step: PodStep,
) -> (Operation, &'static str, Value) {
    let namespace = &workload.object.id.namespace;
    let bare = |name: Value| map! { "name" => name, "namespace" => namespace };
    match step {
        PodStep::Revision => (Operation::Create, "", revision(workload)),
        PodStep::Claim => (Operation::Create, "", claim(workload)),
        PodStep::Scratch => {
            let template = workload.template.ephemeral_claim().unwrap_or(&Value::Null);
            let name =
                Value::unknown_text("the pod's generated name", &text!("{}-", workload.object.id.name));
            let metadata = metadata(&template["metadata"], namespace, name);
            (
                Operation::Create,
                "",
                map! { "apiVersion" => "v1", "kind" => "PersistentVolumeClaim", "metadata" => metadata, "spec" => &template["spec"] },
            )
        }
        PodStep::Create => (Operation::Create, "", pod(cluster, workload)),
        PodStep::Bind => {
            let target = map! { "kind" => "Node", "name" => Value::unknown_text("the node's name", "") };
            let metadata = bare(name(workload)).with("uid", Value::unknown_text("the pod's uid", ""));
            (
                Operation::Create,
                "binding",
                map! { "apiVersion" => "v1", "kind" => "Binding", "metadata" => metadata, "target" => target },
            )
        }
        PodStep::Token => {
            let request = map! {
                "apiVersion" => "authentication.k8s.io/v1",
                "kind" => "TokenRequest",
                "metadata" => bare((&workload.template.service_account).into()),
                "spec" => Value::opaque("the token request"),
            };
            (Operation::Create, "token", request)
        }
        PodStep::Relabel | PodStep::Status | PodStep::Collect | PodStep::Delete => {
            let running = pod(cluster, workload)
                .with_at(&Path::of("spec.nodeName"), Value::unknown_text("the node's name", ""))
                .with("status", Value::opaque("the pod's status"))
                .with_at(
                    &Path::of("metadata.labels"),
                    without_empty(&labels(cluster, workload).merged(&workload.pod_labels())),
                );
            let operation = if matches!(step, PodStep::Collect | PodStep::Delete) {
                Operation::Delete
            } else {
                Operation::Update
            };
            (operation, if step == PodStep::Status { "status" } else { "" }, running)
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
        Controller::StatefulSet => Value::unknown_text("the pod's ordinal", &text!("{own}-")),
        _ => Value::unknown_text("the pod's generated name", &text!("{own}-")),
    }
}

/// The template's labels, and those that its controller adds.
pub(super) fn labels(cluster: &Cluster, workload: &Workload) -> Value {
    let hash = |prefix: &str| Value::unknown_text("the hash of the pod template", prefix);
    let own = &workload.object.id.name;
    let added = match workload.template.controller {
        _ if is_pod(workload) => map! {},
        Controller::Deployment => map! { "pod-template-hash" => hash("") },
        Controller::DaemonSet => map! {
            "controller-revision-hash" => hash(""),
            "pod-template-generation" => Value::unknown_text("the template's generation", ""),
        },
        Controller::StatefulSet => map! {
            "controller-revision-hash" => hash(&text!("{own}-")),
            "statefulset.kubernetes.io/pod-name" => name(workload),
            "apps.kubernetes.io/pod-index" => (cluster.version.0 >= 28).then(|| Value::unknown_text("the pod's ordinal", "")),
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

fn owner(api_version: &str, kind: &str, name: Value) -> Value {
    let uid = Value::unknown_text("the owner's uid", "");
    list![
        map! { "apiVersion" => api_version, "kind" => kind, "name" => name, "uid" => uid, "controller" => true, "blockOwnerDeletion" => true }
    ]
}

fn pod(cluster: &Cluster, workload: &Workload) -> Value {
    let (id, template) = (&workload.object.id, &workload.template);
    let revised = || Value::unknown_text("the hash of the pod template", &text!("{}-", id.name));
    let (generate_name, owners) = match template.controller {
        _ if is_pod(workload) => (
            template.body["metadata"]["generateName"].clone(),
            template.body["metadata"]["ownerReferences"].clone(),
        ),
        Controller::Deployment => (revised(), owner("apps/v1", "ReplicaSet", revised())),
        _ => (
            text!("{}-", id.name).into(),
            owner(workload.object.body["apiVersion"].str(), &id.kind, (&id.name).into()),
        ),
    };
    let written = map! {
        "generateName" => generate_name,
        "labels" => labels(cluster, workload),
        "annotations" => &template.body["metadata"]["annotations"],
        "ownerReferences" => owners,
    };
    map! {
        "apiVersion" => "v1",
        "kind" => "Pod",
        "metadata" => metadata(&written, &id.namespace, name(workload)),
        "spec" => spec(cluster, workload),
        "status" => map! { "phase" => "Pending", "qosClass" => Value::unknown_text("the pod's QoS class", "") },
    }
}

/// The pod's spec after API defaults and the built-in admission plugins.
fn spec(cluster: &Cluster, workload: &Workload) -> Value {
    let written = &workload.template.body["spec"];
    let token = automounts_token(cluster, workload).then(|| {
        Value::unknown_text(
            "the token volume's name",
            if cluster.version.binds_tokens() { "kube-api-access-" } else { "" },
        )
    });
    let volume = token.as_ref().map(|name| {
        map! { "name" => name, if cluster.version.binds_tokens() { "projected" } else { "secret" } => Value::opaque("the token volume") }
    });
    let containers = |field: &str| {
        written[field].items().iter().map(|it| container(it, token.as_ref())).collect::<Value>()
    };
    let priority = match written["priorityClassName"].str() {
        "" => Value::Int(0),
        "system-cluster-critical" => Value::Int(2_000_000_000),
        "system-node-critical" => Value::Int(2_000_001_000),
        class => cluster
            .objects
            .get(&ObjectId::of("PriorityClass", "", class))
            .map_or(Value::opaque("the pod's priority"), |it| it.body["value"].clone()),
    };
    let defaults = map! {
        "restartPolicy" => "Always",
        "terminationGracePeriodSeconds" => 30,
        "dnsPolicy" => "ClusterFirst",
        "securityContext" => map! {},
        "schedulerName" => "default-scheduler",
        "enableServiceLinks" => true,
        "preemptionPolicy" => "PreemptLowerPriority",
    };
    let set = map! {
        "serviceAccountName" => &workload.template.service_account,
        "serviceAccount" => &workload.template.service_account,
        "priority" => priority,
        "volumes" => written["volumes"].extended(volume),
        "containers" => containers("containers"),
        "initContainers" => containers("initContainers"),
        "tolerations" => tolerations(workload),
        "affinity" => (workload.template.controller == Controller::DaemonSet).then(|| Value::opaque("the pod's affinity to its node")),
    };
    omitting_defaults(&defaults.merged(&omitting_defaults(written)).merged(&set))
}

/// The server does not write out an empty list, nor these flags when they are false.
fn omitting_defaults(fields: &Value) -> Value {
    let is_flag = |key: &Text| ["hostNetwork", "hostPID", "hostIPC", "stdin", "tty"].contains(&key.as_str());
    let kept = fields.entries().iter().filter(|(key, value)| match value {
        Value::List(items) => !items.is_empty(),
        Value::Bool(false) => !is_flag(key),
        Value::Map(entries) => !entries.is_empty() || key != "nodeSelector",
        _ => true,
    });
    Value::map(kept.cloned())
}

fn container(written: &Value, token: Option<&Value>) -> Value {
    let image = written["image"].str();
    let tagged =
        image.rsplit('/').next().is_some_and(|last| last.contains([':', '@'])) && !image.ends_with(":latest");
    let defaults = map! {
        "imagePullPolicy" => if tagged { "IfNotPresent" } else { "Always" },
        "terminationMessagePath" => "/dev/termination-log",
        "terminationMessagePolicy" => "File",
    };
    // Quantities are always strings, and a request defaults to its limit.
    let quantities = |list: Value| {
        let as_text = |value: &Value| {
            if value.as_str().is_some() { value.clone() } else { value.to_json().to_string().into() }
        };
        without_empty(&Value::map(list.entries().iter().map(|(key, value)| (key.clone(), as_text(value)))))
    };
    let (limits, requests) = (&written["resources"]["limits"], &written["resources"]["requests"]);
    let mount = token.map(|name| map! { "name" => name, "readOnly" => true, "mountPath" => TOKEN_FOLDER });
    let set = map! {
        "resources" => map! { "limits" => quantities(limits.clone()), "requests" => quantities(limits.merged(requests)) },
        "volumeMounts" => written["volumeMounts"].extended(mount),
        "ports" => written["ports"].items().iter().map(|port| port.with("protocol", port["protocol"].or("TCP"))).collect::<Value>(),
    };
    omitting_defaults(&defaults.merged(&omitting_defaults(written)).merged(&set))
}

fn tolerations(workload: &Workload) -> Value {
    let own = &workload.template.body["spec"]["tolerations"];
    let toleration = |key: &str, effect: &str| map! { "key" => text!("node.kubernetes.io/{key}"), "operator" => "Exists", "effect" => effect };
    let evicting = ["not-ready", "unreachable"].map(|key| toleration(key, "NoExecute"));
    if workload.template.controller == Controller::DaemonSet {
        let pressure = ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"].into_iter();
        let pressure = pressure.chain(workload.template.host_network.then_some("network-unavailable"));
        return own.extended(evicting.into_iter().chain(pressure.map(|key| toleration(key, "NoSchedule"))));
    }
    let has = |wanted: &Value| {
        own.items().iter().any(|it| {
            ["", wanted["key"].str()].contains(&it["key"].str())
                && ["", "NoExecute"].contains(&it["effect"].str())
        })
    };
    own.extended(evicting.into_iter().filter(|it| !has(it)).map(|it| it.with("tolerationSeconds", 300)))
}

fn revision(workload: &Workload) -> Value {
    let (id, template) = (&workload.object.id, &workload.template);
    let (kind, hash_label) = match template.controller {
        Controller::Deployment => ("ReplicaSet", "pod-template-hash"),
        Controller::StatefulSet => ("ControllerRevision", "controller.kubernetes.io/hash"),
        _ => ("ControllerRevision", "controller-revision-hash"),
    };
    let labels = template.labels().with(hash_label, Value::unknown_text("the hash of the pod template", ""));
    let written = map! {
        "labels" => &labels,
        "annotations" => Value::opaque("the revision's annotations"),
        "ownerReferences" => owner("apps/v1", &id.kind, (&id.name).into()),
    };
    let spec = map! {
        "replicas" => template.replicas,
        "selector" => Value::opaque("the ReplicaSet's selector"),
        "template" => template.body.with_at(&Path::of("metadata.labels"), labels),
    };
    map! {
        "apiVersion" => "apps/v1",
        "kind" => kind,
        "metadata" => metadata(&written, &id.namespace, Value::unknown_text("the hash of the pod template", &text!("{}-", id.name))),
        "spec" => (kind == "ReplicaSet").then_some(spec),
    }
}

fn claim(workload: &Workload) -> Value {
    let (id, spec) = (&workload.object.id, &workload.object.body["spec"]);
    let template = spec["volumeClaimTemplates"].items().first().unwrap_or(&Value::Null);
    let written = template["metadata"]
        .with("labels", template["metadata"]["labels"].merged(&spec["selector"]["matchLabels"]));
    let name = text!("{}-{}-0", template["metadata"]["name"].str(), id.name);
    map! {
        "apiVersion" => "v1",
        "kind" => "PersistentVolumeClaim",
        "metadata" => metadata(&written, &id.namespace, name.into()),
        "spec" => &template["spec"],
    }
}
