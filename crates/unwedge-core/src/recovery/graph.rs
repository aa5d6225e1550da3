//! Grows the graph down from its targets, and takes its least fixpoint.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::fact::{Call, Rule};
use super::{Fact, Phase, Recovery};

/// How what is unknown is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reading {
    Best,
    Worst,
}

pub(super) struct Node {
    pub rule: Rule,
    pub needs: Vec<usize>,
    needed_by: Vec<usize>,
}

/// Facts by position; the targets come first.
pub(super) struct Graph {
    pub facts: IndexSet<Fact, FxBuildHasher>,
    pub nodes: Vec<Node>,
    pub targets: usize,
}

impl Graph {
    pub fn grow(recovery: &Recovery<'_>, phase: &Phase, targets: &[Fact]) -> Self {
        let mut facts: IndexSet<Fact, FxBuildHasher> = targets.iter().copied().collect();
        let (targets, mut nodes) = (facts.len(), Vec::new());
        while let Some(fact) = facts.get_index(nodes.len()) {
            let (rule, needs) = recovery.needs(*fact, phase);
            nodes.push(Node {
                rule,
                needs: needs.into_iter().map(|need| facts.insert_full(need).0).collect(),
                needed_by: Vec::new(),
            });
        }
        for at in 0..nodes.len() {
            for position in 0..nodes[at].needs.len() {
                let need = nodes[at].needs[position];
                nodes[need].needed_by.push(at);
            }
        }
        Self { facts, nodes, targets }
    }

    /// Which facts come to hold, if those in `assumed` are granted.
    pub fn solve(&self, reading: Reading, assumed: &[usize]) -> Vec<bool> {
        let mut holds = vec![false; self.nodes.len()];
        let mut missing: Vec<usize> = self.nodes.iter().map(|node| node.needs.len()).collect();
        let follows = |at: usize, holds: &[bool], missing: usize| match &self.nodes[at].rule {
            Rule::All => missing == 0,
            Rule::Any if matches!(self.facts[at], Fact::Doubt(_)) => reading == Reading::Best,
            Rule::Any => missing < self.nodes[at].needs.len(),
            Rule::Within(deadline, _) => {
                Call::total(self.hanging(at, reading, holds).map(|(call, _)| call)) < *deadline
            }
        };
        let mut queue: Vec<usize> =
            (0..self.nodes.len()).filter(|at| follows(*at, &holds, missing[*at])).collect();
        queue.extend(assumed);
        while let Some(at) = queue.pop() {
            if std::mem::replace(&mut holds[at], true) {
                continue;
            }
            for &parent in &self.nodes[at].needed_by {
                missing[parent] -= 1;
                if !holds[parent] && follows(parent, &holds, missing[parent]) {
                    queue.push(parent);
                }
            }
        }
        holds
    }

    /// The calls of an `InTime` fact that hang, each with the position of its backend.
    pub fn hanging<'a>(
        &'a self,
        at: usize,
        reading: Reading,
        holds: &'a [bool],
    ) -> impl Iterator<Item = (&'a Call, usize)> + Clone {
        let node = &self.nodes[at];
        let calls = if let Rule::Within(_, calls) = &node.rule { calls.as_slice() } else { &[] };
        calls
            .iter()
            .zip(node.needs.iter().copied())
            .filter(move |(call, need)| !holds[*need] && (call.certain || reading == Reading::Worst))
    }
}
