//! Words for an object that is in the input, and that its installer deletes or does not apply.

use crate::cluster::{Cluster, Installer};
use crate::graph::{Cause, CauseKind};
use crate::model::{ARGO_CD_DELETE_POLICY, ARGO_CD_HOOK, HELM_DELETE_POLICY, HELM_HOOK, Object, Site};
use crate::needs::Fact;
use crate::value::Path;

/// Such an object, and why.
#[derive(Clone, Copy)]
pub(crate) struct Withheld<'a> {
    pub object: &'a Object,
    pub why: Why,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Why {
    DeletedHook,
    /// It was an ordinary object of the version before.
    BecameHook,
    HookOfOtherOccasion,
    InCrdsFolder,
    /// It was a hook, or in `crds`, in the version before.
    NotOwned,
}

impl<'a> Withheld<'a> {
    pub fn in_cause(cluster: &'a Cluster, cause: &Cause) -> Option<Self> {
        let (CauseKind::Withheld, Fact::Exists(id) | Fact::Updated(id)) =
            (cause.kind, &cause.way.last()?.fact)
        else {
            return None;
        };
        let object = cluster.applied.get(&**id)?;
        let is_deleted =
            [Installer::Helm, Installer::Argocd].into_iter().any(|it| object.is_deleted_on_success_by(it));
        let why = match cluster.previous_object(id) {
            _ if cluster.settings.in_crds_folder.contains(id) => Why::InCrdsFolder,
            _ if !object.is_hook() => Why::NotOwned,
            _ if is_deleted => Why::DeletedHook,
            Some(old) if !old.is_hook() => Why::BecameHook,
            _ => Why::HookOfOtherOccasion,
        };
        Some(Self { object, why })
    }

    /// Follows the object's name and "but".
    pub fn reason(self) -> &'static str {
        match self.why {
            Why::DeletedHook => "that is a hook, and is deleted once it has succeeded",
            Why::BecameHook => "that has become a hook, and so is deleted as dropped from the release",
            Why::HookOfOtherOccasion => "that is a hook for another occasion",
            Why::InCrdsFolder => "that is in crds/, which an upgrade leaves alone",
            Why::NotOwned => "that was a hook or in crds/, and Helm does not take it over",
        }
    }

    pub fn advice(self) -> String {
        let id = &self.object.id;
        match self.why {
            Why::DeletedHook => format!("make {id:#} an ordinary object, or let its delete policy keep it"),
            Why::BecameHook => format!(
                "first ship {id:#} with `helm.sh/resource-policy: keep`, or give the hook another name"
            ),
            Why::HookOfOtherOccasion => {
                format!("make {id:#} an ordinary object, or a hook of both installs and upgrades")
            }
            Why::InCrdsFolder => {
                format!("apply {id:#} before the upgrade, or have the controller upgrade definitions")
            }
            Why::NotOwned => format!("upgrade with --take-ownership, or give {id:#} another name"),
        }
    }

    /// The field at fault.
    pub fn site(self) -> Site {
        let keys: &[&str] = match self.why {
            Why::DeletedHook => &[ARGO_CD_DELETE_POLICY, HELM_DELETE_POLICY],
            Why::BecameHook | Why::HookOfOtherOccasion => &[ARGO_CD_HOOK, HELM_HOOK],
            Why::InCrdsFolder | Why::NotOwned => &[],
        };
        let key = keys.iter().find(|key| self.object.annotation(key).is_some());
        self.object
            .site(key.map_or(Path::of("metadata.name"), |key| Path::of("metadata.annotations").key(key)))
    }
}
