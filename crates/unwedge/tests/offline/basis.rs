//! What a finding rests on, what becomes of a guess, and how a user settles one.

use std::fs;

use crate::fixture::*;

/// A webhook that covers the pods of the database `db`, and whose own pods have this spec.
fn beside_database(pod_spec: &str) -> String {
    backend("gate", pod_spec)
        + &backend("db", "")
        + &webhook("gate", &format!("{PODS}, {}", skipping("gate, kube-system")))
}

fn waiting_for(host: &str) -> String {
    let secret = "env: [{name: HOST, valueFrom: {secretKeyRef: {name: db, key: host, optional: true}}}]";
    format!(
        "initContainers: [{{name: wait, image: a, {secret}, command: [sh, -c, 'until nc -z {host} 443; do sleep 1; done']}}]"
    )
}

fn with_config(command: &str, config: &str, manifest: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("unwedge.yaml"), config).unwrap();
    run_in(folder.path(), &format!("{command} - --platform none --scenario cold-start"), manifest)
}

#[test]
fn a_finding_has_the_weakest_basis_on_its_chain() {
    let annotated = needing("Service/db/db", beside_database(""));
    let cases = [
        ("", gate(PODS), "error", "enforced"),
        ("", beside_database(&waiting_for("db.db")), "error", "stated"),
        ("", annotated, "error", "declared"),
        ("--platform eks", gate(&format!("{PODS}, {}", skipping("gate"))), "error", "profile"),
        ("", beside_database(&waiting_for("$HOST")), "warning", "guessed"),
    ];
    for (flags, manifest, severity, basis) in cases {
        let finding = &check(flags, &manifest)["findings"][0];
        assert_eq!([&finding["severity"], &finding["basis"]], [severity, basis]);
    }
}

#[test]
fn a_guess_fails_the_run_is_not_edited_and_the_line_that_it_offers_settles_it() {
    let manifest = beside_database(&waiting_for("$HOST"));
    let guessed = with_config("check", "", &manifest);
    assert!(
        guessed.status == 1 && guessed.stdout.contains("the clue: it waits for port 443"),
        "{}",
        guessed.stdout
    );
    let fixed = with_config("fix", "", &manifest);
    assert_eq!((fixed.status, fixed.stdout.as_str()), (1, ""));

    let line = guessed.stdout.split('`').find(|part| part.starts_with("dependencies:")).unwrap();
    let confirmed = with_config("check", line, &manifest);
    assert!(
        confirmed.stdout.starts_with("error[self-deadlock]") && confirmed.stdout.contains("basis: declared")
    );
    assert!(!confirmed.stdout.contains("the clue"), "{}", confirmed.stdout);
    assert_eq!(with_config("fix", line, &manifest).status, 0);
    assert_eq!(with_config("check", &line.replace("needs", "doesNotNeed"), &manifest).status, 0);
}

#[test]
fn a_guess_gives_no_all_clear() {
    let harmless =
        |pod_spec: &str| backend("gate", pod_spec) + &webhook("gate", &rules("CREATE", "ingresses"));
    let tainted = |key: &str| {
        object("v1", "Node", "name: a", &format!("spec: {{taints: [{{key: {key}, effect: NoSchedule}}]}}"))
    };
    let uninitialized = "node.cloudprovider.kubernetes.io/uninitialized";
    let with_args = |workload: String, args: &str| {
        workload.replace("name: main,", &format!("name: main, args: [{args}],"))
    };
    let backup = with_args(workload("Job", "backup", "gate", ""), "get, secret, tls");
    let agent = workload(
        "Deployment",
        "agent",
        "gate",
        &format!("dnsPolicy: Default, tolerations: [{{key: {uninitialized}, operator: Exists}}]"),
    );
    let cases = [
        ("install", harmless("volumes: [{name: a, secret: {secretName: tls}}]") + &backup),
        ("cold-start", harmless("") + &tainted("example.com/maintenance-not-ready")),
        ("cold-start", harmless("") + &tainted(uninitialized) + &with_args(agent, "--cloud-provider=sky")),
    ];
    for (scenario, manifest) in cases {
        let report = check(&format!("--scenario {scenario}"), &manifest);
        assert_eq!(
            [&report["scenarios"][0]["verdict"], &report["findings"][0]["basis"]],
            ["unknown", "guessed"],
            "{manifest}"
        );
    }
}

