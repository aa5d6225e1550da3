//! A cluster with one webhook that can wedge it, and ways to run unwedge there.
#![allow(dead_code)] // The benchmark shares this file, and uses its own part.

#[path = "process.rs"]
mod process;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;
use unwedge_core::value::yaml;
use unwedge_lab::{Input, Lab, ObjectId, Options, Write};

pub use self::process::{Ended, Guard, Running};
use crate::control_plane::{binaries, unwedge};

/// Only a guard against hanging: nothing here is about speed.
pub const LIMIT: Duration = Duration::from_secs(180);
pub const WEBHOOK: &str = "gate.example.com";
pub const CONFIGURATION: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/gate";
pub const GUARD: &str = "unwedge-guard";

pub const CLUSTER: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: gate-system}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: gate-system}, data: {key: hush}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: gate-system}, stringData: {key: hush}}
---
{apiVersion: v1, kind: Service, metadata: {name: gate, namespace: gate-system}, spec: {selector: {app: gate}, ports: [{port: 443}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate, namespace: gate-system}
spec:
  selector: {matchLabels: {app: gate}}
  template:
    metadata: {labels: {app: gate}}
    spec:
      containers:
        - name: main
          image: example.com/gate:1
          args: [--token=hush]
          env: [{name: TOKEN, value: hush}]
          envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: key}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: 'example.com/web:1'}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: gate}
webhooks:
  - name: gate.example.com
    clientConfig: {service: {namespace: gate-system, name: gate}}
    rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    sideEffects: None
    admissionReviewVersions: [v1]
";

pub fn gate() -> ObjectId {
    ObjectId::new("Deployment", "gate-system", "gate")
}

pub fn web() -> ObjectId {
    ObjectId::new("Deployment", "shop", "web")
}

pub fn objects(text: &str) -> Vec<Value> {
    let documents = yaml::documents(text, yaml::Detail::Whole).unwrap();
    documents.into_iter().filter(|(body, _)| !body.is_null()).map(|(body, _)| body.to_json()).collect()
}

pub fn shipped(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy").join(path)
}

/// Waits until `holds` does.
pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < LIMIT, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

pub async fn request(
    client: &kube::Client,
    method: &str,
    path: &str,
    format: &str,
    body: &Value,
) -> kube::Result<Value> {
    let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
    let head = hyper::Request::builder().method(method).uri(path).header("content-type", format);
    client.request(head.body(body).unwrap()).await
}

/// Every webhook configuration, policy and binding, without the status, counters and times that any write moves.
pub async fn admission(client: &kube::Client) -> Vec<Value> {
    let mut all = Vec::new();
    for resource in [
        "mutatingwebhookconfigurations",
        "validatingwebhookconfigurations",
        "validatingadmissionpolicies",
        "validatingadmissionpolicybindings",
    ] {
        let path = format!("/apis/admissionregistration.k8s.io/v1/{resource}");
        match request(client, "GET", &path, "", &Value::Null).await {
            Err(kube::Error::Api(status)) if status.code == 404 => {}
            list => all.extend(list.unwrap()["items"].as_array().cloned().unwrap_or_default()),
        }
    }
    all.iter_mut().for_each(|object| object["status"] = Value::Null);
    for metadata in all.iter_mut().map(|object| object["metadata"].as_object_mut().unwrap()) {
        metadata.retain(|key, _| !["resourceVersion", "generation"].contains(&key.as_str()));
        if let Some(Value::Array(owners)) = metadata.get_mut("managedFields") {
            owners.retain(|owner| owner["subresource"] != "status");
            owners.iter_mut().for_each(|owner| owner["time"] = Value::Null);
            owners.sort_by_key(|owner| owner["manager"].to_string());
        }
    }
    all
}

pub struct Stage {
    pub lab: Lab,
    pub folder: TempDir,
    /// How much of the audit log is from tests that have had this cluster before.
    pub earlier_requests: usize,
}

impl Stage {
    /// A healthy cluster whose webhook covers its own pod, with the shipped RBAC.
    pub async fn start(series: &str) -> Self {
        let mut stage = Self::without_nodes(series).await;
        stage.furnish().await;
        stage
    }

    pub async fn furnish(&mut self) {
        assert_eq!(self.lab.bring_up(&Input::new(objects(CLUSTER), "default")).await.unwrap(), []);
        for file in ["rbac/reader.yaml", "rbac/guard.yaml", "rbac/rescuer.yaml"] {
            self.apply(&std::fs::read_to_string(shipped(file)).unwrap()).await;
        }
    }

