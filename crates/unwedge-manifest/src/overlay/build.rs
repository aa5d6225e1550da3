//! Copies what kustomize would read, edits the copy, and builds that.

use std::path::{Path as FilePath, PathBuf};

use unwedge_core::value::Value;

use super::charts::{Inflated, inflate, rendered};
use crate::bounds::Bounds;
use crate::emit::to_yaml;
use crate::exclude::Ignored;
use crate::helm::release::{Capabilities, Release};
use crate::helm::workshop::Workshop;
use crate::kustomize::command::{Files, LoadRestrictor, build};
use crate::kustomize::file::{FILE_NAMES, reference_to};
use crate::kustomize::gaps::build_around;
use crate::kustomize::parts::{Gap, Kustomization, Parts, Supplies};
use crate::read::read_bytes;
use crate::tool::RenderError;
use crate::tool::cache::key;
use crate::unread::Obstacle;

/// How many times a kustomization of settings may take its own settings from another.
const MAX_SETTINGS_DEPTH: usize = 3;
const INFLATED: &str = "unwedge-helm-charts.yaml";
const RELEASED: &str = "unwedge-release.yaml";

/// A kustomization, and what a controller does to it.
#[derive(Debug, Default)]
pub(crate) struct Overlay {
    pub folder: PathBuf,
    /// If the folder has no kustomization, the resources of the one that is made for it.
    pub listed: Option<Vec<PathBuf>>,
    pub components: Vec<PathBuf>,
    /// A release whose output is one more of its resources.
    pub release: Option<Release>,
    /// What is set in it, or added to its lists and maps. None of it names a file or a plugin.
    pub fields: Value,
    pub restrictor: LoadRestrictor,
    /// Whether it may have no `helmCharts`, as under Flux.
    pub is_under_flux: bool,
    /// Why else its `helmCharts` are not rendered.
    pub bar_to_charts: Option<Obstacle>,
    /// What they are told of the cluster.
    pub stated: Capabilities,
    pub ignored: Ignored,
    pub bounds: Bounds,
    /// For a kustomization of settings: how many others it is built for, one within the other.
    pub settings_depth: usize,
}

/// What a kustomization has given.
#[derive(Clone, Debug, Default)]
pub(crate) struct Built {
    /// What kustomize printed.
    pub text: String,
    /// The charts that went into that.
    pub charts: Vec<Inflated>,
    /// The files and folders on this machine that did, besides its parts: charts, and remote bases that are at hand.
    pub supplied: Vec<PathBuf>,
    /// What is missing from it.
    pub gaps: Vec<Gap>,
}

impl Overlay {
    /// Those of its parts that are on this machine.
    pub fn parts(&self) -> Parts {
        self.parts_with(None)
    }

    fn parts_with(&self, supplies: Option<Supplies<'_>>) -> Parts {
        let own = self.listed.as_deref().unwrap_or(std::slice::from_ref(&self.folder));
        Parts::of(own.iter().chain(&self.components), &self.bounds, supplies)
    }

    pub fn build(
        &self,
        parts: &Parts,
        has_secrets: bool,
        workshop: Workshop<'_>,
    ) -> Result<Built, RenderError> {
        parts.refusal.clone().map_or(Ok(()), Err)?;
        if self.listed.as_ref().is_some_and(Vec::is_empty) && self.components.is_empty() {
            return Ok(Built::default());
        }
        let supplied =
            parts.needs_supplies.then(|| self.supplied_parts(has_secrets, workshop)).transpose()?;
        let (folder, parts) = (self.folder.canonicalize()?, supplied.as_ref().unwrap_or(parts));
        let mut built = Built { gaps: parts.gaps.clone(), ..Built::default() };
        built.supplied.extend(supplied.iter().flat_map(|it| it.folders.iter().chain(&it.files)).cloned());
        let files = self.copy(parts, &folder, has_secrets, workshop, &mut built)?;
        // A Secret that is only `local-config` is not in the output, although its values may be.
        let has_secrets = has_secrets || (parts.copies_fields && files.values().any(|it| names_a_secret(it)));
        // A download lies in another place in each run.
        let name = (!parts.needs_supplies && !has_secrets).then(|| name_of(&files, &folder, self.restrictor));
        let text = workshop.downloads.cache.output("kustomize", name, || match built.gaps.as_slice() {
            [] => build(&files, &folder, self.restrictor),
            gaps => build_around(gaps, files.clone(), &folder, self.restrictor),
        })?;
        Ok(Built { text, ..built })
    }

    /// Its parts, with those that have to be downloaded or built.
    fn supplied_parts(&self, has_secrets: bool, workshop: Workshop<'_>) -> Result<Parts, RenderError> {
        let build_settings = |folder: &FilePath, bounds: &Bounds| {
            if self.settings_depth == MAX_SETTINGS_DEPTH {
                let detail =
                    format!("its settings nest past the limit of {MAX_SETTINGS_DEPTH} kustomizations");
                return Err(RenderError::Refused(detail));
            }
            let settings = Self {
                folder: folder.to_owned(),
                restrictor: self.restrictor,
                is_under_flux: self.is_under_flux,
                bar_to_charts: self.bar_to_charts.clone(),
                stated: self.stated.clone(),
                ignored: self.ignored.clone(),
                bounds: bounds.clone(),
                settings_depth: self.settings_depth + 1,
                ..Self::default()
            };
            let Built { text, gaps, .. } = settings.build(&settings.parts(), has_secrets, workshop)?;
            gaps.into_iter().next().map_or(Ok(text), |gap| Err(gap.obstacle.into()))
        };
        let parts = self.parts_with(Some(Supplies { downloads: workshop.downloads, build: &build_settings }));
        parts.refusal.clone().map_or(Ok(parts), Err)
    }

