//! The input is applied to an empty cluster, faster than a pod starts.
//!
//! Registering a webhook makes things worse, which a fixpoint cannot express. So each batch is first
//! applied in order, and a fixpoint then tells whether what was refused gets in on a retry.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::order::{Awaited, Batch, batches};
use super::{Retry, Scenario, Trial};
use crate::admission::{Admission, Outcome, required_param};
use crate::cluster::{Gate, NodeState, PodState};
use crate::model::{Controller, ObjectId, Operation, Origin};
use crate::profile::Capability;
use crate::recovery::{
    Actor, Block, Fact, Install, Phase, Pods, Recovery, Wave, Write, default_object_controller,
    default_objects,
};

/// Refused objects beyond this many for each gate say nothing new, and would only swell the graph.
const WITNESSES: usize = 50;

pub(super) fn install(recovery: &Recovery<'_>, scenario: Scenario) -> Trial {
    let cluster = recovery.cluster;
    let batches = batches(cluster);
    let mut run = Run::new(recovery, &batches, scenario == Scenario::Reinstall);
    for (at, batch) in batches.iter().enumerate() {
        let is_last = at + 1 == batches.len();
        run.apply(batch, is_last);
        if !is_last {
            let attempt = recovery.attempt(&run.phase, &[Fact::Wave(at)]);
            if !attempt.causes.is_empty() {
                return Trial { retries: run.retries, ..Trial::new(scenario, None, attempt) };
            }
            run.finish_wave();
        }
    }
    let last_wave = batches.len().checked_sub(1).map(Fact::Wave);
    let is_applied = |fact: &Fact| match fact {
        Fact::Pod(id, _) => run.will_exist(&cluster.workloads[*id].object.id),
        _ => true,
    };
    let targets: Vec<Fact> =
        recovery.whole_cluster().into_iter().filter(is_applied).chain(last_wave).collect();
    let attempt = recovery.attempt(&run.phase, &targets);
    Trial { retries: run.retries, ..Trial::new(scenario, None, attempt) }
}

struct Run<'a> {
    recovery: &'a Recovery<'a>,
    phase: Phase,
    retries: Vec<Retry>,
    witnesses: FxHashMap<Option<Gate>, usize>,
}

impl<'a> Run<'a> {
    fn new(recovery: &'a Recovery<'a>, batches: &[Batch], over_leftovers: bool) -> Self {
        let cluster = recovery.cluster;
        let waves = batches
            .iter()
            .enumerate()
            .flat_map(|(at, batch)| batch.objects.iter().map(move |it| (it.id.clone(), at)));
        let mut install = Install { over_leftovers, wave_of: waves.collect(), ..Install::default() };
        let mut phase = Phase::cold();
        if over_leftovers {
            install.present.extend(cluster.webhooks.iter().map(|webhook| webhook.configuration.id.clone()));
        } else {
            let namespaces: FxHashSet<_> =
                cluster.workloads.iter().map(|workload| &workload.object.id.namespace).collect();
            let old = namespaces
                .into_iter()
                .filter(|name| !install.wave_of.contains_key(&ObjectId::namespace(name)));
            install.present = old.flat_map(|name| default_objects(name)).collect();
            let of_platform = |id: &usize| cluster.workloads[*id].object.origin == Origin::Platform;
            let has_network = cluster.providers(Capability::Network).iter().all(of_platform);
            let running = (0..cluster.workloads.len()).filter(of_platform).map(|id| (id, PodState::Reported));
            let nodes = if has_network { NodeState::Schedulable } else { NodeState::Registered };
            phase = Phase { nodes, pods: Pods::Only(running.collect()), ..Phase::healthy() };
        }
        phase.install = Some(install);
        Self { recovery, phase, retries: Vec::new(), witnesses: FxHashMap::default() }
    }

    fn state(&mut self) -> &mut Install {
        self.phase.install.get_or_insert_default()
    }

