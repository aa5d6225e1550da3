//! What a workload waits for, as its command, its profile or its user puts it.

use serde::{Deserialize, Serialize};

use super::Basis;
use crate::value::{Path, Text};

/// One wait of a workload.
#[derive(Clone, Debug)]
pub struct Wait {
    /// What it waits for.
    pub awaited: Awaited,
    /// The field of the workload's object that says so.
    pub field: Path,
    /// Why it is believed.
    pub basis: Basis,
}

/// A wait that a container's command states. A snapshot stores this in place of the command.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct StoredWait {
    /// The container's name.
    pub container: Text,
    /// What it waits for.
    #[serde(rename = "for")]
    pub awaited: Awaited,
}

/// What is waited for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "the variants say what their fields are")]
pub enum Awaited {
    /// An answer from an address.
    Answer { address: Text },
    /// An answer from a host that the input does not show, on this port if that is shown.
    HiddenHost { port: Option<i64> },
    /// That a name is found.
    Lookup { host: Text },
    /// That the API server has an object, and shows it as ready if it is a workload or a Service.
    Object { kind: Text, namespace: Text, name: Text },
    /// The same for the objects that a label selector picks.
    Selection { kind: Text, namespace: Text, selector: Text },
}

impl Awaited {
    /// The names by which it is found.
    pub(crate) fn names(&self) -> Vec<&str> {
        match self {
            Self::Answer { address } => vec![crate::model::Address::parse(address).host],
            Self::HiddenHost { .. } => Vec::new(),
            Self::Lookup { host } => vec![host],
            Self::Object { namespace, name, .. } | Self::Selection { namespace, selector: name, .. } => {
                vec![namespace, name]
            }
        }
    }
}
