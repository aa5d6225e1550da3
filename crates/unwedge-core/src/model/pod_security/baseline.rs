//! The checks of the level `baseline`.

use super::{Control, Pod, Violation, adds_other_than};
use crate::model::Container;
use crate::value::{Path, Value};

const CAPABILITIES: &[&str] = &[
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// Names, by the version from which they are allowed.
type Allowed = [(u16, &'static [&'static str])];

const SELINUX_TYPES: &Allowed =
    &[(0, &["", "container_t", "container_init_t", "container_kvm_t"]), (31, &["container_engine_t"])];
const SYSCTLS: &Allowed = &[
    (0, &["kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_unprivileged_port_start"]),
    (0, &["net.ipv4.ping_group_range", "net.ipv4.tcp_syncookies"]),
    (27, &["net.ipv4.ip_local_reserved_ports"]),
    (29, &["net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_keepalive_intvl"]),
    (29, &["net.ipv4.tcp_keepalive_probes", "net.ipv4.tcp_keepalive_time"]),
    (32, &["net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem"]),
    (37, &["net.ipv4.tcp_notsent_lowat", "net.ipv4.tcp_slow_start_after_idle"]),
];

pub(super) const CONTROLS: [Control; 12] = [
    Control { name: "Host Namespaces", check: host_namespaces },
    Control { name: "HostProcess", check: host_process },
    Control { name: "Privileged Containers", check: privileged },
    Control { name: "Capabilities", check: capabilities },
    Control { name: "HostPath Volumes", check: host_path },
    Control { name: "Host Ports", check: host_port },
    Control { name: "Host Probes / Lifecycle Hooks", check: host_probes },
    Control { name: "AppArmor", check: app_armor },
    Control { name: "SELinux", check: selinux },
    Control { name: "/proc Mount Type", check: proc_mount },
    Control { name: "Seccomp", check: seccomp },
    Control { name: "Sysctls", check: sysctls },
];

fn is_allowed(pod: &Pod<'_>, allowed: &Allowed, name: &Value) -> bool {
    allowed.iter().any(|(since, names)| pod.rules >= *since && names.contains(&name.str()))
}

fn host_namespaces(pod: &Pod<'_>) -> Option<Violation> {
    let field = ["hostNetwork", "hostPID", "hostIPC"].into_iter().find(|it| pod.spec[*it] == true.into())?;
    Some((Path::of("spec").key(field), field))
}

fn host_process(pod: &Pod<'_>) -> Option<Violation> {
    pod.in_any_context("a Windows host process", |it| it["windowsOptions"]["hostProcess"] == true.into())
}

fn privileged(pod: &Pod<'_>) -> Option<Violation> {
    pod.in_containers("a privileged container", |it| it["privileged"] == true.into())
}

fn capabilities(pod: &Pod<'_>) -> Option<Violation> {
    pod.in_containers("added capabilities", |it| adds_other_than(it, CAPABILITIES))
}

fn host_path(pod: &Pod<'_>) -> Option<Violation> {
    pod.in_volumes("a hostPath volume", |it| !it["hostPath"].is_null())
}

fn host_port(pod: &Pod<'_>) -> Option<Violation> {
    pod.in_field("ports", "a hostPort", |ports| {
        ports.items().iter().any(|it| it["hostPort"].as_int() > Some(0))
    })
}

fn host_probes(pod: &Pod<'_>) -> Option<Violation> {
    if pod.rules < 34 {
        return None;
    }
    let names_host =
        |action: &Value| ["httpGet", "tcpSocket"].iter().any(|it| !action[*it]["host"].str().is_empty());
    let has_such_hook = |hooks: &Value| names_host(&hooks["postStart"]) || names_host(&hooks["preStop"]);
    ["livenessProbe", "readinessProbe", "startupProbe"]
        .into_iter()
        .find_map(|probe| pod.in_field(probe, "a probe that names a host", names_host))
        .or_else(|| pod.in_field("lifecycle", "a hook that names a host", has_such_hook))
}

fn app_armor(pod: &Pod<'_>) -> Option<Violation> {
    const USES: &str = "an unconfined AppArmor profile";
    let annotated = pod.annotations.entries().iter().find(|(key, profile)| {
        key.starts_with("container.apparmor.security.beta.kubernetes.io/") && profile.str() == "unconfined"
    });
    match annotated {
        Some((key, _)) => Some((Path::of("metadata.annotations").key(key), USES)),
        None => pod.in_any_context(USES, |it| it["appArmorProfile"]["type"].str() == "Unconfined"),
    }
}

fn selinux(pod: &Pod<'_>) -> Option<Violation> {
    pod.in_any_context("these SELinux options", |context| {
        let options = &context["seLinuxOptions"];
        let names_user_or_role = !options["user"].str().is_empty() || !options["role"].str().is_empty();
        names_user_or_role || !is_allowed(pod, SELINUX_TYPES, &options["type"])
    })
}

fn proc_mount(pod: &Pod<'_>) -> Option<Violation> {
    pod.with_unmasked_proc().filter(|_| !pod.has_own_users())
}

/// Rules before 1.19 read only annotations, and later ones only fields. Servers before 1.25 fill each from the other.
fn seccomp(pod: &Pod<'_>) -> Option<Violation> {
    const USES: &str = "an unconfined seccomp profile";
    let mut owners = Container::all_in(pod.spec).map(Some).chain([None]);
    let sees_annotations = pod.rules < 19 || pod.copies_seccomp_annotations();
    if sees_annotations && owners.any(|it| pod.annotated_seccomp(it).str() == "unconfined") {
        return Some((Path::of("metadata.annotations"), USES));
    }
    let sees_fields = pod.rules >= 19 || pod.server < 25;
    pod.in_any_context(USES, |it| sees_fields && it["seccompProfile"]["type"].str() == "Unconfined")
}

fn sysctls(pod: &Pod<'_>) -> Option<Violation> {
    let mut set = pod.spec["securityContext"]["sysctls"].items().iter();
    let position = set.position(|sysctl| !is_allowed(pod, SYSCTLS, &sysctl["name"]))?;
    Some((Path::of("spec.securityContext.sysctls").index(position), "this sysctl"))
}
