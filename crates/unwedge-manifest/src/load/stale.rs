//! A controller reconciles again once another stage has applied the variables, values or source that it refers to.
//! So a plan that was made without them is stale, and what came of it is taken back.

use std::collections::{BTreeMap, BTreeSet};

use unwedge_core::model::ObjectId;

use super::loader::Loader;
use super::records::{Outcome, Subject};
use crate::installer::references::References;

impl Loader {
    /// The subjects whose references would now find something else, unless one of the others has produced them.
    pub(super) fn stale_subjects(&self) -> Vec<Subject> {
        if self.outcomes.values().all(|outcome| outcome.lookups.is_empty()) {
            return Vec::new();
        }
        let references = References::among(&self.found.documents);
        let is_stale = |outcome: &&Outcome| outcome.lookups.iter().any(|it| references.has_changed(it));
        let mut stale: Vec<&Outcome> = self.outcomes.values().filter(is_stale).collect();
        let produced = self.produced_by(stale.clone());
        stale.retain(|outcome| !produced.contains(&outcome.subject.id));
        stale.sort_by_key(|outcome| outcome.batches.start);
        stale.into_iter().map(|outcome| outcome.subject.clone()).collect()
    }

    /// Forgets all that came of `subjects`, and of the subjects that they have produced in turn.
    pub(super) fn take_back(&mut self, subjects: &[Subject]) {
        let mut ids = self.produced_by(subjects.iter().filter_map(|it| self.outcomes.get(&it.id)).collect());
        ids.extend(subjects.iter().map(|subject| subject.id.clone()));
        let outcomes = ids.iter().filter_map(|id| self.outcomes.remove(id));
        let batches: BTreeSet<usize> = outcomes.flat_map(|outcome| outcome.batches).collect();
        self.forget_batches(&batches);
        self.found.orders.retain(|batch, _| !batches.contains(batch));
        self.namespaces.retain(|(subject, _)| !ids.contains(&subject.id));
    }

    fn produced_by<'a>(&'a self, mut pending: Vec<&'a Outcome>) -> BTreeSet<ObjectId> {
        let mut by_batch: BTreeMap<usize, Vec<&Outcome>> = BTreeMap::new();
        for outcome in self.outcomes.values() {
            by_batch.entry(outcome.subject.batch.number).or_default().push(outcome);
        }
        let mut produced = BTreeSet::new();
        while let Some(parent) = pending.pop() {
            for child in parent.batches.clone().filter_map(|batch| by_batch.remove(&batch)).flatten() {
                produced.insert(child.subject.id.clone());
                pending.push(child);
            }
        }
        produced
    }
}
