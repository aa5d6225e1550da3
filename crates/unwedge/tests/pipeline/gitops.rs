//! Argo CD and Flux objects.

use crate::support::*;

#[test]
fn the_example_has_one_cycle_in_one_overlay() {
    let project = Project::with_tools();
    let run = project.check("gitops").exits(1);
    assert_eq!(run.ids(), ["webhook-cycle"]);
    let json = run.json();
    assert_eq!(json["findings"][0]["cluster"], "production");
    assert_eq!(
        json["scenarios"][0]["webhooksDown"],
        serde_json::json!(["mesh.example.com", "policy.example.com"])
    );
    let staging = project.check("gitops --only staging --fail-on warning").exits(0).json();
    assert_eq!(staging["clusters"][0]["checked"]["webhooks"], 2);
    assert_eq!(project.check("gitops/overlays/production").exits(1).ids(), ["webhook-cycle"]);
}

#[test]
fn each_way_to_give_values_counts() {
    let project = Project::with_tools();
    project
        .write("plain/all.yaml", addon("gate", "other"))
        .write("variable/all.yaml", addon("gate", "'${own:=other}'"))
        .write("base/all.yaml", addon("gate", "other"))
        .write("base/kustomization.yaml", "resources: [all.yaml]\n");
    let argo = |source: &str| application(&format!("source: {{{GIT}, {source}}}"));
    let flux = |more: &str| release(&format!("chart: {{spec: {{chart: chart, {FROM_GIT}}}}}, {more}"));
    let open = "patches: [{target: {kind: MutatingWebhookConfiguration}, \
                patch: '- {op: add, path: /webhooks/0/failurePolicy, value: Ignore}'}]";
    let secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: values, namespace: gate}\ndata: {policy: SWdub3Jl}\n";
    let lent = format!(
        "sources: [{{{GIT}, ref: own}}, {{{GIT}, path: chart, helm: {{valueFiles: [$own/chart/values-safe.yaml]}}}}]"
    );
    let generator = "---\napiVersion: source.extensions.fluxcd.io/v1beta1\nkind: ArtifactGenerator\nmetadata: {name: a}\n\
                     spec: {sources: [{alias: own, kind: GitRepository, name: own}], \
                     artifacts: [{name: flux-system, copy: [{from: '@own/plain/**', to: '@artifact/'}]}]}\n";
    let cases = [
        (kustomization("path: ./").replace("GitRepository", "ExternalArtifact") + generator, "deadlock"),
        (argo("path: chart"), "deadlock"),
        (argo("path: chart, helm: {valueFiles: [values-safe.yaml]}"), "recovers"),
        (argo("path: chart, helm: {values: 'skipNamespaces: [gate]'}"), "recovers"),
        (argo("path: chart, helm: {valuesObject: {skipNamespaces: [gate]}}"), "recovers"),
        (argo("path: chart, helm: {parameters: [{name: failurePolicy, value: Ignore}]}"), "recovers"),
        (application(&lent), "recovers"),
        (argo("path: plain"), "deadlock"),
        (argo("path: plain, directory: {exclude: 'a*.yaml'}"), "recovers"),
        (
            argo("path: base, kustomize: {namePrefix: x-, commonLabels: {team: a}, images: ['a=b:1']}"),
            "deadlock",
        ),
        (argo(&format!("path: base, kustomize: {{{open}}}")), "recovers"),
        (flux(""), "deadlock"),
        (flux("values: {skipNamespaces: [gate]}"), "recovers"),
        (flux("targetNamespace: kube-system"), "recovers"),
        (
            flux("valuesFrom: [{kind: Secret, name: values, valuesKey: policy, targetPath: failurePolicy}]")
                + secret,
            "recovers",
        ),
        (kustomization("path: ./plain"), "deadlock"),
        (kustomization(&format!("path: ./base, {open}")), "recovers"),
        (kustomization("path: ./variable, postBuild: {substitute: {unrelated: a}}"), "deadlock"),
        (kustomization("path: ./variable, postBuild: {substitute: {own: gate}}"), "recovers"),
    ];
    for (object, expected) in cases {
        let run = project.write("object.yaml", &object).check("object.yaml --scenario cold-start");
        assert_eq!((run.verdict("cold-start").as_str(), run.stderr.as_str()), (expected, ""), "{object}");
        assert!(!run.ids().contains(&"not-rendered".into()), "{object}{}", run.stdout);
    }
}

