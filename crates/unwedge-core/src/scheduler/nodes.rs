//! The nodes that are known one by one, and their topology domains.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::selection::{self, HOSTNAME, is_well_known};
use crate::cluster::{Cluster, WorkloadId};
use crate::map;
use crate::model::{Amounts, Object, Taint, amounts};
use crate::value::{Text, Value};

/// One node.
pub(super) struct Node {
    pub name: Text,
    pub labels: Value,
    /// The taints that it keeps.
    pub taints: Vec<Taint>,
    pub is_cordoned: bool,
    /// Empty if its size is not shown.
    pub allocatable: Amounts,
}

/// For each node, the number of its domain; none if it lacks the topology key.
pub(super) type Domains = Rc<[Option<usize>]>;

/// The nodes that are known. A node's position in the list is its id.
pub(super) struct Nodes {
    pub all: Vec<Node>,
    /// Whether they are the cluster's Node objects, and not just those that some pod asks for by name.
    pub are_all: bool,
    /// Whether they come from a server, and so have every label.
    have_all_labels: bool,
    positions: FxHashMap<Text, usize>,
    domains: RefCell<FxHashMap<Text, Option<Domains>>>,
}

impl Nodes {
    pub fn of(cluster: &Cluster) -> Option<Self> {
        let mut all: Vec<Node> = cluster.of_kind("", "Node").map(|it| Node::shown(cluster, it)).collect();
        let are_all = !all.is_empty();
        if !are_all {
            let names: IndexSet<&str> =
                cluster.workloads.indices().flat_map(|id| named_by(cluster, id)).collect();
            all = names.into_iter().map(Node::named).collect();
        }
        // A device that only some nodes show is not on the others.
        let devices: IndexSet<Text> = all
            .iter()
            .flat_map(|it| it.allocatable.keys())
            .filter(|name| name.contains('/'))
            .cloned()
            .collect();
        for node in &mut all {
            devices.iter().for_each(|name| _ = node.allocatable.entry(name.clone()).or_default());
        }
        let positions = all.iter().enumerate().map(|(at, node)| (node.name.clone(), at)).collect();
        let have_all_labels = are_all && cluster.of_kind("", "Node").all(|it| it.is_from_server());
        (!all.is_empty()).then(|| Self {
            all,
            are_all,
            have_all_labels,
            positions,
            domains: RefCell::default(),
        })
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    /// None if it is not known which nodes have the label `key`. A Node that is written by hand often leaves out
    /// those that its kubelet or its cloud sets, such as its zone.
    pub fn domains(&self, key: &str) -> Option<Domains> {
        if let Some(known) = self.domains.borrow().get(key) {
            return known.clone();
        }
        let mut values = IndexSet::new();
        let number = |node: &Node| Some(values.insert_full(Text::from(node.labels.get(key)?.str())).0);
        let domains: Domains = self.all.iter().map(number).collect();
        let is_known = self.have_all_labels || !values.is_empty() || (self.are_all && !is_well_known(key));
        let domains = is_known.then_some(domains);
        self.domains.borrow_mut().insert(key.into(), domains.clone());
        domains
    }
}

impl Node {
    fn shown(cluster: &Cluster, object: &Object) -> Self {
        let (labels, spec) = (object.labels(), &object.body["spec"]);
        let mut taints = Taint::all_in(&spec["taints"]);
        taints.retain(|taint| cluster.is_lasting(taint));
        Self {
            name: object.id.name.clone(),
            labels: labels.with(HOSTNAME, labels[HOSTNAME].or(&object.id.name)),
            taints,
            is_cordoned: spec["unschedulable"] == true.into(),
            allocatable: amounts(
                &object.body["status"]["allocatable"].or(&object.body["status"]["capacity"]),
            ),
        }
    }

    fn named(name: &str) -> Self {
        let labels = map! { HOSTNAME => name };
        Self {
            name: name.into(),
            labels,
            taints: Vec::new(),
            is_cordoned: false,
            allocatable: Amounts::new(),
        }
    }
}

/// The nodes to which a workload's selector, its affinity or one of its volumes confines it by name; none if nothing does.
pub(super) fn named_by(cluster: &Cluster, id: WorkloadId) -> Vec<&str> {
    if let Some(name) = cluster[id].pod_spec()["nodeName"].as_str().filter(|_| !cluster[id].is_scheduled()) {
        return vec![name];
    }
    let of_volumes = selection::of_volumes(cluster, id).map(|(_, alternatives)| alternatives);
    for alternatives in [selection::alternatives(&cluster[id])].into_iter().chain(of_volumes) {
        let each = alternatives.iter().map(|all| all.iter().find_map(|requirement| requirement.node_names()));
        if let Some(names) = each.collect::<Option<Vec<_>>>() {
            return names.concat();
        }
    }
    Vec::new()
}
