//! Like workloads share a node, or the graph would grow with workloads times webhooks.
//!
//! Nothing depends on a workload that is not essential. Two of those fare alike if their edges lead to the same
//! facts of others, and if every gate that could stop them treats them alike. Both are read off `needs`.

use std::cell::{LazyCell, OnceCell, RefCell};
use std::hash::{Hash, Hasher};
use std::mem::{Discriminant, discriminant};
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet, FxHasher};

use super::{Engine, Fallout, Reading};
use crate::admission::{Admission, Outcome, Skip};
use crate::cluster::{BackendId, Gate, PodState, WorkloadId};
use crate::model::{Controller, ObjectId};
use crate::needs::{Fact, Needs, Rule};
use crate::state::State;
use crate::write::{PodStep, Write, outcome_in};

type Gates = Rc<[Gate]>;

/// What does not depend on the state.
#[derive(Debug, Default)]
pub(super) struct Memory {
    /// By the shape of a pod: the gates that may refuse a write although the input's backends are up.
    suspects: RefCell<FxHashMap<(u64, PodStep), Gates>>,
    bystanders: OnceCell<Vec<WorkloadId>>,
}

/// One thing that sets a workload apart.
#[derive(PartialEq, Eq, Hash)]
enum Trait {
    Needs(Fact),
    /// A gate does not skip one of its writes: how, and whether it may refuse it.
    Meets(PodStep, Gate, Discriminant<Outcome>, bool),
}

/// Sorts facts about workloads into groups that hold or fail together.
struct Grouping<'a> {
    engine: &'a Engine,
    needs: Needs<'a>,
    /// The backends that cannot be counted on.
    unsure: FxHashSet<BackendId>,
    /// Whether those are known to stay down, so that nothing matters after the first call to one.
    stay_down: bool,
    /// The gates with a rule for a step: whether there are any, and those that call an unsure backend.
    by_step: FxHashMap<(Controller, PodStep), (bool, Gates)>,
    /// The shape of the pod that was looked at last.
    shape: Option<(WorkloadId, u64)>,
}

impl Engine {
    /// Workloads that stand for all those that are not essential, in every way that admission may refuse a pod
    /// while the input's backends are up.
    pub fn bystanders(&self) -> &[WorkloadId] {
        self.sharing.bystanders.get_or_init(|| self.bystanders_among(|_| true))
    }

    /// The same for some of them.
    pub fn bystanders_among(&self, is_chosen: impl Fn(WorkloadId) -> bool) -> Vec<WorkloadId> {
        let state = State::healthy();
        // Too little is known of a sketch to say that admission refuses it.
        let others = self
            .cluster
            .workloads()
            .filter(|(_, it)| !it.is_essential && it.is_kept_running() && !it.object.is_sketch());
        let chosen = others.map(|(id, _)| id).filter(|id| is_chosen(*id));
        let groups = Grouping::new(self, &state).groups(chosen.map(Fact::PodAdmitted));
        let refusable = groups.into_iter().filter(|((_, traits), _)| !traits.is_empty());
        refusable.filter_map(|(_, facts)| facts[0].workload()).collect()
    }

    /// `facts`, with one standing for each group of like ones. `awaited` are targets themselves.
    pub fn shared(&self, state: &State, facts: Vec<Fact>, awaited: &FxHashSet<BackendId>) -> Vec<Fact> {
        if facts
            .iter()
            .filter_map(Fact::workload)
            .filter(|id| !self.cluster[*id].is_essential)
            .nth(1)
            .is_none()
        {
            return facts;
        }
        let is_unsure = |id: &BackendId| {
            !awaited.contains(id) && !self.holds_now(state, &Fact::Serves(*id), Reading::Worst)
        };
        let grouping = Grouping {
            unsure: self.cluster.backends.indices().filter(is_unsure).collect(),
            ..Grouping::new(self, state)
        };
        grouping.groups(facts).into_values().map(|mut facts| facts.swap_remove(0)).collect()
    }

