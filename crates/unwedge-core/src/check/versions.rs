//! Tries a cold start on older servers, where nobody has said which version runs.

use crate::cluster::{Cluster, Input, Settings};
use crate::finding::scope::{Lack, OlderServer};
use crate::graph::Engine;
use crate::model::{KubeVersion, NAME_LABEL};
use crate::scenario::{self, Scenario, Selection, Trials, Verdict};

/// The last version with each lack, newest first.
const OLDER_SERVERS: [OlderServer; 2] = [
    OlderServer { version: KubeVersion(27), lack: Lack::MatchConditions },
    OlderServer { version: KubeVersion(20), lack: Lack::NameLabel },
];

/// `all` are the trials of `input` as it is.
pub(super) fn older_server(input: &Input, cluster: &Cluster, all: &[Trials]) -> Option<OlderServer> {
    let starts_cold =
        all.iter().any(|it| it.scenario == Scenario::ColdStart && it.verdict() != Verdict::Deadlock);
    if cluster.settings.version.is_some() || !starts_cold {
        return None;
    }
    let essential = cluster.essential_part(input, &[]);
    let deadlocks_on = |version| {
        let settings = Settings { version: Some(version), ..input.settings.clone() };
        let older = Engine::new(&Input { settings, previous: None, ..essential.clone() });
        scenario::try_each(&older, &Selection::only(Scenario::ColdStart))
            .any(|trials| trials.verdict() == Verdict::Deadlock)
    };
    OLDER_SERVERS
        .into_iter()
        .find(|server| would_notice(cluster, server.lack) && deadlocks_on(server.version))
}

/// Whether a webhook that fails closed relies on what is lacking.
fn would_notice(cluster: &Cluster, lack: Lack) -> bool {
    let mut closed =
        cluster.running_webhooks().map(|(_, webhook)| &webhook.spec).filter(|spec| spec.fails_closed);
    closed.any(|spec| match lack {
        Lack::MatchConditions => !spec.conditions.is_empty(),
        Lack::NameLabel => spec.namespace_selector.terms.iter().any(|term| term.key == NAME_LABEL),
    })
}
