//! Takes a request through the mutating gates, so that each later gate sees what the earlier ones have made of it:
//! <https://kubernetes.io/docs/reference/access-authn-authz/extensible-admission-controllers/#reinvocation-policy>

use super::{Admission, Outcome, Request};
use crate::cluster::{Cluster, Gate, Ruling};
use crate::model::{Operation, Stage};
use crate::value::{Value, text};

/// What one gate has made of an object.
#[derive(Clone, Debug)]
pub(crate) struct Mutation {
    pub gate: Gate,
    /// The place of the gate's turn among all turns.
    turn: usize,
    /// The request from then on.
    pub request: Request,
}

/// All that happens to a request before it is validated.
#[derive(Clone, Debug, Default)]
pub(crate) struct Passage {
    /// The changes, in order.
    pub mutations: Vec<Mutation>,
    /// The gates that may have changed the object too.
    unsettled: Vec<Gate>,
}

impl Passage {
    /// Takes `request` past the mutating gates for which `is_up` holds.
    pub fn of(cluster: &Cluster, request: &Request, is_up: &dyn Fn(Gate) -> bool) -> Self {
        let mut passage = Self::default();
        if !matches!(request.operation, Operation::Create | Operation::Update) {
            return passage;
        }
        let turns = || cluster.mutators().iter().copied().enumerate().filter(|(_, gate)| is_up(*gate));
        for (turn, gate) in turns() {
            passage.take_turn(cluster, request, gate, turn);
        }
        // A gate that asks for it gets a second turn if another has changed the object since its first.
        let Some(last) = passage.mutations.last().map(|it| (it.turn, cluster.caller_of(it.gate))) else {
            return passage;
        };
        for (turn, gate) in turns() {
            if turn < last.0 && cluster.caller_of(gate) != last.1 && cluster.is_reinvoked(gate) {
                passage.take_turn(cluster, request, gate, cluster.mutators().len() + turn);
            }
        }
        passage
    }

    fn take_turn(&mut self, cluster: &Cluster, original: &Request, gate: Gate, turn: usize) {
        let request = self.last().unwrap_or(original);
        let admission = Admission::new(cluster, request);
        if !admission.could_meet(gate) {
            return;
        }
        let object = match gate {
            Gate::Policy(id) => match admission.mutated_by(&cluster[id]) {
                (Outcome::Unknown { .. } | Outcome::NotEvaluated(_), _) => return self.unsettled.push(gate),
                (_, object) => object.filter(|object| *object != request.object),
            },
            Gate::Rule(id) => match admission.ruling(id) {
                Ruling::Mutates(object) => Some(object),
                Ruling::Unknown(_) | Ruling::NotEvaluated(_) => return self.unsettled.push(gate),
                Ruling::Passes | Ruling::Denies(_) => None,
            },
            _ => None,
        };
        if let Some(object) = object {
            let request = request.with_object(cluster.defaulted_again(original, object));
            self.mutations.push(Mutation { gate, turn, request });
        }
    }

    /// The request after the last change, if there was one.
    pub fn last(&self) -> Option<&Request> {
        self.mutations.last().map(|mutation| &mutation.request)
    }

    /// The request as `gate` first sees it, if it has been changed by then.
    fn at(&self, cluster: &Cluster, gate: Gate) -> Option<&Request> {
        if cluster.stage_of(gate) == Stage::Validating {
            return self.last();
        }
        let turn = cluster.turn_of(gate);
        self.mutations.iter().rfind(|mutation| mutation.turn < turn).map(|mutation| &mutation.request)
    }
}

impl Admission<'_> {
    /// What happens at `gate`, with every backend up.
    pub fn outcome(&self, gate: Gate) -> Outcome {
        if self.cluster.mutators().is_empty() {
            return self.outcome_as_it_stands(gate);
        }
        let outcome = match self.passage().at(self.cluster, gate) {
            Some(changed) => {
                let mut outcome = Admission::new(self.cluster, changed).outcome_as_it_stands(gate);
                if let Outcome::Rejected(rejection) = &mut outcome {
                    rejection.is_for_mutation =
                        matches!(self.outcome_as_it_stands(gate), Outcome::Skipped(_) | Outcome::Called);
                }
                outcome
            }
            None => self.outcome_as_it_stands(gate),
        };
        self.unless_mutated(outcome)
    }

    pub(crate) fn passage(&self) -> &Passage {
        self.passage.get_or_init(|| Passage::of(self.cluster, self.request, &|_| true))
    }

    /// The object once all mutations are through.
    pub fn admitted(&self) -> &Value {
        &self.passage().last().unwrap_or(self.request).object
    }

    /// A denial is not certain where a mutation that was not worked out could have mended the field.
    fn unless_mutated(&self, outcome: Outcome) -> Outcome {
        let Outcome::Rejected(rejection) = &outcome else { return outcome };
        let key = rejection.field.as_ref().and_then(|field| field.last_key());
        let may_mend = |gate: &&Gate| match (gate, key) {
            (Gate::Rule(id), Some(key)) => self.cluster[*id].logic.may_change(key),
            _ => true,
        };
        match self.passage().unsettled.iter().find(may_mend).filter(|_| rejection.is_about_content()) {
            Some(gate) => {
                let what = text!("what {:#} changes before it", self.cluster.name_of(*gate).object());
                Outcome::Unknown { what, may_reject: true }
            }
            None => outcome,
        }
    }
}
