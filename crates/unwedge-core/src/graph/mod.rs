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

use std::collections::BTreeMap;
use std::rc::Rc;

pub use cause::{Block, Cause, CauseKind, Fallout, Needed, Step};
pub(crate) use fixpoint::Reading;

use self::fixpoint::Graph;
use self::search::Search;
use crate::admission::Outcome;
use crate::cluster::{BackendId, Cluster, Gate, Input, WorkloadId};
use crate::derive;
use crate::needs::{Fact, Needs, Races};
use crate::state::State;
use crate::value::Text;
use crate::write::{Outcomes, Write};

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
        Needs { cluster: &self.cluster, outcomes: &self.outcomes, state, races: Some(self) }
    }

    /// For each write that admission has been asked about: its namespace, and the gates with a rule for it.
    pub fn consulted(&self) -> Vec<(Text, Rc<[Gate]>)> {
        self.outcomes.asked(&self.cluster)
    }

    /// What happens to `write` at `gate`, unless that skips it.
    pub fn outcome(&self, write: &Write, gate: Gate) -> Option<Outcome> {
        self.outcomes.at(&self.cluster, write, gate)
    }

    /// The rules that were taken to let a write through, each with why it was not evaluated.
    pub fn unevaluated(&self) -> BTreeMap<Gate, Text> {
        self.outcomes.unevaluated()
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

impl Races for Engine {
    fn may_serve_before(&self, state: &State, backend: BackendId, workload: WorkloadId) -> bool {
        // No backend waits for an application.
        if !self.cluster[workload].is_essential {
            return !state.backends_held_down.contains(&backend);
        }
        let mut state = state.clone();
        state.workloads_held_down.insert(workload);
        let graph = Graph::grow(Needs { races: None, ..self.needs(&state) }, vec![Fact::Serves(backend)]);
        let holds = graph.solve(Reading::Best, &[]);
        graph.targets().all(|target| holds[target])
    }
}
