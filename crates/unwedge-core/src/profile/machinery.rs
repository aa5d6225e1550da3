//! The facts of programs that others wait for: plugins, meshes, drivers. These comments become the JSON Schema's
//! descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::facts::Facts;
use super::template::Template;
use crate::cel::Bindings;
use crate::model::Taint;
use crate::value::{Text, Value};

/// What those facts come to for one installation.
#[derive(Clone, Debug, Default)]
pub struct Machinery {
    /// How it finds the API server, if it has to before the cluster's network works.
    pub calls_api_server: Option<ApiAccess>,
    /// The values of its chart that give it the API server's own address.
    pub api_server_helm_values: Vec<Text>,
    /// Whether it calls its cloud's API by name.
    pub calls_cloud: bool,
    /// Other programs that have to run.
    pub needs_programs: Vec<NeededProgram>,
    /// What a person has to do after each start.
    pub needs_person: Option<Text>,
    /// The members of which most have to run before it is ready.
    pub quorum: Option<Quorum>,
    /// Whether it is a network plugin that only adds to another.
    pub is_chained: bool,
    /// Whether it enforces NetworkPolicies, if its profile says.
    pub enforces_network_policy: Option<bool>,
    /// Whether an `ipBlock` matches a node's address under it, if its profile says.
    pub ip_blocks_match_nodes: Option<bool>,
    /// The proxy that it gives pods.
    pub proxy: Option<Template<ProxyFacts>>,
    /// What it does for a storage driver.
    pub storage: Vec<StorageFacts>,
    /// The names of the controllers and classes whose routes it carries.
    pub carries_routes: Vec<Text>,
    /// The names of the configurations whose `caBundle` it writes.
    pub injects_ca_into: Vec<Text>,
    /// What it shows of nodes.
    pub nodes: Vec<NodeFacts>,
    /// The keys of the start-up taints that it lifts.
    pub lifts_taints: Vec<Text>,
    /// The keys of taints for which a platform gives it a toleration.
    pub is_admitted_to: Vec<Text>,
}

impl Machinery {
    pub(super) fn learn(&mut self, facts: &Facts, bindings: &Bindings) -> Result<(), String> {
        self.calls_api_server =
            facts.calls_api_server.filled("callsApiServer", bindings)?.or(self.calls_api_server);
        self.api_server_helm_values
            .extend(facts.api_server_helm_values.items("apiServerHelmValues", bindings)?);
        self.calls_cloud |= facts.calls_cloud.filled("callsCloud", bindings)? == Some(true);
        self.needs_programs.extend(facts.needs_programs.items("needsPrograms", bindings)?);
        self.needs_person = facts.needs_person.filled("needsPerson", bindings)?.or(self.needs_person.take());
        self.quorum = facts.quorum.filled("quorum", bindings)?.or(self.quorum.take());
        self.ip_blocks_match_nodes = facts
            .ip_blocks_match_nodes
            .filled("ipBlocksMatchNodes", bindings)?
            .or(self.ip_blocks_match_nodes);
        self.is_chained |= facts.chained.filled("chained", bindings)? == Some(true);
        self.enforces_network_policy = facts
            .enforces_network_policy
            .filled("enforcesNetworkPolicy", bindings)?
            .or(self.enforces_network_policy);
        if !facts.proxy.written.is_null() {
            self.proxy = Some(facts.proxy.clone());
        }
        self.storage.extend(facts.storage.filled("storage", bindings)?);
        self.carries_routes.extend(facts.carries_routes.items("carriesRoutes", bindings)?);
        self.injects_ca_into.extend(facts.injects_ca_into.items("injectsCaInto", bindings)?);
        self.nodes.extend(facts.nodes.filled("nodes", bindings)?);
        self.lifts_taints.extend(facts.lifts_taints.items("liftsTaints", bindings)?);
        self.is_admitted_to.extend(facts.admitted_to.items("admittedTo", bindings)?);
        Ok(())
    }
}

/// How a program finds the API server.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ApiAccess {
    /// At its Service's address, unless a flag or `KUBERNETES_SERVICE_HOST` gives another.
    InCluster,
    /// Through a kubeconfig that it mounts.
    Kubeconfig,
}

/// Members of which more than half have to run, and find one another by name.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Quorum {
    /// The address of each, the program's own among them. If there are none, they are the replicas of its StatefulSet.
    #[schemars(with = "Template<Vec<Text>>")]
    pub members: Vec<Text>,
}

