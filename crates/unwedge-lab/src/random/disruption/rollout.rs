//! A random change to one workload, whose old pods may hold what the new ones need.

use serde_json::{Value, json};

use super::app::App;
use super::limits::{self, Appetite};
use super::site::Site;
use super::{RandomDisruption, namespace, namespaces, rule, volume, webhook};
use crate::Scenario;
use crate::random::{Dice, RandomCluster, object};

const HOME: &str = "shop";
const PORT: u16 = 9100;
/// What each pod asks for and is limited to, under a quota on resources: thousandths of a core, or mebibytes.
const SHARE: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Obstacle {
    HostPort,
    AntiAffinity,
    Spread,
    Room,
    Volume,
    Quota,
}

pub(super) fn generate(dice: &mut Dice) -> RandomDisruption {
    use Obstacle::{AntiAffinity, HostPort, Quota, Room, Spread, Volume};
    let kind =
        if dice.percent(72) { "Deployment" } else { dice.pick(&["DaemonSet", "DaemonSet", "StatefulSet"]) };
    let obstacle = match kind {
        "DaemonSet" => dice.pick(&[HostPort, HostPort, Room, Room, Quota, AntiAffinity]),
        _ => dice.pick(&[HostPort, AntiAffinity, Spread, Spread, Room, Room, Volume, Volume, Volume, Quota]),
    };
    let needs_no_nodes = kind != "DaemonSet" && matches!(obstacle, Volume | Quota);
    let site = if needs_no_nodes && dice.percent(30) { Site::unlisted() } else { Site::listed(dice, 3) };
    let home = site.open_machine(dice);
    let mut app = App::new(kind, HOME, "web");
    app.place(dice, &site, home, if obstacle == Volume { 20 } else { 35 });

    let mut appetite = None;
    match obstacle {
        HostPort => limits::host_port(dice, &mut app, PORT),
        AntiAffinity => limits::anti_affinity(dice, &mut app),
        Spread => {
            let skew = dice.pick(&[1, 1, 1, 2]);
            limits::spread(dice, &mut app, &site, skew);
        }
        Room => appetite = Some(limits::room(dice, &mut app)),
        Volume => volume::mount(dice, &mut app, &site, home),
        Quota => {}
    }
    let pods = app.scale(dice);
    strategy(dice, &mut app, pods);

    let mut others = site.objects();
    others.push(namespace(HOME));
    if obstacle == Quota || (obstacle != Room && dice.percent(12)) {
        others.extend(quota(dice, &mut app, pods));
    }
    let mut gates = Vec::new();
    if dice.percent(20) {
        gates.extend(webhook(
            dice,
            (HOME, app.name),
            rule("CREATE", "", "pods"),
            namespaces("In", &["guests"]),
        ));
    }
    let next = changed(dice, &app, appetite);
    let version = |app: &App| [others.clone(), app.objects(), gates.clone()].concat();
    let cluster = RandomCluster { objects: version(&next), previous: Some(version(&app)) };
    RandomDisruption { scenario: Scenario::Upgrade, cluster, lose: None }
}

