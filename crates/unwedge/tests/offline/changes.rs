//! Drains, upgrades, restores and `explain --down`, from the command line.

use serde_json::{Value, json};

use crate::fixture::*;

fn explain(flags: &str, manifest: &str) -> Value {
    let run = run(&format!("explain - -o json {flags}"), manifest);
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("no answer: {}", run.stderr))
}

fn saved(text: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

#[test]
fn a_drain_that_merely_hangs_is_a_warning_until_it_is_named() {
    let budget = object(
        "policy/v1",
        "PodDisruptionBudget",
        "name: web, namespace: shop",
        "spec: {minAvailable: 1, selector: {}}",
    );
    let manifest = workload("Deployment", "web", "shop", "") + &budget;
    assert_eq!(ids(&check("", &manifest)), ["drain-blocked"]);
    assert_eq!(
        ["", "--scenario drain"].map(|flags| run(&format!("check - {flags}"), manifest.as_str()).status),
        [0, 1]
    );
    let fixed = run("fix - --scenario drain -o yaml", manifest).stdout;
    assert_eq!(verdict("--scenario drain", &fixed), "recovers");
}

#[test]
fn an_upgrade_is_tried_once_it_is_known_what_runs() {
    let old = gate(PODS).replace("spec: {template", "spec: {strategy: {type: Recreate}, template");
    let (new, file) = (old.replace("gate:1", "gate:2"), saved(&old));
    let from = format!("--from {}", file.path().display());
    let tried = |flags: &str| {
        check(flags, &new)["scenarios"].as_array().unwrap().iter().any(|it| it["name"] == "upgrade")
    };
    assert_eq!((tried(""), tried(&from)), (false, true));
    assert!(run("check - --scenario upgrade", new.as_str()).stderr.contains("give --from PATH"));

    let flags = format!("--scenario upgrade {from}");
    assert_eq!((verdict(&flags, &old), verdict(&flags, &new)), ("recovers".into(), "deadlock".into()));
    assert_eq!(verdict(&flags, &run(&format!("fix - {flags} -o yaml"), new).stdout), "recovers");
}

#[test]
fn a_restore_does_not_try_again() {
    let manifest = gate(&rules("CREATE", "widgets"))
        + &object("example.com/v1", "Widget", "name: a, namespace: gate", "");
    assert_eq!(verdict("--scenario install --installer kubectl", &manifest), "needs-retry");
    let report = check("--installer velero", &manifest);
    assert_eq!(ids(&report), ["install-deadlock"]);
    assert!(report["findings"][0]["message"].as_str().unwrap().contains("Widget gate/a"));
}

#[test]
fn what_stops_while_something_is_down() {
    let manifest = gate(&format!("{PODS}, {}", skipping("gate, lab")))
        + &workload("Deployment", "web", "shop", "")
        + &workload("Deployment", "spared", "lab", "");
    for away in ["Deployment/gate/gate", "gate.example.com", "Namespace/gate", "Service/gate/gate"] {
        let impact = explain(&format!("--down {away}"), &manifest);
        assert_eq!(impact["down"], json!(["gate.example.com"]), "{away}");
        assert_eq!(
            impact["refused"],
            json!(["CREATE pods in every namespace but gate, lab (webhook gate.example.com)"])
        );
        assert_eq!(impact["cannotRestart"], json!(["Deployment/shop/web"]), "{away}");
    }
    assert_eq!(explain("--down Deployment/shop/web", &manifest)["cannotRestart"], json!([]));
    assert_eq!(run("explain - --down Deployment/shop/none", manifest).status, 2);
}

#[test]
fn a_manifest_is_a_request_too() {
    let file = saved(&workload("Deployment", "web", "shop", ""));
    let answer = explain(&format!("--request {}", file.path().display()), &gate(PODS));
    assert_eq!([&answer, &answer["pod"]].map(|it| &it["webhooks"][0]["outcome"]), ["skipped", "called"]);
}

fn upgraded(old: &str, new: &str) -> String {
    let file = saved(old);
    verdict(&format!("--scenario upgrade --from {}", file.path().display()), new)
}

#[test]
fn old_pods_do_not_answer_on_a_new_port() {
    let listening = |port: u16| {
        let target = gate(PODS).replace("{port: 443}", &format!("{{port: 443, targetPort: {port}}}"));
        target.replace("name: main,", &format!("name: main, ports: [{{containerPort: {port}}}],"))
    };
    assert_eq!(upgraded(&listening(8443), &listening(8443).replace("gate:1", "gate:2")), "recovers");
    assert_eq!(upgraded(&listening(8443), &listening(9443)), "deadlock");
}

#[test]
fn an_upgrade_that_cannot_end_by_itself_does_not_recover() {
    let agent = |fields: &str| {
        let agent = workload("DaemonSet", "agent", "agent", "hostNetwork: true");
        agent
            .replace("name: main,", "name: main, ports: [{containerPort: 9100}],")
            .replace("spec: {template", &format!("spec: {{{fields}, template"))
    };
    let selecting = "selector: {matchLabels: {app: agent}}";
    let cases = [
        (selecting.to_owned(), "recovers"),
        ("selector: {matchExpressions: [{key: app, operator: Exists}]}".to_owned(), "unknown"),
        (
            format!("{selecting}, updateStrategy: {{rollingUpdate: {{maxSurge: 1, maxUnavailable: 0}}}}"),
            "deadlock",
        ),
    ];
    for (fields, expected) in cases {
        assert_eq!(
            upgraded(&agent(selecting), &agent(&fields).replace("agent:1", "agent:2")),
            expected,
            "{fields}"
        );
    }
}

#[test]
fn a_drain_counts_only_what_really_keeps_a_replica_running() {
    let apart = |namespaces: &str| {
        let term = format!(
            "{{topologyKey: kubernetes.io/hostname, labelSelector: {{matchLabels: {{app: gate}}}}, {namespaces}}}"
        );
        let affinity = format!(
            "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}"
        );
        backend("gate", &affinity).replace("spec: {template", "spec: {replicas: 2, template")
            + &webhook("gate", PODS)
    };
    let scaled = object(
        "keda.sh/v1alpha1",
        "ScaledObject",
        "name: gate, namespace: gate",
        "spec: {scaleTargetRef: {name: gate}, minReplicaCount: 1}",
    );
    let cases = [
        (apart(""), "recovers"),
        (apart("namespaces: [other], namespaceSelector: {}"), "recovers"),
        (apart("namespaceSelector: {matchLabels: {team: other}}"), "deadlock"),
        (apart("") + &scaled, "deadlock"),
    ];
    for (manifest, expected) in cases {
        assert_eq!(verdict("--scenario drain", &manifest), expected, "{manifest}");
    }
}

#[test]
fn a_backend_that_tolerates_everything_may_land_where_the_network_plugin_is_being_replaced() {
    for (tolerations, expected) in [("tolerations: [{operator: Exists}]", "deadlock"), ("", "recovers")] {
        let gate = backend("gate", tolerations)
            .replace("spec: {template", "spec: {strategy: {type: Recreate}, template");
        let old = workload("DaemonSet", "network", "network", NETWORK_PLUGIN)
            + &gate
            + &webhook("gate", &format!("{PODS}, {}", skipping("gate")));
        assert_eq!(upgraded(&old, &old.replace(":1'", ":2'")), expected);
    }
}
