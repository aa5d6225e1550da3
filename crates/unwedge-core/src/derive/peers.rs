//! The pods of a StatefulSet that are not ready without one another, whether a command or a profile has told of that.
//!
//! <https://kubernetes.io/docs/concepts/workloads/controllers/statefulset/#pod-management-policies>

use super::claim::{About, Claim, What};
use super::routing::{is_headless, service_named};
use crate::cluster::{Awaited, Basis, Cluster, Need, PeerObstacle, Peers, Wait, Workload, WorkloadId};
use crate::model::{Address, Controller, Object, PodTemplate};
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
        cluster.workloads().filter(|(_, it)| it.template.controller == Controller::StatefulSet && it.pods > 0)
    {
        for wait in workload
            .waits
            .iter()
            .filter(|wait| wait.basis == Basis::Stated && holds_up_readiness(workload, wait))
        {
            let (Awaited::Answer { address } | Awaited::Lookup { host: address }) = &wait.awaited else {
                continue;
            };
            let obstacles = match member(cluster, id, address) {
                Some(member) if member.position >= workload.pods.into() => vec![PeerObstacle::TooFew],
                Some(member) => {
                    let in_order = in_order(workload).filter(|_| member.position > 0);
                    in_order.into_iter().chain(to_member(workload, member.service)).collect()
                }
                None => Vec::from_iter(own_service(cluster, id, address).and_then(unlisted)),
            };
            claims.extend(obstacles.into_iter().map(|it| claim(cluster, id, 1, it, &wait.basis)));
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
            let governing = || service_named(cluster, service_name(workload), &workload.object.id.namespace);
            let service = own.first().map(|it| it.service).or_else(governing);
            let obstacles =
                in_order(workload).into_iter().chain(service.and_then(|it| to_member(workload, it)));
            claims.extend(
                obstacles
                    .filter(|_| needed > 0)
                    .map(|it| claim(cluster, id, needed, it, &Basis::of_program(program))),
            );
        }
    }
    claims
}

/// A container with no probe is ready as soon as it runs, whatever its command waits for.
fn holds_up_readiness(workload: &Workload, wait: &Wait) -> bool {
    let template = PodTemplate::path_in(&workload.object.id.kind);
    let mut containers = workload.template.all_containers();
    containers
        .find(|it| wait.field.0.starts_with(&template.join(&it.path()).0))
        .is_none_or(|it| it.runs_first() || it.handlers_before_ready().next().is_some())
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

/// The Service of the set `id` that `address` names as a whole.
fn own_service<'a>(cluster: &'a Cluster, id: WorkloadId, address: &str) -> Option<&'a Object> {
    let service = service_named(cluster, Address::parse(address).host, &cluster[id].object.id.namespace)?;
    (cluster.behind(&service.id) == [id]).then_some(service)
}

fn service_name(set: &Workload) -> &str {
    set.object.body["spec"]["serviceName"].str()
}

fn in_order(set: &Workload) -> Option<PeerObstacle> {
    (set.object.body["spec"]["podManagementPolicy"].str() != "Parallel").then_some(PeerObstacle::OrderedReady)
}

/// What keeps the name of one pod under `service` from being found.
fn to_member(set: &Workload, service: &Object) -> Option<PeerObstacle> {
    if service.id.name != service_name(set) {
        return Some(PeerObstacle::OtherService(service.id.clone()));
    }
    unlisted(service)
}

fn unlisted(service: &Object) -> Option<PeerObstacle> {
    let is_hidden = is_headless(service) && service.body["spec"]["publishNotReadyAddresses"] != true.into();
    is_hidden.then(|| PeerObstacle::Unlisted(service.id.clone()))
}

/// That `obstacle` keeps a pod from finding `needed` peers, once none is ready.
fn claim(cluster: &Cluster, id: WorkloadId, needed: u32, obstacle: PeerObstacle, basis: &Basis) -> Claim {
    let field = match obstacle {
        PeerObstacle::OrderedReady => "spec.podManagementPolicy",
        PeerObstacle::Unlisted(_) | PeerObstacle::OtherService(_) => "spec.serviceName",
        PeerObstacle::TooFew => "spec.replicas",
    };
    Claim {
        about: About::Workload(id),
        what: What::Needs(Need::Peers(Peers { set: id, needed, obstacle })),
        site: Some(cluster[id].object.site(Path::of(field))),
        basis: basis.clone(),
    }
}
