//! What a live cluster shows of a backend that unwedge does not know. The real `kyverno` decides for that backend.

use std::sync::Arc;

use unwedge_lab::{Engine, Fetcher, Input, Judge};

use crate::stage::{Stage, gate, objects};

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
    crate::stage::until("the pod has its agent", is_injected).await;
    stage.run(CHECK).await.is(0, &[]);

    let label =
        serde_json::json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}});
    stage.merge("/api/v1/namespaces/shop", label).await;
    stage.run(CHECK).await.is(1, &["shop/web", "privileged"]);
    let snapshot = stage.file("snapshot.yaml", &stage.run(&["snapshot"]).await.is(0, &[]).stdout);
    stage.run(&[CHECK, &[&snapshot]].concat()).await.is(1, &["shop/web", "privileged"]);
}
