//! The annotations by which an object is applied only on some occasion.
//!
//! <https://helm.sh/docs/topics/charts_hooks/> and <https://argo-cd.readthedocs.io/en/stable/user-guide/sync-waves/>

use super::Object;

/// The annotation that makes an object one of Helm's hooks.
pub const HELM_HOOK: &str = "helm.sh/hook";
/// The same for Argo CD.
pub const ARGO_CD_HOOK: &str = "argocd.argoproj.io/hook";
/// The annotation that says when Helm deletes a hook.
pub const HELM_DELETE_POLICY: &str = "helm.sh/hook-delete-policy";
/// The same for Argo CD.
pub const ARGO_CD_DELETE_POLICY: &str = "argocd.argoproj.io/hook-delete-policy";

/// An occasion on which Helm or Argo CD applies an object.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "each is named as its installer names it")]
pub enum Hook {
    PreInstall,
    PostInstall,
    PreUpgrade,
    PostUpgrade,
    PreRollback,
    PostRollback,
    PreDelete,
    PostDelete,
    Test,
    PreSync,
    Sync,
    PostSync,
    SyncFail,
    Skip,
    /// A word that its installer does not know.
    Other,
}

impl Hook {
    fn of_helm(word: &str) -> Self {
        match word.to_lowercase().as_str() {
            "pre-install" => Self::PreInstall,
            "post-install" => Self::PostInstall,
            "pre-upgrade" => Self::PreUpgrade,
            "post-upgrade" => Self::PostUpgrade,
            "pre-rollback" => Self::PreRollback,
            "post-rollback" => Self::PostRollback,
            "pre-delete" => Self::PreDelete,
            "post-delete" => Self::PostDelete,
            "test" | "test-success" | "test-failure" => Self::Test,
            _ => Self::Other,
        }
    }

    /// Whether it is for an install, an upgrade or a sync.
    pub fn installs(self) -> bool {
        use Hook::*;
        matches!(self, PreInstall | PostInstall | PreUpgrade | PostUpgrade | PreSync | Sync | PostSync)
    }

    /// To a chart's hooks, every sync is both an install and an upgrade.
    fn in_sync(self) -> Option<Self> {
        match self {
            Self::PreInstall | Self::PreUpgrade => Some(Self::PreSync),
            Self::PostInstall | Self::PostUpgrade => Some(Self::PostSync),
            _ => None,
        }
    }

    fn of_argo_cd(word: &str) -> Self {
        match word {
            "PreSync" => Self::PreSync,
            "Sync" => Self::Sync,
            "PostSync" => Self::PostSync,
            "SyncFail" => Self::SyncFail,
            "PreDelete" => Self::PreDelete,
            "PostDelete" => Self::PostDelete,
            "Skip" => Self::Skip,
            _ => Self::Other,
        }
    }
}

/// When an installer deletes a hook.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DeletePolicy {
    /// Just before it creates it again.
    pub before_creation: bool,
    /// Once all has gone well.
    pub on_success: bool,
}

impl DeletePolicy {
    /// With none named, it is deleted before its creation.
    fn of(words: &[&str]) -> Self {
        let has = |names: [&str; 2]| words.iter().any(|word| names.contains(word));
        Self {
            before_creation: words.is_empty() || has(["before-hook-creation", "BeforeHookCreation"]),
            on_success: has(["hook-succeeded", "HookSucceeded"]),
        }
    }
}

impl Object {
    /// Its occasions for Helm; none if it is no hook. One word that Helm does not know leaves it with no occasion.
    pub fn helm_hooks(&self) -> Option<Vec<Hook>> {
        self.annotation(HELM_HOOK)?;
        let hooks: Vec<Hook> = self.listed(HELM_HOOK).map(Hook::of_helm).collect();
        Some(if hooks.contains(&Hook::Other) { Vec::new() } else { hooks })
    }

    /// Its occasions for Argo CD, which reads Helm's annotation where its own names none.
    pub fn argo_cd_hooks(&self) -> Option<Vec<Hook>> {
        let is_for_helm = self.annotation(HELM_HOOK).is_some_and(|words| words != "crd-install");
        if self.annotation(ARGO_CD_HOOK).is_none() && !is_for_helm {
            return None;
        }
        let own: Vec<Hook> =
            self.listed(ARGO_CD_HOOK).map(Hook::of_argo_cd).filter(|it| *it != Hook::Other).collect();
        if !own.is_empty() {
            return Some(own);
        }
        Some(self.listed(HELM_HOOK).filter_map(|word| Hook::of_helm(word).in_sync()).collect())
    }

    /// Whether it is a chart's test, which only `helm test` applies.
    pub fn is_helm_test(&self) -> bool {
        self.annotation(HELM_HOOK).is_some()
            && self.listed(HELM_HOOK).all(|word| Hook::of_helm(word) == Hook::Test)
    }

    /// When Helm deletes it, if it is a hook. It never deletes a definition, which would take its objects along.
    pub fn helm_delete_policy(&self) -> DeletePolicy {
        if self.id.kind == "CustomResourceDefinition" {
            return DeletePolicy { before_creation: false, on_success: false };
        }
        DeletePolicy::of(&Vec::from_iter(self.listed(HELM_DELETE_POLICY)))
    }

    /// The same for Argo CD, which adds up both annotations.
    pub fn argo_cd_delete_policy(&self) -> DeletePolicy {
        DeletePolicy::of(&Vec::from_iter(
            self.listed(ARGO_CD_DELETE_POLICY).chain(self.listed(HELM_DELETE_POLICY)),
        ))
    }

    /// The words of an annotation that holds a list with commas.
    pub fn listed(&self, annotation: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.annotation(annotation).into_iter().flat_map(|words| words.split(',')).map(str::trim)
    }
}
