//! `drain-blocked`: a disruption budget lets none of a backend's pods be evicted.

use std::sync::Arc;

use super::{Finding, catalog};
use crate::cluster::{BackendId, Cluster, Workload, WorkloadId};
use crate::model::{Controller, Object, Selector, Truth};
use crate::value::{Path, Value};

pub(super) fn blocked(cluster: &Cluster, backend: BackendId) -> Option<Finding> {
    let namespace = &cluster.backends[backend].service.namespace;
    let budgets = cluster.of_kind("policy", "PodDisruptionBudget");
    budgets.filter(|it| it.id.namespace == *namespace).find_map(|budget| blocked_by(cluster, backend, budget))
}

fn blocked_by(cluster: &Cluster, backend: BackendId, budget: &Object) -> Option<Finding> {
    let covered = covered(cluster, budget)?;
    let serving = covered.iter().find(|id| cluster.backends[backend].workloads.contains(id))?;
    let serving = &cluster.workloads[*serving];
    let pods =
        covered.iter().map(|id| fewest_pods(cluster, &cluster.workloads[*id])).fold(0, i64::saturating_add);
    let spec = &budget.body["spec"];
    let (field, evictable) = match share(&spec["minAvailable"], pods) {
        Some(available) => ("spec.minAvailable", pods.saturating_sub(available)),
        None => ("spec.maxUnavailable", share(&spec["maxUnavailable"], pods)?),
    };
    // A drain leaves a DaemonSet's pods alone.
    if evictable > 0 || pods <= 0 || serving.template.controller == Controller::DaemonSet {
        return None;
    }
    let message =
        format!("a node that runs {:#} cannot be drained, so an upgrade hangs there", serving.object.id);
    let count = if pods == 1 { "is one".into() } else { format!("are {pods}") };
    let finding = Finding::warning(catalog::DRAIN_BLOCKED, message)
        .at(budget.site(Path::of(field)), format!("lets no pod be evicted while there {count}"))
        .advise("run one more replica, or use maxUnavailable: 1");
    Some(Finding { webhook: cluster.webhooks_of(backend).next().map(|it| it.spec.name.clone()), ..finding })
}

/// An empty selector covers all, and an absent one nothing.
fn covered(cluster: &Cluster, budget: &Object) -> Option<Vec<WorkloadId>> {
    let spec = Some(&budget.body["spec"]).filter(|spec| !spec["selector"].is_null())?;
    let selector = Selector::read(spec, &Path::of("selector")).ok()?;
    let is_selected =
        |id: &WorkloadId| selector.matches(cluster.workloads[*id].template.labels()) == Truth::Yes;
    Some(cluster.workloads_in(&budget.id.namespace).iter().copied().filter(is_selected).collect())
}

fn fewest_pods(cluster: &Cluster, workload: &Workload) -> i64 {
    let id = &workload.object.id;
    let scales_it = |scaler: &&Arc<Object>| {
        scaler.id.namespace == id.namespace && scaler.body["spec"]["scaleTargetRef"]["name"].str() == id.name
    };
    match cluster.of_kind("autoscaling", "HorizontalPodAutoscaler").find(scales_it) {
        Some(scaler) => scaler.body["spec"]["minReplicas"].as_int().unwrap_or(1),
        None => workload.template.replicas,
    }
}

/// A number of pods, or a percentage of them. Kubernetes rounds both kinds of percentage up.
fn share(written: &Value, pods: i64) -> Option<i64> {
    written.as_int().or_else(|| {
        let percent: f64 = written.str().strip_suffix('%')?.parse().ok()?;
        Some((percent * pods as f64 / 100.0).ceil() as i64)
    })
}
