//! Where a write goes: all that a rule reads, known without making the object.

use super::{ObjectWrite, PodStep, Write};
use crate::admission::Request;
use crate::cluster::Cluster;
use crate::map;
use crate::model::{Controller, ObjectId, Operation, resources};
use crate::value::{Text, Value};

const TOKEN_REQUEST: (&str, &str) = ("authentication.k8s.io/v1", "TokenRequest");

/// The operation of a write, and the type of its object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Address {
    pub operation: Operation,
    pub api_version: Text,
    pub kind: Text,
    pub subresource: &'static str,
}

/// Whether the API server finds a backend through Endpoints, and not through EndpointSlices.
pub(super) fn reads_endpoints(cluster: &Cluster) -> bool {
    cluster.version.0 < if cluster.dials_cluster_ip() { 19 } else { 34 }
}

/// The group and version in which Kubernetes' own components write a kind.
fn usual_version(cluster: &Cluster, id: &ObjectId) -> Text {
    let served = resources::equivalents(&id.group, &resources::plural(&id.kind), cluster.version);
    resources::api_version(&id.group, served.first().map_or("v1", |(_, version)| version))
}

impl Write {
    pub(super) fn address(&self, cluster: &Cluster) -> Address {
        match self {
            Self::Pod(id, step) => Address::of_step(*step, cluster[*id].template.controller),
            Self::AbsentPod(_, step) => Address::of_step(*step, Controller::Deployment),
            Self::Endpoints(_, operation) if reads_endpoints(cluster) => {
                Address::new(*operation, ("v1", "Endpoints"), "")
            }
            Self::Endpoints(_, operation) => {
                let slice = ObjectId::of("EndpointSlice", "", "");
                Address::new(*operation, (&usual_version(cluster, &slice), &slice.kind), "")
            }
            Self::Object(write) => Address::of_object(cluster, write),
        }
    }

    /// The namespace of its request. A Namespace is in itself.
    pub(super) fn namespace<'a>(&'a self, cluster: &'a Cluster) -> &'a Text {
        match self {
            Self::Pod(id, _) => &cluster[*id].object.id.namespace,
            Self::AbsentPod(id, _) | Self::Endpoints(id, _) => &cluster[*id].service.namespace,
            Self::Object(write) if write.id.is_core("Namespace") => &write.id.name,
            Self::Object(write) => &write.id.namespace,
        }
    }
}

impl Address {
    fn new(operation: Operation, (api_version, kind): (&str, &str), subresource: &'static str) -> Self {
        Self { operation, api_version: api_version.into(), kind: kind.into(), subresource }
    }

    fn of_step(step: PodStep, controller: Controller) -> Self {
        use Operation::{Create, Delete, Update};
        let pod = ("v1", "Pod");
        match step {
            PodStep::Revision if controller == Controller::Deployment => {
                Self::new(Create, ("apps/v1", "ReplicaSet"), "")
            }
            PodStep::Revision => Self::new(Create, ("apps/v1", "ControllerRevision"), ""),
            PodStep::Claim | PodStep::Scratch => Self::new(Create, ("v1", "PersistentVolumeClaim"), ""),
            PodStep::Create => Self::new(Create, pod, ""),
            PodStep::Bind => Self::new(Create, ("v1", "Binding"), "binding"),
            PodStep::Token => Self::new(Create, TOKEN_REQUEST, "token"),
            PodStep::Relabel => Self::new(Update, pod, ""),
            PodStep::Status => Self::new(Update, pod, "status"),
            PodStep::Evict => Self::new(Create, ("policy/v1", "Eviction"), "eviction"),
            PodStep::ScaleDown | PodStep::Collect | PodStep::Delete | PodStep::Purge => {
                Self::new(Delete, pod, "")
            }
        }
    }

    fn of_object(cluster: &Cluster, write: &ObjectWrite) -> Self {
        if write.subresource == "token" {
            return Self::new(write.operation, TOKEN_REQUEST, write.subresource);
        }
        let declared = || cluster.as_written(&write.id).map(|object| object.body["apiVersion"].str().into());
        let api_version =
            write.version.clone().or_else(declared).unwrap_or_else(|| usual_version(cluster, &write.id));
        Self::new(write.operation, (&api_version, &write.id.kind), write.subresource)
    }

    /// `content` as an object of this type.
    pub fn typed(&self, content: &Value) -> Value {
        let own = [("apiVersion", &self.api_version), ("kind", &self.kind)];
        let rest = content.entries().iter().filter(|(key, _)| own.iter().all(|(field, _)| key != field));
        let typed = Value::map(
            own.iter().map(|(field, value)| ((*field).into(), (*value).into())).chain(rest.cloned()),
        );
        // The server writes out the `rules` of a role even if it has none, and policies compare them with null.
        let is_role =
            self.api_version.starts_with("rbac.authorization.k8s.io/") && self.kind.ends_with("Role");
        if is_role && typed["rules"].is_null() && typed.other_keys().is_none() {
            return Value::Map(
                typed.entries().iter().cloned().chain([("rules".into(), Value::Null)]).collect(),
            );
        }
        typed
    }

    /// A request to this address, with no object and no user.
    pub fn bare_request(&self, cluster: &Cluster, namespace: &Text) -> Request {
        let (object_group, object_version) = resources::split_api_version(&self.api_version);
        let (group, version, resource) = match self.subresource {
            "binding" | "eviction" => ("", "v1", "pods".into()),
            "token" => ("", "v1", "serviceaccounts".into()),
            _ => (object_group, object_version, cluster.resource_of(object_group, &self.kind)),
        };
        Request {
            operation: self.operation,
            group: group.into(),
            version: version.into(),
            resource,
            subresource: self.subresource.into(),
            kind: map! { "group" => object_group, "version" => object_version, "kind" => &self.kind },
            namespace: namespace.clone(),
            name: Value::Null,
            user: Value::Null,
            object: Value::Null,
            old_object: Value::Null,
            is_by_person: false,
            pod_of: None,
            generates_name: false,
            is_in_terminating_namespace: false,
            dry_run: false,
            options: Value::Null,
            bindings: Default::default(),
        }
    }
}
