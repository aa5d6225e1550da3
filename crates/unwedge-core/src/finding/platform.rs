//! `system-namespace`, where no platform is named: the verdict is unknown if it differs between the known ones.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::system::TYPICAL;
use super::{Finding, catalog, labels, some_of};
use crate::admission::{Admission, Outcome};
use crate::cluster::{Cluster, GateName, Input, Settings};
use crate::derive;
use crate::graph::{Block, Cause, CauseKind, Engine};
use crate::model::{ObjectId, Origin};
use crate::profile::{Capability, PlatformProfile};
use crate::scenario::{self, Scenario, Selection, Trials};
use crate::value::Text;
use crate::wording::{all_of, chain};
use crate::write::{PodStep, Write};

/// The scenarios in which a system pod has to be made again.
const RESTARTS: [Scenario; 3] = [Scenario::ColdStart, Scenario::Slow, Scenario::Drain];
const STEPS: [PodStep; 4] = [PodStep::Create, PodStep::Bind, PodStep::Token, PodStep::Status];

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
pub(super) fn is_undecided(cluster: &Cluster) -> bool {
    let settings = &cluster.settings;
    settings.platform.is_none()
        && !settings.is_platform_stated
        && cluster.observed.is_none()
        && cluster.providers(Capability::Network).is_empty()
}

/// Those of `scenarios` whose verdict may depend on the platform; none if that is decided.
pub(crate) fn scenarios_that_differ(
    cluster: &Cluster,
    scenarios: impl IntoIterator<Item = Scenario>,
) -> Vec<Scenario> {
    if !is_undecided(cluster) || cluster.gates().next().is_none() {
        return Vec::new();
    }
    scenarios.into_iter().filter(|it| RESTARTS.contains(it)).collect()
}

/// `input` on `platform`.
pub(crate) fn placed_on(input: &Input, platform: &Arc<PlatformProfile>) -> Input {
    Input {
        settings: Settings { platform: Some(platform.clone()), ..input.settings.clone() },
        ..input.clone()
    }
}

/// The blocks of `cause` that are in the way of a platform's own pods.
pub(crate) fn system_blocks<'a>(cluster: &'a Cluster, cause: &'a Cause) -> impl Iterator<Item = &'a Block> {
    cause
        .all_blocks()
        .filter(|block| block.write.pod_of().is_some_and(|id| cluster[id].object.origin == Origin::Platform))
}

/// `all` are the trials of `input` as it is. Each finding's `profiles` are the platforms that decide.
pub(crate) fn findings(
    input: &Input,
    cluster: &Cluster,
    all: &[Trials],
    selection: &Selection,
) -> Vec<Finding> {
    let named = scenarios_that_differ(cluster, all.iter().map(|it| it.scenario));
    if named.is_empty() {
        return Vec::new();
    }
    let mut platforms: Vec<_> =
        cluster.settings.profiles.platforms.iter().map(|it| (it, may_be(cluster, it))).collect();
    // The first platform gives the chain, and kubeadm's is the one that most readers know.
    platforms.sort_by_key(|(platform, is_likely)| (!is_likely, platform.name != TYPICAL));
    let (restarts, mut essential) = (Selection { named, lose: None }, None);
    let mut tallies: IndexMap<GateName, Tally> = IndexMap::new();
    for (platform, is_likely) in platforms {
        if (!is_likely && tallies.is_empty()) || !catches_pods_of(cluster, platform) {
            continue;
        }
        let essential =
            essential.get_or_insert_with(|| Input { previous: None, ..cluster.essential_part(input, &[]) });
        let engine = Engine::new(&placed_on(essential, platform));
        let there = &engine.cluster;
        for trials in scenario::try_each(&engine, &restarts) {
            for cause in trials.trials.iter().flat_map(|trial| &trial.causes) {
                let is_news = |block: &&Block| {
                    !deadlocks_anyway(cluster, all, trials.scenario, &there.name_of(block.gate))
                };
                for block in system_blocks(there, cause).filter(is_news) {
                    let first_gate = there.backend_of(block.gate).and_then(|it| there.gate_of(it));
                    let key = there.name_of(first_gate.unwrap_or(block.gate));
                    if is_likely {
                        let tally = tallies
                            .entry(key)
                            .or_insert_with(|| Tally::new(there, &platform.name, cause, block));
                        tally.add(
                            &platform.name,
                            there.name_of(block.gate),
                            trials.scenario,
                            cause,
                            selection,
                        );
                    } else if let Some(tally) = tallies.get_mut(&key).filter(|_| cause.is_certain) {
                        tally.elsewhere.insert(platform.name.clone());
                    }
                }
            }
        }
    }
    tallies.into_values().map(Tally::into_finding).collect()
}

/// Any cluster has `kube-system`. A platform that keeps its pods in namespaces of its own, as OpenShift does, counts
/// only if the input names one of those: nearly every webhook covers namespaces that its author has never heard of.
fn may_be(cluster: &Cluster, platform: &PlatformProfile) -> bool {
    let is_named = |namespace: &Text| {
        namespace != "kube-system"
            && (cluster.objects.contains_key(&ObjectId::namespace(namespace))
                || !cluster.workloads_in(namespace).is_empty())
    };
    platform.workloads.iter().any(|it| it.namespace == "kube-system")
        || platform.namespaces.keys().any(is_named)
}

/// Whether a gate that can refuse meets one of the platform's pods at all. That costs far less than a trial.
fn catches_pods_of(cluster: &Cluster, platform: &Arc<PlatformProfile>) -> bool {
    let settings = Settings { version: cluster.settings.version, ..Settings::default() };
    let bare = derive::cluster(&placed_on(&Input::new(Vec::new(), settings), platform));
    let writes = bare.workloads().flat_map(|(id, _)| STEPS.map(|step| Write::Pod(id, step)));
    writes.map(|write| write.request(&bare)).any(|request| {
        let admission = Admission::new(cluster, &request);
        cluster.gates().any(|gate| match cluster.webhook(gate) {
            Some(webhook) => {
                webhook.spec.fails_closed && !matches!(admission.outcome(gate), Outcome::Skipped(_))
            }
            None => !matches!(admission.outcome(gate), Outcome::Skipped(_) | Outcome::Called),
        })
    })
}

/// Whether `gate` keeps `scenario` from recovering on every platform, and so has its finding already.
fn deadlocks_anyway(cluster: &Cluster, all: &[Trials], scenario: Scenario, gate: &GateName) -> bool {
    let trials = all.iter().filter(|it| it.scenario == scenario).flat_map(|it| &it.trials);
    let certain = trials.flat_map(|trial| &trial.causes).filter(|cause| cause.is_certain);
    certain.flat_map(Cause::all_blocks).any(|block| cluster.name_of(block.gate) == *gate)
}

impl Tally {
    fn new(cluster: &Cluster, platform: &str, cause: &Cause, block: &Block) -> Self {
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

    fn add(
        &mut self,
        platform: &Text,
        gate: GateName,
        scenario: Scenario,
        cause: &Cause,
        selection: &Selection,
    ) {
        let platforms = if cause.is_certain { &mut self.deadlocks } else { &mut self.doubts };
        platforms.insert(platform.clone());
        let finding = &mut self.finding;
        finding.gates.insert(gate);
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
