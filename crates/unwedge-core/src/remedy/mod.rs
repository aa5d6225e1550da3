//! One planner for `fix`, `rescue` and `register`: it proposes typed remedies, and keeps those that the analysis
//! confirms. The caller's [`Goal`] says which it allows.
//!
//! Each round analyses the input, takes what is blocked, and lifts it with the remedy that gives up least.
//! When all recovers, remedies that turn out not to be needed are dropped.

mod change;
mod condition;
mod disruption;
mod exception;
mod exemption;
mod fail_open;
mod goal;
mod kind;
mod label;
mod program;
mod propose;
mod protect;
mod reorder;
mod round;
mod search;
mod startup;
#[cfg(test)]
mod tests;

pub use change::{Change, apply};
pub use condition::{ExemptWrite, Exemption};
pub use exemption::skipping;
pub use goal::Goal;
pub use kind::{Part, Remedy, SettingPlace, Strategy};
pub(crate) use search::{Advice, Focus, Solution, solve};

use crate::cluster::{Cluster, GateName};
use crate::graph::{Block, Cause, CauseKind};
use crate::model::{ObjectId, Operation};
use crate::value::Text;

/// A remedy, what it comes to in manifests, and what it is for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Proposal {
    pub remedy: Remedy,
    pub changes: Vec<Change>,
    pub concerns: Vec<Concern>,
    /// The value of the program's Helm chart with a like effect, if its profile knows one.
    pub helm_value: Option<Text>,
}

/// Something in the way, named so that it is the same in every version of a cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Concern {
    /// A gate blocks this operation on this resource in this namespace.
    Write(GateName, Operation, Text, Text),
    /// A disruption budget, a NetworkPolicy, a workload that waits, or a Namespace that comes too late.
    Object(ObjectId),
}

impl Proposal {
    fn new(remedy: Remedy, changes: Vec<Change>, concerns: impl IntoIterator<Item = Concern>) -> Self {
        Self { remedy, changes, concerns: concerns.into_iter().collect(), helm_value: None }
    }
}

impl Concern {
    pub fn of_block(cluster: &Cluster, Block { gate, request, .. }: &Block) -> Self {
        Self::Write(
            cluster.name_of(*gate),
            request.operation,
            request.full_resource(),
            request.namespace.clone(),
        )
    }

    pub fn of_cause<'a>(cluster: &'a Cluster, cause: &'a Cause) -> impl Iterator<Item = Self> + 'a {
        let budgets =
            if let CauseKind::Budget(id) = cause.kind { cluster[id].budgets.as_slice() } else { &[] };
        let budgets = budgets.iter().map(|id| Self::Object(cluster[*id].object.id.clone()));
        let policy = if let CauseKind::Unreachable(id) = cause.kind {
            cluster[id].barrier.as_ref().and_then(|it| it.policy.as_ref())
        } else {
            None
        };
        let waiting =
            cause.workloads.iter().filter(|_| cause.blocks.is_empty()).map(|id| &cluster[*id].object.id);
        let objects = waiting
            .filter(|_| !matches!(cause.kind, CauseKind::Budget(_)))
            .chain(policy.map(|site| &site.object));
        cause
            .all_blocks()
            .map(|block| Self::of_block(cluster, block))
            .chain(budgets)
            .chain(objects.cloned().map(Self::Object))
    }

    pub fn gate(&self) -> Option<&GateName> {
        if let Self::Write(gate, ..) = self { Some(gate) } else { None }
    }
}
