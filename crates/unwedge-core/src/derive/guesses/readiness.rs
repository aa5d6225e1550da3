//! What an object may take until it is ready, where no profile says. Such a guess matters only if that thing comes
//! after the wait for the object.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::guessed;
use crate::cluster::{Cluster, Guess, Requisite, WorkloadId};
use crate::derive::claim::{About, Claim, What, name_of};
use crate::derive::kubernetes::rbac::Rights;
use crate::derive::programs::readiness::references_of;
use crate::model::{Object, ObjectId, resources};
use crate::profile::health;
use crate::value::{Path, Value};

fn lasting(cluster: &Cluster) -> impl Iterator<Item = WorkloadId> {
    cluster.workloads().filter(|(_, it)| it.pods > 0 && it.is_kept_running()).map(|(id, _)| id)
}

/// A workload whose role lets it write the status of a kind may be the controller of that kind.
pub(in crate::derive) fn controllers(cluster: &Cluster) -> Vec<Claim> {
    let is_open = |object: &&Object| {
        let is_known = cluster
            .prerequisites(&object.id)
            .iter()
            .any(|it| matches!(it.requisite, Requisite::Controller(_)));
        let has_status = match object.id.is_core("Service") {
            true => object.body["spec"]["type"].str() == "LoadBalancer",
            false => health::is_reconciled(&object.id.group, &object.id.kind),
        };
        has_status && !is_known
    };
    let open: Vec<&Object> = cluster.awaitable().filter(is_open).collect();
    if open.is_empty() {
        return Vec::new();
    }
    let rights = Rights::new(cluster);
    let mut writers: FxHashMap<(&str, &str), Vec<WorkloadId>> = FxHashMap::default();
    for id in lasting(cluster) {
        for status in rights.statuses(&cluster[id]) {
            writers.entry(status).or_default().push(id);
        }
    }
    let claim = |object: &Object| {
        let (group, plural) =
            (object.id.group.as_str(), cluster.resource_of(&object.id.group, &object.id.kind));
        let of_group = writers.get(&(group, "*")).filter(|_| !resources::is_built_in_group(group));
        let mut workloads: Vec<WorkloadId> =
            writers.get(&(group, plural.as_str())).into_iter().chain(of_group).flatten().copied().collect();
        workloads.dedup();
        let basis = guessed(Guess::Controller { workload: *workloads.first()?, object: object.id.clone() });
        Some(Claim::of_readiness(object, Path::of("kind"), Requisite::Controller(workloads.into()), basis))
    };
    open.into_iter().filter_map(claim).collect()
}

/// A custom resource that reports on itself may not be ready without an object of the input that its `spec` names.
pub(in crate::derive) fn references(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for object in cluster.awaitable().filter(|it| !resources::is_built_in_group(&it.id.group)) {
        let id = &object.id;
        if !health::has_argo_cd_check(&id.group, &id.kind) && !has_status(cluster, id) {
            continue;
        }
        let is_known = |field: &Path| references_of(id).any(|it| Path::of(&it.field) == *field);
        let mut named = Vec::new();
        find_named(cluster, object, (&Path::of("spec"), ""), &object.body["spec"], &mut named);
        for (field, target) in named.into_iter().filter(|(field, _)| !is_known(field)) {
            let basis = guessed(Guess::Reference { object: id.clone(), target: target.clone() });
            claims.push(Claim::of_readiness(object, field, Requisite::Object(target), basis));
        }
    }
    claims
}

fn has_status(cluster: &Cluster, id: &ObjectId) -> bool {
    let name = format!("{}.{}", resources::plural(&id.kind), id.group);
    let definition = cluster.objects.get(&ObjectId::of("CustomResourceDefinition", "", &name));
    let mut versions = definition.into_iter().flat_map(|it| it.body["spec"]["versions"].items());
    versions.any(|version| matches!(version["subresources"]["status"], Value::Map(_)))
}

