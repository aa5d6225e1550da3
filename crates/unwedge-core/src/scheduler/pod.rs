//! What the scheduler reads of a pod, besides the nodes that it selects.

use crate::cluster::{Cluster, Obstacle, Version, WorkloadId};
use crate::model::{Amounts, Container, Controller, Operator, Quantity, Selector, Term, Truth, pod_requests};
use crate::value::{Path, Text, Value};

use super::selection::HOSTNAME;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// A pod of one workload.
pub(crate) struct Pod<'a> {
    cluster: &'a Cluster,
    pub(super) namespace: &'a Text,
    /// With the label by which its controller tells revisions apart.
    labels: Value,
    /// With one of the resource `pods`.
    pub(super) requests: Amounts,
    pub(super) priority: i64,
    pub(super) preempts: bool,
    ports: Vec<HostPort<'a>>,
    disks: Vec<Disk<'a>>,
    pub(crate) affinity: Vec<PodTerm<'a>>,
    pub(super) anti_affinity: Vec<PodTerm<'a>>,
    pub(super) spreads: Vec<Spread<'a>>,
}

/// A port of its node.
pub(super) struct HostPort<'a> {
    number: i64,
    protocol: &'a str,
    /// None for all of the node's addresses.
    address: Option<&'a str>,
}

/// A volume with no claim, of a kind that the filter VolumeRestrictions lets only one pod of a node write to.
struct Disk<'a> {
    name: &'a str,
    kind: &'static DiskKind,
    source: &'a Value,
}

struct DiskKind {
    field: &'static str,
    /// The field of its source that tells one disk from another.
    identity: &'static str,
    has_many_readers: bool,
    /// Whether a cloud attaches it to one node at a time, unless it has only readers.
    is_attached: bool,
}

const DISK_KINDS: [DiskKind; 4] = [
    DiskKind {
        field: "awsElasticBlockStore",
        identity: "volumeID",
        has_many_readers: false,
        is_attached: true,
    },
    DiskKind { field: "gcePersistentDisk", identity: "pdName", has_many_readers: true, is_attached: true },
    DiskKind { field: "iscsi", identity: "iqn", has_many_readers: true, is_attached: false },
    DiskKind { field: "rbd", identity: "image", has_many_readers: true, is_attached: false },
];

/// Some pods, and the topology over which they are counted.
pub(crate) struct PodTerm<'a> {
    pub(super) key: &'a str,
    /// None selects no pod.
    selector: Option<Selector>,
    namespaces: Vec<&'a str>,
    namespace_selector: Option<Selector>,
}

/// A `DoNotSchedule` constraint.
pub(super) struct Spread<'a> {
    pub term: PodTerm<'a>,
    pub max_skew: u32,
    pub min_domains: usize,
    /// Whether only the nodes that the pod selects are domains.
    pub honours_affinity: bool,
    /// Whether only those whose taints it tolerates are.
    pub honours_taints: bool,
}

impl<'a> Pod<'a> {
    pub fn of(cluster: &'a Cluster, id: WorkloadId) -> Self {
        let workload = &cluster[id];
        let (spec, namespace) = (workload.pod_spec(), &workload.object.id.namespace);
        let revision = if workload.version == Version::Previous { "previous" } else { "current" };
        let labels = match workload.template.controller {
            Controller::Deployment => workload.pod_labels().with("pod-template-hash", revision),
            Controller::StatefulSet | Controller::DaemonSet => {
                workload.pod_labels().with("controller-revision-hash", revision)
            }
            _ => workload.pod_labels(),
        };
        let for_scheduler = if workload.is_scheduled() { spec } else { &Value::Null };
        let terms = |field: &str| {
            let required = for_scheduler["affinity"][field][REQUIRED].items().iter();
            required.map(|term| PodTerm::of_affinity(cluster, term, namespace, &labels)).collect()
        };
        let constraints = for_scheduler["topologySpreadConstraints"].items().iter();
        let hard = constraints.filter(|it| it["whenUnsatisfiable"].str() == "DoNotSchedule");
        let mut requests = pod_requests(spec);
        requests.retain(|_, amount| *amount > Quantity::ZERO);
        requests.insert("pods".into(), Quantity::whole(1));
        Self {
            cluster,
            namespace,
            requests,
            priority: spec["priority"].as_int().unwrap_or(0),
            preempts: workload.is_scheduled() && spec["preemptionPolicy"].str() != "Never",
            ports: host_ports(spec),
            disks: spec["volumes"].items().iter().filter_map(Disk::read).collect(),
            affinity: terms("podAffinity"),
            anti_affinity: terms("podAntiAffinity"),
            spreads: hard.map(|it| Spread::read(cluster, it, namespace, &labels)).collect(),
            labels,
        }
    }