    /// One of each group of `objects` that admission treats alike.
    pub fn shared_objects(&self, state: &State, objects: &[ObjectId]) -> Vec<ObjectId> {
        let (needs, mut seen) = (self.needs(state), FxHashSet::default());
        let traits = |id: &ObjectId| -> Vec<Trait> {
            let of_need = |need: Fact| match &need {
                Fact::Admitted(write) => {
                    let matches = self.outcomes.of(&self.cluster, write);
                    matches
                        .iter()
                        .map(|(gate, outcome)| Trait::meets(PodStep::Create, *gate, outcome))
                        .collect()
                }
                _ => vec![Trait::Needs(need)],
            };
            needs.of(&needs.applied(id)).facts.into_iter().flat_map(of_need).collect()
        };
        objects.iter().filter(|id| seen.insert(traits(id))).cloned().collect()
    }

    /// The workloads that would get no new pod started, given what stays down.
    pub fn stuck(&self, fallout: &Fallout) -> Vec<WorkloadId> {
        let is_down = |id| fallout.is_down(id);
        fallout.state.as_ref().map(|state| self.without_new_pod(state, &is_down)).unwrap_or_default()
    }

    /// The workloads that would get no new pod started in `state`, where these backends stay down.
    pub fn without_new_pod(&self, state: &State, is_down: &dyn Fn(BackendId) -> bool) -> Vec<WorkloadId> {
        let unsure = self.cluster.backends.indices().filter(|id| is_down(*id)).collect();
        let kept = self.cluster.workloads().filter(|(_, workload)| workload.is_kept_running());
        let grouping = Grouping { unsure, stay_down: true, ..Grouping::new(self, state) };
        let groups = grouping.groups(kept.map(|(id, _)| Fact::NewPod(id, PodState::Started)));
        let firsts = groups.values().map(|facts| facts[0].clone()).collect();
        let failing: FxHashSet<Fact> = self.failing(state, firsts).into_iter().collect();
        let stuck = groups.values().filter(|facts| failing.contains(&facts[0])).flatten();
        let mut stuck: Vec<WorkloadId> = stuck.filter_map(Fact::workload).collect();
        stuck.sort_unstable();
        stuck
    }
}

impl Trait {
    fn meets(step: PodStep, gate: Gate, outcome: &Outcome) -> Self {
        Self::Meets(
            step,
            gate,
            discriminant(outcome),
            matches!(outcome, Outcome::Unknown { may_reject: true, .. }),
        )
    }
}

type Groups = IndexMap<(Discriminant<Fact>, Vec<Trait>), Vec<Fact>, FxBuildHasher>;

impl<'a> Grouping<'a> {
    fn new(engine: &'a Engine, state: &'a State) -> Self {
        let (unsure, by_step) = Default::default();
        Self { engine, needs: engine.needs(state), unsure, stay_down: false, by_step, shape: None }
    }

    fn groups(mut self, facts: impl IntoIterator<Item = Fact>) -> Groups {
        let mut groups = Groups::default();
        for fact in facts {
            let mut traits = Vec::new();
            match fact.workload().filter(|id| !self.needs.cluster[*id].is_essential) {
                Some(own) => self.add_traits(own, &fact, &mut traits),
                None => traits.push(Trait::Needs(fact.clone())),
            }
            groups.entry((discriminant(&fact), traits)).or_default().push(fact);
        }
        groups
    }

    fn add_traits(&mut self, own: WorkloadId, fact: &Fact, traits: &mut Vec<Trait>) {
        let predecessor = self.needs.cluster[own].predecessor;
        let is_own = |id: WorkloadId| id == own || Some(id) == predecessor;
        match fact {
            Fact::Admitted(Write::Pod(id, step)) if is_own(*id) => self.add_gates_met(*id, *step, traits),
            _ if fact.workload().is_some_and(is_own) => match self.needs.of(fact) {
                edges if matches!(edges.rule, Rule::All) => {
                    edges.facts.iter().for_each(|it| self.add_traits(own, it, traits))
                }
                _ => traits.push(Trait::Needs(fact.clone())),
            },
            _ if self.needs.is_given(fact) => {}
            _ => traits.push(Trait::Needs(fact.clone())),
        }
    }

