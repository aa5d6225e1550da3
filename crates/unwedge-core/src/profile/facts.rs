//! The facts that a profile can state. These comments become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::template::Template;
use super::{
    ApiAccess, Capability, Integration, NeededProgram, NodeFacts, ProxyFacts, Quorum, Setting, StartupWrite,
    StorageFacts,
};
use crate::model::ObjectId;
use crate::value::{Text, Value};

/// Facts that hold together. Each field, and each item of a list, may be an expression.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Facts {
    /// When they hold; always, if absent.
    pub when: Template<bool>,
    /// What the cluster gets from the program.
    pub provides: Template<Vec<Capability>>,
    /// What the program needs from the cluster in order to start.
    pub needs_capabilities: Template<Vec<Capability>>,
    /// Objects that it needs in order to start, besides those that it mounts.
    pub needs: Template<Vec<Reference>>,
    /// Objects that it needs, and creates as it starts if they are absent.
    pub creates: Template<Vec<Reference>>,
    /// Objects that it might need; losing one gives an unknown verdict at worst.
    pub may_need: Template<Vec<Reference>>,
    /// Services that must answer before it starts: by their name in its namespace, or by an address.
    pub needs_services: Template<Vec<Text>>,
    /// Writes that it must make in order to start.
    pub writes: Template<Vec<StartupWrite>>,
    /// Writes without which it runs, but provides nothing.
    pub writes_to_provide: Template<Vec<StartupWrite>>,
    /// Labels that it puts on its own pod.
    pub pod_labels: Template<BTreeMap<Text, Text>>,
    /// The Secret into which it issues a serving certificate, for itself or for a workload beside it.
    pub certificate_secret: Template<Text>,
    /// Whole objects that it creates or overwrites.
    pub registers: Template<Vec<Manifest>>,
    /// Fields that it overwrites in shipped webhooks that call it.
    pub rewrites: Vec<Rewrite>,
    /// The conversion webhooks that it points at its own namespace, whatever their definitions say.
    pub converts: Template<Conversions>,
    /// Whether it undoes edits to what it registers or rewrites while it runs, and not only at its next start.
    pub reverts_edits: Template<bool>,
    /// Its own settings that change its webhooks.
    pub settings: Template<Vec<Setting>>,
    /// Its features that can be switched off.
    pub integrations: Template<Integrations>,
    /// How it finds the API server, for a program that runs before the cluster's network or DNS does. One that
    /// provides those, or nodes, is taken to do so `in-cluster`.
    pub calls_api_server: Template<ApiAccess>,
    /// The values of its chart that give it the API server's own address.
    pub api_server_helm_values: Template<Vec<Text>>,
    /// Whether it calls its cloud's API by name. One that provides or sets up nodes always does.
    pub calls_cloud: Template<bool>,
    /// Other programs that have to run before it starts.
    pub needs_programs: Template<Vec<NeededProgram>>,
    /// What somebody has to do after each start before it answers, as in "unseals it".
    pub needs_person: Template<Text>,
    /// That a pod of it is ready only together with most of its peers.
    pub quorum: Template<Quorum>,
    /// Whether it is a network plugin that only adds to another.
    pub chained: Template<bool>,
    /// Whether it enforces NetworkPolicies.
    pub enforces_network_policy: Template<bool>,
    /// Whether an `ipBlock` matches the address of a node. If not, a peer that selects pods matches no node either.
    pub ip_blocks_match_nodes: Template<bool>,
    /// The proxy that it gives pods.
    pub proxy: Template<ProxyFacts>,
    /// Its part in a storage driver.
    pub storage: Template<StorageFacts>,
    /// The names of the controllers and classes whose Ingresses and routes it carries.
    pub carries_routes: Template<Vec<Text>>,
    /// The names of the webhook configurations whose `caBundle` it writes.
    pub injects_ca_into: Template<Vec<Text>>,
    /// What it shows of nodes.
    pub nodes: Template<NodeFacts>,
    /// The keys of the start-up taints that it lifts.
    pub lifts_taints: Template<Vec<Text>>,
    /// The keys of taints for which a platform gives its pods a toleration.
    pub admitted_to: Template<Vec<Text>>,
}

