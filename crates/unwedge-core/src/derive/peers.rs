//! The pods of a StatefulSet that are not ready without one another, whether a command or a profile has told of that.
//!
//! <https://kubernetes.io/docs/concepts/workloads/controllers/statefulset/#pod-management-policies>

use super::claim::{About, Claim, What};
use super::routing::{is_headless, service_named};
use crate::cluster::{Awaited, Basis, Cluster, Need, PeerObstacle, Peers, WorkloadId};
use crate::model::{Address, Controller, Object};
use crate::value::Path;

/// One pod of a set, as its peers name it.
struct Member<'a> {
    /// How many pods are made before it.
    position: i64,
    service: &'a Object,
}

pub(super) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, workload) in
        cluster.workloads().filter(|(_, it)| it.template.controller == Controller::StatefulSet)
    {
        for wait in workload.waits.iter().filter(|wait| wait.basis == Basis::Stated) {
            let (Awaited::Answer { address } | Awaited::Lookup { host: address }) = &wait.awaited else {
                continue;
            };
            // A script that waits for the first pod tells that one apart, perhaps in a way that is not read here.
            if let Some(member) = member(cluster, id, address).filter(|it| it.position > 0) {
                claims.extend(obstacles(cluster, id, 1, Some(member.service), &wait.basis));
            }
        }
        for program in &workload.programs {
            let Some(quorum) = &program.machinery.quorum else { continue };
            let own: Vec<Member<'_>> =
                quorum.members.iter().filter_map(|it| member(cluster, id, it)).collect();
            let (members, elsewhere) = match quorum.members.len() {
                0 => (workload.pods as usize, 0),
                listed => (listed, listed - own.len()),
            };
            // Of three members, each needs one more. Members that are not in this set are taken to run.
            let needed = (members / 2).saturating_sub(elsewhere) as u32;
            let governing = || {
                service_named(
                    cluster,
                    workload.object.body["spec"]["serviceName"].str(),
                    &workload.object.id.namespace,
                )
            };
            if needed > 0 {
                let service = own.first().map(|it| it.service).or_else(governing);
                claims.extend(obstacles(cluster, id, needed, service, &Basis::of_program(program)));
            }
        }
    }
    claims
}

/// The pod of the set `id` that `address` names, as in `db-2.peers.data.svc`.
fn member<'a>(cluster: &'a Cluster, id: WorkloadId, address: &str) -> Option<Member<'a>> {
    let (set, host) = (&cluster[id].object, Address::parse(address).host);
    let ordinal: i64 =
        host.split_once('.')?.0.strip_prefix(set.id.name.as_str())?.strip_prefix('-')?.parse().ok()?;
    let service =
        service_named(cluster, host, &set.id.namespace).filter(|it| cluster.behind(&it.id).contains(&id))?;
    Some(Member { position: ordinal - set.body["spec"]["ordinals"]["start"].as_int().unwrap_or(0), service })
}

/// What keeps a pod from finding `needed` peers, once none is ready.
fn obstacles(
    cluster: &Cluster,
    id: WorkloadId,
    needed: u32,
    service: Option<&Object>,
    basis: &Basis,
) -> Vec<Claim> {
    let set = &cluster[id].object;
    let mut found = Vec::new();
    if set.body["spec"]["podManagementPolicy"].str() != "Parallel" {
        found.push((PeerObstacle::OrderedReady, "spec.podManagementPolicy"));
    }
    if let Some(service) =
        service.filter(|it| is_headless(it) && it.body["spec"]["publishNotReadyAddresses"] != true.into())
    {
        found.push((PeerObstacle::Unlisted(service.id.clone()), "spec.serviceName"));
    }
    let claim = |(obstacle, field)| Claim {
        about: About::Workload(id),
        what: What::Needs(Need::Peers(Peers { set: id, needed, obstacle })),
        site: Some(set.site(Path::of(field))),
        basis: basis.clone(),
    };
    found.into_iter().map(claim).collect()
}
