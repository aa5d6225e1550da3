//! `kustomize build`, and the files that a kustomization is made of.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path as FilePath, PathBuf};
use std::process::Command;

use unwedge_core::value::Value;

use super::{RenderError, Rendering, resolved, tool};
use crate::emit::to_yaml;
use crate::load::Loader;
use crate::problem::Problem;
use crate::read::first_document;
use crate::source::position;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const TOOLS: &str = "kustomize or kubectl";
const INFLATES_CHARTS: &str = "this kustomization has `helmCharts`, which lets it choose Helm's flags; if you \
                               trust it, pipe `kustomize build --enable-helm` into `unwedge check -`";

/// The file that makes `folder` a kustomization.
pub(crate) fn file_in(folder: &FilePath) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// The folder that `path` stands for, if it is a kustomization or the file of one.
pub(crate) fn folder_of(path: &FilePath) -> Option<PathBuf> {
    let is_its_file = path.file_name().is_some_and(|name| FILE_NAMES.iter().any(|it| name == *it));
    // Flux's objects of the same kind are often kept under this name too.
    if is_its_file && path.is_file() && !first_document(path)["apiVersion"].str().contains("fluxcd") {
        return path.parent().map(resolved);
    }
    file_in(path).map(|_| resolved(path))
}

pub(crate) fn is_component(folder: &FilePath) -> bool {
    file_in(folder).is_some_and(|file| first_document(&file)["kind"].str() == "Component")
}

/// The local files and folders that go into a kustomization.
#[derive(Clone, Debug, Default)]
pub(crate) struct Parts {
    /// Its own folder, and those of its bases and components.
    pub folders: BTreeSet<PathBuf>,
    /// The files of resources and patches; one that takes effect later comes later.
    pub files: Vec<PathBuf>,
    /// The files of resources that do not come from a component.
    pub resources: BTreeSet<PathBuf>,
    inflates_charts: bool,
}

impl Parts {
    pub fn of<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let mut parts = Self::default();
        paths.into_iter().for_each(|path| parts.add(path, true));
        parts
    }

    fn add(&mut self, path: &FilePath, is_resource: bool) {
        let path = resolved(path);
        if path.is_file() {
            self.resources.extend(is_resource.then(|| path.clone()));
            return self.files.push(path);
        }
        let Some(file) = file_in(&path).filter(|_| self.folders.insert(path.clone())) else { return };
        let body = first_document(&file);
        self.inflates_charts |= !body["helmCharts"].items().is_empty();
        for field in ["bases", "resources", "components", "patchesStrategicMerge", "patches"] {
            let names = body[field].items().iter().filter_map(|it| it.as_str().or(it["path"].as_str()));
            names.for_each(|name| {
                self.add(&path.join(name), is_resource && matches!(field, "bases" | "resources"))
            });
        }
    }

    /// With `--enable-helm`, kustomize would pass fields of the input to Helm as flags.
    fn check(&self) -> Result<(), RenderError> {
        if self.inflates_charts { Err(RenderError::Refused(INFLATES_CHARTS.into())) } else { Ok(()) }
    }
}

fn build(folder: &FilePath, reads_anywhere: bool) -> Result<String, RenderError> {
    // An absolute path is neither a flag nor an address.
    let folder = std::path::absolute(folder)?;
    let run = |program: &str, verb: &str| {
        let mut command = Command::new(program);
        command
            .arg(verb)
            .arg(&folder)
            .args(reads_anywhere.then_some("--load-restrictor=LoadRestrictionsNone"));
        tool::run(command, String::new(), TOOLS)
    };
    match run("kustomize", "build") {
        Err(RenderError::MissingTool(_)) => run("kubectl", "kustomize"),
        result => result,
    }
}

/// The kustomization that a GitOps controller lays over a source.
#[derive(Debug)]
pub(crate) struct Wrapper {
    pub resources: Vec<PathBuf>,
    pub components: Vec<PathBuf>,
    /// Its other fields, none of which names a file or a plugin.
    pub fields: Value,
    /// Whether a kustomization may read files outside its folder, as under Flux.
    pub reads_anywhere: bool,
}

impl Wrapper {
    pub fn parts(&self) -> Parts {
        Parts::of(self.resources.iter().chain(&self.components))
    }

    pub fn build(&self) -> Result<String, RenderError> {
        self.parts().check()?;
        if self.resources.is_empty() {
            return Ok(String::new());
        }
        let folder = tempfile::tempdir()?;
        // kustomize takes no absolute path for a base.
        let to_root = "../".repeat(folder.path().canonicalize()?.components().count() - 1);
        let relative = |paths: &[PathBuf]| -> std::io::Result<Value> {
            let each = paths.iter().map(|path| Ok(format!("{to_root}.{}", path.canonicalize()?.display())));
            each.collect()
        };
        let body = self
            .fields
            .with("resources", relative(&self.resources)?)
            .with("components", relative(&self.components)?);
        std::fs::write(folder.path().join(FILE_NAMES[0]), to_yaml(&body))?;
        build(folder.path(), self.reads_anywhere)
    }
}

impl Loader {
    pub(crate) fn add_kustomization(&mut self, folder: &FilePath, parts: &Parts) -> Result<(), Problem> {
        let text = parts
            .check()
            .and_then(|()| build(folder, false))
            .map_err(|error| Problem::with(folder.display(), error))?;
        let anchor = position(&file_in(folder).unwrap_or_default().display().to_string(), "", 0);
        let rendering =
            Rendering::Kustomized { files: parts.files.clone(), anchor, written: OnceCell::new() };
        let namespace = self.namespace.clone();
        self.add_rendered(format!("{} (rendered)", folder.display()), text, &namespace, rendering);
        Ok(())
    }
}
