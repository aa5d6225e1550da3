//! Words for the order across releases.

use std::collections::BTreeSet;

use super::{Link, some_of};
use crate::cluster::{Cluster, Installer, Release};
use crate::graph::{Cause, CauseKind};
use crate::model::{ObjectId, Spec};
use crate::needs::{Doubt, Fact};
use crate::scenario::Scenario;
use crate::state::Milestone;

/// The release whose install `fact` is a point of.
pub(crate) fn release_at<'a>(cluster: &'a Cluster, fact: &Fact) -> Option<&'a Release> {
    let Fact::Order(milestone) = fact else { return None };
    cluster.settings.releases.get(milestone.release()?)
}

/// What a reader calls a release that has a place in an order.
fn name_of(release: &Release) -> Option<String> {
    let step = release.bootstrap.as_ref().map(|step| format!("the bootstrap's release {}", step.name));
    release.owner.as_ref().map(|owner| format!("{owner:#}")).or(step)
}

/// Whether the way to `cause` leads through the order across releases.
pub(crate) fn is_about_order(cluster: &Cluster, cause: &Cause) -> bool {
    cause.way.iter().any(|step| release_at(cluster, &step.fact).is_some())
}

/// The object that keeps a release on the way to `cause` from being applied, and the definition of its kind.
pub(crate) fn kind_awaited<'a>(
    cluster: &'a Cluster,
    cause: &'a Cause,
) -> Option<(&'a ObjectId, &'a ObjectId)> {
    cause.way.windows(2).find_map(|steps| {
        let release = release_at(cluster, &steps[0].fact)?;
        let (Fact::Exists(definition) | Fact::Order(Milestone::Seeded(definition))) = &steps[1].fact else {
            return None;
        };
        let Spec::CustomResourceDefinition(crd) = &cluster.applied.get(&**definition)?.spec else {
            return None;
        };
        let user = release.objects.iter().find(|id| id.group == crd.group && id.kind == crd.kind)?;
        Some((user, &**definition))
    })
}

/// The GitOps objects on the way to `cause`.
pub(crate) fn owners<'a>(cluster: &'a Cluster, cause: &'a Cause) -> impl Iterator<Item = &'a ObjectId> {
    cause.way.iter().filter_map(|step| release_at(cluster, &step.fact)?.owner.as_ref())
}

/// The release that a GitOps controller applies `object` with.
pub(crate) fn release_of<'a>(cluster: &'a Cluster, object: &ObjectId) -> Option<&'a Release> {
    cluster.settings.releases.iter().find(|it| it.owner.is_some() && it.objects.contains(object))
}

/// Whether the step before has named `object` already: as a release's owner, or as a workload that one applies.
pub(super) fn is_told(
    cluster: &Cluster,
    object: &ObjectId,
    previous: Option<&Fact>,
    next: Option<&Fact>,
) -> bool {
    let Some(previous) = previous.filter(|_| matches!(next, Some(Fact::Order(_)))) else { return false };
    let owner = release_at(cluster, previous).and_then(|release| release.owner.as_ref());
    owner.or(previous.workload().map(|id| &cluster[id].object.id)) == Some(object)
}

/// What a `dependsOn` names although it is not in the input, if that is `cause`.
pub(crate) fn missing_dependency<'a>(cluster: &Cluster, cause: &'a Cause) -> Option<&'a ObjectId> {
    match (cause.kind, cause.doubts.first(), &cause.way.last()?.fact) {
        (CauseKind::MissingDependency, _, Fact::Exists(id)) => Some(id),
        (_, Some(Doubt::Maker(id)), _) if cluster.is_depended_on(id) => Some(id),
        _ => None,
    }
}

/// What to do about that.
pub(crate) const HOW_TO_DEPEND: &str = "Flux waits for ever for what is not there: correct the name and namespace \
                                        in `dependsOn`, or check from the entry point that includes both";

/// Whether two circles of releases come down to one mistake: the same definition comes too late, or the same
/// entries of `dependsOn` close both.
pub(crate) fn is_same_wait(cluster: &Cluster, own: &Cause, other: &Cause) -> bool {
    let entries = |cause: &Cause| {
        let pairs = cause
            .way
            .windows(2)
            .filter_map(|it| release_at(cluster, &it[0].fact).zip(release_at(cluster, &it[1].fact)));
        let owners = pairs.filter_map(|(first, second)| {
            Some((first.owner.clone()?, second.owner.clone().filter(|it| first.depends_on.contains(it))?))
        });
        owners.collect::<BTreeSet<_>>()
    };
    match (kind_awaited(cluster, own), kind_awaited(cluster, other)) {
        (Some((_, definition)), Some((_, other))) => definition == other,
        (None, None) => {
            let (own, other) = (entries(own), entries(other));
            !own.is_empty() && !other.is_empty() && (own.is_subset(&other) || other.is_subset(&own))
        }
        _ => false,
    }
}

/// Whether two definitions come too late for the same reason: the same releases wait for each other.
pub(crate) fn are_late_together(cluster: &Cluster, own: &Cause, other: &Cause) -> bool {
    let owners = |cause: &Cause| {
        let releases = cause.way.iter().filter_map(|step| release_at(cluster, &step.fact));
        let owners: BTreeSet<_> = releases.filter_map(|it| it.owner.clone()).collect();
        kind_awaited(cluster, cause).filter(|_| !owners.is_empty()).map(|_| owners)
    };
    owners(own).is_some_and(|own| Some(own) == owners(other))
}

