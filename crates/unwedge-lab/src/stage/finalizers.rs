//! Stands in for the controllers that take finalizers off the objects of a namespace that is being deleted.
//!
//! Nothing in a manifest says whose a finalizer is. So it is taken to be that of any workload which the
//! real authorizer allows to change the object, and of a controller outside the input if there is none.

use std::collections::BTreeSet;
use std::time::SystemTime;

use http::Method;
use serde_json::{Value, json};

use crate::api::{Answer, Api, Patch, Place, core_path};
use crate::error::{Error, Result};
use crate::object::Fields;
use crate::plane::users;
use crate::{Lab, ObjectId};

/// Those that the real API server and controller manager take off.
const TAKEN_OFF_FOR_REAL: [&str; 4] =
    ["kubernetes.io/pvc-protection", "batch.kubernetes.io/job-tracking", "foregroundDeletion", "orphan"];
/// Kubernetes' own too, but the cloud's controller takes it off.
const OF_THE_CLOUD: &str = "service.kubernetes.io/load-balancer-cleanup";
/// The name under which admission and the audit log see a controller that is not in the input.
const CONTROLLER_ELSEWHERE: &str = "unwedge:controller-elsewhere";

/// A finalizer that is still on an object.
pub(super) struct Finalizer {
    name: String,
    place: Place,
    /// Empty if its controller runs elsewhere.
    controllers: Vec<Controller>,
    /// The attempts in which nobody could take it off.
    failures: Vec<SystemTime>,
}

#[derive(Clone)]
struct Controller {
    workload: ObjectId,
    user: String,
    /// `patch` or `update`: one that it was allowed while the cluster was healthy.
    verb: &'static str,
}

impl Finalizer {
    pub(super) fn has_stayed_since(&self, moment: SystemTime) -> bool {
        self.failures.iter().filter(|&&began| began > moment).count() >= 2
    }

    /// The worst order: the namespace controller has first been through all that it can delete, such
    /// as the RoleBinding that a controller depends on.
    fn is_due(&self, namespace: &Value) -> bool {
        if self.place.id.namespace.is_empty() {
            return namespace.items("/spec/finalizers").is_empty();
        }
        // It looks at nothing else while a pod is left.
        if self.place.id.kind == "Pod" {
            return true;
        }
        let remaining = namespace.condition("NamespaceFinalizersRemaining");
        remaining.is_some_and(|it| it.text("/message").split(' ').any(|word| word == self.name))
    }

    async fn take_off(&self, api: &Api, verb: &str, stored: &Value) -> Answer {
        let others: Vec<_> =
            stored.items("/metadata/finalizers").iter().filter(|it| **it != self.name).collect();
        if verb == "patch" {
            let metadata =
                json!({"finalizers": others, "resourceVersion": stored["metadata"]["resourceVersion"]});
            return api.patch(&self.place.path(), Patch::Merge, &json!({"metadata": metadata})).await;
        }
        let mut changed = stored.clone();
        changed["metadata"]["finalizers"] = json!(others);
        api.send(Method::PUT, &self.place.path(), "application/json", Some(&changed)).await
    }
}

impl Lab {
    /// The finalizers on a namespace, on the input's objects in it and on its pods. The cluster has to be healthy.
    pub(super) async fn finalizers_in(&mut self, namespace: &str) -> Result<Vec<Finalizer>> {
        let (input, pods) = {
            let state = self.world.lock();
            let pod = |it: &Value| json!({"apiVersion": "v1", "kind": "Pod", "metadata": it["metadata"]});
            (state.input.clone(), state.pods.values().map(|it| pod(it)).collect::<Vec<_>>())
        };
        let mut finalizers = Vec::new();
        for object in input.eventual_objects().chain(&pods) {
            let names = object.items("/metadata/finalizers").iter().filter_map(Value::as_str);
            for name in names.filter(|name| !TAKEN_OFF_FOR_REAL.contains(name)) {
                // The control has reported an object of a kind that the server does not know.
                let Ok(place) = self.api.place(object, &input.default_namespace).await else { continue };
                if place.id.namespace != namespace && place.id != ObjectId::new("Namespace", "", namespace) {
                    continue;
                }
                let mut controllers = Vec::new();
                if name != OF_THE_CLOUD {
                    controllers = self.controllers_allowed(object.group(), &place, namespace).await?;
                }
                if !controllers.is_empty() && !controllers.iter().any(|it| self.is_running(&it.workload)) {
                    let reason = "no workload that may take it off has come up";
                    self.baseline.leave_out(format!("finalizer {name}"), reason.into());
                    self.baseline.proves_no_recovery = true;
                    controllers.clear();
                }
                finalizers.push(Finalizer { name: name.into(), place, controllers, failures: Vec::new() });
            }
        }
        Ok(finalizers)
    }

