//! The order in which each installer applies objects, and what it waits for on the way.

use std::sync::Arc;

use crate::cluster::{Cluster, Installer};
use crate::model::Object;

/// Objects applied in one go.
pub(super) struct Batch {
    pub objects: Vec<Arc<Object>>,
    pub waits_for: Awaited,
}

/// The workloads of a batch that must be up before the next one starts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Awaited {
    Nothing,
    Jobs,
    Everything,
}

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

/// The annotation by which Argo CD orders a sync.
pub(crate) const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";

/// Pre-install hooks come in phase -1, and post-install hooks in phase 1.
type Moment = (i8, i64);

pub(super) fn batches(cluster: &Cluster) -> Vec<Batch> {
    let (objects, installer) = (&cluster.applied, cluster.settings.installer.unwrap_or(Installer::Kubectl));
    let mut timed: Vec<(Moment, &Arc<Object>)> =
        objects.values().filter_map(|it| Some((moment(it, installer)?, it))).collect();
    let rank = |object: &Object| KINDS.iter().position(|kind| *kind == object.id.kind).unwrap_or(KINDS.len());
    match installer {
        Installer::Kubectl => {}
        Installer::Helm => timed.sort_by_cached_key(|(moment, it)| (*moment, rank(it), it.id.kind.clone())),
        // Argo CD leaves configurations and custom resources tied; a race takes its worst order.
        Installer::Argocd => timed.sort_by_cached_key(|(moment, it)| (*moment, rank(it), it.id.name.clone())),
        Installer::Flux => timed.sort_by_cached_key(|(_, it)| (flux_stage(&it.id.kind), rank(it))),
    }
    let batch = |chunk: &[(Moment, &Arc<Object>)]| Batch {
        objects: chunk.iter().map(|(_, object)| (*object).clone()).collect(),
        waits_for: match (installer, chunk[0].0) {
            (Installer::Argocd, _) => Awaited::Everything,
            (Installer::Helm, (phase, _)) if phase != 0 => Awaited::Jobs,
            _ => Awaited::Nothing,
        },
    };
    timed.chunk_by(|a, b| a.0 == b.0).map(batch).collect()
}

/// When an object is applied; never, for a hook of some other occasion.
fn moment(object: &Object, installer: Installer) -> Option<Moment> {
    let number = |key| object.annotation(key).and_then(|text| text.trim().parse().ok());
    let has = |key, hook: &str| {
        object.annotation(key).is_some_and(|hooks| hooks.split(',').any(|it| it.trim() == hook))
    };
    let (helm, argo) = ("helm.sh/hook", "argocd.argoproj.io/hook");
    let helm_phase = || match object.annotation(helm) {
        None => Some(0),
        Some(_) if has(helm, "pre-install") || has(helm, "crd-install") => Some(-1),
        Some(_) => has(helm, "post-install").then_some(1),
    };
    let weight = number("helm.sh/hook-weight").filter(|_| object.annotation(helm).is_some());
    match installer {
        Installer::Kubectl | Installer::Flux => Some((0, 0)),
        Installer::Helm => Some((helm_phase()?, weight.unwrap_or(0))),
        Installer::Argocd => {
            let phases = [("PreSync", -1), ("Sync", 0), ("PostSync", 1)];
            let own = || phases.into_iter().find(|(name, _)| has(argo, name)).map(|(_, phase)| phase);
            Some((
                if object.annotation(argo).is_some() { own()? } else { helm_phase()? },
                number(SYNC_WAVE).or(weight).unwrap_or(0),
            ))
        }
    }
}

fn flux_stage(kind: &str) -> u8 {
    match kind {
        "CustomResourceDefinition" | "Namespace" | "ClusterRole" => 0,
        _ if kind.ends_with("Class") => 1,
        _ if kind.ends_with("WebhookConfiguration") => 3,
        _ => 2,
    }
}
