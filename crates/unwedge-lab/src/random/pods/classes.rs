//! PriorityClasses and RuntimeClasses, and what a pod says that they have a say in too.

use serde_json::{Value, json};

use crate::object::Fields;
use crate::random::{Dice, object};

const LABELS: [(&str, &[&str]); 2] = [("runtime", &["box", "box", "vm"]), ("zone", &["a"])];

/// The RuntimeClasses, and then the PriorityClasses. The last may be the default one.
pub(super) fn generate(dice: &mut Dice, seed: u64) -> Vec<Value> {
    let mut classes = Vec::new();
    for number in 0..4 {
        let mut fields = json!({"handler": "box"});
        if dice.percent(55) {
            fields["overhead"] = json!({"podFixed": overhead(dice)});
        }
        if dice.percent(70) {
            fields["scheduling"] =
                json!({"nodeSelector": dice.labels(&LABELS, 50), "tolerations": tolerations(dice)});
        }
        classes.push(object(
            "node.k8s.io/v1",
            "RuntimeClass",
            "",
            &format!("runtime-{seed}-{number}"),
            fields,
        ));
    }
    for number in 0..3 {
        let fields = json!({
            "value": dice.pick(&[-10, 0, 1000]),
            "preemptionPolicy": dice.pick(&[Value::Null, json!("Never"), json!("PreemptLowerPriority")]),
            "globalDefault": number == 2 && dice.percent(40),
        });
        classes.push(object(
            "scheduling.k8s.io/v1",
            "PriorityClass",
            "",
            &format!("priority-{seed}-{number}"),
            fields,
        ));
    }
    classes
}

/// The name of one of the classes of a kind.
pub(super) fn any<'a>(dice: &mut Dice, classes: &'a [Value], kind: &str) -> &'a str {
    dice.pick(&Vec::from_iter(classes.iter().filter(|it| it.kind() == kind))).name()
}

fn overhead(dice: &mut Dice) -> Value {
    dice.pick(&[json!({"cpu": "250m"}), json!({"cpu": "0.25"}), json!({"cpu": "50m", "memory": "128Mi"})])
}

/// No two are for the same key, which a RuntimeClass would not allow if they were alike.
fn tolerations(dice: &mut Dice) -> Vec<Value> {
    let mut tolerations = Vec::new();
    for key in ["", "sandbox", "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        if !dice.percent(if key.is_empty() { 12 } else { 35 }) {
            continue;
        }
        let mut toleration = dice.pick(&[
            json!({}),
            json!({"effect": "NoSchedule"}),
            json!({"effect": "NoExecute"}),
            json!({"effect": "NoExecute", "tolerationSeconds": 60}),
            json!({"effect": "NoExecute", "tolerationSeconds": 600}),
        ]);
        let operator = if key.is_empty() { "Exists" } else { dice.pick(&["Exists", "Exists", "Equal", ""]) };
        toleration["key"] = key.into();
        toleration["operator"] = operator.into();
        if operator != "Exists" {
            toleration["value"] = dice.pick(&["", "yes"]).into();
        }
        tolerations.push(toleration);
    }
    tolerations
}

pub(super) fn vary(dice: &mut Dice, spec: &mut Value, classes: &[Value]) {
    match dice.below(100) {
        0..2 => spec["priorityClassName"] = "missing".into(),
        2..8 => {
            spec["priorityClassName"] = dice.pick(&["system-cluster-critical", "system-node-critical"]).into()
        }
        8..35 => spec["priorityClassName"] = any(dice, classes, "PriorityClass").into(),
        _ => {}
    }
    match dice.below(100) {
        0..2 => spec["runtimeClassName"] = "missing".into(),
        2..35 => spec["runtimeClassName"] = any(dice, classes, "RuntimeClass").into(),
        _ => {}
    }
    match dice.below(100) {
        0..3 => spec["priority"] = dice.pick(&[0, 1000]).into(),
        3..6 => spec["preemptionPolicy"] = dice.pick(&["Never", "PreemptLowerPriority"]).into(),
        6..9 => spec["overhead"] = overhead(dice),
        _ => {}
    }
    if dice.percent(30) {
        spec["nodeSelector"] = dice.labels(&LABELS, 60);
    }
    if dice.percent(45) {
        spec["tolerations"] = tolerations(dice).into();
    }
}
