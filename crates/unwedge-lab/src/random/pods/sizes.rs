//! What LimitRanges and ResourceQuotas decide on.

use serde_json::{Value, json};

use super::{append, classes, containers};
use crate::random::{Dice, object};

const PAGES: &str = "hugepages-2Mi";
const DEVICE: &str = "example.com/gpu";
const STORAGE: &str = "ephemeral-storage";
const RUNGS: usize = 9;

/// The amounts of a resource rise with their rung. They are few, so that they often meet, and in many spellings.
fn amount(resource: &str, rung: usize) -> Value {
    let ladder = match resource {
        "cpu" => json!(["50m", "0.1", "250m", 0.5, "1000m", "1500m", 2, "4", "8e0"]),
        PAGES => json!(["2Mi", "4Mi", "6Mi", "8Mi", "10Mi", "12Mi", "16Mi", "32Mi", "64Mi"]),
        DEVICE | "pods" => return rung.into(),
        _ => json!(["64M", "64Mi", "128Mi", "0.25Gi", "5e8", "512Mi", 1_073_741_824, "2G", "4Gi"]),
    };
    ladder[rung.min(RUNGS - 1)].clone()
}

pub(super) fn size_containers(dice: &mut Dice, spec: &mut Value) {
    let chance = dice.pick(&[0, 50, 100, 100]);
    for container in containers(spec) {
        let resources = &mut container["resources"];
        for resource in ["cpu", "memory", STORAGE] {
            if dice.percent(if resource == STORAGE { 20 } else { chance }) {
                state(dice, resources, resource, 0);
            }
        }
        if dice.percent(8) {
            resources["limits"][DEVICE] = amount(DEVICE, 1 + dice.below(3));
        }
        // Huge pages are allowed only beside CPU or memory.
        if dice.percent(8) && !resources["limits"]["memory"].is_null() {
            resources["limits"][PAGES] = amount(PAGES, dice.below(4));
        }
    }
}

/// A request, a limit, or both.
fn state(dice: &mut Dice, resources: &mut Value, resource: &str, lowest: usize) {
    let rung = lowest + dice.below(4);
    let (has_request, has_limit) = dice.pick(&[(true, true), (true, true), (true, false), (false, true)]);
    if has_request {
        resources["requests"][resource] = if dice.percent(5) { "0".into() } else { amount(resource, rung) };
    }
    if has_limit {
        resources["limits"][resource] = amount(resource, rung + dice.below(3));
    }
}

pub(super) fn vary(dice: &mut Dice, spec: &mut Value, minor: u32) {
    size_containers(dice, spec);
    if dice.percent(12) && spec["os"].is_null() {
        for resource in dice.pick(&[&["cpu"][..], &["memory"], &["cpu", "memory"]]) {
            state(dice, &mut spec["resources"], resource, 4);
        }
    }
    if dice.percent(15) {
        spec["activeDeadlineSeconds"] = 60.into();
    }
    if dice.percent(20) {
        spec["affinity"] = affinity(dice);
    }
    if dice.percent(15) && minor >= 21 {
        let claim = json!({"spec": {
            "accessModes": ["ReadWriteOnce"], "storageClassName": dice.pick(&["fast", "slow"]),
            "resources": {"requests": {"storage": amount("storage", dice.below(RUNGS))}},
        }});
        append(&mut spec["volumes"], json!({"name": "scratch", "ephemeral": {"volumeClaimTemplate": claim}}));
    }
}

fn affinity(dice: &mut Dice) -> Value {
    let mut term =
        dice.pick(&[json!({}), json!({"namespaces": ["other"]}), json!({"namespaceSelector": {}})]);
    term["topologyKey"] = "kubernetes.io/hostname".into();
    term["labelSelector"] = json!({"matchLabels": {"app": "other"}});
    // A required affinity would keep the pod from being scheduled, which is not what is compared.
    dice.pick(&[
        json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}),
        json!({"podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": term}]}}),
    ])
}

/// No two have a default for the same resource, since the server would pick either.
pub(super) fn limit_ranges(dice: &mut Dice, namespace: &str) -> Vec<Value> {
    let mut ranges = Vec::new();
    for (name, chance, resources) in
        [("compute", 45, &["cpu", "memory"][..]), ("other", 12, &[STORAGE, DEVICE])]
    {
        let mut items = Vec::new();
        if dice.percent(80) {
            items.push(range_item(dice, "Container", resources));
        }
        if dice.percent(25) {
            items.push(range_item(dice, "Pod", resources));
        }
        if dice.percent(35) {
            let (bound, rung) = (dice.pick(&["min", "max"]), dice.below(RUNGS));
            items.push(json!({"type": "PersistentVolumeClaim", bound: {"storage": amount("storage", rung)}}));
        }
        if dice.percent(chance) && !items.is_empty() {
            ranges.push(object("v1", "LimitRange", namespace, name, json!({"spec": {"limits": items}})));
        }
    }
    ranges
}

