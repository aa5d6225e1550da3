//! What a write needs in order to be admitted.

use super::{Call, Doubt, Edges, Fact, Needs, Rule};
use crate::admission::{Outcome, required_param};
use crate::cluster::Gate;
use crate::model::NAME_LABEL;
use crate::state::Calls;
use crate::write::Write;

impl Needs<'_> {
    /// Whether `gate` is in force, and refuses a write that it cannot judge.
    pub fn is_closed(&self, gate: Gate) -> bool {
        self.cluster.fails_closed(gate) && self.state.is_registered(self.cluster, gate)
    }

    pub(super) fn to_admit(&self, write: &Write) -> Edges {
        let gates = self.outcomes.candidates(self.cluster, write);
        let hangs = |gate: &Gate| {
            self.state.calls != Calls::Fail
                || self.cluster.backend_of(*gate).is_some_and(|it| self.cluster[it].barrier.is_some())
        };
        let may_hang = gates.iter().any(hangs);
        if !may_hang && !gates.iter().any(|gate| self.is_closed(*gate)) {
            return Edges::GIVEN;
        }
        let matches = self.outcomes.of(self.cluster, write);
        let closed = matches.iter().map(|(gate, _)| *gate).filter(|gate| self.is_closed(*gate));
        let in_time = may_hang.then(|| Fact::InTime(write.clone()));
        Edges::all(closed.map(|gate| Fact::Passes(write.clone(), gate)).chain(in_time))
    }

    pub(super) fn to_pass(&self, write: &Write, gate: Gate) -> Edges {
        let cluster = self.cluster;
        let backend = cluster.backend_of(gate);
        match (self.outcomes.at(cluster, write, gate), gate) {
            (None, _) => Edges::GIVEN,
            (_, Gate::Rule(rule)) if self.escapes(write, rule) => Edges::GIVEN,
            (Some(Outcome::Rejected(_)), _) => Edges::NEVER,
            (Some(Outcome::Unknown { what, may_reject: true }), _) => {
                Edges::all([Doubt::Value(what, gate).into()])
            }
            (Some(Outcome::Unknown { what, .. }), _) if let Some(backend) = backend => {
                Edges::any([Fact::Serves(backend), Doubt::Value(what, gate).into()])
            }
            _ if let Some((backend, doubt)) = backend.zip(self.unless_labelled(write, gate)) => {
                Edges::any([Fact::Serves(backend), doubt.into()])
            }
            (_, Gate::Policy(id)) => {
                let request = self.outcomes.request(cluster, write);
                Edges::all(required_param(cluster, &cluster[id], &request).map(Fact::exists))
            }
            _ => {
                let scaled_up = backend.and_then(|id| cluster.scaled_to_zero(id)).map(Doubt::ScaledUp);
                Edges::all(backend.map(Fact::Serves).into_iter().chain(scaled_up.map(Fact::from)))
            }
        }
    }

    /// The doubt whether `gate` skips the namespace of `write` after all, by a label that was not read.
    fn unless_labelled(&self, write: &Write, gate: Gate) -> Option<Doubt> {
        let cluster = self.cluster;
        let webhook = cluster.webhook(gate).filter(|_| !cluster.doubted_namespaces.is_empty())?;
        let basis = cluster.doubted_namespaces.get(&self.outcomes.request(cluster, write).namespace)?;
        let skips_by_label =
            webhook.spec.namespace_selector.terms.iter().any(|it| it.excludes() && it.key != NAME_LABEL);
        basis.guess().filter(|_| skips_by_label).cloned().map(Doubt::Guess)
    }

    pub(super) fn to_be_in_time(&self, write: &Write) -> Edges {
        let earlier = write.sent_after(self.cluster).map(|earlier| self.hanging_calls(&earlier, true));
        let (calls, facts) =
            self.hanging_calls(write, false).into_iter().chain(earlier.into_iter().flatten()).unzip();
        Edges { rule: Rule::Within(write.deadline(self.cluster), calls), facts }
    }

    /// The calls of `write` to fail-open webhooks, each with the fact that ends it at once.
    fn hanging_calls(&self, write: &Write, is_earlier: bool) -> Vec<(Call, Fact)> {
        let cluster = self.cluster;
        let matches = self.outcomes.of(cluster, write);
        let calls = matches.iter().filter_map(|(gate, outcome)| {
            let webhook = cluster.webhook(*gate).filter(|it| !it.spec.fails_closed)?;
            let backend = webhook.backend.filter(|_| self.state.is_registered(cluster, *gate))?;
            let (stage, seconds, is_certain) =
                (webhook.spec.stage, webhook.spec.timeout_seconds, matches!(outcome, Outcome::Called));
            let end = match self.state.calls {
                _ if cluster[backend].barrier.is_some() => self.reachable(backend),
                Calls::Fail => return None,
                Calls::Hang => Fact::Serves(backend),
                Calls::HangWhileListed => Fact::Responds(backend),
            };
            Some((Call { gate: *gate, stage, seconds, is_certain, is_earlier }, end))
        });
        calls.collect()
    }
}
