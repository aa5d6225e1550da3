//! Tries each release that a program could be, where nothing says which one runs.

use crate::cluster::{Cluster, Input, Workload};
use crate::finding::release::{Outcome, Spread};
use crate::graph::Engine;
use crate::profile::Program;
use crate::scenario::{self, Selection, Trials, Verdict};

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
        let (best, taken) = (spread.outcomes.iter().min_by_key(|it| weight(it))?, spread.taken()?);
        (weight(best) < weight(taken)).then(|| assuming(input, spread.workload, best.version))
    })
}

fn weight(outcome: &Outcome) -> usize {
    outcome.failed.iter().map(|(_, verdict, _)| *verdict as usize).sum()
}
