//! What a whole pod requests and is limited to, as the scheduler, quotas and LimitRanges count it.
//!
//! <https://github.com/kubernetes/component-helpers/blob/master/resource/helpers.go>

use std::collections::BTreeMap;

use super::Quantity;
use crate::value::{Text, Value};

/// Amounts by the name of their resource.
pub type Amounts = BTreeMap<Text, Quantity>;

/// Reads a list of resources, such as a container's `requests` or a Node's `allocatable`.
pub fn amounts(list: &Value) -> Amounts {
    list.entries().iter().filter_map(|(name, amount)| Some((name.clone(), Quantity::read(amount)?))).collect()
}

/// What the pod with this `spec` requests, with its runtime's overhead.
pub fn pod_requests(spec: &Value) -> Amounts {
    let mut requests = without_overhead(spec, "requests");
    add(&mut requests, &amounts(&spec["overhead"]));
    requests
}

/// What it is limited to. Overhead raises a limit, but sets none where there was none.
pub fn pod_limits(spec: &Value) -> Amounts {
    let mut limits = without_overhead(spec, "limits");
    for (name, overhead) in amounts(&spec["overhead"]) {
        if let Some(limit) = limits.get_mut(&name).filter(|it| !it.is_zero()) {
            *limit += overhead;
        }
    }
    limits
}

/// A pod's `requests` or `limits`: those that it states as a whole, and else those of its containers.
pub(crate) fn without_overhead(spec: &Value, side: &str) -> Amounts {
    let mut total = of_containers(spec, side);
    total.extend(amounts(&spec["resources"][side]).into_iter().filter(|(name, _)| is_for_whole_pods(name)));
    total
}

/// The most that a pod's containers take at one time. An init container runs beside the sidecars listed before it.
pub(crate) fn of_containers(spec: &Value, side: &str) -> Amounts {
    let (mut running, mut peaks) = (Amounts::new(), Vec::new());
    for container in spec["initContainers"].items() {
        let mut own = amounts(&container["resources"][side]);
        if container["restartPolicy"].str() == "Always" {
            add(&mut running, &own);
        } else {
            add(&mut own, &running);
            peaks.push(own);
        }
    }
    for container in spec["containers"].items() {
        add(&mut running, &amounts(&container["resources"][side]));
    }
    for (name, peak) in peaks.into_iter().flatten() {
        let most = running.entry(name).or_default();
        *most = peak.max(*most);
    }
    running
}

/// Whether a pod's own `resources` may name this one.
pub(crate) fn is_for_whole_pods(resource: &str) -> bool {
    matches!(resource, "cpu" | "memory") || is_huge_pages(resource)
}

pub(crate) fn is_huge_pages(resource: &str) -> bool {
    resource.starts_with("hugepages-")
}

/// Whether a resource is a vendor's, such as `nvidia.com/gpu`.
pub(crate) fn is_extended(resource: &str) -> bool {
    resource.split_once('/').is_some_and(|(domain, _)| !domain.ends_with("kubernetes.io"))
}

/// Whether a pod has requests or limits as a whole.
pub(crate) fn states_own_resources(spec: &Value) -> bool {
    ["requests", "limits"].iter().any(|side| !spec["resources"][*side].entries().is_empty())
}

fn add(total: &mut Amounts, more: &Amounts) {
    for (name, amount) in more {
        *total.entry(name.clone()).or_default() += *amount;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{list, map};

    fn container(cpu: &str) -> Value {
        map! { "resources" => map! { "requests" => map! { "cpu" => cpu }, "limits" => map! { "cpu" => cpu } } }
    }

    #[test]
    fn a_pod_takes_the_most_that_runs_at_one_time() {
        let sidecar = || container("1").with("restartPolicy", "Always");
        let pod = map! { "containers" => list![container("1"), container("500m")] };
        let cases = [
            ("containers", pod.clone(), "1500m"),
            ("a small init container", pod.with("initContainers", list![container("1")]), "1500m"),
            ("a large one", pod.with("initContainers", list![container("3")]), "3"),
            ("a sidecar", pod.with("initContainers", list![sidecar()]), "2500m"),
            ("before a sidecar", pod.with("initContainers", list![container("3"), sidecar()]), "3"),
            ("after a sidecar", pod.with("initContainers", list![sidecar(), container("3")]), "4"),
            ("the pod's own", pod.merged(&container("8")), "8"),
            ("overhead", pod.with("overhead", map! { "cpu" => "250m" }), "1750m"),
        ];
        for (name, spec, expected) in cases {
            assert_eq!(pod_requests(&spec)["cpu"].to_string(), expected, "{name}");
            assert_eq!(pod_limits(&spec), pod_requests(&spec), "{name}");
        }
    }

    #[test]
    fn overhead_sets_no_limit() {
        let spec = map! { "containers" => list![container("1")], "overhead" => map! { "memory" => "1Mi" } };
        assert_eq!(pod_requests(&spec)["memory"].to_string(), "1Mi");
        assert_eq!(pod_limits(&spec).get("memory"), None);
    }
}
