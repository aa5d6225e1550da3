//! A field that bears on order, and is not followed, is named.

use crate::layers::*;
use crate::support::*;

#[test]
fn what_is_set_and_not_followed_leaves_the_install_unknown() {
    let synced = |more: &str| application(&format!("source: {{{GIT}, path: one}}, {more}"));
    let set = |more: &str| {
        format!(
            "{{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {{name: all, namespace: argocd}}, spec: {{\
             generators: [{{list: {{elements: [{{}}]}}}}], template: {{metadata: {{name: one}}, \
             spec: {{destination: {{name: in-cluster, namespace: gate}}, source: {{{GIT}, path: one}}}}}}, {more}}}}}"
        )
    };
    let project_without_config_maps = "---\n{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: team, namespace: argocd}, \
        spec: {destinations: [{namespace: '*'}], namespaceResourceBlacklist: [{group: '', kind: ConfigMap}]}}";
    let project = Project::with_chart();
    project.write("one/all.yaml", SETTINGS);
    for entry in
        [layer("one", "interval: 1m"), synced("syncPolicy: {syncOptions: [Validate=false]}"), set("")]
    {
        install(project.write("entry.yaml", entry), "entry.yaml", "recovers");
    }
    for (entry, field) in [
        (layer("one", "suspend: true"), "suspend"),
        (layer("one", "serviceAccountName: tenant"), "serviceAccountName"),
        (layer("one", "ofALaterVersion: true"), "ofALaterVersion"),
        (local_release("values: {failurePolicy: Ignore}, test: {enable: true}"), "test.enable"),
        (synced("syncPolicy: {syncOptions: [Unheard=true]}"), "Unheard=true"),
        (synced("project: team") + project_without_config_maps, "namespaceResourceBlacklist"),
        (set("strategy: {type: RollingSync}"), "RollingSync"),
    ] {
        install(project.write("entry.yaml", entry), "entry.yaml", "unknown").exits(1).says(field);
    }
}

#[test]
fn the_same_holds_for_a_bundle() {
    let project = Project::with_chart();
    project.write("one/all.yaml", SETTINGS);
    install(project.write("one/fleet.yaml", "defaultNamespace: gate"), "one", "recovers");
    for field in ["dependsOn: [{name: other}]", "paused: true", "serviceAccount: tenant"] {
        install(project.write("one/fleet.yaml", field), "one", "unknown")
            .says(field.split(':').next().unwrap());
    }
}

#[test]
fn a_project_forbids_a_namespace_only_if_it_is_still_to_be_made() {
    let team = "---\n{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: team, namespace: argocd}, \
                spec: {destinations: [{namespace: '*'}]}}\n";
    let options = "project: team, syncPolicy: {syncOptions: [CreateNamespace=true]}";
    let entry = application(&format!("source: {{{GIT}, path: one}}, {options}")) + team;
    let project = Project::with_chart();
    project.write("one/all.yaml", SETTINGS);
    project.write("two/all.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: gate}}");
    install(project.write("entry.yaml", &entry), "entry.yaml", "unknown").says("clusterResourceWhitelist");
    install(project.write("entry.yaml", entry + &app("two")), "entry.yaml", "recovers");
}
