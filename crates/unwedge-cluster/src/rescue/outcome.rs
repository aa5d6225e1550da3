//! What a rescue tells while it runs, and afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use unwedge_core::admission::{self, Admission};
use unwedge_core::cluster::{Cluster, Gate};
use unwedge_core::model::ObjectId;
use unwedge_core::recovery::{PodStep, Write};
use unwedge_core::value::Text;

use super::assess::uncut;
use super::{Cut, Owner};
use crate::journal::Step;
use crate::{Error, View};

/// One piece of progress.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The originals are in this file.
    Recorded(PathBuf),
    /// A cut is in place; this is its summary.
    Cut(String),
    /// Somebody undid a cut on this object, and it was made again.
    Reverted(ObjectId, Option<Owner>),
    /// A person has to apply this object again.
    Lost(ObjectId),
    /// What is being waited for now.
    Waiting(String),
    /// An object is as it was.
    Restored(ObjectId),
    /// The deadlock is over, and all has been put back.
    Freed,
    /// Something failed that the rescue can do without, or tries again.
    Trouble(String),
}

/// Why a rescue stopped.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// There was nothing to cut.
    NotNeeded,
    /// The backends serve.
    Recovered,
    /// The cycle is broken, but a backend is down for a reason of its own. Only an unattended rescue ends so.
    Unblocked,
    /// The time is up, which for `--open` is the plan.
    TimedOut,
    /// It was told to stop.
    Interrupted,
    /// A cut could not be made.
    Failed(String),
}

/// What came of a rescue.
#[derive(Debug)]
pub struct Outcome {
    /// Why it stopped.
    pub ending: Ending,
    /// The cuts that it made.
    pub cuts: Vec<Cut>,
    /// From the first cut until all was put back.
    pub open_for: Duration,
    /// Objects made meanwhile that a loosened webhook or policy may not have seen.
    pub unchecked: Vec<ObjectId>,
    /// Why something could not be put back; if so, `unwedge restore` has to finish.
    pub unrestored: Vec<Error>,
    /// The cluster afterwards.
    pub view: View,
}

/// What is in `after` and not in `before`, and was within a cut's reach.
pub(super) fn unchecked(
    before: &View,
    after: &View,
    cuts: &[Cut],
    reach: &BTreeSet<Text>,
    lost: &[ObjectId],
) -> Vec<ObjectId> {
    let cluster = Cluster::new(&uncut(&after.input));
    let steps = || cuts.iter().flat_map(|cut| cut.steps.iter().map(move |step| (&cut.object.id, step)));
    let gates = steps().filter_map(|(id, step)| {
        let is_local = matches!(
            step,
            Step::Condition { .. } | Step::SkipNamespaces { .. } | Step::UnbindNamespaces { .. }
        );
        let gate = match step.webhook() {
            Some(name) => Gate::Webhook(
                cluster.webhooks.iter().position(|it| it.configuration.id == *id && it.spec.name == *name)?,
            ),
            None => Gate::Policy(cluster.policies.iter().position(|it| it.binding_object.id == *id)?),
        };
        Some((gate, is_local))
    });
    let gates: Vec<(Gate, bool)> = gates.collect();
    let was_exempt = |workload: &ObjectId| {
        let Some(id) = cluster.workload(workload) else { return true };
        let request = Write::Pod(id, PodStep::Create).request(&cluster);
        let admission = Admission::new(&cluster, &request);
        let mut reaching =
            gates.iter().filter(|(_, is_local)| !is_local || reach.contains(&workload.namespace));
        reaching.any(|(gate, _)| !matches!(admission.outcome(*gate), admission::Outcome::Skipped(_)))
    };
    let old: BTreeSet<&Text> = before.pods.iter().map(|pod| &pod.uid).collect();
    let mut verdicts = BTreeMap::new();
    let new = after.pods.iter().filter(|pod| !old.contains(&pod.uid));
    let pods = new.filter(|pod| *verdicts.entry(&pod.workload).or_insert_with(|| was_exempt(&pod.workload)));
    let pods = pods.map(|pod| ObjectId::of("Pod", &pod.workload.namespace, &pod.name));
    lost.iter().filter(|id| cluster.objects.contains_key(*id)).cloned().chain(pods).collect()
}