    /// Whether the scheduler deletes `other` to make room for it.
    pub(super) fn displaces(&self, other: &Self) -> bool {
        self.preempts && self.priority > other.priority
    }

    /// Whether it takes something of its node that no other pod there can have.
    pub(super) fn holds_anything(&self) -> bool {
        !self.ports.is_empty() || !self.disks.is_empty()
    }

    /// Such a thing that both take.
    pub(super) fn held_by(&self, other: &Self) -> Option<Obstacle> {
        let disk = || self.shared_disks(other).next().map(|it| Obstacle::Disk(it.name.into()));
        self.shared_port(other).map(Obstacle::HostPort).or_else(disk)
    }

    /// A disk that `other` keeps from it on every node.
    pub(super) fn attached_for(&self, other: &Self) -> Option<Obstacle> {
        self.shared_disks(other).find(|it| it.kind.is_attached).map(|it| Obstacle::Disk(it.name.into()))
    }

    fn shared_disks(&self, other: &Self) -> impl Iterator<Item = &Disk<'a>> {
        self.disks.iter().filter(move |own| other.disks.iter().any(|it| own.conflicts_with(it)))
    }

    fn shared_port(&self, other: &Self) -> Option<i64> {
        let is_taken = |own: &&HostPort<'_>| {
            other.ports.iter().any(|it| {
                let is_same_address = own.address.zip(it.address).is_none_or(|(own, other)| own == other);
                (own.number, own.protocol) == (it.number, it.protocol) && is_same_address
            })
        };
        self.ports.iter().find(is_taken).map(|port| port.number)
    }

    /// The topology keys over which either keeps away from the other.
    pub(super) fn keys_apart_from<'b>(&'b self, other: &'b Self) -> impl Iterator<Item = &'a str> + 'b {
        let avoiding = |own: &'b Self, other: &'b Self| {
            own.anti_affinity.iter().filter(move |term| term.selects(other)).map(|term| term.key)
        };
        avoiding(self, other).chain(avoiding(other, self))
    }

    /// Whether either keeps away from the other.
    pub fn avoids(&self, other: &Self) -> bool {
        self.keys_apart_from(other).next().is_some()
    }

    /// What keeps the two from sharing a node, whichever node that is.
    pub fn conflict_with(&self, other: &Self) -> Option<Obstacle> {
        let apart = || self.keys_apart_from(other).next().map(|key| Obstacle::AntiAffinity(key.into()));
        self.held_by(other).or_else(apart)
    }

    /// Whether `other` is such a pod as its required affinity asks for. One pod has to meet all terms.
    pub fn is_drawn_to(&self, other: &Self) -> bool {
        !self.affinity.is_empty() && self.affinity.iter().all(|term| term.selects(other))
    }

    /// Whether it goes only to a node that has some other pod.
    pub(super) fn follows_to_node(&self) -> bool {
        self.affinity.iter().any(|term| term.key == HOSTNAME)
    }
}

impl<'a> Disk<'a> {
    fn read(volume: &'a Value) -> Option<Self> {
        DISK_KINDS
            .iter()
            .find_map(|kind| Some(Self { name: volume["name"].str(), kind, source: volume.get(kind.field)? }))
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        let is_read_only = |it: &Self| it.source["readOnly"] == true.into();
        self.kind.field == other.kind.field
            && [self.kind.identity, "pool"].iter().all(|field| self.source[*field] == other.source[*field])
            && !(self.kind.has_many_readers && is_read_only(self) && is_read_only(other))
    }
}

