//! The checks that the level `restricted` adds to those of `baseline`.

use super::{Control, Pod, Violation, adds_other_than};
use crate::model::Container;
use crate::value::Value;

/// The fields that a volume may have.
const VOLUME_FIELDS: &[&str] = &[
    "name",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

pub(super) const CONTROLS: [Control; 7] = [
    Control { name: "Volume Types", check: volumes },
    Control { name: "Running as Non-root", check: root },
    Control { name: "Running as Non-root user", check: root_user },
    Control { name: "/proc Mount Type", check: proc_mount },
    Control { name: "Privilege Escalation", check: escalation },
    Control { name: "Capabilities", check: capabilities },
    Control { name: "Seccomp", check: seccomp },
];

fn is_for_windows(pod: &Pod<'_>) -> bool {
    pod.rules >= 25 && pod.spec["os"]["name"].str() == "windows"
}

fn volumes(pod: &Pod<'_>) -> Option<Violation> {
    pod.in_volumes("a volume of this type", |volume| {
        volume
            .entries()
            .iter()
            .any(|(key, source)| !source.is_null() && !VOLUME_FIELDS.contains(&key.as_str()))
    })
}

fn root(pod: &Pod<'_>) -> Option<Violation> {
    if pod.has_own_users() {
        return None;
    }
    let is_set_for_all = pod.spec["securityContext"]["runAsNonRoot"] == true.into();
    let is_silent = |context: &Value| !is_set_for_all && context["runAsNonRoot"].is_null();
    pod.in_any_context("runAsNonRoot: false", |it| it["runAsNonRoot"] == false.into())
        .or_else(|| pod.in_containers("a container without runAsNonRoot", is_silent))
}

fn root_user(pod: &Pod<'_>) -> Option<Violation> {
    pod.in_any_context("runAsUser: 0", |it| {
        pod.rules >= 23 && !pod.has_own_users() && it["runAsUser"] == 0.into()
    })
}

fn proc_mount(pod: &Pod<'_>) -> Option<Violation> {
    pod.with_unmasked_proc()
}

fn escalation(pod: &Pod<'_>) -> Option<Violation> {
    let uses = "a container without allowPrivilegeEscalation: false";
    pod.in_containers(uses, |it| {
        pod.rules >= 8 && !is_for_windows(pod) && it["allowPrivilegeEscalation"] != false.into()
    })
}

fn capabilities(pod: &Pod<'_>) -> Option<Violation> {
    pod.in_containers("a container that does not drop all capabilities", |context| {
        let drops_all = context["capabilities"]["drop"].items().contains(&"ALL".into());
        pod.rules >= 22
            && !is_for_windows(pod)
            && (!drops_all || adds_other_than(context, &["NET_BIND_SERVICE"]))
    })
}

fn seccomp(pod: &Pod<'_>) -> Option<Violation> {
    let has_profile = |container: Option<Container<'_>>| {
        let owner = container.map_or(pod.spec, |it| it.body);
        let is_annotated = pod.copies_seccomp_annotations() && !pod.annotated_seccomp(container).is_null();
        is_annotated || !owner["securityContext"]["seccompProfile"].is_null()
    };
    if pod.rules < 19 || is_for_windows(pod) || has_profile(None) {
        return None;
    }
    let without = Container::all_in(pod.spec).find(|it| !has_profile(Some(*it)))?;
    Some((without.path().key("securityContext"), "a container without a seccompProfile"))
}
