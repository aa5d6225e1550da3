//! Whether a policy, through one binding, refuses or changes a request.

use super::params::{is_namespaced, params, required_param};
use super::rules::{Converted, is_on_admission_object, is_review};
use super::webhook::{error_in, match_conditions};
use super::{Admission, Outcome, Rejection, RejectionKind, Request, Skip};
use crate::cel::{Bindings, Stop};
use crate::cluster::{BoundPolicy, Cluster};
use crate::model::{Condition, MatchResources, Rule, Stage, Truth};
use crate::value::{Path, Text, Value, text};

/// What CEL knows as `namespaceObject`.
pub(crate) fn namespace_object(cluster: &Cluster, request: &Request) -> Value {
    if request.is_cluster_scoped() {
        return Value::Null;
    }
    let active = cluster.namespace_object(&request.namespace);
    if !request.is_in_terminating_namespace {
        return active;
    }
    let deleted = Value::unknown_text("the time of the deletion", "");
    active
        .with_at(&Path::of("metadata.deletionTimestamp"), deleted)
        .with_at(&Path::of("status.phase"), "Terminating")
}

/// `bindings` with each of a policy's `variables`.
pub(crate) fn with_variables(mut bindings: Bindings, variables: &[Condition]) -> Bindings {
    for variable in variables {
        bindings.define(&variable.name, &variable.expression);
    }
    bindings
}

/// A request that a policy and its binding are about.
pub(super) struct Invocation<'a> {
    /// Whether their selectors hold.
    pub selected: Truth,
    pub converted: Converted<'a>,
    /// The policy is evaluated once for each.
    pub params: Vec<Value>,
}

