//! Gathers the causes of all trials into one finding for each root cause.

use rustc_hash::{FxHashMap, FxHashSet};

use super::advice::Trouble;
use super::cause::{describe, gate_names};
use super::{Finding, Group, Severity, backends, some_of};
use crate::cluster::{BudgetId, Cluster, WorkloadId};
use crate::graph::{Cause, CauseKind, Needed};
use crate::model::ObjectId;
use crate::needs::Doubt;
use crate::remedy::Concern;
use crate::scenario::{Scenario, Selection, Trial, Trials};
use crate::wording::instruction;
use crate::wording::order::{are_late_together, is_same_wait, missing_dependency};

/// A root cause, and the trial in which it first showed.
struct Root<'a> {
    trial: &'a Trial,
    /// The cause in each trial that it shows in.
    causes: Vec<&'a Cause>,
    finding: Finding,
    concerns: FxHashSet<Concern>,
}

/// How two causes compare.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Same,
    /// They read the same, but mending one leaves the other.
    Alike,
    Different,
}

/// Each root cause, with the trial in which it first showed.
pub(crate) fn troubles<'a>(
    cluster: &Cluster,
    all: &[&'a Trials],
    selection: &Selection,
) -> Vec<(&'a Trial, Trouble<'a>)> {
    let mut roots: Vec<Root<'_>> = Vec::new();
    // A cluster may have thousands of budgets, or of rollouts that hang, each a root of its own.
    let mut by_subject: FxHashMap<(&[BudgetId], Option<WorkloadId>), Vec<usize>> = FxHashMap::default();
    // Certain causes go first, so that no finding is worded as a doubt if any scenario is sure of it.
    for is_certain in [true, false] {
        for trial in all.iter().flat_map(|it| &it.trials) {
            let is_due = |cause: &&Cause| {
                cause.is_certain == is_certain && backends::in_doubt(cluster, cause).is_none()
            };
            for cause in trial.causes.iter().filter(is_due) {
                let is = |likeness, at: &usize| roots[*at].likeness(cluster, trial, cause) == likeness;
                let peers = by_subject
                    .entry((budgets_of(cluster, cause), cause.shortage().map(|(id, _)| id)))
                    .or_default();
                if let Some(at) = peers.iter().copied().find(|at| is(Likeness::Same, at)) {
                    roots[at].shows(cluster, trial, cause, selection);
                    continue;
                }
                peers.push(roots.len());
                let leader = (0..roots.len()).find(|at| is(Likeness::Alike, at)).unwrap_or(roots.len());
                let mut finding = describe(cluster, trial, cause);
                finding.group = Some(Group::Causes(leader));
                if roots.get(leader).is_none_or(|it| it.trial.scenario == trial.scenario) {
                    finding.subject = held_up(cluster, cause).cloned();
                }
                if let Some(seed) = cause.seed(cluster).filter(|_| trial.scenario == Scenario::Install) {
                    (finding.group, finding.subject) = (Some(Group::Seeds), Some(seed.clone()));
                }
                let mut root = Root { trial, causes: Vec::new(), finding, concerns: Default::default() };
                root.shows(cluster, trial, cause, selection);
                roots.push(root);
            }
        }
    }
    roots.into_iter().map(|root| (root.trial, root.into_trouble(cluster))).collect()
}

fn budgets_of<'a>(cluster: &'a Cluster, cause: &Cause) -> &'a [BudgetId] {
    if let CauseKind::Budget(id) = cause.kind { &cluster[id].budgets } else { &[] }
}

/// The object that `cause` holds up, if it is one of many that could stand in its place.
fn held_up<'a>(cluster: &'a Cluster, cause: &'a Cause) -> Option<&'a ObjectId> {
    match (&cause.needed, cause.kind) {
        (_, CauseKind::Budget(id) | CauseKind::Shortage(id)) => Some(&cluster[id].object.id),
        (_, CauseKind::Finalizer(id)) => Some(&cluster[id].site.object),
        _ if let Some(Doubt::Caveat(release, at)) = cause.doubts.first() => {
            Some(&cluster.settings.releases[*release].caveats[*at].site.object)
        }
        (Needed::Object(object), _) => Some(object),
        _ => None,
    }
}

impl Likeness {
    fn of(is_same: bool, is_alike: bool) -> Self {
        match (is_same, is_alike) {
            (true, _) => Self::Same,
            (false, true) => Self::Alike,
            (false, false) => Self::Different,
        }
    }
}

/// Two cycles are one if the same backends are held up by a same gate, or in the same way.
fn is_same_cycle(own: &Cause, other: &Cause) -> bool {
    let is_same_set = |a: &[_], b: &[_]| a.len() == b.len() && a.iter().all(|it| b.contains(it));
    let share_a_gate = || other.blocks.iter().any(|block| own.all_blocks().any(|it| it.gate == block.gate));
    let is_one_knot = own.backends.len() > 1
        && other.backends.len() > 1
        && other.backends.iter().all(|it| own.entangled.contains(it));
    // The timeouts of several webhooks add up to one delay.
    let is_slow = |cause: &Cause| cause.blocks.iter().any(|block| block.is_slow);
    is_one_knot
        || (is_slow(own) && is_slow(other) && own.needed == other.needed && share_a_gate())
        || (is_same_set(&own.backends, &other.backends) && (own.needed == other.needed || share_a_gate()))
}

