//! `install` and `reinstall`: the input is applied in order, faster than any pod starts.

use std::time::Duration;

use serde_json::{Value, json};

use super::provide::placeholder;
use super::without_left_out;
use crate::api::{Patch, core_path};
use crate::audit::AuditLog;
use crate::error::{Error, Result};
use crate::input::{is_admission, is_webhook_configuration};
use crate::object::Fields;
use crate::plane::etcd::Stored;
use crate::plane::{STEP_LIMIT, users};
use crate::{Input, Lab, ObjectId};

/// The controllers that act only after the last object. They are held by taking away their
/// permissions, which leaves the leader lease and those that furnish a new namespace alone.
const HELD_CONTROLLERS: [&str; 8] = [
    "deployment-controller",
    "replicaset-controller",
    "statefulset-controller",
    "daemon-set-controller",
    "job-controller",
    "replication-controller",
    "endpointslice-controller",
    "endpoint-controller",
];
/// What the controllers put into every namespace, by kind and name.
const DEFAULT_OBJECTS: [(&str, &str); 2] = [("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")];
pub(super) const WARM_UP_NAMESPACE: &str = "unwedge-warm-up";

impl Lab {
    /// Takes over what came up in `control`, another lab with the same input.
    pub(crate) fn learn_from(&mut self, control: &Lab) {
        self.baseline = control.baseline.clone();
        let left_out = control.world.lock().left_out.clone();
        self.world.lock().left_out = left_out;
    }

    /// Applies the input in order to this lab, which has to be empty, and keeps re-applying what is refused.
    pub(crate) async fn install(&mut self, input: &Input) -> Result<()> {
        self.adopt(input).await?;
        self.warm_up().await?;
        for namespace in input.undeclared_namespaces() {
            self.wait_until_furnished(namespace).await?;
        }
        let permissions = self.hold_controllers().await?;
        self.begin_trial(None, "admin applies the input to an empty cluster".into());
        self.apply_in_order(input).await?;
        for binding in &permissions {
            self.plane.etcd.put_back(binding).await?;
        }
        self.world.lock().pods_held = false;
        Ok(())
    }

    /// Like [`Lab::install`], but the webhook configurations are there first, as the programs left
    /// them, and the nodes and leaders have yet to start.
    pub(crate) async fn reinstall(&mut self, input: &Input) -> Result<()> {
        self.adopt(input).await?;
        // The controllers' own accounts are made when they first run, and are not lost.
        self.warm_up().await?;
        self.cut_power().await?;
        for workload in input.pod_specs().into_keys() {
            for (kind, name) in DEFAULT_OBJECTS {
                let id = ObjectId::new(kind, &workload.namespace, name);
                self.plane.etcd.take(&format!("{}/{}/{name}", id.resource(), id.namespace)).await?;
            }
        }
        self.register(input, is_webhook_configuration).await?;
        self.wait_for_admission().await?;
        self.begin_trial(None, "admin applies the input to a cluster that has only its webhooks".into());
        self.apply_in_order(input).await?;
        self.restore_power().await
    }

    async fn apply_in_order(&mut self, input: &Input) -> Result<()> {
        self.world.lock().admission_on = true;
        let mut failed = Vec::new();
        for (position, object) in input.objects.iter().enumerate() {
            if !self.baseline.rejected.contains(&position) {
                let object = without_left_out(object, &self.world.lock().left_out);
                if !self.apply_once(&object, input).await? {
                    failed.push((position, object));
                }
            }
        }
        self.note("the last object has been sent; controllers and kubelets begin".into());
        for (position, object) in failed {
            let id = self.identify(&object, input).await;
            self.trial.reapplier.add(&self.admin, position, id, object);
        }
        Ok(())
    }

    /// Tells whether the object went in. If so, it has had its full effect, which is the worst order.
    async fn apply_once(&mut self, object: &Value, input: &Input) -> Result<bool> {
        if let Err(failure) = self.admin.apply(object, &input.default_namespace, Patch::Strategic).await {
            // A refused IPAddress reaches the Service's author as a failure to allocate one.
            let got_no_address = failure.code == 500 && object.kind() == "Service";
            if failure.refuser().is_some() || failure.lacks_namespace() || got_no_address {
                let id = self.identify(object, input).await;
                self.trial.outcome.refused_objects.insert(id);
            }
            return self.plane.check().map(|()| false);
        }
        let controllers_run = !self.kubelets.is_empty();
        match object.kind() {
            "Namespace" if controllers_run => self.wait_until_furnished(object.name()).await?,
            "CustomResourceDefinition" => self.wait_until_served(object, input).await?,
            kind if is_webhook_configuration(object) => self.wait_for_webhooks(kind).await?,
            _ if is_admission(object) => self.wait_for_policies().await?,
            _ => {}
        }
        Ok(true)
    }

