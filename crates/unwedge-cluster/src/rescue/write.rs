//! The writes to admission objects. Each is conditional on the version that was read.

use std::time::{Duration, Instant};

use http::Method;
use unwedge_core::map;
use unwedge_core::model::ObjectId;
use unwedge_core::value::Value;

use crate::api::{FIELD_MANAGER, escaped};
use crate::journal::{self, Record, between};
use crate::read::Source;
use crate::{Api, Error};

/// The kinds that a rescue may cut.
const CUTTABLE: [&str; 4] = [
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
    "ValidatingAdmissionPolicyBinding",
    "MutatingAdmissionPolicyBinding",
];
const RETRY: Duration = Duration::from_millis(300);

/// What came of a restore.
#[derive(Debug, Default)]
pub struct Restoration {
    /// The objects that were put back.
    pub restored: Vec<ObjectId>,
    /// Why others could not be.
    pub failures: Vec<Error>,
}

/// The path of an object of a built-in kind.
pub(super) fn path_of(id: &ObjectId, version: &str) -> String {
    format!("{}/{}", Source::of(&id.kind).within(&id.namespace).collection(version), escaped(&id.name))
}

pub(super) fn version_of(object: &Value) -> &str {
    unwedge_core::model::resources::split_api_version(object["apiVersion"].str()).1
}

/// Turns `before` into `after`, unless somebody has written the object since `before` was read.
pub(super) async fn change(api: &Api, path: &str, before: &Value, after: &Value) -> Result<Value, Error> {
    patch(api, path, before, between(before, after)).await
}

async fn patch(api: &Api, path: &str, read: &Value, operations: Vec<Value>) -> Result<Value, Error> {
    let condition = map! { "op" => "replace", "path" => "/metadata/resourceVersion", "value" => &read["metadata"]["resourceVersion"] };
    let operations: Value = operations.into_iter().chain([condition]).collect();
    let written = api
        .write(
            Method::PATCH,
            &format!("{path}?fieldManager={FIELD_MANAGER}"),
            "application/json-patch+json",
            &operations,
        )
        .await;
    match written {
        // A patch is applied before its version is compared, so one that no longer fits fails as invalid.
        Err(Error::Refused { request, code: 422, message }) => {
            let is_stale =
                api.get(path).await?["metadata"]["resourceVersion"] != read["metadata"]["resourceVersion"];
            Err(Error::Refused { request, code: if is_stale { 409 } else { 422 }, message })
        }
        other => other,
    }
}

/// Undoes the cuts on every object, or on `only` these, whoever made them. Waits out a server that is
/// away for `patience`.
pub async fn restore(
    api: &Api,
    record: &Record,
    only: Option<&[ObjectId]>,
    patience: Duration,
) -> Restoration {
    let (deadline, mut restoration) = (Instant::now() + patience, Restoration::default());
    loop {
        restoration.failures.clear();
        for kind in
            CUTTABLE.into_iter().filter(|kind| only.is_none_or(|ids| ids.iter().any(|id| id.kind == *kind)))
        {
            if let Err(error) = restore_kind(api, kind, record, only, &mut restoration).await {
                restoration.failures.push(error);
            }
            if matches!(
                restoration.failures.last(),
                Some(Error::Unreachable { .. } | Error::Credentials { .. })
            ) {
                break;
            }
        }
        // A server that has just started forbids everything until it has read its roles.
        let may_pass = |error: &Error| error.is_transient() || error.code() == Some(403);
        if Instant::now() > deadline || !restoration.failures.iter().any(may_pass) {
            return restoration;
        }
        tokio::time::sleep(RETRY).await;
    }
}

async fn restore_kind(
    api: &Api,
    kind: &str,
    record: &Record,
    only: Option<&[ObjectId]>,
    done: &mut Restoration,
) -> Result<(), Error> {
    let source = Source::of(kind);
    for version in &source.versions {
        let list = match api.get(&source.collection(version)).await {
            Err(error) if error.code() == Some(404) => continue,
            list => list?,
        };
        for object in list["items"].items() {
            let id = ObjectId::of(kind, "", object["metadata"]["name"].str());
            if only.is_none_or(|ids| ids.contains(&id)) {
                match restore_object(api, &id, &path_of(&id, version), object, record).await {
                    Ok(true) if !done.restored.contains(&id) => done.restored.push(id),
                    Ok(_) => {}
                    Err(error) if error.code() == Some(404) => {}
                    Err(error) => done.failures.push(error),
                }
            }
        }
        break;
    }
    Ok(())
}

/// Says whether there was a cut to undo.
async fn restore_object(
    api: &Api,
    id: &ObjectId,
    path: &str,
    object: &Value,
    record: &Record,
) -> Result<bool, Error> {
    let original = journal::restored(object, record.steps_on(object))
        .map_err(|reason| Error::Object { object: format!("{id:#}"), reason })?;
    let was_cut = original != *object;
    let current = if was_cut { change(api, path, object, &original).await? } else { original };
    // While we own a field that we put back, the next server-side apply that changes it would conflict.
    let managers = current["metadata"]["managedFields"].items();
    let ours = managers
        .iter()
        .position(|entry| entry["manager"].str() == FIELD_MANAGER)
        .filter(|_| managers.len() > 1);
    if let Some(at) = ours {
        patch(
            api,
            path,
            &current,
            vec![map! { "op" => "remove", "path" => format!("/metadata/managedFields/{at}") }],
        )
        .await?;
    }
    Ok(was_cut)
}
