//! The built-in resources: their kinds, scopes, and the versions under which each is served.

use super::KubeVersion;
use crate::value::{Text, text};

/// One built-in resource.
#[derive(Debug)]
pub struct Resource {
    /// The API group.
    pub group: &'static str,
    /// The kind of its objects.
    pub kind: &'static str,
    /// Whether its objects live in a namespace.
    pub namespaced: bool,
}

const NAMESPACED: bool = true;
const CLUSTER: bool = false;

/// The group of webhook configurations and admission policies.
pub const ADMISSION_GROUP: &str = "admissionregistration.k8s.io";

macro_rules! resources {
    ($($group:expr, $scope:expr => $($kind:ident)*;)*) => {
        &[$($(Resource { group: $group, kind: stringify!($kind), namespaced: $scope },)*)*]
    };
}

const BUILT_IN: &[Resource] = resources! {
    "", NAMESPACED => ConfigMap Secret Service ServiceAccount Pod Endpoints Event PersistentVolumeClaim
        ReplicationController LimitRange ResourceQuota PodTemplate Binding;
    "", CLUSTER => Namespace Node PersistentVolume;
    "apps", NAMESPACED => Deployment DaemonSet StatefulSet ReplicaSet ControllerRevision;
    "batch", NAMESPACED => Job CronJob;
    "rbac.authorization.k8s.io", NAMESPACED => Role RoleBinding;
    "rbac.authorization.k8s.io", CLUSTER => ClusterRole ClusterRoleBinding;
    ADMISSION_GROUP, CLUSTER => MutatingWebhookConfiguration ValidatingWebhookConfiguration ValidatingAdmissionPolicy
        ValidatingAdmissionPolicyBinding MutatingAdmissionPolicy MutatingAdmissionPolicyBinding;
    "apiextensions.k8s.io", CLUSTER => CustomResourceDefinition;
    "apiregistration.k8s.io", CLUSTER => APIService;
    "autoscaling", NAMESPACED => HorizontalPodAutoscaler;
    "policy", NAMESPACED => PodDisruptionBudget;
    "policy", CLUSTER => PodSecurityPolicy;
    "coordination.k8s.io", NAMESPACED => Lease;
    "discovery.k8s.io", NAMESPACED => EndpointSlice;
    "networking.k8s.io", NAMESPACED => Ingress NetworkPolicy;
    "networking.k8s.io", CLUSTER => IngressClass IPAddress ServiceCIDR;
    "scheduling.k8s.io", CLUSTER => PriorityClass;
    "node.k8s.io", CLUSTER => RuntimeClass;
    "storage.k8s.io", CLUSTER => StorageClass CSIDriver CSINode VolumeAttachment VolumeAttributesClass;
    "certificates.k8s.io", CLUSTER => CertificateSigningRequest;
    "flowcontrol.apiserver.k8s.io", CLUSTER => FlowSchema PriorityLevelConfiguration;
    "resource.k8s.io", CLUSTER => DeviceClass ResourceSlice;
    "resource.k8s.io", NAMESPACED => ResourceClaim ResourceClaimTemplate;
    "authentication.k8s.io", CLUSTER => TokenReview SelfSubjectReview;
    "authorization.k8s.io", CLUSTER => SubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview;
};

/// Resources that share one storage, and the group and version of each with its first and last release.
type Aliases = (&'static [&'static str], &'static [(&'static str, &'static str, u16, u16)]);

const NOW: u16 = u16::MAX;

