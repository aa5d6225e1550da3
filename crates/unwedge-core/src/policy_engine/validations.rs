//! Validations in CEL, which both engines take over from ValidatingAdmissionPolicy.

use crate::admission::{namespace_object, with_variables};
use crate::cel::{self, Bindings, Expression, Stop};
use crate::cluster::{Cluster, Denial, Ruling};
use crate::model::{Condition, Stage};
use crate::request::Request;
use crate::value::{FieldError, Path, Text, Value, text};

/// The names that an expression can read in the API server.
pub(super) const NAMES: [&str; 7] =
    ["object", "oldObject", "request", "authorizer", "namespaceObject", "params", "variables"];

/// What an error in an expression comes to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum OnError {
    Deny,
    Pass,
}

impl OnError {
    /// That of a `failurePolicy`.
    pub fn of(failure_policy: &str) -> Self {
        if failure_policy == "Ignore" { Self::Pass } else { Self::Deny }
    }

    /// The ruling where an expression has given no value.
    pub fn ruling(self, stop: Stop, failed: Option<&Path>) -> Ruling {
        match stop {
            Stop::Error(_) if self == Self::Pass => Ruling::Passes,
            Stop::Error(failure) => Ruling::Denies(Denial {
                message: text!("its CEL expression ends in an error ({})", failure.message),
                failed: failed.cloned(),
                field: None,
            }),
            Stop::Unknown { what, is_unevaluated: true, .. } => Ruling::NotEvaluated(text!("it uses {what}")),
            Stop::Unknown { what, .. } => Ruling::Unknown(what),
        }
    }
}

/// What an engine's expressions read of a request.
pub(super) fn bindings(cluster: &Cluster, request: &Request, stage: Stage) -> Bindings {
    let mut bindings = request.bindings(stage).clone();
    for name in ["authorizer", "authorizer.requestResource"] {
        bindings.bind(name, Err(Stop::unevaluated("the authorizer")));
    }
    bindings.with("namespaceObject", namespace_object(cluster, request))
}

/// Why a rule that cannot be read is not evaluated.
pub(super) fn unreadable(error: &FieldError) -> Ruling {
    Ruling::NotEvaluated(text!("unwedge cannot read it ({error})"))
}

/// Whether all of `conditions` hold.
pub(super) fn all_hold(conditions: &[Condition], bindings: &Bindings) -> Result<bool, Stop> {
    cel::all_hold(conditions.iter().map(|condition| condition.expression.test(bindings)))
}

/// What `rule` comes to, if it counts only where `applies`.
pub(super) fn provided(
    applies: Result<bool, Stop>,
    on_error: OnError,
    rule: impl FnOnce() -> Ruling,
) -> Ruling {
    match applies {
        Ok(true) => rule(),
        Ok(false) => Ruling::Passes,
        Err(error @ Stop::Error(_)) => on_error.ruling(error, None),
        Err(doubt) => match rule() {
            Ruling::Passes if on_error == OnError::Pass || !doubt.may_fail() => Ruling::Passes,
            unevaluated @ Ruling::NotEvaluated(_) => unevaluated,
            _ => on_error.ruling(doubt, None),
        },
    }
}

/// The first denial among `rulings`, or else the gravest doubt.
pub(super) fn gravest(rulings: impl IntoIterator<Item = Ruling>) -> Ruling {
    let mut gravest = Ruling::Passes;
    for ruling in rulings {
        match (&gravest, &ruling) {
            (_, Ruling::Denies(_)) => return ruling,
            (Ruling::Passes, _) | (Ruling::NotEvaluated(_), Ruling::Unknown(_)) => gravest = ruling,
            _ => {}
        }
    }
    gravest
}

/// What must hold of a request, and the variables in which that is written.
#[derive(Debug)]
pub(super) struct Validations {
    variables: Vec<Condition>,
    validations: Vec<Validation>,
}

#[derive(Debug)]
struct Validation {
    test: Condition,
    message: Text,
    message_expression: Text,
}

impl Validations {
    /// Reads `variables` and the list called `list` from the map at `parent`. The expressions may read `names`.
    pub fn read(body: &Value, parent: &Path, list: &str, names: &[&str]) -> Result<Self, FieldError> {
        let tests = Condition::read_all(body, &parent.key(list), names)?;
        let validations =
            tests.into_iter().zip(body.at(parent)[list].items()).map(|(test, written)| Validation {
                test,
                message: written["message"].str().trim().into(),
                message_expression: written["messageExpression"].str().into(),
            });
        Ok(Self {
            variables: Condition::read_all(body, &parent.key("variables"), names)?,
            validations: validations.collect(),
        })
    }

    /// The same, with this message for each that has none.
    pub fn with_default_message(mut self, message: &str) -> Self {
        for validation in self.validations.iter_mut().filter(|it| it.message.is_empty()) {
            validation.message = message.trim().into();
        }
        self
    }

    pub fn decide(&self, bindings: Bindings, on_error: OnError) -> Ruling {
        let bindings = with_variables(bindings, &self.variables);
        gravest(self.validations.iter().map(|validation| {
            let failed = &validation.test.path;
            match validation.test.expression.test(&bindings) {
                Ok(true) => Ruling::Passes,
                Ok(false) => Ruling::Denies(Denial {
                    message: validation.message(&bindings),
                    failed: Some(failed.clone()),
                    field: None,
                }),
                Err(stop) => on_error.ruling(stop, Some(failed)),
            }
        }))
    }
}

impl Validation {
    fn message(&self, bindings: &Bindings) -> Text {
        let expression = Expression::parse(&self.message_expression).ok();
        match expression.and_then(|it| it.evaluate(bindings).ok()) {
            Some(Value::Text(message)) if !message.trim().is_empty() => message.trim().into(),
            _ if !self.message.is_empty() => self.message.clone(),
            _ => text!("failed expression: {}", self.test.expression.source().trim()),
        }
    }
}
