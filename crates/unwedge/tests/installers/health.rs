//! The kinds that Argo CD waits for, as the real program judges an object of each that has no status.

use std::fs;
use std::process::Command;

use serde_json::json;
use unwedge_core::model::resources;
use unwedge_core::profile::health;

use crate::control_plane::setting;
use crate::programs::argo_cd;

#[test]
fn argo_cd_waits_for_the_controller_of_each_kind_that_is_listed_so() {
    let (folder, argocd) = (tempfile::tempdir().unwrap(), argo_cd().argocd);
    let (settings, file) = (folder.path().join("settings.yaml"), folder.path().join("object.yaml"));
    let empty = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}});
    fs::write(&settings, empty.to_string()).unwrap();
    let is_awaited = |group: &str, kind: &str| {
        let (version, kind) = (format!("{}/v1", group.replace('*', "any")), kind.replace('*', "Any"));
        let object = json!({"apiVersion": version, "kind": kind, "metadata": {"name": "it"}, "spec": {}});
        fs::write(&file, object.to_string()).unwrap();
        let mut command = Command::new(&argocd);
        command.args(["admin", "settings", "resource-overrides", "health"]).arg(&file);
        let output = command.arg("--argocd-cm-path").arg(&settings).output().unwrap();
        let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        // A script that fails on the missing status stops a sync too.
        let passes = said.lines().any(|line| matches!(line.trim(), "STATUS: Healthy" | "STATUS:"));
        assert!(!said.contains("not configured"), "{group}/{kind}: {said}");
        !passes
    };

    let facts = health::facts();
    for (list, expected) in [(&facts.reconciled, true), (&facts.checked, false)] {
        // That command knows only the checks that are scripts.
        let scripted =
            list.iter().filter(|(group, _)| !resources::is_built_in_group(group) && *group != "extensions");
        let kinds = scripted.flat_map(|(group, kinds)| kinds.iter().map(move |kind| (group, kind)));
        let kinds = kinds.filter(|(_, kind)| *kind != "Workflow");
        let sample = kinds.step_by(setting("UNWEDGE_EVERY_NTH_KIND", 20) as usize);
        let wrong: Vec<_> = sample.filter(|(group, kind)| is_awaited(group, kind) != expected).collect();
        assert_eq!(wrong, Vec::new());
    }
}
