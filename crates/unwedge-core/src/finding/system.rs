//! Warnings about webhooks that reach into the system, or that a platform keeps out of it.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::{Finding, Severity, catalog, some_of};
use crate::admission::{Admission, Outcome, Request};
use crate::cluster::{BackendId, Cluster, Gate, Input, Settings, Webhook, WebhookId};
use crate::derive;
use crate::event::Event;
use crate::graph::{Block, Engine, Reading};
use crate::model::{Origin, Selector, Truth};
use crate::needs::Fact;
use crate::state::State;
use crate::value::Value;
use crate::write::{PodStep, Write};

/// The platform whose system pods stand for a typical cluster's when none is named.
pub(super) const TYPICAL: &str = "kubeadm";

pub(super) fn findings(engine: &Engine, deadlocks: &[Finding]) -> Vec<Finding> {
    let cluster = &engine.cluster;
    // A webhook that is already reported for a deadlock needs no second finding.
    let errors = deadlocks.iter().filter(|it| it.severity == Severity::Error);
    let reported: FxHashSet<_> = errors.flat_map(|it| &it.gates).collect();
    let on_platforms = deadlocks.iter().filter(|it| it.kind == catalog::SYSTEM_NAMESPACE);
    let on_platforms: FxHashSet<_> = on_platforms.flat_map(|it| &it.gates).collect();
    let is_news =
        |gate: Gate| cluster.backend_of(gate).is_some() && !reported.contains(&cluster.name_of(gate));
    let closed =
        cluster.running_webhooks().filter(|(id, it)| it.spec.fails_closed && is_news(Gate::Webhook(*id)));
    let closed: Vec<(WebhookId, &Webhook)> =
        closed.filter(|(id, _)| !on_platforms.contains(&cluster.name_of(Gate::Webhook(*id)))).collect();
    [system_pods(cluster, &closed), api_server_start(engine, is_news), kept_out(cluster)].concat()
}

/// The first of `writes` that each backend's webhooks are called for.
fn catches<'a, T>(
    cluster: &Cluster,
    webhooks: &[(WebhookId, &'a Webhook)],
    writes: &'a [(T, Request)],
) -> Vec<(Vec<&'a Webhook>, &'a T)> {
    let mut by_backend: IndexMap<_, (Vec<&Webhook>, &T)> = IndexMap::new();
    let admissions: Vec<_> =
        writes.iter().map(|(what, request)| (what, Admission::new(cluster, request))).collect();
    for (at, webhook) in webhooks {
        if let Some((what, _)) = admissions
            .iter()
            .find(|(_, it)| matches!(it.outcome(Gate::Webhook(*at)), Outcome::Called | Outcome::Rejected(_)))
        {
            by_backend.entry(webhook.backend).or_insert((Vec::new(), what)).0.push(webhook);
        }
    }
    by_backend.into_values().collect()
}

fn system_pods(cluster: &Cluster, webhooks: &[(WebhookId, &Webhook)]) -> Vec<Finding> {
    let is_guess = cluster.settings.platform.is_none() && cluster.observed.is_none();
    let typical = cluster.settings.profiles.platform(TYPICAL).ok().filter(|_| is_guess);
    let typical = typical.map(|platform| {
        derive::cluster(&Input::new(
            Vec::new(),
            Settings { platform: Some(platform), ..cluster.settings.clone() },
        ))
    });
    let source = typical.as_ref().unwrap_or(cluster);
    let system = source.workloads().filter(|(_, it)| {
        !it.provides.is_empty()
            && (it.object.origin == Origin::Platform || it.object.id.namespace == "kube-system")
    });
    let writes: Vec<_> =
        system.map(|(id, workload)| (workload, Write::Pod(id, PodStep::Create).request(source))).collect();
    let describe = |(webhooks, workload): (Vec<&Webhook>, &&crate::cluster::Workload)| {
        let (names, id) = (some_of(webhooks.iter().map(|it| &it.spec.name)), &workload.object.id);
        let victim =
            if is_guess { "a typical network plugin or DNS pod".to_owned() } else { format!("{id:#}") };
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
    };
    catches(cluster, webhooks, &writes).into_iter().map(describe).collect()
}

/// An API server starts while every backend is down.
fn api_server_start(engine: &Engine, is_news: impl Fn(Gate) -> bool) -> Vec<Finding> {
    let cluster = &engine.cluster;
    let state = engine.after(State::healthy(), cluster.backends().map(|(id, _)| Event::HoldDownBackend(id)));
    let writes = engine.needs(&state).of(&Fact::ApiServer).facts;
    let mut by_backend: IndexMap<Option<BackendId>, Vec<(&Webhook, Block)>> = IndexMap::new();
    for block in engine.blocks_now(&state, writes, Reading::Best).filter(|block| is_news(block.gate)) {
        if let Some(webhook) = cluster.webhook(block.gate) {
            by_backend.entry(webhook.backend).or_default().push((webhook, block));
        }
    }
    let describe = |blocks: Vec<(&Webhook, Block)>| {
        let (names, (webhook, block)) = (some_of(blocks.iter().map(|(it, _)| &it.spec.name)), &blocks[0]);
        Finding::warning(
            catalog::API_SERVER_START,
            format!("an upgraded API server cannot start without webhook {names}"),
        )
        .at(webhook.site("rules"), format!("covers {} by the API server itself", block.request.summary()))
        .about(&webhook.spec.name)
        .advise("add the matchConditions entry request.userInfo.username != 'system:apiserver'")
    };
    by_backend.into_values().map(describe).collect()
}

fn kept_out(cluster: &Cluster) -> Vec<Finding> {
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
