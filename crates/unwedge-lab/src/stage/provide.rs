//! Makes what a healthy cluster would have, although the input does not hold it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::api::{Api, Patch};
use crate::object::Fields;
use crate::plane::users;
use crate::{Input, Lab, ObjectId};

/// The volumes of such a class are made by hand, ahead of any claim.
const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";

/// The host path of a volume whose driver the input does not show.
pub(super) const NOWHERE: &str = "/nonexistent";

/// An empty object of the core group.
pub(super) fn placeholder(id: &ObjectId) -> Value {
    json!({"apiVersion": "v1", "kind": id.kind, "metadata": {"name": id.name, "namespace": id.namespace}})
}

/// Stand-ins for what pods mount, their service accounts, their claims and their priority classes.
fn needs_of_pods(input: &Input) -> BTreeMap<ObjectId, Value> {
    let (mut objects, essential, specs) = (Vec::new(), input.essential_workloads(), input.pod_specs());
    // It is for the server to say what becomes of an essential pod whose class is missing.
    let is_essential =
        |class: &str| specs.iter().any(|(id, it)| essential.contains(id) && it["priorityClassName"] == class);
    for (workload, spec) in input.pod_specs() {
        // The real one is published into every namespace.
        let needs = input.needs_of(&workload).into_iter().filter(|id| id.name != "kube-root-ca.crt");
        objects.extend(needs.map(|id| placeholder(&id)));

        let claims =
            spec.items("/volumes").iter().map(|volume| volume.text("/persistentVolumeClaim/claimName"));
        objects.extend(claims.filter(|name| !name.is_empty()).map(|name| {
            let mut claim = placeholder(&ObjectId::new("PersistentVolumeClaim", &workload.namespace, name));
            claim["spec"] =
                json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
            claim
        }));
        let class = spec.text("/priorityClassName");
        if !class.is_empty()
            && !class.starts_with("system-")
            && (class.starts_with("openshift-") || !is_essential(class))
        {
            let version = "scheduling.k8s.io/v1";
            objects
                .push(json!({"apiVersion": version, "kind": "PriorityClass", "metadata": {"name": class}}));
        }
    }
    objects.into_iter().map(|object| (input.id_of(&object), object)).collect()
}

// A failure in here leaves a workload down, which the control reports with its reason.
impl Lab {
    pub(super) async fn provide_namespaces(&self, input: &Input) {
        for name in input.undeclared_namespaces() {
            let _ = self.api.ensure(&placeholder(&ObjectId::new("Namespace", "", name)), "").await;
        }
    }

    pub(super) async fn provide_needs(&self, input: &Input) {
        for (id, object) in needs_of_pods(input) {
            let _ = self.api.ensure(&object, &id.namespace).await;
        }
    }

    /// Provides what the pods of an upgrade need and neither version makes. Returns what has to
    /// wait for a new namespace.
    pub(super) async fn provide_absent_needs(
        &self,
        input: &Input,
        previous: &Input,
    ) -> Vec<(ObjectId, Value)> {
        let made: BTreeSet<_> = [input, previous]
            .iter()
            .flat_map(|it| it.eventual_objects().map(|object| it.id_of(object)))
            .collect();
        let mut unprovided = Vec::new();
        for (id, object) in needs_of_pods(input).into_iter().filter(|(id, _)| !made.contains(id)) {
            if self.api.ensure(&object, &id.namespace).await.is_err_and(|failure| failure.lacks_namespace()) {
                unprovided.push((id, object));
            }
        }
        unprovided
    }

    /// With no load, a HorizontalPodAutoscaler keeps its target at its minimum.
    pub(super) async fn scale_as_autoscalers_would(&self, input: &Input) {
        let is_autoscaler =
            |it: &&Value| (it.group(), it.kind()) == ("autoscaling", "HorizontalPodAutoscaler");
        for autoscaler in input.objects.iter().filter(is_autoscaler) {
            let (target, namespace) =
                (&autoscaler["spec"]["scaleTargetRef"], input.id_of(autoscaler).namespace);
            let workload = input.find(&ObjectId::new(target.kind(), &namespace, target.text("/name")));
            // It leaves a workload alone that has been scaled to zero.
            let Some(workload) = workload.filter(|workload| workload["spec"]["replicas"] != 0) else {
                continue;
            };
            let scale = json!({"spec": {"replicas": autoscaler.number("/spec/minReplicas").unwrap_or(1)}});
            if let Ok(place) = self.api.place(workload, &namespace).await {
                let _ = self.api.patch(&place.path(), Patch::Merge, &scale).await;
            }
        }
    }

