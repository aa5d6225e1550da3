//! Which workloads are the parts of each storage driver. Kubernetes links a driver's name to no object.
//!
//! A workload has its role from a sidecar: <https://kubernetes-csi.github.io/docs/sidecar-containers.html>

use indexmap::IndexSet;

use super::programs;
use crate::cluster::{Basis, Cluster, Workload, WorkloadId};
use crate::derive::claim::{Claim, What};
use crate::derive::kubernetes::volumes::driver_names;
use crate::model::Controller;
use crate::profile::{Capability, StorageRole};

/// One role of one workload.
pub(in crate::derive) struct Part {
    pub id: WorkloadId,
    pub role: StorageRole,
    basis: Basis,
}

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let (parts, mut claims) = (parts(cluster), Vec::new());
    if parts.is_empty() {
        return claims;
    }
    let mut in_use = IndexSet::new();
    for name in driver_names(cluster) {
        let named: Vec<&Part> = parts.iter().filter(|part| names_driver(&cluster[part.id], name)).collect();
        let is_beside_named = |part: &Part| {
            named.iter().all(|it| it.role != part.role)
                && named.iter().any(|it| share_a_driver(&cluster[it.id], &cluster[part.id]))
        };
        for part in named.iter().copied().chain(parts.iter().filter(|part| is_beside_named(part))) {
            in_use.insert(part.id);
            claims.push(Claim::of_workload(
                cluster,
                part.id,
                What::IsPartOfDriver(name.into(), part.role),
                part.basis.clone(),
            ));
        }
    }
    // A provisioner that no class asks for makes nothing.
    for part in parts.iter().filter(|part| part.role != StorageRole::Provision || in_use.contains(&part.id)) {
        claims.push(Claim::of_workload(
            cluster,
            part.id,
            What::Provides(Capability::Volumes),
            part.basis.clone(),
        ));
    }
    claims
}

pub(in crate::derive) fn parts(cluster: &Cluster) -> Vec<Part> {
    let mut parts = Vec::new();
    for (id, program) in programs(cluster).filter(|(id, _)| cluster[*id].is_kept_running()) {
        for role in program.machinery.storage.iter().flat_map(|storage| &storage.roles) {
            if *role != StorageRole::Mount || cluster[id].template.controller == Controller::DaemonSet {
                parts.push(Part { id, role: *role, basis: Basis::of_program(program) });
            }
        }
    }
    parts
}

/// Whether a profile gives it this driver, or an argument, a variable or a folder on the node spells out the name.
fn names_driver(workload: &Workload, name: &str) -> bool {
    let storage = workload.programs.iter().flat_map(|program| &program.machinery.storage);
    let settings = workload.template.all_containers().flat_map(|container| {
        let variables = container.body["env"].items().iter().map(|variable| &variable["value"]);
        container.body["command"].items().iter().chain(container.body["args"].items()).chain(variables)
    });
    storage.flat_map(|it| &it.drivers).any(|driver| driver == name)
        || settings
            .map(|setting| setting.str())
            .chain(workload.template.host_paths())
            .any(|text| spells_out(text, name))
}

/// Whether `name` stands in `text` as a whole: `disk.csi.io` does in `/plugins/disk.csi.io/`, and not in `ssd.disk.csi.io`.
pub(in crate::derive) fn spells_out(text: &str, name: &str) -> bool {
    let continues = |letter: char| letter.is_ascii_alphanumeric() || "-.".contains(letter);
    text.match_indices(name)
        .any(|(at, _)| !text[..at].ends_with(continues) && !text[at + name.len()..].starts_with(continues))
}

/// A driver's controller and its node plugin run the same image, beside sidecars that all drivers share.
fn share_a_driver(a: &Workload, b: &Workload) -> bool {
    a.object.id.namespace == b.object.id.namespace
        && own_images(a).any(|path| own_images(b).any(|it| it == path))
}

fn own_images(workload: &Workload) -> impl Iterator<Item = &str> {
    let is_sidecar =
        |position| workload.programs.iter().any(|it| it.container == position && it.profile.bystander);
    let containers = workload.template.all_containers();
    containers.filter(move |it| !it.is_init && !is_sidecar(it.position)).map(|it| it.image().path)
}
