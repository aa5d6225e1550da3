//! Hooks that a running cluster does not have: those for other occasions, and those that are deleted once they have run.

use rustc_hash::FxHashSet;

use super::{Cluster, Installer, Settings};
use crate::model::{Hook, Object, ObjectId, Spec};

/// The tools that apply `object`.
fn installers_of(object: &Object, settings: &Settings) -> Vec<Installer> {
    let releases = settings.releases.iter().filter(|it| it.objects.contains(&object.id));
    let installers: Vec<Installer> = releases.map(|release| release.installer).collect();
    if installers.is_empty() { vec![settings.installer.unwrap_or_default()] } else { installers }
}

/// Whether an install or an upgrade applies `object`.
pub(super) fn is_installed(object: &Object, settings: &Settings) -> bool {
    let installs = |hooks: Option<Vec<Hook>>| hooks.is_none_or(|hooks| hooks.into_iter().any(Hook::installs));
    let (by_helm, by_argo_cd) = (installs(object.helm_hooks()), installs(object.argo_cd_hooks()));
    if object.is_from_server() || (by_helm && by_argo_cd) {
        return !object.is_helm_test();
    }
    installers_of(object, settings).into_iter().any(|installer| match installer {
        Installer::Helm => by_helm,
        Installer::Argocd => by_argo_cd,
        Installer::Flux | Installer::Velero => !object.is_helm_test(),
        // A stream may be meant for any tool. Its gates may then be there, and its pods cannot be counted on.
        Installer::Kubectl => !object.is_helm_test() && !matches!(object.spec, Spec::Workload(_)),
    })
}

impl Object {
    /// Whether it is a hook to Helm or to Argo CD.
    pub(crate) fn is_hook(&self) -> bool {
        self.helm_hooks().is_some() || self.argo_cd_hooks().is_some()
    }

    /// Whether `installer` deletes it once all has gone well. A workload counts as staying, as its work does.
    pub(crate) fn is_deleted_on_success_by(&self, installer: Installer) -> bool {
        let is_deleted = match installer {
            Installer::Helm => self.helm_hooks().is_some() && self.helm_delete_policy().on_success,
            Installer::Argocd => self.argo_cd_hooks().is_some() && self.argo_cd_delete_policy().on_success,
            Installer::Kubectl | Installer::Flux | Installer::Velero => false,
        };
        is_deleted && !self.is_from_server() && !matches!(self.spec, Spec::Workload(_))
    }
}

impl Cluster {
    /// Notes the deleted hooks that the running cluster misses. Those that only other hooks need come back with them.
    pub(crate) fn mark_deleted_hooks(&mut self) {
        let is_deleted = |object: &Object| {
            object.is_hook()
                && installers_of(object, &self.settings)
                    .into_iter()
                    .all(|it| object.is_deleted_on_success_by(it))
        };
        let lasting = self.workloads().filter(|(_, it)| it.is_kept_running());
        let needed = lasting.flat_map(|(_, workload)| workload.needs()).filter_map(|id| self.applied.get(id));
        let gates = self.applied.values().filter(|object| matches!(object.spec, Spec::Webhooks(_)));
        let deleted: FxHashSet<ObjectId> =
            needed.chain(gates).filter(|it| is_deleted(it)).map(|object| object.id.clone()).collect();
        self.deleted_hooks = deleted;
    }
}