fn range_item(dice: &mut Dice, kind: &str, resources: &[&str]) -> Value {
    let mut item = json!({"type": kind});
    for resource in resources {
        let mut rung = usize::from(dice.percent(30));
        for (field, chance, step) in
            [("min", 20, 3), ("defaultRequest", 35, 4), ("default", 40, 6), ("max", 40, 1)]
        {
            // A device has no default of its own, since its request has to equal its limit.
            let is_allowed = !field.starts_with("default") || (kind == "Container" && *resource != DEVICE);
            if dice.percent(chance) && is_allowed {
                item[field][resource] = amount(resource, rung);
            }
            rung += dice.below(step) + usize::from(field == "default");
        }
        // A ratio may not be more than `max` over `min`.
        if dice.percent(12) && item["min"].get(resource).is_none() {
            item["maxLimitRequestRatio"][resource] =
                dice.pick(&[json!(1), json!("2"), json!(2.5), json!("10")]);
        }
    }
    item
}

pub(super) fn quotas(dice: &mut Dice, namespace: &str, classes: &[Value], minor: u32) -> Vec<Value> {
    let mut quotas = Vec::new();
    if dice.percent(40) {
        let mut hard = compute_bounds(dice);
        let others = [
            (STORAGE.to_owned(), STORAGE),
            (format!("{}.{STORAGE}", dice.pick(&["requests", "limits"])), STORAGE),
            (format!("{}{PAGES}", dice.pick(&["", "requests."])), PAGES),
            (format!("{}.{DEVICE}", dice.pick(&["requests", "requests", "limits"])), DEVICE),
            (format!("{}requests.storage", dice.pick(&["", "fast.storageclass.storage.k8s.io/"])), "storage"),
            (
                format!(
                    "{}persistentvolumeclaims",
                    dice.pick(&["", "count/", "slow.storageclass.storage.k8s.io/"])
                ),
                "pods",
            ),
        ];
        for (name, resource) in others {
            if dice.percent(35) {
                hard[name] = amount(resource, dice.below(4));
            }
        }
        quotas.push(object("v1", "ResourceQuota", namespace, "all", json!({"spec": {"hard": hard}})));
    }
    if dice.percent(30) {
        quotas.push(object(
            "v1",
            "ResourceQuota",
            namespace,
            "some",
            json!({"spec": scoped(dice, classes, minor)}),
        ));
    }
    quotas
}

fn compute_bounds(dice: &mut Dice) -> Value {
    let mut hard =
        json!({dice.pick(&["pods", "count/pods"]): dice.pick(&[0, 1, 2, 3, 3, 4, 9, 9, 9, 9, 9, 9])});
    for resource in ["cpu", "memory"] {
        if dice.percent(40) {
            let name = format!("{}{resource}", dice.pick(&["", "requests.", "limits."]));
            hard[name] = amount(resource, 3 + dice.below(6));
        }
    }
    hard
}

fn scoped(dice: &mut Dice, classes: &[Value], minor: u32) -> Value {
    let scopes =
        ["Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "PriorityClass", "PriorityClass"];
    let scope =
        if minor >= 22 && dice.percent(20) { "CrossNamespacePodAffinity" } else { dice.pick(&scopes) };
    let hard = if scope == "BestEffort" || dice.percent(50) {
        json!({"pods": dice.below(2)})
    } else {
        compute_bounds(dice)
    };
    let term = match dice.pick(&["In", "NotIn", "DoesNotExist", "Exists"]) {
        operator @ ("In" | "NotIn") if scope == "PriorityClass" => {
            json!({"scopeName": scope, "operator": operator, "values": [classes::any(dice, classes, "PriorityClass")]})
        }
        operator if scope == "PriorityClass" => json!({"scopeName": scope, "operator": operator}),
        "Exists" => json!({"scopeName": scope, "operator": "Exists"}),
        _ => return json!({"hard": hard, "scopes": [scope]}),
    };
    let also = Vec::from_iter((scope == "PriorityClass" && dice.percent(25)).then_some("NotTerminating"));
    json!({"hard": hard, "scopes": also, "scopeSelector": {"matchExpressions": [term]}})
}
