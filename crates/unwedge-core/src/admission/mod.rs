//! Which webhooks and policies a request meets, step by step as kube-apiserver decides it.

mod apply;
mod backend;
mod explain;
mod mutation;
mod order;
mod params;
mod policy;
mod private_values;
mod rules;
mod webhook;

pub(crate) use apply::Atomics;
pub use explain::{Decision, Explanation, Fate};
pub(crate) use explain::{explain, explain_manifest};
pub(crate) use mutation::mutated;
pub(crate) use order::Passage;
pub(crate) use params::{params, required_param};
pub(crate) use policy::{namespace_object, with_variables};
pub(crate) use webhook::passes_conditions;

use std::cell::{OnceCell, RefCell};

use rustc_hash::FxHashMap;

use crate::cel::Bindings;
use crate::cluster::{Cluster, Gate, WebhookId};
use crate::model::{Condition, Truth};
pub use crate::request::Request;
use crate::value::{Path, Text, Value};

/// What happens when a request comes to a webhook or policy.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// The webhook is called; or the policy is evaluated, and lets the request through.
    Called,
    /// It does not apply.
    Skipped(Skip),
    /// The API server refuses the request without any call, or a backend denies it.
    Rejected(Box<Rejection>),
    /// A backend's rule applies, and is taken to let the request through. This is why it was not evaluated.
    NotEvaluated(Text),
    /// The input does not settle it.
    Unknown {
        /// What it depends on.
        what: Text,
        /// Whether a refusal is among the possibilities.
        may_reject: bool,
    },
}

/// The step at which a request is passed over.
#[derive(Clone, Debug)]
pub enum Skip {
    /// Admission never sees the resource.
    Exempt,
    /// The Namespace's labels are not selected.
    Namespace,
    /// The object's labels are not selected.
    Object,
    /// No rule fits.
    Rules,
    /// The condition of this name is false.
    Condition(Text),
    /// This error is forgiven, because the failure policy is Ignore.
    Forgiven(Text),
    /// The binding has no parameter, and allows that.
    NoParam,
    /// A backend's rule does not apply, or has nothing to deny.
    Passes,
}

/// Why a request is refused with every backend up.
#[derive(Clone, Debug)]
pub struct Rejection {
    /// Its kind.
    pub kind: RejectionKind,
    /// In words.
    pub reason: Text,
    /// The expression at fault.
    pub condition: Option<Condition>,
    /// The part of a backend's policy that is at fault.
    pub failed: Option<Path>,
    /// The field of the object that it fails on.
    pub field: Option<Path>,
    /// Whether the object would have passed but for its mutations.
    pub is_for_mutation: bool,
    /// What it was evaluated with.
    bindings: Bindings,
}

/// The ways in which a request is refused with every backend up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RejectionKind {
    /// A CEL expression ended in an error.
    Error,
    /// A policy's validation is false.
    Validation,
    /// A binding's parameter does not exist.
    MissingParam,
    /// A policy's parameter cannot even be looked for.
    Misconfigured,
    /// The request is a dry run, and the webhook has side effects.
    DryRun,
    /// A backend's rule denies it.
    Denial,
}

impl Rejection {
    fn new(kind: RejectionKind, reason: Text) -> Self {
        Self {
            kind,
            reason,
            condition: None,
            failed: None,
            field: None,
            is_for_mutation: false,
            bindings: Bindings::default(),
        }
    }

    /// Whether another object could get another answer.
    fn is_about_content(&self) -> bool {
        matches!(self.kind, RejectionKind::Validation | RejectionKind::Denial)
    }

    /// The expression at fault, rewritten so that an absent field is no error.
    pub(crate) fn guarded(&self) -> Option<(&Condition, String)> {
        let condition = self.condition.as_ref().filter(|_| self.kind == RejectionKind::Error)?;
        Some((condition, condition.expression.guarded(&self.bindings)?))
    }
}

impl Outcome {
    fn rejected(kind: RejectionKind, reason: Text) -> Self {
        Self::Rejected(Box::new(Rejection::new(kind, reason)))
    }

