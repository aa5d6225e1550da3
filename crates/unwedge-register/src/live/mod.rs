//! Carries a design out against a cluster: read, decide, write, wait, and once more.

mod calls;
mod readiness;
mod requests;
mod trial;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use unwedge_cluster::{Api, Reading};
use unwedge_core::cluster::{Input, Settings};
use unwedge_core::model::Call;
use unwedge_core::model::resources::ADMISSION_GROUP;

use self::readiness::{Tried, Waiting};
use crate::design::{self, Design, Seen, Wanted};
use crate::error::listed;
use crate::manifest::Manifest;
use crate::report::one_line;
use crate::{Change, Configuration, Difference, Error, Note, Registration, Report};

const POLL: Duration = Duration::from_millis(500);
/// Each trial of a call writes the configuration twice.
const AFTER_FAILED_CALL: Duration = Duration::from_secs(3);
/// Writes are being refused meanwhile, which the caller should hear of soon.
const LONGEST_CONFIRMATION: Duration = Duration::from_secs(15);
/// Injectors and other replicas write the same objects, often right after we have.
const ATTEMPTS: u32 = 8;
/// Without one of these, a deadlock could go unseen.
const NEEDED: [&str; 7] = [
    "namespaces",
    "services",
    "deployments",
    "daemonsets",
    "statefulsets",
    "customresourcedefinitions",
    "apiservices",
];
/// These only say how the cluster is doing now, which no outage starts from.
const NOT_NEEDED: [&str; 6] = [
    "nodes",
    "leases",
    "serviceaccounts",
    "poddisruptionbudgets",
    "horizontalpodautoscalers",
    "certificates",
];

pub(crate) struct Session {
    registration: Registration,
    manifest: Arc<Manifest>,
    api: Api,
    /// All that has been logged, so that a second round does not say it again.
    notes: Vec<Note>,
    /// Only a run that writes can try a call.
    tried: Option<Tried>,
}

/// What can be registered right now.
struct Round {
    /// With the webhooks in `waiting` set to fail open.
    design: Design,
    waiting: Vec<Waiting>,
    /// Its YAML is the final form.
    report: Report,
}

impl Session {
    pub fn open(registration: &Registration, client: &kube::Client) -> Result<Self, Error> {
        let manifest = Arc::new(Manifest::load(registration)?);
        if manifest.configurations.is_empty() {
            return Err(Error::NoConfiguration);
        }
        Ok(Self {
            registration: registration.clone(),
            manifest,
            api: Api::new(client.clone()),
            notes: Vec::new(),
            tried: None,
        })
    }

    pub async fn apply(mut self) -> Result<Report, Error> {
        let started = Instant::now();
        self.tried = Some(Tried::new());
        let mut changes = vec![Change::Unchanged; self.manifest.configurations.len()];
        let mut round = self.write_round(&mut changes).await?;
        let differences = std::mem::take(&mut round.report.differences);
        while !round.waiting.is_empty() {
            self.wait(&round.waiting, started).await?;
            // The backend that has come up may not be the one that was assumed, so analyse again.
            round = self.write_round(&mut changes).await?;
        }
        self.confirm(&round.design, started).await?;
        round.report.configurations.iter_mut().zip(changes).for_each(|(it, change)| it.change = change);
        self.warn_of_left_overs(&round.design.configurations);
        Ok(Report { differences, notes: self.notes, ..round.report })
    }

    /// Returns once one of `waiting` need wait no longer.
    async fn wait(&mut self, waiting: &[Waiting], started: Instant) -> Result<(), Error> {
        let (reasons, waited) = (readiness::reasons(waiting), self.registration.timeout);
        loop {
            let tried = self.tried.get_or_insert_default();
            match readiness::any_is_over(&self.api, waiting, tried).await {
                Ok(true) => return Ok(()),
                Ok(false) | Err(Error::Cluster { transient: true, .. }) => {}
                Err(error) => return Err(error),
            }
            let failures = readiness::failures(waiting, tried);
            if started.elapsed() >= waited {
                let webhooks = waiting.iter().map(|it| it.webhook.clone()).collect();
                return Err(match failures.is_empty() {
                    true => Error::NotReady { webhooks, reasons, waited },
                    false => Error::CallsFail { reasons: failures, refuses_writes: false },
                });
            }
            let (pause, why) =
                if failures.is_empty() { (POLL, &reasons) } else { (AFTER_FAILED_CALL, &failures) };
            self.note(Note::Info(format!("failing open for now, since {}", why.join(", and "))));
            sleep(pause).await;
        }
    }

