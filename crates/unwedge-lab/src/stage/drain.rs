//! `drain`: one node is cordoned, and its pods are evicted as far as disruption budgets allow.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::hold::Allowed;
use crate::api::{Answer, Patch, core_path};
use crate::error::Result;
use crate::object::Fields;
use crate::world::{State, key_of};
use crate::{Input, Lab, ObjectId};

const RETRY_INTERVAL: Duration = Duration::from_millis(700);
/// The answer while a budget allows no disruption. On any other error, `kubectl drain` gives up.
const TOO_MANY_REQUESTS: u16 = 429;

/// A drain that is under way.
#[derive(Default)]
pub(super) struct Drain {
    node: String,
    is_cordoned: bool,
    /// The backends, and the workloads of the cluster's own machinery.
    essential: BTreeSet<ObjectId>,
    /// The pods that were on the node, but for those of DaemonSets.
    pods: Vec<Arc<Value>>,
    /// When each attempt began.
    attempts: Vec<SystemTime>,
}

impl Drain {
    /// The pods that are still on the node, terminating or not.
    fn remaining<'a>(&'a self, state: &'a State) -> impl Iterator<Item = &'a Arc<Value>> {
        self.pods.iter().filter_map(|pod| state.pods.get(&key_of(pod)).filter(|now| now.uid() == pod.uid()))
    }

    fn to_evict(&self, state: &State) -> Vec<Arc<Value>> {
        self.remaining(state).filter(|pod| !pod.is_terminating()).cloned().collect()
    }

    /// The owners of the pods that are still on the node.
    pub(super) fn not_drained(&self, state: &State) -> BTreeSet<ObjectId> {
        self.remaining(state).map(|pod| ObjectId::owner_of(pod)).collect()
    }

    /// An ordinary workload whose pods have nowhere to go just waits for the node to return, which fails no drain.
    pub(super) fn may_leave_pending(&self, state: &State, workload: &ObjectId) -> bool {
        let mut pods = state.pods_of(workload).peekable();
        !self.essential.contains(workload) && pods.peek().is_some() && pods.all(Fields::is_unschedulable)
    }

    /// Whether nothing is left to try that has not failed twice more since `moment`.
    pub(super) fn is_exhausted(&self, state: &State, moment: SystemTime) -> bool {
        self.to_evict(state).is_empty() || self.attempts.iter().filter(|&&began| began > moment).count() >= 2
    }

    pub(super) fn is_due(&self, state: &State) -> bool {
        let has_paused = |last: &SystemTime| last.elapsed().unwrap_or_default() > RETRY_INTERVAL;
        self.attempts.last().is_none_or(has_paused) && !self.to_evict(state).is_empty()
    }
}

impl Lab {
    /// Brings the input up on this lab, which has to crowd its pods onto one node.
    pub(crate) async fn crowd(&mut self, input: &Input) -> Result<()> {
        self.control(input, true).await?;
        // Nodes that wait for a network plugin become ready one by one, and the first has taken the pods.
        if !input.network_plugins().is_empty() {
            let movable = self.baseline.workloads.iter().filter(|id| id.kind != "DaemonSet");
            self.remove_pods(&movable.cloned().collect()).await?;
            self.control(input, true).await?;
        }
        Ok(())
    }

    /// Whether there are backends, and none of their pods is on `node`.
    pub(crate) fn has_backends_only_elsewhere(&self, node: &str) -> bool {
        let (backends, state) = (self.baseline.backends(), self.world.lock());
        let mut running = state.running.values().filter(|pod| backends.contains(&pod.workload)).peekable();
        running.peek().is_some() && running.all(|pod| pod.node != node)
    }

