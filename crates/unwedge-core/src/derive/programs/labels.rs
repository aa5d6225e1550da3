//! Namespace labels that have effects which no manifest shows, such as switching off Pod Security.

const DOMAINS: [&str; 5] = ["kubernetes.io", "k8s.io", "openshift.io", "kubernetes.azure.com", "istio.io"];

/// Whether Kubernetes, a platform or a mesh acts on a Namespace label of this key.
pub(crate) fn is_read_by_platform(key: &str) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    DOMAINS.iter().any(|it| domain.ends_with(it)) || key == "istio-injection"
}
