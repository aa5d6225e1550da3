//! What comes of trying a scenario.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Scenario;
use crate::cluster::Cluster;
use crate::event::{Aftermath, Retry};
use crate::graph::{Cause, Fallout};
use crate::model::ObjectId;
use crate::value::Text;

/// How an outage ends, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Everything comes back.
    Recovers,
    /// A first apply fails; repeating it succeeds.
    NeedsRetry,
    /// It depends on something that the input does not show.
    Unknown,
    /// Something never comes back without a person.
    Deadlock,
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// One way of trying a scenario.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The scenario.
    pub scenario: Scenario,
    /// What was taken away, where there is a choice.
    pub subject: Option<ObjectId>,
    /// Whether it is of a change that nobody has made yet, and so counts toward no verdict.
    pub is_foreseen: bool,
    /// Why something does not come back.
    pub causes: Vec<Cause>,
    /// What stays down.
    pub fallout: Fallout,
    /// The writes that fail at first.
    pub retries: Vec<Retry>,
}

impl Trial {
    pub(super) fn new(scenario: Scenario, subject: Option<ObjectId>, aftermath: Aftermath) -> Self {
        let Aftermath { causes, fallout, retries } = aftermath;
        Self { scenario, subject, is_foreseen: false, causes, fallout, retries }
    }

    /// The same, with each cause marked as mild that keeps nothing down in the end.
    pub(super) fn judged_by(mut self, lasting: &Fallout) -> Self {
        self.causes.iter_mut().for_each(|cause| cause.is_mild = !lasting.includes_part_of(cause));
        self
    }

    /// How it ends.
    pub fn verdict(&self) -> Verdict {
        let of_cause = |cause: &Cause| if cause.is_certain { Verdict::Deadlock } else { Verdict::Unknown };
        let without_causes = if self.retries.is_empty() { Verdict::Recovers } else { Verdict::NeedsRetry };
        self.causes.iter().map(of_cause).max().unwrap_or(without_causes)
    }
}

/// All trials of one scenario.
#[derive(Clone, Debug)]
pub struct Trials {
    /// The scenario.
    pub scenario: Scenario,
    /// Its trials.
    pub trials: Vec<Trial>,
}

impl Trials {
    /// The worst verdict.
    pub fn verdict(&self) -> Verdict {
        self.trials.iter().map(Trial::verdict).max().unwrap_or(Verdict::Recovers)
    }

    /// The sorted names of the webhooks whose backend stays down. In an uninstall it is meant to.
    pub fn webhooks_down(&self, cluster: &Cluster) -> Vec<Text> {
        let deadlocks: Vec<&Trial> = self
            .trials
            .iter()
            .filter(|it| it.verdict() == Verdict::Deadlock && it.scenario != Scenario::Uninstall)
            .collect();
        let is_down = |backend| deadlocks.iter().any(|trial| trial.fallout.is_down(backend));
        let names = cluster
            .running_webhooks()
            .filter(|(_, it)| it.backend.is_some_and(is_down))
            .map(|(_, it)| it.spec.name.clone());
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }
}