    /// Calls what now fails closed. A backend that is merely down is no error: it may be the caller, starting.
    async fn confirm(&mut self, design: &Design, started: Instant) -> Result<(), Error> {
        // The server needs a moment to act on a bundle that has just been put right.
        let deadline =
            (started + self.registration.timeout.min(LONGEST_CONFIRMATION)).max(Instant::now() + POLL * 2);
        loop {
            let called = calls::call_each(&self.api, design).await?;
            let distrusted = called.iter().filter(|it| it.is_about_trust).filter_map(|it| match &it.call {
                Call::Failed { reason, .. } => Some(format!("{}: {reason}", it.webhook.name)),
                _ => None,
            });
            let reasons: Vec<String> = distrusted.collect();
            if reasons.is_empty() {
                calls::notes(&called).into_iter().for_each(|note| self.note(note));
                return Ok(());
            }
            if Instant::now() > deadline {
                return Err(Error::CallsFail { reasons, refuses_writes: true });
            }
            sleep(POLL).await;
        }
    }

    pub async fn preview(mut self) -> Result<Report, Error> {
        let round = self.round().await?;
        round.design.refuse_deadlocks()?;
        self.warn_of_waiting(&round);
        self.warn_of_left_overs(&round.design.configurations);
        Ok(Report { notes: self.notes, ..round.report })
    }

    pub async fn verify(mut self) -> Result<Report, Error> {
        let mut round = self.round().await?;
        for deadlock in &round.design.deadlocks {
            self.note(Note::Warning(format!("registering would be refused: {deadlock}")));
        }
        self.warn_of_waiting(&round);
        let called = calls::call_each(&self.api, &round.design).await?;
        calls::notes(&called).into_iter().for_each(|note| self.note(note));
        let failing = called.into_iter().filter(|it| matches!(it.call, Call::Failed { .. }));
        round.report.differences.extend(failing.map(|it| Difference::CallsFail(it.webhook)));
        let drifted = round.design.configurations.iter().filter(|it| it.change() == Change::Updated);
        for wanted in drifted.filter(|wanted| wanted.differences().is_empty()) {
            let text = "has the right webhooks, but registering with these options would change other fields";
            self.note(Note::Warning(format!("{:#} {text}", wanted.id)));
        }
        Ok(Report { notes: self.notes, ..round.report })
    }

    pub async fn remove(mut self) -> Result<Report, Error> {
        let mut configurations = Vec::new();
        for object in &self.manifest.clone().configurations {
            let mut attempt = 1;
            let (wanted, change) = loop {
                let stored = requests::read(&self.api, &object.id).await?;
                let mut wanted = Wanted::new(object, stored, self.registration.prune);
                wanted.keep(|_| false);
                match requests::unregister(&self.api, &wanted).await {
                    Err(error) => pause_or_fail(error, &mut attempt).await?,
                    Ok(change) => break (wanted, change),
                }
            };
            log_write(&wanted, change);
            self.warn_of_left_overs(std::slice::from_ref(&wanted));
            configurations.push(Configuration {
                object: wanted.id.to_string(),
                webhooks: wanted.removed(),
                change,
            });
        }
        Ok(Report { configurations, notes: self.notes, ..Report::default() })
    }

    async fn write_round(&mut self, changes: &mut [Change]) -> Result<Round, Error> {
        let mut attempt = 1;
        loop {
            let round = self.round().await?;
            round.design.refuse_deadlocks()?;
            match self.write(&round.design, changes).await {
                Err(error) => pause_or_fail(error, &mut attempt).await?,
                Ok(()) => return Ok(round),
            }
        }
    }