#[test]
fn a_name_that_matches_nothing_is_an_error_with_its_line() {
    let entry = |fields: &str| format!("dependencies:\n  - workload: Deployment/gate/gate\n    {fields}\n");
    let cases = [
        (entry("needs: Service/db/bd"), "unwedge.yaml:3:5: dependencies[0].needs: there is no Service/db/bd"),
        (entry("doesNotNeed: Service/db/bd"), "unwedge.yaml:3:5"),
        (entry("needs: Service/db/db").replace("gate/gate", "gate/gait"), "unwedge.yaml:2:5"),
        (entry("needs: db"), "unwedge.yaml:3:5"),
        (entry("cluster: east"), "give either `needs` or `doesNotNeed`"),
        (entry("needs: Service/db/db\n    cluster: east"), "no cluster is called"),
    ];
    for (config, said) in cases {
        let run = with_config("check", &config, &beside_database(""));
        assert!(run.status == 2 && run.stderr.contains(said), "{config}{}", run.stderr);
    }
    let annotated = beside_database("").replacen(
        "kind: Deployment, metadata: {",
        "kind: Deployment, metadata: {annotations: {unwedge/needs: Service/db/bd}, ",
        1,
    );
    let run = with_config("check", "", &annotated);
    assert!(
        run.status == 2 && run.stderr.contains("<stdin>:6:") && run.stderr.contains("Service/db/bd"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_user_describes_an_operator_of_their_own() {
    let folder = tempfile::tempdir().unwrap();
    let profile = "
apiVersion: unwedge/v1
kind: ResourceProfile
name: caches
source: its code
match: {groups: [example.com], kinds: [Cache]}
facts:
  - makes:
      - {apiVersion: v1, kind: Service, metadata: {name: '${name}'}, spec: {selector: {cache: '${name}'}}}
      - apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: '${name}'}
        spec: {template: {metadata: {labels: {cache: '${name}'}}, spec: {containers: [{name: cache, image: cache}]}}}
";
    fs::write(folder.path().join("caches.yaml"), profile).unwrap();
    let manifest = beside_database(&waiting_for("cache.db.svc"))
        + &object("example.com/v1", "Cache", "name: cache, namespace: db", "");
    let said = |flags: &str| {
        run_in(folder.path(), &format!("check - --platform none {flags}"), manifest.as_str()).stdout
    };
    assert!(said("").starts_with("warning[unknown]"), "{}", said(""));
    let described = said("--profile caches.yaml");
    assert!(
        described.starts_with("error[self-deadlock]") && described.contains("basis: the profile of caches"),
        "{described}"
    );
}

#[test]
fn what_a_sketch_leaves_out_is_unknown_and_what_it_says_is_known() {
    let validating =
        |expression: &str| policy(&format!("validations: [{{expression: \"{expression}\"}}]"), "");
    let cases = [
        ("object.spec.containers.all(it, size(it.args) > 0)", "unknown"),
        ("object.spec.containers.all(it, has(it.resources.limits))", "unknown"),
        ("object.spec.containers.exists(it, it.name == 'proxy')", "unknown"),
        ("'securityContext' in object.spec", "unknown"),
        ("!has(object.spec.nodeName)", "recovers"),
        ("!has(object.spec.hostNetwork)", "deadlock"),
    ];
    for (expression, expected) in cases {
        assert_eq!(
            verdict("--platform eks --scenario cold-start", &validating(expression)),
            expected,
            "{expression}"
        );
    }
}

#[test]
fn a_registry_is_behind_an_ingress_only_if_its_path_is() {
    let cases = [
        ("/", "Prefix", "deadlock"),
        ("/v2/", "Exact", "deadlock"),
        ("/", "Exact", "recovers"),
        ("/v", "Prefix", "recovers"),
    ];
    for (path, kind, expected) in cases {
        let paths = format!("[{{path: {path}, pathType: {kind}, backend: {{service: {{name: db}}}}}}]");
        let rules = format!("spec: {{rules: [{{host: r.example.com, http: {{paths: {paths}}}}}]}}");
        let manifest = beside_database("initContainers: [{name: a, image: r.example.com/a}]")
            + &object("networking.k8s.io/v1", "Ingress", "name: a, namespace: db", &rules);
        assert_eq!(verdict("--platform none --scenario cold-start", &manifest), expected, "{kind} {path}");
    }
}

fn needing(target: &str, manifest: String) -> String {
    let annotated = format!("kind: Deployment, metadata: {{annotations: {{unwedge/needs: {target}}}, ");
    manifest.replacen("kind: Deployment, metadata: {", &annotated, 1)
}

#[test]
fn a_need_is_followed_to_whatever_it_names() {
    let database = |spec: &str| {
        let cluster = object("postgresql.cnpg.io/v1", "Cluster", "name: pg, namespace: db", spec);
        let skips_labelled = "objectSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}";
        let selectors = format!("{PODS}, {skips_labelled}, {}", skipping("gate, kube-system"));
        needing("Cluster/db/pg", backend("gate", "") + &webhook("gate", &selectors)) + &cluster
    };
    let settings = object("v1", "ConfigMap", "name: settings, namespace: db", "");
    let on_config_maps = gate(&format!("{}, {}", rules("CREATE", "configmaps"), skipping("gate")));
    let at_zero = backend("db", "").replace("spec: {template", "spec: {replicas: 0, template");
    let alias = |name: &str, to: &str| {
        let spec = format!("spec: {{type: ExternalName, externalName: {to}.svc.cluster.local}}");
        object("v1", "Service", &format!("name: {name}, namespace: gate"), &spec)
    };
    let unread = object("helm.k0sproject.io/v1beta1", "Chart", "name: a, namespace: gate", "");
    let by_label = gate(&format!(
        "{PODS}, namespaceSelector: {{matchExpressions: [{{key: skip, operator: DoesNotExist}}]}}"
    ));
    let cases = [
        ("cold-start", database("spec: {serviceAccountName: ''}"), "deadlock"),
        ("cold-start", database("spec: {inheritedMetadata: {labels: {skip: ''}}}"), "recovers"),
        ("lost-object", needing("ConfigMap/db/settings", on_config_maps) + &settings, "deadlock"),
        ("pod-loss", needing("Service/db/db", gate(&rules("CREATE", "ingresses"))) + &at_zero, "unknown"),
        (
            "cold-start",
            beside_database(&waiting_for("a")) + &alias("a", "b.gate") + &alias("b", "db.db"),
            "deadlock",
        ),
        (
            "cold-start",
            beside_database(&waiting_for("$HOST").replace("nc -z $HOST 443", "curl $HOST/up")),
            "unknown",
        ),
        ("pod-loss", by_label.clone() + &unread, "deadlock"),
        ("pod-loss", by_label.replace(&object("v1", "Namespace", "name: gate", ""), "") + &unread, "unknown"),
    ];
    for (scenario, manifest, expected) in cases {
        assert_eq!(
            verdict(&format!("--platform none --scenario {scenario}"), &manifest),
            expected,
            "{manifest}"
        );
    }
}

#[test]
fn a_policy_cannot_be_said_to_refuse_what_an_operator_makes() {
    let manifest = policy("validations: [{expression: \"has(object.spec.securityContext)\"}]", "")
        + &object("postgresql.cnpg.io/v1", "Cluster", "name: pg, namespace: db", "");
    assert_ne!(verdict("--platform none --scenario install", &manifest), "deadlock");
}
