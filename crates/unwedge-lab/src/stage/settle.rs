//! Watches a cluster after a loss, until all is back or nothing more will come.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant, SystemTime};

use super::Baseline;
use super::evidence::Evidence;
use super::install::WARM_UP_NAMESPACE;
use crate::error::Result;
use crate::input::Webhook;
use crate::plane::users::{self, CONTROLLER_MANAGER, SCHEDULER};
use crate::{Lab, ObjectId, Outcome, Verdict, Write, audit};

/// The least time without progress before a deadlock is called, whatever the evidence.
const QUIET: Duration = Duration::from_secs(3);
/// How long nothing may move before the drill ends without full evidence. It outlasts the longest
/// pause of a scheduler (60 s), and three writes that run into the API server's own limit (34 s).
const PATIENCE: Duration = Duration::from_secs(110);
const NUDGE_INTERVAL: Duration = Duration::from_millis(700);

/// What is not back yet.
#[derive(Clone, Default, PartialEq)]
struct Down {
    workloads: BTreeSet<ObjectId>,
    webhooks: BTreeSet<Webhook>,
    objects: BTreeSet<ObjectId>,
    /// A namespace that should be gone.
    terminating: Option<ObjectId>,
}

/// What the audit log has shown since the loss.
#[derive(Default)]
struct History {
    refusals: Vec<Write>,
    /// Since the nodes were last nudged.
    node_controller_failed: bool,
    /// The kinds of write that have succeeded. A new one is progress; a repeated one is routine.
    successes: HashSet<[String; 5]>,
}

