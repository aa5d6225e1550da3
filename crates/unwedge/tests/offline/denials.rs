//! What `check`, `explain` and `fix` make of a backend that is up: its denials, its mutations, and what it injects.

use serde_json::Value;

use crate::fixture::*;
use crate::profiles::{config_map, running};

const HOST_FOLDER: &str = "volumes: [{name: logs, hostPath: {path: /var/log}}]";
const NO_HOST_FOLDERS: &str =
    "validate: {message: keep off the host, pattern: {spec: {=(volumes): [{X(hostPath): 'null'}]}}}";

/// A Kyverno whose webhooks leave out its own namespace.
fn kyverno() -> String {
    let selector = r#"'{"namespaceSelector": {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["gate"]}]}}'"#;
    running("kyverno/kyverno:v1.17.1", "env: [{name: KYVERNO_SVC, value: gate}]")
        + &config_map("kyverno", &format!("webhooks: {selector}"))
}

fn on_pods(name: &str, spec: &str, rule: &str) -> String {
    let rules = format!("rules: [{{name: pods, match: {{any: [{{resources: {{kinds: [Pod]}}}}]}}, {rule}}}]");
    object("kyverno.io/v1", "ClusterPolicy", &format!("name: {name}"), &format!("spec: {{{rules}, {spec}}}"))
}

fn enforcing(rule: &str) -> String {
    on_pods("house-rules", "validationFailureAction: Enforce", rule)
}

fn patching(spec: &str, patch: &str) -> String {
    on_pods("patch", spec, &format!("mutate: {{patchStrategicMerge: {{spec: {{{patch}}}}}}}"))
}

fn collector() -> String {
    workload("DaemonSet", "collector", "logs", HOST_FOLDER)
}

/// A workload that recovery needs.
fn dns(namespace: &str, pod_spec: &str) -> String {
    workload("Deployment", "coredns", namespace, pod_spec).replace("{app: coredns}", "{k8s-app: kube-dns}")
}

fn after_cold_start(manifest: &str) -> Value {
    check("--scenario cold-start", manifest)
}

#[test]
fn like_denials_are_one_finding_that_points_at_the_rule_and_the_field() {
    let second = workload("Deployment", "shipper", "logs", HOST_FOLDER);
    let manifest = kyverno() + &enforcing(NO_HOST_FOLDERS) + &collector() + &second;
    assert_eq!(ids(&after_cold_start(&manifest)).iter().filter(|id| **id == "backend-denies").count(), 1);
    let run = run("check - --platform none", manifest);
    assert_eq!(run.status, 1);
    for said in [
        "rule pods of ClusterPolicy house-rules",
        "keep off the host",
        "spec.volumes[0].hostPath",
        "logs/shipper",
    ] {
        assert!(run.stdout.contains(said), "{said}: {}", run.stdout);
    }
}

