//! Whether a pod's `nodeSelector` and required affinity allow a kind of node.
//!
//! <https://kubernetes.io/docs/concepts/scheduling-eviction/assign-pod-node/>

use crate::cluster::{Cluster, NodePool, Workload};
use crate::value::Value;

/// One requirement on a node's label.
pub(in crate::derive) struct Requirement<'a> {
    pub key: &'a str,
    pub operator: &'a str,
    values: &'a [Value],
}

/// The ways in which a node can suit a pod. Each is a list of requirements that all have to hold.
pub(in crate::derive) fn alternatives(workload: &Workload) -> Vec<Vec<Requirement<'_>>> {
    let spec = workload.pod_spec();
    let by_selector = || {
        spec["nodeSelector"].entries().iter().map(|(key, value)| Requirement {
            key,
            operator: "In",
            values: std::slice::from_ref(value),
        })
    };
    let required = &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    let terms = Some(required["nodeSelectorTerms"].items())
        .filter(|terms| !terms.is_empty())
        .unwrap_or(&[Value::Null]);
    let of_term = |term| {
        let expressions = Value::get(term, "matchExpressions").map_or(&[][..], Value::items).iter();
        let stated = expressions.map(|it| Requirement {
            key: it["key"].str(),
            operator: it["operator"].str(),
            values: it["values"].items(),
        });
        by_selector().chain(stated).collect()
    };
    terms.iter().map(of_term).collect()
}

impl Requirement<'_> {
    /// Whether a kubelet or a cloud sets its label, which a short description of a node so leaves out.
    pub fn is_on_well_known_label(&self) -> bool {
        let domain = self.key.split_once('/').map_or("", |(domain, _)| domain);
        domain.rsplit('.').take(2).eq(["io", "kubernetes"]) && domain != "node-role.kubernetes.io"
    }

    /// Whether `value` is among its values, which YAML may have read as a number or a boolean.
    pub fn lists(&self, value: &str) -> bool {
        self.values.iter().any(|it| match it.as_str() {
            Some(text) => text == value,
            None => value.parse::<serde_json::Value>().is_ok_and(|parsed| parsed == it.to_json()),
        })
    }

    /// Whether a node of `pool` may meet it. What is not known of a node is taken to suit.
    pub fn allows(&self, cluster: &Cluster, pool: &NodePool) -> bool {
        let is_autoscalers_own = || cluster.node_clues.is_own_label(self.key);
        match (self.operator, pool.labels.get(self.key)) {
            ("In", Some(values)) => values.iter().any(|value| self.lists(value)),
            ("NotIn", Some(values)) => !values.iter().all(|value| self.lists(value)),
            ("DoesNotExist", Some(_)) => false,
            ("DoesNotExist", None) => !(pool.is_assumed() && pool.is_provisioned && is_autoscalers_own()),
            ("NotIn", None) | (_, Some(_)) => true,
            ("In", None) if self.lists(&pool.name) => true,
            (_, None) if pool.has_all_labels => self.is_on_well_known_label(),
            (_, None) => pool.is_provisioned || !is_autoscalers_own(),
        }
    }
}
