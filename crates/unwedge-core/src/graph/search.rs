//! Finds the root causes among the facts that stay false.
//!
//! A root cause is a part of the false subgraph that needs nothing else false: a cycle, or a fact that
//! never holds. Each is recorded and then granted, until all targets hold.

use std::collections::VecDeque;

use index_vec::IndexVec;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::fixpoint::{Graph, Holds, NodeId, Reading};
use super::{Cause, CauseKind};
use crate::cluster::Gate;
use crate::model::Controller;
use crate::needs::{Fact, Needs, Rule};
use crate::state::Milestone;

/// Any cycle explains a knot of backends, so the shortest is looked for through only this many of them.
const ANCHORS: usize = 8;

/// So many facts are tried for a circle on which each has one cause.
const PLAIN_ANCHORS: usize = 256;

pub(super) struct Search<'a> {
    pub needs: Needs<'a>,
    pub graph: &'a Graph,
    pub reading: Reading,
    pub holds: Holds,
    granted: Vec<NodeId>,
}

/// For each fact that a search has reached, the one before it.
type Trail = FxHashMap<NodeId, Option<NodeId>>;

fn way_back(trail: &Trail, end: NodeId) -> Vec<NodeId> {
    let mut way: Vec<NodeId> = std::iter::successors(Some(end), |node| trail[node]).collect();
    way.reverse();
    way
}

impl<'a> Search<'a> {
    pub fn new(needs: Needs<'a>, graph: &'a Graph) -> Self {
        Self { needs, graph, reading: Reading::Worst, holds: Holds::new(), granted: Vec::new() }
    }

    /// The certain causes, and then those that would be left in the worst reading.
    pub fn all_causes(mut self) -> Vec<Cause> {
        let mut causes = Vec::new();
        if !self.failing_targets().is_empty() {
            for reading in [Reading::Best, Reading::Worst] {
                self.reading = reading;
                self.add_causes(&mut causes);
            }
        }
        causes
    }

