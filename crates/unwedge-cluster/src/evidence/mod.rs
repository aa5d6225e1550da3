//! What the API server shows of its calls to webhooks: its metrics, and the answers to dry runs.

mod metrics;
mod pods;
mod probe;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::StreamExt;
use unwedge_core::Analysis;
use unwedge_core::live::dry_run;
use unwedge_core::model::{Call, CallMetrics, Endpoint, EvidenceSource, WebhookKey, WebhookSpec};

use self::metrics::Sample;
pub use self::pods::try_pods;
pub use self::probe::{Answer, DryRun, Probed, Prober};
use crate::read::Setup;
use crate::{Api, View};

const PROBES_AT_ONCE: usize = 8;
/// One failed call may be a client that gave up.
const FAILURES_THAT_COUNT: u64 = 2;
/// How long a single check listens for further calls to a webhook that has had failures.
const LISTENING: Duration = Duration::from_secs(1);
/// A load balancer may answer from any API server, and each counts for itself.
const MOST_SERVERS: usize = 8;

/// Which webhooks get a dry run.
#[derive(Clone, Copy, Debug)]
pub enum Probing<'a> {
    /// None, so that nothing but reads is sent.
    Off,
    /// All.
    All,
    /// Only these.
    Only(&'a BTreeSet<WebhookKey>),
}

/// Gathers evidence over time, and adds it to views.
#[derive(Clone, Default)]
pub struct Monitor {
    /// By the start of each API server, and by webhook: the counts at its last answer, or at its last change.
    baselines: BTreeMap<i64, BTreeMap<WebhookKey, (Setup, CallMetrics)>>,
    metrics: BTreeMap<WebhookKey, CallMetrics>,
    calls: BTreeMap<WebhookKey, (Setup, Call)>,
}

/// Adds to `view` all that one look can show.
pub async fn examine(api: &Api, view: &mut View, probing: Probing<'_>) {
    let mut monitor = Monitor::default();
    monitor.observe(api, view, probing).await;
    let is_suspect =
        |(key, metrics): (&WebhookKey, &CallMetrics)| metrics.failed > 0 && !monitor.calls.contains_key(key);
    let is_up = |key: &WebhookKey| view.setups.get(key).is_some_and(|setup| setup.ready_since.is_some());
    if matches!(probing, Probing::Off) && monitor.metrics.iter().any(|it| is_up(it.0) && is_suspect(it)) {
        tokio::time::sleep(LISTENING).await;
        monitor.count(api, view, FAILURES_THAT_COUNT).await;
    }
    monitor.add_to(view);
}

fn webhooks(view: &View) -> impl Iterator<Item = (WebhookKey, &WebhookSpec)> {
    let stored = view.input.objects.iter().filter(|object| object.is_from_server());
    stored.flat_map(|object| object.webhooks().iter().map(|webhook| (webhook.key_in(&object.id), &**webhook)))
}

impl Monitor {
    /// Reads the metrics where that is allowed, and sends the dry runs.
    pub async fn observe(&mut self, api: &Api, view: &View, probing: Probing<'_>) {
        if view.setups.is_empty() {
            return;
        }
        self.count(api, view, FAILURES_THAT_COUNT).await;
        let probed = probe(api, view, probing).await;
        if probed.is_empty() {
            return;
        }
        // Only the metrics show what came of a call to a webhook that fails open.
        self.count(api, view, 1).await;
        for (key, call) in probed {
            let is_known =
                self.calls.get(&key).is_some_and(|(_, known)| !matches!(known, Call::Untried { .. }));
            if let Some(setup) =
                view.setups.get(&key).filter(|_| !is_known || !matches!(call, Call::Untried { .. }))
            {
                self.calls.insert(key, (setup.clone(), call));
            }
        }
    }

    /// Whether `view` has a webhook that has changed since `earlier`, so that what was learnt of it is void.
    pub fn is_due(view: &View, earlier: &View) -> bool {
        view.setups != earlier.setups
    }

    /// Adds what still holds to `view`.
    pub fn add_to(&self, view: &mut View) {
        let current: Vec<_> =
            self.calls.iter().filter(|(key, (setup, _))| view.setups.get(*key) == Some(setup)).collect();
        let all = &mut view.observed_mut().webhooks;
        all.iter_mut().for_each(|(key, evidence)| evidence.metrics = self.metrics.get(key).copied());
        for (key, (_, call)) in current {
            let Some(evidence) = all.get_mut(key) else { continue };
            evidence.call = match (evidence.call.take(), call) {
                (known @ Some(Call::Failed { source: EvidenceSource::CaBundle, .. }), _) => known,
                // A controller's message says why a call failed, which a count does not.
                (
                    known @ Some(_),
                    Call::Untried { .. } | Call::Failed { source: EvidenceSource::Metrics, .. },
                ) => known,
                _ => Some(call.clone()),
            };
        }
    }

