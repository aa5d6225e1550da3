//! Where pods are sure to be: where a live cluster has them, a DaemonSet's on each node that suits it, and those of a
//! workload that only one node suits. Of all others it is known only among which nodes they are.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::nodes::{self, Nodes};
use super::pod::Pod;
use super::suitability::Suitabilities;
use crate::cluster::{Cluster, WorkloadId};
use crate::model::{Amounts, Controller, Quantity};
use crate::value::Text;

/// What some pods request, by their priority.
#[derive(Clone, Default)]
pub(super) struct Usage(Vec<(i64, Amounts)>);

/// The pods whose node is known, and the requests of the others.
pub(super) struct Occupancy {
    /// Each node that a workload has pods on, with their number.
    places: IndexVec<WorkloadId, Vec<(usize, u32)>>,
    pub by_node: Vec<Usage>,
    /// Of the pods that may be on any node that suits their class, by that class.
    pub unplaced: Vec<Usage>,
    /// The placed workloads that take a port of their node, or a disk.
    pub holders: Vec<WorkloadId>,
    /// Those with an anti-affinity, by the namespace that it is about; the empty one stands for several.
    avoiding: FxHashMap<Text, Vec<WorkloadId>>,
}

impl Occupancy {
    pub fn of(
        cluster: &Cluster,
        nodes: &Nodes,
        pods: &IndexVec<WorkloadId, Pod<'_>>,
        suits: &Suitabilities,
    ) -> Self {
        let mut occupancy = Self {
            places: observed(cluster, nodes),
            by_node: vec![Usage::default(); nodes.all.len()],
            unplaced: vec![Usage::default(); suits.classes.len()],
            holders: Vec::new(),
            avoiding: FxHashMap::default(),
        };
        for (id, workload) in cluster.workloads() {
            let pod = &pods[id];
            if is_inferred(cluster, nodes, id) {
                match suits.nodes_for(id) {
                    each if workload.template.controller == Controller::DaemonSet => {
                        occupancy.places[id] = each.iter().map(|node| (*node, 1)).collect();
                    }
                    [only] => occupancy.places[id] = vec![(*only, workload.pods)],
                    _ => occupancy.unplaced[suits.class_of(id)].add(pod, workload.pods),
                }
            }
            for (node, count) in &occupancy.places[id] {
                occupancy.by_node[*node].add(pod, *count);
            }
            if occupancy.places[id].is_empty() {
                continue;
            }
            if pod.holds_anything() {
                occupancy.holders.push(id);
            }
            if !pod.anti_affinity.is_empty() {
                let is_local = pod.anti_affinity.iter().all(|term| term.stays_in(pod.namespace));
                let about = if is_local { pod.namespace.clone() } else { Text::default() };
                occupancy.avoiding.entry(about).or_default().push(id);
            }
        }
        occupancy
    }

    pub fn places_of(&self, id: WorkloadId) -> &[(usize, u32)] {
        &self.places[id]
    }

    /// The placed workloads that may keep away from a pod of this namespace.
    pub fn avoiding(&self, namespace: &str) -> impl Iterator<Item = WorkloadId> {
        [namespace, ""].into_iter().filter_map(|it| self.avoiding.get(it)).flatten().copied()
    }
}

/// Whether the pods of a workload are counted although no cluster shows them.
pub(super) fn is_inferred(cluster: &Cluster, nodes: &Nodes, id: WorkloadId) -> bool {
    let workload = &cluster[id];
    cluster.observed.is_none()
        && workload.is_kept_running()
        && !workload.object.is_sketch()
        && (nodes.are_all || !nodes::named_by(cluster, id).is_empty())
}

fn observed(cluster: &Cluster, nodes: &Nodes) -> IndexVec<WorkloadId, Vec<(usize, u32)>> {
    let mut places: IndexVec<WorkloadId, Vec<(usize, u32)>> =
        cluster.workloads.iter().map(|_| Vec::new()).collect();
    for (name, pods) in cluster.observed.iter().flat_map(|it| it.placement.iter().chain(&it.unready)) {
        let Some(node) = nodes.position(name) else { continue };
        for (object, count) in pods {
            if let Some(id) = cluster.workload(object) {
                places[id].push((node, *count));
            }
        }
    }
    places
}

impl Usage {
    fn add(&mut self, pod: &Pod<'_>, count: u32) {
        let at = self.0.iter().position(|(priority, _)| *priority == pod.priority).unwrap_or_else(|| {
            self.0.push((pod.priority, Amounts::new()));
            self.0.len() - 1
        });
        for (resource, amount) in &pod.requests {
            *self.0[at].1.entry(resource.clone()).or_default() += *amount * count;
        }
    }

    /// How much of a resource `pod` cannot have, even by preemption.
    pub fn withheld_from(&self, pod: &Pod<'_>, resource: &str) -> Quantity {
        let staying = self.0.iter().filter(|(priority, _)| !pod.preempts || *priority >= pod.priority);
        staying.filter_map(|(_, amounts)| amounts.get(resource).copied()).sum()
    }
}
