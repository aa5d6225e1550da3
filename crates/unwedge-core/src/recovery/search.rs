//! Finds the root causes among the facts that stay false.
//!
//! A root cause is a part of the false subgraph that needs nothing else false: a cycle, or a fact that
//! never holds. Each is recorded and then granted, until all targets hold.

use std::collections::VecDeque;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::fact::Rule;
use super::graph::{Graph, Reading};
use super::{Attempt, Cause, CauseKind, Fact, Fallout, Phase, Recovery};
use crate::cluster::Gate;

impl Recovery<'_> {
    /// Tries to bring back `targets` from `phase`.
    pub(crate) fn attempt(&self, phase: &Phase, targets: &[Fact]) -> Attempt {
        let graph = Graph::grow(self, phase, targets);
        let mut search = Search {
            recovery: self,
            graph: &graph,
            reading: Reading::Worst,
            holds: Vec::new(),
            granted: Vec::new(),
            harmless: Vec::new(),
        };
        if search.failing_targets().is_empty() {
            return Attempt::default();
        }
        search.reading = Reading::Best;
        let mut causes = search.causes();
        let holds = graph.solve(Reading::Best, &search.harmless);
        if causes.is_empty() {
            search.reading = Reading::Worst;
            causes = search.causes();
        }
        let down = graph.facts.iter().zip(holds).filter(|(_, holds)| !holds).map(|(fact, _)| *fact);
        Attempt { causes, fallout: Fallout::new(down) }
    }
}

pub(super) struct Search<'a> {
    pub recovery: &'a Recovery<'a>,
    pub graph: &'a Graph,
    pub reading: Reading,
    pub holds: Vec<bool>,
    granted: Vec<usize>,
    /// Facts on cycles that admission has no part in. The cluster was healthy, so something breaks those.
    harmless: Vec<usize>,
}

