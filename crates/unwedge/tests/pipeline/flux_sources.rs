//! Which files of a checkout are in the artifact of a GitRepository.

use crate::layers::*;
use crate::support::*;

fn git_repository(spec: &str) -> String {
    format!(
        "---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {{name: flux-system, namespace: gate}}\n\
         spec: {{url: 'https://git.example.com/team/fleet.git', {spec}}}\n"
    )
}

#[test]
fn an_include_is_reported_only_where_it_is_used() {
    let project = Project::with_chart();
    project
        .write("app/a.yaml", addon("gate", "gate"))
        .write("over/kustomization.yaml", "resources: [../app, ../shared/a]");
    let checked = |entry: String, place: &str| {
        let source = git_repository(&format!("include: [{{repository: {{name: shared}}, {place}}}]"));
        project.write("entry.yaml", entry + &source).check("entry.yaml --scenario cold-start")
    };
    checked(layer("app", ""), "").exits(0);
    for (entry, place) in [
        (layer("shared", ""), ""),
        (layer("over", ""), ""),
        (layer("app", ""), "toPath: app/more"),
        (layer("app", "components: [../shared/a], ignoreMissingComponents: true"), ""),
        (local_release(""), "toPath: chart/charts/a"),
    ] {
        assert_eq!(checked(entry, place).exits(1).says("by `include`").ids(), ["not-rendered"]);
    }
}

#[test]
fn a_submodule_counts_only_if_flux_checks_it_out() {
    let project = Project::with_chart();
    project
        .write(".gitmodules", "[submodule \"a\"]\n\tpath = app/shared\n")
        .write("app/a.yaml", addon("door", "door"));
    let with = |spec| project.write("entry.yaml", layer("app", "") + &git_repository(spec));
    with("recurseSubmodules: true").check("entry.yaml").exits(1).says("is not checked out");
    project.write("app/a.yaml", SETTINGS).write("app/shared/a.yaml", addon("gate", "other"));
    assert_eq!(with("recurseSubmodules: true").cold_start("entry.yaml"), "deadlock");
    assert_eq!(with("").check("entry.yaml").exits(0).json()["checked"]["webhooks"], 0);
}

#[test]
fn what_the_source_leaves_out_is_not_rendered() {
    let project = Project::with_chart();
    project.write("app/web/a.yaml", SETTINGS).write("app/gate/cloudbuild.yaml", addon("gate", "other"));
    for (entry, spec, webhooks) in [
        (layer("app", ""), "", 0),
        (layer("app", ""), "ignore: other", 1),
        (layer("app", ""), "ignore: other, sparseCheckout: [app/web]", 0),
        (layer("app", ""), "ignore: other, sparseCheckout: [./app]", 1),
        (local_release(""), "", 1),
        (local_release(""), "ignore: webhook.yaml", 0),
    ] {
        let run = project.write("entry.yaml", entry + &git_repository(spec)).check("entry.yaml");
        assert_eq!(run.never_says("not-rendered").json()["checked"]["webhooks"], webhooks, "{spec}");
    }
    for spec in ["sparseCheckout: [chart]", "ignore: /app"] {
        let run = project.write("entry.yaml", layer("app", "") + &git_repository(spec)).check("entry.yaml");
        run.exits(1).says("its source leaves");
    }
}

#[test]
fn a_helm_chart_finds_its_source_in_its_own_namespace() {
    let project = Project::with_chart();
    let chart = format!(
        "---\n{{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmChart, metadata: {{name: a, namespace: sources}}, \
         spec: {{chart: chart, valuesFiles: [values.yaml], {FROM_GIT}}}}}\n"
    );
    let entry = release("chartRef: {kind: HelmChart, name: a, namespace: sources}") + &chart;
    let own = git_repository("").replace("namespace: gate", "namespace: sources");
    project.write("entry.yaml", entry + &own + &git_repository("ignore: webhook.yaml"));
    assert_eq!(project.cold_start("entry.yaml"), "deadlock");
}
