//! The filters of kube-scheduler, for the pods of one workload at a time.
//!
//! Nothing is packed. Other workloads count only where they are sure to be: see [`occupancy`]. A workload is judged
//! only if all nodes that it could get are known, as Node objects or by the names that it asks for. A pod with a
//! `nodeName` meets only what its kubelet checks: its selector, `NoExecute` taints, ports and room.
//!
//! <https://github.com/kubernetes/kubernetes/blob/v1.34.0/pkg/scheduler/apis/config/v1/default_plugins.go>

mod drain;
mod filters;
mod nodes;
mod occupancy;
mod pod;
mod rollout;
pub(crate) mod selection;
mod suitability;
#[cfg(test)]
mod tests;

use index_vec::IndexVec;

pub(crate) use drain::{Eviction, most_on_one_assumed_node};
pub(crate) use pod::Pod;
pub(crate) use rollout::{claim_in_the_way, rollout_shortages};
pub(crate) use suitability::count_suitable_nodes;

use self::filters::{Filters, Layout, Side};
use self::nodes::Nodes;
use self::occupancy::Occupancy;
use self::suitability::Suitabilities;
use crate::cluster::{Cluster, Need, Obstacle, Proviso, WorkloadId};
use crate::model::Controller;
use crate::value::Text;

/// A workload with more pods than this is not placed pod by pod.
const MOST_PODS: u32 = 1_000;

/// The known nodes of one cluster, and what is sure to be on each.
pub(crate) struct Scheduler<'a> {
    cluster: &'a Cluster,
    nodes: Nodes,
    pods: IndexVec<WorkloadId, Pod<'a>>,
    suitabilities: Suitabilities,
    occupancy: Occupancy,
}

impl<'a> Scheduler<'a> {
    /// None if no node is known.
    pub fn new(cluster: &'a Cluster) -> Option<Self> {
        let nodes = Nodes::of(cluster)?;
        let pods = cluster.workloads.indices().map(|id| Pod::of(cluster, id)).collect();
        let suitabilities = Suitabilities::of(cluster, &nodes);
        let occupancy = Occupancy::of(cluster, &nodes, &pods, &suitabilities);
        Some(Self { cluster, nodes, pods, suitabilities, occupancy })
    }

    /// Whether all the nodes that a workload could get are known.
    fn can_judge(&self, id: WorkloadId) -> bool {
        let (cluster, workload) = (self.cluster, &self.cluster[id]);
        let may_get_another = cluster.dependencies(id).any(|(_, need)| match need {
            Need::Node(fits) => fits.iter().any(|fit| cluster[fit.pool].has_unseen_nodes()),
            _ => false,
        });
        let suits = self.suitabilities.for_workload(id);
        // A webhook may have added a toleration, which shows only in where the pods run.
        let is_as_predicted = self.occupancy.places_of(id).iter().all(|(node, _)| suits[*node].is_whole());
        let is_bounded =
            if self.nodes.are_all { !may_get_another } else { !nodes::named_by(cluster, id).is_empty() };
        is_bounded
            && is_as_predicted
            && workload.template.controller != Controller::Static
            && !workload.object.is_sketch()
            && workload.pods <= MOST_PODS
    }

    /// The doubt that hangs over any shortage among Node objects.
    fn proviso(&self, id: WorkloadId) -> Option<Proviso> {
        let settings = &self.cluster.settings;
        let may_grow =
            settings.has_unread_parts || settings.platform.as_ref().is_some_and(|it| it.may_add_nodes);
        (may_grow && nodes::named_by(self.cluster, id).is_empty()).then_some(Proviso::MoreNodes)
    }

    /// What keeps even the first pod of a workload off every node that its selector and tolerations allow.
    pub fn obstacle_to_first_pod(&self, id: WorkloadId) -> Option<Obstacle> {
        if !self.can_judge(id)
            || self.proviso(id).is_some()
            || self.cluster[id].template.controller == Controller::DaemonSet
        {
            return None;
        }
        let filters = Filters::new(self, id, id);
        let obstacle = filters.nodes_for(Side::New, &Layout::empty(&self.nodes)).err()?;
        // That no kind of node suits a scheduled pod is told elsewhere, with more to go on.
        let suits_none = self.cluster[id].is_scheduled() && self.suitabilities.nodes_for(id).is_empty();
        (obstacle != Obstacle::Selection || !suits_none).then_some(obstacle)
    }

    /// The name of the one node that a workload's pods can get, if there is just one.
    pub fn only_node_of(&self, id: WorkloadId) -> Option<&Text> {
        let node = self.suitabilities.only_node(id).filter(|_| self.can_judge(id))?;
        Some(&self.nodes.all[node].name)
    }

    /// Whether a node of this name is known.
    pub fn has_node(&self, name: &str) -> bool {
        self.nodes.position(name).is_some()
    }
}
