//! The handles that the lab offers to tests, against a real control plane.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::Api;
use kube::config::{KubeConfigOptions, Kubeconfig};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use unwedge_lab::{
    Binaries, Drill, Fetcher, Input, KeyAndCertificate, Lab, ObjectId, Options, Refuser, Scenario, Verdict,
};

const LIMIT: Duration = Duration::from_secs(240);
const WEBHOOK: &str = "gate.example.com";

fn binaries() -> Binaries {
    Fetcher::new(Fetcher::DEFAULT_CHANNEL).unwrap().control_plane(Some("1.34"), &|_| ()).unwrap()
}

async fn start() -> Lab {
    Lab::start(&binaries(), Options::default()).await.unwrap()
}

async fn eventually(holds: impl AsyncFn() -> bool) {
    let polling = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(LIMIT, polling).await.unwrap();
}

fn gate() -> ObjectId {
    ObjectId::new("Deployment", "gate-system", "gate")
}

fn configuration(client: Value, resource: &str) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "gate"},
        "webhooks": [{
            "name": WEBHOOK, "clientConfig": client, "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]}],
        }],
    })
}

/// A backend that registers a webhook over `resource`, and labels its own pod for its Service.
fn input(resource: &str) -> Input {
    let app = json!({"app": "gate"});
    let template =
        json!({"metadata": {"labels": app}, "spec": {"containers": [{"name": "main", "image": "gate"}]}});
    let objects = vec![
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "gate"},
               "spec": {"selector": {"matchLabels": app}, "template": template}}),
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "gate"},
               "spec": {"selector": {"role": "leader"}, "ports": [{"port": 443}]}}),
    ];
    let mut input = Input::new(objects, "gate-system");
    let program = input.program(gate());
    program.pod_labels.insert("role".into(), "leader".into());
    let service = json!({"namespace": "gate-system", "name": "gate", "path": "/admit"});
    program.applies.push(configuration(json!({"service": service}), resource));
    input
}

async fn create_config_map(client: kube::Client) -> Result<(), String> {
    let object = serde_json::from_value(json!({"metadata": {"generateName": "note-"}})).unwrap();
    let created = Api::<ConfigMap>::namespaced(client, "default").create(&Default::default(), &object).await;
    created.map(drop).map_err(|error| error.to_string())
}

/// A real TLS webhook that denies everything, and its port.
fn denying_server(credentials: KeyAndCertificate) -> u16 {
    let certificate = CertificateDer::from_pem_slice(credentials.certificate_pem.as_bytes()).unwrap();
    let key = PrivateKeyDer::from_pem_slice(credentials.key_pem.as_bytes()).unwrap();
    #[allow(deprecated)] // `ring` lacks post-quantum key exchange, which loopback can do without.
    let builder =
        rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key);
    let (config, listener) = (Arc::new(config.unwrap()), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for socket in listener.incoming() {
            let connection = rustls::ServerConnection::new(config.clone()).unwrap();
            let mut stream = BufReader::new(rustls::StreamOwned::new(connection, socket.unwrap()));
            let head: Vec<_> =
                stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")).unwrap();
            let mut review: Value =
                serde_json::from_reader(stream.by_ref().take(length.parse().unwrap())).unwrap();
            let status = json!({"message": "not today"});
            review["response"] = json!({"uid": review["request"]["uid"], "allowed": false, "status": status});
            let body = review.to_string();
            let head = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/json";
            write!(stream.get_mut(), "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        }
    });
    port
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wedged_cluster_outlasts_a_restart_and_can_be_freed() {
    let mut lab = start().await;
    assert_eq!(lab.bring_up(&input("pods")).await.unwrap(), []);
    assert!(lab.is_serving(WEBHOOK));

    lab.lose_pods(&gate()).await.unwrap();
    let outcome = lab.settle().await.unwrap();
    assert_eq!((outcome.verdict, &outcome.workloads_down), (Verdict::Deadlock, &[gate()].into()));
    let by_gate = Some(Refuser::Webhook(WEBHOOK.into()));
    assert!(
        lab.audit_log().unwrap().iter().any(|write| write.resource == "pods" && write.refused_by == by_gate)
    );

    lab.restart_api_server().await.unwrap();
    assert!(!lab.is_running(&gate()));
    let configurations = Api::<ValidatingWebhookConfiguration>::all(lab.client());
    configurations.delete("gate", &Default::default()).await.unwrap();
    lab.wait_until_serving(WEBHOOK, LIMIT).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_reach_a_stand_in_or_a_routed_server_only_while_a_pod_runs() {
    let mut lab = start().await;
    lab.bring_up(&input("configmaps")).await.unwrap();
    let (created, calls) = lab.calls_during(create_config_map(lab.client())).await;
    assert_eq!(created, Ok(()));
    let calls: Vec<_> = calls.iter().map(|call| (call.host.as_str(), call.path.as_str())).collect();
    assert_eq!(calls, [("gate.gate-system.svc", "/admit")]);

    lab.set_crashing(&gate(), true);
    assert!(create_config_map(lab.client()).await.unwrap_err().contains("failed calling webhook"));

    lab.route_service(
        "gate-system",
        "gate",
        denying_server(lab.issue_certificate("gate.gate-system.svc").unwrap()),
    );
    lab.set_crashing(&gate(), false);
    // The pod's status may be published as unready once more before it is ready for good.
    eventually(async || create_config_map(lab.client()).await.unwrap_err().contains("not today")).await;

    let kubeconfig =
        Kubeconfig::read_from(lab.kubeconfig_for_service_account("gate-system", "default").unwrap());
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig.unwrap(), &KubeConfigOptions::default())
        .await
        .unwrap();
    config.proxy_url = None;
    let error = create_config_map(config.try_into().unwrap()).await.unwrap_err();
    assert!(
        error.contains("system:serviceaccount:gate-system:default") && error.contains("forbidden"),
        "{error}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_url_in_the_input_is_answered_without_being_dialled() {
    let bystander = TcpListener::bind("127.0.0.1:0").unwrap();
    bystander.set_nonblocking(true).unwrap();
    let lab = start().await;
    let url = format!("https://{}/admit", bystander.local_addr().unwrap());
    lab.apply(&configuration(json!({"url": url}), "configmaps")).await.unwrap();
    lab.wait_for_admission().await.unwrap();

    let (created, calls) = lab.calls_during(create_config_map(lab.client())).await;
    assert_eq!(created, Ok(()));
    assert!(calls.iter().any(|call| call.request["userInfo"]["username"] == "admin"));
    assert_eq!(bystander.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_program_keeps_applying_an_object_until_its_namespace_exists() {
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "later"}});
    let note =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "note", "namespace": "later"}});
    let mut input = input("secrets");
    input.program(gate()).applies.push(note);
    let mut lab = start().await;
    lab.bring_up(&input).await.unwrap();
    let notes = Api::<ConfigMap>::namespaced(lab.client(), "later");

    let namespaces = Api::<Namespace>::all(lab.client());
    namespaces.delete("later", &Default::default()).await.unwrap();
    eventually(async || namespaces.get_opt("later").await.unwrap().is_none()).await;
    lab.lose_pods(&gate()).await.unwrap();
    let was_early = |write: &unwedge_lab::Write| write.name == "note" && write.code == 404;
    eventually(async || lab.audit_log().unwrap().iter().any(was_early)).await;

    lab.apply(&namespace).await.unwrap();
    eventually(async || notes.get_opt("note").await.unwrap().is_some()).await;
}

