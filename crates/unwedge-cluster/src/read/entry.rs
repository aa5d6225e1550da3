//! The little that is kept of each object.

use std::sync::Arc;

use unwedge_core::map;
use unwedge_core::model::resources::ADMISSION_GROUP;
use unwedge_core::model::{Document, Object, Origin};
use unwedge_core::reads::live::Projection;
use unwedge_core::value::{Path, Value};

use super::source::{Detail, Source};
use super::status::{Status, summarise};

/// The annotation that wakes a controller. It is removed again at once.
pub(crate) const RETRY_ANNOTATION: &str = "unwedge/nudge";
pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// Annotations that their controllers rewrite all the time.
const RESTLESS: [&str; 2] = [LAST_APPLIED, "control-plane.alpha.kubernetes.io/leader"];

pub(super) struct Entry {
    /// What the analysis is given, if anything.
    pub object: Option<Arc<Object>>,
    pub status: Status,
    /// Whether an interrupted rescue has left [`RETRY_ANNOTATION`] on it.
    pub marked: bool,
}

impl Entry {
    pub fn new(source: &Source, projection: &Projection, body: &Value) -> Self {
        let (keep, status) = summarise(source, body);
        let marked = !body["metadata"]["annotations"][RETRY_ANNOTATION].is_null();
        let document = || Document {
            body: projection.apply(trimmed(source, body)),
            origin: Origin::Cluster,
            default_namespace: "default".into(),
        };
        match keep.then(document).map(Object::new).transpose() {
            Ok(object) => Self { object: object.map(Arc::new), status, marked },
            Err(invalid) => Self { object: None, status: Status::Invalid(invalid.to_string()), marked },
        }
    }

    /// Says whether anything differs. An unchanged object keeps its address, which makes views cheap to compare.
    pub fn replace(&mut self, new: Self) -> bool {
        let same_object = self.object.as_ref().map(|it| &it.body) == new.object.as_ref().map(|it| &it.body);
        let changed = !same_object || self.status != new.status || self.marked != new.marked;
        *self = if same_object { Self { object: self.object.take(), ..new } } else { new };
        changed
    }
}

/// Leaves out what no analysis reads, and what changes although the object has not.
fn trimmed(source: &Source, body: &Value) -> Value {
    let own = &body["metadata"];
    let annotations = own["annotations"]
        .entries()
        .iter()
        .filter(|(key, _)| key != RETRY_ANNOTATION && !RESTLESS.contains(&key.as_str()));
    let annotations = Some(Value::map(annotations.cloned()))
        .filter(|it| !it.entries().is_empty() && source.detail == Detail::Whole);
    let is_admission = source.group == ADMISSION_GROUP;
    // An exemption is conditional on it. Elsewhere it only shows that a server wrote the object.
    let version = if is_admission { own["resourceVersion"].clone() } else { "0".into() };
    let metadata = map! {
        "name" => &own["name"],
        "generateName" => &own["generateName"],
        "namespace" => &own["namespace"],
        "resourceVersion" => version,
        // `kubectl describe` finds an object's Events by it.
        "uid" => is_admission.then(|| &own["uid"]),
        "deletionTimestamp" => &own["deletionTimestamp"],
        "labels" => &own["labels"],
        "annotations" => annotations,
        "ownerReferences" => &own["ownerReferences"],
    };
    let status =
        body["status"].get("desiredNumberScheduled").map(|count| map! { "desiredNumberScheduled" => count });
    let body = body.with("metadata", metadata).with("status", status);
    if source.kind != "CustomResourceDefinition" {
        return body;
    }
    let brief =
        |it: &Value| map! { "name" => &it["name"], "served" => &it["served"], "storage" => &it["storage"] };
    body.with_at(
        &Path::of("spec.versions"),
        body["spec"]["versions"].items().iter().map(brief).collect::<Value>(),
    )
}
