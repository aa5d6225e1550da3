//! The requests and limits that a pod gets without stating them.

use std::sync::Arc;

use super::with_containers;
use crate::map;
use crate::model::Object;
use crate::model::amounts::{Amounts, is_for_whole_pods, is_huge_pages, of_containers, states_own_resources};
use crate::value::Value;

/// The server's own defaults come first. So a container that states only a limit requests that much, whatever
/// a LimitRange's `defaultRequest` says.
pub(super) fn with_defaults(spec: &Value, ranges: &[Arc<Object>]) -> Value {
    let mut spec = with_containers(spec, |it| filled(it, "requests", &it["resources"]["limits"]));
    spec = with_defaults_of_whole_pod(spec);
    for range in ranges {
        let defaults = container_defaults(range);
        for side in ["limits", "requests"] {
            spec = with_containers(&spec, |container| filled(container, side, &defaults[side]));
        }
    }
    // The server's defaults apply again whenever the stored pod is read.
    with_defaults_of_whole_pod(spec)
}

/// A container or pod with those of `defaults` that its `requests` or `limits` lack; none if they lack nothing.
fn filled(owner: &Value, side: &str, defaults: &Value) -> Option<Value> {
    let stated = &owner["resources"][side];
    if defaults.entries().iter().all(|(name, _)| stated.get(name).is_some()) {
        return None;
    }
    Some(owner.with("resources", owner["resources"].with(side, defaults.merged(stated))))
}

/// A pod that has limits as a whole requests what its containers do, or else as much as those limits.
fn with_defaults_of_whole_pod(spec: Value) -> Value {
    if !states_own_resources(&spec) {
        return spec;
    }
    let mut pages = of_containers(&spec, "limits");
    pages.retain(|name, _| is_huge_pages(name) && spec["resources"]["requests"].get(name).is_none());
    let spec = filled(&spec, "limits", &as_list(pages)).unwrap_or(spec);
    if spec["resources"]["limits"].entries().is_empty() {
        return spec;
    }
    let mut requests = of_containers(&spec, "requests");
    requests.retain(|name, _| is_for_whole_pods(name) && !is_huge_pages(name));
    filled(&spec, "requests", &spec["resources"]["limits"].merged(&as_list(requests))).unwrap_or(spec)
}

fn as_list(amounts: Amounts) -> Value {
    Value::map(amounts.into_iter().map(|(name, amount)| (name, amount.to_string().into())))
}

/// The default limit falls back on `max`. The default request falls back on that limit, and then on `min`.
fn container_defaults(range: &Object) -> Value {
    let mut items = range.body["spec"]["limits"].items().iter();
    let Some(item) = items.rfind(|item| item["type"].str() == "Container") else { return Value::Null };
    let limits = item["max"].merged(&item["default"]);
    map! { "requests" => item["min"].merged(&limits).merged(&item["defaultRequest"]), "limits" => limits }
}