/// Three members on the one node, each with an attached volume. None is ready unless all have started.
fn quorums(members: &[(&str, &str, &str)]) -> Input {
    let mut objects = vec![
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "only"}}),
        json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "disk"},
               "provisioner": "disk.csi.example.com"}),
    ];
    for (name, order, eviction) in members {
        let (metadata, selector) = (json!({"name": name}), json!({"matchLabels": {"app": name}}));
        let pod = json!({"containers": [{"name": "main", "image": "store"}]});
        let claim = json!({"storageClassName": "disk", "accessModes": ["ReadWriteOnce"],
                           "resources": {"requests": {"storage": "1Gi"}}});
        objects.push(json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": metadata, "spec": {
            "replicas": 3, "podManagementPolicy": order, "selector": selector,
            "template": {"metadata": {"labels": {"app": name}}, "spec": pod},
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
        }}));
        objects.push(json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata,
                            "spec": {"maxUnavailable": 1, "selector": selector, "unhealthyPodEvictionPolicy": eviction}}));
    }
    let mut input = Input::new(objects, "default");
    for (name, ..) in members {
        input.program(store(name)).quorum = 3;
    }
    input
}

fn store(name: &str) -> ObjectId {
    ObjectId::new("StatefulSet", "default", name)
}

#[tokio::test(flavor = "multi_thread")]
async fn members_that_wait_for_each_other_come_back_only_if_they_are_made_together() {
    let input =
        quorums(&[("ordered", "OrderedReady", "AlwaysAllow"), ("together", "Parallel", "AlwaysAllow")]);
    let (report, _) = Drill::new(Scenario::ColdStart).run(&binaries(), &input).await.unwrap();
    assert_eq!(
        (report.verdict, report.workloads_down()),
        (Verdict::Deadlock, [&store("ordered")].into()),
        "{report:#?}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn members_that_have_lost_their_quorum_are_evicted_only_if_their_budget_always_allows_it() {
    let input = quorums(&[("strict", "Parallel", "IfHealthyBudget"), ("lenient", "Parallel", "AlwaysAllow")]);
    let (report, _) = Drill::new(Scenario::Drain).run(&binaries(), &input).await.unwrap();
    assert_eq!(
        (report.verdict, &report.outcomes[0].not_drained),
        (Verdict::Deadlock, &[store("strict")].into()),
        "{report:#?}"
    );
}
