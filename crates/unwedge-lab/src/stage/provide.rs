//! Makes what a healthy cluster would have, although the input does not hold it.

use serde_json::{Value, json};

use crate::object::Fields;
use crate::{Input, Lab, ObjectId};

/// An empty object of the core group.
pub(super) fn placeholder(id: &ObjectId) -> Value {
    json!({"apiVersion": "v1", "kind": id.kind, "metadata": {"name": id.name, "namespace": id.namespace}})
}

// A failure in here leaves a workload down, which the control reports with its reason.
impl Lab {
    pub(super) async fn provide_namespaces(&self, input: &Input) {
        for name in input.undeclared_namespaces() {
            let _ = self.api.ensure(&placeholder(&ObjectId::new("Namespace", "", name)), "").await;
        }
    }

    /// What pods mount, their service accounts, their claims and their priority classes.
    pub(super) async fn provide_needs(&self, input: &Input) {
        for (workload, spec) in input.pod_specs() {
            // The real one is published into every namespace.
            let needs = input.needs_of(&workload).into_iter().filter(|id| id.name != "kube-root-ca.crt");
            let mut objects: Vec<_> = needs.map(|id| placeholder(&id)).collect();

            let claims =
                spec.items("/volumes").iter().map(|volume| volume.text("/persistentVolumeClaim/claimName"));
            objects.extend(claims.filter(|name| !name.is_empty()).map(|name| {
                json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name},
                       "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}})
            }));
            let class = spec.text("/priorityClassName");
            if !class.is_empty() && !class.starts_with("system-") {
                let version = "scheduling.k8s.io/v1";
                objects.push(
                    json!({"apiVersion": version, "kind": "PriorityClass", "metadata": {"name": class}}),
                );
            }
            for object in objects {
                let _ = self.api.ensure(&object, &workload.namespace).await;
            }
        }
    }

    /// Plays the storage provisioner: a volume for each claim that has none.
    pub(super) async fn provide_volumes(&self) {
        let claims = self.api.get("/api/v1/persistentvolumeclaims").await.unwrap_or_default();
        for claim in claims.items("/items").iter().filter(|claim| claim.text("/spec/volumeName").is_empty()) {
            let spec = &claim["spec"];
            let volume = json!({
                "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": format!("pvc-{}", claim.uid())},
                "spec": {
                    "capacity": spec["resources"]["requests"], "accessModes": spec["accessModes"],
                    "storageClassName": spec["storageClassName"], "volumeMode": spec["volumeMode"],
                    "claimRef": {"namespace": claim.namespace(), "name": claim.name(), "uid": claim.uid()},
                    "hostPath": {"path": "/nonexistent"},
                },
            });
            let _ = self.api.ensure(&volume, "").await;
        }
    }
}
