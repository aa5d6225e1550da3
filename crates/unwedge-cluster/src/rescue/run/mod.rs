//! The loop of a rescue: assess, cut, nudge, and again; then put everything back, however it ended.

mod finish;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};
use unwedge_core::cluster::PodState;
use unwedge_core::finding::JOURNAL_ANNOTATION;
use unwedge_core::model::ObjectId;

use super::write::{change, path_of, version_of};
use super::{Assessment, Cut, Ending, Event, Limits, Outcome, Owner, nudge};
use crate::journal::{Author, Journal, Record, write_private};
use crate::{Api, Error, Mirror, View};

/// Between two looks at the cluster.
const BEAT: Duration = Duration::from_millis(200);
/// A cut takes a moment to reach every API server, so nudges begin this far apart, and then slow down.
const FIRST_NUDGE: Duration = Duration::from_millis(400);
const LAST_NUDGE: Duration = Duration::from_secs(10);
/// How long a cut stays for what may not come up at all, once no deadlock is left.
const GRACE: Duration = Duration::from_secs(10);

/// What kind of rescue.
#[derive(Clone, Debug)]
pub enum Mode {
    /// A person has asked for it.
    Attended,
    /// The guard runs it.
    Unattended(Limits),
    /// This webhook fails open for the whole time, whatever its backend does.
    Open(String),
}

/// A rescue that is ready to run.
pub struct Rescue<'a> {
    /// The cluster.
    pub api: &'a Api,
    /// What kind of rescue.
    pub mode: Mode,
    /// How long a cut may stay.
    pub timeout: Duration,
    /// The folder for the local record.
    pub folder: PathBuf,
    /// Told of each step.
    pub progress: &'a (dyn Fn(Event) + Sync),
}

/// What a running rescue remembers.
struct Run<'a> {
    rescue: &'a Rescue<'a>,
    until: i64,
    file: PathBuf,
    record: Record,
    /// The objects to put back. One is added before its write, whose answer may be lost.
    touched: BTreeSet<ObjectId>,
    cuts: Vec<Cut>,
    opened: Option<Instant>,
    /// The sum of all assessments so far.
    seen: Assessment,
    clear_since: Option<Instant>,
    next_nudge: (Instant, Duration),
    told: Vec<Event>,
}

impl Rescue<'_> {
    /// Runs until the cluster is free, the time is up or `stop` completes. A write is never abandoned halfway.
    pub async fn run(&self, mirror: &mut Mirror, stop: impl Future<Output = ()>) -> Result<Outcome, Error> {
        let mut stop = pin!(stop);
        let before = mirror.view().await?;
        // Far enough to be for ever, and near enough to add to any clock.
        let limit = self.timeout.min(Duration::from_secs(u32::MAX.into()));
        let deadline = Instant::now() + limit;
        let mut run = Run {
            rescue: self,
            until: self.api.now().saturating_add_unsigned(limit.as_secs()),
            file: self.folder.join(format!("rescue-{}-{}.json", self.api.now(), std::process::id())),
            record: Record::default(),
            touched: BTreeSet::new(),
            cuts: Vec::new(),
            opened: None,
            seen: Assessment::default(),
            clear_since: None,
            next_nudge: (Instant::now(), FIRST_NUDGE),
            told: Vec::new(),
        };
        let mut latest = before.clone();
        let mut look = Ok(before.clone());
        let ending = loop {
            let step = match look {
                Ok(view) => {
                    latest = view;
                    run.advance(&latest).await
                }
                Err(error) => Err(error),
            };
            match step {
                Ok(Some(ending)) => break ending,
                Ok(None) => {}
                Err(error) if matches!(error.code(), Some(404 | 409)) => {}
                Err(error) if error.is_transient() => {
                    run.tell_once(Event::Trouble(format!("{error}; trying again")))
                }
                Err(error) => break Ending::Failed(error.to_string()),
            }
            look = tokio::select! {
                biased;
                () = &mut stop => break Ending::Interrupted,
                () = sleep_until(deadline) => break Ending::TimedOut,
                view = async { sleep(BEAT).await; mirror.view().await } => view,
            };
        };
        Ok(run.finish(ending, mirror, &before, latest).await)
    }
}

