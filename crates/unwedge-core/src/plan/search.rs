//! The loop of proposing and confirming.

use std::cmp::Reverse;

use super::round::Round;
use super::{Edit, Goal, Plan, Strategy, apply, protect, unsolved};
use crate::cluster::{Cluster, Input};
use crate::model::ObjectId;
use crate::recovery::Recovery;
use crate::scenario::{self, Selection, Trial, Trials, Verdict};

/// Each round lifts all blocks in sight, so only a long line of hidden ones needs this many.
const MAX_ROUNDS: usize = 24;
/// Beyond this many objects, rounds run on just the namespaces that take part.
const LARGE: usize = 2_000;
/// Dropping edits costs an analysis for each, which is worth it for a plan that a person will read.
const MAX_PRUNED: usize = 32;

/// What is wrong with one version of the input.
struct Trouble {
    /// One for each selected scenario.
    verdicts: Vec<Verdict>,
    failed: Vec<Trial>,
}

/// Edits, and what they leave.
struct Solution {
    edits: Vec<Edit>,
    left: Trouble,
    unsolved: Vec<String>,
}

struct Planner<'a> {
    goal: &'a Goal,
    /// Objects whose loss was a deadlock at first. A repair must also let them be mended when corrupted.
    fragile: Vec<ObjectId>,
}

/// Finds edits after which the selected scenarios recover, and from which none can be dropped.
pub fn plan(input: &Input, goal: &Goal) -> Plan {
    let cluster = Cluster::new(input);
    let recovery = Recovery::new(&cluster);
    let before = scenario::analyse(&recovery, &goal.selection);
    let planner = Planner::new(goal, &before);
    let Solution { edits, mut left, mut unsolved } = planner.solve(input, &recovery, &before);
    let after = edited(input, &edits).unwrap_or_else(|| input.clone());
    if input.objects.len() > LARGE {
        let whole = Cluster::new(&after);
        left = planner.assess(&whole);
        unsolved = unsolved::reasons(&whole, &left.failed);
    }
    if is_any_worse(&left.verdicts, &verdicts(&before)) || breaks_another(&recovery, &after, goal) {
        let unsolved = vec!["the edits that would repair this break another scenario".to_owned()];
        return Plan { edits: Vec::new(), recovers: false, unsolved, input: input.clone() };
    }
    let recovers = left.failed.iter().all(|trial| goal.selection.is_optional(trial.scenario));
    Plan { edits, recovers, unsolved, input: after }
}

/// The edits of [`plan`] and what they leave unsolved, given the analysis of `input`. They are confirmed only
/// on the part of a large input that recovery depends on.
pub(crate) fn advice(
    input: &Input,
    goal: &Goal,
    recovery: &Recovery<'_>,
    analysis: &[Trials],
) -> (Vec<Edit>, Vec<String>) {
    let solution = Planner::new(goal, analysis).solve(input, recovery, analysis);
    (solution.edits, solution.unsolved)
}

fn edited<'a>(input: &Input, edits: impl IntoIterator<Item = &'a Edit>) -> Option<Input> {
    apply(input, edits.into_iter().flat_map(|edit| &edit.changes))
}

fn verdicts(analysis: &[Trials]) -> Vec<Verdict> {
    analysis.iter().map(Trials::verdict).collect()
}

fn is_any_worse(after: &[Verdict], before: &[Verdict]) -> bool {
    after.iter().zip(before).any(|(after, before)| after > before)
}

/// How many things are wrong in `trials`.
fn count_faults<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> usize {
    trials.into_iter().filter(|it| it.verdict() != Verdict::Recovers).map(|it| it.causes.len().max(1)).sum()
}

/// Whether a lasting repair of some scenarios makes one of the others worse.
fn breaks_another(before: &Recovery<'_>, after: &Input, goal: &Goal) -> bool {
    let of_all = |recovery: &Recovery<'_>| verdicts(&scenario::analyse(recovery, &Selection::default()));
    let only_some = !goal.selection.named.is_empty() || goal.selection.lose.is_some();
    goal.lasting && only_some && is_any_worse(&of_all(&Recovery::new(&Cluster::new(after))), &of_all(before))
}

