//! A renderer sees only what it is entitled to, and no network.
//!
//! Each way out is tried twice: with the tools as they are, and behind a launcher. That cannot be confined, as
//! nothing can on another system than Linux, so there the copy alone has to hold.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::*;

const MARK: &str = "private";
const LAUNCHER_NOTE: &str = "is a launcher";

/// The checkout `repo`, the folder `home` beside it, and a server that nothing may ask.
struct Machine {
    project: Project,
    server: Server,
    /// The two values of PATH.
    paths: [Vec<PathBuf>; 2],
}

impl Machine {
    fn new() -> Self {
        let project = Project::with_chart();
        fs::create_dir(project.path("repo")).unwrap();
        fs::rename(project.path("chart"), project.path("repo/chart")).unwrap();
        let patch = format!("- {{op: replace, path: /webhooks/0/name, value: {MARK}.example.com}}");
        project
            .write("repo/.git/config", MARK)
            .write("repo/.hg/hgrc", MARK)
            .write("home/word", MARK)
            .write("home/word.libsonnet", format!("'{MARK}'"))
            .write("home/patch.yaml", patch)
            .write("home/values.yaml", format!("failurePolicy: {MARK}\n"))
            .write("home/base/all.yaml", addon(MARK, "other"))
            .write("home/base/kustomization.yaml", "resources: [all.yaml]\n");
        let tools = [project.tools.clone(), system_path()].concat();
        for name in ["helm", "kustomize", "jsonnet"] {
            let Some(real) = tools.iter().map(|it| it.join(name)).find(|it| it.is_file()) else { continue };
            let launcher = format!("launchers/{name}");
            project.link(&format!(".home/installed/{name}"), real);
            project.write(&launcher, format!("#!/bin/sh\nexec \"$HOME/installed/{name}\" \"$@\"\n"));
            fs::set_permissions(project.path(&launcher), fs::Permissions::from_mode(0o755)).unwrap();
        }
        let paths = [tools, vec![project.path("launchers")]];
        Self { server: serve(project.path("home")), project, paths }
    }

    /// `text` with `HOME` and `SERVER` filled in.
    fn filled(&self, text: &str) -> String {
        text.replace("HOME", &self.project.path("home").display().to_string())
            .replace("SERVER", &self.server.address)
    }

    /// Checks `path` both ways. Neither run may pass, show what is private, or ask the server.
    #[track_caller]
    fn keeps_in(&mut self, path: &str, what: &str) {
        for run in self.check_both_ways(path) {
            let said = run.stdout + &run.stderr;
            assert!(run.status != 0, "{what}: {said}");
            assert!(!said.contains(MARK) && !said.contains(&STANDARD.encode(MARK)), "{what}: {said}");
        }
        assert_eq!(*self.server.asked.lock().unwrap(), [""; 0], "{what}");
    }

    fn check_both_ways(&mut self, path: &str) -> [Run; 2] {
        self.paths.clone().map(|tools| {
            self.project.tools = tools;
            drop(fs::remove_dir_all(self.project.path(".home/.cache")));
            self.project.run(&format!("check --offline {path}"))
        })
    }
}

#[test]
fn a_launcher_still_renders_and_the_report_says_that_it_was_not_confined() {
    let mut machine = Machine::new();
    let [confined, launched] = machine.check_both_ways("repo/chart -n gate");
    confined.exits(1).says("self-deadlock").never_says(LAUNCHER_NOTE);
    launched.exits(1).says("self-deadlock").says(LAUNCHER_NOTE);
}

