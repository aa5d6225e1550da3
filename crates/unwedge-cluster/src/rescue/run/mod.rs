//! The loop of a rescue: assess, cut, nudge, and again; then put everything back, however it ended.

mod cutting;
mod finish;
mod nudging;

use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use futures::FutureExt;
use tokio::time::{Instant, sleep, sleep_until};
use unwedge_core::cluster::PodState;
use unwedge_core::model::{Object, ObjectId};

use self::nudging::Pace;
use super::{Assessment, Cut, Ending, Event, Limits, Outcome};
use crate::journal::{self, Author, Journal, Record};
use crate::read::Source;
use crate::{Api, Error, Mirror, View};

/// Between two looks at the cluster.
const BEAT: Duration = Duration::from_millis(200);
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

impl Mode {
    fn author(&self) -> Author {
        match self {
            Self::Attended => Author::Rescue,
            Self::Unattended(_) => Author::Guard,
            Self::Open(_) => Author::Open,
        }
    }

    /// Whether `object` has somebody else's cut, which this rescue is to undo with its own.
    fn takes_over(&self, object: &Object) -> bool {
        journal::is_cut(object)
            && match Journal::of(&object.body) {
                Ok(Some(journal)) => journal.by != Author::Open,
                // A person has made it by hand, and the guard cannot know until when.
                Ok(None) => matches!(self, Self::Attended),
                Err(_) => false,
            }
    }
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
    /// The cluster before the first cut.
    before: &'a View,
    deadline: Instant,
    /// The same moment by the server's clock, for the journal.
    until: i64,
    file: PathBuf,
    record: Record,
    /// The objects to put back. One is added before its write, whose answer may be lost.
    touched: BTreeSet<ObjectId>,
    cuts: Vec<Cut>,
    /// The cuts whose write got no clear answer, and which may be in place.
    unconfirmed: Vec<Cut>,
    opened: Option<Instant>,
    /// The sum of all assessments so far.
    seen: Assessment,
    clear_since: Option<Instant>,
    nudges: Pace,
    told: Vec<Event>,
}

impl Rescue<'_> {
    /// Runs until the cluster is free, the time is up or `stop` completes. A write is never abandoned halfway.
    pub async fn run(&self, mirror: &mut Mirror, stop: impl Future<Output = ()>) -> Result<Outcome, Error> {
        let before = mirror.view().await?;
        let mut latest = before.clone();
        let mut run = Run::new(self, &before);
        // Not even a bug may leave a cut behind.
        let ending = AssertUnwindSafe(run.repeat(mirror, &mut latest, stop)).catch_unwind().await;
        let ending = ending.unwrap_or_else(|_| Ending::Failed("unwedge itself has a bug".into()));
        Ok(run.finish(ending, mirror, latest).await)
    }
}

impl<'a> Run<'a> {
    fn new(rescue: &'a Rescue<'a>, before: &'a View) -> Self {
        // Far enough to be for ever, and near enough to add to any clock.
        let limit = rescue.timeout.min(Duration::from_secs(u32::MAX.into()));
        let now = rescue.api.now();
        Self {
            rescue,
            before,
            deadline: Instant::now() + limit,
            until: now.saturating_add_unsigned(limit.as_secs()),
            file: rescue.folder.join(format!("rescue-{now}-{}.json", std::process::id())),
            record: Record::default(),
            touched: BTreeSet::new(),
            cuts: Vec::new(),
            unconfirmed: Vec::new(),
            opened: None,
            seen: Assessment::default(),
            clear_since: None,
            nudges: Pace::beginning_in(Duration::ZERO),
            told: Vec::new(),
        }
    }

    fn tell_once(&mut self, event: Event) {
        if !self.told.contains(&event) {
            (self.rescue.progress)(event.clone());
            self.told.push(event);
        }
    }

    /// Acts on `latest`, and on each view after it, until the end.
    async fn repeat(
        &mut self,
        mirror: &mut Mirror,
        latest: &mut View,
        stop: impl Future<Output = ()>,
    ) -> Ending {
        let mut stop = pin!(stop);
        if stop.as_mut().now_or_never().is_some() {
            return Ending::Interrupted;
        }
        let mut step = self.advance(latest).await;
        loop {
            match step {
                Ok(Some(ending)) => return ending,
                Ok(None) => {}
                // Somebody else has changed the object, which the next view shows.
                Err(error) if matches!(error.code(), Some(404 | 409)) => {}
                Err(error) if error.is_transient() => {
                    self.tell_once(Event::Trouble(format!("{error}; trying again")))
                }
                Err(error) => return Ending::Failed(error.to_string()),
            }
            let view = tokio::select! {
                biased;
                () = &mut stop => return Ending::Interrupted,
                () = sleep_until(self.deadline) => return Ending::TimedOut,
                view = async { sleep(BEAT).await; mirror.view().await } => view,
            };
            step = match view {
                Ok(view) => {
                    *latest = view;
                    self.advance(latest).await
                }
                Err(error) => Err(error),
            };
        }
    }

