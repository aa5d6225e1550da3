//! Charts and artifacts from repositories and registries on this machine, and the cache.

use serde_json::json;

use crate::support::*;

/// Puts an archive into the registry that `served` is, as `name` with this tag.
pub fn push(project: &Project, name: &str, tag: &str, archive: &str, kinds: [&str; 2]) -> String {
    let store = |part: &str, bytes: &[u8], key: &str| {
        let file = project.path(&format!("served/v2/{name}/{part}/{key}"));
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, bytes).unwrap();
    };
    let blob = |kind: &str, bytes: &[u8]| {
        store("blobs", bytes, &digest(bytes));
        json!({"mediaType": format!("application/vnd.cncf.{kind}"), "digest": digest(bytes), "size": bytes.len()})
    };
    let config =
        blob(kinds[0], json!({"apiVersion": "v2", "name": name, "version": tag}).to_string().as_bytes());
    let layer = blob(kinds[1], &std::fs::read(project.path(archive)).unwrap());
    let manifest = json!({"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json", "config": config, "layers": [layer]}).to_string();
    store("manifests", manifest.as_bytes(), tag);
    store("manifests", manifest.as_bytes(), &digest(manifest.as_bytes()));
    store("tags", json!({"name": name, "tags": [tag]}).to_string().as_bytes(), "list");
    format!("served/v2/{name}/blobs/{}", layer["digest"].as_str().unwrap())
}

pub fn oci_repository(server: &Server, name: &str, reference: &str) -> String {
    format!(
        "---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\nmetadata: {{name: flux-system, namespace: gate}}\n\
         spec: {{url: '{}/{name}', ref: {{{reference}}}}}\n",
        server.address.replace("http:", "oci:")
    )
}

#[test]
fn a_chart_is_fetched_once_and_then_serves_offline() {
    let project = Project::with_chart();
    let server = serve(project.path("served"));
    Run::of(project.command("helm").args(["package", "chart", "-d", "served"])).exits(0);
    Run::of(project.command("helm").args(["repo", "index", "served"])).exits(0);
    push(
        &project,
        "gate",
        "0.1.0",
        "served/gate-0.1.0.tgz",
        ["helm.config.v1+json", "helm.chart.content.v1.tar+gzip"],
    );
    let address = &server.address;
    project
        .write(
            "http.yaml",
            application(&format!("source: {{repoURL: '{address}', chart: gate, targetRevision: 0.1.0}}")),
        )
        .write(
            "oci.yaml",
            release("chartRef: {kind: OCIRepository, name: flux-system}")
                + &oci_repository(&server, "gate", "tag: 0.1.0"),
        );
    let asked = || server.asked.lock().unwrap().len();
    for file in ["http.yaml", "oci.yaml"] {
        let before = asked();
        assert_eq!(project.cold_start(file), "deadlock");
        let after = asked();
        assert_eq!(
            [project.cold_start(file), project.cold_start(&format!("{file} --offline"))],
            ["deadlock"; 2]
        );
        assert!(before < after && asked() == after, "{file}");
    }
    let dependency = format!("{{name: gate, version: 0.1.0, repository: '{address}'}}");
    project.write(
        "umbrella/Chart.yaml",
        format!("{{apiVersion: v2, name: umbrella, version: 1.0.0, dependencies: [{dependency}]}}"),
    );
    assert_eq!(project.cold_start("umbrella -n gate --offline"), "deadlock");

    project.replace("http.yaml", "0.1.0", "0.1.0, helm: {valueFiles: [values-safe.yaml]}");
    assert_eq!(project.cold_start("http.yaml --offline"), "recovers");
    for archive in std::fs::read_dir(project.path(".home/.cache/unwedge/charts")).unwrap() {
        std::fs::write(archive.unwrap().path(), "spoilt").unwrap();
    }
    assert_eq!(project.check("oci.yaml --offline").exits(1).ids(), ["not-rendered"]);
    project.write(
        "unwedge.yaml",
        format!("charts: {{'{}/gate@0.1.0': chart, gate@2.0.0: absent}}", address.replace("http:", "oci:")),
    );
    assert_eq!(project.cold_start("oci.yaml --offline"), "deadlock");
}

