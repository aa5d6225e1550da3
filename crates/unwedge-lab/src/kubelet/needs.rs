//! What a pod specification asks of its node.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::ObjectId;
use crate::object::Fields;

/// The ConfigMaps and Secrets behind volumes and environment variables that are not optional.
pub(crate) fn mounted(spec: &Value, namespace: &str) -> BTreeSet<ObjectId> {
    let volumes = spec.items("/volumes").iter();
    let containers = || spec.items("/containers").iter().chain(spec.items("/initContainers"));
    let sources = volumes
        .clone()
        .chain(volumes.flat_map(|volume| volume.items("/projected/sources")))
        .chain(containers().flat_map(|container| container.items("/envFrom")))
        .chain(
            containers().flat_map(|container| container.items("/env")).map(|variable| &variable["valueFrom"]),
        );

    let mut found = BTreeSet::new();
    for source in sources {
        for (kind, fields) in [
            ("ConfigMap", ["configMap", "configMapRef", "configMapKeyRef"]),
            ("Secret", ["secret", "secretRef", "secretKeyRef"]),
        ] {
            let required =
                fields.iter().map(|field| &source[field]).filter(|reference| reference["optional"] != true);
            let names = required
                .filter_map(|reference| reference["name"].as_str().or(reference["secretName"].as_str()));
            found.extend(names.map(|name| ObjectId::new(kind, namespace, name)));
        }
    }
    found
}

/// The pod's service account, unless it is the one that every namespace is given.
pub(crate) fn service_account(spec: &Value, namespace: &str) -> Option<ObjectId> {
    let name =
        [spec.text("/serviceAccountName"), spec.text("/serviceAccount")].into_iter().find(|n| !n.is_empty());
    name.filter(|&name| name != "default").map(|name| ObjectId::new("ServiceAccount", namespace, name))
}

/// The projections for which the kubelet has to request a token.
pub(super) fn tokens(spec: &Value) -> impl Iterator<Item = &Value> {
    let sources = spec.items("/volumes").iter().flat_map(|volume| volume.items("/projected/sources"));
    sources.filter_map(|source| source.get("serviceAccountToken"))
}

/// A network plugin runs on the host's network and writes to the host's CNI configuration folder.
pub(crate) fn is_network_plugin(spec: &Value) -> bool {
    let is_cni_folder = |path: &str| path.contains("/cni/") && path.trim_end_matches('/').ends_with("/net.d");
    spec["hostNetwork"] == true
        && spec.items("/volumes").iter().any(|volume| is_cni_folder(volume.text("/hostPath/path")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_required_source_is_needed_and_no_optional_one() {
        let spec = json!({
            "volumes": [
                {"secret": {"secretName": "a"}},
                {"configMap": {"name": "skipped", "optional": true}},
                {"projected": {"sources": [{"configMap": {"name": "b"}}]}},
            ],
            "initContainers": [{"envFrom": [{"secretRef": {"name": "c"}}]}],
            "containers": [{"env": [{"value": "x"}, {"valueFrom": {"configMapKeyRef": {"name": "d"}}}]}],
        });
        let found: Vec<_> = mounted(&spec, "n").iter().map(ToString::to_string).collect();
        assert_eq!(found, ["ConfigMap/n/b", "ConfigMap/n/d", "Secret/n/a", "Secret/n/c"]);
    }

    #[test]
    fn a_network_plugin_needs_both_the_host_network_and_the_folder() {
        let cases = [
            (true, "/etc/cni/net.d", true),
            (true, "/var/lib/rancher/k3s/agent/etc/cni/net.d/", true),
            (false, "/etc/cni/net.d", false),
            (true, "/var/log", false),
        ];
        for (host_network, path, expected) in cases {
            let spec = json!({"hostNetwork": host_network, "volumes": [{"hostPath": {"path": path}}]});
            assert_eq!(is_network_plugin(&spec), expected, "{path}");
        }
    }
}
