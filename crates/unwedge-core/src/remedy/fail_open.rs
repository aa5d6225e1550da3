//! Remedies that keep a gate in force while it works, and let writes through while it does not.

use indexmap::IndexSet;

use super::condition::Reach;
use super::propose::Problem;
use super::{Change, Exemption, Part, Proposal, Remedy};
use crate::admission::{Admission, Outcome, RejectionKind};
use crate::cluster::{BoundPolicy, Gate, Registration};
use crate::list;
use crate::model::{Stage, WebhookSpec};
use crate::value::{Path, Text, Value};

impl Problem<'_> {
    /// The ways of failing open, the narrowest first.
    pub fn fail_open(&self) -> Vec<Proposal> {
        match self.gate {
            Gate::Policy(id) => Vec::from_iter(self.open_policy(&self.cluster[id])),
            Gate::Webhook(id) if self.cluster[id].spec.fails_closed => {
                // A program gives its rules and caBundle only to the webhooks that it knows.
                let may_split = self.cluster[id].registration == Registration::Applied && self.goal.lasting;
                let split = may_split.then(|| self.split(&self.cluster[id].spec)).flatten();
                split.into_iter().chain(self.open_whole()).collect()
            }
            _ => Vec::new(),
        }
    }

    fn open_whole(&self) -> Option<Proposal> {
        let (object, path) = self.written().filter(|_| self.may_open_whole())?;
        Some(self.proposal(
            Remedy::FailOpen(self.name()),
            vec![Change::set(object, path.key("failurePolicy"), "Ignore")],
        ))
    }

    /// Moves just the blocked writes to a copy that fails open.
    fn split(&self, spec: &WebhookSpec) -> Option<Proposal> {
        let (object, path) = self.written()?;
        let written = object.body.at(&path);
        let mut names = (1..).map(|n| {
            if n == 1 { format!("fail-open.{}", spec.name) } else { format!("fail-open-{n}.{}", spec.name) }
        });
        let name = names.find(|name| object.webhooks().iter().all(|other| other.name != *name))?;
        let copy = written.with("name", name).with("failurePolicy", "Ignore");
        let by_condition = Exemption::of(self.cluster, self.blocks.iter().copied(), Reach::Namespace)
            .and_then(|writes| Some((self.new_condition(written, writes.condition())?, writes)));
        let (change, copy, part) = match by_condition {
            Some((condition, writes)) => {
                let only = written["matchConditions"].extended([condition.with("expression", writes.test())]);
                let change = Change::append(object, path.key("matchConditions"), condition);
                (change, copy.with("matchConditions", only), Part::Writes(writes))
            }
            None => {
                let (kept, moved, part) = self.split_rules(written)?;
                (Change::set(object, path.key("rules"), kept), copy.with("rules", moved), part)
            }
        };
        let changes = vec![change, Change::append(object, Path::of("webhooks"), copy)];
        Some(self.proposal(Remedy::FailOpenInPart { gate: self.name(), part }, changes))
    }

    /// Rules cannot subtract from a wildcard, but can part by resource or by scope.
    fn split_rules(&self, written: &Value) -> Option<(Value, Value, Part)> {
        let rules = written["rules"].items();
        let blocked: IndexSet<&Text> = self.blocks.iter().map(|block| &block.request.resource).collect();
        let names = |entry: &Value, resource: &str| entry.str().split('/').next() == Some(resource);
        let part = |keep: &dyn Fn(&Value) -> Option<Value>| {
            Some(rules.iter().filter_map(keep).collect::<Value>()).filter(|it| !it.items().is_empty())
        };
        if rules.iter().flat_map(|rule| rule["resources"].items()).all(|entry| !names(entry, "*")) {
            let with_resources = |rule: &Value, wanted: bool| {
                let entries = rule["resources"].items().iter();
                let resources: Value =
                    entries.filter(|entry| blocked.iter().any(|it| names(entry, it)) == wanted).collect();
                (!resources.items().is_empty()).then(|| rule.with("resources", resources))
            };
            let (kept, moved) =
                (part(&|rule| with_resources(rule, false))?, part(&|rule| with_resources(rule, true))?);
            return Some((kept, moved, Part::Resources(blocked.into_iter().cloned().collect())));
        }
        let scoped = |rule: &Value, scope: &str| {
            ["", "*", scope].contains(&rule["scope"].str()).then(|| rule.with("scope", scope))
        };
        self.blocks.iter().all(|block| block.request.is_cluster_scoped()).then_some(())?;
        Some((
            part(&|rule| scoped(rule, "Namespaced"))?,
            part(&|rule| scoped(rule, "Cluster"))?,
            Part::ClusterScoped,
        ))
    }

    fn open_policy(&self, bound: &BoundPolicy) -> Option<Proposal> {
        let kind = match &self.blocks.first()?.outcome {
            Outcome::Rejected(rejection) => rejection.kind,
            Outcome::Called => RejectionKind::MissingParam,
            _ => return None,
        };
        let of_binding = |field, value: Value| Change::set(&bound.binding_object, Path::of(field), value);
        let (remedy, change): (fn(_) -> Remedy, _) = match kind {
            RejectionKind::MissingParam => (
                Remedy::AllowMissingParameter,
                of_binding("spec.paramRef.parameterNotFoundAction", "Allow".into()),
            ),
            RejectionKind::Misconfigured if self.goal.lasting => (
                Remedy::IgnorePolicyErrors,
                Change::set(&bound.policy_object, Path::of("spec.failurePolicy"), "Ignore"),
            ),
            _ if self.goal.lasting || kind == RejectionKind::DryRun => return None,
            RejectionKind::Error | RejectionKind::Validation
                if bound.binding.denies && bound.policy.stage == Stage::Validating =>
            {
                (Remedy::AuditOnly, of_binding("spec.validationActions", list!["Audit"]))
            }
            // These errors deny whatever the actions are, so only a binding that names no policy ends them.
            _ => (
                Remedy::DetachBinding,
                of_binding("spec.policyName", format!("{}.suspended", bound.binding.policy).into()),
            ),
        };
        Some(self.proposal(remedy(self.name()), vec![change]))
    }

    /// The longest timeout at which all hanging calls fit in the tightest deadline, with a margin.
    pub fn fitting_timeout(&self) -> Option<u32> {
        let own = self.cluster.webhook(self.gate)?;
        let fitting = self.blocks.iter().filter(|block| block.is_slow).map(|block| {
            let admission = Admission::new(self.cluster, &block.request);
            let called = self.cluster.running_webhooks().filter(|(id, it)| {
                it.backend.is_some() && !matches!(admission.outcome(Gate::Webhook(*id)), Outcome::Skipped(_))
            });
            let (mutating, validating): (Vec<_>, Vec<_>) =
                called.partition(|(_, it)| it.spec.stage == Stage::Mutating);
            let in_turn = mutating.len() + validating.len().min(1);
            ((block.write.deadline(self.cluster) - 2) / (in_turn as u32).max(1)).max(1)
        });
        fitting.min().filter(|seconds| *seconds < own.spec.timeout_seconds)
    }

    pub fn shorten_timeout(&self) -> Option<Proposal> {
        let ((object, path), seconds) = (self.written()?, self.fitting_timeout()?);
        let changes = vec![Change::set(object, path.key("timeoutSeconds"), i64::from(seconds))];
        Some(self.proposal(Remedy::ShortenTimeout { gate: self.name(), seconds }, changes))
    }
}
