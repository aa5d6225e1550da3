use crate::admission::{Admission, Outcome, Request};
use crate::cluster::{Cluster, Gate, Ruling};
use crate::fixture::Fixture;
use crate::model::{ObjectId, Operation};
use crate::value::{Path, Value, yaml};
use crate::write::{Actor, PodStep, Write};

const DENIES_ALL: &str = r#"violation[{"msg": "no"}] { true }"#;

/// Gatekeeper, and a Deployment `shop/web` and a DaemonSet `shop/agent` for it to judge.
fn installed() -> Fixture {
    let webhooks = |path: &str| {
        format!(
            "webhooks: [{{name: {path}.gatekeeper.sh, sideEffects: None, admissionReviewVersions: [v1], \
             clientConfig: {{service: {{name: gate, namespace: gate, path: /v1/{path}}}}}, \
             rules: [{{operations: [CREATE], apiGroups: ['*'], apiVersions: ['*'], resources: ['*']}}]}}]"
        )
    };
    Fixture::default()
        .backend("gate")
        .pod("containers 0 image", "openpolicyagent/gatekeeper:v3.23.0")
        .with("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "gate", &webhooks("admit"))
        .with("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "gate", &webhooks("mutate"))
        .workload("DaemonSet", "shop/agent", "")
        .workload("Deployment", "shop/web", "")
}

fn with_target(target: &str) -> Fixture {
    let template = format!("spec: {{crd: {{spec: {{names: {{kind: Rule}}}}}}, targets: [{{{target}}}]}}");
    installed().with("templates.gatekeeper.sh/v1", "ConstraintTemplate", "rule", &template).with(
        "constraints.gatekeeper.sh/v1beta1",
        "Rule",
        "rule",
        "spec: {match: {kinds: [{kinds: [Pod]}]}}",
    )
}

fn with_rego(rules: &str) -> Fixture {
    with_target(&format!("rego: {:?}", format!("package rule\n{rules}")))
}

/// A template that denies where `body` holds of `pod`.
fn denying(body: &str) -> Fixture {
    with_rego(&format!("violation[{{\"msg\": \"no\"}}] {{ pod := input.review.object; {body} }}"))
}

fn pod_of(cluster: &Cluster, kind: &str, name: &str) -> Request {
    Write::Pod(cluster.workload(&ObjectId::of(kind, "shop", name)).unwrap(), PodStep::Create).request(cluster)
}

fn answer_to(cluster: &Cluster, request: &Request) -> &'static str {
    let Some((id, _)) = cluster.rules().last() else { return "no rule" };
    match Admission::new(cluster, request).outcome(Gate::Rule(id)) {
        Outcome::Called | Outcome::Skipped(_) => "passes",
        Outcome::Rejected(_) => "denies",
        Outcome::Unknown { .. } => "unknown",
        Outcome::NotEvaluated(_) => "not evaluated",
    }
}

fn answer(fixture: &Fixture) -> &'static str {
    let cluster = crate::derive::cluster(&fixture.input());
    answer_to(&cluster, &pod_of(&cluster, "Deployment", "web"))
}

#[test]
fn a_constraint_counts_where_it_matches_and_denies() {
    let scoped = |point: &str| {
        format!(
            "{{enforcementAction: scoped, scopedEnforcementActions: [{{action: deny, enforcementPoints: [{{name: '{point}'}}]}}]}}"
        )
    };
    let cases = [
        ("{}", "denies"),
        ("{enforcementAction: warn}", "no rule"),
        (&scoped("*"), "denies"),
        (&scoped("audit.gatekeeper.sh"), "no rule"),
        ("{match: {kinds: [{apiGroups: [apps], kinds: ['*']}]}}", "passes"),
        ("{match: {scope: Cluster}}", "passes"),
        ("{match: {namespaces: ['sh*']}}", "denies"),
        ("{match: {namespaces: [other]}}", "passes"),
        ("{match: {excludedNamespaces: ['*op']}}", "passes"),
        ("{match: {name: 'web-*'}}", "denies"),
        ("{match: {name: web}}", "passes"),
        ("{match: {name: '*-x'}}", "unknown"),
        ("{match: {labelSelector: {matchLabels: {app: web}}}}", "denies"),
        ("{match: {labelSelector: {matchLabels: {app: other}}}}", "passes"),
        ("{match: {namespaceSelector: {matchLabels: {strict: 'yes'}}}}", "passes"),
        ("{match: {source: Generated}}", "passes"),
    ];
    for (spec, expected) in cases {
        assert_eq!(answer(&with_rego(DENIES_ALL).set("Rule", "spec", spec)), expected, "{spec}");
    }
}