impl Search<'_> {
    pub fn fact(&self, at: usize) -> Fact {
        self.graph.facts[at]
    }

    fn failing_targets(&mut self) -> Vec<usize> {
        self.holds = self.graph.solve(self.reading, &self.granted);
        (0..self.graph.targets).filter(|at| !self.holds[*at]).collect()
    }

    /// What keeps a fact false. A doubt that is merely another way out does not.
    pub fn obstacles(&self, at: usize) -> Vec<usize> {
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
    fn flat_obstacles(&self, at: usize) -> Vec<usize> {
        let is_earlier_state = |need: usize| match (self.fact(at), self.fact(need)) {
            (Fact::Pod(a, _), Fact::Pod(b, _)) => a == b && !self.graph.nodes[need].needs.is_empty(),
            (Fact::Node(_), Fact::Node(_)) | (Fact::Serves(_), Fact::HasPod(_)) => true,
            _ => false,
        };
        self.obstacles(at)
            .into_iter()
            .flat_map(|need| if is_earlier_state(need) { self.flat_obstacles(need) } else { vec![need] })
            .collect()
    }

    /// The shortest way from one of `starts` to `goal` that passes only through `allowed` facts.
    fn way(&self, starts: &[usize], goal: usize, allowed: impl Fn(usize) -> bool) -> Option<Vec<usize>> {
        let mut came_from: FxHashMap<usize, Option<usize>> =
            starts.iter().map(|start| (*start, None)).collect();
        let mut queue: VecDeque<usize> = starts.iter().copied().collect();
        while let Some(at) = queue.pop_front() {
            for next in self.flat_obstacles(at) {
                if next == goal {
                    let mut way: Vec<usize> = std::iter::successors(Some(at), |at| came_from[at]).collect();
                    way.reverse();
                    return Some([way, vec![goal]].concat());
                }
                if allowed(next) && !came_from.contains_key(&next) {
                    came_from.insert(next, Some(at));
                    queue.push_back(next);
                }
            }
        }
        None
    }

    fn causes(&mut self) -> Vec<Cause> {
        let mut causes = Vec::new();
        loop {
            let failing = self.failing_targets();
            if failing.is_empty() {
                return causes;
            }
            let granted_before = self.granted.len();
            for root in self.roots(&failing) {
                match root.as_slice() {
                    [leaf] if self.granted[granted_before..].contains(leaf) => {}
                    [leaf] => causes.push(self.leaf_cause(*leaf, &failing)),
                    members => causes.extend(self.cycle_causes(members)),
                }
            }
        }
    }

    /// The strongly connected parts of the false subgraph from which no edge leads out, earliest first.
    fn roots(&self, failing: &[usize]) -> Vec<Vec<usize>> {
        let mut subgraph = DiGraph::<usize, ()>::new();
        let mut nodes = vec![None; self.holds.len()];
        let mut node_of =
            |subgraph: &mut DiGraph<_, _>, at: usize| *nodes[at].get_or_insert_with(|| subgraph.add_node(at));
        for target in failing {
            node_of(&mut subgraph, *target);
        }
        let mut next = NodeIndex::new(0);
        while let Some(&at) = subgraph.node_weight(next) {
            for need in self.obstacles(at) {
                let need = node_of(&mut subgraph, need);
                subgraph.add_edge(next, need, ());
            }
            next = NodeIndex::new(next.index() + 1);
        }
        let as_root = |part: Vec<NodeIndex>| {
            let mut members: Vec<usize> = part.iter().map(|node| subgraph[*node]).collect();
            members.sort_unstable();
            let mut needs = part.iter().flat_map(|node| subgraph.neighbors(*node));
            needs.all(|need| members.binary_search(&subgraph[need]).is_ok()).then_some(members)
        };
        let mut roots: Vec<_> = kosaraju_scc(&subgraph).into_iter().filter_map(as_root).collect();
        roots.sort();
        roots
    }

    fn is_backend(&self, at: usize) -> bool {
        matches!(self.fact(at), Fact::Serves(_))
    }

    fn leaf_cause(&mut self, leaf: usize, failing: &[usize]) -> Cause {
        // A chain reads best from a backend, which is what the reader came for.
        let backends: Vec<usize> = failing.iter().copied().filter(|at| self.is_backend(*at)).collect();
        let way_from = |starts: &[usize]| self.way(starts, leaf, |_| true);
        let way = way_from(&backends).or_else(|| way_from(failing)).unwrap_or_else(|| vec![leaf]);
        let kind = match self.fact(leaf) {
            Fact::Passes(..) => CauseKind::Refusal,
            Fact::Serves(_) => CauseKind::Gone,
            Fact::Pod(workload, _) => CauseKind::BarePod(workload),
            _ => CauseKind::Doubt,
        };
        let cause = self.cause(kind, &way, &[leaf], vec![self.cut_at(leaf, failing, &way)]);
        if let Fact::Passes(_, gate) = self.fact(leaf) {
            self.grant_refusals_by(gate);
        }
        self.granted.push(leaf);
        cause
    }

    /// However many writes a gate refuses, it is one cause.
    fn grant_refusals_by(&mut self, gate: Gate) {
        for (at, (fact, node)) in self.graph.facts.iter().zip(&self.graph.nodes).enumerate() {
            if node.needs.is_empty() && matches!(fact, Fact::Passes(_, other) if *other == gate) {
                self.granted.push(at);
            }
        }
    }

    fn cycle_causes(&mut self, members: &[usize]) -> Vec<Cause> {
        let cycles = self.shortest_cycles(members);
        if cycles.is_empty() {
            let provided = members.iter().find(|at| matches!(self.fact(**at), Fact::Provided(_)));
            let way_in = *provided.unwrap_or(&members[0]);
            self.harmless.push(way_in);
            self.granted.push(way_in);
        }
        let explain = |cycle: &Vec<usize>| {
            let can_be_cut =
                |at: &&usize| matches!(self.fact(**at), Fact::Serves(_) | Fact::Passes(_, Gate::Policy(_)));
            let places = cycle[..cycle.len() - 1].iter().filter(can_be_cut);
            let cuts = places.map(|at| self.cut_at(*at, &[*at], cycle));
            self.cause(CauseKind::Cycle, cycle, members, cuts.collect())
        };
        let causes = cycles.iter().map(explain).collect();
        self.granted.extend(cycles.iter().map(|cycle| cycle[0]));
        causes
    }

    /// The cycle of each backend that blocks itself; failing those, the shortest through several.
    fn shortest_cycles(&self, members: &[usize]) -> Vec<Vec<usize>> {
        let is_member = |at: usize| members.binary_search(&at).is_ok();
        let mut anchors: Vec<usize> = members.iter().copied().filter(|at| self.is_backend(*at)).collect();
        let is_blocked = members.iter().any(|at| matches!(self.fact(*at), Fact::Wave(_) | Fact::Passes(..)));
        if anchors.is_empty() && is_blocked {
            // An installer that waits for a later wave, or a policy that forbids its own parameter.
            anchors.extend(members.iter().find(|at| matches!(self.fact(**at), Fact::Exists(_))));
        }
        let own_cycle =
            |anchor: &usize| self.way(&[*anchor], *anchor, |at| is_member(at) && !self.is_backend(at));
        let own: Vec<Vec<usize>> = anchors.iter().filter_map(own_cycle).collect();
        if !own.is_empty() {
            return own;
        }
        let shared = anchors.iter().filter_map(|anchor| self.way(&[*anchor], *anchor, is_member));
        shared.min_by_key(Vec::len).into_iter().collect()
    }
}
