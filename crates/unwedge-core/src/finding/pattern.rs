//! Sorts a certain cause into a pattern, which decides its finding id.

use super::{Kind, catalog};
use crate::admission::{Outcome, RejectionKind};
use crate::cluster::{BackendId, Cluster, DependencyId, Gate, Need, WorkloadId};
use crate::graph::{Block, Cause, CauseKind, Needed};
use crate::model::ObjectId;
use crate::needs::Fact;
use crate::profile::Capability;
use crate::scenario::Scenario;
use crate::wording::order;
use crate::wording::withheld::{Why, Withheld};
use crate::write::Write;

/// What a reader would call a cause. Where a variant speaks of a gate, that is the last one on the way.
#[derive(Clone, Copy)]
pub(super) enum Pattern<'a> {
    /// The installer makes this refused write only once.
    Abandoned(&'a Block),
    BarePod(WorkloadId),
    Unmet(DependencyId),
    Unreachable(BackendId),
    Untrusted(BackendId),
    NamespaceStuck,
    /// A backend is gone, and no write waits for it.
    BackendGone,
    /// A gate whose backend is gone refuses a write.
    OrphanedGate,
    ConditionError,
    PolicyRefuses,
    BackendDenies,
    UndefinedKind {
        object: &'a ObjectId,
        definition: &'a ObjectId,
    },
    MissingDependency(&'a ObjectId),
    ReleaseOrder,
    WaveOrder,
    Withheld(Withheld<'a>),
    ObjectNeedsItself(&'a ObjectId),
    WorkloadCycle,
    Timeout,
    WebhookCycle,
    BlocksCertificate,
    /// A gate blocks an object that the installer applies.
    BlocksAppliedObject(&'a ObjectId),
    BlocksLostObject,
    BlocksCapability(Capability),
    BlocksControlPlane,
    BlocksOwnEndpoints,
    BlocksOldPod,
    BlocksOtherWorkload(WorkloadId),
    BlocksOwnPod,
}

impl<'a> Pattern<'a> {
    pub fn of(cluster: &'a Cluster, scenario: Scenario, cause: &'a Cause) -> Self {
        match (cause.kind, cause.blocks.last()) {
            (CauseKind::Abandoned, Some(block)) => Self::Abandoned(block),
            (CauseKind::BarePod(id), _) => Self::BarePod(id),
            (CauseKind::Unmet(id), _) => Self::Unmet(id),
            (CauseKind::Unreachable(id), _) => Self::Unreachable(id),
            (CauseKind::Untrusted(id), _) => Self::Untrusted(id),
            _ if let Some(withheld) = Withheld::in_cause(cluster, cause) => Self::Withheld(withheld),
            _ if let Some(id) = order::missing_dependency(cluster, cause) => Self::MissingDependency(id),
            _ if scenario == Scenario::Uninstall => Self::NamespaceStuck,
            (CauseKind::Gone, None) => Self::BackendGone,
            (CauseKind::Gone, Some(_)) => Self::OrphanedGate,
            (CauseKind::Refusal, Some(Block { outcome: Outcome::Rejected(rejection), .. }))
                if rejection.kind == RejectionKind::Error =>
            {
                Self::ConditionError
            }
            (_, Some(Block { gate: Gate::Rule(_), .. })) => Self::BackendDenies,
            (CauseKind::Refusal, _) | (_, Some(Block { gate: Gate::Policy(_), .. })) => Self::PolicyRefuses,
            (_, None) => Self::without_gate(cluster, cause),
            (_, Some(block)) => Self::with_gate(cluster, scenario, cause, block),
        }
    }

    fn without_gate(cluster: &'a Cluster, cause: &'a Cause) -> Self {
        match &cause.needed {
            _ if let Some((object, definition)) = order::undefined(cluster, cause) => {
                Self::UndefinedKind { object, definition }
            }
            _ if order::is_about_order(cluster, cause) => Self::ReleaseOrder,
            _ if cause.way.iter().any(|step| step.fact == Fact::Wave) => Self::WaveOrder,
            Needed::Object(object) if cause.workloads.is_empty() => Self::ObjectNeedsItself(object),
            _ => Self::WorkloadCycle,
        }
    }

    fn with_gate(cluster: &Cluster, scenario: Scenario, cause: &'a Cause, block: &Block) -> Self {
        let is_install = matches!(scenario, Scenario::Install | Scenario::Reinstall | Scenario::Upgrade);
        match (&cause.needed, &block.write) {
            _ if block.is_slow => Self::Timeout,
            _ if cause.backends.len() > 1 => Self::WebhookCycle,
            (Needed::Certificate, _) => Self::BlocksCertificate,
            (Needed::Object(object), _) if is_install => Self::BlocksAppliedObject(object),
            (Needed::Object(_), _) => Self::BlocksLostObject,
            (Needed::Capability(capability), _) => Self::BlocksCapability(*capability),
            (Needed::ControlPlane, _) => Self::BlocksControlPlane,
            (Needed::OwnPod, Write::Endpoints(..)) => Self::BlocksOwnEndpoints,
            (Needed::OwnPod, _) if cause.way.iter().any(|step| matches!(step.fact, Fact::Removed(_))) => {
                Self::BlocksOldPod
            }
            (Needed::OwnPod, Write::Pod(id, _)) if is_another(cluster, cause, *id) => {
                Self::BlocksOtherWorkload(*id)
            }
            (Needed::OwnPod, _) => Self::BlocksOwnPod,
        }
    }

    /// The kind of finding, and so its id.
    pub fn kind(self, cluster: &Cluster, scenario: Scenario) -> &'static Kind {
        match self {
            _ if scenario == Scenario::Now => catalog::WEDGED,
            Self::OrphanedGate if scenario != Scenario::Upgrade => catalog::ORPHANED_CONFIGURATION,
            Self::Withheld(Withheld { why: Why::DeletedHook, .. }) => catalog::DELETED_HOOK,
            Self::Abandoned(_)
            | Self::Withheld(_)
            | Self::BackendGone
            | Self::OrphanedGate
            | Self::UndefinedKind { .. }
            | Self::MissingDependency(_)
            | Self::ReleaseOrder
            | Self::WaveOrder
            | Self::BlocksAppliedObject(_) => match scenario {
                Scenario::Upgrade => catalog::UPGRADE_DEADLOCK,
                _ => catalog::INSTALL_DEADLOCK,
            },
            Self::BarePod(_) => catalog::BARE_POD,
            Self::Unmet(id) => match cluster[id].need {
                Need::Permission(_) => catalog::POD_REFUSED,
                Need::Mending(_) => catalog::CANNOT_START,
                Need::Ending { .. } => catalog::JOB_NEVER_ENDS,
                Need::Peers(_) => catalog::PEERS_WAIT,
                Need::UnknownName { .. } => catalog::NAME_UNRESOLVED,
                _ => catalog::UNSCHEDULABLE,
            },
            Self::Unreachable(_) => catalog::WEBHOOK_UNREACHABLE,
            Self::Untrusted(_) => catalog::UNTRUSTED_BACKEND,
            Self::NamespaceStuck => catalog::UNINSTALL_STUCK,
            Self::ConditionError => catalog::CONDITION_ERROR,
            Self::PolicyRefuses => catalog::POLICY_REFUSES,
            Self::BackendDenies => catalog::BACKEND_DENIES,
            Self::ObjectNeedsItself(_) | Self::WorkloadCycle => catalog::STARTUP_CYCLE,
            Self::Timeout => catalog::SLOW_DEADLOCK,
            Self::WebhookCycle => catalog::WEBHOOK_CYCLE,
            Self::BlocksCertificate => catalog::CERTIFICATE_DEADLOCK,
            Self::BlocksLostObject => catalog::LOST_OBJECT,
            Self::BlocksCapability(_) => catalog::SYSTEM_DEADLOCK,
            Self::BlocksControlPlane => catalog::CONTROL_PLANE_DEADLOCK,
            Self::BlocksOwnEndpoints
            | Self::BlocksOldPod
            | Self::BlocksOtherWorkload(_)
            | Self::BlocksOwnPod => catalog::SELF_DEADLOCK,
        }
    }
}

/// Whether `workload` is none of the backends on the way, in this version or the one before.
fn is_another(cluster: &Cluster, cause: &Cause, workload: WorkloadId) -> bool {
    let mut own = cause.backends.iter().flat_map(|backend| &cluster[*backend].workloads);
    own.all(|id| cluster[*id].object.id != cluster[workload].object.id)
}
