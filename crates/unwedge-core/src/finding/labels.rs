//! Points at the lines that make a gate meet a write, and at exclusions that were meant to keep it out.

use super::Finding;
use crate::admission::Outcome;
use crate::cluster::{BackendRule, Cluster, Gate, Webhook, Workload};
use crate::graph::Block;
use crate::model::{NAME_LABEL, Term, Truth};
use crate::value::{Path, Step};
use crate::write::{PodStep, Write};

pub(super) fn of_block(cluster: &Cluster, block: &Block, finding: Finding) -> Finding {
    let write = block.request.summary();
    let rejection = if let Outcome::Rejected(rejection) = &block.outcome { Some(rejection) } else { None };
    let failed = rejection
        .and_then(|it| Some((it.condition.as_ref()?.path.clone(), format!("for {write}, {}", it.reason))));
    match block.gate {
        Gate::ApiService(_) => finding.at(cluster.site_of(block.gate), format!("must answer {write}")),
        Gate::Conversion(_) => finding.at(cluster.site_of(block.gate), format!("must convert {write}")),
        Gate::Policy(at) => match (failed, &cluster[at]) {
            (Some((path, text)), bound) => finding.at(bound.policy_object.site(path), text),
            (None, bound) => finding.at(
                bound.binding_object.site(Path::of("spec.paramRef")),
                rejection.map_or(format!("applies to {write}"), |it| it.reason.to_string()),
            ),
        },
        Gate::Rule(at) => of_rule(cluster, &cluster[at], block, finding),
        Gate::Webhook(at) => {
            let webhook = &cluster[at];
            if let Some((path, text)) = failed {
                return finding.at(webhook.configuration.site(path), text);
            }
            if block.is_slow {
                return finding.at(
                    webhook.site("timeoutSeconds"),
                    format!("each hanging call costs {} s", webhook.spec.timeout_seconds),
                );
            }
            let finding = failed_exclusion(cluster, webhook, block, finding);
            if finding.labels.is_empty() {
                finding.at(webhook.site("rules"), format!("covers {write}"))
            } else {
                finding
            }
        }
    }
}

/// Points at the rule, and at the field that it denies.
fn of_rule(cluster: &Cluster, rule: &BackendRule, block: &Block, finding: Finding) -> Finding {
    let write = block.request.summary();
    let Outcome::Rejected(rejection) = &block.outcome else {
        return finding.at(rule.site(), format!("applies to {write}"));
    };
    let failed = rejection.failed.clone().map_or_else(|| rule.site(), |path| rule.policy.site(path));
    let finding = finding.at(failed, format!("denies {write}"));
    let site = match (&block.write, &rejection.field.as_ref().map(beside_private_values)) {
        (Write::Pod(id, PodStep::Create), Some(field)) => Some(cluster[*id].site(field)),
        (Write::Pod(id, PodStep::Revision), Some(field)) => Some(cluster[*id].object.site(field.clone())),
        (Write::Pod(id, _), _) => Some(cluster[*id].object.site(Path::of("metadata.name"))),
        (Write::Object(write), field) => cluster
            .as_written(&write.id)
            .map(|it| it.site(field.clone().unwrap_or(Path::of("metadata.name")))),
        _ => None,
    };
    match (site, &rejection.field) {
        (Some(site), Some(field)) => finding.at(site, format!("for its {field}")),
        (Some(site), None) => finding.at(site, "this is denied"),
        (None, _) => finding,
    }
}

/// Where to point for `field`. A report quotes that line, so for `env`, `args` or `command`, which may hold a
/// password, it points at the container's name instead.
fn beside_private_values(field: &Path) -> Path {
    let is_private =
        |step: &Step| matches!(step, Step::Key(key) if matches!(key.as_str(), "env" | "args" | "command"));
    match field.0.iter().position(is_private) {
        Some(at) => Path(field.0[..at].to_vec()).key("name"),
        None => field.clone(),
    }
}

/// Recognises the usual ways in which an author's exclusion misses.
fn failed_exclusion(cluster: &Cluster, webhook: &Webhook, block: &Block, mut finding: Finding) -> Finding {
    let (spec, namespace) = (&webhook.spec, &block.request.namespace);
    let site =
        |selector: &str, term: &Term| webhook.configuration.site(spec.path.key(selector).join(&term.path));
    let pod: Option<(&Workload, PodStep)> =
        if let Write::Pod(id, step) = block.write { Some((&cluster[id], step)) } else { None };
    let on_pod = |term: &Term| {
        let (workload, _) = pod.filter(|(it, _)| term.matches(it.template.labels()) == Truth::No)?;
        Some(workload.site(&Path::of("metadata.labels").key(&term.key)))
    };
    for term in spec.namespace_selector.terms.iter().filter(|term| term.excludes()) {
        if namespace.is_empty() {
            return finding
                .at(webhook.site("rules"), format!("covers {}", block.request.summary()))
                .at(site("namespaceSelector", term), "does not apply to cluster-scoped objects");
        }
        if let Some(pod_label) = on_pod(term) {
            finding.message += ": the label is on the pod, the selector reads the Namespace";
            return finding
                .at(
                    site("namespaceSelector", term),
                    format!("read from Namespace {namespace}, which has no such label"),
                )
                .at(pod_label, "the label is here, on the pod");
        }
        if term.key == NAME_LABEL && term.values.contains(namespace) {
            finding.message += &format!(": servers set {NAME_LABEL} only from 1.21");
            return finding.at(
                site("namespaceSelector", term),
                format!("Namespace {namespace} has no such label on {}", cluster.version),
            );
        }
    }
    for term in spec.object_selector.terms.iter().filter(|term| term.excludes()) {
        if on_pod(term).is_some()
            && pod.is_some_and(|(_, step)| matches!(step, PodStep::Bind | PodStep::Token | PodStep::Evict))
        {
            return finding.at(
                site("objectSelector", term),
                format!("a {} does not carry its pod's labels", block.request.kind["kind"].str()),
            );
        }
        if let Some((workload, PodStep::Create)) =
            pod.filter(|(it, _)| term.matches(it.object.labels()) == Truth::No)
        {
            let label = workload.object.site(Path::of("metadata.labels").key(&term.key));
            return finding
                .at(site("objectSelector", term), "read from the pod, which has no such label")
                .at(label, "the label is here, and not in the pod template");
        }
    }
    if !spec.conditions.is_empty() && !cluster.version.has_match_conditions() {
        return finding.at(webhook.site("matchConditions"), "servers before 1.28 drop this field");
    }
    finding
}
