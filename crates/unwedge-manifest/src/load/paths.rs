//! Decides what a path is: a chart, a kustomization, a manifest, or a folder of those.

use std::collections::BTreeSet;
use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use unwedge_core::cluster::{self, Installer};
use unwedge_core::model::{Document, ObjectId, Origin, Place};
use unwedge_core::value::{Path, Value};

use super::charts::{Rendered, render};
use super::loader::{Loader, source_of};
use super::records::{Retired, Subject, Unit};
use crate::bounds::resolved;
use crate::folder::{Contents, LeftOut};
use crate::helm::chart as helm;
use crate::helm::release::{ChartSource, Release};
use crate::helm::values::Layer;
use crate::installer;
use crate::kustomize::command::LoadRestrictor;
use crate::kustomize::file as kustomize;
use crate::kustomize::parts::Parts;
use crate::overlay::{Built, Overlay};
use crate::position::{Location, position};
use crate::problem::Problem;
use crate::read::first_document;
use crate::source::{Rendering, read_documents};
use crate::tool::{RenderError, parallel};
use crate::unread::files::{other_installer, text_of};

impl Loader {
    /// Reads a file or standard input (`-`), renders a chart or a kustomization, or does so with all that a
    /// folder holds.
    pub fn add_path(&mut self, path: &FilePath) {
        let argument = self.next_argument();
        self.bounds.allow_around(if path == "-" { FilePath::new(".") } else { path });
        let chart =
            path.parent().filter(|_| path.ends_with(helm::CHART_FILE) && path.is_file()).map(resolved);
        if path == "-" {
            self.begin(argument);
            self.add_file(path, self.namespace.clone(), None);
        } else if self.is_excluded(path) {
        } else if !self.bounds.holds(path) {
            self.found.problems.push(Problem::outside(path));
        } else if let Some(chart) = chart.or(helm::is_chart(path).then(|| path.to_owned())) {
            self.add_charts(vec![(chart, None, argument)]);
        } else if let Some(folder) = kustomize::folder_of(path) {
            let parts = Parts::of([&folder], &self.bounds, None);
            self.add_units(vec![(folder, Some(parts))], None, argument);
        } else if path.is_dir() {
            self.add_folder(path, argument);
        } else if !self.add_bundle(path, argument) {
            match other_installer(path) {
                Some(obstacle) => self
                    .leave_out(LeftOut { unread: vec![(path.to_owned(), obstacle)], ..LeftOut::default() }),
                None => self.add_units(vec![(path.to_owned(), None)], None, argument),
            }
        }
    }

    fn add_folder(&mut self, folder: &FilePath, argument: usize) {
        let mut contents = Contents::of(folder, &self.bounds, &self.exclusions);
        let (retired, folders) = contents.take_retired(folder);
        self.retired.push(Retired { contents: retired, folders, found_in: folder.to_owned(), argument });
        self.add_contents(contents, folder, argument);
    }

    pub(super) fn add_contents(&mut self, contents: Contents, folder: &FilePath, argument: usize) {
        let Contents { manifests, charts, enclosed, left_out, problems } = contents;
        self.found.problems.extend(problems);
        for (file, _) in &left_out.unread {
            if self.bounds.holds(file) {
                self.add_bundle(file, argument);
            }
        }
        self.leave_out(left_out);
        let charts = charts.into_iter().filter(|chart| !helm::is_library(chart));
        self.waiting_charts.extend(charts.map(|chart| (chart, folder.to_owned(), argument)));
        let parts: Vec<Option<Parts>> = manifests
            .iter()
            .map(|path| path.is_dir().then(|| Parts::of([path], &self.bounds, None)))
            .collect();
        let wholes: Vec<&Parts> = parts.iter().flatten().collect();
        let stands_alone = |(path, own): &(&PathBuf, &Option<Parts>)| {
            let real = if wholes.is_empty() { PathBuf::new() } else { resolved(path) };
            let is_part_of = |whole: &&Parts| match own {
                // Kustomizations that include each other are rendered, so that kustomize reports the cycle.
                Some(own) => whole.folders.contains(&real) && whole.folders != own.folders,
                None => whole.files.contains(&real),
            };
            let is_component = own.is_some() && kustomize::is_component(path);
            !is_component && !wholes.iter().any(is_part_of)
        };
        let units =
            manifests.iter().zip(&parts).filter(stands_alone).map(|(path, own)| (path.clone(), own.clone()));
        let mut units: Vec<_> = units.collect();
        let listed: BTreeSet<&PathBuf> = wholes.iter().flat_map(|whole| &whole.files).collect();
        let unlisted = enclosed.into_iter().filter(|file| !listed.contains(&resolved(file)));
        let roots: Vec<PathBuf> = unlisted.filter(|file| is_root_application(file, &units)).collect();
        units.extend(roots.into_iter().map(|file| (file, None)));
        self.add_units(units, Some(folder), argument);
    }

