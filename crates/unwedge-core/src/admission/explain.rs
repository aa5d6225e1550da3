//! Says, for one request, what each webhook and policy does with it and why.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Admission, Outcome, Request, Skip};
use crate::cluster::{Cluster, Gate, RuleId};
use crate::model::{Selector, Truth};
use crate::value::{Text, Value, text};

/// What happens to one request.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Explanation {
    /// The request in a few words.
    pub request: String,
    /// What becomes of it with every backend up.
    pub decision: Fate,
    /// Every webhook, in calling order.
    pub webhooks: Vec<Decision>,
    /// Every binding of a policy: `configuration` is the policy, and `name` the binding.
    pub policies: Vec<Decision>,
    /// The rules of backends that change it, deny it, or could not be settled: `configuration` is the policy, and
    /// `name` the rule.
    pub rules: Vec<Decision>,
    /// The object once all mutations are through.
    #[serde(skip)]
    pub admitted: Value,
    /// For the manifest of a workload: what happens to its pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<Box<Explanation>>,
}

/// What becomes of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    /// Nothing refuses it.
    Allowed,
    /// A rule that covers it was not evaluated, or reads what is not known.
    Unknown,
    /// Something refuses it.
    Denied,
}

/// What one webhook, binding or rule does with a request.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Decision {
    /// The object that holds it.
    pub configuration: Text,
    /// Its name.
    pub name: Text,
    /// `called`, `skipped`, `rejected` or `unknown`; of a rule, `mutated`, `rejected` or `unknown`.
    pub outcome: &'static str,
    /// Why.
    pub reason: String,
}

/// Takes `request` past every webhook and policy of the healthy cluster.
pub(crate) fn explain(cluster: &Cluster, request: &Request) -> Explanation {
    let admission = Admission::new(cluster, request);
    let webhooks = cluster.running_webhooks().map(|(at, webhook)| {
        let selectors = [[&webhook.spec.namespace_selector], [&webhook.spec.object_selector]];
        admission.decide(Gate::Webhook(at), &webhook.configuration.id.name, &webhook.spec.name, selectors)
    });
    let policies = cluster.policies().map(|(at, bound)| {
        let both = [&bound.policy.constraints, &bound.binding.resources];
        let selectors = [both.map(|it| &it.namespace_selector), both.map(|it| &it.object_selector)];
        admission.decide(
            Gate::Policy(at),
            &bound.policy_object.id.name,
            &bound.binding_object.id.name,
            selectors,
        )
    });
    let name = request.name.as_str().map(|name| format!(" ({name})")).unwrap_or_default();
    let fate = |gate| match admission.outcome(gate) {
        Outcome::Rejected(_) => Fate::Denied,
        Outcome::NotEvaluated(_) | Outcome::Unknown { may_reject: true, .. } => Fate::Unknown,
        _ => Fate::Allowed,
    };
    let gates = cluster.running_webhooks().map(|(id, _)| Gate::Webhook(id));
    let gates = gates.chain(cluster.policies().map(|(id, _)| Gate::Policy(id)));
    let gates = gates.chain(cluster.rules().map(|(id, _)| Gate::Rule(id)));
    Explanation {
        request: request.summary() + &name,
        decision: gates.map(fate).max().unwrap_or(Fate::Allowed),
        rules: cluster.rules().filter_map(|(id, _)| admission.decide_by_rule(id)).collect(),
        admitted: admission.admitted().clone(),
        webhooks: webhooks.collect(),
        policies: policies.collect(),
        pod: None,
    }
}

/// The same for a request that was made from the manifest `written`.
///
/// An engine's own command line judges a manifest without the API server's defaults. Where a rule passes only thanks
/// to those, as a `:latest` image does under "imagePullPolicy must be Always", the two give different answers, and
/// the explanation says so in place of picking one.
pub(crate) fn explain_manifest(cluster: &Cluster, request: &Request, written: &Value) -> Explanation {
    let mut explanation = explain(cluster, request);
    if explanation.decision != Fate::Allowed || cluster.rules().next().is_none() {
        return explanation;
    }
    let undefaulted = request.with_object(written.with("metadata", &request.object["metadata"]));
    let rules = explain(cluster, &undefaulted).rules.into_iter();
    for rule in rules.filter(|rule| rule.outcome == "rejected") {
        let reason =
            format!("it denies the manifest as written, but not with the server's defaults: {}", rule.reason);
        explanation.rules.push(Decision { outcome: "unknown", reason, ..rule });
        explanation.decision = Fate::Unknown;
    }
    explanation
}

impl Admission<'_> {
    fn decide_by_rule(&self, id: RuleId) -> Option<Decision> {
        let (gate, rule) = (Gate::Rule(id), &self.cluster[id]);
        let (outcome, reason) = match self.outcome(gate) {
            Outcome::Rejected(rejection) => ("rejected", rejection.reason.to_string()),
            Outcome::Unknown { what, .. } => ("unknown", format!("it depends on {what}")),
            Outcome::NotEvaluated(why) => ("unknown", format!("it was not evaluated, since {why}")),
            _ if self.passage().mutations.iter().any(|it| it.gate == gate) => {
                ("mutated", "it changes the object".into())
            }
            _ => return None,
        };
        Some(Decision {
            configuration: text!("{}", rule.policy.id),
            name: rule.name.clone(),
            outcome,
            reason,
        })
    }

    fn decide<const N: usize>(
        &self,
        gate: Gate,
        configuration: &Text,
        name: &Text,
        selectors: [[&Selector; N]; 2],
    ) -> Decision {
        let request = self.request;
        let unmet = |selectors: [&Selector; N], labels: &Value| {
            let mut terms = selectors.into_iter().flat_map(|selector| &selector.terms);
            terms
                .find(|term| term.matches(labels) == Truth::No)
                .map(|term| format!(": it asks for {term}"))
                .unwrap_or_default()
        };
        let (outcome, reason) = match self.outcome(gate) {
            Outcome::Called if matches!(gate, Gate::Policy(_)) => {
                ("called", "it applies, and does not deny the request".into())
            }
            Outcome::Called => ("called", "a rule, both selectors and all conditions match".into()),
            Outcome::Rejected(rejection) => ("rejected", rejection.reason.to_string()),
            Outcome::Unknown { what, .. } => ("unknown", format!("it depends on {what}")),
            Outcome::NotEvaluated(why) => ("unknown", format!("it was not evaluated, since {why}")),
            Outcome::Skipped(skip) => (
                "skipped",
                match skip {
                    Skip::Exempt => format!("the API server never shows it {}", request.resource),
                    Skip::Namespace if self.could_meet(gate) => {
                        let unmet =
                            unmet(selectors[0], self.namespace_labels.as_ref().unwrap_or(&Value::Null));
                        format!("its namespaceSelector leaves out Namespace {}{unmet}", request.namespace)
                    }
                    Skip::Object if self.could_meet(gate) => {
                        let labels = &request.object.or(&request.old_object)["metadata"]["labels"];
                        format!("its objectSelector leaves out this object{}", unmet(selectors[1], labels))
                    }
                    Skip::Rules | Skip::Namespace | Skip::Object | Skip::Passes => {
                        format!("no rule covers {}", request.summary())
                    }
                    Skip::Condition(name) => format!("its condition {name} is false"),
                    Skip::Forgiven(error) => format!("failurePolicy is Ignore, which forgives this: {error}"),
                    Skip::NoParam => "its binding has no parameter, and allows that".into(),
                },
            ),
        };
        Decision { configuration: configuration.clone(), name: name.clone(), outcome, reason }
    }
}
