//! Compares the analysis with a real API server's own admission plugins on random pods, and its list of a pod's
//! fields with that server's schema. `docs/drill.md` has the long run.

mod control_plane;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use control_plane::{binaries, records, seeds_from, setting, tally};
use serde_json::json;
use unwedge_core::Analysis;
use unwedge_core::cluster::{Input, Need, Settings};
use unwedge_core::model::{Container, Document, KubeVersion, ObjectId, Origin, Place, amounts, read_objects};
use unwedge_core::scenario::{Scenario, Selection, Verdict};
use unwedge_core::value::{Path, Value, yaml};
use unwedge_lab::random::{Decision, PodRound};
use unwedge_lab::{Lab, Options};

const FIRST_SEED: u64 = 0;

/// The input is the whole cluster, so a class that it lacks does not exist.
fn analyse(manifest: &str, minor: u16) -> Analysis {
    let document = |(body, _)| Document {
        body,
        origin: Origin::File(Place { source: 0, document: 0..0, within: Path::default() }),
        default_namespace: "default".into(),
    };
    let documents = yaml::documents(manifest, yaml::Detail::Whole).unwrap().into_iter().map(document);
    let settings =
        Settings { version: Some(KubeVersion(minor)), is_declared_whole: true, ..Settings::default() };
    Analysis::new(&Input::new(read_objects(documents.collect()).unwrap(), settings))
}

/// All that defaults and plugins add to a pod, in a form in which spelling makes no difference.
fn additions(spec: &Value) -> serde_json::Value {
    let list =
        |list: &Value| Vec::from_iter(amounts(list).iter().map(|(name, amount)| format!("{name}={amount}")));
    let resources = |owner: &Value| ["requests", "limits"].map(|side| list(&owner["resources"][side]));
    let container = |container: Container<'_>| {
        let ports = container.body["ports"].items().iter().map(|it| it["hostPort"].as_int().unwrap_or(0));
        json!({"resources": resources(container.body), "hostPorts": Vec::from_iter(ports)})
    };
    let toleration = |it: &Value| {
        let texts = ["key", "operator", "value", "effect"].map(|field| it[field].str());
        json!([texts, it["tolerationSeconds"]])
    };
    json!({
        "containers": Vec::from_iter(Container::all_in(spec).map(container)),
        "resources": resources(spec),
        "overhead": list(&spec["overhead"]),
        "tolerations": Vec::from_iter(spec["tolerations"].items().iter().map(toleration)),
        "nodeSelector": Value::map(spec["nodeSelector"].entries().iter().cloned()),
        "priorityClassName": spec["priorityClassName"].str(),
        "priority": spec["priority"].or(0),
        "preemptionPolicy": spec["preemptionPolicy"].or("PreemptLowerPriority"),
        "imagePullSecrets": spec["imagePullSecrets"].items(),
    })
}

