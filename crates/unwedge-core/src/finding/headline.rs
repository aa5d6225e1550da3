//! Gives a cause its finding id and its one sentence.

use super::{Kind, catalog, some_of};
use crate::admission::{Outcome, RejectionKind};
use crate::cluster::{Cluster, Gate};
use crate::recovery::{Block, Cause, CauseKind, Through, Write};
use crate::scenario::{Scenario, Trial};

/// When the trouble shows.
pub(super) fn occasion(trial: &Trial) -> String {
    match (trial.scenario, &trial.subject) {
        (Scenario::LostObject, Some(object)) => format!("once {object:#} is lost"),
        (Scenario::PodLoss, Some(workload)) => format!("once {workload:#} has lost its pods"),
        (scenario, _) => scenario.occasion().to_owned(),
    }
}

/// What the trouble is.
pub(super) fn trouble(cluster: &Cluster, trial: &Trial, cause: &Cause) -> (&'static Kind, String) {
    let block = cause.blocks.last();
    let gate = block.map(|block| cluster.gate_name(block.gate)).unwrap_or_default();
    let write = block.map(|block| block.request.summary()).unwrap_or_default();
    let is_install = matches!(trial.scenario, Scenario::Install | Scenario::Reinstall);
    match (cause.kind, &cause.through, block) {
        (CauseKind::BarePod(id), ..) => (
            catalog::BARE_POD,
            format!("nothing brings back {:#}, which a webhook needs", cluster.workloads[id].object.id),
        ),
        _ if trial.scenario == Scenario::Uninstall => {
            let by = if block.is_some() {
                format!("{gate} refuses {write}")
            } else {
                "an APIService no longer answers".to_owned()
            };
            let namespace = trial.subject.as_ref().map_or("", |namespace| &namespace.name);
            (
                catalog::UNINSTALL_STUCK,
                format!("Namespace {namespace} never finishes terminating, because {by}"),
            )
        }
        (CauseKind::Gone, ..) => (
            catalog::ORPHANED_CONFIGURATION,
            format!("{gate} refuses {write}, and has no backend that could come back"),
        ),
        (CauseKind::Refusal, _, Some(Block { outcome: Outcome::Rejected(rejection), .. }))
            if rejection.kind == RejectionKind::Error =>
        {
            (
                catalog::CONDITION_ERROR,
                format!("a CEL error in {gate} refuses {write}, even with every backend up"),
            )
        }
        (CauseKind::Refusal, ..) | (_, _, Some(Block { gate: Gate::Policy(_), .. })) => {
            (catalog::POLICY_REFUSES, format!("{gate} refuses {write}"))
        }
        (_, _, None) => {
            (catalog::INSTALL_DEADLOCK, "the installer waits for something that it applies only later".into())
        }
        (_, _, Some(Block { slow: true, .. })) => {
            (catalog::SLOW_DEADLOCK, format!("{write} times out on {gate}, although that fails open"))
        }
        _ if cause.backends.len() > 1 => {
            let names = cause.blocks.iter().map(|block| cluster.gate_name(block.gate));
            (catalog::WEBHOOK_CYCLE, format!("{} wait for each other", some_of(names)))
        }
        (_, Through::Certificate, _) => {
            (catalog::CERTIFICATE_DEADLOCK, format!("{gate} blocks the issuing of its own certificate"))
        }
        (_, Through::Object(object), _) if is_install => {
            (catalog::INSTALL_DEADLOCK, format!("{gate} blocks {object:#}, which its own backend needs"))
        }
        (_, Through::Object(_), _) => {
            (catalog::LOST_OBJECT, format!("{gate} keeps out an object that its own backend needs to start"))
        }
        (_, Through::Capability(capability), _) => (
            catalog::SYSTEM_DEADLOCK,
            format!("{gate} blocks {}, which its own backend needs", capability.noun()),
        ),
        (_, Through::ControlPlane, _) => (
            catalog::CONTROL_PLANE_DEADLOCK,
            format!("{gate} blocks {write}, without which its own pod cannot start"),
        ),
        (_, Through::OwnPod, Some(Block { write: Write::Endpoints(..), .. })) => {
            (catalog::SELF_DEADLOCK, format!("{gate} blocks its own endpoints"))
        }
        (_, Through::OwnPod, _) => (catalog::SELF_DEADLOCK, format!("{gate} blocks its own pod")),
    }
}
