//! What a drill installs: objects, and what their programs would do at run time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use crate::fleet::Fleet;
use crate::kubelet::needs;
use crate::object::Fields;
use crate::{Engine, Judge, ObjectId, Operation, Release, Step};

/// Kinds whose controller replaces a lost pod.
const WORKLOAD_KINDS: [&str; 5] =
    ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"];

/// The objects to install, in the order in which they are applied.
#[derive(Clone, Debug, Default)]
pub struct Input {
    pub(crate) objects: Vec<Value>,
    pub(crate) default_namespace: String,
    pub(crate) programs: BTreeMap<ObjectId, Program>,
    /// What runs before an upgrade.
    pub(crate) previous: Option<Box<Input>>,
    /// The Node objects that it was given.
    nodes: Vec<Value>,
    pub(crate) fleet: Fleet,
    /// The namespaces that are the platform's, and no part of what is installed.
    pub(crate) platform_namespaces: BTreeSet<String>,
    steps: Option<Vec<Step>>,
    /// What a real installer is given, in place of steps.
    pub(crate) release: Option<Release>,
}

/// What a workload's real containers would do. The lab runs none, so it has to be told.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// ConfigMaps and Secrets that it reads through the API, and will not start without.
    pub needs: Vec<ObjectId>,
    /// Objects that it applies each time it starts, such as webhook configurations and Services.
    pub applies: Vec<Value>,
    /// Labels that it puts on its own pod once it runs.
    pub pod_labels: BTreeMap<String, String>,
    /// Whether the cluster cannot do without it, so that it is an outage if it never gets a pod or a node.
    pub is_essential: bool,
    /// The StorageClasses for whose claims it makes volumes.
    pub provisions: BTreeSet<String>,
    /// The parts of its volumes' drivers. Of each part, one workload has to run before its pod starts.
    pub mounted_by: Vec<BTreeSet<ObjectId>>,
    /// How many of its pods have to have started before any of them is ready, as with a quorum.
    pub quorum: usize,
    /// If it is a policy engine, the real program that decides for its webhooks.
    pub judge: Option<Arc<Judge>>,
}

/// One webhook of a configuration, reduced to where its calls go.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Webhook {
    pub(crate) configuration: ObjectId,
    pub(crate) name: String,
    /// `None` for a URL outside the cluster.
    pub(crate) service: Option<ServicePort>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ServicePort {
    pub(crate) service: ObjectId,
    pub(crate) port: u64,
}

impl Input {
    /// Namespaced objects that name no namespace go to `default_namespace`. A Node is not applied, but
    /// gives a simulated one its name, labels, taints and size. One without a name stands for a pool.
    pub fn new(objects: Vec<Value>, default_namespace: &str) -> Self {
        let (nodes, objects): (Vec<_>, _) = objects.into_iter().partition(is_node);
        let fleet = Fleet::new(&nodes, &Vec::from_iter(&objects));
        Self { objects, nodes, fleet, default_namespace: default_namespace.into(), ..Self::default() }
    }

    /// Makes this input the next version of `previous`, for an upgrade. Both run on the nodes of this
    /// version, or if it describes none, on those of `previous`.
    pub fn replacing(self, mut previous: Self) -> Self {
        let nodes = if self.nodes.is_empty() { &previous.nodes } else { &self.nodes };
        let fleet = Fleet::new(nodes, &Vec::from_iter(self.objects.iter().chain(&previous.objects)));
        previous.fleet = fleet.clone();
        Self { previous: Some(previous.into()), fleet, ..self }
    }

    /// Says which namespaces belong to the platform. An uninstall takes one only if it is named, or holds a backend.
    pub fn on_platform_with(self, platform_namespaces: BTreeSet<String>) -> Self {
        Self { platform_namespaces, ..self }
    }

    /// Has the input installed or upgraded in these steps. Otherwise its new and changed objects are
    /// applied in one go, and those that only the previous version holds are then deleted.
    pub fn in_steps(self, mut steps: Vec<Step>) -> Self {
        steps.iter_mut().for_each(|step| step.operations.retain(|it| !is_node(it.object())));
        Self { steps: Some(steps), ..self }
    }

    /// Has a real installer do an install or an upgrade. The input's other objects are there before it starts.
    pub fn installed_as(self, release: Release) -> Self {
        Self { release: Some(release), ..self }
    }

    /// What its steps delete. What a real installer deletes is known only afterwards.
    pub(crate) fn deleted(&self) -> BTreeSet<ObjectId> {
        let steps = if self.release.is_some() { Vec::new() } else { self.steps() };
        let operations = steps.iter().flat_map(|step| &step.operations);
        operations.filter(|it| matches!(it, Operation::Delete(_))).map(|it| self.id_of(it.object())).collect()
    }

