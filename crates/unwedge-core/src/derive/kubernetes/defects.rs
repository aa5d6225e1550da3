//! Pods that recovery or a rollout needs, and that the API server takes but a kubelet never starts.

use std::cell::LazyCell;

use super::in_tree;
use super::rbac::Rights;
use crate::cluster::{Basis, Cluster, Defect, Need, Version, Workload, WorkloadId};
use crate::derive::claim::{Claim, What};
use crate::model::{Container, ObjectId};
use crate::value::{Path, Value};

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    claims(
        cluster,
        cluster.essential_workloads().map(|(id, it)| (id, defects(cluster, it, Version::Current))),
    )
}

/// What keeps the new pods of any other workload from starting, and did not keep its old ones.
pub(in crate::derive) fn read_upgrade(cluster: &Cluster) -> Vec<Claim> {
    let new_defects = |(id, workload): (WorkloadId, &Workload)| {
        let old = &cluster[workload.predecessor.filter(|_| {
            !workload.is_essential && workload.is_kept_running() && workload.rollout().is_some()
        })?];
        let (before, mut after) =
            (defects(cluster, old, Version::Previous), defects(cluster, workload, Version::Current));
        after.retain(|(_, defect)| before.iter().all(|(_, it)| it != defect));
        Some((id, after))
    };
    claims(cluster, cluster.workloads().filter_map(new_defects))
}

fn claims(cluster: &Cluster, found: impl Iterator<Item = (WorkloadId, Vec<(Path, Defect)>)>) -> Vec<Claim> {
    let rights = LazyCell::new(|| Rights::new(cluster));
    let updaters = LazyCell::new(|| rights.updaters(cluster));
    // A program that may update the object may well add the key.
    let stays_as_written = |defect: &Defect| match defect {
        Defect::MissingKey { object, .. } => {
            cluster.issuance(object).is_none()
                && updaters.of(object, &cluster.resource_of("", &object.kind)).is_empty()
        }
        _ => true,
    };
    let mut claims = Vec::new();
    for (id, defects) in found {
        for (field, defect) in defects.into_iter().filter(|(_, it)| stays_as_written(it)) {
            claims.push(Claim::of_pod(
                cluster,
                id,
                &field,
                What::Needs(Need::Mending(defect)),
                Basis::Enforced,
            ));
        }
    }
    claims
}

/// Those of a workload among the objects of one side of an upgrade.
fn defects(cluster: &Cluster, workload: &Workload, side: Version) -> Vec<(Path, Defect)> {
    if workload.object.is_sketch() {
        return Vec::new();
    }
    [
        removed_volumes(cluster, workload),
        inline_volumes(cluster, workload),
        missing_keys(cluster, workload, side),
        root_users(workload),
        undeclared_ports(workload),
    ]
    .concat()
}

fn volumes(workload: &Workload) -> impl Iterator<Item = (Path, &Value)> {
    let all = workload.template.body["spec"]["volumes"].items().iter().enumerate();
    all.map(|(at, volume)| (Path::of("spec.volumes").index(at), volume))
}

/// A kubelet passes over a volume that no container uses.
fn is_used(workload: &Workload, volume: &Value) -> bool {
    let mut uses = workload.template.all_containers().flat_map(|it| it.body["volumeMounts"].items());
    uses.any(|mount| mount["name"] == volume["name"])
}

fn removed_volumes(cluster: &Cluster, workload: &Workload) -> Vec<(Path, Defect)> {
    let used = volumes(workload).filter(|(_, volume)| is_used(workload, volume));
    let removed = used.filter_map(|(field, volume)| {
        let (source, since) = in_tree::removed(volume).filter(|(_, since)| cluster.version.0 >= *since)?;
        Some((field, Defect::RemovedVolume { source, since }))
    });
    removed.collect()
}

