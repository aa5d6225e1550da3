//! Points at the lines by which releases come to wait: a `dependsOn`, a wave, or an object whose kind comes later.

use super::{Finding, Label};
use crate::cluster::{Cluster, Release};
use crate::graph::Cause;
use crate::model::{ARGO_CD_HOOK, HELM_HOOK, ObjectId};
use crate::needs::Fact;
use crate::state::{Milestone, SYNC_WAVE};
use crate::value::Path;
use crate::wording::order::{self, release_at};

/// `finding` with those lines. Where it is known what runs now, a line that differs from that comes first.
pub(super) fn located(cluster: &Cluster, cause: &Cause, mut finding: Finding) -> Finding {
    let mut labels = Vec::from_iter(early_object(cluster, cause));
    let waits = cause.way.windows(2).filter_map(|steps| dependency(cluster, &steps[0].fact, &steps[1].fact));
    labels.extend(waits.chain(waves(cluster, cause)));
    if let Some(owner) = order::owners(cluster, cause).find_map(|id| cluster.as_written(id)) {
        // A stored baseline knows the finding by this object, whichever line is shown first.
        finding.known_by = Some(owner.id.clone());
        if labels.iter().all(|label| label.site.object != owner.id) {
            let text =
                if cause.is_certain { "this never becomes ready" } else { "this may never become ready" };
            labels.push(Label { site: owner.site(Path::of("metadata.name")), text: text.into() });
        }
    }
    labels.sort_by_key(|label| !is_changed(cluster, label));
    Finding { labels, ..finding }
}

/// `finding` with the lines that order the objects of one installer, if that waits on the way to `cause`.
pub(super) fn with_waves(cluster: &Cluster, cause: &Cause, mut finding: Finding) -> Finding {
    if cause.way.iter().any(|step| step.fact == Fact::Wave) && !order::is_about_order(cluster, cause) {
        finding.labels.extend(waves(cluster, cause));
    }
    finding
}

fn is_changed(cluster: &Cluster, Label { site, .. }: &Label) -> bool {
    let (Some(previous), Some(now)) = (&cluster.previous, cluster.applied.get(&site.object)) else {
        return false;
    };
    let differs =
        |before: &std::sync::Arc<crate::model::Object>| before.body.at(&site.path) != now.body.at(&site.path);
    previous.added.contains(&site.object) || cluster.previous_object(&site.object).is_some_and(differs)
}

fn early_object(cluster: &Cluster, cause: &Cause) -> Option<Label> {
    let (user, definition) = order::kind_awaited(cluster, cause)?;
    let text = format!("{user:#} cannot be applied before {definition:#}");
    Some(Label { site: cluster.as_written(user)?.site(Path::of("kind")), text })
}

/// The entry by which the release of `fact` waits for what `next` is about.
fn dependency(cluster: &Cluster, fact: &Fact, next: &Fact) -> Option<Label> {
    let release = release_at(cluster, fact)?;
    let awaited = match next {
        Fact::Exists(id) => &**id,
        Fact::Order(Milestone::Ready(_)) if release.bootstrap.is_some() => {
            return bootstrap_need(release, release_at(cluster, next)?);
        }
        Fact::Order(Milestone::Ready(_)) => release_at(cluster, next)?.owner.as_ref()?,
        _ => return None,
    };
    let owner = cluster.as_written(release.owner.as_ref()?)?;
    let mut entries =
        ["spec.dependsOn", "spec.healthChecks"].into_iter().map(|it| Path::of(it).named(&awaited.name));
    let entry = entries.find(|path| !owner.body.at(path).is_null())?;
    Some(Label { site: owner.site(entry), text: format!("{:#} waits for {awaited:#}", owner.id) })
}

fn bootstrap_need(release: &Release, awaited: &Release) -> Option<Label> {
    let (step, awaited) = (release.bootstrap.as_ref()?, awaited.bootstrap.as_ref()?);
    let mut site = step.site.clone();
    site.path = site.path.key("needs");
    Some(Label { site, text: format!("{} waits for {}", step.name, awaited.name) })
}

/// The hook or the wave of each object on the way that names one.
fn waves<'a>(cluster: &'a Cluster, cause: &'a Cause) -> impl Iterator<Item = Label> {
    let object_of = |fact: &'a Fact| match fact {
        Fact::Exists(id) | Fact::Updated(id) | Fact::Healthy(id, _) => Some(&**id),
        _ if let Some(release) = release_at(cluster, fact) => release.owner.as_ref(),
        _ => fact.workload().map(|id| &cluster[id].object.id),
    };
    let objects: indexmap::IndexSet<&ObjectId> =
        cause.way.iter().filter_map(|step| object_of(&step.fact)).collect();
    objects.into_iter().filter_map(|id| {
        let object = cluster.applied.get(id)?;
        let words = [(ARGO_CD_HOOK, "is a hook:"), (HELM_HOOK, "is a hook:"), (SYNC_WAVE, "is in wave")];
        let (key, text) = words
            .into_iter()
            .find_map(|(key, verb)| Some((key, format!("{id:#} {verb} {}", object.annotation(key)?))))?;
        Some(Label { site: object.site(Path::of("metadata.annotations").key(key)), text })
    })
}