    /// An empty API server, with no controllers, scheduler or kubelets.
    pub async fn without_nodes(series: &str) -> Self {
        let lab = Lab::start(&binaries(series), Options::default()).await.unwrap();
        Self { lab, folder: TempDir::new().unwrap(), earlier_requests: 0 }
    }

    pub async fn apply(&self, text: &str) {
        for object in objects(text) {
            self.lab.apply(&object).await.unwrap();
        }
    }

    pub async fn get(&self, path: &str) -> Value {
        request(&self.lab.client(), "GET", path, "", &Value::Null).await.unwrap()
    }

    pub async fn delete(&self, path: &str) {
        request(&self.lab.client(), "DELETE", path, "", &Value::Null).await.unwrap();
    }

    pub async fn merge(&self, path: &str, patch: Value) {
        request(&self.lab.client(), "PATCH", path, "application/strategic-merge-patch+json", &patch)
            .await
            .unwrap();
    }

    /// Changes fields of the webhook.
    pub async fn set_webhook(&self, mut fields: Value) {
        fields["name"] = WEBHOOK.into();
        self.merge(CONFIGURATION, json!({"webhooks": [fields]})).await;
        self.lab.wait_for_admission().await.unwrap();
    }

    pub async fn admission(&self) -> Vec<Value> {
        admission(&self.lab.client()).await
    }

    pub async fn is_exempted(&self) -> bool {
        self.get(CONFIGURATION).await["metadata"]["annotations"]["unwedge/journal"].is_string()
    }

    /// Takes the backend's pod, once the webhook is in force again.
    pub async fn wedge(&mut self) {
        self.lab.wait_for_admission().await.unwrap();
        self.lab.lose_pods(&gate()).await.unwrap();
    }

    /// The same for a backend that crashes, and so is not running to begin with.
    pub async fn wedge_again(&self) {
        self.lab.wait_for_admission().await.unwrap();
        self.delete("/api/v1/namespaces/gate-system/pods?gracePeriodSeconds=0").await;
    }

    /// Makes the backend's controller fail until its pause, which doubles each time, is over a minute.
    pub async fn back_off(&self) {
        let sets = "/apis/apps/v1/namespaces/gate-system/replicasets";
        let set =
            format!("{sets}/{}", self.get(sets).await["items"][0]["metadata"]["name"].as_str().unwrap());
        for attempt in 0..16 {
            self.merge(&set, json!({"metadata": {"annotations": {"attempt": attempt.to_string()}}})).await;
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// A kubeconfig for a user of this name who may do anything, so that the audit log tells its writes apart.
    pub fn administrator(&self, name: &str) -> PathBuf {
        self.lab.kubeconfig_for(name, &["system:masters"]).unwrap()
    }

    pub fn writes_by(&self, user: &str) -> Vec<Write> {
        self.requests_by(user).into_iter().filter(|write| !write.is_dry_run).collect()
    }

    /// Dry runs too.
    pub fn requests_by(&self, user: &str) -> Vec<Write> {
        let all = self.lab.audit_log().unwrap().into_iter().skip(self.earlier_requests);
        all.filter(|write| write.user == user).collect()
    }

    pub fn file(&self, name: &str, content: &str) -> String {
        let path = self.folder.path().join(name);
        std::fs::write(&path, content).unwrap();
        path.to_str().unwrap().to_owned()
    }

    /// Makes a folder of the repository appear in the stage's.
    pub fn link(&self, folder: &str) {
        let link = self.folder.path().join(folder);
        if !link.exists() {
            std::os::unix::fs::symlink(shipped("..").join(folder), link).unwrap();
        }
    }

    pub fn spawn_as(&self, kubeconfig: &Path, arguments: &[&str]) -> Running {
        Running::start(
            unwedge().args(arguments).env("KUBECONFIG", kubeconfig).env("XDG_STATE_HOME", self.folder.path()),
        )
    }

    pub fn spawn(&self, arguments: &[&str]) -> Running {
        self.spawn_as(self.lab.kubeconfig(), arguments)
    }

    pub async fn run(&self, arguments: &[&str]) -> Ended {
        self.spawn(arguments).end().await
    }

    /// A guard with the shipped RBAC and no more, once it is ready.
    pub async fn guard(&self, flags: &[&str]) -> Guard {
        let guard = Guard::start(self, &self.lab.kubeconfig_for(GUARD, &[]).unwrap(), flags).await;
        until("the guard is ready", async || guard.page("GET", "/readyz").0 == 200).await;
        guard
    }
}
