//! The pod of a workload as its controller would make it, for a dry run.

use crate::admission::{Admission, Outcome};
use crate::cluster::{Cluster, Gate, WorkloadId};
use crate::map;
use crate::model::{Controller, ObjectId};
use crate::value::{Value, text};
use crate::write::{PodStep, Write, claim_volumes, pod_creator};

/// Whose pods are tried.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Workloads {
    /// Those that recovery depends on.
    Essential,
    /// All that are kept running.
    All,
}

/// Stands for a hash or a uid.
const MADE_UP: &str = "dryrun";

/// The pod of each of `chosen` that the server has and that some webhook is called for, the essential ones first.
pub fn pods(cluster: &Cluster, chosen: Workloads) -> Vec<(ObjectId, Value)> {
    let mut workloads: Vec<_> = cluster
        .workloads()
        .filter(|(_, it)| it.is_essential || chosen == Workloads::All)
        .filter(|(_, it)| {
            it.is_kept_running()
                && it.object.is_from_server()
                && pod_creator(it.template.controller).is_some()
        })
        .collect();
    workloads.sort_by_key(|(_, workload)| !workload.is_essential);
    workloads
        .into_iter()
        .filter_map(|(id, workload)| Some((workload.object.id.clone(), pod(cluster, id)?)))
        .collect()
}

fn pod(cluster: &Cluster, id: WorkloadId) -> Option<Value> {
    let (workload, request) = (cluster[id].as_submitted(), Write::Pod(id, PodStep::Create).request(cluster));
    let admission = Admission::new(cluster, &request);
    let is_called = |id| !matches!(admission.outcome(Gate::Webhook(id)), Outcome::Skipped(_));
    cluster.running_webhooks().find(|(id, _)| is_called(*id))?;

    let (own, written) = (&workload.object.id, &workload.template.body["spec"]);
    let mut spec = written.with(
        "volumes",
        written["volumes"].extended(claim_volumes(workload, &workload.pods.to_string().into())),
    );
    let mut metadata =
        made_up(&request.object["metadata"]).with("uid", Value::Null).with("creationTimestamp", Value::Null);
    // The server looks for the name in a dry run too, so the pod of a set gets the ordinal after the last.
    let name = (workload.template.controller == Controller::StatefulSet)
        .then(|| text!("{}-{}", own.name, workload.pods));
    if let Some(name) = &name {
        spec = spec.with("hostname", name).with("subdomain", &workload.object.body["spec"]["serviceName"]);
        let labels = map! { "statefulset.kubernetes.io/pod-name" => name, "apps.kubernetes.io/pod-index" => workload.pods.to_string() };
        metadata = metadata.with("labels", metadata["labels"].merged(&labels));
    }
    if workload.template.controller == Controller::DaemonSet {
        spec = spec.with("tolerations", &workload.pod_spec()["tolerations"]);
    }
    Some(
        map! { "apiVersion" => "v1", "kind" => "Pod", "metadata" => metadata.with("name", name), "spec" => spec },
    )
}

fn made_up(value: &Value) -> Value {
    match value {
        Value::Unknown(unknown) => text!("{}{MADE_UP}", unknown.prefix.as_deref().unwrap_or_default()).into(),
        Value::List(items) => items.iter().map(made_up).collect(),
        Value::Map(entries) => Value::map(entries.iter().map(|(key, value)| (key.clone(), made_up(value)))),
        known => known.clone(),
    }
}
