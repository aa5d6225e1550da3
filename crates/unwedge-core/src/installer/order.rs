//! The order across the releases of a GitOps repository.

use std::mem::take;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bootstrap::is_of_controller;
use super::task::{Owners, Task};
use super::{Action, Procedure, Removals, Step, argocd, helm};
use crate::cluster::{BootstrapStep, CaveatKind, Cluster, Installer, Release};
use crate::model::{Object, ObjectId, Spec, resources};
use crate::state::{Course, Milestone, Order, Turn, Wait};

/// Who installs the releases.
#[derive(Clone, Copy)]
pub(crate) enum Runner<'a> {
    /// A person, with the releases that are steps of the bootstrap.
    Bootstrap,
    /// The GitOps controllers, with those that have an owner.
    Controllers,
    /// The same, over the version that runs now.
    Upgrade(&'a Removals<'a>),
}

struct Planner<'a> {
    cluster: &'a Cluster,
    runner: Runner<'a>,
    owners: Owners<'a>,
    /// The definition of each group and kind.
    definitions: FxHashMap<(&'a str, &'a str), &'a ObjectId>,
    /// Set only for a cluster that is declared whole.
    known_groups: Option<FxHashSet<&'a str>>,
}

/// The API groups that are defined, or that a role names: an operator may store its own definitions as it starts.
fn known_groups(cluster: &Cluster) -> FxHashSet<&str> {
    let bodies = || cluster.objects.values().map(|object| &object.body);
    let rules = bodies().flat_map(|body| body["rules"].items());
    let named = rules.flat_map(|rule| rule["apiGroups"].items());
    let definitions = bodies().filter(|body| body["kind"].str() == "CustomResourceDefinition");
    named.chain(definitions.map(|body| &body["spec"]["group"])).map(|group| group.str()).collect()
}

/// How `runner` installs all that is not `present`.
pub(crate) fn order(cluster: &Cluster, runner: Runner<'_>, present: &FxHashSet<ObjectId>) -> Order {
    let releases = &cluster.settings.releases;
    let definitions = cluster.applied.values().filter_map(|object| match &object.spec {
        Spec::CustomResourceDefinition(it) if !present.contains(&object.id) => {
            Some(((it.group.as_str(), it.kind.as_str()), &object.id))
        }
        _ => None,
    });
    let owners = releases.iter().enumerate().filter_map(|(at, it)| Some((it.owner.as_ref()?, at))).collect();
    let is_whole = cluster.settings.is_declared_whole && !matches!(runner, Runner::Upgrade(_));
    let known_groups = is_whole.then(|| known_groups(cluster));
    let planner = Planner { cluster, runner, owners, definitions: definitions.collect(), known_groups };
    let is_present = |release: &Release| release.objects.iter().all(|id| present.contains(id));
    let course = |(at, release): (usize, &Release)| match (runner, &release.bootstrap) {
        (Runner::Controllers, None) if is_present(release) => planner.dependencies(at, release),
        (Runner::Controllers, None) => planner.course(at, &Task::install(cluster, release, &planner.owners)),
        (Runner::Upgrade(removals), None) => planner.upgrade_course(at, release, removals),
        (Runner::Bootstrap, Some(step)) if !is_present(release) => planner.bootstrap_course(release, step),
        _ => Course::default(),
    };
    let mut order = Order { courses: releases.iter().enumerate().map(course).collect(), ..Order::default() };
    for (release, course) in order.courses.iter().enumerate() {
        for (at, turn) in course.turns.iter().enumerate() {
            for id in turn.applied().filter(|id| !present.contains(*id)) {
                order.steps_of.entry(id.clone()).or_default().push(Milestone::Step(release, at));
            }
        }
    }
    order
}

