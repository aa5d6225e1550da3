//! The loop of proposing and confirming.

use std::borrow::Cow;

use indexmap::IndexMap;

use super::propose::Problem;
use super::{Edit, Goal, Plan, Strategy, apply, protect};
use crate::cluster::{Cluster, Gate, Input};
use crate::model::ObjectId;
use crate::recovery::{Block, Cause, CauseKind, Recovery};
use crate::scenario::{self, Scenario, Selection, Trial, Verdict};

/// Each round lifts all blocks in sight, so only a long line of hidden ones needs this many.
const MAX_ROUNDS: usize = 24;
/// Beyond this many objects, rounds run on just the namespaces that take part.
const LARGE: usize = 2_000;
/// Dropping edits costs an analysis for each, which is worth it for a plan that a person will read.
const MAX_PRUNED: usize = 32;

/// What is still wrong with one version of the input.
struct State {
    cluster: Cluster,
    trials: Vec<Trial>,
    verdicts: Vec<Verdict>,
}

struct Planner<'a> {
    goal: &'a Goal,
    /// Objects whose loss was a deadlock at first. A repair must also let them be mended when corrupted.
    fragile: Vec<ObjectId>,
}

/// Finds edits after which the selected scenarios recover, and from which none can be dropped.
pub fn plan(input: &Input, goal: &Goal) -> Plan {
    let small = if input.objects.len() > LARGE {
        reduced(input, goal, &Recovery::new(&Cluster::new(input)))
    } else {
        Cow::Borrowed(input)
    };
    let (planner, before, edits, _) = Planner::solve(&small, goal);
    let after = edited(input, &edits).unwrap_or_else(|| input.clone());
    let end = planner.assess(&after);
    if end.verdicts.iter().zip(&before).any(|(after, before)| after > before)
        || breaks_another(input, &after, goal)
    {
        let unsolved = vec!["the edits that would repair this break another scenario".to_owned()];
        return Plan { edits: Vec::new(), recovers: false, unsolved, input: input.clone() };
    }
    let recovers = end.trials.iter().all(|trial| goal.selection.is_optional(trial.scenario));
    Plan { edits, recovers, unsolved: end.unsolved(), input: after }
}

/// The edits of [`plan`] and what they leave unsolved, confirmed on the part of `input` that recovery depends on.
pub(crate) fn advice(input: &Input, goal: &Goal, recovery: &Recovery<'_>) -> (Vec<Edit>, Vec<String>) {
    let (.., edits, end) = Planner::solve(&reduced(input, goal, recovery), goal);
    (edits, end.unsolved())
}

fn edited<'a>(input: &Input, edits: impl IntoIterator<Item = &'a Edit>) -> Option<Input> {
    apply(input, edits.into_iter().flat_map(|edit| &edit.changes))
}

fn breaks_another(before: &Input, after: &Input, goal: &Goal) -> bool {
    let verdicts = |input: &Input| {
        let cluster = Cluster::new(input);
        let all = scenario::analyse(&Recovery::new(&cluster), &Selection::default());
        all.iter().map(scenario::Trials::verdict).collect::<Vec<_>>()
    };
    let only_some = !goal.selection.named.is_empty() || goal.selection.lose.is_some();
    goal.lasting
        && only_some
        && verdicts(after).into_iter().zip(verdicts(before)).any(|(after, before)| after > before)
}

/// A large input without the namespaces that take no part in recovery.
fn reduced<'a>(input: &'a Input, goal: &Goal, recovery: &Recovery<'_>) -> Cow<'a, Input> {
    if input.objects.len() <= LARGE {
        return Cow::Borrowed(input);
    }
    let cluster = recovery.cluster;
    let witnesses = recovery.witnesses().iter().map(|id| &cluster.workloads[*id].object.id);
    let also: Vec<&str> = witnesses.chain(&goal.selection.lose).map(|id| id.namespace.as_str()).collect();
    Cow::Owned(scenario::essential(input, cluster, &also))
}

