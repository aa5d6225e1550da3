//! Scenarios of one phase: something is taken from a healthy cluster.

use indexmap::IndexSet;

use super::{Scenario, Trial};
use crate::admission::Outcome;
use crate::cluster::{BackendId, Cluster, Issuer, PodState, WorkloadId};
use crate::model::{Controller, ObjectId, Operation};
use crate::recovery::{Actor, Fact, Phase, Pods, Recovery, Write, default_object_controller};

pub(super) fn cold_start(recovery: &Recovery<'_>, scenario: Scenario) -> Trial {
    let phase = Phase { hanging: scenario == Scenario::Slow, ..Phase::cold() };
    Trial::new(scenario, None, recovery.attempt(&phase, &recovery.whole_cluster()))
}

pub(super) fn backend_workloads(cluster: &Cluster) -> IndexSet<WorkloadId> {
    cluster.backends.iter().flat_map(|backend| backend.workloads.iter().copied()).collect()
}

pub(super) fn backends_served_by<'a>(
    cluster: &'a Cluster,
    workloads: &'a [WorkloadId],
) -> impl Iterator<Item = BackendId> + 'a {
    (0..cluster.backends.len())
        .filter(|id| cluster.backends[*id].workloads.iter().any(|it| workloads.contains(it)))
}

/// What has to come back after the pods of `lost` are gone.
fn targets(cluster: &Cluster, lost: &[WorkloadId]) -> Vec<Fact> {
    let is_system = lost.iter().any(|id| !cluster.workloads[*id].provides.is_empty());
    let others =
        (0..cluster.backends.len()).filter(|id| is_system && cluster.backends[*id].absence.is_none());
    let restarted =
        lost.iter().filter(|id| cluster.workloads[**id].template.controller != Controller::Nobody);
    backends_served_by(cluster, lost)
        .chain(others)
        .map(Fact::Serves)
        .chain(restarted.map(|id| Fact::Pod(*id, PodState::Started)))
        .collect()
}

pub(super) fn pod_loss(recovery: &Recovery<'_>, lose: Option<&ObjectId>) -> Vec<Trial> {
    let cluster = recovery.cluster;
    let workloads =
        lose.and_then(|id| cluster.workload(id)).map_or_else(|| backend_workloads(cluster), |id| [id].into());
    let trial = |id: WorkloadId| {
        let phase = Phase { pods: Pods::AllBut(vec![id]), ..Phase::healthy() };
        Trial::new(
            Scenario::PodLoss,
            Some(cluster.workloads[id].object.id.clone()),
            recovery.attempt(&phase, &targets(cluster, &[id])),
        )
    };
    workloads.into_iter().map(trial).collect()
}

fn startup_objects(cluster: &Cluster, workload: WorkloadId) -> impl Iterator<Item = ObjectId> {
    let workload = &cluster.workloads[workload];
    let perhaps = workload.programs.iter().flat_map(|program| program.may_need.iter().cloned());
    workload.needs().into_iter().chain(perhaps).filter(|id| default_object_controller(id).is_none())
}

/// Whether the API server itself refuses to delete `object` for `actor`.
pub(crate) fn is_deletion_refused(recovery: &Recovery<'_>, object: &ObjectId, actor: Actor) -> bool {
    let meetings = recovery.meets(Write::to(object.clone(), Operation::Delete, actor));
    meetings.iter().any(|(gate, outcome)| {
        matches!(outcome, Outcome::Rejected(_)) && Phase::healthy().is_registered(recovery.cluster, *gate)
    })
}

/// The backends' workloads that need `object`, and the healthy cluster without their pods.
fn without_users_of(cluster: &Cluster, object: &ObjectId) -> (Vec<WorkloadId>, Phase) {
    let is_backend = |id: &WorkloadId| cluster.backends.iter().any(|backend| backend.workloads.contains(id));
    let local = cluster.workloads_in(&object.namespace).iter().copied().filter(is_backend);
    let users: Vec<WorkloadId> =
        local.filter(|id| startup_objects(cluster, *id).any(|it| it == *object)).collect();
    (users.clone(), Phase { pods: Pods::AllBut(users), ..Phase::healthy() })
}

pub(super) fn lost_object(recovery: &Recovery<'_>, lose: Option<&ObjectId>) -> Vec<Trial> {
    let cluster = recovery.cluster;
    let objects: IndexSet<ObjectId> = match lose.filter(|id| cluster.workload(id).is_none()) {
        Some(id) => [id.clone()].into(),
        None => backend_workloads(cluster).into_iter().flat_map(|id| startup_objects(cluster, id)).collect(),
    };
    let trial = |object: ObjectId| {
        let (users, mut phase) = without_users_of(cluster, &object);
        if !is_deletion_refused(recovery, &object, Actor::Person) {
            phase.lost.push(object.clone());
            // Applied again, such a Secret is empty until its program has filled it.
            let fills_it = |id: &WorkloadId| {
                cluster.workloads[*id]
                    .programs
                    .iter()
                    .any(|it| it.certificate_secret.as_ref() == Some(&object))
            };
            let fillers: Vec<WorkloadId> = users.iter().copied().filter(fills_it).collect();
            phase.uncertified = backends_served_by(cluster, &fillers).next();
        }
        Trial::new(Scenario::LostObject, Some(object), recovery.attempt(&phase, &targets(cluster, &users)))
    };
    objects.into_iter().map(trial).collect()
}

/// `object` is there but broken, so that those who need it stay down until it is updated.
pub(crate) fn corrupted(recovery: &Recovery<'_>, object: &ObjectId) -> Trial {
    let (users, phase) = without_users_of(recovery.cluster, object);
    let phase = Phase { corrupted: Some(object.clone()), ..phase };
    Trial::new(Scenario::LostObject, None, recovery.attempt(&phase, &targets(recovery.cluster, &users)))
}

pub(super) fn cert_expiry(recovery: &Recovery<'_>, every_backend: bool) -> Vec<Trial> {
    let cluster = recovery.cluster;
    let trial = |backend: BackendId| {
        let issuer = cluster.serving_certificate(backend).map(|(_, issuer)| issuer);
        // A Job has ended long ago, and has to run again.
        let job = match &issuer {
            Some(Issuer::Workload(id)) if cluster.workloads[*id].template.controller == Controller::Job => {
                vec![*id]
            }
            _ => Vec::new(),
        };
        let phase = Phase { uncertified: Some(backend), pods: Pods::AllBut(job), ..Phase::healthy() };
        let subject = Some(cluster.backends[backend].service.clone());
        (issuer.is_some() || every_backend).then(|| {
            Trial::new(Scenario::CertExpiry, subject, recovery.attempt(&phase, &[Fact::Serves(backend)]))
        })
    };
    (0..cluster.backends.len())
        .filter(|id| cluster.backends[*id].absence.is_none())
        .filter_map(trial)
        .collect()
}
