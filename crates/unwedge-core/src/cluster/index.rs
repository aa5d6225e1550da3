//! Takes objects into a [`Cluster`], and indexes them by kind, namespace and workload.

use std::sync::Arc;

use super::{Basis, Cluster, Input, Objects, Workload, WorkloadId, hooks};
use crate::model::{KubeVersion, Object, Spec};
use crate::profile::Capability;
use crate::value::Value;

impl Cluster {
    /// The objects of `input`, with nothing derived or linked yet.
    pub(crate) fn indexing(input: &Input) -> Self {
        let installed = input.objects.iter().filter(|object| hooks::is_installed(object, &input.settings));
        let applied: Objects = installed.map(|object| (object.id.clone(), object.clone())).collect();
        let mut cluster = Self {
            version: input.settings.version.unwrap_or(KubeVersion::NEWEST).max(KubeVersion::OLDEST),
            settings: input.settings.clone(),
            observed: input.observed.clone(),
            objects: applied.clone(),
            applied,
            profile_errors: Vec::new(),
            previous: None,
            workloads: Default::default(),
            backends: Default::default(),
            providers: Default::default(),
            issuances: Default::default(),
            node_pools: Default::default(),
            startup_taints: Default::default(),
            node_clues: Default::default(),
            written_by: Default::default(),
            doubted_namespaces: Default::default(),
            users_elsewhere: Default::default(),
            requests: Vec::new(),
            advice: Default::default(),
            ca_injectors: Default::default(),
            asking_for_ca: Default::default(),
            gates_without_ca: Default::default(),
            plugin_policies: Default::default(),
            routes: Default::default(),
            route_carriers: Default::default(),
            drivers: Default::default(),
            volume_sources: Default::default(),
            deleted_hooks: Default::default(),
            readiness: Default::default(),
            open_namespaces: Default::default(),
            misnomers: Default::default(),
            finalizers: Default::default(),
            finalizers_by_object: Default::default(),
            by_namespace: Default::default(),
            webhooks: Default::default(),
            policies: Default::default(),
            rules: Default::default(),
            policy_engines: Default::default(),
            mutators: Default::default(),
            conversions: Default::default(),
            api_services: Default::default(),
            budgets: Default::default(),
            crds: Vec::new(),
            by_kind: Default::default(),
            limit_ranges: Default::default(),
            quotas: Default::default(),
            default_priority_classes: Vec::new(),
            backends_by_service: Default::default(),
            workload_ids: Default::default(),
            workloads_by_namespace: Default::default(),
            workloads_by_label: Default::default(),
            backends_by_workload: Default::default(),
        };
        for at in 0..cluster.applied.len() {
            cluster.index(cluster.applied[at].clone());
        }
        cluster.renew_pod_specs(cluster.workloads.indices());
        cluster
    }

    /// Adds an object that the input does not hold as such, or replaces one.
    pub(crate) fn add(&mut self, object: Arc<Object>) {
        if self.objects.insert(object.id.clone(), object.clone()).is_none() {
            self.index(object.clone());
            self.renew_pod_specs_for(&object.id);
        }
    }

    fn index(&mut self, object: Arc<Object>) {
        match &object.spec {
            Spec::CustomResourceDefinition(crd) => self.crds.push(crd.clone()),
            Spec::Workload(template) if !self.is_made_by_another(&object) => {
                let id = self.workloads.push(Workload::new(object.clone(), template.clone()));
                self.workload_ids.insert(object.id.clone(), id);
                self.workloads_by_namespace.entry(object.id.namespace.clone()).or_default().push(id);
            }
            _ => {}
        }
        let namespace = || object.id.namespace.clone();
        match (object.id.group.as_str(), object.id.kind.as_str()) {
            ("", "LimitRange") => self.limit_ranges.entry(namespace()).or_default().push(object.clone()),
            ("", "ResourceQuota") => self.quotas.entry(namespace()).or_default().push(object.clone()),
            ("scheduling.k8s.io", "PriorityClass") if object.body["globalDefault"] == true.into() => {
                self.default_priority_classes.push(object.clone());
            }
            _ => {}
        }
        self.by_kind.entry(object.id.kind.clone()).or_default().push(object);
    }

    /// A dump holds Deployment, ReplicaSet and Pods, which are one workload.
    fn is_made_by_another(&self, object: &Object) -> bool {
        let Spec::Workload(template) = &object.spec else { return false };
        let owner = template.owner.as_ref().and_then(|owner| self.objects.get(owner));
        owner.is_some_and(|owner| matches!(owner.spec, Spec::Workload(_)) && owner.id != object.id)
    }

    /// Counts a workload among the providers of `capability`, unless it has no pod on a Linux node.
    pub(crate) fn add_provider(&mut self, id: WorkloadId, capability: Capability, basis: &Basis) {
        let workload = &mut self.workloads[id];
        let is_for_windows = workload.pod_spec()["nodeSelector"]["kubernetes.io/os"].str() == "windows";
        if is_for_windows || workload.pods == 0 || workload.provides.contains(&capability) {
            return;
        }
        workload.provides.push(capability);
        workload.provides.sort();
        workload.role_basis = Basis::weakest([&workload.role_basis, basis]);
        let providers = self.providers.entry(capability).or_default();
        providers.insert(providers.partition_point(|other| *other < id), id);
    }

    /// Managed platforms keep DaemonSets for kinds of node that this cluster does not have.
    pub(crate) fn drop_idle_providers(&mut self) {
        let is_idle = |id: &WorkloadId| {
            self.workloads[*id].object.body["status"]["desiredNumberScheduled"] == Value::Int(0)
        };
        for providers in self.providers.values_mut().filter(|providers| !providers.iter().all(is_idle)) {
            providers.retain(|id| !is_idle(id));
        }
    }

    /// The webhook configurations as they are by now, in calling order.
    pub(crate) fn configurations(&self) -> Vec<Arc<Object>> {
        let kinds = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
        let indexed = kinds.iter().flat_map(|kind| self.by_kind.get(*kind)).flatten();
        let mut current: Vec<_> = indexed.map(|object| self.objects[&object.id].clone()).collect();
        current.sort_by(|a, b| a.id.cmp(&b.id));
        current
    }
}