    /// Reads the metrics, and judges each webhook by the calls since its baseline.
    async fn count(&mut self, api: &Api, view: &View, failures_that_count: u64) {
        let Some(sample) = Sample::read(api).await else { return };
        if !self.baselines.contains_key(&sample.server_start) && self.baselines.len() >= MOST_SERVERS {
            self.baselines.pop_first();
        }
        let mut earlier = self.baselines.remove(&sample.server_start).unwrap_or_default();
        let baselines = self.baselines.entry(sample.server_start).or_default();
        self.metrics.clear();
        self.calls.retain(|key, (setup, call)| {
            view.setups.get(key) == Some(setup) && !matches!(call, Call::Answered { .. })
        });
        // Before 1.24, a call that fails open is counted like one that was answered.
        let counts_open_failures = view.input.settings.version.is_some_and(|version| version.0 >= 24);
        let all: Vec<_> = webhooks(view).collect();
        for (key, webhook) in &all {
            // The metrics tell webhooks apart only by name and stage.
            let namesakes =
                all.iter().filter(|(_, other)| other.name == webhook.name && other.stage == webhook.stage);
            let Some(setup) = view.setups.get(key).filter(|_| namesakes.count() == 1) else { continue };
            let now = sample.of(webhook);
            self.metrics.insert(key.clone(), now);
            let mut baseline =
                earlier.remove(key).filter(|(known, _)| known == setup).map_or(now, |(_, counts)| counts);
            let source = EvidenceSource::Metrics;
            if now.answered() > baseline.answered() && (webhook.fails_closed || counts_open_failures) {
                self.calls.insert(key.clone(), (setup.clone(), Call::Answered { source }));
                baseline = now;
            } else if now.failed >= baseline.failed + failures_that_count {
                let reason = "its latest calls have all failed".into();
                let advice = "`unwedge check --probe` or the API server's log says why".into();
                self.calls
                    .entry(key.clone())
                    .or_insert((setup.clone(), Call::Failed { source, reason, advice }));
            }
            baselines.insert(key.clone(), (setup.clone(), baseline));
        }
    }
}

async fn probe(api: &Api, view: &View, probing: Probing<'_>) -> Vec<(WebhookKey, Call)> {
    let planned = plan(view, probing);
    if planned.is_empty() {
        return Vec::new();
    }
    let prober = Prober::new(api).await;
    let probes: Vec<_> = planned.iter().map(|(_, webhook, targets)| prober.call(webhook, targets)).collect();
    let results: Vec<Probed> = futures::stream::iter(probes).buffered(PROBES_AT_ONCE).collect().await;
    let all = || planned.iter().map(|(key, ..)| key).zip(&results);
    let peers = peers(view);
    let each = all().map(|(key, own)| {
        // A webhook that no dry run reaches fails the same handshake as one that shares its server and bundle.
        let is_untried = matches!(own.call, Call::Untried { .. });
        let alike = all().find(|(other, it)| is_untried && it.is_about_trust && peers[*other] == peers[key]);
        (key.clone(), alike.map_or(own, |(_, it)| it).call.clone())
    });
    each.collect()
}

/// For each webhook, the server that is called and the `caBundle` by which that is trusted.
fn peers(view: &View) -> BTreeMap<WebhookKey, (&Endpoint, &str)> {
    let each = view.input.objects.iter().filter(|object| object.is_from_server()).flat_map(|object| {
        object.webhooks().iter().map(|webhook| {
            let bundle = object.body.at(&webhook.path)["clientConfig"]["caBundle"].str();
            (webhook.key_in(&object.id), (&webhook.endpoint, bundle))
        })
    });
    each.collect()
}

/// A backend that is known to be down is not called: that could only hang.
fn plan<'a>(
    view: &'a View,
    probing: Probing<'_>,
) -> Vec<(WebhookKey, &'a WebhookSpec, Vec<dry_run::Target>)> {
    let only = match probing {
        Probing::Off => return Vec::new(),
        Probing::All => None,
        Probing::Only(keys) => Some(keys),
    };
    let analysis = Analysis::new(&view.input);
    let up: BTreeSet<WebhookKey> =
        analysis.health().iter().filter(|it| !it.is_backend_down).map(|it| it.key()).collect();
    let chosen =
        webhooks(view).filter(|(key, _)| up.contains(key) && only.is_none_or(|keys| keys.contains(key)));
    chosen.map(|(key, webhook)| (key, webhook, dry_run::targets(analysis.cluster(), webhook))).collect()
}
