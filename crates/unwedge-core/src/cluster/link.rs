//! Links gates to the pods that answer them, and bindings to their policies.

use std::sync::Arc;

use super::{ApiService, BoundPolicy, Cluster, ConversionWebhook, Gate, Registration, Version, Webhook};
use crate::model::{Endpoint, Object, ObjectId, Spec, Stage, WebhookSpec};
use crate::value::{Path, Value};

impl Cluster {
    /// Links all that has been added.
    pub(crate) fn link(&mut self) {
        self.drop_idle_providers();
        self.index_pod_labels();
        self.link_budgets();
        for configuration in self.configurations() {
            let Some(program) = self.written_by.get(&configuration.id).copied() else {
                self.link_webhooks(&self.enforced(&configuration), Registration::Applied);
                continue;
            };
            self.link_webhooks(&self.enforced(&configuration), Registration::RunTime(program));
            if let Some(shipped) = self.applied.get(&configuration.id) {
                self.link_webhooks(&self.enforced(shipped), Registration::Shipped);
            }
        }
        let kinds = ["CustomResourceDefinition", "APIService"];
        let served = kinds.iter().flat_map(|kind| self.by_kind.get(*kind)).flatten();
        for object in served.map(|it| self.objects[&it.id].clone()).collect::<Vec<_>>() {
            self.link_conversion(&object, Version::Current);
            self.link_api_service(&object);
        }
        self.bind_policies();
    }

    /// A configuration as the platform leaves it.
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

    pub(super) fn link_webhooks(&mut self, configuration: &Arc<Object>, registration: Registration) {
        let version =
            if registration == Registration::Previous { Version::Previous } else { Version::Current };
        for spec in configuration.webhooks() {
            let endpoint = self.aggregated(configuration, spec).unwrap_or_else(|| spec.endpoint.clone());
            let backend =
                self.backend_for(&endpoint, &configuration.body.at(&spec.path)["clientConfig"], version);
            let webhook =
                Webhook { spec: spec.clone(), configuration: configuration.clone(), backend, registration };
            let id = self.webhooks.push(webhook);
            backend.into_iter().for_each(|backend| self.backends[backend].gates.push(Gate::Webhook(id)));
        }
    }

    /// Where a call to the API server's own Service ends up, if its path is that of an APIService:
    /// <https://github.com/openshift/generic-admission-server>
    fn aggregated(&self, configuration: &Object, spec: &WebhookSpec) -> Option<Endpoint> {
        let is_api_server = matches!(&spec.endpoint, Endpoint::Service(id, _) if id.namespace == "default" && id.name == "kubernetes");
        let path = configuration.body.at(&spec.path)["clientConfig"]["service"]["path"]
            .as_str()
            .filter(|_| is_api_server)?;
        let mut parts = path.strip_prefix("/apis/")?.split('/');
        let (group, version) = (parts.next()?, parts.next()?);
        let object = self.objects.get(&ObjectId::of("APIService", "", &format!("{version}.{group}")))?;
        if let Spec::ApiService(endpoint) = &object.spec { Some(endpoint.clone()) } else { None }
    }

    pub(super) fn link_conversion(&mut self, object: &Object, version: Version) {
        if let Spec::CustomResourceDefinition(crd) = &object.spec
            && let Some((endpoint, path)) = &crd.conversion
            && let Some(backend) = self.backend_for(endpoint, object.body.at(path), version)
        {
            let site = object.site(path.clone());
            let id = self.conversions.push(ConversionWebhook { site, crd: crd.clone(), backend, version });
            self.backends[backend].gates.push(Gate::Conversion(id));
        }
    }

    fn link_api_service(&mut self, object: &Object) {
        if let Spec::ApiService(endpoint) = &object.spec
            && let Some(backend) = self.backend_for(endpoint, &Value::Null, Version::Current)
        {
            let [group, version] = ["group", "version"].map(|field| object.body["spec"][field].str().into());
            let site = object.site(Path::of("spec.service"));
            let id = self.api_services.push(ApiService { site, group, version, backend });
            self.backends[backend].gates.push(Gate::ApiService(id));
        }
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
                    version: Version::Current,
                });
            }
        }
    }
}
