//! Findings for a terminal, in the manner of rustc. Colours are always written; the stream strips them.

use std::collections::BTreeSet;
use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Element, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use unwedge_core::finding::Severity;
use unwedge_core::scenario::Verdict;

use crate::{FindingView, LocationView, View, count, plain};

/// Every finding, and then the summary.
pub fn render(view: &View<'_>) -> String {
    let bold = Style::new().bold();
    let heading = view.cluster.map(|name| format!("{bold}cluster {}{bold:#}\n\n", plain(name)));
    heading
        .into_iter()
        .chain(view.findings.iter().map(|it| finding(it) + "\n\n"))
        .chain([summary(view)])
        .collect()
}

/// One finding.
pub fn finding(finding: &FindingView<'_>) -> String {
    let level = if finding.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let locations = finding.location.iter().chain(&finding.related).enumerate();
    let places = locations.flat_map(|(at, location)| {
        place(location, if at == 0 { AnnotationKind::Primary } else { AnnotationKind::Context })
    });
    let remarks =
        remarks(finding).into_iter().map(|remark| Level::NOTE.no_name().message(plain(&remark)).into());
    let group = level.primary_title(plain(finding.message)).id(finding.id).elements(places.chain(remarks));
    Renderer::styled().term_width(usize::from(u16::MAX)).render(&[group])
}

fn place(location: &LocationView, kind: AnnotationKind) -> Vec<Element<'static>> {
    let label = plain(&location.label);
    match (&location.file, location.line, &location.excerpt) {
        (Some(file), Some(line), Some(excerpt)) => {
            let snippet = Snippet::source(excerpt.text.clone()).path(plain(file)).line_start(line);
            vec![snippet.annotation(kind.span(excerpt.span.clone()).label(label)).into()]
        }
        (file, line, _) => {
            let origin = Origin::path(plain(&file.clone().unwrap_or_else(|| location.object.to_string())));
            let origin = line
                .into_iter()
                .fold(origin, |origin, line| origin.line(line).char_column(location.column.unwrap_or(1)));
            vec![
                origin.into(),
                Level::NOTE
                    .no_name()
                    .message(format!("{}: {label}", plain(&location.field.to_string())))
                    .into(),
            ]
        }
    }
}

/// What is said below the source lines.
pub fn remarks(finding: &FindingView<'_>) -> Vec<String> {
    let chain = (!finding.chain.is_empty()).then(|| finding.chain.join(",\n"));
    let fixes = finding.fix.iter().flat_map(|fix| fix.lines()).map(|fix| format!("fix: {fix}"));
    chain.into_iter().chain(details(finding)).chain(fixes).collect()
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
    let scenarios = (finding.scenarios.len() > 1).then(|| {
        format!(
            "shows in: {}",
            finding.scenarios.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
        )
    });
    let profiles = (!finding.profiles.is_empty())
        .then(|| format!("rests on the profile of {}", finding.profiles.join(" and ")));
    finding.notes.iter().cloned().chain(stuck).chain(scenarios).chain(profiles).collect()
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
            [only] => format!("  {} stays down", plain(only)),
            all => format!("  {} stay down", count(all.len(), "webhook")),
        };
        let _ = writeln!(text, "{:<12} {style}{verdict}{style:#}{down}", scenario.name.to_string());
    }
    let mut lines = scope(view);
    let errors = view.findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    let accepted =
        if view.accepted.is_empty() { String::new() } else { format!(", {} accepted", view.accepted.len()) };
    lines.push(format!(
        "{}, {}{accepted}",
        count(errors, "error"),
        count(view.findings.len() - errors, "warning")
    ));
    format!("{text}\n{}\n", plain(&lines.join("\n")))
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
    lines
        .extend((!checked.profiles.is_empty()).then(|| format!("profiles: {}", checked.profiles.join(", "))));
    lines.extend((!checked.not_rendered.is_empty()).then(|| {
        format!("not checked: what {} install", count(checked.not_rendered.len(), "GitOps object"))
    }));
    lines.extend(view.assumptions.iter().map(|assumption| format!("assumed: {assumption}")));
    lines.extend(view.notes.iter().map(|note| format!("note: {note}")));
    lines
}
