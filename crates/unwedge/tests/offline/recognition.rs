//! A program is known under a mirror's name, without a tag, and in another release's name.

use std::fs;

use crate::fixture::*;
use crate::profiles::{config_map, running};

const DIGEST: &str = "@sha256:0123456789abcdef";

fn profiles(flags: &str, manifest: &str) -> Vec<String> {
    serde_json::from_value(check(flags, manifest)["checked"]["profiles"].clone()).unwrap()
}

fn volcano(reference: &str) -> String {
    running(&format!("vc-webhook-manager{reference}"), "args: [--webhook-service-name=gate]")
        .replace("namespace: gate", "namespace: volcano-system")
}

fn labelled(manifest: &str, version: &str) -> String {
    manifest.replace(
        "labels: {app: gate}",
        &format!("labels: {{app: gate, app.kubernetes.io/version: {version}}}"),
    )
}

#[test]
fn by_image_or_by_what_else_shows() {
    let env = "env: [{name: INIT_CONFIG, value: a}, {name: KYVERNO_SVC, value: gate}]";
    let registers = crate::registrars::granting("gate", "create", "mutatingwebhookconfigurations");
    let cases: [(String, &[&str]); 9] = [
        (running("rancher/mirrored-kyverno-kyverno:v1.19.0", ""), &["kyverno"]),
        (running("ghcr.io_kyverno_kyverno-fips:v1.19.0", ""), &["kyverno"]),
        (running("kyverno/reports-controller:v1.19.0", ""), &[]),
        (running("chaos-coredns:1.0", ""), &[]),
        (running("controller:1.0", ""), &[]),
        (running("controller:1.0", "").replace("name: main", "name: karpenter"), &["karpenter"]),
        (running("ours:1.0", "args: [--admission-conf=a, --webhook-service-name=b]"), &["volcano"]),
        (running("ours:1.19", env), &[]),
        (running("ours:1.19", env) + &registers, &["kyverno"]),
    ];
    for (manifest, expected) in cases {
        assert_eq!(profiles("", &manifest), expected, "{manifest}");
    }
}

#[test]
fn a_digest_takes_its_version_from_a_label_or_leaves_it_open() {
    let pinned = volcano(DIGEST);
    let cases = [
        (volcano(&format!(":v1.5.1{DIGEST}")), "deadlock", 1),
        (labelled(&pinned, "v1.5.1"), "deadlock", 1),
        (labelled(&pinned, "v1.6.0"), "recovers", 0),
        (pinned.clone(), "unknown", 1),
        // Only 1.6 has the flag, and in another namespace every release deadlocks.
        (pinned.replace("=gate]", "=gate, --ignored-namespaces=volcano-system]"), "recovers", 0),
        (pinned.replace("namespace: volcano-system", "namespace: gate"), "deadlock", 1),
    ];
    for (manifest, expected, status) in cases {
        assert_eq!(
            (verdict("", &manifest).as_str(), run("check - --platform none", &*manifest).status),
            (expected, status),
            "{manifest}"
        );
    }
    assert_eq!(ids(&check("", &pinned)), ["unknown-version"]);
}

#[test]
fn a_charts_version_is_not_taken_for_its_programs() {
    let policy = "spec: {rules: [{match: {resources: {kinds: [Pod]}}, validate: {}}]}";
    let pinned = running(&format!("kyverno/kyverno{DIGEST}"), "env: [{name: KYVERNO_SVC, value: gate}]")
        + &object("kyverno.io/v1", "ClusterPolicy", "name: p", policy)
        + &config_map("kyverno", &format!("webhooks: '[{{{}}}]'", skipping("gate")));
    assert_eq!(
        ["v2.5.5", "3.2.6", "3.9.0"].map(|it| verdict("", &labelled(&pinned, it))),
        ["recovers", "recovers", "deadlock"]
    );
}

