//! Compares the analysis with the real `kyverno` and `opa` on random workloads under random policies.
//! `docs/drill.md` has the long run.

mod control_plane;
#[path = "decisions/upstream.rs"]
mod upstream;

use std::collections::BTreeSet;
use std::fs;
use std::sync::Mutex;

use control_plane::{records, seeds_from, setting, side_by_side, tally};
use serde_json::Value;
use unwedge_core::Analysis;
use unwedge_core::admission::Request;
use unwedge_core::cluster::{Input, Settings};
use unwedge_core::model::{Document, Origin, Place, read_objects};
use unwedge_core::value::{Path, yaml};
use unwedge_lab::random::{Bundle, PolicyRound};
use unwedge_lab::{Engine, Fetcher, Judge, Ruling};

const OWN_POLICIES: [&str; 3] = [
    include_str!("decisions/kyverno-validations.yaml"),
    include_str!("decisions/kyverno-mutations.yaml"),
    include_str!("decisions/gatekeeper.yaml"),
];

/// How the analysis did on one request.
#[derive(PartialEq)]
enum Score {
    Right,
    Unknown,
    Wrong(String),
}

fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

fn analyse(manifest: &str) -> Analysis {
    let document = |(body, _)| Document {
        body,
        origin: Origin::File(Place { source: 0, document: 0..0, within: Path::default() }),
        default_namespace: "default".into(),
    };
    let documents = yaml::documents(manifest, yaml::Detail::Whole).unwrap().into_iter().map(document);
    let settings = Settings { is_declared_whole: true, ..Settings::default() };
    Analysis::new(&Input::new(read_objects(documents.collect()).unwrap(), settings))
}

