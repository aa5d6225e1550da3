//! Platform profiles: the system workloads that a backend depends on, and what a platform injects.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Capability;
use crate::model::{Document, NodePoolSpec, Object, Origin, Selector};
use crate::value::{FieldError, Path, Text, Value};
use crate::{list, map};

/// What a Kubernetes distribution runs, and how its API server reaches a webhook.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PlatformProfile {
    /// `unwedge/v1`.
    pub api_version: Text,
    /// `PlatformProfile`.
    pub kind: Text,
    /// What `--platform` takes.
    pub name: Text,
    /// Where the facts were read.
    pub source: Text,
    /// How the API server reaches a Service.
    pub routing: Routing,
    /// Whether a new node gets its client certificate through a CertificateSigningRequest.
    #[serde(default)]
    pub nodes_request_certificates: bool,
    /// Whether it routes cluster IPs by itself, unless that has been switched off.
    #[serde(default)]
    pub routes_services: bool,
    /// Whether a pod outside `kube-system` gets a critical priority class only under a ResourceQuota for it.
    #[serde(default)]
    pub limits_critical_pods: bool,
    /// Whether it fills in each pod's `securityContext` before Pod Security judges it.
    #[serde(default)]
    pub fills_security_contexts: bool,
    /// Whether it enforces NetworkPolicies only if that is switched on.
    #[serde(default)]
    pub network_policy_is_optional: bool,
    /// Whether its API server runs on nodes of the cluster, and so calls from a node's address.
    #[serde(default)]
    pub api_server_is_on_nodes: bool,
    /// Whether an autoscaler outside the cluster may add nodes.
    #[serde(default)]
    pub may_add_nodes: bool,
    /// Whether its default StorageClass keeps each volume on one node, together with the pods that use it.
    #[serde(default)]
    pub default_volumes_are_local: bool,
    /// The names that its own scheduler answers to, besides `default-scheduler`.
    #[serde(default)]
    pub schedulers: Vec<Text>,
    /// What Pod Security enforces in a Namespace that names no level.
    pub pod_security: Option<PodSecurityDefaults>,
    /// Labels by which a NetworkPolicy's `namespaceSelector` can mean the API server, each as `key=value` or `key`.
    #[serde(default)]
    pub api_server_labels: Vec<Text>,
    /// The PriorityClasses that it brings.
    #[serde(default)]
    pub priority_classes: Vec<Text>,
    /// The only ports of a pod that its firewall lets the API server call; any, if empty.
    #[serde(default)]
    pub webhook_ports: Vec<u16>,
    /// Its kinds of node.
    #[serde(default)]
    pub node_pools: Vec<NodePoolSpec>,
    /// The platform's own namespaces, each with its labels.
    #[serde(default)]
    pub namespaces: BTreeMap<Text, BTreeMap<Text, Text>>,
    /// Its system workloads.
    #[serde(default)]
    pub workloads: Vec<SystemWorkload>,
    /// What it adds to every webhook.
    pub enforcer: Option<Enforcer>,
}

/// The settings of the API server's Pod Security plugin.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PodSecurityDefaults {
    /// The level of a Namespace that names none.
    pub enforce: PodSecurityLevel,
    /// The version of the rules, such as `v1.30`, for a Namespace that names none. By default, the server's.
    #[serde(default)]
    pub enforce_version: Option<Text>,
    /// The namespaces in which nothing is enforced, whatever their labels say.
    #[serde(default)]
    pub exempt_namespaces: Vec<Text>,
    /// The RuntimeClasses on whose pods nothing is enforced.
    #[serde(default)]
    pub exempt_runtime_classes: Vec<Text>,
    /// The users on whose pods nothing is enforced. A workload's pods are created by its controller's account.
    #[serde(default)]
    pub exempt_usernames: Vec<Text>,
}

/// One of the Pod Security Standards.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PodSecurityLevel {
    /// Anything.
    Privileged,
    /// Nothing that reaches into the node.
    Baseline,
    /// Only hardened pods.
    Restricted,
}

impl PodSecurityLevel {
    /// As a Namespace's label has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        }
    }
}

/// How the API server reaches a Service.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Routing {
    /// It dials the cluster IP, which kube-proxy or its like must route.
    ClusterIp,
    /// It picks a ready endpoint itself: `--enable-aggregator-routing`.
    Endpoints,
}

/// A workload that a platform runs.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SystemWorkload {
    /// `DaemonSet` or `Deployment`.
    pub kind: Text,
    /// Its namespace.
    pub namespace: Text,
    /// Its name.
    pub name: Text,
    /// What the cluster gets from it.
    pub provides: Vec<Capability>,
    /// Its pods' labels.
    #[serde(default)]
    pub labels: BTreeMap<Text, Text>,
    /// Whether its pods use the node's network, and run on nodes that are not ready.
    #[serde(default)]
    pub host_network: bool,
}

/// A controller of the platform that narrows every webhook.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Enforcer {
    /// The `matchExpressions` that it adds to each `namespaceSelector`.
    pub namespace_expressions: Vec<Value>,
    /// A configuration with this label or annotation set to "true" is left alone.
    pub opt_out: Text,
}

impl PlatformProfile {
    /// The labels that the platform gives one of its namespaces.
    pub fn namespace_labels(&self, namespace: &str) -> Value {
        self.namespaces.get(namespace).map(Value::from).unwrap_or_default()
    }

    pub(super) fn check(&self) -> Result<(), FieldError> {
        if let Some(at) =
            self.workloads.iter().position(|it| !matches!(it.kind.as_str(), "DaemonSet" | "Deployment"))
        {
            return Err(FieldError::new(
                Path::of("workloads").index(at).key("kind"),
                "expected DaemonSet or Deployment",
            ));
        }
        let Some(enforcer) = &self.enforcer else { return Ok(()) };
        let selector =
            map! { "matchExpressions" => enforcer.namespace_expressions.iter().collect::<Value>() };
        let read = Selector::read(&selector, &Path::default());
        read.map(drop)
            .map_err(|error| FieldError::new(Path::of("enforcer.namespaceExpressions"), error.message))
    }
}

impl SystemWorkload {
    /// The object that stands for this workload.
    pub(crate) fn object(&self) -> Option<Object> {
        let spec = map! {
            "hostNetwork" => self.host_network.then_some(true),
            "tolerations" => self.host_network.then(|| list![map! { "operator" => "Exists" }]),
            "containers" => list![map! { "name" => &self.name, "image" => Value::unknown_text("a system pod's image", "") }],
        };
        let labels = Value::from(&self.labels);
        let body = map! {
            "apiVersion" => "apps/v1",
            "kind" => &self.kind,
            "metadata" => map! { "name" => &self.name, "labels" => &labels },
            "spec" => map! { "template" => map! { "metadata" => map! { "labels" => labels }, "spec" => spec } },
        };
        Object::new(Document { body, origin: Origin::Platform, default_namespace: self.namespace.clone() })
            .ok()
    }
}

impl Enforcer {
    /// Whether a configuration asks to be left alone.
    pub fn spares(&self, configuration: &Object) -> bool {
        configuration.labels()[self.opt_out.as_str()].str() == "true"
            || configuration.annotation(&self.opt_out) == Some("true")
    }

    /// A webhook as the enforcer leaves it.
    pub fn narrowed(&self, webhook: &Value) -> Value {
        let path = Path::of("namespaceSelector.matchExpressions");
        let own = webhook.at(&path);
        let added = self.namespace_expressions.iter().filter(|expression| !own.items().contains(expression));
        webhook.with_at(&path, own.extended(added.cloned()))
    }
}
