//! What it takes until an installer's wait ends.

use std::rc::Rc;

use super::{Doubt, Edges, Fact, Needs};
use crate::cluster::{Judge, Requisite};
use crate::model::{ObjectId, Operation};
use crate::state::{Awaited, Milestone, Wait};
use crate::write::{Actor, Write};

impl Needs<'_> {
    pub(super) fn to_end(&self, awaited: &Awaited) -> impl Iterator<Item = Fact> {
        let workloads = awaited.workloads.iter().map(|id| self.up_to_date(*id));
        awaited.waits.iter().map(|wait| self.awaited(wait)).chain(workloads)
    }

    pub(super) fn awaited(&self, wait: &Wait) -> Fact {
        let unless = |doubt, fact| Fact::Unless(Rc::new(doubt), Rc::new(fact));
        match wait {
            Wait::Healthy(id, judge) => Fact::Healthy(Rc::new(id.clone()), *judge),
            Wait::PerhapsHealthy(id, judge) => {
                let usual = match self.cluster.workload(id) {
                    Some(workload) => self.up_to_date(workload),
                    None => Fact::Healthy(Rc::new(id.clone()), *judge),
                };
                unless(Doubt::OwnCheck(id.clone()), usual)
            }
            Wait::Stored(id) => self.applied(id),
            Wait::Replaced(id) => Fact::Updated(Rc::new(id.clone())),
            Wait::Confirmation(id) => Doubt::Confirmation(id.clone()).into(),
            Wait::Collection(owner, kind) => {
                let (owned, by) = (
                    ObjectId::of(kind, &owner.namespace, ""),
                    Actor::Controller("generic-garbage-collector"),
                );
                unless(Doubt::Pruning(owner.clone()), Write::to(owned, Operation::Delete, by).into())
            }
            Wait::OtherUpgrade(id, departure) => Doubt::OtherUpgrade(id.clone(), *departure).into(),
            Wait::Release(milestone) => Fact::Order(milestone.clone()),
            Wait::PerhapsReady(owner, release) => {
                unless(Doubt::OwnCheck(owner.clone()), Fact::Order(Milestone::Ready(*release)))
            }
            Wait::Caveat(release, at) => Doubt::Caveat(*release, *at).into(),
        }
    }

    pub(super) fn to_count_as_ready(&self, id: &ObjectId, judge: Judge) -> Edges {
        let is_bound = !self.state.is_unbound(self.cluster, id);
        let binding = || Rc::new(Doubt::Binding(id.clone()));
        let mut needs = Vec::new();
        for prerequisite in self.cluster.prerequisites(id) {
            let facts = match &prerequisite.requisite {
                // kstatus lets an object pass whose controller has not written a status yet.
                Requisite::Controller(_) | Requisite::Made(_) if judge == Judge::Kstatus => continue,
                Requisite::FirstConsumer(_) | Requisite::PerhapsFirstConsumer(_) | Requisite::Binding(_)
                    if is_bound =>
                {
                    continue;
                }
                Requisite::Object(other) => vec![Fact::exists(other.clone())],
                Requisite::Made(other) => {
                    vec![
                        self.cluster
                            .workload(other)
                            .map_or(Fact::exists(other.clone()), |it| self.up_to_date(it)),
                    ]
                }
                Requisite::ReadyObject(other) => {
                    vec![Fact::exists(other.clone()), Fact::Healthy(Rc::new(other.clone()), judge)]
                }
                Requisite::Controller(workloads) | Requisite::Workload(workloads) => {
                    vec![Fact::OneRuns(workloads.clone())]
                }
                // An operator or a CronJob may bring a pod that the input does not show.
                Requisite::FirstConsumer(none) if none.is_empty() => vec![Fact::Doubt(binding())],
                Requisite::FirstConsumer(workloads) => vec![Fact::OneIsBound(workloads.clone())],
                Requisite::PerhapsFirstConsumer(workloads) => {
                    vec![Fact::Unless(binding(), Rc::new(Fact::OneIsBound(workloads.clone())))]
                }
                Requisite::Binding(provisioner) => self.to_bind_claim(id, *provisioner),
                Requisite::Backend(backend) => vec![Fact::Serves(*backend)],
            };
            needs.extend(facts.into_iter().map(|fact| fact.on(&prerequisite.basis)));
        }
        Edges::all(needs)
    }
}
