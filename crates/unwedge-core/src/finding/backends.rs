//! Warnings about backends that are absent, and webhooks that have no rules.

use super::{Finding, catalog, drain, some_of};
use crate::cluster::{BackendId, Cluster, Life, Webhook};
use crate::recovery::Recovery;

pub(super) fn findings(recovery: &Recovery<'_>) -> Vec<Finding> {
    let cluster = recovery.cluster;
    let each = (0..cluster.backends.len())
        .flat_map(|id| [absent(recovery, id), drain::blocked(cluster, id)])
        .flatten();
    each.chain(cluster.running_webhooks().filter_map(|(_, webhook)| without_rules(cluster, webhook)))
        .collect()
}

fn absent(recovery: &Recovery<'_>, id: BackendId) -> Option<Finding> {
    let cluster = recovery.cluster;
    let scaled_down = recovery
        .scaled_to_zero(id)
        .filter(|_| !cluster.is_whole())
        .map(|workload| format!("{workload:#} is at zero replicas"));
    let reason = cluster.backends[id].describe_absence(cluster.is_whole()).or(scaled_down)?;
    let webhooks: Vec<&Webhook> = cluster.webhooks_of(id).collect();
    let (kind, advice) = match cluster.is_whole() {
        true => (catalog::ORPHANED_CONFIGURATION, "install its backend again, or remove the configuration"),
        false => (
            catalog::MISSING_BACKEND,
            "add the backend's manifests to the input, or lay the input over its cluster with --cluster",
        ),
    };
    let finding = match webhooks.first() {
        Some(first) => Finding::warning(
            kind,
            format!("nothing answers webhook {}: {reason}", some_of(webhooks.iter().map(|it| &it.spec.name))),
        )
        .at(first.site("clientConfig.service"), "called here")
        .about(&first.spec.name),
        None => {
            let extension = cluster.extensions.iter().find(|extension| extension.backend == id)?;
            Finding::warning(
                kind,
                format!("nothing answers {}: {reason}", cluster.gate_name(cluster.gate_of(id)?)),
            )
            .at(extension.site.clone(), "called here")
        }
    };
    Some(finding.advise(advice))
}

fn without_rules(cluster: &Cluster, webhook: &Webhook) -> Option<Finding> {
    let is_explained = webhook
        .backend
        .is_some_and(|id| cluster.programs_of(id).any(|(_, program)| !program.rewrites.is_empty()));
    let is_mystery = webhook.spec.rules.is_empty()
        && webhook.life == Life::Always
        && !is_explained
        && !webhook.configuration.is_from_server();
    is_mystery.then(|| {
        Finding::warning(
            catalog::NO_RULES,
            format!(
                "webhook {} has no rules, so whatever its program writes there was not checked",
                webhook.spec.name
            ),
        )
        .at(webhook.site("name"), "matches nothing as shipped")
        .about(&webhook.spec.name)
        .advise("check the live cluster, or describe the program in a profile (--profile)")
    })
}
