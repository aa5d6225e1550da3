//! The webhooks for the kinds of `policies.kyverno.io`: `buildWebhookRules` upstream.

use super::{ALL_OPERATIONS, Hook, Setup, rule};
use crate::cel::Expression;
use crate::cluster::Cluster;
use crate::model::{NAME_LABEL, Object, ObjectId, Stage, resources};
use crate::policy_engine::kyverno::is_about_pods_alone;
use crate::policy_engine::kyverno::kinds::POD_CONTROLLERS;
use crate::value::{Text, Value, text};
use crate::{list, map};

const GENERATING: &str = "GeneratingPolicy";

/// Each kind with its webhook's stage, and how the name starts for the kind and for its namespaced form.
const KINDS: [(&str, Stage, [&str; 2]); 5] = [
    ("ValidatingPolicy", Stage::Validating, ["vpol.validate", "nvpol.validate"]),
    ("MutatingPolicy", Stage::Mutating, ["mpol.validate", "nmpol.validate"]),
    (GENERATING, Stage::Validating, ["gpol.validate", "ngpol.validate"]),
    ("ImageValidatingPolicy", Stage::Validating, ["ivpol.validate"; 2]),
    ("ImageValidatingPolicy", Stage::Mutating, ["ivpol.mutate"; 2]),
];

pub(super) fn hooks(cluster: &Cluster, setup: &Setup) -> Vec<Hook> {
    let mut hooks: Vec<Hook> = Vec::new();
    for (kind, stage, prefixes) in KINDS.into_iter().filter(|_| setup.minor >= 14) {
        for (form, prefix) in [kind.into(), text!("Namespaced{kind}")].iter().zip(prefixes) {
            let policies = cluster.of_kind("policies.kyverno.io", form);
            for policy in policies.filter(|policy| is_called(policy, setup, stage)) {
                let mut hook = hook_for(policy, setup, stage, prefix);
                // Policies share a webhook only if they share its selectors. Kyverno tells the others apart by a hash.
                if hooks.iter().any(|it| it.name == hook.name && !it.selects_like(&hook)) {
                    hook.name = text!("{}-{}", hook.name, hooks.len());
                }
                hooks.push(hook);
            }
        }
    }
    hooks
}

impl Hook {
    fn selects_like(&self, other: &Hook) -> bool {
        self.namespace_selector == other.namespace_selector && self.object_selector == other.object_selector
    }
}

fn is_called(policy: &Object, setup: &Setup, stage: Stage) -> bool {
    let spec = &policy.body["spec"];
    let becomes_admission_policy = setup.generates_admission_policies
        && policy.id.kind == "ValidatingPolicy"
        && spec["autogen"]["validatingAdmissionPolicy"]["enabled"] == true.into()
        && controllers(spec, setup.minor).is_empty();
    let leaves_images =
        stage == Stage::Mutating && spec["validationConfigurations"]["mutateDigest"] == false.into();
    spec["evaluation"]["admission"]["enabled"] != false.into()
        && policy.body["status"]["generated"] != true.into()
        && !becomes_admission_policy
        && !leaves_images
}

fn hook_for(policy: &Object, setup: &Setup, stage: Stage, prefix: &str) -> Hook {
    let (spec, generates) = (&policy.body["spec"], policy.id.kind.ends_with(GENERATING));
    let constraints = &spec["matchConstraints"];
    // A GeneratingPolicy has no failurePolicy, and always fails open:
    // https://github.com/kyverno/kyverno/blob/v1.19.0/test/conformance/chainsaw/generating-policies/webhook/single/webhooks.yaml
    let fails_closed = !generates && setup.fails_closed(&spec["failurePolicy"]);
    let is_namespaced = policy.id.kind.starts_with("Namespaced");
    let namespaces = if is_namespaced && setup.minor >= 19 {
        let own = map! { "key" => NAME_LABEL, "operator" => "In", "values" => list![&policy.id.namespace] };
        map! { "matchExpressions" => list![own] }
    } else {
        constraints["namespaceSelector"].clone()
    };
    let (conditions, timeout) =
        (conditions(spec, generates, setup.minor), spec["webhookConfiguration"]["timeoutSeconds"].as_int());
    let is_exact = constraints["matchPolicy"].str() == "Exact";
    let hook = Hook::new(setup, stage, prefix, fails_closed);
    let is_alone = !conditions.is_empty() || timeout.is_some() || is_exact;
    let owner = ObjectId {
        namespace: if is_namespaced { policy.id.namespace.clone() } else { Text::default() },
        ..policy.id.clone()
    };
    Hook {
        name: if is_alone { hook.name_for(&owner) } else { hook.name.clone() },
        rules: rules(spec, generates, setup.minor),
        timeout_seconds: timeout.unwrap_or(10),
        namespace_selector: both(&namespaces, &setup.namespace_selector),
        object_selector: both(&constraints["objectSelector"], &setup.object_selector),
        conditions: conditions.into_iter().collect(),
        match_policy: is_exact.then_some("Exact").into(),
        ..hook
    }
}

