//! Drains, upgrades and restores, judged from a live cluster.

use serde_json::{Value, json};

use crate::check::verdict;
use crate::stage::{CLUSTER, Stage, objects, request, until, web};

pooled_tests! {
    a_node_is_drained_of_its_real_pods,
    manifests_laid_over_the_cluster_are_its_upgrade,
    a_snapshot_is_restored_in_veleros_order,
}

async fn a_node_is_drained_of_its_real_pods(stage: &Stage) {
    let pods = stage.get("/api/v1/namespaces/gate-system/pods").await;
    let nodes = stage.get("/api/v1/nodes").await;
    for node in nodes["items"].as_array().unwrap().iter().map(|node| &node["metadata"]["name"]) {
        let lose = format!("Node/{}", node.as_str().unwrap());
        let ended = stage.run(&["check", "--scenario", "drain", "--lose", &lose, "-o", "json"]).await;
        let has_backend = pods["items"][0]["spec"]["nodeName"] == *node;
        let (status, expected) = if has_backend { (1, "deadlock") } else { (0, "recovers") };
        assert_eq!(verdict(&ended.is(status, &[]).json(), "drain"), expected, "{lose}");
    }
    stage.run(&["check", "--lose", "Node/absent"]).await.is(2, &["Node/absent"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pod_that_is_not_ready_is_evicted_as_the_server_would() {
    const BUDGET: &str = "/apis/policy/v1/namespaces/shop/poddisruptionbudgets/web";
    let stage = Stage::start("1.34").await;
    stage.set_webhook(json!({"failurePolicy": "Ignore"})).await;
    stage.apply("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: shop}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}").await;
    stage.lab.set_crashing(&web(), true);
    let pod = async || stage.get("/api/v1/namespaces/shop/pods").await["items"][0].clone();
    until("the crash shows", async || pod().await.to_string().contains("CrashLoopBackOff")).await;
    let pod = pod().await;
    let (name, node) = (pod["metadata"]["name"].as_str().unwrap(), pod["spec"]["nodeName"].as_str().unwrap());
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}, "deleteOptions": {"dryRun": ["All"]}});
    let path = format!("/api/v1/namespaces/shop/pods/{name}/eviction?dryRun=All");

    for (policy, expected) in [("IfHealthyBudget", "deadlock"), ("AlwaysAllow", "recovers")] {
        stage.merge(BUDGET, json!({"spec": {"unhealthyPodEvictionPolicy": policy}})).await;
        until("the budget has counted", async || {
            let budget = stage.get(BUDGET).await;
            budget["status"]["observedGeneration"] == budget["metadata"]["generation"]
                && budget["status"]["currentHealthy"] == 0
        })
        .await;
        let answer = request(&stage.lab.client(), "POST", &path, "application/json", &eviction).await;
        assert_eq!(answer.is_ok(), expected == "recovers", "{policy}: {answer:?}");
        let lose = format!("Node/{node}");
        let ended = stage.run(&["check", "--scenario", "drain", "--lose", &lose, "-o", "json"]).await;
        assert_eq!(verdict(&ended.json(), "drain"), expected, "{policy}");
    }
}

async fn manifests_laid_over_the_cluster_are_its_upgrade(stage: &Stage) {
    let running = objects(CLUSTER).into_iter().find(|it| it["kind"] == "Deployment").unwrap();
    // With a surge, the old pod is still there to admit the new one.
    for (image, strategy, expected) in
        [(1, "Recreate", "recovers"), (2, "RollingUpdate", "recovers"), (2, "Recreate", "deadlock")]
    {
        let mut next = running.clone();
        next["spec"]["strategy"] = json!({"type": strategy});
        next["spec"]["template"]["spec"]["containers"][0]["image"] =
            format!("example.com/gate:{image}").into();
        let file = stage.file("next.json", &next.to_string());
        let report = stage.run(&["check", &file, "--cluster", "-o", "json"]).await.json();
        assert_eq!(verdict(&report, "upgrade"), expected, "gate:{image} by {strategy}");
    }
}

async fn a_snapshot_is_restored_in_veleros_order(stage: &Stage) {
    let restored = async |resource: &str| -> Value {
        let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]});
        stage.set_webhook(json!({"rules": [rule]})).await;
        let file = stage.file("snapshot.yaml", &stage.run(&["snapshot"]).await.is(0, &[]).stdout);
        verdict(&stage.run(&["check", &file, "--installer", "velero", "-o", "json"]).await.json(), "install")
    };
    // Velero restores Secrets before any webhook, but the backend's controller makes its pod afterwards.
    assert_eq!(restored("secrets").await, "recovers");
    assert_eq!(restored("pods").await, "deadlock");
}
