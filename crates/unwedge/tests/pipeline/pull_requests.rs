//! `--base`, and the Action that uses it.

use std::path::Path;

use crate::support::*;

/// A checkout whose one commit has a webhook that wedges, and a release that does not.
fn checkout() -> Project {
    let mut project = Project::with_chart();
    project.tools.push(Path::new(UNWEDGE).parent().unwrap().into());
    project
        .write("entry.yaml", kustomization("path: ./apps, prune: true"))
        .write("apps/old.yaml", addon("old", "gate"))
        .write("apps/gate.yaml", local_release("values: {skipNamespaces: [gate, old]}"));
    project.committed()
}

#[test]
#[cfg_attr(not(git), ignore = "needs git on PATH")]
fn only_new_findings_fail() {
    let project = checkout();
    project.check("entry.yaml").exits(1);
    assert_eq!(project.check("entry.yaml --base HEAD").exits(0).verdict("upgrade"), "recovers");
    project.check(&format!("{} --base HEAD", project.path("entry.yaml").display())).exits(0);
    project.write("apps/gate.yaml", local_release("values: {skipNamespaces: [old]}"));
    let json = project.check("entry.yaml --base HEAD").exits(1).json();
    assert_eq!(
        [&json["findings"][0]["webhook"], &json["accepted"][0]["webhook"]],
        ["gate.example.com", "old.example.com"]
    );

    project.write("new.yaml", addon("new", "other")).check("new.yaml --base HEAD").exits(1);
    project.run("check entry.yaml --base absent").exits(2).says("fetch it first");
    assert_eq!(Run::of(project.command("git").args(["diff", "--cached"])).stdout, "");
}

#[test]
#[cfg_attr(not(git), ignore = "needs git on PATH")]
fn the_rollout_from_the_base_is_judged() {
    let project = checkout();
    let webhook = addon("old", "gate").rsplit_once("---\n").unwrap().1.to_owned();
    let run =
        project.write("apps/old.yaml", webhook).check("entry.yaml --base HEAD --scenario upgrade").exits(1);
    assert_ne!(run.verdict("upgrade"), "recovers");
}

#[test]
#[cfg_attr(not(git), ignore = "needs git on PATH")]
fn the_action_compares_with_the_base() {
    let project = checkout();
    let act = |base: &str| {
        let inputs = [
            ("PATHS", "entry.yaml"),
            ("FLAGS", ""),
            ("FAIL_ON", "unknown"),
            ("BASELINE", ""),
            ("SARIF_FILE", ""),
        ];
        let mut command = project.command(repository().join("packaging/action-check"));
        Run::of(command.envs(inputs).env("BASE", base).env("GITHUB_STEP_SUMMARY", "summary"))
    };
    act("HEAD").exits(0);
    assert!(project.read("summary").contains("upgrade"));
    act("").exits(1);
}
