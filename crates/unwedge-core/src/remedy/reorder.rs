//! A remedy that exempts nothing: a better order for an install or an upgrade.

use indexmap::IndexSet;

use super::{Change, Concern, Proposal, Remedy};
use crate::cluster::{Cluster, Gate, Installer};
use crate::graph::{Block, Needed};
use crate::model::{ObjectId, Origin};
use crate::scenario::{Scenario, Trial};
use crate::state::SYNC_WAVE;
use crate::value::Path;

pub(super) fn reorder(cluster: &Cluster, trials: &[Trial]) -> Option<Proposal> {
    let blocks = early_blocks(trials);
    let early: IndexSet<ObjectId> =
        blocks.iter().flat_map(|(scenario, it)| too_early(cluster, *scenario, it.gate)).collect();
    let late = late_objects(trials);
    let mut changes = match cluster.settings.installer.unwrap_or(Installer::Kubectl) {
        Installer::Kubectl => moves(cluster, &late, &early),
        Installer::Argocd => later_wave(cluster, &early),
        Installer::Helm | Installer::Flux | Installer::Velero => Vec::new(),
    };
    let is_in_a_file =
        |id: &ObjectId| cluster.applied.get(id).is_some_and(|it| matches!(it.origin, Origin::File(_)));
    changes.retain(|change| is_in_a_file(change.object()));
    let (first, last) =
        changes.iter().map(|change| change.object().clone()).partition(|id| late.contains(id));
    let of_blocks = blocks.iter().map(|(_, block)| Concern::of_block(cluster, block));
    let concerns = of_blocks.chain(late.iter().cloned().map(Concern::Object));
    (!changes.is_empty()).then(|| Proposal::new(Remedy::Reorder { first, last }, changes, concerns))
}

/// The Namespaces and definitions that come after their objects, and that nothing refuses.
fn late_objects(trials: &[Trial]) -> IndexSet<ObjectId> {
    let retries = || trials.iter().flat_map(|trial| &trial.retries);
    let refused: IndexSet<&ObjectId> = retries().map(|retry| &retry.object).collect();
    let unrefused = retries().filter(|retry| retry.block.is_none());
    unrefused.map(|retry| retry.awaited()).filter(|it| !refused.contains(it)).collect()
}

/// Left-over configurations are there from the start, so a reinstall gains nothing from their order.
fn early_blocks(trials: &[Trial]) -> Vec<(Scenario, &Block)> {
    let of_trial = |trial| {
        let Trial { scenario, retries, causes, .. }: &Trial = trial;
        let delaying = retries.iter().filter_map(|retry| retry.block.as_ref());
        let for_objects = causes
            .iter()
            .filter(|cause| matches!(cause.needed, Needed::Object(_)) && !cause.rests_on_guess());
        delaying.chain(for_objects.flat_map(|cause| &cause.blocks)).map(|block| (*scenario, block))
    };
    trials
        .iter()
        .filter(|it| matches!(it.scenario, Scenario::Install | Scenario::Upgrade))
        .flat_map(of_trial)
        .collect()
}

/// What makes `gate` refuse writes for a while: its own registration, or a rollout of its backend.
fn too_early(cluster: &Cluster, scenario: Scenario, gate: Gate) -> Vec<ObjectId> {
    let workloads = cluster.backend_of(gate).into_iter().flat_map(|backend| &cluster[backend].workloads);
    let rolled = workloads
        .map(|id| &cluster[*id])
        .filter(|it| scenario == Scenario::Upgrade && it.predecessor.is_some());
    match rolled.map(|workload| workload.object.id.clone()).collect::<Vec<_>>() {
        rolled if !rolled.is_empty() => rolled,
        _ if matches!(gate, Gate::Webhook(_) | Gate::Policy(_)) => {
            vec![cluster.name_of(gate).object().clone()]
        }
        none => none,
    }
}

fn moves(cluster: &Cluster, late: &IndexSet<ObjectId>, early: &IndexSet<ObjectId>) -> Vec<Change> {
    let sources = cluster.applied.values().filter_map(|object| match &object.origin {
        Origin::File(place) => Some(place.source),
        _ => None,
    });
    // Across files, the order is the caller's.
    if sources.collect::<IndexSet<_>>().len() > 1 {
        return Vec::new();
    }
    let is_last = |id: &ObjectId| {
        let alike = |other: &&ObjectId| {
            other.group == id.group && (cluster.workload(id).is_none() || early.contains(*other))
        };
        cluster.applied.keys().rev().take_while(alike).any(|other| other == id)
    };
    let lasts = early.iter().filter(|id| !is_last(id)).map(|id| Change::MoveLast { object: id.clone() });
    late.iter().map(|id| Change::MoveFirst { object: id.clone() }).chain(lasts).collect()
}

fn later_wave(cluster: &Cluster, early: &IndexSet<ObjectId>) -> Vec<Change> {
    let others = cluster.applied.values().filter(|object| !early.contains(&object.id));
    let waves = others.filter_map(|object| object.annotation(SYNC_WAVE)?.parse::<i64>().ok());
    let last = waves.fold(0, i64::max).saturating_add(1).to_string();
    let elsewhere = early
        .iter()
        .filter_map(|id| cluster.applied.get(id))
        .filter(|it| it.annotation(SYNC_WAVE) != Some(&last));
    elsewhere
        .map(|it| Change::set(it, Path::of("metadata.annotations").key(SYNC_WAVE), last.as_str()))
        .collect()
}
