//! The rules of a ClusterPolicy, one feature at a time. The tests of the `unwedge` crate compare them with `kyverno`.

use crate::admission::{Admission, Outcome, Request};
use crate::cluster::{Cluster, Gate};
use crate::fixture::Fixture;
use crate::model::{ObjectId, Operation};
use crate::value::{Path, yaml};
use crate::write::{Actor, PodStep, Write};

const PODS: &str = "match: {any: [{resources: {kinds: [Pod]}}]}";

/// Kyverno with these arguments, and a Deployment `shop/web` for it to judge.
pub(super) fn installed(arguments: &str) -> Fixture {
    Fixture::default()
        .with(
            "v1",
            "Service",
            "kyverno/kyverno-svc",
            "spec: {selector: {app: kyverno}, ports: [{port: 443}]}",
        )
        .workload("Deployment", "kyverno/kyverno", "")
        .pod("containers 0 image", "reg.kyverno.io/kyverno/kyverno:v1.17.1")
        .pod("containers 0 args", &format!("[{arguments}]"))
        .workload("Deployment", "shop/web", "")
}

fn with_rule(rule: &str) -> Cluster {
    let spec = format!("spec: {{validationFailureAction: Enforce, rules: [{{name: r, {rule}}}]}}");
    let fixture = installed("")
        .pod("containers 0", "{name: main, image: 'example.com/web:1', resources: {limits: {memory: 1Gi}}}")
        .with("kyverno.io/v1", "ClusterPolicy", "p", &spec);
    crate::derive::cluster(&fixture.input())
}

/// The creation of the pod, and that of its Deployment.
pub(super) fn requests(cluster: &Cluster) -> [Request; 2] {
    let web = ObjectId::of("Deployment", "shop", "web");
    let pod = Write::Pod(cluster.workload(&web).unwrap(), PodStep::Create);
    [pod, Write::to(web, Operation::Create, Actor::Person)].map(|write| write.request(cluster))
}

fn answers(rule: &str) -> [&'static str; 2] {
    answers_in(&with_rule(rule))
}

/// What the first rule makes of those two requests.
pub(super) fn answers_in(cluster: &Cluster) -> [&'static str; 2] {
    let Some((id, _)) = cluster.rules().next() else { return ["no rule"; 2] };
    requests(cluster).map(|request| match Admission::new(cluster, &request).outcome(Gate::Rule(id)) {
        Outcome::Called | Outcome::Skipped(_) => "passes",
        Outcome::Rejected(_) => "denies",
        Outcome::Unknown { .. } => "unknown",
        Outcome::NotEvaluated(_) => "not evaluated",
    })
}

#[test]
fn patterns_and_anchors() {
    let cases = [
        ("{containers: [{image: 'example.com/*'}]}", "passes"),
        ("{containers: [{image: '!*:1 & !*:2'}]}", "denies"),
        ("{containers: [{image: 'other/* | *:?'}]}", "passes"),
        ("{containers: [{resources: {limits: {memory: '<=1024Mi'}}}]}", "passes"),
        ("{containers: [{resources: {limits: {memory: '<1G'}}}]}", "denies"),
        ("{containers: [{(image): '*:latest', tty: true}]}", "passes"),
        ("{containers: [{(image): '*:1', tty: true}]}", "denies"),
        ("{=(hostPID): false}", "passes"),
        ("{hostPID: true}", "denies"),
        ("{containers: [{X(resources): 'null'}]}", "denies"),
        ("{^(containers): [{name: main}]}", "passes"),
        ("{containers: [{<(name): other}], hostPID: true}", "passes"),
    ];
    for (pattern, expected) in cases {
        assert_eq!(
            answers(&format!("{PODS}, validate: {{pattern: {{spec: {pattern}}}}}")),
            [expected; 2],
            "{pattern}"
        );
    }
}

