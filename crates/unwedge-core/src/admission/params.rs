//! The objects that a policy gets as its parameter.

use super::Request;
use crate::cluster::{BoundPolicy, Cluster};
use crate::model::{ObjectId, ParamRef, Truth, resources};
use crate::value::{Text, Value, text};

/// The one object without which a binding refuses `request`.
pub(crate) fn required_param(cluster: &Cluster, bound: &BoundPolicy, request: &Request) -> Option<ObjectId> {
    let param_kind = bound.policy.param_kind.as_ref()?;
    let reference = bound.binding.param_ref.as_ref().filter(|it| !it.optional && !it.name.is_empty())?;
    let namespace = namespace_of(cluster, param_kind, reference, request).ok()?;
    let (group, kind) = param_kind.clone();
    bound.policy.fails_closed.then(|| ObjectId { kind, namespace, name: reference.name.clone(), group })
}

/// The objects of a group and kind that `reference` picks for `request`, or why they cannot be looked for.
pub(crate) fn params(
    cluster: &Cluster,
    param_kind: &(Text, Text),
    reference: &ParamRef,
    request: &Request,
) -> Result<Vec<Value>, Text> {
    let namespace = namespace_of(cluster, param_kind, reference, request)?;
    let (group, kind) = param_kind.clone();
    if !reference.name.is_empty() {
        let id = ObjectId { kind, namespace, name: reference.name.clone(), group };
        return Ok(cluster
            .object_of_any_version(&id)
            .map(|object| object.body.clone())
            .into_iter()
            .collect());
    }
    let local = cluster.of_kind(&group, &kind).filter(|object| object.id.namespace == namespace);
    let selected = local.filter(|object| reference.selector.matches(object.labels()) == Truth::Yes);
    Ok(selected.map(|object| object.body.clone()).collect())
}

fn namespace_of(
    cluster: &Cluster,
    (group, kind): &(Text, Text),
    reference: &ParamRef,
    request: &Request,
) -> Result<Text, Text> {
    match is_namespaced(cluster, group, kind) {
        // https://github.com/kubernetes/apiserver/blob/v0.34.0/pkg/admission/plugin/policy/generic/policy_dispatcher.go
        Some(false) if !reference.namespace.is_empty() => {
            Err(text!("its paramRef names a namespace, and a {kind} lives in none"))
        }
        Some(false) | None => Ok(Text::default()),
        Some(true) if !reference.namespace.is_empty() => Ok(reference.namespace.clone()),
        Some(true) if !request.namespace.is_empty() => Ok(request.namespace.clone()),
        Some(true) => Err("its paramRef names no namespace, and the request has none".into()),
    }
}

/// None if nothing shows that the kind exists.
pub(super) fn is_namespaced(cluster: &Cluster, group: &str, kind: &str) -> Option<bool> {
    let built_in = resources::built_in(group, kind).map(|resource| resource.namespaced);
    let defined = || cluster.crd(group, kind).map(|crd| crd.namespaced);
    built_in
        .or_else(defined)
        .or_else(|| cluster.of_kind(group, kind).next().map(|it| !it.id.namespace.is_empty()))
}
