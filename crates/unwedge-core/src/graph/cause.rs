//! Why something does not come back.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::admission::{Outcome, Request};
use crate::cluster::{
    BackendId, Cluster, DependencyId, FinalizerId, Gate, Guess, PodState, Shortage, WorkloadId,
};
use crate::model::ObjectId;
use crate::needs::{Doubt, Fact, Needs};
use crate::profile::Capability;
use crate::state::State;
use crate::write::Write;

/// The shape of a root cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CauseKind {
    /// Facts that need each other.
    Cycle,
    /// The API server refuses a write by itself.
    Refusal,
    /// A write is refused for the moment, and its maker never tries again.
    Abandoned,
    /// Nobody makes this pod again.
    BarePod(WorkloadId),
    /// This workload's disruption budgets never let a pod go.
    Budget(WorkloadId),
    /// A pod never gets what it depends on: the server's permission, or a node.
    Unmet(DependencyId),
    /// A drain or a rollout waits for a pod of this workload, which gets no place.
    Shortage(WorkloadId),
    /// The calls to this backend are dropped.
    Unreachable(BackendId),
    /// The API server cannot verify the certificate of this backend.
    Untrusted(BackendId),
    /// All that could take this finalizer off goes first.
    Finalizer(FinalizerId),
    /// A backend is gone for good: it is uninstalled or replaced, or a live cluster does not have it.
    Gone,
    /// A `dependsOn` names an object that a cluster which is declared whole does not have.
    MissingDependency,
    /// The input has an object that its installer deletes, or does not apply.
    Withheld,
    /// The input does not say.
    Doubt,
}

/// What a cause keeps a backend from getting.
#[derive(Clone, Debug, PartialEq)]
pub enum Needed {
    /// Its own pod or endpoints.
    OwnPod,
    /// Leader election, controllers' tokens or nodes.
    ControlPlane,
    /// A system workload.
    Capability(Capability),
    /// An object that has to be created.
    Object(ObjectId),
    /// The issuing of a certificate.
    Certificate,
}

/// One gate in the way of one write.
#[derive(Clone, Debug)]
pub struct Block {
    /// The gate.
    pub gate: Gate,
    /// The write.
    pub write: Write,
    /// Its request.
    pub request: Rc<Request>,
    /// What admission does with it there.
    pub outcome: Outcome,
    /// Whether the gate fails open, and blocks only by the time that it takes.
    pub is_slow: bool,
}

/// One fact on the way to a root cause.
#[derive(Clone, Debug)]
pub struct Step {
    /// The fact, which stays false.
    pub fact: Fact,
    /// The gates that keep it so, if it is about a write.
    pub blocks: Vec<Block>,
}

/// One reason why something does not come back.
#[derive(Clone, Debug)]
pub struct Cause {
    /// Its shape.
    pub kind: CauseKind,
    /// Whether it holds in every reading of what is unknown.
    pub is_certain: bool,
    /// What it depends on, if it does not.
    pub doubts: Vec<Doubt>,
    /// Whether nothing that it holds up stays down: a drain hangs, or calls hang for a while.
    pub is_mild: bool,
    /// The shortest way to it. A cycle ends where it began.
    pub way: Vec<Step>,
    /// The most particular thing on that way.
    pub needed: Needed,
    /// The backends on that way.
    pub backends: Vec<BackendId>,
    /// The workloads on that way.
    pub workloads: Vec<WorkloadId>,
    /// The blocks on that way.
    pub blocks: Vec<Block>,
    /// All the backends that wait for one another with those on the way.
    pub entangled: Vec<BackendId>,
    /// The places at which it can be broken: lifting all blocks of any one entry ends it.
    pub cuts: Vec<Vec<Block>>,
}

/// What stays down in the best reading.
#[derive(Clone, Debug, Default)]
pub struct Fallout {
    backends: FxHashSet<BackendId>,
    workloads: FxHashSet<WorkloadId>,
    /// The state that it stays down in.
    pub(crate) state: Option<Rc<State>>,
}

impl Block {
    pub(super) fn new(needs: Needs<'_>, write: &Write, gate: Gate, is_slow: bool) -> Option<Self> {
        let Needs { cluster, outcomes, .. } = needs;
        let outcome = outcomes.at(cluster, write, gate)?;
        Some(Self { gate, write: write.clone(), request: outcomes.request(cluster, write), outcome, is_slow })
    }
}

impl Cause {
    /// Writes that one gate refuses, and that nobody makes again.
    pub(crate) fn abandoned(first: Block, others: Vec<Block>, doubts: Vec<Doubt>) -> Self {
        let way = vec![
            Step { fact: Fact::Admitted(first.write.clone()), blocks: Vec::new() },
            Step { fact: Fact::Passes(first.write.clone(), first.gate), blocks: vec![first.clone()] },
        ];
        Self {
            kind: CauseKind::Abandoned,
            is_certain: doubts.is_empty(),
            doubts,
            is_mild: false,
            way,
            needed: Needed::OwnPod,
            backends: Vec::new(),
            workloads: Vec::new(),
            blocks: vec![first.clone()],
            entangled: Vec::new(),
            cuts: vec![[first].into_iter().chain(others).collect()],
        }
    }

    /// The object that a person would put into an empty cluster to end it.
    pub fn seed(&self, cluster: &Cluster) -> Option<&ObjectId> {
        match self.doubts.first()? {
            Doubt::Maker(id) | Doubt::Bootstrap(id) if !cluster.is_depended_on(id) => Some(id),
            _ => None,
        }
    }

    /// Whether it may be no cause at all, so that nothing is edited for it.
    pub fn rests_on_guess(&self) -> bool {
        self.guesses().next().is_some()
    }

    /// The guesses that it rests on.
    pub fn guesses(&self) -> impl Iterator<Item = &Guess> {
        self.doubts
            .iter()
            .filter_map(|doubt| if let Doubt::Guess(guess) = doubt { Some(&**guess) } else { None })
    }

    /// The workload whose pod gets no place, and why, if that is the cause.
    pub fn shortage(&self) -> Option<(WorkloadId, &Shortage)> {
        if let Fact::Room(id, shortage) = &self.way.last()?.fact { Some((*id, shortage)) } else { None }
    }

    /// The dependencies on its way.
    pub fn dependencies(&self) -> impl DoubleEndedIterator<Item = DependencyId> {
        self.way.iter().filter_map(|step| if let Fact::Has(id) = step.fact { Some(id) } else { None })
    }

    /// The blocks on its way, and then those of its cuts.
    pub fn all_blocks(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().chain(self.cuts.iter().flatten())
    }
}

impl Fallout {
    pub(super) fn new<'a>(state: Rc<State>, false_facts: impl Iterator<Item = &'a Fact>) -> Self {
        let mut fallout = Self { state: Some(state), ..Self::default() };
        for fact in false_facts {
            match fact {
                Fact::Serves(backend) => _ = fallout.backends.insert(*backend),
                Fact::Pod(workload, PodState::Started) => _ = fallout.workloads.insert(*workload),
                _ => {}
            }
        }
        fallout
    }

    /// Whether `backend` does not serve.
    pub fn is_down(&self, backend: BackendId) -> bool {
        self.backends.contains(&backend)
    }

    /// Whether something on the way of `cause` stays down.
    pub(crate) fn includes_part_of(&self, cause: &Cause) -> bool {
        cause.backends.iter().any(|id| self.is_down(*id))
            || cause.workloads.iter().any(|id| self.workloads.contains(id))
    }
}
