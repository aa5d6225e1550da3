//! The writes that recovery needs, and the request that each one is.

use super::address::reads_endpoints;
use super::{pod, stored};
use crate::admission::Request;
use crate::cluster::{BackendId, Cluster, WorkloadId};
use crate::model::{Controller, ObjectId, Operation};
use crate::value::{Path, Text, Value, text};
use crate::{list, map};

/// The API server gives up on a write after this long.
const REQUEST_SECONDS: u32 = 34;

/// Who makes a write.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Actor {
    /// Whoever applies the manifests.
    Person,
    /// One of kube-controller-manager's controllers, under its own ServiceAccount.
    Controller(&'static str),
    /// A part of the control plane, under the user `system:NAME`.
    System(&'static str),
    /// A kubelet.
    Kubelet,
    /// A kubelet that has no certificate yet.
    NewKubelet,
    /// A ServiceAccount, by namespace and name.
    Account(Text, Text),
    /// A controller that the input does not show.
    Stranger,
}

/// The writes on the way from a workload to a running pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PodStep {
    /// The first ReplicaSet or ControllerRevision.
    Revision,
    /// A StatefulSet's first claim.
    Claim,
    /// The pod itself.
    Create,
    /// The claim of an ephemeral volume, which every new pod needs afresh.
    Scratch,
    /// Its binding to a node.
    Bind,
    /// Its token.
    Token,
    /// Labels that its program adds.
    Relabel,
    /// Its status.
    Status,
    /// Its deletion together with all of its namespace's pods.
    Collect,
    /// Its deletion, which its kubelet completes once the containers have stopped.
    Delete,
}

/// A write to one object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectWrite {
    /// The object; its name is empty if unknown.
    pub id: ObjectId,
    /// What is done to it.
    pub operation: Operation,
    /// The subresource, or nothing.
    pub subresource: &'static str,
    /// Who does it.
    pub by: Actor,
    /// The API version, if it is not the object's own or the usual one.
    pub version: Option<Text>,
}

/// A write that recovery needs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Write {
    /// A step of a workload's pod.
    Pod(WorkloadId, PodStep),
    /// The endpoints through which the API server finds a backend.
    Endpoints(BackendId, Operation),
    /// Any other.
    Object(ObjectWrite),
}

impl Actor {
    /// The account under which a workload's pods write.
    pub fn of_workload(cluster: &Cluster, workload: WorkloadId) -> Self {
        let workload = &cluster.workloads[workload];
        Self::Account(workload.object.id.namespace.clone(), workload.template.service_account.clone())
    }

    fn user_info(&self) -> Value {
        let (name, groups): (Value, Value) = match self {
            Self::Controller(name) => return Self::Account("kube-system".into(), (*name).into()).user_info(),
            Self::Account(namespace, name) => (
                text!("system:serviceaccount:{namespace}:{name}").into(),
                list!["system:serviceaccounts", text!("system:serviceaccounts:{namespace}")],
            ),
            Self::System("apiserver") => ("system:apiserver".into(), list!["system:masters"]),
            Self::System(name) => (text!("system:{name}").into(), list![]),
            Self::Kubelet => (Value::unknown_text("the node's name", "system:node:"), list!["system:nodes"]),
            Self::NewKubelet => (
                Value::unknown_text("the bootstrap token's id", "system:bootstrap:"),
                list!["system:bootstrappers"],
            ),
            Self::Person => ("admin".into(), list!["system:masters"]),
            Self::Stranger => {
                let who = Value::unknown_text(
                    "the account of a controller outside the input",
                    "system:serviceaccount:",
                );
                (
                    who,
                    list![
                        "system:serviceaccounts",
                        Value::unknown_text("that controller's namespace", "system:serviceaccounts:")
                    ],
                )
            }
        };
        map! {
            "username" => name,
            "uid" => matches!(self, Self::Account(..) | Self::Stranger).then(|| Value::unknown_text("the account's uid", "")),
            "groups" => groups.extended(["system:authenticated".into()]),
        }
    }

    /// Names the actor in a sentence.
    pub fn name(&self) -> String {
        match self {
            Self::Person => "whoever applies it".into(),
            Self::Controller(name) | Self::System(name) => (*name).into(),
            Self::Kubelet | Self::NewKubelet => "the kubelet".into(),
            Self::Account(namespace, name) => format!("ServiceAccount {namespace}/{name}"),
            Self::Stranger => "its controller".into(),
        }
    }
}

