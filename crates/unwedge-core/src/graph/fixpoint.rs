//! Grows the graph down from its targets, and takes its least fixpoint.

use index_vec::IndexVec;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::needs::{Call, Fact, Needs, Rule};
use crate::state::Milestone;

index_vec::define_index_type! {
    /// Names a fact in one graph.
    pub(super) struct NodeId = u32;
}

/// Whether each fact holds.
pub(super) type Holds = IndexVec<NodeId, bool>;

/// How what is unknown is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reading {
    Best,
    Worst,
}

pub(super) struct Node {
    pub rule: Rule,
    pub needs: Vec<NodeId>,
    needed_by: Vec<NodeId>,
}

pub(super) struct Graph {
    facts: IndexSet<Fact, FxBuildHasher>,
    pub nodes: IndexVec<NodeId, Node>,
    /// The first so many facts are the targets.
    targets: usize,
}

impl Graph {
    pub fn grow(needs: Needs<'_>, targets: Vec<Fact>) -> Self {
        let mut facts: IndexSet<Fact, FxBuildHasher> = targets.into_iter().collect();
        let (targets, mut nodes) = (facts.len(), IndexVec::<NodeId, Node>::new());
        while let Some(fact) = facts.get_index(nodes.len()) {
            let edges = needs.of(fact);
            let needs = edges.facts.into_iter().map(|need| NodeId::new(facts.insert_full(need).0)).collect();
            nodes.push(Node { rule: edges.rule, needs, needed_by: Vec::new() });
        }
        for node in nodes.indices() {
            for position in 0..nodes[node].needs.len() {
                let need = nodes[node].needs[position];
                nodes[need].needed_by.push(node);
            }
        }
        Self { facts, nodes, targets }
    }

    pub fn fact(&self, node: NodeId) -> &Fact {
        &self.facts[node.index()]
    }

    pub fn targets(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.targets).map(NodeId::new)
    }

    pub fn unmet_facts<'a>(&'a self, holds: &'a Holds) -> impl Iterator<Item = &'a Fact> {
        self.facts.iter().zip(holds).filter(|(_, holds)| !**holds).map(|(fact, _)| fact)
    }

    /// Which facts come to hold, if some are `granted`.
    pub fn solve(&self, reading: Reading, granted: &[NodeId]) -> Holds {
        self.derive(reading, granted, |_| true)
    }

    /// The facts that take time and come about while the installers wait, each after those that it needs.
    ///
    /// It stops at each step that has not begun, since that may register a gate or take a backend away. So once the
    /// pods of wave 0 are ready, wave 1 is in the list, but its pods are not.
    pub fn achieved(&self, needs: Needs<'_>, reading: Reading) -> Vec<Fact> {
        let mut achieved = Vec::new();
        self.derive(reading, &[], |fact| {
            if *fact == Fact::Wave {
                return false;
            }
            achieved.extend(fact.takes_time().then(|| fact.clone()));
            !matches!(fact, Fact::Order(Milestone::Step(..))) || needs.is_given(fact)
        });
        achieved
    }

    /// Calls `propagates` on each fact as it comes to hold. If that returns false, nothing is derived from the fact.
    fn derive(
        &self,
        reading: Reading,
        granted: &[NodeId],
        mut propagates: impl FnMut(&Fact) -> bool,
    ) -> Holds {
        let mut holds: Holds = self.nodes.iter().map(|_| false).collect();
        let mut missing: IndexVec<NodeId, usize> = self.nodes.iter().map(|node| node.needs.len()).collect();
        let follows = |node: NodeId, holds: &Holds, missing: usize| match &self.nodes[node].rule {
            Rule::All => missing == 0,
            Rule::Any if matches!(self.fact(node), Fact::Doubt(_)) => reading == Reading::Best,
            Rule::Any => missing < self.nodes[node].needs.len(),
            Rule::Within(deadline, _) => {
                Call::total(self.hanging(node, reading, holds).map(|(call, _)| call)) < *deadline
            }
        };
        let mut queue: Vec<NodeId> =
            self.nodes.indices().filter(|it| follows(*it, &holds, missing[*it])).collect();
        queue.extend(granted);
        while let Some(node) = queue.pop() {
            if std::mem::replace(&mut holds[node], true) || !propagates(self.fact(node)) {
                continue;
            }
            for &parent in &self.nodes[node].needed_by {
                missing[parent] -= 1;
                if !holds[parent] && follows(parent, &holds, missing[parent]) {
                    queue.push(parent);
                }
            }
        }
        holds
    }

    /// The calls of an `InTime` fact that hang, each with what would end it.
    pub fn hanging<'a>(
        &'a self,
        node: NodeId,
        reading: Reading,
        holds: &'a Holds,
    ) -> impl Iterator<Item = (&'a Call, NodeId)> + Clone {
        let node = &self.nodes[node];
        let calls = if let Rule::Within(_, calls) = &node.rule { calls.as_slice() } else { &[] };
        let each = calls.iter().zip(node.needs.iter().copied());
        each.filter(move |(call, need)| !holds[*need] && (call.is_certain || reading == Reading::Worst))
    }
}
