//! Carries a plan's changes out on the loaded text. Documents that no change touches stay byte for byte.

mod kustomize;
mod output;
mod splice;

use std::sync::Arc;

use unwedge_core::model::{Object, ObjectId, Origin, Place};
use unwedge_core::plan::Change;
use unwedge_core::value::Value;
use unwedge_core::value::yaml::Detail;

pub use kustomize::component;
pub use output::{Edited, write_all};

use crate::emit::to_yaml;
use crate::load::{flatten, parse};
use crate::source::{Source, Sources, line_start, position};

/// Why an edit was not made. No file has been changed.
#[derive(Debug, thiserror::Error)]
pub enum EditError {
    /// The edit would have changed more than was meant.
    #[error("{place}: {object:#} cannot be edited safely{}", if *anchored { ": an anchor shares the field with something else; write the aliases out" } else { "; make the change by hand, or use -o kustomize" })]
    Unsafe {
        /// File and line.
        place: String,
        /// The object.
        object: Box<ObjectId>,
        /// Whether its document has an anchor.
        anchored: bool,
    },
    /// The object is not in any loaded text.
    #[error("{0:#} is not in the files given, so it cannot be edited")]
    NotInFiles(Box<ObjectId>),
    /// The text came from a stream or a renderer.
    #[error("{0} is not a file that can be written; use -o yaml")]
    NotAFile(String),
    /// The file cannot be written, or would not be the same afterwards.
    #[error("{file}: {reason}")]
    File {
        /// The file.
        file: String,
        /// Why not.
        reason: String,
    },
}

/// A document with the comments after it, or one that an edit adds.
#[derive(Clone)]
struct Piece {
    /// Where its document started in the source.
    start: Option<usize>,
    text: String,
    /// Whether it no longer follows the piece that it followed.
    displaced: bool,
}

/// Loaded sources in the course of being edited.
pub struct Editor<'a> {
    sources: &'a Sources,
    objects: &'a [Arc<Object>],
    pieces: Vec<Vec<Piece>>,
    added: Vec<(ObjectId, Value)>,
}

fn pieces_of(source: &Source) -> Vec<Piece> {
    let cut = |at: usize| {
        if source.is_json {
            source.documents[at].start
        } else {
            line_start(&source.text, source.documents[at].start)
        }
    };
    let piece = |at: usize| {
        let end = if at + 1 < source.documents.len() { cut(at + 1) } else { source.text.len() };
        Piece {
            start: Some(source.documents[at].start),
            text: source.text[cut(at)..end].to_owned(),
            displaced: false,
        }
    };
    // A licence or a directive at the top belongs to the file, and stays there when the first document moves.
    let header = &source.text[..if source.documents.is_empty() { source.text.len() } else { cut(0) }];
    let header = Piece { start: None, text: header.to_owned(), displaced: false };
    [header].into_iter().chain((0..source.documents.len()).map(piece)).collect()
}

impl<'a> Editor<'a> {
    /// Starts from `sources`, from which `objects` were read.
    pub fn new(sources: &'a Sources, objects: &'a [Arc<Object>]) -> Self {
        Self { sources, objects, pieces: sources.all.iter().map(pieces_of).collect(), added: Vec::new() }
    }

    /// Makes one change.
    pub fn apply(&mut self, change: &Change) -> Result<(), EditError> {
        let id = change.object();
        if let Some((_, body)) = self.added.iter_mut().find(|(added, _)| added == id) {
            *body = change.applied_to(body);
            return Ok(());
        }
        let object = self.objects.iter().rfind(|object| object.id == *id);
        match (change, object.map(|object| (object, &object.origin))) {
            (Change::MoveFirst { .. } | Change::MoveLast { .. }, Some((object, Origin::File(place)))) => {
                self.shift(object, place, matches!(change, Change::MoveFirst { .. }))
            }
            (_, Some((object, Origin::File(place)))) => {
                self.rewrite(object, place, |body| change.applied_to(body)).map(drop)
            }
            (Change::Add { value, .. }, None) => {
                self.added.push((id.clone(), value.clone()));
                Ok(())
            }
            _ => Err(EditError::NotInFiles(Box::new(id.clone()))),
        }
    }

    fn piece_of(&self, place: &Place) -> usize {
        self.pieces[place.source]
            .iter()
            .position(|piece| piece.start == Some(place.document.start))
            .unwrap_or_default()
    }

