//! What decides how many pods of a random workload survive: replicas, placement, strategies and budgets.

use serde_json::{Value, json};

use super::{Dice, object};
use crate::Scenario;
use crate::fleet::HOSTNAME;
use crate::input::is_workload;
use crate::object::Fields;

pub(super) fn scale(dice: &mut Dice, objects: &mut [Value], scenario: Scenario) {
    for workload in objects.iter_mut().filter(|object| is_workload(object)) {
        if workload.kind() != "DaemonSet" {
            place(dice, workload);
        }
        if scenario == Scenario::Upgrade {
            choose_strategy(dice, workload);
        }
    }
}

fn place(dice: &mut Dice, workload: &mut Value) {
    let selector = workload["spec"]["selector"].clone();
    let mut replicas = dice.pick(&[1, 1, 1, 2, 2, 3, 4]);
    let pod = &mut workload["spec"]["template"]["spec"];
    let apart = json!({"labelSelector": selector, "topologyKey": dice.pick(&[HOSTNAME, "topology.kubernetes.io/zone"])});
    match dice.below(10) {
        0 | 1 => {
            pod["affinity"] =
                json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}});
            // One of the three nodes stays free, for an evicted pod or a surge.
            replicas = replicas.min(2);
        }
        2 => {
            let preferred = json!([{"weight": 100, "podAffinityTerm": apart}]);
            pod["affinity"] =
                json!({"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}});
        }
        3 | 4 => {
            let mut spread = apart;
            spread["maxSkew"] = dice.pick(&[1, 1, 2]).into();
            spread["whenUnsatisfiable"] =
                dice.pick(&["DoNotSchedule", "DoNotSchedule", "ScheduleAnyway"]).into();
            pod["topologySpreadConstraints"] = json!([spread]);
        }
        _ => {}
    }
    workload["spec"]["replicas"] = replicas.into();
}

pub(super) fn choose_strategy(dice: &mut Dice, workload: &mut Value) {
    let rolling = |limits: Value| json!({"type": "RollingUpdate", "rollingUpdate": limits});
    let surging =
        |surge: Value, unavailable: Value| rolling(json!({"maxSurge": surge, "maxUnavailable": unavailable}));
    let (usual, on_delete) = (json!({"type": "RollingUpdate"}), json!({"type": "OnDelete"}));
    let (field, choices) = match workload.kind() {
        "Deployment" => (
            "strategy",
            vec![
                usual,
                json!({"type": "Recreate"}),
                json!({"type": "Recreate"}),
                surging(1.into(), 1.into()),
                surging(0.into(), 1.into()),
                surging("25%".into(), "50%".into()),
                surging(0.into(), "100%".into()),
            ],
        ),
        "StatefulSet" => {
            ("updateStrategy", vec![usual.clone(), usual, on_delete, rolling(json!({"partition": 1}))])
        }
        _ => (
            "updateStrategy",
            vec![usual.clone(), usual, on_delete, rolling(json!({"maxUnavailable": "100%"}))],
        ),
    };
    workload["spec"][field] = dice.pick(&choices);
}

/// None, one or two PodDisruptionBudgets for each workload that a drain evicts.
pub(super) fn budgets(dice: &mut Dice, objects: &[Value], minor: u32) -> Vec<Value> {
    let version = if minor < 21 { "policy/v1beta1" } else { "policy/v1" };
    let mut budgets = Vec::new();
    for workload in objects.iter().filter(|object| is_workload(object) && object.kind() != "DaemonSet") {
        let chance = if workload["spec"]["replicas"] == 1 { 12 } else { 60 };
        let count = usize::from(dice.percent(chance)) * (1 + usize::from(dice.percent(8)));
        for index in 0..count {
            let mut spec = dice.pick(&[
                json!({"minAvailable": 1}),
                json!({"minAvailable": 1}),
                json!({"minAvailable": 2}),
                json!({"minAvailable": 0}),
                json!({"minAvailable": "50%"}),
                json!({"minAvailable": "70%"}),
                json!({"maxUnavailable": 1}),
                json!({"maxUnavailable": 1}),
                json!({"maxUnavailable": 2}),
                json!({"maxUnavailable": 0}),
                json!({"maxUnavailable": "10%"}),
                json!({"maxUnavailable": "60%"}),
            ]);
            spec["selector"] = workload["spec"]["selector"].clone();
            let name = format!("{}-{index}", workload.name());
            budgets.push(object(
                version,
                "PodDisruptionBudget",
                workload.namespace(),
                &name,
                json!({"spec": spec}),
            ));
        }
    }
    budgets
}
