//! `rescue`, for each kind of trouble.

use serde_json::{Value, json};
use unwedge_cluster::{Api, Reading, rescue};

use crate::check::verdict;
use crate::relay::Relay;
use crate::stage::{CLUSTER, CONFIGURATION, LIMIT, Stage, WEBHOOK, gate, request, until, web};

pub const RESCUE: &[&str] = &["rescue", "--yes"];

pooled_tests! {
    a_healthy_cluster_gets_no_write,
    the_printed_commands_do_what_the_plan_says,
    a_cold_start_is_freed,
    two_rescues_at_once_agree,
    a_crashing_backend_is_only_opened_on_request,
    a_condition_that_fails_is_a_wedge_only_for_a_pod_that_recovery_needs,
    a_policy_lets_through_only_what_recovery_needs,
    a_retry_that_the_webhook_refuses_is_let_through,
    a_lost_object_keeps_the_exemption_in_place,
    an_orphan_is_removed_only_on_request,
}

#[tokio::test(flavor = "multi_thread")]
async fn frees_a_server_that_has_neither_conditions_nor_name_labels() {
    let mut stage = Stage::start("1.20").await;
    let before = stage.admission().await;
    stage.lab.cold_start().await.unwrap();
    stage.run(RESCUE).await.is(0, &["failurePolicy: Ignore", "has recovered"]);
    assert!(stage.lab.is_serving(WEBHOOK));
    assert_eq!(stage.admission().await, before);
}

#[tokio::test(flavor = "multi_thread")]
async fn frees_a_controller_manager_that_leads_but_gets_no_token() {
    let mut stage = Stage::start("1.34").await;
    stage.set_webhook(set_resources(&[""], &["serviceaccounts/token"])).await;
    stage.lab.cold_start().await.unwrap();
    stage.run(RESCUE).await.is(0, &["by kube-controller-manager", "has recovered"]);
    assert!(stage.lab.is_serving(WEBHOOK));
}

/// With no leader election there is no lease, and with no controllers running there is none either.
#[tokio::test(flavor = "multi_thread")]
async fn has_controllers_retry_that_hold_no_lease() {
    let stage = Stage::without_nodes("1.34").await;
    stage.apply(CLUSTER).await;
    let open = ["rescue", "--yes", "--open", WEBHOOK, "--for", "3s"];
    stage.spawn_as(&stage.administrator("waker"), &open).end().await.is(0, &["restored"]);
    assert!(stage.writes_by("waker").iter().any(|write| write.resource == "deployments/status"));
}

pub fn set_resources(groups: &[&str], resources: &[&str]) -> Value {
    json!({"rules": [{"apiGroups": groups, "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": resources}]})
}

async fn a_healthy_cluster_gets_no_write(stage: &Stage) {
    let user = stage.administrator("idle");
    stage.spawn_as(&user, RESCUE).end().await.is(0, &["not wedged"]);
    stage.spawn_as(&user, &["restore"]).end().await.is(0, &["nothing to restore"]);
    assert!(stage.writes_by("idle").is_empty());
}

async fn the_printed_commands_do_what_the_plan_says(stage: &mut Stage) {
    let before = stage.admission().await;
    stage.wedge().await;
    let plan = stage
        .spawn_as(&stage.administrator("reader"), &["rescue"])
        .end()
        .await
        .is(1, &["matchConditions", "--yes"])
        .stdout;
    assert!(stage.writes_by("reader").is_empty());
    let commands: Vec<&str> =
        plan.split("\n  kubectl ").skip(1).filter_map(|it| Some(&it[..it.find("]'")? + 2])).collect();
    let run = async |arguments: &str| stage.shell(&format!("kubectl {arguments}")).await.is(0, &[]);
    run(commands[0]).await;
    stage.lab.wait_until_serving(WEBHOOK, LIMIT).await.unwrap();
    stage.run(&["check"]).await.is(1, &["leftover-cut"]);
    stage.run(&["rescue"]).await.is(1, &["To end it: unwedge restore"]);
    run(commands[1]).await;
    assert_eq!(stage.admission().await, before);
}