impl Facts {
    /// Every field that may hold an expression.
    pub(super) fn templates(&self) -> impl Iterator<Item = &Value> {
        let fields = [
            &self.when.written,
            &self.provides.written,
            &self.needs_capabilities.written,
            &self.needs.written,
            &self.creates.written,
            &self.may_need.written,
            &self.needs_services.written,
            &self.writes.written,
            &self.writes_to_provide.written,
            &self.pod_labels.written,
            &self.certificate_secret.written,
            &self.registers.written,
            &self.converts.written,
            &self.reverts_edits.written,
            &self.settings.written,
            &self.integrations.written,
            &self.calls_api_server.written,
            &self.api_server_helm_values.written,
            &self.calls_cloud.written,
            &self.needs_programs.written,
            &self.needs_person.written,
            &self.quorum.written,
            &self.ip_blocks_match_nodes.written,
            &self.chained.written,
            &self.enforces_network_policy.written,
            &self.proxy.written,
            &self.storage.written,
            &self.carries_routes.written,
            &self.injects_ca_into.written,
            &self.nodes.written,
            &self.lifts_taints.written,
            &self.admitted_to.written,
        ];
        fields.into_iter().chain(self.rewrites.iter().flat_map(|it| [&it.when.written, &it.set.written]))
    }
}

/// An object as `Kind/name`: in the program's namespace, unless its kind is cluster-scoped.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Text")]
#[schemars(with = "String", extend("pattern" = "^[^/]+/.+$"))]
pub struct Reference(pub(super) ObjectId);

impl TryFrom<Text> for Reference {
    type Error = String;

    fn try_from(text: Text) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| format!("{text:?} is not Kind/name"))
    }
}

/// An object, as in a manifest.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "only its shape is checked")]
pub struct Manifest {
    api_version: Text,
    kind: Text,
    metadata: Value,
}

/// The conversion webhooks of one API group.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Conversions {
    /// The group, or the end of several groups' names.
    pub group: Text,
    /// The Service in the program's namespace that they come to call.
    pub service: Text,
}

/// One overwrite. Its expressions can also read `webhook` and `configuration`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rewrite {
    /// Which webhooks.
    #[serde(default)]
    pub when: Template<bool>,
    /// The webhook's fields that are replaced; `[]` empties a list.
    pub set: Template<WebhookFields>,
}

/// Fields of a webhook, as in its configuration.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[allow(dead_code, reason = "only its shape is checked")]
pub struct WebhookFields {
    name: Text,
    client_config: Value,
    rules: Template<Vec<BTreeMap<Text, Value>>>,
    failure_policy: Template<FailurePolicy>,
    match_policy: Text,
    namespace_selector: Value,
    object_selector: Value,
    match_conditions: Template<Vec<BTreeMap<Text, Text>>>,
    side_effects: Text,
    timeout_seconds: Template<u32>,
    admission_review_versions: Template<Vec<Text>>,
    reinvocation_policy: Text,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum FailurePolicy {
    Fail,
    Ignore,
}

/// A program's integrations, and which of them this installation switches on.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Integrations {
    /// Those that its settings name.
    #[schemars(with = "Template<Vec<Text>>")]
    pub enabled: Vec<Text>,
    /// All that the profile knows. A webhook in none of them is always needed.
    #[schemars(with = "Template<Vec<Integration>>")]
    pub known: Vec<Integration>,
}

impl Integrations {
    /// `names`, and all that they bring along.
    pub fn with_required(&self, names: &[Text]) -> Vec<Text> {
        let mut all: indexmap::IndexSet<Text> = names.iter().cloned().collect();
        let mut done = 0;
        while let Some(name) = all.get_index(done).cloned() {
            all.extend(
                self.known.iter().filter(|it| it.name == name).flat_map(|it| it.requires.iter().cloned()),
            );
            done += 1;
        }
        all.into_iter().collect()
    }

    /// The integration that a webhook serves, and whether it is on.
    pub fn of_webhook(&self, webhook: &str) -> Option<(&Integration, bool)> {
        let integration = self.known.iter().find(|it| it.webhooks.iter().any(|name| name == webhook))?;
        Some((integration, self.with_required(&self.enabled).contains(&integration.name)))
    }
}