    async fn write(&self, design: &Design, changes: &mut [Change]) -> Result<(), Error> {
        // An exclusion has to work from the moment its webhook exists.
        for namespace in &design.namespaces {
            requests::label_with_name(&self.api, namespace["metadata"]["name"].str()).await?;
        }
        for (wanted, so_far) in design.configurations.iter().zip(changes) {
            let change = wanted.change();
            if change != Change::Unchanged {
                requests::register(&self.api, wanted).await?;
                log_write(wanted, change);
                if *so_far != Change::Created {
                    *so_far = change;
                }
            }
        }
        Ok(())
    }

    async fn round(&mut self) -> Result<Round, Error> {
        let input = self.read_cluster().await?;
        let mut stored = Vec::new();
        for configuration in &self.manifest.configurations {
            stored.push(requests::read(&self.api, &configuration.id).await?);
        }
        let (registration, manifest) = (self.registration.clone(), self.manifest.clone());
        // On a large cluster the analysis would hold up the operator's other tasks, its webhook among them.
        let analysis = tokio::task::spawn_blocking(move || {
            design::design(&registration, &manifest, Some(Seen { input, stored }))
        });
        let mut design = analysis.await.map_err(|error| match error.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            Err(error) => Error::Cluster { status: None, transient: false, message: error.to_string() },
        })??;
        design.notes.iter().for_each(|note| self.note(note.clone()));
        let mut report = design.report();
        let waiting = readiness::hold_open(&self.api, &mut design, self.tried.as_ref()).await?;
        report.differences = design.configurations.iter().flat_map(Wanted::differences).collect();
        Ok(Round { design, waiting, report })
    }

    async fn read_cluster(&mut self) -> Result<Input, Error> {
        let settings = Settings { version: None, ..self.manifest.input.settings.clone() };
        // With the configurations laid over it, the reader also fetches what their backends need.
        let reading = Reading { settings, overlay: self.manifest.configurations.clone() };
        let view = unwedge_cluster::read(&self.api, reading).await.map_err(Error::cluster)?;
        let (mut resources, mut optional) = (Vec::new(), Vec::new());
        for resource in view.observed().unread.keys() {
            let plural = resource.plural.as_str();
            if NOT_NEEDED.contains(&plural) {
                continue;
            }
            if NEEDED.contains(&plural) || resource.group == ADMISSION_GROUP {
                resources.push(resource.to_string());
            } else {
                optional.push(resource.to_string());
            }
        }
        if !resources.is_empty() {
            return Err(Error::Unreadable { resources });
        }
        if !optional.is_empty() {
            self.note(Note::Info(format!(
                "the analysis goes without {}, which cannot be listed",
                listed(&optional)
            )));
        }
        Ok(view.input)
    }

    fn note(&mut self, note: Note) {
        if !self.notes.contains(&note) {
            note.log();
            self.notes.push(note);
        }
    }

    fn warn_of_waiting(&mut self, round: &Round) {
        for reason in readiness::reasons(&round.waiting) {
            self.note(Note::Warning(format!("{reason}, so new webhooks would fail open until it has")));
        }
    }

    fn warn_of_left_overs(&mut self, configurations: &[Wanted]) {
        for wanted in configurations {
            let (mut staying, removed) = (wanted.left_over(), wanted.removed());
            staying.retain(|name| !removed.contains(name));
            if !staying.is_empty() {
                self.note(Note::Warning(format!(
                    "unwedge did not register {} in {:#}, and removes such webhooks only when asked to prune",
                    listed(&staying),
                    wanted.id
                )));
            }
        }
    }
}

async fn pause_or_fail(error: Error, attempt: &mut u32) -> Result<(), Error> {
    if *attempt == ATTEMPTS || !matches!(error, Error::Cluster { transient: true, .. }) {
        return Err(error);
    }
    sleep(Duration::from_millis(100) * *attempt).await;
    *attempt += 1;
    Ok(())
}

fn log_write(wanted: &Wanted, change: Change) {
    if change != Change::Unchanged {
        let (webhooks, removed) = (wanted.webhooks().len(), wanted.removed().len());
        tracing::info!(webhooks, removed, "{change} {}", one_line(&wanted.id.to_string()));
    }
}