impl<'a> PodTerm<'a> {
    fn of_affinity(cluster: &Cluster, term: &'a Value, home: &'a str, labels: &Value) -> Self {
        let mut namespaces: Vec<&str> = term["namespaces"].items().iter().map(Value::str).collect();
        let namespace_selector = selector_at(term, "namespaceSelector");
        if namespaces.is_empty() && namespace_selector.is_none() {
            namespaces.push(home);
        }
        let labels = if cluster.version.0 >= 31 { labels } else { &Value::Null };
        Self {
            key: term["topologyKey"].str(),
            selector: with_own_labels(term, labels),
            namespaces,
            namespace_selector,
        }
    }

    pub(super) fn selects(&self, pod: &Pod<'_>) -> bool {
        let is_selected = |selector: &Option<Selector>, labels: &dyn Fn() -> Value| {
            selector.as_ref().is_some_and(|it| it.matches(&labels()) == Truth::Yes)
        };
        is_selected(&self.selector, &|| pod.labels.clone())
            && (self.namespaces.contains(&pod.namespace.as_str())
                || is_selected(&self.namespace_selector, &|| pod.cluster.namespace_labels(pod.namespace)))
    }

    /// Workloads among which are all that it selects.
    pub fn candidates(&self, cluster: &Cluster) -> Vec<WorkloadId> {
        match (&self.selector, &self.namespace_selector) {
            (None, _) => Vec::new(),
            (_, Some(_)) => cluster.workloads().map(|(id, _)| id).collect(),
            (Some(selector), None) => self
                .namespaces
                .iter()
                .flat_map(|name| cluster.candidates_in(name, selector))
                .copied()
                .collect(),
        }
    }

    /// Whether it selects pods of this namespace only.
    pub(super) fn stays_in(&self, namespace: &str) -> bool {
        self.namespace_selector.is_none() && self.namespaces == [namespace]
    }
}

impl<'a> Spread<'a> {
    /// Older servers drop the fields that they do not know.
    fn read(cluster: &Cluster, constraint: &'a Value, home: &'a str, labels: &Value) -> Self {
        let since = |minor: u16, field: &str| {
            if cluster.version.0 >= minor { &constraint[field] } else { &Value::Null }
        };
        let count = |value: &Value| value.as_int().and_then(|it| u32::try_from(it).ok()).unwrap_or(1);
        let selector =
            with_own_labels(constraint, if cluster.version.0 >= 27 { labels } else { &Value::Null });
        Self {
            term: PodTerm {
                key: constraint["topologyKey"].str(),
                // Here an empty selector counts no pod.
                selector: selector.filter(|it| !it.terms.is_empty()),
                namespaces: vec![home],
                namespace_selector: None,
            },
            max_skew: count(&constraint["maxSkew"]),
            min_domains: count(since(27, "minDomains")) as usize,
            honours_affinity: since(26, "nodeAffinityPolicy").str() != "Ignore",
            honours_taints: since(26, "nodeTaintsPolicy").str() == "Honor",
        }
    }
}

fn selector_at(parent: &Value, field: &str) -> Option<Selector> {
    Selector::read(parent, &Path::of(field)).ok().filter(|_| !parent[field].is_null())
}

/// The `labelSelector` of a term, narrowed to the pods that share, or do not share, some of the pod's own `labels`.
fn with_own_labels(term: &Value, labels: &Value) -> Option<Selector> {
    let mut selector = selector_at(term, "labelSelector")?;
    for (field, operator) in [("matchLabelKeys", Operator::In), ("mismatchLabelKeys", Operator::NotIn)] {
        for key in term[field].items().iter().map(Value::str) {
            if let Some(value) = labels[key].as_str() {
                selector.terms.push(Term {
                    key: key.into(),
                    operator,
                    values: vec![value.into()],
                    path: Path::default(),
                });
            }
        }
    }
    Some(selector)
}

/// An init container that ends holds no port.
fn host_ports(spec: &Value) -> Vec<HostPort<'_>> {
    let ports = Container::all_in(spec).filter(|it| !it.runs_first()).flat_map(|it| it.body["ports"].items());
    let on_host = ports.filter_map(|port| {
        Some(HostPort {
            number: port["hostPort"].as_int().filter(|number| *number > 0)?,
            protocol: port["protocol"].as_str().unwrap_or("TCP"),
            address: port["hostIP"].as_str().filter(|it| !["", "0.0.0.0"].contains(it)),
        })
    });
    on_host.collect()
}
