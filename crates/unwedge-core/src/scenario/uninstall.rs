//! A backend's namespace is deleted, pods first. It recovers if the namespace finishes terminating.

use indexmap::{IndexMap, IndexSet};

use super::outage::is_deletion_refused;
use super::{Scenario, Trial};
use crate::cluster::BackendId;
use crate::event::Event;
use crate::graph::Engine;
use crate::model::ObjectId;
use crate::needs::Fact;
use crate::state::State;
use crate::value::Text;

/// The API server refuses to delete these:
/// <https://kubernetes.io/docs/reference/access-authn-authz/admission-controllers/#namespacelifecycle>
const IMMORTAL: [&str; 3] = ["default", "kube-system", "kube-public"];

pub(super) fn uninstall(engine: &Engine) -> Vec<Trial> {
    let cluster = &engine.cluster;
    let mut backends: IndexMap<&Text, Vec<BackendId>> = IndexMap::new();
    for (id, backend) in cluster.backends() {
        backends.entry(&backend.service.namespace).or_default().push(id);
    }
    let homes: IndexSet<&Text> = cluster
        .backends()
        .filter(|(_, it)| it.absence.is_none())
        .map(|(_, it)| &it.service.namespace)
        .collect();
    let trial = |name: &Text| {
        let namespace = Some(ObjectId::namespace(name)).filter(|it| !is_deletion_refused(engine, it))?;
        let gone = backends[name].iter().copied().map(Event::HoldDownBackend);
        let state = State::healthy();
        // Each need is a target of its own, so that a chain opens with the write that is refused.
        let targets = engine.needs(&state).of(&Fact::Finalized(name.clone())).facts;
        let events = gone.chain([Event::Await(Default::default(), targets)]);
        Some(Trial::new(Scenario::Uninstall, Some(namespace), engine.play(state, events)))
    };
    homes.into_iter().filter(|name| !IMMORTAL.contains(&name.as_str())).filter_map(trial).collect()
}
