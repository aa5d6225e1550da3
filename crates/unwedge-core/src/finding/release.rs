//! `unknown-version`: nothing says which release of a program runs, and its releases differ in verdict.

use super::{Finding, catalog, some_of};
use crate::cluster::Workload;
use crate::profile::{Program, version_text};
use crate::scenario::{Scenario, Verdict};
use crate::value::Path;

/// What comes of each release that one program could be.
pub(crate) struct Spread<'a> {
    pub workload: &'a Workload,
    pub program: &'a Program,
    pub outcomes: Vec<Outcome>,
}

pub(crate) struct Outcome {
    pub version: i64,
    /// The scenarios that do not end well, and whether that fails a run.
    pub failed: Vec<(Scenario, Verdict, bool)>,
}

pub(crate) fn findings(spreads: &[Spread<'_>]) -> Vec<Finding> {
    spreads.iter().filter_map(Spread::finding).collect()
}

impl Outcome {
    fn is_as_bad(&self, scenario: Scenario, verdict: Verdict) -> bool {
        self.failed.iter().any(|(own, own_verdict, _)| *own == scenario && *own_verdict >= verdict)
    }
}

impl Spread<'_> {
    /// The outcome of the release that the rest of the report is about.
    pub fn taken(&self) -> Option<&Outcome> {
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
