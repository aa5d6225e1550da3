//! Which workloads have to be up before which, read off the graph.

use rustc_hash::FxHashSet;

use super::Engine;
use super::fixpoint::{Graph, NodeId, Reading};
use crate::cluster::{PodState, WorkloadId};
use crate::needs::Fact;
use crate::state::State;

/// What one workload waits for.
pub(crate) struct Precedence {
    /// The workloads that it waits for with no other in between. It may be among them.
    pub awaited: Vec<WorkloadId>,
    /// Whether it never starts.
    pub is_stuck: bool,
}

impl Engine {
    /// The precedence of each of `workloads` as they start from `state`.
    pub fn precedence(&self, state: &State, workloads: &[WorkloadId]) -> Vec<Precedence> {
        let graph = Graph::grow(
            self.needs(state),
            workloads.iter().map(|id| Fact::Pod(*id, PodState::Started)).collect(),
        );
        let holds = graph.solve(Reading::Best, &[]);
        let of_start = |start: NodeId| {
            let (mut awaited, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![start]);
            while let Some(node) = pending.pop() {
                for need in graph.nodes[node].needs.iter().filter(|need| seen.insert(**need)) {
                    match graph.fact(*need) {
                        Fact::Pod(id, progress)
                            if *progress >= PodState::Started && workloads.contains(id) =>
                        {
                            awaited.push(*id)
                        }
                        _ => pending.push(*need),
                    }
                }
            }
            awaited.sort_unstable();
            awaited.dedup();
            Precedence { awaited, is_stuck: !holds[start] }
        };
        graph.targets().map(of_start).collect()
    }
}
