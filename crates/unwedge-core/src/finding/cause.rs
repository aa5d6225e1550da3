//! Words one root cause: where to look, what else it blocks, and which profiles it rests on.

use indexmap::IndexSet;

use super::{Finding, catalog, headline, labels, some_of};
use crate::cluster::{Cluster, Gate, Life};
use crate::model::Origin;
use crate::profile::Program;
use crate::recovery::{Block, Cause, CauseKind, Through};
use crate::scenario::{Scenario, Trial};
use crate::value::{Path, Text};

const HOW_TO_SETTLE: &str = "add what is missing to the input, state it in a profile (--profile), or check the \
                             live cluster; `unwedge drill` shows what a real server does";
const WORST_ORDER: &str =
    "this is the worst order of a race: the webhook is registered before controllers act";

/// A warning; its severity depends on all the scenarios that it shows in.
pub(super) fn describe(cluster: &Cluster, trial: &Trial, cause: &Cause) -> Finding {
    let occasion = headline::occasion(trial);
    let finding = if cause.doubts.is_empty() {
        let (kind, trouble) = headline::trouble(cluster, trial, cause);
        let kind = if trial.scenario == Scenario::Now { catalog::WEDGED } else { kind };
        Finding::warning(kind, format!("{occasion}, {trouble}"))
    } else {
        let message = format!("{occasion}, recovery depends on {}", some_of(&cause.doubts));
        Finding::warning(catalog::UNKNOWN, message).advise(HOW_TO_SETTLE)
    };
    let is_cycle = cause.kind == CauseKind::Cycle;
    let race = (is_cycle && trial.scenario == Scenario::Install).then(|| WORST_ORDER.to_owned());
    let at_fault =
        cause.blocks.last().map(|block| block.gate).or_else(|| cluster.gate_of(*cause.backends.first()?));
    Finding {
        webhook: at_fault.and_then(|gate| cluster.webhook(gate)).map(|webhook| webhook.spec.name.clone()),
        notes: unshown(cluster, cause).chain(race).collect(),
        chain: cause.chain.clone(),
        is_cycle,
        scenarios: vec![trial.scenario],
        profiles: profiles(cluster, cause),
        gates: gate_names(cluster, cause.all_blocks()),
        ..located(cluster, cause, finding)
    }
}

/// The gates of `blocks`, as the planner names them.
pub(super) fn gate_names<'a>(cluster: &Cluster, blocks: impl Iterator<Item = &'a Block>) -> Vec<Text> {
    let gates: IndexSet<Gate> = blocks.map(|block| block.gate).collect();
    gates.into_iter().map(|gate| cluster.gate_name(gate).into()).collect()
}

fn located(cluster: &Cluster, cause: &Cause, finding: Finding) -> Finding {
    let Some((last, earlier)) = cause.blocks.split_last() else {
        return located_without_gate(cluster, cause, finding);
    };
    let mut finding = labels::of_block(cluster, last, finding);
    if cause.kind == CauseKind::Cycle && cause.backends.len() > 1 {
        for block in earlier.iter().rev() {
            let Some(webhook) = cluster.webhook(block.gate) else { continue };
            let text = format!("and this one must approve {}", block.request.summary());
            finding = finding.at(webhook.site("name"), text);
        }
    }
    finding
}

fn located_without_gate(cluster: &Cluster, cause: &Cause, finding: Finding) -> Finding {
    let site = |workload: usize, field| cluster.workloads[workload].object.site(Path::of(field));
    let extension = cluster.extensions.iter().find(|it| cause.backends.contains(&it.backend));
    match (cause.kind, extension, cause.workloads.last()) {
        (CauseKind::BarePod(id), ..) => {
            finding.at(site(id, "kind"), "no controller owns this").advise("run it from a Deployment")
        }
        (CauseKind::Gone, Some(extension), _) => finding
            .at(extension.site.clone(), "outlives its backend")
            .advise("delete the APIService before the namespace"),
        (.., Some(id)) => finding.at(site(*id, "metadata.name"), "this has to start"),
        _ => finding,
    }
}

/// Notes on the writes and gates that belong to the cause, but are not on its shortest chain.
fn unshown(cluster: &Cluster, cause: &Cause) -> impl Iterator<Item = String> {
    let shown_writes: Vec<String> = cause.blocks.iter().map(|block| block.request.summary()).collect();
    let writes = cause.all_blocks().map(|block| block.request.summary());
    let writes = some_of(writes.filter(|write| !shown_writes.contains(write)));
    let is_unshown = |block: &&Block| cause.blocks.iter().all(|shown| shown.gate != block.gate);
    let gates = some_of(gate_names(cluster, cause.all_blocks().filter(is_unshown)));
    let notes = [("also blocked", writes), ("also in the way", gates)].into_iter();
    notes.filter(|(_, list)| !list.is_empty()).map(|(opening, list)| format!("{opening}: {list}"))
}

/// The profiles without which the chain would not have been found.
fn profiles(cluster: &Cluster, cause: &Cause) -> Vec<Text> {
    let name = |program: &Program| program.profile.name.clone();
    let mut names = IndexSet::new();
    for webhook in cause.blocks.iter().filter_map(|block| cluster.webhook(block.gate)) {
        let Life::RunTime(owner) = webhook.life else { continue };
        let writes_webhooks = |it: &&Program| !it.registers.is_empty() || !it.rewrites.is_empty();
        names.extend(cluster.workloads[owner].programs.iter().filter(writes_webhooks).map(name));
    }
    for workload in cause.workloads.iter().map(|id| &cluster.workloads[*id]) {
        names.extend(workload.programs.iter().filter(|it| tells_of(it, &cause.through)).map(name));
        names.extend(match &workload.object.origin {
            Origin::Program { profile, .. } => Some(profile.clone()),
            Origin::Platform => cluster.settings.platform.as_ref().map(|platform| platform.name.clone()),
            _ => None,
        });
    }
    names.into_iter().collect()
}

fn tells_of(program: &Program, through: &Through) -> bool {
    let writes = !program.writes.is_empty();
    match through {
        Through::Object(object) => program.needs.contains(object) || program.may_need.contains(object),
        Through::Capability(it) => {
            program.provides.contains(it) || program.needs_capabilities.contains(it) || writes
        }
        Through::Certificate => program.certificate_secret.is_some(),
        Through::OwnPod | Through::ControlPlane => writes || !program.needs_services.is_empty(),
    }
}
