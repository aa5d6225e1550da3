//! What came up in the control, and is therefore expected back.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::api::Failure;
use crate::input::{Webhook, is_job};
use crate::object::Fields;
use crate::{Input, NotStaged, ObjectId};

#[derive(Clone, Default)]
pub(crate) struct Baseline {
    pub(crate) workloads: BTreeSet<ObjectId>,
    /// Those of them that did not come up, because the server refuses their pods or the scheduler finds no node.
    pub(super) never_started: BTreeSet<ObjectId>,
    /// How many pods of each of those came up.
    pub(super) replicas: BTreeMap<ObjectId, usize>,
    /// The Jobs and bare Pods that ran to their end.
    pub(super) jobs: BTreeSet<ObjectId>,
    /// Each webhook, with the workloads that served it.
    pub(crate) webhooks: BTreeMap<Webhook, BTreeSet<ObjectId>>,
    /// Fail-closed webhooks that only the previous version has, and that nobody removes.
    pub(super) left_behind: BTreeSet<Webhook>,
    /// The objects that the server does not take, named as the input names them.
    pub(super) rejected: BTreeSet<ObjectId>,
    pub(crate) not_staged: Vec<NotStaged>,
    /// Whether a webhook, a policy or a change is among that, so that a recovery proves nothing.
    pub(crate) proves_no_recovery: bool,
    /// The webhooks that are not registered, by configuration and name.
    pub(super) left_out: BTreeSet<(ObjectId, String)>,
}

impl Baseline {
    /// That of an input which is known to come up whole, so that it needs no control.
    pub(crate) fn presumed(input: &Input) -> Self {
        let workloads = input.workloads();
        let behind =
            |webhook: &Webhook| webhook.service.iter().flat_map(|it| input.behind(&it.service)).collect();
        Self {
            replicas: workloads
                .iter()
                .map(|(id, it)| (id.clone(), it.number("/spec/replicas").unwrap_or(1)))
                .collect(),
            workloads: workloads.into_keys().collect(),
            jobs: input.objects.iter().filter(|it| is_job(it)).map(|job| input.id_of(job)).collect(),
            webhooks: input.webhooks().into_iter().map(|it| (it.clone(), behind(&it))).collect(),
            ..Self::default()
        }
    }

    /// The workloads that serve a webhook.
    pub(crate) fn backends(&self) -> BTreeSet<ObjectId> {
        self.webhooks.values().flatten().filter(|backend| self.workloads.contains(backend)).cloned().collect()
    }

    /// Takes in what came up of the version that `input` replaces.
    pub(super) fn follow(&mut self, before: Self, previous: &Input, input: &Input) {
        let deleted = input.deleted();
        let is_in_the_way = |webhook: &Webhook| {
            let id = &webhook.configuration;
            let is_its = |it: &&Value| it.text("/name") == webhook.name;
            let fails_closed = previous.configurations().get(id).is_some_and(|configuration| {
                let mut webhooks = configuration.items("/webhooks").iter().filter(is_its);
                webhooks.any(|it| it["failurePolicy"] != "Ignore" && !it.items("/rules").is_empty())
            });
            fails_closed && !deleted.contains(id) && !input.configurations().contains_key(id)
        };
        self.left_behind = before.webhooks.into_keys().filter(is_in_the_way).collect();
        self.proves_no_recovery |= before.proves_no_recovery;
        for NotStaged { what, reason } in before.not_staged {
            self.leave_out(what, reason);
        }
    }

    pub(super) fn reject(&mut self, object: &Value, id: &ObjectId, failure: &Failure) {
        self.rejected.insert(ObjectId::of(object));
        // The server's complaint about a Secret can quote its values.
        let reason = match id.kind.as_str() {
            "Secret" => format!("the server rejects it with status {}", failure.code),
            _ => failure.message.clone(),
        };
        self.leave_out(id.to_string(), reason);
    }

    pub(super) fn leave_out(&mut self, what: String, reason: String) {
        if !self.not_staged.iter().any(|known| known.what == what) {
            self.not_staged.push(NotStaged { what, reason });
        }
    }
}
