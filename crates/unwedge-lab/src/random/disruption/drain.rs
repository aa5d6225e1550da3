//! A random drain of a backend and an application, whose pods may have nowhere to go.

use serde_json::{Value, json};

use super::app::App;
use super::site::{Machine, Site};
use super::{RandomDisruption, limits, namespace, namespaces, rule, volume, webhook};
use crate::random::{Dice, RandomCluster, object};
use crate::{ObjectId, Scenario};

const SYSTEM: &str = "gate-system";
const HOME: &str = "shop";

pub(super) fn generate(dice: &mut Dice) -> RandomDisruption {
    let names_node = dice.percent(70);
    let site = match names_node {
        true => Site::listed(dice, 3),
        false if dice.percent(45) => Site::unlisted(),
        // Each kind of node takes a control plane, and zones would make each node a kind.
        false => Site::listed(dice, 1),
    };
    let drained = site.open_machine(dice);
    let mut objects = site.objects();
    objects.extend([SYSTEM, HOME].map(namespace));

    let has_backend = !names_node || dice.percent(70);
    let backend_is_large = dice.percent(50);
    let mut gates = Vec::new();
    if has_backend {
        objects.extend(workload(dice, (SYSTEM, "gate"), &site, drained, backend_is_large));
        let (operation, resource) = match dice.below(10) {
            0 => ("CREATE", "pods/eviction"),
            1 => ("CREATE", "pods/binding"),
            2 => ("DELETE", "pods"),
            _ => ("CREATE", "pods"),
        };
        let spared = if dice.percent(88) { &["kube-system", SYSTEM][..] } else { &["kube-system"] };
        gates.extend(webhook(
            dice,
            (SYSTEM, "gate"),
            rule(operation, "", resource),
            namespaces("NotIn", spared),
        ));
    }
    objects.extend(workload(dice, (HOME, "web"), &site, drained, !has_backend || !backend_is_large));
    objects.extend(gates);
    RandomDisruption {
        scenario: Scenario::Drain,
        cluster: RandomCluster { objects, previous: None },
        lose: names_node.then(|| ObjectId::new("Node", "", &drained.name)),
    }
}

/// Only one workload of a cluster `may_be_large`.
fn workload(
    dice: &mut Dice,
    (namespace, name): (&'static str, &'static str),
    site: &Site,
    drained: &Machine,
    may_be_large: bool,
) -> Vec<Value> {
    let mut app =
        App::new(dice.pick(&["Deployment", "Deployment", "Deployment", "StatefulSet"]), namespace, name);
    let home = if dice.percent(75) { drained } else { site.open_machine(dice) };
    app.place(dice, site, home, 25);
    match dice.below(9) {
        0 => volume::mount(dice, &mut app, site, home),
        _ if !site.is_listed => {}
        1 => limits::host_port(dice, &mut app, if namespace == SYSTEM { 9443 } else { 9100 }),
        2 | 3 => limits::anti_affinity(dice, &mut app),
        // With a larger skew, it would matter how the scheduler has shared out the other pods.
        4 | 5 => limits::spread(dice, &mut app, site, 1),
        6..9 if may_be_large => drop(limits::room(dice, &mut app)),
        _ => {}
    }
    let replicas = app.scale(dice);
    let mut objects = app.objects();
    if dice.percent(60) {
        objects.push(budget(dice, &app, replicas));
    }
    objects
}

fn budget(dice: &mut Dice, app: &App, replicas: usize) -> Value {
    let mut spec = match dice.below(12) {
        0 => json!({"minAvailable": replicas}),
        1 | 2 => json!({"minAvailable": replicas - 1}),
        3 => json!({"minAvailable": 1}),
        4 | 5 => json!({"minAvailable": dice.pick(&["25%", "50%", "60%"])}),
        6 | 7 => json!({"maxUnavailable": dice.pick(&["10%", "34%", "50%", "100%"])}),
        8 => json!({"maxUnavailable": dice.pick(&[0, 2, 2])}),
        _ => json!({"maxUnavailable": 1}),
    };
    spec["selector"] = app.selector();
    if dice.percent(35) {
        spec["unhealthyPodEvictionPolicy"] =
            dice.pick(&["AlwaysAllow", "AlwaysAllow", "IfHealthyBudget"]).into();
    }
    object("policy/v1", "PodDisruptionBudget", app.namespace, app.name, json!({"spec": spec}))
}
