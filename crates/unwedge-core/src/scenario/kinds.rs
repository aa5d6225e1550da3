//! Objects that an install by hand sends before the server knows their kind.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::cluster::Cluster;
use crate::event::Retry;
use crate::graph::{Cause, CauseKind, Engine};
use crate::installer::{Phase, Procedure};
use crate::model::Spec;
use crate::needs::Fact;
use crate::state::{EarlyLookup, State};

/// Why Helm fails in the same way each time, if it looks up a kind that one of its own templates defines.
///
/// This is tried apart from the rest of the install, so that one check also shows the trouble that lies behind it.
pub(super) fn helm_cause(engine: &Engine, state: &State, procedure: &Procedure) -> Option<Cause> {
    if !is_helm(procedure) {
        return None;
    }
    let templated = &engine.cluster.settings.templated_definitions;
    let mut lookups = early_lookups(&engine.cluster, state, procedure).into_iter();
    let lookup = Rc::new(lookups.find(|it| templated.contains(&it.definition))?);
    let mut state = state.clone();
    state.progress.lookup = Some(lookup.clone());
    let target = Fact::KindFound(lookup);
    // Whatever else keeps the definition out shows in the rest of the install.
    let is_own = |cause: &Cause| cause.kind == CauseKind::Cycle && cause.way[0].fact == target;
    engine.attempt(&state, vec![target.clone()]).causes.into_iter().find(is_own)
}

/// kubectl goes on past an object of an unknown kind, and finds the kind on its second run.
pub(super) fn retries(cluster: &Cluster, state: &State, procedure: &Procedure) -> Vec<Retry> {
    if is_helm(procedure) || !procedure.retries {
        return Vec::new();
    }
    let retry =
        |EarlyLookup { object, definition }| Retry { object, block: None, definition: Some(definition) };
    early_lookups(cluster, state, procedure).into_iter().map(retry).collect()
}

fn is_helm(procedure: &Procedure) -> bool {
    procedure.record_namespace.is_some()
}

/// The objects whose kind `procedure` looks up before it applies the definition that it brings itself.
fn early_lookups(cluster: &Cluster, state: &State, procedure: &Procedure) -> Vec<EarlyLookup> {
    let in_order =
        || procedure.steps.iter().flat_map(|step| step.applied().map(|it| (step.phase, it))).enumerate();
    let definitions = in_order().filter_map(|(at, (_, object))| match &object.spec {
        Spec::CustomResourceDefinition(it) if !state.has(cluster, &object.id) => {
            Some(((it.group.as_str(), it.kind.as_str()), (at, &object.id)))
        }
        _ => None,
    });
    let definitions: FxHashMap<_, _> = definitions.collect();
    let early = in_order().filter_map(|(at, (phase, object))| {
        let (defined_at, definition) =
            *definitions.get(&(object.id.group.as_str(), object.id.kind.as_str()))?;
        // Helm looks up the kinds of all manifests before its first hook, and that of a hook as it runs it.
        let is_early = at < defined_at || (is_helm(procedure) && phase == Phase::Main);
        is_early.then(|| EarlyLookup { object: object.id.clone(), definition: definition.clone() })
    });
    early.collect()
}
