//! Programs that act at run time, users' profiles, and the config file.

use std::fs;

use crate::fixture::*;

/// The backend `gate`, running another image with more fields in its container.
pub fn running(image: &str, container: &str) -> String {
    backend("gate", "")
        .replace("image: 'example.com/gate:1'", &format!("image: 'example.com/{image}', {container}"))
}

pub fn config_map(name: &str, data: &str) -> String {
    object("v1", "ConfigMap", &format!("name: {name}, namespace: gate"), &format!("data: {{{data}}}"))
}

#[test]
fn programs_are_understood_by_image_version_and_flags() {
    let volcano = |tag: &str, flag: &str| {
        running(
            &format!("vc-webhook-manager:{tag}"),
            &format!("args: [--webhook-service-name, gate, {flag}]"),
        )
    };
    let kyverno = |failure_policy: &str| {
        let spec = format!(
            "spec: {{failurePolicy: {failure_policy}, rules: [{{match: {{any: [{{resources: {{kinds: [Pod]}}}}]}}, validate: {{}}}}]}}"
        );
        running("kyverno/kyverno:v1.7.5", "env: [{name: KYVERNO_SVC, value: gate}]")
            + &object("kyverno.io/v1", "ClusterPolicy", "name: p", &spec)
    };
    let exclusion = config_map("kyverno", &format!("webhooks: '[{{{}}}]'", skipping("gate")));
    let kfserving = |env: &str| {
        let pod = running(
            "kfserving-controller:0.2.2",
            &format!("env: [{{name: POD_NAMESPACE, value: gate}}, {env}]"),
        );
        pod.replace("labels: {app: gate}", "labels: {app: gate, control-plane: kfserving-controller-manager}")
    };
    let cases = [
        (volcano("v1.5.1", "--ignored-namespaces=gate"), "deadlock"),
        (volcano("v1.6.0", "--ignored-namespaces=gate"), "recovers"),
        (volcano("latest", "-v=4"), "deadlock"),
        (volcano("v1.6.0", "--enabled-admission=/jobs/mutate"), "recovers"),
        (volcano("v1.7.0", "-v=4"), "recovers"),
        (kyverno("Fail"), "deadlock"),
        (kyverno("Ignore"), "recovers"),
        (kyverno("Fail") + &exclusion, "recovers"),
        (kyverno("Fail") + &config_map("kyverno", "webhooks: '[{'"), "unknown"),
        (kfserving(""), "deadlock"),
        (kfserving("{name: ENABLE_WEBHOOK_NAMESPACE_SELECTOR, value: enabled}"), "recovers"),
    ];
    for (manifest, expected) in cases {
        assert_eq!(verdict("--scenario cold-start", &manifest), expected, "{manifest}");
    }
    assert_eq!(
        verdict("", &run("fix - -o yaml", kyverno("Fail") + &config_map("kyverno", "")).stdout),
        "recovers"
    );
    let hopeless = run("fix -", volcano("v1.5.1", "-v=4"));
    assert!(hopeless.status == 1 && hopeless.stderr.contains("nothing lasting"), "{}", hopeless.stderr);
}

#[test]
fn a_framework_covers_programs_that_are_not_listed() {
    let shipped = webhook("gate", "")
        .replace("gate.example.com", "config.webhook.example.com")
        .replace("{name: gate}, webhooks", "{name: config.webhook.example.com}, webhooks");
    let program = |image| {
        running(image, "env: [{name: SYSTEM_NAMESPACE, value: gate}]")
            + &config_map("config-br-defaults", "")
            + &shipped
    };
    assert_eq!(verdict("--scenario reinstall", &program("unlisted:1")), "deadlock");
    assert_eq!(verdict("--scenario lost-object", &program("unlisted:1")), "unknown");
    let listed = check("--scenario lost-object", &program("eventing/cmd/webhook:1"));
    assert_eq!(listed["findings"][0]["profiles"], serde_json::json!(["knative-pkg", "knative-eventing"]));
    assert_eq!(ids(&check("", &(backend("gate", "") + &shipped))), ["no-rules"]);
}

