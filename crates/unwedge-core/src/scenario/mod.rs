//! What each outage takes away. A scenario is tried in one or more ways; each trial has a verdict.

mod install;
mod now;
mod order;
mod outage;
mod selection;
mod trial;
mod uninstall;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use order::SYNC_WAVE;
pub(crate) use outage::{corrupted, is_deletion_refused};
pub use selection::Selection;
pub use trial::{Retry, Trial, Trials, Verdict};

use crate::cluster::Cluster;
use crate::model::Object;
use crate::recovery::Recovery;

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
    /// A backend's namespace.
    Uninstall,
    /// As a cold start, with calls that hang.
    Slow,
    /// A serving certificate.
    CertExpiry,
}

impl Scenario {
    /// All of them, in the order in which they are reported.
    pub const ALL: [Self; 9] = [
        Self::Now,
        Self::ColdStart,
        Self::PodLoss,
        Self::LostObject,
        Self::Install,
        Self::Reinstall,
        Self::Uninstall,
        Self::Slow,
        Self::CertExpiry,
    ];

    /// Opens a sentence about it.
    pub fn occasion(self) -> &'static str {
        match self {
            Self::Now => "right now",
            Self::ColdStart => "after a cold start",
            Self::PodLoss => "once its pods are lost",
            Self::LostObject => "once an object is lost",
            Self::Install => "on a first install",
            Self::Reinstall => "on a reinstall",
            Self::Uninstall => "on uninstall",
            Self::Slow => "after a cold start in which calls hang",
            Self::CertExpiry => "once the certificate has expired",
        }
    }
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

/// Tries the selected scenarios.
pub fn analyse(recovery: &Recovery<'_>, selection: &Selection) -> Vec<Trials> {
    one_by_one(recovery, selection).collect()
}

/// The same, for a caller that may stop early.
pub(crate) fn one_by_one(recovery: &Recovery<'_>, selection: &Selection) -> impl Iterator<Item = Trials> {
    let lose = selection.lose.as_ref();
    let run = move |scenario| {
        let trials = match scenario {
            Scenario::Now => now::now(recovery).into_iter().collect(),
            Scenario::ColdStart | Scenario::Slow => vec![outage::cold_start(recovery, scenario)],
            Scenario::PodLoss => outage::pod_loss(recovery, lose),
            Scenario::LostObject => outage::lost_object(recovery, lose),
            Scenario::Install | Scenario::Reinstall => vec![install::install(recovery, scenario)],
            Scenario::Uninstall => uninstall::uninstall(recovery),
            Scenario::CertExpiry => outage::cert_expiry(recovery, !selection.named.is_empty()),
        };
        Trials { scenario, trials }
    };
    selection.scenarios(recovery.cluster).into_iter().map(run)
}

/// The input's objects in the order in which its installer applies them.
pub fn install_order(cluster: &Cluster) -> Vec<Arc<Object>> {
    order::batches(cluster).into_iter().flat_map(|batch| batch.objects).collect()
}

/// Whether a cold start surely deadlocks.
pub(crate) fn has_cold_deadlock(recovery: &Recovery<'_>) -> bool {
    outage::cold_start(recovery, Scenario::ColdStart).verdict() == Verdict::Deadlock
}
