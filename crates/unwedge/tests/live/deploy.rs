//! What is shipped in `deploy/`.

use std::process::Command;

use std::collections::BTreeSet;

use serde_json::Value;
use unwedge_core::model::resources::plural;
use unwedge_core::profile::Profiles;
use unwedge_core::reads::live::{built_in_kinds, custom_kinds};

use crate::control_plane::unwedge;
use crate::shell::tool;
use crate::stage::{GUARD, Guard, Stage, objects, shipped, until};

fn read(path: &str) -> String {
    std::fs::read_to_string(shipped(path)).unwrap()
}

fn chart(values: &str) -> String {
    let mut helm = Command::new(tool("kubernetes-helm", "helm"));
    helm.args(["template", "guard", "--namespace", "kube-system", "--set", values])
        .arg(shipped("chart/unwedge-guard"));
    let output = helm.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_chart_grants_what_the_plain_roles_do_and_writes_only_when_asked() {
    let rules = |text: &str, name: &str| {
        let is_it = |object: &Value| {
            object["kind"] == "ClusterRole" && object["metadata"]["name"].as_str().unwrap().ends_with(name)
        };
        objects(text).into_iter().find(is_it).map(|role| role["rules"].clone())
    };
    let rescuing = chart("rescue.enabled=true");
    for (file, name) in
        [("rbac/reader.yaml", "reader"), ("rbac/rescuer.yaml", "rescuer"), ("rbac/guard.yaml", "events")]
    {
        assert_eq!(rules(&rescuing, name).unwrap(), rules(&read(file), name).unwrap(), "{name}");
    }
    assert_eq!(rules(&chart("replicas=1"), "rescuer"), None);
}

fn of_kind(manifests: &str, kind: &str) -> Option<Value> {
    objects(manifests).into_iter().find(|object| object["kind"] == kind)
}

#[test]
fn the_on_call_role_holds_the_rescuing_one_and_no_role_creates_more_than_events() {
    let rules = |file| of_kind(&read(file), "ClusterRole").unwrap()["rules"].as_array().unwrap().clone();
    let [reader, guard, rescuer, on_call] =
        ["rbac/reader.yaml", "rbac/guard.yaml", "rbac/rescuer.yaml", "rbac/on-call.yaml"].map(rules);
    assert!(rescuer.iter().chain(&guard).all(|rule| on_call.contains(rule)));
    let creating = reader.iter().chain(&on_call).filter(|rule| rule["verbs"].to_string().contains("create"));
    assert_eq!(creating.collect::<Vec<_>>(), [&guard[0]]);
}

#[test]
fn the_chart_installs_the_policy_and_the_monitoring_on_request() {
    let plain = chart("replicas=1");
    for kind in ["ValidatingAdmissionPolicy", "ServiceMonitor", "PrometheusRule"] {
        assert_eq!(of_kind(&plain, kind), None);
    }
    for (flags, deny) in [(&["policy"][..], false), (&["policy", "--deny"], true)] {
        let printed = String::from_utf8(unwedge().args(flags).output().unwrap().stdout).unwrap();
        let rendered = chart(&format!("policy.enabled=true,policy.deny={deny}"));
        for kind in ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"] {
            assert_eq!(of_kind(&rendered, kind).unwrap(), of_kind(&printed, kind).unwrap());
        }
    }
    let monitored = chart("serviceMonitor.enabled=true,prometheusRule.enabled=true");
    let [rule, monitor, service] =
        ["PrometheusRule", "ServiceMonitor", "Service"].map(|kind| of_kind(&monitored, kind).unwrap());
    assert_eq!(rule["spec"], objects(&read("alerts.yaml"))[0]);
    assert_eq!(monitor["spec"]["selector"]["matchLabels"], service["metadata"]["labels"]);
    assert_eq!(monitor["spec"]["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);
}

#[test]
#[cfg_attr(not(promtool), ignore = "needs promtool on PATH; Debian has it in the package prometheus")]
fn each_alert_fires_when_it_should() {
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/live/alerts.test.yaml");
    let output = Command::new("promtool").args(["test", "rules", cases]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

pooled_tests! {
    the_charts_guard_keeps_its_report_to_itself,
}

async fn the_charts_guard_keeps_its_report_to_itself(stage: &Stage) {
    for (values, status) in [("port=0", 403), ("port=0,openReport=true", 200)] {
        let deployment = of_kind(&chart(values), "Deployment").unwrap();
        let words = deployment["spec"]["template"]["spec"]["containers"][0]["args"].as_array().unwrap();
        let words: Vec<&str> = words.iter().filter_map(Value::as_str).collect();
        let guard = Guard::of(stage.spawn_as(&stage.lab.kubeconfig_for(GUARD, &[]).unwrap(), &words)).await;
        until("the guard is ready", async || guard.page("GET", "/readyz").0 == 200).await;
        assert_eq!(
            ["/metrics", "/healthz", "/report"].map(|page| guard.page("GET", page).0),
            [200, 200, status]
        );
    }
}

#[test]
fn the_reading_role_allows_exactly_what_is_read() {
    let profiles = Profiles::built_in();
    let listed = built_in_kinds().chain(custom_kinds(&profiles, |_| true)).map(|it| (it.group, it.kind));
    let by_programs =
        profiles.programs().flat_map(|it| &it.reads).map(|it| (it.group.clone(), it.kind.clone()));
    let kinds = listed.chain(by_programs).filter(|(_, kind)| kind != "Secret");
    let mut wanted: BTreeSet<String> = kinds
        .map(|(group, kind)| format!("{}.{group}", if kind == "*" { kind } else { plural(&kind) }))
        .collect();
    // These tell how the cluster fares, and make no claim.
    wanted.extend(["endpoints.", "events.", "leases.coordination.k8s.io"].map(String::from));

    let mut allowed = BTreeSet::new();
    for rule in objects(&read("rbac/reader.yaml"))[0]["rules"].as_array().unwrap() {
        let names = |field: &str| rule[field].as_array().into_iter().flatten().map(|it| it.as_str().unwrap());
        for group in names("apiGroups") {
            allowed.extend(names("resources").map(|resource| format!("{resource}.{group}")));
        }
    }
    assert_eq!(Vec::from_iter(wanted.symmetric_difference(&allowed)), [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_manifests_are_accepted_pass_check_and_grant_enough() {
    let mut stage = Stage::start("1.34").await;
    let rendered =
        chart("rescue.enabled=true,apiServer.host=192.0.2.1,rescue.allowNamespaces={calico-system}");
    let plain = ["rbac/reader.yaml", "rbac/guard.yaml", "rbac/rescuer.yaml", "static-pod.yaml"]
        .map(read)
        .join("\n---\n");
    for manifests in [&rendered, &plain] {
        stage
            .run(&["check", "--fail-on", "warning", &stage.file("shipped.yaml", manifests)])
            .await
            .is(0, &[]);
        stage.apply(manifests).await;
    }
    // The webhook covers every pod, so the chart's guard would be stuck, and `check` says so.
    assert_eq!(stage.run(&["check", "-o", "json"]).await.findings(), ["guard-stuck", "self-deadlock"]);

    let before = stage.admission().await;
    let account = stage.lab.kubeconfig_for_service_account("kube-system", "guard").unwrap();
    let guard = Guard::start(&stage, &account, &["--rescue", "--after", "0s"]).await;
    until("the guard is ready", async || guard.page("GET", "/readyz").0 == 200).await;
    stage.wedge().await;
    guard.shows("unwedge_rescues_total", 1).await;
    assert_eq!(stage.admission().await, before);

    let metrics = guard.page("GET", "/metrics").1;
    let alerts = objects(&read("alerts.yaml")).remove(0).to_string();
    let words = alerts.split(|letter: char| !letter.is_ascii_lowercase() && letter != '_');
    words
        .filter(|word| word.starts_with("unwedge_"))
        .for_each(|name| assert!(metrics.contains(&format!("\n{name}")), "{name}"));
}
