//! Staging: bring an input up, take something away or change it, and watch what comes back.

mod admission;
mod baseline;
mod control;
mod drain;
mod engines;
mod evidence;
mod finalizers;
mod history;
mod hold;
mod install;
mod installer;
mod loss;
mod missing;
mod nudge;
mod power;
mod provide;
mod reapply;
mod release;
mod rest;
mod settle;
mod standing;
mod steer;
mod unfinished;
mod upgrade;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::SystemTime;

pub(crate) use admission::without_left_out;
pub(crate) use baseline::Baseline;

use self::drain::Drain;
use self::finalizers::Finalizer;
use self::history::History;
use self::installer::Installation;
use self::reapply::Reapplier;
use crate::audit::AuditLog;
use crate::{ObjectId, Outcome, Verdict};

/// One loss or change, from the moment of it until the verdict.
pub(crate) struct Trial {
    pub(crate) began: SystemTime,
    audit: AuditLog,
    history: History,
    reapplier: Reapplier,
    /// Makes what an upgrade's pods need and no input holds, once its namespace exists.
    provider: Reapplier,
    installation: Installation,
    drain: Option<Drain>,
    /// The namespace whose removal is awaited, in an uninstall.
    terminating: Option<String>,
    /// Those in that namespace for which the lab plays the controller.
    finalizers: Vec<Finalizer>,
    /// The workloads whose new pods have been sent away from their volume.
    steered: BTreeSet<ObjectId>,
    /// Whether a leader has quit because it could not renew its lease.
    leaders_have_quit: bool,
    /// Whether a write has failed in a way on which `kubectl apply` or `kubectl drain` gives up.
    needs_retry: bool,
    has_real_installer: bool,
    /// The verdict, if a real installer has not come to a good end.
    verdict: Option<Verdict>,
    pub(crate) outcome: Outcome,
}

impl Trial {
    pub(crate) fn begin(audit_log: PathBuf, lost: Option<ObjectId>) -> Self {
        Self {
            began: SystemTime::now(),
            audit: AuditLog::from_now(audit_log),
            history: History::default(),
            reapplier: Reapplier::default(),
            provider: Reapplier::default(),
            installation: Installation::default(),
            drain: None,
            terminating: None,
            finalizers: Vec::new(),
            steered: BTreeSet::new(),
            leaders_have_quit: false,
            needs_retry: false,
            has_real_installer: false,
            verdict: None,
            outcome: Outcome { lost, ..Outcome::default() },
        }
    }

    /// Whether this can hang although admission refuses nothing: a drain, an upgrade, or a real installer's work.
    fn can_hang(&self) -> bool {
        self.drain.is_some() || self.outcome.race.is_some() || self.has_real_installer
    }
}
