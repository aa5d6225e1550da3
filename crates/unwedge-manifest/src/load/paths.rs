//! Decides what a path is: a chart, a kustomization, a manifest, or a folder of those.

use std::ops::Range;
use std::path::{Path as FilePath, PathBuf};

use unwedge_core::model::{Document, Origin};
use unwedge_core::value::Value;

use super::{Expect, Loader};
use crate::folder::Contents;
use crate::gitops;
use crate::problem::Problem;
use crate::render::kustomize::{self, Parts};
use crate::render::{helm, resolved};

/// A file, chart or kustomization that was read for its own sake, and that a GitOps object may yet claim.
#[derive(Debug)]
pub(super) struct Unit {
    pub path: PathBuf,
    /// Set for a kustomization.
    pub parts: Option<Parts>,
    /// The folder that was given as a path, unless the unit itself was.
    pub found_in: Option<PathBuf>,
    sources: Range<usize>,
    /// Why it could not be rendered.
    failure: Option<Problem>,
}

fn source_of(document: &Document) -> usize {
    if let Origin::File(place) = &document.origin { place.source } else { 0 }
}

impl Loader {
    /// Reads a file or standard input (`-`), renders a chart or a kustomization, or does so with all that a
    /// folder holds.
    pub fn add_path(&mut self, path: &FilePath) {
        if path == "-" {
            self.add_file(path, self.namespace.clone(), Expect::Manifests);
        } else if helm::is_chart(path) {
            self.add_chart(path);
        } else if let Some(chart) = path.parent().filter(|_| path.ends_with("Chart.yaml") && path.is_file()) {
            self.add_chart(&resolved(chart));
        } else if let Some(folder) = kustomize::folder_of(path) {
            self.add_unit(&folder, Some(Parts::of([&folder])), None);
        } else if path.is_dir() {
            self.add_folder(path);
        } else {
            self.add_unit(path, None, None);
        }
    }

    fn add_folder(&mut self, folder: &FilePath) {
        let Contents { manifests, charts, problems } = Contents::of(folder);
        self.found.problems.extend(problems);
        let charts = charts.into_iter().filter(|chart| !helm::is_library(chart));
        self.waiting_charts.extend(charts.map(|chart| (chart, folder.to_owned())));
        let parts: Vec<Option<Parts>> =
            manifests.iter().map(|path| path.is_dir().then(|| Parts::of([path]))).collect();
        let wholes: Vec<&Parts> = parts.iter().flatten().collect();
        for (path, own) in manifests.iter().zip(&parts) {
            let is_part_of = |whole: &&Parts| match own {
                // Kustomizations that include each other are rendered, so that kustomize reports the cycle.
                Some(own) => whole.folders.contains(&resolved(path)) && whole.folders != own.folders,
                None => whole.files.contains(&resolved(path)),
            };
            let is_component = own.is_some() && kustomize::is_component(path);
            if !is_component && !wholes.iter().any(is_part_of) {
                self.add_unit(path, own.clone(), Some(folder.to_owned()));
            }
        }
    }

    fn add_unit(&mut self, path: &FilePath, parts: Option<Parts>, found_in: Option<PathBuf>) {
        let first = self.found.sources.all.len();
        let mut failure = None;
        if let Some(parts) = &parts {
            failure = self.add_kustomization(path, parts).err();
        } else if path.is_dir() {
            self.add_chart(path);
        } else {
            let expect = if found_in.is_some() { Expect::Anything } else { Expect::Manifests };
            self.add_file(path, self.namespace.clone(), expect);
        }
        let sources = first..self.found.sources.all.len();
        self.units.push(Unit { path: path.to_owned(), sources, parts, found_in, failure });
    }

    /// Renders what had to wait until all paths were read: a GitOps object may say how a chart is used.
    pub(super) fn render_the_rest(&mut self) {
        self.found.rival_overlays = self.rivals(|unit| self.objects_of(unit).any(gitops::is_steering));
        if !self.found.rival_overlays.is_empty() {
            return;
        }
        self.render_gitops();
        for (chart, folder) in std::mem::take(&mut self.waiting_charts) {
            if !self.claimed.contains(&resolved(&chart)) {
                self.add_unit(&chart, None, Some(folder));
            }
        }
        self.render_gitops();
        self.forget_claimed();
        self.found.rival_overlays = self.rivals(|unit| unit.parts.is_some());
        self.found.rival_overlays.extend(self.copies_for_other_clusters());
        self.found.problems.extend(self.units.iter_mut().filter_map(|unit| unit.failure.take()));
    }

    pub(super) fn objects_of(&self, unit: &Unit) -> impl Iterator<Item = &Value> {
        let documents = &self.found.documents;
        let first_of = |source| documents.partition_point(|document| source_of(document) < source);
        documents[first_of(unit.sources.start)..first_of(unit.sources.end)].iter().map(|it| &it.body)
    }

    /// A GitOps object has read these again, with its own namespace and patches.
    fn forget_claimed(&mut self) {
        if self.claimed.is_empty() {
            return;
        }
        let claimed = self.units.extract_if(.., |unit| self.claimed.contains(&resolved(&unit.path)));
        let stale: Vec<usize> = claimed.flat_map(|unit| unit.sources).collect();
        self.found.documents.retain(|document| stale.binary_search(&source_of(document)).is_err());
        for at in stale {
            // A place counts sources by position, so each keeps its own.
            let source = &mut self.found.sources.all[at];
            (source.text, source.documents, source.secrets) = Default::default();
        }
    }
}
