//! Words the causes and retries of all trials, one finding for each root cause.

use indexmap::{IndexMap, IndexSet};

use super::{Finding, Kind, Severity, catalog, labels, some_of};
use crate::admission::{Outcome, RejectionKind};
use crate::cluster::{Cluster, Gate, Life};
use crate::model::{ObjectId, Origin};
use crate::recovery::{Block, Cause, CauseKind, Recovery, Through, Write};
use crate::scenario::{Retry, Scenario, Selection, Trial, Trials};
use crate::value::{Path, Text};

pub(super) fn findings(recovery: &Recovery<'_>, all: &[Trials], selection: &Selection) -> Vec<Finding> {
    let cluster = recovery.cluster;
    let trials = || all.iter().flat_map(|it| &it.trials);
    let mut found: Vec<(&Trial, &Cause, Finding)> = Vec::new();
    let mut likewise: IndexMap<String, Vec<&ObjectId>> = IndexMap::new();
    for certain in [true, false] {
        for trial in trials() {
            let stuck = std::cell::LazyCell::new(|| recovery.stuck(&trial.fallout));
            for cause in trial.causes.iter().filter(|cause| cause.doubts.is_empty() == certain) {
                let severity = severity(trial.scenario, cause, selection);
                match found
                    .iter_mut()
                    .find(|(first_trial, first, _)| is_same_root((first_trial, first), (trial, cause)))
                {
                    Some((first_trial, first, finding)) => {
                        finding.severity = finding.severity.max(severity);
                        finding.gates.extend(gates(cluster, cause));
                        if let (Through::Object(shown), Through::Object(object)) =
                            (&first.through, &cause.through)
                            && shown != object
                            && first_trial.scenario == trial.scenario
                        {
                            likewise.entry(finding.message.clone()).or_default().push(object);
                        }
                        if !finding.scenarios.contains(&trial.scenario) && first.doubts.is_empty() == certain
                        {
                            finding.scenarios.push(trial.scenario);
                        }
                    }
                    None => {
                        let mut finding = Finding { severity, ..describe(cluster, trial, cause) };
                        if certain && matches!(trial.scenario, Scenario::Now | Scenario::ColdStart) {
                            let others = stuck.iter().filter(|id| !cause.workloads.contains(id));
                            finding.stuck =
                                others.map(|id| cluster.workloads[*id].object.id.clone()).collect();
                        }
                        found.push((trial, cause, finding));
                    }
                }
            }
        }
    }
    let mut findings: Vec<Finding> = found.into_iter().map(|(_, _, finding)| finding).collect();
    for finding in &mut findings {
        let objects = likewise
            .get(&finding.message)
            .map(|objects| objects.iter().map(|id| format!("{id:#}")).collect::<Vec<_>>());
        finding.notes.extend(objects.map(|objects| format!("the same goes for {}", objects.join(", "))));
    }
    let retried = retries(cluster, trials().filter(|trial| trial.causes.is_empty()));
    findings.extend(retried);
    findings
}

fn severity(scenario: Scenario, cause: &Cause, selection: &Selection) -> Severity {
    if selection.is_optional(scenario) || !cause.doubts.is_empty() {
        Severity::Warning
    } else {
        Severity::Error
    }
}

fn all_blocks(cause: &Cause) -> impl Iterator<Item = &Block> {
    cause.blocks.iter().chain(cause.cuts.iter().flatten())
}

fn gates(cluster: &Cluster, cause: &Cause) -> Vec<Text> {
    all_blocks(cause)
        .map(|block| block.gate)
        .collect::<IndexSet<_>>()
        .into_iter()
        .map(|gate| cluster.gate_name(gate).into())
        .collect()
}

