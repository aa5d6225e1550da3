//! Staging: bring an input up, take something away, and watch what comes back.

mod admission;
mod control;
mod evidence;
mod install;
mod loss;
mod missing;
mod nudge;
mod power;
mod provide;
mod reapply;
mod settle;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::SystemTime;

pub(crate) use admission::without_left_out;

use self::reapply::Reapplier;
use crate::audit::AuditLog;
use crate::input::Webhook;
use crate::{NotStaged, ObjectId, Outcome};

/// What came up in the control, and is therefore expected back.
#[derive(Clone, Default)]
pub(crate) struct Baseline {
    pub(crate) workloads: BTreeSet<ObjectId>,
    /// Each webhook, with the workloads that served it.
    pub(crate) webhooks: BTreeMap<Webhook, BTreeSet<ObjectId>>,
    /// The positions in the input of objects that the server does not take.
    rejected: BTreeSet<usize>,
    pub(crate) not_staged: Vec<NotStaged>,
    /// Whether a webhook or a policy is among that, so that a recovery proves nothing.
    pub(crate) lacks_admission: bool,
}

impl Baseline {
    /// The workloads that serve a webhook.
    pub(crate) fn backends(&self) -> BTreeSet<ObjectId> {
        self.webhooks.values().flatten().filter(|backend| self.workloads.contains(backend)).cloned().collect()
    }
}

/// One loss, from the moment of it until the verdict.
pub(crate) struct Trial {
    pub(crate) began: SystemTime,
    audit: AuditLog,
    reapplier: Reapplier,
    /// The namespace whose removal is awaited, in an uninstall.
    terminating: Option<String>,
    /// Whether a leader has quit because it could not renew its lease.
    leaders_have_quit: bool,
    pub(crate) outcome: Outcome,
}

impl Trial {
    pub(crate) fn begin(audit_log: PathBuf, lost: Option<ObjectId>) -> Self {
        Self {
            began: SystemTime::now(),
            audit: AuditLog::from_now(audit_log),
            reapplier: Reapplier::default(),
            terminating: None,
            leaders_have_quit: false,
            outcome: Outcome { lost, ..Outcome::default() },
        }
    }
}