    async fn controllers_allowed(
        &self,
        group: &str,
        place: &Place,
        namespace: &str,
    ) -> Result<Vec<Controller>> {
        let input = self.world.lock().input.clone();
        let mut controllers = Vec::new();
        for (workload, object) in input.workloads() {
            let account = crate::kubelet::needs::service_account(
                &object["spec"]["template"]["spec"],
                &workload.namespace,
            );
            let name = account.as_ref().map_or("default", |account| &account.name);
            let user = format!("system:serviceaccount:{}:{name}", workload.namespace);
            let groups = [
                "system:authenticated",
                "system:serviceaccounts",
                &format!("system:serviceaccounts:{}", workload.namespace),
            ];
            for verb in ["patch", "update"] {
                let attributes = json!({
                    "verb": verb, "group": group, "resource": place.resource(), "namespace": namespace, "name": place.id.name,
                });
                let review = json!({
                    "apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview",
                    "spec": {"user": user, "groups": groups, "resourceAttributes": attributes},
                });
                let answer =
                    self.api.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await;
                if answer.map_err(Error::request(format!("ask what {user} may do")))?["status"]["allowed"]
                    == true
                {
                    controllers.push(Controller { workload: workload.clone(), user, verb });
                    break;
                }
            }
        }
        Ok(controllers)
    }

    /// Lets each finalizer's controllers try once.
    pub(super) async fn take_finalizers_off(&mut self, namespace: &str) {
        if self.trial.finalizers.is_empty() {
            return;
        }
        let Ok(namespace) = self.api.get(&core_path(&ObjectId::new("Namespace", "", namespace))).await else {
            return;
        };
        for mut finalizer in std::mem::take(&mut self.trial.finalizers) {
            let began = SystemTime::now();
            if finalizer.is_due(&namespace)
                && let Ok(stored) = self.api.get(&finalizer.place.path()).await
                && stored.is_terminating()
            {
                let (name, object) = (&finalizer.name, &finalizer.place.id);
                match self.try_controllers(&finalizer, &stored).await {
                    Ok(()) => {
                        self.note(format!("finalizer {name} is taken off {object}"));
                        continue;
                    }
                    Err(reason) if finalizer.failures.is_empty() => {
                        self.note(format!("finalizer {name} stays on {object}: {reason}"));
                    }
                    Err(_) => {}
                }
                finalizer.failures.push(began);
            }
            self.trial.finalizers.push(finalizer);
        }
    }

    /// Says why, if none of them takes it off.
    async fn try_controllers(&self, finalizer: &Finalizer, stored: &Value) -> Result<(), String> {
        let impersonator = self.api.signed_in(self.plane.token(users::IMPERSONATOR));
        if finalizer.controllers.is_empty() {
            let api = impersonator.impersonating(CONTROLLER_ELSEWHERE, &["system:masters"]);
            return finalizer
                .take_off(&api, "patch", stored)
                .await
                .map(drop)
                .map_err(|it| reason(&it, stored));
        }
        let mut reasons = BTreeSet::new();
        for Controller { workload, user, verb } in &finalizer.controllers {
            if !self.is_running(workload) {
                reasons.insert(format!("{workload} no longer runs"));
                continue;
            }
            match finalizer.take_off(&impersonator.impersonating(user, &[]), verb, stored).await {
                Ok(_) => return Ok(()),
                Err(failure) => reasons.insert(reason(&failure, stored)),
            };
        }
        Err(Vec::from_iter(reasons).join("; "))
    }
}

/// A policy's message about a Secret can quote its values.
fn reason(failure: &crate::api::Failure, stored: &Value) -> String {
    match failure.refuser() {
        Some(refuser) => format!("{refuser} refuses the write"),
        None if stored.kind() == "Secret" => format!("the server answers with status {}", failure.code),
        None => failure.message.clone(),
    }
}
