//! What a live cluster shows of a backend's decisions. For one that unwedge does not know, the real `kyverno` decides.

use std::sync::Arc;

use unwedge_lab::{Engine, Fetcher, Input, Judge};

use crate::snapshot::definition;
use crate::stage::{GUARD, Stage, gate, objects, shipped, until};

const CLUSTER: &str = "
{apiVersion: v1, kind: Service, metadata: {name: gate, namespace: gate-system}, spec: {selector: {app: gate}, ports: [{port: 443}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate, namespace: gate-system}
spec:
  selector: {matchLabels: {app: gate}}
  template: {metadata: {labels: {app: gate}}, spec: {containers: [{name: main, image: 'example.com/gate:1'}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: 'example.com/web:1'}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: dns}
spec:
  selector: {matchLabels: {k8s-app: kube-dns}}
  template:
    metadata: {labels: {k8s-app: kube-dns}}
    spec: {containers: [{name: main, image: 'registry.k8s.io/coredns/coredns:v1.12.1'}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: gate}
webhooks:
  - name: mutate.example.com
    clientConfig: {service: {namespace: gate-system, name: gate, path: /mutate}}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}
    rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    sideEffects: None
    admissionReviewVersions: [v1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
  - name: validate.example.com
    clientConfig: {service: {namespace: gate-system, name: gate, path: /validate}}
    failurePolicy: Ignore
    namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [shop, dns]}]}
    rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    sideEffects: None
    admissionReviewVersions: [v1]
";

const CHECK: &[&str] = &["check", "--platform", "none", "--scenario", "cold-start", "-o", "json"];

fn policy(name: &str, rule: &str) -> String {
    format!(
        "---\n{{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {{name: {name}}}, spec: {{validationFailureAction: Enforce, \
         rules: [{{name: pods, match: {{any: [{{resources: {{kinds: [Pod]}}}}]}}, {rule}}}]}}}}\n"
    )
}

fn injecting(container: &str) -> String {
    policy("inject", &format!("mutate: {{patchStrategicMerge: {{spec: {{containers: [{container}]}}}}}}"))
}

async fn start(policies: &str) -> Stage {
    let mut stage = Stage::without_nodes("1.34").await;
    let fetcher = Fetcher::new(Fetcher::DEFAULT_CHANNEL).unwrap();
    let judge = Judge::new(Engine::Kyverno, &fetcher.judge_of(Engine::Kyverno, &|_| ()).unwrap());
    let mut input = Input::new(objects(&format!("{CLUSTER}{policies}")), "default");
    input.program(gate()).judge = Some(Arc::new(judge));
    assert_eq!(stage.lab.bring_up(&input).await.unwrap(), []);
    stage
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dry_run_shows_a_denial_that_no_running_pod_does() {
    let stage = start(&injecting("{name: agent, image: 'example.com/agent:1'}")).await;
    stage
        .apply(&policy(
            "team",
            "validate: {message: name a team, pattern: {metadata: {labels: {team: '?*'}}}}",
        ))
        .await;
    let user = stage.administrator("prober");
    let check = async |flags: &[&str]| stage.spawn_as(&user, &[CHECK, flags].concat()).end().await;

    let unasked = check(&[]).await.is(0, &[]).json();
    assert_eq!(unasked["checked"]["takenToAllow"]["webhooks"][1], "validate.example.com");
    assert_eq!(stage.requests_by("prober").len(), 0);

    let essential = check(&["--probe"]).await.is(1, &["name a team", "dns/coredns", "prober"]);
    assert_eq!(essential.findings(), ["backend-denies"]);
    assert_eq!(essential.json()["findings"][0]["basis"], "observed");
    assert!(!essential.stdout.contains("shop/web"), "{}", essential.stdout);

    let all = check(&["--probe-all"]).await.is(1, &["dns/coredns", "shop/web"]);
    assert_eq!(stage.writes_by("prober").len(), 0);

    let snapshot =
        stage.file("snapshot.yaml", &stage.run(&["snapshot", "--probe-all"]).await.is(0, &[]).stdout);
    let offline = check(&[&snapshot]).await.is(1, &["dns/coredns", "shop/web"]);
    assert_eq!(offline.json()["scenarios"], all.json()["scenarios"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_running_pod_shows_what_was_injected() {
    let stage =
        start(&injecting("{name: agent, image: 'example.com/agent:1', securityContext: {privileged: true}}"))
            .await;
    stage.delete("/api/v1/namespaces/shop/pods").await;
    let is_injected = async || {
        let pods = stage.get("/api/v1/namespaces/shop/pods").await;
        pods["items"].as_array().unwrap().iter().any(|pod| pod["spec"]["containers"][1].is_object())
    };
    until("the pod has its agent", is_injected).await;
    stage.run(CHECK).await.is(0, &[]);

    let label =
        serde_json::json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}});
    stage.merge("/api/v1/namespaces/shop", label).await;
    stage.run(CHECK).await.is(1, &["shop/web", "privileged"]);
    let snapshot = stage.file("snapshot.yaml", &stage.run(&["snapshot"]).await.is(0, &[]).stdout);
    stage.run(&[CHECK, &[&snapshot]].concat()).await.is(1, &["shop/web", "privileged"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_reading_role_gets_gatekeeper_s_constraints_and_a_snapshot_their_denials() {
    let stage = Stage::without_nodes("1.34").await;
    let namespaces = ["gate-system", "shop", "dns"]
        .map(|it| format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {it}}}}}"));
    stage.apply(&namespaces.join("\n---\n")).await;
    stage.apply(&std::fs::read_to_string(shipped("rbac/reader.yaml")).unwrap()).await;
    stage.apply(&std::fs::read_to_string(shipped("rbac/guard.yaml")).unwrap()).await;
    stage.apply(&definition("templates.gatekeeper.sh", "ConstraintTemplate", "v1")).await;
    stage.apply(&definition("constraints.gatekeeper.sh", "Banned", "v1beta1")).await;
    let policies = r#"
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: banned}
spec:
  crd: {spec: {names: {kind: Banned}}}
  targets:
    - rego: |
        package banned
        violation[{"msg": "a banned image"}] { input.review.object.spec.containers[_].image == input.parameters.images[_] }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Banned
metadata: {name: old-web}
spec: {match: {kinds: [{apiGroups: [''], kinds: [Pod]}]}, parameters: {images: ['example.com/web:1', hush]}}"#;
    for object in objects(policies) {
        until("its kind is served", async || stage.lab.apply(&object).await.is_ok()).await;
    }
    stage
        .apply(
            &CLUSTER
                .replace("example.com/gate:1", "openpolicyagent/gatekeeper:v3.23.0")
                .replace("/validate}", "/v1/admit}"),
        )
        .await;

    let reader = stage.lab.kubeconfig_for(GUARD, &[]).unwrap();
    stage.spawn_as(&reader, CHECK).end().await.is(1, &["backend-denies", "a banned image", "shop/web"]);
    let snapshot = stage.spawn_as(&reader, &["snapshot"]).end().await.is(0, &[]).stdout;
    assert!(!snapshot.contains("hush"), "{snapshot}");
    let file = stage.file("snapshot.yaml", &snapshot);
    stage.run(&[CHECK, &[&file]].concat()).await.is(1, &["backend-denies", "old-web", "shop/web"]);
}
