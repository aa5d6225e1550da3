//! The scenarios that take something from a healthy cluster. Each returns as soon as it is taken;
//! kubelets, controllers and backends carry on, and [`Lab::settle`] gives the verdict.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Trial;
use super::provide::placeholder;
use super::reapply::Request;
use crate::api::core_path;
use crate::error::{Error, Result};
use crate::object::Fields;
use crate::plane::STEP_LIMIT;
use crate::{Input, Lab, ObjectId, Operation};

/// Kubernetes refuses to delete these.
const IMMORTAL_NAMESPACES: [&str; 3] = ["default", "kube-system", "kube-public"];
/// The API server makes this one again.
const LEASE_NAMESPACE: &str = "kube-node-lease";
/// Each takes some fifteen seconds, most of which the namespace controller spends waiting.
const MOST_NAMESPACES: usize = 12;

impl Lab {
    /// Takes every node, pod and leader lease, and restarts the controllers and the scheduler.
    /// With [`Options::dead_backends_hang`](crate::Options), this is the `slow` scenario.
    pub async fn cold_start(&mut self) -> Result<()> {
        self.cut_power().await?;
        self.begin_trial(None, "every node, pod and leader lease is gone".into());
        self.restore_power().await
    }

    /// Takes the pods of one workload.
    pub async fn lose_pods(&mut self, workload: &ObjectId) -> Result<()> {
        if !self.baseline.workloads.contains(workload) {
            return Err(Error::CannotLose {
                object: workload.clone(),
                reason: "it is not a workload that runs",
            });
        }
        self.begin_trial(Some(workload), format!("the pods of {workload} are gone"));
        self.remove_pods(&BTreeSet::from([workload.clone()])).await
    }

    /// Deletes an object as `admin`, takes the pods of the backends that need it, and keeps
    /// re-applying it. If admission refuses the deletion, only the pods are taken.
    pub async fn lose_object(&mut self, object: &ObjectId) -> Result<()> {
        let input = self.world.lock().input.clone();
        let needing = |among: &BTreeSet<ObjectId>| -> BTreeSet<_> {
            among.iter().filter(|workload| input.needs_of(workload).contains(object)).cloned().collect()
        };
        let candidates = [needing(&self.baseline.backends()), needing(&self.baseline.workloads)];
        let Some(workloads) = candidates.into_iter().find(|workloads| !workloads.is_empty()) else {
            return Err(Error::CannotLose {
                object: object.clone(),
                reason: "no running workload needs it to start",
            });
        };
        let deleted = self.delete_as_admin(object).await?;
        self.remove_pods(&workloads).await?;
        for workload in workloads {
            self.note(format!("the pods of {workload} are gone"));
        }
        if !deleted {
            return Ok(());
        }
        let is_it = |candidate: &&_| input.id_of(candidate) == *object;
        let copy =
            input.eventual_objects().filter(is_it).last().cloned().unwrap_or_else(|| placeholder(object));
        self.trial.reapplier.add(&self.admin, object.clone(), Request::new(Operation::Apply(copy)));
        Ok(())
    }

    /// Stops re-applying lost or refused objects, so that a person or a test can play that part.
    pub fn stop_reapplying(&mut self) {
        self.trial.reapplier = Default::default();
    }

    /// Deletes a namespace as `admin`. Its containers stop before anything else in it is deleted.
    pub async fn uninstall(&mut self, namespace: &str) -> Result<()> {
        let id = ObjectId::new("Namespace", "", namespace);
        if IMMORTAL_NAMESPACES.contains(&namespace) {
            return Err(Error::CannotLose { object: id, reason: "Kubernetes never deletes it" });
        }
        if self.is_gone(&id).await {
            return Err(Error::CannotLose { object: id, reason: "the input has no such namespace" });
        }
        let finalizers = self.finalizers_in(namespace).await?;
        if self.delete_as_admin(&id).await? {
            self.trial.finalizers = finalizers;
            let mut state = self.world.lock();
            state.closed_namespace = Some(namespace.into());
            state.end_pods(|pod| pod.namespace() == namespace);
            self.trial.terminating = Some(namespace.into());
        }
        Ok(())
    }

