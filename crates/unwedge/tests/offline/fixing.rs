//! Which edit `fix` picks, and how it treats people's files.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use serde_json::Value;
use unwedge_core::remedy::Change;
use unwedge_manifest::{Editor, Loader, write_all};

use crate::fixture::*;

fn strategies(flags: &str, manifest: &str) -> String {
    let plan: Value =
        serde_json::from_str(&run(&alone(&format!("fix - -o json {flags}")), manifest).stdout).unwrap();
    let names: Vec<&str> =
        plan["edits"].as_array().unwrap().iter().map(|edit| edit["strategy"].as_str().unwrap()).collect();
    if plan["recovers"] == true { names.join(" ") } else { "unsolved".into() }
}

#[test]
fn picks_the_edit_that_gives_up_least() {
    let by_label =
        format!("{PODS}, namespaceSelector: {{matchExpressions: [{{key: exempt, operator: DoesNotExist}}]}}");
    let other = webhook("other", &by_label)
        .replace("service: {name: other, namespace: other}", "url: 'https://example.com'");
    let cycle = gate(&format!("{PODS}, {}", skipping("gate")))
        + &backend("mesh", "")
        + &webhook("mesh", &format!("{PODS}, {}", skipping("mesh")));
    let slow = gate(&format!("{}, failurePolicy: Ignore", rules("UPDATE", "nodes/status")));
    let missing_param = policy(
        "paramKind: {apiVersion: v1, kind: ConfigMap}",
        "paramRef: {name: a, namespace: b, parameterNotFoundAction: Deny}",
    );
    let shop = workload("Deployment", "web", "shop", "");
    let lost = example("reports/lost-config-map.yaml");
    let cilium = |key: &str| {
        format!(
            "---\n{{apiVersion: cilium.io/v2, kind: CiliumNetworkPolicy, metadata: {{name: a, namespace: db}}, spec: \
             {{ingress: [{{fromEndpoints: [{{matchExpressions: [{{key: '{key}', operator: Exists}}]}}]}}]}}}}\n"
        )
    };
    let cases = [
        ("", gate(&by_label), "label-namespace"),
        ("", gate(&by_label) + &cilium("k8s:io.cilium.k8s.namespace.labels.exempt"), "match-condition"),
        ("", gate(&by_label) + &cilium("exempt"), "label-namespace"),
        ("", gate(&by_label) + &other, "match-condition"),
        (
            "",
            gate(&format!("{PODS}, {}", condition("object.metadata.labels['a'] == 'b'"))),
            "guard-expression",
        ),
        ("", gate(PODS), "match-condition"),
        ("", gate(&by_label.replace("exempt", "pod-security.kubernetes.io/enforce")), "match-condition"),
        (
            "",
            gate(&format!("{PODS}, {}", condition("namespaceObject.metadata.name != 'gate'"))) + &shop,
            "unsolved",
        ),
        ("--kube-version 1.27", gate(PODS), "skip-namespace"),
        ("--kube-version 1.20", gate(&format!("{PODS}, {}", skipping("gate"))), "label-namespace"),
        ("--kube-version 1.27", gate(&rules("UPDATE", "nodes, secrets")), "fail-open"),
        ("--kube-version 1.27", slow, "shorten-timeout"),
        ("--strategy fail-open", gate(PODS), "fail-open"),
        ("", cycle, "match-condition"),
        (
            "--scenario install",
            webhook("gate", &rules("CREATE", "deployments")) + &backend("gate", ""),
            "reorder",
        ),
        ("--scenario lost-object", lost.clone(), "refuse-deletion match-condition"),
        ("--scenario lost-object --kube-version 1.27", lost, "fail-open"),
        ("", shop.clone() + &missing_param, "fail-open"),
        ("", shop + &policy("validations: [{expression: 'false'}]", ""), "unsolved"),
        ("--platform openshift", example("reports/unused-webhooks.yaml"), "remove-unused"),
        ("", gate(&format!("{PODS}, failurePolicy: Ignore")), ""),
    ];
    for (flags, manifest, expected) in cases {
        assert_eq!(strategies(flags, &manifest), expected, "{flags}\n{manifest}");
    }
}