/// Two causes are one if the same backends are held up by a same gate, or in the same way.
fn is_same_root((trial_a, a): (&Trial, &Cause), (trial_b, b): (&Trial, &Cause)) -> bool {
    let same_backends =
        a.backends.len() == b.backends.len() && a.backends.iter().all(|it| b.backends.contains(it));
    let share_a_gate = || b.blocks.iter().any(|block| all_blocks(a).any(|it| it.gate == block.gate));
    match (a.kind, b.kind) {
        _ if (trial_a.scenario == Scenario::Now) != (trial_b.scenario == Scenario::Now) => false,
        (CauseKind::Cycle, CauseKind::Cycle) => same_backends && (a.through == b.through || share_a_gate()),
        (CauseKind::Refusal, CauseKind::Refusal) => {
            a.blocks.last().map(|it| it.gate) == b.blocks.last().map(|it| it.gate)
        }
        (CauseKind::Gone, CauseKind::Gone) => a.backends.last() == b.backends.last(),
        (CauseKind::Doubt, CauseKind::Doubt) => {
            a.doubts.last() == b.doubts.last()
                || matches!((&a.through, &b.through), (Through::Object(_), Through::Object(_)))
        }
        (a, b) => a == b,
    }
}

fn describe(cluster: &Cluster, trial: &Trial, cause: &Cause) -> Finding {
    let (kind, trouble) = headline(cluster, trial, cause);
    let occasion = match (trial.scenario, &trial.subject) {
        (Scenario::LostObject, Some(object)) => format!("once {object:#} is lost"),
        (Scenario::PodLoss, Some(workload)) => format!("once {workload:#} has lost its pods"),
        (scenario, _) => scenario.occasion().to_owned(),
    };
    let mut finding = match cause.doubts.as_slice() {
        [] => Finding::warning(if trial.scenario == Scenario::Now { catalog::WEDGED } else { kind }, format!("{occasion}, {trouble}")),
        doubts => Finding::warning(catalog::UNKNOWN, format!("{occasion}, recovery depends on {}", some_of(doubts)))
            .advise("add what is missing to the input, state it in a profile (--profile), or check the live cluster; `unwedge drill` shows what a real server does"),
    };
    let block = cause.blocks.last();
    match (block, cause.kind) {
        (Some(block), _) => finding = labels::of_block(cluster, block, finding),
        (None, CauseKind::BarePod(id)) => {
            finding = finding
                .at(cluster.workloads[id].object.site(Path::of("kind")), "no controller owns this")
                .advise("run it from a Deployment");
        }
        (None, _) => {
            let extension = cluster
                .extensions
                .iter()
                .find(|it| cause.backends.contains(&it.backend) && cause.kind == CauseKind::Gone);
            if let Some(extension) = extension {
                finding = finding
                    .at(extension.site.clone(), "outlives its backend")
                    .advise("delete the APIService before the namespace");
            } else if let Some(workload) = cause.workloads.last() {
                finding = finding.at(
                    cluster.workloads[*workload].object.site(Path::of("metadata.name")),
                    "this has to start",
                );
            }
        }
    }
    for other in cause
        .blocks
        .iter()
        .rev()
        .skip(1)
        .filter(|_| cause.backends.len() > 1 && cause.kind == CauseKind::Cycle)
    {
        if let Gate::Webhook(at) = other.gate {
            finding = finding.at(
                cluster.webhooks[at].site("name"),
                format!("and this one must approve {}", other.request.summary()),
            );
        }
    }
    let named = block.map(|block| block.gate).or_else(|| cluster.gate_of(*cause.backends.first()?));
    if let Some(Gate::Webhook(at)) = named {
        finding = finding.about(&cluster.webhooks[at].spec.name);
    }
    let more = all_blocks(cause)
        .filter(|it| cause.blocks.iter().all(|shown| (&shown.write, shown.gate) != (&it.write, it.gate)));
    let (writes, others): (IndexSet<String>, IndexSet<Gate>) =
        more.map(|it| (it.request.summary(), it.gate)).unzip();
    let writes: Vec<String> = writes
        .into_iter()
        .filter(|write| cause.blocks.iter().all(|shown| shown.request.summary() != *write))
        .collect();
    let others: Vec<String> = others
        .into_iter()
        .filter(|gate| cause.blocks.iter().all(|it| it.gate != *gate))
        .map(|it| cluster.gate_name(it))
        .collect();
    finding.notes.extend((!writes.is_empty()).then(|| format!("also blocked: {}", some_of(writes))));
    finding.notes.extend((!others.is_empty()).then(|| format!("also in the way: {}", some_of(others))));
    if trial.scenario == Scenario::Install && cause.kind == CauseKind::Cycle {
        finding = finding
            .note("this is the worst order of a race: the webhook is registered before controllers act");
    }
    Finding {
        chain: cause.chain.clone(),
        is_cycle: cause.kind == CauseKind::Cycle,
        scenarios: vec![trial.scenario],
        profiles: profiles(cluster, cause),
        gates: gates(cluster, cause),
        ..finding
    }
}

