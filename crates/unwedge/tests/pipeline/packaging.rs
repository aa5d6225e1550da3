//! What a release is made of.

use std::fs;
use std::path::Path;

use unwedge_core::value::yaml;

use crate::support::{Project, Run, UNWEDGE, addon, helm_3, package, repository, system_path};

/// With unwedge and the system's tools on PATH.
fn with_shell() -> Project {
    let mut project = Project::bare();
    project.tools.push(Path::new(UNWEDGE).parent().unwrap().into());
    project.tools.extend(system_path());
    project
}

fn read_yaml(file: &str) -> unwedge_core::value::Value {
    yaml::parse(&fs::read_to_string(repository().join(file)).unwrap()).unwrap()
}

#[test]
fn schemas_are_current() {
    let project = Project::bare();
    let usage = project.run("schema none").stderr;
    let names = usage.split_once("[possible values: ").unwrap().1.split_once(']').unwrap().0;
    for name in names.split(',').map(str::trim) {
        let (file, schema) = (
            repository().join(format!("schemas/{name}.json")),
            project.run(&format!("schema {name}")).exits(0).stdout,
        );
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            fs::write(&file, &schema).unwrap();
        }
        assert!(
            fs::read_to_string(&file).is_ok_and(|it| it == schema),
            "{name} is stale; run this test with UPDATE_SCHEMAS=1"
        );
    }
}

#[test]
fn all_that_is_released_has_the_version_that_the_changelog_begins_with() {
    let version = env!("CARGO_PKG_VERSION");
    Project::bare().run("--version").says(version);
    let read = |file: &str| fs::read_to_string(repository().join(file)).unwrap();
    assert_eq!(read("CHANGELOG.md").lines().find_map(|line| line.strip_prefix("## ")), Some(version));
    for file in [
        "deploy/chart/unwedge-guard/Chart.yaml",
        "deploy/register/Chart.yaml",
        "packaging/helm-plugin/plugin.yaml",
    ] {
        assert_eq!(read_yaml(file)["version"].str(), version, "{file}");
    }
    assert!(read("deploy/static-pod.yaml").contains(&format!("unwedge:{version}")));
}

#[test]
fn actionlint_accepts_the_workflow_and_a_use_of_the_action() {
    let project = with_shell();
    let docs = fs::read_to_string(repository().join("docs/ci.md")).unwrap();
    let example =
        docs.split("```yaml\n").find(|block| block.starts_with("on:")).unwrap().split_once("```").unwrap().0;
    project
        .write(".git/config", "")
        .write("action.yml", fs::read_to_string(repository().join("action.yml")).unwrap())
        .write(".github/workflows/use.yml", example.replace("OWNER/unwedge@TAG", "./"))
        .write(
            ".github/workflows/release.yml",
            fs::read_to_string(repository().join(".github/workflows/release.yml")).unwrap(),
        );
    Run::of(&mut project.command(package("actionlint").join("actionlint"))).exits(0);
}

