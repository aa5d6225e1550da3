//! What makes a folder a kustomization.

use std::path::{Path as FilePath, PathBuf};

use crate::bounds::resolved;
use crate::read::first_document;

pub(crate) const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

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

/// What a kustomization in `folder` writes for `path`; both are absolute and free of dots. It begins with `./`, so
/// kustomize never takes it for an address.
pub(crate) fn reference_to(path: &FilePath, folder: &FilePath) -> String {
    let shared = path.iter().zip(folder).take_while(|(own, other)| own == other).count();
    let rest: PathBuf = path.iter().skip(shared).collect();
    format!("./{}{}", "../".repeat(folder.iter().count() - shared), rest.display())
}