fn headline(cluster: &Cluster, trial: &Trial, cause: &Cause) -> (&'static Kind, String) {
    let block = cause.blocks.last();
    let gate = block.map(|block| cluster.gate_name(block.gate)).unwrap_or_default();
    let write = block.map(|block| block.request.summary()).unwrap_or_default();
    let is_install = matches!(trial.scenario, Scenario::Install | Scenario::Reinstall);
    match (cause.kind, &cause.through, block) {
        (CauseKind::BarePod(id), ..) => (
            catalog::BARE_POD,
            format!("nothing brings back {:#}, which a webhook needs", cluster.workloads[id].object.id),
        ),
        (_, _, _) if trial.scenario == Scenario::Uninstall => {
            let by = if block.is_some() {
                format!("{gate} refuses {write}")
            } else {
                "an APIService no longer answers".to_owned()
            };
            let namespace = trial.subject.as_ref().map_or("", |namespace| &namespace.name);
            (
                catalog::UNINSTALL_STUCK,
                format!("Namespace {namespace} never finishes terminating, because {by}"),
            )
        }
        (CauseKind::Gone, ..) => (
            catalog::ORPHANED_CONFIGURATION,
            format!("{gate} refuses {write}, and has no backend that could come back"),
        ),
        (CauseKind::Refusal, _, Some(Block { outcome: Outcome::Rejected(rejection), .. }))
            if rejection.kind == RejectionKind::Error =>
        {
            (
                catalog::CONDITION_ERROR,
                format!("a CEL error in {gate} refuses {write}, even with every backend up"),
            )
        }
        (CauseKind::Refusal, ..) | (_, _, Some(Block { gate: Gate::Policy(_), .. })) => {
            (catalog::POLICY_REFUSES, format!("{gate} refuses {write}"))
        }
        (_, _, None) => {
            (catalog::INSTALL_DEADLOCK, "the installer waits for something that it applies only later".into())
        }
        (_, _, Some(Block { slow: true, .. })) => {
            (catalog::SLOW_DEADLOCK, format!("{write} times out on {gate}, although that fails open"))
        }
        _ if cause.backends.len() > 1 => {
            let names = cause.blocks.iter().map(|block| cluster.gate_name(block.gate));
            (catalog::WEBHOOK_CYCLE, format!("{} wait for each other", some_of(names)))
        }
        (_, Through::Certificate, _) => {
            (catalog::CERTIFICATE_DEADLOCK, format!("{gate} blocks the issuing of its own certificate"))
        }
        (_, Through::Object(object), _) if is_install => {
            (catalog::INSTALL_DEADLOCK, format!("{gate} blocks {object:#}, which its own backend needs"))
        }
        (_, Through::Object(_), _) => {
            (catalog::LOST_OBJECT, format!("{gate} keeps out an object that its own backend needs to start"))
        }
        (_, Through::Capability(capability), _) => (
            catalog::SYSTEM_DEADLOCK,
            format!("{gate} blocks {}, which its own backend needs", capability.noun()),
        ),
        (_, Through::ControlPlane, _) => (
            catalog::CONTROL_PLANE_DEADLOCK,
            format!("{gate} blocks {write}, without which its own pod cannot start"),
        ),
        (_, Through::OwnPod, Some(Block { write: Write::Endpoints(..), .. })) => {
            (catalog::SELF_DEADLOCK, format!("{gate} blocks its own endpoints"))
        }
        (_, Through::OwnPod, _) => (catalog::SELF_DEADLOCK, format!("{gate} blocks its own pod")),
    }
}

