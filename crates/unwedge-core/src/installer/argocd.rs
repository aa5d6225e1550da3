//! Argo CD syncs by phase, wave, kind and name, and waits for each wave but the last to be healthy.
//!
//! <https://github.com/argoproj/argo-cd/blob/v3.4.3/gitops-engine/pkg/sync/sync_context.go>

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::removal::is_kept_by_helm;
use super::task::{Occasion, Task};
use super::{Action, Awaited, Phase, Step, helm};
use crate::cluster::{Installer, Release};
use crate::model::{Controller, Hook, Object, ObjectId, Spec};
use crate::state::{Departure, SYNC_WAVE, Wait};
use crate::value::Value;

const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// A phase, and a wave in it.
type Moment = (Phase, i64);

/// The value of a sync option for `object`: its own, or else that of its Application.
fn option<'a>(release: &'a Release, object: &'a Object, name: &str) -> Option<&'a str> {
    let mut options = object.listed(SYNC_OPTIONS).chain(release.sync_options.iter().map(|it| it.as_str()));
    options.find_map(|option| option.strip_prefix(name)?.strip_prefix('='))
}

fn is_on(release: &Release, object: &Object, name: &str) -> bool {
    option(release, object, name) == Some("true")
}

pub(super) fn skips_dry_run(release: &Release, object: &Object) -> bool {
    is_on(release, object, "SkipDryRunOnMissingResource")
}

/// Argo CD puts its tracking label or annotation on every object but a CustomResourceDefinition. So it does not find
/// one that has left the source: <https://github.com/argoproj/argo-cd/blob/v3.4.3/reposerver/repository/repository.go#L1748>
pub(super) fn is_tracked(object: &Object) -> bool {
    !matches!(object.spec, Spec::CustomResourceDefinition(_))
}

/// `helm.sh/resource-policy: keep` is no exception here.
pub(super) fn prunes(release: &Release, old: &Object) -> bool {
    release.prunes == Some(true)
        && old.argo_cd_hooks().is_none()
        && option(release, old, "Prune") != Some("false")
}

/// An object that has become a hook still looks like an ordinary one in the cluster, until that hook has run. So it
/// is up for pruning, unless it runs before the main phase.
pub(super) fn has_become_late_hook(old: &Object, new: &Object) -> bool {
    old.argo_cd_hooks().is_none()
        && new.argo_cd_hooks().is_some()
        && phases(new).first().is_some_and(|phase| *phase != Phase::Before)
}

pub(super) fn deletes_with_application(release: &Release, old: &Object) -> bool {
    is_tracked(old) && !is_kept_by_helm(old) && option(release, old, "Delete") != Some("false")
}

/// Whether an object counts for the health of its Application.
pub(super) fn counts_for_health(object: &Object) -> bool {
    object.argo_cd_hooks().is_none()
        && object.annotation("argocd.argoproj.io/ignore-healthcheck") != Some("true")
}

fn phases(object: &Object) -> Vec<Phase> {
    let Some(hooks) = object.argo_cd_hooks() else { return vec![Phase::Main] };
    let all = [(Hook::PreSync, Phase::Before), (Hook::Sync, Phase::Main), (Hook::PostSync, Phase::After)];
    all.into_iter().filter(|(hook, _)| hooks.contains(hook)).map(|(_, phase)| phase).collect()
}

fn wave(object: &Object) -> i64 {
    let own = object.annotation(SYNC_WAVE).and_then(|text| text.parse().ok());
    own.or(helm::weight(object)).unwrap_or(0)
}

/// Its order of kinds ends with APIService. All others go by name, webhook configurations among them.
fn rank(object: &Object) -> usize {
    let is_listed = object.id.kind != "PriorityClass" && !matches!(object.spec, Spec::Webhooks(_));
    if is_listed { helm::rank(object) } else { helm::UNLISTED }
}

