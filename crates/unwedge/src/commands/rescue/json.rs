//! What `rescue -o json` prints: the record of one run.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;
use unwedge_cluster::journal::{self, Holder};
use unwedge_cluster::rescue::{Exemption, Outcome};
use unwedge_cluster::{Api, View, timestamp};
use unwedge_core::live::{Serving, WebhookHealth};
use unwedge_core::model::ObjectId;
use unwedge_report::SCHEMA_VERSION;

use crate::output::Status;

/// What a rescue found, and what it did.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RescueView {
    /// 1.
    schema_version: u32,
    /// The API server, and its context.
    server: String,
    /// When the run began, by the server's clock, in RFC 3339.
    started: String,
    /// How it ended.
    result: Conclusion,
    /// Why it failed.
    error: Option<String>,
    /// The permissions that the user lacks.
    pub(super) missing_permissions: Vec<String>,
    /// The chain of each deadlock.
    pub(super) deadlocks: Vec<Vec<String>>,
    /// The chain of each one that no webhook or policy has a part in, and that no exemption ends.
    pub(super) other_causes: Vec<Vec<String>>,
    /// The workloads that admission refuses, and that were not exempted because recovery does not need them.
    pub(super) refused: Vec<ObjectId>,
    /// The temporary exemptions that were proposed.
    pub(super) plan: Vec<ExemptionView>,
    /// Those that were made.
    exemptions: Vec<ExemptionView>,
    /// Who made them, and until when they were to stay at most.
    holder: Option<HolderView>,
    /// For how many seconds they were in place.
    seconds: f64,
    /// The objects that were put back.
    restored: Vec<ObjectId>,
    /// What stays loosened because its owner has meanwhile set the same value.
    adopted: Vec<String>,
    /// Objects made meanwhile that a loosened webhook or policy may not have seen.
    unchecked: Vec<ObjectId>,
    /// The exemptions of other runs, as the run last saw them.
    held_by_others: Vec<HeldView>,
    /// The backups of removed configurations.
    pub(super) backups: Vec<PathBuf>,
    /// Whether each webhook serves, as the run last saw it.
    pub(super) webhooks: Vec<WebhookHealth>,
}

/// How a rescue ended.
#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Conclusion {
    /// There is no deadlock, and no sign that a webhook refuses writes.
    Healthy,
    /// There is no deadlock, or none any more, but a webhook refuses writes.
    Failing,
    /// The cluster is stuck, but admission is not the cause.
    NotAdmission,
    /// Too little could be read or tried to tell.
    Unknown,
    /// All is well, but another run's exemption is in place.
    Loosened,
    /// A plan was shown, and nothing was changed.
    Planned,
    /// The deadlock is over, and everything was put back.
    Recovered,
    /// The webhooks of `--open` fail open anyway.
    AlreadyOpen,
    /// They were opened, and that has ended.
    Closed,
    /// An orphaned configuration was deleted.
    Removed,
    /// The time ran out before the cluster had recovered.
    TimedOut,
    /// A signal came before the cluster had recovered.
    Interrupted,
    /// See `error`.
    #[default]
    Failed,
}

/// One loosening of one object.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ExemptionView {
    /// A webhook configuration, a policy, or a policy's binding.
    object: ObjectId,
    /// What is done to it.
    summary: String,
    /// What is not enforced meanwhile.
    gives_up: String,
}

/// Who holds an exemption.
#[derive(Serialize, JsonSchema)]
struct HolderView {
    /// The user, as the server knows them.
    user: String,
    /// The command that they ran.
    command: &'static str,
    /// When it ends at the latest, in RFC 3339.
    until: String,
}

/// Another run's exemption.
#[derive(Serialize, JsonSchema)]
struct HeldView {
    /// The object that it loosens.
    object: ObjectId,
    #[serde(flatten)]
    holder: HolderView,
}

impl From<&Exemption> for ExemptionView {
    fn from(exemption: &Exemption) -> Self {
        Self {
            object: exemption.object.id.clone(),
            summary: exemption.summary.clone(),
            gives_up: exemption.gives_up.clone(),
        }
    }
}

impl From<&Holder> for HolderView {
    fn from(holder: &Holder) -> Self {
        Self { user: holder.user.clone(), command: holder.by.command(), until: holder.until.clone() }
    }
}

impl Conclusion {
    pub(super) fn without_deadlock(webhooks: &[WebhookHealth], is_whole: bool, has_leftover: bool) -> Self {
        if webhooks.iter().any(WebhookHealth::refuses_writes) {
            Self::Failing
        } else if !is_whole || webhooks.iter().any(|it| it.fails_closed && it.serving == Serving::Unknown) {
            Self::Unknown
        } else if has_leftover {
            Self::Loosened
        } else {
            Self::Healthy
        }
    }

    pub(super) fn status(self) -> Status {
        match self {
            Self::Healthy | Self::Recovered | Self::AlreadyOpen | Self::Closed | Self::Removed => {
                Status::Clean
            }
            Self::Failing | Self::NotAdmission | Self::Unknown | Self::Loosened | Self::Planned => {
                Status::Findings
            }
            Self::TimedOut | Self::Interrupted | Self::Failed => Status::Incomplete,
        }
    }
}

impl RescueView {
    pub(super) fn new(api: &Api, view: &View) -> Self {
        let forbidden = view.observed().forbidden();
        let held = journal::holders(&view.input.objects)
            .map(|(object, holder)| HeldView { object: object.clone(), holder: (&holder).into() });
        Self {
            schema_version: SCHEMA_VERSION,
            server: api.server().into(),
            started: timestamp(api.now()),
            missing_permissions: forbidden.map(|resource| format!("`list` on {resource}")).collect(),
            held_by_others: held.collect(),
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, outcome: &Outcome) {
        let restoration = &outcome.restoration;
        self.exemptions = outcome.exemptions.iter().map(Into::into).collect();
        self.holder = Some((&outcome.holder).into());
        self.seconds = outcome.open_for.as_secs_f64();
        self.restored.clone_from(&restoration.restored);
        self.adopted.clone_from(&restoration.adopted);
        self.unchecked.clone_from(&outcome.unchecked);
        self.held_by_others.retain(|held| !restoration.restored.contains(&held.object));
        self.held_by_others.extend(
            restoration
                .held
                .iter()
                .map(|(object, holder)| HeldView { object: object.clone(), holder: holder.into() }),
        );
        self.webhooks = outcome.view.health();
    }

    pub(super) fn concluded(self, conclusion: &anyhow::Result<Conclusion>) -> Self {
        let error = conclusion.as_ref().err().map(|error| format!("{error:#}"));
        Self { result: conclusion.as_ref().copied().unwrap_or_default(), error, ..self }
    }
}
