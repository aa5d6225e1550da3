//! Decides whom a rescue nudges, and how often.

use std::time::Duration;

use tokio::time::Instant;
use unwedge_core::model::ObjectId;

use super::Run;
use crate::rescue::{Assessment, Cut, Event, nudge};
use crate::{Error, View};

/// A cut takes a moment to reach every API server, so nudges begin this far apart, and then slow down.
const FIRST_PAUSE: Duration = Duration::from_millis(400);
const LAST_PAUSE: Duration = Duration::from_secs(10);

/// When the next round of nudges is due.
pub(super) struct Pace {
    due: Instant,
    pause: Duration,
}

impl Pace {
    pub fn beginning_in(delay: Duration) -> Self {
        Self { due: Instant::now() + delay, pause: FIRST_PAUSE }
    }

    fn slow_down(&mut self) {
        self.due = Instant::now() + self.pause;
        self.pause = (self.pause * 3 / 2).min(LAST_PAUSE);
    }
}

impl Run<'_> {
    /// The objects that recovery waits for, and whose controllers may have backed off.
    pub(super) fn held_back(&self, view: &View, now: &Assessment) -> Vec<ObjectId> {
        let lagging = view.lagging.iter().filter(|it| {
            it.object.kind == "Node"
                || now.essential.contains(&it.workload)
                || self.seen.refused.contains(&it.workload)
        });
        let neglected =
            now.neglected.iter().filter(|id| id.kind == "Namespace" || self.seen.backends.contains(id));
        lagging.map(|it| &it.object).chain(neglected).cloned().collect()
    }

    pub(super) async fn nudge(&mut self, view: &View, objects: Vec<ObjectId>) -> Result<(), Error> {
        if Instant::now() < self.nudges.due || objects.is_empty() || view.controllers_are_down {
            return Ok(());
        }
        let failures = nudge::nudge(self.rescue.api, objects).await;
        self.nudges.slow_down();
        let mut cuts = Vec::new();
        for (id, error) in failures {
            match self.cut_for_nudge(view, &id, &error) {
                Some(cut) if self.has_made(&cut) => {}
                Some(cut) => cuts.push(cut),
                None => self.tell_of_failed_nudge(&id, &error),
            }
        }
        self.make(view, &cuts).await
    }

    pub(super) fn tell_of_failed_nudge(&mut self, id: &ObjectId, error: &Error) {
        self.tell_once(Event::Trouble(format!(
            "cannot nudge {id:#}, so its controller may take minutes: {error}"
        )));
    }

    /// Lets a refused nudge through, but only past a webhook that is cut already, and within that cut's reach.
    fn cut_for_nudge(&self, view: &View, id: &ObjectId, refusal: &Error) -> Option<Cut> {
        let has_conditions = view.input.settings.version.is_none_or(|version| version.has_match_conditions());
        if !has_conditions || !self.seen.reach.contains(&id.namespace) {
            return None;
        }
        let step = nudge::exemption(id, refusal)?;
        let earlier =
            self.cuts.iter().find(|cut| cut.steps.iter().any(|made| made.webhook() == step.webhook()))?;
        Some(Cut {
            object: view.object(&earlier.object.id)?.clone(),
            steps: vec![step],
            summary: format!("let the status of {id:#} be updated, so that its controller can be nudged"),
            gives_up: format!("status updates of that kind in {} are not checked", id.namespace),
        })
    }
}
