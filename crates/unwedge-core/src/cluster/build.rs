//! Makes a [`Cluster`]: indexes the input, lets programs and the platform act, and links the result.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Cluster, Input, Objects, Workload, WorkloadId};
use crate::model::{Controller, KubeVersion, Object, Spec};
use crate::profile::Capability;
use crate::value::Value;

impl Cluster {
    /// The cluster that `input` would make.
    pub fn new(input: &Input) -> Self {
        let applied: Objects =
            input.objects.iter().map(|object| (object.id.clone(), object.clone())).collect();
        let mut cluster = Self {
            version: input.settings.version.unwrap_or(KubeVersion::NEWEST).max(KubeVersion::OLDEST),
            settings: input.settings.clone(),
            objects: applied.clone(),
            applied,
            workloads: Vec::new(),
            backends: Vec::new(),
            webhooks: Vec::new(),
            policies: Vec::new(),
            extensions: Vec::new(),
            definitions: Vec::new(),
            profile_errors: Vec::new(),
            by_kind: FxHashMap::default(),
            backend_ids: FxHashMap::default(),
            workload_ids: FxHashMap::default(),
            workloads_by_namespace: FxHashMap::default(),
            providers: FxHashMap::default(),
        };
        for at in 0..cluster.applied.len() {
            cluster.index(cluster.applied[at].clone());
        }
        cluster.recognise_programs();
        let mut written_by = cluster.register_at_run_time();
        written_by.extend(cluster.rewrite_at_run_time());
        cluster.add_platform();
        cluster.find_providers();
        cluster.link_webhooks(&written_by);
        cluster.link_extensions();
        cluster.bind_policies();
        cluster
    }

    fn index(&mut self, object: Arc<Object>) {
        match &object.spec {
            Spec::Definition(definition) => self.definitions.push(definition.clone()),
            Spec::Workload(template) if !self.is_made_by_another(&object) => {
                let is_plugin =
                    template.writes_network_config && template.controller == Controller::DaemonSet;
                self.workload_ids.insert(object.id.clone(), self.workloads.len());
                self.workloads_by_namespace
                    .entry(object.id.namespace.clone())
                    .or_default()
                    .push(self.workloads.len());
                self.workloads.push(Workload {
                    object: object.clone(),
                    template: template.clone(),
                    programs: Vec::new(),
                    provides: if is_plugin { vec![Capability::Network] } else { Vec::new() },
                });
            }
            _ => {}
        }
        self.by_kind.entry(object.id.kind.clone()).or_default().push(object);
    }

    pub(super) fn add(&mut self, object: Arc<Object>) {
        if self.objects.insert(object.id.clone(), object.clone()).is_none() {
            self.index(object);
        }
    }

    /// A dump holds Deployment, ReplicaSet and Pods, which are one workload.
    fn is_made_by_another(&self, object: &Object) -> bool {
        let Spec::Workload(template) = &object.spec else { return false };
        let owner = template.owner.as_ref().and_then(|owner| self.objects.get(owner));
        owner.is_some_and(|owner| matches!(owner.spec, Spec::Workload(_)) && owner.id != object.id)
    }

    pub(super) fn configurations(&self) -> Vec<Arc<Object>> {
        let kinds = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
        let indexed = kinds.iter().flat_map(|kind| self.by_kind.get(*kind)).flatten();
        let mut current: Vec<_> = indexed.map(|object| self.objects[&object.id].clone()).collect();
        current.sort_by(|a, b| a.id.cmp(&b.id));
        current
    }

    fn add_platform(&mut self) {
        let Some(platform) = self.settings.platform.clone() else { return };
        let replaceable =
            [Capability::Network, Capability::ServiceRouting, Capability::Dns, Capability::Tunnel];
        let own: Vec<Capability> = self
            .workloads
            .iter()
            .flat_map(|it| &it.provides)
            .filter(|it| replaceable.contains(it))
            .copied()
            .collect();
        for system in &platform.workloads {
            let Some(object) = system.object() else { continue };
            let id = object.id.clone();
            let replaced = system.provides.first().is_some_and(|capability| own.contains(capability));
            if self.settings.observed.is_none() && !replaced && !self.objects.contains_key(&id) {
                self.add(Arc::new(object));
            }
            if let Some(workload) = self.workload(&id) {
                self.workloads[workload].provides.extend(&system.provides);
            }
        }
    }

    fn find_providers(&mut self) {
        for (id, workload) in self.workloads.iter_mut().enumerate() {
            workload.provides.sort();
            workload.provides.dedup();
            let for_windows =
                workload.template.body["spec"]["nodeSelector"]["kubernetes.io/os"].str() == "windows";
            if for_windows || workload.template.replicas == 0 {
                workload.provides.clear();
            }
            workload
                .provides
                .iter()
                .for_each(|capability| self.providers.entry(*capability).or_default().push(id));
        }
        // Managed platforms keep DaemonSets for kinds of node that this cluster does not have.
        let idle = |id: &WorkloadId| {
            self.workloads[*id].object.body["status"]["desiredNumberScheduled"] == Value::Int(0)
        };
        for providers in self.providers.values_mut().filter(|providers| !providers.iter().all(idle)) {
            providers.retain(|id| !idle(id));
        }
    }
}