/// The object and the definition of its kind, if `cause` is that Helm has both among the templates of one chart.
pub(crate) fn undefined<'a>(cluster: &'a Cluster, cause: &'a Cause) -> Option<(&'a ObjectId, &'a ObjectId)> {
    if let (CauseKind::Cycle, Fact::KindFound(lookup)) = (cause.kind, &cause.way.first()?.fact) {
        return Some((&lookup.object, &lookup.definition));
    }
    let mut stored = cause
        .way
        .iter()
        .filter_map(|step| if let Fact::Exists(id) = &step.fact { Some(&**id) } else { None });
    let definition = stored.find(|id| cluster.settings.templated_definitions.contains(id))?;
    let Spec::CustomResourceDefinition(crd) = &cluster.applied.get(definition)?.spec else { return None };
    let release = release_of(cluster, definition)?;
    let is_alone = owners(cluster, cause).all(|owner| release.owner.as_ref() == Some(owner));
    if !is_alone || release.installer != Installer::Helm || !cause.blocks.is_empty() {
        return None;
    }
    let user = release.objects.iter().find(|id| id.group == crd.group && id.kind == crd.kind)?;
    Some((user, definition))
}

/// What to do about that.
pub(crate) const HOW_TO_DEFINE: &str = "move the definition to the chart's crds/ folder or to an earlier release, \
                                        or make the object a post-install hook";

pub(super) fn link(cluster: &Cluster, fact: &Fact, previous: Option<&Fact>) -> Option<Link> {
    let release = release_at(cluster, fact)?;
    let subject = name_of(release)?;
    let text = match (previous, fact) {
        (Some(previous), _) if release_at(cluster, previous).is_some_and(|it| std::ptr::eq(it, release)) => {
            return None;
        }
        (None, _) => format!("{subject} has to be installed"),
        (_, Fact::Order(Milestone::Ready(_))) => format!("which waits for {subject} to be ready"),
        (_, Fact::Order(Milestone::Healthy(_))) => format!("which waits for {subject} to be healthy"),
        _ if release.installer == Installer::Flux => {
            format!("which is applied by {subject}, a whole stage or none of it")
        }
        _ => format!("which is applied by {subject}"),
    };
    Some(Link { subject, text })
}

/// The trouble, if `cause` is one of order alone.
pub(crate) fn trouble(cluster: &Cluster, cause: &Cause) -> String {
    let releases = cause.way.iter().filter_map(|step| name_of(release_at(cluster, &step.fact)?));
    let releases: indexmap::IndexSet<String> = releases.collect();
    let (is_alone, releases) = (releases.len() == 1, some_of(releases));
    let stored =
        cause.way.iter().find_map(|step| if let Fact::Exists(id) = &step.fact { Some(id) } else { None });
    match (kind_awaited(cluster, cause), stored) {
        (Some((user, definition)), _) if is_alone => {
            format!("{releases} never gets to apply {definition:#}, as its {user:#} needs that first")
        }
        (Some((user, definition)), _) => {
            format!("{releases} wait for each other, as {user:#} is applied before {definition:#}")
        }
        (None, Some(id)) if is_alone => {
            format!("{releases} never gets to apply {id:#}, as it needs that first")
        }
        (None, None) if is_alone => format!("{releases} waits for itself"),
        _ => format!("{releases} wait for each other"),
    }
}

/// The trouble, if `cause` is that one installer waits for what it applies later.
pub(crate) fn wave_trouble(cluster: &Cluster, cause: &Cause) -> String {
    let facts = || cause.way.iter().map(|step| &step.fact);
    let late = facts().take_while(|fact| **fact != Fact::Wave).last();
    let awaited = match facts().skip_while(|fact| **fact != Fact::Wave).nth(1) {
        Some(Fact::Healthy(id, _)) => Some(&**id),
        fact => fact.and_then(Fact::workload).map(|id| &cluster[id].object.id),
    };
    match (awaited, late) {
        (Some(awaited), Some(Fact::Exists(late) | Fact::Updated(late))) => {
            format!(
                "the installer waits for {awaited:#}, which needs {late:#}, and that is applied only later"
            )
        }
        _ => "the installer waits for something that it applies only later".into(),
    }
}

/// What to do about it.
pub(crate) fn how_to_order(cluster: &Cluster, cause: &Cause) -> String {
    match kind_awaited(cluster, cause) {
        Some((user, definition)) => format!(
            "move {user:#} into a release that depends on the one with its definition; if a bootstrap stores that \
             beforehand, list {definition} under `seeded` in unwedge.yaml"
        ),
        None => "drop the wait that closes the circle, or move what is needed first into an earlier release or wave; \
                 if a bootstrap stores that beforehand, list it under `seeded` in unwedge.yaml"
            .to_owned(),
    }
}

/// What follows the refusal of `object` by a backend that is only not ready yet.
pub(crate) fn second_try(cluster: &Cluster, scenario: Scenario, object: &ObjectId) -> String {
    let conduct =
        |release: &Release| if scenario == Scenario::Upgrade { release.upgrade } else { release.install };
    match release_of(cluster, object).and_then(|it| Some((it.owner.as_ref()?, conduct(it).retries?))) {
        Some((owner, 0)) => format!("{owner:#} does not try again until a person has it do so"),
        Some((owner, retries)) => {
            format!("{owner:#} gets through only if one of its {retries} retries comes late enough")
        }
        None => "a second apply succeeds".to_owned(),
    }
}
