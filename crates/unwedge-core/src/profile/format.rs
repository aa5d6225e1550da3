//! The format of a program profile. These comments become the JSON Schema's descriptions.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Match;
use super::facts::Facts;
use super::release::Release;
use super::template::Template;
use crate::model::Operation;
use crate::value::{Text, Value};

/// What a program does at run time. A string that is one `${…}` as a whole is a CEL expression.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ProgramProfile {
    /// `unwedge/v1`.
    pub api_version: Text,
    /// `ProgramProfile`.
    pub kind: Text,
    /// Names the profile in findings. A profile replaces an earlier one of the same name.
    pub name: Text,
    /// Where the facts were read.
    pub source: Text,
    /// Which containers run the program.
    #[serde(rename = "match")]
    pub matches: Match,
    /// Whether it describes only a library that the program is built on, and so not all that it registers.
    #[serde(default)]
    pub framework: bool,
    /// Whether recovery depends on the program only where something needs it. Its webhooks are then not described.
    #[serde(default)]
    pub bystander: bool,
    /// Objects that the program takes its settings from. Each becomes a variable.
    #[serde(default)]
    pub reads: Vec<Read>,
    /// The program's version, where the one in its pod's label, `labelled`, is its chart's.
    #[serde(default)]
    pub version_by_label: Template<i64>,
    /// The releases that differ in their facts. Each is tried where neither tag nor label gives the version.
    #[serde(default)]
    pub releases: Vec<Release>,
    /// Further variables, each of which may use those before it.
    #[serde(default)]
    pub variables: Value,
    /// What the program does. Every entry whose `when` holds counts.
    #[serde(default)]
    pub facts: Vec<Facts>,
    /// Names, in advice, the objects that the program copies its webhooks from.
    pub webhooks_from: Option<Text>,
    /// Code in unwedge that works out the program's webhooks from the variables and the input.
    pub webhooks_by: Option<Builder>,
}

/// Code that builds a program's webhooks as the program does.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Builder {
    /// From Kyverno's policies.
    Kyverno,
}

/// Objects that a program reads.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Read {
    /// The variable that holds the result.
    #[serde(rename = "as")]
    pub variable: Text,
    /// The API group; empty for the core group, whose objects are looked for in the program's namespace.
    #[serde(default)]
    pub group: Text,
    /// The kind.
    pub kind: Text,
    /// With a name the variable holds that object, or an empty map; without, a list of all of the kind.
    #[serde(default)]
    pub name: Template<Text>,
    /// Whether an object of the core group is looked for in every namespace.
    #[serde(default)]
    pub any_namespace: bool,
}

impl Read {
    /// Whether it is of all objects of its kind.
    pub fn is_of_all(&self) -> bool {
        self.name.written.is_null()
    }
}

/// Something that the cluster as a whole gets from a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Capability {
    /// The pod network.
    Network,
    /// The routes to a Service's cluster IP.
    ServiceRouting,
    /// Cluster DNS.
    Dns,
    /// The tunnel that carries the API server's calls.
    Tunnel,
    /// New nodes.
    Nodes,
    /// Lifting a new node's `uninitialized` taint.
    NodeSetup,
    /// Issuing other workloads' certificates.
    Certificates,
    /// Writing the `caBundle` of other programs' webhooks.
    CaInjection,
    /// Making, attaching or mounting volumes.
    Volumes,
    /// A registry that other workloads pull from.
    Images,
    /// Making Secrets from what a store holds.
    Secrets,
}

impl Capability {
    /// Names it in a sentence.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Network => "the pod network",
            Self::ServiceRouting => "Service routing",
            Self::Dns => "cluster DNS",
            Self::Tunnel => "the API server's tunnel",
            Self::Nodes => "a new node",
            Self::NodeSetup => "an initialised node",
            Self::Certificates => "the certificate issuer",
            Self::CaInjection => "the CA injector",
            Self::Volumes => "a storage driver",
            Self::Images => "a registry",
            Self::Secrets => "an operator for Secrets",
        }
    }
}

/// A write that a program has to make.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct StartupWrite {
    /// What it does.
    pub operation: Operation,
    /// The object's API version.
    pub api_version: Text,
    /// The object's kind.
    pub kind: Text,
    /// The object's name; unknown, if absent.
    pub name: Option<Text>,
    /// The object's namespace: none if empty; if absent, the program's, unless the kind is cluster-scoped.
    pub namespace: Option<Text>,
    /// Whether it goes to the subresource `status`.
    #[serde(default)]
    pub status: bool,
    /// The ServiceAccount that it is made as, if that is not the pod's.
    pub service_account: Option<Text>,
}

/// What a setting does to a program's webhooks.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// They skip the namespaces in the variable `skipped`.
    SkipNamespaces,
    /// They skip Nodes and CertificateSigningRequests.
    SkipNodes,
    /// They cover only namespaces that ask for it.
    OptIn,
    /// They fail open.
    FailOpen,
    /// They time out after the variable `seconds`.
    Timeout,
    /// Their configurations get the labels in the variable `labels`, written `k:v,k:v`.
    Labels,
    /// Only the integrations in the variable `enabled` get webhooks.
    Integrations,
}

/// A setting to change in place of an object that the program would overwrite.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Setting {
    /// What it does.
    pub effect: Effect,
    /// The names of the only webhooks that it changes; it changes all, if absent.
    #[serde(default)]
    #[schemars(with = "Template<Vec<Text>>")]
    pub webhooks: Vec<Text>,
    /// A flag of the container, without dashes.
    pub flag: Option<Text>,
    /// An environment variable of the container.
    pub env: Option<Text>,
    /// A ConfigMap in the program's namespace.
    pub config_map: Option<Text>,
    /// The key in that ConfigMap.
    pub key: Option<Text>,
    /// A CEL expression, without `${}`, for the new value.
    pub value: Option<Text>,
    /// The value of the program's Helm chart that has this effect.
    pub helm_value: Option<Text>,
}

impl Setting {
    /// Whether it has its effect on the webhook of this name.
    pub fn changes(&self, webhook: Option<&Text>) -> bool {
        self.webhooks.is_empty() || webhook.is_some_and(|name| self.webhooks.contains(name))
    }
}

/// A feature that can be switched off, and the webhooks that serve only it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Integration {
    /// Its name in the program's settings.
    pub name: Text,
    /// The names of its webhooks.
    #[schemars(with = "Template<Vec<Text>>")]
    pub webhooks: Vec<Text>,
    /// Integrations that it brings along.
    #[serde(default)]
    #[schemars(with = "Template<Vec<Text>>")]
    pub requires: Vec<Text>,
}
