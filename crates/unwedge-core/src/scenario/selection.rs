//! Which scenarios apply to a cluster, what a user may name, and what counts when nobody has.

use super::uninstall::IMMORTAL;
use super::{Scenario, Trial};
use crate::cluster::{Cluster, Installer};
use crate::graph::Cause;
use crate::model::ObjectId;
use crate::scheduler::Scheduler;

/// Which scenarios to try.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Those asked for by name; if none, all that apply.
    pub named: Vec<Scenario>,
    /// The one workload, object, namespace or node to lose, in place of each in turn.
    pub lose: Option<ObjectId>,
}

impl Selection {
    /// Just one scenario.
    pub fn only(scenario: Scenario) -> Self {
        Self { named: vec![scenario], lose: None }
    }

    /// The scenarios to try on `cluster`.
    pub fn scenarios(&self, cluster: &Cluster) -> Vec<Scenario> {
        let (is_live, settings) = (cluster.observed.is_some(), &cluster.settings);
        let applies = |scenario: &Scenario| match scenario {
            _ if !self.named.is_empty() => self.named.contains(scenario),
            Scenario::Uninstall if self.lost_in(Scenario::Uninstall, cluster).is_some() => true,
            Scenario::Now => is_live,
            Scenario::Install if is_live => settings.installer == Some(Installer::Velero),
            Scenario::Install => settings.installer.is_some() || !settings.releases.is_empty(),
            // A controller puts back what somebody deletes of a GitOps repository's cluster.
            Scenario::Reinstall | Scenario::Uninstall if settings.is_gitops() => false,
            Scenario::Reinstall => !is_live && settings.installer != Some(Installer::Velero),
            Scenario::CertExpiry => cluster.backends().any(|(_, backend)| backend.certificate.is_some()),
            Scenario::Upgrade => cluster.previous.is_some(),
            _ => true,
        };
        Scenario::ALL.into_iter().filter(applies).collect()
    }

    /// The scenario in which what `--lose` names is lost.
    pub fn scenario_of_loss(&self, cluster: &Cluster) -> Option<Scenario> {
        self.lose.as_ref().map(|lose| match cluster.workload(lose) {
            Some(_) => Scenario::PodLoss,
            None if lose.is_core("Node") => Scenario::Drain,
            None if lose.is_core("Namespace") && !self.named.contains(&Scenario::LostObject) => {
                Scenario::Uninstall
            }
            None => Scenario::LostObject,
        })
    }

    /// What is to be lost in `scenario`, if that has been said.
    pub fn lost_in(&self, scenario: Scenario, cluster: &Cluster) -> Option<&ObjectId> {
        self.lose.as_ref().filter(|_| self.scenario_of_loss(cluster) == Some(scenario))
    }

    /// Whether trouble in `scenario` is only a warning, because it takes a person's mistake and nobody named it.
    pub fn is_optional(&self, scenario: Scenario) -> bool {
        matches!(scenario, Scenario::Reinstall | Scenario::Uninstall) && !self.named.contains(&scenario)
    }

    /// Whether `cause` is only a warning in `scenario`.
    pub fn tolerates(&self, scenario: Scenario, cause: &Cause) -> bool {
        self.is_optional(scenario) || (cause.is_mild && !self.named.contains(&scenario))
    }

    /// Whether all that is wrong in `trial` is only a warning. A drain that is started again costs nothing.
    pub fn tolerates_all_of(&self, trial: &Trial) -> bool {
        let scenario = trial.scenario;
        match trial.causes.as_slice() {
            [] => {
                self.is_optional(scenario) || (scenario == Scenario::Drain && !self.named.contains(&scenario))
            }
            causes => causes.iter().all(|cause| self.tolerates(scenario, cause)),
        }
    }

    /// Whether a run fails if the verdict of `scenario` is unknown.
    pub fn demands_answer(&self, scenario: Scenario) -> bool {
        matches!(scenario, Scenario::ColdStart | Scenario::PodLoss) || self.named.contains(&scenario)
    }

    /// Says why this cannot be tried on `cluster`, if it cannot.
    pub fn check(&self, cluster: &Cluster) -> Result<(), String> {
        if self.named.contains(&Scenario::Now) && cluster.observed.is_none() {
            return Err("the scenario `now` needs a live cluster or a snapshot".into());
        }
        if self.named.contains(&Scenario::Upgrade) && cluster.previous.is_none() {
            return Err(
                "the scenario `upgrade` needs what runs now: give --from PATH, or a PATH with --cluster"
                    .into(),
            );
        }
        let (Some(lose), Some(scenario)) = (&self.lose, self.scenario_of_loss(cluster)) else {
            return Ok(());
        };
        let is_mounted = || {
            cluster.workloads_in(&lose.namespace).iter().any(|id| {
                cluster[*id].needs().contains(lose) || cluster[*id].pull_secrets().any(|it| it == lose)
            })
        };
        let is_used = || scenario == Scenario::Uninstall && !cluster.objects_in(&lose.name).is_empty();
        let is_node = || match &cluster.observed {
            Some(observed) => observed.placement.contains_key(lose.name.as_str()),
            None => Scheduler::new(cluster).is_some_and(|it| it.has_node(&lose.name)),
        };
        if scenario == Scenario::Drain && !is_node() {
            Err(format!(
                "--lose names {lose}, whose pods are not known; that takes its Node object, a live cluster with such a node, or its snapshot"
            ))
        } else if scenario == Scenario::Uninstall && IMMORTAL.contains(&lose.name.as_str()) {
            Err(format!("--lose names {lose}, which the API server refuses to delete"))
        } else if scenario != Scenario::Drain
            && !cluster.objects.contains_key(lose)
            && !is_mounted()
            && !is_used()
        {
            Err(format!(
                "--lose names {lose}, which is not in {}; write Kind/namespace/name",
                cluster.place()
            ))
        } else if !self.named.is_empty() && !self.named.contains(&scenario) {
            let what = match scenario {
                Scenario::PodLoss => "a workload",
                Scenario::Drain => "a node",
                Scenario::Uninstall => "a namespace",
                _ => "not a workload",
            };
            Err(format!("--lose names {lose}, which is {what}; that goes with --scenario {scenario}"))
        } else {
            Ok(())
        }
    }
}
