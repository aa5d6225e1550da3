//! Extras: what real control planes did, and upstream manifests, if a folder `shared` is beside the repository.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::fixture::*;

fn material(name: &str) -> PathBuf {
    repository().join("../shared").join(name)
}

fn entries(folder: PathBuf) -> Vec<PathBuf> {
    let all: Vec<PathBuf> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!all.is_empty(), "{} is empty", folder.display());
    all
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
#[cfg_attr(not(shared), ignore = "needs ../shared")]
fn each_case_gets_its_verdict_and_its_repair() {
    for case in [entries(material("cases")), entries(material("changes"))].concat() {
        let record = json(&fs::read_to_string(case.join("case.json")).unwrap());
        let (setup, observed) = (&record["setup"], &record["observed"]);
        let lose = match setup["scenario"].as_str() {
            Some("lost-object") => &setup["object"],
            Some("pod-loss") => &setup["workload"],
            _ => &Value::Null,
        };
        let flags = [
            ("scenario", &setup["scenario"]),
            ("kube-version", &setup["kube-version"]),
            ("namespace", &setup["namespace"]),
            ("platform", &"none".into()),
            ("lose", lose),
            ("from", &setup["from"].as_str().map(|name| case.join(name).display().to_string()).into()),
        ];
        let flags: String =
            flags.iter().filter_map(|(flag, value)| Some(format!(" --{flag} {}", value.as_str()?))).collect();
        let files: String = setup["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|file| format!(" {}", file.as_str().unwrap()))
            .collect();

        let found = &json(&run_in(&case, &format!("check{files}{flags} -o json"), "").stdout)["scenarios"][0];
        assert_eq!(found["verdict"], observed["verdict"], "{}", case.display());
        // A program registers at least what was staged for it.
        let is_staged = |name: &&Value| {
            setup["at-run-time"].is_null() || observed["webhooks_down"].as_array().unwrap().contains(name)
        };
        let down: Vec<Value> =
            found["webhooksDown"].as_array().unwrap().iter().filter(is_staged).cloned().collect();
        assert_eq!(Value::from(down), observed["webhooks_down"], "{}", case.display());

        if observed["verdict"] != "recovers" {
            let fixed = run_in(&case, &format!("fix{files}{flags} -o yaml"), "").stdout;
            assert_eq!(verdict(&flags, &fixed), "recovers", "{}", case.display());
            assert!(
                run(&format!("fix -{flags} -o yaml"), fixed.as_str()).stdout == fixed,
                "{}",
                case.display()
            );
        }
    }
}

#[test]
#[cfg_attr(not(shared), ignore = "needs ../shared")]
fn each_matching_decision_agrees() {
    let folder = material("matching");
    let answers =
        run_in(&folder, "explain cluster.yaml --request requests.jsonl --kube-version 1.34 -o json", "")
            .stdout;
    let recorded = fs::read_to_string(folder.join("requests.jsonl")).unwrap();
    assert_eq!(answers.lines().count(), recorded.lines().count());
    for (answer, recorded) in answers.lines().map(json).zip(recorded.lines().map(json)) {
        for webhook in answer["webhooks"].as_array().unwrap() {
            let expected = if recorded["called"].as_array().unwrap().contains(&webhook["name"]) {
                "called"
            } else {
                "skipped"
            };
            assert_eq!(webhook["outcome"], expected, "{} {webhook}", answer["request"]);
        }
    }
}

#[test]
#[cfg_attr(not(shared), ignore = "needs ../shared")]
fn each_form_is_read_or_refused_as_kubectl_does() {
    for (folder, status) in [("forms/read", 1), ("forms/refused", 2)] {
        for file in entries(material(folder)) {
            let name = file.file_name().unwrap().to_str().unwrap();
            let run = run_in(file.parent().unwrap(), &format!("check {name}"), "");
            assert!(run.status == status && (run.stdout + &run.stderr).contains(name), "{name}");
        }
    }
}

#[test]
#[cfg_attr(not(shared), ignore = "needs ../shared")]
fn upstream_manifests_load_and_common_ones_recover_on_every_platform() {
    let folder = material("corpus");
    for file in entries(folder.clone()).iter().filter(|file| file.extension().is_some_and(|it| it == "yaml"))
    {
        let name = file.file_name().unwrap().to_str().unwrap();
        assert_eq!(run_in(&folder, &format!("check {name} --fail-on never"), "").status, 0, "{name}");
        if ["cert-manager-", "ingress-nginx-", "metallb-"].iter().any(|prefix| name.starts_with(prefix)) {
            for platform in ["aks", "eks", "gke", "k3s", "kubeadm", "openshift"] {
                assert_eq!(
                    verdict(
                        &format!("--scenario cold-start --platform {platform}"),
                        &fs::read_to_string(file).unwrap()
                    ),
                    "recovers",
                    "{name}"
                );
            }
        }
    }
}

#[test]
#[cfg_attr(not(shared), ignore = "needs ../shared")]
fn each_pasted_error_gets_its_cause() {
    let cases: Vec<Value> = fs::read_to_string(material("errors.jsonl")).unwrap().lines().map(json).collect();
    assert!(!cases.is_empty());
    for case in cases {
        let found = json(&run("explain --error - -o json", case["text"].as_str().unwrap()).stdout);
        for field in ["webhook", "service", "cause"] {
            assert_eq!(found[field], case[field], "{case}");
        }
    }
}
