//! The findings about causes and retries, with all that each holds up and what the planner proposes for it.

use std::ptr::from_ref;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Options, refusals};
use crate::cluster::{Input, WorkloadId};
use crate::finding::{Finding, Trouble, deadlock, retry};
use crate::graph::Engine;
use crate::remedy::{Advice, Concern, Goal, Strategy};
use crate::scenario::{Scenario, Selection, Trial, Trials, next_rollouts};

pub(super) fn findings(input: &Input, engine: &Engine, all: &[Trials], options: &Options) -> Vec<Finding> {
    let foreseen = next_rollouts(engine, &options.selection);
    let mut troubles = deadlocks(engine, &Vec::from_iter(all.iter().chain(&foreseen)), &options.selection);
    troubles.extend(retry::troubles(&engine.cluster, all));
    let known: FxHashSet<Concern> = troubles.iter().flat_map(|trouble| &trouble.concerns).cloned().collect();
    // The repair of a rollout is plain from its cause, and a large input may have thousands.
    let mut goal = Goal::repair(options.selection.clone());
    goal.strategies.retain(|strategy| *strategy != Strategy::MakeRoom);
    let is_rollout = |trouble: &Trouble<'_>| trouble.causes.first().is_some_and(|it| it.shortage().is_some());
    let wants_advice =
        !options.without_advice && troubles.iter().any(|it| !it.concerns.is_empty() && !is_rollout(it));
    let planner = wants_advice.then(|| Advice::new(input, engine, &goal, all));
    let advise = |trouble: Trouble<'_>| {
        let proposals = match &planner {
            Some(planner) if !trouble.concerns.is_empty() && !is_rollout(&trouble) => {
                planner.about(&trouble.concerns, &known, trouble.causes.first().copied())
            }
            _ => Vec::new(),
        };
        trouble.advised(&engine.cluster, proposals)
    };
    troubles.into_iter().map(advise).collect()
}

/// Each root cause, with the objects that its gate refuses and the other workloads that get no pod.
fn deadlocks<'a>(engine: &Engine, all: &[&'a Trials], selection: &Selection) -> Vec<Trouble<'a>> {
    let cluster = &engine.cluster;
    let mut stuck_in: FxHashMap<*const Trial, Vec<WorkloadId>> = FxHashMap::default();
    let mut troubles = Vec::new();
    for (trial, mut trouble) in deadlock::troubles(cluster, all, selection) {
        let cause = trouble.causes[0];
        trouble.finding.refused = refusals::objects(engine, cause);
        if cause.is_certain && matches!(trial.scenario, Scenario::Now | Scenario::ColdStart) {
            let stuck = stuck_in.entry(from_ref(trial)).or_insert_with(|| engine.stuck(&trial.fallout));
            let others = stuck.iter().filter(|id| !cause.workloads.contains(id));
            trouble.finding.stuck = others.map(|id| cluster[*id].object.id.clone()).collect();
        }
        troubles.push(trouble);
    }
    troubles
}
