//! What each outage or change does to a cluster: a state to start from, and a list of events.
//!
//! A scenario is tried in one or more ways; each trial has a verdict.

mod down;
mod drain;
mod install;
mod kinds;
mod next_rollout;
mod outage;
mod rebuild;
mod selection;
mod startup_order;
mod targets;
#[cfg(test)]
mod tests;
mod trial;
mod uninstall;
mod upgrade;

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use down::{Absent, Outage, while_absent};
pub(crate) use install::under_helm_3;
pub(crate) use next_rollout::next_rollouts;
pub(crate) use outage::{corrupted, is_deletion_refused, refused_bystanders};
pub use selection::Selection;
pub use startup_order::StartupStep;
pub(crate) use startup_order::startup_order;
pub use trial::{Trial, Trials, Verdict};
pub(crate) use upgrade::without_pruning;

use crate::graph::Engine;

/// A kind of outage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Scenario {
    /// Nothing more than a live cluster has lost already.
    Now,
    /// Every node, pod and leader lease.
    ColdStart,
    /// The pods of one workload.
    PodLoss,
    /// An object that a backend needs, and then its pods.
    LostObject,
    /// Nothing: the input is applied to an empty cluster.
    Install,
    /// All but the webhook configurations; then an install.
    Reinstall,
    /// A namespace.
    Uninstall,
    /// As a cold start, with calls that hang.
    Slow,
    /// A serving certificate.
    CertExpiry,
    /// The pods of one node, as far as disruption budgets let them be evicted.
    Drain,
    /// Nothing: the input replaces what runs.
    Upgrade,
}

impl Scenario {
    /// All of them, in the order in which they are reported.
    pub const ALL: [Self; 11] = [
        Self::Now,
        Self::ColdStart,
        Self::PodLoss,
        Self::LostObject,
        Self::Install,
        Self::Reinstall,
        Self::Uninstall,
        Self::Slow,
        Self::CertExpiry,
        Self::Drain,
        Self::Upgrade,
    ];
}

impl fmt::Display for Scenario {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FromStr for Scenario {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|scenario| scenario.to_string() == name);
        found.ok_or_else(|| format!("expected one of {}", Self::ALL.map(|it| it.to_string()).join(", ")))
    }
}

/// Tries the selected scenarios, one by one as they are asked for.
pub(crate) fn try_each(engine: &Engine, selection: &Selection) -> impl Iterator<Item = Trials> {
    let run = move |scenario| {
        let lose = selection.lost_in(scenario, &engine.cluster);
        let trials = match scenario {
            Scenario::Now => vec![outage::now(engine)],
            Scenario::ColdStart => vec![outage::cold_start(engine)],
            Scenario::PodLoss => outage::pod_loss(engine, lose),
            Scenario::LostObject => outage::lost_object(engine, lose),
            Scenario::Install => install::install(engine),
            Scenario::Reinstall => vec![install::reinstall(engine)],
            Scenario::Uninstall => uninstall::uninstall(engine, lose),
            Scenario::Slow => vec![outage::slow(engine)],
            Scenario::CertExpiry => outage::cert_expiry(engine, !selection.named.is_empty()),
            Scenario::Drain => drain::drain(engine, lose, selection.named.contains(&scenario)),
            Scenario::Upgrade => upgrade::upgrade(engine),
        };
        Trials { scenario, trials }
    };
    selection.scenarios(&engine.cluster).into_iter().map(run)
}
