//! A repository under check is not trusted, as in a pull request from a fork.

use crate::support::*;

const MARK: &str = "private";

/// The checkout `repo`, beside a folder that it must not get into a report.
fn checkout() -> Project {
    let project = Project::with_tools();
    std::fs::create_dir_all(project.path("repo/.git")).unwrap();
    std::fs::rename(project.path("chart"), project.path("repo/chart")).unwrap();
    project
        .write("repo/.git/token", MARK)
        .write("repo/app/gate.yaml", addon("gate", "gate"))
        .write("repo/flux.yaml", kustomization("path: ./app"))
        .write("home/word", MARK)
        .write("home/values.yaml", format!("failurePolicy: {MARK}\n"))
        .write("home/base/all.yaml", addon(MARK, "other"))
        .write("home/base/kustomization.yaml", "resources: [all.yaml]\n");
    project
}

#[test]
fn a_kustomization_reads_nothing_outside() {
    let project = checkout();
    let settings =
        "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: c}, files: [../../home/word]}";
    project
        .link("repo/app/link", "../../home/word")
        .link("repo/app/deep", "../chart/templates")
        .write("repo/app/settings.yaml", settings)
        .write("repo/app/listed/settings.yaml", settings)
        .write("repo/app/listed/kustomization.yaml", "resources: [settings.yaml]\n");
    let cases = [
        "bases: [../../home/base]".to_owned(),
        "Components: [../../home/base]".into(),
        format!("bases: ['file://{}']", project.path("home/base").display()),
        "configMapGenerator: [{name: c, files: [key=../../home/word]}]".into(),
        "configMapGenerator: [{name: c, FILES: [link]}]".into(),
        "configMapGenerator: [{name: c, files: [deep/../../../home/word]}]".into(),
        "configMapGenerator: [{name: c, files: [../.git/token]}]".into(),
        format!("secretGenerator: [{{name: c, envs: ['{}']}}]", project.path("home/word").display()),
        "patches: [{path: ../../home/values.yaml}]".into(),
        "generators: [settings.yaml]".into(),
        "generators: [listed]".into(),
        format!("generators: ['{settings}']"),
    ];
    for fields in cases {
        project.write("repo/app/kustomization.yaml", format!("resources: [gate.yaml]\n{fields}\n"));
        let run = project.check("repo/flux.yaml").exits(1).never_says(MARK);
        assert_eq!(run.json()["findings"][0]["unread"][0]["reason"], "outside", "{fields}");
    }
    project.write("repo/app/kustomization.yaml", "resources: [../../home/base]\n");
    project.check("repo/app").exits(2).never_says(MARK);
    project.check("repo/app --allow home").exits(1).says(MARK);

    // Under Flux, a file elsewhere in the checkout is fine.
    project.write("repo/app/kustomization.yaml", "resources: [../gate.yaml]\n");
    project.write("repo/gate.yaml", addon("gate", "gate")).check("repo/flux.yaml").exits(0);
}

#[test]
fn no_link_is_followed_out() {
    let project = checkout();
    project
        .link("repo/app/more", "../../home/base")
        .link("repo/app/more.yaml", "../../home/base/all.yaml")
        .link("repo/own.yaml", "../home/values.yaml")
        .write("repo/argo.yaml", application(&format!("source: {{{GIT}, path: app}}")));
    for path in ["repo/app", "repo/flux.yaml", "repo/argo.yaml"] {
        project.run(&format!("check {path}")).exits(1).says("leads out of the checkout").never_says(MARK);
    }
    for words in [
        "repo/app/more",
        "repo/app/more.yaml",
        "repo/chart -f repo/own.yaml",
        "repo/chart --config repo/own.yaml",
    ] {
        project.run(&format!("check {words}")).exits(2).says("--allow").never_says(MARK);
    }
    project.run("check repo/app --allow home").exits(1).says(MARK);

    project.link("repo/chart/word", "../../home/word");
    project.replace("repo/chart/templates/webhook.yaml", ".Values.failurePolicy", ".Files.Get \"word\"");
    project.run("check repo/chart").exits(2).says("leads out of the checkout").never_says(MARK);
}

#[test]
fn a_repositorys_config_names_nothing_outside() {
    let project = checkout();
    let cases = [
        "profiles: [../home/values.yaml]",
        "repositories: {'https://git.example.com/team/fleet.git': ../home}",
        "clusters: [{name: a, paths: [../home/base]}]",
        "clusters: [{name: a, paths: [chart], values: [../home/values.yaml]}]",
    ];
    for config in cases {
        project.write("repo/unwedge.yaml", config);
        let inside = Run::of(project.command(UNWEDGE).current_dir(project.path("repo")).args(["check", "."]));
        for run in [inside, project.run("check repo --config repo/unwedge.yaml")] {
            run.exits(2).says("--allow").never_says(MARK);
        }
    }
    project.write("repo/unwedge.yaml", cases[2]).run("check repo --allow home").exits(1).says(MARK);
}

