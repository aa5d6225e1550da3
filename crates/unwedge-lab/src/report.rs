//! What a drill saw. Nothing here holds the content of an object.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ObjectId, Refuser, Scenario};

/// How a scenario ended, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "TrialVerdict")]
pub enum Verdict {
    /// Everything came back.
    #[default]
    Recovers,
    /// A first apply or eviction failed, and repeating it succeeded.
    NeedsRetry,
    /// The drill proves nothing: a backend never ran, or what stayed down was never refused.
    NotStaged,
    /// Something stayed down, or a drain or rollout hung, and every write that would help kept failing.
    Deadlock,
}

/// When controllers act on the objects of an upgrade. Either way, no new pod starts before the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Race {
    /// After each object.
    Early,
    /// After the last object.
    Late,
}

/// Something that happened.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Event {
    /// Seconds since the loss.
    pub seconds: f64,
    /// What happened, as a sentence without a full stop.
    pub text: String,
}

/// Part of the input that could not be staged, and so says nothing either way.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct NotStaged {
    /// An object as `Kind/namespace/name`, `webhook NAME`, or a finding's id.
    pub what: String,
    /// Why it did not come up.
    pub reason: String,
}

/// A kind of write that admission refused, from the audit log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct RefusedWrite {
    /// The webhook or policy that refused it, or a reason in brackets.
    #[schemars(with = "String")]
    pub by: Refuser,
    /// Who wrote. All kubelets count as one, `system:node:*`.
    pub user: String,
    /// `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    /// With its subresource, as in `pods/binding`.
    pub resource: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// How many times it was refused.
    pub count: usize,
    /// The API server's latest answer; empty for Secrets, whose values a policy could quote.
    pub message: String,
}

impl RefusedWrite {
    /// What was tried, as in `create pods in shop`.
    pub fn action(&self) -> String {
        match self.namespace.as_str() {
            "" => format!("{} {}", self.verb, self.resource),
            namespace => format!("{} {} in {namespace}", self.verb, self.resource),
        }
    }
}

/// The result of taking one thing away.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// The workload, object, namespace or node that was taken, where the scenario takes just one.
    #[schemars(with = "Option<String>")]
    pub lost: Option<ObjectId>,
    /// How it ended.
    pub verdict: Verdict,
    /// Webhooks whose backend stayed down, fail-open ones too.
    pub webhooks_down: BTreeSet<String>,
    /// Workloads of which no pod runs.
    #[schemars(with = "BTreeSet<String>")]
    pub workloads_down: BTreeSet<ObjectId>,
    /// Objects whose first apply was refused by admission, or came before their namespace.
    #[schemars(with = "BTreeSet<String>")]
    pub refused_objects: BTreeSet<ObjectId>,
    /// In a drain, the owners of the pods that never left the node.
    #[schemars(with = "BTreeSet<String>")]
    pub not_drained: BTreeSet<ObjectId>,
    /// In a drain, each error that an eviction got, as its HTTP status and message.
    pub eviction_answers: BTreeSet<String>,
    /// In an upgrade, the workloads whose rollout never ended.
    #[schemars(with = "BTreeSet<String>")]
    pub not_upgraded: BTreeSet<ObjectId>,
    /// In an upgrade, the order that was staged.
    pub race: Option<Race>,
    /// Every refusal since the loss, passing ones included.
    pub refused: Vec<RefusedWrite>,
    /// What happened, from the loss on.
    pub timeline: Vec<Event>,
    /// The policies whose real decision could not be had. A [`Report`] lists them as not staged.
    #[serde(skip)]
    pub gaps: BTreeSet<NotStaged>,
}

/// The result of a [`Drill`](crate::Drill).
#[derive(Clone, Debug)]
pub struct Report {
    /// What was staged.
    pub scenario: Scenario,
    /// The worst of the outcomes; at best [`Verdict::NotStaged`] if a webhook, policy or change had to be left out.
    pub verdict: Verdict,
    /// What the control showed cannot come up here, and the policies whose real decision could not be had.
    pub not_staged: Vec<NotStaged>,
    /// One for each thing that was taken away; none if the scenario found nothing to take.
    pub outcomes: Vec<Outcome>,
}

impl Report {
    /// The first of the worst outcomes.
    pub fn worst(&self) -> Option<&Outcome> {
        self.outcomes.iter().rev().max_by_key(|outcome| outcome.verdict)
    }

    /// The webhooks that stayed down in any of the outcomes.
    pub fn webhooks_down(&self) -> BTreeSet<&str> {
        self.outcomes.iter().flat_map(|outcome| &outcome.webhooks_down).map(String::as_str).collect()
    }

    /// The workloads that stayed down in any of the outcomes.
    pub fn workloads_down(&self) -> BTreeSet<&ObjectId> {
        self.outcomes.iter().flat_map(|outcome| &outcome.workloads_down).collect()
    }
}
