//! Plays the installer: sends an input step by step, each faster than any pod starts.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use serde_json::Value;

use super::hold::Allowed;
use super::reapply::Request;
use super::without_left_out;
use crate::api::Failure;
use crate::error::{Error, Result};
use crate::input::{is_admission, is_job, is_webhook_configuration, is_workload};
use crate::object::Fields;
use crate::world::State;
use crate::{Input, Lab, ObjectId, Operation, Race, Step};

/// An install or upgrade that is under way.
#[derive(Default)]
pub(super) struct Installation {
    pub(super) steps_left: VecDeque<Step>,
    /// The objects of those steps.
    pub(super) unsent: BTreeSet<ObjectId>,
    /// The workloads and Jobs that the last step waits for.
    awaited: BTreeSet<ObjectId>,
    steps_sent: usize,
}

impl Lab {
    /// Sends the first steps. [`Lab::settle`] sends the others as their time comes.
    pub(super) async fn begin_installation(&mut self, input: &Input) -> Result<()> {
        self.world.lock().admission_on = true;
        self.trial.installation.steps_left = input.steps().into();
        self.send_next_steps(input).await
    }

    /// Sends steps up to the first after which the installer has to wait.
    pub(super) async fn send_next_steps(&mut self, input: &Input) -> Result<()> {
        let has_power = !self.kubelets.is_empty();
        if has_power {
            self.hold_pods();
            self.allow(Allowed::Nothing).await?;
        }
        let mut failed = Vec::new();
        while let Some(step) = self.trial.installation.steps_left.pop_front() {
            failed = self.send_step(&step, input).await?;
            self.record_step(&step, input);
            if !failed.is_empty() || !self.trial.installation.awaited.is_empty() {
                break;
            }
        }
        if self.trial.outcome.race.is_some() {
            self.let_controllers_act().await?;
        }
        for (id, request) in failed {
            if matches!(request.operation, Operation::ApplyOnce(_))
                && self.trial.outcome.refused_objects.contains(&id)
            {
                self.note(format!("{id} is not tried again"));
                self.trial.reapplier.abandon(id);
            } else {
                self.trial.reapplier.add(&self.admin, id, request);
            }
        }
        if has_power {
            self.allow(Allowed::Everything).await?;
            self.release_awaited_pods();
            self.nudge_unfinished().await?;
        }
        self.catch_up().await
    }

    /// Returns the requests that failed.
    async fn send_step(&mut self, step: &Step, input: &Input) -> Result<Vec<(ObjectId, Request)>> {
        let mut failed = Vec::new();
        for operation in &step.operations {
            let object = operation.object();
            if self.baseline.rejected.contains(&ObjectId::of(object)) {
                continue;
            }
            let request = self.request_for(operation, input);
            if !self.send_once(&request, input).await? {
                failed.push((self.identify(object, input).await, request));
            } else if self.trial.outcome.race == Some(Race::Early) && sets_controllers_off(object) {
                self.let_controllers_act().await?;
            }
        }
        Ok(failed)
    }

    /// The workloads and Jobs that the installer still waits for.
    pub(super) fn still_awaited(&self, state: &State) -> BTreeSet<ObjectId> {
        let is_done = |id: &ObjectId| match self.baseline.replicas.get(id) {
            Some(&fit) => state.is_rolled_out(id, fit),
            None => state.is_complete(id),
        };
        self.trial.installation.awaited.iter().filter(|id| !is_done(id)).cloned().collect()
    }

    pub(super) fn hold_pods(&self) {
        let mut state = self.world.lock();
        (state.may_start, state.kubelets_held) = (Some(BTreeSet::new()), true);
    }

    /// Before a further step, other pods start only if the wait does not end without them.
    fn release_awaited_pods(&self) {
        let (Installation { awaited, steps_left, .. }, mut state) =
            (&self.trial.installation, self.world.lock());
        (state.may_start, state.kubelets_held) = ((!steps_left.is_empty()).then(|| awaited.clone()), false);
    }

    fn request_for(&self, operation: &Operation, input: &Input) -> Request {
        let left_out = &self.world.lock().left_out;
        let mut operation = operation.clone();
        let mut replaces = None;
        if let Operation::Apply(object) | Operation::ApplyOnce(object) | Operation::Recreate(object) =
            &mut operation
        {
            replaces = input.previous_version_of(object).map(|old| without_left_out(old, left_out));
            *object = without_left_out(object, left_out);
        }
        Request { operation, replaces }
    }

