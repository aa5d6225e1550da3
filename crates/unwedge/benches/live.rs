//! `check` and `guard` on a real API server that holds 1,000 namespaces and 10,000 pods. Linux only.
//!
//! `cargo bench -p unwedge --bench live`; `UNWEDGE_CHURN_SECONDS` sets how long pods are replaced.

#[path = "../tests/control_plane/mod.rs"]
mod control_plane;
#[path = "../tests/live/stage.rs"]
mod stage;

use std::process::Command;
use std::time::{Duration, Instant};

use futures::StreamExt;
use serde_json::{Value, json};
use stage::{CONFIGURATION, Guard, Running, Stage, WEBHOOK, request};
use unwedge_lab::Fetcher;

const NAMESPACES: usize = 1_000;
const PODS_EACH: usize = 10;
const RUNS: usize = 3;
const CHURN_SECONDS: u64 = 7 * 60;
/// What `check` lists in every namespace.
const KINDS: &str = "mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicies,\
    validatingadmissionpolicybindings,crds,apiservices,namespaces,nodes,priorityclasses,runtimeclasses,services,endpointslices,\
    deployments,daemonsets,statefulsets,replicasets,replicationcontrollers,jobs,pods";
const UNSAFE: &str = r#"unwedge_findings{id="self-deadlock""#;

#[tokio::main]
async fn main() {
    // Without controllers and kubelets, the pods are only what the API server stores.
    let stage = Stage::without_nodes("1.34").await;
    populate(&stage).await;
    let guard = Guard::start(&stage, stage.lab.kubeconfig(), &["--rescue"]).await;
    guard.shows("unwedge_scenario_verdict{scenario=\"now\"", 1).await;
    churn(&stage, &guard).await;
    drop(guard);
    compare_with_kubectl(&stage).await;
}

async fn create(client: &kube::Client, path: &str, object: Value) {
    request(client, "POST", path, "application/json", &object).await.unwrap();
}

fn template() -> Value {
    let variables: Vec<Value> = (0..6)
        .map(|at| json!({"name": format!("SETTING_{at}"), "value": "a value of ordinary length"}))
        .collect();
    let container = json!({
        "name": "main", "image": "example.com/shop/web:1.2.3", "env": variables, "ports": [{"containerPort": 8080}],
        "resources": {"requests": {"cpu": "10m", "memory": "16Mi"}}, "readinessProbe": {"httpGet": {"port": 8080}},
    });
    json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}})
}

fn owner(kind: &str, name: &str) -> Value {
    json!([{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": true}])
}

fn pod(name: &str) -> Value {
    let mut pod = template();
    pod["metadata"] =
        json!({"name": name, "labels": {"app": "web"}, "ownerReferences": owner("ReplicaSet", "web-1")});
    pod["spec"]["nodeName"] = "node".into();
    pod
}

async fn populate(stage: &Stage) {
    let client = &stage.lab.client();
    create(client, "/api/v1/nodes", json!({"metadata": {"name": "node"}})).await;
    let fill = async |at| {
        let name = format!("team-{at}");
        let (core, apps) = (format!("/api/v1/namespaces/{name}"), format!("/apis/apps/v1/namespaces/{name}"));
        let spec = json!({"replicas": PODS_EACH, "selector": {"matchLabels": {"app": "web"}}, "template": template()});
        let service = json!({"metadata": {"name": "web"}, "spec": {"selector": {"app": "web"}, "ports": [{"port": 443}]}});
        let set = json!({"metadata": {"name": "web-1", "ownerReferences": owner("Deployment", "web")}, "spec": spec});
        create(client, "/api/v1/namespaces", json!({"metadata": {"name": name}})).await;
        create(client, &format!("{core}/serviceaccounts"), json!({"metadata": {"name": "default"}})).await;
        create(client, &format!("{core}/services"), service).await;
        create(client, &format!("{apps}/deployments"), json!({"metadata": {"name": "web"}, "spec": spec}))
            .await;
        create(client, &format!("{apps}/replicasets"), set).await;
        for number in 0..PODS_EACH {
            create(client, &format!("{core}/pods"), pod(&format!("web-1-{number}"))).await;
        }
    };
    futures::stream::iter(0..NAMESPACES).for_each_concurrent(16, fill).await;
    let webhook = json!({
        "name": WEBHOOK, "clientConfig": {"service": {"namespace": "team-0", "name": "web"}}, "failurePolicy": "Ignore",
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "team-0"}},
        "sideEffects": "None", "admissionReviewVersions": ["v1"],
    });
    create(
        client,
        CONFIGURATION.trim_end_matches("/gate"),
        json!({"metadata": {"name": "gate"}, "webhooks": [webhook]}),
    )
    .await;
}

/// A field of a process's memory, in MB.
fn memory(process: &Running, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.child.id())).ok()?;
    let kibibytes: f64 = status
        .lines()
        .find_map(|line| line.strip_prefix(field))?
        .trim_matches([':', ' ', '\t', 'k', 'B'])
        .parse()
        .ok()?;
    Some(kibibytes * 1024.0 / 1e6)
}

