//! How an installer puts an input into a cluster: in steps, with a wait after each.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::ObjectId;

/// Writes that an installer makes in one go. The next step begins once they are in, and the wait is over.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// The writes, in order.
    pub operations: Vec<Operation>,
    /// The workloads that then have to be rolled out, and the Jobs that have to complete.
    pub awaits: BTreeSet<ObjectId>,
}

/// What an installer does with one object. It repeats what admission refuses.
#[derive(Clone, Debug)]
pub enum Operation {
    /// Creates it, or patches it if it exists.
    Apply(Value),
    /// The same, but given up if admission refuses it, as is a write of Velero's. No further step follows then.
    ApplyOnce(Value),
    /// Deletes it if it exists, and creates it, as Helm and Argo CD do with a hook.
    Recreate(Value),
    /// Deletes it, and leaves its dependents to the garbage collector.
    Delete(Value),
}

impl Operation {
    /// The object in question.
    pub fn object(&self) -> &Value {
        let (Self::Apply(object) | Self::ApplyOnce(object) | Self::Recreate(object) | Self::Delete(object)) =
            self;
        object
    }
}
