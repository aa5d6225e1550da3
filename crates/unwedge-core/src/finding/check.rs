//! Tries the scenarios, and lets each kind of finding have its say.

use std::cmp::Reverse;

use super::{Acceptance, Coverage, Finding, Gravity, Report, ScenarioVerdict};
use super::{accept, advice, backends, coverage, deadlock, live, misnamed, retry, scope, system, unused};
use super::{catalog, platform, refused, registrar, release};
use crate::cluster::Input;
use crate::graph::Engine;
use crate::remedy::{Advice, Goal};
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
    let spreads = release::spreads(input, cluster, selection);
    if let Some(input) = release::more_hopeful(input, &spreads) {
        return check(&input, &Engine::new(&input), options);
    }
    let all: Vec<Trials> = scenario::try_each(engine, selection).collect();

    let mut troubles = deadlock::troubles(engine, &all, selection);
    troubles.extend(retry::troubles(cluster, &all));
    let goal = Goal::repair(selection.clone());
    let wants_advice = !options.without_advice && troubles.iter().any(|trouble| !trouble.concerns.is_empty());
    let planner = wants_advice.then(|| Advice::new(input, engine, &goal, &all));
    let mut findings = advice::advised(troubles, planner.as_ref());
    findings.extend(backends::findings(cluster, &all, selection));
    findings.extend(platform::findings(input, cluster, &all, selection));
    findings.extend(system::findings(engine, &findings));
    findings.extend(unused::findings(cluster));
    findings.extend(misnamed::findings(cluster));
    findings.extend(scope::findings(cluster));
    findings.extend(registrar::findings(cluster));
    findings.extend(release::findings(&spreads));
    findings.extend(live::findings(engine, &all));
    findings.extend(refused::findings(engine, &all, &findings));
    for finding in &mut findings {
        accept::apply(finding, cluster, &options.accepted);
    }
    findings.extend(coverage::findings(cluster, &options.coverage, &options.accepted));
    findings.sort_by_key(|finding| Reverse(Gravity::of(finding.severity, finding.leaves_unknown)));

    let is_partial =
        scope::is_partial(cluster) || coverage::is_partial(&findings) || registrar::is_open(&findings);
    let is_open = |trials: &Trials| is_partial || is_left_open(&findings, trials.scenario);
    let scenarios = all.iter().map(|trials| ScenarioVerdict {
        name: trials.scenario,
        verdict: if is_open(trials) { trials.verdict().max(Verdict::Unknown) } else { trials.verdict() },
        webhooks_down: trials.webhooks_down(cluster),
    });
    let (mut scenarios, webhooks) = (scenarios.collect::<Vec<_>>(), crate::live::health(cluster));
    live::count_outages(&mut scenarios, &webhooks);
    let helm_3 = scenario::under_helm_3(engine, &all).map(|verdict| {
        format!("install is judged by Helm 4's order of kinds; with Helm 3 its verdict is {verdict}")
    });
    Report {
        scenarios,
        webhooks,
        findings,
        startup_order: options
            .with_startup_order
            .then(|| scenario::startup_order(engine))
            .flatten()
            .unwrap_or_default(),
        checked: scope::checked(cluster, &options.coverage),
        assumptions: scope::assumptions(engine, &all),
        notes: scope::version_notes(input, cluster, &all).into_iter().chain(helm_3).collect(),
    }
}

/// Whether the verdict of `scenario` depends on a release or a platform that is not known, and nobody accepts that.
fn is_left_open(findings: &[Finding], scenario: Scenario) -> bool {
    let mut open = findings.iter().filter(|it| it.accepted.is_none() && it.scenarios.contains(&scenario));
    open.any(|finding| [catalog::UNKNOWN_VERSION, catalog::SYSTEM_NAMESPACE].contains(&finding.kind))
}
