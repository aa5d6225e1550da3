//! What has not come up in the control so far, and why, where that can be seen.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::reapply::Unapplied;
use crate::input::Webhook;
use crate::object::Fields;
use crate::world::{State, Waiting, wanted_pods};
use crate::{Input, ObjectId};

/// What is not up yet, each with the reason if one is known.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Missing {
    pub(super) workloads: BTreeMap<ObjectId, Option<String>>,
    pub(super) webhooks: BTreeMap<Webhook, Option<String>>,
    pub(super) objects: BTreeSet<ObjectId>,
    /// Nodes and pods that are on their way up.
    pub(super) under_way: usize,
    /// Pods that wait for a known reason, which may yet pass.
    pub(super) stuck: usize,
    /// Only compared, so that a pod that starts counts as a change.
    running: usize,
}

impl Missing {
    pub(super) fn of(state: &State, input: &Input, unapplied: &BTreeMap<ObjectId, Unapplied>) -> Self {
        let down = input.workloads().into_iter().filter(|(id, _)| !state.runs(id));
        let workloads = down.map(|(id, object)| {
            let reason = if unapplied.contains_key(&id) {
                Some("the server rejects it".into())
            } else if object["spec"]["replicas"] == 0 {
                Some("it has no replicas".into())
            } else {
                state.pods_of(&id).find_map(|pod| why_stuck(state, pod))
            };
            (id, reason)
        });
        let webhooks = input.webhooks().into_iter().filter(|webhook| !state.serves(webhook));
        let webhooks = webhooks.map(|webhook| (webhook.clone(), why_unserved(state, &webhook)));

        let live = state.pods.values().filter(|pod| !state.ended.contains(pod.uid()));
        let stuck = live.clone().filter(|pod| why_stuck(state, pod).is_some()).count();
        let starting = live.filter(|pod| match state.running.get(pod.uid()) {
            Some(running) => {
                !(running.settled && pod.is_ready() && pod.text("/spec/restartPolicy") == "Always")
            }
            None => why_stuck(state, pod).is_none(),
        });
        Self {
            workloads: workloads.collect(),
            webhooks: webhooks.collect(),
            objects: unapplied.keys().cloned().collect(),
            under_way: starting.count() + uncreated(state) + state.unusable_nodes(),
            stuck,
            running: state.running.len(),
        }
    }

    /// One for each workload and webhook that is down.
    pub(super) fn reasons(&self) -> impl Iterator<Item = &Option<String>> {
        self.workloads.values().chain(self.webhooks.values())
    }
}

/// How many workloads and Jobs are about to get a pod. Those of a StatefulSet come one by one.
fn uncreated(state: &State) -> usize {
    let short = state.workloads().filter(|(id, workload)| {
        wanted_pods(workload).is_none_or(|wanted| state.pods_of(id).count() < wanted)
            && state.pods_of(id).next().is_some()
            && state.pods_of(id).all(|pod| state.is_available(pod))
            && workload.condition("ReplicaFailure").is_none()
    });
    let unseen =
        state.jobs.values().filter(|job| job["status"].as_object().is_none_or(|status| status.is_empty()));
    short.count() + unseen.count()
}

pub(super) fn why_stuck(state: &State, pod: &Value) -> Option<String> {
    let scheduler = pod.text("/spec/schedulerName");
    match (state.waiting.get(pod.uid()), pod.condition("PodScheduled")) {
        (Some(Waiting::Object(id)), _) => Some(format!("it needs {id}, which nothing makes")),
        (Some(Waiting::Held), _) => Some("it crashes".into()),
        (Some(Waiting::Attachment), _) if state.is_volume_held_elsewhere(pod) => {
            Some("its volume is attached to another node".into())
        }
        (_, Some(scheduled)) if lacks_only_binding(state, pod, scheduled.text("/message")) => None,
        (_, Some(scheduled)) if scheduled["status"] == "False" && state.has_all_nodes() => {
            Some(format!("it cannot be scheduled: {}", scheduled.text("/message")))
        }
        (_, None) if scheduler != "default-scheduler" => {
            Some(format!("its scheduler, {scheduler}, does not run here"))
        }
        _ => None,
    }
}

/// Whether the scheduler's last complaint was about claims that are bound by now, or are about to be.
fn lacks_only_binding(state: &State, pod: &Value, complaint: &str) -> bool {
    let is_about_claim = complaint.contains("unbound immediate PersistentVolumeClaims")
        || (complaint.contains("persistentvolumeclaim \"") && complaint.contains("\" not found"));
    is_about_claim && state.can_bind_claims_of(pod)
}

fn why_unserved(state: &State, webhook: &Webhook) -> Option<String> {
    let target = webhook.service.as_ref()?;
    let id = &target.service;
    let Some(service) = state.service(id) else { return Some(format!("{id} is not in the input")) };
    let Some(port) = service.items("/spec/ports").iter().find(|port| port["port"] == target.port) else {
        return Some(format!("{id} has no port {}", target.port));
    };
    let selected: Vec<_> =
        state.selected_by(service).filter(|pod| state.running.contains_key(pod.uid())).collect();
    if selected.is_empty() {
        return Some(format!("{id} selects no running pod"));
    }
    (!selected.iter().any(|pod| pod.has_target_of(port)))
        .then(|| format!("the pods behind {id} have no port named {}", port.text("/targetPort")))
}
