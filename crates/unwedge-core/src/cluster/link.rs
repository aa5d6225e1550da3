//! Links webhooks to the pods that answer them, and bindings to their policies.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Absence, Backend, BackendId, BoundPolicy, Cluster, Extension, Life, Webhook, WorkloadId};
use crate::model::{Controller, Endpoint, Object, ObjectId, Spec, Stage};
use crate::value::{Path, Value};

impl Cluster {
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

    pub(super) fn link_webhooks(&mut self, written_by: &FxHashMap<ObjectId, WorkloadId>) {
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

    pub(super) fn link_extensions(&mut self) {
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
        let answering = match self.service(service) {
            None => Err(Absence::Service),
            Some(spec) if spec.is_external => return self.backend_for(&self.aliased(service, *port)),
            Some(spec) if spec.selector.is_empty() && self.has_written_endpoints(service) => return None,
            Some(spec) if !spec.ports.is_empty() && !spec.ports.contains(port) => Err(Absence::Port(*port)),
            Some(_) => match self.behind(service) {
                behind if behind.is_empty() => Err(Absence::Workload),
                behind if self.port_leads_somewhere(service, *port, &behind) => Ok(behind),
                _ => Err(Absence::Port(*port)),
            },
        };
        let absence = answering.as_ref().err().copied();
        let id = *self.backend_ids.entry((service.clone(), absence)).or_insert(self.backends.len());
        if id == self.backends.len() {
            self.backends.push(Backend {
                service: service.clone(),
                workloads: answering.unwrap_or_default(),
                absence,
            });
        }
        Some(id)
    }

    /// Where an ExternalName Service leads. An alias of an alias is not followed, since it may be a loop.
    fn aliased(&self, service: &ObjectId, port: i64) -> Endpoint {
        let name = self.objects[service].body["spec"]["externalName"].str();
        match Endpoint::from_url(&format!("{name}:{port}")) {
            Endpoint::Service(next, _) if self.service(&next).is_some_and(|it| it.is_external) => {
                Endpoint::Outside
            }
            target => target,
        }
    }

    /// A named target port has to be declared by a container, and a cluster IP can be dialled only if there is one.
    fn port_leads_somewhere(&self, service: &ObjectId, port: i64, behind: &[WorkloadId]) -> bool {
        let spec = &self.objects[service].body["spec"];
        let by_cluster_ip = self.dials_cluster_ip();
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
        let Some(spec) = self.service(service) else {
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

    pub(super) fn bind_policies(&mut self) {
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
