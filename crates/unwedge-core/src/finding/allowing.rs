//! Names the backends and the rules that a check takes to allow every write, because it cannot tell what they do.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::some_of;
use crate::cluster::{Cluster, Gate, Webhook};
use crate::model::ObjectId;
use crate::policy_engine;
use crate::value::Text;

/// What is taken to let every write through unchanged.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct TakenToAllow {
    /// The webhooks whose backends follow no policy of the input, and inject nothing that a profile tells of.
    pub webhooks: Vec<Text>,
    /// The rules that apply to a write and were not evaluated, and the enforced policies that lack their engine.
    pub rules: Vec<UnevaluatedRule>,
}

/// A rule that was not evaluated.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct UnevaluatedRule {
    /// Its policy.
    pub policy: ObjectId,
    /// Its name there; empty if the policy is one rule.
    pub name: Text,
    /// Why: "it calls a service".
    pub reason: Text,
}

impl TakenToAllow {
    pub(crate) fn new(cluster: &Cluster, unevaluated: &BTreeMap<Gate, Text>) -> Self {
        let is_known = |webhook: &Webhook| webhook.backend.is_some_and(|id| cluster.knows_decisions_of(id));
        let others =
            cluster.running_webhooks().filter(|(_, it)| !is_known(it)).map(|(_, it)| it.spec.name.clone());
        let rules = unevaluated.iter().filter_map(|(gate, reason)| {
            let Gate::Rule(id) = gate else { return None };
            Some(UnevaluatedRule {
                policy: cluster[*id].policy.id.clone(),
                name: cluster[*id].name.clone(),
                reason: reason.clone(),
            })
        });
        let unattended = policy_engine::unattended(cluster).into_iter().map(|(policy, reason)| {
            UnevaluatedRule { policy: policy.clone(), name: Text::default(), reason: reason.into() }
        });
        let rules = rules.chain(unattended);
        Self { webhooks: others.collect::<IndexSet<_>>().into_iter().collect(), rules: rules.collect() }
    }

    /// A line for the webhooks, and one for the rules.
    pub(super) fn assumptions(&self) -> [Option<String>; 2] {
        let rule = |it: &UnevaluatedRule| {
            format!(
                "{} ({})",
                [&it.policy.name, &it.name].map(Text::as_str).join("/").trim_end_matches('/'),
                it.reason
            )
        };
        [
            (!self.webhooks.is_empty()).then(|| {
                format!("when up, these allow everything and mutate nothing: {}", some_of(&self.webhooks))
            }),
            (!self.rules.is_empty()).then(|| {
                format!(
                    "these rules allow, as they were not evaluated: {}",
                    some_of(self.rules.iter().map(rule))
                )
            }),
        ]
    }
}
