//! A Flux stage sees what other stages apply, whichever is rendered first.

use crate::support::*;

fn stage(name: &str, more: &str) -> String {
    format!(
        "---\n{}",
        kustomization(&format!("path: ./{name}, {more}")).replace("name: gate,", &format!("name: {name},"))
    )
}

fn settings(kind: &str, name: &str, entries: &str) -> String {
    let field = if kind == "Secret" { "stringData" } else { "data" };
    format!(
        "---\n{{apiVersion: v1, kind: {kind}, metadata: {{name: {name}, namespace: gate}}, {field}: {{{entries}}}}}\n"
    )
}

fn variables(kind: &str, name: &str, is_optional: bool) -> String {
    format!(
        "postBuild: {{substitute: {{a: b}}, substituteFrom: [{{kind: {kind}, name: {name}, optional: {is_optional}}}]}}"
    )
}

/// A project whose folder `apps` blocks its own pod once `POLICY` is `Fail`.
fn project() -> Project {
    let project = Project::with_chart();
    let webhook = "sideEffects: None\n    failurePolicy: ${POLICY:=Ignore}";
    let addon =
        addon("gate", "other").replace("    failurePolicy: Fail\n", "").replace("sideEffects: None", webhook);
    project.write("apps/all.yaml", addon);
    project
}

#[test]
fn variables_are_seen_from_wherever_they_are_applied() {
    for kind in ["ConfigMap", "Secret"] {
        for is_optional in [true, false] {
            let (project, fail) = (project(), settings(kind, "all", "POLICY: Fail"));
            let apps = stage("apps", &variables(kind, "all", is_optional));
            let verdict = |entry: String| project.write("entry.yaml", entry).cold_start("entry.yaml");
            project.write("first/all.yaml", &fail).write("outer/all.yaml", stage("first", ""));
            project.write("parent/all.yaml", &apps);
            assert_eq!(verdict(stage("first", "") + &apps), "deadlock", "from a sibling");
            assert_eq!(verdict(apps.clone() + &stage("outer", "")), "deadlock", "from a sibling's child");
            assert_eq!(verdict(stage("outer", "") + &stage("parent", "")), "deadlock", "from a cousin");

            project.write("first/all.yaml", settings(kind, "all", "POLICY: Ignore"));
            assert_eq!(verdict(stage("first", "") + &apps), "recovers");
            project.write("apps/settings.yaml", &fail);
            assert_eq!(verdict(apps), "deadlock", "from itself");
        }
    }
}

#[test]
fn a_variable_may_come_from_another_and_choose_what_is_built() {
    let project = project();
    project.write("first/all.yaml", settings("ConfigMap", "one", "LEVEL: Fail, FOLDER: apps"));
    project.write("second/all.yaml", settings("ConfigMap", "two", "POLICY: '${LEVEL:=Ignore}'"));
    let apps = stage("apps", &variables("ConfigMap", "two", true));
    let [second, parent] = ["second", "parent"].map(|name| stage(name, &variables("ConfigMap", "one", true)));
    project.write("parent/all.yaml", apps.replace("./apps", "'./${FOLDER:=other}'"));
    project.write("other/all.yaml", addon("other", "gate"));
    let run = project.write("entry.yaml", parent + &second + &stage("first", "")).check("entry.yaml");
    assert_eq!(
        (run.verdict("cold-start").as_str(), &run.json()["checked"]["webhooks"]),
        ("deadlock", &1.into())
    );
}

#[test]
fn a_release_sees_the_values_that_another_release_applies() {
    let project = project();
    project.replace("chart/values.yaml", "failurePolicy: Fail", "failurePolicy: Ignore");
    project.write("values/Chart.yaml", "{apiVersion: v2, name: values, version: 1.0.0}");
    project.write(
        "values/templates/all.yaml",
        settings("ConfigMap", "all", "values.yaml: 'failurePolicy: Fail'"),
    );
    let user = local_release("valuesFrom: [{kind: ConfigMap, name: all, optional: true}]");
    assert_eq!(project.write("entry.yaml", &user).cold_start("entry.yaml"), "recovers");
    let maker =
        local_release("").replace("chart: chart", "chart: values").replace("name: gate,", "name: values,");
    assert_eq!(
        project.write("entry.yaml", format!("{user}---\n{maker}")).cold_start("entry.yaml"),
        "deadlock"
    );
}

#[test]
fn variables_that_never_settle_are_unknown() {
    let project = project();
    project.write("first/all.yaml", settings("ConfigMap", "all", "COUNT: 'x${COUNT}'"));
    let run =
        project.write("entry.yaml", stage("first", &variables("ConfigMap", "all", true))).check("entry.yaml");
    run.exits(1).says("still changes");
}
