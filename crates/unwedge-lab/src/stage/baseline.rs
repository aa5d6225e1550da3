//! What came up in the control, and is therefore expected back.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::api::Failure;
use crate::input::{Webhook, is_job};
use crate::object::Fields;
use crate::{Input, NotStaged, ObjectId};

/// Stands for as many pods as a workload wants.
const EVERY_POD: usize = usize::MAX;

/// What is not staged of a workload that came up only in part.
pub(super) fn some_pods_of(workload: &ObjectId) -> String {
    format!("some pods of {workload}")
}

#[derive(Clone, Default)]
pub(crate) struct Baseline {
    pub(crate) workloads: BTreeSet<ObjectId>,
    /// Those of them that did not come up, because the server refuses their pods or the scheduler finds no node.
    pub(super) never_started: BTreeSet<ObjectId>,
    /// The workloads, up or not, of which the server refuses a pod or the input's nodes have no place for one.
    pub(super) short_of_pods: BTreeSet<ObjectId>,
    /// How many pods of each workload came up.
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
    /// Whether the caller has vouched for the input, and for how the lab stages it.
    pub(super) is_presumed: bool,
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
            replicas: workloads.keys().map(|id| (id.clone(), EVERY_POD)).collect(),
            workloads: workloads.into_keys().collect(),
            jobs: input.objects.iter().filter(|it| is_job(it)).map(|job| input.id_of(job)).collect(),
            webhooks: input.webhooks().into_iter().map(|it| (it.clone(), behind(&it))).collect(),
            is_presumed: true,
            ..Self::default()
        }
    }

    /// The workloads that serve a webhook.
    pub(crate) fn backends(&self) -> BTreeSet<ObjectId> {
        self.webhooks.values().flatten().filter(|backend| self.workloads.contains(backend)).cloned().collect()
    }

    /// Takes in what came up of the version that `input` replaces.
    pub(super) fn follow(&mut self, before: Self, previous: &Input, input: &Input) {
        self.expect_rollouts(&before, input);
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
        self.left_behind = before.webhooks.keys().filter(|it| is_in_the_way(it)).cloned().collect();
        self.keep_gaps_of(before);
    }

    /// What was not staged earlier in a drill is not staged in its result either.
    pub(super) fn keep_gaps_of(&mut self, before: Self) {
        self.proves_no_recovery |= before.proves_no_recovery;
        for NotStaged { what, reason } in before.not_staged {
            self.leave_out(what, reason);
        }
    }

    /// A workload that ran whole has to be rolled out whole, even if the control has turned its new pods away.
    /// One that stayed down there for another reason is not staged, and may well hang.
    fn expect_rollouts(&mut self, before: &Self, input: &Input) {
        for (id, workload) in input.workloads().into_iter().filter(|(id, _)| before.workloads.contains(id)) {
            if self.short_of_pods.contains(&id) && !before.short_of_pods.contains(&id) {
                self.not_staged.retain(|it| it.what != id.to_string() && it.what != some_pods_of(&id));
                self.replicas.insert(id.clone(), EVERY_POD);
                self.workloads.insert(id);
            } else if !self.workloads.contains(&id) && workload["spec"]["replicas"] != 0 {
                self.proves_no_recovery = true;
            }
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
