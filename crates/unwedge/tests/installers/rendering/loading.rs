//! What depends on other objects of the input, and so is not for one Application in the lab to judge.

use serde_json::{Value, json};
use unwedge_core::value::yaml::Detail;
use unwedge_manifest::{GitOps, Loader, Manifests};

use super::repository::write_files;

fn application(namespace: &str, path: &str) -> Value {
    let spec = json!({
        "destination": {"server": "https://kubernetes.default.svc", "namespace": "argocd"},
        "source": {"repoURL": "https://git.example.com/team/fleet.git", "path": path},
    });
    let metadata = json!({"name": path, "namespace": namespace});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec})
}

fn config_map(name: &str, data: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "argocd"});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
}

/// Loads `entries` in a checkout that has `files`.
fn load(entries: &[Value], files: &Value) -> Manifests {
    let root = tempfile::tempdir().unwrap();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": entries});
    write_files(root.path(), &json!({".git/config": "", "entry.yaml": list}));
    write_files(root.path(), files);
    let mut loader = Loader::new("default", Detail::Whole);
    loader.rendering.gitops = Some(GitOps::default());
    loader.add_path(&root.path().join("entry.yaml"));
    let manifests = loader.finish();
    assert_eq!(manifests.problems, []);
    manifests
}

#[test]
fn settings_that_an_application_brings_hold_for_all() {
    let settings = config_map("argocd-cm", json!({"application.resourceTrackingMethod": "label"}));
    let files = json!({"argocd/settings.yaml": settings, "shop/a.yaml": {"object": "a"}});
    let manifests = load(&[application("team", "shop"), application("argocd", "argocd")], &files);
    let maps = manifests.documents.iter().filter(|it| it.body["kind"].str() == "ConfigMap");
    let mut labels: Vec<&str> =
        maps.map(|it| it.body["metadata"]["labels"]["app.kubernetes.io/instance"].str()).collect();
    labels.sort_unstable();
    assert_eq!(labels, ["argocd", "team_shop"]);
    assert!(manifests.coverage.unread.is_empty());
}

#[test]
fn a_plugin_that_takes_a_folder_by_its_files_is_reported() {
    let cases = [
        (json!({"fileName": "./*.yaml"}), 1),
        (json!({"find": {"glob": "**/a.yaml"}}), 1),
        (json!({"fileName": "helmfile.yaml"}), 0),
    ];
    for (rule, reported) in cases {
        let spec = json!({"discover": rule, "generate": {"command": ["./render.sh"]}});
        let plugin = json!({"kind": "ConfigManagementPlugin", "metadata": {"name": "own"}, "spec": spec});
        let plugins = config_map("plugins", json!({"plugin.yaml": plugin.to_string()}));
        let manifests =
            load(&[application("argocd", "shop"), plugins], &json!({"shop/a.yaml": {"object": "a"}}));
        assert_eq!(manifests.coverage.unread.len(), reported, "{rule}");
        assert_eq!(manifests.coverage.extent.applications.in_part, reported, "{rule}");
    }
}
