//! ResourceQuotas and LimitRanges that refuse a pod even in an empty namespace.
//!
//! <https://kubernetes.io/docs/concepts/policy/resource-quotas/>

use crate::cluster::{Cluster, Refusal, Workload};
use crate::model::{Container, Object};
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

fn local<'a>(
    cluster: &'a Cluster,
    workload: &'a Workload,
    kind: &str,
) -> impl Iterator<Item = &'a Object> + use<'a> {
    cluster.of_kind("", kind).map(|it| &**it).filter(|it| it.id.namespace == workload.object.id.namespace)
}

pub(super) fn has_one_for_class(cluster: &Cluster, workload: &Workload) -> bool {
    let is_by_class = |quota: &Object| scopes(quota).any(|(name, _)| name == "PriorityClass");
    local(cluster, workload, "ResourceQuota")
        .any(|quota| is_by_class(quota) && covers(cluster, quota, workload))
}

pub(super) fn refusal(cluster: &Cluster, workload: &Workload) -> Option<(Path, Refusal)> {
    local(cluster, workload, "ResourceQuota").filter(|quota| covers(cluster, quota, workload)).find_map(
        |quota| {
            let (id, hard) = (|| quota.id.clone(), &quota.body["spec"]["hard"]);
            if let Some(name) =
                ["pods", "count/pods"].into_iter().find(|name| quantity(&hard[*name]) == Some(0.0))
            {
                return Some((Path::of("spec"), Refusal::Exceeded { quota: id(), resource: name.into() }));
            }
            COMPUTE.into_iter().find_map(|(name, side, resource)| {
                let most = quantity(&hard[name])?;
                let of_pod = quantity(&workload.template.body["spec"]["resources"][side][resource]);
                let amounts = workload
                    .template
                    .all_containers()
                    .map(|it| (it, of_pod.map(|_| 0.0).or(amount(cluster, workload, it, side, resource))));
                let mut total = of_pod.unwrap_or_default();
                for (container, amount) in amounts {
                    let field = container.path().key("resources");
                    let Some(amount) = amount else {
                        return Some((field, Refusal::Unstated { quota: id(), resource: name.into() }));
                    };
                    total += if container.runs_first() { 0.0 } else { amount };
                    if total.max(amount) > most * (1.0 + 1e-9) {
                        return Some((field, Refusal::Exceeded { quota: id(), resource: name.into() }));
                    }
                }
                None
            })
        },
    )
}

/// <https://kubernetes.io/docs/concepts/policy/limit-range/>
pub(super) fn out_of_range(cluster: &Cluster, workload: &Workload) -> Option<(Path, Refusal)> {
    let ranges = local(cluster, workload, "LimitRange");
    let limits =
        ranges.flat_map(|range| range.body["spec"]["limits"].items().iter().map(move |it| (range, it)));
    limits.filter(|(_, limit)| limit["type"].str() == "Container").find_map(|(range, limit)| {
        workload.template.all_containers().find_map(|container| {
            let is_outside = |(_, side, resource): &(&str, &str, &str)| {
                let stated = quantity(&container.body["resources"][*side][*resource]);
                let passes = |bound: &str, sign: f64| {
                    stated
                        .zip(quantity(&limit[bound][*resource]))
                        .is_some_and(|(own, bound)| (own - bound) * sign > bound * 1e-9)
                };
                passes("max", 1.0) || passes("min", -1.0)
            };
            let (name, ..) = COMPUTE.into_iter().rev().find(is_outside)?;
            Some((
                container.path().key("resources"),
                Refusal::OutOfRange { range: range.id.clone(), resource: name.into() },
            ))
        })
    })
}

/// A container's request or limit, after the server's defaults and those of LimitRanges.
fn amount(
    cluster: &Cluster,
    workload: &Workload,
    container: Container<'_>,
    side: &str,
    resource: &str,
) -> Option<f64> {
    let own = &container.body["resources"];
    let ranges = || local(cluster, workload, "LimitRange").flat_map(|it| it.body["spec"]["limits"].items());
    let by_range = |field: &str| {
        ranges().filter(|it| it["type"].str() == "Container").find_map(|it| quantity(&it[field][resource]))
    };
    let limit = || quantity(&own["limits"][resource]);
    let default_limit = || by_range("default").or_else(|| by_range("max"));
    match side {
        "limits" => limit().or_else(default_limit),
        _ => quantity(&own[side][resource])
            .or_else(limit)
            .or_else(|| by_range("defaultRequest"))
            .or_else(default_limit)
            .or_else(|| by_range("min")),
    }
}

/// Each scope of a quota, with its term if it has one.
fn scopes(quota: &Object) -> impl Iterator<Item = (&str, &Value)> {
    let spec = &quota.body["spec"];
    let terms =
        spec["scopeSelector"]["matchExpressions"].items().iter().map(|term| (term["scopeName"].str(), term));
    spec["scopes"].items().iter().map(|name| (name.str(), &Value::Null)).chain(terms)
}

fn covers(cluster: &Cluster, quota: &Object, workload: &Workload) -> bool {
    let spec = &workload.template.body["spec"];
    let (class, has_deadline) = (&spec["priorityClassName"], !spec["activeDeadlineSeconds"].is_null());
    let is_best_effort = || {
        let states = |it| {
            ["cpu", "memory"]
                .iter()
                .any(|resource| amount(cluster, workload, it, "requests", resource).is_some())
        };
        !workload.template.all_containers().any(states)
    };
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

/// <https://kubernetes.io/docs/reference/kubernetes-api/common-definitions/quantity/>
fn quantity(value: &Value) -> Option<f64> {
    let text = match value {
        Value::Int(number) => return Some(*number as f64),
        Value::Float(number) => return Some(*number),
        other => other.as_str()?,
    };
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let power = |letter: &str| Some("KMGTPE".find(&letter.to_uppercase())? as i32 + 1);
    let factor = match &text[number.len()..] {
        "" => 1.0,
        "m" => 1e-3,
        suffix => match suffix.strip_suffix('i') {
            Some(letter) => 1024_f64.powi(power(letter)?),
            None => 1000_f64.powi(power(suffix)?),
        },
    };
    Some(number.parse::<f64>().ok()? * factor)
}
