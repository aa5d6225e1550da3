//! Edited text as a diff, as one stream, or written back.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use similar::TextDiff;
use tempfile::NamedTempFile;

use super::{EditError, Piece};
use crate::source::Source;

/// A source after editing.
pub struct Edited<'a> {
    /// The source as it was loaded.
    pub source: &'a Source,
    /// Its new text.
    pub text: String,
    /// The same as YAML documents, which differs only for a stream of JSON objects.
    as_yaml: String,
}

fn starts_document(text: &str) -> bool {
    text.lines()
        .find(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
        .is_some_and(|line| line.starts_with("---"))
}

/// Joins texts, with a line break and a separator wherever one is asked for and missing.
fn join<'a>(parts: impl Iterator<Item = (&'a str, bool)>, separator: &str, newline: &str) -> String {
    parts.fold(String::new(), |mut all, (text, separate)| {
        if separate && !all.trim().is_empty() {
            all += if all.ends_with('\n') { "" } else { newline };
            all += &if text.starts_with('%') {
                format!("...{newline}")
            } else if starts_document(text) || separator.is_empty() {
                String::new()
            } else {
                format!("{separator}{newline}")
            };
        }
        all + text
    })
}

impl<'a> Edited<'a> {
    pub(super) fn new(source: &'a Source, pieces: &[Piece]) -> Self {
        let newline = if source.text.contains("\r\n") { "\r\n" } else { "\n" };
        let parts =
            |always: bool| pieces.iter().map(move |piece| (piece.text.as_str(), always || piece.displaced));
        let as_yaml = join(parts(source.is_json), "---", newline);
        Self {
            source,
            text: if source.is_json { join(parts(false), "", newline) } else { as_yaml.clone() },
            as_yaml,
        }
    }

    /// Whether an edit touched it.
    pub fn is_changed(&self) -> bool {
        self.text != self.source.text
    }

    /// All sources as one YAML stream.
    pub fn stream(all: &[Self]) -> String {
        join(all.iter().map(|edited| (edited.as_yaml.as_str(), true)), "---", "\n")
    }

    /// A unified diff; without lines of context where those could show a Secret.
    pub fn diff(&self) -> String {
        let (old, name) = (&self.source.text, &self.source.name);
        let diff = TextDiff::from_lines(old, &self.text);
        let sensitive = self.source.sensitive.iter().flat_map(|range| old[range.clone()].lines());
        // A Secret's values are indented, unless all of it is on one line.
        let guarded: std::collections::HashSet<&str> =
            sensitive.filter(|line| line.starts_with(' ') || line.contains('{')).collect();
        let text = |context| diff.unified_diff().context_radius(context).header(name, name).to_string();
        let leaks = |text: &str, prefixes: &[char]| {
            text.lines().any(|line| line.strip_prefix(prefixes).is_some_and(|line| guarded.contains(line)))
        };
        match (text(3), text(0)) {
            (wide, _) if !leaks(&wide, &[' ', '-']) => wide,
            (_, narrow) if !narrow.lines().any(|line| line.contains("Secret") && line.contains('{')) => {
                narrow
            }
            _ => format!("# {name} changes on a line that also holds a Secret, so no diff is shown\n"),
        }
    }

    /// The new content in a temporary file beside the old, in the same encoding.
    fn stage(&self) -> Result<(NamedTempFile, PathBuf), EditError> {
        let path = self.source.path.as_ref().ok_or_else(|| EditError::NotAFile(self.source.name.clone()))?;
        let stage = || {
            let path = fs::canonicalize(path)?;
            let (metadata, bytes) = (fs::metadata(&path)?, fs::read(&path)?);
            let (text, _, lossy) = UTF_8.decode(&bytes);
            let refusal = match () {
                () if metadata.permissions().readonly() => Some("the file is read-only"),
                () if text != self.source.text => Some("the file has changed since it was read"),
                () if crate::load::parse(&self.text, Default::default()).is_err() => {
                    Some("the edited text would not read back")
                }
                () if lossy => {
                    Some("the file is not valid UTF-8 or UTF-16, so writing it back would lose bytes")
                }
                () => None,
            };
            refusal.map_or(Ok(()), |reason| Err(io::Error::other(reason)))?;
            let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
            let content: Vec<u8> = match encoding {
                it if it == UTF_16LE => self.text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                it if it == UTF_16BE => self.text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                _ => self.text.clone().into_bytes(),
            };
            let mut staged = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
            staged.write_all(&[&bytes[..mark], &content].concat())?;
            staged.as_file().set_permissions(metadata.permissions())?;
            staged.as_file().sync_all()?;
            Ok((staged, path))
        };
        stage().map_err(|error: io::Error| EditError::File {
            file: self.source.name.clone(),
            reason: error.to_string(),
        })
    }
}

/// Writes every changed file. Each is replaced in one step, and none until all are ready.
pub fn write_all(all: &[Edited<'_>]) -> Result<(), EditError> {
    let staged: Vec<_> =
        all.iter().filter(|edited| edited.is_changed()).map(Edited::stage).collect::<Result<_, _>>()?;
    staged.into_iter().try_for_each(|(file, path)| {
        file.persist(&path).map(drop).map_err(|error| EditError::File {
            file: path.display().to_string(),
            reason: error.error.to_string(),
        })
    })
}
