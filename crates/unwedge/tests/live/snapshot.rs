//! A snapshot of a cluster that has a secret in every place where people put one.

use unwedge_core::model::resources;

use crate::check::CHECK;
use crate::stage::{Stage, objects, until};

const SECRETS: &str = include_str!("../../../unwedge-cluster/src/snapshot/with-secrets.yaml");

fn definition(group: &str, kind: &str, version: &str) -> String {
    let plural = resources::plural(kind);
    let scope = if kind.starts_with("Cluster") { "Cluster" } else { "Namespaced" };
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
