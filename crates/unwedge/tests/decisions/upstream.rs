//! The policies about pods that ship with kyverno/policies and open-policy-agent/gatekeeper-library.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use unwedge_lab::Engine;
use unwedge_lab::random::Bundle;
use walkdir::WalkDir;

/// Functions whose result differs from one run to the next.
const UNREPEATABLE: [&str; 4] = ["time_now", "time_since", "random(", "now("];

pub fn catalogue(clones: &Path) -> Vec<Bundle> {
    let mut bundles = kyverno(unpack(clones, "kyverno+policies", "b9c4317c").path());
    bundles.extend(gatekeeper(unpack(clones, "open-policy-agent+gatekeeper-library", "5c441fb6").path()));
    bundles
}

fn unpack(clones: &Path, name: &str, commit: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let archive = folder.path().join("archive.tar");
    let mut git = Command::new("git");
    git.arg("--git-dir").arg(clones.join(name).join("repo")).args(["archive", commit, "-o"]).arg(&archive);
    assert!(git.status().unwrap().success(), "{git:?} failed");
    assert!(Command::new("tar").arg("-xf").arg(&archive).current_dir(&folder).status().unwrap().success());
    folder
}

fn documents(file: &Path) -> Vec<Value> {
    serde_saphyr::from_multiple(&fs::read_to_string(file).unwrap_or_default()).unwrap_or_default()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn kyverno(root: &Path) -> Vec<Bundle> {
    // Tests and their fixtures are in hidden folders, and a policy's file is named after its folder.
    let is_visible =
        |it: &walkdir::DirEntry| it.depth() == 0 || !it.file_name().to_string_lossy().starts_with('.');
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_visible).flatten();
    let policies = entries
        .flat_map(|folder| documents(&folder.path().join(format!("{}.yaml", folder.file_name().display()))));
    policies.filter_map(enforced).filter(is_usable).map(|policy| vec![policy]).collect()
}

fn enforced(mut policy: Value) -> Option<Value> {
    match policy["kind"].as_str()? {
        "ValidatingPolicy" => policy["spec"]["validationActions"] = ["Deny"].into(),
        "MutatingPolicy" => {}
        "ClusterPolicy" => {
            for rule in policy["spec"]["rules"].as_array_mut()? {
                if let Some(validate) = rule.get_mut("validate") {
                    validate["failureAction"] = "Enforce".into();
                }
            }
        }
        _ => return None,
    }
    Some(policy)
}

fn is_usable(policy: &Value) -> bool {
    let spec = &policy["spec"];
    let is_about_pods =
        items(&spec["rules"]).iter().any(|rule| rule["match"].to_string().contains("\"Pod\""))
            || spec["matchConstraints"].to_string().contains("\"pods\"");
    let text = spec.to_string();
    // Those conditions are for the API server, and the kyverno program ignores them.
    is_about_pods
        && spec["webhookConfiguration"]["matchConditions"].is_null()
        && Engine::Kyverno.acts_on(policy)
        && Engine::Kyverno.is_self_contained(policy)
        && !UNREPEATABLE.iter().any(|function| text.contains(function))
}

/// Each template with each of its sample constraints.
fn gatekeeper(root: &Path) -> Vec<Bundle> {
    let mut bundles = Vec::new();
    let files = WalkDir::new(root.join("library")).sort_by_file_name().into_iter().flatten();
    for suite in files.filter(|file| file.file_name() == "suite.yaml") {
        for test in items(&documents(suite.path())[0]["tests"]) {
            let read = |field: &str| {
                documents(&suite.path().with_file_name(test[field].as_str().unwrap())).remove(0)
            };
            let (template, constraint) = (read("template"), read("constraint"));
            if constraint["spec"]["match"].to_string().contains("\"Pod\"")
                && Engine::Gatekeeper.is_self_contained(&template)
            {
                bundles.push(vec![template, constraint]);
            }
        }
    }
    bundles
}
