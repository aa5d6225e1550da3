//! The format of a resource profile. These comments become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::facts::Manifest;
use super::template::Template;
use super::{Capability, NodeFacts, StartupWrite};
use crate::model::Object;
use crate::value::{Text, Value};

/// What an operator makes of each object of some kinds. It holds even where the operator is not in the input.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ResourceProfile {
    /// `unwedge/v1`.
    pub api_version: Text,
    /// `ResourceProfile`.
    pub kind: Text,
    /// Names the profile in findings. A profile replaces an earlier one of the same name.
    pub name: Text,
    /// Where the facts were read.
    pub source: Text,
    /// Which objects.
    #[serde(rename = "match")]
    pub matches: ResourceMatch,
    /// Who acts on them.
    #[serde(default)]
    pub operator: Operator,
    /// The fields that the facts read, each with its shape. Without these, the kinds are not read from a live cluster.
    #[serde(default)]
    pub fields: Value,
    /// Whether a live cluster is asked for them only in the namespaces that recovery depends on. They are then kept
    /// whole in memory, as is right for a kind that recovery writes.
    #[serde(default)]
    pub only_in_essential_namespaces: bool,
    /// Other kinds that the objects refer to.
    #[serde(default)]
    pub reads: Vec<RelatedKinds>,
    /// Further variables, each of which may use those before it.
    #[serde(default)]
    pub variables: Value,
    /// What comes of each object. Every entry whose `when` holds counts.
    #[serde(default)]
    pub facts: Vec<ResourceFacts>,
}

/// The objects of these kinds, in any of these groups.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResourceMatch {
    /// The API groups; the core group is the empty one.
    pub groups: Vec<Text>,
    /// The kinds.
    pub kinds: Vec<Text>,
    /// If there are any, an object has to have one of these annotations.
    #[serde(default)]
    pub annotations: Vec<Text>,
}

impl ResourceMatch {
    /// Each group with each kind.
    pub fn each_kind(&self) -> impl Iterator<Item = (&Text, &Text)> {
        self.groups.iter().flat_map(|group| self.kinds.iter().map(move |kind| (group, kind)))
    }

    pub(crate) fn is_asked_by(&self, object: &Object) -> bool {
        self.annotations.is_empty() || self.annotations.iter().any(|key| object.annotation(key).is_some())
    }
}

/// The workload that acts on the objects. One that is not in the input is taken to run.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Operator {
    /// The name of its program's profile.
    pub program: Text,
    /// What it provides, where its image also runs other things.
    pub provides: Option<Capability>,
    /// Its usual namespace.
    pub namespace: Text,
    /// The usual name of its Deployment and its ServiceAccount.
    pub name: Text,
}

/// Kinds in the same groups.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RelatedKinds {
    /// The kinds.
    pub kinds: Vec<Text>,
    /// The fields that are read, each with its shape.
    #[serde(default)]
    pub fields: Value,
    /// A variable that holds all objects of these kinds.
    #[serde(rename = "as")]
    pub variable: Option<Text>,
}

impl ResourceProfile {
    /// Whether its operator makes further objects, or nodes, of such a resource.
    pub(crate) fn makes_objects_or_nodes(&self) -> bool {
        self.facts.iter().any(|facts| !facts.makes.written.is_null() || !facts.nodes.written.is_null())
    }
}

/// Facts that hold together. Each field, and each item of a list, may be an expression.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ResourceFacts {
    /// When they hold; always, if absent.
    pub when: Template<bool>,
    /// The namespaces that each get `makes` and `secrets`, in place of the object's own.
    pub namespaces: Template<Namespaces>,
    /// Sketches of the objects that the operator makes. A field that a pod's sketch leaves out is unknown.
    pub makes: Template<Vec<Manifest>>,
    /// What to change in the object if one of those is in the way, as in "run two instances".
    pub advice: Option<Text>,
    /// Secrets that it fills from a store or an issuer.
    pub secrets: Template<Vec<SecretFacts>>,
    /// Host names that it leads to a Service.
    pub routes: Template<Vec<RouteFacts>>,
    /// The workload that it scales.
    pub scales: Template<ScaleFacts>,
    /// What it shows of nodes.
    pub nodes: Template<NodeFacts>,
    /// Where it may allow traffic that no NetworkPolicy does.
    pub allows_traffic: Template<Reach>,
    /// What a CSI volume that names it is filled from.
    pub fills_volumes: Template<VolumeFacts>,
    /// Of a StorageClass or a PersistentVolume: whether its driver attaches a volume to one node at a time.
    pub attaches: Template<bool>,
    /// Whether the operator writes its `caBundle`.
    pub gets_ca: Template<bool>,
}

impl ResourceFacts {
    /// Every field that may hold an expression.
    pub(super) fn templates(&self) -> [&Value; 11] {
        [
            &self.when.written,
            &self.namespaces.written,
            &self.makes.written,
            &self.secrets.written,
            &self.routes.written,
            &self.scales.written,
            &self.nodes.written,
            &self.allows_traffic.written,
            &self.fills_volumes.written,
            &self.attaches.written,
            &self.gets_ca.written,
        ]
    }
}

/// The namespaces that have one of the names, or that one of the selectors picks.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Namespaces {
    /// Names.
    #[schemars(with = "Template<Vec<Text>>")]
    pub names: Vec<Text>,
    /// Label selectors.
    #[schemars(with = "Template<Vec<Value>>")]
    pub selectors: Vec<Value>,
}

/// A Secret that an operator fills.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SecretFacts {
    /// Its name.
    pub name: Text,
    /// The store or issuer, in the same API group. The addresses and the references to Secrets in its `spec` are followed.
    pub store: Option<StoreReference>,
    /// The address of the store, where no object gives it.
    pub address: Option<Text>,
    /// Whether it is a certificate that the operator renews, and not a copy.
    #[serde(default)]
    pub is_certificate: bool,
    /// Its labels, in maps that are merged.
    #[serde(default)]
    #[schemars(with = "Template<Vec<BTreeMap<Text, Text>>>")]
    pub labels: Vec<Value>,
    /// The writes that come before the one to the Secret.
    #[serde(default)]
    pub writes: Vec<StartupWrite>,
}

/// An object in the same namespace, or in none if its kind starts with `Cluster`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StoreReference {
    /// Its kind.
    pub kind: Text,
    /// Its name; the first of its kind anywhere, if absent.
    pub name: Option<Text>,
}

/// Requests from outside that go to a Service.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct RouteFacts {
    /// Their host name.
    pub host: Text,
    /// How their path starts; any path, if absent.
    #[serde(default)]
    pub prefix: Text,
    /// Whether that has to be all of their path.
    #[serde(default)]
    pub is_exact: bool,
    /// The Service, as a pod beside the object would name it.
    pub service: Text,
    /// The controller that carries them, as in a program's `carriesRoutes`.
    #[serde(default)]
    pub controller: Text,
}

/// An autoscaler's target and bounds.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ScaleFacts {
    /// The workload's kind.
    pub kind: Text,
    /// The workload's name.
    pub name: Text,
    /// The field of the object's `spec` that holds the fewest replicas.
    pub minimum_field: Text,
    /// The field that holds the most.
    pub maximum_field: Text,
}

/// How far an object has effect.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    /// In its own namespace.
    Namespace,
    /// Everywhere.
    Cluster,
}

/// The source of the inline CSI volumes that name an object.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VolumeFacts {
    /// The key in `volumeAttributes` that holds the object's name.
    pub attribute: Text,
    /// The address that has to answer.
    pub address: Text,
}
