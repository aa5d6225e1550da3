//! `unwedge drill` as a user runs it.

mod control_plane;

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use control_plane::unwedge;
use serde_json::{Value, json};
use tempfile::TempDir;
use unwedge_lab::Fetcher;

const MANIFEST: &str = include_str!("drills/name-label.yaml");
const REPLICATED: &str = include_str!("drills/replicated.yaml");

/// A drill with a temporary folder of its own, in which anything that it leaves behind shows.
struct Run {
    dir: TempDir,
    command: Command,
}

/// A drill that runs until it is ended, as it is if the test fails.
struct Kept(Child);

impl Drop for Kept {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Run {
    fn new(manifest: &str, flags: &[&str]) -> Self {
        Self::with_words(manifest, &[&["input.yaml"], flags].concat())
    }

    /// The manifest is in `input.yaml`, whether or not `words` name it.
    fn with_words(manifest: &str, words: &[&str]) -> Self {
        // A short path, since it has to hold unix sockets.
        let dir = tempfile::tempdir_in("/tmp").unwrap();
        fs::write(dir.path().join("input.yaml"), manifest).unwrap();
        fs::create_dir(dir.path().join("tmp")).unwrap();
        let mut command = unwedge();
        command.current_dir(&dir).arg("drill").args(words).env("TMPDIR", dir.path().join("tmp"));
        // A drill that read the kubeconfig would fail on this one.
        command.env("KUBECONFIG", dir.path().join("input.yaml"));
        Self { dir, command }
    }

    fn leftovers(&self) -> usize {
        fs::read_dir(self.dir.path().join("tmp")).unwrap().count()
    }

    /// Waits until a drill with `--keep` prints its kubeconfig.
    fn keep(&mut self) -> (Kept, PathBuf) {
        let mut child = self.command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let path = lines.find_map(|line| Some(line.split_once("export KUBECONFIG=")?.1.into())).unwrap();
        (Kept(child), path)
    }

