//! The components' flags and configuration files. Paths are relative to the lab's folder.

use serde_json::{Value, json};

use super::users::{self, PREFERRED_LABEL, STAGEHAND};
use super::{Component, ControlPlane};

/// etcd insists on `host:port` even for a unix socket, which it then names so.
pub(super) const ETCD_SOCKET: &str = "etcd:1";
pub(super) const EGRESS_SOCKET: &str = "egress.sock";
pub(super) const AUDIT_LOG: &str = "audit.log";

/// The controllers between a workload and a published endpoint, and those that tend namespaces, budgets and volumes.
const CONTROLLERS: &str = "clusterrole-aggregation,daemonset,deployment,endpoint,endpointslice,job,namespace,\
    nodelifecycle,replicaset,replicationcontroller,root-ca-cert-publisher,serviceaccount,serviceaccount-token,\
    statefulset,disruption,persistentvolume-binder,pvc-protection,pv-protection,attachdetach";
/// These two watch every kind there is, which is costly, and recovery needs neither.
const WATCH_EVERYTHING: [&str; 2] = ["garbagecollector", "resourcequota"];

/// The choices that differ from one lab to the next.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    /// Whether the API server dials a pod, rather than its Service's address.
    pub(crate) aggregator_routing: bool,
    pub(crate) garbage_collection_and_quotas: bool,
    pub(crate) small_service_range: bool,
    /// Whether the scheduler puts every pod that it may on a node with [`PREFERRED_LABEL`].
    pub(crate) prefers_nodes: bool,
    /// Whether leaders keep their usual deadlines. If not, no load on the machine can unseat them.
    pub(crate) real_lease_deadlines: bool,
}

impl ControlPlane {
    pub(super) fn flags(&self, component: Component) -> Vec<String> {
        let flags = match component {
            Component::Etcd => format!(
                "--data-dir=etcd --listen-client-urls=unix://{ETCD_SOCKET} \
                 --advertise-client-urls=unix://{ETCD_SOCKET} --listen-peer-urls=unix://etcd:2 \
                 --initial-advertise-peer-urls=unix://etcd:2 --initial-cluster=default=unix://etcd:2 \
                 --unsafe-no-fsync --logger=zap --log-level=error"
            ),
            Component::ApiServer => self.api_server_flags(),
            Component::ControllerManager => self.controller_manager_flags(),
            // Given a file, these servers would listen on a fixed port of every interface.
            Component::Scheduler if self.binaries.minor() < 23 => {
                let policy =
                    if self.settings().prefers_nodes { "--policy-config-file=crowding.json" } else { "" };
                format!("--kubeconfig=scheduler.kubeconfig {policy} {}", self.leader_flags())
            }
            Component::Scheduler => "--config=scheduler.json --secure-port=0".into(),
        };
        flags.split_whitespace().map(String::from).collect()
    }

    fn api_server_flags(&self) -> String {
        let settings = self.settings().clone();
        format!(
            "--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={} \
             --endpoint-reconciler-type=none --etcd-servers=unix://{ETCD_SOCKET} --watch-cache=false \
             --cert-dir=. --tls-cert-file=server.crt --tls-private-key-file=server.key \
             --token-auth-file=tokens.csv --anonymous-auth=false --authorization-mode=Node,RBAC \
             --enable-admission-plugins=NodeRestriction --allow-privileged \
             --service-account-issuer=https://kubernetes.default.svc \
             --service-account-key-file=accounts.pub --service-account-signing-key-file=accounts.key \
             --service-cluster-ip-range=10.96.0.0/{} --enable-aggregator-routing={} \
             --egress-selector-config-file=egress.json --audit-policy-file=audit.json \
             --audit-log-path={AUDIT_LOG} --audit-log-maxsize=100000 \
             --enable-priority-and-fairness=false --profiling=false",
            self.port,
            if settings.small_service_range { 24 } else { 16 },
            settings.aggregator_routing,
        )
    }

    fn controller_manager_flags(&self) -> String {
        let extra = if self.settings().garbage_collection_and_quotas { &WATCH_EVERYTHING[..] } else { &[] };
        // The long grace period keeps a starved kubelet from being taken for a dead one.
        // A claim that the binder sees before its volume waits for the next sync, which is usually 15 s away.
        format!(
            "--kubeconfig=controller-manager.kubeconfig --use-service-account-credentials \
             --service-account-private-key-file=accounts.key --root-ca-file=ca.crt --controllers={} \
             --node-monitor-period=1s --node-monitor-grace-period=1h --node-startup-grace-period=1h \
             --flex-volume-plugin-dir=volume-plugins --pvclaimbinder-sync-period=1s {}",
            [&[CONTROLLERS][..], extra].concat().join(","),
            self.leader_flags(),
        )
    }

