//! What `drill -o json` prints.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use unwedge_core::finding::Checked;
use unwedge_report::{FindingView, SCHEMA_VERSION, View};

use super::outcome::Compared;

/// The result of a drill.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DrillView<'a> {
    /// 1.
    schema_version: u32,
    /// What each scenario showed.
    scenarios: &'a [Compared],
    /// The findings that the drill confirms or adds, and that nobody accepts.
    findings: &'a [FindingView<'a>],
    /// Those that a user accepts.
    accepted: &'a [FindingView<'a>],
    /// What was looked at.
    checked: &'a Checked,
    /// The version of the API server that ran, such as 1.34.3.
    kube_version: &'a str,
    /// With --keep, the kubeconfig of the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    kubeconfig: Option<&'a Path>,
}

impl<'a> DrillView<'a> {
    pub(super) fn new(
        scenarios: &'a [Compared],
        view: &'a View<'a>,
        kube_version: &'a str,
        kubeconfig: Option<&'a Path>,
    ) -> Self {
        let View { findings, accepted, checked, .. } = view;
        Self {
            schema_version: SCHEMA_VERSION,
            scenarios,
            findings,
            accepted,
            checked,
            kube_version,
            kubeconfig,
        }
    }
}
