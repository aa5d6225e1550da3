//! Lets a real installer install or upgrade a release, in the worst order of its race with the cluster.
//!
//! No pod starts while the installer writes. Once it waits, what it has just written may start, and anything else
//! only if the wait does not end without that.

use std::collections::BTreeSet;
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;

use super::hold::Allowed;
use super::without_left_out;
use crate::error::Result;
use crate::input::{is_admission, is_job, is_workload};
use crate::installer::relay::{Relay, Signal};
use crate::installer::{Ending, Running, Task};
use crate::object::Fields;
use crate::{Input, Installer, Lab, ObjectId, Race, Release, Verdict};

const TICK: Duration = Duration::from_millis(100);
/// Helm also begins a watch after a hook that is ready at once, so a sign of waiting has to last this long.
const SETTLED: Duration = Duration::from_millis(300);
/// An installer that polls gives no sign of waiting but its silence.
const SILENT: Duration = Duration::from_secs(4);
/// How long nothing may move before more pods are let start.
const LULL: Duration = Duration::from_secs(2);
/// The same before a wait is called endless. It outlasts two of Helm 3's polls.
const QUIET: Duration = Duration::from_secs(5);
/// The same where some write is neither made nor refused.
const PATIENCE: Duration = Duration::from_secs(60);
const MOST_RUNS: usize = 6;

/// A real installer, and the way by which it reaches the cluster.
pub(super) struct Operator {
    installer: Running,
    relay: Relay,
}

/// How far one run has come.
struct Run {
    /// Whether controllers and kubelets are held while the installer writes.
    is_raced: bool,
    is_held: bool,
    writes_under_way: usize,
    /// The workloads and Jobs that it has written since it last waited.
    written: BTreeSet<ObjectId>,
    /// The last of those, if that is a Job or a bare Pod.
    last_job: Option<ObjectId>,
    waits_since: Option<Instant>,
    last_progress: SystemTime,
    /// How often Argo CD had refreshed by then.
    refreshes: Option<usize>,
}

impl Lab {
    pub(super) async fn start_installer(&self, installer: &Installer) -> Result<Operator> {
        let relay = Relay::start(self).await?;
        Ok(Operator { installer: Running::start(self, installer, &relay).await?, relay })
    }

    /// Applies what the cluster has besides the release.
    pub(super) async fn surround(&self, input: &Input, release: &Release) {
        let own: BTreeSet<ObjectId> = release.objects.iter().map(|object| input.id_of(object)).collect();
        for object in input.objects.iter().filter(|it| !own.contains(&input.id_of(it)) && !is_admission(it)) {
            let _ = self.api.ensure(object, &input.default_namespace).await;
        }
    }

    /// Installs the version that an upgrade starts from, with its admission last. Says whether that worked.
    pub(super) async fn install_previous(
        &mut self,
        operator: &mut Operator,
        release: &Release,
    ) -> Result<bool> {
        let mut whole = self.stageable(release);
        if let Installer::Helm { waits, .. } = &mut whole.installer {
            *waits = false;
        }
        let mut first = whole.clone();
        first.objects.retain(|object| !is_admission(object));
        for (release, task) in [(first, Task::Install), (whole, Task::UpgradeWithoutHooks)] {
            operator.installer.begin(&release, task).await?;
            let reason = match self.follow(operator, false).await? {
                Some(Ending::Succeeded) => {
                    self.come_to_rest().await?;
                    continue;
                }
                Some(Ending::Failed(complaint)) => complaint,
                None => "its install waits for ever".into(),
            };
            self.baseline.leave_out("the version that runs now".into(), reason);
            return Ok(false);
        }
        Ok(true)
    }

