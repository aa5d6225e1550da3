//! The little that is kept of each object.

use std::sync::Arc;

use unwedge_core::cluster::{NodeState, PodState};
use unwedge_core::map;
use unwedge_core::model::resources::ADMISSION_GROUP;
use unwedge_core::model::{Document, Object, ObjectId, Origin};
use unwedge_core::value::{Path, Text, Value, text};

use super::source::{Detail, Source};
use crate::api::seconds;

/// The annotation that wakes a controller. It is removed again at once.
pub(crate) const NUDGE: &str = "unwedge/nudge";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// Annotations that their controllers rewrite all the time.
const RESTLESS: [&str; 2] = [LAST_APPLIED, "control-plane.alpha.kubernetes.io/leader"];
const POD_MAKERS: [&str; 5] = ["ReplicaSet", "DaemonSet", "StatefulSet", "Job", "ReplicationController"];

pub(super) struct Entry {
    /// What the analysis is given, if anything.
    pub object: Option<Arc<Object>>,
    pub status: Status,
    /// Whether a nudge has left its annotation.
    pub marked: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Status {
    None,
    /// The server accepted it, but the model cannot read it.
    Invalid(String),
    Pod(Box<Pod>),
    /// `silent` if its kubelet has stopped reporting.
    Node {
        state: NodeState,
        silent: bool,
        cordoned: bool,
    },
    /// The Unix time at which a lease runs out.
    Lease(i64),
    /// For each ready endpoint of a Service, its pod's name and uid; empty if it is no pod.
    Endpoints {
        service: Text,
        ready: Vec<(Text, Text)>,
    },
    /// A controller's object: how many pods it wants, and the Deployment that it belongs to.
    Maker {
        wanted: i64,
        deployment: Option<Text>,
    },
    /// A Deployment, and whether its controller has yet to act on it.
    Rollout {
        wanted: i64,
        behind: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Pod {
    pub uid: Text,
    /// Its controller's object, or itself if that is not one of Kubernetes' own.
    pub maker: ObjectId,
    pub node: Text,
    pub state: PodState,
    /// Why it does not run, in its kubelet's or scheduler's word.
    pub trouble: Option<Text>,
}

impl Entry {
    pub fn new(source: &Source, body: &Value) -> Self {
        let (keep, status) = summarise(source, body);
        let marked = !body["metadata"]["annotations"][NUDGE].is_null();
        let document = || Document {
            body: trimmed(source, body),
            origin: Origin::Cluster,
            default_namespace: "default".into(),
        };
        match keep.then(document).map(Object::new).transpose() {
            Ok(object) => Self { object: object.map(Arc::new), status, marked },
            Err(invalid) => Self { object: None, status: Status::Invalid(invalid.to_string()), marked },
        }
    }

    /// Says whether anything differs. An unchanged object keeps its address, which makes views cheap to compare.
    pub fn replace(&mut self, new: Self) -> bool {
        let same_object = self.object.as_ref().map(|it| &it.body) == new.object.as_ref().map(|it| &it.body);
        let changed = !same_object || self.status != new.status || self.marked != new.marked;
        *self = if same_object { Self { object: self.object.take(), ..new } } else { new };
        changed
    }
}

fn controller(body: &Value) -> &Value {
    let owners = body["metadata"]["ownerReferences"].items();
    owners.iter().find(|owner| owner["controller"] == true.into()).unwrap_or(&Value::Null)
}

fn condition<'a>(body: &'a Value, kind: &str) -> &'a Value {
    body["status"]["conditions"].items().iter().find(|it| it["type"].str() == kind).unwrap_or(&Value::Null)
}

fn holds(body: &Value, kind: &str) -> bool {
    condition(body, kind)["status"].str() == "True"
}

/// Whether the analysis needs the object itself, and what it says about the present.
fn summarise(source: &Source, body: &Value) -> (bool, Status) {
    let (metadata, spec, owner) = (&body["metadata"], &body["spec"], controller(body));
    let replicas = spec["replicas"].as_int().unwrap_or(1);
    let maker = |wanted| Status::Maker { wanted, deployment: None };
    match (source.group.as_str(), source.kind.as_str()) {
        ("", "Pod") => {
            let pod = pod(body);
            let is_over = matches!(body["status"]["phase"].str(), "Succeeded" | "Failed");
            (pod.maker.kind == "Pod" && !is_over, Status::Pod(Box::new(pod)))
        }
        ("", "Node") => (false, node(body)),
        ("coordination.k8s.io", "Lease") => (false, lease(spec)),
        ("discovery.k8s.io", "EndpointSlice") => {
            let ready =
                body["endpoints"].items().iter().filter(|it| it["conditions"]["ready"] != false.into());
            (false, endpoints(&metadata["labels"]["kubernetes.io/service-name"], ready))
        }
        ("", "Endpoints") => {
            let ready = body["subsets"].items().iter().flat_map(|it| it["addresses"].items());
            (false, endpoints(&metadata["name"], ready))
        }
        ("apps", "Deployment") => {
            let behind = body["status"]["observedGeneration"] != metadata["generation"]
                || condition(body, "Progressing")["reason"].str() == "ReplicaSetCreateError";
            (true, Status::Rollout { wanted: replicas, behind })
        }
        ("apps", "ReplicaSet") if owner["kind"].str() == "Deployment" => {
            (false, Status::Maker { wanted: replicas, deployment: Some(owner["name"].str().into()) })
        }
        // Other controllers keep their old revisions too.
        ("apps", "ReplicaSet") | ("", "ReplicationController") => {
            (replicas > 0 || owner.is_null(), maker(replicas))
        }
        ("apps", "StatefulSet") => (true, maker(replicas)),
        ("apps", "DaemonSet") => {
            (true, maker(body["status"]["desiredNumberScheduled"].as_int().unwrap_or(1)))
        }
        ("batch", "Job") => {
            let idle = holds(body, "Complete") || holds(body, "Failed") || spec["suspend"] == true.into();
            (owner["kind"].str() != "CronJob", maker((!idle).into()))
        }
        ("apiregistration.k8s.io", "APIService") => (!spec["service"].is_null(), Status::None),
        _ => (true, Status::None),
    }
}

fn lease(spec: &Value) -> Status {
    let renewed = seconds(spec["renewTime"].str()).filter(|_| !spec["holderIdentity"].str().is_empty());
    let length = spec["leaseDurationSeconds"].as_int().unwrap_or(0);
    Status::Lease(renewed.map_or(0, |at| at.saturating_add(length)))
}

fn endpoints<'a>(service: &Value, ready: impl Iterator<Item = &'a Value>) -> Status {
    let pod = |endpoint: &Value| match &endpoint["targetRef"] {
        target if target["kind"].str() == "Pod" => (target["name"].str().into(), target["uid"].str().into()),
        _ => Default::default(),
    };
    Status::Endpoints { service: service.str().into(), ready: ready.map(pod).collect() }
}

