//! The filters that look at other pods: NodePorts, VolumeRestrictions, NodeResourcesFit, InterPodAffinity and PodTopologySpread.

use indexmap::IndexSet;

use super::Scheduler;
use super::nodes::{Domains, Nodes};
use super::occupancy::is_inferred;
use super::pod::{Pod, PodTerm, Spread};
use crate::cluster::{Obstacle, WorkloadId};
use crate::model::{Quantity, Taint};

/// A version of the workload that is placed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Old,
    New,
}

const SIDES: [Side; 2] = [Side::Old, Side::New];

/// How many of its old and of its new pods are on each node.
#[derive(Clone)]
pub(super) struct Layout([Vec<u32>; 2]);

/// What the filters know, for both versions of one workload.
pub(super) struct Filters<'a> {
    scheduler: &'a Scheduler<'a>,
    /// The old and the new version, which may be the same.
    ids: [WorkloadId; 2],
    /// For each of those, what keeps it off each node wherever its own pods are.
    barred: [Vec<Option<Obstacle>>; 2],
    /// How many of its own pods the occupancy of each node includes.
    counted: Vec<u32>,

    /// A node that is cordoned, besides those that are so already.
    pub drained: Option<usize>,
}

/// For each node, what keeps a pod off it.
type Obstacles = Vec<Option<Obstacle>>;

impl Layout {
    pub fn empty(nodes: &Nodes) -> Self {
        Self([vec![0; nodes.all.len()], vec![0; nodes.all.len()]])
    }

    pub fn of(&self, side: Side) -> &[u32] {
        &self.0[side as usize]
    }

    pub fn at(&mut self, side: Side, node: usize) -> &mut u32 {
        &mut self.0[side as usize][node]
    }

    pub fn total(&self, side: Side) -> u32 {
        self.of(side).iter().sum()
    }

    pub fn both_at(&self, node: usize) -> u32 {
        self.0[0][node] + self.0[1][node]
    }
}

impl<'a> Filters<'a> {
    pub fn new(scheduler: &'a Scheduler<'a>, old: WorkloadId, new: WorkloadId) -> Self {
        let mut counted = vec![0; scheduler.nodes.all.len()];
        for (node, count) in scheduler.occupancy.places_of(new) {
            counted[*node] += count;
        }
        let barred = [Vec::new(), Vec::new()];
        let mut filters = Self { scheduler, ids: [old, new], barred, counted, drained: None };
        filters.barred = SIDES.map(|side| filters.barred_by_others(side));
        filters
    }

    fn id(&self, side: Side) -> WorkloadId {
        self.ids[side as usize]
    }

    fn pod(&self, side: Side) -> &'a Pod<'a> {
        &self.scheduler.pods[self.id(side)]
    }

    /// The nodes that one more pod may get, or what is in the way on the one that comes nearest.
    pub fn nodes_for(&self, side: Side, layout: &Layout) -> Result<Vec<usize>, Obstacle> {
        let obstacles = self.obstacles(side, layout);
        let free: Vec<usize> = (0..obstacles.len()).filter(|node| obstacles[*node].is_none()).collect();
        if free.is_empty() {
            return Err(obstacles.into_iter().flatten().max().unwrap_or(Obstacle::Selection));
        }
        self.lacking_on_all_nodes(side, layout).map_or(Ok(free), Err)
    }

    pub fn obstacles(&self, side: Side, layout: &Layout) -> Obstacles {
        let mut obstacles = self.barred[side as usize].clone();
        for node in (0..obstacles.len()).filter(|node| self.is_cordoned_for(side, *node)) {
            obstacles[node] = Some(Obstacle::Selection);
        }
        self.by_affinity(side, layout, &mut obstacles);
        for other in SIDES {
            let places = layout.of(other).iter().enumerate().filter(|(_, count)| **count > 0);
            self.by_conflict(side, self.pod(other), places.map(|(node, _)| node), &mut obstacles);
        }
        for (node, obstacle) in obstacles.iter_mut().enumerate().filter(|(_, it)| it.is_none()) {
            *obstacle = self.lacking_on(node, side, layout);
        }
        self.by_spread(side, layout, &mut obstacles);
        obstacles
    }

    fn is_cordoned_for(&self, side: Side, node: usize) -> bool {
        let is_cordoned =
            self.drained == Some(node) || (side == Side::New && self.scheduler.nodes.all[node].is_cordoned);
        let workload = &self.scheduler.cluster[self.id(side)];
        is_cordoned && workload.is_scheduled() && !workload.tolerates(&Taint::UNSCHEDULABLE)
    }

