//! `needs-retry`: a first apply fails, and a second one succeeds.

use indexmap::{IndexMap, IndexSet};

use super::cause::gate_names;
use super::{Finding, catalog, labels, some_of};
use crate::cluster::{BackendId, Cluster, Gate};
use crate::recovery::Block;
use crate::scenario::{Retry, Scenario, Trials};
use crate::value::Path;

/// What the refused objects of one finding wait for.
#[derive(PartialEq, Eq, Hash)]
enum Awaited {
    Namespace,
    Backend(BackendId),
    Policy(Gate),
}

/// The scenarios that a finding shows in, and the retries of the first.
#[derive(Default)]
struct Group<'a> {
    scenarios: IndexSet<Scenario>,
    retries: Vec<&'a Retry>,
}

pub(super) fn findings(cluster: &Cluster, all: &[Trials]) -> Vec<Finding> {
    let awaited =
        |block: &Block| cluster.backend_of(block.gate).map_or(Awaited::Policy(block.gate), Awaited::Backend);
    let mut groups: IndexMap<Awaited, Group<'_>> = IndexMap::new();
    for trial in all.iter().flat_map(|it| &it.trials).filter(|trial| trial.causes.is_empty()) {
        // A refused Namespace leaves all of its objects homeless, which is no fault of their own.
        let has_refusals = trial.retries.iter().any(|retry| retry.block.is_some());
        for retry in trial.retries.iter().filter(|retry| retry.block.is_some() || !has_refusals) {
            let group = groups.entry(retry.block.as_ref().map_or(Awaited::Namespace, awaited)).or_default();
            group.scenarios.insert(trial.scenario);
            group.retries.extend((group.scenarios[0] == trial.scenario).then_some(retry));
        }
    }
    groups.into_values().map(|group| describe(cluster, group)).collect()
}

fn describe(cluster: &Cluster, Group { scenarios, retries }: Group<'_>) -> Finding {
    let objects = some_of(retries.iter().map(|retry| &retry.object));
    let warn = |trouble: String| {
        let occasion = scenarios[0].occasion();
        Finding::warning(catalog::NEEDS_RETRY, format!("{occasion}, {trouble}; a second apply succeeds"))
    };
    let site = cluster.applied[&retries[0].object].site(Path::of("metadata.name"));
    let finding = match &retries[0].block {
        Some(block) => {
            let finding =
                warn(format!("{} is not ready yet, and refuses {objects}", cluster.gate_name(block.gate)));
            Finding {
                webhook: cluster.webhook(block.gate).map(|webhook| webhook.spec.name.clone()),
                ..labels::of_block(cluster, block, finding).at(site, "applied while it cannot answer")
            }
        }
        None => warn(format!("the Namespace comes after {objects}"))
            .at(site, "applied before its Namespace")
            .advise("move the Namespace to the top"),
    };
    Finding {
        gates: gate_names(cluster, retries.iter().filter_map(|retry| retry.block.as_ref())),
        scenarios: scenarios.into_iter().collect(),
        ..finding
    }
}