#[test]
fn nothing_is_said_of_a_rule_that_does_not_refuse() {
    let enforced = enforcing(NO_HOST_FOLDERS);
    let overridden = "validationFailureAction: Enforce, validationFailureActionOverrides: [{action: Audit, namespaces: ['l*']}]";
    let cases = [
        kyverno() + &on_pods("house-rules", "validationFailureAction: Audit", NO_HOST_FOLDERS),
        kyverno() + &on_pods("house-rules", overridden, NO_HOST_FOLDERS),
        kyverno().replace("data: {", "data: {resourceFilters: '[*/*,logs,*]', ") + &enforced,
        kyverno().replace(r#"["gate"]"#, r#"["gate", "logs"]"#) + &enforced,
        kyverno()
            + &enforcing(&format!(
                "exclude: {{any: [{{resources: {{namespaces: [logs]}}}}]}}, {NO_HOST_FOLDERS}"
            )),
    ];
    for manifest in cases {
        let run = run("check - --platform none -v", manifest.clone() + &collector());
        assert!(run.status == 0 && !run.stdout.contains("house-rules"), "{manifest}\n{}", run.stdout);
    }
}

#[test]
fn a_rule_that_needs_the_network_is_named_and_fails_no_run() {
    let asking = "context: [{name: pods, apiCall: {urlPath: /api/v1/pods}}], \
                  validate: {deny: {conditions: {any: [{key: '{{ length(pods.items) }}', operator: GreaterThan, value: 9}]}}}";
    let manifest = kyverno() + &enforcing(asking) + &collector();
    let rule = &after_cold_start(&manifest)["checked"]["takenToAllow"]["rules"][0];
    assert_eq!([&rule["policy"], &rule["name"]], ["ClusterPolicy/house-rules", "pods"]);
    assert_eq!(run("check - --platform none", manifest).status, 0);
}

#[test]
fn a_gate_that_fails_open_is_taken_in_the_worse_order() {
    let lenient = "validationFailureAction: Enforce, failurePolicy: Ignore";
    let denying = kyverno() + &on_pods("house-rules", lenient, NO_HOST_FOLDERS) + &collector();
    assert_eq!(verdict("--scenario cold-start", &denying), "deadlock");
    assert_eq!(verdict("--scenario install", &denying), "deadlock");
}

#[test]
fn later_gates_see_what_a_mutation_has_made() {
    let baseline =
        object("v1", "Namespace", "name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}", "");
    let web = |spec| baseline.clone() + &workload("Deployment", "web", "shop", spec);
    let from_mirror =
        enforcing("validate: {pattern: {spec: {containers: [{image: 'mirror.example.com/*'}]}}}");
    let mirroring = patching("", "containers: [{(name): '*', image: 'mirror.example.com/web:1'}]");
    let cases = [
        (dns("shop", "hostPID: true") + &baseline, "deadlock"),
        (dns("shop", "hostPID: true") + &baseline + &patching("", "hostPID: false"), "recovers"),
        (web("") + &patching("", "hostPID: true"), "deadlock"),
        (web("") + &from_mirror, "deadlock"),
        (web("") + &from_mirror + &mirroring, "recovers"),
    ];
    for (manifest, expected) in cases {
        assert_eq!(verdict("--scenario cold-start", &(kyverno() + &manifest)), expected, "{manifest}");
    }
}

#[test]
fn a_denial_is_not_certain_after_a_mutation_that_was_not_worked_out() {
    let looking_up = "context: [{name: found, apiCall: {urlPath: /api/v1/nodes}}], \
                      mutate: {patchStrategicMerge: {spec: {priorityClassName: '{{ found.kind }}'}}}";
    let ranked = enforcing("validate: {pattern: {spec: {priorityClassName: '?*'}}}");
    let manifest = kyverno() + &ranked + &collector();
    assert_eq!(verdict("--scenario cold-start", &manifest), "deadlock");
    assert_eq!(verdict("--scenario cold-start", &(manifest + &on_pods("rank", "", looking_up))), "unknown");
}

#[test]
fn a_stand_in_for_a_secret_value_is_not_judged() {
    let from_mirror =
        enforcing("validate: {pattern: {spec: {containers: [{image: 'mirror.example.com/*'}]}}}");
    let from = |registry: &str| {
        let web = workload("Deployment", "web", "shop", "").replace("example.com", registry);
        verdict("--scenario cold-start", &(kyverno() + &from_mirror + &web))
    };
    let secret = unwedge_core::model::STAND_IN_MARK;
    assert_eq!([from("other.example.com"), from(secret)], ["deadlock", "unknown"]);
}

#[test]
fn fix_excepts_only_what_recovery_needs() {
    let lenient =
        on_pods("house-rules", "validationFailureAction: Enforce, failurePolicy: Ignore", NO_HOST_FOLDERS);
    let dns = dns("dns", HOST_FOLDER);
    let fixed = run("fix - --platform none -o yaml", kyverno() + &lenient + &dns + &collector());
    assert!(
        fixed.stderr.contains("edit[policy-exception]") && !fixed.stdout.contains("Audit"),
        "{}",
        fixed.stderr
    );
    assert!(
        fixed.stderr.contains("change spec.volumes[0].hostPath of DaemonSet logs/collector"),
        "{}",
        fixed.stderr
    );
    let left = after_cold_start(&fixed.stdout)["findings"].to_string();
    assert!(left.contains("logs/collector") && !left.contains("dns/coredns"), "{left}");
}

#[test]
fn advice_on_a_generated_webhook_names_one_setting_live_and_offline() {
    let program = kyverno().replace(r#"["gate"]"#, r#"["other"]"#);
    let policy = on_pods("house-rules", "", NO_HOST_FOLDERS);
    let generated = webhook("gate", PODS)
        .replace("gate.example.com", "validate.kyverno.svc-fail")
        .replace("Mutating", "Validating")
        .replace("{name: gate}, webhooks", "{name: kyverno-resource-validating-webhook-cfg}, webhooks");
    let stored =
        |manifest: String| manifest.replace("metadata: {name:", "metadata: {resourceVersion: '1', name:");
    let advice = |manifest: String| run("fix - --platform none --scenario cold-start", manifest).stderr;
    let offline = advice(program.clone() + &policy);
    assert!(offline.contains("set webhooks in ConfigMap gate/kyverno"), "{offline}");
    assert_eq!(advice(stored(program.clone() + &policy + &generated)), offline);
    // Without its policies the effect of the setting cannot be shown, and an edit would still be undone.
    let blind = advice(stored(program + &generated));
    assert!(!blind.contains("edit["), "{blind}");
}

#[test]
fn explain_gives_the_decision() {
    let decision = |rule: &str, request: &str| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("request.yaml"), request).unwrap();
        let run =
            run_in(folder.path(), "explain - --request request.yaml -o json", kyverno() + &enforcing(rule));
        serde_json::from_str::<Value>(&run.stdout).unwrap()["decision"].clone()
    };
    let web = workload("Deployment", "web", "shop", "");
    let pulling = "validate: {pattern: {spec: {containers: [{imagePullPolicy: IfNotPresent}]}}}";
    assert_eq!(decision(NO_HOST_FOLDERS, &web), "allowed");
    assert_eq!(decision(NO_HOST_FOLDERS, &collector()), "denied");
    assert_eq!(decision("verifyImages: [{imageReferences: ['*'], attestors: []}]", &web), "unknown");
    // Only the server's default satisfies the rule.
    assert_eq!(decision(pulling, &web), "unknown");
}

