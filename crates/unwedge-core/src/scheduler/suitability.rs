//! The filters that look at a node alone: NodeAffinity, TaintToleration and VolumeBinding.

use std::rc::Rc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::nodes::{Node, Nodes};
use super::selection::{self, Alternatives, Requirement};
use crate::cluster::{Cluster, Obstacle, WorkloadId};
use crate::model::{ObjectId, Taint, TaintEffect};

/// How one node suits a pod.
pub(super) struct Suitability {
    pub is_selected: bool,
    pub is_tolerated: bool,
    /// A volume or a class that is not for this node.
    barred_by: Option<ObjectId>,
}

impl Suitability {
    pub fn obstacle(&self) -> Option<Obstacle> {
        if !self.is_selected || !self.is_tolerated {
            return Some(Obstacle::Selection);
        }
        self.barred_by.clone().map(Obstacle::Topology)
    }

    pub fn is_whole(&self) -> bool {
        self.is_selected && self.is_tolerated && self.barred_by.is_none()
    }
}

/// Most pods ask the same of a node, so each such class of pods is matched against the nodes once.
pub(super) struct Suitabilities {
    pub classes: Vec<Class>,
    class_of: IndexVec<WorkloadId, usize>,
}

/// How each node suits one class of pods.
pub(super) struct Class {
    by_node: Rc<[Suitability]>,
    /// The nodes that suit in every way.
    pub nodes: Vec<usize>,
}

impl Suitabilities {
    pub fn of(cluster: &Cluster, nodes: &Nodes) -> Self {
        let (mut classes, mut known) = (Vec::new(), FxHashMap::default());
        let class_of = cluster.workloads.indices().map(|id| {
            let spec = cluster[id].pod_spec();
            let asked = [
                &spec["nodeSelector"],
                &spec["affinity"]["nodeAffinity"],
                &spec["tolerations"],
                &spec["nodeName"],
                &spec["os"],
            ];
            let volumes: Vec<&ObjectId> =
                selection::of_volumes(cluster, id).map(|(source, _)| source).collect();
            *known.entry((asked.map(|it| it.to_json().to_string()), volumes)).or_insert_with(|| {
                classes.push(Class::of(cluster, nodes, id));
                classes.len() - 1
            })
        });
        Self { class_of: class_of.collect(), classes }
    }

    pub fn class_of(&self, id: WorkloadId) -> usize {
        self.class_of[id]
    }

    pub fn for_workload(&self, id: WorkloadId) -> &[Suitability] {
        &self.classes[self.class_of[id]].by_node
    }

    pub fn nodes_for(&self, id: WorkloadId) -> &[usize] {
        &self.classes[self.class_of[id]].nodes
    }

    pub fn only_node(&self, id: WorkloadId) -> Option<usize> {
        if let [only] = self.nodes_for(id) { Some(*only) } else { None }
    }
}

impl Class {
    fn of(cluster: &Cluster, nodes: &Nodes, id: WorkloadId) -> Self {
        let workload = &cluster[id];
        let (own, volumes) =
            (selection::alternatives(workload), Vec::from_iter(selection::of_volumes(cluster, id)));
        let pinned_to = workload.pod_spec()["nodeName"].as_str().filter(|name| !name.is_empty());
        let is_heeded = |taint: &&Taint| workload.is_scheduled() || taint.effect == TaintEffect::NoExecute;
        let suitability = |node: &Node| Suitability {
            is_selected: allow(&own, nodes, node) && pinned_to.is_none_or(|name| node.name == name),
            is_tolerated: node.taints.iter().filter(is_heeded).all(|taint| workload.tolerates(taint)),
            barred_by: volumes
                .iter()
                .find(|(_, it)| !allow(it, nodes, node))
                .map(|(source, _)| (*source).clone()),
        };
        let by_node: Rc<[Suitability]> = nodes.all.iter().map(suitability).collect();
        Self { nodes: (0..by_node.len()).filter(|at| by_node[*at].is_whole()).collect(), by_node }
    }
}

/// How many Node objects suit each of these workloads; none if there are no such objects.
pub(crate) fn count_suitable_nodes(
    cluster: &Cluster,
    ids: impl Iterator<Item = WorkloadId>,
) -> Vec<(WorkloadId, Option<u32>)> {
    let nodes = cluster.of_kind("", "Node").next().and_then(|_| Nodes::of(cluster));
    ids.map(|id| (id, nodes.as_ref().map(|nodes| Class::of(cluster, nodes, id).nodes.len() as u32))).collect()
}

/// A label of which nothing is known is taken to suit.
fn allow(alternatives: &Alternatives<'_>, nodes: &Nodes, node: &Node) -> bool {
    let holds = |requirement: &Requirement<'_>| {
        if requirement.is_on_name() {
            return requirement.holds_of(Some(&node.name));
        }
        let label = node.labels.get(requirement.key).map(|it| it.str());
        requirement.holds_of(label) || nodes.domains(requirement.key).is_none()
    };
    alternatives.iter().any(|all| all.iter().all(holds))
}
