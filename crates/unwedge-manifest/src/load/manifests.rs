//! What has been loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use unwedge_core::cluster::{Cluster, Installer, Release, Settings};
use unwedge_core::finding::{Coverage, Unread};
use unwedge_core::model::{Document, Invalid, Object, ObjectId, Origin, Spec, read_objects};
use unwedge_core::value::Path;

use crate::installer::{argo_cd_health_checks, heed_permissions};
use crate::problem::Problem;
use crate::secret_words::SecretWords;
use crate::source::{Rendering, Source, Sources};
use crate::stand_in;
use crate::unread::Obstacle;

/// What a [`Loader`](crate::Loader) found.
#[derive(Debug, Default)]
pub struct Manifests {
    /// The text.
    pub sources: Sources,
    /// Each object as it was written, in order.
    pub documents: Vec<Document>,
    /// What had to be left out.
    pub problems: Vec<Problem>,
    /// How many charts were rendered with the values of the [`RenderOptions`](crate::RenderOptions).
    pub charts: usize,
    /// How much of what would be installed is among the documents.
    pub coverage: Coverage,
    /// Overlays that look like different clusters. If there are any, the documents make no one cluster.
    pub alternative_overlays: Vec<PathBuf>,
    /// The applications in a folder that no entry point includes, and that were not checked.
    pub not_included: Vec<PathBuf>,
    /// The files and folders that a kustomization reaches only through a link.
    pub behind_links: Vec<PathBuf>,
    /// Whether something that was not read may prepare the cluster, even if it is outside the PATHs.
    pub has_unread_installer: bool,
    /// The definitions and Namespaces that something which was not read speaks of, and so may store.
    pub may_be_seeded: Vec<ObjectId>,
    /// The tags and commits that sources are pinned to and the checkout lacks. Its working tree was read for them.
    pub missing_revisions: Vec<String>,
    /// What Secrets have put into the documents, and no output may show.
    pub secret_words: SecretWords,
    /// The files and folders that went into a rendering.
    pub(super) claimed: Vec<PathBuf>,
    /// How each batch is applied, by its number, if it has an order of its own.
    pub(super) orders: BTreeMap<usize, Release>,
    /// The batches whose chart renders other objects in an upgrade.
    pub(super) rendered_otherwise_in_upgrade: BTreeSet<usize>,
    pub(super) bootstrap: Vec<BootstrapUse>,
}

/// A step of the bootstrap, and the batch that has its objects.
#[derive(Debug)]
pub(super) struct BootstrapUse {
    pub release: Release,
    pub batch: usize,
    pub stores_only_definitions: bool,
}

impl BootstrapUse {
    fn with_objects_of(&self, whole: &Release) -> Release {
        let own = |ids: &[ObjectId]| {
            let is_stored =
                |id: &&ObjectId| !self.stores_only_definitions || id.kind == "CustomResourceDefinition";
            ids.iter().filter(is_stored).cloned().collect()
        };
        Release {
            objects: own(&whole.objects),
            first: own(&whole.first),
            is_rendered_by_helm: true,
            ..self.release.clone()
        }
    }
}

impl Manifests {
    /// The names of its files and objects, a line for each, without its secret words.
    pub fn public_names(&self) -> String {
        let files = self.sources.all.iter().filter_map(|source| source.path.as_ref());
        let files = files.chain(&self.claimed).filter_map(|path| path.to_str());
        let objects = self.documents.iter().map(|it| it.body["metadata"]["name"].str());
        let names: String = files.chain(objects).flat_map(|name| [name, "\n"]).collect();
        self.secret_words.hidden_in(&names).into_owned()
    }

    /// Whether all came from one chart, so that Helm decides the order of an install.
    pub fn is_one_chart(&self) -> bool {
        let mut sources = self.sources.all.iter();
        self.charts == 1
            && sources.clone().all(|it| it.batch == self.sources.all[0].batch)
            && sources.all(Source::is_from_chart)
    }

    /// The charts and GitOps applications among `objects`, each of which has an order of its own.
    pub fn releases(&self, objects: &[Arc<Object>]) -> Vec<Release> {
        let mut releases = self.orders.clone();
        for step in &self.bootstrap {
            releases
                .entry(step.batch)
                .or_insert_with(|| Release { installer: Installer::Helm, ..Release::default() });
        }
        for object in objects {
            let Some(source) = self.sources.of(&object.origin) else { continue };
            let Some(release) = releases.get_mut(&source.batch.number) else { continue };
            release.objects.push(object.id.clone());
            release.is_rendered_by_helm |= source.has_charts();
            if let Some(Rendering::Template { name, .. }) = &source.rendering {
                release.first.extend(
                    (release.installer == Installer::Helm && !name.contains("/templates/"))
                        .then(|| object.id.clone()),
                );
            }
        }
        for release in releases.values_mut() {
            release.objects.extend(release.first.iter().filter(|id| id.is_core("Namespace")).cloned());
        }
        heed_permissions(&mut releases.values_mut().collect::<Vec<_>>(), objects);
        let steps: Vec<Release> =
            self.bootstrap.iter().map(|step| step.with_objects_of(&releases[&step.batch])).collect();
        releases.retain(|batch, _| self.orders.contains_key(batch));
        releases.into_values().chain(steps).filter(|release| !release.objects.is_empty()).collect()
    }

