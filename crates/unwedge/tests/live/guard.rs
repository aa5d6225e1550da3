//! `guard`, with the shipped RBAC.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::time::sleep;

use crate::control_plane::setting;
use crate::relay::Relay;
use crate::stage::{CONFIGURATION, GUARD, Guard, LIMIT, Stage, WEBHOOK, gate, until, web};

pub const AT_ONCE: &[&str] = &["--rescue", "--after", "0s"];
pub const UNSAFE: &str = r#"unwedge_findings{id="self-deadlock",webhook="gate.example.com""#;
pub const RESCUES: &str = "unwedge_rescues_total";
/// Many times what a guard that meant to act would take.
const A_WHILE: Duration = Duration::from_secs(3);

pooled_tests! {
    a_backend_that_only_crashes_causes_no_write,
    a_webhook_can_opt_out,
    a_killed_guards_successor_finishes,
    two_guards_do_no_harm,
    an_overdue_exemption_ends_while_it_backs_off,
    its_exemption_ends_when_it_has_to_exit,
}

#[tokio::test(flavor = "multi_thread")]
async fn watches_without_writing_and_outlasts_its_server() {
    let mut stage = Stage::start("1.34").await;
    let guard = stage.guard(&[]).await;
    let report: Value = serde_json::from_str(&guard.page("GET", "/report").1).unwrap();
    assert_eq!(report["findings"][0]["id"], "self-deadlock");
    assert_eq!([guard.page("POST", "/report").0, guard.page("GET", "/rescue").0], [405, 404]);
    follows_a_change(&stage, &guard).await;
    for reason in ["UnwedgeFinding", "UnwedgeCleared"] {
        until("there is an Event", async || stage.get("/api/v1/events").await.to_string().contains(reason))
            .await;
    }

    stage.lab.stop_api_server();
    until("the guard is unready", async || guard.page("GET", "/readyz").0 == 503).await;
    assert_eq!(guard.page("GET", "/healthz").0, 200);
    stage.lab.restart_api_server().await.unwrap();
    follows_a_change(&stage, &guard).await;

    let relay = Relay::start(&stage).await;
    let relayed = Guard::start(&stage, &relay.kubeconfig, &["--no-events"]).await;
    relayed.shows(UNSAFE, 1).await;
    relay.state.expire_watches.store(true, SeqCst);
    relay.state.hang_up.notify_one();
    sleep(A_WHILE).await;
    stage.set_webhook(json!({"failurePolicy": "Ignore"})).await;
    relay.state.expire_watches.store(false, SeqCst);
    relayed.shows(UNSAFE, 0).await;
    stage.set_webhook(json!({"failurePolicy": "Fail"})).await;
    relayed.shows(UNSAFE, 1).await;

    stage.wedge().await;
    guard.shows("unwedge_wedged", 1).await;
    sleep(A_WHILE).await;
    assert!(stage.writes_by(GUARD).is_empty());
    guard.process.signal("TERM");
    guard.process.end().await.is(0, &["new finding [wedged]"]);
}

