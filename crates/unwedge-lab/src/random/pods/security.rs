//! What Pod Security and a ServiceAccount decide on.
//!
//! Each aspect is varied at most once, and in a way that leaves the pod valid.

use serde_json::{Value, json};

use super::{any_container, append, containers};
use crate::random::{Dice, object};

const VERSIONS: [&str; 16] = [
    "latest", "v1.0", "v1.7", "v1.18", "v1.19", "v1.21", "v1.22", "v1.23", "v1.24", "v1.26", "v1.28",
    "v1.30", "v1.31", "v1.33", "v1.35", "v1.99",
];
const SYSCTLS: [&str; 10] = [
    "kernel.msgmax",
    "kernel.shm_rmid_forced",
    "net.core.somaxconn",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_notsent_lowat",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_syncookies",
];

type Aspect = fn(&mut Dice, &mut Value);

pub(super) fn namespace_labels(dice: &mut Dice) -> Value {
    let levels = ["privileged", "baseline", "baseline", "baseline", "restricted", "restricted", "restricted"];
    let mut labels = dice.labels(&[("pod-security.kubernetes.io/enforce", &levels)], 70);
    if dice.percent(45) {
        labels["pod-security.kubernetes.io/enforce-version"] = dice.pick(&VERSIONS).into();
    }
    if dice.percent(15) {
        labels["pod-security.kubernetes.io/warn"] = "restricted".into();
    }
    labels
}

pub(super) fn hardened() -> Value {
    json!({
        "runAsNonRoot": true, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    })
}

