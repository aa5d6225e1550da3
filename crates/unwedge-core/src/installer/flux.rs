//! Flux applies in stages, with webhook configurations last. It then prunes, and only then waits.
//!
//! <https://github.com/fluxcd/pkg/blob/main/ssa/manager_apply.go>

use std::sync::Arc;

use super::task::Task;
use super::{Action, Phase, Step, helm};
use crate::model::Object;
use crate::state::Wait;

/// Each stage is applied only if all of it passes a dry run.
pub(super) fn steps(task: &Task<'_>) -> Vec<Step> {
    let mut objects: Vec<&Arc<Object>> =
        task.objects.iter().filter(|object| !is_skipped(task, object)).collect();
    objects
        .sort_by_cached_key(|it| (stage(it), it.id.kind.ends_with("WebhookConfiguration"), helm::rank(it)));
    let write = |object: &&Arc<Object>| {
        let is_forced = task.release.forces || is_marked(object, "force", "enabled");
        if is_forced && task.is_immutable(&object.id) {
            (Action::Recreate, Arc::clone(object))
        } else {
            task.sent(object)
        }
    };
    let stages = objects.chunk_by(|a, b| stage(a) == stage(b));
    let mut steps: Vec<Step> = stages.map(|stage| Step::new(Phase::Main, stage.iter().map(write))).collect();
    steps.push(Step::deleting(Phase::Main, &task.dropped));
    let awaited = match task.conduct().waits {
        true => task.wait_for(objects.iter().map(|object| &object.id)),
        false => {
            let mut awaited = task.wait_for(&task.release.health_checks);
            awaited.waits.extend(task.release.health_checks.iter().cloned().map(Wait::Stored));
            awaited
        }
    };
    steps.push(Step { awaited, ..Step::default() });
    steps
}

fn stage(object: &Object) -> u8 {
    match object.id.kind.as_str() {
        "CustomResourceDefinition" | "Namespace" | "ClusterRole" => 0,
        kind if kind.ends_with("Class") => 1,
        _ => 2,
    }
}

/// Whether a label or an annotation of Flux's or of its operator's has this value, in any case of letters.
fn is_marked(object: &Object, key: &str, value: &str) -> bool {
    ["kustomize.toolkit.fluxcd.io", "fluxcd.controlplane.io"].iter().any(|prefix| {
        let key = format!("{prefix}/{key}");
        [object.annotation(&key), object.labels()[key.as_str()].as_str()]
            .iter()
            .flatten()
            .any(|it| it.eq_ignore_ascii_case(value))
    })
}

/// On one of the operator's own kinds, its annotation `reconcile` is about that object's work and not about applying it.
fn is_ignored(object: &Object) -> bool {
    is_marked(object, "ssa", "Ignore")
        || (is_marked(object, "reconcile", "disabled") && object.id.group != "fluxcd.controlplane.io")
}

fn is_skipped(task: &Task<'_>, object: &Object) -> bool {
    is_ignored(object) || (is_marked(object, "ssa", "IfNotPresent") && !task.is_added(&object.id))
}

/// Whether it stays although Flux prunes.
pub(super) fn is_kept(object: &Object) -> bool {
    is_ignored(object) || is_marked(object, "prune", "disabled")
}