#[test]
fn a_warning_that_nobody_asked_about_never_costs_the_failure_policy() {
    let everything = gate(&format!("{}, {}", rules("CREATE, UPDATE", "'*'"), skipping("gate")))
        + &workload("Deployment", "web", "shop", "");
    let chosen = strategies("", &everything);
    assert!(chosen.contains("match-condition") && !chosen.contains("fail-open"), "{chosen}");
}

#[test]
fn sparing_a_retry_opens_only_the_refused_objects() {
    let everything = gate(&rules("CREATE, UPDATE", "'*'")) + &backend("shop", "");
    let fixed = run("fix - --platform none -o yaml --scenario reinstall", everything).stdout;
    assert_eq!(verdict("--scenario reinstall", &fixed), "recovers");
    let pod = "operation: CREATE, resource: {group: '', version: v1, resource: pods}, namespace: shop, userInfo: {username: a, groups: []}, object: {}";
    assert_eq!(outcome(&fixed, "webhooks", "", pod), "called");
    assert!(fixed.contains("fail-open.gate.example.com"));
}

#[test]
fn a_reorder_keeps_the_header_and_never_crosses_files() {
    let (configuration, rest) = (webhook("gate", &rules("CREATE", "deployments")), backend("gate", ""));
    for header in ["# A licence.\n", "%YAML 1.1\n"] {
        let fixed =
            run("fix - --platform none -o yaml --scenario install", format!("{header}{configuration}{rest}"))
                .stdout;
        assert_eq!(fixed, format!("{header}{rest}{configuration}"));
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.yaml"), configuration).unwrap();
    fs::write(folder.path().join("b.yaml"), rest).unwrap();
    let statuses = ["fix . --write", "check ."]
        .map(|command| run_in(folder.path(), &format!("{command} --scenario install"), "").status);
    assert_eq!(statuses, [0, 0]);
}

fn outcome(manifest: &str, list: &str, flags: &str, request: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("input.yaml"), manifest).unwrap();
    let run = run_in(
        folder.path(),
        &format!("explain input.yaml --request - -o json {flags}"),
        format!("{{request: {{{request}}}}}"),
    );
    serde_json::from_str::<Value>(&run.stdout).expect(&run.stderr)[list][0]["outcome"].clone()
}

#[test]
fn a_pod_elsewhere_gains_nothing_by_posing_as_the_backend() {
    let impostor =
        "operation: CREATE, resource: {version: v1, resource: pods}, namespace: shop, name: gate-1,
        userInfo: {username: 'system:serviceaccount:kube-system:replicaset-controller', groups: []},
        object: {metadata: {name: gate-1, labels: {app: gate, kubernetes.io/metadata.name: gate}}}";
    for flags in ["--kube-version 1.34", "--kube-version 1.27", "--kube-version 1.20"] {
        let fixed = run(&alone(&format!("fix - -o yaml {flags}")), gate(PODS)).stdout;
        assert_eq!(verdict(flags, &fixed), "recovers");
        assert_eq!(outcome(&fixed, "webhooks", flags, impostor), "called", "{flags}");
        assert!(!fixed.contains("Ignore"));
    }
}

#[test]
fn the_policy_holds_against_a_collection_delete_but_not_the_namespace_controller() {
    let fixed = run(
        "fix - --platform none -o yaml --strategy refuse-deletion",
        example("reports/lost-config-map.yaml"),
    )
    .stdout;
    let deletion = |user: &str| {
        let request = "operation: DELETE, resource: {version: v1, resource: configmaps}, namespace: events, oldObject: {metadata: {name: defaults}}";
        outcome(&fixed, "policies", "", &format!("{request}, userInfo: {{username: '{user}'}}"))
    };
    assert_eq!(deletion("admin"), "rejected");
    assert_eq!(deletion("system:serviceaccount:kube-system:namespace-controller"), "called");
}

#[test]
fn a_program_that_registers_itself_gets_its_flag_changed() {
    let fixed = run("fix - --platform none -o yaml", example("reports/registers-itself.yaml"));
    assert!(
        fixed.stdout.ends_with("            - --ignored-vpa-object-namespaces=kube-system\n"),
        "{}",
        fixed.stdout
    );
}

