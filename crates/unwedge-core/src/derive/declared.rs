//! What the user says that a workload needs or does without: in the config's `dependencies`, or in an annotation.

use rustc_hash::FxHashSet;

use super::claim::{About, Claim, What, name_of};
use super::routing::host_of;
use crate::cluster::{
    Awaited, Basis, Cluster, Declaration, DeclaredAt, Misnomer, NEEDS_ANNOTATION, Stance, Workload,
    WorkloadId,
};
use crate::model::{ObjectId, PodTemplate, Site};
use crate::value::Path;

pub(super) fn needs(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, workload) in cluster.workloads() {
        for (site, names) in annotations(workload) {
            for name in names.split(',').map(str::trim).filter(|name| !name.is_empty()) {
                let place = DeclaredAt::Annotation(site.clone().into());
                claims.extend(match name.parse() {
                    Ok(target) => need(cluster, id, &target, site.clone(), place),
                    Err(message) => Some(misnomer(place, message)),
                });
            }
        }
    }
    for declaration in cluster.settings.dependencies.iter().filter(|it| it.stance == Stance::Needs) {
        let place = DeclaredAt::Config(declaration.position, "needs");
        claims.extend(match cluster.workload_called(&declaration.workload) {
            Some(id) => need(cluster, id, &declaration.target, name_of(&cluster[id].object), place),
            None => absent_workload(cluster, declaration),
        });
    }
    claims
}

pub(super) fn denials(cluster: &Cluster) -> Vec<Claim> {
    let needing = cluster.settings.dependencies.iter().filter(|it| it.stance == Stance::Needs);
    let confirmed: FxHashSet<_> = needing.map(|it| (&it.workload, &it.target)).collect();
    let of_declaration = |declaration: &Declaration| {
        if confirmed.contains(&(&declaration.workload, &declaration.target)) {
            let place = DeclaredAt::Config(declaration.position, "doesNotNeed");
            return Some(misnomer(place, format!("another entry says that it needs {}", declaration.target)));
        }
        let Some(id) = cluster.workload_called(&declaration.workload) else {
            return absent_workload(cluster, declaration);
        };
        let target = cluster.object_called(&declaration.target).unwrap_or(&declaration.target);
        // A Service that is waited for need not be in the input.
        let overrules = cluster[id].dependencies.iter().any(|it| it.is_overruled_for(cluster, target));
        if overrules || cluster.objects.contains_key(target) {
            Some(Claim::of_workload(cluster, id, What::DoesNotNeed(target.clone()), Basis::Declared))
        } else {
            absent(cluster, target, DeclaredAt::Config(declaration.position, "doesNotNeed"))
        }
    };
    cluster
        .settings
        .dependencies
        .iter()
        .filter(|it| it.stance == Stance::DoesNotNeed)
        .filter_map(of_declaration)
        .collect()
}

/// All that any declaration is about.
pub(super) fn targets(cluster: &Cluster) -> impl Iterator<Item = ObjectId> {
    let annotated = cluster.workloads().flat_map(|(_, workload)| annotations(workload));
    let annotated =
        annotated.flat_map(|(_, names)| names.split(',')).filter_map(|name| name.trim().parse().ok());
    annotated.chain(cluster.settings.dependencies.iter().map(|declaration| declaration.target.clone()))
}

/// The annotation may stand on the workload or on its pods.
fn annotations(workload: &Workload) -> impl Iterator<Item = (Site, &str)> {
    let object = &workload.object;
    let on_pods = workload.template.body["metadata"]["annotations"][NEEDS_ANNOTATION].as_str();
    let places =
        [(object.annotation(NEEDS_ANNOTATION), false), (on_pods.filter(|_| object.id.kind != "Pod"), true)];
    places.into_iter().filter_map(|(names, is_on_pods)| {
        let names = names?;
        let parent = if is_on_pods { PodTemplate::path_in(&object.id.kind) } else { Path::default() };
        Some((object.site(parent.keys("metadata.annotations").key(NEEDS_ANNOTATION)), names))
    })
}

fn need(
    cluster: &Cluster,
    id: WorkloadId,
    target: &ObjectId,
    site: Site,
    place: DeclaredAt,
) -> Option<Claim> {
    let ObjectId { kind, namespace, name, .. } = target.clone();
    let what = if cluster.object_called(target).is_some() {
        What::WaitsFor(match kind.as_str() {
            "Service" => Awaited::Answer { address: host_of(target) },
            _ => Awaited::Object { kind, namespace, name },
        })
    } else if is_made_on_request(cluster, target) || cluster[id].needs().contains(target) {
        What::Needs(crate::cluster::Need::Object(target.clone()))
    } else {
        return absent(cluster, target, place);
    };
    Some(Claim { about: About::Workload(id), what, site: Some(site), basis: Basis::Declared })
}

fn is_made_on_request(cluster: &Cluster, target: &ObjectId) -> bool {
    let mut secrets = cluster.requests.iter().flat_map(|request| &request.secrets);
    target.is_core("Secret") && secrets.any(|secret| secret.name == target.name)
}

fn absent_workload(cluster: &Cluster, declaration: &Declaration) -> Option<Claim> {
    let place = DeclaredAt::Config(declaration.position, "workload");
    if cluster.object_called(&declaration.workload).is_some() {
        return Some(misnomer(place, format!("{} is no workload", declaration.workload)));
    }
    absent(cluster, &declaration.workload, place)
}

/// None if the name may match something that was not read. Of a live cluster, only some kinds are read whole.
fn absent(cluster: &Cluster, name: &ObjectId, place: DeclaredAt) -> Option<Claim> {
    let is_read_whole = match &cluster.observed {
        Some(_) => cluster.is_whole() && super::reads::live::is_always_listed(name),
        None => !cluster.settings.has_unread_parts,
    };
    is_read_whole.then(|| misnomer(place, format!("there is no {name}")))
}

fn misnomer(place: DeclaredAt, message: String) -> Claim {
    Claim {
        about: About::Cluster,
        what: What::Misnames(Misnomer { place, message }),
        site: None,
        basis: Basis::Declared,
    }
}