impl Planner<'_> {
    fn course(&self, at: usize, task: &Task<'_>) -> Course {
        let (applied, release) = (&self.cluster.applied, task.release);
        let Procedure { steps, record_namespace, .. } = Procedure::of(task);
        let mut course = self.dependencies(at, release);
        course.turns = steps.iter().flat_map(|step| in_parts(self.turn(release, step), step)).collect();
        if release.installer == Installer::Argocd {
            self.add_for_argo_cd(task, &steps, &mut course);
        }
        course.first_own_turn =
            course.turns.iter().position(|turn| turn.applied().any(|id| !release.first.contains(id)));
        // A source that the input lacks comes with the bootstrap. For a missing dependency, Flux waits for ever.
        let own = release.owner.iter().chain(&release.needs).filter(|id| applied.contains_key(*id));
        course.objects.splice(..0, own.cloned());
        course.objects.extend(self.undefined(release));
        let waits_last = steps.last().is_some_and(|step| !step.awaited.is_empty());
        let hasty_record = record_namespace.filter(|_| !task.conduct().waits && !waits_last);
        Course { conduct: task.conduct(), hasty_record, ..course }
    }

    fn add_for_argo_cd(&self, task: &Task<'_>, steps: &[Step], course: &mut Course) {
        // A wave applies its definitions before their objects.
        for Turn { writes, definitions, .. } in &mut course.turns {
            definitions.retain(|id| writes.iter().all(|(_, own)| own != id));
        }
        course.turns.insert(
            0,
            Turn { definitions: self.looked_up_by_argo_cd(task.release, steps), ..Turn::default() },
        );
        let counted = task.objects.iter().filter(|object| argocd::counts_for_health(object));
        course.health = task.wait_for(counted.map(|object| &object.id));
        // The sync ends without its last wave being healthy, but the release is not in place until its pods run.
        let mut last = Turn::default();
        last.awaited.workloads.clone_from(&course.health.workloads);
        course.turns.push(last);
    }

    /// A release that has not changed is left as it is. It may still wait for others that have.
    fn upgrade_course(&self, at: usize, release: &Release, removals: &Removals<'_>) -> Course {
        let task = Task::upgrade(self.cluster, release, &self.owners, removals);
        let is_changed = |object: &Arc<Object>| task.is_changed(&object.id);
        if !task.dropped.is_empty()
            || task.objects.iter().chain(&task.first).any(is_changed)
            || helm::is_reinstalled(&task)
        {
            return self.course(at, &task);
        }
        let mut course = self.dependencies(at, release);
        course.waits.retain(|wait| match wait {
            Wait::Caveat(_, at) => {
                release.caveats[*at].kind == CaveatKind::Halts && release.installer == Installer::Flux
            }
            _ => true,
        });
        if release.installer == Installer::Flux {
            let checked = if release.upgrade.waits { &release.objects } else { &release.health_checks };
            course.waits.extend(task.wait_for(checked).waits);
        }
        course
    }

    /// A controller waits for these even where the bootstrap has left it nothing to install.
    fn dependencies(&self, at: usize, release: &Release) -> Course {
        // A definition that the input lacks is one that Flux or an operator stores by itself.
        let is_shown =
            |id: &&ObjectId| id.kind != "CustomResourceDefinition" || self.cluster.applied.contains_key(*id);
        let position = |owner: &ObjectId| self.owners.get(owner).copied();
        let ready =
            release.depends_on.iter().filter_map(position).map(|it| Wait::Release(Milestone::Ready(it)));
        let perhaps =
            release.may_depend_on.iter().filter_map(|it| Some(Wait::PerhapsReady(it.clone(), position(it)?)));
        let caveats = release.caveats.iter().enumerate().filter(|(_, caveat)| {
            caveat.kind != CaveatKind::NotFollowedInUpgrade || matches!(self.runner, Runner::Upgrade(_))
        });
        let awaited = release
            .depends_on
            .iter()
            .chain(&release.may_depend_on)
            .chain(release.awaits.iter().filter(is_shown));
        Course {
            objects: awaited.cloned().collect(),
            waits: ready.chain(perhaps).chain(caveats.map(|(number, _)| Wait::Caveat(at, number))).collect(),
            ..Course::default()
        }
    }

    /// The definitions that `release` needs and a whole cluster lacks.
    fn undefined(&self, release: &Release) -> IndexSet<ObjectId> {
        let Some(known) = &self.known_groups else { return IndexSet::new() };
        let is_unknown = |id: &&ObjectId| {
            !resources::is_built_in_group(&id.group)
                && !known.contains(id.group.as_str())
                && !is_of_controller(&id.group)
                && !release.optional_groups.contains(&id.group)
        };
        let name = |id: &ObjectId| format!("{}.{}", resources::plural(&id.kind), id.group);
        let objects = release.objects.iter().filter(is_unknown);
        objects.map(|id| ObjectId::of("CustomResourceDefinition", "", &name(id))).collect()
    }

    /// A bootstrap often runs with other values, or after a script has stored definitions, so no kind is looked up.
    fn bootstrap_course(&self, release: &Release, step: &BootstrapStep) -> Course {
        let turn = |step: &Step| Turn { definitions: Vec::new(), ..self.turn(release, step) };
        let is_needed =
            |other: &Release| other.bootstrap.as_ref().is_some_and(|it| step.needs.contains(&it.name));
        let needed = self.cluster.settings.releases.iter().enumerate().filter(|(_, other)| is_needed(other));
        let Procedure { steps, record_namespace, .. } =
            Procedure::of(&Task::install(self.cluster, release, &Owners::default()));
        Course {
            waits: needed.map(|(at, _)| Wait::Release(Milestone::Ready(at))).collect(),
            turns: steps.iter().map(turn).collect(),
            hasty_record: record_namespace.filter(|_| !release.install.waits),
            ..Course::default()
        }
    }

    /// Argo CD looks up every kind before a sync, except those that the sync itself defines. An object with
    /// `SkipDryRunOnMissingResource` is not looked up then, but still needs its definition once its wave comes.
    fn looked_up_by_argo_cd(&self, release: &Release, steps: &[Step]) -> Vec<ObjectId> {
        let mut definitions = self.definitions_of(steps.iter().flat_map(Step::applied).filter(|it| {
            !argocd::skips_dry_run(release, it) && !release.optional_groups.contains(&it.id.group)
        }));
        definitions.retain(|id| !release.objects.contains(id));
        definitions
    }

    fn definitions_of<'b>(&self, objects: impl Iterator<Item = &'b Arc<Object>>) -> Vec<ObjectId> {
        let kinds = objects.map(|it| (it.id.group.as_str(), it.id.kind.as_str()));
        let definitions: IndexSet<&ObjectId> =
            kinds.filter_map(|kind| self.definitions.get(&kind).copied()).collect();
        definitions.into_iter().cloned().collect()
    }

    fn turn(&self, release: &Release, step: &Step) -> Turn {
        // A chart that asks whether a kind is served leaves its objects out while it is not.
        let is_rendered = |object: &&Arc<Object>| !release.optional_groups.contains(&object.id.group);
        let id_of = |(action, object): &(Action, Arc<Object>)| (*action, object.id.clone());
        Turn {
            writes: step.writes.iter().map(id_of).collect(),
            definitions: self.definitions_of(step.applied().filter(is_rendered)),
            has_dry_run: release.installer == Installer::Flux,
            required: step.writes.iter().map(id_of).collect(),
            awaited: step.awaited.clone(),
        }
    }
}

/// The turn of `step`, cut after each object at which that halts. Its kinds are still looked up before any of it.
fn in_parts(mut whole: Turn, step: &Step) -> Vec<Turn> {
    let (mut parts, definitions) = (Vec::new(), take(&mut whole.definitions));
    for (action, id) in take(&mut whole.writes) {
        whole.writes.push((action, id.clone()));
        if step.halts_at.contains(&id) {
            parts.push(Turn {
                writes: take(&mut whole.writes),
                required: vec![(action, id)],
                ..Turn::default()
            });
        }
    }
    parts.push(whole);
    parts[0].definitions = definitions;
    parts
}
