//! Random workloads under a random few policies, for the real policy engines to decide on.

mod scope;
mod workload;

use serde_json::{Value, json};

use super::{Dice, configuration, object};
use crate::object::Fields;
use crate::{Engine, Installation, Judge, Ruling};

const ENGINE_NAMESPACE: &str = "engine";
const NAMESPACES: [&str; 5] = ["default", "shop", "shop-test", "billing", "kube-system"];
const NAMESPACE_LABELS: [(&str, &[&str]); 2] =
    [("stage", &["prod", "test"]), ("trusted", &["true", "false"])];
const CONTROLLER: &str = "system:serviceaccount:kube-system:replicaset-controller";

/// Policies that are drawn together: one policy, a mutation with a rule that reads it, or a template with a constraint.
pub type Bundle = Vec<Value>;

/// Requests of one user, to a cluster with a few policies.
pub struct PolicyRound {
    /// The engines that run.
    installations: Vec<(Engine, Installation)>,
    /// The whole cluster: Namespaces, the engines, and their policies.
    pub manifest: Vec<Value>,
    /// The `request` of an AdmissionReview for each workload.
    pub requests: Vec<Value>,
}

impl PolicyRound {
    /// How many requests a round has.
    pub const SIZE: usize = 10;

    /// The round of a seed, with policies from `catalogue`. That needs mutations, and validations of both engines.
    pub fn generate(seed: u64, catalogue: &[Bundle]) -> Self {
        let dice = &mut Dice(seed);
        let engines = dice.pick::<&[Engine]>(&[
            &[Engine::Kyverno],
            &[Engine::Kyverno],
            &[Engine::Kyverno],
            &[Engine::Gatekeeper],
            &[Engine::Kyverno, Engine::Gatekeeper],
        ]);
        let mut manifest = namespaces(dice);
        let mut workloads = Vec::new();
        for &engine in engines {
            let is_alone = engines.len() == 1;
            let mut policies = draw(dice, catalogue, engine, is_alone);
            policies.sort_by_key(|policy| policy.name().to_owned());
            scope::vary(dice, &mut policies);
            // The order in which Kyverno's program applies them.
            policies.sort_by_key(|policy| policy.namespace().to_owned());
            let [workload, others @ ..] = &stand_in(engine)[..] else { continue };
            let workload = scope::configure(dice, engine, workload, &mut policies);
            manifest.extend([std::slice::from_ref(&workload), others, &policies].concat());
            workloads.push((engine, workload));
        }
        let user = match dice.percent(70) {
            true => {
                json!({"username": CONTROLLER, "groups": ["system:serviceaccounts", "system:authenticated"]})
            }
            false => json!({"username": "maria", "groups": ["developers", "system:authenticated"]}),
        };
        let requests = (0..Self::SIZE).map(|number| creation(workload::any(dice, number), &user)).collect();
        let installed = |(engine, workload)| (engine, Installation { workload, objects: manifest.clone() });
        Self { installations: workloads.into_iter().map(installed).collect(), manifest, requests }
    }

    /// What the real programs make of each request. Gatekeeper sees what Kyverno has mutated.
    pub fn run(&self, kyverno: &Judge, gatekeeper: &Judge) -> Vec<Ruling> {
        let (mut requests, mut rulings) =
            (self.requests.clone(), vec![Ruling::default(); self.requests.len()]);
        for (engine, installation) in &self.installations {
            let judge = if *engine == Engine::Kyverno { kyverno } else { gatekeeper };
            for (at, ruling) in judge.admit(installation, &requests).into_iter().enumerate() {
                requests[at]["object"] = ruling.object.clone();
                rulings[at].object = ruling.object;
                rulings[at].denials.extend(ruling.denials);
                rulings[at].gaps.extend(ruling.gaps);
            }
        }
        rulings
    }
}

