//! What a custom resource takes until it is ready: the objects that it names, its operator, and what that makes of it.

use rustc_hash::FxHashSet;

use super::requests::{basis_of, with_operators};
use crate::cluster::{Basis, Cluster, Need, Requisite};
use crate::derive::claim::{Claim, What};
use crate::model::{Object, ObjectId, Origin, resources};
use crate::profile::health::{self, Reference};
use crate::value::{Path, Value};

fn basis() -> Basis {
    Basis::Profile(health::NAME.into())
}

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let (mut claims, mut reconciled) = (Vec::new(), FxHashSet::default());
    for object in cluster.awaitable().filter(|it| !resources::is_built_in_group(&it.id.group)) {
        for reference in references_of(&object.id) {
            for (field, named) in at(&object.body, &Path::default(), &reference.field) {
                let requisite = requisite(cluster, object, reference, named);
                claims.extend(requisite.map(|it| Claim::of_readiness(object, field, it, basis())));
            }
        }
        if health::is_reconciled(&object.id.group, &object.id.kind) {
            reconciled.insert(&object.id);
        }
    }
    let mut add = |asking: &ObjectId, requisite, basis| {
        if reconciled.contains(asking) {
            claims.push(Claim::of_readiness(&cluster.applied[asking], Path::of("kind"), requisite, basis));
        }
    };
    for (request, operator) in with_operators(cluster) {
        if let Some(operator) = operator {
            add(&request.object.id, Requisite::Controller([operator].into()), basis_of(request));
        }
        // One that is for many namespaces may be ready while some of them are not there.
        for secret in request.secrets.iter().filter(|_| request.namespaces.is_none()) {
            let secret = ObjectId::of("Secret", &request.object.id.namespace, &secret.name);
            add(&request.object.id, Requisite::Made(secret), basis_of(request));
        }
    }
    for (_, workload) in cluster.workloads().filter(|(_, it)| it.pods > 0) {
        if let Origin::Program { request: Some(asking), profile, .. } = &workload.object.origin {
            add(asking, Requisite::Made(workload.object.id.clone()), Basis::Profile(profile.clone()));
        }
    }
    claims
}

/// The fields by which objects of this kind are known to name others.
pub(in crate::derive) fn references_of(id: &ObjectId) -> impl Iterator<Item = &'static Reference> {
    health::facts().references.iter().filter(|it| it.group == id.group && it.kinds.contains(&id.kind))
}

/// The values that `keys` lead to from `value`, through every item of a list on the way.
fn at<'a>(value: &'a Value, path: &Path, keys: &str) -> Vec<(Path, &'a Value)> {
    match value {
        Value::Null => Vec::new(),
        Value::List(items) => {
            items.iter().enumerate().flat_map(|(n, it)| at(it, &path.index(n), keys)).collect()
        }
        _ if keys.is_empty() => vec![(path.clone(), value)],
        _ => {
            let (key, rest) = keys.split_once('.').unwrap_or((keys, ""));
            at(&value[key], &path.key(key), rest)
        }
    }
}

fn requisite(cluster: &Cluster, object: &Object, reference: &Reference, named: &Value) -> Option<Requisite> {
    let (group, kind) = reference.to.split_once('/')?;
    let kind = named["kind"].as_str().filter(|it| !it.is_empty()).unwrap_or(kind);
    let of_version = named["apiVersion"].as_str().map(|it| resources::split_api_version(it).0);
    let group = match named["group"].as_str().or(of_version) {
        Some("core") => "",
        Some("") | None => group,
        Some(own) => own,
    };
    let id = |namespace: &str| {
        let name = named.as_str().or(named["name"].as_str()).filter(|it| !it.is_empty())?;
        Some(ObjectId {
            group: group.into(),
            kind: kind.into(),
            namespace: namespace.into(),
            name: name.into(),
        })
    };
    let (local, global) = (id(named["namespace"].as_str().unwrap_or(&object.id.namespace))?, id("")?);
    let is_global =
        reference.cluster_wide.iter().any(|it| it == kind) || cluster.objects.contains_key(&global);
    // Without its definition, an object that has no namespace may have been given one.
    let is_namesake = |it: &&ObjectId| is_global && it.name == local.name;
    let target = match is_global {
        true => cluster.of_kind(group, kind).map(|it| &it.id).find(is_namesake).cloned().unwrap_or(global),
        false => local,
    };
    let has_to_be_ready = reference.ready.iter().any(|it| it == kind);
    Some(if has_to_be_ready { Requisite::ReadyObject(target) } else { Requisite::Object(target) })
}

/// The objects that inline CSI volumes name. A pod does not start before its volume is mounted.
pub(in crate::derive) fn of_volumes(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, workload) in cluster.workloads().filter(|(_, it)| !it.object.is_from_server()) {
        for (position, volume) in workload.template.body["spec"]["volumes"].items().iter().enumerate() {
            for attribute in &health::facts().volume_attributes {
                let name = volume["csi"]["volumeAttributes"][attribute.name.as_str()].as_str();
                let Some((name, (group, kind))) = name.zip(attribute.to.split_once('/')) else { continue };
                let named = ObjectId {
                    group: group.into(),
                    ..ObjectId::of(kind, &workload.object.id.namespace, name)
                };
                let field = Path::of("spec.volumes").index(position);
                claims.push(Claim::of_pod(cluster, id, &field, What::Needs(Need::Object(named)), basis()));
            }
        }
    }
    claims
}
