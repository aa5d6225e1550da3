//! The `validate.cel` of a ClusterPolicy's or Policy's rule:
//! <https://github.com/kyverno/kyverno/blob/v1.19.0/pkg/engine/handlers/validation/validate_cel.go>

use std::cell::OnceCell;

use super::autogen;
use crate::admission::params;
use crate::cluster::{Cluster, Denial, Ruling};
use crate::model::{Condition, Object, ParamRef, Policy, Stage};
use crate::policy_engine::validations::{self, NAMES, OnError, Validations, all_hold, gravest, provided};
use crate::request::Request;
use crate::value::{FieldError, Path, Text, Value};

/// The `validate.cel` of a rule, with its `celPreconditions`.
#[derive(Debug)]
pub(in crate::policy_engine::kyverno) struct Validation {
    rule: Value,
    path: Path,
    /// For the object itself, for a pod template, and for that of a CronJob. Each is compiled when it is first asked.
    forms: [OnceCell<Result<Compiled, FieldError>>; 3],
}

#[derive(Debug)]
struct Compiled {
    conditions: Vec<Condition>,
    validations: Validations,
    /// The group and kind of its parameters, and which they are.
    params: Option<((Text, Text), ParamRef)>,
}

impl Validation {
    /// Reads the rule at `path` of `policy`.
    pub fn read(policy: &Object, path: &Path) -> Self {
        Self { rule: policy.body.at(path).clone(), path: path.clone(), forms: Default::default() }
    }

    /// `template` is where the object holds its pod template, if the rule is one about pods that autogen has extended.
    pub fn decide(&self, cluster: &Cluster, request: &Request, template: Option<&Path>) -> Ruling {
        let form = template.map_or(0, |_| if request.resource == "cronjobs" { 2 } else { 1 });
        let compile = || match template {
            Some(template) => Compiled::read(&autogen::classic(&self.rule, template)),
            None => Compiled::read(&self.rule),
        };
        match self.forms[form].get_or_init(compile).as_ref().map(|it| it.decide(cluster, request)) {
            Ok(Ruling::Denies(denial)) => Ruling::Denies(Denial {
                failed: denial.failed.map(|within| self.path.join(&within)),
                ..denial
            }),
            Ok(ruling) => ruling,
            Err(error) => validations::unreadable(error),
        }
    }
}

impl Compiled {
    fn read(rule: &Value) -> Result<Self, FieldError> {
        let cel = Path::of("validate.cel");
        let validations = Validations::read(rule, &cel, "expressions", &NAMES)?;
        Ok(Self {
            conditions: Condition::read_all(rule, &Path::of("celPreconditions"), &NAMES)?,
            validations: validations.with_default_message(rule["validate"]["message"].str()),
            params: Policy::param_kind(&rule.at(&cel)["paramKind"])
                .zip(ParamRef::read(rule, &cel.key("paramRef"))?),
        })
    }

    /// An error in an expression fails the rule, whatever the policy's `failurePolicy` is.
    fn decide(&self, cluster: &Cluster, request: &Request) -> Ruling {
        let bindings = validations::bindings(cluster, request, Stage::Validating);
        let with_param = |param: Value| {
            let bindings = bindings.clone().with("params", param);
            let applies = all_hold(&self.conditions, &bindings);
            provided(applies, OnError::Deny, || self.validations.decide(bindings, OnError::Deny))
        };
        let Some((kind, reference)) = &self.params else { return with_param(Value::Null) };
        match params(cluster, kind, reference, request) {
            Ok(found) if !found.is_empty() => gravest(found.into_iter().map(with_param)),
            _ if all_hold(&self.conditions, &bindings) == Ok(false) => Ruling::Passes,
            _ => Ruling::NotEvaluated("it uses a parameter that is not in the input".into()),
        }
    }
}
