//! What holds of all readers together.

use std::collections::BTreeSet;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{claims_of, tables};
use crate::Analysis;
use crate::check::Options;
use crate::cluster::{Input, Observed};
use crate::derive::reads::Reads;
use crate::fixture::{Fixture, gate};
use crate::model::{Document, Object, Origin, read_objects};
use crate::profile::Profiles;
use crate::scenario::Verdict;
use crate::value::{Path, Text, Value, yaml};

/// `input` with these objects, as a server would give them.
fn served(input: &Input, bodies: impl Iterator<Item = Value>, observed: Observed) -> Option<Input> {
    let document = |body: Value| Document {
        body: body.with_at(&Path::of("metadata.resourceVersion"), "1"),
        origin: Origin::Cluster,
        default_namespace: "default".into(),
    };
    let objects = read_objects(bodies.filter(|body| !body["kind"].is_null()).map(document).collect()).ok()?;
    Some(Input { objects, observed: Some(Arc::new(observed)), ..input.clone() })
}

fn examples() -> Vec<(String, Input)> {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    let read = |entry: walkdir::DirEntry| {
        let documents =
            yaml::documents(&std::fs::read_to_string(entry.path()).ok()?, yaml::Detail::Whole).ok()?;
        let input =
            served(&Input::default(), documents.into_iter().map(|(body, _)| body), Observed::default())?;
        Some((entry.path().display().to_string(), input))
    };
    walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter_map(read)
        .filter(|(_, it)| !it.objects.is_empty())
        .collect()
}

#[test]
fn cutting_an_input_down_to_what_is_read_leaves_its_claims_equal() {
    let rows = tables()
        .into_iter()
        .flat_map(|table| table.1)
        // A snapshot holds what an engine's rules have made of each pod, in their place.
        .filter(|row| !["policies", "mutations", "unmutated"].contains(&row.reader))
        .map(|row| (format!("{}, {}", row.reader, row.name), row.input));
    let (examples, mut faults) = (examples(), Vec::new());
    assert!(examples.len() > 40);
    for (name, input) in examples.into_iter().chain(rows) {
        let whole =
            served(&input, input.objects.iter().map(|it| it.body.clone()), Observed::default()).unwrap();
        let cluster = crate::derive::cluster(&whole);
        let reads = Reads::of(&cluster);
        let bodies = whole.objects.iter().map(|object: &Arc<Object>| reads.for_snapshot(object));
        let cut = served(&whole, bodies, Observed { waits: reads.waits(), ..Observed::default() }).unwrap();
        // A wait is kept without its path and its user, and only if it leads anywhere. What it takes has to be equal.
        let [before, after] =
            [&whole, &cut].map(|it| Vec::from_iter(claims_of(it).into_iter().filter(|it| it.0 != "waits")));
        if before != after {
            let [before, after] = [before, after].map(BTreeSet::from_iter);
            faults.push(format!("{name}: {:#?}", Vec::from_iter(before.symmetric_difference(&after))));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Words that the readers look for in their own code.
const OWN_WORDS: &str = "ccm csi cni cloud controller provisioner attacher registrar wait for nc curl wget kubectl pg psql \
                         mysql redis dockerize patch db kubernetes notready uninitialized tcp";

/// Every word in the names and the images of all profiles, and those of the readers themselves.
fn known_words() -> Vec<String> {
    let profiles = Profiles::built_in();
    let names = profiles.programs().flat_map(|profile| profile.matches.images.iter().chain([&profile.name]));
    let words = names.map(Text::as_str).chain([OWN_WORDS]).flat_map(|name| name.split(['/', '-', '.', ' ']));
    BTreeSet::from_iter(words.filter(|word| !word.is_empty()).map(str::to_owned)).into_iter().collect()
}

/// What an ordinary application can be called.
#[derive(Clone, Debug)]
struct Names {
    application: String,
    container: String,
    image: String,
    user: String,
}

/// A healthy cluster, in which a webhook covers the pods of an application that waits for its database.
fn healthy(names: &Names, platform: &str) -> Fixture {
    let Names { application, container, image, user } = names;
    let wait = format!("until pg_isready -h postgres.data -U {user} -d {user}; do sleep 1; done");
    let pod = format!(
        "initContainers: [{{name: {container}-init, image: 'example.com/{image}:1', command: [sh, -c, '{wait}']}}], \
         containers: [{{name: {container}, image: 'example.com/{image}:1'}}], \
         volumes: [{{name: data, persistentVolumeClaim: {{claimName: data}}}}]"
    );
    let own = format!("shop/{application}");
    let cluster = gate("CREATE", "pods").skipping("gate, kube-system").served("data/postgres");
    let cluster = cluster.with("storage.k8s.io/v1", "StorageClass", "disk", "provisioner: disk.csi.cloud.io");
    let cluster = cluster.with("v1", "PersistentVolumeClaim", "shop/data", "spec: {storageClassName: disk}");
    cluster.service(&own).workload("Deployment", &own, &pod).on(platform)
}

fn verdicts(fixture: &Fixture) -> Vec<Verdict> {
    let report = Analysis::new(&fixture.input())
        .check(&Options { without_advice: true, ..Options::default() })
        .unwrap();
    report.scenarios.iter().map(|scenario| scenario.verdict).collect()
}

fn plain_names() -> Names {
    Names { application: "web".into(), container: "web".into(), image: "web".into(), user: "web".into() }
}

fn known_name() -> impl Strategy<Value = String> {
    let forms = select(vec!["{}", "billing-{}", "{}-api"]);
    (select(known_words()), forms).prop_map(|(word, form)| form.replace("{}", &word))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn renaming_an_ordinary_application_changes_no_verdict(
        (application, container, image, user) in (known_name(), known_name(), known_name(), known_name()),
        platform in select(vec!["eks", "kubeadm", "k3s"]),
    ) {
        let names = Names { application, container, image, user };
        prop_assert_eq!(verdicts(&healthy(&names, platform)), verdicts(&healthy(&plain_names(), platform)));
    }
}

#[test]
fn nor_does_giving_all_of_it_one_known_word() {
    let expected = verdicts(&healthy(&plain_names(), "eks"));
    assert!(expected.iter().all(|verdict| *verdict == Verdict::Recovers));
    let changes_one = |word: &&String| {
        let [application, container, image, user] = [(); 4].map(|()| (*word).clone());
        verdicts(&healthy(&Names { application, container, image, user }, "eks")) != expected
    };
    assert_eq!(Vec::from_iter(known_words().iter().filter(changes_one)), [""; 0]);
}