    /// Runs the installer until it succeeds, waits for ever, or fails twice in the same way.
    pub(super) async fn run_installer(&mut self, operator: &mut Operator, release: &Release) -> Result<()> {
        self.world.lock().admission_on = true;
        self.trial.has_real_installer = true;
        let (release, name) = (self.stageable(release), operator.installer.name());
        let task = if self.trial.outcome.race.is_some() { Task::Upgrade } else { Task::Install };
        let mut last_complaint = None;
        for _ in 0..MOST_RUNS {
            operator.installer.begin(&release, task).await?;
            let complaint = match self.follow(operator, true).await? {
                Some(Ending::Succeeded) => {
                    self.note(format!("{name} succeeds"));
                    self.expect_what_is_stored().await;
                    return Ok(());
                }
                Some(Ending::Failed(complaint)) => complaint,
                None => {
                    let awaited =
                        operator.installer.awaited().map(|it| format!(" for {it}")).unwrap_or_default();
                    self.note(format!("{name} waits{awaited}, and nothing more comes about"));
                    self.trial.verdict = Some(self.verdict_on_endless_wait(&release));
                    return Ok(());
                }
            };
            self.note(format!("{name} fails: {complaint}"));
            self.trial.needs_retry = true;
            // The words of a complaint also hold the number of the attempt, and come in any order.
            let words: BTreeSet<String> =
                complaint.split(|it: char| !it.is_ascii_alphabetic()).map(String::from).collect();
            if last_complaint.replace(words.clone()) == Some(words) {
                break;
            }
            self.come_to_rest().await?;
        }
        self.trial.verdict = Some(Verdict::Deadlock);
        Ok(())
    }

    /// What did not come up in the control would be awaited for ever in any order.
    fn verdict_on_endless_wait(&self, release: &Release) -> Verdict {
        let state = self.world.lock();
        let is_unstaged = |object: &Value| {
            let id = state.input.id_of(object);
            let is_stored = state.pods_of(&id).next().is_some() || state.stored(&id).is_some();
            (is_workload(object) && is_stored && !self.baseline.workloads.contains(&id))
                || (is_job(object)
                    && is_stored
                    && !self.baseline.jobs.contains(&id)
                    && !state.is_complete(&id))
        };
        let is_in_control = |object: &&Value| state.input.find(&state.input.id_of(object)).is_some();
        match release.objects.iter().filter(is_in_control).any(is_unstaged) {
            true => Verdict::NotStaged,
            false => Verdict::Deadlock,
        }
    }

    /// The release without what the control has shown that this server does not take.
    fn stageable(&self, release: &Release) -> Release {
        let left_out = &self.world.lock().left_out;
        let taken = release.objects.iter().filter(|it| !self.baseline.rejected.contains(&ObjectId::of(it)));
        let objects = taken.map(|object| self.api.adapted(&without_left_out(object, left_out), true));
        Release { objects: objects.collect(), ..release.clone() }
    }

    /// Only the installer knows what it has deleted, and what it has left in place.
    async fn expect_what_is_stored(&mut self) {
        let mut configurations = BTreeSet::new();
        for kind in super::admission::WEBHOOK_KINDS {
            let path = format!("/apis/admissionregistration.k8s.io/v1/{}s", kind.to_lowercase());
            let stored = self.api.get(&path).await.unwrap_or_default();
            configurations.extend(stored.items("/items").iter().map(|it| ObjectId::new(kind, "", it.name())));
        }
        let input = self.world.lock().input.clone();
        self.baseline.left_behind.retain(|webhook| configurations.contains(&webhook.configuration));
        self.baseline.webhooks.retain(|webhook, _| {
            configurations.contains(&webhook.configuration) || input.find(&webhook.configuration).is_none()
        });
    }

    async fn come_to_rest(&mut self) -> Result<()> {
        self.wait_for_rest().await?;
        // A claim that waits for its first pod gets its volume only now.
        while self.provide_volumes().await {
            tokio::time::sleep(LULL).await;
            self.wait_for_rest().await?;
        }
        Ok(())
    }

    /// Plays the cluster's part in one run. Returns how that ends, unless it never does.
    async fn follow(&mut self, operator: &mut Operator, is_raced: bool) -> Result<Option<Ending>> {
        let mut run = Run {
            is_raced,
            is_held: false,
            writes_under_way: 0,
            written: BTreeSet::new(),
            last_job: None,
            waits_since: None,
            last_progress: SystemTime::now(),
            refreshes: operator.installer.refreshes(),
        };
        let ending = loop {
            self.plane.check()?;
            if let Ok(Some(signal)) = tokio::time::timeout(TICK, operator.relay.signals.recv()).await {
                self.heed(signal, &mut run).await?;
            } else if run.writes_under_way > 0 {
            } else if let Some(ending) = operator.installer.ending().await? {
                break Some(ending);
            } else if run.is_held {
                self.release_if_waiting(&mut run).await?;
            } else if self.is_wait_endless(&mut run, &operator.installer).await? {
                break None;
            }
        };
        if run.is_held {
            self.release(None).await?;
        }
        self.world.lock().may_start = None;
        Ok(ending)
    }

