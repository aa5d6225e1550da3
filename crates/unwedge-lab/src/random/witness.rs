//! The drill of a random cluster, kept on disk so that a changed prediction can be compared again.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{RandomCluster, RandomDisruption, RandomRelease};
use crate::error::{Error, Result};
use crate::{Binaries, Drill, Input, Scenario, Verdict};

/// What a control plane did with a random cluster.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Witnessed {
    /// The worst outcome.
    pub verdict: Verdict,
    /// The webhooks that stayed down.
    pub webhooks_down: BTreeSet<String>,
    /// Timelines, refused writes and what was not staged, for whoever has to find out why.
    pub details: Value,
    /// The scenario, the server's version and the manifests.
    staged: [String; 3],
}

impl RandomCluster {
    /// Drills the cluster and writes the result to `record`. With `reuse`, a record of the very same
    /// drill stands in for a new one.
    pub async fn witness(
        &self,
        binaries: &Binaries,
        scenario: Scenario,
        record: &Path,
        reuse: bool,
    ) -> Result<Witnessed> {
        let manifests = self.previous_manifest().unwrap_or_default() + &self.manifest();
        witness(Drill::new(scenario), binaries, (&self.input(), manifests), record, reuse).await
    }
}

impl RandomDisruption {
    /// As [`RandomCluster::witness`]. What runs before a rollout has its control, and what replaces it needs none.
    pub async fn witness(&self, binaries: &Binaries, record: &Path, reuse: bool) -> Result<Witnessed> {
        let drill = Drill { lose: self.lose.clone(), trusts_input: true, ..Drill::new(self.scenario) };
        let cluster = &self.cluster;
        let text = format!(
            "{:?}{}{}",
            self.lose,
            cluster.previous_manifest().unwrap_or_default(),
            cluster.manifest()
        );
        witness(drill, binaries, (&cluster.input(), text), record, reuse).await
    }
}

impl RandomRelease {
    /// As [`RandomCluster::witness`], with the real installer.
    pub async fn witness(&self, binaries: &Binaries, record: &Path, reuse: bool) -> Result<Witnessed> {
        let scenario = if self.previous.is_some() { Scenario::Upgrade } else { Scenario::Install };
        let drill = Drill { trusts_input: true, ..Drill::new(scenario) };
        witness(drill, binaries, (&self.input(), format!("{self:?}")), record, reuse).await
    }
}

/// The input comes with a text that tells it from any other.
async fn witness(
    drill: Drill,
    binaries: &Binaries,
    (input, text): (&Input, String),
    record: &Path,
    reuse: bool,
) -> Result<Witnessed> {
    let staged = [drill.scenario.name().into(), binaries.version().into(), text];
    let earlier =
        std::fs::read(record).ok().and_then(|bytes| serde_json::from_slice::<Witnessed>(&bytes).ok());
    if let Some(earlier) = earlier.filter(|earlier| reuse && earlier.staged == staged) {
        return Ok(earlier);
    }
    let (report, _) = drill.run(binaries, input).await?;
    let witnessed = Witnessed {
        verdict: report.verdict,
        webhooks_down: report.webhooks_down().into_iter().map(String::from).collect(),
        details: serde_json::json!({"notStaged": report.not_staged, "outcomes": report.outcomes}),
        staged,
    };
    let written = serde_json::to_vec_pretty(&witnessed)
        .map_err(Into::into)
        .and_then(|json| std::fs::write(record, json));
    written.map_err(Error::io(format!("write {}", record.display())))?;
    Ok(witnessed)
}
