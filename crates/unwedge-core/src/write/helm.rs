//! The Secret in which Helm keeps the record of a release.

use super::{Actor, ObjectWrite, Write};
use crate::map;
use crate::model::{ObjectId, Operation};
use crate::value::Value;

/// The write to the record of a release: made as Helm begins, and updated as it ends.
pub(crate) fn release_record(namespace: &str, operation: Operation) -> Write {
    let labels = map! {
        "owner" => "helm",
        "name" => Value::unknown_text("the release's name", ""),
        "status" => Value::unknown_text("the release's status", ""),
        "version" => Value::unknown_text("the release's revision", ""),
    };
    let name = Value::unknown_text("the name of the release's record", "sh.helm.release.v1.");
    let content = map! {
        "metadata" => map! { "name" => name, "labels" => labels },
        "type" => "helm.sh/release.v1",
        "data" => map! { "release" => Value::unknown_text("the release's record", "") },
    };
    ObjectWrite {
        content,
        ..ObjectWrite::new(ObjectId::of("Secret", namespace, ""), operation, Actor::Person)
    }
    .into()
}
