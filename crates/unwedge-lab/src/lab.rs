//! A running cluster, and the handles that tests need on it. The scenarios are in `stage`.

use std::collections::BTreeMap;
use std::future::ready;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use tokio::net::UnixListener;
use tokio::task::JoinSet;

use crate::api::Api;
use crate::audit::AuditLog;
use crate::error::{Error, Result};
use crate::plane::etcd::Stored;
use crate::plane::{Component, ControlPlane, STEP_LIMIT, Settings, users};
use crate::stage::{Baseline, Trial};
use crate::world::{State, World};
use crate::{Binaries, Call, Event, KeyAndCertificate, ObjectId, Write, attacher, backend, kubelet};

/// Told of each step as it happens, in a sentence without a full stop.
pub type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// How a [`Lab`] differs from the usual one.
#[derive(Clone, Default)]
pub struct Options {
    /// Calls to a dead backend hang instead of being refused, as in the `slow` scenario.
    pub dead_backends_hang: bool,
    /// Also runs the garbage collector and the quota controller. An input with a ResourceQuota
    /// turns them on by itself.
    pub all_controllers: bool,
    /// Leaves room for 254 Services rather than 65,534. From 1.33 on, a server whose IPAddress
    /// objects are refused tries every address of the range before it fails a new Service.
    pub small_service_range: bool,
    /// The scheduler puts every pod on the node of this name, as far as the pods' own constraints allow.
    pub crowded_node: Option<String>,
    /// Receives live progress.
    pub progress: Option<Progress>,
}

/// A throwaway cluster. Dropping it ends its processes and removes its files, as does the death of
/// this process.
pub struct Lab {
    pub(crate) kubelets: JoinSet<()>,
    /// The watches and the stand-in backends.
    _services: JoinSet<()>,
    pub(crate) trial: Trial,
    pub(crate) baseline: Baseline,
    /// The role bindings of the controllers that are held, by name.
    pub(crate) withheld_bindings: BTreeMap<String, Stored>,
    pub(crate) world: World,
    pub(crate) api: Api,
    pub(crate) admin: Api,
    client: kube::Client,
    kubeconfig: PathBuf,
    names_given: AtomicUsize,
    progress: Option<Progress>,
    pub(crate) plane: Arc<ControlPlane>,
}

