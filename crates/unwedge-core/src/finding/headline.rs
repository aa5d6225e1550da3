//! Gives a cause its one sentence.

use super::pattern::Pattern;
use super::some_of;
use crate::cluster::{BackendId, Cluster};
use crate::graph::{Block, Cause, CauseKind};
use crate::model::Operation;
use crate::scenario::{Scenario, Trial};
use crate::wording::order;
use crate::write::Write;

/// When the trouble shows.
pub(super) fn occasion(trial: &Trial) -> String {
    match (trial.scenario, &trial.subject) {
        (Scenario::LostObject, Some(object)) => format!("once {object:#} is lost"),
        (Scenario::PodLoss, Some(workload)) => format!("once {workload:#} has lost its pods"),
        (Scenario::Drain, Some(node)) => format!("when {node:#} is drained"),
        (scenario, _) => scenario.occasion().to_owned(),
    }
}

/// What `write` does to the record of a Helm release, if it goes there.
pub(super) fn record_operation(write: &Write) -> Option<Operation> {
    if let Write::Object(write) = write {
        (!write.content.is_null()).then_some(write.operation)
    } else {
        None
    }
}

/// A write that the installer makes only once.
fn abandoned(cluster: &Cluster, cause: &Cause, block: &Block, gate: &str) -> String {
    let object =
        |block: &Block| if let Write::Object(write) = &block.write { Some(write.id.clone()) } else { None };
    match record_operation(&block.write) {
        Some(Operation::Create) => {
            format!("{gate} is down and refuses Helm's record of the release, so Helm does not begin")
        }
        Some(_) => {
            format!("{gate} is not ready yet and refuses Helm's last write, so the release stays pending")
        }
        None => {
            let objects = some_of(cause.all_blocks().filter_map(object));
            let ending = match object(block).and_then(|id| order::release_of(cluster, &id)?.owner.as_ref()) {
                Some(owner) => format!("at every attempt, as {owner:#} is uninstalled before the next"),
                None => "which the restore does not try again".to_owned(),
            };
            format!("{gate} is not ready yet and refuses {objects}, {ending}")
        }
    }
}

/// What the trouble is.
pub(super) fn trouble(cluster: &Cluster, trial: &Trial, cause: &Cause, pattern: Pattern<'_>) -> String {
    let block = cause.blocks.last();
    let gate = block.map(|block| cluster.gate_name(block.gate)).unwrap_or_default();
    let write = block.map(|block| block.request.summary()).unwrap_or_default();
    let caller = |id: BackendId| cluster.gate_of(id).map(|gate| cluster.gate_name(gate)).unwrap_or_default();
    match pattern {
        Pattern::Abandoned(block) => abandoned(cluster, cause, block, &gate),
        Pattern::BarePod(id) => {
            format!("nothing brings back {:#}, which a webhook needs", cluster[id].object.id)
        }
        Pattern::Unmet(id) => {
            let (_, lack) = cluster.describe_dependency(id).unwrap_or_default();
            format!("{:#} {lack}", cluster[id.workload].object.id)
        }
        Pattern::Unreachable(id) => format!("calls to {} hang: {}", caller(id), cluster.describe_barrier(id)),
        Pattern::Untrusted(id) => cluster.describe_distrust(id),
        Pattern::NamespaceStuck => {
            let reason = match block {
                _ if let CauseKind::Finalizer(id) = cause.kind => cluster.describe_finalizer(id),
                Some(_) => format!("{gate} refuses {write}"),
                None => "an APIService no longer answers".to_owned(),
            };
            let namespace = trial.subject.as_ref().map_or("", |namespace| &namespace.name);
            format!("Namespace {namespace} never finishes terminating, because {reason}")
        }
        Pattern::BackendGone => {
            format!(
                "{} is left with no backend",
                cause.backends.last().copied().map(caller).unwrap_or_default()
            )
        }
        Pattern::OrphanedGate => format!("{gate} refuses {write}, and has no backend that could come back"),
        Pattern::ConditionError => {
            format!("a CEL error in {gate} refuses {write}, even with every backend up")
        }
        Pattern::PolicyRefuses => format!("{gate} refuses {write}"),
        Pattern::BackendDenies => match block.map(|it| (it.write.object(cluster), it.write.pod_of())) {
            Some((Some(workload), Some(_))) => format!("{gate} denies the pods of {workload:#}"),
            Some((Some(object), None)) => format!("{gate} denies {object:#}"),
            _ => format!("{gate} denies {write}"),
        },
        Pattern::UndefinedKind { object, definition } => format!(
            "Helm cannot look up the kind of {object:#}, as {definition:#} is a template of the same chart"
        ),
        Pattern::MissingDependency(id) => {
            format!("a `dependsOn` names {id:#}, which this cluster does not have")
        }
        Pattern::ReleaseOrder => order::trouble(cluster, cause),
        Pattern::WaveOrder => order::wave_trouble(cluster, cause),
        Pattern::Withheld(withheld) => {
            let needing = cause
                .workloads
                .last()
                .map_or("the installer".into(), |id| format!("{:#}", cluster[*id].object.id));
            format!("{needing} needs {:#}, but {}", withheld.object.id, withheld.reason())
        }
        Pattern::ObjectNeedsItself(object) => format!("{object:#} can be made only once it exists"),
        Pattern::WorkloadCycle => {
            let verb = if cause.workloads.len() > 1 { "wait for each other" } else { "waits for itself" };
            format!("{} {verb}", some_of(cause.workloads.iter().map(|id| &cluster[*id].object.id)))
        }
        Pattern::Timeout => format!("{write} times out on {gate}, although that fails open"),
        Pattern::WebhookCycle => {
            let names = cause.blocks.iter().map(|block| cluster.gate_name(block.gate));
            format!("{} wait for each other", some_of(names))
        }
        Pattern::BlocksCertificate => format!("{gate} blocks the issuing of its own certificate"),
        Pattern::BlocksAppliedObject(object) => {
            format!("{gate} blocks {object:#}, which its own backend needs")
        }
        Pattern::BlocksLostObject => {
            format!("{gate} keeps out an object that its own backend needs to start")
        }
        Pattern::BlocksCapability(capability) => {
            format!("{gate} blocks {}, which its own backend needs", capability.noun())
        }
        Pattern::BlocksControlPlane => {
            format!("{gate} blocks {write}, without which its own pod cannot start")
        }
        Pattern::BlocksOwnEndpoints => format!("{gate} blocks its own endpoints"),
        Pattern::BlocksOldPod => {
            format!("{gate} blocks the deletion of its old pod, which its new pod waits for")
        }
        Pattern::BlocksOtherWorkload(id) => {
            format!("{gate} blocks {:#}, which its own backend needs", cluster[id].object.id)
        }
        Pattern::BlocksOwnPod => format!("{gate} blocks its own pod"),
    }
}
