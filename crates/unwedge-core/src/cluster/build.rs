//! Makes a [`Cluster`]: recognises programs, lets them and the platform act, and links webhooks to pods.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{
    Absence, Backend, BackendId, BoundPolicy, Cluster, Extension, Input, Life, Objects, Webhook, Workload,
    WorkloadId,
};
use crate::model::{Controller, Endpoint, KubeVersion, Object, ObjectId, Spec, Stage, WebhookSpec};
use crate::profile::{Capability, ProfileError, Program, Routing, Surroundings};
use crate::value::{Path, Value};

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

    fn add(&mut self, object: Arc<Object>) {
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

    fn configurations(&self) -> Vec<Arc<Object>> {
        let kinds = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
        let indexed = kinds.iter().flat_map(|kind| self.by_kind.get(*kind)).flatten();
        let mut current: Vec<_> = indexed.map(|object| self.objects[&object.id].clone()).collect();
        current.sort_by(|a, b| a.id.cmp(&b.id));
        current
    }

    fn serves(&self, workload: &Workload, webhook: &WebhookSpec) -> bool {
        let Endpoint::Service(service, _) = &webhook.endpoint else { return false };
        service.namespace == workload.object.id.namespace
            && matches!(self.objects.get(service).map(|it| &it.spec), Some(Spec::Service(it)) if it.selects(&workload.pod_labels()))
    }

    fn recognise_programs(&mut self) {
        let configurations = self.configurations();
        for id in 0..self.workloads.len() {
            let workload = &self.workloads[id];
            let containers = || workload.template.containers().iter().enumerate();
            let fitting = self.settings.profiles.programs.iter().filter_map(|profile| {
                containers()
                    .find(|(_, container)| profile.matches.fits(container))
                    .map(|container| (profile, container))
            });
            let fitting: Vec<_> = fitting.collect();
            if fitting.is_empty() || workload.template.controller == Controller::Job {
                continue;
            }
            let shipped = configurations.iter().flat_map(|configuration| {
                let served = configuration.webhooks().iter().filter(|webhook| self.serves(workload, webhook));
                served.map(|webhook| {
                    configuration.body.at(&webhook.path).with("configuration", &configuration.id.name)
                })
            });
            let around = Surroundings {
                workload: &workload.object,
                profiles: fitting.iter().map(|(profile, _)| &profile.name).collect(),
                shipped: shipped.collect(),
                of_kind: &|group, kind| {
                    self.by_kind
                        .get(kind)
                        .into_iter()
                        .flatten()
                        .filter(|it| it.id.group == group)
                        .map(Arc::as_ref)
                        .collect()
                },
            };
            let programs: Vec<_> = fitting
                .iter()
                .map(|(profile, container)| Program::new(profile, *container, &around))
                .collect();
            for program in programs {
                match program {
                    Ok(program) => {
                        self.workloads[id].provides.extend(&program.provides);
                        self.workloads[id].programs.push(program);
                    }
                    Err(error) => self.profile_errors.push(error),
                }
            }
        }
    }

    fn programs(&self) -> impl Iterator<Item = (WorkloadId, &Program)> {
        self.workloads
            .iter()
            .enumerate()
            .flat_map(|(id, workload)| workload.programs.iter().map(move |it| (id, it)))
    }

    /// Adds what programs register, and says who wrote which object. A server's own copy is newer knowledge.
    fn register_at_run_time(&mut self) -> FxHashMap<ObjectId, WorkloadId> {
        let registered = self
            .programs()
            .flat_map(|(id, program)| program.registers.iter().map(move |it| (it.clone(), id)));
        let mut written_by = FxHashMap::default();
        for (object, workload) in registered.collect::<Vec<_>>() {
            if !self.objects.get(&object.id).is_some_and(|existing| existing.is_from_server()) {
                written_by.insert(object.id.clone(), workload);
                self.add(object);
            }
        }
        written_by
    }

    fn rewrite_at_run_time(&mut self) -> FxHashMap<ObjectId, WorkloadId> {
        let rewriters: Vec<_> = self
            .programs()
            .filter(|(_, it)| !it.rewrites.is_empty())
            .map(|(id, it)| (id, it.clone()))
            .collect();
        let mut written_by = FxHashMap::default();
        for (id, program) in rewriters {
            let workload = &self.workloads[id];
            for configuration in self.configurations().into_iter().filter(|it| !it.is_from_server()) {
                let mut served =
                    configuration.webhooks().iter().filter(|webhook| self.serves(workload, webhook));
                let rewritten = served.try_fold(configuration.body.clone(), |body, webhook| {
                    Ok(body.with_at(
                        &webhook.path,
                        program.rewritten(body.at(&webhook.path), &configuration.body)?,
                    ))
                });
                match rewritten
                    .and_then(|body| configuration.with_body(body).map_err(|invalid| invalid.to_string()))
                {
                    Ok(object) if object.body == configuration.body => {}
                    Ok(object) => {
                        written_by.insert(object.id.clone(), id);
                        self.objects.insert(object.id.clone(), Arc::new(object));
                    }
                    Err(reason) => self.profile_errors.push(ProfileError {
                        profile: program.profile.name.clone(),
                        workload: workload.object.id.clone(),
                        reason,
                    }),
                }
            }
        }
        written_by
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

    fn enforced(&self, configuration: &Arc<Object>) -> Arc<Object> {
        let enforcer = self.settings.platform.as_ref().and_then(|platform| platform.enforcer.as_ref());
        let Some(enforcer) =
            enforcer.filter(|it| !it.spares(configuration) && !configuration.is_from_server())
        else {
            return configuration.clone();
        };
        let webhooks: Value =
            configuration.body["webhooks"].items().iter().map(|webhook| enforcer.narrowed(webhook)).collect();
        configuration
            .with_body(configuration.body.with("webhooks", webhooks))
            .map_or_else(|_| configuration.clone(), Arc::new)
    }

    fn link_webhooks(&mut self, written_by: &FxHashMap<ObjectId, WorkloadId>) {
        for configuration in self.configurations() {
            let life =
                written_by.get(&configuration.id).map_or(Life::Always, |workload| Life::RunTime(*workload));
            let shipped = self.applied.get(&configuration.id).filter(|_| life != Life::Always).cloned();
            for (configuration, life) in
                [(configuration, life)].into_iter().chain(shipped.map(|it| (it, Life::Shipped)))
            {
                let configuration = self.enforced(&configuration);
                for spec in configuration.webhooks() {
                    let backend = self.backend_for(&spec.endpoint);
                    self.webhooks.push(Webhook {
                        spec: spec.clone(),
                        configuration: configuration.clone(),
                        backend,
                        life,
                    });
                }
            }
        }
    }

    fn link_extensions(&mut self) {
        let kinds = ["CustomResourceDefinition", "APIService"];
        for object in
            kinds.iter().flat_map(|kind| self.by_kind.get(*kind)).flatten().cloned().collect::<Vec<_>>()
        {
            let (endpoint, path, converts) = match &object.spec {
                Spec::Definition(it) if let Some((endpoint, path)) = &it.conversion => {
                    (endpoint, path.clone(), Some(it.clone()))
                }
                Spec::ApiService(endpoint) => (endpoint, Path::of("spec.service"), None),
                _ => continue,
            };
            if let Some(backend) = self.backend_for(endpoint) {
                self.extensions.push(Extension { site: object.site(path), converts, backend });
            }
        }
    }

    /// The backend behind an endpoint; none if the calls leave the cluster.
    fn backend_for(&mut self, endpoint: &Endpoint) -> Option<BackendId> {
        let Endpoint::Service(service, port) = endpoint else { return None };
        let (workloads, absence) = match self.objects.get(service).map(|object| &object.spec) {
            Some(Spec::Service(spec)) if spec.is_external => {
                let target = Endpoint::from_url(&format!(
                    "{}:{port}",
                    self.objects[service].body["spec"]["externalName"].str()
                ));
                let is_alias = |id: &ObjectId| matches!(self.objects.get(id).map(|it| &it.spec), Some(Spec::Service(it)) if it.is_external);
                return if matches!(&target, Endpoint::Service(id, _) if !is_alias(id)) {
                    self.backend_for(&target)
                } else {
                    None
                };
            }
            Some(Spec::Service(spec)) if spec.selector.is_empty() && self.has_written_endpoints(service) => {
                return None;
            }
            Some(Spec::Service(spec)) if !spec.ports.is_empty() && !spec.ports.contains(port) => {
                (Vec::new(), Some(Absence::Port(*port)))
            }
            Some(Spec::Service(_)) => {
                let behind = self.behind(service);
                match behind.is_empty() {
                    true => (behind, Some(Absence::Workload)),
                    false if !self.port_leads_somewhere(service, *port, &behind) => {
                        (Vec::new(), Some(Absence::Port(*port)))
                    }
                    false => (behind, None),
                }
            }
            _ => (Vec::new(), Some(Absence::Service)),
        };
        let known = self
            .backends
            .iter()
            .position(|backend| backend.service == *service && backend.absence == absence);
        Some(known.unwrap_or_else(|| {
            self.backends.push(Backend { service: service.clone(), workloads, absence });
            self.backends.len() - 1
        }))
    }

    /// A named target port has to be declared by a container, and a cluster IP can be dialled only if there is one.
    fn port_leads_somewhere(&self, service: &ObjectId, port: i64, behind: &[WorkloadId]) -> bool {
        let spec = &self.objects[service].body["spec"];
        let by_cluster_ip =
            self.settings.platform.as_ref().is_some_and(|platform| platform.routing == Routing::ClusterIp);
        let entry = spec["ports"].items().iter().find(|entry| entry["port"].as_int() == Some(port));
        let name =
            entry.and_then(|entry| entry["targetPort"].as_str()).filter(|name| name.parse::<u16>().is_err());
        let pods = behind.iter().map(|id| &self.workloads[*id]);
        let mut ports = pods
            .clone()
            .flat_map(|it| it.template.containers())
            .flat_map(|container| container["ports"].items());
        // What was read from a server is trimmed, and its endpoints tell the truth anyway.
        let is_declared = |name| {
            ports.any(|it| it["name"].str() == name) || pods.clone().any(|it| it.object.is_from_server())
        };
        name.is_none_or(is_declared) && !(by_cluster_ip && spec["clusterIP"].str() == "None")
    }

    /// The workloads that a Service selects.
    pub fn behind(&self, service: &ObjectId) -> Vec<WorkloadId> {
        let Some(Spec::Service(spec)) = self.objects.get(service).map(|object| &object.spec) else {
            return Vec::new();
        };
        let mut selected = self.workloads_in(&service.namespace).to_vec();
        selected.retain(|id| spec.selects(&self.workloads[*id].pod_labels()));
        // A chart's hook Jobs often wear the backend's labels, but end without ever serving.
        let is_job = |id: &WorkloadId| self.workloads[*id].template.controller == Controller::Job;
        if !selected.iter().all(is_job) {
            selected.retain(|id| !is_job(id));
        }
        selected
    }

    fn has_written_endpoints(&self, service: &ObjectId) -> bool {
        let is_its_slice = |slice: &Arc<Object>| {
            slice.id.namespace == service.namespace
                && slice.labels()["kubernetes.io/service-name"].str() == service.name
        };
        self.objects.contains_key(&ObjectId::of("Endpoints", &service.namespace, &service.name))
            || self.of_kind("discovery.k8s.io", "EndpointSlice").any(is_its_slice)
            || self
                .settings
                .observed
                .as_ref()
                .is_some_and(|observed| observed.serving.contains(&service.to_string()))
    }

    fn bind_policies(&mut self) {
        for binding_object in self.objects.values() {
            let Spec::Binding(binding) = &binding_object.spec else { continue };
            let (kind, served) = match binding.stage {
                Stage::Validating => ("ValidatingAdmissionPolicy", self.version.has_policies()),
                Stage::Mutating => ("MutatingAdmissionPolicy", self.version.has_mutating_policies()),
            };
            // A server that returned the binding has the feature switched on, whatever its version.
            if (served || binding_object.is_from_server())
                && let Some(policy_object) = self.objects.get(&ObjectId::of(kind, "", &binding.policy))
                && let Spec::Policy(policy) = &policy_object.spec
            {
                self.policies.push(BoundPolicy {
                    policy: policy.clone(),
                    policy_object: policy_object.clone(),
                    binding: binding.clone(),
                    binding_object: binding_object.clone(),
                });
            }
        }
    }
}

impl Workload {
    /// The labels of a running pod, with those that its program adds.
    pub fn pod_labels(&self) -> Value {
        let added =
            self.programs.iter().map(|program| &program.pod_labels).filter(|labels| !labels.is_null());
        added.fold(self.template.labels().clone(), |labels, more| labels.merged(more))
    }
}
