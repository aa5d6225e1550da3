//! Who may take each finalizer off: <https://kubernetes.io/docs/concepts/overview/working-with-objects/finalizers/>

use std::cell::LazyCell;

use super::rbac::{Rights, Updater, Updaters};
use crate::cluster::{Basis, Cluster, Finalizer};
use crate::derive::claim::{About, Claim, What};
use crate::model::{Object, ObjectId, PodTemplate};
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
        for (held, field, name) in foreign_finalizers(cluster, object) {
            let likeliest = likeliest(possible_controllers(cluster, &updaters, &held));
            let controllers = Vec::from_iter(likeliest.iter().map(|it| it.workload));
            let outlasting =
                likeliest.iter().filter(|it| outlasts(cluster, it, &held)).map(|it| it.workload).collect();
            if !controllers.is_empty() {
                let (site, basis) = (object.site(field), Basis::Enforced);
                let finalizer = Finalizer {
                    name: name.into(),
                    object: held,
                    site: site.clone(),
                    controllers,
                    outlasting,
                    basis,
                };
                let (about, what) = (About::Object(object.id.clone()), What::IsHeldBy(Box::new(finalizer)));
                claims.push(Claim { about, what, site: Some(site), basis: Basis::Enforced });
            }
        }
    }
    claims
}

/// The workloads that may update an object, and are there to stay.
pub(in crate::derive) fn possible_controllers(
    cluster: &Cluster,
    updaters: &Updaters<'_>,
    object: &ObjectId,
) -> Vec<Updater> {
    let mut all = updaters.of(object, &cluster.resource_of(&object.group, &object.kind));
    all.retain(|it| !cluster[it.workload].template.runs_to_completion());
    all
}

/// Each with the object that has it, and its place in `object`. A Namespace has a second list in its `spec`, and a
/// workload one for its pods.
fn foreign_finalizers<'a>(cluster: &Cluster, object: &'a Object) -> Vec<(ObjectId, Path, &'a str)> {
    let id = &object.id;
    let mut lists = vec![(id.clone(), Path::of("metadata"))];
    if id.is_core("Namespace") {
        lists.push((id.clone(), Path::of("spec")));
    } else if !id.is_core("Pod") && cluster.workload(id).is_some_and(|it| cluster[it].is_kept_running()) {
        lists.push((ObjectId::of("Pod", &id.namespace, ""), PodTemplate::path_in(&id.kind).key("metadata")));
    }
    let mut found = Vec::new();
    for (held, parent) in lists {
        let field = parent.key("finalizers");
        let names = object.body.at(&field).items().iter().map(|name| name.str()).enumerate();
        found.extend(
            names
                .filter(|(_, name)| !OWN.contains(name))
                .map(|(at, name)| (held.clone(), field.index(at), name)),
        );
    }
    found
}

/// A role for everything says nothing of what a program does, so it counts only if no role names the resource.
fn likeliest(mut updaters: Vec<Updater>) -> Vec<Updater> {
    let is_any_named = updaters.iter().any(|it| it.is_named);
    updaters.retain(|it| it.is_named == is_any_named);
    updaters
}

/// The namespace's pods are the first to go, and in the worst order its RoleBindings are the next.
pub(in crate::derive) fn outlasts(cluster: &Cluster, updater: &Updater, object: &ObjectId) -> bool {
    updater.is_cluster_wide && Some(&cluster[updater.workload].object.id.namespace) != object.home()
}
