//! The way in: analyses an input, and lets each kind of finding have its say.

use std::cmp::Reverse;

use super::{Acceptance, Finding, Report, ScenarioVerdict};
use super::{accept, backends, deadlock, live, retry, scope, system, unused};
use crate::cluster::{Cluster, Input};
use crate::model::ObjectId;
use crate::plan::{self, Edit, Goal};
use crate::recovery::Recovery;
use crate::scenario::{self, Selection, Verdict};

/// How to check.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Which scenarios.
    pub selection: Selection,
    /// Findings that the user accepts.
    pub accepted: Vec<Acceptance>,
    /// Argo CD and Flux objects whose manifests are in the input.
    pub rendered: Vec<ObjectId>,
    /// Leaves out the planner's advice, which takes most of the time when something is wrong.
    pub without_advice: bool,
}

/// Analyses `input`. Fails only if the selection names something that is not there.
pub fn check(input: &Input, options: &Options) -> Result<Report, String> {
    let cluster = Cluster::new(input);
    options.selection.check(&cluster)?;
    let recovery = Recovery::new(&cluster);
    let all = scenario::analyse(&recovery, &options.selection);

    let mut findings = deadlock::findings(&recovery, &all, &options.selection);
    findings.extend(retry::findings(&cluster, &all));
    if !options.without_advice && findings.iter().any(|finding| !finding.gates.is_empty()) {
        let (edits, unsolved) =
            plan::advice(input, &Goal::repair(options.selection.clone()), &recovery, &all);
        findings.iter_mut().for_each(|finding| advise(finding, &edits, &unsolved));
    }
    findings.extend(backends::findings(&recovery));
    findings.extend(system::findings(&recovery, &findings));
    findings.extend(unused::findings(&cluster));
    findings.extend(scope::findings(&cluster, &options.rendered));
    findings.extend(live::findings(&recovery, &all));
    findings.sort_by_key(|finding| Reverse(finding.severity));
    for finding in &mut findings {
        finding.accepted = accept::reason(finding, &cluster, &options.accepted);
    }

    let is_partial = scope::is_partial(&cluster);
    let scenarios = all.iter().map(|trials| ScenarioVerdict {
        name: trials.scenario,
        verdict: if is_partial { trials.verdict().max(Verdict::Unknown) } else { trials.verdict() },
        webhooks_down: trials.webhooks_down(&cluster),
    });
    Ok(Report {
        scenarios: scenarios.collect(),
        findings,
        checked: scope::checked(&cluster, &options.rendered),
        assumptions: scope::assumptions(&cluster, &all),
        notes: scope::version_notes(input, &cluster, &all),
    })
}

/// Adds the planner's edits for a finding's gates; if it has none, says why.
fn advise(finding: &mut Finding, edits: &[Edit], unsolved: &[String]) {
    let is_own = |edit: &&Edit| edit.gates.iter().any(|gate| finding.gates.contains(gate));
    let planned = edits.iter().filter(is_own).map(|edit| {
        let helm = edit.helm_value.as_ref().map(|value| format!("; with Helm, see {value}"));
        format!("{} (gives up: {}{})", edit.summary, edit.gives_up, helm.unwrap_or_default())
    });
    let lines: Vec<String> = finding.fix.iter().cloned().chain(planned).collect();
    let names_own_gate = |reason: &&String| finding.gates.iter().any(|gate| reason.contains(gate.as_str()));
    finding.fix = Some(match unsolved.iter().find(names_own_gate).or(unsolved.first()) {
        _ if !lines.is_empty() => lines.join("\n"),
        Some(reason) => reason.clone(),
        None => "the edits for the other findings end this too".into(),
    });
}
