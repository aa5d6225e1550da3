//! The releases that a person installs before the controllers run, and what else may prepare the cluster.
//!
//! A controller usually takes such a release over. It is then one release: rendered as the controller has it, and
//! installed where the bootstrap has it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path as FilePath;

use unwedge_core::cluster::{BootstrapStep, Conduct, Installer, Release};
use unwedge_core::finding::{Reason, Unread};
use unwedge_core::model::{Document, ObjectId, Site};
use unwedge_core::value::Value;

use super::charts::render;
use super::loader::Loader;
use super::manifests::BootstrapUse;
use super::records::BootstrapRelease;
use crate::bounds::{checkout_of, resolved};
use crate::helm::release::Prepared;
use crate::installer::context::Trigger;
use crate::installer::plan::{Content, Step};
use crate::problem::Problem;
use crate::source::{Rendering, Source};
use crate::tool::{RenderError, parallel};
use crate::unread::Obstacle;
use crate::unread::clues::Clues;

impl Loader {
    /// The batch of each release that has been rendered for a controller, by its `namespace/name`.
    fn taken_over(&self) -> BTreeMap<String, usize> {
        let of_objects =
            self.outcomes.values().filter(|it| matches!(it.subject.definition.trigger, Trigger::Object(..)));
        let batches: BTreeSet<usize> = of_objects.flat_map(|outcome| outcome.batches.clone()).collect();
        let releases = self.found.sources.releases().into_iter().filter(|it| batches.contains(&it.batch()));
        releases.map(|release| (release.name(), release.batch())).collect()
    }

    /// Renders the steps that no controller takes over. Says whether there were any.
    pub(super) fn render_bootstrap(&mut self) -> bool {
        if self.bootstrap.is_empty() {
            return false;
        }
        let (mut all, taken_over) = (std::mem::take(&mut self.bootstrap), self.taken_over());
        // One helmfile may include another that was found by itself.
        let mut seen = BTreeSet::new();
        all.retain(|it| seen.insert((it.step.key(), it.step.file.clone())));
        let is_due = |step: &Step| !step.stores_only_definitions && !taken_over.contains_key(&step.key());
        let due: Vec<&mut BootstrapRelease> = all.iter_mut().filter(|it| is_due(&it.step)).collect();
        let (workshop, kinds) = (self.workshop(), self.defined_kinds(|_| true));
        let charts = parallel::map(&due, self.rendering.progress, |it| match &it.step.content {
            Ok(Content::Chart(release)) => render(workshop, (**release).clone(), &kinds).map(Some),
            Ok(Content::Rendered { .. }) => Ok(None),
            Err(obstacle) => Err(obstacle.clone().into()),
        });
        let has_any = !due.is_empty();
        for (BootstrapRelease { step, subject, batch }, chart) in due.into_iter().zip(charts) {
            self.begin(subject.batch.argument);
            (*batch, self.owner) = (Some(self.batch.number), Some(subject.document.clone()));
            let anchor = self
                .found
                .sources
                .locate(&subject.document.origin, &step.field)
                .unwrap_or(subject.anchor.clone());
            match (chart, &step.content) {
                (Ok(Some(rendered)), _) => self.add_release(rendered, anchor, None),
                (Ok(None), Ok(Content::Rendered { text, .. })) => {
                    self.batch.is_from_secret = true;
                    let rendering = Rendering::Implied { anchor, template: None };
                    self.add_rendered(
                        format!("release {} (rendered)", step.key()),
                        text.clone(),
                        &step.namespace,
                        rendering,
                    );
                }
                (Err(RenderError::Unread(obstacle)), _) => {
                    let unread = Unread { line: anchor.line, ..obstacle.in_file(&anchor.file) };
                    self.in_sources.push((self.batch.number, unread));
                }
                (Err(error), _) => self.found.problems.push(Problem::at(anchor, error)),
                (Ok(None), _) => {}
            }
        }
        self.bootstrap = all;
        has_any
    }

