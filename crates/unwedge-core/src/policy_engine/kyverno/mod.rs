//! Kyverno's policies: <https://github.com/kyverno/kyverno/tree/v1.17.1/pkg/engine>

pub(crate) mod autogen;
mod built_in;
mod cel;
mod conditions;
mod exceptions;
mod jmespath;
pub(crate) mod kinds;
mod matching;
mod mutate;
mod overlay;
mod pattern;
mod pod_security;
mod rule;
mod run;
mod scalars;
mod settings;
#[cfg(test)]
mod tests;
mod validate;
mod variables;
mod wildcard;

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(crate) use self::cel::is_about_pods_alone;
use self::rule::{Rule, actions, enforces};
use self::run::Run;
use self::settings::Settings;
pub(crate) use self::settings::minor_version;
use self::variables::Queries;
use crate::cluster::{BackendRule, Basis, Cluster, Exception, Logic, Ruling, Version, WebhookId, Workload};
use crate::model::{Object, ObjectId, Stage};
use crate::profile::Program;
use crate::request::Request;
use crate::value::{Path, Text, Value, text};

/// The kinds of `policies.kyverno.io` that decide, each with its stage and with how its webhooks' names start.
const CEL_KINDS: [(&str, Stage, &str); 6] = [
    ("MutatingPolicy", Stage::Mutating, "mpol.validate"),
    ("NamespacedMutatingPolicy", Stage::Mutating, "nmpol.validate"),
    ("ValidatingPolicy", Stage::Validating, "vpol.validate"),
    ("NamespacedValidatingPolicy", Stage::Validating, "nvpol.validate"),
    ("ImageValidatingPolicy", Stage::Validating, "ivpol.validate"),
    ("NamespacedImageValidatingPolicy", Stage::Validating, "ivpol.validate"),
];

/// One installation, while its policies are read.
struct Installation<'a> {
    cluster: &'a Cluster,
    settings: Rc<Settings>,
    /// Its webhooks by name. Those that differ only in a suffix that tells selectors apart share one.
    webhooks: FxHashMap<&'a str, Vec<WebhookId>>,
}

/// The rules of the installation that runs `program`, and that `webhooks` call.
pub(crate) fn rules(cluster: &Cluster, program: &Program, webhooks: &[WebhookId]) -> Vec<BackendRule> {
    let mut installation =
        Installation { cluster, settings: Rc::new(Settings::of(program)), webhooks: FxHashMap::default() };
    for id in webhooks {
        installation.webhooks.entry(shared_name(&cluster[*id].spec.name)).or_default().push(*id);
    }
    let exceptions = exceptions::by_policy(cluster, &installation.settings);
    let by_name = |group, kind| {
        let mut policies: Vec<&Arc<Object>> = cluster.of_kind(group, kind).collect();
        policies.sort_by_key(|policy| &policy.id);
        policies
    };
    let mut rules = Vec::new();
    for policy in ["ClusterPolicy", "Policy"].into_iter().flat_map(|kind| by_name("kyverno.io", kind)) {
        let exceptions = exceptions.get(&exceptions::key_of(&policy.id)).cloned().unwrap_or_default();
        rules.extend(installation.rules_of(policy, exceptions.into()));
    }
    for (kind, stage, family) in CEL_KINDS {
        for policy in by_name("policies.kyverno.io", kind) {
            let Some(logic) = cel::logic(cluster, &installation.settings, policy) else { continue };
            let logic = Rc::new(Filtered { logic, settings: installation.settings.clone(), stage });
            rules.push(installation.rule(policy, Path::of("spec"), stage, family, logic));
        }
    }
    rules
}

/// The policies that deny.
pub(super) fn enforced(cluster: &Cluster) -> impl Iterator<Item = &ObjectId> {
    let classic =
        ["ClusterPolicy", "Policy"].into_iter().flat_map(|kind| cluster.of_kind("kyverno.io", kind));
    let classic = classic.filter(|it| {
        let spec = &it.body["spec"];
        spec["rules"].items().iter().any(|rule| !rule["validate"].is_null() && is_enforced(spec, rule))
    });
    let kinds = CEL_KINDS.into_iter().filter(|(_, stage, _)| *stage == Stage::Validating);
    let newer = kinds.flat_map(|(kind, ..)| cluster.of_kind("policies.kyverno.io", kind));
    classic.chain(newer.filter(|it| cel::acts_in_admission(&it.body["spec"]))).map(|it| &it.id)
}

/// Whether a rule is enforced in any namespace.
fn is_enforced(spec: &Value, rule: &Value) -> bool {
    let (action, overrides) = actions(spec, rule);
    enforces(&action) || overrides.iter().any(|it| enforces(&it["action"]))
}

