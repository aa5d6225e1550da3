//! What is listed, and where the API server keeps it.

use unwedge_core::model::GroupResource;
use unwedge_core::model::resources::{self, ADMISSION_GROUP};
use unwedge_core::reads::live::built_in_kinds;
use unwedge_core::value::Text;

use crate::api::{JSON, escaped};

/// The names of the leader leases in `kube-system`.
pub(crate) const LEADERS: [&str; 2] = ["kube-controller-manager", "kube-scheduler"];

/// How much of each object the server sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    /// A table of names. Even a Secret's metadata can hold its values, in kubectl's annotation.
    Names,
    Metadata,
    Whole,
}

/// One list, and its watch. Of two sources that hold the same object, the more detailed sorts last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Source {
    pub group: Text,
    pub kind: Text,
    pub detail: Detail,
    pub plural: Text,
    /// The first of these that the server has is used.
    pub versions: Vec<Text>,
    /// Empty for all namespaces.
    pub namespace: Text,
    /// Empty for all names.
    pub name: Text,
}

impl Source {
    /// All objects of a built-in kind.
    pub fn of(kind: &str) -> Self {
        let group = resources::called(kind).map_or("", |resource| resource.group);
        let versions: &[&str] = match group {
            ADMISSION_GROUP if kind.contains("Policy") => &["v1", "v1beta1", "v1alpha1"],
            "discovery.k8s.io" | "policy" => &["v1", "v1beta1"],
            _ if matches!(kind, "CSIDriver" | "Ingress" | "IngressClass") => &["v1", "v1beta1"],
            _ => &["v1"],
        };
        Self::custom(group, kind, resources::plural(kind), versions)
    }

    pub fn custom(group: &str, kind: &str, plural: Text, versions: &[&str]) -> Self {
        Self {
            group: group.into(),
            kind: kind.into(),
            detail: if group.is_empty() && kind == "Secret" { Detail::Names } else { Detail::Whole },
            plural,
            versions: versions.iter().map(Text::new).collect(),
            namespace: Text::default(),
            name: Text::default(),
        }
    }

    pub fn always() -> impl Iterator<Item = Self> {
        let leases = LEADERS.map(|name| Self::of("Lease").within("kube-system").named(name));
        Self::of_all_namespaces().chain(leases).chain([Self::of("Event")])
    }

    fn of_all_namespaces() -> impl Iterator<Item = Self> {
        built_in_kinds().filter(|it| !it.only_in_essential_namespaces).map(|it| Self::of(&it.kind))
    }

    /// Events only add evidence, so no verdict waits for the right to list them.
    pub fn is_optional(&self) -> bool {
        self.kind == "Event" && self.group.is_empty()
    }

    /// Whether a 404 for it can only be a fault, as of a proxy, and never means that there are none.
    pub fn is_on_every_server(&self) -> bool {
        self.versions.len() == 1 && Self::of_all_namespaces().any(|source| source == *self)
    }

    pub fn within(self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn metadata_only(self) -> Self {
        Self { detail: self.detail.min(Detail::Metadata), ..self }
    }

    pub fn resource(&self) -> GroupResource {
        GroupResource { group: self.group.clone(), plural: self.plural.clone() }
    }

    /// The path of the group's version.
    pub fn root(&self, version: &str) -> String {
        let version = escaped(version);
        if self.group.is_empty() {
            format!("/api/{version}")
        } else {
            format!("/apis/{}/{version}", escaped(&self.group))
        }
    }

    /// The path of the collection.
    pub fn collection(&self, version: &str) -> String {
        let scope = if self.namespace.is_empty() {
            String::new()
        } else {
            format!("/namespaces/{}", escaped(&self.namespace))
        };
        format!("{}{scope}/{}", self.root(version), escaped(&self.plural))
    }

    /// The path that lists the one object called `name`. The reading role has no `get`.
    pub fn list_of_one(&self, version: &str, name: &str) -> String {
        format!("{}?fieldSelector=metadata.name%3D{}", self.collection(version), escaped(name))
    }

    pub fn field_selector(&self) -> Option<String> {
        if self.is_optional() {
            return Some("reason=FailedCreate".into());
        }
        (!self.name.is_empty()).then(|| format!("metadata.name={}", self.name))
    }

    /// There is no fallback, so that a server cannot send more than was asked for.
    pub fn accept(&self, watching: bool) -> &'static str {
        match (self.detail, watching) {
            (Detail::Names, _) => "application/json;as=Table;g=meta.k8s.io;v=v1",
            (Detail::Metadata, false) => "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1",
            (Detail::Metadata, true) => "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
            (Detail::Whole, _) => JSON,
        }
    }
}