#[test]
fn the_config_says_what_an_image_runs() {
    let folder = tempfile::tempdir().unwrap();
    let check_with = |images: &str| {
        fs::write(folder.path().join("unwedge.yaml"), format!("images: [{images}]")).unwrap();
        run_in(folder.path(), "check -", volcano(DIGEST).replace("vc-webhook-manager", "team/batch"))
    };
    assert_eq!(check_with("").status, 0);
    assert!(check_with("{image: team/batch, program: volcano}").stdout.contains("[unknown-version]"));
    assert!(
        check_with("{image: team/batch, program: volcano, version: 1.5.1}")
            .stdout
            .contains("[self-deadlock]")
    );
    assert!(
        check_with("{image: team/batch, program: vulcano}")
            .stderr
            .contains("no profile is called \"vulcano\"")
    );
    assert!(
        check_with("{image: team/batch, program: volcano, version: new}").stderr.contains("unwedge.yaml:1:")
    );
}

#[test]
fn objects_are_found_under_another_releases_names() {
    let queue =
        example("reports/unused-webhooks.yaml").replace("kueue-manager-config", "a-kueue-manager-config");
    let mounting = |line: &str| {
        let indent = &line[..line.len() - line.trim_start().len()];
        match line.trim_start().starts_with("containers:") {
            true => format!(
                "{indent}volumes: [{{name: c, configMap: {{name: a-kueue-manager-config}}}}]\n{line}\n"
            ),
            false => format!("{line}\n"),
        }
    };
    let queue = if queue.contains("volumes:") { queue } else { queue.lines().map(mounting).collect() };
    assert!(ids(&check("", &queue)).contains(&"unused-webhook"));

    let istiod = running("pilot:1.30.0", "env: [{name: REVISION, value: canary}]")
        + &config_map("istio-sidecar-injector-canary", "")
        + &webhook("gate", &rules("CREATE", "configmaps"));
    assert_eq!(verdict("--scenario lost-object", &istiod), "deadlock");
}

#[test]
fn a_mistake_in_a_fact_is_refused_with_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let load = |facts: &str| {
        let profile = format!(
            "apiVersion: unwedge/v1\nkind: ProgramProfile\nname: a\nsource: a\nmatch: {{images: [a]}}\nfacts:\n- {facts}"
        );
        fs::write(folder.path().join("p.yaml"), profile).unwrap();
        run_in(folder.path(), "check - --profile p.yaml", backend("gate", ""))
    };
    let mistakes = [
        ("provides: [\"${'dns'}\", netwrok]", "netwrok"),
        ("needs: [licence]", "not Kind/name"),
        ("needs: Secret/licence", "expected a list"),
        ("writes: [{operation: PATCH, apiVersion: v1, kind: Node}]", "PATCH"),
        ("settings: [{effect: fail-open, falg: '${ns}'}]", "falg"),
        ("registers: [{kind: Service, metadata: {name: a}}]", "apiVersion"),
        ("rewrites: [{set: {failurePolicy: fail}}]", "`Fail`"),
        ("when: version > 1", "expected a boolean"),
    ];
    for (facts, said) in mistakes {
        let run = load(facts);
        assert!(
            run.status == 2 && run.stderr.contains("p.yaml:7:") && run.stderr.contains(said),
            "{}",
            run.stderr
        );
    }
    assert_eq!(
        load(
            "{provides: \"${['dns']}\", writes: [{operation: \"${'CREATE'}\", apiVersion: v1, kind: Node}]}"
        )
        .status,
        0
    );
}

#[test]
fn profiles_written_for_the_first_release_still_work() {
    let flags = "--profile crates/unwedge/tests/offline/stored/profiles-0.1.0.yaml";
    let policy = "spec: {rules: [{match: {resources: {kinds: [Pod]}}, validate: {}}]}";
    let manifest = running("kyverno/kyverno:v1.7.5", "env: [{name: KYVERNO_SVC, value: gate}]")
        + &object("kyverno.io/v1", "ClusterPolicy", "name: p", policy);
    assert_eq!(ids(&check(flags, &manifest))[0], "self-deadlock");
}
