//! `fix` leaves alone what a user has accepted.

use crate::fixture::*;

/// What `fix -o yaml` makes of `manifest`, with the findings of these ids accepted for webhook `gate.example.com`.
fn fixed(manifest: &str, accepted: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let entries: Vec<String> =
        accepted.iter().map(|id| format!("{{id: {id}, webhook: gate.example.com, reason: known}}")).collect();
    std::fs::write(folder.path().join("unwedge.yaml"), format!("accept: [{}]", entries.join(", "))).unwrap();
    run_in(folder.path(), "fix - -o yaml", manifest)
}

#[test]
fn no_kind_of_accepted_finding_is_edited() {
    let first = |fields: &str| webhook("gate", fields) + &backend("gate", "");
    let late =
        gate(&rules("CREATE", "ingresses")) + &object("networking.k8s.io/v1", "Ingress", "name: a", "");
    let before_its_namespace = object("v1", "ConfigMap", "name: a, namespace: late", "")
        + &object("v1", "Namespace", "name: late", "");
    let cases = [
        (gate(PODS), "self-deadlock"),
        (gate(&format!("{}, {}", rules("DELETE", "pods"), skipping("kube-system"))), "uninstall-stuck"),
        (gate(&format!("{PODS}, {}", skipping("gate"))), "system-namespace"),
        (first(&rules("CREATE", "deployments")), "install-deadlock"),
        (webhook("gate", &format!("{PODS}, {}", skipping("kube-system"))), "missing-backend"),
        (late.clone(), "needs-retry"),
        (late + &before_its_namespace, "needs-retry"),
    ];
    for (manifest, id) in cases {
        let report = check_as_typed("", &manifest);
        assert!(ids(&report).contains(&id), "{id}: {:?}", ids(&report));
        let unaccepted = fixed(&manifest, &[]);
        assert!(unaccepted.stdout != manifest || unaccepted.status == 1, "{id}");
        let run = fixed(&manifest, &ids(&report));
        assert_eq!((run.status, run.stdout.as_str()), (0, manifest.as_str()), "{id}: {}", run.stderr);
        assert!(run.stderr.contains("accepted, and so left alone") && !run.stderr.contains("every scenario"));
    }
}

#[test]
fn an_annotation_accepts_too_and_the_rest_is_repaired() {
    let accepted = webhook("gate", &format!("{PODS}, {}", skipping("other, kube-system"))).replace(
        "{name: gate}, webhooks",
        "{name: gate, annotations: {unwedge/accept: 'self-deadlock: known'}}, webhooks",
    );
    let other =
        backend("other", "") + &webhook("other", &format!("{PODS}, {}", skipping("gate, kube-system")));
    let run = fixed(&(backend("gate", "") + &other + &accepted), &[]);
    assert!(run.stdout.contains(&accepted), "{}", run.stdout);
    let report = check("", &run.stdout);
    assert_eq!(
        (run.status, ids(&report), &report["accepted"][0]["id"]),
        (0, vec![], &"self-deadlock".into())
    );
}