    /// Begins to drain the node onto which the input has been crowded.
    pub(crate) async fn drain(&mut self, input: &Input, name: &str) -> Result<()> {
        self.warm_up().await?;
        self.switch_admission_on(input).await?;
        self.wait_until_idle().await?;

        let is_evicted = |pod: &&Arc<Value>| {
            pod["spec"]["nodeName"] == name && ObjectId::owner_of(pod).kind != "DaemonSet"
        };
        let pods: Vec<_> = self.world.lock().pods.values().filter(is_evicted).cloned().collect();
        let node = ObjectId::new("Node", "", name);
        self.begin_trial(Some(&node), format!("admin drains {node}; pods to evict: {}", pods.len()));
        let essential = &input.essential_workloads() | &self.baseline.backends();
        self.trial.drain = Some(Drain { node: name.into(), essential, pods, ..Drain::default() });
        self.continue_drain().await
    }

    /// Tries again whatever is left to do.
    pub(super) async fn continue_drain(&mut self) -> Result<()> {
        let Some(drain) = &mut self.trial.drain else { return Ok(()) };
        drain.attempts.push(SystemTime::now());
        let (pods, is_first) = (drain.to_evict(&self.world.lock()), !drain.is_cordoned);
        if is_first {
            let (path, cordon) =
                (format!("/api/v1/nodes/{}", drain.node), json!({"spec": {"unschedulable": true}}));
            drain.is_cordoned = self.admin.patch(&path, Patch::Strategic, &cordon).await.is_ok();
            if !drain.is_cordoned {
                self.trial.needs_retry = true;
                return Ok(());
            }
        }
        if is_first || self.may_evict_any(&pods).await { self.evict_at_once(pods).await } else { Ok(()) }
    }

    /// Asks in dry runs, so that controllers are not held for an attempt that changes nothing.
    async fn may_evict_any(&mut self, pods: &[Arc<Value>]) -> bool {
        for pod in pods {
            match self.request_eviction(pod, "?dryRun=All").await {
                // A webhook that has side effects takes no dry run.
                Err(failure) if failure.code != 400 => self.record_eviction(pod, Err(failure)),
                _ => return true,
            }
        }
        false
    }

    /// The worst order: the backends' pods are evicted together and stop; then all other pods are
    /// evicted; and only then does a kubelet or a controller make its next write.
    async fn evict_at_once(&mut self, pods: Vec<Arc<Value>>) -> Result<()> {
        self.world.lock().kubelets_held = true;
        self.allow(Allowed::Nothing).await?;
        let backends = self.baseline.backends();
        let (first, others): (Vec<_>, Vec<_>) =
            pods.into_iter().partition(|pod| backends.contains(&ObjectId::owner_of(pod)));
        for group in [first, others] {
            for pod in &group {
                let answer = self.request_eviction(pod, "").await;
                self.record_eviction(pod, answer);
            }
            self.catch_up().await?;
            self.world.lock().stop_terminating_pods(&BTreeSet::new());
        }
        self.world.lock().kubelets_held = false;
        self.allow(Allowed::Everything).await?;
        self.nudge_unfinished().await
    }

    async fn request_eviction(&self, pod: &Value, query: &str) -> Answer {
        let version = if self.plane.binaries.minor() < 22 { "policy/v1beta1" } else { "policy/v1" };
        let metadata = json!({"namespace": pod.namespace(), "name": pod.name()});
        let eviction = json!({"apiVersion": version, "kind": "Eviction", "metadata": metadata});
        let path = core_path(&ObjectId::new("Pod", pod.namespace(), pod.name()));
        self.admin.create(&format!("{path}/eviction{query}"), &eviction).await
    }

    fn record_eviction(&mut self, pod: &Value, answer: Answer) {
        let owner = ObjectId::owner_of(pod);
        match answer {
            Ok(_) => self.note(format!("a pod of {owner} is evicted")),
            Err(failure) if failure.code == 404 => {}
            Err(failure) => {
                self.trial.needs_retry |= failure.code != TOO_MANY_REQUESTS;
                let answer = format!("{} {failure}", failure.code);
                if self.trial.outcome.eviction_answers.insert(answer.clone()) {
                    self.note(format!("a pod of {owner} is not evicted: {}", answer.trim_end_matches('.')));
                }
            }
        }
    }
}
