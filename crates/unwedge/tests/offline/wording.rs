//! What people read, kept whole so that a change of wording shows in review.

use crate::fixture::*;

#[test]
fn a_deadlock() {
    insta::assert_snapshot!(run("check examples/reports/label-on-pod.yaml", "").stdout);
}

#[test]
fn a_chain_through_the_network_plugin() {
    insta::assert_snapshot!(
        run("check examples/incidents/network-plugin.yaml --scenario cold-start", "").stdout
    );
}

#[test]
fn a_clean_run() {
    insta::assert_snapshot!(run("check examples/reports/name-label.yaml", "").stdout);
}

#[test]
fn a_request() {
    let request = r#"{"request": {"operation": "CREATE", "resource": {"version": "v1", "resource": "pods"}, "namespace": "mesh", "object": {}}}"#;
    insta::assert_snapshot!(run("explain examples/incidents/two-webhooks.yaml --request -", request).stdout);
}

#[test]
fn a_repair() {
    let run = run("fix examples/incidents/own-pod.yaml", "");
    insta::assert_snapshot!(run.stderr + &run.stdout);
}
