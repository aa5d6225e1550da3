//! Finds the webhooks that system pods, or a starting API server, would have to wait for.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::admission::{Admission, Outcome, Request};
use crate::cluster::{BackendId, Cluster, Gate, Input, Settings, Webhook, WebhookId};
use crate::derive;
use crate::event::Event;
use crate::finding::{Finding, Severity, catalog, system};
use crate::graph::{Block, Engine, Reading};
use crate::model::Origin;
use crate::needs::Fact;
use crate::state::State;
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
    [system_pods(cluster, &closed), api_server_start(engine, is_news), system::kept_out(cluster)].concat()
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
    let caught = catches(cluster, webhooks, &writes).into_iter();
    caught.map(|(webhooks, workload)| system::system_pod(&webhooks, &workload.object.id, is_guess)).collect()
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
    by_backend.values().map(|blocks| system::api_server_start(blocks)).collect()
}
