//! The writes that a profile says its program makes.

use super::{Fact, Needs};
use crate::cluster::WorkloadId;
use crate::model::{ObjectId, resources};
use crate::profile::{Capability, StartupWrite};
use crate::write::{Actor, ObjectWrite, Write};

impl Needs<'_> {
    /// The writes without which a running workload provides nothing.
    pub(super) fn writes_to_provide(&self, id: WorkloadId) -> impl Iterator<Item = Fact> {
        let writes = self.cluster[id].programs.iter().flat_map(|program| &program.writes_to_provide);
        writes.map(move |write| self.startup_write(id, write).into())
    }

    /// The writes with which autoscalers ask for a node.
    pub fn writes_for_new_nodes(&self) -> impl Iterator<Item = Write> {
        let facts =
            self.cluster.providers(Capability::Nodes).iter().flat_map(|id| self.writes_to_provide(*id));
        facts.filter_map(|fact| if let Fact::Admitted(write) = fact { Some(write) } else { None })
    }

    /// The workload that creates `object` as it starts.
    pub(super) fn creator_of(&self, object: &ObjectId) -> Option<WorkloadId> {
        let mut essential = self.cluster.essential_workloads();
        essential.find(|(_, it)| it.programs.iter().any(|it| it.creates.contains(object))).map(|(id, _)| id)
    }

    pub(super) fn startup_write(&self, workload: WorkloadId, write: &StartupWrite) -> Write {
        let home = &self.cluster[workload].object.id.namespace;
        let group = resources::split_api_version(&write.api_version).0;
        let built_in = resources::built_in(group, &write.kind).map(|resource| resource.namespaced);
        let is_namespaced = built_in.or_else(|| Some(self.cluster.crd(group, &write.kind)?.namespaced));
        let own = (is_namespaced != Some(false)).then(|| home.clone());
        let id = ObjectId {
            kind: write.kind.clone(),
            namespace: write.namespace.clone().or(own).unwrap_or_default(),
            name: write.name.clone().unwrap_or_default(),
            group: group.into(),
        };
        let by = match &write.service_account {
            Some(account) => Actor::Account(home.clone(), account.clone()),
            None => Actor::of_workload(self.cluster, workload),
        };
        let (version, subresource) =
            (Some(write.api_version.clone()), if write.status { "status" } else { "" });
        ObjectWrite { version, subresource, ..ObjectWrite::new(id, write.operation, by) }.into()
    }
}