    pub fn fact(&self, node: NodeId) -> &'a Fact {
        self.graph.fact(node)
    }

    fn failing_targets(&mut self) -> Vec<NodeId> {
        self.holds = self.graph.solve(self.reading, &self.granted);
        self.graph.targets().filter(|node| !self.holds[*node]).collect()
    }

    /// What keeps a fact false. A doubt that is merely another way out does not.
    pub fn obstacles(&self, at: NodeId) -> Vec<NodeId> {
        let node = &self.graph.nodes[at];
        let unmet = node.needs.iter().copied().filter(|need| !self.holds[*need]);
        match node.rule {
            Rule::All => unmet.collect(),
            Rule::Any => unmet.filter(|need| !matches!(self.fact(*need), Fact::Doubt(_))).collect(),
            Rule::Within(..) => {
                self.graph.hanging(at, self.reading, &self.holds).map(|(_, need)| need).collect()
            }
        }
    }

    /// The same, looking through a pod's or node's earlier states, so that the earliest refused write comes first.
    /// It also looks through what may make a need needless, which is a doubt about a way and no step of it.
    fn flat_obstacles(&self, at: NodeId) -> Vec<NodeId> {
        let each = self.obstacles(at).into_iter();
        each.flat_map(
            |need| if self.is_passed_over(at, need) { self.flat_obstacles(need) } else { vec![need] },
        )
        .collect()
    }

    pub fn is_passed_over(&self, at: NodeId, need: NodeId) -> bool {
        match (self.fact(at), self.fact(need)) {
            (Fact::Pod(own, later), Fact::Pod(other, earlier)) => {
                own == other && earlier < later && !self.graph.nodes[need].needs.is_empty()
            }
            (Fact::Node(later), Fact::Node(earlier)) => earlier < later,
            (Fact::Serves(_), Fact::HasPod(_)) | (_, Fact::Unless(..)) => true,
            _ => false,
        }
    }

    /// Walks the false facts breadth first, through `allowed` ones only. Stops at the fact that needs `goal`.
    fn walk(
        &self,
        starts: &[NodeId],
        goal: Option<NodeId>,
        allowed: impl Fn(NodeId) -> bool,
    ) -> (Trail, Option<NodeId>) {
        let mut trail: Trail = starts.iter().map(|start| (*start, None)).collect();
        let mut queue: VecDeque<NodeId> = starts.iter().copied().collect();
        while let Some(at) = queue.pop_front() {
            for next in self.flat_obstacles(at) {
                if Some(next) == goal {
                    return (trail, Some(at));
                }
                if allowed(next) && !trail.contains_key(&next) {
                    trail.insert(next, Some(at));
                    queue.push_back(next);
                }
            }
        }
        (trail, None)
    }

    /// The shortest way from `anchor` back to itself.
    fn cycle_through(&self, anchor: NodeId, allowed: impl Fn(NodeId) -> bool) -> Option<Vec<NodeId>> {
        let (trail, last) = self.walk(&[anchor], Some(anchor), allowed);
        Some([way_back(&trail, last?), vec![anchor]].concat())
    }

    fn add_causes(&mut self, causes: &mut Vec<Cause>) {
        loop {
            let failing = self.failing_targets();
            if failing.is_empty() {
                return;
            }
            let (leaves, cycles): (Vec<_>, Vec<_>) =
                self.roots(&failing).into_iter().partition(|root| self.obstacles(root[0]).is_empty());
            cycles.iter().for_each(|members| causes.extend(self.cycle_causes(members)));
            if !leaves.is_empty() {
                causes.extend(self.leaf_causes(&leaves.concat(), &failing));
            }
        }
    }

    /// The strongly connected parts of the false subgraph from which no edge leads out, earliest first.
    fn roots(&self, failing: &[NodeId]) -> Vec<Vec<NodeId>> {
        let mut subgraph = DiGraph::<NodeId, ()>::new();
        let mut positions: IndexVec<NodeId, Option<NodeIndex>> = self.holds.iter().map(|_| None).collect();
        let mut position_of = |subgraph: &mut DiGraph<_, _>, node: NodeId| {
            *positions[node].get_or_insert_with(|| subgraph.add_node(node))
        };
        for target in failing {
            position_of(&mut subgraph, *target);
        }
        let mut next = NodeIndex::new(0);
        while let Some(&node) = subgraph.node_weight(next) {
            for need in self.obstacles(node) {
                let need = position_of(&mut subgraph, need);
                subgraph.add_edge(next, need, ());
            }
            next = NodeIndex::new(next.index() + 1);
        }
        let as_root = |part: Vec<NodeIndex>| {
            let mut members: Vec<NodeId> = part.iter().map(|position| subgraph[*position]).collect();
            members.sort_unstable();
            let mut needs = part.iter().flat_map(|position| subgraph.neighbors(*position));
            needs.all(|need| members.binary_search(&subgraph[need]).is_ok()).then_some(members)
        };
        let mut roots: Vec<_> = kosaraju_scc(&subgraph).into_iter().filter_map(as_root).collect();
        roots.sort();
        roots
    }

    pub fn is_backend(&self, node: NodeId) -> bool {
        matches!(self.fact(node), Fact::Serves(_))
    }

    fn leaf_causes(&mut self, leaves: &[NodeId], failing: &[NodeId]) -> Vec<Cause> {
        // A chain reads best from a backend, which is what the reader came for.
        let backends = |except: Option<NodeId>| -> Vec<NodeId> {
            failing.iter().copied().filter(|node| self.is_backend(*node) && Some(*node) != except).collect()
        };
        let trails = [self.walk(&backends(None), None, |_| true).0, self.walk(failing, None, |_| true).0];
        let way_to = |leaf: NodeId| {
            // A backend that is gone is best told by a write that waits for it.
            let waiting = |starts: &[NodeId]| match self.walk(starts, Some(leaf), |_| true) {
                (trail, Some(last)) => Some([way_back(&trail, last), vec![leaf]].concat()),
                _ => None,
            };
            let by_write =
                self.is_backend(leaf).then(|| waiting(&backends(Some(leaf))).or_else(|| waiting(failing)));
            let by_trail =
                || trails.iter().find(|it| it.contains_key(&leaf)).map(|trail| way_back(trail, leaf));
            by_write.flatten().or_else(by_trail).unwrap_or_else(|| vec![leaf])
        };
        // However many writes a gate refuses, it is one cause.
        let mut refusing: FxHashSet<Gate> = FxHashSet::default();
        let is_first =
            |leaf: &&NodeId| !matches!(self.fact(**leaf), Fact::Passes(_, gate) if !refusing.insert(*gate));
        let explain = |leaf: &NodeId| {
            let way = way_to(*leaf);
            self.cause(self.leaf_kind(*leaf), &way, &[*leaf], vec![self.cut_at(*leaf, failing, &way)])
        };
        let causes = leaves.iter().filter(is_first).map(explain).collect();
        let refusals = self.graph.nodes.iter_enumerated().filter(|(id, node)| {
            node.needs.is_empty()
                && matches!(self.fact(*id), Fact::Passes(_, gate) if refusing.contains(gate))
        });
        let granted: Vec<NodeId> = refusals.map(|(id, _)| id).chain(leaves.iter().copied()).collect();
        self.granted.extend(granted);
        causes
    }

    fn leaf_kind(&self, leaf: NodeId) -> CauseKind {
        match *self.fact(leaf) {
            Fact::Passes(..) => CauseKind::Refusal,
            Fact::Has(dependency) => CauseKind::Unmet(dependency),
            Fact::Reachable(backend) => CauseKind::Unreachable(backend),
            Fact::Room(workload, _) => CauseKind::Shortage(workload),
            Fact::Trusted(backend) => CauseKind::Untrusted(backend),
            Fact::TakenOff(finalizer) => CauseKind::Finalizer(finalizer),
            Fact::Evictable(workload) => CauseKind::Budget(workload),
            Fact::Pod(id, _) | Fact::NewPod(id, _)
                if self.needs.cluster[id].template.controller == Controller::Nobody =>
            {
                CauseKind::BarePod(id)
            }
            Fact::Exists(ref id) | Fact::Updated(ref id)
                if self.needs.cluster.applied.contains_key(&**id) =>
            {
                CauseKind::Withheld
            }
            Fact::Exists(_) => CauseKind::MissingDependency,
            Fact::Doubt(_) => CauseKind::Doubt,
            _ => CauseKind::Gone,
        }
    }

    fn cycle_causes(&mut self, members: &[NodeId]) -> Vec<Cause> {
        let cycles = self.shortest_cycles(members);
        let explain =
            |cycle: &Vec<NodeId>| self.cause(CauseKind::Cycle, cycle, members, self.cuts_of(cycle, members));
        let causes = cycles.iter().map(explain).collect();
        let granted: Vec<NodeId> =
            cycles.iter().map(|cycle| self.late_object(cycle).unwrap_or(cycle[0])).collect();
        self.granted.extend(granted);
        causes
    }

    /// The object of `cycle` that one release needs and another applies. With that in place, all the other circles
    /// that come of its being late are gone too.
    fn late_object(&self, cycle: &[NodeId]) -> Option<NodeId> {
        let release = |node: &NodeId| self.release_at(*node);
        let once = &cycle[..cycle.len() - 1];
        let is_between_releases = |at: &usize| {
            let around = || once[at + 1..].iter().chain(&once[..*at]);
            let (applying, needing) = (around().find_map(release), around().rev().find_map(release));
            let is_last_object = matches!(self.fact(cycle[at + 1]), Fact::Order(Milestone::Reached(_)));
            is_last_object && applying != needing && !self.is_gitops_object(once[*at])
        };
        (0..once.len()).find(is_between_releases).map(|at| once[at])
    }

    /// Another object of `cycle`, if the first is on it only for lying between two waves. When wave 0 waits for a store
    /// of wave 2, every object of wave 1 is on such a circle, and the store is the one to tell of.
    fn better_anchor(&self, cycle: &[NodeId]) -> Option<NodeId> {
        let [_, others @ .., needing, _] = cycle else { return None };
        let applying = others.iter().find_map(|node| self.release_at(*node))?;
        let is_between_waves = self.release_at(*needing) == Some(applying);
        others.iter().copied().find(|node| is_between_waves && matches!(self.fact(*node), Fact::Exists(_)))
    }

    fn release_at(&self, node: NodeId) -> Option<usize> {
        if let Fact::Order(milestone) = self.fact(node) { milestone.release() } else { None }
    }

    fn is_gitops_object(&self, node: NodeId) -> bool {
        let releases = &self.needs.cluster.settings.releases;
        matches!(self.fact(node), Fact::Exists(id) if releases.iter().any(|it| it.owner.as_ref() == Some(id)))
    }

    /// The cycle of each backend that blocks itself; failing those, the shortest through several, or through none.
    fn shortest_cycles(&self, members: &[NodeId]) -> Vec<Vec<NodeId>> {
        let is_member = |node: NodeId| members.binary_search(&node).is_ok();
        let backends = || members.iter().copied().filter(|node| self.is_backend(*node));
        let own_cycle = |anchor| self.cycle_through(anchor, |node| is_member(node) && !self.is_backend(node));
        let own: Vec<Vec<NodeId>> = backends().filter_map(own_cycle).collect();
        if !own.is_empty() {
            return own;
        }
        let shared = backends().take(ANCHORS).filter_map(|anchor| self.cycle_through(anchor, is_member));
        let without_backend = || {
            let is_blocked =
                members.iter().any(|node| matches!(self.fact(*node), Fact::Wave | Fact::Passes(..)));
            let mut anchors = members.to_vec();
            anchors.sort_by_key(|node| match self.fact(*node) {
                // An installer that waits for a later wave, or a policy that forbids its own parameter.
                Fact::Exists(_) if is_blocked => 0,
                Fact::Pod(..) => 1,
                _ => 2,
            });
            // An object that two releases apply is stuck only because both are, so a circle through it tells least.
            let has_one_way = |node| {
                !matches!(self.fact(node), Fact::Order(Milestone::Reached(_)))
                    || self.obstacles(node).len() == 1
            };
            let plain_cycle =
                |anchor| self.cycle_through(anchor, |node| is_member(node) && has_one_way(node));
            let mut first = anchors.iter().copied().filter(|it| has_one_way(*it)).take(PLAIN_ANCHORS);
            let plain = first.find_map(plain_cycle);
            let plain = plain.map(|cycle| self.better_anchor(&cycle).and_then(plain_cycle).unwrap_or(cycle));
            plain.or_else(|| anchors.iter().find_map(|anchor| self.cycle_through(*anchor, is_member)))
        };
        vec![shared.min_by_key(Vec::len).or_else(without_backend).unwrap_or_else(|| vec![members[0]; 2])]
    }
}
