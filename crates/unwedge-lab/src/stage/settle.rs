//! Watches a cluster after a loss, until all is back or nothing more will come.

use std::collections::BTreeSet;
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;

use super::Baseline;
use super::evidence::Evidence;
use super::missing::why_stuck;
use crate::error::Result;
use crate::input::Webhook;
use crate::object::Fields;
use crate::{Lab, ObjectId, Outcome, Verdict};

/// The least time without progress before a deadlock is called, whatever the evidence.
const QUIET: Duration = Duration::from_secs(3);
/// How long nothing may move before the drill ends without full evidence. It outlasts the longest
/// pause of a scheduler (60 s), and three writes that run into the API server's own limit (34 s).
const PATIENCE: Duration = Duration::from_secs(110);
/// The same least time while a pod lacks a node or a volume. An attempt to get it one that fails again leaves no trace.
const SILENT_RETRY: Duration = Duration::from_secs(6);
const NUDGE_INTERVAL: Duration = Duration::from_millis(700);

/// What is not back, or not done, yet.
#[derive(Clone, Default, PartialEq)]
struct Down {
    workloads: BTreeSet<ObjectId>,
    webhooks: BTreeSet<Webhook>,
    objects: BTreeSet<ObjectId>,
    /// A namespace that should be gone.
    terminating: Option<ObjectId>,
    /// What the installer waits for before its next step.
    awaited: BTreeSet<ObjectId>,
    steps_left: usize,
    not_drained: BTreeSet<ObjectId>,
    not_upgraded: BTreeSet<ObjectId>,
}