impl<'a> Planner<'a> {
    fn new(goal: &'a Goal, analysis: &[Trials]) -> Self {
        let deadlocks =
            analysis.iter().flat_map(|it| &it.trials).filter(|it| it.verdict() == Verdict::Deadlock);
        Self { goal, fragile: deadlocks.filter_map(protect::kept_out).cloned().collect() }
    }

    fn solve(&self, input: &Input, recovery: &Recovery<'_>, analysis: &[Trials]) -> Solution {
        let cluster = recovery.cluster;
        if input.objects.len() <= LARGE {
            return self.search(input, cluster, self.trouble(recovery, analysis.to_vec()));
        }
        let witnesses = recovery.witnesses().iter().map(|id| &cluster.workloads[*id].object.id);
        let also = witnesses.chain(&self.goal.selection.lose).map(|id| id.namespace.as_str());
        let small = cluster.essential(input, &also.collect::<Vec<_>>());
        let cluster = Cluster::new(&small);
        self.search(&small, &cluster, self.assess(&cluster))
    }

    fn search(&self, input: &Input, original: &Cluster, mut left: Trouble) -> Solution {
        let mut edits = Vec::new();
        let mut latest: Option<(Input, Cluster)> = None;
        for _ in 0..MAX_ROUNDS {
            let (input, cluster) = latest.as_ref().map_or((input, original), |(input, made)| (input, made));
            let fresh = Round { goal: self.goal, input, cluster, failed: &left.failed }.propose(&edits);
            let Some(next) = edited(input, &fresh).filter(|_| !fresh.is_empty()) else { break };
            let cluster = Cluster::new(&next);
            left = self.assess(&cluster);
            latest = Some((next, cluster));
            edits.extend(fresh);
        }
        self.prune(input, &mut edits, &left);
        let cluster = latest.as_ref().map_or(original, |(_, cluster)| cluster);
        Solution { edits, unsolved: unsolved::reasons(cluster, &left.failed), left }
    }

    fn assess(&self, cluster: &Cluster) -> Trouble {
        let recovery = Recovery::new(cluster);
        self.trouble(&recovery, scenario::analyse(&recovery, &self.goal.selection))
    }

    fn corruptions(&self, recovery: &Recovery<'_>) -> Vec<Trial> {
        self.fragile.iter().map(|object| scenario::corrupted(recovery, object)).collect()
    }

    fn trouble(&self, recovery: &Recovery<'_>, analysis: Vec<Trials>) -> Trouble {
        let verdicts = verdicts(&analysis);
        let trials = analysis.into_iter().flat_map(|it| it.trials).chain(self.corruptions(recovery));
        Trouble { verdicts, failed: trials.filter(|trial| trial.verdict() != Verdict::Recovers).collect() }
    }

    /// Whether `input` has no more trouble than `reached`. It stops at the first scenario that has.
    fn is_as_good(&self, input: &Input, reached: &Trouble) -> bool {
        let cluster = Cluster::new(input);
        let recovery = Recovery::new(&cluster);
        let allowed = count_faults(&reached.failed);
        let mut faults = 0;
        for (trials, verdict) in scenario::one_by_one(&recovery, &self.goal.selection).zip(&reached.verdicts)
        {
            faults += count_faults(&trials.trials);
            if faults > allowed || trials.verdict() > *verdict {
                return false;
            }
        }
        faults + count_faults(&self.corruptions(&recovery)) <= allowed
    }

    /// Drops every edit without which the result is as good, those that give up most first.
    fn prune(&self, input: &Input, edits: &mut Vec<Edit>, reached: &Trouble) {
        if edits.len() > MAX_PRUNED || (edits.len() == 1 && reached.failed.is_empty()) {
            return;
        }
        // A webhook that fails open still leaves an outage once the object is gone, which the policy prevents.
        let keeps_policies = edits.iter().any(|edit| edit.strategy == Strategy::FailOpen);
        let is_kept = |strategy| {
            Some(strategy) == self.goal.preferred || (strategy == Strategy::RefuseDeletion && keeps_policies)
        };
        let mut candidates: Vec<Edit> =
            edits.iter().filter(|edit| !is_kept(edit.strategy)).cloned().collect();
        candidates.sort_by_key(|edit| Reverse(edit.strategy));
        for candidate in candidates {
            let without = edited(input, edits.iter().filter(|edit| **edit != candidate));
            if without.is_some_and(|without| self.is_as_good(&without, reached)) {
                edits.retain(|edit| *edit != candidate);
            }
        }
    }
}