/// The profiles without which the chain would not have been found.
fn profiles(cluster: &Cluster, cause: &Cause) -> Vec<Text> {
    let mut names = IndexSet::new();
    for block in &cause.blocks {
        if let Gate::Webhook(at) = block.gate
            && let Life::RunTime(owner) = cluster.webhooks[at].life
        {
            let writers = cluster.workloads[owner]
                .programs
                .iter()
                .filter(|it| !it.registers.is_empty() || !it.rewrites.is_empty());
            names.extend(writers.map(|program| program.profile.name.clone()));
        }
    }
    for workload in cause.workloads.iter().map(|id| &cluster.workloads[*id]) {
        let told = workload.programs.iter().filter(|program| match &cause.through {
            Through::Object(object) => program.needs.contains(object) || program.may_need.contains(object),
            Through::Capability(it) => {
                program.provides.contains(it)
                    || program.needs_capabilities.contains(it)
                    || !program.writes.is_empty()
            }
            Through::Certificate => program.certificate_secret.is_some(),
            Through::OwnPod | Through::ControlPlane => {
                !program.writes.is_empty() || !program.needs_services.is_empty()
            }
        });
        names.extend(told.map(|program| program.profile.name.clone()));
        match &workload.object.origin {
            Origin::Program { profile, .. } => names.extend([profile.clone()]),
            Origin::Platform => {
                names.extend(cluster.settings.platform.iter().map(|platform| platform.name.clone()))
            }
            _ => {}
        }
    }
    names.into_iter().collect()
}

/// One finding for each backend that refuses objects on a first apply.
fn retries<'a>(cluster: &Cluster, trials: impl Iterator<Item = &'a Trial>) -> Vec<Finding> {
    let mut groups: IndexMap<_, (IndexSet<Scenario>, Vec<&Retry>)> = IndexMap::new();
    for trial in trials {
        let has_refusals = trial.retries.iter().any(|retry| retry.block.is_some());
        for retry in trial.retries.iter().filter(|retry| retry.block.is_some() || !has_refusals) {
            let key = retry.block.as_ref().map(|block| cluster.backend_of(block.gate).ok_or(block.gate));
            let (scenarios, retries) = groups.entry(key).or_default();
            scenarios.insert(trial.scenario);
            retries.extend((scenarios[0] == trial.scenario).then_some(retry));
        }
    }
    let describe = |(scenarios, retries): (IndexSet<Scenario>, Vec<&Retry>)| {
        let (occasion, objects) =
            (scenarios[0].occasion(), some_of(retries.iter().map(|retry| &retry.object)));
        let site = cluster.applied[&retries[0].object].site(Path::of("metadata.name"));
        let mut finding = match &retries[0].block {
            Some(block) => {
                let message = format!(
                    "{occasion}, {} is not ready yet, and refuses {objects}; a second apply succeeds",
                    cluster.gate_name(block.gate)
                );
                let finding =
                    labels::of_block(cluster, block, Finding::warning(catalog::NEEDS_RETRY, message))
                        .at(site, "applied while it cannot answer");
                if let Gate::Webhook(at) = block.gate {
                    finding.about(&cluster.webhooks[at].spec.name)
                } else {
                    finding
                }
            }
            None => Finding::warning(
                catalog::NEEDS_RETRY,
                format!("{occasion}, the Namespace comes after {objects}; a second apply succeeds"),
            )
            .at(site, "applied before its Namespace")
            .advise("move the Namespace to the top"),
        };
        finding.gates = retries
            .iter()
            .filter_map(|retry| Some(cluster.gate_name(retry.block.as_ref()?.gate).into()))
            .collect::<IndexSet<Text>>()
            .into_iter()
            .collect();
        Finding { scenarios: scenarios.into_iter().collect(), ..finding }
    };
    groups.into_values().map(describe).collect()
}
