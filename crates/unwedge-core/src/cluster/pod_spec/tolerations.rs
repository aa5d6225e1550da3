//! The tolerations that a pod gets without stating them.

use std::sync::LazyLock;

use crate::map;
use crate::model::{Controller, PodTemplate};
use crate::value::{Value, text};

const EVICTING: [&str; 2] = ["not-ready", "unreachable"];
const REPELLING: [&str; 4] = ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"];

/// Any pod stays for five minutes on a node that has failed.
static FOR_A_WHILE: LazyLock<Value> = LazyLock::new(|| {
    EVICTING.iter().map(|taint| toleration(taint, "NoExecute").with("tolerationSeconds", 300)).collect()
});

fn toleration(taint: &str, effect: &str) -> Value {
    map! { "key" => text!("node.kubernetes.io/{taint}"), "operator" => "Exists", "effect" => effect }
}

/// The template's own, and those of the DaemonSet controller or of the DefaultTolerationSeconds plugin.
pub(super) fn with_defaults(template: &PodTemplate) -> Value {
    let own = &template.body["spec"]["tolerations"];
    if template.controller == Controller::DaemonSet {
        return of_daemon(own, template.host_network);
    }
    if own.items().is_empty() {
        return FOR_A_WHILE.clone();
    }
    let speaks_of = |written: &Value, added: &Value| {
        ["", added["key"].str()].contains(&written["key"].str())
            && ["", "NoExecute"].contains(&written["effect"].str())
    };
    let missing =
        FOR_A_WHILE.items().iter().filter(|added| !own.items().iter().any(|it| speaks_of(it, added)));
    own.extended(missing.cloned())
}

/// <https://kubernetes.io/docs/concepts/workloads/controllers/daemonset/#taints-and-tolerations>
fn of_daemon(own: &Value, host_network: bool) -> Value {
    let repelling = REPELLING.into_iter().chain(host_network.then_some("network-unavailable"));
    let evicting = EVICTING.into_iter().map(|taint| toleration(taint, "NoExecute"));
    let mut all = own.items().to_vec();
    for added in evicting.chain(repelling.map(|taint| toleration(taint, "NoSchedule"))) {
        match all.iter_mut().find(|written| is_for_same_taint(written, &added)) {
            Some(written) => *written = added,
            None => all.push(added),
        }
    }
    Value::List(all.into())
}

/// Both lists, without each toleration that another one makes needless. Of two that are alike, the first stays.
pub(super) fn merged(own: &Value, added: &Value) -> Value {
    let all: Vec<&Value> = own.items().iter().chain(added.items()).collect();
    let mut kept: Vec<Value> = Vec::new();
    for (position, toleration) in all.iter().enumerate() {
        let is_wider = |later: &&Value| !is_alike(later, toleration) && includes(later, toleration);
        if !kept.iter().any(|earlier| includes(earlier, toleration))
            && !all[position + 1..].iter().any(is_wider)
        {
            kept.push((*toleration).clone());
        }
    }
    Value::List(kept.into())
}

fn is_for_same_taint(one: &Value, other: &Value) -> bool {
    ["key", "operator", "value", "effect"].iter().all(|field| one[*field].str() == other[*field].str())
}

fn is_alike(one: &Value, other: &Value) -> bool {
    is_for_same_taint(one, other) && one["tolerationSeconds"] == other["tolerationSeconds"]
}

/// Whether `wide` tolerates all that `narrow` does, for at least as long.
fn includes(wide: &Value, narrow: &Value) -> bool {
    let is_same = |field: &str| wide[field].str() == narrow[field].str();
    let seconds = |toleration: &Value| toleration["tolerationSeconds"].as_int().unwrap_or(i64::MAX);
    let has_key_and_value = match wide["operator"].str() {
        "Exists" => is_same("key") || wide["key"].str().is_empty(),
        "Equal" | "" => is_same("key") && is_same("value") && narrow["operator"].str() == "Equal",
        _ => false,
    };
    let has_effect = is_same("effect") || wide["effect"].str().is_empty();
    is_alike(wide, narrow) || (has_key_and_value && has_effect && seconds(wide) >= seconds(narrow))
}
