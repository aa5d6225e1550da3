//! The example operator's own code, with its own permissions, against a real control plane.

#[path = "../../examples/operator/operator.rs"]
mod operator;
#[path = "../../examples/operator/server.rs"]
mod server;

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use unwedge_core::value::yaml;
use unwedge_lab::{Fetcher, Input, Lab, ObjectId, Options, Verdict};
use unwedge_register::{Change, Note, Report};

const NAME: &str = "pinned-images";
const LIMIT: Duration = Duration::from_secs(240);

/// Runs the operator's start-up as its service account, and sends the Service's calls to it.
async fn start_operator(lab: &Lab) -> Report {
    let kubeconfig = Kubeconfig::read_from(lab.kubeconfig_for_service_account(NAME, NAME).unwrap()).unwrap();
    let mut config =
        kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
    config.proxy_url = None;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    lab.route_service(NAME, NAME, listener.local_addr().unwrap().port());
    let credentials = lab.issue_certificate(&format!("{NAME}.{NAME}.svc")).unwrap();
    let settings = operator::Settings {
        certificate: credentials.certificate_pem.into(),
        key: credentials.key_pem.into(),
        ca: STANDARD.decode(lab.ca_bundle()).unwrap(),
        enable: Vec::new(),
        webhook_labels: "team:platform".into(),
        ignored_namespaces: Vec::new(),
    };
    // Spawned, because an operator must be able to.
    let started =
        tokio::spawn(async move { operator::start(&config.try_into().unwrap(), listener, settings).await });
    started.await.unwrap().unwrap().0
}

async fn create_pod(lab: &Lab, image: &str) -> Result<(), String> {
    let pod =
        json!({"metadata": {"name": "probe"}, "spec": {"containers": [{"name": "main", "image": image}]}});
    let request = http::Request::post("/api/v1/namespaces/default/pods?dryRun=All")
        .header("content-type", "application/json");
    let answer = lab.client().request::<Value>(request.body(pod.to_string().into()).unwrap()).await;
    answer.map(drop).map_err(|error| error.to_string())
}

async fn expect_the_operator_to_judge(lab: &Lab) {
    let denied = async {
        while !create_pod(lab, "shop:latest")
            .await
            .is_err_and(|it| it.contains("image shop:latest is not pinned"))
        {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::time::timeout(LIMIT, denied).await.expect("the operator never denied the pod");
    assert_eq!(create_pod(lab, "shop:1.2").await, Ok(()));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_operator_denies_a_bad_pod_before_and_after_a_cold_start() {
    let binaries =
        Fetcher::new(Fetcher::DEFAULT_CHANNEL).unwrap().control_plane(Some("1.34"), &|_| ()).unwrap();
    let mut lab = Lab::start(&binaries, Options::default()).await.unwrap();
    let documents = yaml::documents(operator::MANIFEST, yaml::Detail::Whole).unwrap();
    let mut objects: Vec<Value> = documents.iter().map(|(document, _)| document.to_json()).collect();
    let as_written = objects.pop().unwrap();
    assert_eq!(lab.bring_up(&Input::new(objects, NAME)).await.unwrap(), []);

    let report = start_operator(&lab).await;
    assert_eq!(report.configurations[0].change, Change::Created);
    assert_eq!(report.configurations[0].webhooks, ["pods.pinned-images.example.com"]);
    assert!(report.notes.iter().any(
        |note| matches!(note, Note::Exemption { summary, .. } if summary.ends_with("skip pinned-images"))
    ));
    expect_the_operator_to_judge(&lab).await;

    lab.cold_start().await.unwrap();
    assert_eq!(lab.settle().await.unwrap().verdict, Verdict::Recovers);
    assert!(lab.is_running(&ObjectId::new("Deployment", NAME, NAME)));
    assert_eq!(start_operator(&lab).await.configurations[0].change, Change::Unchanged);
    expect_the_operator_to_judge(&lab).await;

    // The control: without the exemption, the same webhook refuses the operator's next pod.
    lab.apply(&as_written).await.unwrap();
    lab.wait_for_admission().await.unwrap();
    lab.lose_pods(&ObjectId::new("Deployment", NAME, NAME)).await.unwrap();
    let refused = async {
        while !lab
            .audit_log()
            .unwrap()
            .iter()
            .any(|it| it.resource == "pods" && it.namespace == NAME && it.refused_by.is_some())
        {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::time::timeout(LIMIT, refused).await.expect("the webhook as written blocked nothing");
}