    /// Waits until each of a namespace's default objects exists, or has been refused.
    pub(crate) async fn wait_until_furnished(&self, namespace: &str) -> Result<()> {
        for (kind, name) in DEFAULT_OBJECTS {
            let id = ObjectId::new(kind, namespace, name);
            let refused = |write: &crate::Write| {
                write.refused_by.is_some() && write.namespace == namespace && write.resource == id.resource()
            };
            let tried = || async {
                self.api.get(&core_path(&id)).await.is_ok()
                    || self.audit_log().is_ok_and(|log| log.iter().any(refused))
            };
            self.plane.wait_for(&id.to_string(), STEP_LIMIT, tried).await?;
        }
        Ok(())
    }

    /// Waits until the server knows the kind that a definition adds, if the input uses it.
    async fn wait_until_served(&self, definition: &Value, input: &Input) -> Result<()> {
        let defined = (definition.text("/spec/group"), definition.text("/spec/names/kind"));
        let mut objects = input.objects.iter().enumerate();
        let user =
            objects.find(|(at, o)| (o.group(), o.kind()) == defined && !self.baseline.rejected.contains(at));
        let Some((_, object)) = user else { return Ok(()) };
        let served = || async { self.api.place(object, &input.default_namespace).await.is_ok() };
        // The version in question may come with a later definition; the object is then retried.
        match self.plane.wait_for(defined.1, Duration::from_secs(20), served).await {
            Err(Error::TimedOut(_)) => Ok(()),
            result => result,
        }
    }

    /// Gives each controller something to do, so that it holds a token as it would in a real cluster.
    async fn warm_up(&self) -> Result<()> {
        let mut log = AuditLog::from_now(self.plane.audit_log());
        for object in &idle_workloads() {
            self.api
                .ensure(object, WARM_UP_NAMESPACE)
                .await
                .map_err(Error::request("warm the controllers up"))?;
        }
        let mut silent: Vec<_> = HELD_CONTROLLERS.map(users::controller).into();
        let all_wrote = || {
            let writes = log.read().unwrap_or_default();
            silent.retain(|user| !writes.iter().any(|write| write.user == *user));
            std::future::ready(silent.is_empty())
        };
        let waited = self.plane.wait_for("the controllers", STEP_LIMIT, all_wrote).await;
        waited.map_err(|error| match error {
            Error::TimedOut(_) => Error::TimedOut(format!("a first write by {}", silent.join(", "))),
            error => error,
        })
    }

    /// Returns the role bindings that release the controllers when they are put back.
    async fn hold_controllers(&self) -> Result<Vec<Stored>> {
        self.world.lock().pods_held = true;
        let mut bindings = Vec::new();
        for controller in HELD_CONTROLLERS {
            bindings.extend(
                self.plane.etcd.take(&format!("clusterrolebindings/system:controller:{controller}")).await?,
            );
        }
        let [.., last] = HELD_CONTROLLERS;
        let review = json!({"spec": {
            "user": users::controller(last), "resourceAttributes": {"verb": "create", "resource": "endpoints"},
        }});
        let held = || async {
            let answer = self.api.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await;
            answer.is_ok_and(|answer| answer["status"]["allowed"] != true)
        };
        self.plane.wait_for("the controllers to be held", STEP_LIMIT, held).await?;
        Ok(bindings)
    }
}

/// A namespace, and in it an object for each of the held controllers. None of them makes a pod.
fn idle_workloads() -> [Value; 7] {
    let labels = json!({"app": "warm-up"});
    let object = |version: &str, kind: &str, spec: Value| {
        let metadata = json!({"name": "warm-up"});
        json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})
    };
    let workload = |version: &str, kind: &str, mut spec: Value| {
        let restart = if kind == "Job" { "Never" } else { "Always" };
        let containers = json!([{"name": "none", "image": "none"}]);
        let pod = json!({"containers": containers, "nodeSelector": labels, "restartPolicy": restart});
        spec["template"] = json!({"metadata": {"labels": labels}, "spec": pod});
        object(version, kind, spec)
    };
    let idle = json!({"replicas": 0, "serviceName": "warm-up", "selector": {"matchLabels": labels}});
    [
        placeholder(&ObjectId::new("Namespace", "", WARM_UP_NAMESPACE)),
        workload("apps/v1", "Deployment", idle.clone()),
        workload("apps/v1", "StatefulSet", idle.clone()),
        workload("apps/v1", "DaemonSet", idle),
        workload("batch/v1", "Job", json!({"completions": 0})),
        workload("v1", "ReplicationController", json!({"replicas": 0})),
        object("v1", "Service", json!({"selector": labels, "ports": [{"port": 1}]})),
    ]
}