#[test]
fn unused_and_missing_webhooks_are_named() {
    let named = |manifest: &str, id: &str| {
        let findings = check("", manifest)["findings"].as_array().unwrap().clone();
        findings
            .iter()
            .filter(|it| it["id"] == id)
            .map(|it| it["webhook"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let queue = example("reports/unused-webhooks.yaml");
    assert_eq!(named(&queue, "unused-webhook"), ["mpod.kb.io"]);
    assert_eq!(named(&queue.replace("[batch/job]", "[batch/job, deployment]"), "unused-webhook"), [""; 0]);
    assert_eq!(named(&queue.replace("[batch/job]", "[batch/job, pod]"), "missing-webhook"), ["vpod.kb.io"]);
    assert_eq!(named(&gate(&PODS.replace("['']", "[example.com]")), "unused-webhook"), ["gate.example.com"]);
}

#[test]
fn warnings_short_of_a_deadlock() {
    let own_skipped = gate(&format!("{PODS}, {}", skipping("gate")));
    let safe = gate(&format!("{PODS}, {}, timeoutSeconds: 30", skipping("gate, kube-system")));
    let cases: [(&str, String, &[&str]); 6] = [
        ("", safe.clone(), &[]),
        ("", own_skipped.clone(), &["system-namespace"]),
        ("--platform aks", own_skipped, &["platform-skips"]),
        ("", safe.replace("port: 443", "port: 443, targetPort: undeclared"), &["missing-backend"]),
        ("", safe.replace("port: 443", "port: 8443"), &["missing-backend"]),
        ("", safe + &object("argoproj.io/v1alpha1", "Application", "name: a", ""), &["not-rendered"]),
    ];
    for (flags, manifest, expected) in cases {
        assert_eq!(ids(&check(flags, &manifest)), expected);
        assert_eq!(
            run(&format!("check - --fail-on warning {flags}"), manifest).status,
            i32::from(!expected.is_empty())
        );
    }
}

#[test]
fn users_add_profiles_labels_and_acceptances() {
    let folder = tempfile::tempdir().unwrap();
    let check_with = |file: &str, text: &str, flags: &str, manifest: &str| {
        fs::write(folder.path().join(file), text).unwrap();
        run_in(folder.path(), &format!("check - --platform none {flags}"), manifest)
    };
    let guarded = gate(&rules("CREATE", "secrets"));
    let profile = "apiVersion: unwedge/v1\nkind: ProgramProfile\nname: mine\nsource: its code\nmatch: {images: [gate]}\nfacts:\n- needs: [Secret/licence]\n";
    let used = check_with("p.yaml", profile, "--profile p.yaml", &guarded);
    assert!(used.status == 1 && used.stdout.contains("basis: the profile of mine"), "{}", used.stdout);
    assert!(
        check_with("p.yaml", &profile.replace("needs", "need"), "--profile p.yaml", &guarded)
            .stderr
            .contains("p.yaml:7:")
    );
    assert!(
        check_with("p.yaml", &profile.replace("/v1", "/v9"), "--profile p.yaml", &guarded)
            .stderr
            .contains("reads unwedge/v1")
    );

    let serving = example("reports/label-on-pod.yaml");
    assert_eq!(
        check_with("c.yaml", "namespaces: {serving: {control-plane: x}}", "--config c.yaml", &serving).status,
        0
    );
    assert_eq!(
        check_with("c.yaml", "accept: [{id: self-deadlock, reason: ''}]", "--config c.yaml", &serving).status,
        2
    );
    assert_eq!(
        check_with(
            "c.yaml",
            "accept: [{id: self-deadlock, webhook: other, reason: a lab}]",
            "--config c.yaml",
            &serving
        )
        .status,
        1
    );
    let accepted = check_with(
        "unwedge.yaml",
        "accept: [{id: self-deadlock, reason: a lab}]",
        "--fail-on warning",
        &serving,
    );
    assert!(accepted.status == 0 && accepted.stdout.contains("1 accepted"), "{}", accepted.stdout);

    let annotated = gate(PODS).replace(
        "Configuration, metadata: {",
        "Configuration, metadata: {annotations: {unwedge/accept: 'self-deadlock: a lab'}, ",
    );
    assert_eq!(check("", &annotated)["accepted"][0]["reason"], "a lab");
}

#[test]
fn a_file_that_holds_no_profile_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for text in ["", "\n", "# exported\n", "---\n"] {
        std::fs::write(folder.path().join("empty.yaml"), text).unwrap();
        std::fs::write(folder.path().join("config.yaml"), "profiles: [empty.yaml]").unwrap();
        for flag in ["--profile empty.yaml", "--config config.yaml"] {
            let run = run_in(folder.path(), &format!("check - {flag}"), gate(PODS));
            assert_eq!(
                (run.status, run.stderr.contains("empty.yaml holds no profile")),
                (2, true),
                "{text:?}"
            );
        }
    }
}

#[test]
fn any_other_empty_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("empty.yaml"), "").unwrap();
    for words in ["empty.yaml", "--config empty.yaml"] {
        assert!(
            run_in(folder.path(), &format!("check - {words}"), gate(PODS))
                .stderr
                .contains("empty.yaml is empty")
        );
    }
}
