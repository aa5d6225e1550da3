//! What an upgrade deletes, and what it leaves in place.

use crate::layers::*;
use crate::support::*;

#[track_caller]
fn upgrade(project: &Project, words: &str, expected: &str) -> Run {
    let run = project.check(&format!("{words} --scenario upgrade --platform none"));
    assert_eq!(run.verdict("upgrade"), expected, "{words}: {}{}", run.stdout, run.stderr);
    run
}

/// The next version has another configuration, for another Service. The old one would have no backend.
fn renaming(entry: &str, mark: Option<(&str, &str)>) -> Project {
    let project = Project::with_chart();
    let old = addon("gate", "gate");
    let (backend, configuration) = old.split_at(old.rfind("---").unwrap());
    let annotations =
        mark.map(|(key, value)| format!("  annotations: {{{key}: '{value}'}}\n")).unwrap_or_default();
    let marked = configuration.replacen("metadata:\n", &format!("metadata:\n{annotations}"), 1);
    project.write("old/addon/all.yaml", format!("{backend}{marked}"));
    project.write("new/addon/all.yaml", backend.replace("port: 443", "port: 9443"));
    for version in ["old", "new"] {
        project.write(&format!("{version}/entry.yaml"), entry).write(&format!("{version}/.git/config"), "");
    }
    project
}

#[test]
fn a_dropped_webhook_goes_only_where_its_installer_prunes_it() {
    let synced =
        |policy: &str| application(&format!("source: {{{GIT}, path: addon}}, syncPolicy: {{{policy}}}"));
    let pruning = || synced("automated: {prune: true}");
    let options = "argocd.argoproj.io/sync-options";
    for (entry, mark, expected) in [
        (pruning(), None, "recovers"),
        (synced("automated: {}"), None, "deadlock"),
        (synced(""), None, "deadlock"),
        (pruning(), Some((options, "Prune=false")), "deadlock"),
        (pruning(), Some((options, "Prune=confirm")), "unknown"),
        (pruning(), Some(("helm.sh/resource-policy", "keep")), "recovers"),
        (layer("addon", "prune: true"), None, "recovers"),
        (layer("addon", "prune: false"), None, "deadlock"),
        (layer("addon", "prune: true"), Some(("kustomize.toolkit.fluxcd.io/prune", "disabled")), "deadlock"),
    ] {
        println!("{entry} {mark:?}");
        upgrade(&renaming(&entry, mark), "new/entry.yaml --from old/entry.yaml", expected);
    }
}

#[test]
fn kubectl_removes_nothing_and_helm_what_is_not_kept() {
    let stream = "new/addon/all.yaml --from old/addon/all.yaml";
    let (plain, kept) = (renaming("", None), renaming("", Some(("helm.sh/resource-policy", "keep"))));
    upgrade(&plain, &format!("{stream} --installer kubectl"), "deadlock");
    upgrade(&plain, &format!("{stream} --installer helm"), "recovers");
    upgrade(&kept, &format!("{stream} --installer helm"), "deadlock");
    upgrade(&plain, stream, "recovers").says("kubectl");
}

fn two_charts() -> Project {
    let project = Project::with_chart();
    for version in ["old", "new"] {
        project.write(&format!("{version}/Chart.yaml"), "{apiVersion: v2, name: shop, version: 1.0.0}");
        project.write(&format!("{version}/templates/settings.yaml"), SETTINGS);
    }
    project
}

#[test]
fn helm_upgrade_leaves_crds_alone() {
    let project = two_charts();
    project.write("new/crds/doors.yaml", DEFINITION);
    upgrade(&project, "new --from old", "recovers");
    upgrade(project.write("new/templates/door.yaml", DOOR), "new --from old", "deadlock").says("crds/");
    project.write("new/templates/door.yaml", annotated(DOOR, "helm.sh/hook", "post-upgrade"));
    upgrade(&project, "new --from old", "deadlock");
    upgrade(project.write("old/crds/doors.yaml", DEFINITION), "new --from old", "recovers");
}

#[test]
fn helm_takes_over_neither_a_hook_nor_what_was_in_crds() {
    let hook = annotated(DEFINITION, "helm.sh/hook", "pre-install");
    for (folder, before, expected) in [
        ("templates", DEFINITION, "recovers"),
        ("crds", DEFINITION, "deadlock"),
        ("templates", &hook, "deadlock"),
    ] {
        let project = two_charts();
        project
            .write(&format!("old/{folder}/doors.yaml"), before)
            .write("new/templates/doors.yaml", DEFINITION);
        let run = upgrade(&project, "new --from old", expected);
        assert_eq!(run.stdout.contains("--take-ownership"), expected == "deadlock", "{}", run.stdout);
    }
}

#[test]
fn a_chart_that_renders_otherwise_in_an_upgrade_leaves_that_unknown() {
    let project = two_charts();
    let only_then = |text: &str| format!("{{{{- if .Release.IsUpgrade }}}}\n{text}\n{{{{- end }}}}\n");
    upgrade(project.write("new/templates/NOTES.txt", only_then("Upgraded.")), "new --from old", "recovers");
    project.write("new/templates/web.yaml", only_then(NEEDS_SETTINGS));
    upgrade(&project, "new --from old", "unknown").says(".Release.IsUpgrade");
}

#[test]
fn a_release_that_flux_would_uninstall_first_leaves_the_upgrade_unknown() {
    let project = Project::with_chart();
    project.write("old.yaml", local_release("values: {failurePolicy: Ignore}"));
    for (change, expected) in [("releaseName: gate", "recovers"), ("storageNamespace: records", "unknown")] {
        project.write("new.yaml", local_release(&format!("values: {{failurePolicy: Ignore}}, {change}")));
        upgrade(&project, "new.yaml --from old.yaml", expected);
    }
}

#[test]
fn a_release_of_flux_also_halts_at_an_object_that_it_cannot_create() {
    let gate = include_str!("../drills/guarded-cron-jobs.yaml");
    let report = include_str!("../drills/cron-job.yaml");
    let next = gate.replace("port: 443", "port: 9443") + &report.replace("@yearly", "@monthly");
    for (before, expected) in [("", "deadlock"), (report, "needs-retry")] {
        let project = Project::with_chart();
        for (version, objects) in [("old", &format!("{gate}{before}")), ("new", &next)] {
            project.write(&format!("{version}/entry.yaml"), local_release(""));
            project.write(
                &format!("{version}/chart/Chart.yaml"),
                "{apiVersion: v2, name: gate, version: 1.0.0}",
            );
            project.write(&format!("{version}/chart/templates/all.yaml"), objects);
            project.write(&format!("{version}/.git/config"), "");
        }
        upgrade(&project, "new/entry.yaml --from old/entry.yaml", expected);
    }
}