pub(super) fn steps(task: &Task<'_>) -> Vec<Step> {
    let mut timed: Vec<(Moment, &Arc<Object>)> = task
        .objects
        .iter()
        .flat_map(|it| phases(it).into_iter().map(move |phase| ((phase, wave(it)), it)))
        .collect();
    move_up_to_first_user(&mut timed);
    // Of two with one name, the configuration first is the worse order.
    timed.sort_by_cached_key(|(moment, it)| {
        (*moment, rank(it), it.id.name.clone(), !matches!(it.spec, Spec::Webhooks(_)))
    });
    let pruned = deletions(task, &mut timed);

    let moments: BTreeSet<Moment> = timed.iter().chain(&pruned).map(|(moment, _)| *moment).collect();
    let mut steps = Vec::new();
    for moment in &moments {
        let range = timed.partition_point(|it| it.0 < *moment)..timed.partition_point(|it| it.0 <= *moment);
        let objects = || timed[range.clone()].iter().map(|(_, object)| *object);
        let pruned = pruned.iter().filter(|it| it.0 == *moment).map(|(_, object)| *object);
        let asks_first = |object: &&Arc<Object>| option(task.release, object, "Prune") == Some("confirm");
        let confirmations = pruned.clone().filter(asks_first).map(|it| Wait::Confirmation(it.id.clone()));
        let leftovers = objects().filter(|it| keeps_dropped_fields(task, it));
        let leftovers = leftovers.map(|it| Wait::OtherUpgrade(it.id.clone(), Departure::LeftoverFields));
        let collections = pruned.clone().flat_map(|it| collections(task, it));
        let waits = confirmations.chain(collections).chain(leftovers).collect();
        steps.push(Step { awaited: Awaited { waits, ..Awaited::default() }, ..Step::new(moment.0, []) });

        steps.push(Step::deleting(moment.0, pruned));

        let mut step = Step::new(moment.0, objects().filter_map(|object| write(task, object)));
        let is_hook = |object: &&Arc<Object>| object.argo_cd_hooks().is_some();
        if moments.last() != Some(moment) || (moments.len() > 1 && objects().any(|it| is_hook(&it))) {
            step.awaited = task.wait_for(objects().map(|object| &object.id));
        } else {
            step.awaited = task.wait_for(objects().filter(is_hook).map(|object| &object.id));
        }
        steps.push(step);
        // Each hook is created with a finalizer, which is taken off once its wave is over.
        steps.push(Step::new(moment.0, objects().filter(is_hook).map(|it| (Action::Repeat, it.clone()))));
    }
    let finished = task.objects.iter().filter(|it| it.is_deleted_on_success_by(Installer::Argocd));
    steps.push(Step::deleting(Phase::After, finished));
    steps
}

fn write(task: &Task<'_>, object: &Arc<Object>) -> Option<(Action, Arc<Object>)> {
    let has = |name| is_on(task.release, object, name);
    let is_hook = object.argo_cd_hooks().is_some();
    let policy = object.argo_cd_delete_policy();
    if !is_hook && !task.is_changed(&object.id) && has("ApplyOutOfSyncOnly") {
        return None;
    }
    let is_made_anew = (is_hook && (policy.before_creation || policy.on_success))
        || (has("Force") && (has("Replace") || task.is_immutable(&object.id)));
    match task.sent(object) {
        _ if is_made_anew => Some((Action::Recreate, object.clone())),
        // `kubectl apply` sends nothing for an object that has not changed.
        (Action::Repeat, _) if !has("ServerSideApply") && !has("Replace") => None,
        write => Some(write),
    }
}

/// A server-side apply removes only what such an apply has written. So a Service whose port changes with the switch
/// to it has both ports, and is invalid if they have one name.
fn keeps_dropped_fields(task: &Task<'_>, new: &Object) -> bool {
    let previous = task.cluster.previous.as_ref().filter(|_| task.occasion == Occasion::Upgrade);
    let Some(old) = previous.and_then(|it| it.applied.get(&new.id)) else { return false };
    let bears_on_verdict = new.id.is_core("Service")
        || matches!(
            new.spec,
            Spec::Workload(_) | Spec::Webhooks(_) | Spec::Policy(_) | Spec::Binding(_) | Spec::ApiService(_)
        );
    bears_on_verdict
        && new.argo_cd_hooks().is_none()
        && is_on(task.release, new, "ServerSideApply")
        && !is_on(task.release, new, "Replace")
        && !is_on(task.earlier.unwrap_or(task.release), old, "ServerSideApply")
        && ["spec", "webhooks"].into_iter().any(|field| has_more(&old.body[field], &new.body[field]))
}

/// Whether `old` has a field that `new` lacks, or an item of a list that the server merges by key.
fn has_more(old: &Value, new: &Value) -> bool {
    let key = |item: &Value| ["name", "port", "containerPort", "mountPath"].map(|field| item[field].clone());
    let is_left = |item: &Value| {
        key(item).iter().any(|part| !part.is_null())
            && new.items().iter().find(|it| key(it) == key(item)).is_none_or(|it| has_more(item, it))
    };
    (new.is_null() && !old.is_null())
        || old.entries().iter().any(|(field, value)| has_more(value, &new[field.as_str()]))
        || old.items().iter().any(is_left)
}

