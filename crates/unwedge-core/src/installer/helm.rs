//! Helm applies by kind, runs its hooks one by one, and keeps a record of each release in a Secret.
//!
//! <https://github.com/helm/helm/blob/v4.2.0/pkg/action/install.go>, with `upgrade.go` and `hooks.go` beside it.

use std::sync::Arc;

use super::task::{Occasion, Task};
use super::{Action, Awaited, Phase, Step};
use crate::cluster::Installer;
use crate::model::{Hook, Object, Spec, resources};
use crate::state::{Departure, Wait};

/// Helm 4's order of kinds. Argo CD's is the same from Namespace to APIService.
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

/// The rank of every other kind.
pub(super) const UNLISTED: usize = KINDS.len();

pub(super) fn rank(object: &Object) -> usize {
    KINDS.iter().position(|kind| *kind == object.id.kind).unwrap_or(UNLISTED)
}

/// Helm 3 does not know webhook configurations, and sorts them among the custom resources by kind. Says whether
/// that moves anything.
pub(super) fn reorder_for_helm_3(writes: &mut [(Action, Arc<Object>)]) -> bool {
    let key = |(_, it): &(Action, Arc<Object>)| (rank(it).min(KINDS.len() - 2), it.id.kind.clone());
    let moves = !writes.is_sorted_by_key(key);
    writes.sort_by_cached_key(key);
    moves
}

pub(super) fn weight(object: &Object) -> Option<i64> {
    object.annotation("helm.sh/hook-weight")?.parse().ok()
}

pub(super) fn steps(task: &Task<'_>) -> Vec<Step> {
    let mut objects = task.objects.clone();
    objects.sort_by_cached_key(|object| (rank(object), object.id.kind.clone()));
    let (hooks, manifests): (Vec<_>, Vec<_>) = objects.into_iter().partition(|it| it.helm_hooks().is_some());
    let [before, after] = match task.occasion {
        Occasion::Install => [Hook::PreInstall, Hook::PostInstall],
        Occasion::Upgrade => [Hook::PreUpgrade, Hook::PostUpgrade],
    };
    let (foreign, own): (Vec<_>, Vec<_>) = manifests.iter().partition(|object| is_foreign(task, object));
    let (early, late) = (due_hooks(task, &hooks, before), due_hooks(task, &hooks, after));
    let sent: Vec<&Arc<Object>> = manifests.iter().chain(early.iter().chain(&late).copied()).collect();
    let waits = foreign
        .iter()
        .map(|object| Wait::Replaced(object.id.clone()))
        .chain(kinds_left_out(task, &sent))
        .chain(departures(task));

    let mut steps = vec![Step {
        awaited: Awaited { waits: waits.collect(), ..Awaited::default() },
        ..Step::new(Phase::Before, [])
    }];
    steps.extend(hook_steps(task, &early, Phase::Before));
    // An upgrade gives up at the first object that it cannot create, but goes on after one that it cannot update.
    let ids = own.iter().map(|object| &object.id);
    let halts_at =
        ids.filter(|id| task.occasion == Occasion::Upgrade && task.is_added(id)).cloned().collect();
    // Helm 4 applies on the server's side, and so sends every object.
    steps.push(Step { halts_at, ..Step::new(Phase::Main, own.into_iter().map(|object| task.sent(object))) });
    steps.push(Step::deleting(Phase::Main, &task.dropped));
    if task.conduct().waits {
        steps.push(Step { awaited: task.wait_for(manifests.iter().map(|it| &it.id)), ..Step::default() });
    }
    steps.extend(hook_steps(task, &late, Phase::After));
    steps
}

fn due_hooks<'a>(task: &Task<'_>, all: &'a [Arc<Object>], occasion: Hook) -> Vec<&'a Arc<Object>> {
    let is_due = |hook: &&Arc<Object>| {
        !task.conduct().skips_hooks && hook.helm_hooks().is_some_and(|it| it.contains(&occasion))
    };
    let mut hooks: Vec<&Arc<Object>> = all.iter().filter(is_due).collect();
    hooks.sort_by_cached_key(|hook| (weight(hook).unwrap_or(0), hook.id.name.clone()));
    hooks
}

