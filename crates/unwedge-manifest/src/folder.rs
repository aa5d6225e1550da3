//! Finds the manifests, kustomizations and charts in a folder.

use std::collections::BTreeSet;
use std::path::{Path as FilePath, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::problem::Problem;
use crate::render::{helm, kustomize};

/// What a folder holds, in the order of names.
#[derive(Default)]
pub(crate) struct Contents {
    /// Manifests outside every chart and kustomization, and the folders of kustomizations.
    pub manifests: Vec<PathBuf>,
    pub charts: Vec<PathBuf>,
    pub problems: Vec<Problem>,
}

pub(crate) fn is_manifest(file: &FilePath) -> bool {
    let extension = file.extension().unwrap_or_default();
    ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

fn is_visible(entry: &DirEntry) -> bool {
    entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
}

fn is_kustomization(folder: &FilePath) -> bool {
    kustomize::file_in(folder).is_some_and(|file| kustomize::folder_of(&file).is_some())
}

impl Contents {
    pub fn of(folder: &FilePath) -> Self {
        let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
        let mut entries = walk.into_iter().filter_entry(is_visible);
        let mut contents = Self::default();
        let mut kustomizations = Vec::new();
        // Folders that link to one another have more ways through them than could ever be walked.
        let mut walked = BTreeSet::new();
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
            let path = entry.path().to_owned();
            let is_loose = !kustomizations.iter().any(|kustomization| path.starts_with(kustomization));
            if !entry.file_type().is_dir() {
                if is_loose && entry.file_type().is_file() && is_manifest(&path) {
                    contents.manifests.push(path);
                }
            } else if path.canonicalize().is_ok_and(|real| !walked.insert((real, is_loose))) {
                entries.skip_current_dir();
            } else if helm::is_chart(&path) {
                contents.charts.extend(is_loose.then_some(path));
                entries.skip_current_dir();
            } else if is_kustomization(&path) {
                kustomizations.push(path.clone());
                contents.manifests.push(path);
            }
        }
        contents
    }
}
