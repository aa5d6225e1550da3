//! Pods and claims that a LimitRange refuses.
//!
//! <https://kubernetes.io/docs/concepts/policy/limit-range/>

use super::Refused;
use crate::cluster::{Cluster, Refusal, Workload};
use crate::model::amounts::{of_containers, without_overhead};
use crate::model::{Amounts, Container, Object, ObjectId, amounts};
use crate::value::{Path, Text, Value, text};

pub(super) fn refusal(cluster: &Cluster, workload: &Workload) -> Option<Refused> {
    let spec = workload.pod_spec();
    cluster.limit_ranges(&workload.object.id.namespace).iter().find_map(|range| {
        let by_container = |container: Container<'_>| {
            let [requests, limits] =
                ["requests", "limits"].map(|it| amounts(&container.body["resources"][it]));
            let resource = items(range, "Container").find_map(|item| outside(item, &requests, &limits))?;
            Some((container.path().key("resources"), resource))
        };
        let by_pod = |item: &Value| {
            let [requests, limits] = ["requests", "limits"].map(|side| total(cluster, spec, side));
            Some((Path::of("spec"), text!("total {}", outside(item, &requests, &limits)?)))
        };
        let (field, resource) = Container::all_in(spec)
            .find_map(by_container)
            .or_else(|| items(range, "Pod").find_map(by_pod))?;
        Some((field, Refusal::OutOfRange { range: range.id.clone(), resource }))
    })
}

/// The LimitRange that refuses a claim with this `spec`, and for what. Only its request counts.
pub(super) fn refusing_claim(cluster: &Cluster, namespace: &str, spec: &Value) -> Option<(ObjectId, Text)> {
    let size = amounts(&spec["resources"]["requests"]);
    cluster.limit_ranges(namespace).iter().find_map(|range| {
        let resource = items(range, "PersistentVolumeClaim").find_map(|item| outside(item, &size, &size))?;
        Some((range.id.clone(), resource))
    })
}

fn items<'a>(range: &'a Object, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    range.body["spec"]["limits"].items().iter().filter(move |item| item["type"].str() == kind)
}

/// Before 1.27, containers add up to nothing unless each of them states the resource.
fn total(cluster: &Cluster, spec: &Value, side: &str) -> Amounts {
    let mut total = without_overhead(spec, side);
    if cluster.version.0 < 27 {
        let containers = spec["containers"].items();
        total.retain(|name, _| containers.iter().all(|it| !it["resources"][side][name].is_null()));
        for (name, amount) in of_containers(&spec.with("containers", Value::Null), side) {
            total.entry(name).or_insert(amount);
        }
    }
    total
}

/// What an item of a LimitRange objects to. A minimum calls for a request, a maximum for a limit, and a ratio for both.
fn outside(item: &Value, requests: &Amounts, limits: &Amounts) -> Option<Text> {
    for (name, least) in amounts(&item["min"]) {
        if requests.get(&name).is_none_or(|it| *it < least) {
            return Some(text!("requests.{name}"));
        }
        if limits.get(&name).is_some_and(|it| *it < least) {
            return Some(text!("limits.{name}"));
        }
    }
    for (name, most) in amounts(&item["max"]) {
        if requests.get(&name).is_some_and(|it| *it > most) {
            return Some(text!("requests.{name}"));
        }
        if limits.get(&name).is_none_or(|it| *it > most) {
            return Some(text!("limits.{name}"));
        }
    }
    amounts(&item["maxLimitRequestRatio"]).into_iter().find_map(|(name, ratio)| {
        let [request, limit] = [requests, limits].map(|it| it.get(&name).filter(|it| !it.is_zero()));
        let is_within =
            request.zip(limit).is_some_and(|(request, limit)| !limit.exceeds_multiple(ratio, *request));
        (!is_within).then(|| text!("ratio of limits.{name} to requests.{name}"))
    })
}