    /// The exit status, stdout and stderr.
    fn finish(mut self) -> (i32, String, String) {
        let Output { status, stdout, stderr } = self.command.output().unwrap();
        assert_eq!(self.leftovers(), 0);
        (status.code().unwrap(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
    }
}

/// The JSON of a drill of one scenario on Kubernetes 1.34.
fn observed(mut run: Run) -> Value {
    run.command.args(["--kube-version", "1.34", "-o", "json"]);
    let (_, stdout, stderr) = run.finish();
    serde_json::from_str::<Value>(&stdout).expect(&stderr)["scenarios"][0].take()
}

/// The same, which `check` has to have predicted.
fn drilled(run: Run) -> Value {
    let scenario = observed(run);
    assert_eq!(scenario["predicted"], scenario["verdict"], "{scenario:#}");
    scenario
}

/// What each trial took, and how it ended.
fn trials(scenario: &Value) -> Value {
    scenario["trials"]
        .as_array()
        .unwrap()
        .iter()
        .map(|trial| json!([trial["lost"], trial["verdict"]]))
        .collect()
}

fn not_staged(scenario: &Value) -> Vec<&Value> {
    scenario["notStaged"].as_array().unwrap().iter().map(|entry| &entry["what"]).collect()
}

fn send(signal: &str, process: &str) {
    // The shell's own `kill`: a base system has no program of that name.
    let kill = format!("kill -s {signal} {process}");
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

fn eventually(what: &str, holds: impl Fn() -> bool) {
    for _ in 0..1200 {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    panic!("gave up waiting for {what}");
}

#[test]
fn a_deadlock_on_an_old_server_is_shown_with_its_refusals() {
    // The path and the version both come from the config file.
    let run = Run::with_words(MANIFEST, &["--only", "old"]);
    let clusters = json!([{"name": "old", "paths": ["input.yaml"], "kubeVersion": "1.20"}]);
    let config = json!({"apiVersion": "unwedge/v1", "kind": "Config", "clusters": clusters});
    fs::write(run.dir.path().join("unwedge.yaml"), config.to_string()).unwrap();
    let (status, stdout, stderr) = run.finish();
    assert_eq!(status, 1, "{stderr}");
    for expected in [
        "cold-start on Kubernetes 1.20",
        "deadlock",
        "replicaset-controller",
        "gate.example.com",
        "check predicted the same",
    ] {
        assert!(stdout.contains(expected), "{expected} is missing from:\n{stdout}");
    }
    assert!(!(stdout + &stderr).contains("correct-horse"));
}

#[test]
fn the_same_input_recovers_on_a_new_server() {
    let (status, stdout, stderr) = Run::new(MANIFEST, &["--kube-version", "1.34", "-o", "json"]).finish();
    assert_eq!(status, 0, "{stderr}");
    let output: Value = serde_json::from_str(&stdout).unwrap();
    let scenario = &output["scenarios"][0];
    assert_eq!((&output["schemaVersion"], &output["findings"]), (&json!(1), &json!([])));
    let seen = ["name", "verdict", "webhooksDown", "agrees"].map(|field| scenario[field].clone());
    assert_eq!(seen, [json!("cold-start"), json!("recovers"), json!([]), json!(true)]);
}

#[test]
fn a_backend_that_never_runs_is_not_staged() {
    let manifest =
        MANIFEST.replace("      containers:", "      nodeSelector: {disk: quartz}\n      containers:");
    let (status, stdout, _) = Run::new(&manifest, &["--kube-version", "1.34", "-o", "json"]).finish();
    let scenario = &serde_json::from_str::<Value>(&stdout).unwrap()["scenarios"][0];
    assert_eq!((status, &scenario["verdict"]), (2, &json!("unknown")));
    assert_eq!(not_staged(scenario), ["Deployment/gate-system/gate", "webhook gate.example.com"]);
}

#[test]
fn a_recovery_without_one_of_the_policies_proves_nothing() {
    let manifest = include_str!("drills/unserved-policy.yaml");
    let (status, stdout, _) = Run::new(manifest, &["--kube-version", "1.34", "-o", "json"]).finish();
    let scenario = &serde_json::from_str::<Value>(&stdout).unwrap()["scenarios"][0];
    assert_eq!((status, &scenario["verdict"]), (2, &json!("unknown")));
    assert_eq!(not_staged(scenario), ["ValidatingAdmissionPolicy/no-pods"]);
}

#[test]
fn a_drain_waits_for_a_budget_and_hangs_on_one_that_allows_nothing() {
    // Of two pods, 51% rounds up to both.
    let cases = [("50%", "recovers", json!([])), ("51%", "deadlock", json!(["Deployment/gate-system/gate"]))];
    for (minimum, verdict, not_drained) in cases {
        let seen = drilled(Run::new(&REPLICATED.replace("50%", minimum), &["--scenario", "drain"]));
        assert_eq!((&seen["verdict"], &seen["notDrained"]), (&json!(verdict), &not_drained));
        assert!(seen["evictionAnswers"][0].as_str().unwrap().starts_with("429 "), "{seen}");
        assert_eq!(seen["webhooksDown"], json!([]));
    }
}

#[test]
fn an_upgrade_that_stops_every_old_pod_first_never_gets_a_new_one() {
    let next = REPLICATED.replace("gate:1", "gate:2").replace("RollingUpdate", "Recreate");
    let run = Run::new(&next, &["--from", "before.yaml"]);
    fs::write(run.dir.path().join("before.yaml"), REPLICATED).unwrap();
    let scenario = drilled(run);
    let seen = ["name", "verdict", "webhooksDown", "notUpgraded", "race"].map(|field| &scenario[field]);
    let expected =
        json!(["upgrade", "deadlock", ["gate.example.com"], ["Deployment/gate-system/gate"], "late"]);
    assert_eq!(json!(seen), expected);
}

#[test]
fn a_rollout_hangs_where_an_old_pod_holds_what_the_new_one_needs() {
    let before = include_str!("drills/crowded-rollouts.yaml");
    let run =
        Run::new(&before.replace("app:old", "app:new").replace("10Mi", "10Gi"), &["--from", "before.yaml"]);
    fs::write(run.dir.path().join("before.yaml"), before).unwrap();
    let seen = drilled(run);
    let hanging = json!([
        "DaemonSet/default/listener",
        "Deployment/default/hungry",
        "Deployment/default/outgrown",
        "Deployment/default/roaming",
    ]);
    assert_eq!((&seen["verdict"], &seen["notUpgraded"]), (&json!("deadlock"), &hanging), "{seen:#}");
    assert_eq!(seen["notStaged"], json!([]));
}

#[test]
fn members_that_need_a_quorum_start_only_in_parallel() {
    for (policy, verdict) in [("OrderedReady", "deadlock"), ("Parallel", "recovers")] {
        let manifest = include_str!("drills/quorum.yaml").replace("OrderedReady", policy);
        assert_eq!(drilled(Run::new(&manifest, &["--scenario", "cold-start"]))["verdict"], verdict);
    }
}

#[test]
fn a_pod_with_nowhere_to_go_holds_a_drain_up_only_through_a_budget() {
    let seen = drilled(Run::new(include_str!("drills/pinned-pods.yaml"), &["--scenario", "drain"]));
    assert_eq!(trials(&seen), json!([["Node/first", "recovers"], ["Node/second", "deadlock"]]), "{seen:#}");
    assert_eq!(seen["notDrained"], json!(["Deployment/default/pair"]));
}

#[test]
fn a_cordoned_node_takes_no_evicted_pod() {
    let flags = ["--scenario", "drain", "--lose", "Node/first"];
    assert_eq!(drilled(Run::new(include_str!("drills/cordon.yaml"), &flags))["verdict"], "deadlock");
}

#[test]
fn a_finalizer_stays_once_its_controller_has_lost_its_permission() {
    let seen = drilled(Run::new(include_str!("drills/finalizers.yaml"), &["--scenario", "uninstall"]));
    assert_eq!(
        trials(&seen),
        json!([["Namespace/first", "recovers"], ["Namespace/second", "deadlock"]]),
        "{seen:#}"
    );
    let timeline = seen["trials"][1]["timeline"].to_string();
    assert!(timeline.contains("example.com/key stays on Secret/second/key"), "{timeline}");
}

#[test]
fn an_install_waits_and_retries_as_its_installer_does() {
    for (installer, verdict) in [("argocd", "recovers"), ("helm", "needs-retry"), ("velero", "deadlock")] {
        let flags = ["--scenario", "install", "--installer", installer];
        let seen = drilled(Run::new(include_str!("drills/waves.yaml"), &flags));
        assert_eq!(seen["verdict"], verdict, "{installer}");
        let timeline = seen["trials"][0]["timeline"].to_string();
        assert_eq!(
            timeline.contains("Job/gate-system/migrate completes"),
            installer == "argocd",
            "{timeline}"
        );
        // The real Helm does its own waiting, and gets past the Job to its last hook.
        assert_eq!(timeline.contains("failed post-install"), installer == "helm", "{timeline}");
    }
}

#[test]
fn a_kept_cluster_ends_with_unwedge_however_that_ends() {
    let manifest = MANIFEST.replace("values: [gate-system]", "values: [elsewhere]");
    for signal in ["INT", "KILL"] {
        let mut run = Run::new(&manifest, &["--kube-version", "1.34", "--keep", "--scenario", "pod-loss"]);
        let (mut drill, path) = run.keep();
        let kubeconfig: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        let server = kubeconfig["clusters"][0]["cluster"]["server"].as_str().unwrap();
        let listens = || std::net::TcpStream::connect(server.trim_start_matches("https://")).is_ok();
        assert!(listens());

        send(signal, &drill.0.id().to_string());
        drill.0.wait().unwrap();
        eventually("the folder to go", || run.leftovers() == 0);
        eventually("the API server to go", || !listens());
    }
}

#[test]
fn a_kept_cluster_outlasts_its_api_server_and_waits_for_a_person_to_put_the_lost_object_back() {
    let flags = ["--kube-version", "1.34", "--keep", "--lose", "ConfigMap/gate-system/settings"];
    let mut run = Run::new(include_str!("drills/guarded-settings.yaml"), &flags);
    let (mut drill, kubeconfig) = run.keep();
    let program = Fetcher::new(Fetcher::DEFAULT_CHANNEL).unwrap().package("kubernetes-client", None, &|_| ());
    let program = program.unwrap().join("kubectl");
    let kubectl = |words: &str| {
        let mut command = Command::new(&program);
        command
            .env_clear()
            .env("HOME", run.dir.path())
            .current_dir(&run.dir)
            .arg("--kubeconfig")
            .arg(&kubeconfig);
        command.args(["-n", "gate-system"]).args(words.split(' ')).output().unwrap().status.success()
    };
    let server = || fs::read_to_string(kubeconfig.with_file_name("kube-apiserver.pid")).unwrap();
    let first = server();
    send("KILL", first.trim());
    eventually("a new API server", || server() != first && kubectl("get --raw /readyz"));

    assert!(kubectl("delete validatingwebhookconfiguration gate"));
    eventually("the webhook to go", || kubectl("create configmap other"));
    assert!(!kubectl("wait --for=create configmap/settings --timeout=2s"));
    assert!(kubectl("create configmap settings"));
    assert!(kubectl("wait --for=condition=Ready pod --all --timeout=120s"));
    send("INT", &drill.0.id().to_string());
    assert_eq!(drill.0.wait().unwrap().code(), Some(1));
}

#[test]
fn a_component_that_dies_is_reported_with_its_log() {
    let programs = tempfile::tempdir().unwrap();
    let script = |name: &str, body: &str| {
        let path = programs.path().join(name);
        fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    };
    script("etcd", "echo 'no space left for the database' >&2; exit 3");
    for name in ["kube-apiserver", "kube-controller-manager", "kube-scheduler"] {
        script(name, "echo Kubernetes v1.34.0");
    }
    let (status, _, stderr) =
        Run::new(MANIFEST, &["--control-plane", programs.path().to_str().unwrap()]).finish();
    assert_eq!(status, 2);
    assert!(stderr.contains("etcd stopped") && stderr.contains("no space left for the database"), "{stderr}");
}

#[test]
fn what_cannot_be_staged_is_refused_before_anything_starts() {
    let cases: [(&[&str], &str); 3] = [
        (&["--scenario", "upgrade"], "--from"),
        (&["--scenario", "cert-expiry"], "cert-expiry"),
        (&["--control-plane", "no-such-folder"], "no-such-folder"),
    ];
    for (flags, named) in cases {
        let (status, _, stderr) = Run::new(MANIFEST, flags).finish();
        assert!(status == 2 && stderr.contains(named), "{stderr}");
    }
}

#[test]
fn a_chart_that_only_just_fits_into_helms_record_is_installed() {
    // Digits without a pattern, which Helm cannot compress away.
    let numbers = std::iter::successors(Some(1u64), |it| Some(it.wrapping_mul(6364136223846793005) + 1));
    let table: String = numbers.take(56_000).map(|it| format!("{it:016x}")).collect();
    let manifest = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "big"}, "data": {"table": table}});
    let flags = ["--scenario", "install", "--installer", "helm"];
    assert_eq!(drilled(Run::new(&manifest.to_string(), &flags))["verdict"], "recovers");
}

#[test]
fn helm_gives_up_an_upgrade_at_a_refused_creation_but_not_at_a_refused_update() {
    let gate = include_str!("drills/guarded-cron-jobs.yaml");
    let report = include_str!("drills/cron-job.yaml");
    let next = gate.replace("port: 443", "port: 9443") + &report.replace("@yearly", "@monthly");
    for (before, verdict) in [("", "deadlock"), (report, "needs-retry")] {
        let run = Run::new(&next, &["--from", "before.yaml", "--installer", "helm"]);
        fs::write(run.dir.path().join("before.yaml"), format!("{gate}{before}")).unwrap();
        assert_eq!(drilled(run)["verdict"], verdict);
    }
}

#[test]
fn a_connection_that_outlasts_its_services_port_saves_no_upgrade() {
    let gate = include_str!("drills/guarded-cron-jobs.yaml")
        .replace("[batch]", r#"["", batch]"#)
        .replace("[cronjobs]", "[configmaps, cronjobs]");
    // Helm sends this before the Service, so the API server has just called the old port when that goes.
    let settings =
        "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: report, namespace: gate-system}}\n";
    let next = gate.replace("port: 443", "port: 9443") + settings + include_str!("drills/cron-job.yaml");
    let run = Run::new(&next, &["--from", "before.yaml", "--installer", "helm"]);
    fs::write(run.dir.path().join("before.yaml"), gate).unwrap();
    assert_eq!(drilled(run)["verdict"], "deadlock");
}

const GATEKEEPER: &str = include_str!("drills/gatekeeper-denies-dns.yaml");
const KYVERNO: &str = include_str!("drills/kyverno-decides.yaml");
const LOSS_OF_DNS: [&str; 4] = ["--scenario", "pod-loss", "--lose", "Deployment/kube-system/coredns"];

/// Whether any write was refused with a message that holds `words`.
fn was_refused_with(scenario: &Value, words: &str) -> bool {
    let mut refused = scenario["trials"][0]["refused"].as_array().unwrap().iter();
    refused.any(|write| write["message"].as_str().unwrap().contains(words))
}

#[test]
fn the_real_opa_denies_the_dns_pod_until_its_namespace_is_excluded() {
    let broken = observed(Run::new(GATEKEEPER, &LOSS_OF_DNS));
    assert_eq!(broken["verdict"], "deadlock", "{broken:#}");
    assert_eq!(broken["workloadsDown"], json!(["Deployment/kube-system/coredns"]));
    assert!(was_refused_with(&broken, "[memory-limits] coredns has no memory limit"), "{broken:#}");

    let repaired = GATEKEEPER.replace("[gatekeeper-system]", "[gatekeeper-system, kube-*]");
    let repaired = observed(Run::new(&repaired, &LOSS_OF_DNS));
    assert_eq!(repaired["verdict"], "recovers", "{repaired:#}");
}

#[test]
fn a_constraint_that_opa_cannot_judge_is_not_staged() {
    let manifest = GATEKEEPER.replace("not container.resources.limits.memory", "not data.inventory.cluster");
    let scenario = observed(Run::new(&manifest, &LOSS_OF_DNS));
    assert_eq!(scenario["verdict"], "unknown", "{scenario:#}");
    assert_eq!(not_staged(&scenario), ["Limited/memory-limits"]);
}

#[test]
fn the_real_kyverno_denies_one_workload_and_mutates_another_past_pod_security() {
    let broken = observed(Run::new(KYVERNO, &["--scenario", "cold-start"]));
    assert_eq!(broken["verdict"], "deadlock", "{broken:#}");
    assert_eq!(broken["workloadsDown"], json!(["DaemonSet/logs/collector"]));
    assert!(was_refused_with(&broken, "the host's folders are off limits"), "{broken:#}");

    let repaired = observed(Run::new(&KYVERNO.replace("[nowhere]", "[logs]"), &["--scenario", "cold-start"]));
    assert_eq!(repaired["verdict"], "recovers", "{repaired:#}");
    assert_eq!(repaired["notStaged"], json!([]));
    assert!(
        repaired["trials"][0]["timeline"].to_string().contains("Deployment/shop/web runs"),
        "{repaired:#}"
    );
}
