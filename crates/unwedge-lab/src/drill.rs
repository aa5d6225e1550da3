//! One scenario from start to finish: the control, each loss in turn, the verdict.

use std::fmt;

use crate::error::Result;
use crate::{Binaries, Input, Lab, ObjectId, Options, Outcome, Progress, Report, Verdict};

/// What a drill takes away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scenario {
    /// Every node, pod and leader lease.
    ColdStart,
    /// The pods of one workload.
    PodLoss,
    /// An object that a backend needs to start, and then the backend's pods.
    LostObject,
    /// Nothing: the input is applied in order to an empty cluster.
    Install,
    /// As a cold start, and every object but the webhook configurations; then the input is applied.
    Reinstall,
    /// A backend's namespace.
    Uninstall,
    /// As a cold start, but calls to a dead backend hang.
    Slow,
}

impl Scenario {
    /// Every scenario that can be staged.
    pub const ALL: [Self; 7] = [
        Self::ColdStart,
        Self::PodLoss,
        Self::LostObject,
        Self::Install,
        Self::Reinstall,
        Self::Uninstall,
        Self::Slow,
    ];

    /// The name on the command line, such as `cold-start`.
    pub fn name(self) -> &'static str {
        match self {
            Self::ColdStart => "cold-start",
            Self::PodLoss => "pod-loss",
            Self::LostObject => "lost-object",
            Self::Install => "install",
            Self::Reinstall => "reinstall",
            Self::Uninstall => "uninstall",
            Self::Slow => "slow",
        }
    }

    /// The scenario of that name, if it can be staged.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scenario| scenario.name() == name)
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A scenario to stage on a control plane of its own.
#[derive(Clone)]
pub struct Drill {
    /// What to stage.
    pub scenario: Scenario,
    /// The workload, object or Namespace to take. Without it, each candidate is taken in turn.
    pub lose: Option<ObjectId>,
    /// Whether the cluster will be used afterwards: the drill then stops at the first deadlock.
    pub keep: bool,
    /// Receives live progress.
    pub progress: Option<Progress>,
}

impl Drill {
    /// A silent drill of every candidate.
    pub fn new(scenario: Scenario) -> Self {
        Self { scenario, lose: None, keep: false, progress: None }
    }

    /// Runs the drill. The cluster is returned as the last loss left it, and ends when it is dropped.
    pub async fn run(&self, binaries: &Binaries, input: &Input) -> Result<(Report, Lab)> {
        let services = input.objects.iter().filter(|object| object["kind"] == "Service").count();
        let options = Options {
            dead_backends_hang: self.scenario == Scenario::Slow,
            all_controllers: self.keep,
            small_service_range: services < 200,
            progress: self.progress.clone(),
        };
        let mut lab = Lab::start(binaries, options.clone()).await?;
        let outcomes = match self.scenario {
            Scenario::Install | Scenario::Reinstall => {
                lab.control(input, false).await?;
                let control = std::mem::replace(&mut lab, Lab::start(binaries, options).await?);
                lab.learn_from(&control);
                drop(control);
                match self.scenario {
                    Scenario::Install => lab.install(input).await?,
                    _ => lab.reinstall(input).await?,
                }
                vec![lab.settle().await?]
            }
            Scenario::ColdStart | Scenario::Slow => {
                lab.bring_up(input).await?;
                lab.cold_start().await?;
                vec![lab.settle().await?]
            }
            Scenario::PodLoss | Scenario::LostObject | Scenario::Uninstall => {
                lab.bring_up(input).await?;
                self.lose_each(&mut lab, input).await?
            }
        };
        let least = if lab.baseline.lacks_admission { Verdict::NotStaged } else { Verdict::Recovers };
        let verdict = outcomes.iter().map(|outcome| outcome.verdict).fold(least, Verdict::max);
        let not_staged = lab.baseline.not_staged.clone();
        Ok((Report { scenario: self.scenario, verdict, not_staged, outcomes }, lab))
    }

    async fn lose_each(&self, lab: &mut Lab, input: &Input) -> Result<Vec<Outcome>> {
        let candidates = match (&self.lose, self.scenario) {
            (Some(named), _) => [named.clone()].into(),
            (None, Scenario::LostObject) => lab.objects_to_lose(input),
            (None, Scenario::Uninstall) => lab.namespaces_to_lose(),
            (None, _) => lab.baseline.backends(),
        };
        let mut outcomes: Vec<Outcome> = Vec::new();
        for candidate in &candidates {
            match outcomes.last() {
                Some(last) if last.verdict == Verdict::Deadlock && self.keep => break,
                Some(_) => lab.heal(input).await?,
                None => {}
            }
            match self.scenario {
                Scenario::LostObject => lab.lose_object(candidate).await?,
                Scenario::Uninstall => lab.uninstall(&candidate.name).await?,
                _ => lab.lose_pods(candidate).await?,
            }
            outcomes.push(lab.settle().await?);
        }
        Ok(outcomes)
    }
}
