//! Every use of a chart. What a chart renders can depend on the kinds that the rest of the input defines,
//! so a use stays open to be rendered again until all else has been read.

use std::collections::BTreeSet;
use std::sync::Arc;

use unwedge_core::model::Document;
use unwedge_core::value::Value;
use unwedge_core::value::yaml::{self, Detail};

use super::loader::{Loader, source_of};
use super::records::{ChartUse, Subject};
use crate::helm::release::{Output, Prepared, Release};
use crate::helm::workshop::Workshop;
use crate::position::Location;
use crate::source::Rendering;
use crate::stand_in::is_gate;
use crate::tool::{RenderError, parallel};
use crate::unread::Obstacle;

/// What Helm made of a release.
pub(super) struct Rendered {
    release: Arc<Prepared>,
    /// The lines on which the chart asks which kinds are served.
    questions: String,
    output: Output,
    differs_in_upgrade: bool,
    failure: Option<RenderError>,
}

/// Renders a release into a cluster that serves `kinds`. Fails if its chart cannot be had.
pub(super) fn render(
    workshop: Workshop<'_>,
    release: Release,
    kinds: &BTreeSet<String>,
) -> Result<Rendered, RenderError> {
    Ok(render_prepared(workshop, workshop.prepare(release)?, kinds))
}

fn render_prepared(workshop: Workshop<'_>, mut prepared: Prepared, kinds: &BTreeSet<String>) -> Rendered {
    let (questions, cache) = (prepared.chart.questions(), &workshop.downloads.cache);
    if !questions.is_empty() {
        prepared.release.api_versions.extend(kinds.iter().cloned());
    }
    let (output, failure) = match prepared.render(cache) {
        Ok(output) if !prepared.has_unknown_values() => (output, None),
        Ok(mut output) => {
            let doubt = prepared.doubt(&output, cache);
            // Its gates may be other ones, and these could then show a deadlock that is not there.
            let has_gate = |text: &str| {
                yaml::documents(text, Detail::Relevant).is_ok_and(|all| all.iter().any(|(it, _)| is_gate(it)))
            };
            output.retain(|(_, text)| doubt.is_none() || !has_gate(text));
            (output, doubt.map(RenderError::from))
        }
        Err(error @ RenderError::Failed { .. }) if prepared.has_unknown_values() => (
            Output::new(),
            Some(
                Obstacle::values(format!("its chart does not render without its secret values: {error}"))
                    .into(),
            ),
        ),
        Err(error) => (Output::new(), Some(error)),
    };
    let differs_in_upgrade = workshop.options.replaces_another
        && failure.is_none()
        && prepared.renders_otherwise_in_upgrade(&output, cache);
    Rendered { release: Arc::new(prepared), questions, output, differs_in_upgrade, failure }
}

impl Loader {
    /// Adds a release to the current batch. Each document becomes a source of its own.
    pub(super) fn add_release(&mut self, rendered: Rendered, anchor: Location, owner: Option<Subject>) {
        let Rendered { release, questions, output, differs_in_upgrade, failure } = rendered;
        let first = self.found.documents.len();
        let asker = owner.as_ref().map(|it| format!(" for {:#}", it.id)).unwrap_or_default();
        for (template, text) in output {
            // A template can print a `# Source:` line of its own, so only a file of the chart is taken for one.
            let file = release.chart.template(&template).and_then(|(name, _)| release.chart.on_disk(&name));
            if file.as_ref().is_some_and(|file| self.is_excluded(file)) {
                continue;
            }
            let name = file.map_or(template.clone(), |file| file.display().to_string());
            let rendering =
                Rendering::Template { name: template, anchor: anchor.clone(), release: release.clone() };
            self.add_rendered(
                format!("{name} (rendered{asker})"),
                text,
                &release.release.namespace,
                rendering,
            );
        }
        if let Some(order) = self.found.orders.get_mut(&self.batch.number) {
            let groups = self.found.documents[first..]
                .iter()
                .filter_map(|it| Some(it.body["apiVersion"].str().split_once('/')?.0));
            order.optional_groups.extend(groups.filter(|group| questions.contains(group)).map(Into::into));
        }
        self.found.rendered_otherwise_in_upgrade.extend(differs_in_upgrade.then_some(self.batch.number));
        let asks_for_kinds = !questions.is_empty();
        self.chart_uses.push(ChartUse { release, anchor, owner, failure, batch: self.batch, asks_for_kinds });
    }

