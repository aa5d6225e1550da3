//! Runs Argo CD's repository server and application controller against the lab.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::net::TcpStream;

use super::{Ending, Installer, Release};
use crate::Lab;
use crate::api::{Api, Patch};
use crate::error::{Error, Result};
use crate::object::Fields;
use crate::plane::{ControlPlane, Process, STEP_LIMIT};

/// Where Argo CD's own objects are.
pub(super) const NAMESPACE: &str = "argocd";
const APPLICATION: &str = "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications/release";
const REFRESH: &str = "argocd.argoproj.io/refresh";
const REFRESH_INTERVAL: Duration = Duration::from_secs(1);

/// What Argo CD consists of.
#[derive(Clone, Debug)]
pub struct ArgoCdPrograms {
    /// `argocd`, which is each of the servers too.
    pub argocd: PathBuf,
    /// `redis-server`.
    pub redis: PathBuf,
    /// The PATH on which the repository server finds `git`, `helm` and `kustomize`.
    pub path: String,
}

/// A running Argo CD. Dropping it ends its processes.
pub struct ArgoCd {
    plane: Arc<ControlPlane>,
    api: Api,
    programs: ArgoCdPrograms,
    kubeconfig: PathBuf,
    processes: Vec<(&'static str, Process)>,
    /// The flags by which a server finds Redis and the repository server.
    peers: Vec<String>,
    /// A client of Argo CD's API server, once that runs.
    server: Option<Api>,
    /// The commit that is being synced.
    revision: String,
    pub(super) refreshes: usize,
    /// What its sync waits for, in its own words.
    pub(super) awaited: Option<String>,
    refresh_asked: Option<Instant>,
    /// How many refreshes in a row have found nothing to do.
    idle_refreshes: usize,
}

impl ArgoCd {
    /// Starts Argo CD. Its servers take no credentials and one listens on every address, so this fails unless the
    /// process is in a network namespace with nothing but loopback.
    pub async fn start(lab: &Lab, programs: &ArgoCdPrograms) -> Result<Self> {
        Self::start_with(lab, programs, lab.kubeconfig()).await
    }

    pub(super) async fn start_with(lab: &Lab, programs: &ArgoCdPrograms, kubeconfig: &Path) -> Result<Self> {
        let routes = std::fs::read_to_string("/proc/self/net/route").map_err(Error::io("read the routes"))?;
        if routes.lines().count() > 1 {
            return Err(Error::NetworkNotPrivate);
        }
        for object in own_objects() {
            let stored = || async { lab.api.ensure(&object, NAMESPACE).await.is_ok() };
            lab.plane.wait_for("Argo CD's own objects", STEP_LIMIT, stored).await?;
        }
        let [redis, repositories] = [free_port(), free_port()];
        let mut argo_cd = Self {
            plane: lab.plane.clone(),
            api: lab.api.clone(),
            programs: programs.clone(),
            kubeconfig: kubeconfig.into(),
            processes: Vec::new(),
            peers: vec![format!("--redis=127.0.0.1:{redis}")],
            server: None,
            revision: String::new(),
            refreshes: 0,
            awaited: None,
            refresh_asked: None,
            idle_refreshes: 0,
        };
        let arguments = ["--port", &redis.to_string(), "--bind", "127.0.0.1", "--save", ""];
        argo_cd.processes.push(("redis", lab.plane.run("redis", &programs.redis, &arguments, &[])?));
        argo_cd.wait_for_port(redis).await?;
        argo_cd.spawn("argocd-repo-server", &[&format!("--port={repositories}"), "--disable-tls"])?;
        argo_cd.wait_for_port(repositories).await?;
        argo_cd.peers.extend([
            format!("--repo-server=127.0.0.1:{repositories}"),
            "--repo-server-plaintext".into(),
            format!("--namespace={NAMESPACE}"),
        ]);
        Ok(argo_cd)
    }

    /// Replaces the keys of `argocd-cm`.
    pub async fn configure(&mut self, keys: &Value) -> Result<()> {
        // Nothing shows when a running controller has seen a change, so the next one starts with it.
        self.processes.retain(|(name, _)| *name != "argocd-application-controller");
        let path = format!("/api/v1/namespaces/{NAMESPACE}/configmaps/argocd-cm");
        let change = json!([{"op": "add", "path": "/data", "value": keys}]);
        self.api.patch(&path, Patch::Json, &change).await.map(drop).map_err(Error::request("set argocd-cm"))
    }

