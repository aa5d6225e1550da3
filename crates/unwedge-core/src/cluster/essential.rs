//! The part of a cluster that recovery depends on.

use std::sync::Arc;

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{Cluster, Input, Workload, WorkloadId};
use crate::model::{Object, ObjectId};

impl Cluster {
    pub(crate) fn mark_essential_workloads(&mut self) {
        let mut waits = DiGraphMap::<WorkloadId, (), FxBuildHasher>::default();
        for id in self.workloads.indices() {
            waits.extend(self.depended_on_by(id).into_iter().map(|other| (id, other)));
        }
        // Applications that merely wait for one another in a circle are nobody's machinery, but never start.
        let is_circle = |part: &Vec<WorkloadId>| part.len() > 1 || waits.contains_edge(part[0], part[0]);
        let circles = kosaraju_scc(&waits).into_iter().filter(is_circle).flatten();
        let known = self.workloads().filter(|(_, it)| it.is_machinery());
        let carriers = self.backends().flat_map(|(id, _)| self.carriers_to(id).to_vec());
        let mut pending: Vec<_> =
            known.map(|(id, _)| id).chain(self.backend_workloads()).chain(carriers).chain(circles).collect();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut self.workloads[id].is_essential, true) {
                pending.extend(waits.neighbors(id));
            }
        }
    }

    /// The workloads that recovery depends on.
    pub fn essential_workloads(&self) -> impl Iterator<Item = (WorkloadId, &Workload)> + Clone {
        self.workloads().filter(|(_, workload)| workload.is_essential)
    }

    /// Whether a backend or an essential workload lives in `namespace`.
    pub fn is_essential_namespace(&self, namespace: &str) -> bool {
        self.workloads_in(namespace).iter().any(|id| self[*id].is_essential)
            || self.backends().any(|(_, backend)| backend.service.namespace == namespace)
    }

    /// `input`, which made this cluster, with only the essential namespaces and those in `also`.
    pub(crate) fn essential_part(&self, input: &Input, also: &[&str]) -> Input {
        let workloads = self.workloads.iter().filter(|it| it.is_essential).map(|it| &it.object.id);
        let homes = workloads.chain(self.backends.iter().map(|backend| &backend.service));
        let mut namespaces: FxHashSet<&str> = homes.map(|id| id.namespace.as_str()).collect();
        namespaces.extend(["", "kube-system"].iter().chain(also));

        let param_kinds = self.policies.iter().filter_map(|bound| bound.policy.param_kind.as_ref());
        let param_kinds: FxHashSet<&str> = param_kinds.map(|(_, kind)| kind.as_str()).collect();
        let is_kept = |id: &ObjectId| {
            namespaces.contains(id.home().map_or("", |home| home)) || param_kinds.contains(id.kind.as_str())
        };
        let part = |objects: &[Arc<Object>]| {
            objects.iter().filter(|it| is_kept(&it.id)).cloned().collect::<Vec<_>>()
        };
        let previous = input.previous.as_ref().map(|objects| part(objects).into());
        Input { previous, ..input.with_objects(part(&input.objects)) }
    }
}
