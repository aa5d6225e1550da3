//! A namespace is deleted, pods first. It recovers if the namespace finishes terminating.

use indexmap::{IndexMap, IndexSet};

use super::outage::is_deletion_refused;
use super::{Scenario, Trial};
use crate::cluster::{BackendId, Cluster, Gate};
use crate::event::Event;
use crate::graph::Engine;
use crate::model::{ObjectId, Operation, Origin, Rule};
use crate::needs::Fact;
use crate::state::State;
use crate::value::Text;

/// The API server refuses to delete these:
/// <https://kubernetes.io/docs/reference/access-authn-authz/admission-controllers/#namespacelifecycle>
pub(super) const IMMORTAL: [&str; 3] = ["default", "kube-system", "kube-public"];

pub(super) fn uninstall(engine: &Engine, lose: Option<&ObjectId>) -> Vec<Trial> {
    let cluster = &engine.cluster;
    let mut backends: IndexMap<&Text, Vec<BackendId>> = IndexMap::new();
    for (id, backend) in cluster.backends().filter(|(_, it)| it.absence.is_none()) {
        backends.entry(&backend.service.namespace).or_default().push(id);
    }
    let trial = |name: &Text| {
        let namespace = Some(ObjectId::namespace(name)).filter(|it| !is_deletion_refused(engine, it))?;
        let gone = backends.get(name).into_iter().flatten().copied().map(Event::HoldDownBackend);
        let state = State::healthy();
        // Each need is a target of its own, so that a chain opens with the write that is refused.
        let targets = engine.needs(&state).of(&Fact::Finalized(name.clone())).facts;
        let events = gone.chain([Event::Await(Default::default(), targets)]);
        Some(Trial::new(Scenario::Uninstall, Some(namespace), engine.play(state, events)))
    };
    let names: IndexSet<&Text> = match lose {
        Some(namespace) => [&namespace.name].into(),
        None => backends.keys().copied().chain(others_that_could_stick(cluster)).collect(),
    };
    names.into_iter().filter(|name| !IMMORTAL.contains(&name.as_str())).filter_map(trial).collect()
}

/// A namespace with no backend in it needs a finalizer to stick, or a gate that refuses with every backend up.
fn others_that_could_stick(cluster: &Cluster) -> Vec<&Text> {
    if cluster.gates().any(|gate| could_stop_any_namespace(cluster, gate)) {
        let written = cluster.objects.values().filter(|it| it.origin != Origin::Platform);
        return written.filter_map(|it| it.id.home()).collect();
    }
    cluster.finalizers.iter().filter_map(|it| it.site.object.home()).collect()
}

fn could_stop_any_namespace(cluster: &Cluster, gate: Gate) -> bool {
    let is_on_the_way = |rules: &[Rule]| {
        let mut operations = rules.iter().flat_map(|rule| &rule.operations);
        operations.any(|it| matches!(it, Operation::Delete | Operation::Update | Operation::Any))
    };
    let is_unserved = cluster.backend_of(gate).is_some_and(|id| cluster.is_unserved(id));
    match gate {
        Gate::Policy(id) => is_on_the_way(&cluster[id].policy.constraints.rules),
        // A rule about any kind of object may deny its deletion.
        Gate::Rule(_) => true,
        Gate::Webhook(id) => {
            let spec = &cluster[id].spec;
            spec.fails_closed && is_on_the_way(&spec.rules) && (is_unserved || !spec.conditions.is_empty())
        }
        Gate::ApiService(_) | Gate::Conversion(_) => is_unserved,
    }
}