    /// Takes a file that tells an installer what to do. Says whether it is one.
    fn add_bundle(&mut self, file: &FilePath, argument: usize) -> bool {
        let Some(definition) = installer::of_file(file).filter(|_| self.rendering.gitops.is_some()) else {
            return false;
        };
        self.begin(argument);
        self.claimed.insert(resolved(file));
        // A template is for its own tool to read.
        let (mut read, documents) = read_documents(file).unwrap_or_default();
        let (body, document) = documents.into_iter().next().unwrap_or((Value::opaque("a template"), 0..0));
        let origin =
            Origin::File(Place { source: self.found.sources.all.len(), document, within: Path::default() });
        let origin = if read.all.is_empty() { Origin::Edit } else { origin };
        self.found.sources.all.append(&mut read.all);
        let name = resolved(file).display().to_string();
        self.bundles.push(Subject {
            id: ObjectId {
                kind: "File".into(),
                namespace: "".into(),
                name: name.as_str().into(),
                group: "".into(),
            },
            definition,
            document: Arc::new(Document { body, origin, default_namespace: self.namespace.clone() }),
            anchor: position(&name, "", 0),
            home: resolved(file),
            batch: self.batch,
        });
        true
    }

    /// Reads files, and builds the kustomizations among them, which have parts.
    fn add_units(
        &mut self,
        units: Vec<(PathBuf, Option<Parts>)>,
        found_in: Option<&FilePath>,
        argument: usize,
    ) {
        let workshop = self.workshop();
        let build = |(folder, parts): &(PathBuf, Option<Parts>)| {
            let (parts, bounds) = (parts.as_ref()?, workshop.bounds.clone());
            let overlay = Overlay {
                folder: folder.clone(),
                bounds,
                restrictor: restrictor_for(parts),
                ..Overlay::default()
            };
            Some(overlay.build(parts, false, workshop))
        };
        let built = match units.iter().any(|(_, parts)| parts.is_some()) {
            true => parallel::map(&units, self.rendering.progress, build),
            false => vec![None; units.len()],
        };
        for ((path, parts), built) in units.into_iter().zip(built) {
            self.begin(argument);
            let (first, namespace, mut failure) =
                (self.found.sources.all.len(), self.namespace.clone(), None);
            match built.zip(parts.as_ref()) {
                None => self.add_file(&path, namespace, found_in),
                Some((Err(error), _)) => failure = Some(error),
                Some((Ok(built), parts)) => {
                    // A kustomization does not claim its own parts, or it would be forgotten itself.
                    let is_own =
                        |path: &&PathBuf| parts.folders.contains(*path) || parts.files.contains(path);
                    self.claimed.extend(built.supplied.iter().filter(|path| !is_own(path)).cloned());
                    let anchor =
                        position(&kustomize::file_in(&path).unwrap_or_default().display().to_string(), "", 0);
                    let name = format!("{} (rendered)", path.display());
                    failure = self.add_kustomized(name, built, &namespace, parts, anchor).err();
                }
            }
            let (sources, batch) = (first..self.found.sources.all.len(), self.batch.number);
            self.units.push(Unit {
                path,
                sources,
                batch,
                parts,
                found_in: found_in.map(PathBuf::from),
                failure,
            });
        }
    }

    /// Renders charts with the release name and values of the options. Each comes with the folder that it was
    /// found in, unless it was named, and with the number of its PATH.
    pub(super) fn add_charts(&mut self, charts: Vec<(PathBuf, Option<PathBuf>, usize)>) {
        let (workshop, namespace, kinds) = (self.workshop(), &self.namespace, self.defined_kinds(|_| true));
        let options = workshop.options;
        let rendered =
            parallel::map(&charts, options.progress, |(chart, ..)| -> Result<Rendered, RenderError> {
                let name = options.release.clone().unwrap_or_else(|| helm::release_name(chart));
                let mut release = Release::new(ChartSource::Local(chart.clone()), &name, namespace, options);
                release.layers =
                    options.values.iter().map(|file| Layer::file(file)).collect::<Result<_, _>>()?;
                release.set = options.set.clone();
                release.is_cached = release.layers.is_empty() && release.set.is_empty();
                render(workshop, release, &kinds)
            });
        for ((path, found_in, argument), rendered) in charts.into_iter().zip(rendered) {
            self.begin(argument);
            self.found.charts += 1;
            let (first, batch) = (self.found.sources.all.len(), self.batch.number);
            self.found
                .orders
                .insert(batch, cluster::Release { installer: Installer::Helm, ..Default::default() });
            let file = if path.is_dir() { path.join(helm::CHART_FILE) } else { path.clone() };
            let failure = rendered
                .map(|it| self.add_release(it, position(&file.display().to_string(), "", 0), None))
                .err();
            self.named_charts.extend(found_in.is_none().then(|| resolved(&path)));
            self.units.push(Unit {
                path,
                sources: first..self.found.sources.all.len(),
                batch,
                parts: None,
                found_in,
                failure,
            });
        }
    }