/// <https://kubernetes-csi.github.io/docs/ephemeral-local-volumes.html#the-csidriver-object>
fn inline_volumes(cluster: &Cluster, workload: &Workload) -> Vec<(Path, Defect)> {
    let refused =
        volumes(workload).filter(|(_, volume)| is_used(workload, volume)).filter_map(|(field, volume)| {
            let driver =
                cluster.applied.get(&ObjectId::of("CSIDriver", "", volume["csi"]["driver"].as_str()?))?;
            let allows = driver.is_from_server()
                || driver.body["spec"]["volumeLifecycleModes"].items().contains(&"Ephemeral".into());
            (!allows).then(|| (field, Defect::PersistentDriver(driver.id.name.clone())))
        });
    refused.collect()
}

fn undeclared_ports(workload: &Workload) -> Vec<(Path, Defect)> {
    let mut found = Vec::new();
    for container in workload.template.all_containers().filter(|it| !it.runs_first()) {
        for (field, handler) in container.handlers_before_ready() {
            let name = handler.get("httpGet").unwrap_or(&handler["tcpSocket"])["port"].as_str();
            let is_undeclared = |name: &&str| {
                name.parse::<u16>().is_err()
                    && container.body["ports"].items().iter().all(|it| it["name"].str() != *name)
            };
            found.extend(name.filter(is_undeclared).map(|name| (field, Defect::UndeclaredPort(name.into()))));
        }
    }
    found
}

fn missing_keys(cluster: &Cluster, workload: &Workload, side: Version) -> Vec<(Path, Defect)> {
    let mut asked: Vec<(Path, &str, &Value, &Value)> = Vec::new();
    for container in workload.template.all_containers() {
        for (at, variable) in container.body["env"].items().iter().enumerate() {
            for (kind, field) in [("ConfigMap", "configMapKeyRef"), ("Secret", "secretKeyRef")] {
                let reference = &variable["valueFrom"][field];
                asked.push((container.path().key("env").index(at), kind, reference, &reference["key"]));
            }
        }
    }
    for (field, volume) in volumes(workload).filter(|(_, volume)| is_used(workload, volume)) {
        for source in volume["projected"]["sources"].items().iter().chain([volume]) {
            for (kind, reference) in [("ConfigMap", &source["configMap"]), ("Secret", &source["secret"])] {
                asked.extend(
                    reference["items"].items().iter().map(|it| (field.clone(), kind, reference, &it["key"])),
                );
            }
        }
    }
    let missing = asked.into_iter().filter_map(|(field, kind, reference, key)| {
        let name = reference["name"].as_str().or(reference["secretName"].as_str())?;
        let (object, key) = (ObjectId::of(kind, &workload.object.id.namespace, name), key.as_str()?);
        (reference["optional"] != true.into() && lacks(cluster, &object, side, key))
            .then(|| (field, Defect::MissingKey { object, key: key.into() }))
    });
    missing.collect()
}

/// An object with no key at all is a place that something else fills. Of a server's objects the keys are not read.
fn lacks(cluster: &Cluster, id: &ObjectId, side: Version, key: &str) -> bool {
    let before = cluster.previous_object(id).filter(|_| side == Version::Previous);
    let Some(object) = before.or(cluster.applied.get(id)).filter(|it| !it.is_from_server()) else {
        return false;
    };
    let keys: Vec<_> =
        ["data", "binaryData"].into_iter().flat_map(|field| object.body[field].entries()).collect();
    !keys.is_empty()
        && keys.iter().all(|(own, _)| own != key)
        && object.body["type"].str() != "kubernetes.io/service-account-token"
}

fn root_users(workload: &Workload) -> Vec<(Path, Defect)> {
    let of_pod = &workload.template.body["spec"]["securityContext"];
    let is_refused = |container: &Container<'_>| {
        let setting = |field: &str| container.body["securityContext"][field].or(&of_pod[field]);
        setting("runAsNonRoot") == true.into() && setting("runAsUser").as_int() == Some(0)
    };
    let refused = workload.template.all_containers().filter(is_refused);
    refused.map(|container| (container.path().key("securityContext"), Defect::RootUser)).collect()
}
