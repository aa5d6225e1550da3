//! What a rescue tells while it runs, and afterwards.

use std::path::PathBuf;
use std::time::Duration;

use unwedge_core::model::ObjectId;

use super::{Cut, Owner};
use crate::{Error, View};

/// One piece of progress.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The originals are in this file.
    Recorded(PathBuf),
    /// A cut is in place; this is its summary.
    Cut(String),
    /// Somebody undid a cut on this object, and it was made again.
    Reverted(ObjectId, Option<Owner>),
    /// A person has to apply this object again.
    Lost(ObjectId),
    /// What is being waited for now.
    Waiting(String),
    /// An object is as it was.
    Restored(ObjectId),
    /// The deadlock is over, and all has been put back.
    Freed,
    /// Something failed that the rescue can do without, or tries again.
    Trouble(String),
}

/// Why a rescue stopped.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// There was nothing to cut.
    NotNeeded,
    /// The backends serve.
    Recovered,
    /// The cycle is broken, but a backend is down for a reason of its own. Only an unattended rescue ends so.
    Unblocked,
    /// The time is up, which for `--open` is the plan.
    TimedOut,
    /// It was told to stop.
    Interrupted,
    /// A cut could not be made.
    Failed(String),
}

/// What came of a rescue.
#[derive(Debug)]
pub struct Outcome {
    /// Why it stopped.
    pub ending: Ending,
    /// The cuts that it made.
    pub cuts: Vec<Cut>,
    /// From the first cut until all was put back.
    pub open_for: Duration,
    /// Objects made meanwhile that a loosened webhook or policy may not have seen.
    pub unchecked: Vec<ObjectId>,
    /// Why something could not be put back; if so, `unwedge restore` has to finish.
    pub unrestored: Vec<Error>,
    /// The cluster afterwards.
    pub view: View,
}

impl Outcome {
    /// Of a rescue that wrote nothing.
    pub(super) fn untouched(ending: Ending, view: View) -> Self {
        Self {
            ending,
            cuts: Vec::new(),
            open_for: Duration::ZERO,
            unchecked: Vec::new(),
            unrestored: Vec::new(),
            view,
        }
    }
}
