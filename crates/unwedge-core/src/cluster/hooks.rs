//! Hooks for occasions other than an install or an upgrade, which a running cluster does not have.

use super::{Installer, Settings};
use crate::model::{Hook, Object, Spec};

/// Whether an install or an upgrade applies `object`.
pub(super) fn is_installed(object: &Object, settings: &Settings) -> bool {
    let are_all_other = |hooks: Vec<Hook>| hooks.into_iter().all(Hook::is_for_another_occasion);
    let by_helm = object.helm_hooks().is_some_and(are_all_other);
    // Argo CD reads Helm's annotation only where its own is missing.
    let by_argo_cd = object.argo_cd_hooks().map_or(by_helm, are_all_other);
    if object.is_from_server() || !(by_helm || by_argo_cd) {
        return !object.is_helm_test();
    }
    let applies = |installer| match installer {
        Installer::Helm => !by_helm,
        Installer::Argocd => !by_argo_cd,
        Installer::Flux | Installer::Velero => !object.is_helm_test(),
        // A stream may be meant for any tool. Its gates may then be there, and its pods cannot be counted on.
        Installer::Kubectl => !object.is_helm_test() && !matches!(object.spec, Spec::Workload(_)),
    };
    let mut releases = settings.releases.iter().filter(|it| it.objects.contains(&object.id)).peekable();
    match releases.peek() {
        Some(_) => releases.any(|release| applies(release.installer)),
        None => applies(settings.installer.unwrap_or_default()),
    }
}
