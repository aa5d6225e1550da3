//! A snapshot of a cluster that has a secret in every place where people put one.

use serde_json::json;
use unwedge_core::model::resources;

use crate::check::CHECK;
use crate::stage::{GUARD, Stage, objects, until};

const SECRETS: &str = include_str!("../../../unwedge-cluster/src/snapshot/with-secrets.yaml");

pub fn definition(group: &str, kind: &str, version: &str) -> String {
    let plural = resources::plural(kind);
    let scope = if kind.starts_with("Cluster") || group.ends_with("gatekeeper.sh") {
        "Cluster"
    } else {
        "Namespaced"
    };
    format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: {plural}.{group}, \
         annotations: {{api-approved.kubernetes.io: unapproved}}}}, spec: {{group: {group}, scope: {scope}, \
         names: {{kind: {kind}, plural: {plural}}}, versions: [{{name: {version}, served: true, storage: true, \
         schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}]}}}}"
    )
}

#[tokio::test(flavor = "multi_thread")]
async fn holds_none_of_them_and_checks_like_its_cluster() {
    let stage = Stage::without_nodes("1.34").await;
    let all = objects(SECRETS);
    for object in &all {
        let (group, version) = resources::split_api_version(object["apiVersion"].as_str().unwrap());
        if !resources::is_built_in_group(group) {
            stage.apply(&definition(group, object["kind"].as_str().unwrap(), version)).await;
        }
        let is_applied = async || {
            stage
                .lab
                .apply(object)
                .await
                .inspect_err(|it| assert!(!it.to_string().contains("nvalid"), "{it}"))
                .is_ok()
        };
        until("its kind is served", is_applied).await;
    }
    let snapshot = stage.run(&["snapshot"]).await.is(0, &[]).stdout;
    assert!(!snapshot.contains("hush") && !snapshot.contains("739154"), "{snapshot}");
    for object in &all {
        assert!(snapshot.contains(&format!("kind: {}\n", object["kind"].as_str().unwrap())), "{object}");
    }
    let file = stage.file("snapshot.yaml", &snapshot);
    let (live, offline) = (stage.run(CHECK).await, stage.run(&[CHECK, &[&file]].concat()).await);
    assert_eq!(
        (&offline.json()["scenarios"], offline.findings()),
        (&live.json()["scenarios"], live.findings())
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_script_and_a_route_are_read_live_and_its_waits_are_kept_as_data() {
    let stage = Stage::start("1.34").await;
    stage.make_sound().await;
    let reader = stage.lab.kubeconfig_for(GUARD, &[]).unwrap();
    stage.apply(&definition("projectcontour.io", "HTTPProxy", "v1")).await;
    let behind_route = "
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
apiVersion: projectcontour.io/v1
kind: HTTPProxy
metadata: {name: web, namespace: shop}
spec: {virtualhost: {fqdn: shop.example.com}, routes: [{conditions: [{prefix: /hush}], services: [{name: web}]}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: scripts, namespace: gate-system}
data: {wait.sh: 'until curl -u me:hush https://shop.example.com/hush; do sleep 1; done'}";
    for object in objects(behind_route) {
        until("its kind is served", async || stage.lab.apply(&object).await.is_ok()).await;
    }
    stage.spawn_as(&reader, CHECK).end().await.is(0, &[]);

    let mount = json!({"name": "scripts", "mountPath": "/scripts"});
    let init = json!({"name": "wait", "image": "busybox", "command": ["sh", "/scripts/wait.sh"], "volumeMounts": [mount]});
    let pod =
        json!({"initContainers": [init], "volumes": [{"name": "scripts", "configMap": {"name": "scripts"}}]});
    stage
        .merge(
            "/apis/apps/v1/namespaces/gate-system/deployments/gate",
            json!({"spec": {"template": {"spec": pod}}}),
        )
        .await;
    let said = ["which waits for Service shop/web"];
    stage.spawn_as(&reader, CHECK).end().await.is(1, &said);

    let snapshot = stage.run(&["snapshot"]).await.is(0, &["address: web.shop.svc"]).stdout;
    assert!(!snapshot.contains("hush") && !snapshot.contains("until"), "{snapshot}");
    stage.run(&["check", &stage.file("snapshot.yaml", &snapshot)]).await.is(1, &said);
}
