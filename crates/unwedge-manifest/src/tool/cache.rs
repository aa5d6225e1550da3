//! What is kept between runs: downloads, and the output of tools by all that decides it.
//!
//! A full disk or a CI cache that was restored in part can damage any entry, so each is held to its digest.

use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use ring::digest::{Context, SHA256};
use tempfile::{NamedTempFile, TempDir};

use super::error::RenderError;
use super::run::on_path;

/// The SHA-256 of `bytes`, in hexadecimal.
pub(crate) fn sha256(bytes: &[u8]) -> String {
    hexadecimal(ring::digest::digest(&SHA256, bytes).as_ref())
}

/// A name for this very list of parts.
pub(crate) fn key<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&(part.as_ref().len() as u64).to_le_bytes());
        context.update(part.as_ref());
    }
    hexadecimal(context.finish().as_ref())
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Tells one build of a program on PATH from another.
fn build_of(program: &str) -> Option<String> {
    let file = on_path(program)?;
    let metadata = file.metadata().ok()?;
    Some(format!("{:?} {} {:?}", file.canonicalize().ok()?, metadata.len(), metadata.modified().ok()?))
}

/// A folder that any number of runs can share.
#[derive(Debug, Default)]
pub(crate) struct Cache {
    folder: Option<PathBuf>,
    /// Holds what is not to outlast this run, and all else where the folder cannot.
    scratch: OnceLock<io::Result<TempDir>>,
}

impl Cache {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, ..Self::default() }
    }

    /// The folder for one sort of thing.
    pub fn shelf(&self, name: &str) -> io::Result<PathBuf> {
        let lasting = self.folder.as_ref().and_then(|folder| private_folder(folder.join(name)).ok());
        lasting.map_or_else(|| self.temporary_shelf(name), Ok)
    }

    /// The same for what is gone after this run.
    pub fn temporary_shelf(&self, name: &str) -> io::Result<PathBuf> {
        private_folder(
            self.scratch.get_or_init(tempfile::tempdir).as_ref().map_err(io::Error::kind)?.path().join(name),
        )
    }

    /// The digest of the archive that `name` was last found to be. A damaged digest finds no archive, so
    /// it needs no check of its own.
    pub fn version(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.shelf("versions").ok()?.join(name)).ok()
    }

    pub fn add_version(&self, name: &str, digest: &str) -> io::Result<()> {
        self.store("versions", name, digest.as_bytes())
    }

    /// The output under this name, if it is as it was written.
    fn read(&self, name: &str) -> Option<String> {
        let entry = std::fs::read_to_string(self.shelf("rendered").ok()?.join(name)).ok()?;
        let (digest, text) = entry.split_once('\n')?;
        (digest == key([name, text])).then(|| text.to_owned())
    }

    /// Stores an output after its digest. That covers the name too, so no entry can stand in for another.
    fn write(&self, name: &str, text: &str) -> io::Result<()> {
        self.store("rendered", name, format!("{}\n{text}", key([name, text])).as_bytes())
    }

    /// The archive with this digest, if it is whole: its file and its content.
    pub fn archive(&self, shelf: &str, digest: &str) -> Option<(PathBuf, Vec<u8>)> {
        let file = self.shelf(shelf).ok()?.join(format!("{digest}.tgz"));
        let bytes = std::fs::read(&file).ok()?;
        (sha256(&bytes) == digest).then_some((file, bytes))
    }

    /// Stores an archive, and gives its digest.
    pub fn add_archive(&self, shelf: &str, bytes: &[u8]) -> io::Result<String> {
        let digest = sha256(bytes);
        self.store(shelf, &format!("{digest}.tgz"), bytes).map(|()| digest)
    }

    /// Writes a file in one step.
    fn store(&self, shelf: &str, name: &str, bytes: &[u8]) -> io::Result<()> {
        let folder = self.shelf(shelf)?;
        let mut file = NamedTempFile::new_in(&folder)?;
        file.write_all(bytes)?;
        file.persist(folder.join(name))?;
        Ok(())
    }

    /// What `program` prints for the input that `input` names. With no name, or if it prints a Secret, nothing
    /// is kept.
    pub fn output(
        &self,
        program: &str,
        input: Option<String>,
        run: impl FnOnce() -> Result<String, RenderError>,
    ) -> Result<String, RenderError> {
        let input = input.filter(|_| self.folder.is_some());
        // Releases that share a cache each keep their own entries, whose format may differ.
        let name = |input| Some(key([env!("CARGO_PKG_VERSION").to_owned(), build_of(program)?, input]));
        let Some(name) = input.and_then(name) else { return run() };
        if let Some(output) = self.read(&name) {
            return Ok(output);
        }
        let output = run()?;
        if !may_hold_secret(&output) {
            // A full disk only costs the next run its time.
            drop(self.write(&name, &output));
        }
        Ok(output)
    }
}

fn private_folder(folder: PathBuf) -> io::Result<PathBuf> {
    std::fs::DirBuilder::new().mode(0o700).recursive(true).create(&folder).map(|()| folder)
}

fn may_hold_secret(output: &str) -> bool {
    static KIND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?-u)kind[\\"']*:\s*[\\"']*Secret\b"#).expect("the pattern is valid"));
    let documents = output.split("\n---").filter(|text| text.contains("Secret") && KIND.is_match(text));
    documents
        .flat_map(|text| text.split(|it: char| !it.is_alphabetic()))
        .any(|it| matches!(it, "data" | "stringData"))
}
