//! A cluster at one moment: which version of each object is stored, and how many pods of each workload are ready.
//!
//! A state is where it started, and what has changed since. So one lost pod in a large cluster is a small state.

mod observed;
mod order;
mod pods;
mod stored;

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

pub use order::{Action, Awaited, Departure, EarlyLookup, Milestone};
pub(crate) use order::{Course, Order, Progress, SYNC_WAVE, Turn, Wait};
pub(crate) use pods::{Pods, Removal};
pub(crate) use stored::{Pending, Stored};

use crate::cluster::{BackendId, Cluster, NodeState, PodState, Shortage, WorkloadId};
use crate::model::ObjectId;
use crate::profile::Capability;

/// Where a state starts.
#[derive(Clone, Debug)]
enum Start {
    /// The input is running.
    Healthy,
    /// What an upgrade replaces is running.
    Previous,
    /// The input is not there yet; or only this part of it is not.
    Empty { part: Option<Rc<FxHashSet<ObjectId>>>, has_namespaces: bool },
}

/// How far kube-controller-manager or kube-scheduler has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Leader {
    /// It has to take its lease.
    Candidate,
    /// It has to renew it.
    Renewing,
    /// It holds its lease, and its controllers may still lack their tokens.
    Elected,
    /// It does its work.
    Working,
}

/// What becomes of a call to a backend that is down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Calls {
    /// It is refused at once.
    Fail,
    /// It hangs until its timeout.
    Hang,
    /// It hangs for as long as the dead pod is among the endpoints.
    HangWhileListed,
}

/// What an installer waits for before it goes on.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wave {
    /// The objects that it has to apply again.
    pub refused: Vec<ObjectId>,
    pub awaited: Awaited,
}

/// A cluster at one moment.
#[derive(Clone, Debug)]
pub(crate) struct State {
    start: Start,
    objects: FxHashMap<ObjectId, Stored>,
    pods: FxHashMap<WorkloadId, Pods>,
    /// Whether every pod that was there at the start is gone.
    has_lost_pods: bool,
    pub nodes: NodeState,
    pub controller_manager: Leader,
    pub scheduler: Leader,
    pub calls: Calls,
    /// The objects that somebody is going to apply.
    pub pending: FxHashMap<ObjectId, Pending>,
    pub wave: Wave,
    pub progress: Progress,
    /// The objects that have been written, and that controllers have not acted on yet.
    pub unreconciled: IndexSet<ObjectId>,
    /// The new claims that an installer has seen bound.
    pub bound_claims: FxHashSet<ObjectId>,
    /// The backends whose endpoints do not show their running pods.
    pub unpublished: FxHashSet<BackendId>,
    /// The backends whose certificate has to be issued again.
    pub expired: FxHashSet<BackendId>,
    /// The workloads of which a drain or a rollout waits for a pod that gets no place.
    pub shortages: Rc<FxHashMap<WorkloadId, Rc<Shortage>>>,
    /// The workloads whose pods on a node that is drained all run without being ready.
    pub with_only_unready_pods: FxHashSet<WorkloadId>,
    /// The workloads that get no pod, whatever admission says.
    pub workloads_held_down: FxHashSet<WorkloadId>,
    /// The backends that do not answer, whatever their pods do.
    pub backends_held_down: FxHashSet<BackendId>,
}

impl State {
    /// The input is running, and what its pods mount exists.
    pub fn healthy() -> Self {
        Self {
            start: Start::Healthy,
            objects: FxHashMap::default(),
            pods: FxHashMap::default(),
            has_lost_pods: false,
            nodes: NodeState::Schedulable,
            controller_manager: Leader::Working,
            scheduler: Leader::Working,
            calls: Calls::Fail,
            pending: FxHashMap::default(),
            wave: Wave::default(),
            progress: Progress::default(),
            unreconciled: IndexSet::new(),
            bound_claims: FxHashSet::default(),
            unpublished: FxHashSet::default(),
            expired: FxHashSet::default(),
            shortages: Rc::default(),
            with_only_unready_pods: FxHashSet::default(),
            workloads_held_down: FxHashSet::default(),
            backends_held_down: FxHashSet::default(),
        }
    }

    /// What the input replaces is running.
    pub fn before_upgrade() -> Self {
        Self { start: Start::Previous, ..Self::healthy() }
    }

    /// The platform is running, and the input is not there yet. With `part`, all the rest of it is.
    pub fn before_install(cluster: &Cluster, part: Option<FxHashSet<ObjectId>>) -> Self {
        let start = Start::Empty { part: part.map(Rc::new), has_namespaces: true };
        let state = Self { start, ..Self::healthy() };
        let mut network = cluster.providers(Capability::Network).iter();
        let has_network = network.all(|id| state.pods(cluster, *id).progress >= PodState::Started);
        Self { nodes: if has_network { NodeState::Schedulable } else { NodeState::Registered }, ..state }
    }

    /// Of the input only the webhook configurations are there, as the running programs left them.
    pub fn before_reinstall(cluster: &Cluster) -> Self {
        let mut state = Self { start: Start::Empty { part: None, has_namespaces: false }, ..Self::healthy() };
        for (_, webhook) in cluster.running_webhooks() {
            state.store(webhook.configuration.id.clone(), Stored::Current);
        }
        state
    }

    pub fn is_upgrade(&self) -> bool {
        matches!(self.start, Start::Previous)
    }
}