/// A Namespace or a definition is moved up to the first object that needs it.
fn move_up_to_first_user(timed: &mut [(Moment, &Arc<Object>)]) {
    let mut first_use: FxHashMap<(&str, &str), Moment> = FxHashMap::default();
    for (moment, object) in timed.iter().copied() {
        for key in [("", object.id.namespace.as_str()), (object.id.group.as_str(), object.id.kind.as_str())] {
            first_use.entry(key).and_modify(|first| *first = moment.min(*first)).or_insert(moment);
        }
    }
    for (moment, object) in timed {
        let key = match &object.spec {
            Spec::CustomResourceDefinition(it) => (it.group.as_str(), it.kind.as_str()),
            _ if object.id.is_core("Namespace") => ("", object.id.name.as_str()),
            _ => continue,
        };
        *moment = first_use.get(&key).map_or(*moment, |first| *first.min(moment));
    }
}

/// What is deleted, and when. Takes the hooks out of `timed` that this keeps from running.
///
/// A sync keeps one result for an object in each phase. So if a ConfigMap becomes a `Sync` hook, the result of pruning
/// it, even "skipped", passes for that of the hook. It runs only if it is created before the sync looks at its results.
fn deletions<'a>(
    task: &'a Task<'_>,
    timed: &mut Vec<(Moment, &'a Arc<Object>)>,
) -> Vec<(Moment, &'a Arc<Object>)> {
    let moment_of = moment_of_pruning(task, timed);
    let mut deleted: IndexMap<&ObjectId, (Moment, &Arc<Object>)> =
        task.dropped.iter().map(|old| (&old.id, (moment_of(old), old))).collect();
    let extraneous: FxHashMap<&ObjectId, &Arc<Object>> =
        task.extraneous.iter().map(|it| (&it.id, it)).collect();
    timed.retain(|(moment, hook)| {
        let Some(old) = extraneous.get(&hook.id).filter(|_| moment.0 == Phase::Main) else { return true };
        match moment.cmp(&moment_of(old)) {
            Ordering::Less => {
                deleted.swap_remove(&hook.id);
                true
            }
            // Argo CD gives a cluster-scoped hook the destination's namespace, which the pruned object lacks. So
            // their results are kept apart, and the hook runs.
            _ if hook.id.namespace.is_empty() => true,
            Ordering::Equal if hook.argo_cd_delete_policy().before_creation => {
                deleted.insert(&hook.id, (*moment, old));
                false
            }
            Ordering::Equal => !deleted.contains_key(&hook.id),
            Ordering::Greater => false,
        }
    });
    deleted.into_values().collect()
}

/// Objects are pruned in the reverse order of their waves: with waves 0 and 2, each takes the other's place.
fn moment_of_pruning<'a>(
    task: &'a Task<'_>,
    timed: &[(Moment, &Arc<Object>)],
) -> impl Fn(&Object) -> Moment + use<'a> {
    let ordinary = task.extraneous.iter().filter(|it| it.argo_cd_hooks().is_none());
    let waves = Vec::from_iter(ordinary.chain(&task.dropped).map(|it| wave(it)).collect::<BTreeSet<_>>());
    let main = timed.iter().filter(|((phase, _), _)| *phase == Phase::Main).map(|((_, wave), _)| *wave);
    let last = main.chain(waves.iter().copied()).fold(0, i64::max).saturating_add(1);
    let release = task.release;
    move |object| match is_on(release, object, "PruneLast") {
        true => (Phase::Main, last),
        false => (Phase::Main, waves[waves.len() - 1 - waves.partition_point(|it| *it < wave(object))]),
    }
}

/// Argo CD prunes in the foreground, so that a workload goes only after all that it owns:
/// <https://argo-cd.readthedocs.io/en/stable/user-guide/sync-options/#resources-prune-deletion-propagation-policy>
fn collections(task: &Task<'_>, object: &Object) -> Vec<Wait> {
    let is_in_foreground =
        option(task.release, object, "PrunePropagationPolicy").is_none_or(|it| it == "foreground");
    let owned: &[&str] = match &object.spec {
        Spec::Workload(template) if is_in_foreground && template.controller == Controller::Deployment => {
            &["ReplicaSet", "Pod"]
        }
        Spec::Workload(template) if is_in_foreground && template.controller != Controller::Nobody => &["Pod"],
        _ => &[],
    };
    owned.iter().map(|kind| Wait::Collection(object.id.clone(), kind)).collect()
}