/// One hook after another, each up to its end. Those that are to be deleted go once the last has succeeded.
fn hook_steps(task: &Task<'_>, hooks: &[&Arc<Object>], phase: Phase) -> Vec<Step> {
    let step = |hook: &&Arc<Object>| {
        let policy = hook.helm_delete_policy();
        let is_made_anew = policy.before_creation || policy.on_success;
        let write = if is_made_anew { (Action::Recreate, Arc::clone(hook)) } else { task.sent(hook) };
        let job =
            task.cluster.workload(&hook.id).filter(|id| task.cluster[*id].template.runs_to_completion());
        Step {
            awaited: Awaited { workloads: Vec::from_iter(job), ..Awaited::default() },
            ..Step::new(phase, [write])
        }
    };
    let deleted = hooks.iter().rev().copied().filter(|hook| hook.is_deleted_on_success_by(Installer::Helm));
    hooks.iter().map(step).chain([Step::deleting(phase, deleted)]).collect()
}

/// Where the real upgrade is not the one that these steps describe.
fn departures(task: &Task<'_>) -> Vec<Wait> {
    if task.occasion == Occasion::Install {
        return Vec::new();
    }
    let otherwise = &task.cluster.settings.rendered_otherwise_in_upgrade;
    let owner = task.release.owner.as_ref();
    let rendered =
        task.release.objects.iter().find(|id| otherwise.contains(id)).map(|id| owner.unwrap_or(id));
    let reinstalled = owner.filter(|_| is_reinstalled(task));
    let departures = [(rendered, Departure::Rendering), (reinstalled, Departure::Reinstall)];
    departures.into_iter().filter_map(|(id, how)| Some(Wait::OtherUpgrade(id?.clone(), how))).collect()
}

/// Whether Flux uninstalls the release, since its HelmRelease now names another.
///
/// <https://github.com/fluxcd/helm-controller/blob/main/internal/action/verify.go>
pub(super) fn is_reinstalled(task: &Task<'_>) -> bool {
    let versions = |owner| task.cluster.previous_object(owner).zip(task.cluster.applied.get(owner));
    let Some((old, new)) = task.release.owner.as_ref().and_then(versions) else { return false };
    let identity = |object: &Object| {
        let (id, spec) = (&object.id, &object.body["spec"]);
        let target = spec["targetNamespace"].as_str();
        let usual_name = target.map_or(id.name.to_string(), |target| format!("{target}-{}", id.name));
        let namespaces =
            [target, spec["storageNamespace"].as_str()].map(|it| it.unwrap_or(&id.namespace).to_owned());
        (spec["releaseName"].as_str().map_or(usual_name, String::from), namespaces)
    };
    // With `chartRef` or a path, only the chart itself has its name.
    let [before, after] = [old, new].map(|it| it.body["spec"]["chart"]["spec"]["chart"].as_str());
    let is_other_chart =
        before.zip(after).is_some_and(|(a, b)| a != b && !a.contains('/') && !b.contains('/'))
            && new.body["spec"]["upgrade"]["chartNameChangeStrategy"].str() != "InPlaceUpdate";
    new.id.kind == "HelmRelease" && (identity(old) != identity(new) || is_other_chart)
}

/// Whether the object is there as a hook or from `crds`, without the annotation by which Helm knows its own.
fn is_foreign(task: &Task<'_>, object: &Object) -> bool {
    let (cluster, id) = (task.cluster, &object.id);
    let old = cluster.previous.as_ref().and_then(|previous| previous.applied.get(id));
    let Some(old) = old.filter(|_| task.occasion == Occasion::Upgrade && !task.release.takes_ownership)
    else {
        return false;
    };
    let is_left_hook = old.helm_hooks().is_some() && !old.helm_delete_policy().on_success;
    (is_left_hook || cluster.has_left_crds_folder(id))
        && old.annotation("meta.helm.sh/release-name").is_none()
}

/// The definitions in `crds` that an upgrade leaves alone, although what it sends needs them as they are now.
fn kinds_left_out(task: &Task<'_>, sent: &[&Arc<Object>]) -> Vec<Wait> {
    let cluster = task.cluster;
    let is_left_out =
        |it: &&Arc<Object>| task.is_changed(&it.id) && task.first.iter().all(|first| first.id != it.id);
    let wait = |definition: &Arc<Object>| {
        let Spec::CustomResourceDefinition(new) = &definition.spec else { return None };
        let users = sent.iter().filter(|it| it.id.group == new.group && it.id.kind == new.kind);
        let mut versions = users.map(|user| resources::split_api_version(user.body["apiVersion"].str()).1);
        match cluster.previous_object(&definition.id).map(|old| &old.spec) {
            Some(Spec::CustomResourceDefinition(old)) => versions
                .any(|version| old.versions.iter().all(|served| served != version))
                .then(|| Wait::Replaced(definition.id.clone())),
            _ => versions.next().map(|_| Wait::Stored(definition.id.clone())),
        }
    };
    task.release
        .first
        .iter()
        .filter_map(|id| cluster.applied.get(id))
        .filter(is_left_out)
        .filter_map(wait)
        .collect()
}
