//! The life of one pod on its node.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::{Kubelet, RETRY, needs, now};
use crate::ObjectId;
use crate::api::{Patch, core_path};
use crate::object::Fields;
use crate::world::{Running, Waiting};

#[derive(Clone, Copy, PartialEq)]
enum Containers {
    Running,
    /// They run, but fail their readiness probe.
    Unready,
    Crashing,
    Finished,
}

impl Kubelet {
    /// Runs until the pod's object is gone.
    pub(super) async fn tend_pod(self, key: (String, String), uid: String) {
        let address = self.world.lock().new_pod_address();
        let mut program = JoinSet::new();
        while let Some(pod) = self.current(&key, &uid) {
            if !self.world.lock().kubelets_held {
                self.sync_pod(&pod, &address, &mut program).await;
            }
            sleep(RETRY / 2).await;
        }
        let mut state = self.world.lock();
        state.stop_pod(&uid);
        state.waiting.remove(&uid);
    }

    fn current(&self, key: &(String, String), uid: &str) -> Option<Arc<Value>> {
        self.world.lock().pods.get(key).filter(|pod| pod.uid() == uid).cloned()
    }

    async fn sync_pod(&self, pod: &Arc<Value>, address: &str, program: &mut JoinSet<()>) {
        let (uid, workload) = (pod.uid(), ObjectId::owner_of(pod));
        let (ended, crashing, settled) = {
            let state = self.world.lock();
            let settled = state.running.get(uid).map(|running| running.settled);
            (state.ended.contains(uid), state.crashing.contains(&workload), settled)
        };
        let deleted = pod.is_terminating();
        if deleted {
            self.world.lock().stop_pod(uid);
        }
        if deleted || ended || crashing {
            program.abort_all();
            self.world.lock().running.remove(uid);
        }
        if deleted {
            if pod["metadata"]["deletionGracePeriodSeconds"] != 0 {
                let _ = self.api.delete(&format!("{}?gracePeriodSeconds=0", path_of(pod))).await;
            }
        } else if crashing && !ended {
            self.world.lock().waiting.insert(uid.into(), Waiting::Held);
            self.report(pod, address, Containers::Crashing).await;
        } else if pod.text("/status/phase") == "Succeeded" {
            self.world.lock().end_pods(|other| other.uid() == uid);
        } else if settled == Some(true) && pod.text("/spec/restartPolicy") != "Always" {
            self.report(pod, address, Containers::Finished).await;
        } else if settled.is_some() && !self.world.lock().has_quorum(pod) {
            program.abort_all();
            let mut state = self.world.lock();
            state.running.remove(uid);
            state.waiting.insert(uid.into(), Waiting::Peers);
        } else if settled.is_some() || (!ended && self.start(pod, workload, address, program).await) {
            self.report(pod, address, Containers::Running).await;
        } else if self.world.lock().waiting.get(uid) == Some(&Waiting::Peers) {
            self.report(pod, address, Containers::Unready).await;
        }
    }

    /// Starts the pod's containers if nothing stands in the way.
    async fn start(
        &self,
        pod: &Arc<Value>,
        workload: ObjectId,
        address: &str,
        program: &mut JoinSet<()>,
    ) -> bool {
        let prepared = self.prepare(pod, &workload).await;
        let mut state = self.world.lock();
        if let Err(reason) = prepared {
            state.waiting.insert(pod.uid().into(), reason);
            return false;
        }
        // The pod may have been lost while its token was being requested.
        if state.ended.contains(pod.uid()) {
            return false;
        }
        state.waiting.remove(pod.uid());
        let running =
            Running { workload, node: self.node.name.clone(), address: address.into(), settled: false };
        state.running.insert(pod.uid().into(), running);
        program.spawn(self.clone().run_program(pod.clone()));
        true
    }

    async fn prepare(&self, pod: &Value, workload: &ObjectId) -> Result<(), Waiting> {
        let (spec, namespace) = (&pod["spec"], pod.namespace());
        let mut objects = needs::mounted(spec, namespace);
        {
            let state = self.world.lock();
            if state.holds_back(workload) || state.closed_namespace.as_deref() == Some(namespace) {
                return Err(Waiting::Held);
            }
            if spec["hostNetwork"] != true && !state.has_network(&self.node.name) {
                return Err(Waiting::Network);
            }
            if !state.can_mount(workload) {
                return Err(Waiting::Driver);
            }
            if !state.has_attachments(pod) {
                return Err(Waiting::Attachment);
            }
            objects.extend(
                state.input.programs.get(workload).into_iter().flat_map(|program| program.needs.clone()),
            );
        }
        for object in objects {
            self.impersonator.get(&core_path(&object)).await.map_err(|_| Waiting::Object(object))?;
        }
        let account = ObjectId::new("ServiceAccount", namespace, spec.text("/serviceAccountName"));
        for projection in needs::tokens(spec) {
            let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {
                "audiences": projection["audience"].as_str().map(|audience| [audience]),
                "expirationSeconds": projection["expirationSeconds"],
                "boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": pod.name(), "uid": pod.uid()},
            }});
            let issued = self.api.create(&format!("{}/token", core_path(&account)), &request).await;
            issued.map_err(|failure| {
                if failure.code == 404 { Waiting::Object(account.clone()) } else { Waiting::Token }
            })?;
        }
        if self.world.lock().has_quorum(pod) { Ok(()) } else { Err(Waiting::Peers) }
    }

    /// Patches the pod's status if it says something else. The node controller also writes to it.
    async fn report(&self, pod: &Value, address: &str, containers: Containers) {
        let ready = containers == Containers::Running;
        let (phase, state) = match containers {
            Containers::Running | Containers::Unready => {
                ("Running", json!({"running": {"startedAt": now()}}))
            }
            Containers::Crashing => ("Running", json!({"waiting": {"reason": "CrashLoopBackOff"}})),
            Containers::Finished => {
                ("Succeeded", json!({"terminated": {"exitCode": 0, "reason": "Completed"}}))
            }
        };
        if pod.text("/status/phase") == phase && pod.is_ready() == ready {
            return;
        }
        let condition = |kind: &str, holds: bool| {
            let status = if holds { "True" } else { "False" };
            json!({"type": kind, "status": status, "lastTransitionTime": now()})
        };
        let statuses = pod.items("/spec/containers").iter().map(|container| {
            json!({"name": container["name"], "image": container["image"], "imageID": "", "ready": ready,
                   "restartCount": 0, "state": state})
        });
        let conditions =
            [condition("Initialized", true), condition("ContainersReady", ready), condition("Ready", ready)];
        // The UID keeps a late patch off a StatefulSet's next pod of the same name.
        let patch = json!({"metadata": {"uid": pod.uid()}, "status": {
            "phase": phase, "hostIP": self.address, "podIP": address, "podIPs": [{"ip": address}], "startTime": now(),
            "conditions": conditions,
            "containerStatuses": statuses.collect::<Vec<_>>(),
        }});
        let _ = self.api.patch(&format!("{}/status", path_of(pod)), Patch::Strategic, &patch).await;
    }
}

pub(super) fn path_of(pod: &Value) -> String {
    core_path(&ObjectId::new("Pod", pod.namespace(), pod.name()))
}
