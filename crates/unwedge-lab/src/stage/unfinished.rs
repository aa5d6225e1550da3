//! What controllers, kubelets and programs have yet to do, read from the stored objects.
//!
//! A cluster is at rest when each such thing has been tried, and has failed. This says whose turn
//! it is; only the audit log says what became of it.

use std::collections::BTreeSet;
use std::time::SystemTime;

use serde_json::Value;

use super::hold::{ENDPOINT_CONTROLLERS, WARM_UP_NAMESPACE};
use crate::input::ServicePort;
use crate::object::Fields;
use crate::plane::users::{self, SCHEDULER};
use crate::world::{State, Waiting, identified, wanted_pods};
use crate::{ObjectId, Write};

const GARBAGE_COLLECTOR: &str = "generic-garbage-collector";

/// An object that awaits a write.
pub(super) struct Unfinished {
    pub(super) object: ObjectId,
    by: Writer,
}

enum Writer {
    Controllers(&'static [&'static str]),
    Scheduler,
    Kubelet,
    /// The attach/detach controller, or the attacher that it waits for.
    Attacher,
    /// A pod's program, under this service account. It may write to any namespace.
    Program(String),
}

impl Unfinished {
    /// Whether the write has failed `times` times since `moment`.
    pub(super) fn has_failed(&self, failures: &[Write], moment: SystemTime, times: usize) -> bool {
        let namespace = &self.object.namespace;
        let is_it = |write: &&Write| match &self.by {
            Writer::Program(account) => write.user == format!("system:serviceaccount:{namespace}:{account}"),
            Writer::Attacher => write.is_about_attaching(),
            _ if write.namespace != *namespace => false,
            Writer::Controllers(names) => names.iter().any(|name| write.user == users::controller(name)),
            Writer::Scheduler => write.user == SCHEDULER,
            Writer::Kubelet => write.is_by_kubelet(),
        };
        // Nothing makes the garbage collector try again before its back-off ends.
        let collector = users::controller(GARBAGE_COLLECTOR);
        let is_fresh = |write: &&Write| write.received > moment || write.user == collector;
        failures.iter().rev().filter(is_fresh).filter(is_it).take(times).count() == times
    }
}

/// Everything that awaits a write.
pub(super) fn all(state: &State) -> Vec<Unfinished> {
    let mut all = Vec::new();
    let mut add = |object: ObjectId, by: Option<Writer>| {
        all.extend(by.filter(|_| object.namespace != WARM_UP_NAMESPACE).map(|by| Unfinished { object, by }));
    };
    let unless = |is_done: bool, names| (!is_done).then_some(Writer::Controllers(names));
    for (id, pod) in identified("Pod", &state.pods) {
        add(id, next_writer(state, pod));
    }
    for (id, workload) in state.workloads() {
        let by = unless(workload_is_done(state, &id, workload), controllers_of(&id));
        add(id, by);
    }
    for (id, replica_set) in identified("ReplicaSet", &state.replica_sets) {
        add(id, unless(replica_set_is_done(state, replica_set), &["replicaset-controller"]));
    }
    for (id, job) in identified("Job", &state.jobs) {
        let is_done = job.has_condition("Complete")
            || job.has_condition("Failed")
            || job["spec"]["suspend"] == true
            || state.pods_of(&id).next().is_some();
        add(id, unless(is_done, &["job-controller"]));
    }
    for (id, service) in identified("Service", &state.services) {
        let by = unless(is_published(state, &id, service), &ENDPOINT_CONTROLLERS);
        add(id, by);
    }
    for (id, budget) in identified("PodDisruptionBudget", &state.budgets) {
        add(id, unless(is_counted(state, budget), &["disruption-controller"]));
    }
    all
}

/// The controllers between a workload or Job and its pods.
pub(super) fn controllers_of(workload: &ObjectId) -> &'static [&'static str] {
    match workload.kind.as_str() {
        "Deployment" | "ReplicaSet" => &["deployment-controller", "replicaset-controller"],
        "StatefulSet" => &["statefulset-controller"],
        "DaemonSet" => &["daemon-set-controller"],
        "Job" => &["job-controller"],
        _ => &["replication-controller"],
    }
}

