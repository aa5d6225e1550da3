//! Whether an empty cluster converges: the order within applications, and across them.

use crate::layers::*;
use crate::support::*;

#[test]
fn a_flux_stage_fails_whole_on_a_kind_that_it_brings_itself() {
    let project = with_doors();
    project
        .write("base/release.yaml", local_release(""))
        .write("base/door.yaml", DOOR)
        .write("entry.yaml", layer("base", ""));
    install(&project, "entry.yaml", "deadlock")
        .says("a whole stage or none of it")
        .says("Kustomization gate/base");
    let terraform = |chart: &str| format!("resource \"helm_release\" \"a\" {{\n  chart = \"{chart}\"\n}}");
    install(
        project.write(".git/config", "").write("main.tf", terraform("another")),
        "entry.yaml",
        "deadlock",
    );
    install(project.write("main.tf", terraform("gate")), "entry.yaml", "unknown").says("a bootstrap stores");

    std::fs::remove_file(project.path("base/door.yaml")).unwrap();
    project.write("doors/door.yaml", DOOR).write("entry.yaml", layer("base", "") + &layer("doors", ""));
    install(&project, "entry.yaml", "recovers");
}

#[test]
fn depends_on_waits_only_for_what_is_checked() {
    let project = Project::with_chart();
    project.write("web/all.yaml", NEEDS_SETTINGS).write("later/all.yaml", SETTINGS);
    let later = layer("later", "dependsOn: [{name: web}]");
    for (more, expected) in [
        ("", "recovers"),
        ("wait: true", "deadlock"),
        ("healthChecks: [{apiVersion: apps/v1, kind: Deployment, name: web, namespace: gate}]", "deadlock"),
        ("dependsOn: [{name: later}]", "deadlock"),
    ] {
        project.write("entry.yaml", layer("web", more) + &later);
        let run = install(&project, "entry.yaml", expected);
        assert_eq!(run.stdout.contains("wait for each other"), expected == "deadlock", "{}", run.stdout);
    }
}

#[test]
fn a_second_apply_is_promised_only_where_there_is_one() {
    let project = with_doors();
    project.write("chart/templates/door.yaml", DOOR);
    for (more, expected, words) in [
        ("", "needs-retry", "does not try again"),
        ("install: {strategy: {name: RetryOnFailure}}", "needs-retry", "a second apply succeeds"),
        ("install: {remediation: {retries: 3}}", "deadlock", "is uninstalled before the next"),
    ] {
        install(project.write("a.yaml", local_release(more)), "a.yaml", expected).says(words);
    }
    install(&project, "chart -n gate", "needs-retry").says("with Helm 3 its verdict is recovers");
}

#[test]
fn one_release_races_another_unless_it_depends_on_it() {
    let project = with_doors();
    project
        .write("doors/Chart.yaml", "{apiVersion: v2, name: doors, version: 1.0.0}")
        .write("doors/templates/a.yaml", DOOR);
    for (more, expected) in [("", "needs-retry"), ("dependsOn: [{name: gate}]", "recovers")] {
        let doors = local_release(more)
            .replace("chart: chart", "chart: doors")
            .replace("name: gate,", "name: doors,");
        install(project.write("a.yaml", format!("{doors}---\n{}", local_release(""))), "a.yaml", expected);
    }
}

#[test]
fn helm_waits_before_its_last_hooks() {
    let project = Project::with_chart();
    project.write(
        "chart/templates/webhook.yaml",
        NEEDS_SETTINGS.to_owned() + &annotated(SETTINGS, "helm.sh/hook", "post-install"),
    );
    install(&project, "chart -n gate", "recovers");
    install(&project, "chart -n gate --wait", "deadlock");
    install(project.write("a.yaml", local_release("")), "a.yaml", "deadlock");
    install(project.write("a.yaml", local_release("install: {disableWait: true}")), "a.yaml", "recovers");
}

#[test]
fn a_wave_waits_for_an_application_only_with_a_health_check() {
    let project = Project::bare();
    project.write("web/a.yaml", NEEDS_SETTINGS).write("later/a.yaml", SETTINGS);
    project.write("apps/a.yaml", app("web") + &annotated(&app("later"), "argocd.argoproj.io/sync-wave", "1"));
    install(project.write("root.yaml", app("apps")), "root.yaml", "recovers");
    let settings = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, \
                    data: {resource.customizations.health.argoproj.io_Application: a}}\n";
    install(project.write("root.yaml", app("apps") + settings), "root.yaml", "deadlock")
        .says("Application argocd/web");
}

