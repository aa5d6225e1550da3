//! Follows the cluster, and analyses it again when something that matters has changed.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use unwedge_cluster::event::{Event, Reason};
use unwedge_cluster::evidence::Monitor;
use unwedge_cluster::{Api, Error, Mirror, Reading, Target, View};
use unwedge_core::check::Options;
use unwedge_core::finding::{Finding, Report};
use unwedge_core::model::ObjectId;
use unwedge_core::scenario::{Scenario, Verdict};
use unwedge_core::value::Text;
use unwedge_manifest::Sources;

use super::log;
use super::metrics::Metrics;

/// Changes come in bursts, and one analysis does for all of a burst.
const DEBOUNCE: Duration = Duration::from_millis(200);
/// A lease or a certificate expires without any event. Also the longest rest after a slow analysis.
const TICK: Duration = Duration::from_secs(1);

/// One good analysis.
pub struct Analysis {
    pub api: Api,
    pub view: View,
    pub is_wedged: bool,
    options: Options,
    json: OnceLock<Option<String>>,
}

/// The analysis of the cluster as it is; none while the cluster cannot be read.
pub type Latest = watch::Receiver<Option<Arc<Analysis>>>;

/// What makes a finding the same one, although its words change.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    id: &'static str,
    webhook: Option<Text>,
    object: Option<ObjectId>,
    /// Only of a finding that is about no object.
    message: Option<String>,
}

impl Key {
    fn of(finding: &Finding) -> Self {
        let object = finding.labels.first().map(|label| label.site.object.clone());
        let message = object.is_none().then(|| finding.message.clone());
        Self { id: finding.kind.id, webhook: finding.webhook.clone(), object, message }
    }
}

impl Analysis {
    /// What `check -o json` would print. Its advice takes most of the time, so it is made on demand.
    pub fn json(&self) -> Option<&str> {
        let render = || {
            let report = unwedge_core::Analysis::new(&self.view.input).check(&self.options).ok()?;
            serde_json::to_string(&unwedge_report::View::new(&report, &self.view.input, &Sources::default()))
                .ok()
        };
        self.json.get_or_init(render).as_deref()
    }
}

pub struct Watcher {
    pub target: Target,
    pub reading: Reading,
    pub options: Options,
    pub metrics: Arc<Metrics>,
    pub publisher: watch::Sender<Option<Arc<Analysis>>>,
    pub monitor: watch::Receiver<Monitor>,
    pub events: bool,
}

/// What has been logged, so that nothing is logged twice.
#[derive(Default)]
struct Told {
    /// With the message of each.
    findings: BTreeMap<Key, String>,
    outage: Option<String>,
}

impl Watcher {
    /// Returns only for a mistake that waiting cannot correct.
    pub async fn run(self) -> anyhow::Error {
        let mut told = Told::default();
        loop {
            let Err(error) = self.follow(&mut told).await;
            match error.downcast::<Error>() {
                Ok(error @ (Error::Kubeconfig(_) | Error::UnknownContext { .. })) => return error.into(),
                Ok(error) => self.lose_sight(&error, &mut told),
                Err(error) => return error,
            }
            sleep(TICK).await;
        }
    }

    /// Ends when the credentials have to be loaded again, or if the server was never reached.
    async fn follow(&self, told: &mut Told) -> anyhow::Result<std::convert::Infallible> {
        let api = self.target.connect().await?;
        let mut mirror = Mirror::follow(&api, self.reading.clone()).await?;
        loop {
            let view = mirror.view().await;
            let started = Instant::now();
            match view {
                Ok(view) => self.analyse(&api, view, told)?,
                Err(error @ Error::Credentials { .. }) => return Err(error.into()),
                Err(error) => self.lose_sight(&error, told),
            }
            let rest = started.elapsed().min(TICK);
            let _ = timeout(TICK, mirror.changed()).await;
            sleep(rest.max(DEBOUNCE)).await;
        }
    }

    fn lose_sight(&self, error: &Error, told: &mut Told) {
        self.publisher.send_replace(None);
        if told.outage.replace(error.to_string()) != Some(error.to_string()) {
            log(format_args!("warning: {error}; trying again"));
        }
    }

    fn analyse(&self, api: &Api, mut view: View, told: &mut Told) -> anyhow::Result<()> {
        self.monitor.borrow().add_to(&mut view);
        let is_known = self.publisher.borrow().as_ref().is_some_and(|last| view.has_input(&last.view.input));
        if !is_known {
            let quick = Options { without_advice: true, ..self.options.clone() };
            let report =
                unwedge_core::Analysis::new(&view.input).check(&quick).map_err(anyhow::Error::msg)?;
            if self.publisher.borrow().is_none() {
                told.outage = None;
                log(format_args!("watching {}", api.server()));
            }
            self.announce(api, &view, &report, told);
            let is_wedged =
                report.scenarios.iter().any(|it| it.name == Scenario::Now && it.verdict == Verdict::Deadlock);
            self.metrics.show(&report, is_wedged);
            let analysis = Analysis {
                api: api.clone(),
                view,
                is_wedged,
                options: self.options.clone(),
                json: OnceLock::new(),
            };
            self.publisher.send_replace(Some(Arc::new(analysis)));
        }
        self.metrics.confirm();
        Ok(())
    }

    fn announce(&self, api: &Api, view: &View, report: &Report, told: &mut Told) {
        let open = report.findings.iter().filter(|finding| finding.accepted.is_none());
        let current: BTreeMap<Key, String> =
            open.map(|finding| (Key::of(finding), finding.message.clone())).collect();
        let changes = [
            (Reason::Finding, "new", &current, &told.findings),
            (Reason::Cleared, "cleared", &told.findings, &current),
        ];
        for (reason, word, present, absent) in changes {
            for (key, message) in present.iter().filter(|(key, _)| !absent.contains_key(key)) {
                let message = format!("{word} finding [{}]: {message}", key.id);
                log(&message);
                if self.events {
                    Event::new(reason, super::COMPONENT, key.object.as_ref(), view, &message).spawn(api);
                }
            }
        }
        told.findings = current;
    }
}
