//! Finds out what a rescue may not do, before it has done anything.
//!
//! Each question is a dry run that cannot succeed or that changes nothing. A SelfSubjectAccessReview would
//! do too, but a wedged webhook can refuse it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use http::Method;
use unwedge_core::model::{Object, ObjectId};
use unwedge_core::{list, map};

use super::write::{path_of, version_of};
use crate::api::{JSON, MERGE_PATCH, SIDE_REQUEST};
use crate::read::Source;
use crate::{Api, Error, View};

/// A verb on a resource, as RBAC names them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    verb: &'static str,
    resource: String,
}

impl fmt::Display for Permission {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}` on {}", self.verb, self.resource)
    }
}

/// The permissions that a user lacks.
#[derive(Clone, Debug, Default)]
pub struct Missing {
    /// Those without which the plan cannot be carried out.
    pub needed: BTreeSet<Permission>,
    /// Those without which it is slower, or leaves no Event.
    pub useful: BTreeSet<Permission>,
}

impl Permission {
    fn on(verb: &'static str, kind: &str) -> Self {
        Self { verb, resource: Source::of(kind).resource().to_string() }
    }

    pub(super) fn to_retry(kind: &str) -> Self {
        Self { verb: "patch", resource: format!("{}/status", Source::of(kind).resource()) }
    }

    pub(super) fn to_record_events() -> Self {
        Self::on("create", "Event")
    }
}

async fn is_forbidden<T>(api: &Api, request: impl Future<Output = Result<T, Error>>) -> bool {
    api.within(SIDE_REQUEST, request).await.is_err_and(|error| error.lacks_permission())
}

async fn may_not_patch(api: &Api, path: &str) -> bool {
    is_forbidden(api, api.write(Method::PATCH, &format!("{path}?dryRun=All"), MERGE_PATCH, &map! {})).await
}

impl Missing {
    /// For loosening `objects`, and for having the controllers that lag in `view` retry.
    pub async fn to_loosen(api: &Api, view: &View, objects: impl Iterator<Item = &Arc<Object>>) -> Self {
        let mut missing = Self::default();
        let paths: BTreeSet<_> =
            objects.map(|it| (&it.id.kind, path_of(&it.id, version_of(&it.body)))).collect();
        for (kind, path) in paths {
            missing
                .needed
                .extend(is_forbidden(api, api.get(&path)).await.then(|| Permission::on("get", kind)));
            missing.needed.extend(may_not_patch(api, &path).await.then(|| Permission::on("patch", kind)));
        }
        let lagging: BTreeMap<_, _> = view.lagging.iter().map(|it| (&it.object.kind, &it.object)).collect();
        for (kind, example) in lagging {
            // No object has this name, so the request ends before admission.
            let path = path_of(&ObjectId { name: "unwedge_absent".into(), ..example.clone() }, "v1");
            if may_not_patch(api, &format!("{path}/status")).await && may_not_patch(api, &path).await {
                missing.useful.insert(Permission::to_retry(kind));
            }
        }
        if is_forbidden(api, api.create("/api/v1/namespaces/default/events?dryRun=All", &list![])).await {
            missing.useful.insert(Permission::to_record_events());
        }
        missing
    }

    /// For backing up and deleting `objects`.
    pub async fn to_delete(api: &Api, objects: &[Arc<Object>]) -> Self {
        let mut missing = Self::default();
        let options = map! { "dryRun" => list!["All"], "preconditions" => map! { "uid" => "none" } };
        for id in objects.iter().map(|object| &object.id) {
            let path = path_of(id, "v1");
            missing
                .needed
                .extend(is_forbidden(api, api.get(&path)).await.then(|| Permission::on("get", &id.kind)));
            let path = format!("{path}?dryRun=All");
            if is_forbidden(api, api.write(Method::DELETE, &path, JSON, &options)).await {
                missing.needed.insert(Permission::on("delete", &id.kind));
            }
        }
        missing
    }
}