    /// Renders again each chart that asks for kinds, if more are defined than it saw. Gives whether any was.
    pub(super) fn show_charts_later_kinds(&mut self) -> bool {
        let mut stale = Vec::new();
        for chart in std::mem::take(&mut self.chart_uses) {
            // Helm installs a chart's `crds` before it asks the server, and its templates after.
            let is_own = |document: &Document| {
                let rendering = self.found.sources.of(&document.origin).and_then(|it| it.rendering.as_ref());
                template_of(rendering, &chart).is_some_and(|name| name.contains("/templates/"))
            };
            let kinds = chart.asks_for_kinds.then(|| self.defined_kinds(|document| !is_own(document)));
            match kinds.filter(|kinds| !kinds.is_subset(&chart.release.release.api_versions)) {
                Some(kinds) => stale.push((chart, kinds)),
                None => self.chart_uses.push(chart),
            }
        }
        let workshop = self.workshop();
        let again = parallel::map(&stale, self.rendering.progress, |(chart, kinds)| {
            render_prepared(workshop, (*chart.release).clone(), kinds)
        });
        let has_changed = !stale.is_empty();
        for ((chart, _), rendered) in stale.into_iter().zip(again) {
            let sources = self.found.sources.all.iter().enumerate();
            let own: Vec<usize> = sources
                .filter(|(_, it)| template_of(it.rendering.as_ref(), &chart).is_some())
                .map(|(at, _)| at)
                .collect();
            let later = self.take_later_in_batch(&own, chart.batch.number);
            self.forget(&own);
            (self.batch, self.owner) = (chart.batch, chart.owner.as_ref().map(|it| it.document.clone()));
            self.add_release(rendered, chart.anchor, chart.owner);
            self.found.documents.extend(later);
        }
        has_changed
    }

    /// Takes out the documents of `batch` that follow those of `sources`. They have to stay last, since a later source
    /// of an Application replaces the objects of an earlier one.
    fn take_later_in_batch(&mut self, sources: &[usize], batch: usize) -> Vec<Document> {
        let (documents, all) = (&mut self.found.documents, &self.found.sources);
        let last = documents.iter().rposition(|document| sources.binary_search(&source_of(document)).is_ok());
        let Some(last) = last else { return Vec::new() };
        let is_in_batch = |it: &mut Document| all.of(&it.origin).is_some_and(|it| it.batch.number == batch);
        documents.extract_if(last + 1.., is_in_batch).collect()
    }

    /// What the definitions and APIServices among the documents serve, as Helm's `--api-versions` takes it.
    pub(super) fn defined_kinds(&self, counts: impl Fn(&Document) -> bool) -> BTreeSet<String> {
        let definitions = self.found.documents.iter().map(|document| (document, served_by(&document.body)));
        definitions
            .filter(|(it, kinds)| !kinds.is_empty() && counts(it))
            .flat_map(|(_, kinds)| kinds)
            .collect()
    }
}

/// The name of the template, if `chart` rendered this.
fn template_of<'a>(rendering: Option<&'a Rendering>, chart: &ChartUse) -> Option<&'a str> {
    match rendering? {
        Rendering::Template { name, release, .. } if Arc::ptr_eq(release, &chart.release) => Some(name),
        _ => None,
    }
}

/// The `group/version` and `group/version/Kind` that an object has a server serve.
pub fn served_by(body: &Value) -> Vec<String> {
    let (spec, group) = (&body["spec"], body["spec"]["group"].str());
    match body["kind"].str() {
        "APIService" if !group.is_empty() => vec![format!("{group}/{}", spec["version"].str())],
        "CustomResourceDefinition" => {
            let served = spec["versions"].items().iter().filter(|it| it["served"] == Value::Bool(true));
            let versions = served.map(|it| &it["name"]).chain([&spec["version"]]).filter_map(Value::as_str);
            let kind = spec["names"]["kind"].str();
            versions.flat_map(|it| [format!("{group}/{it}"), format!("{group}/{it}/{kind}")]).collect()
        }
        _ => Vec::new(),
    }
}
