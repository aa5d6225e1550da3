//! Which scenarios apply to a cluster, and what a user may name.

use super::Scenario;
use crate::cluster::Cluster;
use crate::model::ObjectId;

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
