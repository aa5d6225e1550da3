//! One configuration, as it should be and as it is.

use std::sync::Arc;

use unwedge_core::model::{KubeVersion, Object, ObjectId};
use unwedge_core::value::Value;

use crate::manifest::{fails_closed, webhook_names, with_each_webhook};
use crate::stored::Stored;
use crate::{Change, Configuration, Difference, Note, Webhook};

#[derive(Clone)]
pub(crate) struct Wanted {
    pub id: ObjectId,
    /// What to apply.
    pub body: Value,
    pub stored: Stored,
    /// The names of all the webhooks that the manifest has in it.
    offered: Vec<String>,
    prune: bool,
}

impl Wanted {
    pub fn new(object: &Arc<Object>, stored: Stored, prune: bool) -> Self {
        Self {
            id: object.id.clone(),
            body: object.body.clone(),
            stored,
            offered: webhook_names(&object.body),
            prune,
        }
    }

    pub fn webhooks(&self) -> &[Value] {
        self.body["webhooks"].items()
    }

    pub fn keep(&mut self, is_kept: impl Fn(&str) -> bool) {
        let kept: Value = self.webhooks().iter().filter(|webhook| is_kept(webhook["name"].str())).collect();
        self.body = self.body.with("webhooks", kept);
    }

    /// Stored webhooks that are not wanted, and that unwedge registered or the manifest names.
    pub fn left_over(&self) -> Vec<String> {
        let (mut names, wanted) = (webhook_names(&self.stored.0), webhook_names(&self.body));
        names.retain(|name| {
            !wanted.contains(name) && (self.stored.registered(name) || self.offered.contains(name))
        });
        names
    }

    /// Those of them that are ours to remove.
    pub fn removed(&self) -> Vec<String> {
        self.left_over().into_iter().filter(|name| self.prune || self.stored.registered(name)).collect()
    }

    /// What the server will hold.
    pub fn predicted(&self) -> Value {
        self.stored.after(&self.body, &self.removed())
    }

    pub fn change(&self) -> Change {
        match self.stored.exists() {
            false if self.webhooks().is_empty() => Change::Unchanged,
            false => Change::Created,
            true if self.stored.equals(&self.predicted()) => Change::Unchanged,
            true => Change::Updated,
        }
    }

    /// How the stored webhooks differ from the wanted ones.
    pub fn differences(&self) -> Vec<Difference> {
        let webhook = |name: &str| Webhook { configuration: self.id.to_string(), name: name.into() };
        let mut differences = Vec::new();
        for own in self.webhooks() {
            let name = own["name"].str();
            let stored = self.stored.webhook(name);
            if stored.is_null() {
                differences.push(Difference::Missing(webhook(name)));
            } else if fails_closed(own) && !fails_closed(stored) {
                differences.push(Difference::FailsOpen(webhook(name)));
            }
        }
        for name in self.left_over() {
            let kind = if self.stored.registered(&name) {
                Difference::LeftOver
            } else {
                Difference::LeftOverByOthers
            };
            differences.push(kind(webhook(&name)));
        }
        differences
    }

    pub fn summary(&self) -> Configuration {
        Configuration {
            object: self.id.to_string(),
            webhooks: webhook_names(&self.body),
            change: self.change(),
        }
    }

    pub(super) fn has_conditions(&self) -> bool {
        self.webhooks().iter().any(|webhook| !webhook["matchConditions"].items().is_empty())
    }

    /// Server-side apply refuses a field that the server does not know.
    pub(super) fn fit_to(&mut self, version: KubeVersion, notes: &mut Vec<Note>) {
        if !version.has_match_conditions() && self.has_conditions() {
            notes.push(Note::Warning(format!(
                "Kubernetes {version} has no matchConditions, so the webhooks of {:#} are called without theirs",
                self.id
            )));
            self.body = with_each_webhook(&self.body, |webhook| webhook.with("matchConditions", Value::Null));
        }
    }
}
