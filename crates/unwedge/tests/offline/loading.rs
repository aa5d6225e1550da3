//! Input as people really save it, and input that is wrong.

use std::fs;

use crate::fixture::*;

const NAME: &str = "reports/label-on-pod.yaml";

fn json_objects() -> Vec<serde_json::Value> {
    let documents = unwedge_core::value::yaml::documents(&example(NAME), Default::default()).unwrap();
    documents.iter().map(|(body, _)| body.to_json()).collect()
}

#[test]
fn every_form_gives_the_same_finding() {
    let text = example(NAME);
    let list = serde_json::json!({"apiVersion": "v1", "kind": "List", "items": json_objects()});
    let forms: [(&str, Vec<u8>); 8] = [
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("byte-order mark", format!("\u{feff}{text}").into()),
        ("UTF-16", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("empty documents", text.replace("---\n", "...\n--- # next\n---\n").into()),
        ("no final newline", text.trim_end().into()),
        ("JSON stream", json_objects().iter().map(|object| format!("{object:#}")).collect::<String>().into()),
        ("JSON List", list.to_string().into()),
        ("YAML List", unwedge_manifest::to_yaml(&(&list).into()).into()),
    ];
    let expected = &check("", &text)["findings"][0];
    for (name, bytes) in forms {
        let report: serde_json::Value =
            serde_json::from_str(&run("check - -o json", bytes.clone()).stdout).expect(name);
        assert_eq!(report["findings"][0]["chain"], expected["chain"], "{name}");
        let fixed = run("fix - -o yaml", bytes);
        assert_eq!(verdict("", &fixed.stdout), "recovers", "{name}: {}", fixed.stderr);
    }
}

#[test]
fn bad_input_is_refused_with_its_line() {
    let cases = [
        ("failurePolicy: Fail", "failurePolicy: fail", "unknown variant `fail`"),
        ("failurePolicy: Fail", "failurepolicy: Ignore", "no such field"),
        ("failurePolicy: Fail", "timeoutSeconds: soon", "expected a whole number"),
        ("failurePolicy: Fail", "failurePolicy: {{ .Values.policy }}", "helm template"),
        ("failurePolicy: Fail", "matchConditions: [{name: a, expression: 'object.'}]", "does not parse"),
        ("failurePolicy: Fail", "matchConditions: [{name: a, expression: objet.a}]", "`objet`"),
        (
            "failurePolicy: Fail",
            "objectSelector: {matchExpressions: [{key: a, operator: In}]}",
            "needs values",
        ),
        ("failurePolicy: Fail", "objectSelector: {app: a}", "unknown field `app`"),
        ("control-plane: serving", "control-plane: yes", "put it in quotes"),
        ("    sideEffects: None", "\tsideEffects: None", "broken YAML"),
    ];
    let text = example(NAME);
    for (old, new, expected) in cases {
        let line = text.lines().position(|line| line.contains(old)).unwrap() + 1;
        let run = run("check -", text.replace(old, new));
        assert_eq!(run.status, 2, "{new}");
        assert!(
            run.stderr.contains(&format!("<stdin>:{line}:")) && run.stderr.contains(expected),
            "{new}: {}",
            run.stderr
        );
    }
}

#[test]
fn no_input_is_never_clean() {
    for stdin in ["", "# nothing\n", "replicas: 2\n", "just words"] {
        assert_eq!(run("check - --fail-on never", stdin).status, 2, "{stdin:?}");
    }
    assert_eq!(run("check no-such-file.yaml", "").status, 2);
    for flags in [
        "--lose Deployment/gate/other",
        "--platform mars",
        "--scenario now",
        "--scenario lost-object --lose Deployment/gate/gate",
    ] {
        assert_eq!(run(&format!("check - {flags}"), gate(PODS)).status, 2, "{flags}");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let long_sum = condition(&vec!["1"; 40_000].join("+"));
    let deep = condition(&format!("{}true{}", "[".repeat(5_000), "]".repeat(5_000)));
    for manifest in ["[".repeat(100_000), "{\"a\":".repeat(100_000), gate(&long_sum), gate(&deep)] {
        assert_eq!(run("check -", manifest).status, 2);
    }
    let folder = tempfile::tempdir().unwrap();
    fs::File::create(folder.path().join("huge.yaml"))
        .unwrap()
        .set_len(unwedge_manifest::MAX_BYTES + 1)
        .unwrap();
    assert!(run_in(folder.path(), "check huge.yaml", "").stderr.contains("limit of 256 MiB"));
}

#[test]
fn a_folder_may_hold_other_files_but_no_broken_manifest() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("gate.yml", &gate(&format!("{PODS}, failurePolicy: Ignore")));
    write("values.yaml", "replicas: 2\nkind: Deployment\n");
    write("pipeline.yaml", "test:\n  script: !reference [setup, script]\n");
    write("tsconfig.json", "{ // a comment\n\"a\": [ }");
    assert_eq!(run_in(folder.path(), "check .", "").status, 0);

    write("broken.yaml", "apiVersion: v1\nkind: 'ConfigMap\n");
    let run = run_in(folder.path(), "check . --fail-on never", "");
    assert_eq!(run.status, 2);
    assert!(
        run.stderr.contains("broken.yaml") && run.stdout.contains("cold-start   unknown"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_later_object_replaces_an_earlier_one() {
    assert_eq!(
        verdict("", &(gate(PODS) + &webhook("gate", &format!("{PODS}, failurePolicy: Ignore")))),
        "recovers"
    );
}

#[test]
fn a_secret_is_never_shown() {
    let secret = serde_json::json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"key": "hunter2"}});
    let small = r#"{"apiVersion":"admissionregistration.k8s.io/v1","kind":"MutatingWebhookConfiguration","metadata":{"name":"c"},"webhooks":[{"name":"w","clientConfig":{"url":"https://example.com"}}]}"#;
    let one_line = serde_json::json!({"apiVersion": "v1", "kind": "List", "items": ([vec![secret.clone()], json_objects()].concat())});
    let neighbour = example(NAME).replacen(
        "---\n",
        "---\nstringData:\n  key: hunter2\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\n---\n",
        1,
    );
    for manifest in [format!("{secret}{small}"), one_line.to_string(), neighbour] {
        for command in ["check -", "check - -o json", "fix -", "fix - -o json"] {
            let run = run(command, manifest.as_str());
            assert!(run.status < 2 && !(run.stdout + &run.stderr).contains("hunter2"), "{command}");
        }
    }
}

#[test]
fn names_cannot_steer_a_terminal() {
    let run = run("check -", gate(PODS).replace("gate.example.com", r#""gate\e[2J\e]0;x\a""#));
    assert_eq!(run.status, 1);
    assert!(!run.stdout.contains(['\u{1b}', '\u{7}']));
}
