//! The loop of a rescue: assess, exempt, have controllers retry, and again; then put everything back, however it ended.

mod exempting;
mod finish;
mod retrying;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use futures::FutureExt;
use tokio::time::{Instant, sleep, sleep_until};
use unwedge_core::cluster::{ListFailure, PodState};
use unwedge_core::model::{GroupResource, Object, ObjectId};
use unwedge_core::value::Value;

use self::retrying::Pace;
use super::{Assessment, Ending, Exemption, Limits, Outcome, Permission, Progress};
use crate::journal::{self, Author, Holder, Journal, Record};
use crate::read::Source;
use crate::{Api, Error, Mirror, View, timestamp};

/// Between two looks at the cluster.
const BEAT: Duration = Duration::from_millis(200);
/// How long an exemption stays for what may not come up at all, once no deadlock is left.
const GRACE: Duration = Duration::from_secs(10);
/// How long a server may refuse us before that is taken for more than its start.
const STARTUP: Duration = Duration::from_secs(60);
/// Far enough to be for ever, and near enough to add to any clock.
const FOR_EVER: Duration = Duration::from_secs(u32::MAX as u64);

/// What kind of rescue.
#[derive(Clone, Debug)]
pub enum Mode {
    /// A person has asked for it.
    Attended,
    /// The guard runs it.
    Unattended(Limits),
    /// The webhooks that these names mean fail open for the whole time, whatever their backends do.
    Open(Vec<String>),
}

impl Mode {
    /// Who holds the exemptions of such a rescue, if it starts now and may last for `timeout`.
    pub async fn holder(&self, api: &Api, timeout: Duration) -> Holder {
        let by = match self {
            Self::Attended => Author::Rescue,
            Self::Unattended(_) => Author::Guard,
            Self::Open(_) => Author::Open,
        };
        let user = match api.user().await {
            Some(user) => user["username"].str().to_owned(),
            None => std::env::var("USER")
                .map_or("an unknown user".into(), |name| format!("{name} (a local account)")),
        };
        let until = timestamp(api.now().saturating_add_unsigned(timeout.min(FOR_EVER).as_secs()));
        let run = format!("{:08x}", RandomState::new().hash_one(std::process::id()) as u32);
        Holder { run, user, by, until, opens: Vec::new() }
    }

    /// Whether `object` has somebody else's exemption, which this rescue is to undo with its own.
    fn takes_over(&self, object: &Object) -> bool {
        journal::is_loosened(object)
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
    /// How long an exemption may stay.
    pub timeout: Duration,
    /// The folder for the local record.
    pub folder: PathBuf,
    /// Whether to confirm a recovery by dry runs.
    pub probes: bool,
    /// Whether to record Kubernetes Events.
    pub records_events: bool,
    /// The missing permissions that the user has been told of already.
    pub known_to_lack: Vec<Permission>,
    /// Told of each step.
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

/// What a running rescue remembers.
struct Run<'a> {
    rescue: &'a Rescue<'a>,
    /// The cluster before the first exemption.
    before: &'a View,
    deadline: Instant,
    holder: Holder,
    file: PathBuf,
    record: Record,
    /// The objects to put back. One is added before its write, whose answer may be lost.
    touched: BTreeSet<ObjectId>,
    exemptions: Vec<Exemption>,
    /// Each object as our last write was to leave it.
    written: BTreeMap<ObjectId, Value>,
    /// The exemptions whose write got no clear answer, and which may be in place.
    unconfirmed: Vec<Exemption>,
    opened: Option<Instant>,
    /// The sum of all assessments so far.
    seen: Assessment,
    clear_since: Option<Instant>,
    retries: Pace,
    told: Vec<Progress>,
}

impl Rescue<'_> {
    /// Runs until the cluster is free, the time is up or `stop` completes. A write is never abandoned halfway.
    pub async fn run(&self, mirror: &mut Mirror, before: &View, stop: impl Future<Output = ()>) -> Outcome {
        let mut latest = before.clone();
        let mut run = Run::new(self, before, self.mode.holder(self.api, self.timeout).await);
        // Not even a bug may leave an exemption behind.
        let ending = AssertUnwindSafe(run.repeat(mirror, &mut latest, stop)).catch_unwind().await;
        let ending = ending.unwrap_or_else(|_| Ending::Failed("unwedge itself has a bug".into()));
        run.finish(ending, mirror, latest).await
    }
}

impl<'a> Run<'a> {
    fn new(rescue: &'a Rescue<'a>, before: &'a View, holder: Holder) -> Self {
        let now = rescue.api.now();
        Self {
            rescue,
            before,
            deadline: Instant::now() + rescue.timeout.min(FOR_EVER),
            holder,
            written: BTreeMap::new(),
            file: rescue.folder.join(format!("rescue-{now}-{}.json", std::process::id())),
            record: Record::default(),
            touched: BTreeSet::new(),
            exemptions: Vec::new(),
            unconfirmed: Vec::new(),
            opened: None,
            seen: Assessment::default(),
            clear_since: None,
            retries: Pace::beginning_in(Duration::ZERO),
            told: rescue.known_to_lack.iter().cloned().map(Progress::Forbidden).collect(),
        }
    }

