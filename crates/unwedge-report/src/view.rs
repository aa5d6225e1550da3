//! A report with its positions resolved. Serialised, this is the JSON output.

use std::cell::LazyCell;
use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;
use unwedge_core::cluster::{BasisKind, Input};
use unwedge_core::finding::{
    Checked, Finding, Gravity, Group, Label, Report, ScenarioVerdict, Severity, Unread,
};
use unwedge_core::model::{ObjectId, Origin};
use unwedge_core::scenario::{Scenario, StartupStep};
use unwedge_core::value::{Path, Text};
use unwedge_core::wording::Link;
use unwedge_manifest::{Excerpt, Sources};

use crate::baseline::fingerprint;

/// The version of every JSON output. Fields are only ever added.
pub const SCHEMA_VERSION: u32 = 1;

/// The result of a check.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct View<'a> {
    /// 1.
    pub schema_version: u32,
    /// The cluster's name, if it is one of those in a config file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<&'a str>,
    /// The verdict of each scenario.
    pub scenarios: &'a [ScenarioVerdict],
    /// Whether each webhook serves right now; only for a live cluster.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub webhooks: &'a [unwedge_core::live::WebhookHealth],
    /// The findings that nobody accepts, errors first.
    pub findings: Vec<FindingView<'a>>,
    /// The findings that a user accepts.
    pub accepted: Vec<FindingView<'a>>,
    /// What was looked at.
    pub checked: &'a Checked,
    /// What was taken for granted.
    pub assumptions: &'a [String],
    /// Remarks on the result as a whole.
    pub notes: &'a [String],
    /// What has to be up before what.
    #[serde(skip)]
    pub startup_order: &'a [StartupStep],
    /// The first file of the input, for a format that needs a place for every finding.
    #[serde(skip)]
    pub first_file: Option<String>,
}

/// One finding.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FindingView<'a> {
    /// Its kind.
    pub id: &'static str,
    /// How much it matters.
    pub severity: Severity,
    /// One sentence.
    pub message: &'a str,
    /// The webhook most at fault.
    pub webhook: Option<&'a Text>,
    /// Every webhook involved.
    pub webhooks: &'a [Text],
    /// Where to look first.
    pub location: Option<LocationView>,
    /// Where else to look.
    pub related: Vec<LocationView>,
    /// The way from a backend to what blocks it.
    pub chain: Vec<&'a str>,
    /// What to do; one line for each edit.
    pub fix: Option<&'a str>,
    /// The scenarios that it shows in.
    pub scenarios: &'a [Scenario],
    /// Other workloads that would get no new pod.
    pub stuck: &'a [ObjectId],
    /// All the objects that a policy, or a webhook's condition, refuses with every backend up.
    pub refused: &'a [ObjectId],
    /// The weakest claim that it rests on. A finding that is `guessed` is never an error.
    pub basis: BasisKind,
    /// The profiles that it rests on.
    pub profiles: &'a [Text],
    /// Anything else worth knowing.
    pub notes: &'a [String],
    /// Whether it leaves `cold-start`, `pod-loss` or a named scenario unknown, which `--fail-on unknown` fails on.
    pub leaves_unknown: bool,
    /// Everything that was not read for its reason.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub unread: &'a [Unread],
    /// Tells it from other findings, in this run and in later ones.
    pub fingerprint: String,
    /// Its cluster, if that is one of those in a config file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<&'a str>,
    /// Why a user accepts it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'a str>,
    /// If a baseline holds the finding only in part: the webhooks, objects and files that are new in it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_in_baseline: Vec<String>,
    /// The chain with a short subject for each step, for pictures.
    #[serde(skip)]
    pub links: &'a [Link],
    /// The findings that it is shown to people with.
    #[serde(skip)]
    pub group: Option<Group>,
    /// The object that sets it apart from those.
    #[serde(skip)]
    pub subject: Option<&'a ObjectId>,
    /// Whether the chain ends where it began.
    #[serde(skip)]
    pub is_cycle: bool,
}

/// A field of an object, and its place in a file if it has one.
#[derive(Debug, Serialize, JsonSchema)]
pub struct LocationView {
    /// The file; absent for an object of a live cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// From 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// In characters, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// The object; absent for a file that was not read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<ObjectId>,
    /// The field.
    pub field: Path,
    /// What to notice there.
    pub label: String,
    /// The line itself, where it may be shown.
    #[serde(skip)]
    pub excerpt: Option<Excerpt>,
}

