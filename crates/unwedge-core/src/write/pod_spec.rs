//! A pod's spec as webhooks and policies see it: that of its workload, with a token and the constant defaults.

use std::sync::LazyLock;

use super::stored::{LEFT_OUT, ROOT_CA, without_empty};
use crate::cluster::{Cluster, Workload, with_container_defaults};
use crate::model::{Controller, ObjectId};
use crate::value::{Path, Text, Value};
use crate::{list, map};

const TOKEN_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

static TEMPLATE_DEFAULTS: LazyLock<Value> = LazyLock::new(|| {
    map! {
        "restartPolicy" => "Always",
        "terminationGracePeriodSeconds" => 30,
        "dnsPolicy" => "ClusterFirst",
        "securityContext" => map! {},
        "schedulerName" => "default-scheduler",
    }
});

/// What only a pod gets, and no template.
static POD_DEFAULTS: LazyLock<Value> = LazyLock::new(|| {
    TEMPLATE_DEFAULTS.merged(
        &map! { "enableServiceLinks" => true, "priority" => 0, "preemptionPolicy" => "PreemptLowerPriority" },
    )
});

/// Whether the server gives the pod a token volume.
pub(crate) fn automounts_token(cluster: &Cluster, workload: &Workload) -> bool {
    const FIELD: &str = "automountServiceAccountToken";
    let template = &workload.template;
    let by_account = || {
        let account =
            ObjectId::of("ServiceAccount", &workload.object.id.namespace, &template.service_account);
        cluster.objects.get(&account).map_or(&Value::Null, |account| &account.body[FIELD])
    };
    let choice = match &template.body["spec"][FIELD] {
        Value::Null => by_account(),
        own => own,
    };
    *choice != false.into() && template.controller != Controller::Static
}

pub(super) fn spec(cluster: &Cluster, workload: &Workload) -> Value {
    let template = &workload.template;
    let written = workload.pod_spec();
    if workload.object.is_sketch() {
        return sketched(written);
    }
    let token = automounts_token(cluster, workload).then(|| token_volume(cluster));
    let token_name = token.as_ref().map(|volume| &volume["name"]);
    let containers =
        |field: &str| written[field].items().iter().map(|it| container(it, token_name)).collect::<Value>();
    let ordinal = Value::unknown_text("the pod's ordinal", "");
    let is_pinned = template.controller == Controller::DaemonSet;
    let set = map! {
        "serviceAccountName" => &template.service_account,
        "serviceAccount" => &template.service_account,
        "volumes" => written["volumes"].extended(claim_volumes(workload, &ordinal).chain(token.clone())),
        "containers" => containers("containers"),
        "initContainers" => containers("initContainers"),
        "overhead" => quantities(&written["overhead"]),
        "affinity" => if is_pinned { pinned(&written["affinity"]) } else { written["affinity"].clone() },
    };
    layered(&POD_DEFAULTS, written, &set)
}

/// The volumes that a StatefulSet gives its pod of this ordinal, one for each claim template.
pub(crate) fn claim_volumes(workload: &Workload, ordinal: &Value) -> impl Iterator<Item = Value> {
    let written = workload.template.body["spec"]["volumes"].items();
    let names = workload.object.body["spec"]["volumeClaimTemplates"]
        .items()
        .iter()
        .map(|claim| &claim["metadata"]["name"]);
    names.filter(|name| written.iter().all(|volume| volume["name"] != **name)).map(move |name| {
        let start = format!("{}-{}-", name.str(), workload.object.id.name);
        let claim = match ordinal {
            Value::Unknown(unknown) => Value::unknown_text(&unknown.what, &start),
            known => (start + known.str()).into(),
        };
        map! { "name" => name, "persistentVolumeClaim" => map! { "claimName" => claim } }
    })
}

/// A pod template as the server stores it.
pub(super) fn defaulted_template(template: &Value) -> Value {
    let written = &template["spec"];
    let containers =
        |field: &str| written[field].items().iter().map(|it| container(it, None)).collect::<Value>();
    let set =
        map! { "containers" => containers("containers"), "initContainers" => containers("initContainers") };
    template.with("spec", layered(&TEMPLATE_DEFAULTS, written, &set))
}

