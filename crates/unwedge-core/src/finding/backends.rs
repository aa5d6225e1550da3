//! Warnings about backends: absent, without rules, or impossible to drain.

use super::{Finding, catalog, some_of};
use crate::cluster::{BackendId, Cluster, Life, Webhook};
use crate::model::{Controller, Object, Selector, Truth};
use crate::recovery::Recovery;
use crate::value::{Path, Value};

pub(super) fn findings(recovery: &Recovery<'_>) -> Vec<Finding> {
    let cluster = recovery.cluster;
    let each =
        (0..cluster.backends.len()).flat_map(|id| [absent(recovery, id), undrainable(cluster, id)]).flatten();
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

fn undrainable(cluster: &Cluster, id: BackendId) -> Option<Finding> {
    let namespace = &cluster.backends[id].service.namespace;
    let is_local = |object: &&std::sync::Arc<Object>| object.id.namespace == *namespace;
    cluster.of_kind("policy", "PodDisruptionBudget").filter(is_local).find_map(|budget| {
        let spec = &budget.body["spec"];
        let selector = Selector::read(spec, &Path::of("selector")).ok().filter(|_| !spec["selector"].is_null())?;
        let workloads = cluster.workloads_in(namespace).iter().copied();
        let covered: Vec<_> = workloads.filter(|it| selector.matches(cluster.workloads[*it].template.labels()) == Truth::Yes).collect();
        let backend = &cluster.workloads[*covered.iter().find(|it| cluster.backends[id].workloads.contains(it))?];
        let fewest_pods = |workload: &usize| {
            let workload = &cluster.workloads[*workload];
            let mut scalers = cluster.of_kind("autoscaling", "HorizontalPodAutoscaler").filter(is_local).map(|it| &it.body["spec"]);
            let scaler = scalers.find(|it| it["scaleTargetRef"]["name"].str() == workload.object.id.name);
            scaler.map_or(workload.template.replicas, |it| it["minReplicas"].as_int().unwrap_or(1))
        };
        let pods: i64 = covered.iter().map(fewest_pods).fold(0, i64::saturating_add);
        // Kubernetes rounds both kinds of percentage up.
        let count = |value: &Value| value.as_int().or_else(|| Some((value.str().strip_suffix('%')?.parse::<f64>().ok()? * pods as f64 / 100.0).ceil() as i64));
        let (field, evictable) = match count(&spec["minAvailable"]) {
            Some(available) => ("spec.minAvailable", pods.saturating_sub(available)),
            None => ("spec.maxUnavailable", count(&spec["maxUnavailable"])?),
        };
        (evictable <= 0 && pods > 0 && backend.template.controller != Controller::DaemonSet).then(|| {
            let finding = Finding::warning(catalog::DRAIN_BLOCKED, format!("a node that runs {:#} cannot be drained, so an upgrade hangs there", backend.object.id))
                .at(budget.site(Path::of(field)), format!("lets no pod be evicted while there {}", if pods == 1 { "is one".into() } else { format!("are {pods}") }))
                .advise("run one more replica, or use maxUnavailable: 1");
            cluster.webhooks_of(id).next().map_or(finding.clone(), |webhook| finding.about(&webhook.spec.name))
        })
    })
}
