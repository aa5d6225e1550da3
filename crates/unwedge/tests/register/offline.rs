//! `--dry-run`, and all that is decided before a cluster is asked.

use serde_json::{Value, json};

use crate::fixture::*;

fn dry_run(manifest: &[Value], flags: &str) -> Run {
    without_cluster(manifest, &format!("register - --dry-run -o yaml {flags}"))
}

fn rendered(manifest: &[Value], flags: &str) -> Vec<Value> {
    documents(&dry_run(manifest, flags).exits(0).stdout)
}

fn terms(manifest: &[Value], flags: &str) -> Value {
    first_webhook(&mut rendered(manifest, flags))["namespaceSelector"]["matchExpressions"].take()
}

#[test]
fn a_profile_says_which_webhooks_an_integration_has_and_needs() {
    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": "kueue-manager-config", "namespace": "kueue"},
        "data": {"controller_manager_config.yaml": "integrations: {frameworks: [ray.io/rayjob]}"}});
    let manifest = [kueue(), vec![settings]].concat();
    let cases: [(&str, &[&str]); 4] = [
        ("--enable batch/job", &["mjob.kb.io", "mworkload.kb.io"]),
        ("--enable deployment", &["mdeployment.kb.io", "mpod.kb.io", "mworkload.kb.io"]),
        ("--enable=", &["mworkload.kb.io"]),
        ("", &["mrayjob.kb.io", "mworkload.kb.io"]),
    ];
    for (flags, expected) in cases {
        assert_eq!(names(&rendered(&manifest, flags)[0]), expected, "{flags}");
    }
    dry_run(&manifest, "--enable batch/job").logs("get no webhook: ray.io/rayjob");
    dry_run(&manifest, "--enable job")
        .exits(2)
        .logs("the known ones are: pod, deployment, batch/job, ray.io/rayjob");
}

#[test]
fn annotations_and_flags_define_integrations_too() {
    let mut manifest = [configuration(
        VALIDATING,
        "gate",
        ["a", "b", "c"].map(|it| webhook(it, "gate", "things.example.com")),
    )];
    manifest[0]["metadata"]["annotations"] =
        json!({"unwedge/integrations": "one=a\ntwo=b", "unwedge/integration-requires": "two=one"});
    let cases: [(&str, &[&str]); 5] = [
        ("", &["a", "b", "c"]),
        ("--enable one", &["a", "c"]),
        ("--enable two", &["a", "b", "c"]),
        ("--enable one --integration three=c", &["a"]),
        ("--enable three --integration three=b,c", &["b", "c"]),
    ];
    for (flags, expected) in cases {
        assert_eq!(names(&rendered(&manifest, flags)[0]), expected, "{flags}");
    }
}

#[test]
fn exclusions_are_added_to_the_author_s() {
    let mut manifest = gate("gate", "pods");
    let own = json!({"key": "tier", "operator": "DoesNotExist"});
    first_webhook(&mut manifest)["namespaceSelector"] =
        json!({"matchExpressions": [own, skipping(&["gate"])]});
    let openshift = [
        "gate",
        "kube-system",
        "openshift-dns",
        "openshift-multus",
        "openshift-ovn-kubernetes",
        "openshift-service-ca",
    ];
    let cases: [(&str, &[&str]); 6] = [
        ("--ignored-namespaces a,gate,a", &["gate", "a"]),
        ("--platform gke", &["gate", "kube-node-lease", "kube-system"]),
        ("--platform gke --cover-platform-namespaces", &["gate"]),
        ("--platform openshift", &openshift),
        ("--platform aks", &["gate", "kube-system"]),
        ("--platform aks --webhook-labels admissions.enforcer/disabled:true", &["gate"]),
    ];
    for (flags, skipped) in cases {
        assert_eq!(terms(&manifest, flags), json!([own, skipping(skipped)]), "{flags}");
    }
    first_webhook(&mut manifest)["namespaceSelector"] = json!({"matchLabels": {NAME_LABEL: "kube-system"}});
    dry_run(&manifest, "--platform aks").exits(0).logs("never sees on aks without the webhook label");
}

#[test]
fn check_agrees_that_the_result_recovers() {
    let mut everything = gate("gate", "*.*");
    first_webhook(&mut everything)["rules"][0]["operations"] = json!(["CREATE", "UPDATE"]);
    for manifest in [gate("gate", "pods"), everything] {
        for flags in ["--kube-version 1.20", "--kube-version 1.34", "--platform openshift", "--platform eks"]
        {
            let check = format!("check - --scenario cold-start,pod-loss {flags}");
            without_cluster(&manifest, &check).exits(1);
            let registered = [manifest.clone(), rendered(&manifest, flags)].concat();
            without_cluster(&registered, &check).exits(0);
        }
    }
}

#[test]
fn a_backend_that_is_not_in_sight_is_still_spared() {
    assert_eq!(terms(&gate("gate", "pods")[3..], ""), json!([skipping(&["gate"])]));
    assert_eq!(terms(&gate("gate", "things.example.com")[3..], ""), Value::Null);
}

