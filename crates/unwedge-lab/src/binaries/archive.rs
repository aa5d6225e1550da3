//! Takes the programs out of a conda package.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

/// Unpacks the `bin` folder of the package at `archive`, whose format `file_name` tells.
pub(super) fn unpack_programs(archive: &Path, file_name: &str, into: &Path) -> io::Result<()> {
    let archive = BufReader::new(File::open(archive)?);
    if file_name.ends_with(".tar.bz2") {
        return unpack_tar(bzip2::bufread::MultiBzDecoder::new(archive), into);
    }
    let mut zip = zip::ZipArchive::new(archive)?;
    let payload = zip.file_names().find(|name| name.starts_with("pkg-")).map(String::from);
    let payload = payload.ok_or_else(|| io::Error::other("the package holds no files"))?;
    unpack_tar(zstd::Decoder::new(zip.by_name(&payload)?)?, into)
}

fn unpack_tar(tar: impl Read, into: &Path) -> io::Result<()> {
    for entry in tar::Archive::new(tar).entries()? {
        let mut entry = entry?;
        if entry.path()?.starts_with("bin") {
            // `unpack_in` refuses paths that would leave the folder.
            entry.unpack_in(into)?;
        }
    }
    Ok(())
}