    fn add_gates_met(&mut self, id: WorkloadId, step: PodStep, traits: &mut Vec<Trait>) {
        let (Needs { cluster, outcomes, .. }, write) = (self.needs, Write::Pod(id, step));
        let calls_unsure = |gate: &Gate| {
            cluster.backend_of(*gate).is_some_and(|it| self.unsure.contains(&it))
                && self.needs.is_closed(*gate)
        };
        let find = || {
            let gates = outcomes.with_a_rule_for(cluster, &write);
            (!gates.is_empty(), gates.iter().copied().filter(calls_unsure).collect())
        };
        let (has_gates, unsure) =
            self.by_step.entry((cluster[id].template.controller, step)).or_insert_with(find).clone();
        let suspects = if has_gates { self.suspects(id, step) } else { return };
        if unsure.is_empty() && suspects.is_empty() {
            return;
        }
        let request = LazyCell::new(|| write.request(cluster));
        let admission = LazyCell::new(|| Admission::new(cluster, &request));
        // A backend's rules take long to evaluate, so their outcomes are remembered.
        let remembered = cluster.rules().next().map(|_| outcomes.of(cluster, &write));
        let outcome_at = |gate| match &remembered {
            Some(matches) => outcome_in(matches, gate).cloned().unwrap_or(Outcome::Skipped(Skip::Rules)),
            None => admission.outcome(gate),
        };
        for (gate, is_unsure) in
            unsure.iter().map(|it| (*it, true)).chain(suspects.iter().map(|it| (*it, false)))
        {
            let outcome = outcome_at(gate);
            let is_harmless = match outcome {
                Outcome::Skipped(_) | Outcome::NotEvaluated(_) => true,
                Outcome::Called | Outcome::Unknown { may_reject: false, .. } => {
                    !is_unsure && !self.is_unserved(gate)
                }
                Outcome::Rejected(_) | Outcome::Unknown { .. } => false,
            };
            traits.extend((!is_harmless).then(|| Trait::meets(step, gate, &outcome)));
            if is_unsure && self.stay_down && matches!(outcome, Outcome::Called) {
                return;
            }
        }
    }

    fn is_unserved(&self, gate: Gate) -> bool {
        let cluster = self.needs.cluster;
        cluster.backend_of(gate).is_some_and(|id| cluster.is_unserved(id))
    }

    /// Whether a CEL expression fails depends on a pod's shape, so that is asked once for each shape.
    fn suspects(&mut self, id: WorkloadId, step: PodStep) -> Gates {
        let Needs { cluster, outcomes, .. } = self.needs;
        let shape = self.shape.filter(|(last, _)| *last == id).map(|(_, shape)| shape).unwrap_or_else(|| {
            let mut hasher = FxHasher::default();
            cluster[id].template.body["metadata"].hash_shape(&mut hasher);
            cluster[id].pod_spec().hash_shape(&mut hasher);
            (
                cluster[id].template.controller,
                cluster[id].object.is_sketch(),
                crate::write::automounts_token(cluster, &cluster[id]),
            )
                .hash(&mut hasher);
            hasher.finish()
        });
        self.shape = Some((id, shape));
        let find = || {
            let write = Write::Pod(id, step);
            let request = write.request(cluster);
            let admission = Admission::new(cluster, &request);
            let is_suspect = |gate: &Gate| match gate {
                Gate::Policy(_) | Gate::Rule(_) => true,
                _ if !cluster.fails_closed(*gate) => {
                    cluster.backend_of(*gate).is_some_and(|it| cluster[it].barrier.is_some())
                }
                _ => {
                    self.is_unserved(*gate)
                        || cluster.webhook(*gate).is_some_and(|it| admission.could_fail(&it.spec))
                }
            };
            outcomes.with_a_rule_for(cluster, &write).iter().copied().filter(is_suspect).collect()
        };
        self.engine.sharing.suspects.borrow_mut().entry((shape, step)).or_insert_with(find).clone()
    }
}
