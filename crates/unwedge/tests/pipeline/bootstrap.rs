//! What people install before a controller takes over. No helmfile program is on PATH here.

use crate::layers::*;
use crate::support::*;

fn helmfile(more: &str) -> String {
    format!("releases:\n- {{name: gate, namespace: gate, chart: ../chart, {more}}}\n")
}

#[test]
fn a_plain_helmfile_is_read_with_its_values() {
    let project = Project::with_chart();
    project.write("boot/safe.yaml", "skipNamespaces: [gate]\n");
    for (more, expected) in [
        ("", "deadlock"),
        ("values: [{skipNamespaces: [gate]}]", "recovers"),
        ("values: [safe.yaml]", "recovers"),
        ("values: [safe.yaml, {skipNamespaces: []}]", "deadlock"),
        ("set: [{name: failurePolicy, value: Ignore}]", "recovers"),
    ] {
        let verdict = project.write("boot/helmfile.yaml", helmfile(more)).cold_start("boot/helmfile.yaml");
        assert_eq!(verdict, expected, "{more}");
    }
}

#[test]
fn a_helmfile_that_computes_something_is_never_guessed_at() {
    let project = Project::with_chart();
    project.write("boot/own.yaml.gotmpl", "skipNamespaces: [gate]\n");
    project.write("entry.yaml", SETTINGS);
    for text in [
        helmfile("values: [own.yaml.gotmpl]"),
        helmfile("values: [{failurePolicy: 'ref+vault://a'}]"),
        helmfile("condition: gate.enabled"),
        helmfile("strategicMergePatches: [{}]"),
        format!("{{{{ if .Values.on }}}}\n{}{{{{ end }}}}", helmfile("")),
        "helmfiles: ['git::https://git.example.com/a.git']".into(),
    ] {
        let run = project.write("boot/helmfile.yaml", &text).check("entry.yaml boot").exits(1);
        assert_eq!(run.says("--helmfile").verdict("cold-start"), "unknown", "{text}");
    }
}

#[test]
fn a_release_that_flux_takes_over_is_checked_once_as_flux_has_it() {
    let project = Project::with_chart();
    project.write("boot/helmfile.yaml", helmfile("values: [values.yaml.gotmpl]"));
    project.write("boot/values.yaml.gotmpl", "{{ readFile \"../entry.yaml\" }}");
    let run =
        project.write("entry.yaml", local_release("values: {skipNamespaces: [gate]}")).check(".").exits(0);
    assert_eq!(run.json()["checked"]["webhooks"], 1);
    assert_eq!(project.write("entry.yaml", local_release("")).check(".").exits(1).ids(), ["self-deadlock"]);
}

#[test]
fn a_definition_that_the_bootstrap_stores_is_there_for_every_stage() {
    let project = with_doors();
    project.write("base/release.yaml", local_release("")).write("base/door.yaml", DOOR);
    install(project.write("entry.yaml", layer("base", "")), ".", "deadlock");
    let only_definitions = format!("helmDefaults: {{args: [--include-crds]}}\n{}", helmfile(""));
    install(
        project.write("boot/helmfile.d/00-crds.yaml", only_definitions.replace("../", "../../")),
        ".",
        "recovers",
    );
    let run = project.check(". --scenario install --exclude boot").exits(1);
    assert_eq!((run.verdict("install"), run.ids()), ("unknown".into(), vec!["unknown".into()]));
}

#[test]
fn the_steps_of_a_bootstrap_wait_as_their_needs_say() {
    let project = Project::with_chart();
    for (name, objects) in [("web", NEEDS_SETTINGS), ("later", SETTINGS)] {
        project.write(
            &format!("{name}/Chart.yaml"),
            format!("{{apiVersion: v2, name: {name}, version: 1.0.0}}"),
        );
        project.write(&format!("{name}/templates/a.yaml"), objects);
    }
    for (web, later, expected) in [
        ("wait: true", "needs: [gate/web]", "deadlock"),
        ("wait: false", "needs: [gate/web]", "recovers"),
        ("wait: true, needs: [later]", "", "recovers"),
    ] {
        let step = |name, more| format!("- {{name: {name}, namespace: gate, chart: ./{name}, {more}}}\n");
        project.write("helmfile.yaml", format!("releases:\n{}{}", step("web", web), step("later", later)));
        install(&project, "helmfile.yaml", expected);
    }
}

