//! `check` on many policies and workloads, against the real `kyverno apply` on the same:
//! `cargo bench -p unwedge --bench policies`. `UNWEDGE_PERCENT=10` runs it at a tenth of the size.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use unwedge_lab::random::{pod_templates, stand_in};
use unwedge_lab::{Engine, Fetcher};

const POLICIES: usize = 200;
const WORKLOADS: usize = 2_000;
const NAMESPACES: usize = 40;
/// One policy in so many denies some workloads. The others have to be evaluated to their end.
const STRICT: usize = 50;

fn workloads(count: usize) -> Vec<Value> {
    let workload = |(at, mut template): (usize, Value)| {
        let name = format!("app-{at}");
        let kind = ["Deployment", "Deployment", "StatefulSet", "DaemonSet"][at % 4];
        template["metadata"]["labels"]["app"] = name.as_str().into();
        // Only the policies are to keep a pod down.
        for field in ["priorityClassName", "nodeSelector"] {
            template["spec"].as_object_mut().unwrap().remove(field);
        }
        json!({
            "apiVersion": "apps/v1", "kind": kind,
            "metadata": {"name": name, "namespace": format!("team-{}", at % NAMESPACES)},
            "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
        })
    };
    pod_templates(0, count).into_iter().enumerate().map(workload).collect()
}

/// No two are the same, so that none can be answered from another's result.
fn validation(at: usize) -> Value {
    let banned = format!("banned-{at}");
    let denial = |key: &str, operator: &str, value: Value| json!({"conditions": {"any": [{"key": key, "operator": operator, "value": value}]}});
    if at.is_multiple_of(STRICT) {
        let field = ["hostPID", "hostIPC", "hostNetwork"][at / STRICT % 3];
        return json!({"pattern": {"spec": {format!("=({field})"): false}}});
    }
    match at % 8 {
        0 => {
            json!({"pattern": {"spec": {"containers": [{"name": "?*", "image": format!("!{banned}.example.com/*")}]}}})
        }
        1 => json!({"pattern": {"metadata": {"labels": {format!("X({banned})"): "null"}}}}),
        2 => {
            let resources = json!({"=(limits)": {"=(memory)": format!("<={}Gi", 16 + at)}});
            json!({"pattern": {"spec": {"containers": [{"=(resources)": resources}]}}})
        }
        3 => json!({"anyPattern": [
            {"spec": {"securityContext": {"runAsUser": format!(">{}", 5_000 + at)}}},
            {"spec": {"=(volumes)": [{"=(hostPath)": {"path": format!("!/{banned}/*")}}]}},
        ]}),
        4 => {
            let added =
                "{{ request.object.spec.[initContainers, containers][].securityContext.capabilities.add[] }}";
            json!({"deny": denial(added, "AnyIn", json!([banned]))})
        }
        5 => {
            let deny = denial("{{ element.image }}", "Equals", format!("*:{banned}").into());
            json!({"foreach": [{"list": "request.object.spec.containers", "deny": deny}]})
        }
        6 => {
            let expression = format!(
                "object.spec.containers.all(c, c.?ports.orValue([]).all(p, p.containerPort != {}))",
                20_000 + at
            );
            json!({"cel": {"expressions": [{"expression": expression}]}})
        }
        _ => {
            json!({"pattern": {"spec": {"containers": [{"(image)": format!("*/{banned}/*"), "imagePullPolicy": "Always"}]}}})
        }
    }
}

fn kyverno_policies(count: usize) -> Vec<Value> {
    let policy = |at: usize| {
        let mut rule = json!({"name": "rule", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}, "validate": validation(at)});
        rule["validate"]["failureAction"] = "Enforce".into();
        rule["validate"]["message"] = format!("breaks rule {at}").into();
        if at % 5 == 1 {
            rule["exclude"] =
                json!({"any": [{"resources": {"namespaces": [format!("team-{}", at % NAMESPACES)]}}]});
        }
        json!({
            "apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": format!("policy-{at}")},
            "spec": {"rules": [rule]},
        })
    };
    // Were Kyverno to guard its own pod, all that a check would find is that.
    let selector = json!({"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["engine"]}]});
    let config = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "kyverno", "namespace": "engine"},
        "data": {"webhooks": json!({"namespaceSelector": selector}).to_string()},
    });
    (0..count).map(policy).chain([config]).collect()
}

