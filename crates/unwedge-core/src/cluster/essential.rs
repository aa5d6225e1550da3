//! Cuts a large input down to the part that recovery depends on.

use rustc_hash::FxHashSet;

use super::{Cluster, Input, Workload};
use crate::model::ObjectId;

impl Cluster {
    /// `input`, which made this cluster, with only the namespaces that recovery depends on and those in `also`.
    pub(crate) fn essential(&self, input: &Input, also: &[&str]) -> Input {
        let is_system = |it: &&Workload| !it.provides.is_empty() || !it.programs.is_empty();
        let system = self.workloads.iter().filter(is_system).map(|workload| &workload.object.id);
        let homes = system.chain(self.backends.iter().map(|backend| &backend.service));
        let mut namespaces: FxHashSet<&str> = homes.map(|id| id.namespace.as_str()).collect();
        namespaces.extend(["", "kube-system"].iter().chain(also));

        let param_kinds = self.policies.iter().filter_map(|bound| bound.policy.param_kind.as_ref());
        let param_kinds: FxHashSet<&str> = param_kinds.map(|(_, kind)| kind.as_str()).collect();
        let is_kept = |id: &ObjectId| {
            let home = if id.is_core("Namespace") { &id.name } else { &id.namespace };
            namespaces.contains(home.as_str()) || param_kinds.contains(id.kind.as_str())
        };
        Input {
            objects: input.objects.iter().filter(|object| is_kept(&object.id)).cloned().collect(),
            settings: input.settings.clone(),
        }
    }
}
