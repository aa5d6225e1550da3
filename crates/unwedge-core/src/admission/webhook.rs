//! Whether a webhook is called, in the order of kube-apiserver's `ShouldCallHook`.

use super::rules::{is_on_admission_object, is_review};
use super::{Admission, Outcome, Rejection, RejectionKind, Skip};
use crate::cel::{Bindings, Failure, Stop};
use crate::model::{Condition, Stage, Truth, WebhookSpec};
use crate::value::text;

impl Admission<'_> {
    pub(super) fn at_webhook(&self, webhook: &WebhookSpec) -> Outcome {
        let hidden_review = is_review(self.request) && self.cluster.version.hides_reviews_from_webhooks();
        if is_on_admission_object(self.request, "") || hidden_review {
            return Outcome::Skipped(Skip::Exempt);
        }
        let namespace = self.selects_namespace(&webhook.namespace_selector);
        if namespace == Truth::No {
            return Outcome::Skipped(Skip::Namespace);
        }
        let selected = namespace.and(|| self.selects_object(&webhook.object_selector));
        if selected == Truth::No {
            return Outcome::Skipped(Skip::Object);
        }
        let Some(converted) = self.matching_version(&webhook.rules, webhook.matches_equivalents) else {
            return Outcome::Skipped(Skip::Rules);
        };
        let (conditions, fails_closed) = (self.kept_conditions(webhook), webhook.fails_closed);
        let outcome = match converted {
            _ if conditions.is_empty() => Outcome::Called,
            None => match_conditions(conditions, self.request.bindings(webhook.stage), fails_closed),
            Some(to) => match_conditions(
                conditions,
                &self.request.converted_bindings(webhook.stage, to, false),
                fails_closed,
            ),
        };
        match outcome {
            Outcome::Called if self.request.dry_run && !webhook.allows_dry_run => Outcome::rejected(
                RejectionKind::DryRun,
                "it has side effects, so a dry run is refused".into(),
            ),
            outcome => outcome,
        }
        .given(selected)
    }

    fn kept_conditions<'w>(&self, webhook: &'w WebhookSpec) -> &'w [Condition] {
        if self.cluster.version.has_match_conditions() { &webhook.conditions } else { &[] }
    }

    /// Whether a condition could end in an error on any request of the same shape as this one.
    pub(crate) fn could_fail(&self, webhook: &WebhookSpec) -> bool {
        let conditions = self.kept_conditions(webhook);
        !conditions.is_empty() && {
            let bindings = self.blurred.get_or_init(|| {
                [Stage::Mutating, Stage::Validating].map(|it| self.request.blurred_bindings(it))
            });
            let results = conditions.iter().map(|it| it.expression.test(&bindings[webhook.stage as usize]));
            let results: Vec<_> = results.collect();
            !results.contains(&Ok(false))
                && results.iter().any(|result| result.as_ref().is_err_and(Stop::may_fail))
        }
    }
}

/// Whether every condition of `webhook` surely holds for `request`.
pub(crate) fn passes_conditions(webhook: &WebhookSpec, request: &super::Request) -> bool {
    matches!(match_conditions(&webhook.conditions, request.bindings(webhook.stage), true), Outcome::Called)
}

/// One false condition outweighs another's error.
pub(super) fn match_conditions(conditions: &[Condition], bindings: &Bindings, fails_closed: bool) -> Outcome {
    let (mut error, mut doubt, mut may_fail) = (None, None, false);
    for condition in conditions {
        match condition.expression.test(bindings) {
            Ok(true) => {}
            Ok(false) => return Outcome::Skipped(Skip::Condition(condition.name.clone())),
            Err(Stop::Error(failure)) => error = error.or(Some((condition, failure))),
            Err(Stop::Unknown { what, may_fail: this, .. }) => {
                (doubt, may_fail) = (doubt.or(Some(what)), may_fail || this)
            }
        }
    }
    match (error, doubt) {
        (Some((_, failure)), _) if !fails_closed => Outcome::Skipped(Skip::Forgiven(failure.message)),
        (Some((condition, failure)), None) => error_in(condition, &failure, bindings),
        (error, Some(what)) => {
            Outcome::Unknown { what, may_reject: fails_closed && (may_fail || error.is_some()) }
        }
        (None, None) => Outcome::Called,
    }
}

pub(super) fn error_in(condition: &Condition, failure: &Failure, bindings: &Bindings) -> Outcome {
    Outcome::Rejected(Box::new(Rejection {
        condition: Some(condition.clone()),
        bindings: bindings.clone(),
        ..Rejection::new(
            RejectionKind::Error,
            text!("its CEL expression ends in an error ({})", failure.message),
        )
    }))
}