impl Admission<'_> {
    pub(super) fn at_policy(&self, bound: &BoundPolicy) -> Outcome {
        let invocation = match self.invocation(bound) {
            Ok(invocation) => invocation,
            Err(outcome) => return outcome,
        };
        if bound.policy.stage == Stage::Mutating {
            return self.mutate(bound, invocation).0;
        }
        let bindings = self.bindings_for(Stage::Validating, invocation.converted);
        let outcomes = invocation
            .params
            .into_iter()
            .map(|param| self.validate(bound, bindings.clone().with("params", param)));
        outcomes.max_by_key(gravity).unwrap_or(Outcome::Called).given(invocation.selected)
    }

    /// What happens at a MutatingAdmissionPolicy, and the object after it if that is changed.
    pub(super) fn mutated_by(&self, bound: &BoundPolicy) -> (Outcome, Option<Value>) {
        self.invocation(bound).map_or_else(|outcome| (outcome, None), |it| self.mutate(bound, it))
    }

    pub(super) fn bindings_for(&self, stage: Stage, converted: Converted<'_>) -> Bindings {
        match converted {
            None => self.request.bindings(stage).clone(),
            Some(to) => self.request.converted_bindings(stage, to, true),
        }
    }

    /// What the policy is evaluated with; or else the outcome without that.
    fn invocation(&self, bound: &BoundPolicy) -> Result<Invocation<'_>, Outcome> {
        if is_on_admission_object(self.request, "admissionpolic") || is_review(self.request) {
            return Err(Outcome::Skipped(Skip::Exempt));
        }
        let policy = &bound.policy;
        // An error of configuration denies whatever the binding's actions are.
        let misconfigured = |kind, reason: Text| {
            if policy.fails_closed {
                Outcome::rejected(kind, reason)
            } else {
                Outcome::Skipped(Skip::Forgiven(reason))
            }
        };
        let (by_policy, converted) = self.covers(&policy.constraints, false).map_err(Outcome::Skipped)?;
        if let Some((group, kind)) = policy
            .param_kind
            .as_ref()
            .filter(|(group, kind)| is_namespaced(self.cluster, group, kind).is_none())
        {
            let reason = text!("nothing defines its paramKind {kind}.{group}");
            return Err(misconfigured(RejectionKind::Misconfigured, reason).given(by_policy));
        }
        let (by_binding, _) = self.covers(&bound.binding.resources, true).map_err(Outcome::Skipped)?;
        let selected = by_policy.and(|| by_binding);
        let reference = bound.binding.param_ref.as_ref();
        let found = match policy.param_kind.as_ref().zip(reference) {
            Some((kind, reference)) => params(self.cluster, kind, reference, self.request),
            None => Ok(vec![Value::Null]),
        };
        let outcome = match (found, reference) {
            (Err(reason), _) => misconfigured(RejectionKind::Misconfigured, reason),
            (Ok(params), Some(reference)) if params.is_empty() && reference.optional => {
                Outcome::Skipped(Skip::NoParam)
            }
            (Ok(params), _) if params.is_empty() => {
                let kind = policy.param_kind.as_ref().map_or("object", |(_, kind)| kind);
                let name = required_param(self.cluster, bound, self.request)
                    .map_or(format!("a {kind}"), |id| format!("{id:#}"));
                misconfigured(RejectionKind::MissingParam, text!("its parameter, {name}, does not exist"))
            }
            (Ok(params), _) => return Ok(Invocation { selected, converted, params }),
        };
        Err(outcome.given(selected))
    }

    pub(crate) fn covers(
        &self,
        resources: &MatchResources,
        no_rules_is_all: bool,
    ) -> Result<(Truth, Converted<'_>), Skip> {
        let fitting = |rules: &[Rule]| {
            let versions = rules.iter().filter_map(|rule| {
                Some((
                    self.is_named_by(rule),
                    self.matching_version(std::slice::from_ref(rule), resources.matches_equivalents)?,
                ))
            });
            let versions = versions.filter(|(named, _)| *named != Truth::No);
            versions
                .min_by_key(|(named, converted)| (*named != Truth::Yes, converted.is_some()))
                .unwrap_or((Truth::No, None))
        };
        let (included, converted) = if resources.rules.is_empty() {
            (no_rules_is_all.into(), None)
        } else {
            fitting(&resources.rules)
        };
        let steps = [
            (self.selects_namespace(&resources.namespace_selector), Skip::Namespace),
            (self.selects_object(&resources.object_selector), Skip::Object),
            (included.and(|| fitting(&resources.excluded).0.negated()), Skip::Rules),
        ];
        let all = steps.into_iter().try_fold(Truth::Yes, |all, (step, skip)| {
            if step == Truth::No { Err(skip) } else { Ok(all.and(|| step)) }
        })?;
        Ok((all, converted))
    }

    fn is_named_by(&self, rule: &Rule) -> Truth {
        match &self.request.name {
            _ if rule.resource_names.is_empty() => Truth::Yes,
            Value::Unknown(name)
                if rule
                    .resource_names
                    .iter()
                    .any(|it| it.starts_with(name.prefix.as_deref().unwrap_or(""))) =>
            {
                Truth::Unknown(name.what.clone())
            }
            name => rule.resource_names.iter().any(|it| Some(it.as_str()) == name.as_str()).into(),
        }
    }

    fn validate(&self, bound: &BoundPolicy, bindings: Bindings) -> Outcome {
        let (policy, request) = (&bound.policy, self.request);
        let matched = match_conditions(&policy.conditions, &bindings, policy.fails_closed);
        let selected = match matched {
            Outcome::Skipped(_) => return matched,
            Outcome::Rejected(_) | Outcome::Unknown { may_reject: true, .. } => {
                return if bound.binding.denies { matched } else { Outcome::Called };
            }
            Outcome::Unknown { what, .. } => Truth::Unknown(what),
            Outcome::Called | Outcome::NotEvaluated(_) => Truth::Yes,
        };
        let validations = if bound.binding.denies { policy.validations.as_slice() } else { &[] };
        let annotations = if policy.fails_closed { policy.audit_annotations.as_slice() } else { &[] };
        if validations.is_empty() && annotations.is_empty() {
            return Outcome::Called;
        }
        let bindings = bindings.with("namespaceObject", namespace_object(self.cluster, request));
        let bindings = with_variables(bindings, &policy.variables);
        let outcomes =
            validations.iter().rev().map(|validation| match validation.expression.test(&bindings) {
                Ok(true) => Outcome::Called,
                Ok(false) => Outcome::Rejected(Box::new(Rejection {
                    condition: Some(validation.clone()),
                    ..Rejection::new(RejectionKind::Validation, "its validation is false".into())
                })),
                Err(Stop::Error(failure)) if policy.fails_closed => error_in(validation, &failure, &bindings),
                Err(Stop::Error(_)) => Outcome::Called,
                Err(Stop::Unknown { what, .. }) => Outcome::Unknown { what, may_reject: true },
            });
        // An annotation that cannot be evaluated denies the request, whatever the binding's actions are:
        // https://github.com/kubernetes/apiserver/blob/v0.34.0/pkg/admission/plugin/policy/validating/dispatcher.go
        let annotated = annotations.iter().rev().map(|it| match it.expression.evaluate(&bindings) {
            Err(Stop::Error(failure)) => error_in(it, &failure, &bindings),
            Err(Stop::Unknown { what, may_fail: true, .. }) => Outcome::Unknown { what, may_reject: true },
            Ok(_) | Err(Stop::Unknown { .. }) => Outcome::Called,
        });
        annotated.chain(outcomes).max_by_key(gravity).unwrap_or(Outcome::Called).given(selected)
    }
}

pub(super) fn gravity(outcome: &Outcome) -> u8 {
    match outcome {
        Outcome::Skipped(_) => 0,
        Outcome::Called => 1,
        Outcome::NotEvaluated(_) => 2,
        Outcome::Unknown { may_reject, .. } => 3 + u8::from(*may_reject),
        Outcome::Rejected(_) => 5,
    }
}
