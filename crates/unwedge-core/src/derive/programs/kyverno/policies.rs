//! The webhooks for a ClusterPolicy or a Policy: `mergeWebhook` and `collectResourceDescriptions` upstream.
//!
//! Namespaces, names and selectors in a rule apply only after the call, and so narrow nothing. Nor does `Audit`.

use indexmap::{IndexMap, IndexSet};

use super::{ALL_OPERATIONS, Hook, Setup, rule};
use crate::cluster::Cluster;
use crate::model::{Object, Stage};
use crate::policy_engine::kyverno::autogen::{controllers, descriptions};
use crate::policy_engine::kyverno::kinds::KindSelector;
use crate::value::Value;

const STAGES: [(Stage, &str, &[&str]); 2] =
    [(Stage::Mutating, "mutate", &["CREATE", "UPDATE"]), (Stage::Validating, "validate", ALL_OPERATIONS)];

/// The operations that are asked for on each entry of `kinds`.
type Wanted<'a> = IndexMap<&'a str, IndexSet<&'a str>>;

pub(super) fn hooks(cluster: &Cluster, setup: &Setup) -> Vec<Hook> {
    let policies =
        ["ClusterPolicy", "Policy"].into_iter().flat_map(|kind| cluster.of_kind("kyverno.io", kind));
    let mut hooks = Vec::new();
    for policy in policies.filter(|policy| is_admitting(policy, setup)) {
        for (stage, prefix, usual) in STAGES {
            let wanted = wanted(policy, setup, stage, usual);
            if setup.minor < 7 && wanted.contains_key("*") {
                // One such policy widens all four webhooks, whatever its failurePolicy.
                return widened(|stage, prefix, fails_closed| {
                    Some(Hook::new(setup, stage, prefix, fails_closed))
                });
            }
            let rules = rules(cluster, setup, policy, &wanted);
            hooks.push(Hook { rules, ..hook_for(policy, setup, stage, prefix) });
        }
    }
    hooks
}

/// The webhooks of `--autoUpdateWebhooks=false`. The one that fails closed came in 1.8, and has no selector.
pub(super) fn on_everything(setup: &Setup) -> Vec<Hook> {
    widened(|stage, prefix, fails_closed| {
        let hook = Hook::new(setup, stage, prefix, fails_closed);
        match setup.minor {
            8.. => Some(Hook { namespace_selector: Value::Null, object_selector: Value::Null, ..hook }),
            _ => (!fails_closed).then_some(hook),
        }
    })
}

fn widened(hook: impl Fn(Stage, &str, bool) -> Option<Hook>) -> Vec<Hook> {
    let each = STAGES.iter().flat_map(|stage| [(stage, true), (stage, false)]);
    let each = each.filter_map(|((stage, prefix, operations), fails_closed)| {
        let rules = vec![rule(operations.iter().copied().collect(), "*", "*", "*/*")];
        Some(Hook { rules, ..hook(*stage, prefix, fails_closed)? })
    });
    each.collect()
}

fn is_admitting(policy: &Object, setup: &Setup) -> bool {
    let is_off = setup.minor >= 11 && policy.body["spec"]["admission"] == false.into();
    !is_off && policy.body["status"]["validatingadmissionpolicy"]["generated"] != true.into()
}

fn hook_for(policy: &Object, setup: &Setup, stage: Stage, prefix: &str) -> Hook {
    let spec = &policy.body["spec"];
    let own = &spec["webhookConfiguration"];
    let fails_closed = setup.fails_closed(&own["failurePolicy"].or(&spec["failurePolicy"]));
    let timeout = own["timeoutSeconds"].or(&spec["webhookTimeoutSeconds"]).as_int().unwrap_or(0);
    let timeout_seconds = setup.timeout_seconds.max(timeout);
    let hook = Hook { timeout_seconds, ..Hook::new(setup, stage, prefix, fails_closed) };
    // A policy's own conditions take the place of the ConfigMap's.
    if setup.minor >= 12 && !own["matchConditions"].items().is_empty() {
        Hook { name: hook.name_for(&policy.id), conditions: own["matchConditions"].clone(), ..hook }
    } else {
        Hook { conditions: setup.conditions.clone(), ..hook }
    }
}

