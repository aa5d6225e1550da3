//! Recovery as an AND/OR graph: what comes back from a state, and why the rest does not.
//!
//! [`Engine::attempt`] grows the graph down from what has to come back, takes the least fixpoint for the best and
//! the worst reading of what is unknown, and finds the root causes of what stays false. The edges are in `needs`.

mod blame;
mod cause;
mod fixpoint;
mod instant;
mod precedence;
mod search;
mod sharing;

use std::rc::Rc;

pub use cause::{Block, Cause, CauseKind, Fallout, Needed, Step};
pub(crate) use fixpoint::Reading;

use self::fixpoint::Graph;
use self::search::Search;
use crate::cluster::{Cluster, Gate, Input};
use crate::derive;
use crate::needs::{Fact, Needs};
use crate::state::State;
use crate::value::Text;
use crate::write::Outcomes;

/// One cluster, and what has been worked out about it so far.
#[derive(Debug)]
pub(crate) struct Engine {
    pub cluster: Cluster,
    outcomes: Outcomes,
    sharing: sharing::Memory,
}

/// What comes of one fixpoint.
pub(crate) struct Attempt {
    /// Why a target does not come about; the certain causes go first.
    pub causes: Vec<Cause>,
    /// What stays down in the best reading.
    pub fallout: Fallout,
    /// What comes about in the best reading before the installer goes on.
    pub achieved: Vec<Fact>,
}

impl Engine {
    pub fn new(input: &Input) -> Self {
        Self { cluster: derive::cluster(input), outcomes: Outcomes::default(), sharing: Default::default() }
    }

    pub fn needs<'a>(&'a self, state: &'a State) -> Needs<'a> {
        Needs { cluster: &self.cluster, outcomes: &self.outcomes, state }
    }

    /// For each write that admission has been asked about: its namespace, and the gates with a rule for it.
    pub fn consulted(&self) -> Vec<(Text, Rc<[Gate]>)> {
        self.outcomes.asked(&self.cluster)
    }

    /// Tries to bring about `targets` from `state`.
    pub fn attempt(&self, state: &State, targets: Vec<Fact>) -> Attempt {
        let needs = self.needs(state);
        let graph = Graph::grow(needs, targets);
        let causes = Search::new(needs, &graph).all_causes();
        let fallout = match causes.is_empty() {
            true => Fallout::default(),
            false => {
                Fallout::new(Rc::new(state.clone()), graph.unmet_facts(&graph.solve(Reading::Best, &[])))
            }
        };
        Attempt { causes, fallout, achieved: graph.achieved(needs, Reading::Best) }
    }

    /// What comes about on the way to `targets`, before an installer goes on.
    pub fn achievable(&self, state: &State, targets: Vec<Fact>, reading: Reading) -> Vec<Fact> {
        let needs = self.needs(state);
        Graph::grow(needs, targets).achieved(needs, reading)
    }

    /// Which of `facts` certainly do not come about from `state`.
    pub fn failing(&self, state: &State, facts: Vec<Fact>) -> Vec<Fact> {
        let graph = Graph::grow(self.needs(state), facts);
        let holds = graph.solve(Reading::Best, &[]);
        graph.targets().filter(|node| !holds[*node]).map(|node| graph.fact(node).clone()).collect()
    }
}