#[test]
fn a_chart_that_argo_cd_then_manages_had_its_definitions_stored_somehow() {
    let project = Project::with_chart();
    let definition = DEFINITION.replace("doors", "applications").replace("Door", "Application");
    project.write("argo/Chart.yaml", "{apiVersion: v2, name: argo, version: 1.0.0}");
    project.write(
        "argo/templates/kind.yaml",
        definition.replace("example.com", "argoproj.io").replace("name: v1", "name: v1alpha1"),
    );
    project.write("web/a.yaml", SETTINGS).write(".git/config", "");
    install(project.write("argo/templates/root.yaml", app("web")), "argo -n argocd", "deadlock");
    install(project.write("argo/templates/root.yaml", app("argo")), "argo -n argocd", "recovers");
}

#[test]
fn a_retired_folder_counts_only_if_an_entry_point_includes_it() {
    for folder in [".archive", "archive", "apps/_disabled"] {
        let project = Project::with_chart();
        project
            .write("entry.yaml", layer("apps", ""))
            .write("apps/kustomization.yaml", "resources: [a.yaml]");
        project
            .write("apps/a.yaml", SETTINGS)
            .write(&format!("{folder}/old/all.yaml"), addon("old", "other"));
        project.write(&format!("{folder}/old/more.yaml.j2"), addon("{{ name }}", "other"));
        assert_eq!(project.check(". --exclude chart").exits(0).verdict("cold-start"), "recovers", "{folder}");
        project.write("apps/kustomization.yaml", format!("resources: [a.yaml, ../{folder}/old/all.yaml]"));
        assert_eq!(project.check(". --exclude chart").verdict("cold-start"), "deadlock", "{folder}");
    }
}

#[test]
fn a_release_of_another_name_takes_nothing_over() {
    let project = Project::with_chart();
    project.write("boot/helmfile.yaml", helmfile(""));
    project.write("entry.yaml", local_release("releaseName: other, values: {failurePolicy: Ignore}"));
    assert_eq!(project.cold_start("."), "deadlock");
}

#[test]
fn a_circle_stops_flux_even_among_releases_that_the_bootstrap_has_installed() {
    let project = Project::with_chart();
    let one = |name: &str, other: &str| {
        let release =
            local_release(&format!("dependsOn: [{{name: {other}}}], values: {{failurePolicy: Ignore}}"));
        format!("---\n{}", release.replace("{name: gate, namespace", &format!("{{name: {name}, namespace")))
    };
    project.write("boot/helmfile.yaml", helmfile("") + "- {name: door, namespace: gate, chart: ../chart}");
    install(project.write("entry.yaml", one("gate", "door") + &one("door", "gate")), ".", "deadlock");
}

#[test]
fn inherited_values_are_joined_as_the_real_helmfile_does() {
    let mut project = Project::with_chart();
    project.tools.push(package("helmfile"));
    for (inherited, own) in
        [("failurePolicy: Ignore", "image: a"), ("skipNamespaces: [gate]", "skipNamespaces: []")]
    {
        let release = helmfile(&format!("inherit: [{{template: a}}], values: [{{{own}}}]"));
        project.write(
            "boot/helmfile.yaml",
            format!("templates: {{a: {{values: [{{{inherited}}}]}}}}\n{release}"),
        );
        assert_eq!(project.cold_start("boot"), project.cold_start("boot --helmfile"), "{inherited}");
    }
}

#[test]
fn the_last_list_of_releases_counts_as_for_the_real_helmfile() {
    let mut project = Project::with_chart();
    project.tools.push(package("helmfile"));
    let (gate, door) = (helmfile(""), helmfile("values: [{failurePolicy: Ignore}]").replace("gate", "door"));
    project.write("boot/base.yaml", &gate);
    for (text, expected) in [
        (format!("{gate}---\n{door}"), "recovers"),
        (format!("{gate}---\nreleases: []\n"), "deadlock"),
        (format!("bases: [base.yaml]\n{door}"), "deadlock"),
        (format!("bases: [base.yaml]\n---\n{door}"), "recovers"),
    ] {
        project.write("boot/helmfile.yaml", &text);
        let verdicts =
            ["", "--helmfile"].map(|flag| project.cold_start(&format!("boot/helmfile.yaml {flag}")));
        assert_eq!(verdicts, [expected; 2], "{text}");
    }
}

#[test]
fn what_a_hook_applies_is_read_or_named() {
    let project = Project::with_chart();
    project.write("more/all.yaml", SETTINGS);
    let applying = |what: &str| {
        let hook =
            format!("hooks: [{{command: sh, args: [-c, 'kubectl apply -f {what} && kubectl wait crd/a']}}]");
        project.write("boot/helmfile.yaml", helmfile(&format!("values: [{{failurePolicy: Ignore}}], {hook}")))
    };
    applying("https://example.com/install.yaml").check("boot more").exits(1).says("from an address");
    applying("../more").check("boot").exits(1).says("a hook of a helmfile applies it");
    project.check("boot more").exits(0);
}