#[test]
fn a_tools_complaint_quotes_no_value() {
    let project = Project::with_tools();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  key: ";
    let cases = [
        ("{{ .Values.token }}", "*hunter2"),
        ("{{ .Values.token }}", "{{hunter2}}"),
        ("{{ .Values.token }}", "!!int hunter2"),
        ("*hunter2", "unused"),
        ("{{ fail (printf \"bad token %s\" .Values.token) }}", "hunter2"),
        ("{{ index (list 1) .Values.token | fail }}{{ mustFromJson .Values.token }}", "hunter2"),
        ("{{ mustToDate \"2006\" .Values.token }}", "hunter2"),
    ];
    for (action, token) in cases {
        project
            .write("chart/templates/secret.yaml", format!("{secret}{action}\n"))
            .write("v.yaml", format!("token: '{token}'"));
        project.run("check chart -f v.yaml").exits(2).says("secret.yaml").never_says("hunter2");
    }
    project.run("check chart --set token=hunter2").exits(2).never_says("hunter2");
    project
        .write("app/secret.yaml", format!("{secret}*hunter2\n"))
        .write("app/kustomization.yaml", "resources: [secret.yaml]");
    for path in ["app", "app/secret.yaml"] {
        project.run(&format!("check {path}")).exits(2).says("secret.yaml").never_says("hunter2");
    }
}

#[test]
fn offline_asks_no_host_and_otherwise_the_summary_names_it() {
    let project = Project::with_tools();
    let server = serve(project.path("served"));
    let (address, host) = (&server.address, server.address.trim_start_matches("http://"));
    project
        .write("served/gate.yaml", addon("gate", "gate"))
        .write("app/kustomization.yaml", "resources: [../base]\n")
        .write("base/kustomization.yaml", format!("resources: ['{address}/gate.yaml']\n"))
        .write(
            "data/kustomization.yaml",
            format!("configMapGenerator: [{{name: a, files: ['a={address}/gate.yaml']}}]\n"),
        )
        .write("flux.yaml", kustomization("path: ./app"))
        .write("chart/values.schema.json", format!(r#"{{"$ref": "{address}/schema.json"}}"#));
    for path in ["app flux.yaml", "flux.yaml", "data flux.yaml"] {
        project
            .run(&format!("check {path} --offline"))
            .exits(1)
            .says(&format!("it has a part on {host}"))
            .never_says("asked:");
    }
    project.check("chart -n gate --offline").exits(1);
    assert_eq!(*server.asked.lock().unwrap(), [""; 0]);

    project.run("check app").exits(0).says(&format!("asked: {host}"));
    assert_eq!(project.check("flux.yaml").exits(0).json()["checked"]["coverage"]["hosts"][0], host);
}

#[test]
fn credentials_go_only_to_their_own_host() {
    let project = Project::with_tools();
    let [own, other] = ["own", "other"].map(|folder| serve(project.path(folder)));
    let helm = |words: &str| drop(Run::of(project.command("helm").args(words.split(' '))).exits(0));
    // The user's repository lists an archive on the other host.
    helm("package chart -d other");
    helm(&format!("repo index other --url {}", other.address));
    project.write("own/index.yaml", project.read("other/index.yaml"));
    helm(&format!("repo add own {} --username me --password hunter2", own.address));
    let has_credentials =
        |server: &Server| server.asked.lock().unwrap().iter().any(|it| it.contains("Authorization"));
    assert!(has_credentials(&own));

    for server in [&own, &other] {
        project.write(
            "app.yaml",
            application(&format!(
                "source: {{repoURL: '{}', chart: gate, targetRevision: '*'}}",
                server.address
            )),
        );
        project
            .run("check app.yaml")
            .exits(1)
            .says(&format!("asked: {}", server.address.trim_start_matches("http://")));
    }
    assert!(!has_credentials(&other) && !other.asked.lock().unwrap().is_empty());

    let with_password = other.address.replace("://", "://me:hunter2@");
    project.write(
        "app.yaml",
        application(&format!(
            "source: {{repoURL: '{with_password}/absent', chart: gate, targetRevision: '*'}}"
        )),
    );
    project.run("check app.yaml").exits(1).says("could not be downloaded").never_says("hunter2");
}

#[test]
fn fix_writes_through_no_link_that_leaves_the_path() {
    let project = Project::bare();
    project
        .write("vendor/gate.yaml", addon("gate", "other"))
        .link("a/vendor", "../vendor")
        .link("b/gate.yaml", "../vendor/gate.yaml");
    for path in ["a", "b"] {
        project.run(&format!("fix {path} --write")).exits(2).says("behind a link");
        assert_eq!(project.read("vendor/gate.yaml"), addon("gate", "other"));
    }
    project.run("fix b/gate.yaml --write").exits(0);
    project.check("vendor").exits(0);
}

#[test]
fn no_chain_of_references_overflows_the_stack() {
    let project = Project::with_tools();
    for at in 0..150 {
        project.write(&format!("chain/{at}/kustomization.yaml"), format!("resources: [../{}]\n", at + 1));
    }
    project.run("check chain/0").exits(2).says("limit of 100 levels");

    let values = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: gate}, data: {values.yaml: a}}\n";
    let deep = format!("valuesFrom: [{{kind: ConfigMap, name: a, targetPath: {}b}}]", "a.".repeat(500_000));
    project.write(
        "deep.yaml",
        release(&format!("chart: {{spec: {{chart: chart, {FROM_GIT}}}}}, {deep}")) + values,
    );
    project.run("check deep.yaml").exits(1).says("nests past the limit");
}
