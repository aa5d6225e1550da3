//! Plain repairs for what keeps a pod from starting, or a call from arriving, with no gate at fault.

use super::{Change, Concern, Proposal, Remedy};
use crate::cluster::{
    BackendId, Cluster, DependencyId, Need, NodeState, Obstacle, Occasion, PeerObstacle, Peers, Proxy,
    Shortage, WorkloadId,
};
use crate::graph::{Cause, CauseKind};
use crate::model::{Controller, Object, PodTemplate, Taint};
use crate::needs::Fact;
use crate::value::{Path, Value};
use crate::{list, map};

/// The repairs of which any one would end `cause`, those that give up least first.
pub(super) fn candidates(cluster: &Cluster, cause: &Cause) -> Vec<Proposal> {
    let mut found = match cause.kind {
        CauseKind::Unreachable(backend) => Vec::from_iter(open_port(cluster, backend)),
        CauseKind::Unmet(id) => Vec::from_iter(do_without(cluster, id)),
        _ if let Some((id, shortage)) = cause.shortage() => Vec::from_iter(make_room(cluster, id, shortage)),
        CauseKind::Cycle if cause.blocks.is_empty() => cause
            .dependencies()
            .filter_map(|id| do_without(cluster, id))
            .chain(tolerations(cluster, cause))
            .collect(),
        _ => Vec::new(),
    };
    found.sort_by_key(|(remedy, _)| remedy.strategy());
    found
        .into_iter()
        .map(|(remedy, changes)| Proposal::new(remedy, changes, Concern::of_cause(cluster, cause)))
        .collect()
}

/// A workload as it is written, and the way to its pod template.
fn written(cluster: &Cluster, id: WorkloadId) -> Option<(&Object, Path)> {
    let object = cluster.applied.get(&cluster[id].object.id)?;
    Some((object, PodTemplate::path_in(&object.id.kind)))
}

fn do_without(cluster: &Cluster, id: DependencyId) -> Option<(Remedy, Vec<Change>)> {
    let (object, template) = written(cluster, id.workload)?;
    let set = |path: Path, value: &str| vec![Change::set(object, template.join(&path), value)];
    let set_dns_policy = |policy| {
        Some((
            Remedy::SetDnsPolicy { workload: object.id.clone(), policy },
            set(Path::of("spec.dnsPolicy"), policy),
        ))
    };
    match &cluster[id].need {
        // Only cluster DNS knows a Service's name.
        Need::Lookup(_) if cluster[id].field == template.keys("spec.dnsPolicy") => set_dns_policy("Default"),
        Need::UnknownName { .. } => set_dns_policy(cluster[id.workload].template.cluster_dns_policy()),
        Need::Proxy(Proxy { opt_out, .. }) | Need::Ending { opt_out, .. } => {
            let (field, value) = opt_out.as_ref()?;
            Some((Remedy::LeaveMesh(object.id.clone()), set(Path::of("metadata").join(field), value)))
        }
        Need::Peers(Peers { obstacle: PeerObstacle::OrderedReady, .. }) => {
            let change = Change::set(object, Path::of("spec.podManagementPolicy"), "Parallel");
            Some((Remedy::StartInParallel(object.id.clone()), vec![change]))
        }
        Need::Peers(Peers { obstacle: PeerObstacle::Unlisted(service), .. }) => {
            let change =
                Change::set(cluster.applied.get(service)?, Path::of("spec.publishNotReadyAddresses"), true);
            Some((Remedy::PublishNotReady(service.clone()), vec![change]))
        }
        Need::NoNode { untolerated } if !untolerated.is_empty() => {
            tolerate(cluster, id.workload, untolerated.clone())
        }
        _ => None,
    }
}

/// A volume is free only once every old pod has gone. Anything else is freed by one.
fn make_room(cluster: &Cluster, id: WorkloadId, shortage: &Shortage) -> Option<(Remedy, Vec<Change>)> {
    let (object, _) = written(cluster, id).filter(|_| shortage.occasion == Occasion::Surge)?;
    let in_place = map! { "type" => "RollingUpdate", "rollingUpdate" => map! { "maxSurge" => 0, "maxUnavailable" => 1 } };
    let (remedy, field, strategy) = match (cluster[id].template.controller, &shortage.obstacle) {
        (Controller::Deployment, Obstacle::Claim { .. } | Obstacle::Disk(_)) => {
            (Remedy::Recreate(object.id.clone()), "spec.strategy", map! { "type" => "Recreate" })
        }
        (Controller::Deployment, _) => (Remedy::RollInPlace(object.id.clone()), "spec.strategy", in_place),
        (Controller::DaemonSet, _) => {
            (Remedy::RollInPlace(object.id.clone()), "spec.updateStrategy", in_place)
        }
        _ => return None,
    };
    Some((remedy, vec![Change::set(object, Path::of(field), strategy)]))
}

/// For each start-up taint on the way of `cause`, a toleration for the pod that waits for it to go.
fn tolerations(cluster: &Cluster, cause: &Cause) -> Vec<(Remedy, Vec<Change>)> {
    let mut waiting = None;
    let each = cause.way.iter().filter_map(|step| {
        waiting = step.fact.workload().or(waiting);
        match step.fact {
            Fact::Lifted(id) => tolerate(cluster, waiting?, vec![cluster[id].taint.clone()]),
            // A pod that needs the pod network gains nothing on a node that has none.
            Fact::Node(NodeState::Schedulable) if cluster[waiting?].template.host_network => {
                tolerate(cluster, waiting?, vec![Taint::NOT_READY])
            }
            _ => None,
        }
    });
    each.collect()
}

fn tolerate(cluster: &Cluster, id: WorkloadId, taints: Vec<Taint>) -> Option<(Remedy, Vec<Change>)> {
    let (object, template) = written(cluster, id)?;
    let changes = taints
        .iter()
        .map(|taint| Change::append(object, template.keys("spec.tolerations"), taint.toleration()))
        .collect();
    Some((Remedy::Tolerate { workload: object.id.clone(), taints }, changes))
}

/// No peer names the API server on every platform, so the rule has none.
fn open_port(cluster: &Cluster, backend: BackendId) -> Option<(Remedy, Vec<Change>)> {
    let barrier = cluster[backend].barrier.as_ref()?;
    let policy = cluster
        .applied
        .get(&barrier.policy.as_ref()?.object)
        .filter(|it| it.id.group == "networking.k8s.io")?;
    let port = barrier.port.parse::<i64>().map_or_else(|_| Value::from(&barrier.port), Value::from);
    let rule = map! { "ports" => list![map! { "protocol" => "TCP", "port" => port }] };
    let remedy = Remedy::OpenPort { policy: policy.id.clone(), port: barrier.port.clone() };
    Some((remedy, vec![Change::append(policy, Path::of("spec.ingress"), rule)]))
}