    /// Does what this state of the cluster calls for, and says whether that is the end.
    async fn advance(&mut self, view: &View) -> Result<Option<Ending>, Error> {
        self.confirm(|cut| cut.is_journalled_in(view));
        match &self.rescue.mode {
            Mode::Attended => self.free(view, None).await,
            Mode::Unattended(limits) => self.free(view, Some(limits)).await,
            Mode::Open(webhook) => self.hold_open(view, webhook).await,
        }
    }

    async fn hold_open(&mut self, view: &View, webhook: &str) -> Result<Option<Ending>, Error> {
        let cuts = Cut::opening(view, webhook)?;
        if self.touched.is_empty() && cuts.is_empty() {
            return Ok(Some(Ending::NotNeeded));
        }
        self.make(view, &cuts).await?;
        self.nudge(view, view.lagging.iter().map(|it| it.object.clone()).collect()).await?;
        Ok(None)
    }

    async fn free(&mut self, view: &View, limits: Option<&Limits>) -> Result<Option<Ending>, Error> {
        if let Some(resource) = self.newly_forbidden(view) {
            self.tell_once(Event::Trouble(format!(
                "it is no longer allowed to list {resource}; trying again"
            )));
            return Ok(None);
        }
        let now = Assessment::of(view, limits);
        self.remember(view, &now);
        self.make(view, &now.cuts).await?;
        if let Some(ending) = self.ending(view, &now) {
            return Ok(Some(ending));
        }
        for reason in self.reasons_to_wait(&now) {
            self.tell_once(Event::Waiting(reason));
        }
        self.nudge(view, self.held_back(view, &now)).await?;
        Ok(None)
    }

    /// A restarted server forbids everything for a moment. What cannot be read is taken to be well, so
    /// such a view would look like a recovery.
    fn newly_forbidden(&self, view: &View) -> Option<String> {
        let is_forbidden = |view: &View, resource: &String| {
            view.observed().unread.contains(resource) && !view.observed().troubles.contains_key(resource)
        };
        let mut resources = Source::always().chain([Source::of("Endpoints")]).map(|source| source.resource());
        resources.find(|resource| is_forbidden(view, resource) && !is_forbidden(self.before, resource))
    }

    fn remember(&mut self, view: &View, now: &Assessment) {
        self.seen.backends.extend(now.backends.iter().cloned());
        self.seen.refused.extend(now.refused.iter().cloned());
        self.seen.reach.extend(now.reach.iter().cloned());
        for id in &now.lost {
            if !self.seen.lost.contains(id) {
                self.seen.lost.push(id.clone());
                self.tell_once(Event::Lost(id.clone()));
            }
        }
        if now.wedges.is_empty() {
            self.clear_since.get_or_insert_with(Instant::now);
            return;
        }
        self.clear_since = None;
        // Another rescue's cut may be the one that we need, and that rescue may be dead.
        let inherited = view.input.objects.iter().filter(|object| self.rescue.mode.takes_over(object));
        self.touched.extend(inherited.map(|object| object.id.clone()));
    }

    fn ending(&self, view: &View, now: &Assessment) -> Option<Ending> {
        if self.touched.is_empty() && now.cuts.is_empty() {
            let has_failed = !now.wedges.is_empty();
            return Some(if has_failed {
                Ending::Failed(now.unsolved.join("; "))
            } else {
                Ending::NotNeeded
            });
        }
        let is_late = self.clear_since?.elapsed() > GRACE;
        let is_up = |id: &ObjectId| view.observed().pods.get(&id.to_string()) >= Some(&PodState::Reported);
        if self.reasons_to_wait(now).is_empty() && (is_late || self.seen.refused.iter().all(is_up)) {
            return Some(Ending::Recovered);
        }
        (is_late && matches!(self.rescue.mode, Mode::Unattended(_))).then_some(Ending::Unblocked)
    }

    /// Why each backend that was wedged does not serve yet.
    fn reasons_to_wait(&self, now: &Assessment) -> Vec<String> {
        let awaited = now.down.iter().filter(|down| self.seen.backends.contains(&down.service));
        awaited.map(|down| down.reason.clone()).collect()
    }
}