#[test]
fn a_source_in_the_folder_is_read_only_as_its_object_says() {
    let project = Project::with_tools();
    std::fs::remove_dir_all(project.path("gitops")).unwrap();
    let inner = application(&format!(
        "source: {{{GIT}, path: chart, helm: {{releaseName: door, valueFiles: [values-safe.yaml]}}}}"
    ));
    // The folder's Kustomization manages itself, as after `flux bootstrap`.
    project
        .write("cluster/application.yaml", inner)
        .write("cluster/sync.yaml", kustomization("path: ./cluster"));
    let checked = &project.check(". --fail-on warning").exits(0).json()["checked"];
    assert_eq!((&checked["webhooks"], &checked["objects"]), (&1.into(), &5.into()));
}

#[test]
fn the_labels_that_argo_cd_gives_a_namespace_count() {
    let project = Project::bare();
    project.write("plain/all.yaml", addon("gate", "exempt").replace("kubernetes.io/metadata.name", "role"));
    let policy = "syncPolicy: {syncOptions: [CreateNamespace=true], managedNamespaceMetadata: {labels: {role: exempt}}}";
    for (more, status) in [("", 1), (policy, 0)] {
        project
            .write("app.yaml", application(&format!("source: {{{GIT}, path: plain}}, {more}")))
            .check("app.yaml --platform none")
            .exits(status);
    }
}

#[test]
fn a_chart_is_downloaded_from_its_repository() {
    let project = Project::with_tools();
    let Server { address, .. } = serve(project.path("served"));
    Run::of(project.command("helm").args(["package", "chart", "-d", "served"])).exits(0);
    Run::of(project.command("helm").args(["repo", "index", "served"])).exits(0);
    let repository = format!(
        "---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\n\
         metadata: {{name: charts, namespace: gate}}\nspec: {{url: '{address}'}}\n"
    );
    let flux =
        "chart: {spec: {chart: gate, version: 0.1.x, sourceRef: {kind: HelmRepository, name: charts}}}";
    let argo = format!("source: {{repoURL: '{address}', chart: gate, targetRevision: 0.1.0}}");
    project.write("flux.yaml", release(flux) + &repository).write("argo.yaml", application(&argo));
    for file in ["flux.yaml", "argo.yaml"] {
        assert_eq!(project.check(&format!("{file} --offline")).says("--offline").ids(), ["not-rendered"]);
        let run = project.check(file).exits(1).says("gate/templates/webhook.yaml");
        assert_eq!((run.ids(), run.place(&project).0), (vec!["self-deadlock".into()], file.into()));
    }
    project
        .replace("argo.yaml", "0.1.0", "9.0.0")
        .check("argo.yaml")
        .exits(1)
        .says("could not be downloaded");
}

#[test]
fn what_is_out_of_reach_is_named_with_the_reason() {
    let project = Project::with_tools();
    project.write("repo/.git/config", "[remote \"origin\"]\n\turl = git@git.example.com:fork/fleet.git\n");
    project.write("repo/plain/all.yaml", addon("gate", "other"));
    let argo = |source: &str| application(&format!("source: {{{GIT}, {source}}}"));
    let elsewhere = argo("path: plain").replace("in-cluster", "edge");
    let cases = [
        (argo("path: plain").replace("fleet", "other"), "is not in this repository"),
        (argo("path: ../chart"), "is not in this repository"),
        (argo("path: plain, plugin: {name: a}"), "never run"),
        (
            elsewhere.replace("name: gate,", "name: edge,")
                + "---\n"
                + &argo("path: plain, directory: {include: none}"),
            "another cluster, edge",
        ),
        (
            application("source: {repoURL: 's3://charts', chart: gate, targetRevision: '*'}"),
            "only http, https and oci",
        ),
        (kustomization("path: ./plain, kubeConfig: {secretRef: {name: a}}"), "another cluster"),
    ];
    for (object, reason) in cases {
        let run = project.write("repo/object.yaml", &object).check("repo/object.yaml").exits(1).says(reason);
        assert_eq!(run.ids(), ["not-rendered"], "{object}");
    }
    project.run("fix repo/object.yaml").says("Kustomization gate/gate (repo/object.yaml:3): it has a");
    project.write("repo/object.yaml", argo("path: plain")).check("repo/object.yaml").exits(1);
}