#[test]
fn the_config_exempts_by_process() {
    for (name, process, expected) in [
        ("gate/config", "webhook", "passes"),
        ("gate/config", "audit", "denies"),
        ("shop/config", "'*'", "denies"),
    ] {
        let spec = format!("spec: {{match: [{{excludedNamespaces: [shop], processes: [{process}]}}]}}");
        let fixture = with_rego(DENIES_ALL).with("config.gatekeeper.sh/v1alpha1", "Config", name, &spec);
        assert_eq!(answer(&fixture), expected, "{name} {process}");
    }
}

#[test]
fn rego_is_decided_unless_it_depends_on_what_is_unknown() {
    let cases = [
        (r#"not pod.metadata.labels.team"#, "denies"),
        (r#"not re_match("^[a-z0-9-]+$", pod.metadata.labels[_])"#, "passes"),
        (r#"value := pod.metadata.labels[_]; count(value) > 12"#, "unknown"),
        (r#"startswith(pod.metadata.name, "web")"#, "denies"),
        (r#"startswith(pod.metadata.name, "db-")"#, "passes"),
        (r#"pod.metadata.name == "web-special""#, "unknown"),
        (r#"input.review.name == "web-special""#, "unknown"),
        (r#"asked := input.review; asked.name == "web-special""#, "unknown"),
        (r#"pod.spec.volumes[_].hostPath"#, "passes"),
        (r#"pod.spec.volumes[_].name == pod.spec.containers[_].volumeMounts[_].name"#, "denies"),
        (r#"pod.status.qosClass == "BestEffort""#, "unknown"),
        (r#"input.review.oldObject == null; input.review.operation == "CREATE""#, "denies"),
        (r#"any([false, true]); not all([false, true])"#, "denies"),
        (r#"to_number("many") > 1"#, "passes"),
        (r#"to_number(".5") == 0.5"#, "denies"),
        (r#"not startswith(pod.kind, "Node")"#, "denies"),
        (r#"not startswith(pod.absent, "Node")"#, "passes"),
        (r#"not pod.absent == 1"#, "denies"),
        (r#"not count(pod.absent) == 1"#, "passes"),
        (r#"[1 | not pod.spec[pod.absent]] == []"#, "denies"),
        (r#"glob.match("a.{b,c}/[!0-9]**", ["/"], "a.c/d/e")"#, "denies"),
        (r#"glob.match("*.c", [], "a.b.c")"#, "passes"),
        (r#"sprintf("%+v %d", [1])"#, "denies"),
        (r#"not data.inventory.cluster.v1.Node[_]"#, "not evaluated"),
        (r#"pod.spec.hostNetwork; data.inventory.cluster.v1.Node[_]"#, "passes"),
        (r#"http.send({"url": "https://example.com"})"#, "not evaluated"),
        (r#"not crypto.md5("a")"#, "not evaluated"),
        (r#"all := numbers.range(1, 5000); all[_] + all[_] + all[_] < 0"#, "not evaluated"),
        (r#"count(numbers.range(1, 9999999999)) > 0"#, "not evaluated"),
        (r#"count(numbers.range(numbers.range(1, 9999)[_], 99999)) < 0"#, "not evaluated"),
        (
            r#"text := concat("", ["a" | numbers.range(1, 9999)[_]]); replace(text, "a", text) == """#,
            "not evaluated",
        ),
        (
            r#"concat(" ", [replace("concat(", "(", ""), "data.inventory"]) == "concat data.inventory""#,
            "denies",
        ),
        (r#"}}} not rego"#, "not evaluated"),
    ];
    for (body, expected) in cases {
        assert_eq!(answer(&denying(body)), expected, "{body}");
    }
}

#[test]
fn only_a_module_that_names_an_unknown_part_is_in_doubt() {
    let cases = [
        ("pod.status.phase", "unknown"),
        ("pod[input.parameters.field].phase", "unknown"),
        ("pod.spec.affinity.podAffinity", "passes"),
    ];
    for (body, expected) in cases {
        let parameters = if body.contains("parameters") { "{field: status}" } else { "{}" };
        let cluster =
            crate::derive::cluster(&denying(body).set("Rule", "spec parameters", parameters).input());
        let request = pod_of(&cluster, "DaemonSet", "agent");
        let request = request.with_object(request.object.with("status", Value::opaque("the pod's status")));
        assert_eq!(answer_to(&cluster, &request), expected, "{body}");
    }
}

#[test]
fn rego_that_nests_without_end_is_not_evaluated() {
    let recursive = with_rego("deeper(n) = deeper(n + 1)\nviolation[{\"msg\": \"no\"}] { deeper(0) }");
    assert_eq!(answer(&recursive), "not evaluated");
    assert_eq!(answer(&denying(&"[\n".repeat(5000))), "not evaluated");
}

#[test]
fn runs_the_code_that_gatekeeper_would() {
    let rego = r#"{engine: Rego, source: {version: v1, libs: ["package lib.a\nyes if not startswith(input.review.operation, \"D\")"],
        rego: "package rule\nimport data.lib.a\nviolation contains {\"msg\": \"no\"} if a.yes"}}"#;
    let cel = |test: &str, more: &str| {
        format!(
            "{{engine: K8sNativeValidation, source: {{validations: [{{expression: '{test}'}}], {more}}}}}"
        )
    };
    let cases = [
        (format!("code: [{rego}]"), "denies"),
        (format!("code: [{rego}], operations: [UPDATE]"), "passes"),
        (format!("code: [{rego}, {}]", cel("variables.params == null", "")), "passes"),
        (format!("code: [{}]", cel("has(variables.anyObject.spec.hostPID)", "")), "denies"),
        (format!("code: [{}]", cel("object.absent", "")), "denies"),
        (format!("code: [{}]", cel("object.absent", "failurePolicy: Ignore")), "passes"),
    ];
    for (target, expected) in cases {
        assert_eq!(answer(&with_target(&target)), expected, "{target}");
    }
}

#[test]
fn parameters_get_their_defaults() {
    let schema = "{openAPIV3Schema: {properties: {isStrict: {default: true}}}}";
    let fixture =
        denying("input.parameters.isStrict").set("ConstraintTemplate", "spec crd spec validation", schema);
    for (parameters, expected) in [("{}", "denies"), ("{isStrict: false}", "passes"), ("null", "passes")] {
        assert_eq!(
            answer(&fixture.clone().set("Rule", "spec parameters", parameters)),
            expected,
            "{parameters}"
        );
    }
}

#[test]
fn a_denial_has_its_message_and_its_container() {
    let rules = r#"violation[{"msg": sprintf("container <main> of %v", [input.review.name])}] { true }"#;
    let cluster = crate::derive::cluster(&with_rego(rules).input());
    let (_, rule) = cluster.rules().next().unwrap();
    let Ruling::Denies(denial) = rule.logic.decide(&cluster, &pod_of(&cluster, "Deployment", "web")) else {
        panic!()
    };
    assert_eq!(denial.message, "container <main> of web-*");
    assert_eq!(denial.field, Some(Path::of("spec.containers").index(0)));
}

#[test]
fn an_expansion_has_the_workload_judged_as_its_pod() {
    for (own, overriding, expected) in [
        ("deny", "''", "denies"),
        ("deny", "warn", "passes"),
        ("warn", "deny", "denies"),
        ("warn", "''", "no rule"),
    ] {
        let spec = format!(
            "spec: {{applyTo: [{{groups: [apps], versions: [v1], kinds: [Deployment]}}], templateSource: spec.template, \
             generatedGVK: {{version: v1, kind: Pod}}, enforcementAction: {overriding}}}"
        );
        let fixture = denying(r#"pod.metadata.name == "web-pod"; pod.spec.containers[_].name == "main""#)
            .set("Rule", "spec enforcementAction", own)
            .with("expansion.gatekeeper.sh/v1beta1", "ExpansionTemplate", "pods", &spec);
        let cluster = crate::derive::cluster(&fixture.input());
        let write = Write::to(ObjectId::of("Deployment", "shop", "web"), Operation::Create, Actor::Person);
        assert_eq!(answer_to(&cluster, &write.request(&cluster)), expected, "{own} {overriding}");
    }
}

fn with_mutator(fixture: Fixture, kind: &str, location: &str, parameters: &str) -> Fixture {
    let spec = format!(
        "spec: {{applyTo: [{{groups: [''], versions: [v1], kinds: [Pod]}}], location: '{location}', parameters: {{{parameters}}}}}"
    );
    fixture.with("mutations.gatekeeper.sh/v1", kind, "change", &spec)
}

fn admitted(fixture: &Fixture) -> Value {
    let cluster = crate::derive::cluster(&fixture.input());
    Admission::new(&cluster, &pod_of(&cluster, "Deployment", "web")).admitted().clone()
}

#[test]
fn mutators_set_what_their_tests_allow() {
    let tested = |condition: &str| {
        format!("assign: {{value: None}}, pathTests: [{{subPath: spec.dnsPolicy, condition: {condition}}}]")
    };
    let container = |at: usize, field: &str| Path::of("spec.containers").index(at).keys(field);
    let label = |key: &str| Path::of("metadata.labels").key(key);
    let cases = [
        ("Assign", "spec.dnsPolicy", &*tested("MustExist"), Path::of("spec.dnsPolicy"), "None"),
        ("Assign", "spec.dnsPolicy", &tested("MustNotExist"), Path::of("spec.dnsPolicy"), "ClusterFirst"),
        ("Assign", "spec.containers[name: *].a.b", "assign: {value: 1}", container(0, "a.b"), "1"),
        ("Assign", "spec.containers[name: side].image", "assign: {value: s}", container(1, "name"), "side"),
        (
            "Assign",
            "spec.initContainers[name: *].a",
            "assign: {value: 1}",
            Path::of("spec.initContainers"),
            "null",
        ),
        ("Assign", "metadata.labels.a", "assign: {value: b}", label("a"), "null"),
        ("AssignMetadata", "metadata.labels.app", "assign: {value: other}", label("app"), "web"),
        (
            "AssignMetadata",
            r#"metadata.labels."a.b/c""#,
            "assign: {fromMetadata: {field: namespace}}",
            label("a.b/c"),
            "shop",
        ),
        (
            "AssignImage",
            "spec.containers[name:*].image",
            "assignDomain: a.example",
            container(0, "image"),
            "a.example/web:1",
        ),
        ("AssignImage", "spec.containers[name:*].image", "assignTag: ':2'", container(0, "image"), "web:2"),
        (
            "ModifySet",
            "spec.containers[name: main].args",
            "values: {fromList: [a, a]}",
            container(0, "args"),
            "[a]",
        ),
        (
            "ModifySet",
            "spec.containers[name: main].args",
            "operation: prune, values: {fromList: [a]}",
            container(0, "args"),
            "null",
        ),
    ];
    for (kind, location, parameters, path, expected) in cases {
        let pod = admitted(&with_mutator(installed(), kind, location, parameters));
        assert_eq!(*pod.at(&path), yaml::parse(expected).unwrap(), "{kind} {location} {parameters}");
    }
}

#[test]
fn a_mutator_matches_by_the_label_that_a_later_one_adds() {
    let fixture = with_mutator(installed(), "Assign", "spec.hostname", "assign: {value: a}").set(
        "Assign",
        "spec match",
        "{labelSelector: {matchLabels: {team: a}}}",
    );
    assert_eq!(admitted(&fixture)["spec"]["hostname"], Value::Null);
    let fixture = with_mutator(fixture, "AssignMetadata", "metadata.labels.team", "assign: {value: a}");
    assert_eq!(admitted(&fixture)["spec"]["hostname"], "a".into());
}
