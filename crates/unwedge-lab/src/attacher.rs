//! Stands in for every CSI attacher: it grants each VolumeAttachment that the real controller asks for.

use std::time::Duration;

use serde_json::json;

use crate::api::{Api, Patch};
use crate::object::Fields;
use crate::world::World;

pub(crate) const ATTACHMENTS: &str = "/apis/storage.k8s.io/v1/volumeattachments";
/// The name under which admission and the audit log see it.
pub(crate) const ATTACHER: &str = "unwedge:attacher";
const TICK: Duration = Duration::from_millis(200);

/// It puts no finalizer on an attachment, so the controller's deletion of one detaches at once.
pub(crate) async fn attach_volumes(impersonator: Api, world: World) {
    let api = impersonator.impersonating(ATTACHER, &["system:masters"]);
    loop {
        let attachments: Vec<_> = world.lock().attachments.values().cloned().collect();
        for attachment in attachments.iter().filter(|it| it["status"]["attached"] != true) {
            let path = format!("{ATTACHMENTS}/{}/status", attachment.name());
            // A refused write is made again at the next tick.
            let _ = api.patch(&path, Patch::Merge, &json!({"status": {"attached": true}})).await;
        }
        tokio::time::sleep(TICK).await;
    }
}
