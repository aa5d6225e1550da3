//! What each outage takes away. A scenario is tried in one or more ways; each trial has a verdict.

mod install;
mod order;
mod outage;
mod uninstall;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use order::SYNC_WAVE;
pub(crate) use outage::{corrupted, is_deletion_refused};

use crate::cluster::{Cluster, Input};
use crate::model::{Object, ObjectId};
use crate::recovery::{Attempt, Block, Cause, Fallout, Recovery};
use crate::value::Text;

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

/// Which scenarios to try.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Those asked for by name; if none, all that apply.
    pub named: Vec<Scenario>,
    /// The one workload or object to lose, in place of each in turn.
    pub lose: Option<ObjectId>,
}

impl Selection {
    /// Just one scenario.
    pub fn only(scenario: Scenario) -> Self {
        Self { named: vec![scenario], lose: None }
    }

    /// The scenarios to try on `cluster`.
    pub fn scenarios(&self, cluster: &Cluster) -> Vec<Scenario> {
        let is_live = cluster.settings.observed.is_some();
        let applies = |scenario: &Scenario| match scenario {
            _ if !self.named.is_empty() => self.named.contains(scenario),
            Scenario::Now => is_live,
            Scenario::Install => !is_live && cluster.settings.installer.is_some(),
            Scenario::Reinstall => !is_live,
            Scenario::CertExpiry => {
                (0..cluster.backends.len()).any(|backend| cluster.serving_certificate(backend).is_some())
            }
            _ => true,
        };
        Scenario::ALL.into_iter().filter(applies).collect()
    }

    /// Whether trouble in `scenario` is only a warning, because it takes a person's mistake and nobody named it.
    pub fn is_optional(&self, scenario: Scenario) -> bool {
        matches!(scenario, Scenario::Reinstall | Scenario::Uninstall) && !self.named.contains(&scenario)
    }

    /// Says why this cannot be tried on `cluster`, if it cannot.
    pub fn check(&self, cluster: &Cluster) -> Result<(), String> {
        if self.named.contains(&Scenario::Now) && cluster.settings.observed.is_none() {
            return Err("the scenario `now` needs a live cluster or a snapshot".into());
        }
        let Some(lose) = &self.lose else { return Ok(()) };
        let is_workload = cluster.workload(lose).is_some();
        let is_mounted = || {
            cluster
                .workloads_in(&lose.namespace)
                .iter()
                .any(|id| cluster.workloads[*id].needs().contains(lose))
        };
        let (scenario, what) = if is_workload {
            (Scenario::PodLoss, "a workload")
        } else {
            (Scenario::LostObject, "not a workload")
        };
        if !cluster.objects.contains_key(lose) && !is_mounted() {
            Err(format!("--lose names {lose}, which is not in the input; write Kind/namespace/name"))
        } else if !self.named.is_empty() && !self.named.contains(&scenario) {
            Err(format!("--lose names {lose}, which is {what}; that goes with --scenario {scenario}"))
        } else {
            Ok(())
        }
    }
}

/// An object that a first apply fails to store.
#[derive(Clone, Debug)]
pub struct Retry {
    /// The object.
    pub object: ObjectId,
    /// What refuses it; nothing, if it merely comes before its Namespace.
    pub block: Option<Block>,
}

/// One way of trying a scenario.
#[derive(Debug)]
pub struct Trial {
    /// The scenario.
    pub scenario: Scenario,
    /// What was taken away, where there is a choice.
    pub subject: Option<ObjectId>,
    /// Why something does not come back.
    pub causes: Vec<Cause>,
    /// What stays down.
    pub fallout: Fallout,
    /// What has to be applied a second time.
    pub retries: Vec<Retry>,
}

impl Trial {
    fn new(scenario: Scenario, subject: Option<ObjectId>, attempt: Attempt) -> Self {
        Self { scenario, subject, causes: attempt.causes, fallout: attempt.fallout, retries: Vec::new() }
    }

    /// How it ends.
    pub fn verdict(&self) -> Verdict {
        let of_cause =
            |cause: &Cause| if cause.doubts.is_empty() { Verdict::Deadlock } else { Verdict::Unknown };
        self.causes.iter().map(of_cause).max().unwrap_or(if self.retries.is_empty() {
            Verdict::Recovers
        } else {
            Verdict::NeedsRetry
        })
    }
}

/// All trials of one scenario.
#[derive(Debug)]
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
        names.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }
}

/// Tries the selected scenarios.
pub fn analyse(recovery: &Recovery<'_>, selection: &Selection) -> Vec<Trials> {
    let lose = selection.lose.as_ref();
    let run = |scenario| {
        let trials = match scenario {
            Scenario::Now => outage::now(recovery),
            Scenario::ColdStart | Scenario::Slow => vec![outage::cold_start(recovery, scenario)],
            Scenario::PodLoss => outage::pod_loss(recovery, lose),
            Scenario::LostObject => outage::lost_object(recovery, lose),
            Scenario::Install | Scenario::Reinstall => vec![install::install(recovery, scenario)],
            Scenario::Uninstall => uninstall::uninstall(recovery),
            Scenario::CertExpiry => outage::cert_expiry(recovery, !selection.named.is_empty()),
        };
        Trials { scenario, trials }
    };
    selection.scenarios(recovery.cluster).into_iter().map(run).collect()
}

/// The input's objects in the order in which its installer applies them.
pub fn install_order(cluster: &Cluster) -> Vec<Arc<Object>> {
    order::batches(cluster).into_iter().flat_map(|batch| batch.objects).collect()
}

/// Whether a cold start surely deadlocks.
pub(crate) fn has_cold_deadlock(recovery: &Recovery<'_>) -> bool {
    outage::cold_start(recovery, Scenario::ColdStart).verdict() == Verdict::Deadlock
}

/// `input` with only the namespaces that recovery depends on, and those in `also`.
pub(crate) fn essential(input: &Input, cluster: &Cluster, also: &[&str]) -> Input {
    let system = cluster
        .workloads
        .iter()
        .filter(|workload| !workload.provides.is_empty() || !workload.programs.is_empty());
    let homes = system
        .map(|workload| &workload.object.id)
        .chain(cluster.backends.iter().map(|backend| &backend.service));
    let kept: rustc_hash::FxHashSet<&str> = homes
        .map(|id| id.namespace.as_str())
        .chain(["", "kube-system"])
        .chain(also.iter().copied())
        .collect();
    let is_param = |id: &ObjectId| {
        cluster
            .policies
            .iter()
            .any(|it| it.policy.param_kind.as_ref().is_some_and(|(_, kind)| *kind == id.kind))
    };
    let is_kept = |id: &ObjectId| {
        kept.contains(if id.is_core("Namespace") { id.name.as_str() } else { id.namespace.as_str() })
            || is_param(id)
    };
    Input {
        objects: input.objects.iter().filter(|object| is_kept(&object.id)).cloned().collect(),
        settings: input.settings.clone(),
    }
}
