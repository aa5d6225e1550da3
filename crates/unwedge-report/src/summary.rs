//! What a check has covered, in lines for people.

use std::collections::BTreeSet;

use unwedge_core::finding::{ScenarioVerdict, catalog};
use unwedge_core::scenario::Verdict;
use unwedge_core::wording::{all_of, some_of};

use crate::{View, count};

/// The list of what people seed names this many.
const MAX_SEEDS: usize = 12;

/// How much a report for people tells.
#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    /// A finding that does not fail the run takes one line.
    Short,
    /// Every finding in full, and the profiles that matched.
    Verbose,
}

/// What there is to say beside a verdict.
pub(crate) fn beside_verdict(scenario: &ScenarioVerdict) -> Option<String> {
    match (scenario.webhooks_down.as_slice(), scenario.once_seeded) {
        ([], Some(verdict @ (Verdict::Recovers | Verdict::NeedsRetry))) => {
            Some(format!("{verdict} once what is needed before a rebuild is there"))
        }
        ([], _) => None,
        ([only], _) => Some(format!("{only} stays down")),
        (all, _) => Some(format!("{} stay down", count(all.len(), "webhook"))),
    }
}

/// What people have to put into an empty cluster, written as the config takes it.
pub(crate) fn seeds(view: &View<'_>) -> Option<String> {
    let all = Some(&view.needed_before_rebuild).filter(|all| !all.is_empty())?;
    let more = all.len().checked_sub(MAX_SEEDS + 1).map(|more| format!("{} more", more + 1));
    let names = all_of(all.iter().take(MAX_SEEDS).map(ToString::to_string).chain(more));
    Some(format!("needed before a rebuild: {names}; `seeded` in unwedge.yaml confirms that"))
}

/// What was checked, and what was taken for granted.
pub(crate) fn scope(view: &View<'_>, length: Length) -> Vec<String> {
    let checked = view.checked;
    let platform = checked.platform.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
    let (webhooks, bindings, workloads) = (
        count(checked.webhooks, "webhook"),
        count(checked.policies, "policy"),
        count(checked.workloads, "workload"),
    );
    let rules = if checked.rules == 0 {
        String::new()
    } else {
        format!(", {} of backends", count(checked.rules, "rule"))
    };
    let mut lines = vec![format!(
        "checked: {webhooks}, {bindings}{rules} and {workloads} in {}, for Kubernetes {}{platform}",
        count(checked.objects, "object"),
        checked.kube_version
    )];
    if !checked.profiles.is_empty() && length == Length::Verbose {
        lines.push(format!("profiles: {}", checked.profiles.join(", ")));
    }
    lines.extend(coverage(view));
    lines.extend(view.assumptions.iter().map(|assumption| format!("assumed: {assumption}")));
    lines.extend(view.notes.iter().map(|note| format!("note: {note}")));
    lines
}

/// How much was read, and what a user has taken out of the question.
fn coverage(view: &View<'_>) -> Vec<String> {
    let extent = &view.checked.coverage;
    let tallies = [
        (extent.releases, "release"),
        (extent.applications, "application"),
        (extent.kustomizations, "kustomization"),
    ];
    let rendered = tallies.into_iter().filter(|(tally, _)| tally.total > 0);
    let rendered = rendered.map(|(tally, noun)| {
        let in_part =
            if tally.in_part == 0 { String::new() } else { format!(" ({} only in part)", tally.in_part) };
        format!("{} of {} rendered{in_part}", tally.rendered, count(tally.total, noun))
    });
    let unread = view.findings.iter().chain(&view.accepted).filter(|it| it.id == catalog::NOT_READ.id);
    let unread: BTreeSet<&str> = unread.flat_map(|it| it.unread).map(|it| it.file.as_str()).collect();
    let unread = (!unread.is_empty()).then(|| format!("{} left out", count(unread.len(), "file")));
    let read: Vec<String> = rendered.chain(unread).collect();

    let mut lines = Vec::from_iter((!read.is_empty()).then(|| format!("read: {}", read.join(", "))));
    if !extent.harmless.is_empty() {
        let names = some_of(extent.harmless.iter().map(|it| it.subject()));
        lines.push(format!("not rendered, but without a workload or a gate: {names}"));
    }
    lines.extend((!extent.hosts.is_empty()).then(|| format!("asked: {}", extent.hosts.join(", "))));
    lines.extend(extent.excluded.iter().map(|(pattern, matches)| match matches.len() {
        0 => format!("excluded: {pattern}, which matches nothing"),
        1 => format!("excluded: {pattern} (1 match)"),
        number => format!("excluded: {pattern} ({number} matches)"),
    }));
    let accepted = view.accepted.iter().filter(|finding| finding.leaves_unknown);
    lines.extend(accepted.map(|it| format!("accepted: {} ({})", it.message, it.reason.unwrap_or_default())));
    lines
}
