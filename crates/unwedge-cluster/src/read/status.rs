//! What each kind of object says about the present.

use std::hash::{DefaultHasher, Hash, Hasher};

use unwedge_core::cluster::{NodeState, PodState, outline_of};
use unwedge_core::diagnosis::Diagnosis;
use unwedge_core::model::resources::ADMISSION_GROUP;
use unwedge_core::model::{ObjectId, Taint};
use unwedge_core::value::{Path, Text, Value, text};

use super::certificate::Validity;
use super::source::Source;
use crate::api::{FIELD_MANAGER, seconds};

const POD_OWNERS: [&str; 5] = ["ReplicaSet", "DaemonSet", "StatefulSet", "Job", "ReplicationController"];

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
    /// An object whose controller makes pods.
    PodOwner(PodOwner),
    /// A Deployment, and whether its controller has yet to act on it. Unless it is paused, it wants pods of
    /// the template with this hash.
    Rollout {
        wanted: i64,
        behind: bool,
        template: Option<u64>,
    },
    /// A webhook configuration, and the Unix time at which somebody other than a rescue last wrote it.
    Configuration(i64),
    /// A `FailedCreate` event, and the object that it is about.
    FailedCreate(ObjectId, Box<FailedCall>),
    /// A cert-manager Certificate that has been issued.
    Certificate(Validity),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct PodOwner {
    /// How many pods it wants.
    pub wanted: i64,
    /// The Deployment that it is a revision of, and the hash of its template.
    pub revision: Option<(Text, u64)>,
    /// Whether it has a new template, and no pod of that yet.
    pub is_outdated: bool,
    /// Whether some of its pods are of an earlier template.
    pub is_rolling: bool,
    /// From its `ReplicaFailure` condition.
    pub failure: Option<Box<FailedCall>>,
}

/// A call to a webhook that failed while a controller was creating a pod.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct FailedCall {
    /// Unix time.
    pub at: i64,
    pub diagnosis: Diagnosis,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Pod {
    pub uid: Text,
    /// Its controller's object, or itself if that is not one of Kubernetes' own.
    pub owner: ObjectId,
    pub node: Text,
    pub state: PodState,
    /// The Unix time at which it last became ready, or ceased to be.
    pub ready_since: i64,
    /// Why it does not run, in its kubelet's or scheduler's word.
    pub trouble: Option<Text>,
    /// What admission may have changed in it.
    pub outline: Value,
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
pub(super) fn summarise(source: &Source, body: &Value) -> (bool, Status) {
    let (metadata, spec, owner) = (&body["metadata"], &body["spec"], controller(body));
    let replicas = spec["replicas"].as_int().unwrap_or(1);
    let wanting = |wanted| PodOwner { wanted, failure: replica_failure(body), ..PodOwner::default() };
    let rolling = |wanted, updated: &str| {
        let replaces_pods = spec["updateStrategy"]["type"].str() != "OnDelete"
            && body["status"]["observedGeneration"] == metadata["generation"];
        let is_outdated = replaces_pods && body["status"][updated].as_int().unwrap_or(0) == 0;
        let is_rolling = !replaces_pods || body["status"][updated].as_int().unwrap_or(0) < wanted;
        Status::PodOwner(PodOwner { is_outdated, is_rolling, ..wanting(wanted) })
    };
    match (source.group.as_str(), source.kind.as_str()) {
        ("", "Pod") => {
            let pod = pod(body);
            let is_over = matches!(body["status"]["phase"].str(), "Succeeded" | "Failed");
            (pod.owner.kind == "Pod" && !is_over, Status::Pod(Box::new(pod)))
        }
        ("", "Node") => (true, node(body)),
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
            let template = (spec["paused"] != true.into()).then(|| template_hash(spec));
            (true, Status::Rollout { wanted: replicas, behind, template })
        }
        ("apps", "ReplicaSet") if owner["kind"].str() == "Deployment" => {
            let revision = Some((owner["name"].str().into(), template_hash(spec)));
            (false, Status::PodOwner(PodOwner { revision, ..wanting(replicas) }))
        }
        // Other controllers keep their old revisions too.
        ("apps", "ReplicaSet") | ("", "ReplicationController") => {
            (replicas > 0 || owner.is_null(), Status::PodOwner(wanting(replicas)))
        }
        ("apps", "StatefulSet") => (true, rolling(replicas, "updatedReplicas")),
        ("apps", "DaemonSet") => (
            true,
            rolling(body["status"]["desiredNumberScheduled"].as_int().unwrap_or(1), "updatedNumberScheduled"),
        ),
        ("batch", "Job") => {
            let idle = holds(body, "Complete") || holds(body, "Failed") || spec["suspend"] == true.into();
            (owner["kind"].str() != "CronJob", Status::PodOwner(wanting((!idle).into())))
        }
        ("", "Event") => (false, failed_create(body).unwrap_or(Status::None)),
        (ADMISSION_GROUP, kind) if kind.ends_with("Configuration") => {
            let others =
                metadata["managedFields"].items().iter().filter(|it| it["manager"].str() != FIELD_MANAGER);
            let times = others.map(|it| &it["time"]).chain([&metadata["creationTimestamp"]]);
            (
                true,
                Status::Configuration(times.filter_map(|time| seconds(time.str())).max().unwrap_or_default()),
            )
        }
        ("cert-manager.io", "Certificate") => (true, certificate(body).unwrap_or(Status::None)),
        ("apiregistration.k8s.io", "APIService") => (!spec["service"].is_null(), Status::None),
        _ => (true, Status::None),
    }
}