    fn barred_by_others(&self, side: Side) -> Obstacles {
        let (Scheduler { cluster, pods, occupancy, suitabilities, .. }, pod) =
            (self.scheduler, self.pod(side));
        let mut obstacles: Obstacles =
            suitabilities.for_workload(self.id(side)).iter().map(|it| it.obstacle()).collect();
        let holders = if pod.holds_anything() { &occupancy.holders[..] } else { &[] };
        let avoided = pod.anti_affinity.iter().flat_map(|term| term.candidates(cluster));
        let others: IndexSet<WorkloadId> =
            holders.iter().copied().chain(occupancy.avoiding(pod.namespace)).chain(avoided).collect();
        for other in others.into_iter().filter(|id| !self.ids.contains(id) && !pod.displaces(&pods[*id])) {
            let places = occupancy.places_of(other).iter().map(|(node, _)| *node);
            self.by_conflict(side, &pods[other], places, &mut obstacles);
        }
        obstacles
    }

    /// Bars the nodes, and the domains, in which pods like `other` are in the way.
    fn by_conflict(
        &self,
        side: Side,
        other: &Pod<'a>,
        places: impl Iterator<Item = usize> + Clone,
        obstacles: &mut Obstacles,
    ) {
        let pod = self.pod(side);
        if let Some(held) = pod.held_by(other) {
            for node in places.clone() {
                obstacles[node].get_or_insert_with(|| held.clone());
            }
        }
        for key in pod.keys_apart_from(other) {
            let Some(domains) = self.scheduler.nodes.domains(key) else { continue };
            let taken: IndexSet<usize> = places.clone().filter_map(|node| domains[node]).collect();
            for node in (0..domains.len()).filter(|node| domains[*node].is_some_and(|it| taken.contains(&it)))
            {
                obstacles[node].get_or_insert_with(|| Obstacle::AntiAffinity(key.into()));
            }
        }
    }

    /// A size that a Node leaves out is taken to be enough.
    fn lacking_on(&self, node: usize, side: Side, layout: &Layout) -> Option<Obstacle> {
        let lacks = |(resource, amount): &(&crate::value::Text, &Quantity)| {
            self.left_on(node, side, resource, layout).is_some_and(|left| left < **amount)
        };
        self.pod(side).requests.iter().find(lacks).map(|(resource, _)| Obstacle::Room(resource.clone()))
    }

    fn left_on(&self, node: usize, side: Side, resource: &str, layout: &Layout) -> Option<Quantity> {
        let size = *self.scheduler.nodes.all[node].allocatable.get(resource)?;
        let request = |side| self.pod(side).requests.get(resource).copied().unwrap_or_default();
        let of_others = self.scheduler.occupancy.by_node[node].withheld_from(self.pod(side), resource)
            - request(Side::New) * self.counted[node];
        let own: Quantity = SIDES.into_iter().map(|side| request(side) * layout.of(side)[node]).sum();
        Some(size - of_others - own)
    }

    /// Pods that may be on any of several nodes still use up what those have together.
    fn lacking_on_all_nodes(&self, side: Side, layout: &Layout) -> Option<Obstacle> {
        let (Scheduler { cluster, nodes, suitabilities, occupancy, .. }, pod) =
            (self.scheduler, self.pod(side));
        let (id, new) = (self.id(side), self.id(Side::New));
        if self.drained.is_some() || side == Side::Old {
            return None;
        }
        let suits = suitabilities.for_workload(id);
        let classes = suitabilities.classes.iter().zip(&occupancy.unplaced);
        let confined: Vec<_> = classes
            .filter(|(class, _)| {
                !class.nodes.is_empty() && class.nodes.iter().all(|node| suits[*node].is_whole())
            })
            .collect();
        let is_unplaced = is_inferred(cluster, nodes, new) && occupancy.places_of(new).is_empty();
        let lacks = |(resource, amount): &(&crate::value::Text, &Quantity)| {
            let each =
                suitabilities.nodes_for(id).iter().map(|node| self.left_on(*node, side, resource, layout));
            let of_all: Quantity = confined.iter().map(|(_, usage)| usage.withheld_from(pod, resource)).sum();
            let own = if is_unplaced { **amount * cluster[new].pods } else { Quantity::ZERO };
            each.sum::<Option<Quantity>>().is_some_and(|left| left - (of_all - own) < **amount)
        };
        pod.requests.iter().find(lacks).map(|(resource, _)| Obstacle::Room(resource.clone()))
    }

