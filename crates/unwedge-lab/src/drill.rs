//! One scenario from start to finish: the control, each loss in turn, the verdict.

use std::collections::BTreeSet;
use std::fmt;

use crate::error::{Error, Result};
use crate::stage::Baseline;
use crate::{Binaries, Input, Lab, ObjectId, Options, Outcome, Progress, Race, Report, Verdict};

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
    /// A namespace, and its pods first.
    Uninstall,
    /// As a cold start, but calls to a dead backend hang.
    Slow,
    /// One node, which holds every pod that may share it: it is cordoned, and its pods are evicted.
    Drain,
    /// Nothing: the input replaces its previous version.
    Upgrade,
}

impl Scenario {
    /// Every scenario that can be staged.
    pub const ALL: [Self; 9] = [
        Self::ColdStart,
        Self::PodLoss,
        Self::LostObject,
        Self::Install,
        Self::Reinstall,
        Self::Uninstall,
        Self::Slow,
        Self::Drain,
        Self::Upgrade,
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
            Self::Drain => "drain",
            Self::Upgrade => "upgrade",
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
    /// The workload, object, Namespace or Node to take. Without it, each candidate is taken in turn.
    pub lose: Option<ObjectId>,
    /// Whether the cluster will be used afterwards: the drill then stops at the first deadlock,
    /// and leaves what is lost or refused for a person to apply.
    pub keep: bool,
    /// Whether the input is known to come up whole, so that an install or an upgrade needs no control.
    pub trusts_input: bool,
    /// Receives live progress.
    pub progress: Option<Progress>,
}

impl Drill {
    /// A silent drill of every candidate.
    pub fn new(scenario: Scenario) -> Self {
        Self { scenario, lose: None, keep: false, trusts_input: false, progress: None }
    }

    /// Runs the drill. The cluster is returned as the last loss left it, and ends when it is dropped.
    pub async fn run(&self, binaries: &Binaries, input: &Input) -> Result<(Report, Lab)> {
        let (mut lab, outcomes) = match self.scenario {
            Scenario::Install | Scenario::Reinstall => self.install(binaries, input).await?,
            Scenario::Upgrade => self.upgrade_both_ways(binaries, input).await?,
            Scenario::Drain => self.drain_each(binaries, input).await?,
            _ => self.take_away(binaries, input).await?,
        };
        if self.keep {
            lab.stop_reapplying();
        }
        let least = if lab.baseline.proves_no_recovery { Verdict::NotStaged } else { Verdict::Recovers };
        let verdict = outcomes.iter().map(|outcome| outcome.verdict).fold(least, Verdict::max);
        let mut not_staged = lab.baseline.not_staged.clone();
        for gap in outcomes.iter().flat_map(|outcome| &outcome.gaps) {
            if !not_staged.iter().any(|known| known.what == gap.what) {
                not_staged.push(gap.clone());
            }
        }
        Ok((Report { scenario: self.scenario, verdict, not_staged, outcomes }, lab))
    }

    async fn start(&self, binaries: &Binaries, input: &Input) -> Result<Lab> {
        Lab::start(binaries, self.options(input)).await
    }

    fn options(&self, input: &Input) -> Options {
        let services =
            input.versions().flat_map(|it| &it.objects).filter(|object| object["kind"] == "Service").count();
        Options {
            dead_backends_hang: self.scenario == Scenario::Slow,
            // The pods of what an installer deletes are left to the garbage collector.
            all_controllers: self.keep || self.scenario == Scenario::Upgrade || input.release.is_some(),
            small_service_range: services < 200,
            crowded_node: None,
            progress: self.progress.clone(),
        }
    }

    /// What comes up of `input` on a control plane of its own, with no admission configured.
    async fn control(&self, binaries: &Binaries, input: &Input, provide: bool) -> Result<Baseline> {
        if self.trusts_input {
            return Ok(Baseline::presumed(input));
        }
        let mut lab = self.start(binaries, input).await?;
        lab.control(input, provide).await?;
        if !lab.awaiting_mutation(input).is_empty() {
            lab.switch_admission_on(input).await?;
        }
        Ok(lab.baseline.clone())
    }

    async fn take_away(&self, binaries: &Binaries, input: &Input) -> Result<(Lab, Vec<Outcome>)> {
        let mut lab = self.start(binaries, input).await?;
        let outcomes = match self.scenario {
            Scenario::ColdStart | Scenario::Slow => {
                lab.bring_up(input).await?;
                lab.cold_start().await?;
                vec![lab.settle_with_engines_first(input, BTreeSet::new()).await?]
            }
            _ => {
                lab.bring_up(input).await?;
                self.lose_each(&mut lab, input).await?
            }
        };
        Ok((lab, outcomes))
    }

