//! Decides what a path is: a chart, a kustomization, a manifest, or a folder of those.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::ops::Range;
use std::path::{Path as FilePath, PathBuf};

use unwedge_core::model::Origin;
use unwedge_core::value::Value;
use walkdir::{DirEntry, WalkDir};

use crate::gitops;
use crate::load::{Loader, Problem};
use crate::render::kustomize::{self, Parts};
use crate::render::{helm, resolved};

/// By convention, each folder in one of these is another cluster.
const FOLDERS_OF_CLUSTERS: [&str; 4] = ["overlays", "clusters", "environments", "envs"];

/// What a folder holds, in the order of names.
#[derive(Default)]
pub(crate) struct Contents {
    /// Manifests outside every chart and kustomization, and the folders of kustomizations.
    pub manifests: Vec<PathBuf>,
    pub charts: Vec<PathBuf>,
    pub problems: Vec<Problem>,
}

/// A file or a kustomization that was read for its own sake, and that a GitOps object may yet claim.
#[derive(Debug)]
pub(crate) struct Unit {
    pub path: PathBuf,
    pub sources: Range<usize>,
    /// Set for a kustomization.
    parts: Option<Parts>,
    is_named: bool,
    /// Why it could not be rendered.
    failure: Option<Problem>,
}

pub(crate) fn is_manifest(file: &FilePath) -> bool {
    file.extension()
        .is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|it| extension.eq_ignore_ascii_case(it)))
}

impl Contents {
    pub fn of(folder: &FilePath) -> Self {
        let is_visible =
            |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        let mut entries =
            WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible);
        let (mut contents, mut kustomizations) = (Self::default(), Vec::<PathBuf>::new());
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                // All that lies behind such a link is read anyway.
                Err(error) if error.loop_ancestor().is_some() => continue,
                Err(error) => {
                    contents.problems.push(Problem::with(error.path().unwrap_or(folder).display(), &error));
                    continue;
                }
            };
            let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
            let is_loose = !kustomizations.iter().any(|it| path.starts_with(it));
            if is_folder && helm::is_chart(path) {
                contents.charts.extend(is_loose.then(|| path.to_owned()));
                entries.skip_current_dir();
            } else if is_folder
                && kustomize::file_in(path).is_some_and(|file| kustomize::folder_of(&file).is_some())
            {
                kustomizations.push(path.to_owned());
                contents.manifests.push(path.to_owned());
            } else if is_loose && entry.file_type().is_file() && is_manifest(path) {
                contents.manifests.push(path.to_owned());
            }
        }
        contents
    }
}

impl Loader {
    /// Reads a file or standard input (`-`), renders a chart or a kustomization, or does so with all that a
    /// folder holds.
    pub fn add_path(&mut self, path: &FilePath) {
        if path == "-" {
            self.add_file(path, true);
        } else if helm::is_chart(path) {
            self.add_chart(path);
        } else if let Some(chart) = path.parent().filter(|_| path.ends_with("Chart.yaml") && path.is_file()) {
            self.add_chart(&resolved(chart));
        } else if let Some(folder) = kustomize::folder_of(path) {
            self.add_unit(&folder, Some(Parts::of(std::slice::from_ref(&folder))), true);
        } else if path.is_dir() {
            self.add_folder(path);
        } else {
            self.add_unit(path, None, true);
        }
    }

    fn add_folder(&mut self, folder: &FilePath) {
        let Contents { manifests, charts, problems } = Contents::of(folder);
        self.found.problems.extend(problems);
        self.waiting_charts
            .extend(charts.into_iter().filter(|it| helm::description(it)["type"].str() != "library"));
        let parts: Vec<Option<Parts>> = manifests
            .iter()
            .map(|path| path.is_dir().then(|| Parts::of(std::slice::from_ref(path))))
            .collect();
        let wholes: Vec<&Parts> = parts.iter().flatten().collect();
        for (path, own) in manifests.iter().zip(&parts) {
            let is_part_of = |whole: &&Parts| match own {
                // Kustomizations that include each other are rendered, so that kustomize reports the cycle.
                Some(own) => whole.folders.contains(&resolved(path)) && whole.folders != own.folders,
                None => whole.files.contains(&resolved(path)),
            };
            if !(wholes.iter().any(is_part_of) || (own.is_some() && kustomize::is_component(path))) {
                self.add_unit(path, own.clone(), false);
            }
        }
    }