    /// Replaces an object in its document, and gives what it was.
    fn rewrite(
        &mut self,
        object: &Object,
        place: &Place,
        change: impl Fn(&Value) -> Value,
    ) -> Result<Value, EditError> {
        let (source, at) = (&self.sources.all[place.source], self.piece_of(place));
        let piece = &mut self.pieces[place.source][at];
        let read = |text: &str| {
            parse(text, Detail::Whole).ok()?.0.into_iter().map(|(root, _)| root).find(|root| !root.is_null())
        };
        let edit = || {
            let old = read(&piece.text)?;
            let mut items = Vec::new();
            flatten(&old, Default::default(), &mut items);
            // Positions in a List shift as items are moved out, so the object is looked up again.
            let is_it = |body: &Value| {
                body["kind"] == object.body["kind"]
                    && ["name", "namespace"]
                        .iter()
                        .all(|it| body["metadata"][*it] == object.body["metadata"][*it])
            };
            let (body, path) = items.into_iter().rfind(|(body, _)| is_it(body))?;
            let new = old.with_at(&path, change(old.at(&path)));
            let text = splice::rewrite(&piece.text, &old, &new)?;
            (read(&text)?.to_json() == new.to_json()).then_some((text, body))
        };
        let (text, body) = edit().ok_or_else(|| EditError::Unsafe {
            place: position(&source.name, &source.text, place.document.start).to_string(),
            object: Box::new(object.id.clone()),
            anchored: piece.text.contains(" &"),
        })?;
        piece.text = text;
        Ok(body)
    }

    fn shift(&mut self, object: &Object, place: &Place, to_front: bool) -> Result<(), EditError> {
        let piece = if place.within.0.is_empty() {
            let at = self.piece_of(place);
            if let Some(follower) = self.pieces[place.source].get_mut(at + 1) {
                follower.displaced = true;
            }
            Piece { displaced: true, ..self.pieces[place.source].remove(at) }
        } else {
            let body = self.rewrite(object, place, |_| Value::Null)?;
            self.add(place.source, &body, to_front);
            return Ok(());
        };
        self.insert(place.source, piece, to_front);
        Ok(())
    }

    /// A file that is one JSON List stays one; elsewhere the object becomes a document.
    fn add(&mut self, source: usize, body: &Value, to_front: bool) {
        let into_list = |text: &str| {
            let (parsed, is_json) = parse(text, Detail::Whole).ok()?;
            let (list, _) =
                parsed.into_iter().next().filter(|(root, _)| is_json && !root["items"].is_null())?;
            let mut items = list["items"].items().to_vec();
            items.insert(if to_front { 0 } else { items.len() }, body.clone());
            let new = list.with("items", Value::from_iter(items));
            splice::rewrite(text, &list, &new)
                .filter(|text| parse(text, Detail::Whole).is_ok_and(|(read, _)| read[0].0 == new))
        };
        match self.pieces[source].as_mut_slice() {
            [_, only] if let Some(text) = into_list(&only.text) => only.text = text,
            _ => self.insert(source, self.fresh_piece(source, body), to_front),
        }
    }

    fn fresh_piece(&self, source: usize, body: &Value) -> Piece {
        let source = &self.sources.all[source];
        let text = if source.is_json { format!("{:#}\n", body.to_json()) } else { to_yaml(body) };
        Piece {
            start: None,
            text: if source.text.contains("\r\n") { text.replace('\n', "\r\n") } else { text },
            displaced: true,
        }
    }

    fn insert(&mut self, source: usize, piece: Piece, to_front: bool) {
        let pieces = &mut self.pieces[source];
        if let (true, Some(first)) = (to_front, pieces.get_mut(1)) {
            first.displaced = true;
        }
        pieces.insert(if to_front { 1 } else { pieces.len() }, piece);
    }

    /// Every source as it is now. New objects go into the first one that holds a webhook configuration.
    pub fn finish(mut self) -> Vec<Edited<'a>> {
        let configurations = self.objects.iter().filter(|object| !object.webhooks().is_empty());
        let home = configurations
            .filter_map(
                |object| if let Origin::File(place) = &object.origin { Some(place.source) } else { None },
            )
            .next();
        if !self.pieces.is_empty() {
            for (id, body) in std::mem::take(&mut self.added) {
                let source = if id.is_core("Namespace") { 0 } else { home.unwrap_or_default() };
                self.add(source, &body, id.is_core("Namespace"));
            }
        }
        self.sources
            .all
            .iter()
            .zip(self.pieces)
            .map(|(source, pieces)| Edited::new(source, &pieces))
            .collect()
    }
}