    /// `settings`, with what the input says of how `objects` are installed.
    pub fn with_installation(&self, objects: &[Arc<Object>], settings: Settings) -> Settings {
        let differs = |source: &Source| self.rendered_otherwise_in_upgrade.contains(&source.batch.number);
        let otherwise = objects.iter().filter(|object| self.sources.of(&object.origin).is_some_and(differs));
        Settings {
            rendered_otherwise_in_upgrade: otherwise.map(|object| object.id.clone()).collect(),
            templated_definitions: self.definitions_from(objects, |file| file.contains("/templates/")),
            in_crds_folder: self.definitions_from(objects, |file| !file.contains("/templates/")),
            argo_cd_health_checks: argo_cd_health_checks(objects),
            ..settings
        }
    }

    /// The definitions among `objects` of which every copy is known to come from a chart's file that `is_meant`.
    fn definitions_from(&self, objects: &[Arc<Object>], is_meant: fn(&str) -> bool) -> Vec<ObjectId> {
        let definitions = objects.iter().filter(|it| matches!(it.spec, Spec::CustomResourceDefinition(_)));
        let mut found: BTreeMap<&ObjectId, bool> = BTreeMap::new();
        for definition in definitions {
            *found.entry(&definition.id).or_insert(true) &=
                self.template_of(&definition.origin).is_some_and(is_meant);
        }
        found.into_iter().filter(|(_, is_from_there)| *is_from_there).map(|(id, _)| id.clone()).collect()
    }

    /// The file of a chart that an object is from. In a stream, Helm's comment in the same document tells.
    fn template_of(&self, origin: &Origin) -> Option<&str> {
        let (source, Origin::File(place)) = (self.sources.of(origin)?, origin) else { return None };
        if let Some(Rendering::Template { name, .. }) = &source.rendering {
            return Some(name);
        }
        let is_header = |line: &&str| line.is_empty() || line.starts_with('#');
        let (before, own) = source.text.split_at_checked(place.document.start)?;
        let own = own.strip_prefix("---").unwrap_or(own);
        let header = before.lines().rev().take_while(is_header).chain(own.lines().take_while(is_header));
        header.filter_map(|line| line.strip_prefix("# Source: ")).next()
    }

    /// Whether a stand-in was rendered in place of a secret value.
    pub fn has_stand_ins(&self) -> bool {
        self.sources.all.iter().any(|source| source.is_rendered() && source.text.contains(stand_in::MARK))
    }

    /// The objects of `cluster` in which a stand-in has reached a field that the analysis reads.
    pub fn unknown_in(&self, cluster: &Cluster) -> Vec<Unread> {
        let unread = |(object, field): (&Object, Path)| {
            let obstacle = Obstacle::values(format!("its field {field} depends on a secret value"));
            Unread { object: Some(object.id.clone()), ..self.unread_at(&object.origin, obstacle) }
        };
        stand_in::reached(cluster).into_iter().map(unread).collect()
    }

    pub(super) fn unread_at(&self, origin: &Origin, obstacle: Obstacle) -> Unread {
        match self.sources.locate(origin, &Path::of("metadata.name")) {
            Some(place) => Unread { line: place.line, ..obstacle.in_file(place.file) },
            None => obstacle.in_file("the input"),
        }
    }

    /// Understands the documents, or says where they are invalid.
    pub fn objects(&self) -> Result<Vec<Arc<Object>>, Vec<Problem>> {
        let problem = |invalid: &Invalid| {
            let mut invalid = invalid.clone();
            if self.sources.of(&invalid.origin).is_some_and(Source::is_from_secret) {
                invalid.error.message = "invalid; the reason is not shown, as it may quote a Secret".into();
            }
            match self.sources.locate(&invalid.origin, &invalid.error.path) {
                Some(location) => Problem::at(location, &invalid),
                None => Problem::with("the input", &invalid),
            }
        };
        read_objects(self.documents.clone()).map_err(|all| Problem::list(&all, problem))
    }
}
