//! Why something does not come back.

use std::rc::Rc;

use super::{Fallout, Link, Write};
use crate::admission::{Outcome, Request};
use crate::cluster::{BackendId, Gate, WorkloadId};
use crate::model::ObjectId;
use crate::profile::Capability;
use crate::value::Text;

/// The shape of a root cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CauseKind {
    /// Facts that need each other.
    Cycle,
    /// The API server refuses a write by itself.
    Refusal,
    /// Nobody makes this pod again.
    BarePod(WorkloadId),
    /// A backend is gone for good: it is being uninstalled, or a live cluster does not have it.
    Gone,
    /// The input does not say.
    Doubt,
}

/// What a chain leads through, besides a backend's own pod and endpoints.
#[derive(Clone, Debug, PartialEq)]
pub enum Through {
    /// Nothing else.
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
    pub slow: bool,
}

/// One reason why something does not come back.
#[derive(Clone, Debug)]
pub struct Cause {
    /// Its shape.
    pub kind: CauseKind,
    /// What it depends on; empty if it is certain.
    pub doubts: Vec<Text>,
    /// The shortest way to it, in words.
    pub chain: Vec<Link>,
    /// What that way leads through.
    pub through: Through,
    /// The backends on that way.
    pub backends: Vec<BackendId>,
    /// The workloads on that way.
    pub workloads: Vec<WorkloadId>,
    /// The blocks on that way.
    pub blocks: Vec<Block>,
    /// The places at which it can be broken: lifting all blocks of any one entry ends it.
    pub cuts: Vec<Vec<Block>>,
}

impl Cause {
    /// The blocks on its way, and then those of its cuts.
    pub fn all_blocks(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().chain(self.cuts.iter().flatten())
    }
}

/// What came of one phase.
#[derive(Clone, Debug, Default)]
pub struct Attempt {
    /// Why something does not come back; if any cause is certain, only the certain ones.
    pub causes: Vec<Cause>,
    /// What stays down.
    pub fallout: Fallout,
}