    pub(crate) fn steps(&self) -> Vec<Step> {
        if let Some(steps) = &self.steps {
            return steps.clone();
        }
        let changed = self.objects.iter().filter(|&object| self.previous_version_of(object) != Some(object));
        let dropped = self.previous.iter().flat_map(|previous| {
            previous.objects.iter().filter(|old| self.find(&previous.id_of(old)).is_none())
        });
        let operations =
            changed.cloned().map(Operation::Apply).chain(dropped.cloned().map(Operation::Delete));
        vec![Step { operations: operations.collect(), ..Step::default() }]
    }

    pub(crate) fn previous_version_of(&self, object: &Value) -> Option<&Value> {
        self.previous.as_ref()?.find(&self.id_of(object))
    }

    /// The last object of that name.
    pub(crate) fn find(&self, id: &ObjectId) -> Option<&Value> {
        self.objects.iter().rfind(|object| object.name() == id.name && self.id_of(object) == *id)
    }

    /// Names an object without asking a server. The name is the server's for namespaced kinds, for
    /// Namespaces and for admission; other cluster-scoped kinds get the default namespace.
    pub(crate) fn id_of(&self, object: &Value) -> ObjectId {
        let namespace = match object.namespace() {
            _ if is_admission(object) || object.kind() == "Namespace" => "",
            "" => &self.default_namespace,
            namespace => namespace,
        };
        ObjectId::new(object.kind(), namespace, object.name())
    }

    /// The run-time behaviour of a workload or Job, to be filled in.
    pub fn program(&mut self, workload: ObjectId) -> &mut Program {
        self.programs.entry(workload).or_default()
    }

    /// Whether this version or the one before has a policy by which `engine` can deny or change a write.
    pub fn has_policies_of(&self, engine: Engine) -> bool {
        self.versions().flat_map(|input| &input.objects).any(|object| engine.acts_on(object))
    }

    /// This version, and then the one that it replaces.
    pub(crate) fn versions(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.previous.as_deref())
    }

    /// The workloads that are policy engines.
    pub(crate) fn engines(&self) -> impl Iterator<Item = (&ObjectId, &Judge)> {
        self.programs.iter().filter_map(|(id, program)| Some((id, program.judge.as_deref()?)))
    }

    /// The input's objects, then those that its programs apply.
    pub(crate) fn eventual_objects(&self) -> impl Iterator<Item = &Value> {
        self.objects.iter().chain(self.programs.values().flat_map(|program| &program.applies))
    }

    pub(crate) fn holds_kind(&self, kind: &str) -> bool {
        self.objects.iter().any(|object| object.kind() == kind)
    }

    /// The CSI driver that makes the volumes of a StorageClass, if the input shows that its provisioner is one.
    pub(crate) fn csi_driver_of(&self, class: &str) -> Option<&str> {
        let named =
            |kind: &str, name: &str| self.objects.iter().rfind(|it| it.kind() == kind && it.name() == name);
        let provisioner = named("StorageClass", class)?.text("/provisioner");
        let is_driver =
            named("CSIDriver", provisioner).is_some() || provisioner.split('.').any(|part| part == "csi");
        is_driver.then_some(provisioner)
    }

    pub(crate) fn has_csi_volumes(&self) -> bool {
        self.objects.iter().any(|object| match object.kind() {
            "StorageClass" => self.csi_driver_of(object.name()).is_some(),
            "PersistentVolume" => object["spec"]["csi"].is_object(),
            _ => false,
        })
    }

    /// The workloads that should come back after a loss.
    pub(crate) fn workloads(&self) -> BTreeMap<ObjectId, &Value> {
        self.objects.iter().filter(|it| is_workload(it)).map(|object| (self.id_of(object), object)).collect()
    }

    /// The pod specification of every workload, Job and bare Pod.
    pub(crate) fn pod_specs(&self) -> BTreeMap<ObjectId, &Value> {
        let others = self.objects.iter().filter(|object| is_job(object));
        let owners = self.workloads().into_iter().chain(others.map(|o| (self.id_of(o), o)));
        owners
            .map(|(id, owner)| (id, owner.pointer("/spec/template/spec").unwrap_or(&owner["spec"])))
            .collect()
    }

    /// The objects without which a workload's pods do not start.
    pub(crate) fn needs_of(&self, workload: &ObjectId) -> BTreeSet<ObjectId> {
        let mut all = BTreeSet::new();
        if let Some(spec) = self.pod_specs().get(workload) {
            all.extend(needs::mounted(spec, &workload.namespace));
            all.extend(needs::service_account(spec, &workload.namespace));
        }
        all.extend(self.programs.get(workload).into_iter().flat_map(|program| program.needs.clone()));
        all
    }

    /// The workloads that a Service selects.
    pub(crate) fn behind(&self, service: &ObjectId) -> BTreeSet<ObjectId> {
        let selector = self.find(service).map_or(&Value::Null, |service| &service["spec"]["selector"]);
        let is_selected = |(id, workload): &(ObjectId, &Value)| {
            selector.is_object()
                && id.namespace == service.namespace
                && workload["spec"]["template"].has_labels(selector)
        };
        self.workloads().into_iter().filter(is_selected).map(|(id, _)| id).collect()
    }

    /// The workloads behind webhooks, and those that are said to be essential.
    pub(crate) fn essential_workloads(&self) -> BTreeSet<ObjectId> {
        let services = self.webhooks().into_iter().filter_map(|webhook| Some(webhook.service?.service));
        let named = self.programs.iter().filter(|(_, it)| it.is_essential).map(|(id, _)| id.clone());
        services.flat_map(|service| self.behind(&service)).chain(named).collect()
    }

    pub(crate) fn network_plugins(&self) -> BTreeSet<ObjectId> {
        let specs = self.pod_specs().into_iter();
        specs
            .filter(|(id, spec)| id.kind == "DaemonSet" && needs::is_network_plugin(spec))
            .map(|(id, _)| id)
            .collect()
    }

    /// The webhook configurations as they are once every program has registered its own.
    pub(crate) fn configurations(&self) -> BTreeMap<ObjectId, &Value> {
        let configurations = self.eventual_objects().filter(|object| is_webhook_configuration(object));
        configurations.map(|object| (ObjectId::new(object.kind(), "", object.name()), object)).collect()
    }

    pub(crate) fn webhooks(&self) -> Vec<Webhook> {
        let configurations = self.configurations();
        let webhooks = configurations.iter().flat_map(|(id, configuration)| {
            configuration.items("/webhooks").iter().map(|webhook| Webhook {
                configuration: id.clone(),
                name: webhook.text("/name").into(),
                service: ServicePort::called_by(webhook),
            })
        });
        webhooks.collect()
    }

    /// Namespaces that objects go into although the input does not declare them.
    pub(crate) fn undeclared_namespaces(&self) -> BTreeSet<&str> {
        let written = self.steps.iter().flatten().flat_map(|step| &step.operations);
        let written = written.filter(|it| !matches!(it, Operation::Delete(_))).map(Operation::object);
        let used = self
            .eventual_objects()
            .chain(written)
            .chain(self.release.iter().flat_map(|release| &release.objects))
            .map(Fields::namespace)
            .chain(self.release.iter().map(|release| release.namespace.as_str()))
            .chain([self.default_namespace.as_str()]);
        let declared = |name: &str| self.objects.iter().any(|o| o.kind() == "Namespace" && o.name() == name);
        let used: BTreeSet<_> = used.filter(|name| !name.is_empty()).collect();
        used.into_iter().filter(|name| !declared(name)).collect()
    }
}

