//! Applying and deleting objects.

use indexmap::IndexMap;

use super::{Aftermath, Retry, Run};
use crate::admission::Outcome;
use crate::graph::{Block, Cause, Reading};
use crate::model::ObjectId;
use crate::needs::{Doubt, Fact};
use crate::state::{Action, Awaited, Pending, Pods, Stored};
use crate::write::{Write, default_objects};

impl Run<'_> {
    pub(super) fn write(&mut self, action: Action, id: ObjectId) {
        match action {
            Action::Apply => self.apply(id, true),
            Action::Recreate => {
                let cluster = &self.engine.cluster;
                let versions =
                    cluster.workload(&id).into_iter().flat_map(|it| [Some(it), cluster[it].predecessor]);
                for version in versions.flatten() {
                    self.state.set_pods(version, Pods::default());
                }
                self.state.store(id.clone(), Stored::Absent);
                self.apply(id, true);
            }
            Action::Repeat => {
                if let block @ Some(_) = self.refusal(vec![Fact::repetition(&id)]) {
                    self.aftermath.retries.push(Retry { object: id.clone(), block, definition: None });
                    self.state.progress.unrepeated.insert(id);
                }
            }
            Action::Delete => self.delete(id),
        }
    }

    /// Says whether all that was refused gets through in the end.
    pub(super) fn finish_writes(&mut self, on_failure: Option<Write>) -> bool {
        let progress = &self.state.progress;
        if self.refused.is_empty() && progress.undeleted.is_empty() && progress.unrepeated.is_empty() {
            return true;
        }
        self.abandon_if_refused(Vec::from_iter(on_failure.map(Fact::from)));
        self.settle(&Awaited::default(), &[])
    }

    /// Says whether `id` gets through in the end. What else was refused may still wait for objects that come later.
    pub(super) fn finish_write(&mut self, id: &ObjectId, on_failure: Option<Write>) -> bool {
        let others: Vec<ObjectId> = self.refused.extract_if(.., |other| other != id).collect();
        let unrepeated = std::mem::take(&mut self.state.progress.unrepeated);
        let gets_through = self.finish_writes(on_failure);
        (self.refused, self.state.progress.unrepeated) = (others, unrepeated);
        gets_through
    }

    /// The first gate that refuses one of the writes among `facts` at this moment, or may.
    pub(super) fn refusal(&self, facts: Vec<Fact>) -> Option<Block> {
        self.engine.blocks_now(&self.state, facts, Reading::Worst).next()
    }

    pub(super) fn apply(&mut self, id: ObjectId, is_repeated: bool) {
        let engine = self.engine;
        if self.state.stored(&engine.cluster, &id) >= Stored::Shipped {
            self.state.pending.remove(&id);
            return;
        }
        self.state.pending.insert(id.clone(), Pending::Due);
        let needs = engine.needs(&self.state);
        let facts = needs.of(&needs.applied(&id)).facts;
        let Some(unmet) = facts.iter().find(|fact| !engine.holds_now(&self.state, fact, Reading::Worst))
        else {
            return self.store(id);
        };
        match self.refusal(vec![unmet.clone()]) {
            Some(_) if !is_repeated => self.abandon_if_refused(facts),
            block => self.aftermath.retries.push(Retry { object: id.clone(), block, definition: None }),
        }
        self.refused.push(id);
    }

    pub(super) fn store(&mut self, id: ObjectId) {
        let engine = self.engine;
        // An update leaves alone what a program has written.
        let is_created = self.state.stored(&engine.cluster, &id) == Stored::Absent;
        let defaults = (is_created && id.is_core("Namespace")).then(|| default_objects(&id.name));
        if self.state.is_upgrade() {
            self.state.unreconciled.insert(id.clone());
        }
        self.state.store(id, if is_created { Stored::Shipped } else { Stored::Current });
        for default in defaults.into_iter().flatten() {
            if engine.can_happen_now(&self.state, &Fact::exists(default.clone()), Reading::Worst) {
                self.state.store(default, Stored::Current);
            }
        }
    }

    fn delete(&mut self, id: ObjectId) {
        match self.refusal(vec![Fact::deletion(&id)]) {
            None => self.remove(id),
            block => {
                self.aftermath.retries.push(Retry { object: id.clone(), block, definition: None });
                self.state.progress.undeleted.insert(id);
            }
        }
    }

    pub(super) fn remove(&mut self, id: ObjectId) {
        self.state.unreconciled.insert(id.clone());
        self.state.store(id, Stored::Absent);
    }

    pub(super) fn abandon_if_refused(&mut self, facts: Vec<Fact>) {
        let certain = self.engine.blocks_now(&self.state, facts.clone(), Reading::Best).next();
        let refusal = certain.map(|block| (block, true)).or_else(|| Some((self.refusal(facts)?, false)));
        self.abandoned.extend(refusal);
    }

    /// A write that is never made again is a cause of its own, unless something else ends the run anyway.
    pub(super) fn finish(mut self) -> Aftermath {
        let cluster = &self.engine.cluster;
        let mut groups: IndexMap<_, Vec<Block>> = IndexMap::new();
        if !self.aftermath.causes.iter().any(|cause| cause.is_certain) {
            for (block, is_certain) in self.abandoned {
                groups
                    .entry((cluster.backend_of(block.gate).ok_or(block.gate), is_certain))
                    .or_default()
                    .push(block);
            }
        }
        for ((backend, is_certain), mut blocks) in groups {
            let first = blocks.remove(0);
            let doubt = match &first.outcome {
                _ if is_certain => None,
                Outcome::Unknown { what, .. } => Some(Doubt::Value(what.clone(), first.gate)),
                _ => backend
                    .ok()
                    .map(|id| cluster.scaled_to_zero(id).map_or(Doubt::Backend(id), Doubt::ScaledUp)),
            };
            self.aftermath.causes.push(Cause::abandoned(first, blocks, doubt.into_iter().collect()));
        }
        self.aftermath
    }
}
