//! Findings for a terminal, in the manner of rustc. Colours are always written; the stream strips them.

use std::collections::BTreeSet;
use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Element, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use unwedge_core::cluster::BasisKind;
use unwedge_core::finding::{Severity, catalog};
use unwedge_core::scenario::Verdict;
use unwedge_core::wording::{all_of, some_of};

use crate::{FindingView, LocationView, View, alike, count, excerpt, one_line};

/// A fix of more edits than this is cut short.
const SHOWN_EDITS: usize = 3;

/// Every finding, and then the summary.
pub fn render(view: &View<'_>) -> String {
    let bold = Style::new().bold();
    let heading = view.cluster.map(|name| format!("{bold}cluster {}{bold:#}\n\n", one_line(name)));
    heading
        .into_iter()
        .chain(
            alike::folded(&view.findings).into_iter().map(|(it, others)| with_others(it, &others) + "\n\n"),
        )
        .chain([crate::health::table(view.webhooks), summary(view)])
        .collect()
}

/// One finding.
pub fn finding(finding: &FindingView<'_>) -> String {
    with_others(finding, &[])
}

fn with_others(finding: &FindingView<'_>, others: &[&FindingView<'_>]) -> String {
    let level = if finding.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let locations = finding.location.iter().chain(&finding.related).enumerate();
    let places = locations.flat_map(|(at, location)| {
        place(location, if at == 0 { AnnotationKind::Primary } else { AnnotationKind::Context })
    });
    let remarks = remarks(finding)
        .into_iter()
        .chain(likewise(others))
        .map(|remark| Level::NOTE.no_name().message(remark).into());
    let group = level.primary_title(one_line(finding.message)).id(finding.id).elements(places.chain(remarks));
    Renderer::styled().term_width(usize::from(u16::MAX)).render(&[group])
}

fn likewise(others: &[&FindingView<'_>]) -> Option<String> {
    let object = |it: &FindingView<'_>| Some(format!("{:#}", it.location.as_ref()?.object.as_ref()?));
    let subjects = others.iter().filter_map(|it| {
        let webhook = || it.webhook.map(|name| format!("webhook {name}"));
        it.subject.map(|id| format!("{id:#}")).or_else(webhook).or_else(|| object(it))
    });
    (!others.is_empty()).then(|| {
        one_line(&format!("{} more like this, about {}; -o json has each", others.len(), some_of(subjects)))
    })
}

fn place(location: &LocationView, kind: AnnotationKind) -> Vec<Element<'static>> {
    let label = one_line(&location.label);
    let name = location.file.clone().or(location.object.as_ref().map(ToString::to_string));
    let name = one_line(&name.unwrap_or_default());
    let parts = location.excerpt.as_ref().and_then(excerpt::parts);
    if let (Some(line), Some([before, marked, after])) = (location.line, parts) {
        let span = before.len()..before.len() + marked.len();
        let snippet = Snippet::source(before + &marked + &after).path(name).line_start(line);
        return vec![snippet.annotation(kind.span(span).label(label)).into()];
    }
    let mut origin = Origin::path(name);
    if let Some(line) = location.line {
        origin = origin.line(line).char_column(location.column.unwrap_or(1));
    }
    if label.is_empty() {
        return vec![origin.into()];
    }
    let field = one_line(&location.field.to_string());
    vec![origin.into(), Level::NOTE.no_name().message(format!("{field}: {label}")).into()]
}

/// What is said below the source lines.
pub fn remarks(finding: &FindingView<'_>) -> Vec<String> {
    let steps: Vec<String> = finding.chain.iter().map(|step| one_line(step)).collect();
    let chain = (!steps.is_empty()).then(|| steps.join(",\n"));
    let edits: Vec<&str> = finding.fix.iter().flat_map(|fix| fix.lines()).collect();
    let more = edits
        .len()
        .checked_sub(SHOWN_EDITS + 1)
        .map(|more| format!("{} more, which `unwedge fix` shows", more + 1));
    let edits: Vec<String> = edits.into_iter().take(SHOWN_EDITS).map(one_line).chain(more).collect();
    let fix = (!edits.is_empty()).then(|| format!("fix: {}", edits.join("\nand: ")));
    chain.into_iter().chain(details(finding).iter().map(|it| one_line(it))).chain(fix).collect()
}

