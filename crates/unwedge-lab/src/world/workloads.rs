//! How far each workload is from what its specification asks for.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use super::{State, Store};
use crate::ObjectId;
use crate::object::Fields;

/// What ran before an upgrade.
#[derive(Default)]
pub(crate) struct OldRevision {
    templates: BTreeMap<ObjectId, Value>,
    pod_uids: HashSet<String>,
}

impl State {
    /// The stored Deployments, StatefulSets and DaemonSets.
    pub(crate) fn workloads(&self) -> impl Iterator<Item = (ObjectId, &Value)> {
        let deployments = identified("Deployment", &self.deployments);
        deployments
            .chain(identified("StatefulSet", &self.stateful_sets))
            .chain(identified("DaemonSet", &self.daemon_sets))
    }

    /// The stored object of a workload, Job or bare Pod.
    pub(crate) fn stored(&self, id: &ObjectId) -> Option<&Value> {
        let store = match id.kind.as_str() {
            "Deployment" => &self.deployments,
            "StatefulSet" => &self.stateful_sets,
            "DaemonSet" => &self.daemon_sets,
            "ReplicaSet" => &self.replica_sets,
            "Job" => &self.jobs,
            "Pod" => &self.pods,
            _ => return None,
        };
        store.get(&(id.namespace.clone(), id.name.clone())).map(AsRef::as_ref)
    }

    /// The workloads that create a new pod before they delete an old one.
    pub(crate) fn surging_workloads(&self) -> BTreeSet<ObjectId> {
        let surges = |workload: &Value| {
            let limits =
                ["strategy", "updateStrategy"].map(|it| &workload["spec"][it]["rollingUpdate"]["maxSurge"]);
            limits.iter().any(|&limit| !limit.is_null() && *limit != 0 && *limit != "0%")
        };
        self.workloads().filter(|(_, workload)| surges(workload)).map(|(id, _)| id).collect()
    }

    /// From now on, a pod that exists already is outdated once its workload's template changes.
    pub(crate) fn remember_revision(&mut self) {
        self.old_revision = OldRevision {
            templates: self.workloads().map(|(id, it)| (id, it["spec"]["template"].clone())).collect(),
            pod_uids: self.pods.values().map(|pod| pod.uid().to_owned()).collect(),
        };
    }

    /// Whether the pod's containers run, the API server knows it, and nobody has deleted it.
    pub(crate) fn is_available(&self, pod: &Value) -> bool {
        self.running.contains_key(pod.uid()) && pod.is_ready() && !pod.is_terminating()
    }

    pub(crate) fn available_pods(&self, workload: &ObjectId) -> usize {
        self.pods_of(workload).filter(|pod| self.is_available(pod)).count()
    }

    /// Whether the workload has a pod that its controller has yet to replace.
    pub(crate) fn has_outdated_pod(&self, workload: &ObjectId) -> bool {
        let (Some(stored), Some(old)) = (self.stored(workload), self.old_revision.templates.get(workload))
        else {
            return false;
        };
        let spec = &stored["spec"];
        if spec["template"] == *old || spec["paused"] == true || spec["updateStrategy"]["type"] == "OnDelete"
        {
            return false;
        }
        let partition = spec["updateStrategy"]["rollingUpdate"]["partition"].as_u64();
        let is_spared = |pod: &Value| {
            let ordinal = pod.name().rsplit('-').next().and_then(|suffix| suffix.parse::<u64>().ok());
            ordinal.zip(partition).is_some_and(|(ordinal, partition)| ordinal < partition)
        };
        self.pods_of(workload).any(|pod| {
            self.old_revision.pod_uids.contains(pod.uid()) && !pod.is_terminating() && !is_spared(pod)
        })
    }

    /// Whether the workload's pods are all of its latest template, and as many are available as it
    /// wants. No more than `fit` are expected.
    pub(crate) fn is_rolled_out(&self, workload: &ObjectId, fit: usize) -> bool {
        let replicas = self.stored(workload).and_then(wanted_pods);
        self.available_pods(workload) >= replicas.map_or(fit, |replicas| replicas.min(fit))
            && !self.has_outdated_pod(workload)
    }

    /// Whether a Job or a bare Pod has run to its end, by the sign that Helm and Argo CD look for.
    pub(crate) fn is_complete(&self, id: &ObjectId) -> bool {
        self.stored(id)
            .is_some_and(|it| it.has_condition("Complete") || it.text("/status/phase") == "Succeeded")
    }
}

/// How many pods a workload's controller aims at; unknown for a DaemonSet that it has not seen yet.
pub(crate) fn wanted_pods(workload: &Value) -> Option<usize> {
    let is_seen = workload["status"]["observedGeneration"].is_number();
    workload
        .number("/spec/replicas")
        .or(workload.number("/status/desiredNumberScheduled").filter(|_| is_seen))
}

/// The objects of a store with their names. Those of a list do not state their kind.
pub(crate) fn identified<'a>(kind: &'a str, store: &'a Store) -> impl Iterator<Item = (ObjectId, &'a Value)> {
    store
        .iter()
        .map(move |((namespace, name), object)| (ObjectId::new(kind, namespace, name), object.as_ref()))
}
