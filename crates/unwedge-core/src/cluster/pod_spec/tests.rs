use crate::cluster::Cluster;
use crate::fixture::Fixture;
use crate::value::{Path, Value, yaml};

fn pod(spec: &str) -> Fixture {
    Fixture::default().workload("Deployment", "a/web", spec)
}

fn sized(resources: &str) -> Fixture {
    pod("").pod("containers 0 resources", resources)
}

fn ranged(fixture: Fixture, name: &str, item: &str) -> Fixture {
    fixture.with("v1", "LimitRange", name, &format!("spec: {{limits: [{{type: Container, {item}}}]}}"))
}

fn spec_of(fixture: &Fixture) -> Value {
    Cluster::indexing(&fixture.input()).workloads[0].pod_spec().clone()
}

fn check(field: &Path, cases: &[(&str, Fixture, &str)]) {
    for (name, fixture, expected) in cases {
        let expected = yaml::documents(&format!("[{expected}]"), yaml::Detail::Whole).unwrap().remove(0).0;
        assert_eq!(spec_of(fixture).at(field).to_json(), expected.items()[0].to_json(), "{name}");
    }
}

#[test]
fn a_container_gets_the_defaults_of_the_server_and_then_of_its_namespace() {
    let limited = || sized("{limits: {cpu: 2}}");
    let both = "{limits: {cpu: 2}, requests: {cpu: 2}}";
    let cases = [
        ("nothing", pod(""), "null"),
        ("a limit", limited(), both),
        ("a limit before a default request", ranged(limited(), "a/l", "defaultRequest: {cpu: 1}"), both),
        ("a maximum", ranged(pod(""), "a/l", "max: {cpu: 2}, min: {cpu: 1}"), both),
        ("a default", ranged(pod(""), "a/l", "max: {cpu: 3}, default: {cpu: 2}"), both),
        ("a minimum", ranged(pod(""), "a/l", "min: {cpu: 1}"), "{requests: {cpu: 1}}"),
        ("another namespace", ranged(pod(""), "b/l", "max: {cpu: 2}"), "null"),
    ];
    check(&Path::of("containers").index(0).key("resources"), &cases);
}

#[test]
fn a_pod_with_limits_of_its_own_gets_requests() {
    let limited = |fixture: Fixture| fixture.pod("resources", "{limits: {cpu: 2}}");
    let cases = [
        ("its limit", limited(pod("")), "{cpu: 2}"),
        ("its containers' requests", limited(sized("{requests: {cpu: 0.5}}")), "{cpu: 500m}"),
        ("a LimitRange's", ranged(limited(pod("")), "a/l", "min: {memory: 1Gi}"), "{cpu: 2, memory: 1Gi}"),
        ("an older server", limited(pod("")).version(33), "null"),
    ];
    check(&Path::of("resources.requests"), &cases);
}

#[test]
fn ports_in_the_nodes_network_are_host_ports() {
    let listening = |spec| pod(spec).pod("containers 0 ports", "[{containerPort: 80}]");
    let cases = [("on the host", listening("hostNetwork: true"), "80"), ("not there", listening(""), "null")];
    check(&Path::of("containers").index(0).key("ports").index(0).key("hostPort"), &cases);
}

#[test]
fn an_account_gives_pull_secrets_only_to_a_pod_with_none() {
    let under =
        |spec| pod(spec).with("v1", "ServiceAccount", "a/default", "imagePullSecrets: [{name: shared}]");
    let cases = [
        ("none", under(""), "[{name: shared}]"),
        ("one", under("imagePullSecrets: [{name: own}]"), "[{name: own}]"),
    ];
    check(&Path::of("imagePullSecrets"), &cases);
}

#[test]
fn priority_comes_from_the_named_class_or_the_default_one() {
    let class = |spec, fields| pod(spec).with("scheduling.k8s.io/v1", "PriorityClass", "high", fields);
    let cases = [
        ("named", class("priorityClassName: high", "value: 7"), "7"),
        ("the default", class("", "value: 7, globalDefault: true"), "7"),
        ("neither", class("", "value: 7"), "null"),
        ("built in", pod("priorityClassName: system-node-critical"), "2000001000"),
    ];
    check(&Path::of("priority"), &cases);
}

fn sandboxed(spec: &str, class: &str) -> Fixture {
    pod(&format!("runtimeClassName: box, {spec}")).with("node.k8s.io/v1", "RuntimeClass", "box", class)
}

#[test]
fn a_runtime_class_adds_its_selector_and_overhead() {
    let class = "scheduling: {nodeSelector: {b: c}}, overhead: {podFixed: {cpu: 1}}";
    let fixture = sandboxed("nodeSelector: {a: b}", class);
    check(&Path::of("nodeSelector"), &[("selector", fixture.clone(), "{a: b, b: c}")]);
    check(&Path::of("overhead"), &[("overhead", fixture, "{cpu: 1}")]);
}

#[test]
fn tolerations_come_from_the_plugins_and_the_controller() {
    const ADDED: &str = "scheduling: {tolerations: [{key: box, operator: Exists}]}";
    let daemon = |spec| Fixture::default().workload("DaemonSet", "a/agent", spec);
    let of_daemons = "not-ready unreachable disk-pressure memory-pressure pid-pressure unschedulable";
    let cases = [
        ("any pod", pod(""), "not-ready unreachable"),
        ("one that tolerates all", pod("tolerations: [{operator: Exists}]"), ""),
        ("a daemon", daemon(""), of_daemons),
        ("one on the host", daemon("hostNetwork: true"), &format!("{of_daemons} network-unavailable")),
        ("a runtime class", sandboxed("", ADDED), "not-ready unreachable box"),
        (
            "a narrower one",
            sandboxed("tolerations: [{key: box, operator: Equal}]", ADDED),
            "not-ready unreachable box",
        ),
    ];
    for (name, fixture, expected) in cases {
        let spec = spec_of(&fixture);
        let keys = spec["tolerations"].items().iter().filter_map(|it| it["key"].str().rsplit('/').next());
        assert_eq!(Vec::from_iter(keys).join(" "), expected, "{name}");
    }
}
