//! What a remedy comes to in manifests: changes to objects, which others carry out on the text.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::cluster::Input;
use crate::model::{Document, Object, ObjectId, Origin};
use crate::value::{Path, Step, Value};

/// One change to one object.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "op", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "the variants say what their fields are")]
pub enum Change {
    /// Sets the field at `path`, making the maps above it.
    Set { object: ObjectId, path: Path, value: Value },
    /// Adds an item to the list at `path`, making the list if need be.
    Append { object: ObjectId, path: Path, value: Value },
    /// Removes the field or item at `path`.
    Remove { object: ObjectId, path: Path },
    /// Adds a whole object: a Namespace before all others, anything else after them.
    Add { object: ObjectId, value: Value },
    /// Has the object applied before all others.
    MoveFirst { object: ObjectId },
    /// Has the object applied after all others.
    MoveLast { object: ObjectId },
}

impl Change {
    pub(super) fn set(object: &Object, path: Path, value: impl Into<Value>) -> Self {
        Self::Set { object: object.id.clone(), path, value: value.into() }
    }

    pub(super) fn append(object: &Object, path: Path, value: impl Into<Value>) -> Self {
        Self::Append { object: object.id.clone(), path, value: value.into() }
    }

    /// The object changed.
    pub fn object(&self) -> &ObjectId {
        match self {
            Self::Set { object, .. } | Self::Append { object, .. } | Self::Remove { object, .. } => object,
            Self::Add { object, .. } | Self::MoveFirst { object } | Self::MoveLast { object } => object,
        }
    }

    /// Whether it changes a program's settings: a ConfigMap, or a container's `command`, `args` or `env`.
    fn is_of_setting(&self) -> bool {
        let (Self::Set { object, path, .. } | Self::Append { object, path, .. }) = self else { return false };
        let is_read = |step: &Step| matches!(step, Step::Key(key) if matches!(key.as_str(), "command" | "args" | "env"));
        object.is_core("ConfigMap") || path.0.iter().any(is_read)
    }

    /// The object's content after the change.
    pub fn applied_to(&self, body: &Value) -> Value {
        match self {
            Self::Set { path, value, .. } => body.with_at(path, value),
            Self::Append { path, value, .. } => body.with_at(path, body.at(path).extended([value.clone()])),
            Self::Remove { path, .. } => body.with_at(path, Value::Null),
            Self::Add { value, .. } if body.is_null() => value.clone(),
            // Two edits may each add the same Namespace, with a label of their own.
            Self::Add { value, .. } => {
                let labels = Path::of("metadata.labels");
                body.with_at(&labels, body.at(&labels).merged(value.at(&labels)))
            }
            Self::MoveFirst { .. } | Self::MoveLast { .. } => body.clone(),
        }
    }
}

/// `input` after `changes`; none if one of them has no object, or would make it invalid.
pub fn apply<'a>(input: &Input, changes: impl IntoIterator<Item = &'a Change>) -> Option<Input> {
    let mut objects = input.objects.clone();
    // An object is read again once, however many changes it gets.
    let mut bodies: FxHashMap<&ObjectId, Value> = FxHashMap::default();
    let mut reconfigured = Vec::new();
    for change in changes {
        let id = change.object();
        reconfigured.extend(change.is_of_setting().then(|| id.clone()));
        match (change, objects.iter().rposition(|object| object.id == *id)) {
            (Change::Add { value, .. }, None) => {
                let document = Document {
                    body: value.clone(),
                    origin: Origin::Edit,
                    default_namespace: id.namespace.clone(),
                };
                let at = if id.is_core("Namespace") { 0 } else { objects.len() };
                objects.insert(at, Arc::new(Object::new(document).ok()?));
            }
            (Change::MoveFirst { .. }, Some(at)) => objects[..=at].rotate_right(1),
            (Change::MoveLast { .. }, Some(at)) => objects[at..].rotate_left(1),
            (_, Some(at)) => {
                let body = bodies.entry(id).or_insert_with(|| objects[at].body.clone());
                *body = change.applied_to(body);
            }
            (_, None) => return None,
        }
    }
    for object in objects.iter_mut().rev() {
        if let Some(body) = bodies.remove(&object.id) {
            *object = Arc::new(object.with_body(body).ok()?);
        }
    }
    let mut changed = input.with_objects(objects);
    changed.settings.reconfigured.extend(reconfigured);
    Some(changed)
}
