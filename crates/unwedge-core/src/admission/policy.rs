//! Whether a policy, through one binding, refuses a request.

use super::rules::{Converted, is_on_admission_object, is_review};
use super::webhook::{error_in, match_conditions};
use super::{Admission, Outcome, Rejection, RejectionKind, Request, Skip};
use crate::cel::{Bindings, Stop};
use crate::cluster::{BoundPolicy, Cluster};
use crate::model::{MatchResources, ObjectId, Rule, Truth, resources};
use crate::value::{Path, Text, Value, text};

/// The one object without which a binding refuses `request`.
pub(crate) fn required_param(cluster: &Cluster, bound: &BoundPolicy, request: &Request) -> Option<ObjectId> {
    let (group, kind) = bound.policy.param_kind.clone()?;
    let reference = bound.binding.param_ref.as_ref().filter(|it| !it.optional && !it.name.is_empty())?;
    let namespace = param_namespace(cluster, bound, request).ok()?;
    bound.policy.fails_closed.then(|| ObjectId { kind, namespace, name: reference.name.clone(), group })
}

fn param_namespace(cluster: &Cluster, bound: &BoundPolicy, request: &Request) -> Result<Text, Text> {
    let (Some((group, kind)), Some(reference)) = (&bound.policy.param_kind, &bound.binding.param_ref) else {
        return Ok(Text::default());
    };
    match is_namespaced(cluster, group, kind) {
        // https://github.com/kubernetes/apiserver/blob/v0.34.0/pkg/admission/plugin/policy/generic/policy_dispatcher.go
        Some(false) if !reference.namespace.is_empty() => {
            Err(text!("its paramRef names a namespace, and a {kind} lives in none"))
        }
        Some(false) | None => Ok(Text::default()),
        Some(true) if !reference.namespace.is_empty() => Ok(reference.namespace.clone()),
        Some(true) if !request.namespace.is_empty() => Ok(request.namespace.clone()),
        Some(true) => Err("its paramRef names no namespace, and the request has none".into()),
    }
}

/// None if nothing shows that the kind exists.
fn is_namespaced(cluster: &Cluster, group: &str, kind: &str) -> Option<bool> {
    let built_in = resources::built_in(group, kind).map(|resource| resource.namespaced);
    let defined = || cluster.crd(group, kind).map(|crd| crd.namespaced);
    built_in
        .or_else(defined)
        .or_else(|| cluster.of_kind(group, kind).next().map(|it| !it.id.namespace.is_empty()))
}

impl Admission<'_> {
    pub(super) fn at_policy(&self, bound: &BoundPolicy) -> Outcome {
        if is_on_admission_object(self.request, "admissionpolic") || is_review(self.request) {
            return Outcome::Skipped(Skip::Exempt);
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
        let (by_policy, converted) = match self.covers(&policy.constraints, false) {
            Ok(covered) => covered,
            Err(skip) => return Outcome::Skipped(skip),
        };
        if let Some((group, kind)) = policy
            .param_kind
            .as_ref()
            .filter(|(group, kind)| is_namespaced(self.cluster, group, kind).is_none())
        {
            let reason = text!("nothing defines its paramKind {kind}.{group}");
            return misconfigured(RejectionKind::Misconfigured, reason).given(by_policy);
        }
        let selected = match self.covers(&bound.binding.resources, true) {
            Ok((by_binding, _)) => by_policy.and(|| by_binding),
            Err(skip) => return Outcome::Skipped(skip),
        };
        let outcome = match (self.params(bound), &bound.binding.param_ref) {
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
            (Ok(params), _) => {
                let bindings = match converted {
                    None => self.request.bindings(policy.stage).clone(),
                    Some(to) => self.request.converted_bindings(policy.stage, to, true),
                };
                let outcomes = params
                    .into_iter()
                    .map(|param| self.validate(bound, bindings.clone().with("params", param)));
                outcomes.max_by_key(gravity).unwrap_or(Outcome::Called)
            }
        };
        outcome.given(selected)
    }

    /// The object after a MutatingAdmissionPolicy, if that changes it.
    pub(super) fn mutated_by(&self, _bound: &BoundPolicy) -> Option<Value> {
        None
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

    fn params(&self, bound: &BoundPolicy) -> Result<Vec<Value>, Text> {
        let (Some((group, kind)), Some(reference)) = (&bound.policy.param_kind, &bound.binding.param_ref)
        else {
            return Ok(vec![Value::Null]);
        };
        let namespace = param_namespace(self.cluster, bound, self.request)?;
        if !reference.name.is_empty() {
            let id = ObjectId {
                kind: kind.clone(),
                namespace,
                name: reference.name.clone(),
                group: group.clone(),
            };
            return Ok(self
                .cluster
                .object_of_any_version(&id)
                .map(|object| object.body.clone())
                .into_iter()
                .collect());
        }
        let local = self.cluster.of_kind(group, kind).filter(|object| object.id.namespace == namespace);
        Ok(local
            .filter(|object| reference.selector.matches(object.labels()) == Truth::Yes)
            .map(|it| it.body.clone())
            .collect())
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
        let namespace = (!request.is_cluster_scoped()).then(|| {
            let active = self.cluster.namespace_object(&request.namespace);
            if !request.is_in_terminating_namespace {
                return active;
            }
            let deleted = Value::unknown_text("the time of the deletion", "");
            active
                .with_at(&Path::of("metadata.deletionTimestamp"), deleted)
                .with_at(&Path::of("status.phase"), "Terminating")
        });
        let mut bindings = bindings.with("namespaceObject", namespace);
        for variable in &policy.variables {
            bindings.bind(&text!("variables.{}", variable.name), variable.expression.evaluate(&bindings));
        }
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
            Err(Stop::Unknown { what, may_fail: true }) => Outcome::Unknown { what, may_reject: true },
            Ok(_) | Err(Stop::Unknown { .. }) => Outcome::Called,
        });
        annotated.chain(outcomes).max_by_key(gravity).unwrap_or(Outcome::Called).given(selected)
    }
}

fn gravity(outcome: &Outcome) -> u8 {
    match outcome {
        Outcome::Skipped(_) => 0,
        Outcome::Called | Outcome::NotEvaluated(_) => 1,
        Outcome::Unknown { may_reject, .. } => 2 + u8::from(*may_reject),
        Outcome::Rejected(_) => 4,
    }
}