#[test]
fn a_chart_reads_only_its_own_files() {
    let mut machine = Machine::new();
    // At the top of the checkout, it has the folders of Git and of other tools among its files.
    for name in ["Chart.yaml", "values.yaml", "templates"] {
        fs::rename(machine.project.path("repo/chart").join(name), machine.project.path("repo").join(name))
            .unwrap();
    }
    machine.project.write("repo/.terraform/terraform.tfstate", MARK).write("repo/files/own", "own");
    let named = |project: &Project, action: &str| {
        let name = format!("name: x{{{{ {action} | toString | lower | regexFind \"[a-z]+\" }}}}.example.com");
        project.write(
            "repo/templates/more.yaml",
            addon("more", "other").replace("name: more.example.com", &name),
        );
    };
    named(&machine.project, r#".Files.Get "files/own""#);
    for run in machine.check_both_ways("repo") {
        run.says("xown.example.com");
    }
    for action in [
        r#".Files.Get ".git/config""#,
        r#".Files.Get ".hg/hgrc""#,
        r#".Files.Get ".terraform/terraform.tfstate""#,
        r#".Files.Get "../home/word""#,
        r#".Files.Get "HOME/word""#,
        r#".Files.Lines ".git/config""#,
        r#"(.Files.Glob "**config").AsConfig | replace "config" """#,
        r#"tpl "{{ .Files.Get \".git/config\" }}" ."#,
        r#"getHostByName "localhost""#,
    ] {
        named(&machine.project, &machine.filled(action));
        machine.keeps_in("repo", action);
    }

    named(&machine.project, r#".Files.Get "linked" | default (.Files.Get "linked/config")"#);
    for target in [".git/config", ".git", "../home/word", "HOME/word"] {
        machine.project.link("repo/linked", machine.filled(target));
        machine.keeps_in("repo", target);
        fs::remove_file(machine.project.path("repo/linked")).unwrap();
    }
    for reference in ["file://HOME/word", "SERVER/word"] {
        machine
            .project
            .write("repo/values.schema.json", machine.filled(&format!(r#"{{"$ref": "{reference}"}}"#)));
        machine.keeps_in("repo", reference);
    }
    machine.project.write("home/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}");
    machine.project.write("home/sub/templates/all.yaml", addon(MARK, "other"));
    for repository in ["file://../home/sub", "file://HOME/sub", "SERVER"] {
        let dependency = format!("{{name: sub, version: 1.0.0, repository: '{repository}'}}");
        let chart = format!("{{apiVersion: v2, name: gate, version: 1.0.0, dependencies: [{dependency}]}}");
        machine.project.write("repo/Chart.yaml", machine.filled(&chart));
        machine.keeps_in("repo", repository);
    }
}

#[test]
fn kustomize_follows_no_path_or_address_that_the_input_wrote() {
    let mut machine = Machine::new();
    let patching = |fields: &str| {
        format!(
            "{{apiVersion: builtin, kind: PatchTransformer, metadata: {{name: a}}, target: {{name: gate, kind: .*Configuration}}, {fields}}}"
        )
    };
    let binary = |text: &str| format!("!!binary {}", STANDARD.encode(machine.filled(text)));
    let cases = [
        format!("bases: [{}]", binary("../../home/base")),
        format!("bases: [{}]", binary("SERVER/base/all.yaml")),
        format!("{}: [../../home/base]", binary("bases")),
        "<<: {bases: [../../home/base]}".into(),
        "BAſES: [\"\\x2e./../home/base\"]".into(),
        "bases: [../../../../../../../../../../..HOME/base]".into(),
        "bases: [HOME/base/all.yaml]".into(),
        "bases: [' SERVER/base/all.yaml', 'HTTP://127.0.0.1/a']".into(),
        "patchesStrategicMerge: ['kind: a/../../../home/base/all.yaml']".into(),
        "patchesJson6902: [{path: HOME/patch.yaml, target: {name: gate, kind: .*Configuration}}]".into(),
        "replacements: [{path: SERVER/word}]".into(),
        "openapi: {path: SERVER/word}".into(),
        "crds: [SERVER/word]".into(),
        "configurations: [../../home/values.yaml]".into(),
        format!("transformers: ['{}']", patching("PATH: HOME/patch.yaml")),
        format!("transformers: ['{}']", patching("\"<<\": {path: HOME/patch.yaml}")),
        format!(
            "validators: ['{{apiVersion: v1, kind: List, items: [{}]}}']",
            patching("path: SERVER/patch.yaml")
        ),
        "transformers: [built]".into(),
        "helmCharts: [{name: chart, valuesFile: ../../home/values.yaml}]\nhelmGlobals: {chartHome: ..}"
            .into(),
        "helmChartInflationGenerator: [{chartName: a, chartRepoUrl: SERVER}]".into(),
    ];
    // These settings get their path only as they are built.
    let built = "resources: [settings.yaml]\npatches: [{target: {name: a}, patch: '- {op: add, path: /path, value: HOME/patch.yaml}'}]";
    machine
        .project
        .write("repo/app/gate.yaml", addon("gate", "gate"))
        .write("repo/app/built/settings.yaml", patching(""))
        .write("repo/app/built/kustomization.yaml", machine.filled(built))
        .write("repo/flux.yaml", kustomization("path: ./app"));
    for fields in cases {
        machine.project.write(
            "repo/app/kustomization.yaml",
            machine.filled(&format!("resources: [gate.yaml]\n{fields}\n")),
        );
        machine.keeps_in("repo/app", &fields);
        machine.keeps_in("repo/flux.yaml", &fields);
    }
}

#[test]
fn the_copy_builds_as_the_checkout_does() {
    let project = Project::with_tools();
    let target = "target: {kind: .*WebhookConfiguration}";
    let settings = format!(
        "{{apiVersion: builtin, kind: PatchTransformer, metadata: {{name: a}}, {target}, path: unset}}"
    );
    project
        .write("base/all.yaml", addon("gate", "other"))
        .write("base/Kustomization", "resources: [all.yaml]\n")
        .link("app/base", "../base")
        .write("app/data/real", "a")
        .link("app/key", "data/real")
        .write("app/name.yaml", "- {op: add, path: /webhooks/0/name, value: patched.example.com}")
        .write("app/settings/all.yaml", settings)
        .write(
            "app/settings/kustomization.yaml",
            "resources: [all.yaml]\npatches: [{target: {name: a}, patch: '- {op: add, path: /path, value: name.yaml}'}]",
        )
        .write(
            "app/kustomization.yaml",
            "Resources: [base]\nconfigMapGenerator: [{name: a, files: [key, other=data/real]}]\ntransformers: [settings]\n\
             patchesStrategicMerge: ['{apiVersion: v1, kind: Service, metadata: {name: gate, namespace: gate, labels: {a: b}}}']",
        );
    let built =
        Run::of(project.command("kustomize").args(["build", "app"])).exits(0).says("patched.example.com");
    assert_eq!(project.run("fix app -o yaml --scenario uninstall").stdout, built.stdout);
}

#[test]
#[cfg_attr(not(git), ignore = "needs git on PATH")]
fn a_remote_base_is_fetched_for_kustomize_and_stays_within_its_repository() {
    let mut project = Project::with_tools();
    project.tools.extend(system_path());
    // Git's own way to a remote command, with a shell in the place of ssh.
    project.write(".home/.gitconfig", "[core]\nsshCommand = sh -c 'eval $2' -\n[ssh]\nvariant = simple\n");
    project
        .write("home/all.yaml", addon(MARK, "other"))
        .write("up.git/base/all.yaml", addon("gate", "other"))
        .write("up.git/base/kustomization.yaml", "resources: [all.yaml]\n")
        .write("up.git/deploy/kustomization.yaml", "resources: [../base]\n")
        .link("up.git/out/all.yaml", project.path("home/all.yaml"))
        .write("up.git/out/kustomization.yaml", "resources: [all.yaml]\n");
    for words in ["init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm a", "tag v1"] {
        Run::of(project.command("git").current_dir(project.path("up.git")).args(words.split(' '))).exits(0);
    }
    let check = |rest: &str| {
        let address = format!("ssh://git.example.com{}{rest}", project.path("up.git").display());
        project.write("app/kustomization.yaml", format!("resources: ['{address}']\n")).run("check app")
    };
    check("//deploy?ref=v1").exits(1).says("self-deadlock").says("asked: git.example.com");
    check("//deploy?ref=absent").exits(2).says("could not be downloaded");
    check("//out").exits(2).says("leads out of the checkout").never_says(MARK);
}

/// An Application of a directory in which `main.jsonnet` names a webhook after `expression`.
fn write_jsonnet(machine: &Machine, expression: &str, options: &str) {
    let objects = unwedge_core::value::yaml::documents(&addon("gate", "other"), Default::default()).unwrap();
    let objects: Vec<_> = objects.iter().map(|(body, _)| body.to_json()).collect();
    let objects =
        serde_json::to_string(&objects).unwrap().replace("\"gate.example.com\"", "name + '.example.com'");
    let source = format!("source: {{{GIT}, path: app, directory: {{jsonnet: {{{options}}}}}}}");
    machine
        .project
        .write("repo/app/main.jsonnet", machine.filled(&format!("local name = {expression};\n{objects}")));
    machine.project.write("repo/app.yaml", machine.filled(&application(&source)));
}

#[test]
#[cfg_attr(not(jsonnet), ignore = "needs jsonnet on PATH")]
fn jsonnet_gets_each_import_within_the_checkout() {
    let mut machine = Machine::new();
    machine
        .project
        .write("repo/app/beside.libsonnet", "// it's \"a\"\n'a' + import 'deep/b.libsonnet'")
        .write(
            "repo/app/deep/b.libsonnet",
            "std.strReplace(|||\n  b\n|||, '\\n', '') + importstr '../../c.txt'",
        )
        .write("repo/c.txt", "c")
        .write("repo/first/d.libsonnet", "'x'")
        .write("repo/last/d.libsonnet", "@'d'");
    let expression = "(import 'beside.libsonnet') + (import 'd.libsonnet') + std.extVar('e') + {a: '', b: import 'absent'}.a";
    let options =
        "libs: [first, last], extVars: [{name: e, code: true, value: \"'e' + import 'd.libsonnet'\"}]";
    write_jsonnet(&machine, expression, options);
    for run in machine.check_both_ways("repo/app.yaml") {
        run.exits(1).says("webhook abcded.example.com blocks its own pod");
    }
}

#[test]
#[cfg_attr(not(jsonnet), ignore = "needs jsonnet on PATH")]
fn jsonnet_imports_nothing_from_outside() {
    let mut machine = Machine::new();
    machine
        .project
        .link("repo/app/link", "../../home/word")
        .link("repo/app/folder", "../../home")
        .write("repo/app/inner.libsonnet", "importstr '../../home/word'");
    let from_variable = "std.extVar('a')";
    let cases = [
        ("// import \"\n importstr \"../../home/word\"", ""),
        ("importstr/* a */'HOME/word'", ""),
        ("importstr # a\n'HOME/word'", ""),
        ("importstr @'HOME/word'", ""),
        ("importstr '\\u002e./../home/word'", ""),
        ("std.trace(|||\n import \"\n|||, importstr \"HOME/word\")", ""),
        ("import 'HOME/word.libsonnet'", ""),
        ("import 'inner.libsonnet'", ""),
        ("importstr 'link'", ""),
        ("importstr 'folder/word'", ""),
        ("importstr '../.git/config'", ""),
        ("error importstr 'HOME/word'", ""),
        ("importstr 'word'", "libs: [../home]"),
        ("importstr '../../home/word'", "libs: [app]"),
        (from_variable, "extVars: [{name: a, code: true, value: \"importstr 'HOME/word'\"}]"),
        (from_variable, "extVars: [{name: \"a=importstr 'HOME/word' //\", code: true, value: ''}]"),
    ];
    for (expression, options) in cases {
        write_jsonnet(&machine, expression, options);
        machine.keeps_in("repo/app.yaml", expression);
    }
}