    /// The objects that Argo CD would apply for an Application, less its hooks, or why it gives up. That is what the
    /// repository server renders, once the controller has dropped what is repeated or excluded. Nothing is synced.
    pub async fn manifests(&mut self, application: &Value) -> Result<Result<Vec<Value>, String>> {
        const CONTROLLER: &str = "argocd-application-controller";
        if self.processes.iter().all(|(name, _)| *name != CONTROLLER) {
            self.spawn(CONTROLLER, &[])?;
        }
        let (server, name) = (self.server().await?, application.name());
        let path = format!("/apis/argoproj.io/v1alpha1/namespaces/{NAMESPACE}/applications/{name}");
        let mut asking = application.clone();
        asking["metadata"]["annotations"][REFRESH] = "normal".into();
        self.api.ensure(&asking, NAMESPACE).await.map_err(Error::request("store an Application"))?;
        let read = || async { self.api.get(&path).await.map_err(Error::request("read an Application")) };
        let is_refreshed =
            || async { read().await.is_ok_and(|it| it["metadata"]["annotations"][REFRESH].is_null()) };
        self.plane.wait_for("Argo CD to render", STEP_LIMIT, is_refreshed).await?;
        // The controller takes empty options out of the spec only after it has rendered with them once.
        if read().await?["spec"] != application["spec"] {
            let refresh = json!({"metadata": {"annotations": {REFRESH: "normal"}}});
            self.api
                .patch(&path, Patch::Merge, &refresh)
                .await
                .map_err(Error::request("ask for a refresh"))?;
            self.plane.wait_for("Argo CD to render again", STEP_LIMIT, is_refreshed).await?;
        }
        let stored = read().await?;
        let conditions = stored.items("/status/conditions");
        let objects = match conditions.iter().find(|it| it.text("/type").ends_with("Error")) {
            Some(error) => Err(error.text("/message").to_owned()),
            None => {
                let answer = server.get(&format!("/api/v1/applications/{name}/managed-resources")).await;
                let answer = answer.map_err(Error::request("ask for an Application's objects"))?;
                let parse = |item: &Value| serde_json::from_str(item.text("/targetState"));
                answer
                    .items("/items")
                    .iter()
                    .map(parse)
                    .collect::<Result<_, _>>()
                    .map_err(|it| it.to_string())
            }
        };
        self.api.delete(&path).await.map_err(Error::request("delete an Application"))?;
        Ok(objects)
    }

    async fn server(&mut self) -> Result<Api> {
        if let Some(server) = &self.server {
            return Ok(server.clone());
        }
        let port = free_port();
        self.spawn("argocd-server", &[&format!("--port={port}"), "--insecure", "--disable-auth"])?;
        self.wait_for_port(port).await?;
        let url = format!("http://127.0.0.1:{port}").parse().map_err(Error::request("form a URL"))?;
        let client = kube::Client::try_from(kube::Config::new(url)).map_err(|it| Error::Client(it.into()))?;
        Ok(self.server.insert(Api::anonymous(client, String::new())).clone())
    }

    fn spawn(&mut self, name: &'static str, own: &[&str]) -> Result<()> {
        let metrics = format!("--metrics-port={}", free_port());
        let arguments: Vec<&str> =
            self.peers.iter().chain([&metrics]).map(String::as_str).chain(own.iter().copied()).collect();
        let (kubeconfig, folder) = (self.kubeconfig.to_string_lossy(), self.plane.dir().to_string_lossy());
        let environment = [
            // In the lab's own folder. Two servers that start at once would race for the default, which is in /tmp.
            ("ARGOCD_ASK_PASS_SOCK", "ask-pass.sock"),
            ("ARGOCD_BINARY_NAME", name),
            ("ARGOCD_FAKE_IN_CLUSTER", "true"),
            ("ARGOCD_GPG_ENABLED", "false"),
            ("ARGOCD_SSH_DATA_PATH", &folder),
            ("ARGOCD_TLS_DATA_PATH", &folder),
            ("KUBECONFIG", &kubeconfig),
            ("PATH", &self.programs.path),
        ];
        let process = self.plane.run(name, &self.programs.argocd, &arguments, &environment)?;
        self.processes.push((name, process));
        Ok(())
    }

