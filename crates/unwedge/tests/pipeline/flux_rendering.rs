//! The fields of a Kustomization and a HelmRelease that decide what is rendered.

use crate::layers::*;
use crate::support::*;

const STRICT: &str = "this Flux then applies nothing";
const UNSURE: &str = "does not show which version";

fn config_map(name: &str, data: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, namespace: gate}}, data: {{{data}}}}}\n"
    )
}

fn controller(name: &str, tag: &str, flags: &str) -> String {
    let container = format!("image: 'ghcr.io/fluxcd/{name}:{tag}', args: [{flags}]");
    NEEDS_SETTINGS
        .replace("image: web, envFrom: [{configMapRef: {name: settings}}]", &container)
        .replace("web", name)
}

fn instance(spec: &str) -> String {
    format!(
        "---\n{{apiVersion: fluxcd.controlplane.io/v1, kind: FluxInstance, metadata: {{name: flux, namespace: gate}}, spec: {{{spec}}}}}\n"
    )
}

#[test]
fn an_unset_variable_counts_as_the_controller_in_the_input_has_it() {
    let project = Project::with_chart();
    let entry =
        layer("app", "postBuild: {substitute: {ZONE: north}}") + &layer("flux", "dependsOn: [{name: app}]");
    project.write("entry.yaml", entry).write("app/a.yaml", config_map("web", "region: 'in ${REGION}'"));
    let own = |tag, flags| controller("kustomize-controller", tag, flags);
    let patched = |name: &str| {
        let patch = "- {op: add, path: /a, value: --feature-gates=StrictPostBuildSubstitutions=false}";
        instance(&format!(
            "distribution: {{version: 2.9.x}}, kustomize: {{patches: [{{target: {{name: '{name}'}}, patch: '{patch}'}}]}}"
        ))
    };
    for (flux, said) in [
        (SETTINGS.to_owned(), Some(UNSURE)),
        (own("v1.8.5", ""), None),
        (own("v1.10.0", ""), Some(STRICT)),
        (own("v1.9.0", "'--feature-gates=A=true,StrictPostBuildSubstitutions=false'"), None),
        (own("v1.4.0", "--feature-gates=StrictPostBuildSubstitutions=true"), Some(STRICT)),
        (instance("distribution: {version: 2.7.x}"), None),
        (instance("distribution: {version: 2.x}"), Some(UNSURE)),
        (patched("(kustomize|helm)-controller"), None),
        (patched("helm-controller"), Some(STRICT)),
    ] {
        let run = project.write("flux/a.yaml", &flux).check("entry.yaml --scenario cold-start");
        assert_eq!(run.stdout.contains("${REGION}"), said.is_some(), "{flux}{}{}", run.stdout, run.stderr);
        run.exits(said.is_some().into()).says(said.unwrap_or("cold-start"));
    }
}

#[test]
fn what_flux_would_not_apply_is_named_and_the_rest_is_checked() {
    let project = Project::with_chart();
    project.write("app/gate.yaml", addon("gate", "other"));
    let encrypted = "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: gate}, sops: {mac: a}}";
    let with_variables = "postBuild: {substitute: {A: b}}";
    for (spec, object, said) in [
        (with_variables, config_map("a", "b: 'x${B}'"), UNSURE),
        (with_variables, config_map("a", "b: '${a.b}'"), "that Flux cannot read"),
        ("postBuild: {substitute: {a-b: c}}", SETTINGS.into(), "is no name for a variable"),
        ("postBuild: {substitute: {A: 1}}", SETTINGS.into(), "is no string"),
        ("", encrypted.into(), "has no `decryption`"),
        ("", annotated(NEEDS_SETTINGS, "kustomize.toolkit.fluxcd.io/ssa", "ignore"), "not to apply it"),
    ] {
        project.write("entry.yaml", layer("app", spec)).write("app/more.yaml", object);
        let ids = project.check("entry.yaml --scenario cold-start").says(said).ids();
        assert!(
            ids.contains(&"self-deadlock".into()) && ids.contains(&"not-rendered".into()),
            "{said}: {ids:?}"
        );
    }
    project.write("app/more.yaml", annotated(SETTINGS, "kustomize.toolkit.fluxcd.io/reconcile", "disabled"));
    project.write("app/gate.yaml", addon("gate", "gate")).check("entry.yaml").exits(0);
}

#[test]
fn values_count_in_the_order_that_flux_merges_them() {
    let project = Project::with_chart();
    project.replace(
        "chart/templates/webhook.yaml",
        ".Values.failurePolicy",
        "(.Values.hook).policy | default .Values.failurePolicy",
    );
    let data = "lax: Ignore, quoted: '\"web\"', list: '{web,gate}', top: 'failurePolicy: Fail', inner: 'hook: {port: 1}'";
    let from = |key: &str, more: &str| format!("{{kind: ConfigMap, name: a, valuesKey: {key}, {more}}}");
    let (top, inner) = (from("lax", "targetPath: failurePolicy"), from("lax", "targetPath: hook.policy"));
    for (references, inline, expected) in [
        (format!("{top}, {}", from("top", "")), "", "deadlock"),
        (format!("{}, {top}", from("top", "")), "", "recovers"),
        (top.clone(), "failurePolicy: Fail", "deadlock"),
        (inner.clone(), "hook: {policy: Fail}", "recovers"),
        (format!("{}, {inner}", from("inner", "")), "hook: {policy: Fail}", "deadlock"),
        (from("list", "targetPath: skipNamespaces"), "", "recovers"),
        (from("quoted", "targetPath: 'skipNamespaces[0]'"), "skipNamespaces: [gate]", "deadlock"),
    ] {
        let spec = format!("valuesFrom: [{references}], values: {{{inline}}}");
        project.write("entry.yaml", local_release(&spec) + &config_map("a", data));
        assert_eq!(project.cold_start("entry.yaml"), expected, "{spec}");
    }
    let literal = from("quoted", "targetPath: 'skipNamespaces[0]', literal: true");
    project.write("entry.yaml", local_release(&format!("valuesFrom: [{literal}]")) + &config_map("a", data));
    project.check("entry.yaml").exits(2).says("is not a label value");
    project.write("entry.yaml", local_release("upgrade: {preserveValues: true}"));
    project.check("entry.yaml").exits(1).says("`preserveValues`").says("self-deadlock");
}

