//! Removes a webhook configuration whose backend is gone for good.

use std::path::{Path, PathBuf};

use http::Method;
use unwedge_core::cluster::Cluster;
use unwedge_core::map;
use unwedge_core::model::ObjectId;

use super::write::path_of;
use crate::api::{JSON, escaped};
use crate::journal::write_private;
use crate::{Api, Error, View};

/// The configurations that `name` or `Kind/name` means. Fails unless none of their webhooks has a backend.
pub fn orphan(view: &View, name: &str) -> Result<Vec<ObjectId>, Error> {
    let cluster = Cluster::new(&view.input);
    let refuse = |reason: String| Err(Error::Object { object: name.into(), reason });
    let mut found = Vec::new();
    for (_, webhook) in cluster.running_webhooks() {
        let id = &webhook.configuration.id;
        if (id.name != name && name.parse().as_ref() != Ok(id)) || !webhook.configuration.is_from_server() {
            continue;
        }
        if !cluster.is_whole()
            || webhook.backend.is_none_or(|backend| cluster.backends[backend].absence.is_none())
        {
            return refuse(format!(
                "it is no orphan, since webhook {} may have a backend; use --open",
                webhook.spec.name
            ));
        }
        found.push(id.clone());
    }
    found.dedup();
    if found.is_empty() {
        refuse("the cluster has no webhook configuration of that name".into())
    } else {
        Ok(found)
    }
}

/// Deletes a configuration, once a copy that `kubectl create -f` takes is safe in `folder`. Returns that file.
pub async fn remove_orphan(api: &Api, id: &ObjectId, folder: &Path) -> Result<PathBuf, Error> {
    let path = path_of(id, "v1");
    let object = api.get(&path).await?;
    let own = &object["metadata"];
    let portable =
        map! { "name" => &own["name"], "labels" => &own["labels"], "annotations" => &own["annotations"] };
    let backup =
        folder.join(format!("removed-{}-{}-{}.json", api.now(), id.kind.to_lowercase(), escaped(&id.name)));
    write_private(&backup, &object.with("metadata", portable))?;
    let options = map! { "preconditions" => map! { "uid" => &own["uid"], "resourceVersion" => &own["resourceVersion"] } };
    api.write(Method::DELETE, &path, JSON, &options).await?;
    Ok(backup)
}