/// Equal for a Deployment and for the ReplicaSet that its controller takes to be the new one.
fn template_hash(spec: &Value) -> u64 {
    let template = spec["template"].with_at(&Path::of("metadata.labels.pod-template-hash"), Value::Null);
    let mut hasher = DefaultHasher::new();
    serde_json::to_vec(&template).unwrap_or_default().hash(&mut hasher);
    hasher.finish()
}

fn failed_call(message: &Value, time: &Value) -> Option<Box<FailedCall>> {
    let diagnosis = Diagnosis::of_message(message.as_str()?);
    let at = seconds(time.str())?;
    diagnosis.is_failed_call().then(|| Box::new(FailedCall { at, diagnosis }))
}

fn replica_failure(body: &Value) -> Option<Box<FailedCall>> {
    let failure = condition(body, "ReplicaFailure");
    failed_call(&failure["message"], &failure["lastTransitionTime"])
        .filter(|_| failure["reason"].str() == "FailedCreate")
}

fn failed_create(event: &Value) -> Option<Status> {
    let about = &event["involvedObject"];
    let time = event["series"]["lastObservedTime"].or(&event["lastTimestamp"]).or(&event["eventTime"]);
    let owner = ObjectId::of(about["kind"].str(), about["namespace"].str(), about["name"].str());
    Some(Status::FailedCreate(owner, failed_call(&event["message"], &time)?))
}

fn certificate(body: &Value) -> Option<Status> {
    let time = |field| seconds(body["status"][field].str());
    Some(Status::Certificate(Validity { not_before: time("notBefore")?, not_after: time("notAfter")? }))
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
            && (Taint::tells_of_condition(key) || key == Taint::UNINITIALIZED.key)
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
    let is_built_in = POD_OWNERS.contains(&owner["kind"].str())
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
        outline: outline_of(body),
        uid: metadata["uid"].str().into(),
        owner: ObjectId::of(kind, metadata["namespace"].str(), name.str()),
        node: body["spec"]["nodeName"].str().into(),
        state,
        ready_since: seconds(condition(body, "Ready")["lastTransitionTime"].str()).unwrap_or_default(),
        trouble: waiting.map(Text::from).or(unscheduled),
    }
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