    async fn heed(&mut self, signal: Signal, run: &mut Run) -> Result<()> {
        let input = self.world.lock().input.clone();
        match signal {
            Signal::Waits => {
                run.waits_since.get_or_insert(Instant::now());
                return Ok(());
            }
            Signal::WillWrite(_pause) => {
                run.writes_under_way += 1;
                if run.is_raced && !std::mem::replace(&mut run.is_held, true) {
                    self.hold_pods();
                    self.allow(Allowed::Nothing).await?;
                    (run.written, run.last_job) = Default::default();
                }
            }
            Signal::Stored(object, _pause) => {
                run.writes_under_way = run.writes_under_way.saturating_sub(1);
                self.wait_for_effect(&object, &input).await?;
                if is_workload(&object) || is_job(&object) {
                    run.written.insert(ObjectId::of(&object));
                    run.last_job = is_job(&object).then(|| ObjectId::of(&object));
                }
                if run.is_held
                    && self.trial.outcome.race == Some(Race::Early)
                    && super::installer::sets_controllers_off(&object)
                {
                    self.let_controllers_act().await?;
                }
            }
            Signal::Deleted => run.writes_under_way = run.writes_under_way.saturating_sub(1),
            Signal::Failed(object, failure) => {
                run.writes_under_way = run.writes_under_way.saturating_sub(1);
                if !object.name().is_empty() && (failure.refuser().is_some() || failure.lacks_namespace()) {
                    self.trial.outcome.refused_objects.insert(input.id_of(&object));
                }
            }
        }
        (run.waits_since, run.last_progress) = (None, SystemTime::now());
        Ok(())
    }

    async fn release_if_waiting(&mut self, run: &mut Run) -> Result<()> {
        let is_silent = run.last_progress.elapsed().is_ok_and(|silence| silence > SILENT);
        if is_silent || run.waits_since.is_some_and(|since| since.elapsed() > SETTLED) {
            let first = run.last_job.take().map_or_else(|| run.written.clone(), |job| [job].into());
            self.release(Some(first)).await?;
            (run.is_held, run.last_progress) = (false, SystemTime::now());
        }
        Ok(())
    }

    /// Lets the controllers work, and the pods of `may_start` or of everything start.
    async fn release(&mut self, may_start: Option<BTreeSet<ObjectId>>) -> Result<()> {
        if self.trial.outcome.race.is_some() {
            self.let_controllers_act().await?;
        }
        self.allow(Allowed::Everything).await?;
        {
            let mut state = self.world.lock();
            (state.may_start, state.kubelets_held) = (may_start, false);
        }
        self.catch_up().await?;
        self.nudge_unfinished().await
    }

    /// Lets more pods start if the cluster has come to rest. Says whether there are no more.
    async fn is_wait_endless(&mut self, run: &mut Run, installer: &Running) -> Result<bool> {
        let refreshes = installer.refreshes();
        let has_moved = self.provide_volumes().await | self.read_audit_log()?;
        if has_moved {
            (run.last_progress, run.refreshes) = (SystemTime::now(), refreshes);
        }
        self.nudge_unfinished().await?;
        let quiet = run.last_progress.elapsed().unwrap_or_default();
        let has_looked = refreshes.zip(run.refreshes).is_none_or(|(now, then)| now >= then + 2);
        let is_at_rest = has_looked && (self.is_at_rest(run.last_progress, 2) || quiet > PATIENCE);
        if !is_at_rest || quiet < LULL {
            return Ok(false);
        }
        let may_start = &mut self.world.lock().may_start;
        let Some(started) = may_start else {
            // Argo CD gives its sign of waiting at the start of a sync too, long before its first write.
            let waits =
                if refreshes.is_some() { installer.awaited().is_some() } else { run.waits_since.is_some() };
            return Ok(waits && quiet > QUIET || quiet > PATIENCE / 2);
        };
        *may_start = (!run.written.is_subset(started)).then(|| run.written.clone());
        (run.last_progress, run.refreshes) = (SystemTime::now(), refreshes);
        Ok(false)
    }
}
