//! The annotations by which an object is applied only on some occasion.
//!
//! <https://helm.sh/docs/topics/charts_hooks/> and <https://argo-cd.readthedocs.io/en/stable/user-guide/sync-waves/>

use super::Object;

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
    /// Whether it is for an occasion other than an install, an upgrade or a sync.
    pub fn is_for_another_occasion(self) -> bool {
        use Hook::*;
        matches!(self, PreRollback | PostRollback | PreDelete | PostDelete | Test | SyncFail | Skip)
    }

    fn of_helm(word: &str) -> Self {
        match word {
            "pre-install" | "crd-install" => Self::PreInstall,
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

impl Object {
    /// Its occasions for Helm; none if it is no hook.
    pub fn helm_hooks(&self) -> Option<Vec<Hook>> {
        self.hooks("helm.sh/hook", Hook::of_helm)
    }

    /// Its occasions for Argo CD, by Argo CD's own annotation.
    pub fn argo_cd_hooks(&self) -> Option<Vec<Hook>> {
        self.hooks("argocd.argoproj.io/hook", Hook::of_argo_cd)
    }

    /// Whether it is a chart's test, which only `helm test` applies.
    pub fn is_helm_test(&self) -> bool {
        self.helm_hooks().is_some_and(|hooks| hooks.iter().all(|hook| *hook == Hook::Test))
    }

    fn hooks(&self, annotation: &str, read: fn(&str) -> Hook) -> Option<Vec<Hook>> {
        Some(self.annotation(annotation)?.split(',').map(|word| read(word.trim())).collect())
    }
}