impl<'a> Root<'a> {
    fn likeness(&self, cluster: &Cluster, trial: &Trial, other: &Cause) -> Likeness {
        let own = self.causes[0];
        let last_gate = |cause: &Cause| cause.blocks.last().map(|block| cluster.name_of(block.gate));
        let are_both = |test: &dyn Fn(&Cause) -> bool| test(own) && test(other);
        let is_about_an_object = |cause: &Cause| matches!(cause.needed, Needed::Object(_));
        match (own.kind, other.kind) {
            _ if (self.trial.scenario == Scenario::Now) != (trial.scenario == Scenario::Now) => {
                Likeness::Different
            }
            _ if own.seed(cluster).is_some() || other.seed(cluster).is_some() => Likeness::of(
                own.seed(cluster) == other.seed(cluster),
                are_both(&|it| it.seed(cluster).is_some()),
            ),
            _ if are_both(&|it| missing_dependency(cluster, it).is_some()) => {
                Likeness::of(missing_dependency(cluster, own) == missing_dependency(cluster, other), true)
            }
            (CauseKind::Cycle, CauseKind::Cycle)
                if are_both(&|it| it.blocks.is_empty()) && is_same_wait(cluster, own, other) =>
            {
                Likeness::Same
            }
            (CauseKind::Cycle, CauseKind::Cycle)
                if are_both(&|it| it.blocks.is_empty()) && are_late_together(cluster, own, other) =>
            {
                Likeness::Alike
            }
            (CauseKind::Cycle, CauseKind::Cycle) if are_both(&|it| it.backends.is_empty()) => {
                let need_the_same = own.needed == other.needed && own.needed != Needed::OwnPod;
                let is_same = own.workloads.iter().any(|it| other.workloads.contains(it))
                    || (need_the_same
                        && (is_about_an_object(own) || are_both(&|it| it.workloads.is_empty())));
                Likeness::of(is_same, need_the_same)
            }
            (CauseKind::Cycle, CauseKind::Cycle) => Likeness::of(is_same_cycle(own, other), false),
            (CauseKind::Refusal, CauseKind::Refusal) | (CauseKind::Abandoned, CauseKind::Abandoned) => {
                Likeness::of(last_gate(own) == last_gate(other), false)
            }
            (CauseKind::Withheld, CauseKind::Withheld) => {
                let object = |cause: &Cause| cause.way.last().map(|step| step.fact.clone());
                Likeness::of(object(own) == object(other), false)
            }
            (CauseKind::Gone, CauseKind::Gone) => {
                Likeness::of(own.backends.last() == other.backends.last(), false)
            }
            (CauseKind::Budget(a), CauseKind::Budget(b)) => {
                let are_applications = !cluster[a].is_essential && !cluster[b].is_essential;
                Likeness::of(cluster[a].budgets == cluster[b].budgets, are_applications)
            }
            (CauseKind::Shortage(a), CauseKind::Shortage(b)) => {
                let is_alike =
                    self.trial.is_foreseen && trial.is_foreseen && own.is_certain == other.is_certain;
                let is_same_occasion =
                    (self.trial.scenario, self.trial.is_foreseen) == (trial.scenario, trial.is_foreseen);
                Likeness::of(a == b && is_same_occasion, is_alike)
            }
            (CauseKind::Finalizer(a), CauseKind::Finalizer(b)) => {
                Likeness::of(cluster[a].name == cluster[b].name && self.trial.subject == trial.subject, false)
            }
            (CauseKind::Doubt, CauseKind::Doubt) => {
                let is_caveat = |cause: &Cause| matches!(cause.doubts.first(), Some(Doubt::Caveat(..)));
                let is_alike =
                    are_both(&is_caveat) || are_both(&|it| is_about_an_object(it) && !is_caveat(it));
                Likeness::of(own.doubts.last() == other.doubts.last(), is_alike)
            }
            (own, other) => Likeness::of(own == other, false),
        }
    }

    fn shows(&mut self, cluster: &Cluster, trial: &Trial, cause: &'a Cause, selection: &Selection) {
        self.causes.push(cause);
        let (finding, scenario) = (&mut self.finding, trial.scenario);
        if cause.is_certain && !selection.tolerates(scenario, cause) {
            finding.severity = Severity::Error;
        }
        finding.leaves_unknown |= !cause.is_certain && selection.demands_answer(scenario);
        finding.gates.extend(gate_names(cluster, cause.all_blocks()));
        self.concerns.extend(Concern::of_cause(cluster, cause));
        if self.causes[0].is_certain == cause.is_certain
            && !trial.is_foreseen
            && !finding.scenarios.contains(&scenario)
        {
            finding.scenarios.push(scenario);
        }
    }

    fn into_trouble(self, cluster: &Cluster) -> Trouble<'a> {
        let Self { causes, mut finding, concerns, .. } = self;
        let first = held_up(cluster, causes[0]);
        let others =
            some_of(causes.iter().filter_map(|it| held_up(cluster, it)).filter(|it| first != Some(*it)));
        if first.is_some() && !others.is_empty() {
            finding.notes.push(format!("the same goes for {others}"));
        }
        let instruction = causes[0].is_certain.then(|| instruction(cluster, causes[0]));
        Trouble { finding, concerns, causes, retries: Vec::new(), instruction }
    }
}
