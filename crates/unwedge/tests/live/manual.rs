//! Runs the `sh` blocks of the docs in a shell, each page against a cluster of its own.
//!
//! Left out are only the commands that build this project, which is what runs this test.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::control_plane::unwedge;
use crate::deploy::tool;
use crate::docs::{blocks, repository};
use crate::stage::{CLUSTER, Running, Stage, until};

const FOR_AN_OUTAGE: [&str; 2] = ["live-clusters.md", "runbook.md"];

/// What a reader would fill in, and what keeps the test out of their home and off their ports.
const REPLACED: [(&str, &str); 4] = [
    ("REGISTRY", "registry.example.com"),
    ("ADDRESS", "192.0.2.1"),
    ("~/", "./"),
    ("unwedge guard", "unwedge guard --listen 127.0.0.1:0"),
];

/// Commands that go on until Ctrl-C, and what each prints once it is under way.
const UNTIL_INTERRUPTED: [(&str, &str); 2] = [("unwedge guard", "listening on"), ("--keep", "Ctrl-C")];

const POD: &str = "
apiVersion: v1
kind: Pod
metadata: {name: app, namespace: shop}
spec: {containers: [{name: main, image: 'example.com/app:1'}]}
";

const MESSAGE: &str = "Internal error occurred: failed calling webhook \"gate.example.com\": failed to call \
                       webhook: no endpoints available for service \"gate\"";

fn lay_out_files(stage: &Stage) {
    let with_integration = CLUSTER.replace(
        "metadata: {name: gate}",
        "metadata: {name: gate, annotations: {unwedge/integrations: batch/job=gate.example.com}}",
    );
    for (name, content) in [
        ("install.yaml", CLUSTER),
        ("operator.yaml", CLUSTER),
        ("kueue.yaml", &with_integration),
        ("app.yaml", POD),
        ("new.yaml", POD),
        ("message.txt", MESSAGE),
    ] {
        stage.file(name, content);
    }
    for folder in ["deploy", "examples"] {
        symlink(repository().join(folder), stage.folder.path().join(folder)).unwrap();
    }
}

fn shell(stage: &Stage, line: &str) -> Command {
    let programs = [
        PathBuf::from(unwedge().get_program()),
        tool("kubernetes-client", "kubectl"),
        tool("kubernetes-helm", "helm"),
        tool("kustomize", "kustomize"),
    ];
    let system = std::env::var_os("PATH").unwrap();
    let ours = programs.iter().filter_map(|program| program.parent()).map(Path::to_owned);
    let mut shell = Command::new("sh");
    // Standard input holds what a reader would paste, and `exec` lets a signal reach the command.
    shell.args(["-c", &format!("exec <message.txt; exec {line}")]).current_dir(stage.folder.path());
    shell.env("PATH", std::env::join_paths(ours.chain(std::env::split_paths(&system))).unwrap());
    shell.env("KUBECONFIG", stage.lab.kubeconfig());
    shell.env("KUBECACHEDIR", stage.folder.path()).env("XDG_STATE_HOME", stage.folder.path());
    shell
}

async fn run(stage: &Stage, shown: &str) {
    let line = REPLACED.iter().fold(shown.to_owned(), |line, (old, new)| line.replace(old, new));
    let mut running = Running::start(&mut shell(stage, &line));
    if let Some((_, sign)) = UNTIL_INTERRUPTED.iter().find(|(words, _)| line.contains(words)) {
        until(&format!("`{shown}` is under way"), async || {
            assert!(!running.has_ended(), "{shown}");
            (running.output() + &running.log()).contains(sign)
        })
        .await;
        running.signal("INT");
    }
    let ended = running.end().await;
    // From unwedge, 1 is an answer: it has found something.
    let has_answered = ended.code == Some(1) && line.contains("unwedge ") && !ended.stdout.is_empty();
    assert!(
        (ended.code == Some(0) || has_answered) && !ended.stderr.contains("error:"),
        "{shown}: {ended:?}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn each_command_in_the_docs_does_its_job() {
    let blocks = blocks("sh");
    let lines = blocks.iter().flat_map(|(page, block)| block.lines().map(move |line| (page.as_str(), line)));
    let commands: Vec<_> =
        lines.filter(|(_, line)| !line.contains("cargo ") && !line.starts_with("fuzz/")).collect();
    assert!(!commands.is_empty());
    for page in commands.chunk_by(|(one, _), (other, _)| one == other) {
        let mut stage = Stage::start("1.34").await;
        lay_out_files(&stage);
        if FOR_AN_OUTAGE.contains(&page[0].0) {
            stage.wedge().await;
        }
        for (_, line) in page {
            run(&stage, line).await;
        }
    }
}
