//! Carries a plan's changes out on the loaded text. Documents that no change touches stay byte for byte.

use std::sync::Arc;

use unwedge_core::model::{Object, ObjectId, Origin, Place};
use unwedge_core::remedy::Change;
use unwedge_core::value::yaml::Detail;
use unwedge_core::value::{Path, Value};
use unwedge_core::words::plain_json;

use super::error::EditError;
use super::pieces::{self, Edited, Piece};
use super::splice;
use crate::emit::to_yaml;
use crate::parse::{objects_in, parse};
use crate::position::{newline_of, position};
use crate::source::Sources;

#[derive(Clone, Copy, PartialEq)]
enum End {
    Front,
    Back,
}

/// Loaded sources in the course of being edited.
pub struct Editor<'a> {
    sources: &'a Sources,
    objects: &'a [Arc<Object>],
    /// For each source: its header, and then its documents.
    pieces: Vec<Vec<Piece>>,
    added: Vec<(ObjectId, Value)>,
}

impl<'a> Editor<'a> {
    /// Starts from `sources`, from which `objects` were read.
    pub fn new(sources: &'a Sources, objects: &'a [Arc<Object>]) -> Self {
        Self { sources, objects, pieces: sources.all.iter().map(pieces::cut).collect(), added: Vec::new() }
    }

    /// Makes one change.
    pub fn apply(&mut self, change: &Change) -> Result<(), EditError> {
        let id = change.object();
        if let Some((_, body)) = self.added.iter_mut().find(|(added, _)| added == id) {
            *body = change.applied_to(body);
            return Ok(());
        }
        match (change, self.find(id).map(|object| (object, &object.origin))) {
            (Change::MoveFirst { .. }, Some((object, Origin::File(place)))) => {
                self.shift(object, place, End::Front)
            }
            (Change::MoveLast { .. }, Some((object, Origin::File(place)))) => {
                self.shift(object, place, End::Back)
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

    /// Every source as it is now. New objects go into the first one that holds a webhook configuration,
    /// and new Namespaces before all else.
    pub fn finish(mut self) -> Vec<Edited<'a>> {
        if self.pieces.is_empty() {
            return Vec::new();
        }
        let mut configurations = self.objects.iter().filter(|object| !object.webhooks().is_empty());
        let home = configurations.find_map(|configuration| match &self.find(&configuration.id)?.origin {
            Origin::File(place) => Some(place.source),
            _ => None,
        });
        for (id, body) in std::mem::take(&mut self.added) {
            if id.is_core("Namespace") {
                self.add(0, &body, End::Front);
            } else {
                self.add(home.unwrap_or_default(), &body, End::Back);
            }
        }
        self.sources
            .all
            .iter()
            .zip(&self.pieces)
            .map(|(source, pieces)| Edited::new(source, pieces))
            .collect()
    }

    /// The last object of this identity, which is the one that counts.
    fn find(&self, id: &ObjectId) -> Option<&'a Arc<Object>> {
        self.objects.iter().rfind(|object| object.id == *id)
    }

    fn piece_of(&self, place: &Place) -> usize {
        let pieces = &self.pieces[place.source];
        pieces.iter().position(|piece| piece.start == Some(place.document.start)).unwrap_or_default()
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
        let (text, body) =
            with_changed(&piece.text, &object.body, change).ok_or_else(|| EditError::Unsafe {
                place: position(&source.name, &source.text, place.document.start).to_string(),
                object: Box::new(object.id.clone()),
                anchored: has_anchor(&piece.text),
            })?;
        piece.text = text;
        Ok(body)
    }

    fn shift(&mut self, object: &Object, place: &Place, end: End) -> Result<(), EditError> {
        if place.within.0.is_empty() {
            let at = self.piece_of(place);
            let pieces = &mut self.pieces[place.source];
            let piece = pieces.remove(at);
            if let Some(follower) = pieces.get_mut(at) {
                follower.is_displaced = true;
            }
            self.insert(place.source, Piece { is_displaced: true, ..piece }, end);
        } else {
            let body = self.rewrite(object, place, |_| Value::Null)?;
            self.add(place.source, &body, end);
        }
        Ok(())
    }

    /// A file that is one JSON List stays one; elsewhere the object becomes a document.
    fn add(&mut self, at: usize, body: &Value, end: End) {
        let source = &self.sources.all[at];
        match self.pieces[at].as_mut_slice() {
            [_, only]
                if source.is_json
                    && let Some(text) = with_item(&only.text, body, end) =>
            {
                only.text = text;
            }
            _ => {
                let text = if source.is_json {
                    plain_json(&format!("{:#}\n", body.to_json()))
                } else {
                    to_yaml(body)
                };
                let text = text.replace('\n', newline_of(&source.text));
                self.insert(at, Piece { start: None, text, is_displaced: true }, end);
            }
        }
    }

    fn insert(&mut self, source: usize, piece: Piece, end: End) {
        let pieces = &mut self.pieces[source];
        let at = if end == End::Front { 1 } else { pieces.len() };
        if let Some(follower) = pieces.get_mut(at) {
            follower.is_displaced = true;
        }
        pieces.insert(at, piece);
    }
}

fn read(document: &str) -> Option<Value> {
    parse(document, Detail::Whole).ok()?.into_first()
}

/// `document` rewritten to say `new`, if it then reads back as just that.
fn rewritten(document: &str, old: &Value, new: &Value) -> Option<String> {
    let text = splice::rewrite(document, old, new)?;
    (read(&text)?.to_json() == new.to_json()).then_some(text)
}

/// `document` with `object` changed, and what that object was.
pub(super) fn with_changed(
    document: &str,
    object: &Value,
    change: impl Fn(&Value) -> Value,
) -> Option<(String, Value)> {
    let old = read(document)?;
    // Positions in a List shift as items are moved out, so the object is looked up again.
    let identity = ["apiVersion", "kind", "metadata.name", "metadata.namespace"].map(Path::of);
    let is_it = |body: &Value| identity.iter().all(|field| body.at(field) == object.at(field));
    let (body, path) = objects_in(&old).into_iter().rfind(|(body, _)| is_it(body))?;
    let new = old.with_at(&path, change(old.at(&path)));
    Some((rewritten(document, &old, &new)?, body))
}

/// `document` with one more item, if it is a List.
fn with_item(document: &str, body: &Value, end: End) -> Option<String> {
    let list = read(document).filter(|root| !root["items"].is_null())?;
    let mut items = list["items"].items().to_vec();
    items.insert(if end == End::Front { 0 } else { items.len() }, body.clone());
    rewritten(document, &list, &list.with("items", Value::from_iter(items)))
}

/// Tells `&name` from CEL's `&&`.
fn has_anchor(document: &str) -> bool {
    document.split(" &").skip(1).any(|rest| rest.starts_with(|first: char| !"& ".contains(first)))
}
