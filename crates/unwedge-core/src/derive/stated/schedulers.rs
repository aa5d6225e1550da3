//! The workloads that run the scheduler which a pod names.
//!
//! <https://kubernetes.io/docs/tasks/extend-kubernetes/configure-multiple-schedulers/>

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use crate::cluster::{Basis, Cluster, Need, Outsider, Workload, WorkloadId};
use crate::derive::claim::{Claim, What};
use crate::model::ObjectId;
use crate::value::{Path, Text, yaml};

const CONFIGURATION: &str = "KubeSchedulerConfiguration";

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let by_name = LazyCell::new(|| {
        let mut by_name: FxHashMap<Text, Vec<WorkloadId>> = FxHashMap::default();
        for (id, workload) in cluster.workloads().filter(|(_, it)| it.pods > 0) {
            for name in names_served_by(cluster, workload) {
                by_name.entry(name).or_default().push(id);
            }
        }
        by_name
    });
    let is_of_a_platform =
        |name: &str| cluster.possible_platforms().any(|it| it.schedulers.iter().any(|own| own == name));
    let mut claims = Vec::new();
    for (id, workload) in cluster.workloads().filter(|(_, it)| it.is_scheduled()) {
        let name = workload.pod_spec()["schedulerName"].str();
        if matches!(name, "" | "default-scheduler") || is_of_a_platform(name) {
            continue;
        }
        let (need, basis) = match by_name.get(name) {
            Some(workloads) => (Need::Scheduler(workloads[..].into()), Basis::Stated),
            None => (Need::Outsider(Outsider::Scheduler(name.into())), Basis::Enforced),
        };
        claims.push(Claim::of_pod(cluster, id, &Path::of("spec.schedulerName"), What::Needs(need), basis));
    }
    claims
}

/// The ConfigMaps in which a workload may have a scheduler's configuration.
pub(in crate::derive) fn config_maps(workload: &Workload) -> impl Iterator<Item = &ObjectId> {
    let is_scheduler = is_scheduler(workload);
    workload.template.mounts.iter().filter(move |id| is_scheduler && id.is_core("ConfigMap"))
}

/// Other programs take a scheduler's name too, in order to put it into the pods that they make.
fn is_scheduler(workload: &Workload) -> bool {
    workload.template.all_containers().any(|it| it.image().name().contains("scheduler"))
}

fn names_served_by(cluster: &Cluster, workload: &Workload) -> Vec<Text> {
    let files = config_maps(workload)
        .filter_map(|id| cluster.objects.get(id))
        .flat_map(|it| it.body["data"].entries());
    let mut names: Vec<Text> = files.flat_map(|(_, file)| names_in(file.str())).collect();
    for container in workload.template.all_containers().filter(|_| is_scheduler(workload)) {
        names.extend(container.command_line().flag("scheduler-name").map(Text::from));
    }
    names
}

/// The names of the profiles in a file, if that is a scheduler's configuration.
pub(in crate::derive) fn names_in(file: &str) -> Vec<Text> {
    let parsed = Some(file)
        .filter(|it| it.contains(CONFIGURATION))
        .and_then(|it| yaml::parse(it).ok())
        .unwrap_or_default();
    parsed["profiles"].items().iter().filter_map(|it| it["schedulerName"].as_str()).map(Text::from).collect()
}

/// A configuration with nothing but those names.
pub(in crate::derive) fn file_of(names: &[Text]) -> String {
    let profiles: Vec<_> = names.iter().map(|name| serde_json::json!({"schedulerName": name})).collect();
    serde_json::json!({"kind": CONFIGURATION, "profiles": profiles}).to_string()
}