#[test]
fn a_proxy_that_outlives_an_awaited_job_is_a_deadlock() {
    let istio = |version: &str| {
        let selector = "namespaceSelector: {matchLabels: {istio-injection: enabled}}";
        running(&format!("istio/pilot:{version}"), "args: [discovery]")
            + &webhook("gate", &format!("{PODS}, {selector}"))
                .replace("gate.example.com", "namespace.sidecar-injector.istio.io")
            + &object("v1", "Namespace", "name: shop, labels: {istio-injection: enabled}", "")
    };
    let job = workload("Job", "migrate", "shop", "restartPolicy: Never")
        .replace("namespace: shop}", "namespace: shop, annotations: {helm.sh/hook: pre-upgrade}}");
    let opted_out = job.replace("{app: migrate}", "{app: migrate, sidecar.istio.io/inject: 'false'}");
    let quitting = job.replace(
        "name: main,",
        "name: main, command: [sh, -c, 'migrate; curl -X POST localhost:15020/quitquitquit'],",
    );
    let cases = [
        ("1.26.4", "1.34", &job, true),
        ("1.27.0", "1.32", &job, true),
        ("1.27.0", "1.34", &job, false),
        ("1.26.4", "1.34", &opted_out, false),
        ("1.26.4", "1.34", &quitting, false),
    ];
    for (version, kubernetes, job, never_ends) in cases {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("old.yaml"), istio(version)).unwrap();
        let flags = "--from old.yaml --installer helm --scenario upgrade --platform none";
        let run = run_in(
            folder.path(),
            &format!("check - {flags} --kube-version {kubernetes}"),
            istio(version) + job,
        );
        assert_eq!(
            run.stdout.contains("error[job-never-ends]"),
            never_ends,
            "{version} {job}\n{}",
            run.stdout
        );
    }
}

#[test]
fn a_message_does_not_give_a_variable_away() {
    let quoting = "validate: {cel: {expressions: [{expression: 'false', messageExpression: 'object.spec.containers[0].env[0].value'}]}}";
    let pointing = "validate: {pattern: {spec: {containers: [{=(env): [{value: '!h*'}]}]}}}";
    let web = "---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n      containers:\n      \
               - name: main\n        image: web\n        env:\n        - {name: PASSWORD, value: hunter22}\n";
    for rule in [quoting, pointing] {
        let run = run("check - --platform none --scenario cold-start", kyverno() + &enforcing(rule) + web);
        assert!(
            run.stdout.contains("error[backend-denies]") && !run.stdout.contains("hunter22"),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn advice_names_the_mutation_that_gets_a_pod_denied() {
    let manifest = kyverno()
        + &enforcing(NO_HOST_FOLDERS)
        + &patching("", HOST_FOLDER)
        + &workload("Deployment", "web", "shop", "");
    let said = run("check - --platform none --scenario cold-start", manifest).stdout;
    assert!(said.contains("change what rule pods of ClusterPolicy patch makes of it"), "{said}");
}

#[test]
fn a_policy_without_its_engine_is_named() {
    let constraint = object("constraints.gatekeeper.sh/v1beta1", "Limits", "name: limits", "spec: {}");
    let report = after_cold_start(&(enforcing(NO_HOST_FOLDERS) + &constraint + &collector()));
    let rules = report["checked"]["takenToAllow"]["rules"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(rules.iter().map(|it| &it["policy"])),
        ["ClusterPolicy/house-rules", "Limits/limits"]
    );
    assert_eq!(report["scenarios"][0]["verdict"], "recovers");
}