#[test]
fn a_selector_sees_the_labels_that_flux_adds() {
    let project = Project::with_chart();
    let namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: gate}}\n";
    let gate = |key: &str, value: &str| {
        let more = format!("matchExpressions:\n        - {{key: {key}, operator: NotIn, values: [{value}]}}");
        addon("gate", "other").replace("matchExpressions:", &more) + namespace
    };
    for (entry, key, value, expected) in [
        (layer("app", ""), "kustomize.toolkit.fluxcd.io/name", "app", "recovers"),
        (layer("app", ""), "kustomize.toolkit.fluxcd.io/name", "other", "deadlock"),
        (layer("app", "commonMetadata: {labels: {team: a}}"), "team", "a", "recovers"),
        (local_release(""), "helm.toolkit.fluxcd.io/namespace", "gate", "recovers"),
    ] {
        std::fs::remove_dir_all(project.path("chart/templates")).unwrap();
        project.write("app/a.yaml", gate(key, value)).write("chart/templates/a.yaml", gate(key, value));
        assert_eq!(project.write("entry.yaml", entry).cold_start("entry.yaml"), expected, "{key}: {value}");
    }
}

#[test]
fn a_common_annotation_is_on_every_object() {
    let project = Project::with_chart();
    let common = "commonMetadata: {annotations: {kustomize.toolkit.fluxcd.io/ssa: Ignore}}";
    project.write("app/a.yaml", addon("gate", "gate")).write("entry.yaml", layer("app", common));
    project.check("entry.yaml").exits(1).says("not to apply it");
}

#[test]
fn a_kustomization_may_be_empty_or_have_only_components() {
    let project = Project::with_chart();
    project.write("app/kustomization.yaml", "resources: []").write("entry.yaml", layer("app", "") + SETTINGS);
    project.check("entry.yaml").exits(0);
    let component = "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [a.yaml]}";
    project.write("part/kustomization.yaml", component).write("part/a.yaml", addon("gate", "other"));
    project.write("bare/README.md", "").write("entry.yaml", layer("bare", "components: [../part]"));
    assert_eq!(project.cold_start("entry.yaml"), "deadlock");
}

#[test]
fn an_image_keeps_the_tag_that_the_kustomization_gives_it() {
    let project = Project::with_chart();
    project.write("app/a.yaml", controller("kustomize-controller", "v1.9.0", "'--region=${REGION}'"));
    let name = "name: ghcr.io/fluxcd/kustomize-controller";
    project.write(
        "app/kustomization.yaml",
        format!("{{resources: [a.yaml], images: [{{{name}, newTag: v1.8.0}}]}}"),
    );
    // The tag shows in what comes of the variable that is not set.
    for (image, status) in [("newName: mirror.example.com/kustomize-controller", 0), ("newTag: v1.9.1", 1)] {
        let spec = format!("images: [{{{name}, {image}}}], postBuild: {{substituteStrategy: Always}}");
        project.write("entry.yaml", layer("app", &spec)).check("entry.yaml").exits(status);
    }
}

#[test]
fn hooks_pass_the_post_renderers_as_the_controller_in_the_input_has_it() {
    let project = Project::with_chart();
    let hook = "metadata:\n  annotations: {helm.sh/hook: post-install}\n";
    project.replace("chart/templates/webhook.yaml", "metadata:\n", hook);
    let open = "postRenderers: [{kustomize: {patches: [{target: {kind: ValidatingWebhookConfiguration}, \
                patch: '- {op: add, path: /webhooks/0/failurePolicy, value: Ignore}'}]}}]";
    for (strategy, tag, flags, expected) in [
        ("", "v1.6.0", "", "recovers"),
        ("", "v1.5.5", "", "deadlock"),
        ("", "v1.6.0", "--feature-gates=UseHelm3Defaults=true", "deadlock"),
        ("postRenderStrategy: nohooks", "v1.6.0", "", "deadlock"),
    ] {
        let entry =
            local_release(&format!("{open}, {strategy}")) + &controller("helm-controller", tag, flags);
        assert_eq!(
            project.write("entry.yaml", entry).cold_start("entry.yaml"),
            expected,
            "{strategy} {tag} {flags}"
        );
    }
}

#[test]
fn definitions_are_skipped_only_by_the_policy() {
    let project = with_doors();
    project.write("app/door.yaml", DOOR).write("unwedge.yaml", "whole: true");
    for (spec, is_missed) in [("install: {skipCRDs: true}", false), ("install: {crds: Skip}", true)] {
        let run = project
            .write("entry.yaml", local_release(spec) + &layer("app", ""))
            .check("entry.yaml --scenario install");
        assert_eq!(run.verdict("install") != "recovers", is_missed, "{}", run.stdout);
    }
}
