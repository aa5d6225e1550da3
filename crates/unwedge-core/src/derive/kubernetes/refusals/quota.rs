//! ResourceQuotas and LimitRanges that refuse a pod even in an empty namespace.
//!
//! <https://kubernetes.io/docs/concepts/policy/resource-quotas/>

use crate::cluster::{Cluster, Refusal, Workload};
use crate::model::{Container, Object, Quantity, pod_limits, pod_requests};
use crate::value::{Path, Value};

/// The names under which a quota counts each request and limit that a pod then has to state.
const COMPUTE: [(&str, &str, &str); 6] = [
    ("cpu", "requests", "cpu"),
    ("memory", "requests", "memory"),
    ("requests.cpu", "requests", "cpu"),
    ("requests.memory", "requests", "memory"),
    ("limits.cpu", "limits", "cpu"),
    ("limits.memory", "limits", "memory"),
];

pub(super) fn has_one_for_class(cluster: &Cluster, workload: &Workload) -> bool {
    let is_by_class = |quota: &Object| scopes(quota).any(|(name, _)| name == "PriorityClass");
    cluster
        .quotas(&workload.object.id.namespace)
        .iter()
        .any(|quota| is_by_class(quota) && covers(quota, workload))
}

pub(super) fn refusal(cluster: &Cluster, workload: &Workload) -> Option<(Path, Refusal)> {
    cluster.quotas(&workload.object.id.namespace).iter().filter(|quota| covers(quota, workload)).find_map(
        |quota| {
            let (id, hard) = (|| quota.id.clone(), &quota.body["spec"]["hard"]);
            if let Some(name) = ["pods", "count/pods"]
                .into_iter()
                .find(|name| Quantity::read(&hard[*name]) == Some(Quantity::ZERO))
            {
                return Some((Path::of("spec"), Refusal::Exceeded { quota: id(), resource: name.into() }));
            }
            COMPUTE.into_iter().find_map(|(name, side, resource)| {
                let most = Quantity::read(&hard[name])?;
                let spec = workload.pod_spec();
                let is_silent = |it: &Container<'_>| it.body["resources"][side][resource].is_null();
                if let Some(container) = Container::all_in(spec).find(is_silent)
                    && spec["resources"].is_null()
                {
                    let field = container.path().key("resources");
                    return Some((field, Refusal::Unstated { quota: id(), resource: name.into() }));
                }
                let total = if side == "limits" { pod_limits(spec) } else { pod_requests(spec) };
                let field = Path::of("spec.containers").index(0).key("resources");
                (*total.get(resource)? > most)
                    .then(|| (field, Refusal::Exceeded { quota: id(), resource: name.into() }))
            })
        },
    )
}

/// <https://kubernetes.io/docs/concepts/policy/limit-range/>
pub(super) fn out_of_range(cluster: &Cluster, workload: &Workload) -> Option<(Path, Refusal)> {
    let ranges = cluster.limit_ranges(&workload.object.id.namespace).iter();
    let limits =
        ranges.flat_map(|range| range.body["spec"]["limits"].items().iter().map(move |it| (range, it)));
    limits.filter(|(_, limit)| limit["type"].str() == "Container").find_map(|(range, limit)| {
        workload.template.all_containers().find_map(|container| {
            let is_outside = |(_, side, resource): &(&str, &str, &str)| {
                let stated = Quantity::read(&container.body["resources"][*side][*resource]);
                let beside = |bound: &str| stated.zip(Quantity::read(&limit[bound][*resource]));
                beside("max").is_some_and(|(own, max)| own > max)
                    || beside("min").is_some_and(|(own, min)| own < min)
            };
            let (name, ..) = COMPUTE.into_iter().rev().find(is_outside)?;
            Some((
                container.path().key("resources"),
                Refusal::OutOfRange { range: range.id.clone(), resource: name.into() },
            ))
        })
    })
}

/// Each scope of a quota, with its term if it has one.
fn scopes(quota: &Object) -> impl Iterator<Item = (&str, &Value)> {
    let spec = &quota.body["spec"];
    let terms =
        spec["scopeSelector"]["matchExpressions"].items().iter().map(|term| (term["scopeName"].str(), term));
    spec["scopes"].items().iter().map(|name| (name.str(), &Value::Null)).chain(terms)
}

fn covers(quota: &Object, workload: &Workload) -> bool {
    let spec = workload.pod_spec();
    let (class, has_deadline) = (&spec["priorityClassName"], !spec["activeDeadlineSeconds"].is_null());
    let is_best_effort = || ["cpu", "memory"].iter().all(|it| !pod_requests(spec).contains_key(*it));
    scopes(quota).all(|(name, term)| match (name, term["operator"].str()) {
        ("PriorityClass", "In") => term["values"].items().contains(class),
        ("PriorityClass", "NotIn") => !term["values"].items().contains(class),
        ("PriorityClass", "DoesNotExist") => class.is_null(),
        ("PriorityClass", _) => !class.is_null(),
        ("Terminating", _) => has_deadline,
        ("NotTerminating", _) => !has_deadline,
        ("BestEffort", _) => is_best_effort(),
        ("NotBestEffort", _) => !is_best_effort(),
        _ => false,
    })
}
