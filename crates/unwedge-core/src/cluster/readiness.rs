//! What an object that is no workload takes, until an installer that waits for it sees it as ready.

use std::rc::Rc;
use std::sync::Arc;

use super::{BackendId, Basis, Cluster, WorkloadId};
use crate::model::{Object, ObjectId, Spec};
use crate::value::Path;

/// Whose idea of being ready counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Judge {
    /// Argo CD's health checks, which wait until a controller has written a status.
    ArgoCd,
    /// kstatus, as in Flux and Helm 4. A custom resource that has no status yet passes.
    Kstatus,
}

/// One thing without which an object is not ready.
#[derive(Clone, Debug)]
pub struct Prerequisite {
    /// The thing.
    pub requisite: Requisite,
    /// The field of the object that calls for it.
    pub field: Path,
    /// Why it is believed.
    pub basis: Basis,
}

/// What a [`Prerequisite`] is.
#[derive(Clone, Debug)]
pub enum Requisite {
    /// An object that it refers to exists.
    Object(ObjectId),
    /// That object is ready too.
    ReadyObject(ObjectId),
    /// One of the workloads runs that would write its status.
    Controller(Rc<[WorkloadId]>),
    /// Its controller has made this object of it.
    Made(ObjectId),
    /// One of these workloads runs.
    Workload(Rc<[WorkloadId]>),
    /// One of these workloads has a pod on a node, which a claim of a `WaitForFirstConsumer` class waits for.
    FirstConsumer(Rc<[WorkloadId]>),
    /// The same for a claim whose class is not in the input, and so may bind at once.
    PerhapsFirstConsumer(Rc<[WorkloadId]>),
    /// The writes get through that bind a claim, and that of this provisioner.
    Binding(Option<WorkloadId>),
    /// The backend of an APIService answers.
    Backend(BackendId),
}

impl Cluster {
    /// The objects that an installer may wait for, workloads aside.
    pub(crate) fn awaitable(&self) -> impl Iterator<Item = &Object> {
        let count = if self.settings.has_waiting_installer() { usize::MAX } else { 0 };
        let applied = self.applied.values().take(count).map(Arc::as_ref);
        applied.filter(|object| !object.is_from_server() && !matches!(object.spec, Spec::Workload(_)))
    }

    /// What `object` takes in order to be ready.
    pub fn prerequisites(&self, object: &ObjectId) -> &[Prerequisite] {
        self.readiness.get(object).map_or(&[], Vec::as_slice)
    }
}