    /// How many pods that pass `is_counted` are on each node; none if one of another workload may be anywhere.
    fn count(
        &self,
        term: &PodTerm<'_>,
        layout: &Layout,
        is_counted: impl Fn(&Pod<'a>) -> bool,
    ) -> Option<Vec<u32>> {
        let Scheduler { cluster, pods, occupancy, .. } = self.scheduler;
        let mut counts = vec![0; self.counted.len()];
        for side in SIDES.into_iter().filter(|side| is_counted(self.pod(*side))) {
            counts.iter_mut().zip(layout.of(side)).for_each(|(count, own)| *count += own);
        }
        let others = term.candidates(cluster).into_iter().filter(|id| !self.ids.contains(id));
        for other in others.filter(|id| cluster[*id].is_kept_running() && is_counted(&pods[*id])) {
            let places = Some(occupancy.places_of(other)).filter(|it| !it.is_empty())?;
            places.iter().for_each(|(node, count)| counts[*node] += count);
        }
        Some(counts)
    }

    /// The first of pods that ask only for one another may go anywhere.
    fn by_affinity(&self, side: Side, layout: &Layout, obstacles: &mut Obstacles) {
        let pod = self.pod(side);
        let Some(first) = pod.affinity.first() else { return };
        let counts = self.count(first, layout, |other| pod.is_drawn_to(other));
        let counts = counts.filter(|counts| counts.iter().any(|count| *count > 0));
        for term in &pod.affinity {
            let Some(domains) = self.scheduler.nodes.domains(term.key) else { continue };
            let sums = counts.as_ref().map(|counts| by_domain(&domains, counts, |_| true));
            for (node, domain) in domains.iter().enumerate() {
                if !domain.is_some_and(|at| sums.as_ref().is_none_or(|sums| sums[at] > Some(0))) {
                    obstacles[node].get_or_insert_with(|| Obstacle::Affinity(term.key.into()));
                }
            }
        }
    }

    /// A node that the pod cannot get may still be a domain, with no pod in it. With `maxSkew: 1`, one tainted or cordoned
    /// node so limits every other to one pod.
    fn by_spread(&self, side: Side, layout: &Layout, obstacles: &mut Obstacles) {
        let (pod, nodes) = (self.pod(side), &self.scheduler.nodes);
        let known: Vec<(&Spread<'_>, Domains)> =
            pod.spreads.iter().filter_map(|it| Some((it, nodes.domains(it.term.key)?))).collect();
        let suits = self.scheduler.suitabilities.for_workload(self.id(side));
        for (spread, domains) in &known {
            let is_domain = |node: usize| {
                known.iter().all(|(_, domains)| domains[node].is_some())
                    && (!spread.honours_affinity || suits[node].is_selected)
                    && (!spread.honours_taints
                        || (suits[node].is_tolerated && !self.is_cordoned_for(side, node)))
            };
            let counts = self.count(&spread.term, layout, |other| spread.term.selects(other));
            let sums = by_domain(domains, counts.as_deref().unwrap_or_default(), is_domain);
            let has_enough = sums.iter().flatten().count() >= spread.min_domains;
            let least = sums.iter().flatten().min().copied().filter(|_| has_enough).unwrap_or(0);
            let own = u32::from(spread.term.selects(pod));
            for (node, domain) in domains.iter().enumerate() {
                if !domain.is_some_and(|at| sums[at].unwrap_or(0) + own <= least + spread.max_skew) {
                    obstacles[node].get_or_insert_with(|| Obstacle::Spread(spread.term.key.into()));
                }
            }
        }
    }
}

/// The sum of `counts` in each domain; none for one that has no node which passes `is_included`.
fn by_domain(domains: &Domains, counts: &[u32], is_included: impl Fn(usize) -> bool) -> Vec<Option<u32>> {
    let mut sums = vec![None; domains.len()];
    for (node, domain) in domains.iter().enumerate().filter(|(node, _)| is_included(*node)) {
        if let Some(at) = domain {
            *sums[*at].get_or_insert(0) += counts.get(node).unwrap_or(&0);
        }
    }
    sums
}