    /// A hook for some other occasion is in the input, but never applied.
    fn will_exist(&self, id: &ObjectId) -> bool {
        !self.recovery.cluster.applied.contains_key(id)
            || self.phase.install.as_ref().is_some_and(|it| it.wave_of.contains_key(id))
    }

    fn apply(&mut self, batch: &Batch, is_last: bool) {
        let cluster = self.recovery.cluster;
        let mut wave = Wave::default();
        for object in &batch.objects {
            let id = &object.id;
            let namespace = ObjectId::namespace(&id.namespace);
            let state = self.state();
            let homeless = state.wave_of.contains_key(&namespace) && !state.present.contains(&namespace);
            if state.present.contains(id) {
                continue;
            }
            let mut writes = self.recovery.to_apply(id).filter(|_| !homeless);
            let block = writes.find_map(|write| self.refusal(write));
            if !homeless && block.is_none() {
                self.store(id);
                continue;
            }
            let seen = self.witnesses.entry(block.as_ref().map(|block| block.gate)).or_default();
            *seen += 1;
            wave.refused.extend((*seen <= WITNESSES).then(|| id.clone()));
            self.retries.push(Retry { object: id.clone(), block });
        }
        let workloads = batch.objects.iter().filter_map(|object| cluster.workload(&object.id));
        wave.awaited.extend(workloads.filter(|id| match batch.waits_for {
            Awaited::Everything => !is_last && cluster.workloads[*id].template.replicas > 0,
            Awaited::Jobs => cluster.workloads[*id].template.controller == Controller::Job,
            Awaited::Nothing => false,
        }));
        self.state().waves.push(wave);
    }

    fn store(&mut self, id: &ObjectId) {
        self.state().present.insert(id.clone());
        if !id.is_core("Namespace") || !self.phase.controllers {
            return;
        }
        for default in default_objects(&id.name) {
            let by = Actor::Controller(default_object_controller(&default).unwrap_or_default());
            if self.refusal(Write::to(default.clone(), Operation::Create, by)).is_none() {
                self.state().present.insert(default);
            }
        }
    }

    /// The first gate that refuses `write` at this moment, or may.
    fn refusal(&self, write: Write) -> Option<Block> {
        let (recovery, cluster) = (self.recovery, self.recovery.cluster);
        let gates = recovery.concerned(&write);
        let mut gates = gates
            .iter()
            .copied()
            .filter(|gate| recovery.fails_closed(*gate) && self.phase.is_registered(cluster, *gate))
            .peekable();
        gates.peek()?;
        let request = Rc::new(write.request(cluster));
        let admission = Admission::new(cluster, &request);
        gates.find_map(|gate| {
            let outcome = admission.outcome(gate);
            let refuses = match (&outcome, gate) {
                (Outcome::Skipped(_), _) => false,
                (Outcome::Rejected(_) | Outcome::Unknown { may_reject: true, .. }, _) => true,
                (_, Gate::Policy(at)) => required_param(cluster, &cluster.policies[at], &request)
                    .is_some_and(|id| !self.phase.has_object(cluster, &id)),
                _ => cluster.backend_of(gate).is_some_and(|backend| !self.phase.has_pod(cluster, backend)),
            };
            refuses.then(|| Block {
                gate,
                write: write.clone(),
                request: request.clone(),
                outcome,
                slow: false,
            })
        })
    }

    /// The installer has retried and waited, so the wave is in, and what it waited for is up.
    fn finish_wave(&mut self) {
        for id in self.retries.iter().map(|retry| retry.object.clone()).collect::<Vec<_>>() {
            self.state().present.insert(id);
        }
        let awaited = self.state().waves.last().map(|wave| wave.awaited.clone()).unwrap_or_default();
        if let Pods::Only(states) = &mut self.phase.pods {
            states.extend(awaited.into_iter().map(|id| (id, PodState::Reported)));
        }
    }
}
