//! What stands between a write and etcd: webhooks and their rules, policies, conversion webhooks and APIServices.

use std::sync::Arc;

use super::{
    ApiServiceId, BackendId, Cluster, ConversionId, PolicyId, RuleId, Version, WebhookId, WorkloadId,
};
use crate::model::{Binding, CustomResourceDefinition, Object, ObjectId, Policy, Site, Stage, WebhookSpec};
use crate::value::{Path, Text};

/// How a webhook comes to be as it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Registration {
    /// It is applied like this, and stays so.
    Applied,
    /// It is applied like this, until its program rewrites it.
    Shipped,
    /// The program in this workload registers or rewrites it.
    RunTime(WorkloadId),
    /// It is like this before an upgrade.
    Previous,
}

/// A registered webhook.
#[derive(Clone, Debug)]
pub struct Webhook {
    /// What it matches, and how it fails.
    pub spec: Arc<WebhookSpec>,
    /// The configuration that holds it.
    pub configuration: Arc<Object>,
    /// Its backend, unless that is outside the cluster.
    pub backend: Option<BackendId>,
    /// When it is like this.
    pub registration: Registration,
}

/// A policy, together with one of its bindings.
#[derive(Clone, Debug)]
pub struct BoundPolicy {
    /// The policy.
    pub policy: Arc<Policy>,
    /// The policy's object.
    pub policy_object: Arc<Object>,
    /// The binding.
    pub binding: Arc<Binding>,
    /// The binding's object.
    pub binding_object: Arc<Object>,
    /// Which side of an upgrade it is on.
    pub version: Version,
}

/// The webhook that converts a custom resource between its versions.
#[derive(Clone, Debug)]
pub struct ConversionWebhook {
    /// The CustomResourceDefinition, at the field that names the Service.
    pub site: Site,
    /// The resource converted.
    pub crd: Arc<CustomResourceDefinition>,
    /// Its backend.
    pub backend: BackendId,
    /// Which side of an upgrade it is on.
    pub version: Version,
}

/// An APIService that a Service answers.
#[derive(Clone, Debug)]
pub struct ApiService {
    /// Its object, at the field that names the Service.
    pub site: Site,
    /// The API group that it serves.
    pub group: Text,
    /// The version of that group.
    pub version: Text,
    /// Its backend.
    pub backend: BackendId,
}

/// Something that stands between a write and etcd. They are ordered as a write comes to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Gate {
    /// An APIService.
    ApiService(ApiServiceId),
    /// A conversion webhook.
    Conversion(ConversionId),
    /// An admission webhook.
    Webhook(WebhookId),
    /// An admission policy, through one binding.
    Policy(PolicyId),
    /// A rule of a backend that is up.
    Rule(RuleId),
}

/// Names a gate in a way that holds for every version of a cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GateName {
    /// An APIService.
    ApiService(ObjectId),
    /// The conversion webhook of this CustomResourceDefinition.
    Conversion(ObjectId),
    /// A configuration, and the name of a webhook in it.
    Webhook(ObjectId, Text),
    /// A binding, and the name of its policy.
    Policy(ObjectId, Text),
    /// A backend's policy, and the name of a rule in it.
    Rule(ObjectId, Text),
}

impl GateName {
    /// The object that puts the gate into force.
    pub fn object(&self) -> &ObjectId {
        let (Self::ApiService(object)
        | Self::Conversion(object)
        | Self::Webhook(object, _)
        | Self::Policy(object, _)
        | Self::Rule(object, _)) = self;
        object
    }

    /// Its name, if it is an admission webhook.
    pub fn webhook(&self) -> Option<&Text> {
        if let Self::Webhook(_, name) = self { Some(name) } else { None }
    }
}

impl Webhook {
    /// One of its fields, given with dots; itself if `field` is empty.
    pub fn site(&self, field: &str) -> Site {
        let path = &self.spec.path;
        self.configuration.site(if field.is_empty() { path.clone() } else { path.keys(field) })
    }

    /// Whether the healthy cluster has it like this.
    pub fn is_running(&self) -> bool {
        matches!(self.registration, Registration::Applied | Registration::RunTime(_))
    }
}

