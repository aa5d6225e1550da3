//! Writes a rescue's cuts, and keeps account of them.

use tokio::time::Instant;
use unwedge_core::model::Object;

use super::nudging::Pace;
use super::{BEAT, Run};
use crate::journal::{Journal, write_private};
use crate::rescue::write::{change, path_of, version_of};
use crate::rescue::{Cut, Event, Owner};
use crate::{Error, View};

impl Run<'_> {
    /// One write for each object.
    pub(super) async fn make(&mut self, view: &View, cuts: &[Cut]) -> Result<(), Error> {
        for (object, cuts) in Cut::by_object(cuts) {
            if !self.cut_object(object, &cuts).await? {
                continue;
            }
            self.nudges = Pace::beginning_in(BEAT / 2);
            for cut in cuts {
                if self.has_made(cut) {
                    self.tell_once(Event::Reverted(object.id.clone(), Owner::of(object, &view.input)));
                } else {
                    self.count(cut.clone());
                }
            }
        }
        Ok(())
    }

    /// Counts the unconfirmed cuts that turn out to have been stored.
    pub(super) fn confirm(&mut self, was_stored: impl Fn(&Cut) -> bool) {
        let stored: Vec<Cut> = self.unconfirmed.extract_if(.., |cut| was_stored(cut)).collect();
        for cut in stored {
            if !self.has_made(&cut) {
                self.count(cut);
            }
        }
    }

    pub(super) fn has_made(&self, cut: &Cut) -> bool {
        self.cuts.iter().any(|made| made.object.id == cut.object.id && made.steps == cut.steps)
    }

    fn count(&mut self, cut: Cut) {
        let event = Event::Cut(cut.summary.clone());
        self.cuts.push(cut);
        (self.rescue.progress)(event);
    }

    /// Says whether it wrote: it does not if the object has changed since the cuts were planned.
    async fn cut_object(&mut self, planned: &Object, cuts: &[&Cut]) -> Result<bool, Error> {
        let api = self.rescue.api;
        let path = path_of(&planned.id, version_of(&planned.body));
        let object = api.get(&path).await?;
        let steps = cuts.iter().flat_map(|cut| cut.steps.clone()).collect();
        let journal = Journal::new(self.rescue.mode.author(), self.until, steps);
        let loosened = journal
            .applied_to(&object)
            .map_err(|reason| Error::Object { object: format!("{:#}", planned.id), reason })?;
        let has_changed =
            object["metadata"]["resourceVersion"] != planned.body["metadata"]["resourceVersion"];
        if has_changed || loosened == object {
            return Ok(false);
        }
        self.record.add(&object, &journal.steps);
        // The annotation is enough to restore from, so a full disk does not keep a cluster down.
        self.tell_once(match write_private(&self.file, &self.record) {
            Ok(()) => Event::Recorded(self.file.clone()),
            Err(error) => Event::Trouble(format!("the originals are recorded only in the cluster: {error}")),
        });
        self.touched.insert(planned.id.clone());
        self.opened.get_or_insert_with(Instant::now);
        let written = change(api, &path, &object, &loosened).await;
        if let Err(Error::Unreachable { .. } | Error::Refused { code: 500.., .. }) = written {
            self.unconfirmed.extend(cuts.iter().copied().cloned());
        }
        written.map(|_| true)
    }
}
