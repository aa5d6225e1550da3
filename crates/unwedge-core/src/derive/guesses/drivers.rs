//! The parts of a storage driver that nothing ties to its name.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use super::guessed;
use super::resemblance::{shares_a_word, shares_all_words};
use crate::cluster::{Cluster, Guess, Workload, WorkloadId};
use crate::derive::claim::{Claim, What};
use crate::derive::kubernetes::volumes::driver_names;
use crate::derive::programs::storage;
use crate::profile::StorageRole::{Attach, Mount, Provision};

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let (parts, mut claims) = (storage::parts(cluster), Vec::new());
    let told = LazyCell::new(|| by_given_name(cluster));
    for name in driver_names(cluster) {
        let known = |role| cluster.driver_parts(name, role);
        let is_beside_plugin = |workload: &Workload| {
            known(Mount)
                .iter()
                .any(|plugin| cluster[plugin.workload].object.id.namespace == workload.object.id.namespace)
        };
        let resembles =
            |it: &Workload| shares_all_words(it, name) || (shares_a_word(it, name) && is_beside_plugin(it));
        for role in [Provision, Attach, Mount].into_iter().filter(|role| known(*role).is_empty()) {
            let with_role = parts.iter().filter(|part| part.role == role).map(|part| part.id);
            let mut found: Vec<WorkloadId> = with_role.filter(|id| resembles(&cluster[*id])).collect();
            if found.is_empty() && role == Provision {
                found = told.get(name).cloned().unwrap_or_default();
            }
            for workload in found {
                let basis = guessed(Guess::DriverPart { workload, driver: name.into() });
                claims.push(Claim::of_workload(
                    cluster,
                    workload,
                    What::IsPartOfDriver(name.into(), role),
                    basis,
                ));
            }
        }
    }
    claims
}

/// A provisioner from before CSI has no sidecar, but is usually given its name in one of these settings.
fn by_given_name(cluster: &Cluster) -> FxHashMap<String, Vec<WorkloadId>> {
    let mut found: FxHashMap<String, Vec<WorkloadId>> = FxHashMap::default();
    for (id, workload) in cluster.workloads().filter(|(_, it)| it.is_kept_running()) {
        for container in workload.template.all_containers() {
            let line = container.command_line();
            let by_variable = container.variable("PROVISIONER_NAME").and_then(|it| it["value"].as_str());
            if let Some(name) = line.flag("provisioner").or(line.flag("provisioner-name")).or(by_variable) {
                found.entry(name.to_owned()).or_default().push(id);
            }
        }
    }
    found
}