fn strategy(dice: &mut Dice, app: &mut App, pods: usize) {
    let rolling = |limits: Value| json!({"type": "RollingUpdate", "rollingUpdate": limits});
    let surge = dice.pick(&[json!(1), json!(1), json!(2), json!("10%"), json!("50%"), json!("100%")]);
    let unavailable =
        dice.pick(&[json!(1), json!("10%"), json!("25%"), json!("34%"), json!("50%"), json!("100%")]);
    let none = dice.pick(&[json!(0), json!(0), json!("0%")]);
    match (app.kind, dice.below(16)) {
        ("Deployment", 0..4) | ("DaemonSet", 0) | ("StatefulSet", 0..4) => {}
        ("Deployment", 4) => app.spec["strategy"] = json!({"type": "Recreate"}),
        ("Deployment", 5) => {
            app.spec["strategy"] = rolling(json!({"maxSurge": none, "maxUnavailable": unavailable}))
        }
        ("Deployment", 6) => app.spec["strategy"] = rolling(json!({"maxSurge": surge})),
        ("Deployment", 7..9) => {
            app.spec["strategy"] = rolling(json!({"maxSurge": surge, "maxUnavailable": unavailable}))
        }
        ("Deployment", _) => {
            app.spec["strategy"] = rolling(json!({"maxSurge": surge, "maxUnavailable": none}))
        }
        ("DaemonSet", 1) | ("StatefulSet", 4..6) => app.spec["updateStrategy"] = json!({"type": "OnDelete"}),
        ("DaemonSet", 2) => app.spec["updateStrategy"] = rolling(json!({"maxUnavailable": unavailable})),
        ("DaemonSet", _) => {
            app.spec["updateStrategy"] = rolling(json!({"maxSurge": surge, "maxUnavailable": 0}))
        }
        (_, 6..11) => app.spec["updateStrategy"] = rolling(json!({"partition": dice.below(pods + 1)})),
        _ => app.spec["podManagementPolicy"] = "Parallel".into(),
    }
}

/// A quota that the workload's pods fill or nearly fill, perhaps with the pod of another workload.
fn quota(dice: &mut Dice, app: &mut App, pods: usize) -> Vec<Value> {
    let share = json!({"cpu": format!("{SHARE}m"), "memory": format!("{SHARE}Mi")});
    app.container()["resources"] = json!({"requests": share, "limits": share});
    let mut objects = Vec::new();
    if dice.percent(40) {
        let mut neighbour = App::new("Deployment", HOME, "cache");
        neighbour.container()["resources"] = json!({"requests": share, "limits": share});
        objects = neighbour.objects();
    }
    let places = pods + objects.len() + dice.pick(&[0, 0, 0, 1]);
    let amount = places * SHARE + dice.pick(&[0, SHARE / 2, SHARE - 1]);
    let hard = match dice.below(6) {
        0 | 1 => json!({"pods": places.to_string()}),
        2 => json!({"count/pods": places.to_string()}),
        3 | 4 => json!({dice.pick(&["cpu", "requests.cpu", "limits.cpu"]): format!("{amount}m")}),
        _ => json!({dice.pick(&["memory", "requests.memory", "limits.memory"]): format!("{amount}Mi")}),
    };
    let mut spec = json!({"hard": hard});
    if spec["hard"]["count/pods"].is_null() && dice.percent(25) {
        spec["scopes"] = json!([dice.pick(&["Terminating", "NotTerminating", "NotBestEffort"])]);
    }
    objects.insert(0, object("v1", "ResourceQuota", HOME, "most", json!({"spec": spec})));
    objects
}

/// Most often a new image, and nothing else.
fn changed(dice: &mut Dice, app: &App, appetite: Option<Appetite>) -> App {
    let mut next = app.clone();
    if dice.percent(3) {
        next.spec["revisionHistoryLimit"] = 5.into();
        return next;
    }
    if dice.percent(80) {
        next.container()["image"] = format!("example.com/{}:2", app.name).into();
    } else {
        next.container()["env"] = json!([{"name": "MODE", "value": "fast"}]);
    }
    if app.kind == "Deployment" && dice.percent(4) {
        next.spec["paused"] = true.into();
    }
    if next.container()["ports"][0]["hostPort"] == PORT && dice.percent(15) {
        next.container()["ports"][0]["hostPort"] = (PORT + 1).into();
    }
    // The old pods' terms keep the new ones away all the same.
    if next.pod["affinity"]["podAntiAffinity"].is_object() && dice.percent(15) {
        next.pod["affinity"]["podAntiAffinity"] = json!({});
    }
    if let Some(mut appetite) = appetite.filter(|_| dice.percent(15)) {
        let largest = app.usable().iter().map(|machine| machine.size).max().unwrap_or_default();
        appetite.amount = largest + 100;
        appetite.write(dice, &mut next);
    }
    next
}
