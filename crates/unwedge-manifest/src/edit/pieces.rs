//! Cuts a source into its documents, and joins them again.

use std::collections::HashSet;

use crate::position::{line_start, newline_of};
use crate::source::Source;

/// A document with the comments after it, or one that an edit adds.
pub(super) struct Piece {
    /// Where its document started in the source.
    pub start: Option<usize>,
    pub text: String,
    /// Whether it no longer follows the piece that it followed.
    pub is_displaced: bool,
}

/// The header of `source`, and then each document. A licence or a directive at the top belongs to the file,
/// and stays there when the first document moves.
pub(super) fn cut(source: &Source) -> Vec<Piece> {
    let text = &source.text;
    let starts = source.documents.iter().map(|document| document.start);
    let cuts = starts.clone().map(|start| if source.is_json { start } else { line_start(text, start) });
    let bounds: Vec<usize> = [0].into_iter().chain(cuts).chain([text.len()]).collect();
    let piece = |(start, bounds): (Option<usize>, &[usize])| Piece {
        start,
        text: text[bounds[0]..bounds[1]].to_owned(),
        is_displaced: false,
    };
    [None].into_iter().chain(starts.map(Some)).zip(bounds.windows(2)).map(piece).collect()
}

/// A source after editing.
pub struct Edited<'a> {
    /// The source as it was loaded.
    pub source: &'a Source,
    /// Its new text.
    pub text: String,
    /// The same as YAML documents, which differs only for a stream of JSON objects.
    as_yaml: String,
}

impl<'a> Edited<'a> {
    pub(super) fn new(source: &'a Source, pieces: &[Piece]) -> Self {
        let newline = newline_of(&source.text);
        let (mut as_yaml, mut as_json) = (String::new(), String::new());
        for piece in pieces {
            if source.is_json || piece.is_displaced {
                separate(&mut as_yaml, &piece.text, newline);
            }
            as_yaml += &piece.text;
            if source.is_json {
                if piece.is_displaced {
                    end_line(&mut as_json, newline);
                }
                as_json += &piece.text;
            }
        }
        Self { source, text: if source.is_json { as_json } else { as_yaml.clone() }, as_yaml }
    }

    pub(super) fn whole(source: &'a Source, text: String) -> Self {
        Self { source, as_yaml: text.clone(), text }
    }

    /// Whether an edit touched it.
    pub fn is_changed(&self) -> bool {
        self.text != self.source.text
    }

    /// Its lines that the source does not have.
    pub fn added_lines(&self) -> String {
        let old: HashSet<&str> = self.source.text.split_inclusive('\n').collect();
        self.text.split_inclusive('\n').filter(|line| !old.contains(line)).collect()
    }

    /// All sources as one YAML stream.
    pub fn stream(all: &[Self]) -> String {
        let mut stream = String::new();
        for edited in all {
            separate(&mut stream, &edited.as_yaml, "\n");
            stream += &edited.as_yaml;
        }
        stream
    }
}

fn end_line(text: &mut String, newline: &str) {
    if !text.trim().is_empty() && !text.ends_with('\n') {
        *text += newline;
    }
}

/// Ends `stream` so that `next` can follow it as a document of its own.
fn separate(stream: &mut String, next: &str, newline: &str) {
    if stream.trim().is_empty() {
        return;
    }
    end_line(stream, newline);
    let is_content = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    match next.lines().find(is_content) {
        Some(line) if line.starts_with("---") => {}
        // A directive may only follow a document that was ended.
        Some(line) if line.starts_with('%') => stream.extend(["...", newline]),
        _ => stream.extend(["---", newline]),
    }
}
