//! The writes that recovery needs, and the request that admission sees for each.

mod actor;
mod address;
mod helm;
mod outcomes;
mod pod;
mod pod_spec;
mod stored;

use std::hash::{Hash, Hasher};
use std::rc::Rc;

pub use actor::Actor;
pub(crate) use actor::pod_creator;
pub(crate) use helm::release_record;
pub(crate) use outcomes::{Outcomes, outcome_in};
pub(crate) use pod_spec::{automounts_token, claim_volumes};
pub use stored::default_objects;
pub(crate) use stored::{ROOT_CA, default_object_controller};

use self::address::reads_endpoints;
use crate::admission::Request;
use crate::cluster::{BackendId, Cluster, Workload, WorkloadId};
use crate::model::{Controller, ObjectId, Operation};
use crate::value::{Path, Text, Value};

/// The API server gives up on a write after this long.
const REQUEST_SECONDS: u32 = 34;

/// The writes in the life of a pod.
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
    /// Its eviction from a node that is drained.
    Evict,
    /// Its deletion by its controller, in a rollout.
    ScaleDown,
    /// Its deletion together with all of its namespace's pods.
    Collect,
    /// Its deletion, which its kubelet completes once the containers have stopped.
    Delete,
    /// The same in a namespace that has been deleted.
    Purge,
}

/// A write to one object.
#[derive(Clone, Debug, PartialEq)]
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
    /// What is known of an object that is in no manifest.
    pub content: Value,
    /// The finalizer that it takes off an object which has been deleted.
    pub finalizer: Option<Text>,
}

impl Eq for ObjectWrite {}

impl Hash for ObjectWrite {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.id, self.operation, self.subresource).hash(hasher);
    }
}

impl ObjectWrite {
    /// A write to the object itself, in its own version.
    pub fn new(id: ObjectId, operation: Operation, by: Actor) -> Self {
        Self { id, operation, subresource: "", by, version: None, content: Value::Null, finalizer: None }
    }
}

impl From<ObjectWrite> for Write {
    fn from(write: ObjectWrite) -> Self {
        Self::Object(Rc::new(write))
    }
}

/// A write that recovery needs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Write {
    /// A step of a workload's pod.
    Pod(WorkloadId, PodStep),
    /// A step of the pod of a backend that the input does not hold.
    AbsentPod(BackendId, PodStep),
    /// The endpoints through which the API server finds a backend.
    Endpoints(BackendId, Operation),
    /// Any other.
    Object(Rc<ObjectWrite>),
}

impl Write {
    /// The workload whose pod it is a step toward, if any.
    pub fn pod_of(&self) -> Option<WorkloadId> {
        if let Self::Pod(workload, _) = self { Some(*workload) } else { None }
    }

    /// The workload or the object that it is for, if that has a name.
    pub fn object<'a>(&'a self, cluster: &'a Cluster) -> Option<&'a ObjectId> {
        match self {
            Self::Pod(id, _) => Some(&cluster[*id].object.id),
            Self::Object(write) if !write.id.name.is_empty() => Some(&write.id),
            _ => None,
        }
    }

    /// A write to the object itself.
    pub fn to(id: ObjectId, operation: Operation, by: Actor) -> Self {
        Self::to_part(id, "", operation, by)
    }

    /// A write to a subresource.
    pub fn to_part(id: ObjectId, subresource: &'static str, operation: Operation, by: Actor) -> Self {
        ObjectWrite { subresource, ..ObjectWrite::new(id, operation, by) }.into()
    }

    /// The update that takes a finalizer off a deleted object.
    pub(crate) fn taking_off(finalizer: Text, id: ObjectId, by: Actor) -> Self {
        ObjectWrite { finalizer: Some(finalizer), ..ObjectWrite::new(id, Operation::Update, by) }.into()
    }

    /// Who makes it.
    pub fn actor(&self, cluster: &Cluster) -> Actor {
        match self {
            Self::Object(write) => write.by.clone(),
            Self::Endpoints(..) if reads_endpoints(cluster) => Actor::Controller("endpoint-controller"),
            Self::Endpoints(..) => Actor::Controller("endpointslice-controller"),
            Self::Pod(_, PodStep::Scratch) => Actor::Controller("ephemeral-volume-controller"),
            Self::Pod(_, PodStep::Collect) => Actor::NAMESPACE_CONTROLLER,
            Self::Pod(_, PodStep::Evict) => Actor::Person,
            Self::Pod(id, PodStep::Bind) if let Some(scheduler) = cluster.own_scheduler(*id) => {
                Actor::of_workload(cluster, scheduler)
            }
            Self::Pod(_, PodStep::Bind) | Self::AbsentPod(_, PodStep::Bind) => {
                Actor::System("kube-scheduler")
            }
            Self::AbsentPod(_, PodStep::Create) => Actor::Controller("replicaset-controller"),
            Self::AbsentPod(..) => Actor::Kubelet,
            Self::Pod(_, PodStep::Token | PodStep::Status | PodStep::Delete | PodStep::Purge) => {
                Actor::Kubelet
            }
            Self::Pod(workload, PodStep::Relabel) => Actor::of_workload(cluster, *workload),
            Self::Pod(workload, step) => match cluster[*workload].template.controller {
                Controller::Deployment if *step == PodStep::Revision => {
                    Actor::Controller("deployment-controller")
                }
                controller if let Some(name) = pod_creator(controller) => Actor::Controller(name),
                Controller::Static => Actor::Kubelet,
                Controller::Foreign => {
                    cluster[*workload].operator.map_or(Actor::Stranger, |id| Actor::of_workload(cluster, id))
                }
                _ => Actor::Person,
            },
        }
    }

