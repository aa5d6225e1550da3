//! An exception from a backend's rule, in its engine's own terms. A denial is somebody's decision, so only the pods that
//! recovery needs get one.

use indexmap::IndexSet;

use super::propose::Problem;
use super::{Change, Proposal, Remedy};
use crate::admission::Outcome;
use crate::cluster::{ExceptionEdit, Gate, WorkloadId};
use crate::graph::Block;
use crate::write::Write;

impl Problem<'_> {
    pub fn except_workloads(&self) -> Option<Proposal> {
        let Gate::Rule(id) = self.gate else { return None };
        let (cluster, rule) = (self.cluster, &self.cluster[id]);
        let policy = cluster.applied.get(&rule.policy.id)?;
        let workload_of = |block: &&Block| match &block.write {
            _ if !matches!(block.outcome, Outcome::Rejected(_)) => None,
            Write::Object(write) => cluster.workload(&write.id),
            write => write.pod_of(),
        };
        let is_needed = |id: &WorkloadId| {
            let namespace = &cluster[*id].object.id.namespace;
            cluster[*id].is_essential && self.goal.namespaces.as_ref().is_none_or(|it| it.contains(namespace))
        };
        let workloads: IndexSet<WorkloadId> =
            self.blocks.iter().filter_map(workload_of).filter(is_needed).collect();
        let (mut changes, mut covers) = (Vec::new(), IndexSet::new());
        for exception in workloads.iter().filter_map(|id| rule.logic.exception(rule, &cluster[*id])) {
            let change = match exception.edit {
                ExceptionEdit::Item(path, value) => Change::append(policy, path, value),
                ExceptionEdit::Object(object, value) => Change::Add { object, value },
            };
            if covers.insert(exception.covers) {
                changes.push(change);
            }
        }
        let remedy = Remedy::ExceptPods { gate: self.name(), pods: covers.into_iter().collect() };
        (!changes.is_empty()).then(|| self.proposal(remedy, changes))
    }
}
