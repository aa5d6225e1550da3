//! The writes to admission objects. Each is conditional on the version that was read.

use http::Method;
use unwedge_core::map;
use unwedge_core::model::ObjectId;
use unwedge_core::value::Value;

use crate::api::{FIELD_MANAGER, escaped};
use crate::journal::between;
use crate::read::Source;
use crate::{Api, Error};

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
    let version = &read["metadata"]["resourceVersion"];
    let condition = map! { "op" => "replace", "path" => "/metadata/resourceVersion", "value" => version };
    let operations: Value = operations.into_iter().chain([condition]).collect();
    let target = format!("{path}?fieldManager={FIELD_MANAGER}");
    match api.write(Method::PATCH, &target, "application/json-patch+json", &operations).await {
        // A patch is applied before its version is compared, so one that no longer fits fails as invalid.
        Err(Error::Refused { request, code: 422, message }) => {
            let is_stale = api.get(path).await?["metadata"]["resourceVersion"] != *version;
            Err(Error::Refused { request, code: if is_stale { 409 } else { 422 }, message })
        }
        other => other,
    }
}

/// Gives up the fields that we put back, or the next server-side apply that changes one would conflict.
pub(super) async fn disown(api: &Api, path: &str, object: &Value) -> Result<(), Error> {
    let managers = object["metadata"]["managedFields"].items();
    let ours = managers.iter().position(|entry| entry["manager"].str() == FIELD_MANAGER);
    // A server takes an empty list to mean that the list is not to change.
    if let Some(at) = ours.filter(|_| managers.len() > 1) {
        let removal = map! { "op" => "remove", "path" => format!("/metadata/managedFields/{at}") };
        patch(api, path, object, vec![removal]).await?;
    }
    Ok(())
}
