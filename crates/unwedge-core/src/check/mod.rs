//! Tries the scenarios, asks what would be different elsewhere, and hands the answers to `finding` for its words.

pub(crate) mod platforms;
mod refusals;
mod releases;
mod system;
mod troubles;
mod verdicts;
mod versions;

use std::cmp::Reverse;

use crate::cluster::Input;
use crate::derive;
use crate::finding::{Acceptance, Coverage, Finding, Gravity, Report, TakenToAllow};
use crate::finding::{accept, backends, coverage, live, misnamed, registrar, release, scope, unused};
use crate::graph::Engine;
use crate::scenario::{self, Scenario, Selection, Trials, Verdict};

/// How to check.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Which scenarios.
    pub selection: Selection,
    /// Findings that the user accepts.
    pub accepted: Vec<Acceptance>,
    /// How much of what would be installed is in the input.
    pub coverage: Coverage,
    /// Leaves out the planner's advice, which takes most of the time when something is wrong.
    pub without_advice: bool,
    /// Also works out the start-up order.
    pub with_startup_order: bool,
}

pub(crate) fn check(input: &Input, engine: &Engine, options: &Options) -> Report {
    let (cluster, selection) = (&engine.cluster, &options.selection);
    let spreads = releases::spreads(input, cluster, selection);
    if let Some(input) = releases::more_hopeful(input, &spreads) {
        return check(&input, &Engine::new(&input), options);
    }
    let all: Vec<Trials> = scenario::try_each(engine, selection).collect();

    let mut findings = troubles::findings(input, engine, &all, options);
    findings.extend(backends::findings(cluster, &all, selection));
    findings.extend(platforms::findings(input, cluster, &all, selection));
    findings.extend(system::findings(engine, &findings));
    findings.extend(unused::findings(cluster));
    findings.extend(misnamed::findings(cluster));
    findings.extend(scope::findings(cluster));
    for unknown in derive::unknown_registrars(cluster) {
        findings.push(registrar::finding(&cluster[unknown.workload].object, unknown.evidence));
    }
    findings.extend(release::findings(&spreads));
    findings.extend(live::findings(cluster, &all));
    findings.extend(stuck_guards(engine, &all));
    findings.extend(refusals::findings(engine, &all, &findings));
    for finding in &mut findings {
        accept::apply(finding, cluster, &options.accepted);
    }
    findings.extend(coverage::findings(cluster, &options.coverage, &options.accepted));
    findings.sort_by_key(|finding| Reverse(Gravity::of(finding.severity, finding.leaves_unknown)));

    let webhooks = crate::live::health(cluster);
    let older_server = versions::older_server(input, cluster, &all);
    let mut notes = scope::version_notes(cluster, older_server, scenario::under_helm_3(engine, &all));
    notes.extend(scenario::without_pruning(engine, &all).map(scope::note_on_pruning));
    let taken_to_allow = TakenToAllow::new(cluster, &engine.unevaluated());
    Report {
        scenarios: verdicts::verdicts(cluster, &all, &findings, &webhooks),
        webhooks,
        findings,
        startup_order: options
            .with_startup_order
            .then(|| scenario::startup_order(engine))
            .flatten()
            .unwrap_or_default(),
        assumptions: scope::assumptions(cluster, &all, &engine.consulted(), &taken_to_allow),
        checked: scope::checked(cluster, &options.coverage, taken_to_allow),
        notes,
    }
}

/// The guards that would get no pod after a cold start.
fn stuck_guards(engine: &Engine, all: &[Trials]) -> Vec<Finding> {
    let cluster = &engine.cluster;
    if !cluster.workloads().any(|(_, it)| live::is_guard(it)) {
        return Vec::new();
    }
    let cold = all.iter().filter(|it| it.scenario == Scenario::ColdStart).flat_map(|it| &it.trials);
    let stuck = cold
        .filter(|trial| trial.verdict() == Verdict::Deadlock)
        .flat_map(|trial| engine.stuck(&trial.fallout));
    stuck.map(|id| &cluster[id]).filter(|it| live::is_guard(it)).map(live::stuck_guard).collect()
}