/// A program that another waits for.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct NeededProgram {
    /// The name of its profile.
    pub program: Text,
    /// Whether it only has to have run once, as one that creates definitions does.
    #[serde(default)]
    #[schemars(with = "Template<bool>")]
    pub once: bool,
    /// Whether it does what `needsPerson` says, so that no person is needed where it runs.
    #[serde(default)]
    pub instead_of_person: bool,
}

/// A proxy or an agent without which a pod is not ready. Its expressions can also read `target`: the pod's
/// `namespace`, `labels`, `annotations` and `hostNetwork`, its containers' `commands` and names of variables as one text, its
/// Namespace's `namespaceLabels` and `namespaceAnnotations`, and the minor `kubeVersion`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ProxyFacts {
    /// Which pods get it.
    #[schemars(with = "Template<bool>")]
    pub when: bool,
    /// Whether the program's webhook adds it. If not, the program is the proxy, on each node.
    #[serde(default)]
    pub injected: bool,
    /// The containers that it adds. One has no `securityContext`, `resources`, `ports` or `restartPolicy` unless that is
    /// given; any other field that is left out is unknown.
    #[serde(default)]
    #[schemars(with = "Template<Vec<Value>>")]
    pub containers: Vec<Value>,
    /// The init containers that it adds, sidecars with `restartPolicy: Always` among them.
    #[serde(default)]
    #[schemars(with = "Template<Vec<Value>>")]
    pub init_containers: Vec<Value>,
    /// Whether its `containers` end once the pod's own have. If not, a Job with such a pod never completes.
    #[serde(default)]
    #[schemars(with = "Template<bool>")]
    pub ends_with_pod: bool,
    /// The profiles of other programs that have to run.
    #[serde(default)]
    #[schemars(with = "Template<Vec<Text>>")]
    pub needs_programs: Vec<Text>,
    /// The addresses that have to answer it, from within the pod.
    #[serde(default)]
    #[schemars(with = "Template<Vec<Text>>")]
    pub needs_services: Vec<Text>,
    /// What takes a pod out.
    pub opt_out: Option<OptOut>,
}

/// An entry of a pod's metadata.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OptOut {
    /// Where it goes.
    #[serde(rename = "in")]
    pub field: MetadataField,
    /// Its key.
    pub key: Text,
    /// Its value.
    pub value: Text,
}

/// A map in an object's metadata.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MetadataField {
    /// `labels`.
    Labels,
    /// `annotations`.
    Annotations,
}

/// A program's part in a storage driver. One container may give the role, and another the driver's name.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StorageFacts {
    /// What it does with volumes.
    pub roles: Vec<StorageRole>,
    /// The names by which classes and volumes ask for it.
    #[schemars(with = "Template<Vec<Text>>")]
    pub drivers: Vec<Text>,
}

/// What a part of a storage driver does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StorageRole {
    /// It makes volumes.
    Provision,
    /// It attaches them to a node.
    Attach,
    /// It mounts them.
    Mount,
}

/// What a program or a resource shows of nodes.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct NodeFacts {
    /// Groups of nodes.
    #[schemars(with = "Template<Vec<NodeGroup>>")]
    pub pools: Vec<NodeGroup>,
    /// The labels that only the nodes which it makes have. One that ends in `/` stands for all of that domain.
    pub own_labels: Vec<Text>,
    /// The keys of taints that a node has only on its way out.
    pub passing_taints: Vec<Text>,
}

/// A group of nodes, which may have more labels than these.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct NodeGroup {
    /// Its name.
    pub name: Text,
    /// Labels of its nodes.
    #[schemars(with = "Template<BTreeMap<Text, Text>>")]
    pub labels: Value,
    /// Further labels, each as a node selector's `key`, `operator` and `values`.
    #[schemars(with = "Template<Vec<Value>>")]
    pub requirements: Vec<Value>,
    /// The taints that its nodes keep.
    #[schemars(with = "Template<Vec<Taint>>")]
    pub taints: Value,
    /// The taints that a new node has until some plugin lifts them.
    #[schemars(with = "Template<Vec<Taint>>")]
    pub startup_taints: Value,
    /// Whether it has no node until an autoscaler makes one.
    #[schemars(with = "Template<bool>")]
    pub scales_to_zero: bool,
    /// What its nodes may have together, by resource.
    #[schemars(with = "Template<BTreeMap<Text, Value>>")]
    pub limits: Value,
    /// What they have now.
    #[schemars(with = "Template<BTreeMap<Text, Value>>")]
    pub usage: Value,
}
