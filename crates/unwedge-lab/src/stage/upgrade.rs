//! `upgrade`: one version of an input runs, and the next replaces it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Baseline;
use super::hold::Allowed;
use super::reapply::Request;
use crate::error::Result;
use crate::{Input, Lab, Operation, Race, Verdict};

impl Lab {
    /// Brings `previous` up on this lab, and begins to apply `input`. `expected` is what came up of each of the two
    /// in a control of its own. Only a real installer needs that of `previous`, which is otherwise done here.
    pub(crate) async fn upgrade(
        &mut self,
        previous: &Input,
        input: &Input,
        [expected_before, expected]: [&Baseline; 2],
        race: Race,
    ) -> Result<()> {
        let mut operator = None;
        if let Some(release) = &previous.release {
            self.adopt(previous).await?;
            self.expect(expected_before);
            self.surround(previous, release).await;
            self.provide_absent_needs(previous, previous).await;
            let started = operator.insert(self.start_installer(&release.installer).await?);
            if !self.install_previous(started, release).await? {
                self.trial.verdict = Some(Verdict::NotStaged);
                return Ok(());
            }
        } else {
            self.control(previous, true).await?;
        }
        self.warm_up().await?;
        self.provide_namespaces(input).await;
        self.provide_policy_kinds(input).await?;
        let unprovided = self.provide_absent_needs(input, previous).await;
        self.switch_admission_on(previous).await?;
        self.wait_until_idle().await?;

        let before = std::mem::take(&mut self.baseline);
        self.expect(expected);
        self.baseline.follow(before, previous, input);
        {
            let mut state = self.world.lock();
            state.input = Arc::new(input.clone());
            state.network_plugins.extend(input.network_plugins());
            state.remember_revision();
        }
        let moment = match race {
            Race::Early => "each object",
            Race::Late => "the last object",
        };
        self.begin_trial(None, format!("admin applies the new version; controllers act after {moment}"));
        self.trial.outcome.race = Some(race);
        for (id, object) in unprovided {
            self.trial.provider.add(&self.api, id, Request::new(Operation::Apply(object)));
        }
        match operator.as_mut().zip(input.release.as_ref()) {
            Some((operator, release)) => self.run_installer(operator, release).await,
            None => self.begin_installation(input).await,
        }
    }

    /// Lets the controllers do all that they can while no pod starts, in the worst order. Endpoints
    /// change, and orphans stop. Old pods are deleted together, and stop. Only then are new pods
    /// created, except that a surge comes before its own workload's old pods stop.
    ///
    /// The controllers and kubelets are held before, and again afterwards.
    pub(super) async fn let_controllers_act(&mut self) -> Result<()> {
        for allowed in [Allowed::Endpoints, Allowed::Teardown, Allowed::Workloads, Allowed::Everything] {
            self.catch_up().await?;
            self.world.lock().kubelets_held = allowed != Allowed::Everything;
            if !self.has_nothing_to_do() {
                self.allow(allowed).await?;
                self.wait_for_rest().await?;
            }
            let mut state = self.world.lock();
            let spared =
                if allowed == Allowed::Teardown { state.surging_workloads() } else { BTreeSet::new() };
            state.stop_terminating_pods(&spared);
        }
        self.steer_pods_from_their_volumes().await?;
        if !self.baseline.is_presumed {
            self.leave_out_unknown_attachments();
        }
        self.world.lock().kubelets_held = true;
        self.allow(Allowed::Nothing).await
    }
}
