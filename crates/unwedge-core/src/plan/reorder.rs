//! An edit that exempts nothing: a better order for an install.

use indexmap::IndexSet;

use super::{Change, Edit, Strategy};
use crate::cluster::{Cluster, Gate, Installer};
use crate::model::{ObjectId, Origin};
use crate::recovery::Through;
use crate::scenario::{SYNC_WAVE, Scenario, Trial};
use crate::value::Path;

const GIVES_UP: &str =
    "on a first install, the manifest's own objects go in unchecked; nobody else gains anything";

pub(super) fn reorder(cluster: &Cluster, trials: &[Trial]) -> Option<Edit> {
    let gates = early_gates(trials);
    let early: IndexSet<&ObjectId> = gates.iter().filter_map(|gate| registered_by(cluster, *gate)).collect();
    let mut changes = match cluster.settings.installer.unwrap_or(Installer::Kubectl) {
        Installer::Kubectl => moves(cluster, late_namespaces(trials), &early),
        Installer::Argocd => later_wave(cluster, &early),
        Installer::Helm | Installer::Flux => Vec::new(),
    };
    let is_in_a_file =
        |id: &ObjectId| cluster.applied.get(id).is_some_and(|it| matches!(it.origin, Origin::File(_)));
    changes.retain(|change| is_in_a_file(change.object()));
    let describe = |change: &Change| {
        let place = if matches!(change, Change::MoveFirst { .. }) { "first" } else { "last" };
        format!("{:#} {place}", change.object())
    };
    let described: Vec<String> = changes.iter().map(describe).collect();
    (!changes.is_empty()).then(|| Edit {
        strategy: Strategy::Reorder,
        summary: format!("apply {}", described.join(", and ")),
        gives_up: GIVES_UP.into(),
        gates: gates.iter().map(|gate| cluster.gate_name(*gate).into()).collect(),
        helm_value: None,
        changes,
    })
}

/// The Namespaces that come after their objects, and that nothing refuses.
fn late_namespaces(trials: &[Trial]) -> IndexSet<ObjectId> {
    let retries = || trials.iter().flat_map(|trial| &trial.retries);
    let homeless = retries().filter(|retry| retry.block.is_none());
    let homes = homeless.map(|retry| ObjectId::namespace(&retry.object.namespace));
    homes.filter(|home| retries().all(|retry| retry.object != *home)).collect()
}

/// Left-over configurations are there from the start, so only a first install can gain from their order.
fn early_gates(trials: &[Trial]) -> IndexSet<Gate> {
    let installs = || trials.iter().filter(|trial| trial.scenario == Scenario::Install);
    let delaying = installs().flat_map(|trial| &trial.retries).filter_map(|retry| retry.block.as_ref());
    let causes = installs().flat_map(|trial| &trial.causes);
    let for_objects = causes.filter(|cause| matches!(cause.through, Through::Object(_)));
    delaying.chain(for_objects.flat_map(|cause| &cause.blocks)).map(|block| block.gate).collect()
}

/// The object that puts `gate` into force.
fn registered_by(cluster: &Cluster, gate: Gate) -> Option<&ObjectId> {
    match gate {
        Gate::Webhook(at) => Some(&cluster.webhooks[at].configuration.id),
        Gate::Policy(at) => Some(&cluster.policies[at].binding_object.id),
        Gate::Conversion(_) => None,
    }
}

fn moves(cluster: &Cluster, late: IndexSet<ObjectId>, early: &IndexSet<&ObjectId>) -> Vec<Change> {
    let sources = cluster.applied.values().filter_map(|object| match &object.origin {
        Origin::File(place) => Some(place.source),
        _ => None,
    });
    // Across files, the order is the caller's.
    if sources.collect::<IndexSet<_>>().len() > 1 {
        return Vec::new();
    }
    let is_last =
        |id: &ObjectId| cluster.applied.keys().rev().take_while(|it| it.group == id.group).any(|it| it == id);
    let lasts = early.iter().filter(|id| !is_last(id)).map(|id| Change::MoveLast { object: (*id).clone() });
    late.into_iter().map(|object| Change::MoveFirst { object }).chain(lasts).collect()
}

fn later_wave(cluster: &Cluster, early: &IndexSet<&ObjectId>) -> Vec<Change> {
    let others = cluster.applied.values().filter(|object| !early.contains(&object.id));
    let waves = others.filter_map(|object| object.annotation(SYNC_WAVE)?.parse::<i64>().ok());
    let last = waves.fold(0, i64::max).saturating_add(1).to_string();
    let is_there =
        |id: &ObjectId| cluster.applied.get(id).is_some_and(|it| it.annotation(SYNC_WAVE) == Some(&last));
    let set_wave = |id: &&ObjectId| Change::Set {
        object: (*id).clone(),
        path: Path::of("metadata.annotations").key(SYNC_WAVE),
        value: last.as_str().into(),
    };
    early.iter().filter(|id| !is_there(id)).map(set_wave).collect()
}
