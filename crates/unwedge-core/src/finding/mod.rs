//! The analysis in words. A finding is data: nothing here prints.

mod accept;
mod backends;
pub mod catalog;
mod deadlock;
mod labels;
mod live;
mod scope;
mod system;
mod unused;

use schemars::JsonSchema;
use serde::Serialize;

pub use accept::{ACCEPT_ANNOTATION, Acceptance};
pub use catalog::Kind;
pub use live::{JOURNAL_ANNOTATION, RESCUE_MARK};

use crate::cluster::{Cluster, Input};
use crate::model::{ObjectId, Site};
use crate::plan::{self, Edit, Goal};
use crate::recovery::{Link, Recovery};
use crate::scenario::{self, Scenario, Selection, Verdict};
use crate::value::Text;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth a look.
    Warning,
    /// A real control plane would confirm it.
    Error,
}

/// A field, and what to say about it.
#[derive(Clone, Debug)]
pub struct Label {
    /// The field.
    pub site: Site,
    /// The words beside it.
    pub text: String,
}

/// One root cause, however many scenarios and webhooks it shows in.
#[derive(Clone, Debug)]
pub struct Finding {
    /// Its kind.
    pub kind: &'static Kind,
    /// How much it matters.
    pub severity: Severity,
    /// One sentence.
    pub message: String,
    /// The webhook most at fault.
    pub webhook: Option<Text>,
    /// Where to look, most important first.
    pub labels: Vec<Label>,
    /// The way from a backend to what blocks it.
    pub chain: Vec<Link>,
    /// Whether the chain ends where it began.
    pub is_cycle: bool,
    /// The scenarios that it shows in.
    pub scenarios: Vec<Scenario>,
    /// The workloads that would get no new pod.
    pub stuck: Vec<ObjectId>,
    /// The profiles that it rests on.
    pub profiles: Vec<Text>,
    /// Anything else worth knowing.
    pub notes: Vec<String>,
    /// What to do.
    pub fix: Option<String>,
    /// The reason for which a user accepts it.
    pub accepted: Option<String>,
    /// All the webhooks and policies involved, as the planner names them.
    gates: Vec<Text>,
}

impl Finding {
    /// A finding with nothing but its message.
    pub fn new(kind: &'static Kind, severity: Severity, message: impl Into<String>) -> Self {
        Self {
            kind,
            severity,
            message: message.into(),
            webhook: None,
            labels: Vec::new(),
            chain: Vec::new(),
            is_cycle: false,
            scenarios: Vec::new(),
            stuck: Vec::new(),
            profiles: Vec::new(),
            notes: Vec::new(),
            fix: None,
            accepted: None,
            gates: Vec::new(),
        }
    }

    /// A warning with nothing but its message.
    pub fn warning(kind: &'static Kind, message: impl Into<String>) -> Self {
        Self::new(kind, Severity::Warning, message)
    }

    /// Points at a field.
    #[must_use]
    pub fn at(mut self, site: Site, text: impl Into<String>) -> Self {
        self.labels.push(Label { site, text: text.into() });
        self
    }

    /// Names the webhook.
    #[must_use]
    pub fn about(self, webhook: &Text) -> Self {
        Self { webhook: Some(webhook.clone()), ..self }
    }

    /// Adds a note.
    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Says what to do.
    #[must_use]
    pub fn advise(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}

/// The verdict of one scenario.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScenarioVerdict {
    /// The scenario.
    pub name: Scenario,
    /// The worst verdict of its trials.
    pub verdict: Verdict,
    /// The webhooks whose backend stays down, fail-open ones too.
    pub webhooks_down: Vec<Text>,
}

/// What was looked at.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Checked {
    /// The Kubernetes version modelled.
    pub kube_version: String,
    /// The platform modelled.
    pub platform: Option<Text>,
    /// How many objects.
    pub objects: usize,
    /// How many webhooks, with those that programs register.
    pub webhooks: usize,
    /// How many bindings of admission policies.
    pub policies: usize,
    /// How many workloads.
    pub workloads: usize,
    /// The profiles that matched.
    pub profiles: Vec<Text>,
    /// Objects that stand for manifests that were not checked.
    pub not_rendered: Vec<ObjectId>,
}

/// The whole result of a check.
#[derive(Clone, Debug)]
pub struct Report {
    /// The verdicts.
    pub scenarios: Vec<ScenarioVerdict>,
    /// The findings, errors first.
    pub findings: Vec<Finding>,
    /// What was looked at.
    pub checked: Checked,
    /// What was taken for granted.
    pub assumptions: Vec<String>,
    /// What would be different on another server.
    pub notes: Vec<String>,
}

impl Report {
    /// The gravest severity among the findings that nobody accepts.
    pub fn worst(&self) -> Option<Severity> {
        self.findings
            .iter()
            .filter(|finding| finding.accepted.is_none())
            .map(|finding| finding.severity)
            .max()
    }
}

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
    if !options.without_advice && findings.iter().any(|finding| !finding.gates.is_empty()) {
        let (edits, unsolved) =
            plan::advice(input, &Goal::repair(options.selection.clone()), &recovery, &all);
        findings.iter_mut().for_each(|finding| advise(finding, &edits, &unsolved));
    }
    let warnings =
        [backends::findings(&recovery), system::findings(&recovery, &findings), unused::findings(&cluster)];
    findings.extend(warnings.into_iter().flatten().chain(scope::findings(&cluster, &options.rendered)));
    findings.extend(live::findings(&recovery, &all));
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    findings
        .iter_mut()
        .for_each(|finding| finding.accepted = accept::reason(finding, &cluster, &options.accepted));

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

fn advise(finding: &mut Finding, edits: &[Edit], unsolved: &[String]) {
    let own = edits.iter().filter(|edit| edit.gates.iter().any(|gate| finding.gates.contains(gate)));
    let words = own.map(|edit| {
        let helm =
            edit.helm_value.as_ref().map(|value| format!("; with Helm, see {value}")).unwrap_or_default();
        format!("{} (gives up: {}{helm})", edit.summary, edit.gives_up)
    });
    let mut words: Vec<String> = words.collect();
    if words.is_empty() && finding.fix.is_none() {
        words.extend(
            unsolved
                .iter()
                .filter(|reason| finding.gates.iter().any(|gate| reason.contains(gate.as_str())))
                .take(1)
                .cloned(),
        );
    }
    if !words.is_empty() {
        finding.fix = Some(finding.fix.take().into_iter().chain(words).collect::<Vec<_>>().join("\n"));
    } else if finding.fix.is_none() {
        finding.fix = Some(
            unsolved.first().map_or("the edits for the other findings end this too".into(), Clone::clone),
        );
    }
}

/// `a`, `a and b`, `a, b, c and 4 more`.
fn some_of<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 3;
    let mut names: Vec<String> = items
        .into_iter()
        .map(|item| format!("{item:#}"))
        .collect::<indexmap::IndexSet<_>>()
        .into_iter()
        .collect();
    if names.len() > SHOWN + 1 {
        let more = format!("{} more", names.split_off(SHOWN).len());
        names.push(more);
    }
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}
