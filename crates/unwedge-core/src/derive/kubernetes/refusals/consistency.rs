//! Pods whose requests and limits no longer agree once they have their defaults.
//!
//! A workload's template is validated without those, so its controller is the first to be refused. For example, a
//! container requests 1Gi and states no limit, and a LimitRange gives it one of 512Mi.

use super::Refused;
use crate::cluster::{Cluster, Refusal, Workload};
use crate::model::amounts::{is_extended, is_huge_pages, of_containers};
use crate::model::{Container, amounts};
use crate::value::{Path, Text, Value};

pub(super) fn refusal(cluster: &Cluster, workload: &Workload) -> Option<Refused> {
    let (field, resource) = at_odds(workload.pod_spec())?;
    let ranges = cluster.limit_ranges(&workload.object.id.namespace);
    let is_at_odds_under =
        |count: &usize| at_odds(&cluster.pod_spec_under(workload, &ranges[..*count])).is_some();
    let last_needed = (0..=ranges.len()).find(is_at_odds_under).and_then(|count| ranges[..count].last());
    Some((field, Refusal::Inconsistent { range: last_needed.map(|range| range.id.clone()), resource }))
}

fn at_odds(spec: &Value) -> Option<(Path, Text)> {
    let by_container = |container: Container<'_>| {
        Some((container.path().key("resources"), beyond_own_limit(container.body)?))
    };
    Container::all_in(spec).find_map(by_container).or_else(|| {
        Some((Path::of("spec.resources"), beyond_own_limit(spec).or_else(|| beyond_whole_pod(spec))?))
    })
}

/// Huge pages and extended resources are never overcommitted, so their request has to equal their limit.
fn beyond_own_limit(owner: &Value) -> Option<Text> {
    let limits = &owner["resources"]["limits"];
    let known = amounts(limits);
    amounts(&owner["resources"]["requests"]).into_iter().find_map(|(name, request)| {
        let is_exact = is_huge_pages(&name) || is_extended(&name);
        let is_at_odds = match known.get(&name) {
            Some(limit) => request > *limit || (is_exact && request != *limit),
            None => is_exact && limits[&name].is_null(),
        };
        is_at_odds.then_some(name)
    })
}

/// The containers have to stay within what the pod states as a whole.
fn beyond_whole_pod(spec: &Value) -> Option<Text> {
    let [requests, limits] = ["requests", "limits"].map(|side| amounts(&spec["resources"][side]));
    let requested = of_containers(spec, "requests").into_iter();
    let each_limit = spec["containers"].items().iter().flat_map(|it| amounts(&it["resources"]["limits"]));
    let pages = of_containers(spec, "limits").into_iter().filter(|(name, _)| is_huge_pages(name));
    let mut bounded =
        requested.map(|it| (it, &requests)).chain(each_limit.chain(pages).map(|it| (it, &limits)));
    bounded.find_map(|((name, amount), whole)| (amount > *whole.get(&name)?).then_some(name))
}
