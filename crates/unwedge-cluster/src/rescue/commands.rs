//! The equivalent of a cut as kubectl commands, for a person to paste.

use unwedge_core::model::ObjectId;
use unwedge_core::value::Value;
use unwedge_core::words::shell_word;

use super::Cut;
use crate::journal::between;

/// kubectl's arguments for cutting one object by hand, and for undoing that.
#[derive(Clone, Debug)]
pub struct Commands {
    /// Makes the cut.
    pub cut: String,
    /// Undoes it.
    pub undo: String,
}

impl Commands {
    /// A pair for each object that `cuts` touch.
    pub fn of(cuts: &[Cut]) -> Vec<Self> {
        let each = Cut::by_object(cuts).map(|(object, cuts)| {
            let steps = cuts.iter().flat_map(|cut| &cut.steps);
            let after = steps.fold(object.body.clone(), |body, step| step.applied_to(&body));
            Self {
                cut: patch(&object.id, &object.body, &after),
                undo: patch(&object.id, &after, &object.body),
            }
        });
        each.collect()
    }
}

fn patch(id: &ObjectId, before: &Value, after: &Value) -> String {
    let operations: Value = between(before, after).into_iter().collect();
    // As a JSON escape, CEL's quote needs no escaping for the shell.
    let json = operations.to_json().to_string().replace('\'', "\\u0027");
    let name = format!("{}/{}", id.kind.to_lowercase(), id.name);
    format!("patch {} --type=json -p {}", shell_word(&name), shell_word(&json))
}