impl<'a> Planner<'a> {
    /// Gives the verdicts before the edits, the edits, and the state after them.
    fn solve(input: &Input, goal: &'a Goal) -> (Self, Vec<Verdict>, Vec<Edit>, State) {
        let mut planner = Self { goal, fragile: Vec::new() };
        let mut state = planner.assess(input);
        let before = state.verdicts.clone();
        planner.fragile = state.fragile_objects();
        if !planner.fragile.is_empty() {
            state = planner.assess(input);
        }
        let (mut edits, mut current) = (Vec::new(), input.clone());
        for _ in 0..MAX_ROUNDS {
            let fresh = planner.round(&state, &current, &edits);
            let Some(next) = edited(&current, &fresh).filter(|_| !fresh.is_empty()) else { break };
            (state, current) = (planner.assess(&next), next);
            edits.extend(fresh);
        }
        planner.prune(input, &mut edits, &state);
        (planner, before, edits, state)
    }

    fn assess(&self, input: &Input) -> State {
        let cluster = Cluster::new(input);
        let recovery = Recovery::new(&cluster);
        let all = scenario::analyse(&recovery, &self.goal.selection);
        let verdicts = all.iter().map(scenario::Trials::verdict).collect();
        let corruptions = self.fragile.iter().map(|object| {
            let attempt = scenario::corrupted(&recovery, object);
            Trial {
                scenario: Scenario::LostObject,
                subject: None,
                causes: attempt.causes,
                fallout: attempt.fallout,
                retries: Vec::new(),
            }
        });
        let trials = all
            .into_iter()
            .flat_map(|it| it.trials)
            .chain(corruptions)
            .filter(|trial| trial.verdict() != Verdict::Recovers)
            .collect();
        drop(recovery);
        State { cluster, trials, verdicts }
    }

    /// New edits for the gravest kind of trouble that has any. Those that exempt nothing go first.
    fn round(&self, state: &State, input: &Input, made: &[Edit]) -> Vec<Edit> {
        let (optional, required): (Vec<&Trial>, Vec<&Trial>) =
            state.trials.iter().partition(|it| self.goal.selection.is_optional(it.scenario));
        let retried = |named: bool| {
            let trials = required.iter().filter(|trial| {
                trial.causes.is_empty() && self.goal.selection.named.contains(&trial.scenario) == named
            });
            trials
                .flat_map(|trial| &trial.retries)
                .filter_map(|retry| retry.block.as_ref())
                .collect::<Vec<_>>()
        };
        // Failing open is too high a price for a warning that nobody asked about.
        let gentle = Goal {
            strategies: self.goal.strategies.iter().copied().filter(|it| *it != Strategy::FailOpen).collect(),
            ..self.goal.clone()
        };
        let attempts: [&dyn Fn() -> Vec<Edit>; 5] = [
            &|| protect::propose(self.goal, &state.cluster, &state.trials),
            &|| state.break_causes(self.goal, input, &required),
            &|| state.lift(self.goal, input, retried(true), true),
            &|| state.break_causes(&gentle, input, &optional),
            &|| state.lift(&gentle, input, retried(false), true),
        ];
        let fresh = |edits: Vec<Edit>| {
            edits
                .into_iter()
                .filter(|edit| made.iter().all(|it| it.changes != edit.changes))
                .collect::<Vec<_>>()
        };
        attempts.iter().map(|attempt| fresh(attempt())).find(|edits| !edits.is_empty()).unwrap_or_default()
    }

    /// Drops every edit without which the result is as good, those that give up most first.
    fn prune(&self, input: &Input, edits: &mut Vec<Edit>, reached: &State) {
        let troubles =
            |state: &State| state.trials.iter().map(|trial| trial.causes.len().max(1)).sum::<usize>();
        let is_as_good = |state: State| {
            troubles(&state) <= troubles(reached)
                && state.verdicts.iter().zip(&reached.verdicts).all(|(a, b)| a <= b)
        };
        if edits.len() > MAX_PRUNED || (edits.len() == 1 && reached.trials.is_empty()) {
            return;
        }
        // A webhook that fails open still leaves an outage once the object is gone, which the policy prevents.
        let keeps_policies = edits.iter().any(|edit| edit.strategy == Strategy::FailOpen);
        let is_kept = |strategy| {
            Some(strategy) == self.goal.preferred || (strategy == Strategy::RefuseDeletion && keeps_policies)
        };
        let mut candidates: Vec<Edit> =
            edits.iter().filter(|edit| !is_kept(edit.strategy)).cloned().collect();
        candidates.sort_by_key(|edit| std::cmp::Reverse(edit.strategy));
        for candidate in candidates {
            if edited(input, edits.iter().filter(|edit| **edit != candidate))
                .is_some_and(|rest| is_as_good(self.assess(&rest)))
            {
                edits.retain(|edit| *edit != candidate);
            }
        }
    }
}