    /// How many seconds its maker waits for an answer.
    pub fn deadline(&self, cluster: &Cluster) -> u32 {
        let Self::Object(write) = self else { return REQUEST_SECONDS };
        match (write.id.kind.as_str(), write.subresource, &write.by) {
            // A leader gives a renewal half of its deadline from 1.20, and all of it before:
            // https://github.com/kubernetes/client-go/blob/v0.34.0/tools/leaderelection/resourcelock/interface.go
            ("Lease" | "Endpoints", _, Actor::System(_)) if cluster.version.0 >= 20 => 5,
            ("Lease" | "Endpoints", _, Actor::System(_)) => 10,
            ("Node", "status", _) if write.id.group.is_empty() => 10,
            _ => REQUEST_SECONDS,
        }
    }

    /// The write that its maker sends first, under the same deadline. From 1.17 to 1.19 a leader renews two locks:
    /// <https://github.com/kubernetes/client-go/blob/v0.18.0/tools/leaderelection/resourcelock/multilock.go>
    pub(crate) fn sent_after(&self, cluster: &Cluster) -> Option<Self> {
        let Self::Object(write) = self else { return None };
        let is_second_lock =
            write.id.kind == "Lease" && matches!(write.by, Actor::System(_)) && cluster.version.0 < 20;
        let first = || ObjectId::of("Endpoints", &write.id.namespace, &write.id.name);
        is_second_lock.then(|| Self::to(first(), write.operation, write.by.clone()))
    }

    /// Whether it finishes what that controller has begun.
    fn follows_namespace_controller(&self) -> bool {
        match self {
            Self::Object(write) => write.finalizer.is_some(),
            _ => matches!(self, Self::Pod(_, PodStep::Purge)),
        }
    }

    /// The request that the API server sees.
    pub fn request(&self, cluster: &Cluster) -> Request {
        let content = match self {
            Self::Pod(id, step) => pod::written(cluster, &cluster[*id], *step),
            Self::AbsentPod(id, step) => pod::absent(&cluster[*id].service.namespace, *step),
            Self::Endpoints(id, _) => stored::endpoints(cluster, &cluster[*id].service),
            Self::Object(write) => stored::object(cluster, write),
        };
        self.request_with(cluster, &content)
    }

    /// The request that creates a pod, if its workload were `workload`.
    pub(crate) fn request_for(&self, cluster: &Cluster, workload: &Workload) -> Request {
        self.request_with(cluster, &pod::written(cluster, workload, PodStep::Create))
    }

    fn request_with(&self, cluster: &Cluster, content: &Value) -> Request {
        let (address, actor) = (self.address(cluster), self.actor(cluster));
        let object = address.typed(content);
        let old_object = match (address.operation, self) {
            (Operation::Create, _) => Value::Null,
            (_, Self::Pod(id, PodStep::Relabel)) => {
                object.with_at(&Path::of("metadata.labels"), pod::labels(cluster, &cluster[*id]))
            }
            (_, Self::Object(write)) if let Some(finalizer) = &write.finalizer => {
                let finalizers = Path::of("metadata.finalizers");
                object.with_at(&finalizers, object.at(&finalizers).extended([finalizer.into()]))
            }
            (Operation::Update, Self::Object(write))
                if let Some(previous) = cluster.previous_object(&write.id) =>
            {
                address.typed(&stored::declared(previous))
            }
            _ => object.clone(),
        };
        let (metadata, deletes) = (&object["metadata"], address.operation == Operation::Delete);
        // A collection delete names no object.
        let by_collection = deletes && actor == Actor::NAMESPACE_CONTROLLER;
        let creates = address.operation == Operation::Create && address.subresource.is_empty();
        // A StatefulSet's pod has a `generateName`, but its controller names it.
        let is_named = matches!(self, Self::Pod(id, PodStep::Create) if cluster[*id].template.controller == Controller::StatefulSet);
        Request {
            name: if by_collection { Value::Null } else { metadata["name"].clone() },
            user: actor.user_info(),
            is_by_person: actor == Actor::Person,
            pod_of: match self {
                Self::Pod(id, PodStep::Create) if cluster.has_evidence_of(&cluster[*id].object) => {
                    Some(cluster[*id].object.id.clone())
                }
                _ => None,
            },
            generates_name: creates && !is_named && !metadata["generateName"].is_null(),
            is_in_terminating_namespace: actor == Actor::NAMESPACE_CONTROLLER
                || self.follows_namespace_controller(),
            object: if deletes { Value::Null } else { object },
            old_object,
            ..address.bare_request(cluster, self.namespace(cluster))
        }
    }
}