    fn add_unit(&mut self, path: &FilePath, parts: Option<Parts>, is_named: bool) {
        let first = self.found.sources.all.len();
        let failure = match &parts {
            Some(parts) => self.add_kustomization(path, parts).err(),
            None => {
                self.add_file(path, is_named);
                None
            }
        };
        let sources = first..self.found.sources.all.len();
        self.units.push(Unit { path: path.to_owned(), sources, parts, is_named, failure });
    }

    /// Renders what had to wait until all paths were read: a GitOps object may say how a chart is used.
    pub(crate) fn render_the_rest(&mut self) {
        let steered = self.units.iter().filter(|unit| self.objects_of(unit).any(gitops::is_steering));
        self.found.rival_overlays = self.rivals(&steered.collect::<Vec<_>>());
        if !self.found.rival_overlays.is_empty() {
            return;
        }
        self.render_gitops();
        for chart in std::mem::take(&mut self.waiting_charts) {
            if !self.claimed.contains(&resolved(&chart)) {
                self.add_chart(&chart);
            }
        }
        self.render_gitops();
        self.forget_claimed();
        self.found.rival_overlays =
            self.rivals(&self.units.iter().filter(|it| it.parts.is_some()).collect::<Vec<_>>());
        self.found.problems.extend(self.units.iter_mut().filter_map(|unit| unit.failure.take()));
    }

    fn objects_of(&self, unit: &Unit) -> impl Iterator<Item = &Value> {
        let source_of = |origin: &Origin| if let Origin::File(place) = origin { place.source } else { 0 };
        let documents = &self.found.documents;
        let [start, end] = [unit.sources.start, unit.sources.end]
            .map(|source| documents.partition_point(|it| source_of(&it.origin) < source));
        documents[start..end].iter().map(|document| &document.body)
    }

    /// A GitOps object has read these again, with its own namespace and patches.
    fn forget_claimed(&mut self) {
        if self.claimed.is_empty() {
            return;
        }
        let claimed: Vec<Unit> =
            self.units.extract_if(.., |unit| self.claimed.contains(&resolved(&unit.path))).collect();
        let is_stale = |source: usize| claimed.iter().any(|unit| unit.sources.contains(&source));
        self.found
            .documents
            .retain(|it| !matches!(&it.origin, Origin::File(place) if is_stale(place.source)));
        for at in claimed.iter().flat_map(|unit| unit.sources.clone()) {
            let source = &mut self.found.sources.all[at];
            (source.text, source.documents, source.sensitive) = Default::default();
        }
    }

    /// Those of `units` that are alternatives to one another.
    fn rivals(&self, units: &[&Unit]) -> Vec<PathBuf> {
        // Unrelated kustomizations often repeat a Namespace or a definition, but none of these.
        let landmarks = |unit: &&Unit| -> BTreeSet<[&str; 3]> {
            let is_landmark = |body: &&Value| {
                gitops::is_steering(body)
                    || ["Deployment", "WebhookConfiguration"]
                        .iter()
                        .any(|it| body["kind"].str().ends_with(it))
            };
            let objects = self.objects_of(unit).filter(is_landmark);
            objects
                .map(|it| {
                    [&it["kind"], &it["metadata"]["namespace"], &it["metadata"]["name"]].map(Value::str)
                })
                .collect()
        };
        let units: Vec<(&Unit, _)> = units.iter().map(|unit| (*unit, landmarks(unit))).collect();
        let pairs_up = |(a, in_a): &&(&Unit, BTreeSet<_>)| {
            units.iter().any(|(b, in_b)| {
                let are_files = a.parts.is_none() && b.parts.is_none();
                let are_vouched_for =
                    a.is_named && b.is_named && (self.rendering.is_one_cluster || are_files);
                let parts = a.parts.as_ref().zip(b.parts.as_ref());
                let share_a_base = parts.is_some_and(|(a, b)| !a.resources.is_disjoint(&b.resources));
                let overlap = share_a_base || !in_a.is_disjoint(in_b);
                a.path != b.path && !are_vouched_for && (overlap || in_other_clusters(&a.path, &b.path))
            })
        };
        units.iter().filter(pairs_up).map(|(unit, _)| unit.path.clone()).collect()
    }
}

/// Whether two paths part ways directly under a folder such as `overlays`.
fn in_other_clusters(a: &FilePath, b: &FilePath) -> bool {
    let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let is_folder = |path: &FilePath| path.iter().take(shared + 1).collect::<PathBuf>().is_dir();
    let parent = a.iter().take(shared).last().and_then(OsStr::to_str);
    parent.is_some_and(|name| FOLDERS_OF_CLUSTERS.contains(&name)) && is_folder(a) && is_folder(b)
}