/// The namespace's default account. It may list Secrets, and the pod may use some.
pub(super) fn account(dice: &mut Dice, namespace: &str, spec: &mut Value) -> Value {
    // Older servers would wait for a controller to make its token.
    let fields = json!({"automountServiceAccountToken": false, "secrets": [{"name": "listed"}]});
    let mut account = object("v1", "ServiceAccount", namespace, "default", fields);
    if dice.percent(25) {
        account["imagePullSecrets"] = json!([{"name": "registry"}]);
    }
    if dice.percent(20) {
        let is_enforced = dice.pick(&["true", "true", "1", "false"]);
        account["metadata"]["annotations"] = json!({"kubernetes.io/enforce-mountable-secrets": is_enforced});
    }
    let name = dice.pick(&["listed", "registry", "other"]);
    match dice.below(10) {
        0 => append(
            &mut spec["volumes"],
            json!({"name": "key", "secret": {"secretName": name, "optional": true}}),
        ),
        1 => append(
            &mut spec["volumes"],
            json!({"name": "key", "projected": {"sources": [{"secret": {"name": name}}]}}),
        ),
        2 => any_container(dice, spec)["envFrom"] = json!([{"secretRef": {"name": name}}]),
        3 => {
            any_container(dice, spec)["env"] =
                json!([{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": name, "key": "a"}}}]);
        }
        4 => spec["imagePullSecrets"] = json!([{"name": name}]),
        _ => {}
    }
    account
}

pub(super) fn vary(dice: &mut Dice, template: &mut Value) {
    let mut aspects: Vec<Aspect> = vec![root, volume, port, probe];
    let on_linux: [Aspect; 6] = [user, privileges, capabilities, seccomp, app_armor, selinux];
    match dice.below(100) {
        0..8 => windows(dice, &mut template["spec"]),
        8..15 => {
            template["spec"][dice.pick(&["hostNetwork", "hostNetwork", "hostPID", "hostIPC"])] = true.into();
            aspects.extend(on_linux);
        }
        chance => {
            if chance < 28 {
                own_users(dice, &mut template["spec"]);
            }
            aspects.extend(on_linux);
            aspects.push(sysctl);
        }
    }
    for aspect in aspects {
        if dice.percent(11) {
            aspect(dice, template);
        }
    }
}

/// The security context of the pod, or of one of its containers.
fn any_context<'a>(dice: &mut Dice, template: &'a mut Value) -> &'a mut Value {
    let spec = &mut template["spec"];
    let owner = if dice.percent(40) { spec } else { any_container(dice, spec) };
    &mut owner["securityContext"]
}

/// Takes a field out of the context of each container.
fn unset_in_containers(template: &mut Value, field: &str) {
    for container in containers(&mut template["spec"]) {
        container["securityContext"].as_object_mut().map(|context| context.remove(field));
    }
}

fn windows(dice: &mut Dice, spec: &mut Value) {
    spec["os"] = json!({"name": "windows"});
    for container in containers(spec) {
        container["securityContext"] = json!({"runAsNonRoot": true});
    }
    if dice.percent(30) {
        spec["securityContext"] = json!({"windowsOptions": {"hostProcess": true}});
        spec["hostNetwork"] = true.into();
    }
}

fn own_users(dice: &mut Dice, spec: &mut Value) {
    spec["hostUsers"] = false.into();
    let (field, value) = dice.pick(&[
        ("procMount", json!("Unmasked")),
        ("procMount", json!("Default")),
        ("runAsNonRoot", json!(false)),
        ("runAsUser", json!(0)),
    ]);
    any_container(dice, spec)["securityContext"][field] = value;
}

fn root(dice: &mut Dice, template: &mut Value) {
    if dice.percent(60) {
        unset_in_containers(template, "runAsNonRoot");
    }
    any_context(dice, template)["runAsNonRoot"] = dice.percent(65).into();
}

fn user(dice: &mut Dice, template: &mut Value) {
    any_context(dice, template)["runAsUser"] = dice.pick(&[0, 0, 1000]).into();
}

fn privileges(dice: &mut Dice, template: &mut Value) {
    let context = &mut any_container(dice, &mut template["spec"])["securityContext"];
    context["allowPrivilegeEscalation"] = dice.pick(&[json!(true), Value::Null]);
    context["privileged"] = dice.percent(40).into();
}

fn capabilities(dice: &mut Dice, template: &mut Value) {
    let added =
        dice.pick(&["NET_BIND_SERVICE", "NET_BIND_SERVICE", "CHOWN", "SYS_CHROOT", "NET_RAW", "CAP_CHOWN"]);
    let dropped = dice.pick(&["ALL", "ALL", "ALL", "all", "NET_RAW"]);
    any_container(dice, &mut template["spec"])["securityContext"]["capabilities"] =
        json!({"add": [added], "drop": [dropped]});
}

fn profile(dice: &mut Dice) -> Value {
    dice.pick(&[
        json!({"type": "RuntimeDefault"}),
        json!({"type": "Unconfined"}),
        json!({"type": "Localhost", "localhostProfile": "own"}),
    ])
}

fn annotate_with_profile(dice: &mut Dice, template: &mut Value, key: &str) {
    template["metadata"]["annotations"][key] =
        dice.pick(&["runtime/default", "unconfined", "localhost/own"]).into();
}

fn seccomp(dice: &mut Dice, template: &mut Value) {
    // An annotation may not differ from a field.
    let is_annotated = dice.percent(35);
    if is_annotated || dice.percent(50) {
        unset_in_containers(template, "seccompProfile");
    }
    if is_annotated {
        let key = dice.pick(&[
            "seccomp.security.alpha.kubernetes.io/pod",
            "container.seccomp.security.alpha.kubernetes.io/main",
        ]);
        annotate_with_profile(dice, template, key);
    } else {
        any_context(dice, template)["seccompProfile"] = profile(dice);
    }
}

fn app_armor(dice: &mut Dice, template: &mut Value) {
    if dice.percent(50) {
        annotate_with_profile(dice, template, "container.apparmor.security.beta.kubernetes.io/main");
    } else {
        any_context(dice, template)["appArmorProfile"] = profile(dice);
    }
}

fn selinux(dice: &mut Dice, template: &mut Value) {
    any_context(dice, template)["seLinuxOptions"] = dice.pick(&[
        json!({"type": "container_t"}),
        json!({"type": "container_kvm_t"}),
        json!({"type": "container_engine_t"}),
        json!({"type": "spc_t"}),
        json!({"level": "s0:c1,c2"}),
        json!({"user": "system_u"}),
        json!({"role": "system_r"}),
    ]);
}

fn sysctl(dice: &mut Dice, template: &mut Value) {
    template["spec"]["securityContext"]["sysctls"] = json!([{"name": dice.pick(&SYSCTLS), "value": "1"}]);
}

fn volume(dice: &mut Dice, template: &mut Value) {
    let mut volume = dice.pick(&[
        json!({}),
        json!({"emptyDir": {}}),
        json!({"configMap": {"name": "settings"}}),
        json!({"csi": {"driver": "example.com"}}),
        json!({"hostPath": {"path": "/var"}}),
        json!({"nfs": {"server": "nfs.example.com", "path": "/"}}),
    ]);
    volume["name"] = "data".into();
    append(&mut template["spec"]["volumes"], volume);
}

fn port(dice: &mut Dice, template: &mut Value) {
    let port = json!({"containerPort": 8080, "hostPort": dice.pick(&[json!(8080), json!(0), Value::Null])});
    any_container(dice, &mut template["spec"])["ports"] = json!([port]);
}

fn probe(dice: &mut Dice, template: &mut Value) {
    let action = json!({dice.pick(&["httpGet", "tcpSocket"]): {"port": 80, "host": dice.pick(&["", "127.0.0.1", "example.com"])}});
    let container = &mut template["spec"]["containers"][0];
    match dice.pick(&["livenessProbe", "readinessProbe", "startupProbe", "postStart", "preStop"]) {
        hook @ ("postStart" | "preStop") => container["lifecycle"] = json!({hook: action}),
        probe => container[probe] = action,
    }
}