    fn leader_flags(&self) -> String {
        let (duration, deadline, retry) = self.lease_times();
        // The flag for the insecure port was removed in 1.24.
        let insecure_port = if self.binaries.minor() < 24 { "--port=0" } else { "" };
        format!(
            "--leader-elect-lease-duration={duration} --leader-elect-renew-deadline={deadline} \
             --leader-elect-retry-period={retry} --kube-api-qps=500 --kube-api-burst=500 \
             --profiling=false --secure-port=0 {insecure_port}"
        )
    }

    /// A leader lease's duration, renew deadline and retry period.
    fn lease_times(&self) -> (&'static str, &'static str, &'static str) {
        if self.settings().real_lease_deadlines { ("15s", "10s", "2s") } else { ("10m", "9m", "1s") }
    }

    /// The JSON files that the flags name, by file name.
    pub(super) fn config_files(&self) -> [(&'static str, Value); 6] {
        [
            ("egress.json", egress_selector()),
            ("audit.json", self.audit_policy()),
            ("scheduler.json", self.scheduler_config()),
            ("crowding.json", crowding_policy()),
            ("controller-manager.kubeconfig", self.kubeconfig(users::CONTROLLER_MANAGER)),
            ("scheduler.kubeconfig", self.kubeconfig(users::SCHEDULER)),
        ]
    }

    pub(crate) fn kubeconfig(&self, user: &str) -> Value {
        let cluster = json!({"server": self.url(), "certificate-authority-data": self.authority.bundle()});
        json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "unwedge-lab",
            "clusters": [{"name": "unwedge-lab", "cluster": cluster}],
            "users": [{"name": "unwedge-lab", "user": {"token": self.tokens.of(user)}}],
            "contexts": [{"name": "unwedge-lab", "context": {"cluster": "unwedge-lab", "user": "unwedge-lab"}}],
        })
    }

    fn scheduler_config(&self) -> Value {
        let version = if self.binaries.minor() < 25 { "v1beta3" } else { "v1" };
        let (duration, deadline, retry) = self.lease_times();
        let mut config = json!({
            "apiVersion": format!("kubescheduler.config.k8s.io/{version}"),
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": "scheduler.kubeconfig", "qps": 500, "burst": 500},
            "leaderElection": {"leaseDuration": duration, "renewDeadline": deadline, "retryPeriod": retry},
            "podMaxBackoffSeconds": 1,
            "enableProfiling": false,
        });
        if self.settings().prefers_nodes {
            config["profiles"] = json!([crowding_profile()]);
        }
        config
    }

    fn audit_policy(&self) -> Value {
        // Old servers give the reason for a refusal only as part of the whole response.
        let level = if self.binaries.minor() < 25 { "RequestResponse" } else { "Metadata" };
        let confidential = json!([
            {"group": "", "resources": ["secrets", "serviceaccounts/token"]},
            {"group": "authentication.k8s.io"},
        ]);
        json!({
            "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"],
            "rules": [
                {"level": "None", "verbs": ["get", "list", "watch"]},
                {"level": "None", "users": [STAGEHAND]},
                {"level": "None", "resources": [{"group": "", "resources": ["events"]}, {"group": "events.k8s.io"}]},
                {"level": "None", "users": ["system:apiserver"], "resources": [{"group": "rbac.authorization.k8s.io"}]},
                {"level": "Metadata", "resources": confidential},
                {"level": level},
            ],
        })
    }
}

/// Makes the preference for labelled nodes outweigh every other score. Filters, which are what a pod
/// requires, stay as they are.
fn crowding_profile() -> Value {
    let preference = json!({"matchExpressions": [{"key": PREFERRED_LABEL, "operator": "Exists"}]});
    let affinity = json!({"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": preference}]});
    json!({
        "schedulerName": "default-scheduler",
        "plugins": {"score": {"enabled": [{"name": "NodeAffinity", "weight": 100}]}},
        "pluginConfig": [{"name": "NodeAffinity", "args": {"addedAffinity": affinity}}],
    })
}

/// The same for schedulers before 1.23.
fn crowding_policy() -> Value {
    let argument = json!({"labelPreference": {"label": PREFERRED_LABEL, "presence": true}});
    let priorities = json!([
        {"name": "Crowded", "weight": 100, "argument": argument},
        {"name": "EvenPodsSpreadPriority", "weight": 1},
    ]);
    json!({"apiVersion": "v1", "kind": "Policy", "priorities": priorities})
}

/// Sends everything that the API server dials, but for etcd, to the lab's socket.
fn egress_selector() -> Value {
    let connection =
        json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": EGRESS_SOCKET}}});
    json!({
        "apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration",
        "egressSelections": [
            {"name": "cluster", "connection": connection},
            {"name": "controlplane", "connection": connection},
        ],
    })
}
