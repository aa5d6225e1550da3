//! `unknown-version`: nothing says which release of a program runs, and its releases differ in verdict.

use super::{Finding, catalog, some_of};
use crate::cluster::{Cluster, Input, Workload};
use crate::graph::Engine;
use crate::profile::{Program, version_text};
use crate::scenario::{self, Scenario, Selection, Trials, Verdict};
use crate::value::Path;

/// What comes of each release that one program could be.
pub(super) struct Spread<'a> {
    workload: &'a Workload,
    program: &'a Program,
    outcomes: Vec<Outcome>,
}

struct Outcome {
    version: i64,
    /// The scenarios that do not end well, and whether that fails a run.
    failed: Vec<(Scenario, Verdict, bool)>,
}

/// Tries every possible release of each program. A server already shows what its programs registered.
pub(super) fn spreads<'a>(input: &Input, cluster: &'a Cluster, selection: &Selection) -> Vec<Spread<'a>> {
    let workloads = cluster.workloads().map(|(_, it)| it).filter(|it| !cluster.shows_webhooks_of(it));
    let programs = workloads.flat_map(|workload| workload.programs.iter().map(move |it| (workload, it)));
    let spread = |(workload, program): (&'a Workload, &'a Program)| {
        let outcome = |version: &i64| {
            let engine = Engine::new(&assuming(input, workload, *version));
            let failed = scenario::try_each(&engine, selection).filter(|it| it.verdict() >= Verdict::Unknown);
            let failed = failed.map(|it| (it.scenario, it.verdict(), fails_a_run(&it, selection)));
            Outcome { version: *version, failed: failed.collect() }
        };
        Spread { workload, program, outcomes: program.possible_versions.iter().map(outcome).collect() }
    };
    programs.filter(|(_, program)| program.possible_versions.len() > 1).map(spread).collect()
}

fn fails_a_run(trials: &Trials, selection: &Selection) -> bool {
    let is_error =
        |it: &scenario::Trial| it.verdict() == Verdict::Deadlock && !selection.tolerates_all_of(it);
    selection.demands_answer(trials.scenario) || trials.trials.iter().any(is_error)
}

fn assuming(input: &Input, workload: &Workload, version: i64) -> Input {
    let mut input = input.clone();
    input.settings.profiles.assume(&workload.object.id, version);
    input
}

/// `input` with a release under which less goes wrong, if there is one: an error must hold for them all.
pub(super) fn more_hopeful(input: &Input, spreads: &[Spread<'_>]) -> Option<Input> {
    spreads.iter().find_map(|spread| {
        let (best, taken) = (spread.outcomes.iter().min_by_key(|it| it.weight())?, spread.taken()?);
        (best.weight() < taken.weight()).then(|| assuming(input, spread.workload, best.version))
    })
}

pub(super) fn findings(spreads: &[Spread<'_>]) -> Vec<Finding> {
    spreads.iter().filter_map(Spread::finding).collect()
}

impl Outcome {
    fn weight(&self) -> usize {
        self.failed.iter().map(|(_, verdict, _)| *verdict as usize).sum()
    }

    fn is_as_bad(&self, scenario: Scenario, verdict: Verdict) -> bool {
        self.failed.iter().any(|(own, own_verdict, _)| *own == scenario && *own_verdict >= verdict)
    }
}

impl Spread<'_> {
    fn taken(&self) -> Option<&Outcome> {
        self.outcomes.iter().find(|outcome| outcome.version == self.program.version)
    }

    fn finding(&self) -> Option<Finding> {
        let (taken, name) = (self.taken()?, &self.program.profile.name);
        let message = format!(
            "nothing says which version of {name} runs in {:#}, and the verdict depends on it",
            self.workload.object.id
        );
        let image = Path::of("spec.containers").index(self.program.container).key("image");
        let mut finding = Finding::warning(catalog::UNKNOWN_VERSION, message)
            .at(self.workload.site(&image), "names no release")
            .advise(
                "write the tag before the digest, label the pod app.kubernetes.io/version, or give the version \
                 under `images` in unwedge.yaml",
            );
        for outcome in &self.outcomes {
            let worse: Vec<_> = outcome.failed.iter().filter(|it| !taken.is_as_bad(it.0, it.1)).collect();
            if !worse.is_empty() {
                let (version, scenarios) =
                    (version_text(outcome.version), some_of(worse.iter().map(|it| it.0)));
                finding.notes.push(format!("a release like {version} does not recover in {scenarios}"));
            }
            for (scenario, _, fails_a_run) in worse {
                finding.leaves_unknown |= fails_a_run;
                finding.scenarios.extend((!finding.scenarios.contains(scenario)).then_some(*scenario));
            }
        }
        finding.profiles.push(name.clone());
        let rest = format!("the rest of this report is about a release like {}", version_text(taken.version));
        (!finding.scenarios.is_empty()).then(|| finding.note(rest))
    }
}
