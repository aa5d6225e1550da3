//! Runs unattended rescues, and finishes those that others left behind.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use unwedge_cluster::journal::Record;
use unwedge_cluster::rescue::{Ending, Event, Limits, Mode, Outcome, Rescue, restore, sweep_marks};
use unwedge_cluster::{Api, Error, Mirror, Reading};
use unwedge_core::model::ObjectId;

use super::events::{self, Kind};
use super::log;
use super::metrics::Metrics;
use super::schedule::{Action, Schedule, Situation};
use super::watcher::{Analysis, Latest};
use crate::commands::rescue::describe_event;

const BEAT: Duration = Duration::from_millis(250);
/// Long enough for conflicts with another guard that does the same.
const FINISH_PATIENCE: Duration = Duration::from_secs(5);

pub struct Rescuer {
    pub limits: Limits,
    pub after: Duration,
    pub timeout: Duration,
    pub folder: PathBuf,
    pub reading: Reading,
    pub metrics: Arc<Metrics>,
    pub events: bool,
}

impl Rescuer {
    /// Runs until `stop`, which a rescue under way answers by putting everything back.
    pub async fn run(self, mut latest: Latest, stop: impl Future<Output = ()>) {
        let mut stop = pin!(stop.shared());
        let mut schedule = Schedule::new(self.after);
        let mut situation = None;
        while tokio::time::timeout(BEAT, &mut stop).await.is_err() {
            if latest.has_changed().unwrap_or_default() {
                let analysis = latest.borrow_and_update().clone();
                situation = analysis.map(|analysis| self.assess(analysis, situation.as_ref()));
            }
            let (Some(action), Some(Situation { analysis, .. })) =
                (schedule.due(situation.as_ref()), &situation)
            else {
                continue;
            };
            let succeeded = match &action {
                Action::Rescue => {
                    self.announce(&analysis.api, self.rescue(&analysis.api, stop.clone()).await)
                }
                Action::Finish(left) => finish(analysis, left).await,
            };
            if let Some(pause) = schedule.done(&action, succeeded) {
                log(format_args!("not trying again for {}", humantime::format_duration(pause)));
            }
        }
    }

    fn assess(&self, analysis: Arc<Analysis>, previous: Option<&Situation>) -> Situation {
        let situation = Situation::of(analysis, &self.limits);
        if situation.is_beyond_limits() && !previous.is_some_and(Situation::is_beyond_limits) {
            let reasons: String =
                situation.assessment.unsolved.iter().map(|reason| format!("; {reason}")).collect();
            log(format_args!("this wedge is beyond an unattended rescue, so run `unwedge rescue`{reasons}"));
        }
        situation
    }

    /// Reads the cluster afresh, so that a watch that has fallen behind never causes a cut.
    async fn rescue(&self, api: &Api, stop: impl Future<Output = ()>) -> Result<Outcome, Error> {
        let progress = |event: Event| {
            if event == Event::Freed {
                self.metrics.rescues.inc();
            }
            log(describe_event(&event));
        };
        let rescue = Rescue {
            api,
            mode: Mode::Unattended(self.limits.clone()),
            timeout: self.timeout,
            folder: self.folder.clone(),
            progress: &progress,
        };
        rescue.run(&mut Mirror::follow(api, self.reading.clone()).await?, stop).await
    }

    /// Tells of a rescue's end, and says whether it went well.
    fn announce(&self, api: &Api, outcome: Result<Outcome, Error>) -> bool {
        let about = outcome.as_ref().ok().and_then(|it| it.cuts.first()).map(|cut| cut.object.id.clone());
        let summary = outcome.map_err(|error| error.to_string()).and_then(summary);
        let (kind, message) = match &summary {
            Ok(None) => return true,
            Ok(Some(message)) => (Kind::Rescued, message.clone()),
            Err(reason) => {
                self.metrics.failures.inc();
                (Kind::RescueFailed, format!("the rescue failed: {reason}"))
            }
        };
        log(&message);
        if self.events {
            events::record(api, kind, about.as_ref(), &message);
        }
        summary.is_ok()
    }
}

/// What a rescue did, if anything, or why it failed.
fn summary(outcome: Outcome) -> Result<Option<String>, String> {
    if let Some(error) = outcome.unrestored.first() {
        return Err(format!("a cut is still in place: {error}"));
    }
    match outcome.ending {
        Ending::Failed(reason) => Err(reason),
        Ending::TimedOut => Err("the time was up, and everything was put back".into()),
        Ending::NotNeeded | Ending::Interrupted => Ok(None),
        Ending::Recovered | Ending::Unblocked => {
            let seconds = outcome.open_for.as_secs_f64();
            let unchecked = outcome.unchecked.iter().map(ObjectId::to_string).collect::<Vec<_>>().join(", ");
            Ok(Some(format!(
                "rescued with a cut of {seconds:.1} s; perhaps admitted unchecked: [{unchecked}]"
            )))
        }
    }
}

/// Puts back what an interrupted rescue has left, and says whether every cut is undone.
async fn finish(analysis: &Analysis, left: &[ObjectId]) -> bool {
    let restoration = restore(&analysis.api, &Record::default(), Some(left), FINISH_PATIENCE).await;
    for id in &restoration.restored {
        log(format_args!("restored {id:#}, which a rescue had left cut"));
    }
    let kept = sweep_marks(&analysis.api, analysis.view.marked.clone()).await;
    for error in restoration.failures.iter().chain(kept.iter().map(|(_, error)| error)) {
        log(format_args!("warning: {error}"));
    }
    restoration.failures.is_empty()
}
