//! Kubernetes Events, for `kubectl get events`.

use unwedge_cluster::{Api, escaped, timestamp};
use unwedge_core::map;
use unwedge_core::model::ObjectId;
use unwedge_core::model::resources::api_version;

/// The API server's limit for a message is 1024 bytes.
const MESSAGE_BYTES: usize = 1000;

#[derive(Clone, Copy)]
pub enum Kind {
    Found,
    Cleared,
    Rescued,
    RescueFailed,
}

/// Sends an Event in the background. A wedged cluster may refuse it, and the log has it anyway.
pub fn record(api: &Api, kind: Kind, about: Option<&ObjectId>, message: &str) {
    let about = about.cloned().unwrap_or_else(|| ObjectId::namespace("default"));
    let namespace = if about.namespace.is_empty() { "default" } else { &about.namespace };
    let (severity, reason) = match kind {
        Kind::Found => ("Warning", "UnwedgeFinding"),
        Kind::Cleared => ("Normal", "UnwedgeCleared"),
        Kind::Rescued => ("Warning", "UnwedgeRescued"),
        Kind::RescueFailed => ("Warning", "UnwedgeRescueFailed"),
    };
    let now = timestamp(api.now());
    let event = map! {
        "metadata" => map! { "generateName" => "unwedge-" },
        "involvedObject" => map! {
            "apiVersion" => api_version(&about.group, "v1"),
            "kind" => &about.kind,
            "namespace" => &about.namespace,
            "name" => &about.name,
        },
        "type" => severity,
        "reason" => reason,
        "message" => &message[..message.floor_char_boundary(MESSAGE_BYTES)],
        "source" => map! { "component" => "unwedge-guard" },
        "firstTimestamp" => now.as_str(),
        "lastTimestamp" => now.as_str(),
        "count" => 1,
    };
    let (api, path) = (api.clone(), format!("/api/v1/namespaces/{}/events", escaped(namespace)));
    tokio::spawn(async move { api.create(&path, &event).await.is_ok() });
}