fn node(body: &Value) -> Status {
    let starting = |taint: &Value| {
        let key = taint["key"].str();
        taint["effect"].str() != "PreferNoSchedule"
            && (key.starts_with("node.kubernetes.io/")
                || key == "node.cloudprovider.kubernetes.io/uninitialized")
    };
    let state = match (holds(body, "Ready"), body["spec"]["taints"].items().iter().any(starting)) {
        (false, _) => NodeState::Registered,
        (true, true) => NodeState::Ready,
        (true, false) => NodeState::Schedulable,
    };
    Status::Node {
        state,
        cordoned: body["spec"]["unschedulable"] == true.into(),
        silent: condition(body, "Ready")["status"].str() == "Unknown",
    }
}

fn pod(body: &Value) -> Pod {
    let (metadata, status, owner) = (&body["metadata"], &body["status"], controller(body));
    let is_built_in = POD_MAKERS.contains(&owner["kind"].str())
        && matches!(owner["apiVersion"].str(), "apps/v1" | "batch/v1" | "v1");
    let (kind, name) =
        if is_built_in { (owner["kind"].str(), &owner["name"]) } else { ("Pod", &metadata["name"]) };
    let containers =
        || status["initContainerStatuses"].items().iter().chain(status["containerStatuses"].items());
    // A kubelet says these before it has a token, a volume or a network for the pod.
    let is_preparing = |it: &Value| {
        matches!(it["state"]["waiting"]["reason"].str(), "ContainerCreating" | "PodInitializing")
    };
    let state = match status["phase"].str() {
        _ if !metadata["deletionTimestamp"].is_null() => PodState::Absent,
        "Succeeded" if kind == "Job" => PodState::Reported,
        "Succeeded" | "Failed" => PodState::Absent,
        _ if body["spec"]["nodeName"].is_null() => PodState::Created,
        _ if holds(body, "Ready") => PodState::Ready,
        _ if containers().all(is_preparing) => PodState::Bound,
        _ => PodState::Reported,
    };
    let waiting =
        containers().filter(|it| !is_preparing(it)).find_map(|it| it["state"]["waiting"]["reason"].as_str());
    let scheduling = condition(body, "PodScheduled");
    let unscheduled =
        scheduling["reason"].as_str().map(|reason| text!("{reason}: {}", scheduling["message"].str()));
    Pod {
        uid: metadata["uid"].str().into(),
        maker: ObjectId::of(kind, metadata["namespace"].str(), name.str()),
        node: body["spec"]["nodeName"].str().into(),
        state,
        trouble: waiting.map(Text::from).or(unscheduled),
    }
}

