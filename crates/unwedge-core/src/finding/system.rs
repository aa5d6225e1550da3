//! Warnings about webhooks that reach into the system, or that a platform keeps out of it.

use super::{Finding, catalog, some_of};
use crate::cluster::{Cluster, Webhook, WebhookId};
use crate::graph::Block;
use crate::model::{ObjectId, Selector, Truth};
use crate::value::Value;

/// `webhooks` share a backend, and are called for the pod of the system workload `id`. With `is_guess`, that
/// workload is a typical cluster's and not this one's.
pub(crate) fn system_pod(webhooks: &[&Webhook], id: &ObjectId, is_guess: bool) -> Finding {
    let names = some_of(webhooks.iter().map(|it| &it.spec.name));
    let victim = if is_guess { "a typical network plugin or DNS pod".to_owned() } else { format!("{id:#}") };
    let finding = Finding::warning(
        catalog::SYSTEM_NAMESPACE,
        format!("{victim} in {} would have to wait for webhook {names}", id.namespace),
    )
    .at(webhooks[0].site("rules"), format!("covers CREATE pods in {}", id.namespace))
    .about(&webhooks[0].spec.name)
    .advise(format!("skip {} in its namespaceSelector", id.namespace));
    if is_guess {
        finding.note("if its backend needs that pod, this is a deadlock; --platform settles it")
    } else {
        finding
    }
}

/// The webhooks of one backend, each with a write of a starting API server that it blocks.
pub(crate) fn api_server_start(blocks: &[(&Webhook, Block)]) -> Finding {
    let (names, (webhook, block)) = (some_of(blocks.iter().map(|(it, _)| &it.spec.name)), &blocks[0]);
    Finding::warning(
        catalog::API_SERVER_START,
        format!("an upgraded API server cannot start without webhook {names}"),
    )
    .at(webhook.site("rules"), format!("covers {} by the API server itself", block.request.summary()))
    .about(&webhook.spec.name)
    .advise("add the matchConditions entry request.userInfo.username != 'system:apiserver'")
}

pub(crate) fn kept_out(cluster: &Cluster) -> Vec<Finding> {
    let Some((platform, enforcer)) =
        cluster.settings.platform.as_ref().and_then(|it| Some((it, it.enforcer.as_ref()?)))
    else {
        return Vec::new();
    };
    let labels = cluster.namespace_labels("kube-system");
    let asks_for_it = |webhook: &Webhook| {
        let written = &webhook.configuration.body.at(&webhook.spec.path)["namespaceSelector"];
        let own = written["matchExpressions"]
            .items()
            .iter()
            .filter(|it| !enforcer.namespace_expressions.contains(it));
        let own =
            Selector::read(&written.with("matchExpressions", own.collect::<Value>()), &Default::default());
        let on_pods = webhook.spec.rules.iter().any(|rule| {
            rule.resources.iter().any(|it| it.starts_with("pods") || it.starts_with('*'))
                && rule.api_groups.iter().any(|it| it.is_empty() || it == "*")
        });
        on_pods
            && own.is_ok_and(|own| own.matches(&labels) == Truth::Yes)
            && webhook.spec.namespace_selector.matches(&labels) == Truth::No
    };
    let describe = |(_, webhook): (WebhookId, &Webhook)| {
        let finding = Finding::warning(
            catalog::PLATFORM_SKIPS,
            format!(
                "on {}, webhook {} never sees kube-system, although its rules ask for it",
                platform.name, webhook.spec.name
            ),
        )
        .at(webhook.site("rules"), "the platform narrows this with a namespaceSelector")
        .about(&webhook.spec.name)
        .advise(format!(
            "if it must, label the configuration {}=true, and check again: system pods then wait for it too",
            enforcer.opt_out
        ));
        Finding { profiles: vec![platform.name.clone()], ..finding }
    };
    cluster.running_webhooks().filter(|(_, webhook)| asks_for_it(webhook)).map(describe).collect()
}
