//! Loaded text, and positions in it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use unwedge_core::model::{Origin, Place};
use unwedge_core::value::Path;

use crate::outline::Node;
use crate::render::Rendering;

/// A longer line is machine-made, and would bury the message.
pub(crate) const MAX_EXCERPT: usize = 400;

/// One file or stream.
#[derive(Debug)]
pub struct Source {
    /// What messages call it.
    pub name: String,
    /// The file, if it is one that could be edited.
    pub path: Option<PathBuf>,
    /// Its text, without a byte-order mark.
    pub text: String,
    /// Whether it is JSON.
    pub is_json: bool,
    /// The bytes of each document.
    pub documents: Vec<Range<usize>>,
    /// The bytes of each document that holds a Secret.
    pub(crate) sensitive: Vec<Range<usize>>,
    /// How it was made, if it is a tool's output.
    pub(crate) rendering: Option<Rendering>,
}

impl Source {
    /// Whether it is the output of Helm or kustomize.
    pub fn is_rendered(&self) -> bool {
        self.rendering.is_some()
    }

    /// Whether it is the output of Helm.
    pub fn is_from_chart(&self) -> bool {
        matches!(self.rendering, Some(Rendering::Template { .. }))
    }
}

/// Documents that have been outlined, by source and first byte.
type Outlines = HashMap<(usize, usize), Option<Rc<Node>>>;

/// All that was loaded; a [`Place`] refers to a source by its position here.
#[derive(Debug, Default)]
pub struct Sources {
    /// The sources.
    pub all: Vec<Source>,
    outlines: RefCell<Outlines>,
}

/// A position that a person can go to.
#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    /// The file, as it was named.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// The line, unless it is very long or may hold a secret.
    pub excerpt: Option<Excerpt>,
    /// The template meant, if it is in a chart's archive; the position is then of what names the chart.
    pub template: Option<String>,
}

/// A line to show.
#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    /// Its text.
    pub text: String,
    /// The bytes of that text to point at.
    pub span: Range<usize>,
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.file, self.line, self.column)
    }
}

pub(crate) fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |at| at + 1)
}

/// The end of the line at `offset`, before its line break.
pub(crate) fn line_end(text: &str, offset: usize) -> usize {
    text[offset..].find(['\r', '\n']).map_or(text.len(), |at| offset + at)
}

pub(crate) fn position(name: &str, text: &str, offset: usize) -> Location {
    let offset = text.floor_char_boundary(offset);
    Location {
        file: name.to_owned(),
        line: text[..offset].matches('\n').count() + 1,
        column: text[line_start(text, offset)..offset].chars().count() + 1,
        excerpt: None,
        template: None,
    }
}

impl Sources {
    /// Where a field of an object is written, or its nearest parent that is. None if not from text.
    /// For a rendered object, that is in its template, base or patch.
    pub fn locate(&self, origin: &Origin, path: &Path) -> Option<Location> {
        let Origin::File(place) = origin else { return None };
        let source = self.all.get(place.source)?;
        let text = &source.text;
        let root = self.outline(place);
        let span =
            root.as_ref().map_or(place.document.clone(), |root| root.span_of(&place.within.join(path), text));
        let line = line_start(text, span.start)..line_end(text, span.start);
        let object =
            root.map_or(place.document.clone(), |root| root.descend(&place.within, text).0.span.clone());
        // In a List, or in JSON on one line, the line may also hold part of a Secret.
        let is_near_secret = source.sensitive.iter().any(|it| it.start < line.end && line.start < it.end);
        let is_alone = text[line.start.min(object.start)..object.start].trim_matches([' ', '-']).is_empty()
            && line.end <= object.end + 1;
        let is_safe =
            !is_near_secret || (is_alone && !place.within.0.is_empty() && !text[object].contains("Secret"));
        let excerpt = (is_safe && line.len() <= MAX_EXCERPT).then(|| Excerpt {
            text: text[line.clone()].to_owned(),
            span: span.start - line.start..span.end.clamp(span.start, line.end) - line.start,
        });
        let found = Location { excerpt, ..position(&source.name, text, span.start) };
        Some(source.rendering.as_ref().map(|it| it.trace(source, place, path, &found)).unwrap_or(found))
    }

    fn outline(&self, place: &Place) -> Option<Rc<Node>> {
        let parse = || Node::parse(&self.all[place.source].text, place.document.clone()).map(Rc::new);
        self.outlines.borrow_mut().entry((place.source, place.document.start)).or_insert_with(parse).clone()
    }
}
