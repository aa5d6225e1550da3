//! Decides when a rescue is due, and finishes those that others left behind.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use unwedge_cluster::journal::{Author, Journal, Record};
use unwedge_cluster::rescue::{Assessment, Ending, Event, Limits, Mode, Rescue, restore, sweep_marks};
use unwedge_cluster::{Mirror, Reading};
use unwedge_core::model::ObjectId;
use unwedge_core::model::resources::ADMISSION_GROUP;

use super::metrics::Metrics;
use super::watcher::{Analysis, Latest};
use super::{events, log};
use crate::commands::rescue::describe_event;

const BEAT: Duration = Duration::from_millis(250);
const FIRST_BACKOFF: Duration = Duration::from_secs(60);
const LAST_BACKOFF: Duration = Duration::from_secs(60 * 60);
/// A rescue that still runs has restored its cut well within this long of the recovery.
const ABANDONED: Duration = Duration::from_secs(20);

pub struct Rescuer {
    pub limits: Limits,
    pub after: Duration,
    pub timeout: Duration,
    pub folder: PathBuf,
    pub reading: Reading,
    pub metrics: Arc<Metrics>,
    pub events: bool,
}

/// What one analysis means for the rescuer.
struct Situation {
    analysis: Arc<Analysis>,
    assessment: Assessment,
    journals: Vec<(ObjectId, Journal)>,
}

/// For how long something has held without a break.
#[derive(Default)]
struct Streak(Option<Instant>);

impl Streak {
    fn has_lasted(&mut self, holds: bool, long_enough: Duration) -> bool {
        self.0 = holds.then(|| self.0.unwrap_or_else(Instant::now));
        self.0.is_some_and(|since| since.elapsed() >= long_enough)
    }
}

impl Rescuer {
    /// Runs until `stop`, which a rescue under way answers by putting everything back.
    pub async fn run(self, mut latest: Latest, stop: impl Future<Output = ()>) {
        let mut stop = pin!(stop.shared());
        let (mut wedged, mut calm) = (Streak::default(), Streak::default());
        let (mut backoff, mut not_before) = (FIRST_BACKOFF, Instant::now());
        let (mut situation, mut is_starting) = (None, true);
        while tokio::time::timeout(BEAT, &mut stop).await.is_err() {
            if latest.has_changed().unwrap_or_default() {
                let analysis = latest.borrow_and_update().clone();
                situation = analysis.map(|analysis| self.assess(analysis, situation.as_ref()));
            }
            let holds =
                |test: fn(&Assessment) -> bool| situation.as_ref().is_some_and(|it| test(&it.assessment));
            let is_due = wedged.has_lasted(holds(|it| !it.cuts.is_empty()), self.after);
            let has_journal = situation.as_ref().is_some_and(|it| !it.journals.is_empty());
            let is_calm = calm
                .has_lasted(has_journal && holds(|it| it.wedges.is_empty() && it.down.is_empty()), ABANDONED);
            let Some(Situation { analysis, assessment, journals }) =
                situation.as_ref().filter(|_| Instant::now() >= not_before)
            else {
                continue;
            };

            let is_left = |it: &Journal| {
                it.until < analysis.api.now() || (it.by != Author::Open && (is_starting || is_calm))
            };
            let left: Vec<ObjectId> =
                journals.iter().filter(|(_, journal)| is_left(journal)).map(|(id, _)| id.clone()).collect();
            let resumes = is_starting && !left.is_empty() && !assessment.wedges.is_empty();
            let succeeded = if is_due || resumes {
                self.rescue(analysis, stop.clone()).await
            } else if !left.is_empty() || (is_starting && !analysis.view.marked.is_empty()) {
                finish(analysis, &left).await
            } else {
                is_starting = false;
                continue;
            };
            // What is known now is from before those writes.
            (wedged, calm, is_starting) = (Streak::default(), Streak::default(), false);
            if succeeded {
                (backoff, not_before) = (FIRST_BACKOFF, Instant::now() + BEAT * 4);
            } else {
                log(format_args!("not trying again for {}", humantime::format_duration(backoff)));
                (backoff, not_before) = ((backoff * 2).min(LAST_BACKOFF), Instant::now() + backoff);
            }
        }
    }

