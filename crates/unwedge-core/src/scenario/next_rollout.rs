//! Rollouts that a volume is going to hold up, whatever changes in the pod's template.

use std::cell::LazyCell;
use std::rc::Rc;

use super::{Scenario, Selection, Trial, Trials};
use crate::cluster::WorkloadId;
use crate::event::Event;
use crate::graph::Engine;
use crate::needs::Fact;
use crate::scheduler::{Scheduler, claim_in_the_way};
use crate::state::State;

/// It has findings, and no verdict. There is none if the user has named scenarios.
pub(crate) fn next_rollouts(engine: &Engine, selection: &Selection) -> Option<Trials> {
    if !selection.named.is_empty() {
        return None;
    }
    let cluster = &engine.cluster;
    let scheduler = LazyCell::new(|| Scheduler::new(cluster));
    // `upgrade` tells of those that roll now.
    let stays = |id: &WorkloadId| {
        cluster[*id].is_kept_running()
            && cluster[*id].predecessor.is_none()
            && !cluster[*id].object.is_sketch()
    };
    let each = cluster.workloads().map(|(id, _)| id).filter(stays);
    let shortages = each.filter_map(|id| Some((id, claim_in_the_way(cluster, || scheduler.as_ref(), id)?)));
    let targets = shortages.map(|(id, shortage)| Fact::room(id, &Rc::new(shortage))).collect();
    let mut aftermath = engine.play(State::healthy(), [Event::Await(Default::default(), targets)]);
    aftermath.causes.iter_mut().for_each(|cause| cause.is_mild = true);
    let trial = Trial { is_foreseen: true, ..Trial::new(Scenario::Upgrade, None, aftermath) };
    Some(Trials { scenario: Scenario::Upgrade, trials: vec![trial] })
}