/// The places at which two objects differ, each with both values.
fn differences(path: &str, real: &Value, predicted: &Value) -> Vec<String> {
    match (real, predicted) {
        _ if real == predicted => Vec::new(),
        (Value::Object(left), Value::Object(right)) => {
            let keys: BTreeSet<_> = left.keys().chain(right.keys()).collect();
            keys.into_iter()
                .flat_map(|key| differences(&format!("{path}/{key}"), &real[key], &predicted[key]))
                .collect()
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => (0..left.len())
            .flat_map(|at| differences(&format!("{path}/{at}"), &left[at], &right[at]))
            .collect(),
        _ => vec![format!("\n  {path} is {real}, and not {predicted}")],
    }
}

fn score(analysis: &Analysis, request: &Value, ruling: &Ruling) -> Score {
    let request = Request::from_review(&yaml::parse(&request.to_string()).unwrap()).unwrap();
    let explanation = analysis.explain_request(&request);
    let decision = serde_json::to_value(explanation.decision).unwrap();
    match (decision.as_str().unwrap(), ruling.denials.first()) {
        ("unknown", _) => Score::Unknown,
        ("denied", Some(_)) => Score::Right,
        ("denied", None) => Score::Wrong("denied, but the real programs allow it".into()),
        (_, Some(denial)) => Score::Wrong(format!("{decision}, but {denial:?}")),
        (_, None) => match differences("", &ruling.object, &explanation.admitted.to_json()).concat() {
            none if none.is_empty() => Score::Right,
            some => Score::Wrong(format!("allowed, but after the real mutations{some}")),
        },
    }
}

/// What the real programs did with each request of a round, and how the analysis did. A request on which they
/// cannot decide is left out, and the reason printed.
fn play(name: &str, round: &PolicyRound, [kyverno, gatekeeper]: &[Judge; 2]) -> Vec<(&'static str, Score)> {
    let (manifest, cluster) = (stream(&round.manifest), records().join(format!("{name}.yaml")));
    fs::write(&cluster, &manifest).unwrap();
    let (analysis, mut results, mut gaps) = (analyse(&manifest), Vec::new(), BTreeSet::new());
    for (at, (request, ruling)) in round.requests.iter().zip(round.run(kyverno, gatekeeper)).enumerate() {
        if !ruling.gaps.is_empty() {
            gaps.extend(ruling.gaps);
            continue;
        }
        let real = match ruling.denials.is_empty() {
            false => "denied",
            true if ruling.object != request["object"] => "mutated",
            true => "allowed as it is",
        };
        let mut score = score(&analysis, request, &ruling);
        if score != Score::Right {
            let review = records().join(format!("{name}-{at}.json"));
            fs::write(&review, serde_json::json!({"request": request}).to_string()).unwrap();
            let command =
                format!("unwedge explain --offline {} --request {}", cluster.display(), review.display());
            match &mut score {
                Score::Wrong(how) => *how = format!("{command}\n  {how}"),
                _ => println!("unknown: {command}"),
            }
        }
        results.push((real, score));
    }
    gaps.iter().for_each(|gap| println!("not judged: {}: {}: {}", cluster.display(), gap.what, gap.reason));
    results
}

/// Plays rounds until the real programs have decided as many requests as are asked for.
fn compare(source: &str, first_seed: u64, catalogue: &[Bundle]) {
    let fetcher = Fetcher::new(Fetcher::DEFAULT_CHANNEL).unwrap();
    let judges = [Engine::Kyverno, Engine::Gatekeeper]
        .map(|it| Judge::new(it, &fetcher.judge_of(it, &|_| ()).unwrap()));
    let wanted = setting("UNWEDGE_DECISIONS", 200) as usize;
    let (mut seeds, mut results, mut played) = (seeds_from(first_seed), Vec::new(), 0);
    while results.len() < wanted {
        assert!(played < 2 * wanted, "the real programs decide too few requests");
        let batch = Vec::from_iter(seeds.by_ref().take((wanted - results.len()).div_ceil(PolicyRound::SIZE)));
        played += batch.len() * PolicyRound::SIZE;
        let rounds = Mutex::new(Vec::new());
        side_by_side(&batch, |&seed| {
            let round = play(&format!("{source}-{seed}"), &PolicyRound::generate(seed, catalogue), &judges);
            rounds.lock().unwrap().push((seed, round));
            None
        });
        let mut rounds = rounds.into_inner().unwrap();
        rounds.sort_by_key(|(seed, _)| *seed);
        results.extend(rounds.into_iter().flat_map(|(_, round)| round));
    }
    results.truncate(wanted);

    let scored = |score: Score| results.iter().filter(|(_, it)| *it == score).count();
    let (right, unknown) = (scored(Score::Right), scored(Score::Unknown));
    let wrong = wanted - right - unknown;
    println!(
        "{source} policies, {} bundles: {right} right, {wrong} wrong, {unknown} unknown",
        catalogue.len()
    );
    let share = |outcome: &str| 100 * results.iter().filter(|(real, _)| *real == outcome).count() / wanted;
    let shares = [share("denied"), share("mutated")];
    let row = |(real, score): (&str, Score)| match score {
        Score::Wrong(how) => (real.to_owned(), Some(how)),
        _ => (real.to_owned(), None),
    };
    tally(&Vec::from_iter(results.into_iter().map(row)));
    assert!((20..=65).contains(&shares[0]) && shares[1] >= 10, "denied and mutated, of 100: {shares:?}");
    assert!(unknown <= wanted / 10, "the analysis decides too few requests");
}

#[test]
fn own_policies_decide_as_predicted() {
    let bundles = OWN_POLICIES.iter().flat_map(|text| serde_saphyr::from_multiple::<Bundle>(text).unwrap());
    compare("own", 0, &Vec::from_iter(bundles));
}

#[test]
#[ignore = "needs UNWEDGE_CLONES, a folder with clones of the two policy libraries"]
fn upstream_policies_decide_as_predicted() {
    let clones = std::env::var_os("UNWEDGE_CLONES").expect("UNWEDGE_CLONES is not set");
    compare("upstream", 500_000, &upstream::catalogue(clones.as_ref()));
}
