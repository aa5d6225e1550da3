//! Compares the analysis with a real control plane on random inputs. `docs/drill.md` has the long run.

mod control_plane;

use std::fs;
use std::path::PathBuf;

use control_plane::{
    binaries, drill_repaired, json_values, predict, records, seeds_from, setting, side_by_side, sorted,
    tally, unwedge,
};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use unwedge_lab::random::{MatchingRound, Observed, RandomCluster};
use unwedge_lab::{Binaries, Lab, Options, Scenario};

const FIRST_RESTART_SEED: u64 = 0;
const FIRST_OTHER_SEED: u64 = 100;
const FIRST_CHANGE_SEED: u64 = 200;
const FIRST_MACHINERY_SEED: u64 = 300;
const FIRST_REPAIR_SEED: u64 = 1000;

type Generator = fn(u64, Scenario, u32) -> RandomCluster;

/// A seed's cluster, written down for the command line.
struct Sample {
    scenario: Scenario,
    binaries: Binaries,
    cluster: RandomCluster,
    manifest: PathBuf,
    flags: Vec<String>,
}

impl Sample {
    fn new(seed: u64, scenarios: &[Scenario], generate: Generator) -> Self {
        let scenario = scenarios[seed as usize % scenarios.len()];
        // One cluster in eleven runs on the oldest server.
        let series = if seed % 11 == 10 { "1.20" } else { "1.34" };
        let binaries = binaries(series);
        let cluster = generate(seed, scenario, binaries.minor());
        let manifest = records().join(format!("{seed}.yaml"));
        fs::write(&manifest, cluster.manifest()).unwrap();
        let mut flags = ["--scenario", scenario.name(), "--kube-version", series].map(String::from).to_vec();
        if let Some(previous) = cluster.previous_manifest() {
            let path = records().join(format!("{seed}-before.yaml"));
            fs::write(&path, previous).unwrap();
            flags.extend(["--from".into(), path.display().to_string()]);
        }
        Self { scenario, binaries, cluster, manifest, flags }
    }

    fn arguments(&self) -> String {
        format!("{} {}", self.manifest.display(), self.flags.join(" "))
    }
}

/// Drills each seed's cluster, prints the tally, and fails on any disagreement.
async fn compare_clusters(first_seed: u64, usual_count: u64, scenarios: &[Scenario], generate: Generator) {
    let compare = |seed: u64| async move {
        let sample = Sample::new(seed, scenarios, generate);
        let (record, reuse) =
            (sample.manifest.with_extension("json"), setting("UNWEDGE_REUSE_DRILLS", 0) == 1);
        let real = sample.cluster.witness(&sample.binaries, sample.scenario, &record, reuse).await.unwrap();
        let predicted = predict(&sample.manifest, &sample.flags);
        let (verdict, down) = (json!(real.verdict), json!(real.webhooks_down));
        let agrees = predicted["verdict"] == verdict && sorted(&predicted["webhooksDown"]) == sorted(&down);
        let disagreement =
            (!agrees).then(|| format!("{}: drill {verdict} {down}, check {predicted}", sample.arguments()));
        (format!("{} {verdict}", sample.scenario), disagreement)
    };
    let seeds = seeds_from(first_seed).take(setting("UNWEDGE_CLUSTERS", usual_count) as usize);
    let at_once = setting("UNWEDGE_DRILLS_AT_ONCE", 2) as usize;
    let results: Vec<_> = stream::iter(seeds).map(compare).buffer_unordered(at_once).collect().await;
    tally(&results);
}

