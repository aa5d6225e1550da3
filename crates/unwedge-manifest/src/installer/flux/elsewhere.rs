//! The folders of a GitRepository's artifact that come from other repositories.
//!
//! <https://fluxcd.io/flux/components/source/gitrepositories/#include>

use std::path::{Path as FilePath, PathBuf};

use unwedge_core::value::Value;

use crate::bounds::{Bounds, cleaned, from_root};
use crate::installer::context::is_true;
use crate::kustomize::parts::Parts;
use crate::read::read_text;
use crate::unread::Obstacle;

/// Those whose content the checkout does not show, each with the reason.
#[derive(Default)]
pub(super) struct Elsewhere(Vec<(PathBuf, Obstacle)>);

/// Why `path` cannot be read, if it lies in an `include`. This needs no checkout, which is found by its paths.
pub(super) fn check_includes(spec: &Value, path: &str) -> Result<(), Obstacle> {
    let mut includes = includes(spec);
    includes
        .find(|(folder, _)| from_root(path).starts_with(folder))
        .map_or(Ok(()), |(_, obstacle)| Err(obstacle))
}

fn includes(spec: &Value) -> impl Iterator<Item = (PathBuf, Obstacle)> {
    spec["include"].items().iter().map(|include| {
        let name = include["repository"]["name"].str();
        let folder = include["toPath"].as_str().filter(|it| !it.is_empty()).unwrap_or(name);
        let detail =
            format!("its source takes {folder:?} from GitRepository {name} by `include`, which is not read");
        (from_root(folder), Obstacle::source(detail))
    })
}

/// The submodules of the checkout at `root`, from there.
pub(super) fn submodules(root: &FilePath) -> Vec<PathBuf> {
    let file = Some(root.join(".gitmodules")).filter(|file| Bounds::only(root).holds(file));
    let text = file.and_then(|file| read_text(&file).ok()).unwrap_or_default();
    let settings = text.lines().filter_map(|line| line.split_once('='));
    let paths = settings
        .filter(|(key, _)| key.trim() == "path")
        .map(|(_, path)| from_root(path.trim().trim_matches('"')));
    paths.filter(|path| path.iter().next().is_some() && !path.iter().any(|name| name == "..")).collect()
}

impl Elsewhere {
    pub fn of(spec: &Value, root: &FilePath) -> Self {
        let mut folders: Vec<_> = includes(spec).collect();
        if is_true(&spec["recurseSubmodules"]) {
            for folder in submodules(root) {
                if root.join(&folder).read_dir().map_or(true, |mut entries| entries.next().is_none()) {
                    let detail = format!("its source has the submodule {folder:?}, which is not checked out");
                    folders.push((folder, Obstacle::source(detail)));
                }
            }
        }
        Self(folders.into_iter().map(|(folder, obstacle)| (root.join(folder), obstacle)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Fails if `path` is in one of them.
    pub fn check(&self, path: &FilePath) -> Result<(), Obstacle> {
        let found = self.0.iter().find(|(folder, _)| cleaned(path).starts_with(folder));
        found.map_or(Ok(()), |(_, obstacle)| Err(obstacle.clone()))
    }

    /// Fails if a kustomization takes anything from one of them.
    pub fn check_parts(&self, parts: &Parts) -> Result<(), Obstacle> {
        for (folder, kustomization) in &parts.kustomizations {
            let lists = ["resources", "bases", "components"].map(|field| kustomization.body[field].items());
            lists.into_iter().flatten().try_for_each(|it| self.check(&folder.join(it.str())))?;
        }
        parts.copied.iter().try_for_each(|file| self.check(file))
    }

    /// The reason of the first that lies under `path`.
    pub fn under(&self, path: &FilePath) -> Option<Obstacle> {
        self.0
            .iter()
            .find(|(folder, _)| folder.starts_with(cleaned(path)))
            .map(|(_, obstacle)| obstacle.clone())
    }
}
