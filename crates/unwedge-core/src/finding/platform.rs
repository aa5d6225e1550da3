//! `system-namespace`, where no platform is named: the verdict is unknown if it differs between the known ones.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::{Finding, catalog, labels, some_of};
use crate::cluster::{Cluster, GateName};
use crate::graph::{Block, Cause, CauseKind};
use crate::profile::Capability;
use crate::scenario::{Scenario, Selection};
use crate::value::Text;
use crate::wording::{all_of, chain};

/// A gate in the way of a platform's own pod.
#[derive(Clone, Copy)]
pub(crate) struct Catch<'a> {
    pub platform: &'a Text,
    /// The cluster that the input would make on that platform.
    pub cluster: &'a Cluster,
    pub scenario: Scenario,
    pub cause: &'a Cause,
    pub block: &'a Block,
}

/// The catches on all platforms so far.
#[derive(Default)]
pub(crate) struct Tallies(IndexMap<GateName, Tally>);

/// What the gates of one backend, or one policy, do on each platform.
struct Tally {
    /// Points at the first write that is caught, with its chain.
    finding: Finding,
    deadlocks: IndexSet<Text>,
    doubts: IndexSet<Text>,
    /// Where it deadlocks only through namespaces that this cluster shows no sign of.
    elsewhere: IndexSet<Text>,
}

/// Whether the cluster gets its network from a platform, and nothing says from which.
pub(crate) fn is_undecided(cluster: &Cluster) -> bool {
    let settings = &cluster.settings;
    settings.platform.is_none()
        && !settings.is_platform_stated
        && cluster.observed.is_none()
        && cluster.providers(Capability::Network).is_empty()
}

impl Tallies {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Counts a catch on a platform that the cluster may run on.
    pub fn add(&mut self, catch: &Catch<'_>, selection: &Selection) {
        self.0.entry(catch.key()).or_insert_with(|| Tally::new(catch)).add(catch, selection);
    }

    /// Counts a catch on a platform that the cluster shows no sign of. That makes no finding of its own.
    pub fn add_elsewhere(&mut self, catch: &Catch<'_>) {
        if catch.cause.is_certain
            && let Some(tally) = self.0.get_mut(&catch.key())
        {
            tally.elsewhere.insert(catch.platform.clone());
        }
    }

    /// Each finding's `profiles` are the platforms that decide.
    pub fn into_findings(self) -> Vec<Finding> {
        self.0.into_values().map(Tally::into_finding).collect()
    }
}

impl Catch<'_> {
    /// The gates of one backend are counted together.
    fn key(&self) -> GateName {
        let first_gate = self.cluster.backend_of(self.block.gate).and_then(|it| self.cluster.gate_of(it));
        self.cluster.name_of(first_gate.unwrap_or(self.block.gate))
    }
}

impl Tally {
    fn new(catch: &Catch<'_>) -> Self {
        let Catch { platform, cluster, cause, block, .. } = *catch;
        let (gate, namespace) = (cluster.gate_name(block.gate), &block.request.namespace);
        let advice = format!(
            "name the platform with --platform, or `--platform none` for the input alone; `unwedge fix` exempts the \
             system pods of {namespace}"
        );
        let finding = Finding {
            webhook: cluster.webhook(block.gate).map(|webhook| webhook.spec.name.clone()),
            chain: chain(cluster, cause),
            is_cycle: cause.kind == CauseKind::Cycle,
            ..Finding::warning(catalog::SYSTEM_NAMESPACE, "").advise(advice)
        };
        let finding =
            labels::of_block(cluster, block, finding).note(format!("that is the chain on {platform}"));
        let finding =
            Finding { message: format!("{gate} catches the system pods of {namespace}"), ..finding };
        Self { finding, deadlocks: IndexSet::new(), doubts: IndexSet::new(), elsewhere: IndexSet::new() }
    }

    fn add(&mut self, catch: &Catch<'_>, selection: &Selection) {
        let Catch { platform, cluster, scenario, cause, block } = *catch;
        let platforms = if cause.is_certain { &mut self.deadlocks } else { &mut self.doubts };
        platforms.insert(platform.clone());
        let finding = &mut self.finding;
        finding.gates.insert(cluster.name_of(block.gate));
        finding.leaves_unknown |=
            selection.demands_answer(scenario) || (cause.is_certain && !selection.tolerates(scenario, cause));
        if !finding.scenarios.contains(&scenario) {
            finding.scenarios.push(scenario);
        }
    }

    fn into_finding(self) -> Finding {
        let Self { mut finding, deadlocks, mut doubts, elsewhere } = self;
        doubts.retain(|platform| !deadlocks.contains(platform));
        let sorted = |platforms: &IndexSet<Text>| all_of(platforms.iter().collect::<BTreeSet<_>>());
        let effect = match (deadlocks.is_empty(), doubts.is_empty()) {
            (false, true) => format!("deadlocks on {}", sorted(&deadlocks)),
            (false, false) => format!("deadlocks on {}, and may on {}", sorted(&deadlocks), sorted(&doubts)),
            (true, _) => format!("may deadlock on {}", sorted(&doubts)),
        };
        finding.message += &format!(", which {effect}, and no platform is named");
        if !elsewhere.is_empty() {
            let note = format!(
                "it also deadlocks on {}, through that platform's own namespaces",
                some_of(elsewhere)
            );
            finding.notes.push(note);
        }
        if finding.gates.len() > 1 {
            finding.notes.push(format!("also in the way: {}", some_of(finding.gates.iter().skip(1))));
        }
        finding.scenarios.sort();
        Finding { profiles: deadlocks.into_iter().chain(doubts).collect(), ..finding }
    }
}
