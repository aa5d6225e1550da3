//! An injector's webhook adds to a pod what its profile says.

use std::rc::Rc;

use super::policies::webhooks_to;
use super::programs;
use crate::cluster::{BackendRule, Basis, Cluster, Logic, Ruling};
use crate::derive::claim::{About, Claim, What};
use crate::map;
use crate::model::{Container, ObjectId, Stage};
use crate::profile::Program;
use crate::request::Request;
use crate::value::Value;

/// What a profile's container has only if the profile says so. Its other fields are unknown.
const STATED_FIELDS: [&str; 4] = ["securityContext", "resources", "restartPolicy", "ports"];

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, program) in programs(cluster).filter(|(_, program)| program.injects()) {
        let logic = Rc::new(Injector(program.clone()));
        for at in webhooks_to(cluster, id)
            .filter(|it| cluster[*it].spec.stage == Stage::Mutating && cluster[*it].is_running())
        {
            let basis = Basis::of_program(program);
            let rule = BackendRule::of_webhook(cluster, at, basis.clone(), logic.clone());
            claims.push(Claim {
                about: About::Cluster,
                site: Some(rule.site()),
                what: What::HasRule(rule.into()),
                basis,
            });
        }
    }
    claims
}

/// What a profile sees of a pod, or of a pod template, that may get its proxy.
pub(super) fn target(cluster: &Cluster, namespace: &str, pod: &Value) -> Value {
    let (metadata, spec) = (pod["metadata"].known_part(), &pod["spec"]);
    let declared = cluster.objects.get(&ObjectId::namespace(namespace));
    let words = Container::all_in(spec).flat_map(|container| {
        let variables = container.body["env"].items().iter().map(|variable| &variable["name"]);
        container.body["command"].items().iter().chain(container.body["args"].items()).chain(variables)
    });
    map! {
        "namespace" => namespace,
        "labels" => metadata["labels"].or(map! {}),
        "annotations" => metadata["annotations"].or(map! {}),
        "hostNetwork" => spec["hostNetwork"] == true.into(),
        "commands" => words.map(Value::str).collect::<Vec<_>>().join(" "),
        "namespaceLabels" => cluster.namespace_labels(namespace).or(map! {}),
        "namespaceAnnotations" => declared.map_or(&Value::Null, |it| &it.body["metadata"]["annotations"]).or(map! {}),
        "kubeVersion" => i64::from(cluster.version.0),
    }
}

#[derive(Debug)]
struct Injector(Program);

impl Logic for Injector {
    fn is_about(&self, _: &Cluster, request: &Request) -> bool {
        request.creates_pod()
    }

    fn decide(&self, cluster: &Cluster, request: &Request) -> Ruling {
        // `proxies` reports a profile that fails.
        let Ok(Some(facts)) = self.0.proxy_for(&target(cluster, &request.namespace, &request.object)) else {
            return Ruling::Passes;
        };
        let mut spec = request.object["spec"].clone();
        if spec.other_keys().is_some() || matches!(spec, Value::Unknown(_)) {
            return Ruling::Mutates(request.object.clone());
        }
        let is_new = |added: &&Value| {
            Container::all_in(&request.object["spec"]).all(|it| it.body["name"] != added["name"])
        };
        let sketched = |added: &[Value]| -> Vec<Value> {
            added
                .iter()
                .filter(is_new)
                .map(|it| it.open("a field of an injected container", &STATED_FIELDS))
                .collect()
        };
        for (list, added) in [
            ("initContainers", sketched(&facts.init_containers)),
            ("containers", sketched(&facts.containers)),
        ] {
            if !added.is_empty() {
                spec = spec.with(list, spec[list].extended(added));
            }
        }
        Ruling::Mutates(request.object.with("spec", spec))
    }
}
