//! Differing copies of an object, in files that have no order.

use crate::support::*;

fn namespace(labels: &str) -> String {
    format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: gate, labels: {{{labels}}}}}}}\n")
}

#[test]
fn a_copy_that_changes_a_verdict_fails_the_run() {
    let project = Project::bare();
    project.write("in/a.yaml", addon("gate", "other")).write("in/b.yaml", addon("gate", "gate"));
    let run = project.check("in").exits(1).says("the copy in in/a.yaml differs from the one in in/b.yaml");
    assert_eq!((run.ids(), run.verdict("cold-start")), (vec!["differing-copies".into()], "unknown".into()));
    project.run("fix in").exits(1).never_says("every scenario recovers");

    project.check("in/a.yaml in/b.yaml").exits(0);
    project.check("in in/b.yaml").exits(0);
    project.check("in --exclude a.yaml").exits(0);
}

#[test]
fn a_repair_of_one_copy_is_not_called_a_recovery() {
    let project = Project::bare();
    project.write("in/a.yaml", addon("gate", "other")).write("in/b.yaml", addon("gate", "another"));
    project.run("fix in --write").exits(1).says("[differing-copies]");
    project.check("in").exits(1);
}

#[test]
fn only_the_copies_that_matter_are_named_however_many_there_are() {
    let project = Project::bare();
    project.write("in/gate.yaml", addon("gate", "exempt").replace("kubernetes.io/metadata.name", "role"));
    for count in [3, 40] {
        for at in 0..count {
            project.write(&format!("in/{at}.yaml"), namespace(&format!("role: exempt, copy: c{at}")));
        }
        project.check("in --platform none").exits(0).never_says("differing-copies");
        let run = project.write("in/1.yaml", namespace("")).check("in --platform none").exits(1);
        let unread = run.json()["findings"][0]["unread"].clone();
        assert_eq!((unread.as_array().unwrap().len(), &unread[0]["file"]), (1, &"in/1.yaml".into()));
    }
}