fn gatekeeper_policies(count: usize) -> Vec<Value> {
    const CONDITIONS: [(&str, &str); 4] = [
        ("Field", "spec[input.parameters.word] == true"),
        ("Registry", "startswith(spec.containers[_].image, input.parameters.word)"),
        ("Label", "input.review.object.metadata.labels[key]; regex.match(input.parameters.word, key)"),
        (
            "Capability",
            "{c | c := spec.containers[_].securityContext.capabilities.add[_]}[input.parameters.word]",
        ),
    ];
    let template = |(kind, condition): (&str, &str)| {
        let name = kind.to_lowercase();
        let rego = format!(
            "package {name}\nspec := input.review.object.spec\nviolation[{{\"msg\": input.parameters.word}}] {{ {condition} }}\n"
        );
        json!({
            "apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate", "metadata": {"name": name},
            "spec": {"crd": {"spec": {"names": {"kind": kind}}}, "targets": [{"target": "admission.k8s.gatekeeper.sh", "rego": rego}]},
        })
    };
    let constraint = |at: usize| {
        let (kind, word) = match at % STRICT {
            0 => (CONDITIONS[0].0, "hostPID".into()),
            _ => (CONDITIONS[at % CONDITIONS.len()].0, format!("banned-{at}")),
        };
        json!({
            "apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": kind, "metadata": {"name": format!("policy-{at}")},
            "spec": {"match": {"kinds": [{"apiGroups": [""], "kinds": ["Pod"]}]}, "parameters": {"word": word}},
        })
    };
    CONDITIONS.map(template).into_iter().chain((0..count).map(constraint)).collect()
}

fn write<'a>(file: &Path, objects: impl IntoIterator<Item = &'a Value>) {
    fs::write(file, Vec::from_iter(objects.into_iter().map(Value::to_string)).join("\n---\n")).unwrap();
}

fn time(command: &mut Command) -> (Duration, String) {
    let start = Instant::now();
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(matches!(status.code(), Some(0 | 1)), "{command:?} failed: {}", String::from_utf8_lossy(&stderr));
    (start.elapsed(), String::from_utf8_lossy(&stdout).into())
}

/// The best of three checks, and whether they name the policy that denies.
fn check(folder: &Path, engine: Engine, policies: usize, count: usize) -> (Duration, bool) {
    let policies =
        if engine == Engine::Kyverno { kyverno_policies(policies) } else { gatekeeper_policies(policies) };
    let file = folder.join("cluster.yaml");
    write(&file, &[stand_in(engine), policies, workloads(count)].concat());
    let mut command = Command::new(env!("CARGO_BIN_EXE_unwedge"));
    command.args(["check", "--offline"]).arg(file);
    let (best, report) = (0..3).map(|_| time(&mut command)).min().unwrap();
    (best, report.contains("policy-0"))
}

fn kyverno_apply(folder: &Path, policies: usize, count: usize) -> Duration {
    let program = Fetcher::new(Fetcher::DEFAULT_CHANNEL).unwrap().judge_of(Engine::Kyverno, &|_| ()).unwrap();
    write(&folder.join("policies.yaml"), &kyverno_policies(policies)[..policies]);
    write(&folder.join("workloads.yaml"), &workloads(count));
    let mut command = Command::new(program);
    command.args(["apply", "policies.yaml", "--resource=workloads.yaml"]);
    let (elapsed, report) = time(command.current_dir(folder).env_clear().env("HOME", folder));
    let summary = report.lines().rfind(|line| line.starts_with("pass: ")).expect("kyverno gave no summary");
    assert!(summary.contains("error: 0") && !summary.contains("fail: 0"), "{summary}");
    println!("\nkyverno apply: {summary}");
    elapsed
}

fn main() {
    let percent: usize = std::env::var("UNWEDGE_PERCENT").map_or(100, |text| text.parse().unwrap());
    let [policies, count] = [POLICIES, WORKLOADS].map(|full| (full * percent / 100).max(10));
    let folder = tempfile::tempdir().unwrap();

    println!("engine      policies  workloads  check ms  growth to full  allowed");
    let mut missed = Vec::new();
    let [own, _] = [Engine::Kyverno, Engine::Gatekeeper].map(|engine| {
        let (full, has_denied) = check(folder.path(), engine, policies, count);
        if !has_denied {
            missed.push(engine);
        }
        let name = format!("{engine:?}");
        println!("{name:<10} {policies:>9} {count:>10} {:>9}", full.as_millis());
        for (policies, count) in [(policies / 10, count), (policies, count / 10)] {
            let (tenth, _) = check(folder.path(), engine, policies, count);
            let growth = full.div_duration_f64(tenth);
            println!(
                "{name:<10} {policies:>9} {count:>10} {:>9} {growth:>15.1} {:>8}",
                tenth.as_millis(),
                12
            );
        }
        full
    });
    let real = kyverno_apply(folder.path(), policies, count);
    println!(
        "kyverno apply takes {real:.1?}, and check {own:.1?}: 1/{:.1} of it; allowed: 1/20",
        real.div_duration_f64(own)
    );
    assert!(
        missed.is_empty(),
        "check has missed the policy that denies, so its time means nothing: {missed:?}"
    );
}
