//! A snapshot holds all that the analysis reads, and nothing else.

use unwedge_core::check::Options;
use unwedge_core::model::{Document, Origin, read_objects};
use unwedge_core::value::{Path, yaml};

use unwedge_core::cluster::{ListFailure, Observed, PodState};
use unwedge_core::model::ObjectId;

use super::*;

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

/// The objects of `text`, as a server would give them; none if they are not all valid.
fn cluster(text: &str) -> Option<Input> {
    let bodies = yaml::documents(text, yaml::Detail::Whole).ok()?.into_iter().map(|(body, _)| body);
    let document = |body: Value| Document {
        body: body.with_at(&Path::of("metadata.resourceVersion"), "1"),
        origin: Origin::Cluster,
        default_namespace: "tools".into(),
    };
    let objects = read_objects(bodies.filter(|it| !it["kind"].is_null()).map(document).collect()).ok()?;
    Some(Input { objects, observed: Some(Arc::default()), ..Input::default() })
}

fn reloaded(original: &Input) -> Input {
    let mut again = input(documents(original));
    recognise(&mut again).unwrap();
    again
}

/// What each workload needs and runs, and all verdicts and findings.
fn conclusions(input: &Input) -> Vec<String> {
    let analysis = Analysis::new(input);
    let report = analysis.check(&Options { without_advice: true, ..Options::default() }).unwrap();
    let workloads = analysis.cluster().workloads().map(|(_, workload)| {
        let needs: Vec<_> = workload.dependencies.iter().map(|it| &it.need).collect();
        let registered =
            workload.programs.iter().flat_map(|it| &it.registers).map(|it| (&it.id, it.webhooks().len()));
        format!(
            "{} {needs:?} {:?} {:?}",
            workload.object.id,
            workload.provides,
            registered.collect::<Vec<_>>()
        )
    });
    let verdicts = report.scenarios.iter().map(|it| format!("{} {}", it.name, it.verdict));
    workloads.chain(verdicts).chain(report.findings.iter().map(|it| it.message.clone())).collect()
}

fn as_read_back(original: &Input) -> Observed {
    Observed { is_from_snapshot: true, ..original.observed.as_deref().unwrap().clone() }
}

#[test]
fn leads_to_the_conclusions_that_its_cluster_does() {
    let examples = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    let folders = ["outages", "incidents", "reports"].map(|folder| examples.join(folder));
    let mut compared = 0;
    for path in
        folders.iter().flat_map(|it| std::fs::read_dir(it).unwrap()).map(|entry| entry.unwrap().path())
    {
        let Some(original) = cluster(&std::fs::read_to_string(&path).unwrap_or_default()) else { continue };
        assert_eq!(conclusions(&reloaded(&original)), conclusions(&original), "{}", path.display());
        compared += 1;
    }
    assert!(compared > 20);
}

#[test]
fn holds_no_secret_wherever_it_is_put() {
    let mut original = cluster(include_str!("with-secrets.yaml")).unwrap();
    assert_eq!(conclusions(&reloaded(&original)), conclusions(&original));
    let unread = [("issuers".into(), ListFailure::Error("conversion failed: https://hush".into()))].into();
    let troubles = [(ObjectId::of("Deployment", "tools", "web"), "Unschedulable: hush".into())].into();
    original.observed = Some(Arc::new(Observed { unread, troubles, ..Observed::default() }));
    let written = documents(&original).iter().collect::<Value>().to_json().to_string();
    assert!(!written.contains("hush") && !written.contains("739154"), "{written}");
}

#[test]
fn what_was_observed_of_a_custom_kind_keeps_its_group() {
    let rollout = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web, namespace: shop}, \
                   spec: {template: {spec: {containers: [{name: web, image: web}]}}}}";
    let mut original = cluster(rollout).unwrap();
    let id = original.objects[0].id.clone();
    original.observed = Some(Arc::new(Observed {
        pods: [(id.clone(), PodState::Reported)].into(),
        troubles: [(id.clone(), "CrashLoopBackOff".into())].into(),
        unready: [("node-1".into(), [(id.clone(), 2)].into())].into(),
        placement: [("node-1".into(), [(id, 1)].into())].into(),
        unread: [("issuers.cert-manager.io".into(), ListFailure::Forbidden)].into(),
        ..Observed::default()
    }));
    let header = documents(&original).remove(0);
    assert_eq!(header["observed"]["pods"]["Rollout/shop/web"].str(), "reported");

    let mut again = input([header, original.objects[0].body.clone()]);
    recognise(&mut again).unwrap();
    assert_eq!(again.observed.as_deref(), Some(&as_read_back(&original)));
}

#[test]
fn a_kind_that_is_not_listed_keeps_only_its_name() {
    let original =
        cluster("{apiVersion: example.com/v1, kind: Database, metadata: {name: a}, spec: {name: hush}}");
    let fields: Vec<_> =
        documents(&original.unwrap())[1].entries().iter().map(|(key, _)| key.clone()).collect();
    assert_eq!(fields, ["apiVersion", "kind", "metadata"]);
}

#[test]
fn a_value_that_an_expression_reads_and_that_was_withheld_is_unknown() {
    let text = include_str!("with-secrets.yaml")
        .replace("has(it.readinessProbe.httpGet.path)", "it.workingDir.size() < 3");
    let original = cluster(&text).unwrap();
    let has_verdict =
        |input: &Input, verdict: &str| conclusions(input).contains(&format!("cold-start {verdict}"));
    assert!(has_verdict(&original, "deadlock") && has_verdict(&reloaded(&original), "unknown"));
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
    assert_eq!(again.observed.as_deref(), Some(&as_read_back(&original)));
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
