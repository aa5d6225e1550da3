//! Which nodes a pod's `nodeSelector`, its required affinity and its volumes allow.
//!
//! <https://kubernetes.io/docs/concepts/scheduling-eviction/assign-pod-node/>

use crate::cluster::{Cluster, Need, NodePool, Workload, WorkloadId};
use crate::model::{Object, ObjectId};
use crate::value::Value;

pub(crate) const HOSTNAME: &str = "kubernetes.io/hostname";

/// The only field that `matchFields` takes. No label has such a key in practice.
const NAME_FIELD: &str = "metadata.name";

/// The labels by which a PersistentVolume says where it is, each with the label of a node that has to agree.
const VOLUME_ZONE_LABELS: [(&str, &str); 6] = [
    ("topology.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("topology.kubernetes.io/region", "topology.kubernetes.io/region"),
    ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
    ("failure-domain.beta.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"),
    ("failure-domain.beta.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"),
];

/// The operator for those: one value lists the zones, as in `a__b`, and a node that names no zone passes.
const IN_ZONES: &str = "InZones";

/// One requirement on a node's label, or on its name.
#[derive(Clone, Copy)]
pub(crate) struct Requirement<'a> {
    pub key: &'a str,
    pub operator: &'a str,
    values: &'a [Value],
}

/// The ways in which a node can suit. Each is a list of requirements that all have to hold.
pub(crate) type Alternatives<'a> = Vec<Vec<Requirement<'a>>>;

/// Those of a pod's selector and its affinity.
pub(crate) fn alternatives(workload: &Workload) -> Alternatives<'_> {
    let spec = workload.pod_spec();
    // The scheduler does not read `os`, but a kubelet of another system turns the pod away.
    let system = spec["os"].get("name").map(|name| ("kubernetes.io/os", name));
    let selector =
        spec["nodeSelector"].entries().iter().map(|(key, value)| (key.as_str(), value)).chain(system);
    let by_selector =
        selector.map(|(key, value)| Requirement { key, operator: "In", values: std::slice::from_ref(value) });
    let required = &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    match required["nodeSelectorTerms"].items() {
        [] => vec![by_selector.collect()],
        terms => terms.iter().map(|term| by_selector.clone().chain(of_term(term)).collect()).collect(),
    }
}

/// Those of each PersistentVolume or StorageClass that is for some nodes only, and that all pods of a workload need.
pub(super) fn of_volumes(
    cluster: &Cluster,
    id: WorkloadId,
) -> impl Iterator<Item = (&ObjectId, Alternatives<'_>)> {
    cluster.dependencies(id).filter_map(|(_, need)| {
        let Need::Volume(volume) = need else { return None };
        let source = cluster.objects.get(volume.source.as_ref().filter(|_| volume.confines_every_pod)?)?;
        let terms = source.body["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"].items().iter();
        let terms = terms.chain(source.body["allowedTopologies"].items());
        let zones = || of_zone_labels(source);
        let mut alternatives: Alternatives<'_> =
            terms.map(|term| of_term(term).chain(zones()).collect()).collect();
        if alternatives.is_empty() {
            alternatives.push(zones().collect());
        }
        alternatives.iter().any(|it| !it.is_empty()).then_some((&source.id, alternatives))
    })
}

fn of_zone_labels(source: &Object) -> impl Iterator<Item = Requirement<'_>> {
    let labels = VOLUME_ZONE_LABELS.into_iter().filter(|_| source.id.kind == "PersistentVolume");
    labels.filter_map(|(own, key)| {
        let values = std::slice::from_ref(source.body["metadata"]["labels"].get(own)?);
        Some(Requirement { key, operator: IN_ZONES, values })
    })
}

/// A class's `matchLabelExpressions` have no operator.
fn of_term(term: &Value) -> impl Iterator<Item = Requirement<'_>> {
    let lists = ["matchExpressions", "matchFields", "matchLabelExpressions"].into_iter();
    lists.flat_map(|list| term[list].items()).map(|it| Requirement {
        key: it["key"].str(),
        operator: it["operator"].as_str().unwrap_or("In"),
        values: it["values"].items(),
    })
}

/// Whether a kubelet or a cloud sets the label `key`, which a short description of a node so leaves out.
pub(super) fn is_well_known(key: &str) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    domain.rsplit('.').take(2).eq(["io", "kubernetes"]) && domain != "node-role.kubernetes.io"
}

impl<'a> Requirement<'a> {
    /// Whether every node has what it is about, even if that is not written down.
    pub fn is_on_well_known_label(&self) -> bool {
        self.is_on_name() || is_well_known(self.key)
    }

    pub(super) fn is_on_name(&self) -> bool {
        self.key == NAME_FIELD
    }

    /// The nodes that it lists, if it allows no others.
    pub(super) fn node_names(&self) -> Option<Vec<&'a str>> {
        let is_by_name = self.operator == "In" && (self.is_on_name() || self.key == HOSTNAME);
        is_by_name.then(|| self.values.iter().map(Value::str).collect())
    }

    /// Whether a node meets it whose label, or name, has this value.
    pub(super) fn holds_of(&self, value: Option<&str>) -> bool {
        let bound = self.values.first().and_then(|it| it.as_int().or(it.str().parse().ok()));
        let numbers = value.and_then(|it| it.parse::<i64>().ok()).zip(bound);
        match self.operator {
            "In" => value.is_some_and(|it| self.lists(it)),
            "NotIn" => !value.is_some_and(|it| self.lists(it)),
            IN_ZONES => value
                .is_none_or(|own| self.values.iter().flat_map(|it| it.str().split("__")).any(|it| it == own)),
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => numbers.is_some_and(|(own, bound)| own > bound),
            "Lt" => numbers.is_some_and(|(own, bound)| own < bound),
            _ => false,
        }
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
            _ if self.is_on_name() => {
                pool.nodes.is_empty() || pool.nodes.iter().any(|it| self.holds_of(Some(it)))
            }
            ("In" | "NotIn" | "Gt" | "Lt" | IN_ZONES, Some(values)) => {
                values.iter().any(|it| self.holds_of(Some(it)))
            }
            ("DoesNotExist", Some(_)) => false,
            ("DoesNotExist", None) => !(pool.is_assumed() && pool.is_provisioned && is_autoscalers_own()),
            ("NotIn" | IN_ZONES, None) | (_, Some(_)) => true,
            ("In", None) if self.lists(&pool.name) => true,
            (_, None) if pool.has_all_labels => self.is_on_well_known_label(),
            (_, None) => pool.is_provisioned || !is_autoscalers_own(),
        }
    }
}