    /// This outcome, if the selectors that may or may not hold do.
    fn given(self, selected: Truth) -> Self {
        match (selected, self) {
            (Truth::Unknown(what), Self::Called) => Self::Unknown { what, may_reject: false },
            (Truth::Unknown(what), Self::Rejected(_)) => Self::Unknown { what, may_reject: true },
            (_, outcome) => outcome,
        }
    }
}

/// A request at the door of one cluster.
pub struct Admission<'a> {
    cluster: &'a Cluster,
    request: &'a Request,
    /// What a namespace selector reads; none for a request to which it does not apply.
    namespace_labels: Option<Value>,
    /// The resource's other groups and versions.
    equivalents: Vec<(Text, Text)>,
    blurred: OnceCell<[Bindings; 2]>,
    passage: OnceCell<Passage>,
    by_anybody: OnceCell<Request>,
    without_stand_ins: OnceCell<Option<Request>>,
    /// Whether each webhook is called, which hundreds of rules may ask.
    called: RefCell<FxHashMap<WebhookId, Truth>>,
}

impl<'a> Admission<'a> {
    /// Looks up what all gates need to know about `request`.
    pub fn new(cluster: &'a Cluster, request: &'a Request) -> Self {
        Self {
            cluster,
            request,
            namespace_labels: rules::namespace_labels(cluster, request),
            equivalents: rules::equivalents(cluster, request),
            blurred: OnceCell::new(),
            passage: OnceCell::new(),
            by_anybody: OnceCell::new(),
            without_stand_ins: OnceCell::new(),
            called: RefCell::default(),
        }
    }

    /// What happens at `gate` if the request comes to it unchanged.
    pub(crate) fn outcome_as_it_stands(&self, gate: Gate) -> Outcome {
        match gate {
            Gate::Rule(id) => self.masked(self.at_rule(id), &self.cluster[id].policy.body),
            Gate::Webhook(id) => self.at_webhook(&self.cluster[id].spec),
            Gate::Policy(id) => {
                self.masked(self.at_policy(&self.cluster[id]), &self.cluster[id].policy_object.body)
            }
            Gate::ApiService(_) | Gate::Conversion(_) if self.could_meet(gate) => Outcome::Called,
            Gate::ApiService(_) | Gate::Conversion(_) => Outcome::Skipped(Skip::Rules),
        }
    }

    fn masked(&self, mut outcome: Outcome, policy: &Value) -> Outcome {
        let message = match &mut outcome {
            Outcome::Rejected(rejection) => &mut rejection.reason,
            Outcome::NotEvaluated(why) | Outcome::Skipped(Skip::Forgiven(why)) => why,
            _ => return outcome,
        };
        *message = private_values::masked(message, &self.request.object, policy);
        outcome
    }

    /// Whether `gate` is about this operation and resource at all, whatever the object.
    pub(crate) fn could_meet(&self, gate: Gate) -> bool {
        let request = self.request;
        match gate {
            Gate::Webhook(id) => {
                let webhook = &self.cluster[id].spec;
                self.matching_version(&webhook.rules, webhook.matches_equivalents).is_some()
            }
            Gate::Policy(id) => {
                let constraints = &self.cluster[id].policy.constraints;
                self.matching_version(&constraints.rules, constraints.matches_equivalents).is_some()
            }
            Gate::Rule(id) => {
                self.cluster[id].logic.is_about(self.cluster, request)
                    && self.cluster.webhooks_for(id).any(|it| self.could_meet(Gate::Webhook(it)))
            }
            Gate::Conversion(id) => {
                let crd = &self.cluster[id].crd;
                crd.group == request.group && crd.plural == request.resource && crd.stored != request.version
            }
            Gate::ApiService(id) => {
                let api = &self.cluster[id];
                !api.group.is_empty() && api.group == request.group && api.version == request.version
            }
        }
    }
}

#[cfg(test)]
mod tests;