async fn compare_with_kubectl(stage: &Stage) {
    let tools =
        Fetcher::new(Fetcher::DEFAULT_CHANNEL).unwrap().package("kubernetes-client", None, &|_| ()).unwrap();
    let kubectl = |format: &[&str]| {
        let mut command = Command::new(tools.join("kubectl"));
        Running::start(
            command
                .args(["get", KINDS, "-A"])
                .args(format)
                .env("KUBECONFIG", stage.lab.kubeconfig())
                .env("HOME", stage.folder.path()),
        )
    };
    let commands: [(&str, &dyn Fn() -> Running); 3] = [
        ("unwedge check", &|| stage.spawn(&["check"])),
        ("kubectl get", &|| kubectl(&[])),
        ("kubectl get -o json", &|| kubectl(&["-o", "json"])),
    ];
    let mut samples = [const { (Vec::new(), 0.0_f64) }; 3];
    // The commands take turns, so that a change in the machine's load meets them all alike.
    for _ in 0..RUNS {
        for ((_, start), (times, peak)) in commands.iter().zip(&mut samples) {
            let (started, mut process) = (Instant::now(), start());
            while !process.has_ended() {
                *peak = peak.max(memory(&process, "VmHWM").unwrap_or_default());
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            times.push(started.elapsed());
            process.end().await.is(0, &[]);
        }
    }
    for ((name, _), (mut times, peak)) in commands.into_iter().zip(samples) {
        times.sort();
        println!("{name}: median {:.2?} of {times:.2?}, peak {peak:.0} MB", times[RUNS / 2]);
    }
}

/// Replaces pods without a pause. Each half minute it makes the webhook unsafe, and times the metrics.
async fn churn(stage: &Stage, guard: &Guard) {
    let (client, started, mut replaced) = (stage.lab.client(), Instant::now(), 0);
    let length = Duration::from_secs(control_plane::setting("UNWEDGE_CHURN_SECONDS", CHURN_SECONDS));
    let set = async |policy: &str| {
        stage.merge(CONFIGURATION, json!({"webhooks": [{"name": WEBHOOK, "failurePolicy": policy}]})).await
    };
    let mut delays = Vec::new();
    while started.elapsed() < length {
        let lap = Instant::now();
        while lap.elapsed() < Duration::from_secs(30) {
            let (round, team) = (replaced / (NAMESPACES - 1), 1 + replaced % (NAMESPACES - 1));
            let pods = format!("/api/v1/namespaces/team-{team}/pods");
            stage.delete(&format!("{pods}/web-1-{round}?gracePeriodSeconds=0")).await;
            create(&client, &pods, pod(&format!("web-1-{}", round + PODS_EACH))).await;
            replaced += 1;
        }
        guard.shows(UNSAFE, 0).await;
        let changed = Instant::now();
        set("Fail").await;
        guard.shows(UNSAFE, 1).await;
        let delay = changed.elapsed();
        set("Ignore").await;
        let [now, peak] = ["VmRSS", "VmHWM"].map(|field| memory(&guard.process, field).unwrap());
        let seconds = started.elapsed().as_secs();
        println!(
            "guard at {seconds} s, {replaced} pods replaced: {now:.0} MB, peak {peak:.0} MB; unsafe shown after {delay:.2?}"
        );
        delays.push(delay);
    }
    delays.sort();
    if let Some(median) = delays.get(delays.len() / 2) {
        println!("unsafe shown after: median {median:.2?} of {delays:.2?}");
    }
}
