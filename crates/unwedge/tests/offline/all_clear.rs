//! Inputs that look as if they recovered, and inputs that look as if they did not.

use serde_json::Value;

use crate::fixture::*;

fn status(flags: &str, manifest: &str) -> i32 {
    run(&format!("check - --platform none {flags}"), manifest).status
}

fn fix_of<'a>(report: &'a Value, id: &str) -> &'a str {
    let finding = report["findings"].as_array().unwrap().iter().find(|finding| finding["id"] == id);
    finding.unwrap_or_else(|| panic!("no {id} in {report}"))["fix"].as_str().unwrap()
}

#[test]
fn a_workload_that_cannot_answer_does_not_serve() {
    let but_spares =
        format!("{PODS}, objectSelector: {{matchExpressions: [{{key: spare, operator: DoesNotExist}}]}}");
    let spare =
        workload("Deployment", "spare", "gate", "").replace("{app: spare}", "{app: gate, spare: 'true'}");
    let with_port =
        |text: &str| text.replace("name: main,", "name: main, ports: [{name: https, containerPort: 1}],");
    let by_name = with_port(&gate(&but_spares)).replace("{port: 443}", "{port: 443, targetPort: https}");
    let cases = [
        ("a spare", gate(&but_spares) + &spare, "recovers"),
        (
            "with no replicas",
            gate(&but_spares) + &spare.replace("spec: {template", "spec: {replicas: 0, template"),
            "deadlock",
        ),
        ("with the named port", by_name.clone() + &with_port(&spare), "recovers"),
        ("without it", by_name + &spare, "deadlock"),
    ];
    for (name, manifest, expected) in cases {
        assert_eq!(verdict("--scenario cold-start", &manifest), expected, "{name}");
    }
}

#[test]
fn a_policy_refuses_by_more_than_its_validations() {
    let audit = |expression| format!("auditAnnotations: [{{key: a, valueExpression: \"{expression}\"}}]");
    let parameter = |kind: &str, namespace: &str| {
        policy(
            &format!("paramKind: {{apiVersion: v1, kind: {kind}}}, validations: [{{expression: 'true'}}]"),
            &format!("paramRef: {{name: shop, {namespace} parameterNotFoundAction: Allow}}"),
        )
    };
    let cases = [
        ("an annotation that errs", policy(&audit("object.metadata.labels.team"), ""), "deadlock"),
        ("one that does not", policy(&audit("object.metadata.labels.app"), ""), "recovers"),
        (
            "a namespace for a cluster-scoped parameter",
            parameter("Namespace", "namespace: shop,"),
            "deadlock",
        ),
        ("none", parameter("Namespace", ""), "recovers"),
    ];
    for (name, policy, expected) in cases {
        let manifest = workload("Deployment", "web", "shop", "") + &policy;
        assert_eq!(verdict("--scenario cold-start", &manifest), expected, "{name}");
    }
}

#[test]
fn an_absent_backend_passes_only_if_its_own_pod_could() {
    let unknown_kind =
        service("gate") + &object("example.com/v1", "CloneSet", "name: gate, namespace: gate", "");
    let cases = [
        ("alone", webhook("gate", PODS), 1),
        ("of an unknown kind", unknown_kind + &webhook("gate", PODS), 1),
        ("its namespace is skipped", webhook("gate", &format!("{PODS}, {}", skipping("gate"))), 0),
        ("it fails open", webhook("gate", &format!("{PODS}, failurePolicy: Ignore")), 0),
    ];
    for (name, manifest, expected) in cases {
        assert_eq!(status("", &manifest), expected, "{name}");
        assert_eq!(status("--fail-on error", &manifest), 0, "{name}");
    }
}

#[test]
fn a_url_leads_to_a_service_by_any_of_its_names() {
    let cases = [
        ("gate", "deadlock"),
        ("gate.gate", "deadlock"),
        ("10.96.0.9", "deadlock"),
        ("10.96.0.8", "recovers"),
    ];
    for (host, expected) in cases {
        let manifest = gate(PODS)
            .replace("service: {name: gate, namespace: gate}", &format!("url: 'https://{host}/admit'"))
            .replace("ports: [{port: 443}]", "clusterIP: 10.96.0.9, ports: [{port: 443}]");
        assert_eq!(verdict("--scenario cold-start", &manifest), expected, "{host}");
    }
}