/// Adds what `value` and its parts name. It stands at a path, and under a key.
fn find_named(
    cluster: &Cluster,
    object: &Object,
    (path, key): (&Path, &str),
    value: &Value,
    found: &mut Vec<(Path, ObjectId)>,
) {
    if let Some(target) = named(cluster, object, key, value) {
        return found.push((path.clone(), target));
    }
    for (at, item) in value.items().iter().enumerate() {
        find_named(cluster, object, (&path.index(at), key), item, found);
    }
    for (key, inner) in value.entries() {
        find_named(cluster, object, (&path.key(key), key), inner, found);
    }
}

/// By Kubernetes' conventions, `fooRef` holds a name and a kind, and `fooSecretRef` or `secretName` a Secret's name.
fn named(cluster: &Cluster, object: &Object, key: &str, value: &Value) -> Option<ObjectId> {
    let stem =
        ["Ref", "Refs", "Name"].into_iter().find_map(|ending| key.strip_suffix(ending))?.to_lowercase();
    let name = value.as_str().or(value["name"].as_str())?;
    let kind = match stem.trim_end_matches("key") {
        _ if let Some(kind) = value["kind"].as_str() => kind,
        stem if stem.ends_with("secret") => "Secret",
        stem if stem.ends_with("configmap") => "ConfigMap",
        _ => return None,
    };
    if value["optional"] == Value::Bool(true) {
        return None;
    }
    let plain = ObjectId::of(kind, value["namespace"].as_str().unwrap_or(&object.id.namespace), name);
    let of_version = value["apiVersion"].as_str().map(|it| resources::split_api_version(it).0);
    let stated = value["group"].as_str().or(value["apiGroup"].as_str()).or(of_version);
    let groups = [stated.unwrap_or(&plain.group), &object.id.group];
    let mut candidates = groups.into_iter().flat_map(|group| {
        [plain.namespace.clone(), Default::default()].map(|namespace| ObjectId {
            group: group.into(),
            namespace,
            ..plain.clone()
        })
    });
    let is_made_by_another =
        |id: &ObjectId| cluster.issuance(id).is_some_and(|it| it.request.as_ref() != Some(&object.id));
    candidates.find(|id| *id != object.id && (cluster.applied.contains_key(id) || is_made_by_another(id)))
}

/// A Namespace that is used and not declared is taken to be there, unless an operator of the input may be what makes it.
pub(in crate::derive) fn namespace_makers(cluster: &Cluster) -> Vec<Claim> {
    let settings = &cluster.settings;
    if !settings.has_waiting_installer() || cluster.observed.is_some() {
        return Vec::new();
    }
    let is_there = |object: &Object| {
        let name = &object.id.namespace;
        let mut platforms = cluster.possible_platforms();
        ["", "default", &object.default_namespace].contains(&name.as_str())
            || name.starts_with("kube-")
            || cluster.knows_labels_of(name)
            || platforms.any(|platform| platform.namespaces.contains_key(name))
    };
    let mut used: IndexMap<&str, &Object> = IndexMap::new();
    for object in cluster.applied.values().filter(|object| !object.is_from_server() && !is_there(object)) {
        used.entry(&object.id.namespace).or_insert(object);
    }
    if used.is_empty() {
        return Vec::new();
    }
    let rights = Rights::new(cluster);
    let makers: Vec<WorkloadId> =
        lasting(cluster).filter(|id| rights.creates_namespaces(&cluster[*id])).collect();
    let claim = |(name, user): (&str, &Object)| {
        // An operator does not make the Namespace that it runs in.
        if makers.iter().any(|id| cluster[*id].object.id.namespace == name) {
            return None;
        }
        let basis = guessed(Guess::NamespaceMaker { workload: *makers.first()?, namespace: name.into() });
        let what = What::IsReadyWith(Requisite::Workload(makers[..].into()));
        Some(Claim {
            about: About::Object(ObjectId::namespace(name)),
            what,
            site: Some(name_of(user)),
            basis,
        })
    };
    used.into_iter().filter_map(claim).collect()
}
