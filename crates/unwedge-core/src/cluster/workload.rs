//! Workloads, with the programs that are recognised in them.

use std::sync::Arc;

use crate::model::{Object, ObjectId, PodTemplate, Site};
use crate::profile::{Capability, Program};
use crate::value::{Path, Value};

/// Something that runs pods.
#[derive(Clone, Debug)]
pub struct Workload {
    /// Its object.
    pub object: Arc<Object>,
    /// Its pods.
    pub template: PodTemplate,
    /// The programs recognised in them.
    pub programs: Vec<Program>,
    /// What the cluster gets from it.
    pub provides: Vec<Capability>,
}

impl Workload {
    /// The labels of a running pod, with those that its program adds.
    pub fn pod_labels(&self) -> Value {
        let added =
            self.programs.iter().map(|program| &program.pod_labels).filter(|labels| !labels.is_null());
        added.fold(self.template.labels().clone(), |labels, more| labels.merged(more))
    }

    /// One of its pod template's fields.
    pub fn site(&self, field: &Path) -> Site {
        self.object.site(PodTemplate::path_in(&self.object.id.kind).join(field))
    }

    /// The objects without which its pods do not start, other than those that every namespace has.
    pub fn needs(&self) -> Vec<ObjectId> {
        let account = &self.template.service_account;
        let account = (account != "default")
            .then(|| ObjectId::of("ServiceAccount", &self.object.id.namespace, account));
        let by_profile = self.programs.iter().flat_map(|program| &program.needs);
        let all: indexmap::IndexSet<_> =
            self.template.mounts.iter().chain(by_profile).cloned().chain(account).collect();
        all.into_iter().collect()
    }
}