    /// Adds kustomize's output. Fails if a part of it was out of reach, although the rest is added.
    pub(super) fn add_kustomized(
        &mut self,
        name: String,
        Built { text, charts, gaps, .. }: Built,
        namespace: &str,
        parts: &Parts,
        anchor: Location,
    ) -> Result<(), RenderError> {
        let first = self.found.documents.len();
        self.found.behind_links.extend(parts.behind_links.iter().cloned());
        if self.batch.is_from_secret || parts.copies_fields {
            self.parts_with_secrets.push(parts.clone());
        }
        let (files, copies_fields) = (parts.files.clone(), parts.copies_fields);
        let rendering = Rendering::Kustomized {
            files,
            copies_fields,
            data: parts.data.clone(),
            charts,
            anchor,
            written: Default::default(),
        };
        self.add_rendered(name, text, namespace, rendering);
        self.drop_objects_of_excluded(parts, first);
        gaps.iter().for_each(|gap| self.clues.add(&gap.name));
        gaps.into_iter().next().map_or(Ok(()), |gap| Err(gap.obstacle.of_a_part().into()))
    }

    /// Of the documents from `first` on, drops those that come from an excluded file among `parts`.
    fn drop_objects_of_excluded(&mut self, parts: &Parts, first: usize) {
        let excluded: Vec<&PathBuf> = parts.resources.iter().filter(|file| self.is_excluded(file)).collect();
        if excluded.is_empty() {
            return;
        }
        let sources = &self.found.sources;
        let is_excluded = |origin: &Origin| {
            let place = sources.locate(origin, &Path::of("metadata.name"));
            place.is_some_and(|place| excluded.iter().any(|file| **file == *FilePath::new(&place.file)))
        };
        self.found.documents.extract_if(first.., |document| is_excluded(&document.origin)).for_each(drop);
    }

    /// The file or kustomization that an object was read from, unless a GitOps object asked for it.
    pub(super) fn unit_of(&self, origin: &Origin) -> Option<&Unit> {
        let number = self.found.sources.of(origin)?.batch.number;
        let at = self.units.binary_search_by_key(&number, |unit| unit.batch).ok()?;
        Some(&self.units[at])
    }

    pub(super) fn objects_of(&self, unit: &Unit) -> impl Iterator<Item = &Value> {
        let documents = &self.found.documents;
        let first_of = |source| documents.partition_point(|document| source_of(document) < source);
        documents[first_of(unit.sources.start)..first_of(unit.sources.end)].iter().map(|it| &it.body)
    }
}

/// A kustomization with Flux's objects is one that Flux builds, and that lets it read files above its folder.
fn restrictor_for(parts: &Parts) -> LoadRestrictor {
    let is_for_flux = |file: &PathBuf| text_of(file).contains("fluxcd.");
    if parts.files.iter().any(is_for_flux) { LoadRestrictor::None } else { LoadRestrictor::RootOnly }
}

/// People keep the Application that starts all others beside Argo CD's own kustomization, and apply it by hand. It
/// is the one whose source is a kustomization of Applications that nothing else among `units` builds.
fn is_root_application(file: &FilePath, units: &[(PathBuf, Option<Parts>)]) -> bool {
    let has_application = |file: &FilePath| text_of(file).contains("kind: Application");
    let body = if has_application(file) { first_document(file) } else { Value::Null };
    let source = FilePath::new(body["spec"]["source"]["path"].str().trim_start_matches("./"));
    let is_its_source = |(folder, parts): &(PathBuf, Option<Parts>)| {
        folder.ends_with(source) && parts.iter().flat_map(|it| &it.resources).any(|it| has_application(it))
    };
    !source.as_os_str().is_empty() && units.iter().any(is_its_source)
}
