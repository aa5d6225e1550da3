//! What a pod's program does once it runs, under its own service account.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::time::sleep;

use super::pod::path_of;
use super::{Kubelet, RETRY};
use crate::ObjectId;
use crate::api::{Failure, Patch};
use crate::input::is_admission;
use crate::object::Fields;
use crate::stage::without_left_out;

impl Kubelet {
    pub(super) async fn run_program(self, pod: Arc<Value>) {
        let program =
            self.world.lock().input.programs.get(&ObjectId::owner_of(&pod)).cloned().unwrap_or_default();
        let api = self.impersonator.as_service_account(pod.namespace(), pod.text("/spec/serviceAccountName"));

        let labels = json!({"metadata": {"labels": program.pod_labels}});
        while !program.pod_labels.is_empty()
            && api.patch(&path_of(&pod), Patch::Merge, &labels).await.is_err()
        {
            sleep(RETRY).await;
        }
        for object in &program.applies {
            let object = {
                let state = self.world.lock();
                if is_admission(object) && !state.admission_on {
                    continue;
                }
                without_left_out(object, &state.left_out)
            };
            while api.apply(&object, pod.namespace(), Patch::Merge).await.is_err_and(may_pass) {
                sleep(RETRY).await;
            }
        }
        if let Some(running) = self.world.lock().running.get_mut(pod.uid()) {
            running.settled = true;
        }
    }
}

/// A program tries again while it is refused, unanswered or early. It skips what the server can never take.
fn may_pass(failure: Failure) -> bool {
    failure.refuser().is_some() || failure.code == 0 || failure.lacks_namespace()
}