fn both(a: &Value, b: &Value) -> Value {
    map! {
        "matchLabels" => a["matchLabels"].merged(&b["matchLabels"]),
        "matchExpressions" => a["matchExpressions"].extended(b["matchExpressions"].items().iter().cloned()),
    }
}

/// `resourceNames` and `excludeResourceRules` apply only after the call.
fn rules(spec: &Value, generates: bool, minor: i64) -> Vec<Value> {
    let written = spec["matchConstraints"]["resourceRules"].items();
    let own = written.iter().map(|rule| rule.with("resourceNames", Value::Null));
    if generates {
        return own
            .map(|rule| rule.with("operations", ALL_OPERATIONS.iter().copied().collect::<Value>()))
            .collect();
    }
    let of_controllers = controllers(spec, minor)
        .into_iter()
        .map(|(group, kind)| rule(written[0]["operations"].clone(), group, "v1", &resources::plural(kind)));
    own.chain(of_controllers).collect()
}

/// The pod controllers that a policy about pods is written out for.
fn controllers(spec: &Value, minor: i64) -> Vec<(&'static str, &'static str)> {
    let chosen = &spec["autogen"]["podControllers"]["controllers"];
    let is_chosen = |kind| chosen.is_null() || chosen.items().contains(&resources::plural(kind).into());
    let all = POD_CONTROLLERS.into_iter().filter(|_| is_about_pods_alone(&spec["matchConstraints"], minor));
    all.filter(|(group, kind)| !group.is_empty() && is_chosen(kind)).collect()
}

/// The policy's conditions that the API server is given: none, unless it can compile them all.
fn conditions(spec: &Value, generates: bool, minor: i64) -> Vec<Value> {
    let written = spec["matchConditions"].items();
    let reads_only = |condition: &Value, names: &[&str]| {
        Expression::parse(condition["expression"].str()).is_ok_and(|it| it.undeclared(names).is_none())
    };
    let known = ["namespaceObject", "object", "oldObject", "request", "authorizer"];
    if !written.iter().all(|condition| reads_only(condition, &known)) {
        return Vec::new();
    }
    let is_synchronised = generates && spec["evaluation"]["synchronize"]["enabled"] == true.into();
    let each = written.iter().filter(|condition| reads_only(condition, &known[1..])).flat_map(|condition| {
        let (name, test) = (condition["name"].str(), condition["expression"].str());
        let test =
            if is_synchronised { format!("request.operation != 'CREATE' || ({test})") } else { test.into() };
        if !is_about_pods_alone(&spec["matchConstraints"], minor) {
            return vec![map! { "name" => name, "expression" => test }];
        }
        let kinds =
            controllers(spec, minor).into_iter().map(|(_, kind)| kind).filter(|_| !generates).chain(["Pod"]);
        let for_kind = |kind: &str| {
            let expression = format!("object.kind != '{kind}' || ({})", on_template(&test, kind));
            map! { "name" => text!("autogen-{}-{name}", kind.to_lowercase()), "expression" => expression }
        };
        kinds.map(for_kind).collect()
    });
    each.collect()
}

/// A test of a pod, turned into one of the pod template in an object of `kind`.
fn on_template(test: &str, kind: &str) -> String {
    let template = match kind {
        "Pod" => return test.to_owned(),
        "CronJob" => "spec.jobTemplate.spec.template",
        _ => "spec.template",
    };
    let fields = ["spec", "metadata.labels", "metadata.annotations"];
    let moves = fields.iter().flat_map(|field| ["object", "oldObject"].map(|object| (object, field)));
    moves.fold(test.to_owned(), |test, (object, field)| {
        test.replace(&format!("{object}.{field}"), &format!("{object}.{template}.{field}"))
    })
}