    /// All that kustomize gets to see. The charts that are rendered for it are noted in `built`.
    fn copy(
        &self,
        parts: &Parts,
        own_folder: &FilePath,
        has_secrets: bool,
        workshop: Workshop<'_>,
        built: &mut Built,
    ) -> Result<Files, RenderError> {
        let mut files = Files::new();
        for file in parts.copied.iter().filter(|file| !self.ignored.holds(file)) {
            files.insert(file.clone(), read_bytes(std::fs::File::open(file)?, 0)?);
        }
        files.extend(parts.made.clone());
        let mut own = Value::Null;
        for (folder, Kustomization { body, bounds }) in &parts.kustomizations {
            let mut body = body.clone();
            if !body["helmCharts"].items().is_empty() {
                if self.is_under_flux {
                    return Err(Obstacle::unsupported("it has `helmCharts`, which Flux refuses").into());
                }
                if let Some(obstacle) = &self.bar_to_charts {
                    return Err(obstacle.clone().into());
                }
                let (file, mut text) = (folder.join(INFLATED), String::new());
                for (at, chart) in body["helmCharts"].items().iter().enumerate() {
                    match inflate(&body, at, folder, bounds, &self.stated, workshop) {
                        Ok(inflated) => {
                            text += &inflated.text();
                            built.supplied.extend(inflated.release.release.local_chart().cloned());
                            built.charts.push(inflated);
                        }
                        Err(RenderError::Unread(obstacle)) if obstacle.is_out_of_reach() => {
                            built.gaps.push(Gap {
                                file: file.clone(),
                                name: chart["name"].str().into(),
                                obstacle,
                            });
                        }
                        Err(error) => return Err(error),
                    }
                }
                files.insert(file, text.into());
                body = with_resource(&body, INFLATED)
                    .with("helmCharts", Value::Null)
                    .with("helmGlobals", Value::Null);
            }
            if folder == own_folder {
                own = body;
            } else if !self.ignored.holds(&folder.join(FILE_NAMES[0])) {
                files.insert(folder.join(FILE_NAMES[0]), to_yaml(&body).into());
            }
        }
        if let Some(release) = &self.release {
            built.supplied.extend(release.local_chart().cloned());
            let (_, output) = rendered(Release { has_secrets, ..release.clone() }, workshop)?;
            let text: String = output.into_iter().map(|(_, text)| text).collect();
            files.insert(own_folder.join(RELEASED), text.into());
            own = with_resource(&own, RELEASED);
        }
        files.insert(own_folder.join(FILE_NAMES[0]), to_yaml(&self.edited(own, own_folder)?).into());
        Ok(files)
    }

    /// <https://github.com/fluxcd/pkg/blob/main/kustomize/kustomize_generator.go>, and `kustomize edit`.
    fn edited(&self, mut body: Value, folder: &FilePath) -> std::io::Result<Value> {
        let relative = |path: &PathBuf| Ok(Value::from(reference_to(&path.canonicalize()?, folder)));
        let paths = |paths: &[PathBuf]| paths.iter().map(relative).collect::<std::io::Result<Value>>();
        let fields = self
            .fields
            .with("components", paths(&self.components)?)
            .with("resources", self.listed.as_deref().map(paths).transpose()?);
        for (key, over) in fields.entries() {
            let own = &body[key.as_str()];
            let value = match over {
                Value::List(items) if items.is_empty() => continue,
                Value::List(items) => {
                    let is_replaced = |it: &&Value| {
                        items
                            .iter()
                            .any(|new| new == *it || (!new["name"].is_null() && new["name"] == it["name"]))
                    };
                    own.items().iter().filter(|it| !is_replaced(it)).chain(items.iter()).cloned().collect()
                }
                Value::Map(_) => own.merged(over),
                _ => over.clone(),
            };
            body = body.with(key, value);
        }
        Ok(body)
    }
}

fn names_a_secret(content: &[u8]) -> bool {
    String::from_utf8_lossy(content).to_lowercase().contains("secret")
}

fn with_resource(kustomization: &Value, file: &str) -> Value {
    kustomization.with("resources", kustomization["resources"].extended([file.into()]))
}

/// A name for all that decides what kustomize prints.
fn name_of(files: &Files, folder: &FilePath, restrictor: LoadRestrictor) -> String {
    let entries = files.iter().flat_map(|(path, content)| [path.as_os_str().as_encoded_bytes(), content]);
    key([folder.as_os_str().as_encoded_bytes(), &[restrictor as u8]].into_iter().chain(entries))
}
