//! Files in memory, out of an archive and into a folder.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Component, Path as FilePath};
use std::sync::Arc;

use flate2::read::GzDecoder;
use walkdir::WalkDir;

use crate::limits::MAX_BYTES;

/// The content of each file, by a relative path that leads nowhere else.
pub(crate) type Files = BTreeMap<String, Arc<[u8]>>;

/// The plain files of a `.tgz`. Links are left out.
pub(crate) fn unpack(bytes: &[u8]) -> io::Result<Files> {
    let mut files = Files::new();
    for entry in tar::Archive::new(GzDecoder::new(bytes).take(MAX_BYTES)).entries()? {
        let mut entry = entry?;
        let name = |component| match component {
            Component::Normal(name) => Some(Ok(name.to_string_lossy().into_owned())),
            Component::CurDir => None,
            _ => Some(Err(io::Error::other("a file in the archive leads out of it"))),
        };
        let path = entry.path()?.into_owned();
        let path = path.components().filter_map(name).collect::<io::Result<Vec<_>>>()?.join("/");
        if entry.header().entry_type().is_file() {
            let mut content = Vec::new();
            entry.read_to_end(&mut content)?;
            files.insert(path, content.into());
        }
    }
    Ok(files)
}

/// Has `folder` hold just these files. One that already does is left alone, since another run may be reading it.
pub(super) fn mirror(files: &Files, folder: &FilePath) -> io::Result<()> {
    if holds_just(folder, files) {
        return Ok(());
    }
    let fresh = tempfile::tempdir_in(folder.with_file_name(""))?;
    for (name, content) in files {
        let file = fresh.path().join(name);
        std::fs::create_dir_all(file.with_file_name(""))?;
        std::fs::write(file, content)?;
    }
    if folder.exists() && !holds_just(folder, files) {
        std::fs::remove_dir_all(folder)?;
    }
    // This fails if another run has been quicker.
    std::fs::rename(fresh.path(), folder)
        .or_else(|error| holds_just(folder, files).then_some(()).ok_or(error))
}

fn holds_just(folder: &FilePath, files: &Files) -> bool {
    let present = WalkDir::new(folder).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
    let is_there = |(name, content): (&String, &Arc<[u8]>)| {
        std::fs::read(folder.join(name)).is_ok_and(|it| it == **content)
    };
    folder.is_dir() && present.count() == files.len() && files.iter().all(is_there)
}