impl Lab {
    /// Waits for the verdict on the last loss, nudging controllers that have backed off.
    /// The cluster stays as it is, wedged or not.
    pub async fn settle(&mut self) -> Result<Outcome> {
        let (mut history, mut down) = (History::default(), self.look().await);
        let (mut last_progress, mut nudged) = (SystemTime::now(), Instant::now());
        let verdict = loop {
            self.plane.check()?;
            let (wrote, now) = (self.read_audit_log(&mut history)?, self.look().await);
            if wrote || now != down {
                self.note_returns(&down, &now);
                (down, last_progress) = (now, SystemTime::now());
            }
            if down == Down::default() {
                let retried = !self.trial.outcome.refused_objects.is_empty();
                break if retried { Verdict::NeedsRetry } else { Verdict::Recovers };
            }
            let quiet = last_progress.elapsed().unwrap_or_default();
            if quiet > QUIET && self.is_explained(&down, &history, last_progress) {
                self.note(
                    "nothing more comes back: every next step has been tried again, and refused again".into(),
                );
                break Verdict::Deadlock;
            }
            if quiet > PATIENCE {
                let refused = history.refusals.iter().any(|write| write.received > last_progress);
                let why =
                    if refused { "writes are still being refused" } else { "admission refuses nothing" };
                self.note(format!("nothing has come back for {} s; {why}", PATIENCE.as_secs()));
                break if refused { Verdict::Deadlock } else { Verdict::NotStaged };
            }
            if nudged.elapsed() > NUDGE_INTERVAL {
                self.nudge_all(&down).await?;
                // A nudge makes a patch in flight start over, and pay for a hanging webhook twice.
                if std::mem::take(&mut history.node_controller_failed)
                    || !self.world.lock().dead_backends_hang
                {
                    self.nudge_nodes().await?;
                }
                nudged = Instant::now();
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        };
        self.read_audit_log(&mut history)?;
        Ok(Outcome {
            verdict,
            webhooks_down: down.webhooks.into_iter().map(|webhook| webhook.name).collect(),
            workloads_down: down.workloads,
            ..self.trial.outcome.clone()
        })
    }

    async fn look(&self) -> Down {
        if let Some(namespace) = &self.trial.terminating {
            let id = ObjectId::new("Namespace", "", namespace);
            return Down { terminating: (!self.is_gone(&id).await).then_some(id), ..Down::default() };
        }
        let state = self.world.lock();
        let Baseline { workloads, webhooks, .. } = &self.baseline;
        Down {
            workloads: workloads.iter().filter(|workload| !state.runs(workload)).cloned().collect(),
            webhooks: webhooks.keys().filter(|webhook| !state.serves(webhook)).cloned().collect(),
            objects: self.trial.reapplier.unapplied().into_values().map(|object| object.id).collect(),
            terminating: None,
        }
    }

    async fn nudge_all(&self, down: &Down) -> Result<()> {
        let services = down.webhooks.iter().filter_map(|webhook| Some(&webhook.service.as_ref()?.service));
        let input = self.world.lock().input.clone();
        let jobs = input.programs.keys().filter(|owner| owner.kind == "Job");
        self.provide_volumes().await;
        self.nudge(
            down.workloads.iter().chain(services).chain(jobs).chain(&down.terminating).collect::<Vec<_>>(),
        )
        .await
    }

    fn is_explained(&self, down: &Down, history: &History, last_progress: SystemTime) -> bool {
        let (state, unapplied) = (self.world.lock(), self.trial.reapplier.unapplied());
        let (baseline, refusals) = (&self.baseline, &history.refusals);
        let evidence = Evidence {
            state: &state,
            baseline,
            unapplied: &unapplied,
            refusals,
            last_progress,
            leaders_have_quit: self.trial.leaders_have_quit,
        };
        refusals.iter().any(|write| write.received > last_progress)
            && down.workloads.iter().all(|workload| evidence.explains_workload(workload))
            && down.webhooks.iter().all(|webhook| evidence.explains_webhook(webhook, &down.workloads))
            && down.terminating.iter().all(|namespace| evidence.explains_terminating(&namespace.name))
            && unapplied.values().all(|object| object.keeps_failing_since(last_progress))
    }

    /// Takes in the new entries, and tells whether any of them is progress.
    fn read_audit_log(&mut self, history: &mut History) -> Result<bool> {
        let mut progress = false;
        for write in self.trial.audit.read()?.into_iter().filter(|write| write.namespace != WARM_UP_NAMESPACE)
        {
            if let Some(first) = audit::tally(&mut self.trial.outcome.refused, &write) {
                let user = first.user.trim_start_matches(&users::controller(""));
                let text = format!("refused by {}: {user} may not {}", first.by, first.action());
                self.note_at(write.received, text);
            }
            if write.refused_by.is_some() {
                history.node_controller_failed |=
                    write.user == users::controller("node-controller") || write.name == "node-controller";
                history.refusals.push(write);
            } else if write.succeeded() {
                let (is_lease, is_new) = (write.resource == "leases", write.verb == "create");
                if is_lease && is_new && [CONTROLLER_MANAGER, SCHEDULER].contains(&write.user.as_str()) {
                    self.note_at(write.received, format!("{} takes its leader lease", write.name));
                }
                let Write { user, verb, resource, namespace, name, .. } = write;
                progress |= (is_new || !is_lease)
                    && history.successes.insert([user, verb, resource, namespace, name]);
            }
        }
        Ok(progress)
    }

    fn note_returns(&mut self, before: &Down, now: &Down) {
        for object in before.objects.difference(&now.objects) {
            self.note(format!("{object} is applied"));
        }
        for workload in before.workloads.difference(&now.workloads) {
            self.note(format!("{workload} runs"));
        }
        let webhooks = before.webhooks.difference(&now.webhooks);
        let services: BTreeSet<_> =
            webhooks.filter_map(|webhook| Some(&webhook.service.as_ref()?.service)).collect();
        for service in services {
            self.note(format!("the webhooks behind {service} serve"));
        }
        if let (Some(namespace), None) = (&before.terminating, &now.terminating) {
            self.note(format!("{namespace} is gone"));
        }
    }
}
