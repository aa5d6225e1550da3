//! Finds the root causes among the facts that stay false.
//!
//! A root cause is a part of the false subgraph that needs nothing else false: a cycle, or a fact that
//! never holds. Each is recorded and then granted, until all targets hold.

use std::collections::VecDeque;
use std::rc::Rc;

use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::fact::Rule;
use super::graph::{Graph, Reading};
use super::{Fact, Fallout, Link, Phase, Recovery, Write};
use crate::admission::{Outcome, Request};
use crate::cluster::{BackendId, Gate, NodeState, PodState, WorkloadId};
use crate::model::ObjectId;
use crate::profile::Capability;
use crate::value::Text;

/// The shape of a root cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CauseKind {
    /// Facts that need each other.
    Cycle,
    /// The API server refuses a write by itself.
    Refusal,
    /// Nobody makes this pod again.
    BarePod(WorkloadId),
    /// A backend is gone for good: it is being uninstalled, or a live cluster does not have it.
    Gone,
    /// The input does not say.
    Doubt,
}

/// What a chain leads through, besides a backend's own pod and endpoints.
#[derive(Clone, Debug, PartialEq)]
pub enum Through {
    /// Nothing else.
    OwnPod,
    /// Leader election, controllers' tokens or nodes.
    ControlPlane,
    /// A system workload.
    Capability(Capability),
    /// An object that has to be created.
    Object(ObjectId),
    /// The issuing of a certificate.
    Certificate,
}

/// One gate in the way of one write.
#[derive(Clone, Debug)]
pub struct Block {
    /// The gate.
    pub gate: Gate,
    /// The write.
    pub write: Write,
    /// Its request.
    pub request: Rc<Request>,
    /// What admission does with it there.
    pub outcome: Outcome,
    /// Whether the gate fails open, and blocks only by the time that it takes.
    pub slow: bool,
}

/// One reason why something does not come back.
#[derive(Clone, Debug)]
pub struct Cause {
    /// Its shape.
    pub kind: CauseKind,
    /// What it depends on; empty if it is certain.
    pub doubts: Vec<Text>,
    /// The shortest way to it, in words.
    pub chain: Vec<Link>,
    /// What that way leads through.
    pub through: Through,
    /// The backends on that way.
    pub backends: Vec<BackendId>,
    /// The workloads on that way.
    pub workloads: Vec<WorkloadId>,
    /// The blocks on that way.
    pub blocks: Vec<Block>,
    /// The places at which it can be broken: lifting all blocks of any one entry ends it.
    pub cuts: Vec<Vec<Block>>,
}

/// What came of one phase.
#[derive(Debug, Default)]
pub struct Attempt {
    /// Why something does not come back; if any cause is certain, only the certain ones.
    pub causes: Vec<Cause>,
    /// What stays down.
    pub fallout: Fallout,
}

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

struct Search<'a> {
    recovery: &'a Recovery<'a>,
    graph: &'a Graph,
    reading: Reading,
    holds: Vec<bool>,
    granted: Vec<usize>,
    /// Facts on cycles that admission has no part in. The cluster was healthy, so something breaks those.
    harmless: Vec<usize>,
}

