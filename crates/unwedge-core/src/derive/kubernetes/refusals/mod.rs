//! Pods that the API server's own admission plugins refuse, with no webhook or policy at fault.
//!
//! Only what recovery depends on is looked at, since a plugin that refuses an application is doing its job; the new
//! version of a workload that runs, since its rollout would never end; and a pod that would pass but for a mutation.

mod account;
mod classes;
mod consistency;
mod limit_range;
mod objects;
mod pod_security;
mod quota;

use rustc_hash::FxHashMap;

use self::objects::Inventory;
use crate::cluster::{Basis, Cluster, Need, Refusal, Workload, WorkloadId};
use crate::derive::claim::{About, Claim, What};
use crate::model::{Controller, ObjectId, Origin};
use crate::profile::Capability;
use crate::value::Path;

/// A refusal, and the field of the pod template that it is about.
type Refused = (Path, Refusal);

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let (inventory, mut claims) = (Inventory::of(cluster), Vec::new());
    let mut admitted: FxHashMap<WorkloadId, bool> = FxHashMap::default();
    // A kubelet runs a static pod even if its mirror is refused.
    for (id, workload) in
        cluster.essential_workloads().filter(|(_, it)| it.template.controller != Controller::Static)
    {
        let is_written = matches!(workload.object.origin, Origin::File(_) | Origin::Cluster | Origin::Edit);
        let mut refusals = match workload.object.origin {
            _ if is_written => by_itself(cluster, workload),
            Origin::Platform => Vec::from_iter(of_stand_in(cluster, workload)),
            _ => Vec::new(),
        };
        if is_written && refusals.is_empty() && !cluster.quotas(&workload.object.id.namespace).is_empty() {
            // A pod that is refused takes nothing of a quota.
            let is_admitted = |it: &WorkloadId| {
                *admitted.entry(*it).or_insert_with(|| by_itself(cluster, &cluster[*it]).is_empty())
            };
            refusals.extend(quota::beside(cluster, id, cluster.neighbours(id).filter(is_admitted).collect()));
        }
        for (field, refusal) in refusals {
            let basis = basis_of(cluster, &refusal);
            claims.push(Claim::of_pod(cluster, id, &field, What::Needs(Need::Permission(refusal)), basis));
        }
        for (field, refusal) in if is_written { inventory.refusals(id) } else { Vec::new() } {
            let (what, site) = (What::Needs(Need::Permission(refusal)), Some(workload.object.site(field)));
            claims.push(Claim { about: About::Workload(id), what, site, basis: Basis::Enforced });
        }
    }
    for (id, workload) in cluster.workloads().filter(|(_, it)| !it.is_essential) {
        for (field, refusal) in for_its_mutations(cluster, workload) {
            let basis = basis_of(cluster, &refusal);
            claims.push(Claim::of_pod(cluster, id, &field, What::Needs(Need::Permission(refusal)), basis));
        }
    }
    claims
}

/// Why a pod is refused that passes as it is written, as one with an injected init container under Pod Security is.
fn for_its_mutations(cluster: &Cluster, workload: &Workload) -> Vec<Refused> {
    let is_spoilt = !workload.mutations.is_empty()
        && !workload.object.is_sketch()
        && by_itself(cluster, workload.as_submitted()).is_empty();
    let refusals = if is_spoilt { by_itself(cluster, workload) } else { Vec::new() };
    refusals.into_iter().filter(|(_, refusal)| is_certain_for_application(cluster, refusal)).collect()
}

/// The classes of applications are seldom in their own manifests.
fn is_certain_for_application(cluster: &Cluster, refusal: &Refusal) -> bool {
    cluster.is_whole()
        || !matches!(
            refusal,
            Refusal::NoPriorityClass(_) | Refusal::NoRuntimeClass(_) | Refusal::Contradicts { .. }
        )
}

/// The other workloads whose old pods were admitted, and whose new ones are not.
pub(in crate::derive) fn read_upgrade(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, workload) in cluster
        .workloads()
        .filter(|(_, it)| !it.is_essential && it.is_kept_running() && it.rollout().is_some())
    {
        let Some(old) = workload.predecessor.map(|it| &cluster[it]).filter(|it| it.pods > 0) else {
            continue;
        };
        // If a rule that stays as it is refuses the old pod too, something that the input does not show lets both in.
        let namespace = ObjectId::of("Namespace", "", &workload.object.id.namespace);
        let is_new =
            |(_, refusal): &Refused| cluster.is_written_by_upgrade(refusal.rule().unwrap_or(&namespace));
        if !by_itself(cluster, old).iter().all(is_new) || !for_its_mutations(cluster, workload).is_empty() {
            continue;
        }
        for (field, refusal) in by_itself(cluster, workload) {
            if is_certain_for_application(cluster, &refusal) {
                let basis = basis_of(cluster, &refusal);
                claims.push(Claim::of_pod(
                    cluster,
                    id,
                    &field,
                    What::Needs(Need::Permission(refusal)),
                    basis,
                ));
            }
        }
    }
    claims
}

/// Why a pod is refused, whatever else runs. A missing class may be only a guess, so it hides no other reason.
pub(super) fn by_itself(cluster: &Cluster, workload: &Workload) -> Vec<Refused> {
    let other = account::refusal(cluster, workload)
        .or_else(|| pod_security::refusal(cluster, workload))
        .or_else(|| for_its_size(cluster, workload));
    [classes::priority(cluster, workload), classes::runtime(cluster, workload), other]
        .into_iter()
        .flatten()
        .collect()
}

/// The server takes LimitRanges in no fixed order, and the first default wins. So a controller that keeps trying gets
/// its pod if any of them has defaults that pass.
fn for_its_size(cluster: &Cluster, workload: &Workload) -> Option<Refused> {
    let refusal = |workload: &Workload| {
        consistency::refusal(cluster, workload)
            .or_else(|| limit_range::refusal(cluster, workload))
            .or_else(|| quota::refusal(cluster, workload))
    };
    let refused = refusal(workload)?;
    let mut ranges = cluster.limit_ranges(&workload.object.id.namespace).to_vec();
    for _ in 1..ranges.len() {
        ranges.rotate_left(1);
        refusal(&workload.with_pod_spec(cluster.pod_spec_under(workload, &ranges)))?;
    }
    Some(refused)
}

/// Of a platform's pods it is known only which use the node's network, and that its Service proxy states no limits.
fn of_stand_in(cluster: &Cluster, workload: &Workload) -> Option<Refused> {
    let lacks_limit = |(_, refusal): &Refused| {
        workload.provides.contains(&Capability::ServiceRouting)
            && matches!(refusal, Refusal::Unstated { resource, .. } if resource == "limits.cpu" || resource == "limits.memory")
    };
    let on_host = pod_security::refusal(cluster, workload).filter(|_| workload.template.host_network);
    on_host.or_else(|| quota::refusal(cluster, workload).filter(lacks_limit))
}

fn basis_of(cluster: &Cluster, refusal: &Refusal) -> Basis {
    match (refusal, &cluster.settings.platform) {
        (Refusal::CriticalWithoutQuota(_), Some(platform)) => Basis::Profile(platform.name.clone()),
        (Refusal::PodSecurity { is_default: true, .. }, Some(platform))
            if cluster.settings.pod_security.is_none() =>
        {
            Basis::Profile(platform.name.clone())
        }
        (Refusal::PodSecurity { is_default: true, .. }, _) => Basis::Declared,
        _ => Basis::Enforced,
    }
}
