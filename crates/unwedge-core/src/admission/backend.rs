//! What a backend that is up makes of a request, by one of its rules.

use super::{Admission, Outcome, Rejection, RejectionKind, Skip};
use crate::cluster::{BackendRule, Gate, RuleId, Ruling, WebhookId};
use crate::model::{Stage, Truth};
use crate::value::text;

impl Admission<'_> {
    pub(super) fn at_rule(&self, id: RuleId) -> Outcome {
        match self.ruling(id) {
            Ruling::Passes | Ruling::Mutates(_) => Outcome::Skipped(Skip::Passes),
            Ruling::NotEvaluated(why) => Outcome::NotEvaluated(why),
            Ruling::Unknown(what) if self.cluster[id].stage == Stage::Mutating => {
                Outcome::NotEvaluated(text!("it reads {what}"))
            }
            Ruling::Unknown(what) => Outcome::Unknown { what, may_reject: true },
            Ruling::Denies(denial) => Outcome::Rejected(Box::new(Rejection {
                failed: denial.failed,
                field: denial.field.filter(|field| !field.0.is_empty()),
                ..Rejection::new(RejectionKind::Denial, denial.message)
            })),
        }
    }

    /// Whether the server has admitted this pod with `rule` in force, and the rule cannot have told its sender from a controller.
    fn has_passed_dry_run(&self, rule: &BackendRule) -> bool {
        let (cluster, request) = (self.cluster, self.request);
        let Some((observed, workload)) = cluster.observed.as_ref().zip(request.pod_of.as_ref()) else {
            return false;
        };
        let is_up = |id: &WebhookId| {
            cluster[*id].backend.is_none_or(|it| observed.serving.contains(&cluster[it].service))
        };
        observed.answers.admitted.contains_key(workload)
            && rule.policy.is_from_server()
            && rule.webhooks.iter().all(|id| is_up(id) && cluster[*id].spec.conditions.is_empty())
            && rule.logic.decide(cluster, &request.by_anybody()) == rule.logic.decide(cluster, request)
    }

    /// The rule's answer, if one of its webhooks is called.
    pub(super) fn ruling(&self, id: RuleId) -> Ruling {
        let rule = &self.cluster[id];
        let is_called = |webhook| match self.outcome_as_it_stands(Gate::Webhook(webhook)) {
            Outcome::Called => Truth::Yes,
            Outcome::Unknown { what, .. } => Truth::Unknown(what),
            _ => Truth::No,
        };
        if !rule.logic.is_about(self.cluster, self.request) {
            return Ruling::Passes;
        }
        let mut called = self.called.borrow_mut();
        let called = self
            .cluster
            .webhooks_for(id)
            .fold(Truth::No, |any, it| any.or(|| called.entry(it).or_insert_with(|| is_called(it)).clone()));
        if called == Truth::No {
            return Ruling::Passes;
        }
        let request = if self.request.is_by_person {
            self.by_anybody.get_or_init(|| self.request.by_anybody())
        } else {
            self.request
        };
        let without_stand_ins =
            || self.without_stand_ins.get_or_init(|| request.without_stand_ins()).as_ref();
        let request = (rule.stage == Stage::Validating).then(without_stand_ins).flatten().unwrap_or(request);
        match (rule.logic.decide(self.cluster, request), called) {
            (Ruling::Denies(_) | Ruling::Unknown(_) | Ruling::NotEvaluated(_), _)
                if self.has_passed_dry_run(rule) =>
            {
                Ruling::Passes
            }
            (Ruling::Mutates(_) | Ruling::Denies(_), Truth::Unknown(what)) => Ruling::Unknown(what),
            (ruling, _) => ruling,
        }
    }
}
