//! Words for the order across releases.

use super::{Link, some_of};
use crate::cluster::{Cluster, Installer, Release};
use crate::graph::{Cause, CauseKind};
use crate::model::{ObjectId, Spec};
use crate::needs::{Doubt, Fact};
use crate::state::Milestone;

fn release_at<'a>(cluster: &'a Cluster, fact: &Fact) -> Option<&'a Release> {
    match fact {
        Fact::Order(Milestone::Step(release, _) | Milestone::Ready(release)) => {
            cluster.settings.releases.get(*release)
        }
        _ => None,
    }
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

/// Whether only a bootstrap that was not read could end `cause`.
pub(crate) fn rests_on_bootstrap(cause: &Cause) -> bool {
    matches!(cause.doubts.first(), Some(Doubt::Bootstrap(_)))
}

/// Whether a `dependsOn` names `object`.
pub(super) fn is_depended_on(cluster: &Cluster, object: &ObjectId) -> bool {
    cluster.settings.releases.iter().any(|release| release.depends_on.contains(object))
}

/// Whether `cause` is a `dependsOn` that names nothing in the input.
pub(crate) fn lacks_dependency(cluster: &Cluster, cause: &Cause) -> bool {
    matches!(cause.doubts.first(), Some(Doubt::Maker(id)) if is_depended_on(cluster, id))
}

/// What to do about that.
pub(crate) const HOW_TO_DEPEND: &str = "Flux waits for ever for what is not there: correct the name and namespace \
                                        in `dependsOn`, or check from the entry point that includes both";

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
    let subject = format!("{:#}", release.owner.as_ref()?);
    let text = match (previous, fact) {
        (Some(previous), _) if release_at(cluster, previous).is_some_and(|it| std::ptr::eq(it, release)) => {
            return None;
        }
        (None, _) => format!("{subject} has to be installed"),
        (_, Fact::Order(Milestone::Ready(_))) => format!("which waits for {subject} to be ready"),
        _ if release.installer == Installer::Flux => {
            format!("which is applied by {subject}, a whole stage or none of it")
        }
        _ => format!("which is applied by {subject}"),
    };
    Some(Link { subject, text })
}

/// The trouble, if `cause` is one of order alone.
pub(crate) fn trouble(cluster: &Cluster, cause: &Cause) -> String {
    let owners: indexmap::IndexSet<&ObjectId> = owners(cluster, cause).collect();
    let mut objects =
        cause.way.iter().filter_map(|step| if let Fact::Exists(id) = &step.fact { Some(id) } else { None });
    match (owners.len(), objects.clone().next()) {
        (1, Some(id)) => format!("{} never gets to apply {id:#}, as it needs that first", some_of(owners)),
        (1, None) => format!("{} waits for itself", some_of(owners)),
        _ => {
            let over =
                objects.find(|id| id.kind == "CustomResourceDefinition").map(|id| format!(", over {id:#}"));
            format!("{} wait for each other{}", some_of(owners), over.unwrap_or_default())
        }
    }
}

/// What to do about it.
pub(crate) const HOW_TO_ORDER: &str = "move what is needed first into a release or an earlier step of its own, \
                                       or drop the wait that closes the circle; if a bootstrap installs it \
                                       beforehand, add that to the input";

/// What follows the refusal of `object` by a backend that is only not ready yet.
pub(crate) fn second_try(cluster: &Cluster, object: &ObjectId) -> String {
    match release_of(cluster, object).and_then(|it| Some((it.owner.as_ref()?, it.retries?))) {
        Some((owner, 0)) => format!("{owner:#} does not try again until a person has it do so"),
        Some((owner, retries)) => {
            format!("{owner:#} gets through only if one of its {retries} retries comes late enough")
        }
        None => "a second apply succeeds".to_owned(),
    }
}
