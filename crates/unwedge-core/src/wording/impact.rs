//! What stops while something is away.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Serialize;

use crate::cluster::{Cluster, Gate, GateName};
use crate::model::{NAME_LABEL, ObjectId, Rule, Scope, Selector, Truth, WebhookSpec, resources};
use crate::needs::Fact;
use crate::scenario::Outage;
use crate::value::Text;

/// What stops while a workload, webhook, namespace or node is away.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Impact {
    /// What is away, as it was named.
    pub away: String,
    /// What is down meanwhile: webhooks by their name, objects as `Kind/namespace/name`, and parts of the cluster.
    pub down: Vec<String>,
    /// The kinds of write that fail, and where.
    pub refused: Vec<String>,
    /// The kinds of write that go through without their webhook.
    pub unchecked: Vec<String>,
    /// The workloads that keep running, but would get no new pod.
    pub cannot_restart: Vec<ObjectId>,
}

impl Impact {
    pub(crate) fn new(cluster: &Cluster, away: &str, outage: &Outage) -> Self {
        let gates = outage.gates.iter().map(|gate| match cluster.name_of(*gate) {
            GateName::Webhook(_, name) => name.to_string(),
            GateName::ApiService(object) => object.to_string(),
            other => other.to_string(),
        });
        let others = outage.down.iter().filter_map(|fact| match fact {
            Fact::Pod(id, _) => Some(cluster[*id].object.id.to_string()),
            Fact::Provided(capability) => Some(capability.noun().to_owned()),
            Fact::Controllers => Some("kube-controller-manager".to_owned()),
            Fact::Scheduler => Some("kube-scheduler".to_owned()),
            _ => None,
        });
        let writes = |fail: bool| {
            let gates = outage.gates.iter().filter(|gate| cluster.fails_closed(**gate) == fail);
            gates.flat_map(|gate| writes_at(cluster, *gate)).collect::<IndexSet<_>>().into_iter().collect()
        };
        Self {
            away: away.to_owned(),
            down: gates.chain(others).collect::<IndexSet<_>>().into_iter().collect(),
            refused: writes(true),
            unchecked: writes(false),
            cannot_restart: outage.without_new_pod.iter().map(|id| cluster[*id].object.id.clone()).collect(),
        }
    }
}

fn writes_at(cluster: &Cluster, gate: Gate) -> Vec<String> {
    let kinds = match gate {
        Gate::Webhook(id) => {
            cluster[id].spec.rules.iter().map(|rule| of_rule(cluster, &cluster[id].spec, rule)).collect()
        }
        Gate::Conversion(id) => {
            let crd = &cluster[id].crd;
            vec![format!(
                "any read or write of {}.{} in another version than {}",
                crd.plural, crd.group, crd.stored
            )]
        }
        Gate::ApiService(id) => vec![format!(
            "any request to {}/{}, and the deletion of any namespace",
            cluster[id].group, cluster[id].version
        )],
        Gate::Policy(_) | Gate::Rule(_) => Vec::new(),
    };
    kinds.into_iter().map(|kind| format!("{kind} ({})", cluster.gate_name(gate))).collect()
}

fn of_rule(cluster: &Cluster, webhook: &WebhookSpec, rule: &Rule) -> String {
    let operations: Vec<String> =
        rule.operations.iter().map(|it| it.to_string().replace('*', "any write to")).collect();
    let group = match rule.api_groups.as_slice() {
        groups if groups.iter().all(|it| it.is_empty() || it == "*") => String::new(),
        groups => format!(
            " of {}",
            groups
                .iter()
                .map(|it| if it.is_empty() { "the core group" } else { it })
                .collect::<Vec<_>>()
                .join(", ")
        ),
    };
    let resources = rule
        .resources
        .iter()
        .map(|it| if matches!(it.as_str(), "*" | "*/*") { "every resource" } else { it });
    let is_cluster_scoped = |entry: &Text| {
        let name = entry.split('/').next().unwrap_or_default();
        let custom = || cluster.crds().any(|crd| crd.plural == name && !crd.namespaced);
        name != "namespaces" && resources::called(name).map_or_else(custom, |it| !it.namespaced)
    };
    let place = if rule.scope == Scope::Cluster || rule.resources.iter().all(is_cluster_scoped) {
        String::new()
    } else {
        format!(" {}", namespaces(cluster, &webhook.namespace_selector))
    };
    let terms = webhook.object_selector.terms.iter().map(|term| format!(", if labelled {term}"));
    let conditions = (!webhook.conditions.is_empty()).then(|| ", if its matchConditions hold".to_owned());
    let limits: String = terms.chain(conditions).collect();
    format!("{} {}{group}{place}{limits}", operations.join("/"), resources.collect::<Vec<_>>().join(", "))
}

/// The known namespaces that an opt-in selector picks, or that another leaves out.
fn namespaces(cluster: &Cluster, selector: &Selector) -> String {
    let declared = cluster.of_kind("", "Namespace").map(|object| &object.id.name);
    let named = selector.terms.iter().filter(|term| term.key == NAME_LABEL).flat_map(|term| &term.values);
    let known: BTreeSet<&Text> =
        declared.chain(named).chain(cluster.workloads().map(|(_, it)| &it.object.id.namespace)).collect();
    let (picked, spared): (Vec<&str>, Vec<&str>) = known
        .into_iter()
        .map(Text::as_str)
        .partition(|name| selector.matches(&cluster.namespace_labels(name)) != Truth::No);
    let opt_ins: Vec<String> =
        selector.terms.iter().filter(|term| !term.excludes()).map(ToString::to_string).collect();
    match (opt_ins.is_empty(), picked.as_slice(), spared.as_slice()) {
        (true, _, []) => "in every namespace".to_owned(),
        (true, _, spared) => format!("in every namespace but {}", spared.join(", ")),
        (false, [], _) => format!("in any namespace labelled {}", opt_ins.join(" and ")),
        (false, picked, _) => format!("in {}", picked.join(", ")),
    }
}