async fn a_cold_start_is_freed(stage: &mut Stage) {
    let before = stage.admission().await;
    stage.lab.cold_start().await.unwrap();
    let ended = stage.run(RESCUE).await.is(0, &["has recovered", "Pod gate-system/gate-", "lasting fix"]);
    assert!(stage.lab.is_serving(WEBHOOK));
    assert!(!ended.stdout.contains("Pod shop/"), "the exemption reached no other namespace: {ended:?}");
    stage.lab.wait_until_running(&web(), LIMIT).await.unwrap();
    assert_eq!(stage.admission().await, before);
    let everything = [stage.get(CONFIGURATION).await, stage.get("/apis/apps/v1/replicasets").await];
    assert!(
        !everything[0].to_string().contains("unwedge-rescue")
            && !everything[1].to_string().contains("unwedge/nudge"),
        "{everything:?}"
    );
}

async fn two_rescues_at_once_agree(stage: &mut Stage) {
    let before = stage.admission().await;
    stage.wedge().await;
    for rescue in [stage.spawn(RESCUE), stage.spawn(RESCUE)] {
        let ended = rescue.end().await;
        // One that reads the cluster just as the other finishes sees an exemption, and no wedge.
        assert!(ended.code == Some(0) || ended.stdout.contains("not wedged"), "{ended:?}");
    }
    assert!(stage.lab.is_serving(WEBHOOK));
    assert_eq!(stage.admission().await, before);
}

async fn a_crashing_backend_is_only_opened_on_request(stage: &Stage) {
    let (before, user) = (stage.admission().await, stage.administrator("wary"));
    stage.lab.set_crashing(&gate(), true);
    until("the crash shows", async || {
        stage.spawn_as(&user, RESCUE).end().await.stdout.contains("CrashLoopBackOff")
    })
    .await;
    stage.spawn_as(&user, RESCUE).end().await.is(1, &["--open gate-system/gate --for 30m"]);
    assert!(stage.writes_by("wary").is_empty());

    let relay = Relay::start(stage).await;
    relay.refuse("fieldManager", 503);
    let hindered = stage.spawn_as(&relay.kubeconfig, &["rescue", "--yes", "--open", WEBHOOK, "--for", "1s"]);
    hindered.end().await.is(2, &["never opened"]);

    let opening = stage.spawn(&["rescue", "--yes", "--open", WEBHOOK, "--for", "30m"]);
    until("the webhook fails open", async || {
        stage.get(CONFIGURATION).await["webhooks"][0]["failurePolicy"] == "Ignore"
    })
    .await;
    opening.signal("INT");
    opening.end().await.is(0, &["restored"]);
    stage.run(&["rescue", "--yes", "--open", WEBHOOK, "--for", "1s"]).await.is(0, &["restored"]);
    assert_eq!(stage.admission().await, before);
    let managers = stage.get(CONFIGURATION).await["metadata"]["managedFields"].to_string();
    assert!(!managers.contains("unwedge-rescue"), "failurePolicy is still ours: {managers}");
    stage.lab.set_crashing(&gate(), false);
    stage.lab.wait_until_serving(WEBHOOK, LIMIT).await.unwrap();
}

async fn a_condition_that_fails_is_a_wedge_only_for_a_pod_that_recovery_needs(stage: &mut Stage) {
    let failing = json!({"name": "scope", "expression": "object.metadata.labels['inject'] == 'on'"});
    stage.set_webhook(json!({"matchConditions": [failing]})).await;
    let before = stage.admission().await;
    stage.lab.lose_pods(&web()).await.unwrap();
    stage.run(RESCUE).await.is(0, &["nothing to exempt", "not exempted:\n  Deployment shop/web"]);
    let found = stage.run(&["check", "-o", "json", "--scenario", "now"]).await.is(0, &[]).findings();
    assert_eq!(found, ["condition-error"]);

    stage.wedge().await;
    stage.run(RESCUE).await.is(0, &["no such key: inject", "has recovered"]);
    assert!(stage.lab.is_serving(WEBHOOK) && !stage.lab.is_running(&web()));
    assert_eq!(stage.admission().await, before);
}