#[test]
fn a_namespace_is_there_in_time() {
    let project = Project::with_chart();
    let namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: gate}}\n";
    project.write("one.yaml", annotated(SETTINGS, "argocd.argoproj.io/hook", "PreSync") + namespace);
    install(&project, "one.yaml --installer argocd", "recovers");
    project
        .write("apps/a.yaml", namespace)
        .write("entry.yaml", layer("apps", ""))
        .check("entry.yaml --fail-on warning")
        .exits(0);
}

#[test]
fn a_dependency_that_the_input_lacks_leaves_only_the_install_unknown() {
    let project = Project::with_tools();
    project.write("one/a.yaml", SETTINGS).write("two/a.yaml", SETTINGS.replace("settings", "more"));
    let entry = |more: &str| layer("one", more) + &layer("two", "dependsOn: [{name: one}]");
    install(project.write("entry.yaml", entry("")), "entry.yaml", "recovers");
    project.write("entry.yaml", entry("dependsOn: [{name: two, namespace: other}, {name: gone}]"));
    install(&project, "entry.yaml", "unknown").says("Kustomization other/two").says("waits for ever");
    assert_eq!(project.check("entry.yaml").ids(), ["unknown", "unknown"]);
    project.check("entry.yaml --scenario cold-start,pod-loss").exits(0);
    project.write("entry.yaml", layer("one", "").replace("name: one", "name: n"));
    project.check("entry.yaml").exits(2).says("metadata.name").says("quote it");
}

#[test]
fn helm_cannot_install_a_kind_with_the_template_that_defines_it() {
    let project = Project::with_tools();
    project.write("doors/Chart.yaml", "{apiVersion: v2, name: doors, version: 1.0.0}");
    project.write("doors/templates/door.yaml", DOOR).write("doors/templates/kind.yaml", DEFINITION);
    project.write("a.yaml", release(&format!("chart: {{spec: {{chart: doors, {FROM_GIT}}}}}")));
    for path in ["doors", "a.yaml"] {
        install(&project, path, "deadlock").says("the kind of Door gate/front").says("crds/");
    }
    project.write("doors/templates/door.yaml", annotated(DOOR, "helm.sh/hook", "post-install"));
    install(&project, "doors", "recovers");
    std::fs::remove_file(project.path("doors/templates/kind.yaml")).unwrap();
    project.write("doors/templates/door.yaml", DOOR).write("doors/crds/kind.yaml", DEFINITION);
    install(&project, "doors", "recovers");

    let from = |file: &str, object: &str| object.replace("---\n", &format!("---\n# Source: doors/{file}\n"));
    for (definition, expected) in [
        (from("templates/kind.yaml", DEFINITION), "deadlock"),
        (from("crds/kind.yaml", DEFINITION), "recovers"),
        (DEFINITION.to_owned(), "recovers"),
    ] {
        project.write(
            "all.yaml",
            from("templates/a.yaml", SETTINGS) + &definition + &from("templates/door.yaml", DOOR),
        );
        install(&project, "all.yaml --installer helm", expected);
    }
}

#[test]
fn kubectl_has_to_run_again_for_an_object_before_its_definition() {
    let project = Project::bare();
    project.write("all.yaml", [DOOR, DEFINITION].concat());
    install(&project, "all.yaml", "needs-retry").says("the CustomResourceDefinition comes after");
    install(&project, "all.yaml --installer argocd", "recovers");
    project.run("fix all.yaml --write").exits(0);
    install(&project, "all.yaml", "recovers");
}

#[test]
fn a_hook_for_another_occasion_counts_only_under_a_tool_that_does_not_know_it() {
    let project = Project::with_chart();
    let webhook = project.read("chart/templates/webhook.yaml");
    project.write("flux.yaml", local_release(""));
    project.write("argo.yaml", application(&format!("source: {{{GIT}, path: chart}}")));
    for (hook, under_helm, under_argo_cd) in [
        ("helm.sh/hook: 'pre-delete, post-rollback'", "recovers", "recovers"),
        ("helm.sh/hook: 'pre-delete,post-install'", "deadlock", "deadlock"),
        ("argocd.argoproj.io/hook: Skip", "deadlock", "recovers"),
        ("argocd.argoproj.io/hook: 'SyncFail,Sync'", "deadlock", "deadlock"),
        ("argocd.argoproj.io/hook: Sync, helm.sh/hook: post-delete", "recovers", "deadlock"),
    ] {
        let annotations = format!("metadata:\n  annotations: {{{hook}}}\n");
        project.write("chart/templates/webhook.yaml", webhook.replacen("metadata:\n", &annotations, 1));
        assert_eq!(
            ["flux.yaml", "argo.yaml"].map(|it| project.cold_start(it)),
            [under_helm, under_argo_cd],
            "{hook}"
        );
    }
}
