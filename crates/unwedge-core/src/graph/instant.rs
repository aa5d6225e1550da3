//! Reads the same edges for one moment, in which no pod starts and nothing is tried again.

use super::{Block, Engine, Reading};
use crate::needs::{Call, Edges, Fact, Rule};
use crate::state::State;

impl Engine {
    /// Whether `fact` holds at this very moment.
    pub fn holds_now(&self, state: &State, fact: &Fact, reading: Reading) -> bool {
        match fact {
            Fact::Doubt(_) => reading == Reading::Best,
            Fact::Passes(_, gate) if self.needs(state).is_unattended(*gate) => true,
            _ if fact.takes_time() => self.needs(state).is_given(fact),
            _ => self.can_happen_now(state, fact, reading),
        }
    }

    /// Whether all that `fact` needs holds at this very moment.
    pub fn can_happen_now(&self, state: &State, fact: &Fact, reading: Reading) -> bool {
        let Edges { rule, facts } = self.needs(state).of(fact);
        let holds = |need: &Fact| self.holds_now(state, need, reading);
        match rule {
            Rule::All => facts.iter().all(holds),
            Rule::Any => facts.iter().any(holds),
            Rule::Within(deadline, calls) => {
                let counts = |call: &Call| call.is_certain || reading == Reading::Worst;
                let hanging = calls.iter().zip(&facts).filter(|(call, need)| counts(call) && !holds(need));
                Call::total(hanging.map(|(call, _)| call)) < deadline
            }
        }
    }

    /// The gates that refuse one of the writes among `facts` at this very moment.
    pub fn blocks_now<'a>(
        &'a self,
        state: &'a State,
        facts: Vec<Fact>,
        reading: Reading,
    ) -> impl Iterator<Item = Block> + 'a {
        let needs = self.needs(state);
        let writes = facts.into_iter().filter(|fact| matches!(fact, Fact::Admitted(_)));
        let refusals = writes.flat_map(move |write| needs.of(&write).facts);
        refusals.filter(move |fact| !self.holds_now(state, fact, reading)).filter_map(
            move |fact| match fact {
                Fact::Passes(write, gate) => Block::new(needs, &write, gate, false),
                _ => None,
            },
        )
    }
}
