//! `--baseline`.

use crate::support::{Project, addon};

#[test]
fn only_a_new_finding_fails() {
    let project = Project::bare();
    project.write("in/gate.yaml", addon("gate", "mesh"));
    project.write("baseline.json", project.check("in").exits(1).stdout);

    std::fs::remove_file(project.path("in/gate.yaml")).unwrap();
    project.write("in/moved.yaml", format!("\n\n\n{}", addon("gate", "mesh")));
    let again = project.check("in --baseline baseline.json").exits(0);
    assert_eq!(again.json()["accepted"][0]["id"], "self-deadlock");
    project.write("baseline.json", again.stdout).check("in --baseline baseline.json").exits(0);

    project.write("in/mesh.yaml", addon("mesh", "gate"));
    let findings = &project.check("in --baseline baseline.json").exits(1).json()["findings"];
    assert_eq!(
        (findings.as_array().unwrap().len(), &findings[0]["webhook"]),
        (1, &"mesh.example.com".into())
    );
}

#[test]
fn a_warning_does_not_excuse_an_error_nor_one_cluster_another() {
    let project = Project::bare();
    project.write("gate.yaml", addon("gate", "other"));
    project
        .write("unwedge.yaml", "clusters: [{name: a, paths: [gate.yaml]}, {name: b, paths: [gate.yaml]}]\n");
    project.write("baseline.json", project.check("--only a").stdout);
    project.check("--only a --baseline baseline.json").exits(0);
    project.check("--only b --baseline baseline.json").exits(1);
    project
        .replace("baseline.json", "\"error\"", "\"warning\"")
        .check("--only a --baseline baseline.json")
        .exits(1);
}

#[test]
fn a_bad_baseline_is_refused() {
    let project = Project::bare();
    project.write("gate.yaml", addon("gate", "gate"));
    project.check("gate.yaml --baseline absent.json").exits(2).says("absent.json");
    project.write("b.json", "{}").check("gate.yaml --baseline b.json").exits(2).says("check -o json");
    project
        .write("b.json", r#"{"schemaVersion": 2, "findings": []}"#)
        .check("gate.yaml --baseline b.json")
        .exits(2);
}