    /// Drains the named node, or one of each kind that can hold a backend's pod, until a drain deadlocks.
    /// Each gets a control plane of its own.
    async fn drain_each(&self, binaries: &Binaries, input: &Input) -> Result<(Lab, Vec<Outcome>)> {
        let nodes = match &self.lose {
            None => input.fleet.one_of_each_kind(),
            Some(named) if input.fleet.nodes.iter().any(|node| node.name == named.name) => {
                vec![named.name.as_str()]
            }
            Some(named) => {
                return Err(Error::CannotLose {
                    object: named.clone(),
                    reason: "the input has no such node",
                });
            }
        };
        let (mut outcomes, mut last_lab) = (Vec::new(), None);
        for (index, &node) in nodes.iter().enumerate() {
            // A cluster that is kept has to be a drained one, even if the next node is left out.
            last_lab = last_lab.filter(|_| self.keep);
            let options = Options { crowded_node: Some(node.into()), ..self.options(input) };
            let mut lab = Lab::start(binaries, options).await?;
            lab.crowd(input).await?;
            let is_last_chance = index + 1 == nodes.len() && outcomes.is_empty();
            if lab.has_backends_only_elsewhere(node) && !is_last_chance {
                last_lab.get_or_insert(lab);
                continue;
            }
            lab.drain(input, node).await?;
            let outcome = lab.settle().await?;
            let is_deadlock = outcome.verdict == Verdict::Deadlock;
            outcomes.push(outcome);
            last_lab = Some(lab);
            if is_deadlock {
                break;
            }
        }
        Ok((last_lab.expect("a fleet has at least one node"), outcomes))
    }

    async fn install(&self, binaries: &Binaries, input: &Input) -> Result<(Lab, Vec<Outcome>)> {
        let expected = self.control(binaries, input, false).await?;
        let mut lab = self.start(binaries, input).await?;
        lab.expect(&expected);
        match self.scenario {
            Scenario::Install => lab.install(input).await?,
            _ => lab.reinstall(input).await?,
        }
        let awaited_on_the_way = input.steps().into_iter().rev().skip(1).flat_map(|step| step.awaits);
        let outcome = lab.settle_with_engines_first(input, awaited_on_the_way.collect()).await?;
        Ok((lab, vec![outcome]))
    }

    /// Stages each order of the race on a control plane of its own, unless the first one deadlocks.
    async fn upgrade_both_ways(&self, binaries: &Binaries, input: &Input) -> Result<(Lab, Vec<Outcome>)> {
        let previous = input.previous.as_deref().ok_or(Error::NoPreviousVersion)?;
        let expected = self.control(binaries, input, true).await?;
        let expected_before = match previous.release {
            Some(_) => self.control(binaries, previous, true).await?,
            None => Baseline::default(),
        };
        let stage = async |race| -> Result<_> {
            let mut lab = self.start(binaries, input).await?;
            lab.upgrade(previous, input, [&expected_before, &expected], race).await?;
            let outcome = lab.settle().await?;
            Ok((lab, outcome))
        };
        let (lab, late) = stage(Race::Late).await?;
        // With a single write, the last object is also the first.
        let writes: usize = input.steps().iter().map(|step| step.operations.len()).sum();
        if late.verdict == Verdict::Deadlock || (writes <= 1 && input.release.is_none()) {
            return Ok((lab, vec![late]));
        }
        drop(lab);
        let (lab, early) = stage(Race::Early).await?;
        Ok((lab, vec![late, early]))
    }

    async fn lose_each(&self, lab: &mut Lab, input: &Input) -> Result<Vec<Outcome>> {
        let candidates: Vec<ObjectId> = match (&self.lose, self.scenario) {
            (Some(named), _) => [named.clone()].into(),
            (None, Scenario::LostObject) => Vec::from_iter(lab.objects_to_lose(input)),
            (None, Scenario::Uninstall) => lab.namespaces_to_lose(input),
            (None, _) => Vec::from_iter(lab.baseline.backends()),
        };
        let stops_at_deadlock = self.keep || self.scenario == Scenario::Uninstall;
        let mut outcomes: Vec<Outcome> = Vec::new();
        for candidate in &candidates {
            match outcomes.last() {
                Some(last) if last.verdict == Verdict::Deadlock && stops_at_deadlock => break,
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
