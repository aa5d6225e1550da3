//! How many pods of a workload a node may hold when it is drained, and whether they have anywhere to go.

use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};

use super::filters::{Filters, Layout, Side};
use super::{Pod, Scheduler};
use crate::cluster::{Access, Cluster, NODES, Need, Obstacle, Occasion, Shortage, WorkloadId};
use crate::model::Controller;
use crate::value::Text;

/// The pods of one workload on a node that is drained.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Eviction {
    pub workload: WorkloadId,
    pub pods: u32,
    /// Why none of them comes back, or too few for its budget to let the others go.
    pub shortage: Option<Shortage>,
}

/// The most pods of a workload that one of three like nodes can hold.
pub(crate) fn most_on_one_assumed_node(cluster: &Cluster, id: WorkloadId) -> u32 {
    let (pod, pods) = (Pod::of(cluster, id), cluster[id].pods);
    let skew = pod.spreads.iter().filter(|it| it.term.selects(&pod)).map(|it| it.max_skew).min();
    let most = match skew {
        _ if cluster[id].template.controller == Controller::DaemonSet
            || pod.conflict_with(&pod).is_some() =>
        {
            1
        }
        // Each other node then holds at least this many less the skew.
        Some(skew) => pods.saturating_add(skew.saturating_mul(NODES - 1)) / NODES,
        None => pods,
    };
    most.min(pods)
}

/// Nothing waits for the new pod of an application that has no budget.
fn is_awaited(cluster: &Cluster, id: WorkloadId) -> bool {
    let workload = &cluster[id];
    (workload.is_essential || !workload.budgets.is_empty())
        && workload.template.controller != Controller::DaemonSet
}

