//! The nodes of the graph.

use crate::cluster::{BackendId, Gate, NodeState, PodState, WorkloadId};
use crate::model::Stage;
use crate::profile::Capability;

/// Something that is true in a healthy cluster. Writes, objects and doubts are given by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fact {
    /// The API server's calls to a backend succeed.
    Serves(BackendId),
    /// Some workload behind a backend has a pod that is reported on.
    HasPod(BackendId),
    /// That pod's address is published.
    Published(BackendId),
    /// A backend has a valid certificate that the API server trusts.
    Certified(BackendId),
    /// A workload's pod has come this far.
    Pod(WorkloadId, PodState),
    /// kube-controller-manager leads, and its controllers have their tokens.
    Controllers,
    /// kube-scheduler leads.
    Scheduler,
    /// A node has come this far.
    Node(NodeState),
    /// The cluster has this capability.
    Provided(Capability),
    /// An object exists.
    Exists(usize),
    /// An object exists, or a workload turns out to start without it.
    Perhaps(WorkloadId, usize),
    /// An installer has finished this wave.
    Wave(usize),
    /// A write gets past all of admission.
    Admitted(usize),
    /// A write gets past one gate.
    Passes(usize, Gate),
    /// The calls that a write leaves hanging end before its maker gives up.
    InTime(usize),
    /// True in the best reading, false in the worst.
    Doubt(usize),
}

/// A call to a fail-open webhook, which costs its timeout while the backend hangs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Call {
    pub gate: Gate,
    pub stage: Stage,
    pub seconds: u32,
    pub certain: bool,
}

/// How a fact follows from the facts that it needs.
#[derive(Debug)]
pub(super) enum Rule {
    All,
    /// With nothing to choose from, the fact never holds.
    Any,
    /// The calls, one for each needed backend, take less than this many seconds.
    Within(u32, Vec<Call>),
}

impl Call {
    /// Mutating calls are made one after another, validating ones all at once.
    pub(super) fn total<'a>(calls: impl Iterator<Item = &'a Call> + Clone) -> u32 {
        let of = |stage| calls.clone().filter(move |call| call.stage == stage).map(|call| call.seconds);
        of(Stage::Mutating).sum::<u32>() + of(Stage::Validating).max().unwrap_or(0)
    }
}
