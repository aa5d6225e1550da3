//! Compares the analysis with a real control plane on random rollouts, drains and deletions of a namespace.
//! `docs/drill.md` has the long run.

mod control_plane;

use std::fs;
use std::path::Path;

use control_plane::{binaries, records, seeds_from, setting, tally, unwedge};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use unwedge_lab::Binaries;
use unwedge_lab::random::RandomDisruption;

const FIRST_SEED: u64 = 0;
const SERIES: &str = "1.34";

/// Writes the manifests into `folder`, and returns the arguments with which `check` is run there.
fn write_down(disruption: &RandomDisruption, folder: &Path) -> String {
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("input.yaml"), disruption.cluster.manifest()).unwrap();
    let mut arguments =
        format!("input.yaml --scenario {} --kube-version {SERIES} --platform none", disruption.scenario);
    if let Some(previous) = disruption.cluster.previous_manifest() {
        fs::write(folder.join("before.yaml"), previous).unwrap();
        arguments += " --from before.yaml";
    }
    if let Some(lost) = &disruption.lose {
        arguments += &format!(" --lose {lost}");
    }
    fs::write(folder.join("args"), format!("{arguments}\n")).unwrap();
    arguments
}

/// The verdict of `check`, or its complaint if it gives none.
fn predict(folder: &Path, arguments: &str) -> Value {
    let output = unwedge()
        .current_dir(folder)
        .args(["check", "-o", "json"])
        .args(arguments.split(' '))
        .output()
        .unwrap();
    match serde_json::from_slice::<Value>(&output.stdout) {
        Ok(mut report) => report["scenarios"][0]["verdict"].take(),
        Err(_) => String::from_utf8_lossy(&output.stderr).trim().into(),
    }
}

/// The outcome of a seed, and how the two sides differ on it, if they do.
async fn compare(seed: u64, binaries: &Binaries) -> (String, Option<String>) {
    let (disruption, folder) =
        (RandomDisruption::generate(seed), records().join(format!("disruption-{seed}")));
    let arguments = write_down(&disruption, &folder);
    let reuse = setting("UNWEDGE_REUSE_DRILLS", 0) == 1;
    let real = disruption.witness(binaries, &folder.join("drill.json"), reuse).await.unwrap();
    let (verdict, predicted, not_staged) =
        (json!(real.verdict), predict(&folder, &arguments), &real.details["notStaged"]);
    let difference = if *not_staged != json!([]) {
        Some(format!("it did not run whole: {not_staged}"))
    } else {
        (predicted != verdict).then(|| format!("drill {verdict}, check {predicted}"))
    };
    let place = format!("in {}, check {arguments}", folder.display());
    (format!("{} {verdict}", disruption.scenario), difference.map(|how| format!("{place}: {how}")))
}

#[tokio::test(flavor = "multi_thread")]
async fn random_rollouts_drains_and_deletions_end_as_predicted() {
    let binaries = binaries(SERIES);
    let seeds = seeds_from(FIRST_SEED).take(setting("UNWEDGE_CLUSTERS", 8) as usize);
    let at_once = setting("UNWEDGE_DRILLS_AT_ONCE", 2) as usize;
    let results = stream::iter(seeds).map(|seed| compare(seed, &binaries)).buffer_unordered(at_once);
    tally(&results.collect::<Vec<_>>().await);
}