impl Lab {
    /// Waits for the verdict on the last loss, nudging controllers that have backed off.
    /// The cluster stays as it is, wedged or not.
    pub async fn settle(&mut self) -> Result<Outcome> {
        let mut down = self.look().await;
        let (mut last_progress, mut nudged) = (SystemTime::now(), Instant::now());
        let verdict = loop {
            self.plane.check()?;
            let (wrote, now) = (self.read_audit_log()?, self.look().await);
            if wrote || now != down {
                self.note_returns(&down, &now);
                (down, last_progress) = (now, SystemTime::now());
            }
            if let Some(verdict) = self.trial.verdict {
                break verdict;
            }
            if down == Down::default() && self.still_holds(&down).await? {
                break if self.trial.needs_retry { Verdict::NeedsRetry } else { Verdict::Recovers };
            }
            if let Some(verdict) = self.give_up(&down, last_progress) {
                break verdict;
            }
            self.carry_on(&down, last_progress).await?;
            if nudged.elapsed() > NUDGE_INTERVAL {
                self.nudge_all(&down).await?;
                nudged = Instant::now();
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        };
        self.read_audit_log()?;
        Ok(self.with_gaps(Outcome {
            verdict,
            webhooks_down: down.webhooks.into_iter().map(|webhook| webhook.name).collect(),
            workloads_down: down.workloads,
            not_drained: down.not_drained,
            not_upgraded: down.not_upgraded,
            ..self.trial.outcome.clone()
        }))
    }

    async fn look(&self) -> Down {
        if let Some(namespace) = &self.trial.terminating {
            let id = ObjectId::new("Namespace", "", namespace);
            return Down { terminating: (!self.is_gone(&id).await).then_some(id), ..Down::default() };
        }
        let state = self.world.lock();
        let Baseline { workloads, webhooks, left_behind, replicas, .. } = &self.baseline;
        let (installation, is_upgrade) = (&self.trial.installation, self.trial.outcome.race.is_some());
        let objects: BTreeSet<_> = self.trial.reapplier.unapplied().into_keys().collect();
        let not_upgraded = replicas.iter().filter(|&(id, &fit)| {
            is_upgrade
                && (objects.contains(id) || installation.unsent.contains(id) || !state.is_rolled_out(id, fit))
        });
        let may_wait =
            |id: &ObjectId| self.trial.drain.as_ref().is_some_and(|it| it.may_leave_pending(&state, id));
        Down {
            workloads: workloads.iter().filter(|it| !state.runs(it) && !may_wait(it)).cloned().collect(),
            webhooks: webhooks
                .keys()
                .chain(left_behind)
                .filter(|webhook| !state.serves(webhook))
                .cloned()
                .collect(),
            terminating: None,
            awaited: self.still_awaited(&state),
            steps_left: installation.steps_left.len(),
            not_drained: self.trial.drain.iter().flat_map(|drain| drain.not_drained(&state)).collect(),
            not_upgraded: not_upgraded.map(|(id, _)| id.clone()).collect(),
            objects,
        }
    }

    /// Looks again, since what an installer has just stored may not have been seen or acted on yet.
    async fn still_holds(&mut self, down: &Down) -> Result<bool> {
        match self.trial.outcome.race {
            Some(_) => self.wait_for_rest().await?,
            None => self.catch_up().await?,
        }
        Ok(self.look().await == *down)
    }

    /// Takes the installer's or the drain's next step, if its time has come.
    async fn carry_on(&mut self, down: &Down, last_progress: SystemTime) -> Result<()> {
        let is_waiting = !down.objects.is_empty() || !down.awaited.is_empty();
        if down.steps_left > 0 && !is_waiting && self.still_holds(down).await? {
            let input = self.world.lock().input.clone();
            return self.send_next_steps(&input).await;
        }
        // Lest a write that is neither made nor refused keep the trial from going on.
        let is_overdue = last_progress.elapsed().is_ok_and(|quiet| quiet > 3 * QUIET);
        let is_at_rest = || is_overdue || self.is_at_rest(last_progress, 1);
        if is_waiting && down.steps_left > 0 && is_at_rest() {
            self.world.lock().may_start = None;
        }
        let is_due = self.trial.drain.as_ref().is_some_and(|drain| drain.is_due(&self.world.lock()));
        // An eviction that came earlier would race with the last pod's way into its endpoints.
        if is_due && is_at_rest() {
            self.continue_drain().await?;
        }
        Ok(())
    }

    /// The verdict, once nothing more will come back.
    fn give_up(&mut self, down: &Down, last_progress: SystemTime) -> Option<Verdict> {
        let quiet = last_progress.elapsed().unwrap_or_default();
        let awaits_ruling = self.world.lock().rulings_under_way > 0;
        if quiet > QUIET && !awaits_ruling && self.is_explained(down, last_progress) {
            self.note_waiting_pods();
            self.note(
                "nothing more comes back: every next step has been tried again, and refused again".into(),
            );
            return Some(Verdict::Deadlock);
        }
        if quiet <= PATIENCE {
            return None;
        }
        let refused = self.trial.history.refusals.iter().any(|write| write.received > last_progress)
            || (!down.not_drained.is_empty() && !self.trial.outcome.eviction_answers.is_empty());
        let why = if refused { "writes are still being refused" } else { "admission refuses nothing" };
        self.note(format!("nothing has come back for {} s; {why}", PATIENCE.as_secs()));
        Some(if refused { Verdict::Deadlock } else { Verdict::NotStaged })
    }

    async fn nudge_all(&mut self, down: &Down) -> Result<()> {
        let services = down.webhooks.iter().filter_map(|webhook| Some(&webhook.service.as_ref()?.service));
        let input = self.world.lock().input.clone();
        let jobs = input.programs.keys().filter(|owner| owner.kind == "Job");
        self.provide_volumes().await;
        if let Some(namespace) = &down.terminating {
            self.take_finalizers_off(&namespace.name).await;
        }
        let objects = down.workloads.iter().chain(services).chain(jobs).chain(&down.terminating);
        self.nudge(objects.collect::<Vec<_>>()).await?;
        if self.trial.can_hang() || down.steps_left > 0 || !down.awaited.is_empty() {
            self.nudge_unfinished().await?;
        }
        // A nudge makes a patch in flight start over, and pay for a hanging webhook twice.
        if std::mem::take(&mut self.trial.history.node_controller_failed)
            || !self.world.lock().dead_backends_hang
        {
            self.nudge_nodes().await?;
        }
        Ok(())
    }

    fn is_explained(&self, down: &Down, last_progress: SystemTime) -> bool {
        let (unapplied, is_at_rest) = (self.trial.reapplier.unapplied(), self.is_at_rest(last_progress, 2));
        let may_take_next_step = down.steps_left > 0 && down.awaited.is_empty() && unapplied.is_empty();
        if may_take_next_step || !unapplied.values().all(|object| object.keeps_failing_since(last_progress)) {
            return false;
        }
        if self.trial.finalizers.iter().any(|finalizer| finalizer.has_stayed_since(last_progress)) {
            return true;
        }
        let state = self.world.lock();
        let awaits_silently = |pod: &Value| pod.is_unschedulable() || state.is_volume_held_elsewhere(pod);
        let is_early = last_progress.elapsed().is_ok_and(|quiet| quiet < SILENT_RETRY);
        if state.may_start.is_some() || (is_early && state.pods.values().any(|pod| awaits_silently(pod))) {
            return false;
        }
        if self.trial.can_hang() {
            return is_at_rest
                && self.trial.drain.iter().all(|drain| drain.is_exhausted(&state, last_progress));
        }
        let refusals = &self.trial.history.refusals;
        let evidence = Evidence {
            state: &state,
            baseline: &self.baseline,
            unapplied: &unapplied,
            unsent: &self.trial.installation.unsent,
            refusals,
            last_progress,
            leaders_have_quit: self.trial.leaders_have_quit,
        };
        let installer_is_stuck = unapplied.values().any(|object| object.is_abandoned)
            || (down.steps_left > 0 && !down.awaited.is_empty());
        (installer_is_stuck && is_at_rest)
            || ((refusals.iter().any(|write| write.received > last_progress)
                || down.workloads.iter().any(|workload| evidence.waits_without_refusal(workload)))
                && down.workloads.iter().all(|workload| evidence.explains_workload(workload))
                && down.awaited.iter().all(|workload| is_at_rest || evidence.explains_workload(workload))
                && down.webhooks.iter().all(|webhook| evidence.explains_webhook(webhook, &down.workloads))
                && down.terminating.iter().all(|namespace| evidence.explains_terminating(&namespace.name)))
    }

    /// A pod that lacks a node or a volume shows in no refused write.
    fn note_waiting_pods(&mut self) {
        let state = self.world.lock();
        let waiting =
            state.pods.values().filter(|pod| pod.is_unschedulable() || state.is_volume_held_elsewhere(pod));
        let notes: BTreeSet<String> = waiting
            .filter_map(|pod| {
                Some(format!("a pod of {} waits: {}", ObjectId::owner_of(pod), why_stuck(&state, pod)?))
            })
            .collect();
        drop(state);
        for text in notes {
            self.note(text.trim_end_matches('.').into());
        }
    }

    fn note_returns(&mut self, before: &Down, now: &Down) {
        for object in before.objects.difference(&now.objects) {
            self.note(format!("the write to {object} goes through"));
        }
        for workload in before.workloads.difference(&now.workloads) {
            self.note(format!("{workload} runs"));
        }
        for workload in before.not_upgraded.difference(&now.not_upgraded) {
            self.note(format!("{workload} is rolled out"));
        }
        for job in before.awaited.difference(&now.awaited) {
            if self.baseline.jobs.contains(job) {
                self.note(format!("{job} completes"));
            }
        }
        let webhooks = before.webhooks.difference(&now.webhooks);
        let services: BTreeSet<_> =
            webhooks.filter_map(|webhook| Some(&webhook.service.as_ref()?.service)).collect();
        for service in services {
            self.note(format!("the webhooks behind {service} serve"));
        }
        if !before.not_drained.is_empty() && now.not_drained.is_empty() {
            self.note("the node is empty".into());
        }
        if let (Some(namespace), None) = (&before.terminating, &now.terminating) {
            self.note(format!("{namespace} is gone"));
        }
    }
}