    fn assess(&self, analysis: Arc<Analysis>, previous: Option<&Situation>) -> Situation {
        let admission =
            analysis.view.input.objects.iter().filter(|object| object.id.group == ADMISSION_GROUP);
        let journals: Vec<_> = admission
            .filter_map(|object| Some((object.id.clone(), Journal::of(&object.body).ok()??)))
            .collect();
        let is_quiet = !analysis.is_wedged && journals.is_empty();
        let assessment =
            if is_quiet { Assessment::default() } else { Assessment::of(&analysis.view, Some(&self.limits)) };
        let is_beyond =
            |analysis: &Analysis, assessment: &Assessment| analysis.is_wedged && assessment.cuts.is_empty();
        if is_beyond(&analysis, &assessment)
            && !previous.is_some_and(|it| is_beyond(&it.analysis, &it.assessment))
        {
            let reasons: String = assessment.unsolved.iter().map(|reason| format!("; {reason}")).collect();
            log(format_args!("this wedge is beyond an unattended rescue, so run `unwedge rescue`{reasons}"));
        }
        Situation { analysis, assessment, journals }
    }

    /// Reads the cluster afresh, so that a watch that has fallen behind never causes a cut.
    async fn rescue(&self, analysis: &Analysis, stop: impl Future<Output = ()>) -> bool {
        let api = &analysis.api;
        let progress = |event: Event| {
            if event == Event::Freed {
                self.metrics.rescues.inc();
            }
            log(describe_event(&event));
        };
        let mode = Mode::Unattended(self.limits.clone());
        let rescue =
            Rescue { api, mode, timeout: self.timeout, folder: self.folder.clone(), progress: &progress };
        let outcome =
            async { rescue.run(&mut Mirror::follow(api, self.reading.clone()).await?, stop).await }.await;
        let about = outcome.as_ref().ok().and_then(|it| it.cuts.first()).map(|cut| cut.object.id.clone());
        let result = outcome.map_err(|error| error.to_string()).and_then(|outcome| {
            match (outcome.unrestored.first(), &outcome.ending) {
                (Some(error), _) => Err(format!("a cut is still in place: {error}")),
                (_, Ending::Failed(reason)) => Err(reason.clone()),
                (_, Ending::TimedOut) => Err("the time was up, and everything was put back".into()),
                (_, Ending::NotNeeded | Ending::Interrupted) => Ok(None),
                (_, Ending::Recovered | Ending::Unblocked) => Ok(Some(outcome)),
            }
        });
        let (kind, message) = match &result {
            Ok(None) => return true,
            Ok(Some(outcome)) => {
                let unchecked: Vec<String> = outcome.unchecked.iter().map(ObjectId::to_string).collect();
                let seconds = outcome.open_for.as_secs_f64();
                (
                    events::Kind::Rescued,
                    format!(
                        "rescued with a cut of {seconds:.1} s; perhaps admitted unchecked: [{}]",
                        unchecked.join(", ")
                    ),
                )
            }
            Err(reason) => {
                self.metrics.failures.inc();
                (events::Kind::RescueFailed, format!("the rescue failed: {reason}"))
            }
        };
        log(&message);
        if self.events {
            events::record(api, kind, about.as_ref(), &message);
        }
        result.is_ok()
    }
}

/// Puts back what an interrupted rescue has left.
async fn finish(analysis: &Analysis, left: &[ObjectId]) -> bool {
    let restoration = restore(&analysis.api, &Record::default(), Some(left), BEAT * 20).await;
    restoration
        .restored
        .iter()
        .for_each(|id| log(format_args!("restored {id:#}, which a rescue had left cut")));
    let kept = sweep_marks(&analysis.api, analysis.view.marked.clone()).await;
    restoration
        .failures
        .iter()
        .chain(kept.iter().map(|(_, error)| error))
        .for_each(|error| log(format_args!("warning: {error}")));
    restoration.failures.is_empty()
}