    /// Who makes the volumes of a class: one of its provisioners that runs, or the lab if the input has none.
    /// In the control, all that has a claim has its volume.
    fn provisioner_of(&self, class: &str) -> Option<Api> {
        let state = self.world.lock();
        let programs = state.input.programs.iter().filter(|(_, program)| program.provisions.contains(class));
        let provisioners: Vec<_> = programs.map(|(id, _)| id).collect();
        if provisioners.is_empty() || !state.admission_on {
            return Some(self.api.clone());
        }
        let pod =
            provisioners.into_iter().filter(|id| state.runs(id)).find_map(|id| state.pods_of(id).next())?;
        let impersonator = self.api.signed_in(self.plane.token(users::IMPERSONATOR));
        Some(impersonator.as_service_account(pod.namespace(), pod.text("/spec/serviceAccountName")))
    }

    /// Whether a provisioner would act on a claim: its class is stored, and has no first pod to wait for.
    async fn is_due(&self, claim: &Value) -> bool {
        let name = claim.text("/spec/storageClassName");
        let input = self.world.lock().input.clone();
        if !self.world.lock().admission_on
            || !input.objects.iter().any(|it| it.kind() == "StorageClass" && it.name() == name)
        {
            return true;
        }
        let has_node = !claim.text("/metadata/annotations/volume.kubernetes.io~1selected-node").is_empty();
        let class = self.api.get(&format!("/apis/storage.k8s.io/v1/storageclasses/{name}")).await;
        class.is_ok_and(|class| {
            has_node
                || class["volumeBindingMode"] != "WaitForFirstConsumer"
                || class["provisioner"] == NO_PROVISIONER
        })
    }

    /// Plays the storage provisioners. The real controller binds what they make, and the real scheduler waits for that.
    /// Says whether a claim is about to be bound.
    pub(super) async fn provide_volumes(&self) -> bool {
        let (mut unprovisioned, mut has_provided) = (BTreeSet::new(), false);
        let input = self.world.lock().input.clone();
        let claims = self.api.get("/api/v1/persistentvolumeclaims").await.unwrap_or_default();
        for claim in claims.items("/items").iter().filter(|claim| claim.text("/spec/volumeName").is_empty()) {
            let spec = &claim["spec"];
            let mut volume = json!({
                "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": format!("pvc-{}", claim.uid())},
                "spec": {
                    "capacity": spec["resources"]["requests"], "accessModes": spec["accessModes"],
                    "storageClassName": spec["storageClassName"], "volumeMode": spec["volumeMode"],
                    "claimRef": {"namespace": claim.namespace(), "name": claim.name(), "uid": claim.uid()},
                },
            });
            match input.csi_driver_of(spec.text("/storageClassName")) {
                Some(driver) => {
                    volume["spec"]["csi"] = json!({"driver": driver, "volumeHandle": claim.uid()})
                }
                None => volume["spec"]["hostPath"] = json!({"path": NOWHERE}),
            }
            let is_new = self.api.get(&format!("/api/v1/persistentvolumes/{}", volume.name())).await.is_err();
            let is_made = match self.provisioner_of(spec.text("/storageClassName")) {
                Some(api) if self.is_due(claim).await => {
                    let made = api.ensure(&volume, "").await;
                    has_provided |= is_new && made.is_ok();
                    !made.is_err_and(|failure| failure.refuser().is_some())
                }
                _ => false,
            };
            unprovisioned.extend(
                (!is_made).then(|| ObjectId::new("PersistentVolumeClaim", claim.namespace(), claim.name())),
            );
        }
        self.world.lock().unprovisioned = unprovisioned;
        has_provided
    }
}
