//! Pods and their controllers. Each field is mostly as a careful team would write it, and now and then not.

use serde_json::{Value, json};

use super::NAMESPACES;
use crate::random::{Dice, object};

pub(super) const LABELS: [(&str, &[&str]); 3] = [
    ("team", &["payments", "search", "platform", "Data_1"]),
    ("tier", &["front", "back"]),
    ("app.kubernetes.io/name", &["web", "db", "agent"]),
];
const ANNOTATIONS: [(&str, &[&str]); 3] = [
    ("example.com/owner", &["ana@example.com", "bo@example.org", "nobody"]),
    ("prometheus.io/scrape", &["true", "false"]),
    ("example.com/grace", &["30s", "5m", "2h"]),
];
const USUAL_IMAGES: [&str; 3] = [
    "registry.example.com/shop/web:1.4.2",
    "registry.example.com/tools/agent:2.0",
    "registry.example.com/db@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
];
const ODD_IMAGES: [&str; 7] = [
    "nginx",
    "busybox:1.36",
    "docker.io/library/redis:7",
    "ghcr.io/acme/tool:latest",
    "registry.example.com/shop/web:latest",
    "registry.example.com:5000/shop/web",
    "registry.k8s.io/pause:3.10",
];

/// A Pod, or less often a controller of pods. `number` makes its name unique.
pub(super) fn any(dice: &mut Dice, number: usize) -> Value {
    let (namespace, name) =
        (dice.pick(&NAMESPACES), format!("{}-{number}", dice.pick(&["web", "db", "agent"])));
    let mut template = template(dice);
    let kind =
        if dice.percent(75) { "Pod" } else { dice.pick(&["Deployment", "DaemonSet", "CronJob", "Job"]) };
    if kind == "Pod" {
        let mut pod = object("v1", kind, namespace, &name, json!({"spec": template["spec"]}));
        for (field, value) in template["metadata"].as_object().into_iter().flatten() {
            pod["metadata"][field] = value.clone();
        }
        return pod;
    }
    template["metadata"]["labels"]["app"] = name.as_str().into();
    let (api_version, spec) = match kind {
        "Deployment" | "DaemonSet" => {
            ("apps/v1", json!({"selector": {"matchLabels": {"app": name}}, "template": template}))
        }
        _ => {
            template["spec"]["restartPolicy"] = "Never".into();
            let job = json!({"template": template});
            let cron_job = json!({"schedule": "0 * * * *", "jobTemplate": {"spec": job}});
            ("batch/v1", if kind == "Job" { job } else { cron_job })
        }
    };
    let mut workload = object(api_version, kind, namespace, &name, json!({"spec": spec}));
    set(&mut workload["metadata"], "labels", dice.labels(&LABELS, 70));
    if kind == "Deployment" {
        workload["spec"]["replicas"] = dice.pick(&[1, 2, 3, 12]).into();
    }
    workload
}

/// Sets a field, unless the value is empty.
fn set(owner: &mut Value, field: &str, value: Value) {
    if !value.is_null() && value != json!({}) && value != json!([]) {
        owner[field] = value;
    }
}

/// `usual`, or in `chance` of a hundred one of the items of `odd`.
fn mostly(dice: &mut Dice, usual: Value, chance: usize, odd: Value) -> Value {
    match odd {
        Value::Array(choices) if dice.percent(chance) => dice.pick(&choices),
        _ => usual,
    }
}

