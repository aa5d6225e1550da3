//! What the drill saw beside what `check` predicted, and the findings that follow from both.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use unwedge_core::finding::catalog::{DIFFERING_COPIES, NOT_READ, NOT_RENDERED, PROFILE_FAILED, UNPREDICTED};
use unwedge_core::finding::{Acceptance, Finding, ScenarioVerdict, Severity};
use unwedge_core::scenario::{Scenario, Verdict};
use unwedge_lab::{self as lab, NotStaged, Outcome, Race, Refuser};

/// One scenario, as it went and as it was predicted.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Compared {
    /// The scenario.
    pub name: Scenario,
    /// The worst verdict of its trials; `unknown` if it could not be staged.
    pub verdict: Verdict,
    /// The webhooks whose backend stayed down, fail-open ones too.
    pub webhooks_down: Vec<String>,
    /// The workloads of which no pod came back.
    #[schemars(with = "BTreeSet<String>")]
    pub workloads_down: BTreeSet<lab::ObjectId>,
    /// In a drain, the owners of the pods that never left the node.
    #[schemars(with = "BTreeSet<String>")]
    pub not_drained: BTreeSet<lab::ObjectId>,
    /// In a drain, each error that an eviction got, as its HTTP status and message.
    pub eviction_answers: BTreeSet<String>,
    /// In an upgrade, the workloads whose rollout never ended.
    #[schemars(with = "BTreeSet<String>")]
    pub not_upgraded: BTreeSet<lab::ObjectId>,
    /// In an upgrade, the order that gave the verdict.
    pub race: Option<Race>,
    /// What did not come up even without admission, and the policies whose real decision could not be had.
    pub not_staged: Vec<NotStaged>,
    /// The verdict of `check`.
    pub predicted: Verdict,
    /// Whether the two verdicts are the same.
    pub agrees: bool,
    /// One for each thing that was taken away, or each order of an upgrade.
    pub trials: Vec<Outcome>,
}

impl Compared {
    pub fn new(predicted: &ScenarioVerdict, mut seen: lab::Report, findings: &[Finding]) -> Self {
        // A recovery says nothing about an outage that the drill has no parts for.
        for finding in findings.iter().filter(|it| is_beyond_drill(it, predicted.name)) {
            let reason = "it takes real nodes to show, and a drill runs no container and no network".into();
            seen.not_staged.push(NotStaged { what: finding.kind.id.into(), reason });
            seen.verdict = seen.verdict.max(lab::Verdict::NotStaged);
        }
        let verdict = verdict_of(seen.verdict);
        let Outcome { not_drained, eviction_answers, not_upgraded, race, .. } =
            seen.worst().cloned().unwrap_or_default();
        Self {
            name: predicted.name,
            verdict,
            webhooks_down: seen.webhooks_down().into_iter().map(String::from).collect(),
            workloads_down: seen.workloads_down().into_iter().cloned().collect(),
            not_drained,
            eviction_answers,
            not_upgraded,
            race,
            not_staged: seen.not_staged,
            predicted: predicted.verdict,
            agrees: verdict == predicted.verdict,
            trials: seen.outcomes,
        }
    }

    fn confirms(&self, finding: &Finding) -> bool {
        self.agrees && self.severity() == Some(finding.severity) && finding.scenarios.contains(&self.name)
    }

    fn severity(&self) -> Option<Severity> {
        match self.verdict {
            Verdict::Deadlock => Some(Severity::Error),
            Verdict::NeedsRetry => Some(Severity::Warning),
            Verdict::Recovers | Verdict::Unknown => None,
        }
    }
}

fn is_beyond_drill(finding: &Finding, scenario: Scenario) -> bool {
    finding.needs_real_nodes && finding.scenarios.contains(&scenario)
}

fn verdict_of(seen: lab::Verdict) -> Verdict {
    match seen {
        lab::Verdict::Recovers => Verdict::Recovers,
        lab::Verdict::NeedsRetry => Verdict::NeedsRetry,
        lab::Verdict::NotStaged => Verdict::Unknown,
        lab::Verdict::Deadlock => Verdict::Deadlock,
    }
}