    async fn wait_for_port(&mut self, port: u16) -> Result<()> {
        let began = Instant::now();
        while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.is_err() {
            self.check()?;
            if began.elapsed() > STEP_LIMIT {
                return Err(Error::TimedOut("Argo CD to listen".into()));
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        match self.processes.iter_mut().find_map(|(name, process)| Some((*name, process.status()?))) {
            Some((name, status)) => {
                Err(Error::ComponentDied { name, status, log: self.plane.end_of_log(name) })
            }
            None => Ok(()),
        }
    }

    /// Commits the release, and has it synced once. Taking the last result away makes Argo CD try again.
    pub(super) async fn begin(&mut self, release: &Release) -> Result<()> {
        let Installer::ArgoCd { sync_policy, .. } = &release.installer else {
            return Err(Error::OtherInstaller);
        };
        let repository = self.plane.dir().join("repository.git");
        self.revision = commit(&repository, release).map_err(Error::io("commit the manifests"))?;
        let mut application = release.application(&format!("file://{}", repository.display()), sync_policy);
        application["spec"]["source"]["targetRevision"] = self.revision.as_str().into();
        application["spec"]["syncPolicy"]["retry"] = json!({"limit": 0});
        let anew = json!([
            {"op": "replace", "path": "/spec", "value": application["spec"]},
            {"op": "add", "path": "/status", "value": {}},
        ]);
        let stored = match self.api.patch(APPLICATION, Patch::Json, &anew).await {
            Err(failure) if failure.code == 404 => self.api.ensure(&application, NAMESPACE).await,
            answer => answer.map(drop),
        };
        stored.map_err(Error::request("store the Application"))?;
        (self.refresh_asked, self.idle_refreshes) = (None, 0);
        Ok(())
    }

    /// Starts the application controller, and has it sync one ConfigMap of its own. Its very first sync fills its
    /// cache of the server's kinds, and unlike any later one misses a kind that the same wave defines.
    pub(super) async fn start_controller(&mut self, installer: &Installer) -> Result<()> {
        self.spawn("argocd-application-controller", &[])?;
        let objects = vec![own("v1", "ConfigMap", "warm-up", "data", json!({}))];
        let release = Release { installer: installer.clone(), namespace: NAMESPACE.into(), objects };
        let repository = self.plane.dir().join("warm-up.git");
        commit(&repository, &release).map_err(Error::io("commit the manifests"))?;
        let mut application =
            release.application(&format!("file://{}", repository.display()), &json!({"automated": {}}));
        application["metadata"]["name"] = "warm-up".into();
        self.api.ensure(&application, NAMESPACE).await.map_err(Error::request("store an Application"))?;
        let began = Instant::now();
        let path = format!("/apis/argoproj.io/v1alpha1/namespaces/{NAMESPACE}/applications/warm-up");
        while self.api.get(&format!("/api/v1/namespaces/{NAMESPACE}/configmaps/warm-up")).await.is_err() {
            self.check()?;
            // If its first look fails, the next would come only after minutes.
            let refresh = json!({"metadata": {"annotations": {REFRESH: "normal"}}});
            let asked = self.api.patch(&path, Patch::Merge, &refresh).await;
            let status = &asked.map_err(Error::request("ask for a refresh"))?["status"];
            if began.elapsed() > STEP_LIMIT {
                return Err(Error::TimedOut(format!("Argo CD's first sync, whose status is {status}")));
            }
            tokio::time::sleep(REFRESH_INTERVAL).await;
        }
        Ok(())
    }

    pub(super) async fn ending(&mut self) -> Result<Option<Ending>> {
        self.check()?;
        let application = self.api.get(APPLICATION).await.map_err(Error::request("read the Application"))?;
        let operation = &application["status"]["operationState"];
        self.awaited = operation.text("/message").strip_prefix("waiting for ").map(String::from);
        match operation.text("/phase") {
            "Succeeded" => return Ok(Some(Ending::Succeeded)),
            "Failed" | "Error" => return Ok(Some(Ending::Failed(complaint(operation)))),
            _ if !application["metadata"]["annotations"][REFRESH].is_null() => return Ok(None),
            _ if self.refresh_asked.is_some_and(|asked| asked.elapsed() < REFRESH_INTERVAL) => {
                return Ok(None);
            }
            _ => {}
        }
        let has_refreshed = self.refresh_asked.replace(Instant::now()).is_some();
        self.refreshes += usize::from(has_refreshed);
        let is_idle = operation.is_null() && application["operation"].is_null();
        self.idle_refreshes = if is_idle && has_refreshed { self.idle_refreshes + 1 } else { 0 };
        // An automated sync is made only if some object differs.
        if self.idle_refreshes >= 2 {
            let conditions = application.items("/status/conditions");
            return Ok(Some(match conditions.iter().find(|it| it.text("/type").ends_with("Error")) {
                Some(error) => Ending::Failed(error.text("/message").into()),
                None => Ending::Succeeded,
            }));
        }
        let refresh = json!({"metadata": {"annotations": {REFRESH: "normal"}}});
        let asked = self.api.patch(APPLICATION, Patch::Merge, &refresh).await;
        asked.map(|_| None).map_err(Error::request("ask for a refresh"))
    }
}

/// What it says of the first object that has failed, which tells more than its summary.
fn complaint(operation: &Value) -> String {
    let has_failed = |it: &&Value| matches!(it.text("/hookPhase"), "Failed" | "Error");
    match operation.items("/syncResult/resources").iter().find(has_failed) {
        Some(object) => {
            format!("{} {}: {}", object.text("/kind"), object.text("/name"), object.text("/message"))
        }
        None => operation.text("/message").into(),
    }
}

impl Release {
    /// The Application that syncs the folder `app` of a repository.
    pub(crate) fn application(&self, repository: &str, sync_policy: &Value) -> Value {
        let spec = json!({
            "project": "default",
            "destination": {"server": "https://kubernetes.default.svc", "namespace": self.namespace},
            "source": {"repoURL": repository, "path": "app"},
            "syncPolicy": sync_policy,
        });
        own("argoproj.io/v1alpha1", "Application", "release", "spec", spec)
    }

    /// Writes the objects into the folder `app` of `repository`.
    pub(crate) fn write_manifests(&self, repository: &Path) -> std::io::Result<()> {
        std::fs::create_dir_all(repository.join("app"))?;
        let documents: String = self.objects.iter().map(|object| format!("---\n{object}\n")).collect();
        std::fs::write(repository.join("app/objects.yaml"), documents)
    }
}

/// Returns the commit's id.
fn commit(repository: &Path, release: &Release) -> std::io::Result<String> {
    release.write_manifests(repository)?;
    let git = |arguments: &[&str]| {
        let mut command = Command::new("git");
        command.current_dir(repository).env("GIT_CONFIG_GLOBAL", "/dev/null");
        let output =
            command.args(["-c", "user.name=lab", "-c", "user.email=lab@invalid"]).args(arguments).output()?;
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned()),
            false => Err(std::io::Error::other(String::from_utf8_lossy(&output.stderr))),
        }
    };
    git(&["init", "--quiet"])?;
    git(&["add", "--all"])?;
    git(&["commit", "--quiet", "--allow-empty", "--message=release"])?;
    git(&["rev-parse", "HEAD"])
}

/// The network namespace is this process's own, and the kernel draws no port this low for anything else in it.
fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(10_000);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn own(api_version: &str, kind: &str, name: &str, field: &str, content: Value) -> Value {
    let metadata =
        json!({"name": name, "namespace": NAMESPACE, "labels": {"app.kubernetes.io/part-of": "argocd"}});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, field: content})
}

/// The least that Argo CD starts with: its kinds, its settings, and a project that allows everything.
fn own_objects() -> Vec<Value> {
    let definition = |kind: &str| {
        let plural = format!("{}s", kind.to_lowercase());
        let schema =
            json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let spec = json!({
            "group": "argoproj.io", "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}],
        });
        own(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            &format!("{plural}.argoproj.io"),
            "spec",
            spec,
        )
    };
    let everything = json!({
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    });
    let mut objects = Vec::from(["Application", "ApplicationSet", "AppProject"].map(definition));
    objects.extend([
        own("v1", "Namespace", NAMESPACE, "spec", json!({})),
        own("v1", "ConfigMap", "argocd-cm", "data", json!({})),
        own("v1", "Secret", "argocd-secret", "stringData", json!({"server.secretkey": "signs no session"})),
        own("argoproj.io/v1alpha1", "AppProject", "default", "spec", everything),
    ]);
    objects
}
