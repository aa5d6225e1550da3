//! What admission makes of a workload's pods, so that the readers see the pod that really runs.

use std::rc::Rc;

use super::{Basis, Cluster, Gate, Workload, WorkloadId};
use crate::model::{PodTemplate, merge_key};
use crate::value::{Path, Value};

/// What one gate changes in a workload's pods.
#[derive(Clone, Debug)]
pub struct PodMutation {
    /// The policy or rule that does it.
    pub gate: Gate,
    /// The fields of the pod that it sets.
    pub fields: Vec<Path>,
}

/// The pods on which a dependency holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Given {
    /// All of them.
    Always,
    /// Those that this gate has changed.
    MutatedBy(Gate),
    /// Those that were made while this gate did not act.
    MissedBy(Gate),
}

impl Workload {
    /// The workload as its controller sends its pods to admission.
    pub(crate) fn as_submitted(&self) -> &Self {
        self.submitted.as_deref().unwrap_or(self)
    }

    /// Its pod template before any gate has changed it.
    pub(crate) fn written_template(&self) -> &Value {
        self.object.body.at(&PodTemplate::path_in(&self.object.id.kind))
    }

    /// The gate that has set `field` of its pods.
    pub(crate) fn mutator_of(&self, field: &Path) -> Option<Gate> {
        let sets = |mutation: &&PodMutation| mutation.fields.iter().any(|set| field.0.starts_with(&set.0));
        self.mutations.iter().rfind(sets).map(|mutation| mutation.gate)
    }
}

impl Cluster {
    /// Why a gate is believed to change a pod.
    pub(crate) fn basis_of_mutator(&self, gate: Gate) -> Basis {
        if let Gate::Rule(id) = gate { self[id].basis.clone() } else { Basis::Stated }
    }

    /// `workload` with another pod template; none if no server would take that.
    pub(crate) fn with_template(&self, workload: &Workload, body: &Value) -> Option<Workload> {
        let template = workload.template.with_body(body, &workload.object.id)?;
        let mut changed = workload.with_template(template);
        changed.pod_spec = self.pod_spec_under(&changed, self.limit_ranges(&workload.object.id.namespace));
        Some(changed)
    }

    /// Takes in what gates make of a workload: of the template in its object, and then of each pod.
    pub(crate) fn mutate(
        &mut self,
        id: WorkloadId,
        [stored, admitted]: [Value; 2],
        mutations: Vec<PodMutation>,
    ) {
        let Some(submitted) = self.with_template(&self[id], &stored) else { return };
        let Some(running) = self.with_template(&submitted, &admitted) else { return };
        self.workloads[id] = Workload { submitted: Some(Rc::new(submitted)), mutations, ..running };
    }
}

impl PodTemplate {
    /// This template with the changes that turned the pod `before` into `after`, and the fields that those are at.
    ///
    /// What the server adds to every pod stays out. Its own containers keep their places, so that a finding can point at them.
    pub(crate) fn following(body: &Value, before: &Value, after: &Value) -> (Value, Vec<Path>) {
        let mut fields = Vec::new();
        let changed = ["metadata.labels", "metadata.annotations", "spec"].map(Path::of).iter().fold(
            body.clone(),
            |body, path| {
                body.with_at(path, carried(body.at(path), before.at(path), after.at(path), path, &mut fields))
            },
        );
        (changed, fields)
    }
}

fn carried(written: &Value, before: &Value, after: &Value, path: &Path, fields: &mut Vec<Path>) -> Value {
    match after {
        _ if before == after => written.clone(),
        Value::Map(entries) if matches!(before, Value::Map(_)) => {
            let dropped = before.entries().iter().filter(|(key, _)| after.get(key).is_none());
            entries.iter().chain(dropped).fold(written.clone(), |map, (key, _)| {
                let key = key.as_str();
                if before[key] == after[key] {
                    return map;
                }
                map.with(key, carried(&written[key], &before[key], &after[key], &path.key(key), fields))
            })
        }
        Value::List(items) if let Some(key) = merge_key(path).filter(|key| !key.is_empty()) => {
            let like =
                |list: &'_ Value, item: &Value| list.items().iter().position(|it| it[key] == item[key]);
            let is_own = |item: &&Value| like(written, item).is_some();
            let mut kept: Vec<&Value> =
                items.iter().filter(|it| is_own(it) || like(before, it).is_none()).collect();
            // Only the order of init containers matters.
            if path.last_key() != Some("initContainers") {
                kept.sort_by_key(|item| like(written, item).unwrap_or(usize::MAX));
            }
            let each = kept.into_iter().enumerate().map(|(at, item)| {
                let [own, old] = [written, before]
                    .map(|list| like(list, item).map_or(&Value::Null, |at| &list.items()[at]));
                carried(own, old, item, &path.index(at), fields)
            });
            each.collect()
        }
        _ => {
            fields.push(path.clone());
            after.known_part()
        }
    }
}
