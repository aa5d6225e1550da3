//! What stands between a write and etcd, and the backends that answer for it.

use std::sync::Arc;

use super::{BackendId, Cluster, WorkloadId};
use crate::model::{Binding, Definition, Object, ObjectId, Policy, Site, WebhookSpec};

/// A Service that the API server calls.
#[derive(Clone, Debug)]
pub struct Backend {
    /// The Service.
    pub service: ObjectId,
    /// The workloads behind it.
    pub workloads: Vec<WorkloadId>,
    /// Why nothing in the input answers, if nothing does.
    pub absence: Option<Absence>,
}

/// The link that is missing between a webhook and a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Absence {
    /// There is no such Service.
    Service,
    /// The Service does not offer this port, or it leads nowhere.
    Port(i64),
    /// The Service selects no workload.
    Workload,
}

/// When a webhook is as it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Life {
    /// From the moment it is applied.
    Always,
    /// Only until its program rewrites it.
    Shipped,
    /// Once the program in this workload has registered or rewritten it.
    RunTime(WorkloadId),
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
    pub life: Life,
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
}

/// A conversion webhook or an APIService.
#[derive(Clone, Debug)]
pub struct Extension {
    /// The CustomResourceDefinition or APIService, at the field that names the Service.
    pub site: Site,
    /// The resource converted; none for an APIService.
    pub converts: Option<Arc<Definition>>,
    /// Its backend.
    pub backend: BackendId,
}

/// Something that stands between a write and etcd. They are ordered as a write comes to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Gate {
    /// A position in [`Cluster::extensions`].
    Conversion(usize),
    /// A position in [`Cluster::webhooks`].
    Webhook(usize),
    /// A position in [`Cluster::policies`].
    Policy(usize),
}

impl Webhook {
    /// One of its fields, given with dots; itself if `field` is empty.
    pub fn site(&self, field: &str) -> Site {
        self.configuration.site(if field.is_empty() {
            self.spec.path.clone()
        } else {
            self.spec.path.keys(field)
        })
    }
}

impl Backend {
    /// Says which link is missing.
    pub fn describe_absence(&self, whole_cluster: bool) -> Option<String> {
        let service = &self.service;
        let place = if whole_cluster { "the cluster" } else { "the input" };
        Some(match self.absence? {
            Absence::Service => format!("{service:#} is not in {place}"),
            Absence::Port(port) => format!("port {port} of {service:#} leads to no container"),
            Absence::Workload => format!("{service:#} selects no workload in {place}"),
        })
    }
}

impl Cluster {
    /// The webhook that `gate` is, if it is one.
    pub fn webhook(&self, gate: Gate) -> Option<&Webhook> {
        match gate {
            Gate::Webhook(at) => Some(&self.webhooks[at]),
            Gate::Policy(_) | Gate::Conversion(_) => None,
        }
    }

    /// Every gate, in order.
    pub fn gates(&self) -> impl Iterator<Item = Gate> + use<> {
        let conversions = (0..self.extensions.len()).map(Gate::Conversion);
        let webhooks = (0..self.webhooks.len()).map(Gate::Webhook);
        conversions.chain(webhooks).chain((0..self.policies.len()).map(Gate::Policy))
    }

    /// The backend that a gate calls.
    pub fn backend_of(&self, gate: Gate) -> Option<BackendId> {
        match gate {
            Gate::Webhook(at) => self.webhooks[at].backend,
            Gate::Conversion(at) => Some(self.extensions[at].backend),
            Gate::Policy(_) => None,
        }
    }

    /// Names a gate in a sentence.
    pub fn gate_name(&self, gate: Gate) -> String {
        match gate {
            Gate::Webhook(at) => format!("webhook {}", self.webhooks[at].spec.name),
            Gate::Policy(at) => format!("policy {}", self.policies[at].policy_object.id.name),
            Gate::Conversion(at) if self.extensions[at].converts.is_some() => {
                format!("the conversion webhook of {}", self.extensions[at].site.object.name)
            }
            Gate::Conversion(at) => format!("APIService {}", self.extensions[at].site.object.name),
        }
    }

    /// The first gate that calls `backend`.
    pub fn gate_of(&self, backend: BackendId) -> Option<Gate> {
        let webhook =
            self.webhooks.iter().position(|webhook| webhook.backend == Some(backend)).map(Gate::Webhook);
        webhook.or_else(|| self.extensions.iter().position(|it| it.backend == backend).map(Gate::Conversion))
    }
}
