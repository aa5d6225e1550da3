//! Recognises a platform by what it cannot help leaving in a cluster.

use std::sync::Arc;

use unwedge_core::model::Object;

/// The name of the platform's profile.
pub(super) fn detect(git_version: &str, objects: &[Arc<Object>]) -> Option<&'static str> {
    let by_version = [("-eks-", "eks"), ("-gke.", "gke"), ("+k3s", "k3s")];
    let by_object = |object: &Arc<Object>| match (object.id.kind.as_str(), object.id.name.as_str()) {
        ("Namespace", "openshift-service-ca" | "openshift-kube-apiserver") => Some("openshift"),
        ("Namespace", "kube-system") if object.labels()["kubernetes.azure.com/managedby"].str() == "aks" => {
            Some("aks")
        }
        ("ConfigMap", "kubeadm-config") if object.id.namespace == "kube-system" => Some("kubeadm"),
        _ => None,
    };
    let named = by_version.into_iter().find(|(mark, _)| git_version.contains(mark)).map(|(_, name)| name);
    named.or_else(|| objects.iter().find_map(by_object))
}

#[cfg(test)]
mod tests {
    use super::*;
    use unwedge_core::model::{Document, Origin};
    use unwedge_core::value::yaml;

    #[test]
    fn knows_each_platform_by_its_version_or_its_objects() {
        let cases = [
            ("v1.30.4-eks-a737599", "kind: Namespace, metadata: {name: a}", Some("eks")),
            ("v1.30.5-gke.1014001", "kind: Namespace, metadata: {name: a}", Some("gke")),
            ("v1.31.1+k3s1", "kind: Namespace, metadata: {name: a}", Some("k3s")),
            ("v1.31.1", "kind: Namespace, metadata: {name: openshift-service-ca}", Some("openshift")),
            (
                "v1.31.1",
                "kind: Namespace, metadata: {name: kube-system, labels: {kubernetes.azure.com/managedby: aks}}",
                Some("aks"),
            ),
            (
                "v1.31.1",
                "kind: ConfigMap, metadata: {name: kubeadm-config, namespace: kube-system}",
                Some("kubeadm"),
            ),
            ("v1.31.1", "kind: ConfigMap, metadata: {name: kubeadm-config, namespace: shop}", None),
        ];
        for (version, fields, expected) in cases {
            let body = yaml::parse(&format!("{{apiVersion: v1, {fields}}}")).unwrap();
            let object =
                Object::new(Document { body, origin: Origin::Cluster, default_namespace: "default".into() });
            assert_eq!(detect(version, &[Arc::new(object.unwrap())]), expected, "{fields}");
        }
    }
}