fn rules(cluster: &Cluster, setup: &Setup, policy: &Object, wanted: &Wanted<'_>) -> Vec<Value> {
    let mut rules = Vec::new();
    for (kind, operations) in wanted.iter().filter(|(_, operations)| !operations.is_empty()) {
        let selector = KindSelector::new(if *kind == "*" && setup.minor < 10 { "*/*" } else { kind });
        let is_confined = selector.kind == "*" && policy.id.kind == "Policy" && setup.minor >= 12;
        for (group, version, resource) in selector.webhook_resources(cluster) {
            let written = rule(operations.iter().copied().collect(), &group, version, &resource);
            rules.push(written.with("scope", is_confined.then_some("Namespaced")));
        }
    }
    rules
}

/// Whether a rule is judged in `stage`, which gives its policy a webhook there.
fn runs_in(rule: &Value, stage: Stage) -> bool {
    let has = |field: &str| !rule[field].is_null();
    let mutates_existing = !rule["mutate"]["targets"].is_null();
    let checks = |image: &Value| ["required", "verifyDigest"].iter().any(|it| image[it] != false.into());
    match stage {
        Stage::Mutating => (has("mutate") && !mutates_existing) || !rule["verifyImages"].items().is_empty(),
        Stage::Validating => {
            has("validate")
                || has("generate")
                || mutates_existing
                || rule["verifyImages"].items().iter().any(checks)
        }
    }
}

fn wanted<'a>(policy: &'a Object, setup: &Setup, stage: Stage, usual: &'a [&'a str]) -> Wanted<'a> {
    let (rules, mut all) = (policy.body["spec"]["rules"].items(), Wanted::new());
    if !rules.iter().any(|rule| runs_in(rule, stage)) {
        return all;
    }
    let controllers = controllers(policy);
    for rule in rules.iter().filter(|rule| runs_in(rule, stage) || !rule["generate"].is_null()) {
        let operations = if rule["generate"].is_null() { usual } else { ALL_OPERATIONS };
        for (kind, operations) in matched(rule, setup, operations) {
            let is_pod = KindSelector::new(kind).is_pod();
            for kind in controllers.iter().copied().filter(|_| is_pod).chain([kind]) {
                all.entry(kind).or_default().extend(&operations);
            }
        }
        for kind in generated_kinds(&rule["generate"]) {
            all.entry(kind).or_default().extend(["CREATE", "UPDATE", "DELETE"]);
        }
    }
    all
}

fn texts(list: &Value) -> Vec<&str> {
    list.items().iter().map(Value::str).collect()
}

fn matched<'a>(rule: &'a Value, setup: &Setup, usual: &'a [&'a str]) -> Wanted<'a> {
    let mut wanted = Wanted::new();
    for description in descriptions(&rule["match"]) {
        let named = Some(texts(&description["operations"])).filter(|it| !it.is_empty() && setup.minor >= 12);
        for kind in texts(&description["kinds"]) {
            wanted.entry(kind).or_default().extend(named.as_deref().unwrap_or(usual));
        }
    }
    // Only an exclusion of nothing but kinds and operations reaches the webhook.
    let has_only = |map: &Value, keys: &[&str]| {
        map.entries().iter().all(|(key, value)| keys.contains(&key.as_str()) || value.is_null())
    };
    for exclusion in rule["exclude"]["any"].items().iter().filter(|_| setup.minor >= 13) {
        let description = &exclusion["resources"];
        if has_only(exclusion, &["resources"]) && has_only(description, &["kinds", "operations"]) {
            let (kinds, operations) = (texts(&description["kinds"]), texts(&description["operations"]));
            for (_, left) in wanted.iter_mut().filter(|(kind, _)| kinds.is_empty() || kinds.contains(kind)) {
                left.retain(|operation| !operations.is_empty() && !operations.contains(operation));
            }
        }
    }
    wanted
}

/// Kyverno watches what it generates, in order to keep it in step.
fn generated_kinds(generate: &Value) -> impl Iterator<Item = &str> {
    let patterns = [generate].into_iter().chain(generate["foreach"].items());
    patterns.flat_map(|it| {
        it["kind"].as_str().map_or_else(|| texts(&it["cloneList"]["kinds"]), |kind| vec![kind])
    })
}
