//! How many pods each workload has at least, and how many of them its budgets let go.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Cluster, WorkloadId};
use crate::model::{Controller, DisruptionBudget, Limit, Object, ObjectId};
use crate::value::Text;

/// A PodDisruptionBudget, applied to the pods that it covers.
#[derive(Clone, Debug)]
pub struct Budget {
    /// Its object.
    pub object: Arc<Object>,
    /// What it demands.
    pub limit: Limit,
    /// The workloads of those pods.
    pub workloads: Vec<WorkloadId>,
    /// How many pods those are, in a healthy cluster.
    pub pods: u32,
    /// How many of them a live cluster has that run and are not ready.
    pub unready: u32,
    /// How many of the ready ones may be evicted at once.
    pub disruptions_allowed: u32,
    /// Whether those that are not ready may be evicted, however few are allowed to.
    pub lets_unready_go: bool,
}

/// An object that sets the replicas of a workload.
#[derive(Clone, Debug)]
pub struct Scaler {
    /// That object.
    pub object: Arc<Object>,
    /// The field of its `spec` that holds the fewest replicas.
    pub minimum_field: Text,
    /// The most replicas, if it says.
    pub maximum: Option<i64>,
}

impl Scaler {
    /// The fewest pods that it leaves a workload which is in use.
    pub(crate) fn minimum(&self) -> u32 {
        let written = self.object.body["spec"][self.minimum_field.as_str()].as_int();
        written.and_then(|count| count.try_into().ok()).unwrap_or(1).max(1)
    }
}

impl Cluster {
    pub(super) fn link_budgets(&mut self) {
        let mut unready: FxHashMap<&ObjectId, u32> = FxHashMap::default();
        for (workload, count) in self.observed.iter().flat_map(|it| it.unready.values().flatten()) {
            *unready.entry(workload).or_default() += count;
        }
        let budgets =
            self.of_kind("policy", "PodDisruptionBudget").map(|object| self.budget(object, &unready));
        for budget in budgets.collect::<Vec<_>>() {
            let id = self.budgets.next_idx();
            budget.workloads.iter().for_each(|workload| self.workloads[*workload].budgets.push(id));
            self.budgets.push(budget);
        }
    }

    fn budget(&self, object: &Arc<Object>, unready: &FxHashMap<&ObjectId, u32>) -> Budget {
        let written = DisruptionBudget::read(&object.body);
        let mut workloads = self.workloads_in(&object.id.namespace).to_vec();
        workloads.retain(|id| {
            let workload = &self[*id];
            workload.pods > 0
                && !workload.template.runs_to_completion()
                && written.covers(&workload.pod_labels())
        });
        let covered = || workloads.iter().map(|id| &self[*id]);
        let pods = covered().map(|workload| workload.pods).fold(0, u32::saturating_add);
        let scale = covered().try_fold(0, |sum: u32, workload| match workload.template.controller {
            Controller::DaemonSet => None,
            Controller::Nobody | Controller::Static => Some(sum),
            _ => Some(sum.saturating_add(workload.pods)),
        });
        // An autoscaler may have added pods, of which those that are ready make up for the others.
        let unready =
            covered().filter(|it| it.scaler.is_none()).filter_map(|it| unready.get(&it.object.id)).sum();
        let healthy = pods.saturating_sub(unready);
        Budget {
            object: object.clone(),
            limit: written.limit,
            disruptions_allowed: written.disruptions_allowed(healthy, scale),
            lets_unready_go: (written.always_allows_unready && self.version.0 >= 27)
                || written.is_just_met(healthy, scale),
            workloads,
            pods,
            unready,
        }
    }
}