    /// The objects that a backend needs to start.
    pub(crate) fn objects_to_lose(&self, input: &Input) -> BTreeSet<ObjectId> {
        let needs = self.baseline.backends().into_iter().flat_map(|backend| input.needs_of(&backend));
        // That one is put back by a controller, not by whoever applies the input.
        needs.filter(|id| id.name != "kube-root-ca.crt").collect()
    }

    /// The input's namespaces that can be deleted: those of backends, then those with a finalizer in them,
    /// then the others. Any beyond the first [`MOST_NAMESPACES`] are not staged.
    pub(crate) fn namespaces_to_lose(&mut self, input: &Input) -> Vec<ObjectId> {
        let of_backends: BTreeSet<_> = self.baseline.backends().into_iter().map(|it| it.namespace).collect();
        let namespace_of = |object: &Value| {
            if object.kind() == "Namespace" { object.name() } else { object.namespace() }.to_owned()
        };
        let held = input.objects.iter().filter(|object| !object.items("/metadata/finalizers").is_empty());
        let with_finalizers: BTreeSet<_> = held.map(namespace_of).collect();

        let declared = input.objects.iter().filter(|object| object.kind() == "Namespace").map(Fields::name);
        let used: BTreeSet<&str> = declared.chain(input.undeclared_namespaces()).collect();
        let mut names: Vec<&str> = used.into_iter().collect();
        names.retain(|name| !IMMORTAL_NAMESPACES.contains(name) && *name != LEASE_NAMESPACE);
        names.retain(|&name| of_backends.contains(name) || !input.platform_namespaces.contains(name));
        names.sort_by_key(|&name| (!of_backends.contains(name), !with_finalizers.contains(name)));

        let mut namespaces: Vec<_> = names.iter().map(|name| ObjectId::new("Namespace", "", name)).collect();
        for untried in namespaces.split_off(MOST_NAMESPACES.min(namespaces.len())) {
            let reason =
                format!("a drill deletes at most {MOST_NAMESPACES} namespaces; name this one to try it");
            self.baseline.leave_out(untried.to_string(), reason);
            self.baseline.proves_no_recovery = true;
        }
        namespaces
    }

    /// Makes the cluster healthy again after a trial, the blunt way: without admission.
    pub(crate) async fn heal(&mut self, input: &Input) -> Result<()> {
        self.stop_reapplying();
        self.switch_admission_off().await?;
        if let Some(namespace) = self.trial.terminating.take() {
            let id = ObjectId::new("Namespace", "", &namespace);
            let gone = || async { self.nudge([&id]).await.is_ok() && self.is_gone(&id).await };
            self.plane.wait_for(&format!("{id} to go"), STEP_LIMIT, gone).await?;
            self.world.lock().closed_namespace = None;
        }
        let before = self.baseline.clone();
        self.bring_up(input).await?;
        self.baseline.keep_gaps_of(before);
        Ok(())
    }

    pub(super) async fn is_gone(&self, id: &ObjectId) -> bool {
        self.api.get(&core_path(id)).await.is_err_and(|failure| failure.code == 404)
    }

    pub(super) fn begin_trial(&mut self, lost: Option<&ObjectId>, what_happened: String) {
        self.trial = Trial::begin(self.plane.audit_log(), lost.cloned());
        self.note(what_happened);
    }

    /// Begins a trial with a deletion, and tells whether admission let it through.
    async fn delete_as_admin(&mut self, object: &ObjectId) -> Result<bool> {
        self.begin_trial(Some(object), format!("admin deletes {object}"));
        match self.admin.delete(&core_path(object)).await {
            Ok(_) => Ok(true),
            Err(failure) if failure.refuser().is_some() => {
                self.note("the deletion is refused".into());
                Ok(false)
            }
            Err(failure) => Err(Error::request(format!("delete {object}"))(failure)),
        }
    }

    pub(super) async fn remove_pods(&self, workloads: &BTreeSet<ObjectId>) -> Result<()> {
        self.remove_chosen_pods(|pod| workloads.contains(&ObjectId::owner_of(pod))).await
    }

    pub(super) async fn remove_chosen_pods(&self, chosen: impl Fn(&Value) -> bool) -> Result<()> {
        let pods = self.world.lock().end_pods(chosen);
        for (namespace, name) in pods {
            self.plane.etcd.take(&format!("pods/{namespace}/{name}")).await?;
        }
        Ok(())
    }
}
