//! What has not come up in the control so far, and why, where that can be seen.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::reapply::Unapplied;
use crate::input::Webhook;
use crate::object::Fields;
use crate::plane::users::NODES;
use crate::world::{State, Waiting};
use crate::{Input, ObjectId};

/// What is not up yet, each with the reason if one is known.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Missing {
    pub(super) workloads: BTreeMap<ObjectId, Option<String>>,
    pub(super) webhooks: BTreeMap<Webhook, Option<String>>,
    pub(super) objects: BTreeSet<usize>,
    /// Nodes and pods that are on their way up.
    pub(super) under_way: usize,
    /// Only compared, so that a pod that starts counts as a change.
    running: usize,
}

impl Missing {
    pub(super) fn of(state: &State, input: &Input, unapplied: &BTreeMap<usize, Unapplied>) -> Self {
        let down = input.workloads().into_iter().filter(|(id, _)| !state.runs(id));
        let workloads = down.map(|(id, object)| {
            let reason = if unapplied.values().any(|object| object.id == id) {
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
        let starting = live.filter(|pod| match state.running.get(pod.uid()) {
            Some(running) => {
                !(running.settled && pod.is_ready() && pod.text("/spec/restartPolicy") == "Always")
            }
            None => why_stuck(state, pod).is_none(),
        });
        Self {
            workloads: workloads.collect(),
            webhooks: webhooks.collect(),
            objects: unapplied.keys().copied().collect(),
            under_way: starting.count() + NODES.len().saturating_sub(state.usable_nodes()),
            running: state.running.len(),
        }
    }

    /// One for each workload and webhook that is down.
    pub(super) fn reasons(&self) -> impl Iterator<Item = &Option<String>> {
        self.workloads.values().chain(self.webhooks.values())
    }
}

fn why_stuck(state: &State, pod: &Value) -> Option<String> {
    let scheduler = pod.text("/spec/schedulerName");
    match (state.waiting.get(pod.uid()), pod.condition("PodScheduled")) {
        (Some(Waiting::Object(id)), _) => Some(format!("it needs {id}, which nothing makes")),
        (Some(Waiting::Held), _) => Some("it crashes".into()),
        (_, Some(scheduled)) if scheduled["status"] == "False" && state.usable_nodes() == NODES.len() => {
            Some(format!("it cannot be scheduled: {}", scheduled.text("/message")))
        }
        (_, None) if scheduler != "default-scheduler" => {
            Some(format!("its scheduler, {scheduler}, does not run here"))
        }
        _ => None,
    }
}

fn why_unserved(state: &State, webhook: &Webhook) -> Option<String> {
    let target = webhook.service.as_ref()?;
    let id = &target.service;
    let Some(service) = state.service(id) else { return Some(format!("{id} is not in the input")) };
    let Some(port) = service.items("/spec/ports").iter().find(|port| port["port"] == target.port) else {
        return Some(format!("{id} has no port {}", target.port));
    };
    let selector = service["spec"]["selector"].as_object();
    let mut selected = state.pods.values().filter(|pod| {
        let labelled = |(key, value): (&String, &Value)| pod["metadata"]["labels"][key] == *value;
        pod.namespace() == id.namespace
            && state.running.contains_key(pod.uid())
            && selector.is_some_and(|selector| selector.iter().all(labelled))
    });
    let Some(pod) = selected.next() else { return Some(format!("{id} selects no running pod")) };
    let name = port["targetPort"].as_str()?;
    let mut ports = pod.items("/spec/containers").iter().flat_map(|container| container.items("/ports"));
    (!ports.any(|port| port["name"] == name))
        .then(|| format!("the pods behind {id} have no port named {name}"))
}
