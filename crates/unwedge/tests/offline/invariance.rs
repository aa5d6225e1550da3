//! What Kubernetes gives no meaning must change no verdict. Each example of an outage is tried, and any recorded one.

use std::path::PathBuf;

use unwedge_core::Analysis;
use unwedge_core::check::Options;
use unwedge_core::cluster::{Input, Settings};
use unwedge_core::model::{Document, PodTemplate, Spec, read_objects};
use unwedge_core::scenario::{Scenario, Selection, Verdict};
use unwedge_core::value::{Path, Value, yaml};

use crate::fixture::*;

/// Stands first or last in a pod, and must be taken for its program in neither place.
const SIDECAR: &str =
    "{name: logs, image: 'example.com/logs:1', envFrom: [{configMapRef: {name: logs, optional: true}}]}";

fn inputs() -> Vec<(PathBuf, Vec<Document>)> {
    let folders = [repository().join("examples"), repository().join("../shared/inputs/outages")];
    let files = folders.iter().flat_map(|folder| walkdir::WalkDir::new(folder).max_depth(2)).flatten();
    let load = |file: PathBuf| {
        let mut loader = unwedge_manifest::Loader::new("default", yaml::Detail::Whole);
        loader.add_text("input", std::fs::read_to_string(&file).ok()?);
        let manifests = loader.finish();
        manifests.objects().ok().filter(|it| it.len() > 1).map(|_| (file, manifests.documents))
    };
    let all: Vec<_> = files.filter_map(|entry| load(entry.into_path())).collect();
    assert!(all.len() > 20);
    all
}

fn verdicts(documents: Vec<Document>) -> Vec<Verdict> {
    let settings = Settings::default().on_platform(Some("none")).unwrap();
    let selection = Selection { named: vec![Scenario::ColdStart, Scenario::PodLoss], lose: None };
    let options = Options { selection, without_advice: true, ..Options::default() };
    let report =
        Analysis::new(&Input::new(read_objects(documents).unwrap(), settings)).check(&options).unwrap();
    report.scenarios.iter().map(|scenario| scenario.verdict).collect()
}

fn edited(documents: &[Document], edit: impl Fn(&Document) -> Value) -> Vec<Document> {
    documents.iter().map(|document| Document { body: edit(document), ..document.clone() }).collect()
}

fn with_containers(documents: &[Document], edit: impl Fn(&mut Vec<Value>)) -> Vec<Document> {
    edited(documents, |document| {
        let object = &read_objects(vec![document.clone()]).unwrap()[0];
        let path = PodTemplate::path_in(&object.id.kind).keys("spec.containers");
        let mut containers = document.body.at(&path).items().to_vec();
        edit(&mut containers);
        match object.spec {
            Spec::Workload(_) => document.body.with_at(&path, Value::from_iter(containers)),
            _ => document.body.clone(),
        }
    })
}

#[test]
fn the_order_of_containers_changes_no_verdict() {
    let sidecar = yaml::parse(SIDECAR).unwrap();
    for (file, documents) in inputs() {
        let reversed = with_containers(&documents, |containers| containers.reverse());
        assert_eq!(verdicts(reversed), verdicts(documents.clone()), "{}", file.display());
        let first = with_containers(&documents, |containers| containers.insert(0, sidecar.clone()));
        let last = with_containers(&documents, |containers| containers.push(sidecar.clone()));
        assert_eq!(verdicts(first), verdicts(last), "{}", file.display());
    }
}

/// A server's copy of a webhook configuration shows what programs made of it, so those stay as they are.
#[test]
fn a_servers_metadata_improves_no_verdict() {
    for (file, documents) in inputs() {
        let dump = edited(&documents, |Document { body, .. }| match body["kind"].str() {
            kind if kind.ends_with("WebhookConfiguration") => body.clone(),
            _ => body
                .with_at(&Path::of("metadata.resourceVersion"), "7")
                .with_at(&Path::of("metadata.uid"), "a"),
        });
        for (dumped, written) in verdicts(dump).into_iter().zip(verdicts(documents)) {
            assert!(dumped >= written, "{}: {written} became {dumped}", file.display());
        }
    }
}
