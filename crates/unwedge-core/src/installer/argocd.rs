//! Argo CD syncs by phase, wave, kind and name, and waits for each wave to be healthy.
//!
//! <https://argo-cd.readthedocs.io/en/stable/user-guide/sync-waves/>

use std::sync::Arc;

use super::{Awaited, Occasion, Phase, Step, helm};
use crate::model::{Hook, Object, Spec};
use crate::state::SYNC_WAVE;

/// When an object is applied; never, for a hook of some other occasion.
fn phase(object: &Object) -> Option<Phase> {
    let Some(hooks) = object.argo_cd_hooks() else {
        // Every sync is both to a chart's hooks: https://argo-cd.readthedocs.io/en/stable/user-guide/helm/#helm-hooks
        return [Occasion::Install, Occasion::Upgrade]
            .into_iter()
            .filter_map(|it| helm::phase(object, it))
            .min();
    };
    let phases = [(Hook::PreSync, Phase::Before), (Hook::Sync, Phase::Main), (Hook::PostSync, Phase::After)];
    phases.into_iter().find(|(hook, _)| hooks.contains(hook)).map(|(_, phase)| phase)
}

fn wave(object: &Object) -> i64 {
    let own = object.annotation(SYNC_WAVE).and_then(|text| text.trim().parse().ok());
    own.or(helm::weight(object)).unwrap_or(0)
}

fn is_needed_by(needed: &Object, object: &Object) -> bool {
    match &needed.spec {
        Spec::CustomResourceDefinition(it) => it.group == object.id.group && it.kind == object.id.kind,
        _ => needed.id.name == object.id.namespace,
    }
}

pub(super) fn skips_dry_run(object: &Object) -> bool {
    object
        .annotation("argocd.argoproj.io/sync-options")
        .is_some_and(|it| it.contains("SkipDryRunOnMissingResource=true"))
}

pub(super) fn steps(objects: Vec<Arc<Object>>) -> Vec<Step> {
    let mut timed: Vec<_> =
        objects.into_iter().filter_map(|it| Some(((phase(&it)?, wave(&it)), it))).collect();
    // A Namespace or a definition is moved up to the first object that needs it.
    for at in 0..timed.len() {
        let own = &timed[at].1;
        if own.id.is_core("Namespace") || matches!(own.spec, Spec::CustomResourceDefinition(_)) {
            let users = timed.iter().filter(|(_, other)| is_needed_by(own, other));
            timed[at].0 = users.map(|(moment, _)| *moment).fold(timed[at].0, Ord::min);
        }
    }
    // Argo CD leaves configurations and custom resources tied; a race takes its worst order.
    timed.sort_by_cached_key(|(moment, object)| (*moment, helm::rank(object), object.id.name.clone()));
    let step = |wave: &[((Phase, i64), Arc<Object>)]| {
        Step::new(wave[0].0.0, wave.iter().map(|(_, object)| object.clone()).collect(), Awaited::Everything)
    };
    timed.chunk_by(|a, b| a.0 == b.0).map(step).collect()
}
