//! Finalizers that Kubernetes' own controllers do not take off.

use super::{Basis, WorkloadId};
use crate::model::{ObjectId, Site};
use crate::value::Text;

/// One such finalizer of one object.
#[derive(Clone, Debug)]
pub struct Finalizer {
    /// Its name.
    pub name: Text,
    /// The object that has it. A workload's pods are one that has no name.
    pub object: ObjectId,
    /// Where that object, or the template of those pods, lists it.
    pub site: Site,
    /// The workloads that may update the object, and so take it off. There is at least one.
    pub controllers: Vec<WorkloadId>,
    /// Those of them that outlast the object's namespace: they run elsewhere, and need no RoleBinding in it.
    pub outlasting: Vec<WorkloadId>,
    /// Why it is believed that nobody else does.
    pub basis: Basis,
}