impl State {
    fn break_causes(&self, goal: &Goal, input: &Input, trials: &[&Trial]) -> Vec<Edit> {
        let causes = || trials.iter().flat_map(|trial| &trial.causes);
        // A cycle through several backends may well end with the cut that one of them needs anyway.
        let forced = self.lift(
            goal,
            input,
            causes().filter(|cause| cause.cuts.len() == 1).flat_map(|cause| &cause.cuts[0]),
            false,
        );
        if !forced.is_empty() {
            return forced;
        }
        let price = |cut: &[Block]| {
            Some((self.lift(goal, input, cut, false).iter().map(|edit| edit.strategy).max()?, cut.len()))
        };
        let cheapest = causes().filter(|cause| cause.cuts.len() > 1).filter_map(|cause| {
            cause.cuts.iter().filter_map(|cut| Some((price(cut)?, cut))).min_by_key(|(price, _)| *price)
        });
        self.lift(goal, input, cheapest.flat_map(|(_, cut)| cut), false)
    }

    /// For each gate, the least edit that lets some of its blocked writes through.
    fn lift<'b>(
        &self,
        goal: &Goal,
        input: &Input,
        blocks: impl IntoIterator<Item = &'b Block>,
        only_delays: bool,
    ) -> Vec<Edit> {
        let mut by_gate: IndexMap<Gate, IndexMap<_, &Block>> = IndexMap::new();
        for block in blocks {
            by_gate.entry(block.gate).or_default().entry(&block.write).or_insert(block);
        }
        let mut edits: Vec<Edit> = Vec::new();
        for (gate, blocks) in by_gate {
            let problem = Problem {
                goal,
                input,
                cluster: &self.cluster,
                gate,
                blocks: blocks.into_values().collect(),
                only_delays,
            };
            match problem.least_edit() {
                Some(edit) if let Some(same) = edits.iter_mut().find(|it| it.changes == edit.changes) => {
                    same.gates.extend(edit.gates)
                }
                edit => edits.extend(edit),
            }
        }
        edits
    }

    fn fragile_objects(&self) -> Vec<ObjectId> {
        let lost = self
            .trials
            .iter()
            .filter(|trial| trial.scenario == Scenario::LostObject && trial.verdict() == Verdict::Deadlock);
        lost.filter(|trial| protect::hinges_on_subject(trial))
            .filter_map(|trial| trial.subject.clone())
            .collect()
    }

    fn unsolved(&self) -> Vec<String> {
        let cluster = &self.cluster;
        let of_cause = |cause: &Cause| match (cause.kind, cause.blocks.last()) {
            (CauseKind::BarePod(id), _) => {
                format!("{:#} has no controller; run it from a Deployment", cluster.workloads[id].object.id)
            }
            _ if !cause.doubts.is_empty() => {
                format!("the verdict depends on {}", cause.doubts.join("; and on "))
            }
            (_, Some(block)) => super::propose::obstacle(cluster, block),
            (_, None) => format!(
                "no edit to admission helps: {}",
                cause.chain.iter().map(|link| link.text.as_str()).collect::<Vec<_>>().join(", ")
            ),
        };
        let mut reasons: IndexMap<String, Scenario> = IndexMap::new();
        for trial in &self.trials {
            let retry = trial.retries.first().filter(|_| trial.causes.is_empty());
            let retry = retry.map(|retry| format!("{:#} is refused until it is applied again", retry.object));
            trial
                .causes
                .iter()
                .map(of_cause)
                .chain(retry)
                .for_each(|reason| _ = reasons.entry(reason).or_insert(trial.scenario));
        }
        reasons.into_iter().map(|(reason, scenario)| format!("{}, {reason}", scenario.occasion())).collect()
    }
}
