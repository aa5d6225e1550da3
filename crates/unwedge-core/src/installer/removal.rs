//! What goes when a new version drops it, and what stays.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{argocd, flux};
use crate::cluster::{Cluster, Installer, Objects, Release};
use crate::model::{Object, ObjectId};

/// Decides who deletes each object of the version that runs now.
pub(crate) struct Removals<'a> {
    cluster: &'a Cluster,
    /// The objects of that version.
    old: &'a Objects,
    /// Its releases, by their owners.
    old_releases: FxHashMap<&'a ObjectId, &'a Release>,
    in_crds_folder: FxHashSet<&'a ObjectId>,
    /// Whether what no named installer manages is deleted.
    prunes_loose_objects: bool,
}

impl<'a> Removals<'a> {
    /// None if it is not known what runs now. Unless somebody says that it is kubectl which applies a stream, its
    /// dropped objects are taken to be deleted.
    pub fn new(cluster: &'a Cluster) -> Option<Self> {
        let before = &cluster.settings.before;
        Some(Self {
            cluster,
            old: &cluster.previous.as_ref()?.applied,
            old_releases: before.releases.iter().filter_map(|it| Some((it.owner.as_ref()?, it))).collect(),
            in_crds_folder: before.in_crds_folder.iter().collect(),
            prunes_loose_objects: !cluster.settings.is_installer_stated || cluster.settings.is_gitops(),
        })
    }

    /// The same if the stream is applied by kubectl after all, and that leaves anything in place.
    pub fn without_pruning(self) -> Option<Self> {
        let settings = &self.cluster.settings;
        let is_assumed = self.prunes_loose_objects
            && !settings.is_gitops()
            && settings.installer.unwrap_or_default() == Installer::Kubectl;
        let drops_any = self.old.keys().any(|id| !self.cluster.applied.contains_key(id));
        (is_assumed && drops_any).then_some(Self { prunes_loose_objects: false, ..self })
    }

    /// What `release` was in that version.
    pub(super) fn earlier(&self, release: &Release) -> Option<&'a Release> {
        self.old_releases.get(release.owner.as_ref()?).copied()
    }

    /// The objects that have left the manifests of `release`.
    pub(super) fn extraneous(&self, release: &Release) -> Vec<Arc<Object>> {
        let own: Vec<&Arc<Object>> = match &release.owner {
            Some(owner) => self.old_releases.get(owner).map(|old| self.objects_of(old)).unwrap_or_default(),
            None => self.loose_objects(release),
        };
        own.into_iter().filter(|object| self.is_dropped(release, object)).cloned().collect()
    }

    /// Those of them that its next run deletes, with all that goes because its owner does.
    pub(super) fn by(&self, release: &Release, extraneous: &[Arc<Object>]) -> Vec<Arc<Object>> {
        let mut deleted: Vec<Arc<Object>> =
            extraneous.iter().filter(|object| self.prunes(release, object)).cloned().collect();
        let mut seen: FxHashSet<ObjectId> = deleted.iter().map(|object| object.id.clone()).collect();
        let mut done = 0;
        while let Some(owner) = deleted.get(done) {
            done += 1;
            let Some(old) = self.old_releases.get(&owner.id) else { continue };
            let goes = |it: &&Arc<Object>| self.goes_with_owner(old, it) && seen.insert(it.id.clone());
            deleted.extend(self.objects_of(old).into_iter().filter(goes).cloned());
        }
        deleted
    }

    fn objects_of(&self, old: &Release) -> Vec<&'a Arc<Object>> {
        let is_created_for_it = |id: &ObjectId| id.is_core("Namespace") && old.first.contains(id);
        old.objects.iter().filter(|id| !is_created_for_it(id)).filter_map(|id| self.old.get(id)).collect()
    }

    /// What no object of the version before stood for, if `release` is the one that takes it on. A Fleet bundle is a
    /// file and no object, and its objects go with it.
    fn loose_objects(&self, release: &Release) -> Vec<&'a Arc<Object>> {
        let settings = &self.cluster.settings;
        if !settings.is_gitops() {
            return self.old.values().collect();
        }
        if release.installer != Installer::Kubectl {
            return Vec::new();
        }
        let current = settings.releases_by_owner();
        let is_managed = |old: &&&Release| {
            old.outlives_owner
                || old.owner.as_ref().is_some_and(|it| self.old.contains_key(it) || current.contains_key(it))
        };
        let managed: FxHashSet<&ObjectId> =
            self.old_releases.values().filter(is_managed).flat_map(|it| &it.objects).collect();
        self.old.values().filter(|object| !managed.contains(&object.id)).collect()
    }

    /// Whether Helm counts an object of the version before as part of its release.
    fn was_in_manifest(&self, old: &Object) -> bool {
        old.helm_hooks().is_none() && !self.in_crds_folder.contains(&old.id)
    }

    /// An object that has become a hook, or has moved to `crds`, has left the manifests too.
    fn is_dropped(&self, release: &Release, old: &Object) -> bool {
        let Some(new) = self.cluster.applied.get(&old.id) else {
            return release.installer != Installer::Argocd || argocd::is_tracked(old);
        };
        match release.installer {
            Installer::Helm => {
                new.helm_hooks().is_some() || release.first.contains(&old.id) && !old.id.is_core("Namespace")
            }
            Installer::Argocd => argocd::has_become_late_hook(old, new),
            Installer::Kubectl | Installer::Flux | Installer::Velero => false,
        }
    }

    fn prunes(&self, release: &Release, old: &Object) -> bool {
        match release.installer {
            Installer::Helm => self.helm_deletes(old),
            Installer::Argocd => argocd::prunes(release, old),
            Installer::Flux => release.prunes != Some(false) && !flux::is_kept(old),
            Installer::Kubectl if release.owner.is_some() => release.prunes != Some(false),
            // Whoever prunes a rendered chart is taken to go by Helm's rules.
            Installer::Kubectl | Installer::Velero => self.prunes_loose_objects && self.helm_deletes(old),
        }
    }

    fn helm_deletes(&self, old: &Object) -> bool {
        self.was_in_manifest(old) && !is_kept_by_helm(old)
    }

    fn goes_with_owner(&self, old_release: &Release, old: &Object) -> bool {
        let is_deleted = match old_release.installer {
            Installer::Helm => self.helm_deletes(old),
            Installer::Argocd => argocd::deletes_with_application(old_release, old),
            Installer::Flux => !flux::is_kept(old),
            Installer::Kubectl | Installer::Velero => true,
        };
        is_deleted && !old_release.outlives_owner && !self.cluster.applied.contains_key(&old.id)
    }
}

pub(super) fn is_kept_by_helm(object: &Object) -> bool {
    object.annotation("helm.sh/resource-policy") == Some("keep")
}
