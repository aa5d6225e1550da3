//! Findings that a user has looked at and accepts.

use std::ptr::from_ref;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Finding, backends, deadlock, retry, some_of};
use crate::cluster::{Cluster, GateName};
use crate::event::Retry;
use crate::graph::Cause;
use crate::scenario::{Selection, Trials};
use crate::value::Text;

/// On the object that a finding points at: one `ID: reason` on each line.
pub const ACCEPT_ANNOTATION: &str = "unwedge/accept";

/// Accepts the findings of one id; they are still counted, but never fail a run.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    /// The finding's id.
    pub id: Text,
    /// Only for this webhook.
    pub webhook: Option<Text>,
    /// Only for findings that point at this object, written `Kind/namespace/name` or `Kind/name`.
    pub object: Option<Text>,
    /// Why it is acceptable.
    pub reason: Text,
}

impl Acceptance {
    /// Whether this is about `finding`.
    pub fn covers(&self, finding: &Finding) -> bool {
        self.id == finding.kind.id
            && (self.webhook.is_none() || self.webhook == finding.webhook)
            && self.object.as_ref().is_none_or(|object| {
                finding.labels.iter().any(|label| *object == label.site.object.to_string())
            })
    }
}

/// Whether a user accepts anything at all, in the config or by an annotation.
pub(crate) fn accepts_anything(cluster: &Cluster, accepted: &[Acceptance]) -> bool {
    !accepted.is_empty() || cluster.objects.values().any(|it| it.annotation(ACCEPT_ANNOTATION).is_some())
}

/// Whether a user accepts `finding`.
pub(crate) fn is_accepted(mut finding: Finding, cluster: &Cluster, accepted: &[Acceptance]) -> bool {
    apply(&mut finding, cluster, accepted);
    finding.accepted.is_some()
}

/// Takes out of `all` each cause and each retry whose finding `is_left_alone`.
pub(crate) fn leave_out(
    cluster: &Cluster,
    all: &mut [Trials],
    selection: &Selection,
    is_left_alone: impl Fn(Finding) -> bool,
) {
    let mut accepted_causes = FxHashSet::<*const Cause>::default();
    let mut is_retry_accepted = FxHashMap::<*const Retry, bool>::default();
    let deadlocks = deadlock::troubles(cluster, &Vec::from_iter(all.iter()), selection)
        .into_iter()
        .map(|(_, trouble)| trouble);
    for trouble in deadlocks.chain(retry::troubles(cluster, all)) {
        let is_excused = is_left_alone(trouble.finding);
        is_retry_accepted.extend(trouble.retries.into_iter().map(|retry| (from_ref(retry), is_excused)));
        if is_excused {
            accepted_causes.extend(trouble.causes.into_iter().map(from_ref));
        }
    }
    let is_open = |cause: &&Cause| {
        let absent = backends::in_doubt(cluster, cause).and_then(|id| backends::absent(cluster, id));
        !accepted_causes.contains(&from_ref(*cause)) && !absent.is_some_and(&is_left_alone)
    };
    for trial in all.iter_mut().flat_map(|trials| &mut trials.trials) {
        let causes: Vec<Cause> = trial.causes.iter().filter(is_open).cloned().collect();
        let state_of = |retry: &Retry| is_retry_accepted.get(&from_ref(retry)).copied();
        // A retry that is in no finding follows from the trial's other trouble, and goes with the last of that.
        let has_trouble = !causes.is_empty() || trial.retries.iter().any(|it| state_of(it) == Some(false));
        let retries = trial.retries.iter().filter(|retry| has_trouble && state_of(retry) != Some(true));
        (trial.retries, trial.causes) = (retries.cloned().collect(), causes);
    }
}

/// Lists the webhooks of `finding`, and accepts it if a user does so for every one of them.
pub(crate) fn apply(finding: &mut Finding, cluster: &Cluster, accepted: &[Acceptance]) {
    let all = finding.webhook.iter().chain(finding.gates.iter().filter_map(GateName::webhook));
    finding.webhooks = all.cloned().collect::<IndexSet<_>>().into_iter().collect();
    let Some(reason) = reason(finding, cluster, accepted) else { return };
    // The webhooks of one circle are one trouble, so naming the one most at fault does for them all.
    let is_on_chain = |name: &Text| finding.gates_on_chain.iter().any(|gate| gate.webhook() == Some(name));
    let others = finding.webhooks.iter().filter(|name| finding.webhook.as_ref() != Some(name));
    let open: Vec<&Text> = others
        .filter(|name| !is_on_chain(name) && !is_accepted_for(name, finding, cluster, accepted))
        .collect();
    if open.is_empty() {
        finding.accepted = Some(reason);
    } else {
        let note = format!("its acceptance does not cover webhook {}", some_of(open));
        finding.notes.push(note);
    }
}

/// Why a user accepts `finding`, going by its main webhook and the objects that it points at.
pub(super) fn reason(finding: &Finding, cluster: &Cluster, accepted: &[Acceptance]) -> Option<String> {
    let listed = accepted
        .iter()
        .find(|acceptance| acceptance.covers(finding))
        .map(|acceptance| acceptance.reason.as_str());
    let annotated = || {
        let objects = finding.labels.iter().filter_map(|label| cluster.objects.get(&label.site.object));
        let lines = objects.filter_map(|object| object.annotation(ACCEPT_ANNOTATION)).flat_map(str::lines);
        lines
            .filter_map(|line| line.split_once(':'))
            .find(|(id, _)| id.trim() == finding.kind.id)
            .map(|(_, reason)| reason.trim())
    };
    listed.or_else(annotated).filter(|reason| !reason.is_empty()).map(str::to_owned)
}

/// Whether the same finding would be accepted if it were about the webhook `name` alone.
fn is_accepted_for(name: &Text, finding: &Finding, cluster: &Cluster, accepted: &[Acceptance]) -> bool {
    let namesakes = cluster.all_webhooks().map(|(_, it)| it).filter(|webhook| webhook.spec.name == *name);
    let alone = Finding::warning(finding.kind, "").about(name);
    let alone = namesakes.fold(alone, |alone, webhook| alone.at(webhook.site("name"), ""));
    reason(&alone, cluster, accepted).is_some()
}
