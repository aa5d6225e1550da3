//! The lists of built-in kinds that a patch merges item by item. It replaces any other list whole.

use crate::value::{Path, Step};

/// The field by which the items of the list at `path` are told apart; empty if they are plain values.
///
/// These are the `patchMergeKey`s in <https://github.com/kubernetes/api>.
pub(crate) fn merge_key(path: &Path) -> Option<&'static str> {
    let mut keys = path
        .0
        .iter()
        .rev()
        .filter_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None });
    Some(match (keys.next()?, keys.next().unwrap_or_default()) {
        (
            "containers" | "initContainers" | "ephemeralContainers" | "volumes" | "imagePullSecrets",
            "spec",
        )
        | ("schedulingGates" | "resourceClaims", "spec")
        | ("env", _)
        | ("secrets" | "webhooks", "") => "name",
        ("volumeMounts", _) => "mountPath",
        ("volumeDevices", _) => "devicePath",
        ("ports", "containers" | "initContainers" | "ephemeralContainers") => "containerPort",
        ("ports", "spec") => "port",
        ("hostAliases", "spec") => "ip",
        ("topologySpreadConstraints", "spec") => "topologyKey",
        ("ownerReferences", "metadata") => "uid",
        ("finalizers", "metadata") => "",
        _ => return None,
    })
}
