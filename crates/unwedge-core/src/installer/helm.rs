//! Helm applies by kind, runs its hooks one by one, and keeps a record of each release in a Secret.
//!
//! <https://github.com/helm/helm/blob/v4.0.0/pkg/action/install.go> and `hooks.go` beside it.

use std::sync::Arc;

use super::{Awaited, Occasion, Phase, Step};
use crate::model::{Hook, Object, Spec};

/// Helm 4's order of kinds. Argo CD's is the same up to APIService.
const KINDS: &[&str] = &[
    "PriorityClass",
    "Namespace",
    "NetworkPolicy",
    "ResourceQuota",
    "LimitRange",
    "PodSecurityPolicy",
    "PodDisruptionBudget",
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "HorizontalPodAutoscaler",
    "StatefulSet",
    "Job",
    "CronJob",
    "IngressClass",
    "Ingress",
    "APIService",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];

pub(super) fn rank(object: &Object) -> usize {
    KINDS.iter().position(|kind| *kind == object.id.kind).unwrap_or(KINDS.len())
}

/// Helm 3 does not know webhook configurations, and sorts them among the custom resources by kind. Says whether
/// that moves anything.
pub(super) fn reorder_for_helm_3(objects: &mut [Arc<Object>]) -> bool {
    let key = |it: &Arc<Object>| (rank(it).min(KINDS.len() - 2), it.id.kind.clone());
    let moves = !objects.is_sorted_by_key(key);
    objects.sort_by_cached_key(key);
    moves
}

pub(super) fn weight(object: &Object) -> Option<i64> {
    object.helm_hooks().and(object.annotation("helm.sh/hook-weight"))?.trim().parse().ok()
}

/// When an object is applied; never, for a hook of some other occasion.
pub(super) fn phase(object: &Object, occasion: Occasion) -> Option<Phase> {
    let Some(hooks) = object.helm_hooks() else { return Some(Phase::Main) };
    let of_hook = |hook: Hook| match (hook, occasion) {
        (Hook::PreInstall, Occasion::Install) | (Hook::PreUpgrade, Occasion::Upgrade) => Some(Phase::Before),
        (Hook::PostInstall, Occasion::Install) | (Hook::PostUpgrade, Occasion::Upgrade) => Some(Phase::After),
        _ => None,
    };
    hooks.into_iter().filter_map(of_hook).min()
}

pub(super) fn steps(mut objects: Vec<Arc<Object>>, occasion: Occasion) -> Vec<Step> {
    objects.sort_by_cached_key(|object| (rank(object), object.id.kind.clone()));
    let of =
        |wanted| objects.iter().filter(|it| phase(it, occasion) == Some(wanted)).cloned().collect::<Vec<_>>();
    let hooks = |phase| {
        let mut hooks = of(phase);
        hooks.sort_by_cached_key(|hook| (weight(hook).unwrap_or(0), hook.id.name.clone()));
        let up_to_each_job =
            hooks.split_inclusive(|it| matches!(&it.spec, Spec::Workload(pods) if pods.runs_to_completion()));
        up_to_each_job.map(|hooks| Step::new(phase, hooks.to_vec(), Awaited::Jobs)).collect()
    };
    [
        hooks(Phase::Before),
        vec![Step::new(Phase::Main, of(Phase::Main), Awaited::Nothing)],
        hooks(Phase::After),
    ]
    .concat()
}
