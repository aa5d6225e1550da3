//! Turns a way through the graph into a cause: the gates on it, where to cut it, and what is in doubt.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::fixpoint::{NodeId, Reading};
use super::search::Search;
use super::{Block, Cause, CauseKind, Needed, Step};
use crate::admission::Outcome;
use crate::cluster::{BackendId, Gate, NodeState, PodState};
use crate::needs::{Doubt, Fact, Rule};

impl Search<'_> {
    pub fn cause(
        &self,
        kind: CauseKind,
        way: &[NodeId],
        root: &[NodeId],
        mut cuts: Vec<Vec<Block>>,
    ) -> Cause {
        let step = |node: &NodeId| Step { fact: self.fact(*node).clone(), blocks: self.blocks_at(*node) };
        let steps: Vec<Step> = way.iter().map(step).collect();
        // A cycle ends where it began.
        let once = if kind == CauseKind::Cycle { &way[..way.len() - 1] } else { way };
        let workloads = once
            .iter()
            .map(|node| self.fact(*node))
            .filter(|it| !matches!(it, Fact::Pod(_, PodState::Bound)));
        cuts.retain(|cut| !cut.is_empty());
        Cause {
            kind,
            is_certain: self.reading == Reading::Best,
            doubts: if self.reading == Reading::Worst { self.doubts(way, root) } else { Vec::new() },
            is_mild: false,
            needed: self.needed(way),
            backends: self.backends_among(once),
            workloads: workloads.filter_map(Fact::workload).collect::<IndexSet<_>>().into_iter().collect(),
            blocks: steps.iter().flat_map(|step| &step.blocks).cloned().collect(),
            entangled: self.backends_among(root),
            way: steps,
            cuts,
        }
    }

    fn backends_among(&self, nodes: &[NodeId]) -> Vec<BackendId> {
        let backend = |node: &NodeId| if let Fact::Serves(id) = self.fact(*node) { Some(*id) } else { None };
        nodes.iter().filter_map(backend).collect()
    }

    /// The most particular thing on `way`; of two alike, the one nearer to the block.
    fn needed(&self, way: &[NodeId]) -> Needed {
        let ranked = way.iter().rev().filter_map(|node| match self.fact(*node) {
            Fact::Certified(_) => Some((0, Needed::Certificate)),
            Fact::Exists(object) | Fact::Updated(object) => Some((1, Needed::Object((**object).clone()))),
            Fact::KindFound(lookup) => Some((1, Needed::Object(lookup.object.clone()))),
            Fact::Provided(capability) => Some((2, Needed::Capability(*capability))),
            Fact::Controllers | Fact::Scheduler => Some((3, Needed::ControlPlane)),
            Fact::Node(state) if *state != NodeState::Absent => Some((3, Needed::ControlPlane)),
            _ => None,
        });
        ranked.min_by_key(|(rank, _)| *rank).map_or(Needed::OwnPod, |(_, needed)| needed)
    }

    /// Where `cycle` can be broken. In a knot of backends, each cut frees one of them from all the others.
    pub fn cuts_of(&self, cycle: &[NodeId], knot: &[NodeId]) -> Vec<Vec<Block>> {
        let (once, cluster) = (&cycle[..cycle.len() - 1], self.needs.cluster);
        let is_shared = self.backends_among(once).len() > 1;
        let entangled: FxHashSet<BackendId> = self.backends_among(knot).into_iter().collect();
        let cut = |node: &NodeId| match self.fact(*node) {
            Fact::Serves(_) if is_shared => {
                let own_part: Vec<NodeId> = once.iter().copied().filter(|it| !self.is_backend(*it)).collect();
                let is_entangled = |gate| cluster.backend_of(gate).is_some_and(|it| entangled.contains(&it));
                Some(self.blocks_under(&[*node], &own_part, is_entangled))
            }
            Fact::Serves(_) | Fact::Passes(_, Gate::Policy(_)) => Some(self.cut_at(*node, &[*node], cycle)),
            _ => None,
        };
        once.iter().filter_map(cut).collect()
    }

    /// The blocks to lift so that `starts` no longer wait for the backend or gate at `place`.
    pub fn cut_at(&self, place: NodeId, starts: &[NodeId], way: &[NodeId]) -> Vec<Block> {
        let cluster = self.needs.cluster;
        match *self.fact(place) {
            Fact::Passes(_, gate) => self.blocks_under(starts, way, |other| other == gate),
            Fact::Serves(backend) => {
                self.blocks_under(starts, way, |it| cluster.backend_of(it) == Some(backend))
            }
            _ => Vec::new(),
        }
    }

    /// Every block by a `wanted` gate that `starts` depend on.
    fn blocks_under(&self, starts: &[NodeId], way: &[NodeId], wanted: impl Fn(Gate) -> bool) -> Vec<Block> {
        let (mut blocks, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending: Vec<NodeId> = starts.iter().rev().copied().collect();
        while let Some(node) = pending.pop() {
            if !seen.insert(node) {
                continue;
            }
            let (lifted, others): (Vec<Gate>, Vec<Gate>) =
                self.gates_at(node).into_iter().partition(|it| wanted(*it));
            if lifted.is_empty() || !others.is_empty() {
                pending.extend(self.obstacles_along(node, way).into_iter().rev());
            }
            blocks.extend(self.blocks_by(node, &lifted));
        }
        if seen.iter().any(|node| *self.fact(*node) == Fact::Node(NodeState::Registered)) {
            blocks.extend(self.blocks_of_autoscalers(&blocks));
        }
        blocks
    }

    /// A gate that keeps nodes from joining is repaired for all of them, also for those that an autoscaler has to ask for.
    fn blocks_of_autoscalers(&self, others: &[Block]) -> Vec<Block> {
        let on_nodes = others.iter().filter(|block| block.request.resource == "nodes" && !block.is_slow);
        let mut blocks = Vec::new();
        for gate in on_nodes.map(|block| block.gate).collect::<IndexSet<_>>() {
            let writes =
                self.needs.writes_for_new_nodes().filter(|write| others.iter().all(|it| it.write != *write));
            blocks.extend(writes.filter_map(|write| Block::new(self.needs, &write, gate, false)));
        }
        blocks
    }

    /// The obstacles at `node` that belong to the cause on `way`. Where any one need would do, `way` picks it.
    fn obstacles_along(&self, node: NodeId, way: &[NodeId]) -> Vec<NodeId> {
        let mut obstacles = self.obstacles(node);
        // Another backend that is not on the way has a cause of its own.
        obstacles.retain(|need| !self.is_backend(*need) || way.contains(need));
        if !matches!(self.graph.nodes[node].rule, Rule::Any) {
            return obstacles;
        }
        let chosen = obstacles.iter().find(|need| way.contains(need)).or(obstacles.first());
        chosen.copied().into_iter().collect()
    }

    /// The gates that keep a fact false, if it is about a write.
    fn gates_at(&self, node: NodeId) -> Vec<Gate> {
        match self.fact(node) {
            Fact::Passes(_, gate) => vec![*gate],
            Fact::InTime(_) => {
                self.graph.hanging(node, self.reading, &self.holds).map(|(call, _)| call.gate).collect()
            }
            _ => Vec::new(),
        }
    }

    fn blocks_at(&self, node: NodeId) -> Vec<Block> {
        self.blocks_by(node, &self.gates_at(node))
    }

    fn blocks_by(&self, node: NodeId, gates: &[Gate]) -> Vec<Block> {
        let fact = self.fact(node);
        let (Fact::Passes(write, _) | Fact::InTime(write)) = fact else { return Vec::new() };
        let is_slow = matches!(fact, Fact::InTime(_));
        let earlier = write.sent_after(self.needs.cluster).filter(|_| is_slow);
        let gates: IndexSet<Gate> = gates.iter().copied().collect();
        let blocks =
            |write| gates.iter().filter_map(move |gate| Block::new(self.needs, write, *gate, is_slow));
        earlier.iter().chain([write]).flat_map(blocks).collect()
    }

    fn doubts(&self, way: &[NodeId], root: &[NodeId]) -> Vec<Doubt> {
        let between = self.doubts_along(way);
        let nearest = [way, &between, root]
            .into_iter()
            .map(|nodes| self.doubts_around(nodes))
            .find(|it| !it.is_empty());
        // A guess on the way is always told, as it may be all that is wrong.
        let mut doubts = self.doubts_around(&between);
        doubts.retain(|doubt| matches!(doubt, Doubt::Guess(_)));
        doubts.extend(nearest.into_iter().flatten());
        doubts.into_iter().collect()
    }

    /// The facts between two steps of `way` that say that the second may be needless.
    fn doubts_along(&self, way: &[NodeId]) -> Vec<NodeId> {
        way.windows(2).filter_map(|steps| self.doubt_between(steps[0], steps[1])).collect()
    }

    /// A pod's later state stands for its earlier ones in a way, so the fact may hang on one of those.
    fn doubt_between(&self, from: NodeId, to: NodeId) -> Option<NodeId> {
        let obstacles = self.obstacles(from);
        if obstacles.contains(&to) {
            return None;
        }
        obstacles.into_iter().find_map(|node| match self.fact(node) {
            Fact::Unless(_, need) if **need == *self.fact(to) => Some(node),
            _ if self.is_passed_over(from, node) => self.doubt_between(node, to),
            _ => None,
        })
    }

    fn doubts_around(&self, nodes: &[NodeId]) -> IndexSet<Doubt> {
        let near = nodes.iter().flat_map(|node| self.graph.nodes[*node].needs.iter().chain([node]));
        let stated = near.filter(|node| !self.holds[**node]).filter_map(|node| match self.fact(*node) {
            Fact::Doubt(doubt) => Some((**doubt).clone()),
            _ => None,
        });
        let slow =
            nodes.iter().flat_map(|node| self.blocks_at(*node)).filter_map(|block| match block.outcome {
                Outcome::Unknown { what, .. } if block.is_slow => Some(Doubt::Value(what, block.gate)),
                _ => None,
            });
        stated.chain(slow).collect()
    }
}