#[test]
fn the_action_fails_as_the_check_does() {
    let project = with_shell();
    project.write("my manifests/gate.yaml", addon("gate", "other"));
    let act = |flags: &str| {
        let inputs = [
            ("PATHS", "my manifests\n"),
            ("FLAGS", flags),
            ("FAIL_ON", "error"),
            ("BASELINE", ""),
            ("SARIF_FILE", "log.sarif"),
        ];
        Run::of(
            project
                .command(repository().join("packaging/action-check"))
                .envs(inputs)
                .env("GITHUB_STEP_SUMMARY", "summary"),
        )
    };
    act("").exits(1).says("error[self-deadlock]");
    assert!(project.read("summary").starts_with("    error[self-deadlock]"));
    assert!(project.read("log.sarif").contains(r#""ruleId": "self-deadlock""#));
    act("--scenario=uninstall\n--kube-version=1.30").exits(0);
    act("--kube-version=none").exits(2);
    assert!(!project.path("log.sarif").exists());
}

#[test]
fn the_action_and_the_hook_fail_on_what_was_not_read() {
    let (project, hooks) = (with_shell(), read_yaml(".pre-commit-hooks.yaml"));
    project
        .write("gate.yaml", addon("gate", "gate"))
        .write("main.tf", "resource \"helm_release\" \"a\" {}\n");
    let level = read_yaml("action.yml")["inputs"]["fail-on"]["default"].str().to_owned();
    project.run(&format!("check . --fail-on {level}")).exits(1).says("main.tf");
    let hook = &hooks.items()[0];
    assert!(hook["files"].str().contains("tf"));
    Run::of(project.command("bash").args(["-c", &format!("{} .", hook["entry"].str())])).exits(1);
}

#[test]
fn the_pre_commit_hook_checks_the_repository() {
    let (project, hooks) = (with_shell(), read_yaml(".pre-commit-hooks.yaml"));
    let hook = &hooks.items()[0];
    let mut words = hook["entry"].str().split(' ').chain(hook["args"].items().iter().map(|it| it.str()));
    project.write("deploy/gate.yaml", addon("gate", "other"));
    Run::of(project.command(words.next().unwrap()).args(words)).exits(1).says("deploy/gate.yaml");
}

#[test]
fn an_unpacked_archive_works_as_a_kubectl_plugin() {
    let mut project = with_shell();
    Run::of(project.command(repository().join("packaging/archive")).args([UNWEDGE, "here", "."])).exits(0);
    Run::of(project.command("tar").args(["-xzf", "unwedge-here.tar.gz"])).exits(0);
    // krew unpacks only folders and plain files.
    let listing = Run::of(project.command("tar").args(["-tvzf", "unwedge-here.tar.gz"])).exits(0).stdout;
    assert!(listing.lines().all(|entry| entry.starts_with(['-', 'd'])), "{listing}");
    assert!(project.read("man/unwedge-check.1").contains(r"\-\-baseline"));
    Run::of(project.command("bash").args(["-c", ". completions/unwedge.bash && complete -p unwedge"]))
        .exits(0);

    project.write("gate.yaml", addon("gate", "other"));
    // The archive has a script by that name, and `cargo install` a program.
    for folder in
        [project.path(""), Path::new(env!("CARGO_BIN_EXE_kubectl-unwedge")).parent().unwrap().into()]
    {
        project.tools = vec![folder, package("kubernetes-client")];
        Run::of(project.command("kubectl").args(["unwedge", "check", "gate.yaml"]))
            .exits(1)
            .says("self-deadlock");
    }
}

#[test]
fn the_krew_manifest_has_each_archive_of_a_release() {
    let (project, workflow) = (with_shell(), read_yaml(".github/workflows/release.yml"));
    let targets = workflow["jobs"]["binaries"]["strategy"]["matrix"]["include"]
        .items()
        .iter()
        .map(|it| it["target"].str());
    let sums: Vec<String> =
        targets.map(|target| format!("sum-{target}  unwedge-{target}.tar.gz\n")).collect();
    let fill = |sums: &[String]| {
        project.write("sums", sums.concat());
        Run::of(project.command(repository().join("packaging/krew-manifest")).args([
            "https://git.example.com/a",
            "v1.2.3",
            "sums",
        ]))
    };
    let manifest = yaml::parse(&fill(&sums).exits(0).stdout).unwrap();
    let listed = manifest["spec"]["platforms"].items().iter().map(|it| {
        format!(
            "{}  {}\n",
            it["sha256"].str(),
            it["uri"].str().trim_start_matches("https://git.example.com/a/releases/download/v1.2.3/")
        )
    });
    assert_eq!(listed.collect::<Vec<_>>(), sums);
    fill(&sums[1..]).exits(1).says("no checksum");
}

#[test]
fn fix_is_a_post_renderer_for_helm_3_and_a_plugin_for_helm_4() {
    let mut project = Project::with_chart();
    let own = Path::new(UNWEDGE).parent().unwrap();
    let by_name = "--post-renderer-args=fix --post-renderer-args=- --post-renderer-args=--output=yaml";
    for (helm, arguments) in [(package("kubernetes-helm"), ""), (helm_3(), by_name)] {
        project.tools = vec![helm, own.into()];
        if arguments.is_empty() {
            let plugin = repository().join("packaging/helm-plugin");
            Run::of(project.command("helm").args(["plugin", "install"]).arg(plugin)).exits(0);
        } else {
            fs::remove_dir_all(project.path(".home")).unwrap();
        }
        let words = format!(
            "template gate chart -n gate --post-renderer=unwedge {arguments} --post-renderer-args=--namespace=gate"
        );
        let rendered =
            Run::of(project.command("helm").args(words.split_whitespace())).exits(0).says("matchConditions");
        assert_eq!(project.write("out.yaml", rendered.stdout).cold_start("out.yaml -n gate"), "recovers");
    }
}
