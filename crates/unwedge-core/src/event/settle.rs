//! Letting time pass: a fixpoint, and the state that it leads to.
//!
//! A write that gets through on a retry can make things worse, which no fixpoint expresses. So its effects are
//! played out, and the fixpoint is taken again.

use std::mem::take;

use rustc_hash::FxHashSet;

use super::Run;
use crate::cluster::{PodState, Registration, WorkloadId};
use crate::graph::Attempt;
use crate::needs::Fact;
use crate::state::{Awaited, Leader, Pods, Removal, Stored, Wave};

impl Run<'_> {
    /// Says whether the wait may end.
    pub(super) fn settle(&mut self, awaited: &Awaited, facts: &[Fact]) -> bool {
        loop {
            self.reconcile();
            let targets = self.targets(awaited, facts);
            let Attempt { causes, fallout, achieved } = self.engine.attempt(&self.state, targets);
            let is_stuck = causes.iter().any(|cause| cause.is_certain);
            if !causes.is_empty() {
                self.aftermath.fallout = fallout;
                self.aftermath.causes.splice(..0, causes);
            }
            if is_stuck {
                return false;
            }
            self.advance(achieved, &awaited.workloads);
            self.state.bound_claims.extend(awaited.claims().cloned());
            if !self.carry_out_retries() {
                return true;
            }
        }
    }

    fn targets(&mut self, awaited: &Awaited, facts: &[Fact]) -> Vec<Fact> {
        let (engine, state) = (self.engine, &self.state);
        let backends = facts
            .iter()
            .filter_map(|fact| if let Fact::Serves(id) = fact { Some(*id) } else { None })
            .collect();
        let shared = |facts: Vec<Fact>| engine.shared(state, facts, &backends);
        let up_to_date =
            shared(awaited.workloads.iter().map(|id| engine.needs(state).up_to_date(*id)).collect());
        let wave = Wave {
            refused: engine.shared_objects(state, &self.refused),
            awaited: Awaited {
                workloads: up_to_date.iter().filter_map(Fact::workload).collect(),
                waits: awaited.waits.clone(),
            },
        };
        let mut targets =
            shared(facts.iter().cloned().chain(self.leaving.iter().map(|id| Fact::Removed(*id))).collect());
        targets.extend(state.progress.undeleted.iter().map(Fact::deletion));
        targets.extend(state.progress.unrepeated.iter().map(Fact::repetition));
        targets.extend((!wave.refused.is_empty() || !wave.awaited.is_empty()).then_some(Fact::Wave));
        self.state.wave = wave;
        targets
    }

    /// Takes into the state what has come about. A pod that nothing has waited for may not have started yet.
    pub(super) fn advance(&mut self, achieved: Vec<Fact>, awaited: &[WorkloadId]) {
        let cluster = &self.engine.cluster;
        // These pods come only after a retry that may take their backend down first.
        let retried = self.refused.iter().chain(self.stalled.iter().map(|(id, _)| &cluster[*id].object.id));
        let delayed: FxHashSet<WorkloadId> = retried
            .filter_map(|id| cluster.workload(id))
            .filter(|id| cluster[*id].predecessor.is_some())
            .collect();
        let state = &mut self.state;
        for fact in achieved.into_iter().chain(awaited.iter().map(|id| Fact::RolledOut(*id))) {
            match fact {
                Fact::Pod(id, _) | Fact::NewPod(id, _) | Fact::RolledOut(id) if delayed.contains(&id) => {}
                Fact::RolledOut(id) if !state.gets_pods(cluster, id) => {}
                Fact::Pod(id, progress) if progress <= state.pods(cluster, id).progress => {}
                Fact::Pod(id, PodState::Reported)
                | Fact::NewPod(id, PodState::Reported)
                | Fact::RolledOut(id) => state.start(cluster, id),
                Fact::Pod(id, progress) => {
                    state.set_pods(id, Pods { progress, has_revision: true, ..state.pods(cluster, id) })
                }
                Fact::Exists(id) if !state.has(cluster, &id) && !self.refused.contains(&id) => {
                    state.store((*id).clone(), Stored::Current)
                }
                Fact::Node(progress) => state.nodes = state.nodes.max(progress),
                Fact::Controllers => state.controller_manager = Leader::Working,
                Fact::Scheduler => state.scheduler = Leader::Working,
                Fact::Published(backend) => _ = state.unpublished.remove(&backend),
                Fact::Certified(backend) => _ = state.expired.remove(&backend),
                _ => {}
            }
        }
    }

    /// Does what the fixpoint has shown to be possible. Says whether that may have taken anything away.
    fn carry_out_retries(&mut self) -> bool {
        let cluster = &self.engine.cluster;
        take(&mut self.refused).into_iter().for_each(|id| self.store(id));
        take(&mut self.state.progress.undeleted).into_iter().for_each(|id| self.remove(id));
        self.state.progress.unrepeated.clear();
        let mut stops = take(&mut self.stalled);
        for id in take(&mut self.leaving) {
            let pods = self.state.pods(cluster, id);
            let is_replaced = || {
                cluster
                    .workload(&cluster[id].object.id)
                    .is_some_and(|new| self.state.pods(cluster, new).ready > 0)
            };
            match pods.removal {
                Removal::Termination => self.state.set_pods(id, Pods { removal: Removal::Nothing, ..pods }),
                removal => {
                    stops.extend((removal == Removal::ScaleDown && is_replaced()).then_some((id, u32::MAX)));
                    self.leaving.push(id);
                }
            }
        }
        stops.iter().for_each(|(id, count)| self.stop(*id, *count));
        let has_registered = self.register_at_run_time();
        !stops.is_empty()
            || !self.state.unreconciled.is_empty()
            || (has_registered && self.state.is_upgrade())
    }

    /// Lets the programs that have started write their webhooks. Says whether any has.
    pub(super) fn register_at_run_time(&mut self) -> bool {
        let (cluster, mut has_registered) = (&self.engine.cluster, false);
        for (_, webhook) in cluster.running_webhooks() {
            let id = &webhook.configuration.id;
            if let Registration::RunTime(program) = webhook.registration
                && self.state.pods(cluster, program).progress >= PodState::Started
                && self.state.stored(cluster, id) < Stored::Current
                && !self.state.pending.contains_key(id)
            {
                self.state.store(id.clone(), Stored::Current);
                has_registered = true;
            }
        }
        has_registered
    }
}