impl Run<'_> {
    fn tell_once(&mut self, event: Event) {
        if !self.told.contains(&event) {
            (self.rescue.progress)(event.clone());
            self.told.push(event);
        }
    }

    /// Does what this state of the cluster calls for, and says whether that is the end.
    async fn advance(&mut self, view: &View) -> Result<Option<Ending>, Error> {
        let limits = match &self.rescue.mode {
            Mode::Open(webhook) => {
                let cuts = Cut::opening(view, webhook)?;
                self.make(view, &cuts).await?;
                self.nudge(view, view.lagging.iter().map(|it| it.object.clone()).collect()).await?;
                return Ok((self.touched.is_empty() && cuts.is_empty()).then_some(Ending::NotNeeded));
            }
            Mode::Unattended(limits) => Some(limits),
            Mode::Attended => None,
        };
        let now = Assessment::of(view, limits);
        self.remember(view, &now);
        self.make(view, &now.cuts).await?;
        if self.touched.is_empty() && now.cuts.is_empty() {
            return Ok(Some(if now.wedges.is_empty() {
                Ending::NotNeeded
            } else {
                Ending::Failed(now.unsolved.join("; "))
            }));
        }

        let down: Vec<&str> = now
            .down
            .iter()
            .filter(|it| self.seen.backends.contains(&it.service))
            .map(|it| it.reason.as_str())
            .collect();
        self.clear_since = now.wedges.is_empty().then(|| self.clear_since.unwrap_or_else(Instant::now));
        if let Some(since) = self.clear_since {
            let is_up =
                |id: &ObjectId| view.observed().pods.get(&id.to_string()) >= Some(&PodState::Reported);
            let is_late = since.elapsed() > GRACE;
            if down.is_empty() && (is_late || self.seen.refused.iter().all(is_up)) {
                return Ok(Some(Ending::Recovered));
            } else if is_late && limits.is_some() {
                return Ok(Some(Ending::Unblocked));
            }
        }
        down.into_iter().for_each(|reason| self.tell_once(Event::Waiting(reason.into())));
        let wanted = view.lagging.iter().filter(|it| {
            it.object.kind == "Node"
                || now.essential.contains(&it.workload)
                || self.seen.refused.contains(&it.workload)
        });
        let neglected =
            now.neglected.iter().filter(|id| id.kind == "Namespace" || self.seen.backends.contains(id));
        self.nudge(view, wanted.map(|it| &it.object).chain(neglected).cloned().collect()).await?;
        Ok(None)
    }

    fn remember(&mut self, view: &View, now: &Assessment) {
        self.seen.backends.extend(now.backends.iter().cloned());
        self.seen.refused.extend(now.refused.iter().cloned());
        self.seen.reach.extend(now.reach.iter().cloned());
        for id in now.lost.iter().filter(|id| !self.seen.lost.contains(id)).collect::<Vec<_>>() {
            self.seen.lost.push(id.clone());
            self.tell_once(Event::Lost(id.clone()));
        }
        // Another rescue's cut may be the one that we need, and that rescue may be dead.
        let is_rescue = |body| Journal::of(body).is_ok_and(|it| it.is_some_and(|it| it.by != Author::Open));
        let carriers = view
            .input
            .objects
            .iter()
            .filter(|it| !now.wedges.is_empty() && it.annotation(JOURNAL_ANNOTATION).is_some());
        self.touched.extend(
            carriers.filter(|it| it.id.namespace.is_empty() && is_rescue(&it.body)).map(|it| it.id.clone()),
        );
    }

    /// One write for each object.
    async fn make(&mut self, view: &View, cuts: &[Cut]) -> Result<(), Error> {
        let ids: BTreeSet<&ObjectId> = cuts.iter().map(|cut| &cut.object.id).collect();
        for id in ids {
            let cuts: Vec<&Cut> = cuts.iter().filter(|cut| cut.object.id == *id).collect();
            if !self.cut_object(&cuts).await? {
                continue;
            }
            self.next_nudge = (Instant::now() + BEAT / 2, FIRST_NUDGE);
            for cut in cuts {
                if self.cuts.iter().any(|made| made.object.id == *id && made.steps == cut.steps) {
                    self.tell_once(Event::Reverted(id.clone(), Owner::of(&cut.object, &view.input)));
                } else {
                    (self.rescue.progress)(Event::Cut(cut.summary.clone()));
                    self.cuts.push(cut.clone());
                }
            }
        }
        Ok(())
    }

    /// Says whether it wrote: it does not if the object has changed since the cuts were planned.
    async fn cut_object(&mut self, cuts: &[&Cut]) -> Result<bool, Error> {
        let (api, planned) = (self.rescue.api, &cuts[0].object);
        let path = path_of(&planned.id, version_of(&planned.body));
        let object = api.get(&path).await?;
        let author = match self.rescue.mode {
            Mode::Attended => Author::Rescue,
            Mode::Unattended(_) => Author::Guard,
            Mode::Open(_) => Author::Open,
        };
        let journal =
            Journal::new(author, self.until, cuts.iter().flat_map(|cut| cut.steps.clone()).collect());
        let cut = journal
            .applied_to(&object)
            .map_err(|reason| Error::Object { object: format!("{:#}", planned.id), reason })?;
        if cut == object
            || object["metadata"]["resourceVersion"] != planned.body["metadata"]["resourceVersion"]
        {
            return Ok(false);
        }
        self.record.add(&object, &journal.steps);
        // The annotation is enough to restore from, so a full disk does not keep a cluster down.
        self.tell_once(match write_private(&self.file, &self.record) {
            Ok(()) => Event::Recorded(self.file.clone()),
            Err(error) => Event::Trouble(format!("the originals are recorded only in the cluster: {error}")),
        });
        self.touched.insert(planned.id.clone());
        self.opened.get_or_insert_with(Instant::now);
        change(api, &path, &object, &cut).await.map(|_| true)
    }

    async fn nudge(&mut self, view: &View, objects: Vec<ObjectId>) -> Result<(), Error> {
        let (due, pause) = self.next_nudge;
        if Instant::now() < due || objects.is_empty() || !view.observed().controllers_lead {
            return Ok(());
        }
        let failures = nudge::nudge(self.rescue.api, objects).await;
        self.next_nudge = (Instant::now() + pause, (pause * 3 / 2).min(LAST_NUDGE));
        let has_conditions = view.input.settings.version.is_none_or(|version| version.has_match_conditions());
        let mut cuts = Vec::new();
        for (id, error) in failures {
            let step = nudge::exemption(&id, &error)
                .filter(|_| has_conditions && self.seen.reach.contains(&id.namespace));
            let is_ours = |cut: &&Cut| {
                cut.steps.iter().any(|made| made.webhook() == step.as_ref().and_then(|it| it.webhook()))
            };
            let holder = self
                .cuts
                .iter()
                .find(is_ours)
                .and_then(|cut| view.input.objects.iter().find(|it| it.id == cut.object.id));
            match step.zip(holder) {
                Some((step, object)) => cuts.push(Cut {
                    summary: format!(
                        "let the status of {id:#} be updated, so that its controller can be nudged"
                    ),
                    gives_up: format!("status updates of that kind in {} are not checked", id.namespace),
                    object: object.clone(),
                    steps: vec![step],
                }),
                None => self.tell_once(Event::Trouble(format!(
                    "cannot nudge {id:#}, so its controller may take minutes: {error}"
                ))),
            }
        }
        cuts.retain(|cut| self.cuts.iter().all(|made| made.steps != cut.steps));
        self.make(view, &cuts).await
    }
}
