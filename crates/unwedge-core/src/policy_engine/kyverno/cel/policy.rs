//! A policy of `policies.kyverno.io`, and the requests that it applies to:
//! <https://kyverno.io/docs/policy-types/validating-policy/>

use std::cell::OnceCell;

use super::autogen::Target;
use super::exceptions::{self, Exceptions};
use super::form::{self, Form, Kind};
use crate::admission::{Admission, Atomics};
use crate::cel::Stop;
use crate::cluster::{BackendRule, Cluster, Exception, Logic, Ruling, Workload};
use crate::model::{Object, Stage, Truth};
use crate::policy_engine::kyverno::Settings;
use crate::policy_engine::validations::{OnError, provided};
use crate::request::Request;
use crate::value::{Text, Value};

#[derive(Debug)]
pub(super) struct Policy {
    body: Value,
    kind: Kind,
    /// The one namespace that a namespaced policy counts in.
    namespace: Option<Text>,
    settings: Settings,
    exceptions: Exceptions,
    /// One for each target, compiled when a request first comes to it.
    forms: [OnceCell<Option<Form>>; 3],
}

impl Policy {
    /// None if it neither denies nor changes a write.
    pub fn read(cluster: &Cluster, settings: &Settings, policy: &Object) -> Option<Self> {
        let kind = match policy.id.kind.trim_start_matches("Namespaced") {
            "ValidatingPolicy" => Kind::Validating,
            "MutatingPolicy" => Kind::Mutating,
            "ImageValidatingPolicy" => Kind::ImageValidating,
            _ => return None,
        };
        acts_in_admission(&policy.body["spec"]).then(|| Self {
            body: policy.body.clone(),
            kind,
            namespace: policy.id.kind.starts_with("Namespaced").then(|| policy.id.namespace.clone()),
            settings: settings.clone(),
            exceptions: Exceptions::of(cluster, settings, &policy.id),
            forms: Default::default(),
        })
    }

    fn form(&self, target: Target) -> Option<&Form> {
        let compile = || match self.kind {
            Kind::Mutating => Form::read(&target.mutating(&self.body), self.kind),
            _ => Form::read(&target.validating(&self.body, self.settings.minor), self.kind),
        };
        self.forms[target as usize].get_or_init(compile).as_ref()
    }

    fn evaluate(&self, form: &Form, cluster: &Cluster, request: &Request) -> Ruling {
        let stage = if self.kind == Kind::Mutating { Stage::Mutating } else { Stage::Validating };
        let on_error = OnError::of(self.body["spec"]["failurePolicy"].str());
        let atomics = if self.settings.minor >= 19 { Atomics::Replaced } else { Atomics::Refused };
        let bindings = form::bindings(cluster, request, stage);
        let allowance = self.exceptions.allowance(&bindings, on_error);
        provided(allowance.is_judged, on_error, || {
            let mut bindings = bindings;
            bindings.bind("exceptions", allowance.allowed);
            form.decide(request, bindings, on_error, atomics)
        })
    }
}

impl Logic for Policy {
    fn is_about(&self, _: &Cluster, request: &Request) -> bool {
        let spec = &self.body["spec"];
        let mut resources = spec["matchConstraints"]["resourceRules"]
            .items()
            .iter()
            .flat_map(|rule| rule["resources"].items());
        resources.any(|it| it.str().starts_with('*') || it.str().starts_with(request.resource.as_str()))
            || Target::of(spec, request, self.settings.minor) != Target::Itself
    }

    fn decide(&self, cluster: &Cluster, request: &Request) -> Ruling {
        if self.namespace.as_ref().is_some_and(|own| *own != request.namespace) {
            return Ruling::Passes;
        }
        let target = Target::of(&self.body["spec"], request, self.settings.minor);
        let Some(form) = self.form(target) else { return Ruling::Passes };
        let applies = match Admission::new(cluster, request).covers(&form.constraints, false) {
            Ok((Truth::Unknown(what), _)) => Err(Stop::unknown(what)),
            covered => Ok(covered.is_ok()),
        };
        match provided(applies, OnError::Pass, || self.evaluate(form, cluster, request)) {
            // Which parts of a mutation are written out for controllers differs from release to release.
            Ruling::Denies(_) if self.kind == Kind::Mutating && target != Target::Itself => {
                Ruling::NotEvaluated("its mutation of pods does not carry over to their controller".into())
            }
            ruling => ruling,
        }
    }

    /// A patch spells out the fields that it sets.
    fn may_change(&self, key: &str) -> bool {
        let spec = &self.body["spec"];
        [&spec["mutations"], &spec["variables"]].into_iter().any(|part| part.mentions(key))
    }

    fn exception(&self, rule: &BackendRule, workload: &Workload) -> Option<Exception> {
        (self.kind != Kind::Mutating).then(|| exceptions::narrowest(&self.settings, &rule.policy, workload))
    }
}

/// A policy with targets changes other objects, later. One that names no action denies.
pub(in crate::policy_engine::kyverno) fn acts_in_admission(spec: &Value) -> bool {
    let (actions, targets) = (spec["validationActions"].items(), &spec["targetMatchConstraints"]);
    (actions.is_empty() || actions.contains(&"Deny".into()))
        && spec["evaluation"]["admission"]["enabled"] != false.into()
        && matches!(spec["evaluation"]["mode"].str(), "" | "Kubernetes")
        && targets["resourceRules"].items().is_empty()
        && targets["expression"].str().is_empty()
}