/// Leaves out what no analysis reads, and what changes although the object has not.
fn trimmed(source: &Source, body: &Value) -> Value {
    let own = &body["metadata"];
    let annotations = own["annotations"]
        .entries()
        .iter()
        .filter(|(key, _)| key != NUDGE && !RESTLESS.contains(&key.as_str()));
    let annotations = Some(Value::map(annotations.cloned()))
        .filter(|it| !it.entries().is_empty() && source.detail == Detail::Whole);
    // A cut is conditional on it. Elsewhere it only shows that a server wrote the object.
    let version = if source.group == ADMISSION_GROUP { own["resourceVersion"].clone() } else { "0".into() };
    let metadata = map! {
        "name" => &own["name"],
        "generateName" => &own["generateName"],
        "namespace" => &own["namespace"],
        "resourceVersion" => version,
        "deletionTimestamp" => &own["deletionTimestamp"],
        "labels" => &own["labels"],
        "annotations" => annotations,
        "ownerReferences" => &own["ownerReferences"],
    };
    let status =
        body["status"].get("desiredNumberScheduled").map(|count| map! { "desiredNumberScheduled" => count });
    let body = body.with("metadata", metadata).with("status", status);
    if source.kind != "CustomResourceDefinition" {
        return body;
    }
    let brief =
        |it: &Value| map! { "name" => &it["name"], "served" => &it["served"], "storage" => &it["storage"] };
    body.with_at(
        &Path::of("spec.versions"),
        body["spec"]["versions"].items().iter().map(brief).collect::<Value>(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use unwedge_core::value::yaml;

    #[test]
    fn a_pod_is_reported_on_only_once_its_kubelet_got_as_far_as_its_containers() {
        let waiting = |reason| {
            format!(
                "{{spec: {{nodeName: a}}, status: {{containerStatuses: [{{state: {{waiting: {{reason: {reason}}}}}}}]}}}}"
            )
        };
        let cases = [
            ("{spec: {}}".to_owned(), PodState::Created),
            ("{spec: {nodeName: a}}".to_owned(), PodState::Bound),
            (waiting("ContainerCreating"), PodState::Bound),
            (waiting("ImagePullBackOff"), PodState::Reported),
            (waiting("CrashLoopBackOff"), PodState::Reported),
            (
                "{spec: {nodeName: a}, status: {conditions: [{type: Ready, status: 'True'}]}}".to_owned(),
                PodState::Ready,
            ),
            ("{spec: {nodeName: a}, status: {phase: Failed}}".to_owned(), PodState::Absent),
            ("{metadata: {deletionTimestamp: x}, spec: {nodeName: a}}".to_owned(), PodState::Absent),
        ];
        for (text, expected) in cases {
            assert_eq!(pod(&yaml::parse(&text).unwrap()).state, expected, "{text}");
        }
    }
}
