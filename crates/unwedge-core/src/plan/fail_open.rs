//! Edits that keep a gate in force while it works, and let writes through while it does not.

use indexmap::IndexSet;

use super::condition::describe;
use super::propose::Problem;
use super::{Edit, Strategy};
use crate::admission::{Admission, Outcome, RejectionKind};
use crate::cluster::{Gate, Life};
use crate::list;
use crate::model::{Stage, WebhookSpec};
use crate::value::{Path, Text, Value};

impl Problem<'_> {
    pub fn fail_open(&self) -> Option<Edit> {
        if let Gate::Policy(at) = self.gate {
            return self.open_policy(at);
        }
        let webhook = self.cluster.webhook(self.gate).filter(|webhook| webhook.spec.fails_closed)?;
        // A program gives its rules and caBundle only to the webhooks that it knows.
        let may_split = webhook.life == Life::Always && self.goal.lasting;
        may_split.then(|| self.split(&webhook.spec)).flatten().or_else(|| self.open_whole())
    }

    fn open_whole(&self) -> Option<Edit> {
        let (object, path) = self.written().filter(|_| self.may_open_whole())?;
        let summary = format!("set failurePolicy: Ignore on {}", self.name());
        let gives_up = "while its backend is down, all that it covers is admitted unchecked; \
                        whoever can take the backend down can use that";
        let changes = vec![Self::set(object, path.key("failurePolicy"), "Ignore")];
        Some(self.edit(Strategy::FailOpen, summary, gives_up.into(), changes))
    }

    /// Moves just the blocked writes to a fail-open twin.
    fn split(&self, spec: &WebhookSpec) -> Option<Edit> {
        let (object, path) = self.written()?;
        let written = object.body.at(&path);
        let mut names = (1..).map(|n| {
            if n == 1 { format!("fail-open.{}", spec.name) } else { format!("fail-open-{n}.{}", spec.name) }
        });
        let name = names.find(|name| object.webhooks().iter().all(|other| other.name != *name))?;
        let twin = written.with("name", name).with("failurePolicy", "Ignore");
        let (change, twin, words) = match describe(self.cluster, self.blocks.iter().copied())
            .and_then(|it| Some((self.condition_against(written, &it.test)?, it)))
        {
            Some((condition, described)) => {
                let only = condition.with("expression", described.test);
                let twin = twin.with("matchConditions", written["matchConditions"].extended([only]));
                (Self::append(object, path.key("matchConditions"), condition), twin, described.words)
            }
            None => {
                let (kept, moved, words) = self.split_rules(written)?;
                (Self::set(object, path.key("rules"), kept), twin.with("rules", moved), words)
            }
        };

        let summary = format!("move {words} from {} to a twin with failurePolicy: Ignore", self.name());
        let gives_up = "while the backend is down, those writes are admitted unchecked; \
                        whoever can take it down can use that";
        let changes = vec![change, Self::append(object, Path::of("webhooks"), twin)];
        Some(self.edit(Strategy::FailOpen, summary, gives_up.into(), changes))
    }

    /// Rules cannot subtract from a wildcard, but can part by resource or by scope.
    fn split_rules(&self, written: &Value) -> Option<(Value, Value, String)> {
        let rules = written["rules"].items();
        let blocked: IndexSet<&Text> = self.blocks.iter().map(|block| &block.request.resource).collect();
        let names = |entry: &Value, resource: &str| entry.str().split('/').next() == Some(resource);
        let part = |keep: &dyn Fn(&Value) -> Option<Value>| {
            Some(rules.iter().filter_map(keep).collect::<Value>()).filter(|it| !it.items().is_empty())
        };
        if rules.iter().flat_map(|rule| rule["resources"].items()).all(|entry| !names(entry, "*")) {
            let with_resources = |rule: &Value, wanted: bool| {
                let resources: Value = rule["resources"]
                    .items()
                    .iter()
                    .filter(|entry| blocked.iter().any(|it| names(entry, it)) == wanted)
                    .collect();
                (!resources.items().is_empty()).then(|| rule.with("resources", resources))
            };
            let words = blocked.iter().map(|it| it.as_str()).collect::<Vec<_>>().join(", ");
            return Some((
                part(&|rule| with_resources(rule, false))?,
                part(&|rule| with_resources(rule, true))?,
                words,
            ));
        }
        let scoped = |rule: &Value, scope: &str| {
            ["", "*", scope].contains(&rule["scope"].str()).then(|| rule.with("scope", scope))
        };
        self.blocks.iter().all(|block| block.request.is_cluster_scoped()).then_some(())?;
        Some((
            part(&|rule| scoped(rule, "Namespaced"))?,
            part(&|rule| scoped(rule, "Cluster"))?,
            "cluster-scoped resources".into(),
        ))
    }

    fn open_policy(&self, at: usize) -> Option<Edit> {
        let bound = &self.cluster.policies[at];
        let kind = match &self.blocks.first()?.outcome {
            Outcome::Rejected(rejection) => rejection.kind,
            Outcome::Called => RejectionKind::MissingParam,
            _ => return None,
        };
        let (change, summary, gives_up) = match kind {
            RejectionKind::MissingParam => (
                Self::set(&bound.binding_object, Path::of("spec.paramRef.parameterNotFoundAction"), "Allow"),
                format!("set parameterNotFoundAction: Allow on binding {}", bound.binding_object.id.name),
                "while the parameter is missing the policy checks nothing; whoever may delete the parameter can use that",
            ),
            RejectionKind::Misconfigured if self.goal.lasting => (
                Self::set(&bound.policy_object, Path::of("spec.failurePolicy"), "Ignore"),
                format!("set failurePolicy: Ignore on {}", self.name()),
                "a request is admitted whenever the policy cannot be evaluated; whoever can make an expression fail can use that",
            ),
            RejectionKind::Error | RejectionKind::Validation
                if !self.goal.lasting && bound.policy.stage == Stage::Validating =>
            {
                (
                    Self::set(&bound.binding_object, Path::of("spec.validationActions"), list!["Audit"]),
                    format!("let binding {} audit, and not deny", bound.binding_object.id.name),
                    "the policy refuses nothing, for anybody",
                )
            }
            // Such an error is raised before a binding is even matched, so only a binding that names no policy ends it.
            RejectionKind::Misconfigured => (
                Self::set(
                    &bound.binding_object,
                    Path::of("spec.policyName"),
                    format!("{}.suspended", bound.binding.policy),
                ),
                format!("detach binding {} from its policy", bound.binding_object.id.name),
                "the policy refuses nothing, for anybody",
            ),
            _ => return None,
        };
        Some(self.edit(Strategy::FailOpen, summary, gives_up.into(), vec![change]))
    }

    /// The longest timeout at which all hanging calls fit in the tightest deadline, with a margin.
    pub fn fitting_timeout(&self) -> Option<u32> {
        let Gate::Webhook(at) = self.gate else { return None };
        let fitting = self.blocks.iter().filter(|block| block.slow).map(|block| {
            let admission = Admission::new(self.cluster, &block.request);
            let called = self.cluster.running_webhooks().filter(|(at, it)| {
                it.backend.is_some() && !matches!(admission.outcome(Gate::Webhook(*at)), Outcome::Skipped(_))
            });
            let (mutating, validating): (Vec<_>, Vec<_>) =
                called.partition(|(_, it)| it.spec.stage == Stage::Mutating);
            let in_turn = mutating.len() + validating.len().min(1);
            ((block.write.deadline(self.cluster) - 2) / (in_turn as u32).max(1)).max(1)
        });
        fitting.min().filter(|seconds| *seconds < self.cluster.webhooks[at].spec.timeout_seconds)
    }

    pub fn shorten_timeout(&self) -> Option<Edit> {
        let ((object, path), seconds) = (self.written()?, self.fitting_timeout()?);
        let gives_up = format!(
            "a call that takes over {seconds} s is admitted unchecked; whoever can slow the backend down can use that"
        );
        let changes = vec![Self::set(object, path.key("timeoutSeconds"), i64::from(seconds))];
        Some(self.edit(
            Strategy::ShortenTimeout,
            format!("set timeoutSeconds: {seconds} on {}", self.name()),
            gives_up,
            changes,
        ))
    }
}