#[test]
fn conditions_loops_and_pod_security() {
    let denying = |key: &str, operator: &str, value: &str| {
        format!(
            "deny: {{conditions: {{all: [{{key: \"{{{{ {key} }}}}\", operator: {operator}, value: {value}}}]}}}}"
        )
    };
    let for_each = |body: String| format!("foreach: [{{list: request.object.spec.containers, {body}}}]");
    let cases = [
        (denying("request.namespace", "AnyIn", "['sh*']"), "denies"),
        (denying("length(request.object.spec.containers)", "GreaterThan", "1"), "passes"),
        // A variable that leads nowhere is an error, which a webhook that fails closed turns into a denial.
        (denying("request.object.spec.absent", "Equals", "a"), "denies"),
        (denying("request.object.spec.absent || 'b'", "Equals", "a"), "passes"),
        (denying("time_now_utc()", "Equals", "a"), "not evaluated"),
        (for_each(denying("element.name", "Equals", "main")), "denies"),
        (for_each(denying("element.name", "NotEquals", "main")), "passes"),
        ("podSecurity: {level: baseline, version: latest}".into(), "passes"),
        ("podSecurity: {level: restricted, version: latest}".into(), "denies"),
    ];
    for (validation, expected) in cases {
        assert_eq!(answers(&format!("{PODS}, validate: {{{validation}}}")), [expected; 2], "{validation}");
    }
}

#[test]
fn what_a_rule_matches_and_is_written_out_for() {
    let cases = [
        ("resources: {kinds: [Pod]}", ["denies", "denies"]),
        ("resources: {kinds: [v1/Pod]}", ["denies", "passes"]),
        ("resources: {kinds: [Pod, Service]}", ["denies", "passes"]),
        ("resources: {kinds: [Pod], selector: {matchLabels: {app: 'w*'}}}", ["denies", "passes"]),
        ("resources: {kinds: [Pod], namespaces: [other]}", ["passes", "passes"]),
        ("resources: {kinds: [Pod], operations: [UPDATE]}", ["passes", "passes"]),
        ("resources: {kinds: [Pod], names: ['web-*']}", ["denies", "passes"]),
        ("resources: {kinds: [Pod], names: ['*b']}", ["unknown", "passes"]),
        ("resources: {kinds: [Deployment]}, subjects: [{kind: User, name: ana}]", ["passes", "unknown"]),
    ];
    for (filter, expected) in cases {
        assert_eq!(
            answers(&format!("match: {{any: [{{{filter}}}]}}, validate: {{deny: {{}}}}")),
            expected,
            "{filter}"
        );
    }
}

#[test]
fn an_exception_reads_a_controller_s_own_fields() {
    let policy = format!(
        "spec: {{validationFailureAction: Enforce, rules: [{{name: r, {PODS}, validate: {{deny: {{}}}}}}]}}"
    );
    let exception = "spec: {exceptions: [{policyName: p, ruleNames: ['*']}], match: {any: [{resources: {kinds: [Pod, Deployment]}}]}, \
                     conditions: {all: [{key: \"{{ request.object.metadata.labels.app || '' }}\", operator: Equals, value: web}]}}";
    let fixture = installed("--enablePolicyException=true, --exceptionNamespace=shop")
        .with("kyverno.io/v1", "ClusterPolicy", "p", &policy)
        .with("kyverno.io/v2", "PolicyException", "shop/web", exception);
    assert_eq!(answers_in(&crate::derive::cluster(&fixture.input())), ["passes", "denies"]);
}

#[test]
fn mutations_change_the_pod() {
    let cases = [
        ("patchStrategicMerge: {metadata: {labels: {+(app): other}}}", "metadata.labels.app", "web"),
        (
            "patchStrategicMerge: {metadata: {labels: {+(team): '{{ request.namespace }}'}}}",
            "metadata.labels.team",
            "shop",
        ),
        (
            "patchStrategicMerge: {spec: {containers: [{(image): '*:2', tty: true}]}}",
            "spec.containers",
            "[{name: main}]",
        ),
        (
            "patchStrategicMerge: {spec: {containers: [{(image): '*:1', tty: true}]}}",
            "spec.containers",
            "[{tty: true}]",
        ),
        (
            "patchStrategicMerge: {spec: {containers: [{name: a, image: b}]}}",
            "spec.containers",
            "[{name: a}, {name: main}]",
        ),
        (
            "patchesJson6902: '[{op: add, path: /spec/nodeSelector/pool, value: a}]'",
            "spec.nodeSelector",
            "{pool: a}",
        ),
    ];
    for (mutation, field, expected) in cases {
        let cluster = with_rule(&format!("{PODS}, mutate: {{{mutation}}}"));
        let [pod, _] = requests(&cluster);
        let found = Admission::new(&cluster, &pod).admitted().at(&Path::of(field)).clone();
        assert!(yaml::parse(expected).unwrap().is_within(&found), "{mutation}: {found:?}");
        assert_eq!(
            found.items().first().is_some_and(|it| it["tty"] == true.into()),
            expected.contains("tty"),
            "{mutation}"
        );
    }
}
