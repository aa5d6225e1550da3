//! The built-in resources: their kinds, scopes, and the versions under which each is served.

use std::collections::BTreeSet;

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

/// The first release that serves these kinds under `v1` by default, where that is after the oldest modelled.
const STABLE_SINCE: &[(u16, &[&str])] = &[
    (18, &["CSIDriver"]),
    (19, &["IngressClass"]),
    (28, &["SelfSubjectReview"]),
    (29, &["FlowSchema", "PriorityLevelConfiguration"]),
    (30, &["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"]),
    (33, &["IPAddress", "ServiceCIDR"]),
    (
        34,
        &["VolumeAttributesClass", "DeviceClass", "ResourceSlice", "ResourceClaim", "ResourceClaimTemplate"],
    ),
    (36, &["MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"]),
];

/// The resources of built-in groups that no analysis needs: new, removed or rarely written ones.
const OTHERS: &[(&str, &str)] = &[
    ("", "componentstatuses"),
    ("authorization.k8s.io", "localsubjectaccessreviews"),
    ("certificates.k8s.io", "clustertrustbundles podcertificaterequests"),
    ("coordination.k8s.io", "leasecandidates"),
    ("events.k8s.io", "events"),
    (
        "extensions",
        "daemonsets deployments ingresses networkpolicies podsecuritypolicies replicasets replicationcontrollers",
    ),
    ("internal.apiserver.k8s.io", "storageversions"),
    ("networking.k8s.io", "clustercidrs"),
    ("policy", "evictions"),
    (
        "resource.k8s.io",
        "devicetaintrules podschedulingcontexts podschedulings resourceclaimparameters resourceclasses \
         resourceclassparameters resourcepoolstatusrequests",
    ),
    ("scheduling.k8s.io", "compositepodgroups podgroups workloads"),
    ("storage.k8s.io", "csistoragecapacities"),
];

/// Whether any release has had the resource `name` in a built-in group.
pub fn has_had(group: &str, name: &str) -> bool {
    in_group(group).any(|resource| plural(resource.kind) == name)
        || OTHERS.iter().any(|(own, names)| *own == group && names.split_whitespace().any(|it| it == name))
}

/// Each `group/version` and `group/version/Kind` that `server` serves by default, as charts ask for them.
pub fn served(server: KubeVersion) -> Vec<String> {
    let server = server.max(KubeVersion::OLDEST);
    let versions = |resource: &Resource| -> Vec<Text> {
        let since = STABLE_SINCE.iter().find(|(_, kinds)| kinds.contains(&resource.kind));
        let listed = equivalents(resource.group, &plural(resource.kind), server);
        let own = |version| api_version(resource.group, version);
        match resource.kind {
            "PodSecurityPolicy" => Vec::from_iter((server.0 <= 24).then(|| own("v1beta1"))),
            _ if since.is_some_and(|(first, _)| server.0 < *first) => Vec::new(),
            _ if resource.group == ADMISSION_GROUP && server.0 <= 21 => vec![own("v1"), own("v1beta1")],
            _ if listed.is_empty() => vec![own("v1")],
            _ => listed.iter().map(|(group, version)| api_version(group, version)).collect(),
        }
    };
    let each = BUILT_IN.iter().flat_map(|it| versions(it).into_iter().map(move |version| (version, it.kind)));
    let all: BTreeSet<String> =
        each.flat_map(|(version, kind)| [format!("{version}/{kind}"), version.into()]).collect();
    all.into_iter().collect()
}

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

/// All built-in resources.
pub fn all() -> impl Iterator<Item = &'static Resource> {
    BUILT_IN.iter()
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

/// Whether it is one of the policy engines' kinds that have no namespace. Their definitions are seldom beside them, and
/// those of constraints are made at run time.
pub(super) fn is_cluster_scoped_policy(group: &str, kind: &str) -> bool {
    match group {
        "policies.kyverno.io" => !kind.starts_with("Namespaced") && kind != "PolicyException",
        _ => matches!(
            group.strip_suffix(".gatekeeper.sh"),
            Some("templates" | "constraints" | "mutations" | "expansion")
        ),
    }
}
