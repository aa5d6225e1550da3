//! Pods whose PriorityClass or RuntimeClass is missing, or says something else than they do.

use super::{Refused, quota};
use crate::cluster::{Cluster, Refusal, Workload};
use crate::model::{ObjectId, amounts};
use crate::value::{Path, Value};

/// <https://kubernetes.io/docs/concepts/policy/resource-quotas/#limit-priority-class-consumption-by-default>
pub(super) fn priority(cluster: &Cluster, workload: &Workload) -> Option<Refused> {
    let class = workload.pod_spec()["priorityClassName"].str();
    let is_elsewhere = workload.object.id.namespace != "kube-system";
    let is_limited = cluster.settings.platform.as_ref().is_some_and(|it| it.limits_critical_pods);
    let has_all_quotas = cluster.observed.as_ref().is_none_or(|it| it.has_machinery && cluster.is_whole());
    let refusal = match class {
        "system-node-critical" | "system-cluster-critical" => match is_elsewhere {
            true if cluster.version.0 < 17 => Refusal::CriticalElsewhere(class.into()),
            true if is_limited && has_all_quotas && !quota::has_one_for_class(cluster, workload) => {
                Refusal::CriticalWithoutQuota(class.into())
            }
            _ => return other_priority(cluster, workload),
        },
        _ if is_second_default(cluster, class) => Refusal::SecondDefaultClass(class.into()),
        _ if class.is_empty() || cluster.objects.contains_key(&ObjectId::of("PriorityClass", "", class)) => {
            return other_priority(cluster, workload);
        }
        _ if is_of_a_platform(cluster, class) || is_partly_seen(cluster) => return None,
        _ => Refusal::NoPriorityClass(class.into()),
    };
    Some((Path::of("spec.priorityClassName"), refusal))
}

/// In the worst order, another comes first.
fn is_second_default(cluster: &Cluster, class: &str) -> bool {
    let defaults = &cluster.default_priority_classes;
    defaults.len() > 1 && defaults.iter().any(|it| it.id.name == class && !it.is_from_server())
}

fn is_of_a_platform(cluster: &Cluster, class: &str) -> bool {
    cluster.possible_platforms().any(|platform| platform.priority_classes.iter().any(|it| it == class))
}

fn is_partly_seen(cluster: &Cluster) -> bool {
    cluster.observed.is_some() && !cluster.is_whole()
}

/// What a pod's maker asks for. A Pod from a server holds what its classes once gave it, and so tells nothing of that.
fn as_asked_for(workload: &Workload) -> &Value {
    let is_admitted = workload.object.id.kind == "Pod" && workload.object.is_from_server();
    if is_admitted { &Value::Null } else { &workload.template.body["spec"] }
}

/// A pod may repeat what its class gives it, or what a pod with no class gets, but may not ask for anything else.
fn other_priority(cluster: &Cluster, workload: &Workload) -> Option<Refused> {
    let (asked, given) = (as_asked_for(workload), workload.pod_spec());
    let differs =
        |field: &str, usual: Value| !asked[field].is_null() && asked[field] != given[field].or(usual);
    let field = if differs("priority", 0.into()) {
        "priority"
    } else if cluster.version.0 >= 19 && differs("preemptionPolicy", "PreemptLowerPriority".into()) {
        "preemptionPolicy"
    } else {
        return None;
    };
    Some(contradiction(field, "PriorityClass"))
}

/// <https://kubernetes.io/docs/concepts/containers/runtime-class/>
pub(super) fn runtime(cluster: &Cluster, workload: &Workload) -> Option<Refused> {
    let (asked, name) = (as_asked_for(workload), workload.pod_spec()["runtimeClassName"].str());
    let class = match cluster.runtime_class_of(workload.pod_spec()) {
        Some(class) => &class.body,
        None if name.is_empty() => &Value::Null,
        None if is_partly_seen(cluster) => return None,
        None => return Some((Path::of("spec.runtimeClassName"), Refusal::NoRuntimeClass(name.into()))),
    };
    let overhead = amounts(&asked["overhead"]);
    if cluster.version.0 >= 18 && !overhead.is_empty() && overhead != amounts(&class["overhead"]["podFixed"])
    {
        return Some(contradiction("overhead", "RuntimeClass"));
    }
    let mut demanded = class["scheduling"]["nodeSelector"].entries().iter();
    let is_contradicted =
        demanded.any(|(key, value)| asked["nodeSelector"].get(key).is_some_and(|it| it != value));
    is_contradicted.then(|| contradiction("nodeSelector", "RuntimeClass"))
}

fn contradiction(field: &'static str, kind: &'static str) -> Refused {
    (Path::of("spec").key(field), Refusal::Contradicts { field, kind })
}
