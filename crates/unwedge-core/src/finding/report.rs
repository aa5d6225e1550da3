//! The whole result of a check.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Finding, Severity};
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
    /// How many workloads.
    pub workloads: usize,
    /// The profiles that matched.
    pub profiles: Vec<Text>,
    /// Objects that stand for manifests that were not checked.
    pub not_rendered: Vec<ObjectId>,
}

/// The whole result of a check.
#[derive(Clone, Debug)]
pub struct Report {
    /// The verdicts.
    pub scenarios: Vec<ScenarioVerdict>,
    /// The findings, errors first.
    pub findings: Vec<Finding>,
    /// What was looked at.
    pub checked: Checked,
    /// What was taken for granted.
    pub assumptions: Vec<String>,
    /// What would be different on another server.
    pub notes: Vec<String>,
}

impl Report {
    /// The gravest severity among the findings that nobody accepts.
    pub fn worst(&self) -> Option<Severity> {
        self.findings
            .iter()
            .filter(|finding| finding.accepted.is_none())
            .map(|finding| finding.severity)
            .max()
    }
}