#[test]
fn a_value_from_a_secret_is_in_no_report_no_diff_and_no_error() {
    let project = Project::with_tools();
    let template = "chart/templates/webhook.yaml";
    project.replace(template, "[pods]", "[pods] # {{ .Values.token }}");
    let secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: values, namespace: gate}\n\
                  stringData: {'values': 'token: hunter2', token: hunter2}\n";
    let with = |values: &str| release(&format!("chart: {{spec: {{chart: chart, {FROM_GIT}}}}}, {values}"));
    let substituting = |path: &str| {
        kustomization(&format!(
            "path: {path}, postBuild: {{substituteFrom: [{{kind: Secret, name: values}}]}}"
        ))
    };
    let lender = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: lent, namespace: gate}\n\
                  data: {values.yaml: 'token: ${token}'}\n";
    project
        .write("direct.yaml", with("valuesFrom: [{kind: Secret, name: values, valuesKey: values}]") + secret)
        .write("inner/release.yaml", with("values: {token: '${token}'}"))
        .write("substituted.yaml", substituting("inner") + secret)
        .write("lender/values.yaml", lender)
        .write(
            "lent.yaml",
            with("valuesFrom: [{kind: ConfigMap, name: lent}]") + "---\n" + &substituting("lender") + secret,
        );
    let check = |command: &str, expected: &str| {
        for file in ["direct.yaml", "substituted.yaml", "lent.yaml"] {
            let run = project.run(&format!("{command} {file}")).says(expected);
            let printed = run.stdout + &run.stderr;
            assert!(!printed.contains("hunter2"), "{command} {file}: {printed}");
        }
    };
    for command in ["check", "check -o html", "fix"] {
        check(command, "gate.example.com");
    }
    project.replace(template, "{{ .Values.token }}", "{{ fail .Values.token }}");
    check("check", "`helm template` failed");
}

#[test]
fn a_chart_that_keeps_making_applications_is_stopped() {
    let project = Project::with_tools();
    let first = application(&format!("source: {{{GIT}, path: again}}"));
    project
        .write("again/Chart.yaml", "apiVersion: v2\nname: again\nversion: 1.0.0\n")
        .write("again/templates/next.yaml", first.replace("{name: gate,", "{name: '{{ .Release.Name }}x',"))
        .write("first.yaml", first);
    let run = project.check("first.yaml").says("the limit of 12 rounds");
    assert_eq!((run.ids(), &run.json()["checked"]["objects"]), (vec!["not-rendered".into()], &13.into()));
}

#[test]
fn a_name_from_the_input_is_never_a_flag() {
    let project = Project::with_tools();
    let source = format!("source: {{{GIT}, path: chart, helm: {{releaseName: --output-dir=written}}}}");
    project.write("app.yaml", application(&source)).check("app.yaml").exits(2).says("release name");
    assert!(!project.path("written").exists());
}

#[test]
fn an_object_is_rendered_only_as_its_parent_leaves_it() {
    let project = Project::with_tools();
    let named = |name: &str, spec: &str| {
        kustomization(spec).replace("{name: gate, namespace: gate}", &format!("{{name: {name}}}"))
    };
    let patch = "patches: [{target: {kind: Kustomization}, patch: '- {op: add, path: /spec/targetNamespace, value: gate}'}]";
    let chart = release(&format!(
        "chart: {{spec: {{chart: chart, {FROM_GIT}}}}}, values: {{skipNamespaces: [gate]}}"
    ));
    project
        .write("repo/root.yaml", named("root", &format!("path: ./repo/apps, {patch}")))
        .write("repo/apps/child.yaml", named("child", "path: ./repo/gate"))
        .write("repo/gate/release.yaml", chart.replace(", namespace: gate}", "}"))
        .write("repo/gate/kustomization.yaml", "resources: [release.yaml]\n");
    project.run("check repo").exits(0).says("read: 1 of 1 release rendered, 2 of 2 kustomizations rendered");
}

#[test]
fn an_application_for_a_cluster_that_is_checked_too_is_no_gap() {
    let project = Project::bare();
    let app = application(&format!("source: {{{GIT}, path: plain}}"));
    project.write("plain/all.yaml", addon("gate", "gate")).write(
        "apps.yaml",
        app.replace("in-cluster", "edge").replace("name: gate,", "name: edge,") + "---\n" + &app,
    );
    let hub = "clusters:\n- {name: hub, paths: [apps.yaml]}\n";
    project.write("unwedge.yaml", hub).check("").exits(1).says("another cluster, edge");
    project.write("unwedge.yaml", format!("{hub}- {{name: edge, paths: [apps.yaml], destination: edge}}\n"));
    project.check("").exits(0);
}