impl<'a> View<'a> {
    /// Resolves the positions of `report`, which was made from `input`.
    pub fn new(report: &'a Report, input: &Input, sources: &Sources) -> Self {
        let origins =
            LazyCell::new(|| input.objects.iter().map(|it| (&it.id, &it.origin)).collect::<HashMap<_, _>>());
        let origin_of = |id: &ObjectId| origins.get(id).copied();
        let view = |finding: &'a Finding| {
            let owned = finding.labels.first().and_then(|label| locate_owned(label, sources));
            let others = finding.labels.iter().skip(usize::from(owned.is_some()));
            let mut locations =
                owned.into_iter().flatten().chain(others.map(|label| locate(label, origin_of, sources)));
            let view = FindingView {
                id: finding.kind.id,
                severity: finding.severity,
                message: &finding.message,
                webhook: finding.webhook.as_ref(),
                webhooks: &finding.webhooks,
                location: locations.next().or_else(|| finding.unread.first().map(locate_unread)),
                related: locations.collect(),
                chain: finding.chain.iter().map(|link| link.text.as_str()).collect(),
                fix: finding.fix.as_deref(),
                scenarios: &finding.scenarios,
                stuck: &finding.stuck,
                refused: &finding.refused,
                group: finding.group,
                subject: finding.subject.as_ref(),
                basis: finding.basis,
                profiles: &finding.profiles,
                notes: &finding.notes,
                leaves_unknown: finding.leaves_unknown,
                unread: &finding.unread,
                fingerprint: String::new(),
                cluster: None,
                reason: finding.accepted.as_deref(),
                not_in_baseline: Vec::new(),
                links: &finding.chain,
                is_cycle: finding.is_cycle,
            };
            FindingView { fingerprint: fingerprint(&view), ..view }
        };
        let (accepted, findings) =
            report.findings.iter().map(view).partition(|finding| finding.reason.is_some());
        let first_file = (!report.findings.is_empty()).then(|| {
            input.objects.iter().find_map(|object| sources.locate(&object.origin, &Path::default()))
        });
        Self {
            schema_version: SCHEMA_VERSION,
            cluster: None,
            scenarios: &report.scenarios,
            webhooks: &report.webhooks,
            findings,
            accepted,
            checked: &report.checked,
            assumptions: &report.assumptions,
            notes: &report.notes,
            startup_order: &report.startup_order,
            first_file: first_file.flatten().map(|location| location.file),
        }
    }

    /// The same as the result of a named cluster, whose findings differ from any other's.
    #[must_use]
    pub fn in_cluster(mut self, cluster: Option<&'a str>) -> Self {
        for finding in self.findings.iter_mut().chain(&mut self.accepted) {
            finding.cluster = cluster;
            finding.fingerprint = fingerprint(finding);
        }
        Self { cluster, ..self }
    }
}

impl FindingView<'_> {
    /// How far it goes toward failing a run.
    pub fn gravity(&self) -> Gravity {
        Gravity::of(self.severity, self.leaves_unknown)
    }
}

fn locate_unread(unread: &Unread) -> LocationView {
    LocationView {
        file: Some(unread.file.clone()),
        line: Some(unread.line),
        column: Some(1),
        object: unread.object.clone(),
        field: Path::default(),
        label: String::new(),
        excerpt: None,
    }
}

/// For an object of a chart that a GitOps object asks for: the team's own line, and then the template's.
fn locate_owned(Label { site, text }: &Label, sources: &Sources) -> Option<[LocationView; 2]> {
    let (own, value, template) = sources.locate_owned(&site.origin, &site.path)?;
    let label = match value {
        Some(value) => format!("this value, {value}, goes into {:#}", site.object),
        None => format!("this installs {:#}", site.object),
    };
    Some([(own, label), (template, text.clone())].map(|(place, label)| LocationView {
        file: Some(place.file),
        line: Some(place.line),
        column: Some(place.column),
        object: Some(site.object.clone()),
        field: site.path.clone(),
        label,
        excerpt: place.excerpt,
    }))
}

/// What a program registers is in no file, so the reader is sent to the program, or to the resource that asks.
fn locate<'a>(
    Label { site, text }: &Label,
    origin_of: impl Fn(&ObjectId) -> Option<&'a Origin>,
    sources: &Sources,
) -> LocationView {
    let (found, label) = match &site.origin {
        Origin::Program { workload, request, .. } => {
            let cause = request.as_ref().or(workload.as_ref()).and_then(origin_of);
            let verb = if request.is_some() { "asks for" } else { "registers" };
            let field = webhook_field(&site.path);
            let place = if field.0.is_empty() { String::new() } else { format!("; there, {field}") };
            let found = cause.and_then(|origin| sources.locate(origin, &Path::of("metadata.name")));
            (found, format!("{verb} {:#} at run time{place}: {text}", site.object))
        }
        origin => (sources.locate(origin, &site.path), text.clone()),
    };
    let label = match found.as_ref().and_then(|it| it.template.as_ref()) {
        Some(template) => format!("in {template}, {}: {label}", site.path),
        None => label,
    };
    LocationView {
        file: found.as_ref().map(|it| it.file.clone()),
        line: found.as_ref().map(|it| it.line),
        column: found.as_ref().map(|it| it.column),
        object: Some(site.object.clone()),
        field: site.path.clone(),
        label,
        excerpt: found.and_then(|it| it.excerpt),
    }
}

/// The webhook's own field on the way down `webhooks[name].field…`.
fn webhook_field(path: &Path) -> Path {
    Path(path.0.iter().skip(2).take(1).cloned().collect())
}