/// The predicted findings that the drill confirms, those on what it could not be given, and one for
/// each outage that only the drill saw.
pub(super) fn findings(
    mut predicted: Vec<Finding>,
    scenarios: &[Compared],
    accepted: &[Acceptance],
) -> Vec<Finding> {
    predicted.retain(|finding| {
        [NOT_RENDERED, NOT_READ, DIFFERING_COPIES, PROFILE_FAILED].contains(&finding.kind)
            || scenarios.iter().any(|it| it.confirms(finding) || is_beyond_drill(finding, it.name))
    });
    let unexplained =
        scenarios.iter().filter(|scenario| !predicted.iter().any(|finding| scenario.confirms(finding)));
    let mut all: Vec<Finding> = unexplained.filter_map(|scenario| unpredicted(scenario, accepted)).collect();
    all.splice(..0, predicted);
    all.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    all
}

fn unpredicted(scenario: &Compared, accepted: &[Acceptance]) -> Option<Finding> {
    let Compared { name, verdict, predicted, .. } = scenario;
    let message = format!("{}, the drill saw {verdict} where check said {predicted}", name.occasion());
    let mut finding = Finding::new(UNPREDICTED, scenario.severity()?, message);
    let refusals = scenario.trials.iter().flat_map(|trial| &trial.refused);
    finding.webhook = refusals.max_by_key(|write| write.count).and_then(|write| match &write.by {
        Refuser::Webhook(name) => Some(name.as_str().into()),
        _ => None,
    });
    finding.scenarios = vec![*name];
    let acceptance = accepted.iter().find(|acceptance| acceptance.covers(&finding));
    finding.accepted = acceptance.map(|acceptance| acceptance.reason.to_string());
    Some(finding)
}

#[cfg(test)]
mod tests {
    use unwedge_core::finding::catalog::SELF_DEADLOCK;

    use super::*;

    fn cold_start(predicted: Verdict, verdict: lab::Verdict) -> [Compared; 1] {
        let prediction = ScenarioVerdict {
            name: Scenario::ColdStart,
            verdict: predicted,
            webhooks_down: vec![],
            once_seeded: None,
        };
        let seen =
            lab::Report { scenario: lab::Scenario::ColdStart, verdict, not_staged: vec![], outcomes: vec![] };
        [Compared::new(&prediction, seen, &[])]
    }

    #[test]
    fn findings_follow_what_the_drill_saw() {
        let cases = [
            (Verdict::Deadlock, lab::Verdict::Deadlock, &["self-deadlock", "not-rendered"][..]),
            (Verdict::Deadlock, lab::Verdict::Recovers, &["not-rendered"]),
            (Verdict::Deadlock, lab::Verdict::NotStaged, &["not-rendered"]),
            (Verdict::Unknown, lab::Verdict::Deadlock, &["unpredicted", "not-rendered"]),
        ];
        for (predicted, seen, expected) in cases {
            let mut deadlock = Finding::new(SELF_DEADLOCK, Severity::Error, "predicted");
            deadlock.scenarios = vec![Scenario::ColdStart];
            let by_check = vec![deadlock, Finding::warning(NOT_RENDERED, "left out")];
            let found = findings(by_check, &cold_start(predicted, seen), &[]);
            let ids: Vec<_> = found.iter().map(|finding| finding.kind.id).collect();
            assert_eq!(ids, expected, "{predicted} {seen:?}");
        }
    }

    #[test]
    fn an_unpredicted_outage_can_be_accepted() {
        for (id, expected) in [("unpredicted", Some("known")), ("unknown", None)] {
            let accepted =
                [Acceptance { id: id.into(), webhook: None, object: None, reason: "known".into() }];
            let found = findings(vec![], &cold_start(Verdict::Unknown, lab::Verdict::Deadlock), &accepted);
            assert_eq!(found[0].accepted.as_deref(), expected);
        }
    }
}
