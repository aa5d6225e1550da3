//! Compares the analysis with a real API server's own admission plugins on random pods. `docs/drill.md` has the long run.

mod control_plane;

use std::fs;

use control_plane::{binaries, records, seeds_from, setting, tally};
use serde_json::json;
use unwedge_core::Analysis;
use unwedge_core::cluster::{Input, Settings};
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
    let verdict = analysis.trials(&Selection::only(Scenario::ColdStart))[0].verdict();
    let cluster = analysis.cluster();
    let workload =
        &cluster[cluster.workload(&ObjectId::of("Deployment", namespace, PodRound::WORKLOAD)).unwrap()];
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