    fn tell_once(&mut self, event: Progress) {
        if !self.told.contains(&event) {
            (self.rescue.progress)(event.clone());
            self.told.push(event);
        }
    }

    /// Acts on each view of the cluster until the end, and keeps the last in `latest`.
    async fn repeat(
        &mut self,
        mirror: &mut Mirror,
        latest: &mut View,
        stop: impl Future<Output = ()>,
    ) -> Ending {
        let mut stop = pin!(stop);
        let (mut pause, mut refused_since) = (Duration::ZERO, None);
        loop {
            let view = tokio::select! {
                biased;
                () = &mut stop => return Ending::Interrupted,
                () = sleep_until(self.deadline) => return Ending::TimedOut,
                view = async { sleep(pause).await; mirror.view().await } => view,
            };
            let step = match view {
                Ok(view) => {
                    *latest = view;
                    self.advance(latest).await
                }
                Err(error) => Err(error),
            };
            let is_refused = step.as_ref().is_err_and(Error::may_be_startup);
            refused_since = is_refused.then(|| refused_since.unwrap_or_else(Instant::now));
            match step {
                Ok(Some(ending)) => return ending,
                Ok(None) => {}
                // Somebody else has changed the object, which the next view shows.
                Err(error) if matches!(error.code(), Some(404 | 409)) => {}
                Err(error)
                    if error.is_transient() || refused_since.is_some_and(|at| at.elapsed() < STARTUP) =>
                {
                    self.tell_once(Progress::Trouble(format!("{error}; trying again")))
                }
                Err(error) => return Ending::Failed(error.to_string()),
            }
            pause = BEAT;
        }
    }

    /// Does what this state of the cluster calls for, and says whether that is the end.
    async fn advance(&mut self, view: &View) -> Result<Option<Ending>, Error> {
        self.confirm(|exemption| exemption.is_in_place(view));
        match &self.rescue.mode {
            Mode::Attended => self.free(view, None).await,
            Mode::Unattended(limits) => self.free(view, Some(limits)).await,
            Mode::Open(names) => self.hold_open(view, names).await,
        }
    }

    async fn hold_open(&mut self, view: &View, names: &[String]) -> Result<Option<Ending>, Error> {
        // An upgrade may remove a webhook that is held open, and bring it back.
        let present =
            names.iter().filter(|name| Exemption::opening(view, std::slice::from_ref(name)).is_ok());
        let exemptions = Exemption::opening(view, &present.cloned().collect::<Vec<_>>())?;
        if self.touched.is_empty() && exemptions.is_empty() {
            return Ok(Some(Ending::NotNeeded));
        }
        if self.was_restored(&exemptions).await? {
            return Ok(Some(Ending::Restored));
        }
        self.make(view, &exemptions).await?;
        self.retry(view, view.lagging.iter().map(|it| it.object.clone()).collect()).await?;
        Ok(None)
    }

    async fn free(&mut self, view: &View, limits: Option<&Limits>) -> Result<Option<Ending>, Error> {
        if let Some(resource) = self.newly_forbidden(view) {
            self.tell_once(Progress::Trouble(format!(
                "it is no longer allowed to list {resource}; trying again"
            )));
            return Ok(None);
        }
        let now = Assessment::of(view, limits);
        self.remember(view, &now);
        self.make(view, &now.exemptions).await?;
        if let Some(ending) = self.ending(view, &now) {
            return Ok(Some(ending));
        }
        for reason in self.reasons_to_wait(&now) {
            self.tell_once(Progress::Waiting(reason));
        }
        self.retry(view, self.held_back(view, &now)).await?;
        Ok(None)
    }

    /// A restarted server forbids everything for a moment. What cannot be read is taken to be well, so
    /// such a view would look like a recovery.
    fn newly_forbidden(&self, view: &View) -> Option<GroupResource> {
        let is_forbidden = |view: &View, resource: &GroupResource| {
            view.observed().unread.get(resource) == Some(&ListFailure::Forbidden)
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
                self.tell_once(Progress::Lost(id.clone()));
            }
        }
        if now.wedges.is_empty() {
            self.clear_since.get_or_insert_with(Instant::now);
            return;
        }
        self.clear_since = None;
        // Another rescue's exemption may be the one that we need, and that rescue may be dead.
        let inherited = view.input.objects.iter().filter(|object| self.rescue.mode.takes_over(object));
        self.touched.extend(inherited.map(|object| object.id.clone()));
    }

    fn ending(&self, view: &View, now: &Assessment) -> Option<Ending> {
        if self.touched.is_empty() && now.exemptions.is_empty() {
            let has_failed = !now.wedges.is_empty();
            return Some(if has_failed {
                Ending::Failed(now.unsolved.join("; "))
            } else {
                Ending::NotNeeded
            });
        }
        let is_late = self.clear_since?.elapsed() > GRACE;
        let is_up = |id: &ObjectId| view.observed().pods.get(id) >= Some(&PodState::Reported);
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
