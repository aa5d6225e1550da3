//! A program that may register webhooks, and has no profile.

use std::fs;

use crate::fixture::*;

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const CONFIGURATIONS: &str = "validatingwebhookconfigurations";

fn role(name: &str, verbs: &str, resource: &str) -> String {
    let group = if resource == "'*'" { "'*'" } else { "admissionregistration.k8s.io" };
    let rules = format!("rules: [{{apiGroups: [{group}], resources: [{resource}], verbs: [{verbs}]}}]");
    object(RBAC, "ClusterRole", &format!("name: {name}, labels: {{part: {name}}}"), &rules)
}

fn binding(namespace: &str, role: &str) -> String {
    let subject = format!("{{kind: ServiceAccount, name: default, namespace: {namespace}}}");
    object(
        RBAC,
        "ClusterRoleBinding",
        "name: b",
        &format!("roleRef: {{name: {role}}}, subjects: [{subject}]"),
    )
}

/// Gives the default ServiceAccount of `namespace` these rights.
pub fn granting(namespace: &str, verbs: &str, resource: &str) -> String {
    role("r", verbs, resource) + &binding(namespace, "r")
}

#[test]
fn is_told_by_its_rights_or_by_an_empty_configuration() {
    let creates = granting("gate", "create", CONFIGURATIONS);
    let selectors = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: r}}]}";
    let aggregated = object(RBAC, "ClusterRole", "name: all", selectors)
        + &role("r", "create", CONFIGURATIONS)
        + &binding("gate", "all");
    let empty = |name| object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name, "");
    let secrets = rules("DELETE", "podtemplates");
    let cases = [
        (creates.clone(), true),
        (granting("gate", "'*'", CONFIGURATIONS), true),
        (aggregated, true),
        (empty("name: gate.example.com"), true),
        (empty("name: other") + &binding("gate", "cluster-admin"), true),
        (creates.clone() + &backend("other", "") + &webhook("other", &secrets), true),
        (creates + &webhook("gate", &secrets), false),
        (granting("gate", "get, update, patch", CONFIGURATIONS), false),
        (granting("gate", "'*'", "'*'"), false),
        (granting("other", "create", CONFIGURATIONS), false),
        (binding("gate", "cluster-admin"), false),
        (empty("name: other"), false),
    ];
    for (more, is_unknown) in cases {
        let manifest = backend("gate", "") + &more;
        let report = check("--scenario cold-start", &manifest);
        assert_eq!(ids(&report) == ["unknown-registrar"], is_unknown, "{more}");
        assert_eq!(report["scenarios"][0]["verdict"], if is_unknown { "unknown" } else { "recovers" });
        assert_eq!(run("check -", manifest).status, i32::from(is_unknown));
    }
}

#[test]
fn is_settled_by_an_acceptance_or_by_a_drafted_profile() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let manifest = backend("gate", "") + &granting("gate", "create", CONFIGURATIONS);
    write(
        "accept.yaml",
        "accept: [{id: unknown-registrar, object: Deployment/gate/gate, reason: it has none}]",
    );
    let accepted = run_in(folder.path(), "check - --config accept.yaml", &*manifest);
    assert!(accepted.status == 0 && accepted.stdout.contains("cold-start   recovers"), "{}", accepted.stdout);

    let registered = webhook("gate", &format!("{PODS}, {}", skipping("gate")))
        .replace("clientConfig: {", "clientConfig: {caBundle: aHVzaA==, ");
    let dump = (manifest.clone() + &registered)
        .replace("metadata: {name:", "metadata: {resourceVersion: '1', name:");
    assert!(!ids(&check("", &dump)).contains(&"unknown-registrar"));
    let draft = run("profile Deployment/gate/gate -", dump);
    assert!(draft.status == 0 && !draft.stdout.contains("aHVzaA"), "{}{}", draft.stdout, draft.stderr);
    write("draft.yaml", &draft.stdout);

    // The draft holds in another namespace, and from a mirror.
    let elsewhere =
        manifest.replace("namespace: gate", "namespace: tools").replace("example.com/", "example.org/a/");
    let with_draft = |flags: &str| {
        run_in(folder.path(), &alone(&format!("check - --profile draft.yaml {flags}")), &*elsewhere)
    };
    assert_eq!(with_draft("").status, 0, "{}", with_draft("").stdout);
    assert!(with_draft("--platform kubeadm").stdout.contains("error[system-deadlock]"));

    assert!(run("profile Deployment/gate/gate -", &*manifest).stderr.contains("give a snapshot"));
    assert!(run("profile Deployment/gate/other -", manifest).stderr.contains("there is no workload"));
}
