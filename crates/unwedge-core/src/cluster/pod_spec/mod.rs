//! A workload's pod as the server stores it: after its controller, the server's defaults and the built-in plugins.
//!
//! Defaults that are the same for all pods, such as `dnsPolicy`, are left to `write`, so that most of a template is shared.

mod resources;
#[cfg(test)]
mod tests;
mod tolerations;

use std::sync::Arc;

use super::{Cluster, Workload, WorkloadId};
use crate::map;
use crate::model::{Container, Controller, Image, Object, ObjectId};
use crate::request::Request;
use crate::value::{Path, Value};

/// The PriorityClasses that every server has.
const CRITICAL_CLASSES: [(&str, i64); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

/// Fields that an older server drops, each with the first version that keeps it by default.
const NEWER_POD_FIELDS: [(&str, u16); 4] =
    [("os", 24), ("securityContext.appArmorProfile", 30), ("hostUsers", 33), ("resources", 34)];
const NEWER_CONTAINER_FIELDS: [(&str, u16); 3] =
    [("restartPolicy", 29), ("securityContext.appArmorProfile", 30), ("securityContext.procMount", 33)];

impl Cluster {
    /// The LimitRanges of a namespace.
    pub(crate) fn limit_ranges(&self, namespace: &str) -> &[Arc<Object>] {
        self.limit_ranges.get(namespace).map_or(&[], Vec::as_slice)
    }

    /// The ResourceQuotas of a namespace.
    pub(crate) fn quotas(&self, namespace: &str) -> &[Arc<Object>] {
        self.quotas.get(namespace).map_or(&[], Vec::as_slice)
    }

    /// Whether a namespace has either.
    pub(crate) fn limits_resources_in(&self, namespace: &str) -> bool {
        self.quotas.contains_key(namespace) || self.limit_ranges.contains_key(namespace)
    }

    /// The RuntimeClass that a pod names, if that is there.
    pub(crate) fn runtime_class_of(&self, spec: &Value) -> Option<&Arc<Object>> {
        self.objects.get(&ObjectId::of("RuntimeClass", "", spec["runtimeClassName"].as_str()?))
    }

    /// Works out the pods that `object` bears on, now that it is there.
    pub(super) fn renew_pod_specs_for(&mut self, object: &ObjectId) {
        let affected: Vec<WorkloadId> = match object.kind.as_str() {
            "PriorityClass" | "RuntimeClass" => self.workloads.indices().collect(),
            "LimitRange" | "ServiceAccount" => self.workloads_in(&object.namespace).to_vec(),
            _ => Vec::from_iter(self.workload(object)),
        };
        self.renew_pod_specs(affected);
    }

    pub(super) fn renew_pod_specs(&mut self, workloads: impl IntoIterator<Item = WorkloadId>) {
        for id in workloads {
            let ranges = self.limit_ranges(&self[id].object.id.namespace);
            self.workloads[id].pod_spec = self.pod_spec_under(&self[id], ranges);
        }
    }

    /// The pod of `workload`, if the server goes through the LimitRanges in this order.
    pub(crate) fn pod_spec_under(&self, workload: &Workload, ranges: &[Arc<Object>]) -> Value {
        let spec = self.without_newer_fields(workload);
        let spec = if workload.template.host_network { with_host_ports(&spec) } else { spec };
        let spec = resources::with_defaults(&spec, ranges);
        let spec = self.with_pull_secrets(spec, workload);
        let spec = self.with_priority(spec);
        let spec = spec.with("tolerations", tolerations::with_defaults(&workload.template));
        self.with_runtime_class(spec)
    }

    /// `changed`, which a mutation has made of the pod of `request`. The server gives its defaults to what was added, too.
    /// A request that has none, such as one written by hand, is left so.
    pub(crate) fn defaulted_again(&self, request: &Request, changed: Value) -> Value {
        let has_defaults = |container: Container<'_>| !container.body["terminationMessagePath"].is_null();
        if !Container::all_in(&request.object["spec"]).any(has_defaults) || request.resource != "pods" {
            return changed;
        }
        let spec = with_containers(&changed["spec"], |it| {
            it["terminationMessagePath"].is_null().then(|| with_container_defaults(it))
        });
        changed.with("spec", resources::with_defaults(&spec, self.limit_ranges(&request.namespace)))
    }

    /// A server that has returned a field has its feature switched on, whatever its version.
    fn without_newer_fields(&self, workload: &Workload) -> Value {
        let written = &workload.template.body["spec"];
        if workload.object.is_from_server() {
            return written.clone();
        }
        let without = |value: &Value, fields: &[(&str, u16)]| {
            let unknown = fields.iter().filter(|(_, since)| self.version.0 < *since);
            let present = unknown.map(|(field, _)| Path::of(field)).filter(|it| !value.at(it).is_null());
            present.fold(None, |kept: Option<Value>, path| {
                Some(kept.as_ref().unwrap_or(value).with_at(&path, Value::Null))
            })
        };
        let spec = without(written, &NEWER_POD_FIELDS).unwrap_or_else(|| written.clone());
        with_containers(&spec, |container| without(container, &NEWER_CONTAINER_FIELDS))
    }

    /// A pod with no pull secrets of its own gets those of its ServiceAccount.
    fn with_pull_secrets(&self, spec: Value, workload: &Workload) -> Value {
        const FIELD: &str = "imagePullSecrets";
        let template = &workload.template;
        if !spec[FIELD].items().is_empty() || template.controller == Controller::Static {
            return spec;
        }
        let id = ObjectId::of("ServiceAccount", &workload.object.id.namespace, &template.service_account);
        match self.objects.get(&id).map(|account| &account.body[FIELD]) {
            Some(secrets) if !secrets.items().is_empty() => spec.with(FIELD, secrets),
            _ => spec,
        }
    }

    fn with_priority(&self, spec: Value) -> Value {
        let name = spec["priorityClassName"].str();
        if let Some((_, value)) = CRITICAL_CLASSES.iter().find(|(critical, _)| *critical == name) {
            return spec.with("priority", *value).with("preemptionPolicy", Value::Null);
        }
        let class = match name {
            "" => self.default_priority_classes.iter().min_by_key(|class| class.body["value"].as_int()),
            _ => self.objects.get(&ObjectId::of("PriorityClass", "", name)),
        };
        match class {
            Some(class) => spec
                .with("priorityClassName", &class.id.name)
                .with("priority", class.body["value"].or(0))
                .with("preemptionPolicy", &class.body["preemptionPolicy"]),
            None if !name.is_empty() => spec.with("priority", Value::opaque("the pod's priority")),
            None if spec["priority"].is_null() && spec["preemptionPolicy"].is_null() => spec,
            None => spec.with("priority", Value::Null).with("preemptionPolicy", Value::Null),
        }
    }

    /// <https://kubernetes.io/docs/concepts/containers/runtime-class/#scheduling>
    fn with_runtime_class(&self, mut spec: Value) -> Value {
        let Some(class) = self.runtime_class_of(&spec) else { return spec };
        let (overhead, scheduling) = (&class.body["overhead"]["podFixed"], &class.body["scheduling"]);
        if !overhead.entries().is_empty() {
            spec = spec.with("overhead", overhead);
        }
        if !scheduling["nodeSelector"].entries().is_empty() {
            spec = spec.with("nodeSelector", spec["nodeSelector"].merged(&scheduling["nodeSelector"]));
        }
        if scheduling.is_null() {
            return spec;
        }
        spec.with("tolerations", tolerations::merged(&spec["tolerations"], &scheduling["tolerations"]))
    }
}

/// A container with the fields that the server fills in.
pub(crate) fn with_container_defaults(container: &Value) -> Value {
    let image = &container["image"];
    let defaults = map! {
        "imagePullPolicy" => image.as_str().map_or(image.clone(), |it| Image::parse(it).default_pull_policy().into()),
        "resources" => map! {},
        "terminationMessagePath" => "/dev/termination-log",
        "terminationMessagePolicy" => "File",
    };
    let unset = defaults.entries().iter().filter(|(key, _)| container[key.as_str()].is_null());
    let kept =
        container.entries().iter().filter(|(key, value)| !value.is_null() || defaults.get(key).is_none());
    Value::Map(kept.chain(unset).cloned().collect())
}

/// In the node's network, each port of a container is a port of the node.
fn with_host_ports(spec: &Value) -> Value {
    let on_host = |port: &Value| match port["hostPort"].as_int() {
        None | Some(0) => port.with("hostPort", &port["containerPort"]),
        Some(_) => port.clone(),
    };
    with_containers(spec, |container| {
        let ports = container.get("ports")?.items();
        Some(container.with("ports", ports.iter().map(on_host).collect::<Value>()))
    })
}

/// `spec` with each container replaced for which `edit` gives another.
fn with_containers(spec: &Value, edit: impl Fn(&Value) -> Option<Value>) -> Value {
    let mut spec = spec.clone();
    for field in ["initContainers", "containers"] {
        let mut containers: Option<Vec<Value>> = None;
        for (position, container) in spec[field].items().iter().enumerate() {
            if let Some(edited) = edit(container) {
                containers.get_or_insert_with(|| spec[field].items().to_vec())[position] = edited;
            }
        }
        if let Some(containers) = containers {
            spec = spec.with(field, Value::List(containers.into()));
        }
    }
    spec
}
