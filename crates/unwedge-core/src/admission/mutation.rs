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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::Gate;
    use crate::fixture::Fixture;
    use crate::write::{PodStep, Write};

    #[test]
    fn a_policy_changes_the_pod_or_fails_by_its_policy() {
        let applying = |spec: &str| {
            format!(
                "{{patchType: ApplyConfiguration, applyConfiguration: {{expression: \"Object{{spec: Object.spec{{{spec}}}}}\"}}}}"
            )
        };
        let patching = |operations: &str| {
            format!("{{patchType: JSONPatch, jsonPatch: {{expression: \"[{operations}]\"}}}}")
        };
        let adding = "JSONPatch{op: 'add', path: '/spec/hostname', value: variables.host}";
        let failing = patching("JSONPatch{op: 'remove', path: '/spec/absent'}");
        let cases = [
            (applying("hostname: variables.host"), "Fail", ("called", "shop")),
            (
                format!("{}, {}", patching(adding), applying("hostname: object.spec.hostname + '-a'")),
                "Fail",
                ("called", "shop-a"),
            ),
            (
                patching(&format!("JSONPatch{{op: 'test', path: '/kind', value: 'Node'}}, {adding}")),
                "Fail",
                ("called", ""),
            ),
            (applying("tolerations: []"), "Fail", ("rejected", "")),
            (failing.clone(), "Fail", ("rejected", "")),
            (format!("{failing}, {}", patching(adding)), "Ignore", ("called", "shop")),
            (applying("hostname: object.metadata.generateName.upperAscii()"), "Fail", ("not evaluated", "")),
        ];
        for (mutations, failure_policy, expected) in cases {
            let spec = format!(
                "spec: {{failurePolicy: {failure_policy}, reinvocationPolicy: Never, mutations: [{mutations}], \
                 variables: [{{name: host, expression: namespaceObject.metadata.name}}], matchConstraints: \
                 {{resourceRules: [{{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}}]}}}}"
            );
            let version = "admissionregistration.k8s.io/v1";
            let fixture = Fixture::default()
                .workload("Deployment", "shop/web", "")
                .with(version, "MutatingAdmissionPolicy", "change", &spec)
                .with(version, "MutatingAdmissionPolicyBinding", "change", "spec: {policyName: change}");
            let cluster = crate::derive::cluster(&fixture.input());
            let request = Write::Pod(cluster.workloads_in("shop")[0], PodStep::Create).request(&cluster);
            let admission = Admission::new(&cluster, &request);
            let outcome = match admission.outcome(Gate::Policy(cluster.policies().next().unwrap().0)) {
                Outcome::Called => "called",
                Outcome::Rejected(_) => "rejected",
                Outcome::NotEvaluated(_) => "not evaluated",
                other => panic!("{mutations}: {other:?}"),
            };
            assert_eq!((outcome, admission.admitted()["spec"]["hostname"].str()), expected, "{mutations}");
        }
    }
}
