//! Something is taken from a running cluster, and then time passes.

use indexmap::IndexSet;

use super::{Scenario, Trial, targets};
use crate::admission::Outcome;
use crate::cluster::{Backend, BackendId, Cluster, PodState, WorkloadId};
use crate::event::{Aftermath, Event};
use crate::graph::{Block, Cause, CauseKind, Engine, Reading};
use crate::model::{Controller, ObjectId, Operation};
use crate::needs::Fact;
use crate::state::{Calls, State};
use crate::write::{Actor, PodStep, Write, default_object_controller};

fn recover(engine: &Engine, faults: impl IntoIterator<Item = Event>, targets: Vec<Fact>) -> Aftermath {
    engine.play(State::healthy(), faults.into_iter().chain([Event::Await(Default::default(), targets)]))
}

/// A gate that refuses a workload by itself wedges the cluster only if recovery needs that workload.
pub(super) fn now(engine: &Engine) -> Trial {
    let state = State::observed(&engine.cluster);
    let play =
        |targets: &[Fact]| engine.play(state.clone(), [Event::Await(Default::default(), targets.to_vec())]);
    let is_refusal = |cause: &Cause| cause.kind == CauseKind::Refusal;
    let mut targets = targets::still_missing(engine, &state);
    let mut aftermath = play(&targets);
    if aftermath.causes.iter().any(is_refusal) {
        // Such a workload still counts if a backend or the network waits for it, since those remain targets.
        targets.retain(|target| !target.workload().is_some_and(|id| engine.cluster.serves_no_one(id)));
        aftermath.causes.retain(|cause| !is_refusal(cause));
        aftermath.causes.extend(play(&targets).causes.into_iter().filter(is_refusal));
        aftermath.causes.sort_by_key(|cause| !cause.is_certain);
    }
    Trial::new(Scenario::Now, None, aftermath)
}

/// The workloads that have no pod because a gate refuses it, and that are no part of a deadlock in `now`.
pub(crate) fn refused_bystanders(engine: &Engine, now: &Trial) -> Vec<(WorkloadId, Block)> {
    let (cluster, state) = (&engine.cluster, State::observed(&engine.cluster));
    let refusals = now.causes.iter().filter(|cause| cause.kind == CauseKind::Refusal);
    let needed: IndexSet<WorkloadId> =
        refusals.flat_map(Cause::all_blocks).filter_map(|block| block.write.pod_of()).collect();
    let without_pod = cluster.workloads().filter(|(id, workload)| {
        workload.is_kept_running()
            && !needed.contains(id)
            && state.pods(cluster, *id).progress == PodState::Absent
    });
    let writes = without_pod.map(|(id, _)| Write::Pod(id, PodStep::Create).into()).collect();
    let blocks = engine.blocks_now(&state, writes, Reading::Best);
    let refusing = blocks.filter(|block| matches!(block.outcome, Outcome::Rejected(_)));
    refusing.filter_map(|block| Some((block.write.pod_of()?, block))).collect()
}

pub(super) fn cold_start(engine: &Engine) -> Trial {
    Trial::new(Scenario::ColdStart, None, recover(engine, [Event::LoseNodes], targets::whole_cluster(engine)))
}

pub(super) fn slow(engine: &Engine) -> Trial {
    let with =
        |calls| recover(engine, [Event::LoseNodes, Event::Hang(calls)], targets::whole_cluster(engine));
    let trial = Trial::new(Scenario::Slow, None, with(Calls::Hang));
    let has_slow_cause = trial.causes.iter().any(|cause| cause.blocks.iter().any(|block| block.is_slow));
    if has_slow_cause { trial.judged_by(&with(Calls::HangWhileListed).fallout) } else { trial }
}

pub(super) fn pod_loss(engine: &Engine, lose: Option<&ObjectId>) -> Vec<Trial> {
    let cluster = &engine.cluster;
    let trial = |id: WorkloadId| {
        let aftermath = recover(engine, [Event::LosePods(id)], targets::after_losing(cluster, &[id]));
        Trial::new(Scenario::PodLoss, Some(cluster[id].object.id.clone()), aftermath)
    };
    if let Some(id) = lose.and_then(|id| cluster.workload(id)) {
        return vec![trial(id)];
    }
    let elsewhere = targets::absent_backends(cluster).map(|target| recover(engine, [], vec![target]));
    let elsewhere = elsewhere.map(|aftermath| Trial::new(Scenario::PodLoss, None, aftermath));
    cluster.backend_workloads().into_iter().map(trial).chain(elsewhere).collect()
}

