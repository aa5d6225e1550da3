//! What tells one object, webhook or resource from another.

use std::fmt;
use std::str::FromStr;

use super::resources;
use crate::value::Text;
use crate::words::one_line;

/// An object's identity, written `Kind/namespace/name` or `Kind/name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, schemars::JsonSchema)]
#[schemars(with = "String")]
pub struct ObjectId {
    /// The kind, as in a manifest.
    pub kind: Text,
    /// Empty for a cluster-scoped object.
    pub namespace: Text,
    /// The name.
    pub name: Text,
    /// The API group, which keeps a Knative Service apart from a core one.
    pub group: Text,
}

impl ObjectId {
    /// The identity of an object of a built-in kind; the kind may be written in any case, or as its resource.
    pub fn of(kind: &str, namespace: &str, name: &str) -> Self {
        let known = resources::called(kind);
        Self {
            kind: known.map_or(kind, |resource| resource.kind).into(),
            namespace: namespace.into(),
            name: name.into(),
            group: known.map_or("", |resource| resource.group).into(),
        }
    }

    /// The identity of a Namespace.
    pub fn namespace(name: &str) -> Self {
        Self {
            kind: "Namespace".into(),
            namespace: Text::default(),
            name: name.into(),
            group: Text::default(),
        }
    }

    /// The namespace that it goes with: its own, or itself if it is a Namespace.
    pub fn home(&self) -> Option<&Text> {
        Some(if self.is_core("Namespace") { &self.name } else { &self.namespace }).filter(|it| !it.is_empty())
    }

    /// Whether this is an object of a kind in the core API group.
    pub fn is_core(&self, kind: &str) -> bool {
        self.kind == kind && self.group.is_empty()
    }
}

impl fmt::Display for ObjectId {
    /// The alternate form, `Kind namespace/name`, is for sentences.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, namespace, name, .. } = self;
        let [kind, namespace, name] = [kind, namespace, name].map(|part| one_line(part));
        let separator = if formatter.alternate() { " " } else { "/" };
        write!(formatter, "{kind}{separator}{namespace}{}{name}", if namespace.is_empty() { "" } else { "/" })
    }
}

impl FromStr for ObjectId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split('/').collect::<Vec<_>>().as_slice() {
            [kind, name] if !kind.is_empty() && !name.is_empty() => Ok(Self::of(kind, "", name)),
            [kind, namespace, name] if !kind.is_empty() && !name.is_empty() => {
                Ok(Self::of(kind, namespace, name))
            }
            _ => Err(format!("{text:?} is not Kind/namespace/name or Kind/name")),
        }
    }
}

impl serde::Serialize for ObjectId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A webhook's identity from one reading of a cluster to the next, written `Kind/configuration/webhook`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WebhookKey {
    /// The configuration that holds it.
    pub configuration: ObjectId,
    /// Its name there.
    pub name: Text,
}

impl fmt::Display for WebhookKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.configuration, self.name)
    }
}

impl FromStr for WebhookKey {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.splitn(3, '/').collect::<Vec<_>>()[..] {
            [kind, configuration, name] => {
                Ok(Self { configuration: ObjectId::of(kind, "", configuration), name: name.into() })
            }
            _ => Err(format!("{text:?} is not Kind/configuration/webhook")),
        }
    }
}

/// A resource, written as RBAC and kubectl name it: `deployments.apps`, or `pods` in the core group.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GroupResource {
    /// The API group.
    pub group: Text,
    /// The name within that group.
    pub plural: Text,
}

impl fmt::Display for GroupResource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.group.is_empty() { "" } else { "." };
        write!(formatter, "{}{separator}{}", self.plural, self.group)
    }
}

impl From<&str> for GroupResource {
    fn from(text: &str) -> Self {
        let (plural, group) = text.split_once('.').unwrap_or((text, ""));
        Self { group: group.into(), plural: plural.into() }
    }
}
