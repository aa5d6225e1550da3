//! The part of Flux's work that can only be told once all is read.

use unwedge_core::model::Object;
use unwedge_core::value::Value;

use super::loader::Loader;
use super::records::Outcome;
use crate::installer::{Applied, OWNER_LABELS, unset_variable};
use crate::tool::RenderError;
use crate::unread::Obstacle;

impl Loader {
    pub(super) fn finish_flux(&mut self) {
        // Any stage may be the one that installs the controller.
        for outcome in self.outcomes.values_mut() {
            if let Some(obstacle) =
                outcome.unset.take().and_then(|it| unset_variable(&it, &self.found.documents))
            {
                note(outcome, obstacle);
            }
        }
        // These labels are in no file and make every two copies of an object differ, so they are added only where
        // something may select by them.
        let sources = &self.found.sources;
        let with_owner_labels = sources.all.iter().any(|source| source.text.contains(OWNER_LABELS));
        for document in &mut self.found.documents {
            let Some(source) = sources.of(&document.origin) else { continue };
            let (Some(owner), Some(rendering)) = (&source.owner, &source.rendering) else { continue };
            let Some(applied) = Applied::of(&document.body, owner, rendering) else { continue };
            if let Some(obstacle) = applied.obstacle()
                && let Ok(owner) = Object::new((**owner).clone())
                && let Some(outcome) = self.outcomes.get_mut(&owner.id)
            {
                note(outcome, obstacle);
            }
            let labels = if with_owner_labels { applied.owner_labels() } else { Value::Null };
            for (field, more) in [("annotations", applied.common_annotations()), ("labels", labels)] {
                if !more.entries().is_empty() {
                    let metadata = &document.body["metadata"];
                    document.body =
                        document.body.with("metadata", metadata.with(field, metadata[field].merged(&more)));
                }
            }
        }
    }
}

/// Only the first obstacle is told. One that may be set aside for its kinds must not hide the others.
fn note(outcome: &mut Outcome, obstacle: Obstacle) {
    match &mut outcome.failure {
        None => outcome.failure = Some(obstacle.into()),
        Some(RenderError::Unread(first)) => match (&mut first.kinds, &obstacle.kinds) {
            (Some(kinds), Some(more)) => kinds.extend(more.iter().cloned()),
            (Some(_), None) => *first = obstacle,
            (None, _) => {}
        },
        Some(_) => {}
    }
}
