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
    let annotated = beside_database("").replacen(
        "kind: Deployment, metadata: {",
        "kind: Deployment, metadata: {annotations: {unwedge/needs: Service/db/db}, ",
        1,
    );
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
        ("object.spec.containers.all(it, it.name != '')", "recovers"),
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
