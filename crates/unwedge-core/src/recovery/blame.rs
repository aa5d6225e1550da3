//! Turns a way through the graph into a cause: the gates on it, where to cut it, and what is in doubt.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::fact::Rule;
use super::graph::Reading;
use super::search::Search;
use super::{Block, Cause, CauseKind, Fact, Through};
use crate::admission::Outcome;
use crate::cluster::{BackendId, Gate, NodeState, PodState};
use crate::value::Text;

impl Search<'_> {
    pub fn cause(&self, kind: CauseKind, way: &[usize], root: &[usize], mut cuts: Vec<Vec<Block>>) -> Cause {
        let steps: Vec<(Fact, Vec<Block>)> =
            way.iter().map(|at| (self.fact(*at), self.blocks_at(*at))).collect();
        let (mut backends, mut workloads) = (Vec::<BackendId>::new(), Vec::new());
        for (fact, _) in &steps {
            match *fact {
                Fact::Serves(id) => backends.push(id),
                Fact::Pod(id, PodState::Created | PodState::Started | PodState::Reported) => {
                    workloads.push(id)
                }
                _ => {}
            }
        }
        // A cycle ends at the backend where it began.
        if kind == CauseKind::Cycle && backends.len() > 1 {
            backends.pop();
        }
        cuts.retain(|cut| !cut.is_empty());
        Cause {
            kind,
            doubts: if self.reading == Reading::Worst { self.doubts(way, root) } else { Vec::new() },
            chain: self.recovery.narrate(kind, &steps),
            through: self.through(way),
            backends,
            workloads,
            blocks: steps.into_iter().flat_map(|(_, blocks)| blocks).collect(),
            cuts,
        }
    }

    /// The most particular thing on `way`; of two alike, the one nearer to the block.
    fn through(&self, way: &[usize]) -> Through {
        let ranked = way.iter().rev().filter_map(|at| match self.fact(*at) {
            Fact::Certified(_) => Some((0, Through::Certificate)),
            Fact::Exists(object) => Some((1, Through::Object(self.recovery.objects.value(object)))),
            Fact::Provided(capability) => Some((2, Through::Capability(capability))),
            Fact::Controllers | Fact::Scheduler => Some((3, Through::ControlPlane)),
            Fact::Node(state) if state != NodeState::Absent => Some((3, Through::ControlPlane)),
            _ => None,
        });
        ranked.min_by_key(|(rank, _)| *rank).map_or(Through::OwnPod, |(_, through)| through)
    }

    /// The blocks to lift so that `starts` no longer wait for the backend or gate at `place`.
    pub fn cut_at(&self, place: usize, starts: &[usize], way: &[usize]) -> Vec<Block> {
        let cluster = self.recovery.cluster;
        match self.fact(place) {
            Fact::Passes(_, gate) => self.blocks_under(starts, way, |other| other == gate),
            Fact::Serves(backend) => {
                self.blocks_under(starts, way, |it| cluster.backend_of(it) == Some(backend))
            }
            _ => Vec::new(),
        }
    }

    /// Every block by a `wanted` gate that `starts` depend on.
    fn blocks_under(&self, starts: &[usize], way: &[usize], wanted: impl Fn(Gate) -> bool) -> Vec<Block> {
        let (mut blocks, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending: Vec<usize> = starts.iter().rev().copied().collect();
        while let Some(at) = pending.pop() {
            if !seen.insert(at) {
                continue;
            }
            let (lifted, others): (Vec<Gate>, Vec<Gate>) =
                self.gates_at(at).into_iter().partition(|it| wanted(*it));
            if lifted.is_empty() || !others.is_empty() {
                pending.extend(self.obstacles_along(at, way).into_iter().rev());
            }
            blocks.extend(self.blocks_by(at, &lifted));
        }
        blocks
    }

    /// The obstacles at `at` that belong to the cause on `way`. Where any one need would do, `way` picks it.
    fn obstacles_along(&self, at: usize, way: &[usize]) -> Vec<usize> {
        let mut obstacles = self.obstacles(at);
        // Another backend that is not on the way has a cause of its own.
        obstacles.retain(|need| !matches!(self.fact(*need), Fact::Serves(_)) || way.contains(need));
        if !matches!(self.graph.nodes[at].rule, Rule::Any) {
            return obstacles;
        }
        let chosen = obstacles.iter().find(|need| way.contains(need)).or(obstacles.first());
        chosen.copied().into_iter().collect()
    }

    /// The gates that keep the fact at `at` false, if it is about a write.
    fn gates_at(&self, at: usize) -> Vec<Gate> {
        match self.fact(at) {
            Fact::Passes(_, gate) => vec![gate],
            Fact::InTime(_) => {
                self.graph.hanging(at, self.reading, &self.holds).map(|(call, _)| call.gate).collect()
            }
            _ => Vec::new(),
        }
    }

    fn blocks_at(&self, at: usize) -> Vec<Block> {
        self.blocks_by(at, &self.gates_at(at))
    }

    fn blocks_by(&self, at: usize, gates: &[Gate]) -> Vec<Block> {
        let (Fact::Passes(write, _) | Fact::InTime(write)) = self.fact(at) else { return Vec::new() };
        let block = |gate: &Gate| {
            Some(Block {
                gate: *gate,
                write: self.recovery.writes.value(write),
                request: self.recovery.request_of(write),
                outcome: self.recovery.outcome_at(write, *gate)?,
                slow: matches!(self.fact(at), Fact::InTime(_)),
            })
        };
        gates.iter().filter_map(block).collect()
    }

    fn doubts(&self, way: &[usize], root: &[usize]) -> Vec<Text> {
        let nearest =
            [way, root].into_iter().map(|facts| self.doubts_around(facts)).find(|it| !it.is_empty());
        nearest.map_or_else(|| vec!["what the input does not show".into()], Vec::from_iter)
    }

    fn doubts_around(&self, facts: &[usize]) -> IndexSet<Text> {
        let near = facts.iter().flat_map(|at| self.graph.nodes[*at].needs.iter().chain([at]));
        let stated = near.filter(|at| !self.holds[**at]).filter_map(|at| match self.fact(*at) {
            Fact::Doubt(doubt) => Some(self.recovery.doubts.value(doubt)),
            _ => None,
        });
        let slow = facts.iter().flat_map(|at| self.blocks_at(*at)).filter_map(|block| match block.outcome {
            Outcome::Unknown { what, .. } if block.slow => Some(what),
            _ => None,
        });
        stated.chain(slow).collect()
    }
}