impl ServicePort {
    /// The Service that a webhook names, directly or as the host of its URL.
    pub(crate) fn called_by(webhook: &Value) -> Option<Self> {
        if let Some(service) = webhook.pointer("/clientConfig/service").filter(|service| service.is_object())
        {
            return Some(Self {
                service: ObjectId::new("Service", service.text("/namespace"), service.text("/name")),
                port: service["port"].as_u64().unwrap_or(443),
            });
        }
        let url: http::Uri = webhook.text("/clientConfig/url").parse().ok()?;
        Self::from_dns_name(url.host()?, url.port_u16().map_or(443, u64::from))
    }

    pub(crate) fn from_dns_name(host: &str, port: u64) -> Option<Self> {
        match host.split('.').collect::<Vec<_>>()[..] {
            [name, namespace, "svc"] | [name, namespace, "svc", "cluster", "local"] => {
                Some(Self { service: ObjectId::new("Service", namespace, name), port })
            }
            _ => None,
        }
    }
}

pub(crate) fn is_workload(object: &Value) -> bool {
    WORKLOAD_KINDS.contains(&object.kind()) && ["", "apps", "extensions"].contains(&object.group())
}

fn is_node(object: &Value) -> bool {
    (object.group(), object.kind()) == ("", "Node")
}

/// A Job or a bare Pod.
pub(crate) fn is_job(object: &Value) -> bool {
    matches!((object.group(), object.kind()), ("batch", "Job") | ("", "Pod"))
}

/// Whether an object configures admission: a webhook configuration, a policy or a binding.
pub(crate) fn is_admission(object: &Value) -> bool {
    object.group() == "admissionregistration.k8s.io"
}

pub(crate) fn is_webhook_configuration(object: &Value) -> bool {
    is_admission(object) && object.kind().ends_with("WebhookConfiguration")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_url_leads_to_a_service_only_by_its_cluster_name() {
        let cases = [
            (json!({"service": {"namespace": "a", "name": "b"}}), Some(("Service/a/b", 443))),
            (json!({"url": "https://b.a.svc:8443/admit"}), Some(("Service/a/b", 8443))),
            (json!({"url": "https://b.a.svc.cluster.local"}), Some(("Service/a/b", 443))),
            (json!({"url": "https://b.a.svc.example.com"}), None),
            (json!("nonsense"), None),
        ];
        for (client, expected) in cases {
            let found = ServicePort::called_by(&json!({"clientConfig": client}));
            let found = found.map(|found| (found.service.to_string(), found.port));
            assert_eq!(found, expected.map(|(id, port)| (id.to_string(), port)), "{client}");
        }
    }
}