#[test]
fn an_old_configuration_keeps_the_defaults_of_its_version() {
    let mut manifest = gate("gate", "things.example.com");
    manifest[3]["apiVersion"] = "admissionregistration.k8s.io/v1beta1".into();
    first_webhook(&mut manifest)["clientConfig"]["caBundle"] = "Cg==".into();
    let mut result = rendered(&manifest, "");
    assert_eq!(result[0]["apiVersion"], "admissionregistration.k8s.io/v1");
    let webhook = first_webhook(&mut result);
    assert_eq!([&webhook["failurePolicy"], &webhook["matchPolicy"]], ["Ignore", "Exact"]);
    assert_eq!(webhook["clientConfig"]["caBundle"], Value::Null);
}

#[test]
fn a_deadlock_that_no_exemption_ends_is_refused() {
    let run = dry_run(&gate("gate", "nodes"), "--kube-version 1.20").exits(1);
    assert_eq!(run.logs("set failurePolicy: Ignore on webhook check.gate.example.com").stdout, "");

    let mut bare = gate("gate", "pods");
    bare[2] = json!({"apiVersion": "v1", "kind": "Pod", "spec": bare[2]["spec"]["template"]["spec"],
                     "metadata": {"name": "gate", "namespace": "gate", "labels": {"app": "gate"}}});
    dry_run(&bare, "").exits(1).logs("refusing to register");
}

#[test]
fn json_holds_the_result_or_the_refusal() {
    let words = "register - --dry-run -o json --kube-version 1.20";
    let result = without_cluster(&gate("gate", "pods"), words).exits(0).json();
    let created = json!({"object": "ValidatingWebhookConfiguration/gate", "webhooks": ["check.gate.example.com"], "change": "created"});
    assert_eq!((&result["configurations"], &result["deadlocks"]), (&json!([created]), &json!([])));
    assert_eq!(result["notes"][0]["kind"], "exemption");

    let refusal = without_cluster(&gate("gate", "nodes"), words).exits(1).json();
    assert_eq!(refusal["configurations"], json!([]));
    assert!(refusal["deadlocks"][0].as_str().unwrap().starts_with("after a cold start"), "{refusal}");
    without_cluster(&gate("gate", "pods"), "register - --verify -o yaml").exits(2).logs("neither --verify");
}

#[test]
fn a_program_that_registers_itself_gets_its_own_flags() {
    let manifest = backend("vpa", "example.com/vpa-admission-controller:1.3.0");
    let run = |manifest, flags| without_cluster(manifest, &format!("register - {flags}")).exits(0);
    let heading = "For the same effect, set in Deployment/vpa/vpa:\n";
    assert_eq!(
        run(&manifest, "--platform aks --webhook-labels admissions.enforcer/disabled=true").stdout,
        format!("{heading}  --webhook-labels=admissions.enforcer/disabled:true\n")
    );
    assert_eq!(
        run(&manifest, "--platform gke --webhook-labels oops").logs(r#"item="oops""#).stdout,
        format!("{heading}  --ignored-vpa-object-namespaces=kube-node-lease,kube-system\n")
    );
    // Out of the enforcer's shelter, a fail-closed one in kube-system would block its own pod.
    let mut strict = backend("kube-system", "example.com/vpa-admission-controller:1.3.0");
    strict[2]["spec"]["template"]["spec"]["containers"][0]["args"] =
        json!(["--webhook-failure-policy-fail=true", "--webhook-service=kube-system"]);
    let exposed = run(&strict, "--platform aks --webhook-labels admissions.enforcer/disabled:true");
    assert!(exposed.stdout.contains("--ignored-vpa-object-namespaces=kube-system"), "{exposed:?}");

    let older = backend("vpa", "example.com/vpa-admission-controller:1.2.0");
    without_cluster(&older, "register - --webhook-labels a:1")
        .exits(2)
        .logs("no known setting for labelling");
    without_cluster(&manifest, "register - --verify").exits(2);
}

#[test]
fn bad_input_is_an_error_that_says_what_is_wrong() {
    let key = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&key, format!("{CERTIFICATE}-----BEGIN PRIVATE KEY-----\nhush\n")).unwrap();
    let with = |field: &str, value: Value| {
        let mut manifest = gate("gate", "pods");
        first_webhook(&mut manifest)[field] = value;
        manifest
    };
    let (fine, with_key) = (gate("gate", "pods"), format!("--ca-bundle {}", key.path().display()));
    let cases = [
        (backend("gate", "gate:1"), "", "no webhook configuration"),
        (with("failurPolicy", "Fail".into()), "", "no such field"),
        (with("sideEffects", "Some".into()), "", "must declare sideEffects"),
        (
            with("clientConfig", json!({"service": {"namespace": "gate", "name": "gate", "port": 1}})),
            "",
            "could never be called",
        ),
        (fine.clone(), "--ignored-namespaces Upper", "invalid ignored namespace"),
        (fine.clone(), "--platform moon", "there are aks"),
        (fine.clone(), "--integration a=nope", "names the webhook \"nope\""),
        (fine.clone(), &with_key, "holds a private key"),
    ];
    for (manifest, flags, expected) in cases {
        let run = dry_run(&manifest, flags).exits(2).logs(expected);
        assert!(run.stdout.is_empty() && !run.stderr.contains("hush"), "{run:?}");
    }
    without_cluster(&fine, "register -").exits(2).logs("kubeconfig");
}
