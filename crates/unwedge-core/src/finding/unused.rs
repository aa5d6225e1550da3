//! Webhooks that nobody uses, and integrations that lack theirs.

use super::{Finding, catalog, some_of};
use crate::cluster::{Cluster, Webhook};
use crate::model::{Origin, Rule, resources};
use crate::value::{Path, Text};

pub(crate) fn findings(cluster: &Cluster) -> Vec<Finding> {
    cluster
        .running_webhooks()
        .filter_map(|(_, webhook)| unused(cluster, webhook))
        .chain(missing(cluster))
        .collect()
}

fn unused(cluster: &Cluster, webhook: &Webhook) -> Option<Finding> {
    let name = &webhook.spec.name;
    let mut programs = webhook.backend.into_iter().flat_map(|backend| cluster.programs_of(backend));
    let integration =
        programs.find_map(|(_, program)| Some((program, program.integrations.as_ref()?.of_webhook(name)?)));
    let finding = match integration {
        Some((program, (integration, false))) => {
            let message =
                format!("webhook {name} serves the integration {}, which is switched off", integration.name);
            Finding {
                profiles: vec![program.profile.name.clone()],
                ..Finding::warning(catalog::UNUSED_WEBHOOK, message)
            }
        }
        // An integration is with some other project, whose definitions these manifests would not hold.
        Some(_) if !cluster.is_whole() => return None,
        _ => return undefined(cluster, webhook),
    };
    let price = if webhook.spec.fails_closed {
        "does nothing, yet refuses what it covers while its backend is down"
    } else {
        "does nothing"
    };
    Some(finding.at(webhook.site("name"), price).about(name).advise("remove it"))
}

/// A webhook on resources that nothing defines. One that a program registers is not the user's to change.
fn undefined(cluster: &Cluster, webhook: &Webhook) -> Option<Finding> {
    let (name, rules) = (&webhook.spec.name, &webhook.spec.rules);
    let is_registered = matches!(webhook.configuration.origin, Origin::Program { .. });
    if is_registered || rules.is_empty() || rules.iter().any(|rule| is_defined(cluster, rule)) {
        return None;
    }
    let named = rules.iter().flat_map(|rule| {
        rule.resources.iter().flat_map(|it| rule.api_groups.iter().map(move |group| (it, group)))
    });
    let misspelt = named.clone().find_map(|(written, group)| {
        let is_meant = |kind: &str, plural: &str| {
            kind.eq_ignore_ascii_case(written)
                || plural.eq_ignore_ascii_case(written)
                || resources::plural(kind) == *written
                || written.strip_suffix('s').is_some_and(|it| it.eq_ignore_ascii_case(kind))
        };
        let meant = cluster.crds().find(|it| it.group == *group && is_meant(&it.kind, &it.plural))?;
        Some(format!("write `{}` in place of `{written}`, as its definition has it", meant.plural))
    });
    let place = if cluster.is_whole() { "the cluster" } else { "the input" };
    let named = some_of(named.map(|(resource, group)| format!("{resource}.{group}")));
    let message = format!("webhook {name} covers only {named}, which nothing in {place} defines");
    let advice = misspelt.unwrap_or_else(|| {
        "it is never called until that definition is installed; keep it if the feature may be switched on"
            .into()
    });
    let finding = Finding::warning(catalog::UNUSED_WEBHOOK, message);
    Some(finding.at(webhook.site("name"), "matches no request").about(name).advise(advice))
}

fn is_defined(cluster: &Cluster, rule: &Rule) -> bool {
    let names = |plural: &str| {
        rule.resources.iter().any(|entry| entry.split('/').next().is_some_and(|it| it == "*" || it == plural))
    };
    let is_served = |group: &Text| {
        group == "*"
            || resources::is_built_in_group(group)
            || cluster.crds().any(|definition| definition.group == *group && names(&definition.plural))
            || cluster
                .of_kind("apiregistration.k8s.io", "APIService")
                .any(|it| it.body["spec"]["group"].str() == group && !it.body["spec"]["service"].is_null())
            || cluster.objects.keys().any(|id| id.group == *group && names(&resources::plural(&id.kind)))
    };
    rule.api_groups.iter().any(is_served)
}

fn missing(cluster: &Cluster) -> Vec<Finding> {
    let is_registered =
        |name: &Text| cluster.running_webhooks().any(|(_, webhook)| webhook.spec.name == *name);
    let programs = cluster
        .workloads()
        .flat_map(|(_, workload)| workload.programs.iter().map(move |program| (workload, program)));
    let mut findings = Vec::new();
    for (workload, program, integrations) in
        programs.filter_map(|(workload, it)| Some((workload, it, it.integrations.as_ref()?)))
    {
        let enabled = integrations.with_required(&integrations.enabled);
        for integration in integrations.known.iter().filter(|integration| enabled.contains(&integration.name))
        {
            let absent: Vec<&Text> =
                integration.webhooks.iter().filter(|name| !is_registered(name)).collect();
            let Some(first) = absent.first() else { continue };
            let settings = program.read.first().and_then(|id| cluster.objects.get(id));
            let site = settings.map_or(workload.object.site(Path::of("metadata.name")), |object| {
                object.site(Path::of("data"))
            });
            let finding = Finding::warning(
                catalog::MISSING_WEBHOOK,
                format!(
                    "the integration {} is on, but webhook {} is not registered",
                    integration.name,
                    some_of(&absent)
                ),
            )
            .at(site, "switched on here")
            .about(first)
            .advise("register it, or switch the integration off");
            findings.push(Finding { profiles: vec![program.profile.name.clone()], ..finding });
        }
    }
    findings
}