    /// Says which objects each step installs. What a step has brought about may since have taken it over.
    pub(super) fn settle_bootstrap(&mut self) {
        if self.bootstrap.is_empty() {
            return;
        }
        let taken_over = self.taken_over();
        for BootstrapRelease { step, subject, batch } in std::mem::take(&mut self.bootstrap) {
            self.note_unread_hooks(&step);
            let owner = taken_over.get(&step.key()).copied();
            if let Some((own, _)) = batch.zip(owner) {
                self.forget_batches(&BTreeSet::from([own]));
            }
            let Some(batch) = owner.or(batch) else { continue };
            let site = Site {
                object: subject.id,
                origin: subject.document.origin.clone(),
                path: step.field.clone(),
            };
            let needs = step.needs.iter().map(|it| it.as_str().into()).collect();
            let release = Release {
                installer: Installer::Helm,
                install: Conduct { waits: step.waits, ..Conduct::default() },
                bootstrap: Some(BootstrapStep { name: step.key().into(), needs, site }),
                ..Release::default()
            };
            let stores_only_definitions = step.stores_only_definitions;
            self.found.bootstrap.push(BootstrapUse { release, batch, stores_only_definitions });
        }
    }

    /// What a hook applies is usually installed by a controller too, and read there.
    fn note_unread_hooks(&mut self, step: &Step) {
        for path in &step.applied_by_hooks {
            let sources = self.found.sources.all.iter().filter_map(|source| source.path.as_deref());
            let mut read = self.claimed.iter().cloned().chain(sources.map(resolved));
            if !read.any(|file| file.starts_with(path)) && !self.is_excluded(path) {
                let obstacle = Obstacle::new(
                    Reason::Skipped,
                    "a hook of a helmfile applies it, and no path leads to it",
                );
                self.found.coverage.unread.push(obstacle.in_file(path.display()));
            }
        }
    }

    /// Works out what the parts that were not read may put into the cluster before the controllers start. `home` is
    /// a file of the repository.
    pub(super) fn note_what_may_be_seeded(&mut self, home: &FilePath) {
        let (mut clues, coverage) = (std::mem::take(&mut self.clues), &self.found.coverage);
        if let Some(checkout) = checkout_of(home) {
            clues.add_bootstrap_in(&checkout);
        }
        for unread in coverage.unread.iter().filter(|it| it.reason != Reason::OtherCluster) {
            clues.add(&format!("{} {}", unread.subject(), unread.detail));
        }
        // What a user takes out of the question is still installed.
        let mut excluded = coverage.extent.excluded.values().flatten().peekable();
        let has_excluded = excluded.peek().is_some();
        excluded.for_each(|path| clues.add_all_in(path.as_ref()));
        let is_installer = |unread: &Unread| unread.reason == Reason::OtherInstaller;
        self.found.has_unread_installer =
            clues.has_bootstrap || has_excluded || coverage.unread.iter().any(is_installer);
        let may_be_stored = |document: &Document| {
            let (body, name) = (&document.body, document.body["metadata"]["name"].str());
            let is_named = match body["kind"].str() {
                "CustomResourceDefinition" => {
                    let source = self.found.sources.of(&document.origin);
                    clues.speak_of(body["spec"]["group"].str())
                        || source.is_some_and(|it| speak_of_origin(&clues, it, name))
                }
                "Namespace" => clues.creates_namespaces,
                _ => false,
            };
            is_named.then(|| ObjectId::of(body["kind"].str(), "", name))
        };
        self.found.may_be_seeded = self.found.documents.iter().filter_map(may_be_stored).collect();
    }
}

/// Whether `clues` name the chart, or else the folder, from which `source` has the definition `name`.
fn speak_of_origin(clues: &Clues, source: &Source, name: &str) -> bool {
    let speak_of_chart = |template: &str, release: &Prepared| {
        clues.speak_of(template.split('/').next().unwrap_or_default())
            || clues.speak_of(&release.release.name)
    };
    let charts = match &source.rendering {
        Some(Rendering::Template { name, release, .. }) => return speak_of_chart(name, release),
        Some(Rendering::Kustomized { charts, .. }) => charts.as_slice(),
        _ => &[],
    };
    let mut outputs = charts.iter().flat_map(|chart| chart.output.iter().map(move |it| (chart, it)));
    if let Some((chart, (template, _))) = outputs.find(|(_, (_, text))| text.contains(name)) {
        return speak_of_chart(template, &chart.release);
    }
    let spec = source.owner.as_ref().map_or(&Value::Null, |owner| &owner.body["spec"]);
    let path = spec["path"].as_str().unwrap_or(spec["source"]["path"].str());
    clues.speak_of_folder(path.trim_end_matches('/').rsplit('/').next().unwrap_or_default())
}