    fn record_step(&mut self, step: &Step, input: &Input) {
        let applied = |step: &Step| -> Vec<ObjectId> {
            let kept = step.operations.iter().filter(|operation| !matches!(operation, Operation::Delete(_)));
            kept.map(|operation| input.id_of(operation.object())).collect()
        };
        // What did not come up in the control would be awaited for ever.
        let has_come_up =
            |id: &&ObjectId| self.baseline.jobs.contains(id) || self.baseline.workloads.contains(id);
        let installation = &mut self.trial.installation;
        installation.awaited = step.awaits.iter().filter(has_come_up).cloned().collect();
        installation.unsent = installation.steps_left.iter().flat_map(applied).collect();
        installation.steps_sent += 1;

        let sent = match (installation.steps_sent, installation.steps_left.len()) {
            (1, 0) => "the last object has been sent".into(),
            (sent, left) => format!("step {sent} of {} has been sent", sent + left),
        };
        let awaited: Vec<_> = installation.awaited.iter().map(ToString::to_string).collect();
        self.note(match awaited.join(", ").as_str() {
            "" => sent,
            names => format!("{sent}; the installer waits for {names}"),
        });
    }

    /// Tells whether the installer is done with the object. If it went in, it has had its full
    /// effect, which is the worst order.
    async fn send_once(&mut self, request: &Request, input: &Input) -> Result<bool> {
        let object = request.operation.object();
        if let Err(failure) = request.send(&self.admin, &input.default_namespace).await {
            self.plane.check()?;
            let id = self.identify(object, input).await;
            return Ok(!self.record_failed_write(id, object, &failure));
        }
        if !matches!(request.operation, Operation::Delete(_)) {
            self.wait_for_effect(object, input).await?;
        } else if is_admission(object) {
            self.wait_for_admission().await?;
        }
        Ok(true)
    }

    /// Waits until the server and the controllers that are never held have acted on an object that was stored.
    pub(super) async fn wait_for_effect(&self, object: &Value, input: &Input) -> Result<()> {
        let controllers_run = !self.kubelets.is_empty();
        match object.kind() {
            "Namespace" if controllers_run => self.wait_until_furnished(object.name()).await,
            "CustomResourceDefinition" => self.wait_until_served(object, input).await,
            kind if is_webhook_configuration(object) => self.wait_for_webhooks(kind).await,
            _ if is_admission(object) => self.wait_for_policies().await,
            _ => self.follow_policy(object, input).await,
        }
    }

    /// Tells whether another attempt could succeed.
    fn record_failed_write(&mut self, id: ObjectId, object: &Value, failure: &Failure) -> bool {
        // A refused IPAddress reaches the Service's author as a failure to allocate one.
        let got_no_address = failure.code == 500 && id.kind == "Service";
        if failure.refuser().is_some() || failure.lacks_namespace() || got_no_address {
            self.trial.needs_retry = true;
            self.trial.outcome.refused_objects.insert(id);
        } else if failure.code == 422 {
            // It is valid by itself, as the control has shown, so it changes an immutable field.
            self.baseline.reject(object, &id, failure);
            self.baseline.proves_no_recovery = true;
            return false;
        }
        true
    }

    /// Waits until the server knows the kind that a definition adds, if the input uses it.
    pub(super) async fn wait_until_served(&self, definition: &Value, input: &Input) -> Result<()> {
        let defined = (definition.text("/spec/group"), definition.text("/spec/names/kind"));
        let is_of_it = |object: &&Value| {
            (object.group(), object.kind()) == defined
                && !self.baseline.rejected.contains(&ObjectId::of(object))
        };
        let Some(object) = input.objects.iter().find(is_of_it) else { return Ok(()) };
        let served = || async {
            self.api.place(object, &input.default_namespace).await.is_ok() && self.api.is_listed(object).await
        };
        // The version in question may come with a later definition; the object is then retried.
        match self.plane.wait_for(defined.1, Duration::from_secs(20), served).await {
            Err(Error::TimedOut(_)) => Ok(()),
            result => result,
        }
    }
}

/// Whether a write to the object gives a held controller something to do.
pub(super) fn sets_controllers_off(object: &Value) -> bool {
    is_workload(object) || is_job(object) || (object.group(), object.kind()) == ("", "Service")
}
