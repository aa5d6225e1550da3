//! Edits that take writes out of a gate's sight. None goes by an object's label, which its author chooses.

use super::condition::describe;
use super::propose::Problem;
use super::{Change, Edit, Strategy};
use crate::admission::Outcome;
use crate::cluster::{Gate, Life, Webhook};
use crate::map;
use crate::model::{NAME_LABEL, ObjectId, Operator, Origin, Term};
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

/// Webhooks that one program registers together, or under one name, share their author's exclusion.
fn is_sibling(own: &Webhook, other: &Webhook) -> bool {
    let registered_together = own.life != Life::Always && other.life == own.life;
    let mut groups = other.spec.rules.iter().flat_map(|rule| &rule.api_groups);
    let guards_own_resources =
        other.configuration.id.name == own.configuration.id.name && groups.all(|group| group.contains('.'));
    other.backend == own.backend
        && (registered_together || other.spec.name == own.spec.name || guards_own_resources)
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
        let webhook = self.cluster.webhook(self.gate)?;
        // The author's exclusion was meant for the backend's home; elsewhere a condition gives up less.
        let home = &self.cluster.backends[webhook.backend?].service.namespace;
        let anywhere = !self.cluster.version.has_match_conditions()
            || self.goal.preferred == Some(Strategy::LabelNamespace);
        let exclusions = || webhook.spec.namespace_selector.terms.iter().filter(|term| term.excludes());
        let mut namespaces = self.namespaces().into_iter().filter(|namespace| anywhere || namespace == home);
        namespaces
            .find_map(|namespace| exclusions().find_map(|term| self.label_for(webhook, term, &namespace)))
    }

    /// Labels `namespace` so that `term` leaves it out, unless that has other effects.
    fn label_for(&self, webhook: &Webhook, term: &Term, namespace: &Text) -> Option<Edit> {
        let (key, labels) = (&term.key, self.cluster.namespace_labels(namespace));
        let value: Text = match term.operator {
            _ if labels.get(key).is_some() => return None,
            _ if key == NAME_LABEL => term.values.iter().find(|value| *value == namespace)?.clone(),
            Operator::NotIn => term.values.first()?.clone(),
            _ => self.label_on_pod(key).unwrap_or("true").into(),
        };
        let has_other_effects =
            || is_reserved(key) || self.affects_others(webhook, &labels, &labels.with(key, &value));
        // Newer servers write the name label themselves, so every author who selects by it expects it.
        if key != NAME_LABEL && has_other_effects() {
            return None;
        }
        let gives_up = format!(
            "{} no longer sees anything in {namespace}, as its selector intends; \
             whoever may write there can use that",
            self.name()
        );
        let summary = format!("label Namespace {namespace} {key}={value}");
        Some(self.edit(Strategy::LabelNamespace, summary, gives_up, vec![self.label(namespace, key, &value)]))
    }

    fn label_on_pod(&self, key: &str) -> Option<&str> {
        self.blocks.iter().find_map(|block| match block.write {
            Write::Pod(workload, _) => self.cluster.workloads[workload].template.labels()[key].as_str(),
            _ => None,
        })
    }

    fn affects_others(&self, own: &Webhook, before: &Value, after: &Value) -> bool {
        let others = self.cluster.running_webhooks().filter(|(_, other)| !is_sibling(own, other));
        let of_webhooks = others.map(|(_, other)| &other.spec.namespace_selector);
        let policies = self.cluster.policies.iter();
        let scopes = policies.flat_map(|bound| [&bound.policy.constraints, &bound.binding.resources]);
        let mut selectors = of_webhooks.chain(scopes.map(|scope| &scope.namespace_selector));
        selectors.any(|selector| selector.matches(before) != selector.matches(after))
    }

    fn label(&self, namespace: &str, key: &str, value: &str) -> Change {
        let object = ObjectId::namespace(namespace);
        if self.cluster.applied.get(&object).is_some_and(|it| it.origin != Origin::Edit) {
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
        let names: Value = namespaces.iter().collect();
        let expression = map! { "key" => NAME_LABEL, "operator" => "NotIn", "values" => names };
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