#[test]
fn an_artifact_of_manifests_is_fetched_and_held_to_its_digest() {
    let project = Project::with_chart();
    let server = serve(project.path("served"));
    project.write("app/gate.yaml", addon("gate", "other")).write("served/token", r#"{"token": "anyone"}"#);
    Run::of(std::process::Command::new("tar").current_dir(project.path("")).args(["-czf", "app.tgz", "app"]))
        .exits(0);
    let blob = push(&project, "app", "1.2.0", "app.tgz", ["flux.config.v1+json", "flux.content.v1.tar+gzip"]);
    std::fs::remove_dir_all(project.path("app")).unwrap();
    let entry = kustomization("path: ./app").replace("GitRepository", "OCIRepository");
    project.write("a.yaml", entry + &oci_repository(&server, "app", "semver: 1.x"));
    assert_eq!(project.check("a.yaml --offline").exits(1).ids(), ["not-rendered"]);
    assert_eq!([project.cold_start("a.yaml"), project.cold_start("a.yaml --offline")], ["deadlock"; 2]);

    // What was unpacked is held to the archive, and that to its digest.
    let shelf = std::fs::read_dir(project.path(".home/.cache/unwedge/artifacts")).unwrap();
    let folder = shelf.map(|entry| entry.unwrap().path()).find(|path| path.is_dir()).unwrap();
    std::fs::write(folder.join("app/gate.yaml"), addon("gate", "gate")).unwrap();
    assert_eq!(project.cold_start("a.yaml --offline"), "deadlock");
    std::fs::write(folder.join("app/more.yaml"), addon("gate", "gate")).unwrap();
    assert_eq!(project.cold_start("a.yaml --offline"), "deadlock");
    std::fs::write(folder.with_extension("tgz"), "").unwrap();
    assert_eq!(project.check("a.yaml --offline").exits(1).ids(), ["not-rendered"]);

    project.write(&blob, "spoilt").run("check a.yaml").exits(1).says("does not match its digest");
}

#[test]
fn a_changed_template_or_value_is_rendered_again() {
    let project = Project::with_chart();
    project.write("entry.yaml", kustomization("path: ./apps")).write("apps/a.yaml", local_release(""));
    assert_eq!(project.cold_start("entry.yaml"), "deadlock");
    project.write("apps/a.yaml", local_release("values: {failurePolicy: Ignore}"));
    assert_eq!(project.cold_start("entry.yaml"), "recovers");
    project.replace("chart/templates/webhook.yaml", "{{ .Values.failurePolicy }}", "Fail");
    assert_eq!(project.cold_start("entry.yaml"), "deadlock");
}

#[test]
fn a_damaged_rendering_is_made_again() {
    let project = Project::with_chart();
    project.write("entry.yaml", kustomization("path: ./apps")).write("apps/a.yaml", local_release(""));
    assert_eq!(project.cold_start("entry.yaml"), "deadlock");
    let shelf = std::fs::read_dir(project.path(".home/.cache/unwedge/rendered")).unwrap();
    let files: Vec<_> = shelf.map(|entry| entry.unwrap().path()).collect();
    let entries: Vec<String> = files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    assert_eq!(files.len(), 2);
    for (at, (file, whole)) in files.iter().zip(&entries).enumerate() {
        let without_last_document = &whole[..whole.rfind("---").unwrap_or(whole.len() / 2)];
        let changed = whole.replace("Fail", "Ignore").replace("HelmRelease", "Other");
        for damaged in ["", without_last_document, &changed, &entries[1 - at]] {
            std::fs::write(file, damaged).unwrap();
            assert_eq!(project.cold_start("entry.yaml"), "deadlock", "{damaged}");
            assert_eq!(std::fs::read_to_string(file).unwrap(), *whole);
        }
    }
}
