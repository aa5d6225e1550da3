//! `needs-retry`: a first apply or drain fails, and a second one succeeds.

use indexmap::{IndexMap, IndexSet};

use super::advice::Trouble;
use super::cause::gate_names;
use super::{Finding, Group, catalog, labels, some_of};
use crate::cluster::{BackendId, Cluster, Gate};
use crate::event::Retry;
use crate::graph::Block;
use crate::model::ObjectId;
use crate::remedy::Concern;
use crate::scenario::{Scenario, Trials};
use crate::value::Path;
use crate::wording::order;

/// What the refused writes of one finding wait for.
#[derive(PartialEq, Eq, Hash)]
enum Awaited {
    /// A Namespace or a CustomResourceDefinition.
    Object(ObjectId),
    Backend(BackendId),
    Policy(Gate),
}

/// The scenarios that a finding shows in, and its retries.
#[derive(Default)]
struct Waiting<'a> {
    scenarios: IndexSet<Scenario>,
    /// Those of the first scenario.
    retries: Vec<&'a Retry>,
    later_retries: Vec<&'a Retry>,
}

pub(crate) fn troubles<'a>(cluster: &Cluster, all: &'a [Trials]) -> Vec<Trouble<'a>> {
    let awaited =
        |block: &Block| cluster.backend_of(block.gate).map_or(Awaited::Policy(block.gate), Awaited::Backend);
    let mut groups: IndexMap<(Awaited, bool), Waiting<'_>> = IndexMap::new();
    for trial in all.iter().flat_map(|it| &it.trials).filter(|trial| trial.causes.is_empty()) {
        // A refused Namespace keeps out all of its objects, which is no fault of their own.
        let has_refusals = trial.retries.iter().any(|retry| retry.block.is_some());
        for retry in
            trial.retries.iter().filter(|it| it.block.is_some() || it.definition.is_some() || !has_refusals)
        {
            let late = || Awaited::Object(retry.awaited());
            let key = (retry.block.as_ref().map_or_else(late, awaited), trial.scenario == Scenario::Drain);
            let group = groups.entry(key).or_default();
            group.scenarios.insert(trial.scenario);
            let is_first = group.scenarios[0] == trial.scenario;
            if is_first { &mut group.retries } else { &mut group.later_retries }.push(retry);
        }
    }
    groups.into_values().map(|group| describe(cluster, group)).collect()
}

fn describe<'a>(
    cluster: &Cluster,
    Waiting { scenarios, retries, later_retries }: Waiting<'a>,
) -> Trouble<'a> {
    let (first, scenario, objects) =
        (retries[0], scenarios[0], some_of(retries.iter().map(|retry| &retry.object)));
    let gate = first.block.as_ref().map(|block| cluster.gate_name(block.gate)).unwrap_or_default();
    let (trouble, label, instruction) = match (&first.block, scenario) {
        (None, _) if first.definition.is_some() => (
            format!("the CustomResourceDefinition comes after {objects}; a second apply succeeds"),
            "applied before its kind exists",
            "apply the definitions first, in a step of their own".to_owned(),
        ),
        (None, _) => (
            format!("the Namespace comes after {objects}; a second apply succeeds"),
            "applied before its Namespace",
            "apply the Namespace first".to_owned(),
        ),
        (_, Scenario::Drain) => (
            format!(
                "{gate} is down, and refuses the eviction of {objects}; `kubectl drain` gives up, and a second one succeeds"
            ),
            "evicted while it cannot answer",
            format!(
                "run two replicas of the backend of {gate}, under a PodDisruptionBudget with maxUnavailable: 1"
            ),
        ),
        _ => (
            format!(
                "{gate} is not ready yet, and refuses {objects}; {}",
                order::second_try(cluster, scenario, &first.object)
            ),
            "applied while it cannot answer",
            format!("apply {objects} in a later step, once {gate} is ready"),
        ),
    };
    let mut finding = Finding::warning(catalog::NEEDS_RETRY, format!("{}, {trouble}", scenario.occasion()));
    if let Some(block) = &first.block {
        finding.webhook = cluster.webhook(block.gate).map(|webhook| webhook.spec.name.clone());
        finding = labels::of_block(cluster, block, finding);
    }
    if let Some(object) = cluster.as_written(&first.object) {
        finding = finding.at(object.site(Path::of("metadata.name")), label);
    }
    finding.gates = gate_names(cluster, retries.iter().filter_map(|retry| retry.block.as_ref()));
    finding.scenarios = scenarios.into_iter().collect();
    if first.block.is_none() {
        let is_definition = first.definition.is_some();
        finding.group = Some(if is_definition { Group::LateDefinitions } else { Group::LateNamespaces });
        finding.subject = Some(first.object.clone());
    }
    let concern = |retry: &&Retry| match &retry.block {
        Some(block) => Concern::of_block(cluster, block),
        None => Concern::Object(retry.awaited()),
    };
    Trouble {
        finding,
        concerns: retries.iter().map(concern).collect(),
        causes: Vec::new(),
        retries: [retries, later_retries].concat(),
        instruction: Some(instruction),
    }
}
