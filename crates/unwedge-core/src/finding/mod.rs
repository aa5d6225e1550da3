//! The analysis in words. A finding is data: nothing here prints, and nothing here tries a scenario.

pub(crate) mod accept;
mod advice;
mod allowing;
pub(crate) mod backends;
mod basis;
mod budget;
pub mod catalog;
mod cause;
pub(crate) mod coverage;
pub(crate) mod deadlock;
mod headline;
mod labels;
pub(crate) mod live;
pub(crate) mod misnamed;
mod pattern;
pub(crate) mod platform;
pub(crate) mod refused;
pub(crate) mod registrar;
pub(crate) mod release;
mod report;
pub(crate) mod retry;
pub(crate) mod scope;
mod shortage;
pub(crate) mod system;
pub(crate) mod unused;
mod waits;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Serialize;

pub use accept::{ACCEPT_ANNOTATION, Acceptance};
pub(crate) use advice::Trouble;
pub use allowing::{TakenToAllow, UnevaluatedRule};
pub use catalog::Kind;
pub use coverage::{Coverage, Extent, Reason, Tally, Unread};
pub use live::{JOURNAL_ANNOTATION, RESCUE_MARK};
pub use report::{Checked, Gravity, Report, ScenarioVerdict};

use crate::cluster::{BasisKind, GateName};
use crate::model::{ObjectId, Site};
use crate::scenario::Scenario;
use crate::value::Text;
use crate::wording::{Link, some_of};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth a look.
    Warning,
    /// A real control plane would confirm it.
    Error,
}

/// A field, and what to say about it.
#[derive(Clone, Debug)]
pub struct Label {
    /// The field.
    pub site: Site,
    /// The words beside it.
    pub text: String,
}

/// Findings that would read the same but for one object. People are shown them as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Group {
    /// Those whose cause is like the one with this number.
    Causes(usize),
    /// Those about a Namespace that is applied too late.
    LateNamespaces,
    /// Those about a CustomResourceDefinition that is.
    LateDefinitions,
    /// Those about an object that people have to put into an empty cluster.
    Seeds,
}

/// One root cause, however many scenarios and webhooks it shows in.
#[derive(Clone, Debug)]
pub struct Finding {
    /// Its kind.
    pub kind: &'static Kind,
    /// How much it matters.
    pub severity: Severity,
    /// One sentence.
    pub message: String,
    /// The webhook most at fault.
    pub webhook: Option<Text>,
    /// Every webhook involved. An acceptance or a baseline has to cover them all.
    pub webhooks: Vec<Text>,
    /// Where to look, most important first.
    pub labels: Vec<Label>,
    /// The way from a backend to what blocks it.
    pub chain: Vec<Link>,
    /// Whether the chain ends where it began.
    pub is_cycle: bool,
    /// The scenarios that it shows in.
    pub scenarios: Vec<Scenario>,
    /// The workloads that would get no new pod.
    pub stuck: Vec<ObjectId>,
    /// All the objects that a gate refuses by itself. A baseline has to cover them all.
    pub refused: Vec<ObjectId>,
    /// The findings that it is shown with.
    pub group: Option<Group>,
    /// The object that sets it apart from those.
    pub subject: Option<ObjectId>,
    /// The object that its fingerprint is made with, if not that of its first label.
    pub known_by: Option<ObjectId>,
    /// The weakest claim that it rests on.
    pub basis: BasisKind,
    /// The profiles that it rests on.
    pub profiles: Vec<Text>,
    /// Anything else worth knowing.
    pub notes: Vec<String>,
    /// What to do.
    pub fix: Option<String>,
    /// The reason for which a user accepts it.
    pub accepted: Option<String>,
    /// Whether it leaves `cold-start`, `pod-loss` or a scenario named by `--scenario` unknown.
    pub leaves_unknown: bool,
    /// Whether its chain runs through containers, networks or machines, which a control plane alone does not have.
    pub needs_real_nodes: bool,
    /// What was not read, if that is what it is about.
    pub unread: Vec<Unread>,
    /// All the webhooks and policies involved.
    pub(crate) gates: IndexSet<GateName>,
    /// Those of them that are on its chain.
    gates_on_chain: IndexSet<GateName>,
}

impl Finding {
    /// A finding with nothing but its message.
    pub fn new(kind: &'static Kind, severity: Severity, message: impl Into<String>) -> Self {
        Self {
            kind,
            severity,
            message: message.into(),
            webhook: None,
            webhooks: Vec::new(),
            labels: Vec::new(),
            chain: Vec::new(),
            is_cycle: false,
            scenarios: Vec::new(),
            stuck: Vec::new(),
            refused: Vec::new(),
            group: None,
            subject: None,
            known_by: None,
            basis: kind.basis,
            profiles: Vec::new(),
            notes: Vec::new(),
            fix: None,
            accepted: None,
            leaves_unknown: false,
            needs_real_nodes: false,
            unread: Vec::new(),
            gates: IndexSet::new(),
            gates_on_chain: IndexSet::new(),
        }
    }

    /// A warning with nothing but its message.
    pub fn warning(kind: &'static Kind, message: impl Into<String>) -> Self {
        Self::new(kind, Severity::Warning, message)
    }

    /// Points at a field.
    #[must_use]
    pub fn at(mut self, site: Site, text: impl Into<String>) -> Self {
        self.labels.push(Label { site, text: text.into() });
        self
    }

    /// Names the webhook.
    #[must_use]
    pub fn about(self, webhook: &Text) -> Self {
        Self { webhook: Some(webhook.clone()), ..self }
    }

    /// Adds a note.
    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Marks it as leaving a verdict unknown that the exit status rests on.
    #[must_use]
    pub fn leaving_unknown(self) -> Self {
        Self { leaves_unknown: true, ..self }
    }

    /// Says what to do.
    #[must_use]
    pub fn advise(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}