pub(super) fn template(dice: &mut Dice) -> Value {
    let mut metadata = json!({});
    let chance = if dice.percent(8) { 0 } else { 90 };
    set(&mut metadata, "labels", dice.labels(&LABELS, chance));
    set(&mut metadata, "annotations", dice.labels(&ANNOTATIONS, 40));

    let volumes = Vec::from_iter((0..dice.pick(&[0, 0, 1, 1, 2])).map(|number| volume(dice, number)));
    let mut spec = json!({});
    for (field, names, counts) in [
        ("containers", ["main", "proxy", "logs"], [1, 1, 1, 2, 3]),
        ("initContainers", ["setup", "migrate", ""], [0, 0, 0, 1, 2]),
    ] {
        let names = &names[..dice.pick(&counts)];
        let containers = names.iter().map(|name| container(dice, name, field == "initContainers", &volumes));
        set(&mut spec, field, containers.collect());
    }
    set(&mut spec, "volumes", volumes.into());
    set(&mut spec, "securityContext", pod_security(dice));
    let toleration = |key: &str, effect: &str| json!({"key": key, "operator": "Exists", "effect": effect});
    let optional = [
        ("hostNetwork", 15, json!([true, false])),
        ("hostPID", 10, json!([true, false])),
        ("hostIPC", 8, json!([true, false])),
        ("automountServiceAccountToken", 60, json!([false, false, true])),
        ("serviceAccountName", 70, json!(["web", "agent", "default"])),
        ("priorityClassName", 25, json!(["high", "low", "system-node-critical"])),
        ("terminationGracePeriodSeconds", 30, json!([0, 30, 45, 600])),
        ("nodeSelector", 20, json!([{"pool": "general"}, {"kubernetes.io/os": "linux", "pool": "gpu"}])),
        ("imagePullSecrets", 25, json!([[{"name": "pull"}], [{"name": "other"}]])),
        ("dnsPolicy", 10, json!(["Default", "ClusterFirst"])),
        (
            "tolerations",
            35,
            json!([
                [{"operator": "Exists"}],
                [toleration("node-role.kubernetes.io/control-plane", "NoSchedule")],
                [toleration("spot", "NoSchedule")],
                [toleration("gpu", "NoSchedule"), {"key": "zone", "operator": "Equal", "value": "a"}],
            ]),
        ),
    ];
    for (field, chance, choices) in optional {
        set(&mut spec, field, mostly(dice, Value::Null, chance, choices));
    }
    json!({"metadata": metadata, "spec": spec})
}

fn volume(dice: &mut Dice, number: usize) -> Value {
    let mut volume = dice.pick(&[
        json!({"emptyDir": {}}),
        json!({"emptyDir": {"sizeLimit": "1Gi"}}),
        json!({"configMap": {"name": "settings"}}),
        json!({"configMap": {"name": "settings", "optional": true}}),
        json!({"secret": {"secretName": "keys"}}),
        json!({"persistentVolumeClaim": {"claimName": "data"}}),
        json!({"hostPath": {"path": "/var/log/pods"}}),
        json!({"hostPath": {"path": "/var/run/docker.sock", "type": "Socket"}}),
        json!({"nfs": {"server": "files.example.com", "path": "/"}}),
    ]);
    volume["name"] = format!("volume-{number}").into();
    volume
}

fn pod_security(dice: &mut Dice) -> Value {
    if dice.percent(8) {
        return Value::Null;
    }
    let sysctl = |name: &str| json!([{"name": name, "value": "1"}]);
    let fields = [
        ("runAsNonRoot", json!(true), 12, json!([false, null])),
        ("runAsUser", json!(10001), 25, json!([0, 1000, 65534, null, null])),
        ("runAsGroup", json!(10001), 25, json!([0, 3000, null])),
        ("fsGroup", Value::Null, 30, json!([0, 500, 2000])),
        ("supplementalGroups", Value::Null, 10, json!([[0], [150, 4000]])),
        ("seccompProfile", json!({"type": "RuntimeDefault"}), 12, json!([{"type": "Unconfined"}, null])),
        ("sysctls", Value::Null, 10, json!([sysctl("net.ipv4.tcp_syncookies"), sysctl("kernel.msgmax")])),
        (
            "seLinuxOptions",
            Value::Null,
            6,
            json!([{"type": "container_t"}, {"type": "spc_t"}, {"user": "root"}]),
        ),
    ];
    filled(dice, fields)
}

/// A map of fields, each given as its name and the arguments of [`mostly`].
fn filled<const N: usize>(dice: &mut Dice, fields: [(&str, Value, usize, Value); N]) -> Value {
    let mut map = json!({});
    for (field, usual, chance, odd) in fields {
        set(&mut map, field, mostly(dice, usual, chance, odd));
    }
    map
}

