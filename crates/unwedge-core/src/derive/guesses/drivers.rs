//! The parts of a storage driver that nothing ties to its name.

use super::guessed;
use super::resemblance::{shares_a_word, shares_all_words};
use crate::cluster::{Cluster, Guess, Workload, WorkloadId};
use crate::derive::claim::{Claim, What};
use crate::derive::kubernetes::volumes::driver_names;
use crate::derive::programs::storage;
use crate::profile::StorageRole::{self, Attach, Mount, Provision};

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let (parts, mut claims) = (storage::parts(cluster), Vec::new());
    for name in driver_names(cluster) {
        let known =
            |role| cluster.drivers.get(name).and_then(|it| it.get(&role)).map_or(&[][..], Vec::as_slice);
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
            if found.is_empty() {
                found = told_to_be(cluster, role, name);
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
fn told_to_be(cluster: &Cluster, role: StorageRole, name: &str) -> Vec<WorkloadId> {
    let is_told = |workload: &Workload| {
        workload.template.all_containers().any(|container| {
            let by_flag = || {
                let line = container.command_line();
                ["provisioner", "provisioner-name"].iter().any(|flag| line.flag(flag) == Some(name))
            };
            let has_name = container.body["args"]
                .items()
                .iter()
                .chain(container.body["command"].items())
                .any(|it| it.str().ends_with(name));
            container.variable("PROVISIONER_NAME").is_some_and(|it| it["value"].str() == name)
                || (has_name && by_flag())
        })
    };
    let candidates = cluster.workloads().filter(|(_, it)| role == Provision && it.is_kept_running());
    candidates.filter(|(_, workload)| is_told(workload)).map(|(id, _)| id).collect()
}