/// The DaemonSet controller puts its node in the place of the nodes that a pod requires.
fn pinned(affinity: &Value) -> Value {
    let node = map! { "key" => "metadata.name", "operator" => "In", "values" => list![Value::unknown_text("the node's name", "")] };
    let required = map! { "nodeSelectorTerms" => list![map! { "matchFields" => list![node] }] };
    affinity.with_at(&Path::of("nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"), required)
}

/// A sketch tells who a pod runs as, and in which network. All else is unknown.
fn sketched(written: &Value) -> Value {
    let spec = map! {
        "serviceAccountName" => &written["serviceAccountName"],
        "hostNetwork" => (written["hostNetwork"] == true.into()).then_some(true),
    };
    spec.open(LEFT_OUT, &["hostNetwork", "nodeName", "ephemeralContainers"])
}

fn token_volume(cluster: &Cluster) -> Value {
    const NAME: &str = "the token volume's name";
    if !cluster.version.binds_tokens() {
        let name = Value::unknown_text(NAME, "");
        return map! { "name" => &name, "secret" => map! { "secretName" => name, "defaultMode" => 420 } };
    }
    static PROJECTED: LazyLock<Value> = LazyLock::new(|| {
        let namespace = map! { "path" => "namespace", "fieldRef" => map! { "apiVersion" => "v1", "fieldPath" => "metadata.namespace" } };
        let sources = list![
            map! { "serviceAccountToken" => map! { "expirationSeconds" => 3607, "path" => "token" } },
            map! { "configMap" => map! { "name" => ROOT_CA, "items" => list![map! { "key" => "ca.crt", "path" => "ca.crt" }] } },
            map! { "downwardAPI" => map! { "items" => list![namespace] } },
        ];
        map! { "name" => Value::unknown_text(NAME, "kube-api-access-"), "projected" => map! { "defaultMode" => 420, "sources" => sources } }
    });
    PROJECTED.clone()
}

/// What the server `set`s, over what is `written`, over the `defaults`.
fn layered(defaults: &Value, written: &Value, set: &Value) -> Value {
    let own = written.entries().iter().filter(|(key, _)| set.get(key).is_none());
    let unset = defaults.entries().iter().filter(|(key, _)| written[key].is_null());
    let all = unset.chain(own).chain(set.entries());
    Value::map(all.filter(|(key, value)| is_written_out(key, value)).cloned())
}

/// The server does not write out an empty list, nor these flags when they are false.
fn is_written_out(key: &Text, value: &Value) -> bool {
    match value {
        Value::List(items) => !items.is_empty(),
        Value::Bool(false) => {
            !matches!(key.as_str(), "hostNetwork" | "hostPID" | "hostIPC" | "stdin" | "tty")
        }
        Value::Map(entries) => !entries.is_empty() || key != "nodeSelector",
        _ => true,
    }
}

fn container(written: &Value, token: Option<&Value>) -> Value {
    let (limits, requests) = (&written["resources"]["limits"], &written["resources"]["requests"]);
    let resources = map! { "limits" => quantities(limits), "requests" => quantities(requests) };
    let mount = token.map(|name| {
        map! { "name" => name, "readOnly" => true, "mountPath" => Text::new_static(TOKEN_FOLDER) }
    });
    let ports = written["ports"].items().iter().map(|port| port.with("protocol", port["protocol"].or("TCP")));
    let set = map! {
        "resources" => resources,
        "volumeMounts" => written["volumeMounts"].extended(mount),
        "ports" => ports.collect::<Value>(),
    };
    layered(&Value::Null, &with_container_defaults(written), &set)
}

/// Quantities are always strings.
fn quantities(written: &Value) -> Value {
    let as_text = |value: &Value| match value {
        Value::Text(_) => value.clone(),
        number => number.to_json().to_string().into(),
    };
    without_empty(&Value::map(written.entries().iter().map(|(key, value)| (key.clone(), as_text(value)))))
}