const ALIASES: &[Aliases] = &[
    (
        &["horizontalpodautoscalers"],
        &[
            ("autoscaling", "v2", 23, NOW),
            ("autoscaling", "v1", 0, NOW),
            ("autoscaling", "v2beta1", 0, 24),
            ("autoscaling", "v2beta2", 0, 25),
        ],
    ),
    (
        &["events"],
        &[("", "v1", 0, NOW), ("events.k8s.io", "v1", 19, NOW), ("events.k8s.io", "v1beta1", 0, 24)],
    ),
    (
        &["ingresses"],
        &[
            ("networking.k8s.io", "v1", 19, NOW),
            ("networking.k8s.io", "v1beta1", 0, 21),
            ("extensions", "v1beta1", 0, 21),
        ],
    ),
    (&["endpointslices"], &[("discovery.k8s.io", "v1", 21, NOW), ("discovery.k8s.io", "v1beta1", 17, 24)]),
    (&["cronjobs"], &[("batch", "v1", 21, NOW), ("batch", "v1beta1", 0, 24)]),
    (&["poddisruptionbudgets"], &[("policy", "v1", 21, NOW), ("policy", "v1beta1", 0, 24)]),
    (&["runtimeclasses"], &[("node.k8s.io", "v1", 20, NOW), ("node.k8s.io", "v1beta1", 0, 24)]),
    (&["csinodes"], &[("storage.k8s.io", "v1", 17, NOW), ("storage.k8s.io", "v1beta1", 0, 21)]),
    (
        &["certificatesigningrequests"],
        &[("certificates.k8s.io", "v1", 19, NOW), ("certificates.k8s.io", "v1beta1", 0, 21)],
    ),
];

/// Groups that served all of their resources as v1beta1 too, up to 1.21.
const BETA_UNTIL_1_21: &[&str] = &[
    "coordination.k8s.io",
    "rbac.authorization.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
    "authentication.k8s.io",
    "authorization.k8s.io",
];

/// The built-in resource of this group and kind.
pub fn built_in(group: &str, kind: &str) -> Option<&'static Resource> {
    BUILT_IN
        .iter()
        .find(|resource| resource.kind == kind && (resource.group == group || group == "extensions"))
}

/// The built-in resource that a person means by `name`.
pub fn called(name: &str) -> Option<&'static Resource> {
    let by_kind = BUILT_IN.iter().find(|resource| resource.kind.eq_ignore_ascii_case(name));
    by_kind.or_else(|| BUILT_IN.iter().find(|resource| plural(resource.kind) == name))
}

/// The built-in resources of `group`.
pub fn in_group(group: &str) -> impl Iterator<Item = &'static Resource> {
    BUILT_IN.iter().filter(move |resource| resource.group == group)
}

/// Whether Kubernetes itself serves this group.
pub fn is_built_in_group(group: &str) -> bool {
    in_group(group).next().is_some()
        || matches!(group, "extensions" | "events.k8s.io" | "internal.apiserver.k8s.io")
}

/// The resource name that Kubernetes derives from a kind.
pub fn plural(kind: &str) -> Text {
    let lower = kind.to_ascii_lowercase();
    match lower.as_bytes() {
        _ if lower == "endpoints" => lower.into(),
        [.., b's' | b'x'] => text!("{lower}es"),
        [.., before, b'y'] if !b"aeiou".contains(before) => text!("{}ies", &lower[..lower.len() - 1]),
        _ => text!("{lower}s"),
    }
}

/// Every group and version under which `server` offers a built-in resource; none if there is only one.
pub fn equivalents(group: &str, resource: &str, server: KubeVersion) -> Vec<(Text, Text)> {
    let listed = ALIASES
        .iter()
        .find(|(names, at)| names.contains(&resource) && at.iter().any(|alias| alias.0 == group));
    match listed {
        Some((_, aliases)) => aliases
            .iter()
            .filter(|(.., first, last)| (*first..=*last).contains(&server.0))
            .map(|(group, version, ..)| ((*group).into(), (*version).into()))
            .collect(),
        None if server.0 <= 21 && BETA_UNTIL_1_21.contains(&group) => {
            vec![(group.into(), "v1".into()), (group.into(), "v1beta1".into())]
        }
        None => Vec::new(),
    }
}

/// The group and the version in an `apiVersion`.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// The `apiVersion` of a group and version.
pub fn api_version(group: &str, version: &str) -> Text {
    if group.is_empty() { version.into() } else { text!("{group}/{version}") }
}