impl Cluster {
    /// Every webhook in calling order, also as it is shipped and as it was before an upgrade.
    pub fn all_webhooks(&self) -> impl Iterator<Item = (WebhookId, &Webhook)> + Clone {
        self.webhooks.iter_enumerated()
    }

    /// The webhooks of the healthy cluster.
    pub fn running_webhooks(&self) -> impl Iterator<Item = (WebhookId, &Webhook)> + Clone {
        self.all_webhooks().filter(|(_, webhook)| webhook.is_running())
    }

    /// The healthy cluster's webhooks that call `backend`.
    pub fn webhooks_of(&self, backend: BackendId) -> impl Iterator<Item = &Webhook> + Clone {
        self[backend].gates.iter().filter_map(|gate| self.webhook(*gate)).filter(|it| it.is_running())
    }

    /// The policies in force.
    pub fn policies(&self) -> impl Iterator<Item = (PolicyId, &BoundPolicy)> + Clone {
        self.policies.iter_enumerated().filter(|(_, bound)| bound.version == Version::Current)
    }

    /// The APIServices that a Service answers.
    pub fn api_services(&self) -> impl Iterator<Item = &ApiService> {
        self.api_services.iter()
    }

    /// The webhook that `gate` is, if it is one.
    pub fn webhook(&self, gate: Gate) -> Option<&Webhook> {
        if let Gate::Webhook(id) = gate { Some(&self[id]) } else { None }
    }

    /// Every gate of every version, in order.
    pub fn gates(&self) -> impl Iterator<Item = Gate> + use<> {
        let api_services = self.api_services.indices().map(Gate::ApiService);
        let conversions = self.conversions.indices().map(Gate::Conversion);
        let webhooks = self.webhooks.indices().map(Gate::Webhook);
        let policies = self.policies.indices().map(Gate::Policy);
        api_services
            .chain(conversions)
            .chain(webhooks)
            .chain(policies)
            .chain(self.rules.indices().map(Gate::Rule))
    }

    /// The backend that a gate calls.
    pub fn backend_of(&self, gate: Gate) -> Option<BackendId> {
        match gate {
            Gate::ApiService(id) => Some(self[id].backend),
            Gate::Conversion(id) => Some(self[id].backend),
            Gate::Webhook(id) => self[id].backend,
            Gate::Policy(_) | Gate::Rule(_) => None,
        }
    }

    /// Whether `gate` comes while an object can still be changed.
    pub(crate) fn stage_of(&self, gate: Gate) -> Stage {
        match gate {
            Gate::ApiService(_) | Gate::Conversion(_) => Stage::Validating,
            Gate::Webhook(id) => self[id].spec.stage,
            Gate::Policy(id) => self[id].policy.stage,
            Gate::Rule(id) => self[id].stage,
        }
    }

    /// Whether a call to `gate` that fails refuses the write.
    pub fn fails_closed(&self, gate: Gate) -> bool {
        self.webhook(gate).is_none_or(|webhook| webhook.spec.fails_closed)
    }

    /// The field that names a gate's backend, or a binding's policy.
    pub fn site_of(&self, gate: Gate) -> Site {
        match gate {
            Gate::ApiService(id) => self[id].site.clone(),
            Gate::Conversion(id) => self[id].site.clone(),
            Gate::Webhook(id) => self[id].site("clientConfig.service"),
            Gate::Policy(id) => self[id].binding_object.site(Path::of("spec.policyName")),
            Gate::Rule(id) => self[id].site(),
        }
    }

    /// The name that `gate` has in every version of this cluster.
    pub fn name_of(&self, gate: Gate) -> GateName {
        match gate {
            Gate::ApiService(id) => GateName::ApiService(self[id].site.object.clone()),
            Gate::Conversion(id) => GateName::Conversion(self[id].site.object.clone()),
            Gate::Webhook(id) => {
                GateName::Webhook(self[id].configuration.id.clone(), self[id].spec.name.clone())
            }
            Gate::Rule(id) => GateName::Rule(self[id].policy.id.clone(), self[id].name.clone()),
            Gate::Policy(id) => {
                GateName::Policy(self[id].binding_object.id.clone(), self[id].policy_object.id.name.clone())
            }
        }
    }
}
