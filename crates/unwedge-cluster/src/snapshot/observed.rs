//! What was observed, in the form in which a snapshot's header stores it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use unwedge_core::cluster::{Answers, DeniedPod, ListFailure, NodeState, Observed, PodState, StoredWait};
use unwedge_core::model::{Evidence, Object, ObjectId, Spec, WebhookKey};
use unwedge_core::reads::Reads;
use unwedge_core::value::{Text, Value};

/// An `Observed` with each key as text.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct StoredObserved {
    nodes: NodeState,
    controllers_lead: bool,
    scheduler_leads: bool,
    pods: BTreeMap<String, PodState>,
    serving: BTreeSet<String>,
    unread: Vec<String>,
    /// Those of workloads, and the error of each unread resource that RBAC does not forbid.
    troubles: BTreeMap<String, String>,
    unrevised: BTreeSet<String>,
    expired: BTreeMap<String, String>,
    secrets_assumed: bool,
    has_machinery: bool,
    placement: BTreeMap<Text, BTreeMap<String, u32>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    unready: BTreeMap<Text, BTreeMap<String, u32>>,
    webhooks: BTreeMap<String, Evidence>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    waits: BTreeMap<String, Vec<StoredWait>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    denied: BTreeMap<String, Vec<DeniedPod>>,
    /// The pod template of each workload that admission changes, as it comes out.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    mutated: BTreeMap<String, serde_json::Value>,
}

impl StoredObserved {
    pub fn of(observed: &Observed, reads: &Reads<'_>) -> Self {
        Self {
            nodes: observed.nodes,
            controllers_lead: observed.controllers_lead,
            scheduler_leads: observed.scheduler_leads,
            pods: with_text_keys(&observed.pods),
            serving: observed.serving.iter().map(ToString::to_string).collect(),
            unread: observed.unread.keys().map(ToString::to_string).collect(),
            troubles: troubles_without_messages(observed),
            unrevised: observed.unrevised.iter().map(ToString::to_string).collect(),
            expired: with_text_keys(&observed.expired),
            secrets_assumed: observed.secrets_assumed,
            has_machinery: observed.has_machinery,
            placement: by_node(&observed.placement),
            unready: by_node(&observed.unready),
            webhooks: with_text_keys(&observed.webhooks),
            waits: with_text_keys(&reads.waits()),
            denied: with_text_keys(&reads.denials()),
            mutated: reads
                .mutated_templates()
                .iter()
                .map(|(id, it)| (id.to_string(), it.to_json()))
                .collect(),
        }
    }

    /// Gives each key its type back. `objects` are the snapshot's own.
    pub fn resolve(mut self, objects: &[Arc<Object>]) -> Result<Observed, String> {
        let workloads = Workloads::among(objects);
        let unread = self.unread.iter().map(|resource| {
            let failure = self.troubles.remove(resource).map_or(ListFailure::Forbidden, ListFailure::Error);
            (resource.as_str().into(), failure)
        });
        let unread = unread.collect();
        let on_each_node = |nodes: BTreeMap<Text, BTreeMap<String, u32>>| {
            nodes
                .into_iter()
                .map(|(node, pods)| Ok((node, workloads.with_ids(pods)?)))
                .collect::<Result<_, String>>()
        };
        let mutated = self.mutated.iter().map(|(id, stored)| {
            let template = Value::from(stored);
            (id.clone(), super::with_unknowns(&template).unwrap_or(template))
        });
        Ok(Observed {
            nodes: self.nodes,
            controllers_lead: self.controllers_lead,
            scheduler_leads: self.scheduler_leads,
            pods: workloads.with_ids(self.pods)?,
            serving: built_in_ids(&self.serving)?,
            unread,
            troubles: workloads.with_ids(self.troubles)?,
            unrevised: built_in_ids(&self.unrevised)?,
            expired: with_webhook_keys(self.expired)?,
            secrets_assumed: self.secrets_assumed,
            has_machinery: self.has_machinery,
            placement: on_each_node(self.placement)?,
            unready: on_each_node(self.unready)?,
            webhooks: with_webhook_keys(self.webhooks)?,
            waits: workloads.with_ids(self.waits)?,
            answers: Answers {
                denied: workloads.with_ids(self.denied)?,
                running: workloads.with_ids(mutated.collect())?,
                ..Answers::default()
            },
            is_from_snapshot: true,
        })
    }
}

/// A server's or a scheduler's own message may quote an address with its token. A reason is one word.
fn troubles_without_messages(observed: &Observed) -> BTreeMap<String, String> {
    let mut troubles = with_text_keys(&observed.troubles);
    for trouble in troubles.values_mut() {
        trouble.truncate(trouble.find(": ").unwrap_or(trouble.len()));
    }
    for (resource, failure) in &observed.unread {
        if let ListFailure::Error(_) = failure {
            troubles
                .insert(resource.to_string(), "the server gave an error, which `unwedge check` shows".into());
        }
    }
    troubles
}

fn with_text_keys<K: ToString, V: Clone>(map: &BTreeMap<K, V>) -> BTreeMap<String, V> {
    map.iter().map(|(key, value)| (key.to_string(), value.clone())).collect()
}

fn by_node(nodes: &BTreeMap<Text, BTreeMap<ObjectId, u32>>) -> BTreeMap<Text, BTreeMap<String, u32>> {
    nodes.iter().map(|(node, pods)| (node.clone(), with_text_keys(pods))).collect()
}

fn with_webhook_keys<V>(map: BTreeMap<String, V>) -> Result<BTreeMap<WebhookKey, V>, String> {
    map.into_iter().map(|(key, value)| Ok((key.parse()?, value))).collect()
}

fn built_in_ids(texts: &BTreeSet<String>) -> Result<BTreeSet<ObjectId>, String> {
    texts.iter().map(|text| text.parse()).collect()
}

/// Workloads by the text of their ids. `Rollout/shop/web` names no API group, so only the object can tell it.
struct Workloads<'a>(HashMap<String, &'a ObjectId>);

impl<'a> Workloads<'a> {
    fn among(objects: &'a [Arc<Object>]) -> Self {
        let workloads = objects.iter().filter(|object| matches!(object.spec, Spec::Workload(_)));
        Self(workloads.map(|object| (object.id.to_string(), &object.id)).collect())
    }

    fn id(&self, text: &str) -> Result<ObjectId, String> {
        match self.0.get(text) {
            Some(&id) => Ok(id.clone()),
            None => text.parse(),
        }
    }

    fn with_ids<V>(&self, map: BTreeMap<String, V>) -> Result<BTreeMap<ObjectId, V>, String> {
        map.into_iter().map(|(text, value)| Ok((self.id(&text)?, value))).collect()
    }
}
