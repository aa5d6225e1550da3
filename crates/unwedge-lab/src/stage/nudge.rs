//! Makes controllers that have backed off try again, so that silence means something.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::{Lab, ObjectId};

impl Lab {
    /// The node controller tries to lift a taint only when the node changes.
    pub(super) async fn nudge_nodes(&self) -> Result<()> {
        if self.world.lock().has_all_nodes() {
            return Ok(());
        }
        self.plane.etcd.touch_all("minions").await
    }

    /// Touches whatever has a part in bringing back the given workloads, Services and Namespaces.
    pub(super) async fn nudge(&self, objects: impl IntoIterator<Item = &ObjectId>) -> Result<()> {
        let (mut keys, mut folders) = (BTreeSet::new(), BTreeSet::new());
        for id @ ObjectId { kind, namespace, name } in objects {
            keys.insert(match kind.as_str() {
                "Namespace" => format!("namespaces/{name}"),
                "Service" => format!("services/specs/{namespace}/{name}"),
                "ReplicationController" => format!("controllers/{namespace}/{name}"),
                _ => format!("{}/{namespace}/{name}", id.resource()),
            });
            if kind == "Deployment" {
                folders.insert(format!("replicasets/{namespace}"));
            }
            if !namespace.is_empty() {
                // A namespace may still lack its default objects, and an account its token Secret.
                keys.insert(format!("namespaces/{namespace}"));
                folders.insert(format!("serviceaccounts/{namespace}"));
            }
        }

        // Old schedulers retry a failed binding only after some change, such as to a Service.
        keys.insert("services/specs/default/kubernetes".into());

        for key in keys {
            self.plane.etcd.touch(&key).await;
        }
        for folder in folders {
            self.plane.etcd.touch_all(&folder).await?;
        }
        Ok(())
    }
}
