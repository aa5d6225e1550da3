//! Who may take each finalizer off: <https://kubernetes.io/docs/concepts/overview/working-with-objects/finalizers/>

use std::cell::LazyCell;

use super::rbac::{Rights, Updater};
use crate::cluster::{Basis, Cluster, Finalizer, WorkloadId};
use crate::derive::claim::{About, Claim, What};
use crate::model::Object;
use crate::value::Path;

/// Kubernetes sees to these by itself. The garbage collector's two are dropped by a deletion that does not ask for them.
const OWN: [&str; 8] = [
    "kubernetes",
    "foregroundDeletion",
    "orphan",
    "kubernetes.io/pvc-protection",
    "batch.kubernetes.io/job-tracking",
    "service.kubernetes.io/load-balancer-cleanup",
    "resource.kubernetes.io/delete-protection",
    "scheduling.k8s.io/podgroup-protection",
];

/// No claim for a finalizer that nothing in the input may take off: its controller is taken to run elsewhere.
pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let rights = LazyCell::new(|| Rights::new(cluster));
    let updaters = LazyCell::new(|| rights.updaters(cluster));
    let mut claims = Vec::new();
    for object in cluster.applied.values().filter(|it| it.id.home().is_some()) {
        for (field, name) in foreign_finalizers(object) {
            let resource = cluster.resource_of(&object.id.group, &object.id.kind);
            let mut all = updaters.of(&object.id, &resource);
            all.retain(|it| cluster[it.workload].is_kept_running());
            let controllers = likeliest(&all);
            if !controllers.is_empty() {
                let (site, basis) = (object.site(field), Basis::Enforced);
                let finalizer = Finalizer { name: name.into(), site: site.clone(), controllers, basis };
                let (about, what) = (About::Object(object.id.clone()), What::IsHeldBy(Box::new(finalizer)));
                claims.push(Claim { about, what, site: Some(site), basis: Basis::Enforced });
            }
        }
    }
    claims
}

/// A Namespace has a second list, in its `spec`.
fn foreign_finalizers(object: &Object) -> impl Iterator<Item = (Path, &str)> {
    let lists: &[&str] = if object.id.is_core("Namespace") { &["metadata", "spec"] } else { &["metadata"] };
    lists.iter().flat_map(|parent| {
        let names = object.body[*parent]["finalizers"].items().iter().map(|name| name.str()).enumerate();
        let foreign = names.filter(|(_, name)| !OWN.contains(name));
        foreign.map(|(at, name)| (Path::of(parent).key("finalizers").index(at), name))
    })
}

/// A role for everything says nothing of what a program does, so it counts only if no role names the resource.
fn likeliest(updaters: &[Updater]) -> Vec<WorkloadId> {
    let is_any_named = updaters.iter().any(|it| it.is_named);
    updaters.iter().filter(|it| it.is_named == is_any_named).map(|it| it.workload).collect()
}
