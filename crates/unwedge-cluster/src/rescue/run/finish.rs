//! The end of a rescue: put everything back, wake what is still backed off, and take stock.

use std::time::Duration;

use tokio::time::{sleep, timeout};
use unwedge_core::model::ObjectId;

use super::{BEAT, GRACE, Run};
use crate::rescue::{
    Assessment, Ending, Event, Limits, Outcome, Restoration, nudge, restore, sweep_marks, unchecked,
};
use crate::{Error, Mirror, View};

/// How long putting back waits for a server that is away.
const RESTORE_PATIENCE: Duration = Duration::from_secs(60);

impl Run<'_> {
    pub(super) async fn finish(mut self, ending: Ending, mirror: &mut Mirror, latest: View) -> Outcome {
        if self.touched.is_empty() {
            return Outcome::untouched(ending, latest);
        }
        let unrestored = self.put_back(&ending).await;
        let open_for = self.opened.map(|at| at.elapsed()).unwrap_or_default();
        let mut view = later(mirror, BEAT).await.unwrap_or(latest);
        let unchecked = unchecked::objects(self.before, &view, &self.cuts, &self.seen);
        if ending == Ending::Recovered {
            view = self.wake_the_rest(mirror, view).await;
        }
        for (id, error) in sweep_marks(self.rescue.api, view.marked.clone()).await {
            self.tell_once(Event::Trouble(format!(
                "{id:#} keeps a harmless annotation until `unwedge restore`: {error}"
            )));
        }
        Outcome { ending, cuts: self.cuts, open_for, unchecked, unrestored, view }
    }

    /// Returns why something could not be put back.
    async fn put_back(&mut self, ending: &Ending) -> Vec<Error> {
        // A cut that was refused outright has left nothing to wait for.
        let was_refused =
            matches!(ending, Ending::Failed(_)) && self.cuts.is_empty() && self.unconfirmed.is_empty();
        let patience = if was_refused { Duration::ZERO } else { RESTORE_PATIENCE };
        let touched: Vec<ObjectId> = self.touched.iter().cloned().collect();
        let Restoration { restored, failures } =
            restore(self.rescue.api, &self.record, Some(&touched), patience).await;
        self.confirm(|cut| restored.contains(&cut.object.id));
        for id in restored {
            (self.rescue.progress)(Event::Restored(id));
        }
        if failures.is_empty() {
            // A record of a finished rescue could only mislead a later restore.
            let _ = std::fs::remove_file(&self.file);
            if matches!(ending, Ending::Recovered | Ending::Unblocked) {
                (self.rescue.progress)(Event::Freed);
            }
        }
        failures
    }

    /// A ready endpoint is not yet a routed one, so a first round can fail.
    async fn wake_the_rest(&mut self, mirror: &mut Mirror, mut view: View) -> View {
        for pause in [BEAT * 2, BEAT * 5, BEAT] {
            let lagging = view.lagging.iter().map(|it| it.object.clone());
            let objects: Vec<ObjectId> =
                lagging.chain(Assessment::of(&view, Some(&Limits::default())).neglected).collect();
            if objects.is_empty() {
                break;
            }
            if let Some((id, error)) = nudge::nudge(self.rescue.api, objects).await.pop() {
                self.tell_of_failed_nudge(&id, &error);
            }
            view = later(mirror, pause).await.unwrap_or(view);
        }
        view
    }
}

async fn later(mirror: &mut Mirror, pause: Duration) -> Option<View> {
    sleep(pause).await;
    timeout(GRACE, mirror.view()).await.ok()?.ok()
}