#[test]
fn write_keeps_every_other_byte() {
    let folder = tempfile::tempdir().unwrap();
    let encode = |text: &str| {
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let (file, text) = (folder.path().join("input.yaml"), example("reports/label-on-pod.yaml"));
    fs::write(&file, encode(&text)).unwrap();
    assert!(run_in(folder.path(), "fix input.yaml", "").stdout.contains("+    control-plane: serving"));
    assert_eq!(fs::read(&file).unwrap(), encode(&text));

    assert_eq!(run_in(folder.path(), "fix input.yaml --platform none --write", "").status, 0);
    assert_eq!(
        fs::read(&file).unwrap(),
        encode(&text.replacen(
            "  name: serving\n",
            "  name: serving\n  labels:\n    control-plane: serving\n",
            1
        ))
    );
}

#[test]
fn write_keeps_the_owner_and_the_mode() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("input.yaml");
    fs::write(&file, gate(PODS)).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    let attributes = || file.metadata().map(|it| (it.uid(), it.gid(), it.mode())).unwrap();
    if attributes().0 == 0 {
        std::os::unix::fs::chown(&file, Some(1000), Some(1000)).unwrap();
    }
    let before = attributes();
    assert!(run_in(folder.path(), "fix input.yaml --write", "").stderr.contains("wrote input.yaml"));
    assert_eq!(attributes(), before);
}

#[test]
fn the_rules_that_stay_keep_their_comments() {
    let rules = "    rules:
      # Why these.
      - operations: [CREATE] # And no other.
        apiGroups: ['']
        apiVersions: [v1]
        resources:
          - pods
          - secrets # The point of it all.
          - services
      - {operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments]}
";
    let manifest = example("reports/label-on-pod.yaml");
    let manifest = format!("{}{rules}", manifest.split_once("    rules:").unwrap().0);
    let fixed =
        run("fix - --platform none -o yaml --kube-version 1.27 --strategy fail-open", manifest).stdout;
    let kept = rules.replace("          - pods\n", "").replace("          - services\n", "");
    let (kept, _moved_to_the_twin) = kept.split_once("      - {").unwrap();
    assert!(fixed.contains(&format!("{kept}  - name: fail-open.")), "{fixed}");
}

#[test]
fn a_file_that_is_named_twice_gets_every_edit() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("input.yaml"), example("reports/lost-config-map.yaml")).unwrap();
    assert_eq!(run_in(folder.path(), "fix . input.yaml --write --scenario lost-object", "").status, 0);
    let written = fs::read_to_string(folder.path().join("input.yaml")).unwrap();
    assert!(written.contains("kind: ValidatingAdmissionPolicy\n") && written.contains("matchConditions"));
}

#[test]
fn two_readings_of_one_file_are_not_both_written() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = ["a", "b"].map(|name| object("v1", "ConfigMap", &format!("name: {name}"), "")).concat();
    fs::write(&file, &text).unwrap();
    let mut loader = Loader::new("one", Default::default());
    loader.add_path(file.path());
    loader.namespace = "two".into();
    loader.add_path(file.path());
    let manifests = loader.finish();
    let objects = manifests.objects().unwrap();
    let mut editor = Editor::new(&manifests.sources, &objects);
    for first in [&objects[0], &objects[2]] {
        editor.apply(&Change::MoveLast { object: first.id.clone() }).unwrap();
    }
    assert!(write_all(&editor.finish()).unwrap_err().to_string().contains("read twice"));
    assert_eq!(fs::read_to_string(&file).unwrap(), text);
}

#[test]
fn an_unsafe_edit_changes_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let other = backend("mesh", "")
        + &webhook("mesh", &format!("{PODS}, objectSelector: {{matchLabels: {{app: mesh}}}}"));
    let shared = "---\nkind: List\napiVersion: v1\nitems:\n- {apiVersion: v1, kind: Namespace, metadata: {name: serving, labels: &all {team: a}}}\n\
                  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: *all}}\n";
    for (text, mode, expected) in
        [(example("reports/label-on-pod.yaml") + shared, 0o644, "anchor"), (gate(PODS), 0o444, "read-only")]
    {
        let (first, second) = (folder.path().join("a.yaml"), folder.path().join("b.yaml"));
        fs::write(&first, &other).unwrap();
        fs::write(&second, &text).unwrap();
        fs::set_permissions(&second, fs::Permissions::from_mode(mode)).unwrap();
        let run = run_in(folder.path(), "fix . --write", "");
        assert!(run.status == 2 && run.stderr.contains(expected), "{}", run.stderr);
        assert_eq!(
            (fs::read_to_string(first).unwrap(), fs::read_to_string(second).unwrap()),
            (other.clone(), text)
        );
    }
}

