//! The record of a temporary exemption, kept in an annotation on the object that was loosened.
//!
//! Whoever can annotate an object can write a journal, so it holds no paths and no values to write back.
//! It names steps from a closed list, and undoing any of them only ever makes admission stricter.

mod ownership;
mod patch;
mod record;
mod step;
#[cfg(test)]
mod tests;
mod undo;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use unwedge_core::finding::JOURNAL_ANNOTATION;
use unwedge_core::model::resources::ADMISSION_GROUP;
use unwedge_core::model::{Object, ObjectId};
use unwedge_core::profile::API_VERSION;
use unwedge_core::value::{Path, Text, Value};

pub use ownership::item_key;
pub(crate) use ownership::{failure_policy_owners, released};
pub(crate) use patch::between;
pub use record::Record;
pub(crate) use record::write_private;
pub use step::Step;
pub(crate) use step::marked_in;
pub use undo::Scope;
pub(crate) use undo::Undoing;

use crate::api::seconds;

/// The kinds that a rescue may loosen.
pub(crate) const KINDS: [&str; 6] = [
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
    "ValidatingAdmissionPolicyBinding",
    "MutatingAdmissionPolicyBinding",
    "ValidatingAdmissionPolicy",
    "MutatingAdmissionPolicy",
];
/// apimachinery's `TotalAnnotationSizeLimitB`: the most bytes in the keys and values of an object's annotations.
const ANNOTATIONS_LIMIT: usize = 256 * 1024;

/// What made an exemption, in rising order of how long others must leave it alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Author {
    /// `unwedge guard --rescue`.
    Guard,
    /// `unwedge rescue`.
    Rescue,
    /// `unwedge rescue --open`.
    Open,
}

/// One run of a rescue that holds an exemption.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Holder {
    /// Tells the run from any other.
    pub run: String,
    /// Who started it.
    pub user: String,
    /// What kind of run it is.
    pub by: Author,
    /// When it ends at the latest, in RFC 3339.
    pub until: String,
    /// The webhooks that it has set to fail open.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub opens: Vec<Text>,
}

/// What has been done to one object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Journal {
    api_version: String,
    /// The kind of holder that must be left alone longest.
    pub by: Author,
    /// The Unix time by which every holder meant to have undone it.
    pub until: i64,
    /// Who holds it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holders: Vec<Holder>,
    /// The steps that leave no mark of their own, in order.
    pub steps: Vec<Step>,
    /// The parts of `managedFields` that the steps took from other managers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    owners: Vec<Value>,
}

impl Author {
    /// As it is typed.
    pub fn command(self) -> &'static str {
        match self {
            Self::Guard => "guard --rescue",
            Self::Rescue => "rescue",
            Self::Open => "rescue --open",
        }
    }
}

impl Holder {
    fn deadline(&self) -> i64 {
        seconds(&self.until).unwrap_or_default()
    }

    /// `object` with `steps` taken, and with that added to its journal.
    pub fn loosen(&self, object: &Value, steps: &[Step]) -> Result<Value, String> {
        let mut journal = Journal::of(object)?.unwrap_or_else(|| Journal::empty(self.by));
        let earlier = journal.holders.extract_if(.., |holder| holder.run == self.run).last();
        let mut holder = earlier.unwrap_or_else(|| self.clone());
        let mut loosened = object.clone();
        for step in steps {
            let after = step.applied_to(&loosened);
            // A step that changes nothing must not be undone either.
            if after != loosened && !step.is_marked() && !journal.steps.contains(step) {
                journal.steps.push(step.clone());
            }
            if let Step::FailOpen { webhook } = step
                && !holder.opens.contains(webhook)
            {
                holder.opens.push(webhook.clone());
            }
            loosened = after;
        }
        if loosened == *object {
            return Ok(loosened);
        }
        (journal.by, journal.until) = (journal.by.max(self.by), journal.until.max(self.deadline()));
        journal.holders.push(holder);
        journal.owners = ownership::displaced(object, &loosened, &journal.owners);
        // Marked steps are found without a journal, so a lack of room for one need not keep a cluster down.
        let without_journal = || steps.iter().all(Step::is_marked).then(|| loosened.clone());
        journal.written_on(&loosened).or_else(without_journal).ok_or_else(|| {
            format!(
                "its annotations leave no room for the journal within {} KiB; remove a large one",
                ANNOTATIONS_LIMIT / 1024
            )
        })
    }
}

fn annotation() -> Path {
    Path::of("metadata.annotations").key(JOURNAL_ANNOTATION)
}

impl Journal {
    fn empty(by: Author) -> Self {
        let api_version = API_VERSION.into();
        Self { api_version, by, until: 0, holders: Vec::new(), steps: Vec::new(), owners: Vec::new() }
    }

    /// The journal that an object carries, or why it cannot be trusted.
    pub fn of(object: &Value) -> Result<Option<Self>, String> {
        let Some(text) = object.at(&annotation()).as_str() else { return Ok(None) };
        let advice =
            format!("compare the object with its manifest, then remove the annotation {JOURNAL_ANNOTATION}");
        match serde_json::from_str::<Value>(text).unwrap_or_default()["apiVersion"].as_str() {
            Some(API_VERSION) | None => serde_json::from_str(text)
                .map(Some)
                .map_err(|_| format!("its journal is not one that unwedge wrote; {advice}")),
            Some(other) => Err(format!(
                "its journal is {other:?}, and this release reads {API_VERSION}; use a newer one, or {advice}"
            )),
        }
    }

    /// `object` with this journal; none if the server would refuse that many annotations.
    fn written_on(&self, object: &Value) -> Option<Value> {
        let written = object.with_at(&annotation(), serde_json::to_string(self).ok()?);
        let sizes = written["metadata"]["annotations"]
            .entries()
            .iter()
            .map(|(key, value)| key.len() + value.str().len());
        (sizes.sum::<usize>() <= ANNOTATIONS_LIMIT).then_some(written)
    }

    /// The owners that it has noted for the `failurePolicy` of a webhook.
    pub(crate) fn noted_owners(&self, webhook: &str) -> Vec<Value> {
        ownership::among(&self.owners, webhook)
    }
}

fn without_journal(object: &Value) -> Value {
    let bare = object.with_at(&annotation(), Value::Null);
    let is_emptied = bare != *object && bare["metadata"]["annotations"].entries().is_empty();
    if is_emptied { bare.with_at(&Path::of("metadata.annotations"), Value::Null) } else { bare }
}

/// Whether a rescue, or the commands that it prints, have left something on `object` to undo.
pub fn is_loosened(object: &Object) -> bool {
    object.id.group == ADMISSION_GROUP
        && KINDS.contains(&object.id.kind.as_str())
        && restored(&object.body).as_ref() != Ok(&object.body)
}

/// The journal of each of `objects` that has one that can be read.
pub fn of_each(objects: &[Arc<Object>]) -> impl Iterator<Item = (&ObjectId, Journal)> {
    let loosened = objects.iter().filter(|object| is_loosened(object));
    loosened.filter_map(|object| Some((&object.id, Journal::of(&object.body).ok()??)))
}

/// Who holds an exemption on which of `objects`.
pub fn holders(objects: &[Arc<Object>]) -> impl Iterator<Item = (&ObjectId, Holder)> {
    of_each(objects).flat_map(|(id, journal)| journal.holders.into_iter().map(move |holder| (id, holder)))
}

/// `object` with every exemption undone and all else kept.
pub fn restored(object: &Value) -> Result<Value, String> {
    let steps = Journal::of(object)?.map(|journal| journal.steps).unwrap_or_default();
    Ok(without_journal(&step::undone(object, &steps)))
}