/// How the analysis differs from the server, if it does.
fn disagreement(analysis: &Analysis, namespace: &str, decision: &Decision) -> Option<String> {
    let cluster = analysis.cluster();
    let workload =
        &cluster[cluster.workload(&ObjectId::of("Deployment", namespace, PodRound::WORKLOAD)).unwrap()];
    let has = |is_it: fn(&Need) -> bool| workload.dependencies.iter().any(|it| is_it(&it.need));
    // A dry run says nothing of what a kubelet waits for, or turns away.
    let verdict = match has(|need| matches!(need, Need::Mending(_) | Need::Outsider(_))) {
        true if has(|need| matches!(need, Need::Permission(_))) => Verdict::Deadlock,
        true => Verdict::Recovers,
        false => analysis.trials(&Selection::only(Scenario::ColdStart))[0].verdict(),
    };
    match (decision, verdict) {
        (Decision::Refused { .. }, Verdict::Deadlock) => None,
        (Decision::Refused { message, .. }, _) => Some(format!("{verdict:?}, but {message}")),
        (Decision::Admitted(spec), Verdict::Recovers) => {
            let [real, predicted] =
                [&yaml::parse(&spec.to_string()).unwrap(), workload.pod_spec()].map(additions);
            (real != predicted).then(|| format!("\n  server   {real}\n  analysis {predicted}"))
        }
        (Decision::Admitted(_), _) => {
            Some(format!("admitted, but {verdict:?} for {:?}", workload.dependencies))
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn random_pods_are_admitted_as_predicted() {
    let minor = setting("UNWEDGE_KUBE_MINOR", 34) as u16;
    let lab = Lab::start(&binaries(&format!("1.{minor}")), Options::default()).await.unwrap();
    let rounds = (setting("UNWEDGE_PODS", 300) as usize).div_ceil(PodRound::SIZE);
    let mut results = Vec::new();
    for seed in seeds_from(FIRST_SEED).take(rounds) {
        let round = PodRound::generate(seed, minor.into());
        for (pod, decision) in round.pods.iter().zip(round.run(&lab).await.unwrap()) {
            let manifest =
                String::from_iter(round.manifest(pod).iter().map(|object| format!("---\n{object}\n")));
            let disagreement =
                disagreement(&analyse(&manifest, minor), &pod.namespace, &decision).map(|how| {
                    let path = records().join(format!("{}.yaml", pod.namespace));
                    fs::write(&path, &manifest).unwrap();
                    format!("{}: {how}", path.display())
                });
            let outcome = match decision {
                Decision::Admitted(_) => "admitted".to_owned(),
                Decision::Refused { by, .. } => format!("refused by {by}"),
            };
            results.push((outcome, disagreement));
        }
    }
    tally(&results);
    let admitted = results.iter().filter(|(outcome, _)| outcome == "admitted").count();
    assert!(
        (results.len() / 5..results.len() * 4 / 5).contains(&admitted),
        "one answer is too rare to be tested"
    );
}

/// The fields that `docs/pod-fields.md` has a row for, by their type, each with its outcome.
fn documented_fields() -> BTreeMap<String, BTreeMap<String, String>> {
    let page = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/pod-fields.md")).unwrap();
    let table = |section: &str| {
        let rows = section
            .lines()
            .filter(|line| line.starts_with("| `"))
            .map(|line| Vec::from_iter(line.split('|')));
        let fields = rows.flat_map(|cells| {
            cells[1]
                .split('`')
                .skip(1)
                .step_by(2)
                .map(move |name| (name.to_owned(), cells[2].trim().to_owned()))
        });
        (section.lines().next().unwrap().to_owned(), fields.collect())
    };
    page.split("\n## ").skip(1).map(table).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn every_field_of_a_pod_has_a_row() {
    let minor = setting("UNWEDGE_KUBE_MINOR", 34);
    let lab = Lab::start(&binaries(&format!("1.{minor}")), Options::default()).await.unwrap();
    let request = kube::core::Request::new("/openapi/v3/api").get("v1", &Default::default()).unwrap();
    let schema: serde_json::Value = lab.client().request(request).await.unwrap();

    let (documented, mut faults) = (documented_fields(), Vec::new());
    let (mut pending, mut walked) = (vec!["PodSpec".to_owned()], BTreeSet::new());
    while let Some(name) = pending.pop() {
        if !walked.insert(name.clone()) {
            continue;
        }
        let fields =
            schema["components"]["schemas"][format!("io.k8s.api.core.v1.{name}")]["properties"].as_object();
        for (field, property) in fields.unwrap() {
            match documented.get(&name).and_then(|rows| rows.get(field)).map(String::as_str) {
                Some("modelled" | "unknown" | "harmless") => {}
                Some("below") => {
                    let one = property.get("items").unwrap_or(property);
                    let reference = one["allOf"][0].get("$ref").unwrap_or(&one["$ref"]).as_str().unwrap();
                    pending.push(reference.rsplit('.').next().unwrap().to_owned());
                }
                _ => faults.push(format!("{name}.{field}")),
            }
        }
    }
    assert_eq!(faults, [""; 0], "these fields have no row in docs/pod-fields.md");
    assert_eq!(walked, documented.into_keys().collect());
}