/// Nobody, if the pod is up, or waits for something that has a turn of its own.
fn next_writer(state: &State, pod: &Value) -> Option<Writer> {
    let (owner, node) = (ObjectId::owner_of(pod), pod.text("/spec/nodeName"));
    if pod.is_terminating() {
        return (!state.kubelets_held && pod["metadata"]["deletionGracePeriodSeconds"] != 0)
            .then_some(Writer::Kubelet);
    }
    if ["Deployment", "StatefulSet", "DaemonSet"].contains(&owner.kind.as_str())
        && state.stored(&owner).is_none()
    {
        return Some(Writer::Controllers(&[GARBAGE_COLLECTOR]));
    }
    if node.is_empty() {
        let is_gated = !pod.items("/spec/schedulingGates").is_empty();
        let has_no_node =
            is_gated || pod.is_unschedulable() || pod.text("/spec/schedulerName") != "default-scheduler";
        return (!has_no_node).then_some(Writer::Scheduler);
    }
    if state.kubelets_held || state.ended.contains(pod.uid()) {
        return None;
    }
    let is_idle = match (state.running.get(pod.uid()), state.waiting.get(pod.uid())) {
        (Some(running), _) if !running.settled => {
            return Some(Writer::Program(pod.text("/spec/serviceAccountName").into()));
        }
        (Some(_), _) => pod.is_ready() && pod.text("/spec/restartPolicy") == "Always",
        (None, Some(Waiting::Object(_))) => true,
        (None, Some(Waiting::Driver)) => !state.can_mount(&owner),
        (None, Some(Waiting::Attachment)) if !state.has_attachments(pod) => {
            return (!state.is_volume_held_elsewhere(pod)).then_some(Writer::Attacher);
        }
        (None, Some(Waiting::Peers)) => !state.has_quorum(pod) && !pod.is_ready(),
        (None, Some(Waiting::Network)) => !state.has_network(node),
        (None, _) => state.holds_back(&owner) || state.crashing.contains(&owner),
    };
    (!is_idle).then_some(Writer::Kubelet)
}

/// A controller also rests while one of its pods is on its way in or out.
fn workload_is_done(state: &State, id: &ObjectId, workload: &Value) -> bool {
    let is_complete = Some(state.pods_of(id).count()) == wanted_pods(workload) && !state.has_outdated_pod(id);
    is_observed(workload) && (is_complete || state.pods_of(id).any(|pod| !state.is_available(pod)))
}

fn replica_set_is_done(state: &State, replica_set: &Value) -> bool {
    let is_its =
        |pod: &Value| pod.items("/metadata/ownerReferences").iter().any(|it| it["uid"] == replica_set.uid());
    let pods = state.pods.values().filter(|pod| is_its(pod) && !pod.is_terminating());
    Some(pods.count()) == wanted_pods(replica_set)
}

/// Whether each port of a Service leads to just the available pods that it selects.
fn is_published(state: &State, id: &ObjectId, service: &Value) -> bool {
    let has_selector = service["spec"]["selector"].as_object().is_some_and(|labels| !labels.is_empty());
    let is_current = |port: &Value| {
        let selected =
            state.selected_by(service).filter(|pod| state.is_available(pod) && pod.has_target_of(port));
        let target = ServicePort { service: id.clone(), port: port["port"].as_u64().unwrap_or_default() };
        let published = state.serving(&target).into_iter().map(|pod| pod.address.as_str());
        selected.map(|pod| pod.text("/status/podIP")).collect::<BTreeSet<_>>() == published.collect()
    };
    !has_selector
        || service["spec"]["type"] == "ExternalName"
        || service.items("/spec/ports").iter().all(is_current)
}

/// Whether a budget's status counts the pods that are healthy now.
fn is_counted(state: &State, budget: &Value) -> bool {
    let healthy = state.pods.values().filter(|pod| {
        pod.namespace() == budget.namespace()
            && pod.is_selected_by(&budget["spec"]["selector"])
            && pod.is_ready()
            && !pod.is_terminating()
    });
    let cannot_count = budget.condition("DisruptionAllowed").is_some_and(|it| it["reason"] == "SyncFailed");
    cannot_count || (is_observed(budget) && budget.number("/status/currentHealthy") == Some(healthy.count()))
}

fn is_observed(object: &Value) -> bool {
    object.number("/status/observedGeneration") >= object.number("/metadata/generation")
}