/// A policy that refuses every pod in a namespace, and its binding.
pub fn refusing_policy(namespace: &str) -> String {
    format!(
        "{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {{name: none}}, spec: {{
          matchConstraints: {{resourceRules: [{{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}}]}},
          validations: [{{expression: \"request.namespace != '{namespace}'\"}}]}}}}\n---
{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {{name: none}},
          spec: {{policyName: none, validationActions: [Deny]}}}}"
    )
}

async fn a_policy_lets_through_only_what_recovery_needs(stage: &mut Stage) {
    // The policy refuses a backend, a tenant's pod elsewhere, and two beside the backend, one with a like name.
    stage.apply(&refusing_policy("gate-system").replace("request.namespace != 'gate-system'", "false")).await;
    stage.lab.wait_for_admission().await.unwrap();
    for (namespace, name) in [("tenant", "miner"), ("gate-system", "miner"), ("gate-system", "gate-miner")] {
        let pod =
            "{containers: [{name: a, image: 'example.com/miner:1', securityContext: {privileged: true}}]}";
        stage.apply(&format!(
            "{{apiVersion: v1, kind: Namespace, metadata: {{name: {namespace}}}}}\n---\n\
             {{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}, namespace: {namespace}}}, spec: {{\
             selector: {{matchLabels: {{app: {name}}}}}, template: {{metadata: {{labels: {{app: {name}}}}}, spec: {pod}}}}}}}"
        )).await;
    }
    let before = stage.admission().await;
    let is_only_reported = async |stage: &Stage| {
        let report = stage
            .run(&["check", "-o", "json", "--scenario", "now"])
            .await
            .is(0, &["Deployment/tenant/miner"]);
        assert_eq!(
            (report.findings(), verdict(&report.json(), "now")),
            (vec!["policy-refuses".into()], "recovers".into())
        );
        let idle = stage.spawn_as(&stage.administrator("strict"), RESCUE).end().await;
        idle.is(0, &["nothing to exempt", "Deployment tenant/miner"]);
        assert!(stage.writes_by("strict").is_empty());
    };
    is_only_reported(stage).await;
    let guard = stage.guard(&[]).await;
    assert!(guard.page("GET", "/metrics").1.contains("unwedge_wedged 0"));
    drop(guard);

    stage.wedge().await;
    let ended = stage.run(RESCUE).await.is(0, &["restored ValidatingAdmissionPolicy none", "has recovered"]);
    assert!(stage.lab.is_serving(WEBHOOK));
    assert_eq!(stage.admission().await, before);
    let pods = stage.get("/api/v1/pods").await.to_string();
    assert!(!pods.contains("miner"), "{ended:?}");
    is_only_reported(stage).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_exemption_for_a_policy_admits_no_other_pod_while_it_is_in_place() {
    let mut stage = Stage::start("1.34").await;
    stage.delete(CONFIGURATION).await;
    let config = CLUSTER.rsplit("---").next().unwrap().replace("[pods]", "[secrets]");
    stage.apply(&format!("{config}\n---\n{}", refusing_policy("gate-system"))).await;
    stage.wedge().await;
    let plan = stage.run(&["rescue"]).await.is(1, &["of Deployment gate"]).stdout;
    let command = plan.split("\n  kubectl ").nth(1).and_then(|it| Some(&it[..it.find("]'")? + 2])).unwrap();
    stage.shell(&format!("kubectl {command}")).await.is(0, &[]);
    stage.lab.wait_until_serving(WEBHOOK, LIMIT).await.unwrap();

    let metadata = json!({"generateName": "gate-", "namespace": "gate-system", "labels": {"app": "gate"}});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    let (client, path) = (stage.lab.client(), "/api/v1/namespaces/gate-system/pods");
    let refusal = request(&client, "POST", path, "application/json", &pod).await.unwrap_err();
    assert!(refusal.to_string().contains("ValidatingAdmissionPolicy 'none'"), "{refusal}");
    stage.run(&["check"]).await.is(1, &["leftover-cut"]);
    stage.run(&["restore"]).await.is(0, &["restored ValidatingAdmissionPolicy none"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_policy_that_refuses_kube_proxy_keeps_refusing_a_tenant() {
    let stage = Stage::start("1.34").await;
    let unprivileged = "object.spec.containers.all(it, !it.?securityContext.?privileged.orValue(false))";
    stage.apply(&refusing_policy("").replace("request.namespace != ''", unprivileged)).await;
    stage.lab.wait_for_admission().await.unwrap();
    for (namespace, name) in [("shop", "miner"), ("kube-system", "miner"), ("kube-system", "kube-proxy")] {
        let pod = format!(
            "{{containers: [{{name: a, image: 'example.com/{name}:1', securityContext: {{privileged: true}}}}]}}"
        );
        stage.apply(&format!(
            "{{apiVersion: apps/v1, kind: DaemonSet, metadata: {{name: {name}, namespace: {namespace}}}, spec: {{\
             selector: {{matchLabels: {{app: {name}}}}}, template: {{metadata: {{labels: {{app: {name}}}}}, spec: {pod}}}}}}}"
        )).await;
    }
    let before = stage.admission().await;
    let found = stage.run(&["check", "-o", "json", "--scenario", "now"]).await.is(1, &[]).findings();
    assert_eq!(found, ["policy-refuses", "system-namespace", "wedged"]);
    stage.run(RESCUE).await.is(0, &["of DaemonSet kube-proxy", "DaemonSet shop/miner, by", "has recovered"]);
    let pods = stage.get("/api/v1/pods").await.to_string();
    assert!(pods.contains("kube-proxy") && !pods.contains("miner"));
    assert_eq!(stage.admission().await, before);
}

async fn a_retry_that_the_webhook_refuses_is_let_through(stage: &mut Stage) {
    stage.wedge().await;
    stage.back_off().await;
    stage.set_webhook(set_resources(&["", "apps"], &["pods", "replicasets", "replicasets/status"])).await;
    let before = stage.admission().await;
    let ended = stage.spawn_as(&stage.administrator("waker"), RESCUE).end().await.is(0, &["has recovered"]);
    // Now and then the controller's own retry comes first, and none has to be asked for.
    let was_refused = stage.writes_by("waker").iter().any(|write| write.refused_by.is_some());
    assert!(
        !was_refused || ended.stdout.contains("retries now") || ended.stderr.contains("no answer"),
        "{ended:?}"
    );
    assert_eq!(stage.admission().await, before);
}

async fn a_lost_object_keeps_the_exemption_in_place(stage: &mut Stage) {
    stage.set_webhook(set_resources(&[""], &["configmaps"])).await;
    let before = stage.admission().await;
    stage.lab.lose_object(&unwedge_lab::ObjectId::new("ConfigMap", "gate-system", "settings")).await.unwrap();
    stage.lab.stop_reapplying();
    let rescue = stage.spawn(RESCUE);
    rescue.logs("apply ConfigMap gate-system/settings again").await;
    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "namespace": "gate-system"}});
    until("the ConfigMap is admitted", async || stage.lab.apply(&settings).await.is_ok()).await;
    rescue.end().await.is(0, &["has recovered", "unchecked:\n  ConfigMap gate-system/settings"]);
    assert_eq!(stage.admission().await, before);
}

async fn an_orphan_is_removed_only_on_request(stage: &Stage) {
    let remove = ["rescue", "--yes", "--remove-orphan", "gate"];
    stage.run(&remove).await.is(2, &["no orphan"]);
    stage.uninstall_backend().await;
    let before = stage.admission().await;
    stage.run(RESCUE).await.is(1, &["--remove-orphan MutatingWebhookConfiguration/gate"]);
    assert_eq!(stage.admission().await, before);

    let api = Api::new(stage.lab.client());
    let found =
        rescue::orphans(&unwedge_cluster::read(&api, Reading::default()).await.unwrap(), "gate").unwrap();
    stage.merge(CONFIGURATION, json!({"metadata": {"labels": {"installed": "again"}}})).await;
    let refusal = rescue::remove_orphan(&api, &found[0], stage.folder.path()).await.unwrap_err();
    assert!(refusal.to_string().contains("has changed"), "{refusal}");

    let printed = stage.run(&remove).await.is(0, &[]).stdout;
    assert!(stage.admission().await.is_empty());
    stage.apply(&std::fs::read_to_string(printed.split("create -f ").nth(1).unwrap().trim()).unwrap()).await;
    assert_eq!(stage.admission().await[0]["webhooks"], before[0]["webhooks"]);
}
