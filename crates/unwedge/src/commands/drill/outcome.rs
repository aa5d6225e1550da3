//! What the drill saw beside what `check` predicted, and the findings that follow from both.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;
use unwedge_core::finding::{Finding, Kind, ScenarioVerdict, Severity};
use unwedge_core::scenario::{Scenario, Verdict};
use unwedge_lab::{self as lab, NotStaged, Outcome, Refuser};
use unwedge_report::{FindingView, SCHEMA_VERSION, View};

const UNPREDICTED: &Kind =
    &Kind { id: "unpredicted", summary: "A drill saw an outage that check did not predict." };

/// One scenario of the JSON output.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Compared {
    pub name: Scenario,
    /// `Unknown` if it could not be staged.
    pub verdict: Verdict,
    pub webhooks_down: Vec<String>,
    pub workloads_down: BTreeSet<lab::ObjectId>,
    pub not_staged: Vec<NotStaged>,
    pub predicted: Verdict,
    /// Whether the two verdicts are the same.
    pub agrees: bool,
    pub trials: Vec<Outcome>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Json<'a> {
    schema_version: u32,
    scenarios: &'a [Compared],
    findings: &'a [FindingView<'a>],
    accepted: &'a [FindingView<'a>],
    kube_version: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    kubeconfig: Option<&'a Path>,
}

impl Compared {
    pub fn new((predicted, seen): (&ScenarioVerdict, lab::Report)) -> Self {
        let verdict = verdict_of(seen.verdict);
        Self {
            name: predicted.name,
            verdict,
            webhooks_down: seen.webhooks_down().into_iter().map(String::from).collect(),
            workloads_down: seen.workloads_down().into_iter().cloned().collect(),
            not_staged: seen.not_staged,
            predicted: predicted.verdict,
            agrees: verdict == predicted.verdict,
            trials: seen.outcomes,
        }
    }

    fn severity(&self) -> Option<Severity> {
        match self.verdict {
            Verdict::Deadlock => Some(Severity::Error),
            Verdict::NeedsRetry => Some(Severity::Warning),
            Verdict::Recovers | Verdict::Unknown => None,
        }
    }
}

impl<'a> Json<'a> {
    pub fn new(
        scenarios: &'a [Compared],
        view: &'a View<'a>,
        kube_version: &'a str,
        kubeconfig: Option<&'a Path>,
    ) -> Self {
        let (findings, accepted) = (&view.findings, &view.accepted);
        Self { schema_version: SCHEMA_VERSION, scenarios, findings, accepted, kube_version, kubeconfig }
    }
}

fn verdict_of(seen: lab::Verdict) -> Verdict {
    match seen {
        lab::Verdict::Recovers => Verdict::Recovers,
        lab::Verdict::NeedsRetry => Verdict::NeedsRetry,
        lab::Verdict::NotStaged => Verdict::Unknown,
        lab::Verdict::Deadlock => Verdict::Deadlock,
    }
}

/// The predicted findings that the drill confirms, and one for each outage that only the drill saw.
pub(super) fn findings(mut predicted: Vec<Finding>, scenarios: &[Compared]) -> Vec<Finding> {
    let confirms = |scenario: &Compared, finding: &Finding| {
        scenario.agrees
            && scenario.severity() == Some(finding.severity)
            && finding.scenarios.contains(&scenario.name)
    };
    predicted.retain(|finding| scenarios.iter().any(|scenario| confirms(scenario, finding)));
    let unexplained =
        scenarios.iter().filter(|scenario| !predicted.iter().any(|finding| confirms(scenario, finding)));
    let unpredicted: Vec<_> = unexplained.filter_map(unpredicted).collect();
    predicted.extend(unpredicted);
    predicted.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    predicted
}

fn unpredicted(scenario: &Compared) -> Option<Finding> {
    let Compared { name, verdict, predicted, .. } = scenario;
    let message = format!("{}, the drill saw {verdict} where check said {predicted}", name.occasion());
    let mut finding = Finding::new(UNPREDICTED, scenario.severity()?, message);
    let refusals = scenario.trials.iter().flat_map(|trial| &trial.refused);
    finding.webhook = refusals.max_by_key(|write| write.count).and_then(|write| match &write.by {
        Refuser::Webhook(name) => Some(name.as_str().into()),
        _ => None,
    });
    finding.scenarios = vec![*name];
    Some(finding)
}

#[cfg(test)]
mod tests {
    use unwedge_core::finding::catalog::SELF_DEADLOCK;

    use super::*;

    #[test]
    fn findings_follow_what_the_drill_saw() {
        let cases = [
            (Verdict::Deadlock, lab::Verdict::Deadlock, &["self-deadlock"][..]),
            (Verdict::Deadlock, lab::Verdict::Recovers, &[]),
            (Verdict::Deadlock, lab::Verdict::NotStaged, &[]),
            (Verdict::Unknown, lab::Verdict::Deadlock, &["unpredicted"]),
        ];
        for (predicted, verdict, expected) in cases {
            let prediction =
                ScenarioVerdict { name: Scenario::ColdStart, verdict: predicted, webhooks_down: vec![] };
            let seen = lab::Report {
                scenario: lab::Scenario::ColdStart,
                verdict,
                not_staged: vec![],
                outcomes: vec![],
            };
            let mut finding = Finding::new(SELF_DEADLOCK, Severity::Error, "predicted");
            finding.scenarios = vec![Scenario::ColdStart];
            let found = findings(vec![finding], &[Compared::new((&prediction, seen))]);
            assert_eq!(
                found.iter().map(|it| it.kind.id).collect::<Vec<_>>(),
                expected,
                "{predicted} {verdict:?}"
            );
        }
    }
}
