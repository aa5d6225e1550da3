//! Which further lists a cluster's workloads, profiles and policies call for.

use std::collections::BTreeSet;

use unwedge_core::cluster::{Cluster, Workload};
use unwedge_core::model::{ObjectId, resources};
use unwedge_core::profile::ProgramProfile;

use super::source::Source;

/// The workloads on which recovery depends: backends, system workloads and recognised programs.
pub(crate) fn essential(cluster: &Cluster) -> impl Iterator<Item = &Workload> {
    let backends: BTreeSet<usize> =
        cluster.backends.iter().flat_map(|it| it.workloads.iter().copied()).collect();
    let matters = move |(id, it): &(usize, &Workload)| {
        backends.contains(id) || !it.provides.is_empty() || !it.programs.is_empty()
    };
    cluster.workloads.iter().enumerate().filter(matters).map(|(_, workload)| workload)
}

/// All that a profile says, for finding out whether it could read something of a given name.
pub(crate) fn wording(profile: &ProgramProfile) -> String {
    format!("{:?} {:?} {:?}", profile.reads, profile.variables, profile.facts)
}

pub(super) fn sources(cluster: &Cluster) -> BTreeSet<Source> {
    let mut sources = BTreeSet::from([Source::of("ConfigMap").within("kube-system").metadata_only()]);
    for workload in essential(cluster) {
        let namespace = &workload.object.id.namespace;
        let local =
            ["ServiceAccount", "Secret", "PodDisruptionBudget", "HorizontalPodAutoscaler"].map(Source::of);
        let certificates = of_kind(cluster, "cert-manager.io", "Certificate");
        let local = local.into_iter().chain([Source::of("ConfigMap").metadata_only()]).chain(certificates);
        sources.extend(local.map(|source| source.within(namespace)));
        for program in &workload.programs {
            let named = program.read.iter().filter(|id| id.group.is_empty());
            sources.extend(named.map(|id| Source::of(&id.kind).within(namespace).named(&id.name)));
            for read in &program.profile.reads {
                let reads_data =
                    || [".data", "?data"].iter().any(|field| wording(&program.profile).contains(field));
                match of_kind(cluster, &read.group, &read.kind) {
                    Some(_) if read.kind == "ConfigMap" && !(read.name.is_null() && reads_data()) => {}
                    Some(source) if read.group.is_empty() => sources.extend([source.within(namespace)]),
                    source => sources.extend(source),
                }
            }
        }
    }
    for bound in &cluster.policies {
        let (Some((api_version, kind)), Some(param)) = (&bound.policy.param_kind, &bound.binding.param_ref)
        else {
            continue;
        };
        let source = of_kind(cluster, resources::split_api_version(api_version).0, kind);
        // A table of names does not say which namespace each is in.
        let source = source.filter(|it| it.kind != "Secret" || !param.namespace.is_empty());
        sources.extend(source.map(|source| source.within(&param.namespace).named(&param.name)));
    }
    sources
}

/// The mounted Secrets that are taken to exist where Secrets may not be listed.
pub(super) fn secrets_in<'a>(cluster: &'a Cluster, namespace: &'a str) -> impl Iterator<Item = ObjectId> {
    let local = essential(cluster).filter(move |workload| workload.object.id.namespace == namespace);
    local.flat_map(Workload::needs).filter(|id| id.is_core("Secret"))
}

/// A custom kind is read in its stored version, which needs no conversion webhook.
fn of_kind(cluster: &Cluster, group: &str, kind: &str) -> Option<Source> {
    if resources::built_in(group, kind).is_some() {
        return Some(Source::of(kind));
    }
    let definition = cluster.definition(group, kind)?;
    let stored = definition.versions.iter().find(|version| **version == definition.stored);
    Some(Source::custom(group, kind, definition.plural.clone(), &[stored.or(definition.versions.first())?]))
}
