//! The control: the input has to come up with no admission configured. What does not is not staged.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;

use super::Baseline;
use super::baseline::some_pods_of;
use super::missing::{Missing, why_stuck};
use super::reapply::{Reapplier, Request, Unapplied};
use crate::api::core_path;
use crate::error::{Error, Result};
use crate::input::{Webhook, is_admission, is_job};
use crate::object::Fields;
use crate::{Input, Lab, NotStaged, ObjectId, Operation};

/// How long nothing may change before what is down for a known reason is given up.
const QUIET: Duration = Duration::from_secs(3);
/// The same where no reason is in sight, and a starved controller could be the cause.
const PATIENCE: Duration = Duration::from_secs(45);
const FIRST_MINOR_WITH_POLICIES: u32 = 30;

impl Lab {
    /// Brings the input up as in a healthy cluster: first without admission, then with it.
    /// Returns what did not come up; a webhook among that is not registered.
    pub async fn bring_up(&mut self, input: &Input) -> Result<Vec<NotStaged>> {
        self.control(input, true).await?;
        self.switch_admission_on(input).await?;
        Ok(self.baseline.not_staged.clone())
    }

    /// Expects of this lab what came up on another one with the same input.
    pub(crate) fn expect(&mut self, baseline: &Baseline) {
        self.baseline = baseline.clone();
        self.world.lock().left_out = baseline.left_out.clone();
    }

    /// Tells the kubelets about the input, and starts them.
    pub(super) async fn adopt(&mut self, input: &Input) -> Result<()> {
        self.plane.settings().garbage_collection_and_quotas |= input.holds_kind("ResourceQuota");
        {
            let mut state = self.world.lock();
            state.input = Arc::new(input.clone());
            state.network_plugins = input.network_plugins();
            // Pods that share a volume run only on one node, so a healthy cluster has them together.
            if input.has_csi_volumes() && state.crowded_node.is_none() {
                let open = input.fleet.nodes.iter().find(|node| node.taints().is_empty());
                state.crowded_node = open.map(|node| node.name.clone());
                self.plane.settings().prefers_nodes = true;
            }
        }
        self.start_nodes().await?;
        self.provide_namespaces(input).await;
        self.provide_policy_kinds(input).await
    }

    /// With `provide`, what pods need exists even if nothing in the input makes it.
    pub(crate) async fn control(&mut self, input: &Input, provide: bool) -> Result<()> {
        self.adopt(input).await?;
        self.announce(format!(
            "control: applying {} objects with no admission configured",
            input.objects.len()
        ));
        let mut baseline = Baseline::default();
        let (reapplier, retried) = self.apply_all_but_admission(input).await?;
        let invalid = self.rehearse_admission(input, &mut baseline).await;
        if provide {
            self.provide_needs(input).await;
            self.scale_as_autoscalers_would(input).await;
        }

        let mut missing = self.wait_for_input(input, &reapplier).await?;
        baseline.never_started = self.never_started(input, missing.workloads.keys());
        missing.workloads.retain(|id, _| !baseline.never_started.contains(id));
        for (id, Unapplied { failure, .. }) in reapplier.unapplied() {
            if let Some((object, failure)) = retried.get(&id).zip(failure) {
                baseline.reject(object, &id, &failure);
            }
        }
        baseline.workloads =
            input.workloads().into_keys().filter(|id| !missing.workloads.contains_key(id)).collect();
        for (id, reason) in missing.workloads {
            baseline.leave_out(id.to_string(), reason.unwrap_or_else(|| "no pod of it started".into()));
        }
        baseline.short_of_pods = self.short_of_pods(input);
        self.record_pods(input, &mut baseline);
        self.record_webhooks(input, &missing.webhooks, &invalid, &mut baseline);

        let (workloads, webhooks) = (baseline.workloads.len(), baseline.webhooks.len());
        self.announce(format!(
            "control: workloads running: {workloads}; webhooks with a backend: {webhooks}"
        ));
        self.expect(&baseline);
        Ok(())
    }