impl Search<'_> {
    fn fact(&self, at: usize) -> Fact {
        self.graph.facts[at]
    }

    fn failing_targets(&mut self) -> Vec<usize> {
        self.holds = self.graph.solve(self.reading, &self.granted);
        (0..self.graph.targets).filter(|at| !self.holds[*at]).collect()
    }

    /// What keeps a fact false. A doubt that is merely another way out does not.
    fn obstacles(&self, at: usize) -> Vec<usize> {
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
        let mut subgraph = DiGraphMap::<usize, (), FxBuildHasher>::default();
        let mut pending: Vec<usize> = failing.iter().map(|target| subgraph.add_node(*target)).collect();
        while let Some(at) = pending.pop() {
            for need in self.obstacles(at) {
                pending.extend((!subgraph.contains_node(need)).then_some(need));
                subgraph.add_edge(at, need, ());
            }
        }
        let mut parts = petgraph::algo::kosaraju_scc(&subgraph);
        parts.iter_mut().for_each(|part| part.sort_unstable());
        parts.retain(|part| {
            part.iter().all(|at| subgraph.neighbors(*at).all(|need| part.binary_search(&need).is_ok()))
        });
        parts.sort();
        parts
    }

    fn leaf_cause(&mut self, leaf: usize, failing: &[usize]) -> Cause {
        // A chain reads best from a backend, which is what the reader came for.
        let backends: Vec<usize> =
            failing.iter().copied().filter(|at| matches!(self.fact(*at), Fact::Serves(_))).collect();
        let way = self
            .way(&backends, leaf, |_| true)
            .or_else(|| self.way(failing, leaf, |_| true))
            .unwrap_or_else(|| vec![leaf]);
        let (kind, cut) = match self.fact(leaf) {
            Fact::Passes(_, gate) => (CauseKind::Refusal, self.blocks_under(failing, &way, |it| it == gate)),
            Fact::Serves(backend) => {
                (CauseKind::Gone, self.blocks_under(failing, &way, |it| self.calls(it, backend)))
            }
            Fact::Pod(workload, _) => (CauseKind::BarePod(workload), Vec::new()),
            _ => (CauseKind::Doubt, Vec::new()),
        };
        let cause = self.cause(kind, &way, &[leaf], vec![cut]);
        let same_gate = |at: &usize| matches!((self.fact(*at), self.fact(leaf)), (Fact::Passes(_, a), Fact::Passes(_, b)) if a == b);
        let alike: Vec<usize> = (0..self.holds.len())
            .filter(|at| self.graph.nodes[*at].needs.is_empty())
            .filter(same_gate)
            .collect();
        self.granted.extend(alike.into_iter().chain([leaf]));
        cause
    }

    fn cycle_causes(&mut self, members: &[usize]) -> Vec<Cause> {
        let is_member = |at: usize| members.binary_search(&at).is_ok();
        let is_backend = |at: usize| matches!(self.fact(at), Fact::Serves(_));
        let mut anchors: Vec<usize> = members.iter().copied().filter(|at| is_backend(*at)).collect();
        if anchors.is_empty() {
            // An installer that waits for a later wave, or a policy that forbids its own parameter.
            let blocked = members.iter().any(|at| matches!(self.fact(*at), Fact::Wave(_) | Fact::Passes(..)));
            anchors.extend(members.iter().find(|at| blocked && matches!(self.fact(**at), Fact::Exists(_))));
        }
        let own = anchors
            .iter()
            .filter_map(|anchor| self.way(&[*anchor], *anchor, |at| is_member(at) && !is_backend(at)));
        let mut cycles: Vec<Vec<usize>> = own.collect();
        if cycles.is_empty() {
            cycles.extend(
                anchors
                    .iter()
                    .filter_map(|anchor| self.way(&[*anchor], *anchor, is_member))
                    .min_by_key(Vec::len),
            );
        }
        if cycles.is_empty() {
            let way_in =
                members.iter().find(|at| matches!(self.fact(**at), Fact::Provided(_))).unwrap_or(&members[0]);
            self.harmless.push(*way_in);
            self.granted.push(*way_in);
        }
        let causes = cycles.iter().map(|cycle| {
            let around = &cycle[..cycle.len() - 1];
            let cuts = around.iter().filter_map(|at| match self.fact(*at) {
                Fact::Serves(backend) => {
                    Some(self.blocks_under(&[*at], cycle, |gate| self.calls(gate, backend)))
                }
                Fact::Passes(_, gate @ Gate::Policy(_)) => {
                    Some(self.blocks_under(&[*at], cycle, |it| it == gate))
                }
                _ => None,
            });
            self.cause(CauseKind::Cycle, cycle, members, cuts.collect())
        });
        let causes = causes.collect();
        self.granted.extend(cycles.iter().map(|cycle| cycle[0]));
        causes
    }

    fn calls(&self, gate: Gate, backend: BackendId) -> bool {
        self.recovery.cluster.backend_of(gate) == Some(backend)
    }

    /// Every block by a `wanted` gate that `starts` depend on. Where any one need would do, `way` picks it.
    fn blocks_under(&self, starts: &[usize], way: &[usize], wanted: impl Fn(Gate) -> bool) -> Vec<Block> {
        let (mut blocks, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending: Vec<usize> = starts.iter().rev().copied().collect();
        while let Some(at) = pending.pop() {
            if !seen.insert(at) {
                continue;
            }
            let (lifted, others): (Vec<Block>, Vec<Block>) =
                self.blocks_at(at).into_iter().partition(|block| wanted(block.gate));
            let follow = lifted.is_empty() || !others.is_empty();
            blocks.extend(lifted);
            let mut obstacles = if follow { self.obstacles(at) } else { Vec::new() };
            // Another backend that is not on the way has a cause of its own.
            obstacles.retain(|need| !matches!(self.fact(*need), Fact::Serves(_)) || way.contains(need));
            if matches!(self.graph.nodes[at].rule, Rule::Any) {
                obstacles = obstacles
                    .iter()
                    .find(|need| way.contains(need))
                    .or(obstacles.first())
                    .copied()
                    .into_iter()
                    .collect();
            }
            pending.extend(obstacles.into_iter().rev());
        }
        blocks
    }

    fn blocks_at(&self, at: usize) -> Vec<Block> {
        let (write, gates, slow) = match self.fact(at) {
            Fact::Passes(write, gate) => (write, vec![gate], false),
            Fact::InTime(write) => (
                write,
                self.graph.hanging(at, self.reading, &self.holds).map(|(call, _)| call.gate).collect(),
                true,
            ),
            _ => return Vec::new(),
        };
        let meetings = self.recovery.meetings_of(write);
        let met = meetings.gates.iter().filter(|(gate, _)| gates.contains(gate));
        met.map(|(gate, outcome)| Block {
            gate: *gate,
            write: self.recovery.writes.value(write),
            request: meetings.request.clone(),
            outcome: outcome.clone(),
            slow,
        })
        .collect()
    }

    fn cause(&self, kind: CauseKind, way: &[usize], root: &[usize], mut cuts: Vec<Vec<Block>>) -> Cause {
        let steps: Vec<(Fact, Vec<Block>)> =
            way.iter().map(|at| (self.fact(*at), self.blocks_at(*at))).collect();
        let facts = || steps.iter().map(|(fact, _)| *fact);
        let through = facts().rev().filter_map(|fact| match fact {
            Fact::Certified(_) => Some((0, Through::Certificate)),
            Fact::Exists(object) => Some((1, Through::Object(self.recovery.objects.value(object)))),
            Fact::Provided(capability) => Some((2, Through::Capability(capability))),
            Fact::Controllers
            | Fact::Scheduler
            | Fact::Node(NodeState::Registered | NodeState::Ready | NodeState::Schedulable) => {
                Some((3, Through::ControlPlane))
            }
            _ => None,
        });
        let mut backends: Vec<BackendId> =
            facts().filter_map(|fact| if let Fact::Serves(id) = fact { Some(id) } else { None }).collect();
        if kind == CauseKind::Cycle && backends.len() > 1 {
            backends.pop();
        }
        cuts.retain(|cut| !cut.is_empty());
        Cause {
            kind,
            doubts: if self.reading == Reading::Worst { self.doubts(way, root) } else { Vec::new() },
            chain: self.recovery.narrate(kind, &steps),
            through: through.min_by_key(|(rank, _)| *rank).map_or(Through::OwnPod, |(_, through)| through),
            backends,
            workloads: facts()
                .filter_map(|fact| {
                    if let Fact::Pod(id, PodState::Created | PodState::Started | PodState::Reported) = fact {
                        Some(id)
                    } else {
                        None
                    }
                })
                .collect(),
            blocks: steps.iter().flat_map(|(_, blocks)| blocks.clone()).collect(),
            cuts,
        }
    }

    fn doubts(&self, way: &[usize], root: &[usize]) -> Vec<Text> {
        let around = |facts: &[usize]| {
            let near = facts
                .iter()
                .flat_map(|at| self.graph.nodes[*at].needs.iter().chain([at]))
                .filter(|at| !self.holds[**at]);
            let stated = near.filter_map(|at| {
                if let Fact::Doubt(doubt) = self.fact(*at) {
                    Some(self.recovery.doubts.value(doubt))
                } else {
                    None
                }
            });
            let slow =
                facts.iter().flat_map(|at| self.blocks_at(*at)).filter_map(|block| match block.outcome {
                    Outcome::Unknown { what, .. } if block.slow => Some(what),
                    _ => None,
                });
            stated.chain(slow).collect::<indexmap::IndexSet<Text>>()
        };
        let doubts = Some(around(way)).filter(|doubts| !doubts.is_empty()).unwrap_or_else(|| around(root));
        if doubts.is_empty() {
            vec!["what the input does not show".into()]
        } else {
            doubts.into_iter().collect()
        }
    }
}
