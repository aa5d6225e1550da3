//! Recovery as an AND/OR graph: facts that need other facts.
//!
//! A [`Phase`] says which facts still hold. [`Recovery::attempt`] grows the graph down from what has to
//! come back, takes the least fixpoint for the best and the worst reading of what is unknown, and
//! explains what stays false. A new kind of deadlock is a new edge in `needs`.

mod address;
mod blame;
mod bystander;
mod cause;
mod chain;
mod fact;
mod fallout;
mod graph;
mod meetings;
mod needs;
mod phase;
mod pod;
mod pod_spec;
mod search;
mod stored;
mod write;

use std::cell::{OnceCell, RefCell};
use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

pub use cause::{Attempt, Block, Cause, CauseKind, Through};
pub use chain::Link;
pub(crate) use fact::Fact;
pub use fallout::Fallout;
pub(crate) use needs::default_object_controller;
pub use needs::default_objects;
pub(crate) use phase::{Install, Phase, Pods, Wave};
pub(crate) use stored::ROOT_CA;
pub use write::{Actor, ObjectWrite, PodStep, Write};

use crate::cluster::{Cluster, Gate};
use crate::model::ObjectId;
use crate::value::Text;

/// Gives each distinct value a number, which keeps facts small.
struct Numbered<T>(RefCell<IndexSet<T, FxBuildHasher>>);

impl<T: Clone + Eq + Hash> Numbered<T> {
    fn new() -> Self {
        Self(RefCell::default())
    }

    fn number(&self, value: T) -> usize {
        self.0.borrow_mut().insert_full(value).0
    }

    fn value(&self, number: usize) -> T {
        self.0.borrow()[number].clone()
    }
}

/// Asks what comes back in one cluster, and remembers what admission answered.
pub struct Recovery<'a> {
    /// The cluster.
    pub cluster: &'a Cluster,
    writes: Numbered<Write>,
    objects: Numbered<ObjectId>,
    doubts: Numbered<Text>,
    answers: meetings::Answers,
    screening: OnceCell<bystander::Screening>,
}

impl<'a> Recovery<'a> {
    /// Starts with nothing asked yet.
    pub fn new(cluster: &'a Cluster) -> Self {
        Self {
            cluster,
            writes: Numbered::new(),
            objects: Numbered::new(),
            doubts: Numbered::new(),
            answers: meetings::Answers::default(),
            screening: OnceCell::new(),
        }
    }

    pub(crate) fn admitted(&self, write: Write) -> Fact {
        Fact::Admitted(self.writes.number(write))
    }

    pub(crate) fn exists(&self, id: ObjectId) -> Fact {
        Fact::Exists(self.objects.number(id))
    }

    pub(crate) fn doubt(&self, what: impl Into<Text>) -> Fact {
        Fact::Doubt(self.doubts.number(what.into()))
    }

    /// Whether a call to `gate` that fails refuses the write.
    pub(crate) fn fails_closed(&self, gate: Gate) -> bool {
        match gate {
            Gate::Webhook(at) => self.cluster.webhooks[at].spec.fails_closed,
            Gate::Policy(_) | Gate::Conversion(_) => true,
        }
    }
}
