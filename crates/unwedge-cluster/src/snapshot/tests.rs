//! A snapshot holds all that the analysis reads, and nothing else.

use super::*;
use unwedge_core::model::{Document, Origin, read_objects};
use unwedge_core::value::yaml;

const CLUSTER: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: admission, annotations: {note: hush}}
spec:
  template:
    spec:
      containers:
        - image: example.com/vpa-admission-controller:1.2.0
          args: [--register-webhook, --token=hush, --ignored-vpa-object-namespaces, $(SKIPPED), --password, hush]
          env: [{name: NAMESPACE, value: tools}, {name: SKIPPED, value: kube-system}, {name: TOKEN, value: hush}]
          livenessProbe: {httpGet: {httpHeaders: [{name: Authorization, value: hush}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: outside, labels: {url: public}}
webhooks: [{name: a.example.com, clientConfig: {url: 'https://hush@example.com/hush'}}]";

fn input(bodies: impl IntoIterator<Item = Value>) -> Input {
    let documents = bodies.into_iter().map(|body| Document {
        body,
        origin: Origin::Cluster,
        default_namespace: "tools".into(),
    });
    Input { objects: read_objects(documents.collect()).unwrap(), ..Input::default() }
}

#[test]
fn keeps_all_that_pods_depend_on() {
    let needs = |input: &Input| {
        let analysis = Analysis::new(input);
        let all = analysis.cluster().workloads().flat_map(|(_, it)| &it.dependencies);
        all.map(|dependency| format!("{:?}", dependency.need)).collect::<Vec<_>>()
    };
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/outages")).unwrap();
    let mut compared = 0;
    for path in files.map(|entry| entry.unwrap().path()) {
        let text = std::fs::read_to_string(&path).unwrap();
        let original = input(
            yaml::documents(&text, yaml::Detail::Whole)
                .unwrap()
                .into_iter()
                .map(|(body, _)| body)
                .filter(|it| !it.is_null()),
        );
        assert_eq!(needs(&input(documents(&original).split_off(1))), needs(&original), "{}", path.display());
        compared += needs(&original).len();
    }
    assert!(compared > 20);
}

#[test]
fn keeps_only_the_values_that_a_profile_reads() {
    let mut original =
        input(yaml::documents(CLUSTER, yaml::Detail::Whole).unwrap().into_iter().map(|(body, _)| body));
    original.observed = Some(Arc::new(Observed { controllers_lead: true, ..Observed::default() }));
    let written = documents(&original);
    assert!(!written.iter().collect::<Value>().to_json().to_string().contains("hush"));

    assert_eq!(written[2]["metadata"]["labels"]["url"].str(), "public");
    assert_eq!(written[2]["webhooks"].items()[0]["clientConfig"]["url"].str(), "https://example.com");

    let mut again = input(written);
    recognise(&mut again).unwrap();
    assert_eq!(again.observed, original.observed);
    let registered = |input: &Input| {
        let analysis = Analysis::new(input);
        let cluster = analysis.cluster();
        cluster.workloads().next().unwrap().1.programs[0]
            .registers
            .iter()
            .map(|object| object.body.clone())
            .collect::<Vec<_>>()
    };
    assert!(!registered(&original).is_empty());
    assert_eq!(registered(&again), registered(&original));
}