/// The remarks between the chain and the fix.
pub(crate) fn details(finding: &FindingView<'_>) -> Vec<String> {
    let namespaces: BTreeSet<_> = finding.stuck.iter().map(|workload| &workload.namespace).collect();
    let stuck = match finding.stuck {
        [] => None,
        [only] => Some(format!("also stuck: {only:#}")),
        all => Some(format!(
            "also stuck: {} in {}",
            count(all.len(), "workload"),
            count(namespaces.len(), "namespace")
        )),
    };
    let names: Vec<String> = finding.scenarios.iter().map(ToString::to_string).collect();
    let scenarios = (names.len() > 1).then(|| format!("shows in: {}", names.join(", ")));
    let basis = match (finding.basis, finding.profiles) {
        (basis, []) => format!("basis: {basis}"),
        (BasisKind::Profile, profiles) => format!("basis: the profile of {}", all_of(profiles)),
        (basis, profiles) => format!("basis: {basis}, and the profile of {}", all_of(profiles)),
    };
    let news = (!finding.not_in_baseline.is_empty())
        .then(|| format!("not in the baseline: {}", finding.not_in_baseline.join(", ")));
    finding.notes.iter().cloned().chain(news).chain(stuck).chain(scenarios).chain([basis]).collect()
}

/// The colour of a verdict.
pub fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Recovers => AnsiColor::Green.on_default(),
        Verdict::NeedsRetry | Verdict::Unknown => AnsiColor::Yellow.on_default(),
        Verdict::Deadlock => AnsiColor::Red.on_default().bold(),
    }
}

fn summary(view: &View<'_>) -> String {
    let mut text = String::new();
    for scenario in view.scenarios {
        let (style, verdict) = (verdict_style(scenario.verdict), scenario.verdict);
        let down = match scenario.webhooks_down.as_slice() {
            [] => String::new(),
            [only] => format!("  {} stays down", one_line(only)),
            all => format!("  {} stay down", count(all.len(), "webhook")),
        };
        let _ = writeln!(text, "{:<12} {style}{verdict}{style:#}{down}", scenario.name.to_string());
    }
    let mut lines = scope(view);
    let accepted =
        if view.accepted.is_empty() { String::new() } else { format!(", {} accepted", view.accepted.len()) };
    lines.push(tally(&view.findings) + &accepted);
    format!("{text}\n{}\n", lines.iter().map(|line| one_line(line)).collect::<Vec<_>>().join("\n"))
}

/// `1 error, 2 warnings`.
pub(crate) fn tally<'a>(findings: impl IntoIterator<Item = &'a FindingView<'a>>) -> String {
    let (errors, warnings): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|finding| finding.severity == Severity::Error);
    format!("{}, {}", count(errors.len(), "error"), count(warnings.len(), "warning"))
}

/// What was checked, and what was taken for granted.
pub(crate) fn scope(view: &View<'_>) -> Vec<String> {
    let checked = view.checked;
    let platform = checked.platform.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
    let (webhooks, bindings, workloads) = (
        count(checked.webhooks, "webhook"),
        count(checked.policies, "policy"),
        count(checked.workloads, "workload"),
    );
    let mut lines = vec![format!(
        "checked: {webhooks}, {bindings} and {workloads} in {}, for Kubernetes {}{platform}",
        count(checked.objects, "object"),
        checked.kube_version
    )];
    if !checked.profiles.is_empty() {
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
    let rendered =
        rendered.map(|(it, noun)| format!("{} of {} rendered", it.rendered, count(it.total, noun)));
    let unread = view.findings.iter().chain(&view.accepted).filter(|it| it.id == catalog::NOT_READ.id);
    let unread: BTreeSet<&str> = unread.flat_map(|it| it.unread).map(|it| it.file.as_str()).collect();
    let unread = (!unread.is_empty()).then(|| format!("{} left out", count(unread.len(), "file")));
    let read: Vec<String> = rendered.chain(unread).collect();

    let mut lines = Vec::from_iter((!read.is_empty()).then(|| format!("read: {}", read.join(", "))));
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