#[test]
fn a_file_that_changed_meanwhile_is_not_overwritten() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, gate(PODS)).unwrap();
    let mut loader = Loader::new("default", Default::default());
    loader.add_path(file.path());
    let manifests = loader.finish();
    let objects = manifests.objects().unwrap();
    let mut editor = Editor::new(&manifests.sources, &objects);
    editor.apply(&Change::MoveLast { object: objects[0].id.clone() }).unwrap();
    fs::write(&file, "theirs").unwrap();
    assert!(write_all(&editor.finish()).unwrap_err().to_string().contains("has changed"));
    assert_eq!(fs::read_to_string(&file).unwrap(), "theirs");
}

#[test]
fn an_undeclared_namespace_is_added_only_to_a_plain_stream() {
    let manifest = example("reports/label-on-pod.yaml").split_once("---\n").unwrap().1.to_owned();
    let command = "kubectl label namespace serving control-plane=serving";
    assert_eq!(verdict("", &run("fix - --platform none -o yaml", manifest.as_str()).stdout), "recovers");
    assert!(run("fix - --platform none", manifest.as_str()).stderr.contains(command));
    let release = run("fix - --platform none -o yaml --installer helm", manifest.as_str());
    assert_eq!((release.status, release.stderr.contains(command), release.stdout), (1, true, manifest));
}

#[test]
fn a_selection_that_the_input_does_not_allow_is_refused() {
    for (flags, reason) in [("--lose Deployment/gate/other", "not in the input"), ("--scenario now", "live")]
    {
        let run = run(&alone(&format!("fix - {flags}")), gate(PODS));
        assert!(run.status == 2 && run.stderr.contains(reason), "{}", run.stderr);
    }
}

#[test]
fn a_generated_file_is_offered_a_patch() {
    let generated = gate(PODS).replace(
        "Configuration, metadata: {name: gate",
        "Configuration, metadata: {name: mutating-webhook-configuration",
    );
    assert!(run("fix - --platform none", generated).stderr.contains("kind: Component"));
    insta::assert_snapshot!(run("fix - --platform none -o kustomize --kube-version 1.27", gate(PODS)).stdout, @r#"
    apiVersion: kustomize.config.k8s.io/v1alpha1
    kind: Component
    patches:
    - target:
        kind: MutatingWebhookConfiguration
        name: gate
      patch: |
        - op: test
          path: /webhooks/0/name
          value: gate.example.com
        - op: add
          path: /webhooks/0/namespaceSelector
          value:
            matchExpressions:
            - key: kubernetes.io/metadata.name
              operator: NotIn
              values:
              - gate
    "#);
}

#[test]
fn no_character_that_reorders_text_is_printed_raw() {
    for letter in ['\u{202e}', '\u{2066}', '\u{200f}', '\u{61c}'] {
        let escape = format!("\\u{:04x}", u32::from(letter));
        let failing = condition(&format!("object.metadata.labels['a{escape}b'] == 'on'"));
        let flow = gate(&format!("{PODS}, {failing}"));
        let documents = unwedge_core::value::yaml::documents(&flow, Default::default()).unwrap();
        let block: String =
            documents.iter().map(|(it, _)| format!("---\n{}", unwedge_manifest::to_yaml(it))).collect();
        let beside_a_comment =
            block.replace("  matchConditions:\n", &format!("  matchConditions: # {letter}\n"));
        for (manifest, formats) in [(flow, 4), (block, 4), (beside_a_comment, 3)] {
            // A stream passes the user's own lines through as they are.
            for format in ["diff", "json", "kustomize", "yaml"].into_iter().take(formats) {
                let run = run(&format!("fix - --platform none -o {format}"), manifest.as_str());
                assert!(run.stdout.contains(&escape), "{format}: {}{}", run.stdout, run.stderr);
                assert!(
                    !run.stdout.contains(letter) && !run.stderr.contains(letter),
                    "{format}: {}",
                    run.stdout
                );
            }
        }
    }
}
