//! The scheduler's rules by which pods of one workload stand in each other's way.
//!
//! Each comes down to a number of places, so it does not matter which of them the scheduler fills first.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::app::App;
use super::site::{Site, ZONE};
use crate::fleet::HOSTNAME;
use crate::random::{Dice, object};

/// The label by which a Deployment's pods differ from those of its other revisions.
const REVISION: &str = "pod-template-hash";

pub(super) fn host_port(dice: &mut Dice, app: &mut App, port: u16) {
    app.capacity = Some(app.usable().len());
    match dice.below(6) {
        0 | 1 => {
            app.pod["hostNetwork"] = true.into();
            app.container()["ports"] = json!([{"containerPort": port}]);
        }
        // The scheduler knows only of the ports that a pod declares.
        2 => app.pod["hostNetwork"] = true.into(),
        _ => {
            let protocol = dice.pick(&["TCP", "UDP"]);
            app.container()["ports"] =
                json!([{"containerPort": 8080, "hostPort": port, "protocol": protocol}]);
        }
    }
}

pub(super) fn anti_affinity(dice: &mut Dice, app: &mut App) {
    let key = if app.kind == "DaemonSet" { HOSTNAME } else { dice.pick(&[HOSTNAME, HOSTNAME, ZONE]) };
    let by_expression = crate::random::term("app", "In", &[app.name]);
    let mut term = json!({"topologyKey": key, "labelSelector": dice.pick(&[app.selector(), by_expression])});
    if app.kind == "Deployment" && dice.percent(15) {
        term["matchLabelKeys"] = json!([REVISION]);
    }
    app.capacity = Some(app.usable_domains(key).len());
    app.pod["affinity"]["podAntiAffinity"] = if dice.percent(88) {
        json!({"requiredDuringSchedulingIgnoredDuringExecution": [term]})
    } else {
        json!({"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": term}]})
    };
}

pub(super) fn spread(dice: &mut Dice, app: &mut App, site: &Site, skew: usize) {
    let key = dice.pick(&[HOSTNAME, HOSTNAME, ZONE]);
    let is_hard = dice.percent(90);
    let mut constraint = json!({
        "maxSkew": skew, "topologyKey": key, "labelSelector": app.selector(),
        "whenUnsatisfiable": if is_hard { "DoNotSchedule" } else { "ScheduleAnyway" },
    });
    for policy in ["nodeAffinityPolicy", "nodeTaintsPolicy"] {
        if dice.percent(35) {
            constraint[policy] = dice.pick(&["Honor", "Ignore"]).into();
        }
    }
    let least_domains = if is_hard && dice.percent(55) { 2 + dice.below(4) } else { 1 };
    if least_domains > 1 {
        constraint["minDomains"] = least_domains.into();
    }
    if app.kind == "Deployment" && dice.percent(20) {
        constraint["matchLabelKeys"] = json!([REVISION]);
    }

    let candidates =
        if constraint["nodeAffinityPolicy"] == "Ignore" { &site.machines } else { &app.selected };
    let counted =
        candidates.iter().filter(|it| constraint["nodeTaintsPolicy"] != "Honor" || app.tolerates(it));
    let counted: BTreeSet<&str> = counted.map(|machine| machine.label(key)).collect();
    let usable = app.usable_domains(key).len();
    // The emptiest domain then always counts as having no pod, so no other may have more than the skew.
    if counted.len() > usable || counted.len() < least_domains {
        app.capacity = Some(skew * usable);
    }
    app.pod["topologySpreadConstraints"] = json!([constraint]);
}

/// What a pod asks of one resource.
#[derive(Clone, Copy)]
pub(super) struct Appetite {
    resource: &'static str,
    /// In the unit of a machine's size.
    pub(super) amount: usize,
}

impl Appetite {
    fn of(self, amount: usize) -> Value {
        match self.resource {
            "cpu" => json!({"cpu": format!("{amount}m")}),
            _ => json!({"memory": format!("{}Mi", 2 * amount)}),
        }
    }

    /// Writes it into a pod, in one of the ways that come to the same sum.
    pub(super) fn write(self, dice: &mut Dice, app: &mut App) {
        let (part, rest) = (self.amount / 3, self.amount - self.amount / 3);
        let extra = |amount| json!({"name": "extra", "image": "example.com/extra:1", "resources": {"requests": self.of(amount)}});
        app.pod["containers"] = json!([app.container()]);
        app.pod["initContainers"] = json!([]);
        app.container()["resources"] = match dice.below(8) {
            0 => json!({"limits": self.of(self.amount)}),
            1 => json!({"requests": self.of(self.amount), "limits": self.of(2 * self.amount)}),
            2 => {
                app.pod["containers"] = json!([app.container(), extra(part)]);
                json!({"requests": self.of(rest)})
            }
            3 => {
                app.pod["initContainers"] = json!([extra(self.amount)]);
                json!({"requests": self.of(part)})
            }
            4 => {
                app.pod["initContainers"] = json!([extra(part)]);
                app.pod["initContainers"][0]["restartPolicy"] = "Always".into();
                json!({"requests": self.of(rest)})
            }
            5 => {
                app.pod["initContainers"] = json!([extra(rest)]);
                json!({"requests": self.of(self.amount)})
            }
            _ => json!({"requests": self.of(self.amount)}),
        };
    }
}

/// Makes the pods large, perhaps beside those of a DaemonSet. No other workload may ask for anything.
pub(super) fn room(dice: &mut Dice, app: &mut App) -> Appetite {
    let smallest = app.usable().iter().map(|machine| machine.size).min().unwrap_or_default();
    let taken = if dice.percent(35) { dice.pick(&[200, 500, 800]) } else { 0 };
    // Four replicas fill three nodes only if each takes more than half of one.
    let shares: &[usize] =
        if app.usable().len() > 2 { &[50, 51, 60, 75, 90, 100] } else { &[30, 40, 50, 51, 60, 75, 100] };
    let amount = (smallest - taken) * dice.pick(shares) / 100;
    let appetite = Appetite { resource: dice.pick(&["cpu", "memory"]), amount };
    app.capacity = Some(app.usable().iter().map(|machine| (machine.size - taken) / amount).sum());
    if taken > 0 {
        let mut agent = App::new("DaemonSet", "kube-system", "agent");
        agent.container()["resources"] = json!({"requests": appetite.of(taken)});
        // So it gets its room even if the other pods were there first.
        agent.pod["priorityClassName"] = "system-node-critical".into();
        agent.pod["tolerations"] = json!([{"operator": "Exists"}]);
        app.companions.extend(agent.objects());
    }
    if dice.percent(12) {
        let limits = json!({"limits": [{"type": "Container", "defaultRequest": appetite.of(amount)}]});
        app.companions.push(object("v1", "LimitRange", app.namespace, "defaults", json!({"spec": limits})));
    } else {
        appetite.write(dice, app);
    }
    appetite
}
