//! Remedies that take writes out of a gate's sight. None rests on an object's label, which its author chooses.

use super::condition::Reach;
use super::propose::Problem;
use super::{Change, Exemption, Proposal, Remedy, Strategy};
use crate::admission::Outcome;
use crate::cluster::Gate;
use crate::map;
use crate::model::NAME_LABEL;
use crate::value::{Path, Text, Value};
use crate::write::{Actor, Write};

/// The API server's limit.
const MAX_CONDITIONS: usize = 64;

/// The entry of a `namespaceSelector`'s `matchExpressions` that leaves out these namespaces.
pub fn skipping<'a>(namespaces: impl IntoIterator<Item = &'a str>) -> Value {
    map! { "key" => NAME_LABEL, "operator" => "NotIn", "values" => namespaces.into_iter().collect::<Value>() }
}

impl Problem<'_> {
    pub fn guard_expression(&self) -> Option<Proposal> {
        let (object, _) = self.written()?;
        let (condition, expression) = self.blocks.iter().find_map(|block| match &block.outcome {
            Outcome::Rejected(rejection) => rejection.guarded(),
            _ => None,
        })?;
        let changes = vec![Change::set(object, condition.path.clone(), expression.as_str())];
        Some(self.proposal(Remedy::GuardExpression { gate: self.name(), expression }, changes))
    }

    /// A `matchConditions` entry for `written`, if it has room for one.
    pub fn new_condition(&self, written: &Value, expression: String) -> Option<Value> {
        let taken = written["matchConditions"].items();
        let mut names = (1..)
            .map(|n| if n == 1 { "unwedge-recovery".to_owned() } else { format!("unwedge-recovery-{n}") });
        let name = names.find(|name| taken.iter().all(|condition| condition["name"].str() != name))?;
        let has_room = self.cluster.version.has_match_conditions() && taken.len() < MAX_CONDITIONS;
        has_room.then(|| map! { "name" => name, "expression" => expression })
    }

    pub fn exempt_writes(&self) -> Option<Proposal> {
        let (object, path) = self.written()?;
        // A policy that works would refuse the neighbours of a pod that recovery needs, so a rescue spares that pod alone.
        let by_workload = !self.goal.lasting && matches!(self.gate, Gate::Policy(_));
        let reach = if by_workload { Reach::Workload } else { Reach::Namespace };
        let writes = Exemption::of(self.cluster, self.exemptible(), reach)?;
        let condition = self.new_condition(object.body.at(&path), writes.condition())?;
        let changes = vec![Change::append(object, path.key("matchConditions"), condition)];
        Some(self.proposal(Remedy::ExemptWrites { gate: self.name(), writes }, changes))
    }

    pub fn skip_namespaces(&self) -> Option<Proposal> {
        let mut namespaces = self.namespaces();
        // An application's namespace is not taken out of a gate's sight so that it can be deleted.
        namespaces.retain(|name| {
            !self.goal.lasting || self.cluster.is_essential_namespace(name) || !self.is_only_emptied(name)
        });
        if namespaces.is_empty() {
            return None;
        }
        let (object, selector) = match self.gate {
            Gate::Policy(id) => {
                (&*self.cluster[id].binding_object, Path::of("spec.matchResources.namespaceSelector"))
            }
            _ => self.written().map(|(object, path)| (object, path.key("namespaceSelector")))?,
        };
        // A webhook that watches only its own objects would be left with nothing, which is worse than failing open.
        let blocks_pods = self.blocks.iter().any(|it| matches!(it.write, Write::Pod(..)));
        if self.is_narrow() && !blocks_pods && self.goal.preferred != Some(Strategy::SkipNamespace) {
            return None;
        }
        let terms = selector.key("matchExpressions");
        let skips_by_name =
            |term: &Value| term["key"].str() == NAME_LABEL && term["operator"].str() == "NotIn";
        // The author's own list is what a chart has a value for.
        let own =
            object.body.at(&terms).items().iter().position(skips_by_name).filter(|_| self.goal.extends_terms);
        let names = namespaces.iter().map(Text::as_str);
        let mut changes: Vec<Change> = match own {
            Some(at) => {
                let values = terms.index(at).key("values");
                let new = names.filter(|name| !object.body.at(&values).items().contains(&(*name).into()));
                new.map(|name| Change::append(object, values.clone(), name)).collect()
            }
            None => vec![Change::append(object, terms, skipping(names))],
        };
        changes.extend(self.name_labels(&namespaces));
        let (unlabelled, is_forgeable) =
            (self.unlabelled(&namespaces), !self.cluster.version.sets_name_label());
        Some(self.proposal(
            Remedy::SkipNamespaces { gate: self.name(), namespaces, unlabelled, is_forgeable },
            changes,
        ))
    }

    /// Whether all that is blocked in a namespace is part of its deletion.
    fn is_only_emptied(&self, namespace: &str) -> bool {
        self.blocks.iter().filter(|block| block.request.namespace == namespace).all(|block| {
            matches!(&block.write, Write::Object(write) if write.finalizer.is_some())
                || block.write.actor(self.cluster) == Actor::NAMESPACE_CONTROLLER
        })
    }

    fn unlabelled(&self, namespaces: &[Text]) -> Vec<Text> {
        namespaces
            .iter()
            .filter(|name| self.cluster.namespace_labels(name).get(NAME_LABEL).is_none())
            .cloned()
            .collect()
    }

    /// Writes the name label where the server does not.
    pub fn name_labels(&self, namespaces: &[Text]) -> Vec<Change> {
        self.unlabelled(namespaces).iter().map(|name| self.label(name, NAME_LABEL, name)).collect()
    }
}