fn container_security(dice: &mut Dice) -> Value {
    if dice.percent(6) {
        return Value::Null;
    }
    let capabilities = json!([
        null,
        {"drop": ["NET_RAW"]},
        {"drop": ["all"]},
        {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]},
        {"drop": ["ALL"], "add": ["CHOWN", "NET_ADMIN"]},
        {"add": ["SYS_ADMIN"]},
    ]);
    let fields = [
        ("allowPrivilegeEscalation", json!(false), 8, json!([true, null])),
        ("privileged", Value::Null, 20, json!([true, false])),
        ("readOnlyRootFilesystem", json!(true), 10, json!([false, null])),
        ("capabilities", json!({"drop": ["ALL"]}), 18, capabilities),
        ("runAsUser", Value::Null, 12, json!([0, 999, 20000])),
        ("runAsNonRoot", Value::Null, 12, json!([true, true, false])),
        ("procMount", Value::Null, 4, json!(["Default", "Unmasked"])),
        ("seccompProfile", Value::Null, 6, json!([{"type": "Unconfined"}, {"type": "RuntimeDefault"}])),
    ];
    filled(dice, fields)
}

fn resources(dice: &mut Dice) -> Value {
    if dice.percent(7) {
        return Value::Null;
    }
    let requests = [
        ("cpu", json!("100m"), 25, json!(["10m", "0.2", null])),
        ("memory", json!("128Mi"), 25, json!(["64Mi", "100M", "256Mi", null])),
    ];
    let limits = [
        ("cpu", json!("200m"), 30, json!(["500m", "1", "1.5", "4", null])),
        ("memory", json!("256Mi"), 30, json!(["512Mi", "1Gi", "1G", "2048Mi", "8Gi", null])),
        ("ephemeral-storage", Value::Null, 15, json!(["100Mi", "2Gi"])),
    ];
    let mut resources = json!({});
    set(&mut resources, "requests", filled(dice, requests));
    set(&mut resources, "limits", filled(dice, limits));
    resources
}

fn container(dice: &mut Dice, name: &str, is_init: bool, volumes: &[Value]) -> Value {
    let image = if dice.percent(15) { dice.pick(&ODD_IMAGES) } else { dice.pick(&USUAL_IMAGES) };
    let from_secret =
        json!({"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "token"}}});
    let level = json!({"name": "LOG_LEVEL", "value": "info"});
    let env = json!([[level], [level], [level, from_secret], [{"name": "DB_PASSWORD", "value": "example"}]]);
    let ports = json!([
        [{"containerPort": 8080, "name": "http"}],
        [{"containerPort": 8443, "protocol": "TCP"}, {"containerPort": 9090, "name": "metrics"}],
        [{"containerPort": 80}],
        [{"containerPort": 5353, "hostPort": 5353, "protocol": "UDP"}],
        [{"containerPort": 8080, "hostPort": 0}],
    ]);
    let fields = [
        ("name", json!(name), 0, Value::Null),
        ("image", json!(image), 0, Value::Null),
        ("imagePullPolicy", Value::Null, 40, json!(["Always", "Always", "IfNotPresent", "Never"])),
        ("command", Value::Null, 15, json!([["/app", "--serve"], ["sh", "-c", "exec /app"]])),
        ("env", Value::Null, 40, env),
        (
            "envFrom",
            Value::Null,
            10,
            json!([[{"secretRef": {"name": "keys"}}], [{"configMapRef": {"name": "settings"}}]]),
        ),
        ("ports", Value::Null, if is_init { 5 } else { 45 }, ports),
        ("tty", Value::Null, 6, json!([true, false])),
    ];
    let mut container = filled(dice, fields);
    set(&mut container, "securityContext", container_security(dice));
    set(&mut container, "resources", resources(dice));
    let mut mounts = Vec::new();
    for volume in volumes {
        if dice.percent(70) {
            let mut mount = json!({"name": volume["name"], "mountPath": format!("/mnt/{}", mounts.len())});
            set(&mut mount, "readOnly", dice.pick(&[json!(true), json!(false), Value::Null]));
            mounts.push(mount);
        }
    }
    set(&mut container, "volumeMounts", mounts.into());
    if is_init {
        set(&mut container, "restartPolicy", mostly(dice, Value::Null, 25, json!(["Always"])));
        return container;
    }
    for (field, path) in [("readinessProbe", "/ready"), ("livenessProbe", "/live")] {
        let usual = json!({"httpGet": {"path": path, "port": 8080}, "periodSeconds": 10});
        let odd = json!([null, null, {"tcpSocket": {"port": 8080}}, {"exec": {"command": ["true"]}, "periodSeconds": 1}]);
        set(&mut container, field, mostly(dice, usual, 15, odd));
    }
    container
}
