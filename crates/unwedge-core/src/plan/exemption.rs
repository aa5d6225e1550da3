//! Edits that take writes out of a gate's sight. None goes by an object's label, which its author chooses.

use super::condition::describe;
use super::propose::Problem;
use super::{Change, Edit, Strategy};
use crate::admission::Outcome;
use crate::cluster::{Gate, Life};
use crate::map;
use crate::model::{NAME_LABEL, ObjectId, Operator, Selector};
use crate::recovery::Write;
use crate::value::{Path, Text, Value};

/// The API server's limit.
const MAX_CONDITIONS: usize = 64;

/// Labels of the platform have effects that no manifest shows, such as switching off Pod Security.
fn is_reserved(key: &str) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    ["kubernetes.io", "k8s.io", "openshift.io", "kubernetes.azure.com", "istio.io"]
        .iter()
        .any(|it| domain.ends_with(it))
        || key == "istio-injection"
}

impl Problem<'_> {
    pub fn guard_expression(&self) -> Option<Edit> {
        let (object, _) = self.written()?;
        let (condition, guarded) = self.blocks.iter().find_map(|block| match &block.outcome {
            Outcome::Rejected(rejection) => rejection.guarded(),
            _ => None,
        })?;
        let gives_up =
            "nothing that worked: requests that the error refused are now judged as if the field were empty"
                .to_owned();
        let changes = vec![Self::set(object, condition.path.clone(), guarded.as_str())];
        Some(self.edit(
            Strategy::GuardExpression,
            format!("guard the CEL expression of {}: {}", self.name(), guarded.replace('\n', " ")),
            gives_up,
            changes,
        ))
    }

    pub fn label_namespace(&self) -> Option<Edit> {
        let Gate::Webhook(at) = self.gate else { return None };
        let terms = &self.cluster.webhooks[at].spec.namespace_selector.terms;
        // The author's exclusion was meant for the backend's home; elsewhere a condition gives up less.
        let home = &self.cluster.backends[self.cluster.webhooks[at].backend?].service.namespace;
        let may_label = |namespace: &Text| {
            namespace == home
                || !self.cluster.version.has_match_conditions()
                || self.goal.preferred == Some(Strategy::LabelNamespace)
        };
        self.namespaces().into_iter().filter(may_label).find_map(|namespace| {
            let labels = self.cluster.namespace_labels(&namespace);
            terms.iter().filter(|term| term.excludes() && labels.get(&term.key).is_none()).find_map(|term| {
                let value: Text = match term.operator {
                    _ if term.key == NAME_LABEL => term.values.iter().find(|value| **value == namespace)?.clone(),
                    Operator::NotIn => term.values.first()?.clone(),
                    _ => self.label_on_pod(&term.key).unwrap_or("true").into(),
                };
                // Newer servers write the name label themselves, so every author who selects by it expects it.
                let harmless = term.key == NAME_LABEL || !(is_reserved(&term.key) || self.affects_others(at, &labels, &labels.with(&term.key, &value)));
                let summary = format!("label Namespace {namespace} {}={value}", term.key);
                let gives_up = format!("{} no longer sees anything in {namespace}, as its selector intends; whoever may write there can use that", self.name());
                harmless.then(|| self.edit(Strategy::LabelNamespace, summary, gives_up, vec![self.label(&namespace, &term.key, &value)]))
            })
        })
    }

    fn label_on_pod(&self, key: &str) -> Option<&str> {
        self.blocks.iter().find_map(|block| match block.write {
            Write::Pod(workload, _) => self.cluster.workloads[workload].template.labels()[key].as_str(),
            _ => None,
        })
    }

    /// Webhooks that one program registers under one name share their author's exclusion; all others must be unaffected.
    fn affects_others(&self, at: usize, before: &Value, after: &Value) -> bool {
        let own = &self.cluster.webhooks[at];
        let is_sibling = |other: &crate::cluster::Webhook| {
            let registered_together = own.life != Life::Always && other.life == own.life;
            other.backend == own.backend
                && (registered_together
                    || other.spec.name == own.spec.name
                    || (other.configuration.id.name == own.configuration.id.name
                        && other
                            .spec
                            .rules
                            .iter()
                            .all(|rule| rule.api_groups.iter().all(|group| group.contains('.')))))
        };
        let webhooks = self
            .cluster
            .running_webhooks()
            .filter(|(_, other)| !is_sibling(other))
            .map(|(_, it)| &it.spec.namespace_selector);
        let policies = self.cluster.policies.iter().flat_map(|it| {
            [&it.policy.constraints.namespace_selector, &it.binding.resources.namespace_selector]
        });
        webhooks
            .chain(policies)
            .any(|selector: &Selector| selector.matches(before) != selector.matches(after))
    }

    fn label(&self, namespace: &str, key: &str, value: &str) -> Change {
        let object = ObjectId::namespace(namespace);
        if self.cluster.applied.get(&object).is_some_and(|it| it.origin != crate::model::Origin::Edit) {
            return Change::Set { object, path: Path::of("metadata.labels").key(key), value: value.into() };
        }
        let metadata = map! { "name" => namespace, "labels" => map! { key => value } };
        Change::Add {
            object,
            value: map! { "apiVersion" => "v1", "kind" => "Namespace", "metadata" => metadata },
        }
    }

    /// A `matchConditions` entry that is false for what `test` picks.
    pub fn condition_against(&self, written: &Value, test: &str) -> Option<Value> {
        let taken = written["matchConditions"].items();
        let mut names = (1..)
            .map(|n| if n == 1 { "unwedge-recovery".to_owned() } else { format!("unwedge-recovery-{n}") });
        let name = names.find(|name| taken.iter().all(|condition| condition["name"].str() != name))?;
        let has_room = self.cluster.version.has_match_conditions() && taken.len() < MAX_CONDITIONS;
        has_room.then(|| map! { "name" => name, "expression" => format!("!({test})") })
    }

    pub fn match_condition(&self) -> Option<Edit> {
        // A rescue cuts a policy at its binding, which has no conditions.
        let (object, path) =
            self.written().filter(|_| self.goal.lasting || matches!(self.gate, Gate::Webhook(_)))?;
        let described = describe(self.cluster, self.exemptible())?;
        let condition = self.condition_against(object.body.at(&path), &described.test)?;
        Some(self.edit(
            Strategy::MatchCondition,
            format!("add a matchConditions entry so that {} skips {}", self.name(), described.words),
            format!("those writes are no longer checked; only {} can use that", described.claimants),
            vec![Self::append(object, path.key("matchConditions"), condition)],
        ))
    }

    pub fn skip_namespaces(&self) -> Option<Edit> {
        let namespaces = Some(self.namespaces()).filter(|namespaces| !namespaces.is_empty())?;
        let (object, selector) = match self.gate {
            Gate::Policy(at) => (
                &*self.cluster.policies[at].binding_object,
                Path::of("spec.matchResources.namespaceSelector"),
            ),
            _ => self.written().map(|(object, path)| (object, path.key("namespaceSelector")))?,
        };
        // A webhook that watches only its own objects would be left with nothing, which is worse than failing open.
        let blocks_pods = self.blocks.iter().any(|it| matches!(it.write, Write::Pod(..)));
        if self.is_narrow() && !blocks_pods && self.goal.preferred != Some(Strategy::SkipNamespace) {
            return None;
        }
        let expression = map! { "key" => NAME_LABEL, "operator" => "NotIn", "values" => namespaces.iter().collect::<Value>() };
        let mut changes = vec![Self::append(object, selector.key("matchExpressions"), expression)];
        let labels = self.name_labels(&namespaces);
        let (listed, on_old_server) = (namespaces.join(", "), !self.cluster.version.sets_name_label());
        let summary = format!(
            "let {} skip {listed}{}",
            self.name(),
            if labels.is_empty() { "" } else { ", and write the name label on the Namespace" }
        );
        let forgers = if on_old_server {
            ", and so can whoever may label any Namespace, as this server does not own the label"
        } else {
            ""
        };
        changes.extend(labels);
        Some(self.edit(
            Strategy::SkipNamespace,
            summary,
            format!("nothing in {listed} is checked any more; whoever may write there can use that{forgers}"),
            changes,
        ))
    }

    /// Writes the name label where the server does not.
    pub fn name_labels(&self, namespaces: &[Text]) -> Vec<Change> {
        let unlabelled =
            namespaces.iter().filter(|name| self.cluster.namespace_labels(name).get(NAME_LABEL).is_none());
        unlabelled.map(|name| self.label(name, NAME_LABEL, name)).collect()
    }
}