#[tokio::test(flavor = "multi_thread")]
async fn random_clusters_restart_as_predicted() {
    let scenarios = [Scenario::ColdStart, Scenario::ColdStart, Scenario::PodLoss];
    compare_clusters(FIRST_RESTART_SEED, 3, &scenarios, RandomCluster::generate).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn random_clusters_meet_the_other_scenarios_as_predicted() {
    use Scenario::{Install, LostObject, Reinstall, Slow, Uninstall};
    compare_clusters(
        FIRST_OTHER_SEED,
        5,
        &[LostObject, Install, Reinstall, Uninstall, Slow],
        RandomCluster::generate,
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn random_clusters_are_drained_and_upgraded_as_predicted() {
    compare_clusters(FIRST_CHANGE_SEED, 4, &[Scenario::Drain, Scenario::Upgrade], RandomCluster::generate)
        .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn random_nodes_quotas_and_volumes_hold_pods_up_as_predicted() {
    compare_clusters(
        FIRST_MACHINERY_SEED,
        4,
        &[Scenario::ColdStart, Scenario::Install],
        RandomCluster::with_machinery,
    )
    .await;
}

/// Nothing if the drill sees the repaired cluster recover or `fix` rightly declines, or else what went wrong.
fn failed_repair(sample: &Sample) -> Option<String> {
    let seen = drill_repaired(std::slice::from_ref(&sample.manifest), &sample.flags);
    let result = format!("{}: {seen}", sample.arguments());
    println!("{result}");
    // A policy or condition that refuses a bystander is not exempted, and `fix` says so.
    let is_declined = seen.contains("an exemption would open a hole");
    (seen != "recovers" && !is_declined).then_some(result)
}

#[test]
fn repaired_random_deadlocks_recover() {
    let samples =
        seeds_from(FIRST_REPAIR_SEED).map(|seed| Sample::new(seed, &Scenario::ALL, RandomCluster::generate));
    let deadlocks =
        samples.filter(|sample| predict(&sample.manifest, &sample.flags)["verdict"] == "deadlock");
    let deadlocks: Vec<_> = deadlocks.take(setting("UNWEDGE_REPAIRS", 2) as usize).collect();
    let failures = side_by_side(&deadlocks, failed_repair);
    println!("{} deadlocks, {} failed repairs", deadlocks.len(), failures.len());
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// `explain` does not convert objects, so a condition on one in another API version is beyond it.
fn is_undecided(webhook: &Value) -> bool {
    webhook["outcome"] == "unknown"
}

/// For each decision that the server's answer shows, nothing if `explain` agrees, or else how they differ.
fn decisions(real: &Observed, explained: &Value) -> Vec<Option<String>> {
    let webhooks = explained["webhooks"].as_array().unwrap();
    if real.rejected {
        // The server stopped at the first error, and does not say whose it was.
        let agrees = webhooks.iter().any(|webhook| webhook["outcome"] == "rejected");
        return vec![(!agrees).then(|| "the server rejected it".into())];
    }
    let compare = |webhook: &Value| {
        let outcome =
            if real.called.contains(webhook["name"].as_str().unwrap()) { "called" } else { "skipped" };
        (webhook["outcome"] != outcome).then(|| format!("the server {outcome} {webhook}"))
    };
    webhooks.iter().filter(|webhook| !is_undecided(webhook)).map(compare).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn random_requests_meet_the_predicted_webhooks() {
    let lab = Lab::start(&binaries("1.34"), Options::default()).await.unwrap();
    let (mut total, mut called, mut rejected, mut disagreements) = (0, 0, 0, Vec::new());
    let mut undecided = 0;
    for seed in 0..setting("UNWEDGE_MATCHING_ROUNDS", 1) {
        let round = MatchingRound::generate(seed);
        let observed = round.run(&lab).await.unwrap();

        let manifest = records().join(format!("matching-{seed}.yaml"));
        let requests = manifest.with_extension("jsonl");
        let lines = observed
            .iter()
            .map(|real| format!("{}\n", json!({"request": real.request, "called": real.called})));
        fs::write(&manifest, round.manifest()).unwrap();
        fs::write(&requests, lines.collect::<String>()).unwrap();
        let flags = ["--kube-version", "1.34", "-o", "json", "--request"];
        let explained = json_values(unwedge().arg("explain").arg(&manifest).args(flags).arg(&requests));
        assert_eq!(explained.len(), observed.len());

        for (line, (real, explained)) in (1..).zip(observed.iter().zip(&explained)) {
            let decisions = decisions(real, explained);
            total += decisions.len();
            undecided +=
                explained["webhooks"].as_array().unwrap().iter().filter(|it| is_undecided(it)).count();
            if real.rejected {
                rejected += 1
            } else {
                called += real.called.len()
            }
            disagreements.extend(
                decisions.iter().flatten().map(|how| format!("{}:{line}: {how}", requests.display())),
            );
        }
    }
    println!(
        "{total} decisions, {called} calls, {rejected} rejections, {} disagreements",
        disagreements.len()
    );
    println!("{undecided} more were left as unknown");
    assert!(undecided * 1000 <= total, "too much was left as unknown");
    assert!(called > 0, "no webhook was called, so nothing was compared");
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

#[test]
fn shrunk_disagreements_stay_settled() {
    let cases = [
        ("ip-address.yaml", "install", "deadlock"),
        ("pod-deletion.yaml", "uninstall", "deadlock"),
        ("endpoints-deletion.yaml", "uninstall", "recovers"),
    ];
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/drills");
    let drill = |(file, scenario, _): (&'static str, &str, &str)| {
        let flags = ["--scenario", scenario, "--kube-version", "1.34", "-o", "json"];
        let seen = json_values(unwedge().arg("drill").arg(folder.join(file)).args(flags)).remove(0);
        (file, [&seen["scenarios"][0]["verdict"], &seen["scenarios"][0]["predicted"]].map(Value::clone))
    };
    assert_eq!(cases.map(drill), cases.map(|(file, _, verdict)| (file, [json!(verdict), json!(verdict)])));
}
