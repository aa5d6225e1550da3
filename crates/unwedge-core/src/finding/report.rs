//! The whole result of a check.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Extent, Finding, Severity};
use crate::model::ObjectId;
use crate::scenario::{Scenario, Verdict};
use crate::value::Text;

/// The verdict of one scenario.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScenarioVerdict {
    /// The scenario.
    pub name: Scenario,
    /// The worst verdict of its trials.
    pub verdict: Verdict,
    /// The webhooks whose backend stays down, fail-open ones too.
    pub webhooks_down: Vec<Text>,
    /// For an install that waits for something that people seed: its verdict once they have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub once_seeded: Option<Verdict>,
}

/// What was looked at.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Checked {
    /// The Kubernetes version modelled.
    pub kube_version: String,
    /// The platform modelled.
    pub platform: Option<Text>,
    /// How many objects.
    pub objects: usize,
    /// How many webhooks, with those that programs register.
    pub webhooks: usize,
    /// How many bindings of admission policies.
    pub policies: usize,
    /// How many rules of policy engines, other than those that only audit.
    pub rules: usize,
    /// How many workloads.
    pub workloads: usize,
    /// The profiles that matched.
    pub profiles: Vec<Text>,
    /// Objects that stand for manifests that were not checked.
    pub not_rendered: Vec<ObjectId>,
    /// The webhooks and rules of which it is not known what they decide.
    pub taken_to_allow: super::TakenToAllow,
    /// How much was read, and what the user left out.
    pub coverage: Extent,
}

/// The whole result of a check.
#[derive(Clone, Debug)]
pub struct Report {
    /// The verdicts.
    pub scenarios: Vec<ScenarioVerdict>,
    /// Whether each webhook serves right now, if the cluster is a live one.
    pub webhooks: Vec<crate::live::WebhookHealth>,
    /// The findings, errors first.
    pub findings: Vec<Finding>,
    /// What has to be up before what, if that was asked for.
    pub startup_order: Vec<crate::scenario::StartupStep>,
    /// What was looked at.
    pub checked: Checked,
    /// What was taken for granted.
    pub assumptions: Vec<String>,
    /// What would be different on another server.
    pub notes: Vec<String>,
}

/// How far a finding goes toward failing a run, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Gravity {
    /// Any other warning.
    Warning,
    /// A warning that leaves a verdict unknown which the exit status rests on.
    Unknown,
    /// An error.
    Error,
}

impl Gravity {
    /// That of a finding with these fields.
    pub fn of(severity: Severity, leaves_unknown: bool) -> Self {
        match severity {
            Severity::Error => Self::Error,
            Severity::Warning if leaves_unknown => Self::Unknown,
            Severity::Warning => Self::Warning,
        }
    }
}

impl Report {
    /// The gravest among the findings that nobody accepts.
    pub fn worst(&self) -> Option<Gravity> {
        let open = self.findings.iter().filter(|finding| finding.accepted.is_none());
        open.map(|finding| Gravity::of(finding.severity, finding.leaves_unknown)).max()
    }
}