impl Lab {
    /// Starts etcd and the API server alone, which is enough to try admission on single requests.
    /// Controllers and nodes follow with [`Lab::start_nodes`], or with the first input.
    pub async fn start(binaries: &Binaries, options: Options) -> Result<Self> {
        let settings = Settings {
            // With aggregator routing, a Service without endpoints fails before anything is dialled.
            aggregator_routing: !options.dead_backends_hang,
            garbage_collection_and_quotas: options.all_controllers,
            small_service_range: options.small_service_range,
            prefers_nodes: options.crowded_node.is_some(),
            real_lease_deadlines: false,
        };
        let mut plane = ControlPlane::prepare(binaries, settings)?;
        let (world, mut services) = (World::default(), JoinSet::new());
        world.lock().dead_backends_hang = options.dead_backends_hang;
        world.lock().crowded_node = options.crowded_node;
        let egress =
            UnixListener::bind(plane.egress_socket()).map_err(Error::io("listen on a unix socket"))?;
        services.spawn(backend::serve(egress, world.clone(), plane.authority.clone()));
        plane.boot().await?;

        let plane = Arc::new(plane);
        let watched = Arc::downgrade(&plane);
        services.spawn(async move {
            // Leaders are restarted even while the caller is busy elsewhere; a death is left for it to find.
            while watched.upgrade().is_some_and(|plane| plane.check().is_ok()) {
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        });
        let api = plane.api()?;
        world.lock().referee = Some(backend::Referee::new(api.clone()).into());
        world.watch(&plane, &api, &mut services);
        services
            .spawn(attacher::attach_volumes(api.signed_in(plane.token(users::IMPERSONATOR)), world.clone()));
        let mut config = plane.client_config()?;
        config.auth_info.token = Some(plane.token(users::ADMIN).to_owned().into());
        let lab = Self {
            kubelets: JoinSet::new(),
            _services: services,
            trial: Trial::begin(plane.audit_log(), None),
            baseline: Baseline::default(),
            withheld_bindings: BTreeMap::new(),
            world,
            admin: api.signed_in(plane.token(users::ADMIN)),
            api,
            client: kube::Client::try_from(config).map_err(|error| Error::Client(error.into()))?,
            kubeconfig: plane.write("admin.kubeconfig", &plane.kubeconfig(users::ADMIN).to_string())?,
            names_given: AtomicUsize::new(0),
            progress: options.progress,
            plane,
        };
        lab.announce(format!("etcd and kube-apiserver {} are ready", binaries.version()));
        Ok(lab)
    }

    /// Starts kube-controller-manager, kube-scheduler and the nodes, unless they run already.
    pub async fn start_nodes(&mut self) -> Result<()> {
        if !self.kubelets.is_empty() {
            return Ok(());
        }
        let input = self.world.lock().input.clone();
        // A kubelet would try for ever to register a node that the server does not take.
        for node in input.fleet.nodes.iter().filter(|node| !node.is_invented) {
            let answer = self.api.create("/api/v1/nodes?dryRun=All", &node.description).await;
            if let Some(failure) = answer.err().filter(|failure| [400, 422].contains(&failure.code)) {
                return Err(Error::request(format!("simulate Node/{}", node.name))(failure));
            }
        }
        self.start_leaders()?;
        self.kubelets = kubelet::boot(&self.plane, &self.api, &self.world);
        let registered =
            input.fleet.nodes.iter().map(|node| format!("/apis/storage.k8s.io/v1/csinodes/{}", node.name));
        let registered: Vec<_> = registered.collect();
        let leading = Component::LEADERS
            .map(|c| format!("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/{}", c.name()));
        for path in registered.iter().chain(&leading) {
            self.plane.wait_for(path, STEP_LIMIT, || async { self.api.get(path).await.is_ok() }).await?;
        }
        self.wait_until_furnished("default").await?;
        // With a network plugin in the input, the nodes are not ready until it runs.
        self.wait_until("the nodes", STEP_LIMIT, |state| {
            state.unusable_nodes() == 0 || !state.network_plugins.is_empty()
        })
        .await
    }

    /// The kubeconfig of `admin`, who may do anything.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// A client for `admin`.
    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    /// Writes a kubeconfig for a user, who has only the permissions that RBAC grants.
    pub fn kubeconfig_for(&self, user: &str, groups: &[&str]) -> Result<PathBuf> {
        let mut config = self.plane.kubeconfig(users::IMPERSONATOR);
        config["users"][0]["user"]["as"] = user.into();
        config["users"][0]["user"]["as-groups"] = groups.into();
        self.plane.write(&format!("{}.kubeconfig", self.new_name("user")), &config.to_string())
    }

    /// Writes a kubeconfig for a service account.
    pub fn kubeconfig_for_service_account(&self, namespace: &str, name: &str) -> Result<PathBuf> {
        // The API server adds a service account's groups by itself.
        self.kubeconfig_for(&format!("system:serviceaccount:{namespace}:{name}"), &[])
    }

    /// Whether a pod of the workload runs.
    pub fn is_running(&self, workload: &ObjectId) -> bool {
        self.world.lock().runs(workload)
    }

    /// Whether a webhook of the input has a backend that runs and is published.
    pub fn is_serving(&self, webhook: &str) -> bool {
        let state = self.world.lock();
        let mut named =
            self.baseline.webhooks.keys().filter(|candidate| candidate.name == webhook).peekable();
        named.peek().is_some() && named.all(|webhook| state.serves(webhook))
    }

    /// Waits for [`Lab::is_running`]. No controller is nudged meanwhile.
    pub async fn wait_until_running(&self, workload: &ObjectId, limit: Duration) -> Result<()> {
        self.wait_until(&format!("{workload} to run"), limit, |state| state.runs(workload)).await
    }

    /// Waits for [`Lab::is_serving`]. No controller is nudged meanwhile.
    pub async fn wait_until_serving(&self, webhook: &str, limit: Duration) -> Result<()> {
        self.plane.wait_for(&format!("{webhook} to serve"), limit, || ready(self.is_serving(webhook))).await
    }

    /// Keeps the cluster running. An API server that stops is started again, as a kubelet would do;
    /// this returns only if that fails, or another component dies.
    pub async fn keep_running(&self) -> Result<()> {
        loop {
            match self.plane.wait_for("ever", Duration::MAX, || ready(false)).await {
                Err(Error::ComponentDied { name, status, .. }) if name == Component::ApiServer.name() => {
                    self.announce(format!("{name} has stopped ({status}), and is started again"));
                    self.restart_api_server().await?;
                    self.announce(format!("{name} is ready again"));
                }
                result => return result,
            }
        }
    }

    /// Kills the API server. Its port and its data are kept for [`Lab::restart_api_server`].
    pub fn stop_api_server(&self) {
        self.plane.kill(Component::ApiServer);
    }

    /// Kills the API server if it runs, starts it again, and waits until it is ready.
    pub async fn restart_api_server(&self) -> Result<()> {
        self.stop_api_server();
        self.plane.start_api_server().await
    }

    /// Makes a workload's pods, present and future, crash as with a bad image; or lets them run again.
    pub fn set_crashing(&self, workload: &ObjectId, crashing: bool) {
        let mut state = self.world.lock();
        if crashing {
            state.crashing.insert(workload.clone());
            state.running.retain(|_, pod| pod.workload != *workload);
        } else {
            state.crashing.remove(workload);
        }
    }

    /// Passes a Service's calls to a TLS server on a loopback port, for as long as a pod behind the
    /// Service runs. Do it before the first call: a connection that is open by then fails once.
    pub fn route_service(&self, namespace: &str, name: &str, port: u16) {
        let server = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        self.world.lock().routes.insert(ObjectId::new("Service", namespace, name), server);
    }

    /// The `caBundle` that the lab puts into the input's webhooks: base64 of a PEM certificate.
    pub fn ca_bundle(&self) -> String {
        self.plane.authority.bundle()
    }

    /// Credentials that [`Lab::ca_bundle`] vouches for, for a host such as `NAME.NAMESPACE.svc`.
    pub fn issue_certificate(&self, host: &str) -> Result<KeyAndCertificate> {
        self.plane.authority.issue(host)
    }

    /// Every write since the start, in the order in which they were answered.
    pub fn audit_log(&self) -> Result<Vec<Write>> {
        AuditLog::from_start(self.plane.audit_log()).read()
    }

    /// Runs `action`, and also returns the calls that stand-in backends received meanwhile.
    pub async fn calls_during<T>(&self, action: impl Future<Output = T>) -> (T, Vec<Call>) {
        self.world.lock().calls = Some(Vec::new());
        let result = action.await;
        (result, self.world.lock().calls.take().unwrap_or_default())
    }

    pub(crate) async fn wait_until(
        &self,
        what: &str,
        limit: Duration,
        done: impl Fn(&State) -> bool,
    ) -> Result<()> {
        self.plane.wait_for(what, limit, || ready(done(&self.world.lock()))).await
    }

    pub(crate) fn new_name(&self, prefix: &str) -> String {
        format!("{prefix}-{}", self.names_given.fetch_add(1, Ordering::Relaxed))
    }

    /// Reports progress.
    pub(crate) fn announce(&self, text: String) {
        self.report(SystemTime::now(), text);
    }

    /// Reports progress that belongs in the timeline.
    pub(crate) fn note(&mut self, text: String) {
        self.note_at(SystemTime::now(), text);
    }

    /// Like [`Lab::note`], for something that is learned after the fact.
    pub(crate) fn note_at(&mut self, moment: SystemTime, text: String) {
        let event = self.report(moment, text);
        let timeline = &mut self.trial.outcome.timeline;
        timeline.insert(timeline.partition_point(|earlier| earlier.seconds <= event.seconds), event);
    }

    fn report(&self, moment: SystemTime, text: String) -> Event {
        let seconds = moment.duration_since(self.trial.began).unwrap_or_default().as_secs_f64();
        let event = Event { seconds: (seconds * 10.0).round() / 10.0, text };
        if let Some(progress) = &self.progress {
            progress(&event.text);
        }
        event
    }
}
