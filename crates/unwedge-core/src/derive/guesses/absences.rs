//! Obstacles that rest on the absence of something, where the input cannot show that it is absent.

use indexmap::IndexSet;

use super::guessed;
use crate::cluster::{Basis, Cluster, Guess, Need, Refusal};
use crate::derive::claim::{About, Claim, What};
use crate::derive::kubernetes::barriers::is_enforced;
use crate::model::{ObjectId, Site};
use crate::value::Text;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = if cluster.settings.has_unread_parts { in_unread_parts(cluster) } else { Vec::new() };
    claims.extend(runtime_classes(cluster));
    for (id, backend) in cluster.backends() {
        let Some(barrier) = backend.barrier.as_ref().filter(|it| it.basis == Basis::Stated) else { continue };
        let is_optional = cluster.settings.platform.as_ref().is_some_and(|it| it.network_policy_is_optional);
        if is_optional && is_enforced(cluster).is_none() {
            claims.push(doubt(About::Backend(id), barrier.policy.clone(), Guess::PolicyEnforced));
        } else if cluster.settings.has_unread_parts {
            claims.push(doubt(About::Backend(id), barrier.policy.clone(), Guess::Unread("NetworkPolicy")));
        }
    }
    claims
}

/// Platforms and node installers make RuntimeClasses that no manifest shows, such as `gvisor` and `nvidia`.
fn runtime_classes(cluster: &Cluster) -> Vec<Claim> {
    if cluster.is_whole() || (cluster.settings.is_declared_whole && !cluster.settings.has_unread_parts) {
        return Vec::new();
    }
    let mut claims = Vec::new();
    for (id, need) in cluster.essential_workloads().flat_map(|(workload, _)| cluster.dependencies(workload)) {
        if let Need::Permission(Refusal::NoRuntimeClass(name)) = need {
            let site = Some(cluster.site_of_dependency(id));
            claims.push(doubt(About::Dependency(id), site, Guess::NoRuntimeClass(name.clone())));
        }
    }
    claims
}

/// What was not read may hold an object that lets a pod in, or a Namespace with a label that exempts it.
fn in_unread_parts(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, need) in cluster.workloads().flat_map(|(workload, _)| cluster.dependencies(workload)) {
        if let Some(kind) = kind_that_would_help(need) {
            claims.push(doubt(
                About::Dependency(id),
                Some(cluster.site_of_dependency(id)),
                Guess::Unread(kind),
            ));
        }
    }
    for (id, _) in cluster.backends().filter(|(_, backend)| backend.distrust.is_some()) {
        claims.push(Claim {
            what: What::MayGetCa,
            ..doubt(About::Backend(id), None, Guess::Unread("CA injector"))
        });
    }
    for name in undeclared_namespaces(cluster) {
        claims.push(doubt(About::Object(ObjectId::namespace(name)), None, Guess::Unread("Namespace")));
    }
    claims
}

fn doubt(about: About, site: Option<Site>, guess: Guess) -> Claim {
    Claim { about, what: What::IsInDoubt, site, basis: guessed(guess) }
}

/// The namespaces that have workloads, and whose labels neither a manifest nor the config gives.
fn undeclared_namespaces(cluster: &Cluster) -> IndexSet<&Text> {
    let used = cluster.workloads().map(|(_, workload)| &workload.object.id.namespace);
    let is_described = |name: &Text| {
        cluster.objects.contains_key(&ObjectId::namespace(name))
            || cluster.settings.namespace_labels.contains_key(name)
    };
    used.filter(|name| !is_described(name)).collect()
}

fn kind_that_would_help(need: &Need) -> Option<&'static str> {
    match need {
        Need::Permission(Refusal::NoPriorityClass(_)) => Some("PriorityClass"),
        Need::Permission(Refusal::Contradicts { kind: "PriorityClass", .. }) => Some("PriorityClass"),
        Need::Permission(Refusal::CriticalWithoutQuota(_)) => Some("ResourceQuota"),
        Need::Permission(Refusal::Unstated { .. }) => Some("LimitRange"),
        Need::NoNode { .. } => Some("node pool"),
        _ => None,
    }
}
