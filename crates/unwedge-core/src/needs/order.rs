//! What an installer waits for: its dependencies, its earlier steps, and the kinds that it applies.

use std::rc::Rc;

use super::{Doubt, Edges, Fact, Needs};
use crate::model::{ObjectId, Operation};
use crate::state::{Action, Milestone, Pending, Turn};
use crate::write::{Actor, Write};

impl Needs<'_> {
    /// The fact that one of the installers which apply an object gets to it.
    pub(super) fn reached(&self, id: &ObjectId) -> Option<Fact> {
        let is_ordered = self.state.progress.order.steps_of.contains_key(id);
        is_ordered.then(|| Fact::Order(Milestone::Reached(Rc::new(id.clone()))))
    }

    /// The lookup that Helm has to get past before it applies `definition`.
    pub(super) fn lookup_before(&self, definition: &ObjectId) -> Option<Fact> {
        let lookup = self.state.progress.lookup.as_ref()?;
        (lookup.definition == *definition).then(|| Fact::KindFound(lookup.clone()))
    }

    pub(super) fn to_pass_milestone(&self, milestone: &Milestone) -> Edges {
        let order = &self.state.progress.order;
        match *milestone {
            // A hook that was deleted comes back only with a later step.
            Milestone::Reached(ref id) => {
                let (steps, passed) = (&order.steps_of[&**id], &self.state.progress.passed);
                let mut ahead = steps.iter().filter(|step| !passed.contains(step)).peekable();
                if ahead.peek().is_none() {
                    Edges::GIVEN
                } else {
                    Edges::any(ahead.cloned().map(Fact::Order))
                }
            }
            Milestone::Seeded(ref id) => {
                Edges::any([Fact::Exists(id.clone()), Doubt::Bootstrap((**id).clone()).into()])
            }
            Milestone::Ready(release) => Edges::all(self.before(release, order.courses[release].turns.len())),
            Milestone::Healthy(release) => Edges::all(self.to_be_healthy(release)),
            Milestone::Step(release, at) => {
                let own = self.to_begin(&order.courses[release].turns[at]);
                Edges::all(self.before(release, at).into_iter().chain(own))
            }
        }
    }

    /// An Application is unhealthy while none of its objects is stored, or one of them is not healthy. An object that
    /// is missing does not count: <https://github.com/argoproj/argo-cd/blob/v3.4.3/controller/health.go>
    fn to_be_healthy(&self, release: usize) -> Vec<Fact> {
        let course = &self.state.progress.order.courses[release];
        let begun = course.first_own_turn.map(|turn| Fact::Order(Milestone::Step(release, turn)));
        begun.into_iter().chain(self.to_end(&course.health)).collect()
    }

    /// What the step of this number waits for.
    fn before(&self, release: usize, at: usize) -> Vec<Fact> {
        let course = &self.state.progress.order.courses[release];
        let Some(earlier) = at.checked_sub(1) else {
            let waits = course.waits.iter().map(|wait| self.awaited(wait));
            return waits.chain(course.objects.iter().map(|id| self.applied(id))).collect();
        };
        let turn = &course.turns[earlier];
        let progress = &self.state.progress;
        let is_due = |id: &ObjectId| {
            self.state.pending.get(id).is_some_and(|pending| {
                *pending == Pending::Due || !progress.passed.contains(&Milestone::Step(release, earlier))
            })
        };
        let outstanding = |(action, id): &(Action, ObjectId)| match action {
            Action::Apply | Action::Recreate => is_due(id).then(|| self.applied(id)),
            Action::Repeat => progress.unrepeated.contains(id).then(|| Fact::repetition(id)),
            Action::Delete => progress.undeleted.contains(id).then(|| Fact::deletion(id)),
        };
        [Fact::Order(Milestone::Step(release, earlier))]
            .into_iter()
            .chain(turn.required.iter().filter_map(outstanding))
            .chain(self.to_end(&turn.awaited))
            .collect()
    }

    pub fn to_begin(&self, turn: &Turn) -> Vec<Fact> {
        let missing = turn.definitions.iter().filter(|id| !self.state.has(self.cluster, id));
        let mut needs: Vec<Fact> = missing.map(|id| self.stored_or_seeded(id)).collect();
        for (action, id) in turn.writes.iter().filter(|_| turn.has_dry_run) {
            let is_stored = self.state.has(self.cluster, id);
            if *action == Action::Delete || (is_stored && !self.state.is_upgrade()) {
                continue;
            }
            let namespace = ObjectId::namespace(&id.namespace);
            needs.extend(
                self.state.pending.contains_key(&namespace).then(|| self.stored_or_seeded(&namespace)),
            );
            let operation = if is_stored { Operation::Update } else { Operation::Create };
            needs.push(Write::to(id.clone(), operation, Actor::Person).into());
        }
        needs
    }

    /// Something that was not read may have put a definition or a Namespace there before the controllers started.
    pub(super) fn stored_or_seeded(&self, id: &ObjectId) -> Fact {
        if self.is_gitops_install() && self.cluster.settings.may_be_seeded.contains(id) {
            return Fact::Order(Milestone::Seeded(Rc::new(id.clone())));
        }
        Fact::exists(id.clone())
    }

    /// The first Secrets of a GitOps repository come from its bootstrap. An unread installer may store any of them.
    /// People may also seed one that an operator copies, such as the token that External Secrets needs to copy any.
    pub(super) fn may_be_bootstrapped(&self, id: &ObjectId) -> bool {
        let is_copy = || self.cluster.issuance(id).is_some_and(|it| it.is_copy && it.request.is_some());
        self.is_gitops_install()
            && id.is_core("Secret")
            && (self.cluster.settings.has_unread_installer || is_copy())
    }

    fn is_gitops_install(&self) -> bool {
        !self.state.progress.order.courses.is_empty() && !self.state.is_upgrade()
    }

    /// Whether `id`, which nothing in the input makes, is a dependency that no other input could bring.
    pub(super) fn is_missing_for_good(&self, id: &ObjectId) -> bool {
        self.cluster.settings.is_declared_whole && self.cluster.is_depended_on(id)
    }
}

/// A bootstrap may spare `secret` the wait for its maker. The maker's writes still have to pass admission.
pub(super) fn unless_bootstrapped(secret: &ObjectId, need: Fact) -> Fact {
    match need {
        Fact::Admitted(_) | Fact::Doubt(_) => need,
        _ => Fact::Unless(Rc::new(Doubt::Bootstrap(secret.clone())), Rc::new(need)),
    }
}
