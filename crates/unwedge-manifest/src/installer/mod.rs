//! Reads what a controller or a tool is told to install into a [`Plan`](plan::Plan).
//!
//! An installer is one file with one [`Definition`], which is listed here.

mod argocd;
mod caveats;
mod checkout;
pub(crate) mod context;
mod envsubst;
mod fleet;
mod flux;
mod go_template;
mod helmfile;
mod k3s;
pub(crate) mod plan;
pub(crate) mod references;
pub(crate) mod substitute;

use std::path::Path as FilePath;

use unwedge_core::value::Value;

pub(crate) use self::argocd::amendment::Amendment;
pub(crate) use self::argocd::health::argo_cd_health_checks;
pub(crate) use self::argocd::permission::heed_permissions;
pub(crate) use self::checkout::{is_same_repository, remotes};
use self::context::{Definition, Trigger};
pub(crate) use self::flux::applying::{Applied, OWNER_LABELS};
pub(crate) use self::flux::controllers::unset_variable;
use crate::unread::documents::group_and_kind;

const ALL: [&Definition; 9] = [
    &argocd::application::DEFINITION,
    &argocd::application_set::DEFINITION,
    &flux::helm_release::DEFINITION,
    &flux::instance::DEFINITION,
    &flux::kustomization::DEFINITION,
    &flux::resource_set::DEFINITION,
    &fleet::DEFINITION,
    &helmfile::DEFINITION,
    &k3s::DEFINITION,
];

pub(crate) fn of_object(body: &Value) -> Option<&'static Definition> {
    let own = group_and_kind(body);
    ALL.into_iter().find(|it| matches!(it.trigger, Trigger::Object(group, kind) if (group, kind) == own))
}

pub(crate) fn of_file(file: &FilePath) -> Option<&'static Definition> {
    ALL.into_iter().find(|it| matches!(it.trigger, Trigger::File(is_it) if is_it(file)))
}

/// Whether an object stands for manifests that are rendered in turn.
pub fn is_steering(body: &Value) -> bool {
    of_object(body).is_some()
}
