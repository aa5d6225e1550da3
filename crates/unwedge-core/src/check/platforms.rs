//! Tries the restarts on each known platform, where none is named.

use std::sync::Arc;

use super::system::TYPICAL;
use crate::admission::{Admission, Outcome};
use crate::cluster::{Cluster, GateName, Input, Settings};
use crate::derive;
use crate::finding::Finding;
use crate::finding::platform::{Catch, Tallies, is_undecided};
use crate::graph::{Block, Cause, Engine};
use crate::model::Origin;
use crate::profile::PlatformProfile;
use crate::scenario::{self, Scenario, Selection, Trials};
use crate::value::Text;
use crate::write::{PodStep, Write};

/// The scenarios in which a system pod has to be made again.
const RESTARTS: [Scenario; 3] = [Scenario::ColdStart, Scenario::Slow, Scenario::Drain];
const STEPS: [PodStep; 4] = [PodStep::Create, PodStep::Bind, PodStep::Token, PodStep::Status];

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
    let mut tallies = Tallies::default();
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
                    let catch = Catch {
                        platform: &platform.name,
                        cluster: there,
                        scenario: trials.scenario,
                        cause,
                        block,
                    };
                    if is_likely {
                        tallies.add(&catch, selection);
                    } else {
                        tallies.add_elsewhere(&catch);
                    }
                }
            }
        }
    }
    tallies.into_findings()
}

/// Any cluster has `kube-system`. A platform that keeps its pods in namespaces of its own, as OpenShift does, counts
/// only if the input names one of those: nearly every webhook covers namespaces that its author has never heard of.
fn may_be(cluster: &Cluster, platform: &PlatformProfile) -> bool {
    let is_named = |namespace: &Text| namespace != "kube-system" && cluster.shows_namespace(namespace);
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