/// `vpol.validate.kyverno.svc-fail-3` is one of `vpol.validate.kyverno.svc-fail`.
fn shared_name(name: &str) -> &str {
    let end = ["svc-fail", "svc-ignore"].iter().find_map(|ending| Some(name.find(ending)? + ending.len()));
    end.filter(|_| !name.contains("-finegrained-")).map_or(name, |end| &name[..end])
}

impl Installation<'_> {
    fn rules_of(&self, policy: &Arc<Object>, exceptions: Rc<[Arc<Object>]>) -> Vec<BackendRule> {
        let (spec, controllers) = (&policy.body["spec"], autogen::controllers(policy));
        let (mut rules, mut earlier): (_, Vec<(Stage, Path)>) = (Vec::new(), Vec::new());
        for (at, written) in
            spec["rules"].items().iter().enumerate().filter(|_| spec["admission"] != false.into())
        {
            let Some(stage) = stage_of(written) else { continue };
            let path = Path::of("spec.rules").index(at);
            let rivals =
                earlier.iter().filter(|(it, _)| *it == stage).map(|(_, path)| path.clone()).collect();
            if spec["applyRules"].str() == "One" {
                earlier.push((stage, path.clone()));
            }
            if written["mutate"].is_null() && !is_enforced(spec, written) {
                continue;
            }
            let logic = Rule {
                settings: self.settings.clone(),
                policy: policy.clone(),
                path: path.clone(),
                written: written.clone(),
                stage,
                fails_closed: self.fails_closed(spec),
                controllers: if autogen::is_extended(written) { controllers.clone() } else { Vec::new() },
                exceptions: exceptions.clone(),
                rivals,
                cel: (!written["validate"]["cel"].is_null()).then(|| cel::Validation::read(policy, &path)),
                queries: Queries::new(),
            };
            let family = if stage == Stage::Mutating { "mutate" } else { "validate" };
            rules.push(BackendRule {
                name: written["name"].str().into(),
                ..self.rule(policy, path, stage, family, Rc::new(logic))
            });
        }
        rules
    }

    fn fails_closed(&self, spec: &Value) -> bool {
        let written = spec["webhookConfiguration"]["failurePolicy"].or(&spec["failurePolicy"]);
        !self.settings.always_fails_open && written.str() != "Ignore"
    }

    /// A policy comes through a webhook of its own if it has one, and otherwise through that of its family and failure policy.
    fn rule(
        &self,
        policy: &Arc<Object>,
        path: Path,
        stage: Stage,
        family: &str,
        logic: Rc<dyn Logic>,
    ) -> BackendRule {
        let shared = text!(
            "{family}.kyverno.svc-{}",
            if self.fails_closed(&policy.body["spec"]) { "fail" } else { "ignore" }
        );
        let (id, separator) = (&policy.id, if policy.id.namespace.is_empty() { "" } else { "-" });
        let names = [
            text!("{shared}-finegrained-{}{separator}{}", id.namespace, id.name),
            text!("{shared}-finegrained-{}", id.name),
            shared,
            // Before 1.8, `--autoUpdateWebhooks=false` sends all through the one that fails open.
            text!("{family}.kyverno.svc-ignore"),
        ];
        let webhooks = names.iter().find_map(|name| self.webhooks.get(name.as_str())).into_iter().flatten();
        BackendRule {
            policy: policy.clone(),
            name: Text::default(),
            path,
            template: None,
            stage,
            webhooks: webhooks.copied().filter(|it| self.cluster[*it].spec.stage == stage).collect(),
            basis: Basis::Stated,
            version: Version::Current,
            logic,
        }
    }
}

/// None for a rule that leaves the request alone: it generates, or mutates other objects.
fn stage_of(rule: &Value) -> Option<Stage> {
    if !rule["validate"].is_null() {
        return Some(Stage::Validating);
    }
    let mutates = !rule["mutate"].is_null() && rule["mutate"]["targets"].is_null();
    (mutates || !rule["verifyImages"].items().is_empty()).then_some(Stage::Mutating)
}

/// A policy that the installation's filters stand before.
#[derive(Debug)]
struct Filtered {
    logic: Rc<dyn Logic>,
    settings: Rc<Settings>,
    stage: Stage,
}

impl Logic for Filtered {
    fn is_about(&self, cluster: &Cluster, request: &Request) -> bool {
        self.logic.is_about(cluster, request)
    }

    fn decide(&self, cluster: &Cluster, request: &Request) -> Ruling {
        match self.logic.decide(cluster, request) {
            Ruling::Passes => Ruling::Passes,
            ruling => {
                let is_passed_over = self.settings.passes_over(cluster, request, self.stage);
                Run::settle(
                    |run| if run.holds(is_passed_over.clone()) { Ruling::Passes } else { ruling.clone() },
                )
            }
        }
    }

    fn may_change(&self, key: &str) -> bool {
        self.logic.may_change(key)
    }

    fn exception(&self, rule: &BackendRule, workload: &Workload) -> Option<Exception> {
        self.logic.exception(rule, workload)
    }
}