    /// Returns what keeps applying the objects that did not go in at once, and those objects.
    async fn apply_all_but_admission<'a>(
        &self,
        input: &'a Input,
    ) -> Result<(Reapplier, BTreeMap<ObjectId, &'a Value>)> {
        let mut objects: Vec<_> = input.objects.iter().filter(|object| !is_admission(object)).collect();
        // The control is not about order, so what decides on other objects goes first.
        let first = [
            "Namespace",
            "LimitRange",
            "ResourceQuota",
            "PriorityClass",
            "StorageClass",
            "CSIDriver",
            "PersistentVolume",
        ];
        objects.sort_by_key(|object| {
            first.iter().position(|kind| *kind == object.kind()).unwrap_or(first.len())
        });
        let (mut reapplier, mut retried) = (Reapplier::default(), BTreeMap::new());
        for object in objects {
            let request = Request::new(Operation::Apply(object.clone()));
            if request.send(&self.api, &input.default_namespace).await.is_err() {
                let id = self.identify(object, input).await;
                retried.insert(id.clone(), object);
                reapplier.add(&self.api, id, request);
            } else if (object.group(), object.kind()) == ("", "ResourceQuota") {
                self.wait_until_counted(object, input).await?;
            }
            self.plane.check()?;
        }
        Ok((reapplier, retried))
    }

    /// Until its controller has counted, a quota refuses every pod, which would pass for its answer.
    async fn wait_until_counted(&self, quota: &Value, input: &Input) -> Result<()> {
        let (id, limits) = (input.id_of(quota), quota["spec"]["hard"].as_object());
        if limits.is_none_or(|limits| limits.is_empty()) {
            return Ok(());
        }
        let path = core_path(&id);
        let is_counted =
            || async { self.api.get(&path).await.is_ok_and(|it| it["status"]["hard"].is_object()) };
        // On a lab that was started for another input, that controller may not run.
        match self.plane.wait_for(&id.to_string(), PATIENCE, is_counted).await {
            Err(Error::TimedOut(_)) => Ok(()),
            result => result,
        }
    }

    /// Returns the webhook configurations, policies and bindings that the server would not take.
    async fn rehearse_admission(&self, input: &Input, baseline: &mut Baseline) -> BTreeSet<ObjectId> {
        let mut invalid = BTreeSet::new();
        for object in input.eventual_objects().filter(|object| is_admission(object)) {
            if let Err(failure) = self.api.rehearse(object, &input.default_namespace).await {
                let id = ObjectId::new(object.kind(), "", object.name());
                baseline.reject(object, &id, &failure);
                // An older server has no policies, here or anywhere else.
                baseline.proves_no_recovery |= self.plane.binaries.minor() >= FIRST_MINOR_WITH_POLICIES;
                invalid.insert(id);
            }
        }
        invalid
    }

    fn record_pods(&self, input: &Input, baseline: &mut Baseline) {
        let state = self.world.lock();
        baseline.replicas =
            baseline.workloads.iter().map(|id| (id.clone(), state.available_pods(id))).collect();
        for id in baseline.workloads.clone() {
            if let Some(reason) = state.pods_of(&id).find_map(|pod| why_stuck(&state, pod)) {
                baseline.leave_out(some_pods_of(&id), reason);
            }
        }
        let succeeded = state.pods.values().filter(|pod| pod.text("/status/phase") == "Succeeded");
        let owners = succeeded.map(|pod| ObjectId::owner_of(pod));
        baseline.jobs = owners.filter(|owner| input.find(owner).is_some_and(is_job)).collect();
    }

    fn record_webhooks(
        &self,
        input: &Input,
        missing: &BTreeMap<Webhook, Option<String>>,
        invalid_configurations: &BTreeSet<ObjectId>,
        baseline: &mut Baseline,
    ) {
        let state = self.world.lock();
        for webhook in input.webhooks() {
            let behind = webhook.service.iter().flat_map(|it| input.behind(&it.service));
            let never_started: BTreeSet<_> =
                behind.filter(|id| baseline.never_started.contains(id)).collect();
            let reason = match missing.get(&webhook) {
                _ if invalid_configurations.contains(&webhook.configuration) => {
                    "the server rejects its configuration"
                }
                Some(_) if !never_started.is_empty() => {
                    baseline.webhooks.insert(webhook, never_started);
                    continue;
                }
                Some(reason) => reason.as_deref().unwrap_or("its Service has no ready endpoint"),
                None => {
                    let pods = webhook.service.iter().flat_map(|service| state.serving(service));
                    let backends = pods.map(|pod| pod.workload.clone()).collect();
                    baseline.webhooks.insert(webhook, backends);
                    continue;
                }
            };
            baseline.leave_out(format!("webhook {}", webhook.name), reason.into());
            baseline.proves_no_recovery = true;
            baseline.left_out.insert((webhook.configuration, webhook.name));
        }
    }

    /// Names an object, even one of a kind that the server does not know.
    pub(super) async fn identify(&self, object: &Value, input: &Input) -> ObjectId {
        let place = self.api.place(object, &input.default_namespace).await;
        place.map_or_else(|_| input.id_of(object), |place| place.id)
    }

    async fn wait_for_input(&self, input: &Input, reapplier: &Reapplier) -> Result<Missing> {
        let (mut last, mut changed, mut nudged) = (Missing::default(), SystemTime::now(), Instant::now());
        loop {
            self.plane.check()?;
            let unapplied = reapplier.unapplied();
            let mut missing = Missing::of(&self.world.lock(), input, &unapplied);
            if missing != last {
                (last, changed) = (missing.clone(), SystemTime::now());
            }
            let quiet = changed.elapsed().unwrap_or_default();
            let all_up =
                missing.reasons().count() + missing.objects.len() + missing.under_way + missing.stuck == 0;
            if all_up && quiet > Duration::from_millis(300) {
                return Ok(missing);
            }
            if quiet > QUIET && unapplied.values().all(|object| object.keeps_failing_since(changed)) {
                self.ask_controllers_why(&mut missing).await;
                let explained = missing.reasons().all(Option::is_some);
                if (explained && missing.under_way == 0) || quiet > PATIENCE {
                    return Ok(missing);
                }
            }
            if nudged.elapsed() > Duration::from_secs(1) {
                self.provide_volumes().await;
                self.nudge(missing.workloads.keys()).await?;
                self.nudge_nodes().await?;
                nudged = Instant::now();
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    /// Finds the reason for workloads that have no pod at all.
    async fn ask_controllers_why(&self, missing: &mut Missing) {
        for (id, reason) in missing.workloads.iter_mut().filter(|(_, reason)| reason.is_none()) {
            if self.world.lock().pods_of(id).next().is_some() {
                continue;
            }
            let path = format!("/apis/apps/v1/namespaces/{}/{}/{}", id.namespace, id.resource(), id.name);
            let object = self.api.get(&path).await.unwrap_or_default();
            let status = &object["status"];
            if status["desiredNumberScheduled"] == 0 && status["observedGeneration"].is_number() {
                *reason = Some("none of the simulated nodes suits it".into());
            } else if let Some(failure) = object.condition("ReplicaFailure") {
                *reason = Some(failure.text("/message").into());
            } else {
                *reason = self.standing_refusal(id);
            }
        }
    }
}