/// The least that is recognised as an engine, in the namespace `engine`. Its Deployment comes first.
pub fn stand_in(engine: Engine) -> Vec<Value> {
    let (name, service, image) = match engine {
        Engine::Kyverno => ("kyverno", "kyverno-svc", "reg.kyverno.io/kyverno/kyverno:v1.17.1"),
        Engine::Gatekeeper => {
            ("gatekeeper", "gatekeeper-webhook-service", "openpolicyagent/gatekeeper:v3.23.0")
        }
    };
    let labels = json!({"app": name});
    let template =
        json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": image}]}});
    let deployment = json!({"spec": {"selector": {"matchLabels": labels}, "template": template}});
    let ports = json!({"spec": {"selector": labels, "ports": [{"port": 443}]}});
    let mut objects = vec![
        object("apps/v1", "Deployment", ENGINE_NAMESPACE, name, deployment),
        object("v1", "Service", ENGINE_NAMESPACE, service, ports),
    ];
    if engine == Engine::Gatekeeper {
        let webhook = json!({
            "name": "validation.gatekeeper.sh", "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "failurePolicy": "Ignore",
            "clientConfig": {"service": {"name": service, "namespace": ENGINE_NAMESPACE, "path": "/v1/admit"}},
            "rules": [{"operations": ["CREATE", "UPDATE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"]}],
        });
        objects.push(configuration(false, name, vec![webhook]));
    }
    objects
}

fn namespaces(dice: &mut Dice) -> Vec<Value> {
    let namespace = |name: &&str| {
        let mut labels = dice.labels(&NAMESPACE_LABELS, 75);
        labels["kubernetes.io/metadata.name"] = (*name).into();
        object("v1", "Namespace", "", name, json!({"labels": labels}))
    };
    NAMESPACES.iter().chain(&[ENGINE_NAMESPACE]).map(namespace).collect()
}

/// The API group of the policies in a bundle that mutate, if any does.
fn mutating_group(bundle: &Bundle) -> Option<&str> {
    let mutates = |policy: &&Value| {
        policy.kind().ends_with("MutatingPolicy")
            || policy.items("/spec/rules").iter().any(|it| it["mutate"].is_object())
    };
    bundle.iter().find(mutates).map(Fields::group)
}

fn draw(dice: &mut Dice, catalogue: &[Bundle], engine: Engine, is_alone: bool) -> Vec<Value> {
    let of_engine = catalogue.iter().filter(|bundle| engine.reads(&bundle[0]));
    let (mut mutations, validations): (Vec<_>, Vec<_>) =
        of_engine.partition(|it| mutating_group(it).is_some());
    let mut drawn = Vec::new();
    for _ in 0..if is_alone { dice.pick(&[2, 3, 3, 4]) } else { dice.pick(&[1, 2]) } {
        drawn.push(dice.pick(&validations));
    }
    if !mutations.is_empty() && dice.percent(85) {
        // Two kinds of policy have two webhooks, whose order and reinvocation the program knows nothing of.
        let group = mutating_group(dice.pick(&mutations));
        mutations.retain(|bundle| mutating_group(bundle) == group);
        for _ in 0..dice.pick(&[1, 2, 2, 3]) {
            drawn.push(dice.pick(&mutations));
        }
    }
    let mut policies: Vec<Value> = Vec::new();
    for bundle in drawn {
        let is_taken = |it: &Value| policies.iter().any(|other| other.name() == it.name());
        if !bundle.iter().any(is_taken) {
            policies.extend_from_slice(bundle);
        }
    }
    policies
}

fn creation(object: Value, user: &Value) -> Value {
    let kind = json!({"group": object.group(), "version": "v1", "kind": object.kind()});
    let plural = format!("{}s", object.kind().to_lowercase());
    let resource = json!({"group": object.group(), "version": "v1", "resource": plural});
    json!({
        "uid": object.name(), "operation": "CREATE", "dryRun": false, "userInfo": user,
        "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
        "namespace": object.namespace(), "name": object.name(), "object": object, "oldObject": null,
    })
}

/// Varied pod templates, each with `metadata` and `spec`.
pub fn pod_templates(seed: u64, count: usize) -> Vec<Value> {
    let dice = &mut Dice(seed);
    (0..count).map(|_| workload::template(dice)).collect()
}
