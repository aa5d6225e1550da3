//! Random pods in random namespaces, for the API server's own admission plugins to decide on.

mod classes;
mod dry_run;
mod security;
mod sizes;

pub use dry_run::Decision;
use serde_json::{Value, json};

use super::{Dice, configuration, object};

/// Pods that share the cluster's PriorityClasses and RuntimeClasses, each in a namespace of its own.
pub struct PodRound {
    seed: u64,
    classes: Vec<Value>,
    /// The pods.
    pub pods: Vec<RandomPod>,
}

/// A pod, and all that decides on it.
pub struct RandomPod {
    /// Its namespace.
    pub namespace: String,
    /// Its Namespace, and then the ServiceAccount, LimitRanges and ResourceQuotas in that.
    surroundings: Vec<Value>,
    /// Its `metadata` and `spec`.
    template: Value,
    /// Another workload's template and replicas. Those pods come first.
    rival: Option<(Value, usize)>,
}

impl PodRound {
    /// How many pods a round has.
    pub const SIZE: usize = 50;
    /// The name of the Deployment that stands for each pod in its manifest.
    pub const WORKLOAD: &str = "gate";

    /// The round of a seed, for a server of this minor version, from 1.20 on.
    pub fn generate(seed: u64, minor: u32) -> Self {
        let dice = &mut Dice(seed);
        let classes = classes::generate(dice, seed);
        let pod = |number| RandomPod::generate(dice, format!("pod-{seed}-{number}"), &classes, minor);
        Self { seed, pods: (0..Self::SIZE).map(pod).collect(), classes }
    }

    /// A cluster that recovers from a cold start exactly if `pod` is admitted, since that is a webhook's backend.
    pub fn manifest(&self, pod: &RandomPod) -> Vec<Value> {
        let (name, namespace) = (Self::WORKLOAD, pod.namespace.as_str());
        let deployment = |name: &str, template: &Value, replicas: usize| {
            let mut template = template.clone();
            template["metadata"]["labels"] = json!({"app": name});
            let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template});
            object("apps/v1", "Deployment", namespace, name, json!({"spec": spec}))
        };
        let service = json!({"spec": {"selector": {"app": name}, "ports": [{"port": 443}]}});
        let webhook = json!({
            "name": "gate.example.com", "clientConfig": {"service": {"name": name, "namespace": namespace}},
            "rules": [{"operations": ["CREATE"], "apiGroups": ["example.com"], "apiVersions": ["v1"], "resources": ["*"]}],
            "sideEffects": "None", "admissionReviewVersions": ["v1"],
        });
        let mut objects = [&self.classes[..], &pod.surroundings].concat();
        objects.extend(pod.rival.iter().map(|(template, replicas)| deployment("rival", template, *replicas)));
        objects.extend([
            deployment(name, &pod.template, 1),
            object("v1", "Service", namespace, name, service),
            configuration(false, name, vec![webhook]),
        ]);
        objects
    }
}

impl RandomPod {
    fn generate(dice: &mut Dice, namespace: String, classes: &[Value], minor: u32) -> Self {
        let mut template = with_containers(dice);
        let labels = security::namespace_labels(dice);
        let mut surroundings = vec![object("v1", "Namespace", "", &namespace, json!({"labels": labels}))];
        surroundings.push(security::account(dice, &namespace, &mut template["spec"]));
        security::vary(dice, &mut template);
        sizes::vary(dice, &mut template["spec"], minor);
        classes::vary(dice, &mut template["spec"], classes);
        surroundings.extend(sizes::limit_ranges(dice, &namespace));
        let quotas = sizes::quotas(dice, &namespace, classes, minor);
        let rival = (!quotas.is_empty() && dice.percent(40)).then(|| (rival(dice), 1 + dice.below(4)));
        surroundings.extend(quotas);
        Self { namespace, surroundings, template, rival }
    }
}

/// A template with containers that no level of Pod Security objects to.
fn with_containers(dice: &mut Dice) -> Value {
    let container = |name: &str| json!({"name": name, "image": "example.com/app:1", "securityContext": security::hardened()});
    let containers = Vec::from_iter(
        ["main", "second"][..1 + usize::from(dice.percent(30))].iter().map(|it| container(it)),
    );
    let mut init =
        Vec::from_iter(["setup", "proxy"][..dice.pick(&[0, 0, 0, 1, 2])].iter().map(|it| container(it)));
    for container in &mut init {
        if dice.percent(45) {
            container["restartPolicy"] = "Always".into();
        }
    }
    json!({"metadata": {}, "spec": {"containers": containers, "initContainers": init}})
}

fn rival(dice: &mut Dice) -> Value {
    let mut template = with_containers(dice);
    sizes::size_containers(dice, &mut template["spec"]);
    template
}

fn containers(spec: &mut Value) -> Vec<&mut Value> {
    let fields = spec.as_object_mut().into_iter().flatten();
    let lists = fields.filter(|(name, _)| ["containers", "initContainers"].contains(&name.as_str()));
    let mut all: Vec<&mut Value> = lists.filter_map(|(_, list)| list.as_array_mut()).flatten().collect();
    // The order of a map's keys depends on how serde_json is built.
    all.sort_by_key(|container| container["name"].to_string());
    all
}

fn any_container<'a>(dice: &mut Dice, spec: &'a mut Value) -> &'a mut Value {
    let mut all = containers(spec);
    all.swap_remove(dice.below(all.len()))
}

fn append(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(items) => items.push(item),
        None => *list = json!([item]),
    }
}
