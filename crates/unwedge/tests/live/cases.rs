//! Stages recorded outages with `drill --keep`, checks each live, and rescues those that are deadlocks.
//!
//! The recordings are not part of the repository: `UNWEDGE_CASES` names their folder, and `UNWEDGE_ONLY`
//! picks some by name, with commas.

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::time::Instant;

use futures::{FutureExt, StreamExt};
use kube::config::Kubeconfig;
use serde_json::Value;

use crate::control_plane::{setting, unwedge};
use crate::stage::{Running, admission, objects, request, until};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "drills most recorded cases, which takes a quarter of an hour"]
async fn recorded_cases_are_seen_live_and_freed() {
    let root = std::env::var_os("UNWEDGE_CASES").expect("UNWEDGE_CASES has to name the folder of recordings");
    let mut folders: Vec<_> = std::fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path()).collect();
    if let Ok(only) = std::env::var("UNWEDGE_ONLY") {
        folders.retain(|folder| only.split(',').any(|name| folder.ends_with(name)));
    }
    folders.sort();
    let each = futures::stream::iter(folders).map(|folder| AssertUnwindSafe(try_case(folder)).catch_unwind());
    let results: Vec<_> =
        each.buffer_unordered(setting("UNWEDGE_DRILLS_AT_ONCE", 2) as usize).collect().await;
    let failed = results.iter().filter(|result| result.is_err()).count();
    assert!(!results.is_empty() && failed == 0, "{failed} of {} cases failed", results.len());
}

async fn try_case(folder: PathBuf) {
    let name = folder.file_name().unwrap().display();
    let case: Value = serde_json::from_slice(&std::fs::read(folder.join("case.json")).unwrap()).unwrap();
    let (setup, is_deadlock) = (&case["setup"], case["observed"]["verdict"] == "deadlock");
    if !is_deadlock && setup["scenario"] != "cold-start" {
        return;
    }
    let lost = match setup["scenario"].as_str() {
        Some("pod-loss") => "workload",
        Some("lost-object") => "object",
        _ => "",
    };
    let offline = |command: &[&str]| {
        let flags = [
            ("--scenario", "scenario"),
            ("--kube-version", "kube-version"),
            ("-n", "namespace"),
            ("--lose", lost),
        ];
        let flags = flags.into_iter().filter_map(|(flag, key)| Some([flag, setup[key].as_str()?])).flatten();
        let files = setup["files"].as_array().unwrap().iter().map(|file| folder.join(file.as_str().unwrap()));
        Running::start(unwedge().args(command).args(["-o", "json"]).args(flags).args(files))
    };
    let mut drill = offline(&["drill", "--keep"]);
    let is_staged =
        async |drill: &mut Running| drill.has_ended() || drill.log().contains("export KUBECONFIG");
    while !is_staged(&mut drill).await {
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    let staged: Value = serde_json::from_str(&drill.output()).unwrap();
    let kubeconfig = staged["kubeconfig"].as_str().unwrap();
    let state = tempfile::tempdir().unwrap();
    let start = |arguments: &[&str]| {
        Running::start(
            unwedge().args(arguments).env("KUBECONFIG", kubeconfig).env("XDG_STATE_HOME", state.path()),
        )
    };

    if setup["scenario"] == "cold-start" {
        let predicted = offline(&["check", "--platform", "none"]).end().await.json()["scenarios"].take();
        assert_eq!(
            start(&["check", "--scenario", "cold-start", "-o", "json"]).end().await.json()["scenarios"],
            predicted,
            "{name}"
        );
        println!("{name}: live and offline both say {}", predicted[0]["verdict"]);
    }
    if !is_deadlock {
        return;
    }
    let mut config =
        kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(kubeconfig).unwrap(), &Default::default())
            .await
            .unwrap();
    config.proxy_url = None;
    let client = kube::Client::try_from(config).unwrap();
    let (before, started) = (admission(&client).await, Instant::now());
    let mut rescue = start(&["rescue", "--yes", "--timeout", "60s"]);
    let files = setup["files"].as_array().unwrap().iter().map(|file| folder.join(file.as_str().unwrap()));
    let shipped: Vec<Value> =
        files.flat_map(|file| objects(&std::fs::read_to_string(file).unwrap())).collect();
    until("the rescue ends", async || {
        put_back(&client, &shipped, &rescue.log()).await;
        rescue.has_ended()
    })
    .await;
    let rescue = rescue.end().await;
    let seconds = started.elapsed().as_secs_f64();
    assert_eq!(admission(&client).await, before, "{name}");
    if rescue.stdout.contains("--remove-orphan") {
        return println!("{name}: the backend does not exist, so rescue offers --open and --remove-orphan");
    }
    assert!(
        rescue.code == Some(0) && rescue.stdout.contains("has recovered"),
        "{name}:\n{}{}",
        rescue.stdout,
        rescue.stderr
    );
    // An expression that fails on a workload fails with the backend up too. Rescue names it and leaves it refused.
    let still_refused = start(&["rescue", "-o", "json"]).end().await.json()["refused"].take();
    for workload in staged["scenarios"][0]["workloadsDown"].as_array().unwrap() {
        if still_refused.as_array().is_some_and(|refused| refused.contains(workload)) {
            println!("{name}: {workload} is reported as refused");
            continue;
        }
        until(&format!("{workload} of {name} runs"), async || {
            has_ready_pod(&client, workload.as_str().unwrap()).await
        })
        .await;
    }
    eprint!("{}", rescue.stderr);
    println!("{name}: rescued in {seconds:.1} s, all up after {:.1} s", started.elapsed().as_secs_f64());
}

/// Plays the person whom a rescue asks to apply a lost ConfigMap or Secret again.
async fn put_back(client: &kube::Client, shipped: &[Value], log: &str) {
    for line in log.split("waiting for you to apply ").skip(1) {
        let [kind, namespace, name, _] = line.splitn(4, [' ', '/']).collect::<Vec<_>>()[..] else { continue };
        let object = shipped.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == name).unwrap();
        let path = format!("/api/v1/namespaces/{namespace}/{}s", kind.to_lowercase());
        // It is refused until the exemption is in force, and exists afterwards.
        let _ = request(client, "POST", &path, "application/json", object).await;
    }
}

async fn has_ready_pod(client: &kube::Client, workload: &str) -> bool {
    let [_, namespace, name] = workload.split('/').collect::<Vec<_>>()[..] else {
        panic!("{workload} is no workload")
    };
    let pods = request(client, "GET", &format!("/api/v1/namespaces/{namespace}/pods"), "", &Value::Null)
        .await
        .unwrap();
    let is_its = |pod: &Value| pod["metadata"]["name"].as_str().unwrap().starts_with(name);
    pods["items"]
        .as_array()
        .unwrap()
        .iter()
        .any(|pod| is_its(pod) && pod["status"]["containerStatuses"][0]["ready"] == true)
}