#[test]
fn a_charts_test_is_not_installed() {
    let pod = |annotations: &str| {
        let metadata = format!("name: probe, namespace: shop, annotations: {{{annotations}}}");
        gate(&format!("{PODS}, {}", skipping("gate")))
            + &object("v1", "Pod", &metadata, "spec: {containers: [{name: c, image: i}]}")
    };
    assert_eq!(verdict("--scenario install", &pod("helm.sh/hook: test")), "recovers");
    assert_eq!(verdict("--scenario install", &pod("")), "needs-retry");
}

#[test]
fn what_would_settle_a_doubt_is_named() {
    let nowhere =
        (service("gate") + &workload("Deployment", "gate", "gate", "")).replace(", namespace: gate", "");
    let manifest = nowhere + &webhook("gate", PODS);
    assert!(fix_of(&check("", &manifest), "missing-backend").starts_with("give -n gate"));
    assert_eq!(verdict("--scenario cold-start -n gate", &manifest), "deadlock");

    let opt_in = gate(&format!("{PODS}, namespaceSelector: {{matchLabels: {{checked: 'true'}}}}"));
    let undeclared = opt_in.replace(&object("v1", "Namespace", "name: gate", ""), "");
    let rests_on_labels =
        |manifest| check("", manifest)["assumptions"].to_string().contains("has no label checked");
    assert_eq!((rests_on_labels(&undeclared), rests_on_labels(&opt_in)), (true, false));
}

#[test]
fn a_hang_is_an_error_only_where_it_lasts() {
    let open = |name, fields: &str| {
        backend(name, "") + &webhook(name, &format!("{fields}, failurePolicy: Ignore, timeoutSeconds: 30"))
    };
    let on_pods = ["a", "b", "c"].map(|name| open(name, PODS)).concat();
    assert_eq!(ids(&check("", &on_pods)), ["slow-deadlock"]);
    assert_eq!((status("", &on_pods), status("--scenario slow", &on_pods)), (0, 1));
    assert_eq!(status("", &open("a", &rules("UPDATE", "leases"))), 1);
}

#[test]
fn each_finding_has_its_own_advice() {
    let manifest = gate(PODS) + &backend("nodes", "") + &webhook("nodes", &rules("CREATE", "nodes"));
    let report = check("--scenario cold-start", &manifest);
    for (id, own, other) in [
        ("self-deadlock", "gate.example", "nodes.example"),
        ("control-plane-deadlock", "nodes.example", "gate.example"),
    ] {
        let fix = fix_of(&report, id);
        assert!(fix.contains(own) && !fix.contains(other), "{id}: {fix}");
    }
}

#[test]
fn many_webhooks_are_repaired_in_one_run() {
    let manifest: String = (0..40)
        .map(|n| format!("gate{n}"))
        .map(|name| {
            backend(&name, "")
                + &webhook(&name, &format!("{PODS}, objectSelector: {{matchLabels: {{app: {name}}}}}"))
        })
        .collect();
    let fixed = run("fix - --scenario pod-loss -o yaml", manifest);
    assert_eq!((fixed.status, verdict("--scenario pod-loss", &fixed.stdout).as_str()), (0, "recovers"));
}

#[test]
fn a_program_that_waits_for_its_own_service_is_a_cycle() {
    let profile = tempfile::NamedTempFile::new().unwrap();
    let facts = "match: {images: [gate]}, facts: [{needsServices: [gate]}]";
    std::fs::write(
        &profile,
        format!("{{apiVersion: unwedge/v1, kind: ProgramProfile, name: gate, source: a test, {facts}}}"),
    )
    .unwrap();
    let report =
        check(&format!("--profile {}", profile.path().display()), &gate(&rules("CREATE", "ingresses")));
    assert_eq!(ids(&report), ["startup-cycle"]);
}