impl Scheduler<'_> {
    /// One node of each kind whose drain may go otherwise. A cluster's only node has no drain to speak of.
    pub fn nodes_worth_draining(&self) -> Vec<&Text> {
        let awaited = self.cluster.workloads().map(|(id, _)| id).filter(|id| is_awaited(self.cluster, *id));
        let (mut classes, mut keys) = (IndexMap::new(), IndexSet::new());
        for id in awaited {
            let pod = &self.pods[id];
            classes.entry(self.suitabilities.class_of(id)).or_insert(id);
            let terms = pod.spreads.iter().map(|it| &it.term).chain(&pod.anti_affinity).chain(&pod.affinity);
            keys.extend(terms.map(|term| term.key).filter(|key| *key != super::selection::HOSTNAME));
        }
        let kind = |at: usize| {
            let node = &self.nodes.all[at];
            let suits: Vec<bool> =
                classes.values().map(|id| self.suitabilities.for_workload(*id)[at].is_whole()).collect();
            let domains = Vec::from_iter(keys.iter().map(|key| node.labels[*key].as_str()));
            (suits, domains, &node.allocatable, node.is_cordoned)
        };
        one_of_each((0..self.nodes.all.len()).map(|at| (kind(at), &self.nodes.all[at].name)))
    }

    /// Whether the cluster has a single node, off which no pod can move.
    pub fn has_one_node(&self) -> bool {
        self.nodes.are_all && self.nodes.all.len() == 1
    }

    /// For each of these nodes, the pods that it holds if every workload has as many there as it may.
    pub fn crowded(&self, names: &[&Text]) -> Vec<Vec<Eviction>> {
        let nodes: Vec<usize> = names.iter().filter_map(|name| self.nodes.position(name)).collect();
        let mut all = vec![Vec::new(); nodes.len()];
        for (id, _) in self.cluster.workloads() {
            let is_judged = is_awaited(self.cluster, id) && self.can_judge(id);
            let mut filters = is_judged.then(|| Filters::new(self, id, id));
            for (evictions, node) in all.iter_mut().zip(&nodes) {
                let judged = filters.as_mut().and_then(|filters| {
                    filters.drained = None;
                    let layout = self.crowded_onto(filters, id, *node)?;
                    Some(self.eviction(filters, id, *node, layout))
                });
                let assumed = || {
                    let suits = self.suitabilities.for_workload(id)[*node].is_whole();
                    Eviction {
                        workload: id,
                        pods: if suits { most_on_one_assumed_node(self.cluster, id) } else { 0 },
                        shortage: None,
                    }
                };
                evictions.extend(Some(judged.unwrap_or_else(assumed)).filter(|it| it.pods > 0));
            }
        }
        all
    }

    /// The shortage of a workload's real pods, when the node of this name is drained.
    pub fn shortage_as_observed(&self, id: WorkloadId, name: &str) -> Option<Shortage> {
        let node =
            self.nodes.position(name).filter(|_| is_awaited(self.cluster, id) && self.can_judge(id))?;
        let mut layout = Layout::empty(&self.nodes);
        self.occupancy.places_of(id).iter().for_each(|(node, count)| *layout.at(Side::New, *node) += count);
        self.eviction(&mut Filters::new(self, id, id), id, node, layout).shortage
    }

    /// None if its pods do not all fit, so that the nodes which are shown are not all that there are.
    fn crowded_onto(&self, filters: &Filters<'_>, id: WorkloadId, node: usize) -> Option<Layout> {
        let mut layout = Layout::empty(&self.nodes);
        for _ in 0..self.cluster[id].pods {
            let free = filters.nodes_for(Side::New, &layout).ok()?;
            let chosen = free.into_iter().min_by_key(|it| (*it != node, layout.both_at(*it)))?;
            *layout.at(Side::New, chosen) += 1;
        }
        Some(layout)
    }

    /// Evicts as many pods as the budget allows, places their successors, and begins again.
    fn eviction(
        &self,
        filters: &mut Filters<'_>,
        id: WorkloadId,
        node: usize,
        mut layout: Layout,
    ) -> Eviction {
        let (cluster, pods) = (self.cluster, layout.of(Side::New)[node]);
        let allowed = cluster[id].budgets.first().map_or(pods, |budget| cluster[*budget].disruptions_allowed);
        let (mut away, mut has_moved, mut obstacle) = (0, false, None);
        filters.drained = Some(node);
        while obstacle.is_none() && (away > 0 || (layout.of(Side::New)[node] > 0 && allowed > 0)) {
            let evicted = layout.of(Side::New)[node].min(allowed - away);
            *layout.at(Side::New, node) -= evicted;
            away += evicted;
            let held = self.claim_held_on(id, node, &layout);
            match held.map_or_else(|| filters.nodes_for(Side::New, &layout), Err) {
                // A pod that tolerates the cordon may come back to the node, and `kubectl drain` does not look again.
                Ok(free) if free == [node] => return Eviction { workload: id, pods, shortage: None },
                Ok(free) => {
                    let chosen =
                        free.into_iter().filter(|it| *it != node).min_by_key(|it| layout.both_at(*it));
                    chosen.into_iter().for_each(|it| *layout.at(Side::New, it) += 1);
                    (away, has_moved) = (away - 1, true);
                }
                Err(found) => obstacle = Some(found),
            }
        }
        let matters = !has_moved || layout.of(Side::New)[node] > 0;
        let occasion = Occasion::Drain(self.nodes.all[node].name.clone());
        let shortage = obstacle.filter(|_| matters).map(|obstacle| Shortage {
            obstacle,
            occasion,
            proviso: self.proviso(id),
        });
        Eviction { workload: id, pods, shortage }
    }

    /// A volume that is attached to the drained node stays so for as long as one pod there uses it.
    fn claim_held_on(&self, id: WorkloadId, node: usize, layout: &Layout) -> Option<Obstacle> {
        self.cluster.dependencies(id).find_map(|(_, need)| match need {
            Need::Volume(volume) if volume.access == Access::OneNode && layout.of(Side::New)[node] > 0 => {
                Some(Obstacle::Claim { id: volume.claim.clone()?, is_for_one_pod: false })
            }
            _ => None,
        })
    }
}

fn one_of_each<K: Hash + Eq, V>(all: impl Iterator<Item = (K, V)>) -> Vec<V> {
    let mut first = IndexMap::new();
    for (kind, item) in all {
        first.entry(kind).or_insert(item);
    }
    first.into_values().collect()
}
