//! Which pods and claims a ResourceQuota covers, and what it charges for each.
//!
//! <https://kubernetes.io/docs/concepts/policy/resource-quotas/>

use super::amounts::{Amounts, amounts, is_extended, is_huge_pages, states_own_resources};
use super::{Container, Object, Quantity, pod_limits, pod_requests};
use crate::value::{Value, text};

/// The resources of which a quota can count limits too.
const BASIC: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

/// The most that a quota allows of each thing that it counts.
pub(crate) fn hard(quota: &Object) -> Amounts {
    amounts(&quota.body["spec"]["hard"])
}

/// What a pod is charged, under each name that a quota can give it.
pub(crate) fn pod_charges(spec: &Value) -> Amounts {
    let mut charges = Amounts::from(["pods", "count/pods"].map(|name| (name.into(), Quantity::whole(1))));
    for (resource, amount) in pod_requests(spec) {
        let has_short_name = BASIC.contains(&resource.as_str()) || is_huge_pages(&resource);
        if has_short_name || is_extended(&resource) {
            charges.insert(text!("requests.{resource}"), amount);
        }
        if has_short_name {
            charges.insert(resource, amount);
        }
    }
    let limits = pod_limits(spec).into_iter().filter(|(resource, _)| BASIC.contains(&resource.as_str()));
    charges.extend(limits.map(|(resource, amount)| (text!("limits.{resource}"), amount)));
    charges
}

/// What a claim with this `spec` is charged, in all and for its StorageClass.
pub(crate) fn claim_charges(spec: &Value, class: &str) -> Amounts {
    let size = Quantity::read(&spec["resources"]["requests"]["storage"]).unwrap_or_default();
    let mut charges = Amounts::from([("count/persistentvolumeclaims".into(), Quantity::whole(1))]);
    for (name, amount) in [("persistentvolumeclaims", Quantity::whole(1)), ("requests.storage", size)] {
        charges.insert(name.into(), amount);
        charges.insert(text!("{class}.storageclass.storage.k8s.io/{name}"), amount);
    }
    charges
}

/// Whether the pod with this `spec` is within all scopes of `quota`.
pub(crate) fn covers_pod(quota: &Object, spec: &Value) -> bool {
    let has_deadline = !spec["activeDeadlineSeconds"].is_null();
    scopes(quota).all(|(name, term)| match name {
        "PriorityClass" => allows(term, &spec["priorityClassName"]),
        "Terminating" => has_deadline,
        "NotTerminating" => !has_deadline,
        "BestEffort" => is_best_effort(spec),
        "NotBestEffort" => !is_best_effort(spec),
        "CrossNamespacePodAffinity" => looks_at_other_namespaces(spec),
        _ => false,
    })
}

/// The same for a claim.
pub(crate) fn covers_claim(quota: &Object, spec: &Value) -> bool {
    scopes(quota).all(|(name, term)| {
        name == "VolumeAttributesClass" && allows(term, &spec["volumeAttributesClassName"])
    })
}

/// Each scope of a quota, with its term if it has one.
pub(crate) fn scopes(quota: &Object) -> impl Iterator<Item = (&str, &Value)> {
    let spec = &quota.body["spec"];
    let terms =
        spec["scopeSelector"]["matchExpressions"].items().iter().map(|term| (term["scopeName"].str(), term));
    spec["scopes"].items().iter().map(|name| (name.str(), &Value::Null)).chain(terms)
}

/// A scope with no term asks for any class.
fn allows(term: &Value, class: &Value) -> bool {
    match term["operator"].str() {
        "In" => term["values"].items().contains(class),
        "NotIn" => !term["values"].items().contains(class),
        "DoesNotExist" => class.str().is_empty(),
        _ => !class.str().is_empty(),
    }
}

/// <https://kubernetes.io/docs/concepts/workloads/pods/pod-qos/#besteffort>
fn is_best_effort(spec: &Value) -> bool {
    let takes_nothing = |owner: &Value| {
        let lists = ["requests", "limits"].map(|side| &owner["resources"][side]);
        let mut stated = lists.into_iter().flat_map(|list| [&list["cpu"], &list["memory"]]);
        stated.all(|amount| amount.is_null() || Quantity::read(amount) == Some(Quantity::ZERO))
    };
    if states_own_resources(spec) {
        return takes_nothing(spec);
    }
    Container::all_in(spec).all(|container| takes_nothing(container.body))
}

/// A term counts as soon as it has either field, even if that names only the pod's own namespace.
fn looks_at_other_namespaces(spec: &Value) -> bool {
    ["podAffinity", "podAntiAffinity"].into_iter().any(|kind| {
        let rules = &spec["affinity"][kind];
        let required = rules["requiredDuringSchedulingIgnoredDuringExecution"].items().iter();
        let preferred = rules["preferredDuringSchedulingIgnoredDuringExecution"].items().iter();
        let mut terms = required.chain(preferred.map(|weighted| &weighted["podAffinityTerm"]));
        terms.any(|term| !term["namespaces"].items().is_empty() || !term["namespaceSelector"].is_null())
    })
}
