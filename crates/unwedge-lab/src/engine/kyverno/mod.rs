//! Kyverno's decisions, from `kyverno apply`.
//!
//! That command validates with one kind of policy before it mutates with another, so each stage is a run of its own.

mod apply;
mod cel;
pub(super) mod route;
mod rules;
mod settings;

use serde_json::Value;
pub(super) use settings::config_map;

use super::runner::Runner;
use super::{Case, Installation, Stage, all_named, texts};
use crate::object::Fields;

const CLASSIC_GROUP: &str = "kyverno.io";
const CEL_GROUP: &str = "policies.kyverno.io";

/// A stored policy, and the form in which the program gets it.
struct Prepared<'a> {
    stored: &'a Value,
    given: Value,
}

/// How a rule takes part in a stage.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// It belongs to the other stage, or only audits.
    None,
    Evaluated,
    /// It cannot be evaluated, for this reason. The program gets a stub that fails wherever the rule would apply.
    Stubbed(&'static str),
}

fn is_cel(policy: &Value) -> bool {
    policy.group() == CEL_GROUP
}

pub(super) fn is_policy(object: &Value) -> bool {
    match object.group() {
        CLASSIC_GROUP => ["ClusterPolicy", "Policy"].contains(&object.kind()),
        CEL_GROUP => ["ValidatingPolicy", "MutatingPolicy"].iter().any(|it| object.kind().ends_with(it)),
        _ => false,
    }
}

pub(super) fn is_exception(object: &Value) -> bool {
    [CLASSIC_GROUP, CEL_GROUP].contains(&object.group()) && object.kind() == "PolicyException"
}

fn parts(policy: &Value, stage: Stage) -> Vec<Part> {
    if is_cel(policy) {
        return vec![cel::part(policy, stage, "CREATE")];
    }
    policy.items("/spec/rules").iter().map(|rule| rules::part(policy, rule, stage)).collect()
}

fn all_parts(policy: &Value) -> Vec<Part> {
    [Stage::Mutating, Stage::Validating].map(|stage| parts(policy, stage)).concat()
}

pub(super) fn acts_on(object: &Value) -> bool {
    is_policy(object) && all_parts(object).iter().any(|part| *part != Part::None)
}

pub(super) fn is_self_contained(policy: &Value) -> bool {
    !all_parts(policy).iter().any(|part| matches!(part, Part::Stubbed(_)))
}

fn fails_closed(policy: &Value) -> bool {
    let newer = policy.pointer("/spec/webhookConfiguration/failurePolicy");
    newer.unwrap_or(&policy["spec"]["failurePolicy"]) != "Ignore"
}

pub(super) fn decide(runner: &Runner, installation: &Installation, stage: Stage, mut cases: Vec<Case>) {
    let takes_part = |it: &&Value| is_policy(it) && parts(it, stage).iter().any(|part| *part != Part::None);
    let mut policies: Vec<_> = installation.objects.iter().filter(takes_part).collect();
    // Kyverno promises no order among policies, other than that those of a namespace come last.
    policies.sort_by_key(|policy| (policy.namespace(), policy.name()));

    cases.retain(|case| !settings::is_filtered_out(installation, case));
    cases.retain(|case| stage == Stage::Validating || !case.request["object"].is_null());
    let mut batches: Vec<Vec<Case>> = Vec::new();
    let called = |case: &Case| Vec::from_iter(policies.iter().map(|it| cel::is_called_for(it, case)));
    for mut case in cases {
        let can_join = |batch: &[Case]| apply::can_join(batch, &case) && called(&batch[0]) == called(&case);
        match case.request.text("/subResource") {
            "" => match batches.iter_mut().find(|batch| can_join(batch)) {
                Some(batch) => batch.push(case),
                None => batches.push(vec![case]),
            },
            subresource => {
                for policy in policies.iter().filter(|policy| names_subresource(policy, subresource)) {
                    case.leave_open(policy, "the kyverno program is not asked about a subresource");
                }
            }
        }
    }
    for mut batch in batches {
        let operation = batch[0].request.text("/operation");
        let prepared = policies.iter().filter(|it| cel::is_called_for(it, &batch[0])).filter_map(|&stored| {
            let given = match is_cel(stored) {
                true => cel::prepare(stored, stage, operation)?,
                false if batch.iter().any(|case| rules::may_cover(stored, case)) => {
                    rules::prepare(stored, stage)
                }
                false => return None,
            };
            Some(Prepared { stored, given })
        });
        let prepared: Vec<_> = prepared.collect();
        if !prepared.is_empty() {
            decide_batch(runner, installation, stage, &prepared, &mut batch);
        }
    }
}

fn names_subresource(policy: &Value, subresource: &str) -> bool {
    let lists = ["kinds", "resources"].map(|field| all_named(&policy["spec"], field)).concat();
    let mut named = lists.into_iter().flat_map(|list| texts(list, "")).filter_map(|it| it.rsplit_once('/'));
    named.any(|(_, last)| last == subresource || last == "*")
}

fn decide_batch(
    runner: &Runner,
    installation: &Installation,
    stage: Stage,
    policies: &[Prepared],
    batch: &mut [Case],
) {
    let report = match apply::run(runner, installation, policies, batch) {
        Ok(report) => report,
        Err(error) => {
            for case in batch {
                policies.iter().for_each(|policy| case.leave_open(policy.stored, &error.to_string()));
            }
            return;
        }
    };
    for (case, object) in batch.iter_mut().zip(report.mutated) {
        if let Some(object) = object {
            case.ruling.object = object;
        }
        for policy in policies {
            if report.invalid.iter().any(|name| name == policy.stored.name()) {
                case.leave_open(policy.stored, "the kyverno program finds it invalid");
            }
            let subject = case.subject();
            for result in report.objections.iter().filter(|it| is_about(it, policy.stored, subject)) {
                match is_cel(policy.stored) {
                    true => cel::heed(policy.stored, stage, result, case),
                    false => rules::heed(policy.stored, stage, result, installation, case),
                }
            }
        }
    }
}

fn is_about(result: &Value, policy: &Value, subject: &Value) -> bool {
    let is_its = match result.text("/policy").split_once('/') {
        Some(named) => named == (policy.namespace(), policy.name()),
        None => result["policy"] == policy.name() && (is_cel(policy) || policy.kind() == "ClusterPolicy"),
    };
    is_its
        && (result["source"] != "kyverno" || result["rule"].is_null()) == is_cel(policy)
        && result.text("/resources/0/name") == subject.name()
}
