//! The answer of `install` in a repository: what people seed, and what the config says of the cluster.

use serde_json::json;

use crate::layers::*;
use crate::support::*;

fn needing_a_secret() -> Project {
    let project = Project::with_chart();
    project.write("web/all.yaml", NEEDS_SETTINGS.replace("configMapRef", "secretRef"));
    project.write("entry.yaml", layer("web", "wait: true"));
    project
}

#[test]
fn what_nothing_makes_is_listed_until_the_config_confirms_it() {
    let project = needing_a_secret();
    let run = install(&project, "entry.yaml", "unknown").exits(1);
    assert_eq!(run.json()["neededBeforeRebuild"], json!(["Secret/gate/settings"]));
    project.run("check entry.yaml").exits(0).says("needed before a rebuild: Secret/gate/settings");
    install(project.write("unwedge.yaml", "seeded: [Secret/gate/another]"), "entry.yaml", "unknown");
    install(project.write("unwedge.yaml", "seeded: [Secret/gate/settings]"), "entry.yaml", "recovers");
    project.write("unwedge.yaml", "seeded: [settings]").run("check entry.yaml").exits(2).says("seeded[0]");
}

#[test]
fn a_secret_that_something_stands_for_needs_no_seeding() {
    let sops = "apiVersion: v1\nkind: Secret\nmetadata: {name: settings, namespace: gate}\n\
                stringData: {key: 'ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]'}\nsops: {version: 3.9.0}\n";
    let external = "{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: settings, namespace: gate}}";
    for text in [sops, external] {
        let project = needing_a_secret();
        project.replace("entry.yaml", "path: ./web,", "path: ./web, decryption: {provider: sops},");
        install(project.write("web/secret.yaml", text), "entry.yaml", "recovers");
    }
}

#[test]
fn a_seed_does_not_hide_a_circle_behind_it() {
    let project = needing_a_secret();
    project.write("one/all.yaml", NEEDS_SETTINGS.replace("web", "one")).write("two/all.yaml", SETTINGS);
    let later =
        layer("one", "wait: true, dependsOn: [{name: web}]") + &layer("two", "dependsOn: [{name: one}]");
    project.write("entry.yaml", layer("web", "wait: true") + &later);
    install(&project, "entry.yaml", "deadlock").exits(1).says("Secret/gate/settings");
}

#[test]
fn in_a_whole_cluster_a_dependency_that_names_nothing_is_an_error() {
    let project = Project::with_chart();
    project.write("one/a.yaml", SETTINGS).write("entry.yaml", layer("one", "dependsOn: [{name: gone}]"));
    install(&project, "entry.yaml", "unknown");
    let run = install(project.write("unwedge.yaml", "whole: true"), "entry.yaml", "deadlock").exits(1);
    assert!(run.place(&project).1.contains("name: gone"));
    // What was not rendered may hold it.
    let far = layer("far", "").replace("GitRepository, name: flux-system", "Bucket, name: far");
    install(project.write("entry.yaml", project.read("entry.yaml") + &far), "entry.yaml", "unknown");
}

#[test]
fn a_circle_is_one_finding_at_its_depends_on() {
    let project = Project::with_chart();
    project.write("one/a.yaml", SETTINGS).write("two/a.yaml", NEEDS_SETTINGS);
    project.write(
        "entry.yaml",
        layer("one", "\n  dependsOn: [{name: two}]") + &layer("two", "\n  dependsOn: [{name: one}]"),
    );
    let run = project.check("entry.yaml").exits(1);
    assert_eq!(run.ids(), ["install-deadlock"]);
    assert!(run.place(&project).1.starts_with("dependsOn"));
}

#[test]
fn objects_that_wait_for_the_same_release_are_told_of_once() {
    let project = with_doors();
    let window = |text: &str| text.replace("Door", "Window").replace("doors", "windows");
    project.write("chart/crds/windows.yaml", window(DEFINITION)).write("entry.yaml", layer("base", ""));
    project
        .write("base/release.yaml", local_release(""))
        .write("base/door.yaml", DOOR.to_owned() + &window(DOOR));
    let run = project.run("check entry.yaml").exits(1).says("--> base/door.yaml").says("1 more like this");
    assert_eq!(run.stdout.matches("error[").count(), 1);
}

#[test]
fn a_pod_of_an_ambient_mesh_starts_before_the_mesh_is_installed() {
    let project = Project::with_chart();
    let agent = |name: &str, image: &str| {
        let own = NEEDS_SETTINGS
            .replace("Deployment", "DaemonSet")
            .replace("namespace: gate", "namespace: kube-system");
        own.replace("image: web, envFrom: [{configMapRef: {name: settings}}]", &format!("image: {image}"))
            .replace("web", name)
    };
    project.write("mesh/all.yaml", agent("ztunnel", "istio/ztunnel") + &agent("cni", "istio/install-cni"));
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: gate, labels: {istio.io/dataplane-mode: ambient}}}\n";
    project.write("web/all.yaml", [namespace, SETTINGS, NEEDS_SETTINGS].concat());
    project.write("entry.yaml", layer("web", "wait: true") + &layer("mesh", "dependsOn: [{name: web}]"));
    install(&project, "entry.yaml", "recovers");
    project.run("explain entry.yaml --down DaemonSet/kube-system/ztunnel").says("gate/web");
}

#[test]
fn in_a_repository_an_uninstall_is_tried_only_when_it_is_named() {
    let project = Project::with_chart();
    project.write("entry.yaml", local_release("values: {skipNamespaces: [gate]}"));
    assert_eq!(project.check("entry.yaml").verdict("uninstall"), "not tried");
    assert_eq!(project.check("entry.yaml --scenario uninstall").verdict("uninstall"), "recovers");
}

#[test]
fn explain_takes_down_a_release_a_stage_or_an_application() {
    let project = Project::with_chart();
    project.write("apps/gate.yaml", local_release("")).write("web/all.yaml", addon("web", "web"));
    project.write("entry.yaml", layer("apps", "") + &app("web"));
    for (down, named, other) in [
        ("HelmRelease/gate/gate", "gate.example.com", "web.example.com"),
        ("Kustomization/gate/apps", "gate.example.com", "web.example.com"),
        ("Application/argocd/web", "web.example.com", "gate.example.com"),
    ] {
        project.run(&format!("explain entry.yaml --down {down}")).says(named).never_says(other);
    }
}

#[test]
fn a_whole_cluster_needs_a_definition_for_each_kind() {
    let project = Project::with_chart();
    project.write("one/a.yaml", DOOR).write("entry.yaml", layer("one", ""));
    let run = install(project.write("unwedge.yaml", "whole: true"), "entry.yaml", "unknown");
    assert_eq!(run.json()["neededBeforeRebuild"], json!(["CustomResourceDefinition/doors.example.com"]));
    let role = "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: operator}, \
                rules: [{apiGroups: [example.com], resources: [doors], verbs: [get]}]}\n";
    install(project.write("one/b.yaml", role), "entry.yaml", "recovers");
    project
        .write("one/b.yaml", "")
        .write("unwedge.yaml", "{whole: true, seeded: [CustomResourceDefinition/doors.example.com]}");
    install(&project, "entry.yaml", "recovers");
}