impl Write {
    /// A write to the object itself.
    pub fn to(id: ObjectId, operation: Operation, by: Actor) -> Self {
        Self::to_part(id, "", operation, by)
    }

    /// A write to a subresource.
    pub fn to_part(id: ObjectId, subresource: &'static str, operation: Operation, by: Actor) -> Self {
        Self::Object(ObjectWrite { id, operation, subresource, by, version: None })
    }

    /// Who makes it.
    pub fn actor(&self, cluster: &Cluster) -> Actor {
        match self {
            Self::Object(write) => write.by.clone(),
            Self::Endpoints(..) if reads_endpoints(cluster) => Actor::Controller("endpoint-controller"),
            Self::Endpoints(..) => Actor::Controller("endpointslice-controller"),
            Self::Pod(_, PodStep::Scratch) => Actor::Controller("ephemeral-volume-controller"),
            Self::Pod(_, PodStep::Collect) => Actor::Controller("namespace-controller"),
            Self::Pod(_, PodStep::Bind) => Actor::System("kube-scheduler"),
            Self::Pod(_, PodStep::Token | PodStep::Status | PodStep::Delete) => Actor::Kubelet,
            Self::Pod(workload, PodStep::Relabel) => Actor::of_workload(cluster, *workload),
            Self::Pod(workload, step) => match cluster.workloads[*workload].template.controller {
                Controller::Deployment if *step == PodStep::Revision => {
                    Actor::Controller("deployment-controller")
                }
                Controller::Deployment | Controller::ReplicaSet => Actor::Controller("replicaset-controller"),
                Controller::Replication => Actor::Controller("replication-controller"),
                Controller::StatefulSet => Actor::Controller("statefulset-controller"),
                Controller::DaemonSet => Actor::Controller("daemon-set-controller"),
                Controller::Job => Actor::Controller("job-controller"),
                Controller::Static => Actor::Kubelet,
                Controller::Foreign => Actor::Stranger,
                Controller::Nobody => Actor::Person,
            },
        }
    }

    /// How many seconds its maker waits for an answer.
    pub fn deadline(&self, cluster: &Cluster) -> u32 {
        let Self::Object(write) = self else { return REQUEST_SECONDS };
        match (write.id.kind.as_str(), write.subresource, &write.by) {
            // A leader gives a renewal half of its deadline from 1.20, and all of it before.
            ("Lease" | "Endpoints", _, Actor::System(_)) if cluster.version.0 >= 20 => 5,
            ("Lease" | "Endpoints", _, Actor::System(_)) => 10,
            ("Node", "status", _) if write.id.group.is_empty() => 10,
            _ => REQUEST_SECONDS,
        }
    }

    /// The request that the API server sees.
    pub fn request(&self, cluster: &Cluster) -> Request {
        let (address, actor) = (self.address(cluster), self.actor(cluster));
        let object = address.typed(&match self {
            Self::Pod(id, step) => pod::written(cluster, &cluster.workloads[*id], *step),
            Self::Endpoints(id, _) => stored::endpoints(cluster, &cluster.backends[*id].service),
            Self::Object(write) => stored::object(cluster, write),
        });
        let old_object = match (address.operation, self) {
            (Operation::Create, _) => Value::Null,
            (_, Self::Pod(id, PodStep::Relabel)) => {
                object.with_at(&Path::of("metadata.labels"), pod::labels(cluster, &cluster.workloads[*id]))
            }
            _ => object.clone(),
        };
        let (metadata, deletes) = (&object["metadata"], address.operation == Operation::Delete);
        // A collection delete names no object.
        let by_collection = deletes && matches!(actor, Actor::Controller(_));
        let creates = address.operation == Operation::Create && address.subresource.is_empty();
        Request {
            name: if by_collection { Value::Null } else { metadata["name"].clone() },
            user: actor.user_info(),
            generates_name: creates && !metadata["generateName"].is_null(),
            object: if deletes { Value::Null } else { object },
            old_object,
            ..address.bare_request(cluster, self.namespace(cluster))
        }
    }
}
