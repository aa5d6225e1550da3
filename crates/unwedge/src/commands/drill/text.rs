//! A drill for a terminal: timelines, refused writes, the findings that they confirm, and the verdicts.

use std::collections::BTreeSet;

use anstyle::{AnsiColor, Style};
use unwedge_core::scenario::Verdict;
use unwedge_lab::{ObjectId, Outcome, RefusedWrite};
use unwedge_report::{View, count, plain};

use super::outcome::Compared;

const BOLD: Style = Style::new().bold();

pub(super) fn render(scenarios: &[Compared], view: &View<'_>, version: &str) -> String {
    let mut sections = Vec::new();
    for scenario in scenarios {
        sections.extend(scenario.trials.iter().flat_map(|trial| trial_sections(scenario, trial)));
        let left_out = scenario.not_staged.iter().map(|entry| format!("{}: {}", entry.what, entry.reason));
        sections.extend(section("not staged", left_out));
    }
    sections.extend(view.findings.iter().map(|finding| unwedge_report::text::finding(finding) + "\n"));
    sections.extend(scenarios.iter().map(|scenario| summary(scenario, version)));
    if !view.accepted.is_empty() {
        sections.push(format!("{} accepted\n", count(view.accepted.len(), "finding")));
    }
    sections.join("\n")
}

fn trial_sections(scenario: &Compared, trial: &Outcome) -> impl Iterator<Item = String> {
    let lost = trial.lost.as_ref().map(|lost| format!(" of {lost}")).unwrap_or_default();
    let events = trial.timeline.iter().map(|event| format!("{:5.1}s  {}", event.seconds, event.text));
    let timeline = section(&format!("{}{lost}", scenario.name), events);
    timeline
        .into_iter()
        .chain(section("refused writes, from the audit log", trial.refused.iter().map(refusal)))
}

fn refusal(write: &RefusedWrite) -> String {
    format!("{:5}×  {}, by {}: {}", write.count, write.action(), write.user, write.by)
}

/// A title over indented lines; nothing if there are none.
fn section(title: &str, lines: impl Iterator<Item = String>) -> Option<String> {
    let body: String = lines.map(|line| format!("  {}\n", plain(&line).replace('\n', " "))).collect();
    (!body.is_empty()).then(|| format!("{BOLD}{}{BOLD:#}\n{body}", plain(title)))
}

fn summary(scenario: &Compared, version: &str) -> String {
    let (word, colour) = match scenario.verdict {
        Verdict::Recovers => ("recovers", AnsiColor::Green),
        Verdict::NeedsRetry => ("needs-retry", AnsiColor::Yellow),
        Verdict::Unknown => ("not staged", AnsiColor::Yellow),
        Verdict::Deadlock => ("deadlock", AnsiColor::Red),
    };
    let style = colour.on_default().bold();
    let comparison = match scenario.predicted {
        _ if scenario.agrees => "check predicted the same".into(),
        predicted => format!("check predicted {predicted}"),
    };
    let mut text =
        format!("{} on Kubernetes {}: {style}{word}{style:#}; {comparison}\n", scenario.name, plain(version));
    if scenario.trials.is_empty() {
        text += "  there was nothing for this scenario to take away\n";
    }
    let names = |ids: &BTreeSet<ObjectId>| ids.iter().map(ToString::to_string).collect::<Vec<_>>();
    for (what, names) in [
        ("webhooks down", scenario.webhooks_down.clone()),
        ("workloads down", names(&scenario.workloads_down)),
        ("still on the node", names(&scenario.not_drained)),
        ("not rolled out", names(&scenario.not_upgraded)),
    ] {
        if !names.is_empty() {
            text += &format!("  {what}: {}\n", plain(&names.join(", ")));
        }
    }
    text
}
