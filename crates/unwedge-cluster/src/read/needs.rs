//! Which further lists a cluster's workloads, profiles and policies call for.

use std::collections::BTreeSet;
use std::sync::Arc;

use unwedge_core::cluster::{BoundPolicy, Cluster, Workload};
use unwedge_core::map;
use unwedge_core::model::{Document, Object, ObjectId, Origin, resources};
use unwedge_core::profile::Program;
use unwedge_core::reads::live::{built_in_kinds, custom_kinds, named_objects};
use unwedge_core::value::Text;

use super::source::Source;

/// The workloads on which recovery depends: backends, system workloads and recognised programs.
pub(crate) fn essential(cluster: &Cluster) -> impl Iterator<Item = &Workload> {
    cluster.essential_workloads().map(|(_, workload)| workload)
}

pub(super) fn sources(cluster: &Cluster) -> BTreeSet<Source> {
    let mut sources = BTreeSet::from([Source::of("ConfigMap").within("kube-system").metadata_only()]);
    let homes: BTreeSet<&Text> = essential(cluster).map(|workload| &workload.object.id.namespace).collect();
    let is_defined = |group: &str| cluster.crds().any(|definition| definition.group == group);
    for listed in built_in_kinds().chain(custom_kinds(&cluster.settings.profiles, is_defined)) {
        let Some(source) = of_kind(cluster, &listed.group, &listed.kind) else { continue };
        // Only the ConfigMaps that something names are read whole.
        let source = if listed.kind == "ConfigMap" { source.metadata_only() } else { source };
        if listed.only_in_essential_namespaces {
            sources.extend(homes.iter().map(|namespace| source.clone().within(namespace)));
        } else {
            sources.insert(source);
        }
    }
    for (_, workload) in cluster.workloads() {
        let named = named_objects(cluster, workload);
        sources.extend(named.iter().map(|id| Source::of(&id.kind).within(&id.namespace).named(&id.name)));
    }
    for workload in essential(cluster) {
        let namespace = &workload.object.id.namespace;
        sources.extend(workload.programs.iter().flat_map(|program| listed_by(cluster, program, namespace)));
    }
    sources.extend(cluster.policies().filter_map(|(_, bound)| parameters_of(cluster, bound)));
    sources
}

/// A ConfigMap's content may show that it need not have been read. Dropping it then would only have it asked for again.
pub(super) fn is_still_mounted(cluster: &Cluster, source: &Source) -> bool {
    let id = ObjectId::of("ConfigMap", &source.namespace, &source.name);
    source.kind == id.kind
        && cluster.workloads_in(&id.namespace).iter().any(|it| cluster[*it].needs().contains(&id))
}

/// The whole kinds that a program in `namespace` reads, by its profile.
fn listed_by(cluster: &Cluster, program: &Program, namespace: &str) -> Vec<Source> {
    let mut sources = Vec::new();
    let reads_data = || program.profile.vocabulary().names.contains("data");
    for read in &program.profile.reads {
        if read.kind == "*" {
            let defined = cluster.crds().filter(|definition| definition.group == read.group);
            sources.extend(defined.filter_map(|definition| of_kind(cluster, &read.group, &definition.kind)));
            continue;
        }
        let Some(source) = of_kind(cluster, &read.group, &read.kind) else { continue };
        // An object of the core group is asked for by its name, and the metadata of all ConfigMaps is there already.
        let is_needed = read.is_of_all() && (read.kind != "ConfigMap" || reads_data());
        if is_needed || !read.group.is_empty() {
            sources.push(if read.group.is_empty() { source.within(namespace) } else { source });
        }
    }
    sources
}

fn parameters_of(cluster: &Cluster, bound: &BoundPolicy) -> Option<Source> {
    let (api_version, kind) = bound.policy.param_kind.as_ref()?;
    let parameter = bound.binding.param_ref.as_ref()?;
    let source = of_kind(cluster, resources::split_api_version(api_version).0, kind)?;
    // A table of names does not say which namespace each is in.
    let can_be_listed = source.kind != "Secret" || !parameter.namespace.is_empty();
    can_be_listed.then(|| source.within(&parameter.namespace).named(&parameter.name))
}

/// The mounted Secrets that are taken to exist in `namespaces`, where Secrets may not be listed.
pub(super) fn assumed_secrets(cluster: &Cluster, namespaces: &[Text]) -> Vec<Arc<Object>> {
    let local = essential(cluster).filter(|workload| namespaces.contains(&workload.object.id.namespace));
    let absent: BTreeSet<&ObjectId> = local
        .flat_map(Workload::needs)
        .filter(|id| id.is_core("Secret") && !cluster.objects.contains_key(*id))
        .collect();
    absent.into_iter().filter_map(stand_in).collect()
}

fn stand_in(secret: &ObjectId) -> Option<Arc<Object>> {
    let metadata =
        map! { "name" => &secret.name, "namespace" => &secret.namespace, "resourceVersion" => "0" };
    let body = map! { "apiVersion" => "v1", "kind" => "Secret", "metadata" => metadata };
    let document = Document { body, origin: Origin::Cluster, default_namespace: secret.namespace.clone() };
    Object::new(document).ok().map(Arc::new)
}

/// A custom kind is read in its stored version, which needs no conversion webhook.
fn of_kind(cluster: &Cluster, group: &str, kind: &str) -> Option<Source> {
    if resources::built_in(group, kind).is_some() {
        return Some(Source::of(kind));
    }
    let definition = cluster.crd(group, kind)?;
    let stored = definition.versions.iter().find(|version| **version == definition.stored);
    Some(Source::custom(group, kind, definition.plural.clone(), &[stored.or(definition.versions.first())?]))
}
