//! Changes that are written in CEL, and what a MutatingAdmissionPolicy does with them:
//! <https://kubernetes.io/docs/reference/access-authn-authz/mutating-admission-policy/>

use super::apply::{Atomics, applied};
use super::policy::{Invocation, gravity, namespace_object, with_variables};
use super::webhook::{error_in, match_conditions};
use super::{Admission, Outcome, Request};
use crate::cel::{Bindings, Stop};
use crate::cluster::BoundPolicy;
use crate::model::{Mutation, PatchType, Policy, Stage, Truth};
use crate::value::{PatchError, Paths, Value, text};

/// The object of `request` after one mutation.
pub(crate) fn mutated(
    request: &Request,
    mutation: &Mutation,
    bindings: &Bindings,
    atomics: Atomics,
) -> Result<Value, Stop> {
    let object = &request.object;
    match (mutation.patch_type, mutation.patch.expression.evaluate(bindings)?) {
        (_, Value::Unknown(unknown)) => Err(Stop::unknown(unknown.what.clone())),
        (PatchType::ApplyConfiguration, patch @ Value::Map(_)) => {
            applied(object, &request.group, &patch, atomics)
        }
        (PatchType::JsonPatch, Value::List(operations)) => match object.patched(&operations, Paths::Strict) {
            Ok(patched) => Ok(patched),
            Err(PatchError::TestFails) => Ok(object.clone()),
            Err(PatchError::Invalid(why)) => Err(Stop::error(why)),
            Err(PatchError::Unknown(what)) => Err(Stop::unknown(what)),
        },
        _ => Err(Stop::error("the expression gives no patch of its patchType")),
    }
}

impl Admission<'_> {
    /// The outcome at a mutating policy, and the object after it if that is known.
    pub(super) fn mutate(&self, bound: &BoundPolicy, invocation: Invocation<'_>) -> (Outcome, Option<Value>) {
        let (policy, mut request) = (&bound.policy, self.request.clone());
        let mut outcomes = Vec::new();
        for param in &invocation.params {
            let bindings = match invocation.converted {
                None => request.bindings(Stage::Mutating).clone(),
                converted => self.bindings_for(Stage::Mutating, converted),
            };
            match match_conditions(&policy.conditions, &bindings.with("params", param), policy.fails_closed) {
                Outcome::Called if policy.mutations.is_empty() || request.object.is_null() => {
                    outcomes.push(Outcome::Called);
                }
                Outcome::Called if invocation.converted.is_some() => {
                    outcomes
                        .push(Outcome::NotEvaluated("it changes the object in another API version".into()));
                }
                Outcome::Called => {
                    outcomes.extend(
                        policy.mutations.iter().map(|it| self.change(policy, it, param, &mut request)),
                    );
                }
                outcome => outcomes.push(outcome),
            }
        }
        let outcome = outcomes.into_iter().rev().max_by_key(gravity).unwrap_or(Outcome::Called);
        let object = Some(request.object).filter(|_| invocation.selected == Truth::Yes);
        (outcome.given(invocation.selected), object)
    }

    /// Each mutation sees what the last has made of the object. One that fails open is left out, and the others stay.
    fn change(&self, policy: &Policy, mutation: &Mutation, param: &Value, request: &mut Request) -> Outcome {
        let bindings = request.bindings(Stage::Mutating).clone().with("params", param);
        let bindings = bindings.with("namespaceObject", namespace_object(self.cluster, request));
        let bindings = with_variables(bindings, &policy.variables);
        match mutated(request, mutation, &bindings, Atomics::Refused) {
            Ok(object) => {
                *request = request.with_object(object);
                Outcome::Called
            }
            Err(Stop::Error(failure)) if policy.fails_closed => {
                error_in(&mutation.patch, &failure, &bindings)
            }
            Err(Stop::Error(_)) => Outcome::Called,
            Err(Stop::Unknown { what, .. }) => Outcome::NotEvaluated(text!("it uses {what}")),
        }
    }
}