fn startup_objects(cluster: &Cluster, workload: WorkloadId) -> impl Iterator<Item = ObjectId> {
    let workload = &cluster[workload];
    let perhaps = workload.programs.iter().flat_map(|program| program.may_need.iter().cloned());
    workload
        .needs()
        .iter()
        .cloned()
        .chain(perhaps)
        .chain(workload.pull_secrets().cloned())
        .filter(|id| default_object_controller(id).is_none())
}

/// Whether the API server itself surely refuses to delete `object`.
pub(crate) fn is_deletion_refused(engine: &Engine, object: &ObjectId) -> bool {
    let deletion = Write::to(object.clone(), Operation::Delete, Actor::Person).into();
    let state = State::healthy();
    let mut blocks = engine.blocks_now(&state, vec![deletion], Reading::Best);
    blocks.any(|block| matches!(block.outcome, Outcome::Rejected(_)))
}

/// The backends' workloads that need `object`.
fn users_of(cluster: &Cluster, object: &ObjectId) -> Vec<WorkloadId> {
    let needs_it = |id: &WorkloadId| {
        let workload = &cluster[*id];
        workload.needs().contains(object)
            || workload.pull_secrets().any(|it| it == object)
            || workload.programs.iter().any(|it| it.may_need.contains(object))
    };
    let serves = |id: &WorkloadId| cluster.backends_served_by(&[*id]).next().is_some();
    match cluster.workloads_in(&object.namespace) {
        _ if default_object_controller(object).is_some() => Vec::new(),
        _ if object.namespace.is_empty() => {
            cluster.backend_workloads().into_iter().filter(needs_it).collect()
        }
        local => {
            let elsewhere = cluster.users_elsewhere.get(object).into_iter().flatten();
            local.iter().chain(elsewhere).copied().filter(needs_it).filter(serves).collect()
        }
    }
}

/// `faults`, and then the pods of all that need `object` are lost.
fn restart_users(engine: &Engine, object: &ObjectId, faults: Vec<Event>) -> Aftermath {
    let users = users_of(&engine.cluster, object);
    let events = faults.into_iter().chain(users.iter().map(|id| Event::LosePods(*id)));
    recover(engine, events, targets::after_losing(&engine.cluster, &users))
}

pub(super) fn lost_object(engine: &Engine, lose: Option<&ObjectId>) -> Vec<Trial> {
    let cluster = &engine.cluster;
    let objects: IndexSet<ObjectId> = match lose {
        Some(id) => [id.clone()].into(),
        None => cluster.backend_workloads().into_iter().flat_map(|id| startup_objects(cluster, id)).collect(),
    };
    let trial = |object: ObjectId| {
        // Applied again, such a Secret is empty until its program has filled it.
        let is_filled_by = |backend: &BackendId| {
            cluster.programs_of(*backend).any(|(_, it)| it.certificate_secret.as_ref() == Some(&object))
        };
        let local = cluster.workloads_in(&object.namespace);
        let emptied = cluster.backends_served_by(local).find(is_filled_by).map(Event::Expire);
        let faults = [Event::LoseObject(object.clone())].into_iter().chain(emptied);
        let faults = if is_deletion_refused(engine, &object) { Vec::new() } else { faults.collect() };
        let aftermath = restart_users(engine, &object, faults);
        Trial::new(Scenario::LostObject, Some(object), aftermath)
    };
    objects.into_iter().map(trial).collect()
}

/// `object` is there but broken, so that those who need it stay down until it is updated.
pub(crate) fn corrupted(engine: &Engine, object: &ObjectId) -> Trial {
    Trial::new(
        Scenario::LostObject,
        None,
        restart_users(engine, object, vec![Event::Corrupt(object.clone())]),
    )
}

pub(super) fn cert_expiry(engine: &Engine, every_backend: bool) -> Vec<Trial> {
    let cluster = &engine.cluster;
    let trial = |(id, backend): (BackendId, &Backend)| {
        let issuer = backend.certificate.as_ref().and_then(|secret| cluster.issuance(secret)?.issuer);
        // A Job has ended long ago, and has to run again.
        let job =
            issuer.filter(|id| cluster[*id].template.controller == Controller::Job).map(Event::LosePods);
        let aftermath = recover(engine, [Event::Expire(id)].into_iter().chain(job), vec![Fact::Serves(id)]);
        Trial::new(Scenario::CertExpiry, Some(backend.service.clone()), aftermath)
    };
    let present = cluster.backends().filter(|(_, backend)| backend.absence.is_none());
    present.filter(|(_, backend)| every_backend || backend.certificate.is_some()).map(trial).collect()
}