async fn follows_a_change(stage: &Stage, guard: &Guard) {
    for (policy, findings) in [("Ignore", 0), ("Fail", 1)] {
        stage.set_webhook(json!({"failurePolicy": policy})).await;
        guard.shows(UNSAFE, findings).await;
        guard.shows(r#"unwedge_scenario_verdict{scenario="cold-start",verdict="deadlock"}"#, findings).await;
    }
}

/// `UNWEDGE_ROUNDS` says how many.
#[tokio::test(flavor = "multi_thread")]
async fn frees_one_cold_start_after_another() {
    let mut stage = Stage::start("1.34").await;
    let (before, guard) = (stage.admission().await, stage.guard(&["--rescue", "--after", "1s"]).await);
    for round in 1..=setting("UNWEDGE_ROUNDS", 2) {
        stage.lab.wait_for_admission().await.unwrap();
        stage.lab.cold_start().await.unwrap();
        guard.shows(RESCUES, round).await;
        assert!(stage.lab.is_serving(WEBHOOK));
        assert_eq!(stage.admission().await, before, "round {round}");
        stage.lab.wait_until_running(&web(), LIMIT).await.unwrap();
        println!("round {round}: recovered");
    }
    assert!(stage.writes_by(GUARD).iter().all(|write| write.code != 403), "{}", guard.process.log());
    assert_eq!(guard.metric("unwedge_rescue_failures_total"), 0);
}

async fn an_overdue_exemption_ends_while_it_backs_off(stage: &Stage) {
    stage.wedge_for_long().await;
    let before = stage.admission().await;
    let guard = stage.guard(&[AT_ONCE, &["--timeout", "1s"]].concat()).await;
    guard.process.logs("not trying again for 1m").await;
    let failed = Instant::now();
    let step = json!({"step": "fail-open", "webhook": WEBHOOK});
    let overdue = json!({"apiVersion": "unwedge/v1", "by": "open", "until": 0, "steps": [step]});
    let left = json!({
        "metadata": {"annotations": {"unwedge/journal": overdue.to_string()}},
        "webhooks": [{"name": WEBHOOK, "failurePolicy": "Ignore"}],
    });
    stage.merge(&format!("{CONFIGURATION}?fieldManager=unwedge-rescue"), left).await;
    guard.process.logs("which a rescue had left loosened").await;
    assert!(failed.elapsed() < Duration::from_secs(50), "it sat out its minute first");
    assert_eq!(stage.admission().await[0]["webhooks"], before[0]["webhooks"]);
}

async fn its_exemption_ends_when_it_has_to_exit(stage: &Stage) {
    let before = stage.admission().await;
    stage.wedge_for_long().await;
    let relay = Relay::start(stage).await;
    let guard = Guard::start(stage, &relay.kubeconfig, AT_ONCE).await;
    guard.process.logs("exempted: ").await;
    // Rejected credentials make it load the kubeconfig again, and it cannot go on without one.
    std::fs::write(&relay.kubeconfig, "contexts: [").unwrap();
    relay.refuse("/", 401);
    relay.state.hang_up.notify_one();
    guard.process.logs("expired or invalid").await;
    sleep(A_WHILE).await;
    relay.stop_refusing();
    guard.process.end().await.is(2, &["cannot use the kubeconfig"]);
    assert_eq!(stage.admission().await, before);
}

async fn a_backend_that_only_crashes_causes_no_write(stage: &Stage) {
    let guard = stage.guard(AT_ONCE).await;
    stage.lab.set_crashing(&gate(), true);
    guard.shows(r#"unwedge_findings{id="no-endpoints""#, 1).await;
    sleep(A_WHILE).await;
    assert!(stage.writes_by(GUARD).is_empty());
}

async fn a_webhook_can_opt_out(stage: &mut Stage) {
    let opt_out = |value: Value| json!({"metadata": {"annotations": {"unwedge/no-auto-rescue": value}}});
    stage.merge(CONFIGURATION, opt_out(WEBHOOK.into())).await;
    stage.wedge().await;
    let guard = stage.guard(AT_ONCE).await;
    guard.process.logs("opted out").await;
    sleep(A_WHILE).await;
    assert!(stage.writes_by(GUARD).is_empty());
    stage.merge(CONFIGURATION, opt_out(Value::Null)).await;
    guard.shows(RESCUES, 1).await;
}

async fn a_killed_guards_successor_finishes(stage: &mut Stage) {
    let before = stage.admission().await;
    stage.wedge().await;
    let relay = Relay::start(stage).await;
    // Just after the exemption.
    relay.state.stall_at.store(2, SeqCst);
    let first = Guard::start(stage, &relay.kubeconfig, &[AT_ONCE, &["--no-events"]].concat()).await;
    until("the exemption is made", async || relay.state.stalled.load(SeqCst)).await;
    drop(first);
    assert!(stage.is_exempted().await);

    let _second = stage.guard(&["--rescue", "--after", "1h"]).await;
    stage.lab.wait_until_serving(WEBHOOK, LIMIT).await.unwrap();
    until("everything is put back", async || stage.admission().await == before).await;
}

async fn two_guards_do_no_harm(stage: &mut Stage) {
    let (before, guards) =
        (stage.admission().await, [stage.guard(AT_ONCE).await, stage.guard(AT_ONCE).await]);
    stage.wedge().await;
    until("one has rescued", async || guards.iter().any(|guard| guard.metric(RESCUES) > 0)).await;
    sleep(A_WHILE).await;
    assert!(stage.lab.is_serving(WEBHOOK));
    until("everything is put back", async || stage.admission().await == before).await;
    assert!(guards.iter().all(|guard| guard.metric("unwedge_rescue_failures_total") == 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tenant_that_poses_as_a_network_plugin_earns_nothing() {
    let mut stage = Stage::start("1.34").await;
    stage.wedge().await;
    let poser = "
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: poser, namespace: shop}
spec:
  selector: {matchLabels: {app: poser}}
  template:
    metadata: {labels: {app: poser}}
    spec:
      hostNetwork: true
      tolerations: [{operator: Exists}]
      containers: [{name: main, image: poser, volumeMounts: [{name: cni, mountPath: /cni}]}]
      volumes: [{name: cni, hostPath: {path: /etc/cni/net.d}}]";
    stage.apply(poser).await;
    stage.run(&["rescue"]).await.is(1, &["pods in shop"]);
    let guard = stage.guard(AT_ONCE).await;
    guard.shows(RESCUES, 1).await;
    let log = guard.process.log();
    let made: Vec<&str> = log.lines().filter(|line| line.contains(" exempted: ")).collect();
    assert!(
        !made.is_empty() && made.iter().all(|line| !line.contains("shop") && !line.contains("Ignore")),
        "{log}"
    );
}
