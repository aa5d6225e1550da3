//! Small manifests, and one way to run the binary on them.

use std::path::Path;

use serde_json::Value;

pub use crate::docs::repository;

pub const PODS: &str =
    "rules: [{operations: [CREATE], apiGroups: [''], apiVersions: ['*'], resources: [pods]}]";
pub const NETWORK_PLUGIN: &str = "hostNetwork: true, tolerations: [{operator: Exists}], volumes: [{name: cni, hostPath: {path: /etc/cni/net.d}}]";

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `unwedge` in `folder`, with arguments that hold no spaces.
pub fn run_in(folder: &Path, arguments: &str, stdin: impl Into<Vec<u8>>) -> Run {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_unwedge"));
    let output = command
        .current_dir(folder)
        .args(arguments.split_whitespace())
        .env("NO_COLOR", "1")
        .write_stdin(stdin)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

pub fn run(arguments: &str, stdin: impl Into<Vec<u8>>) -> Run {
    run_in(&repository(), arguments, stdin)
}

/// The JSON report on a manifest, which is the whole cluster unless `flags` name a platform.
pub fn check(flags: &str, manifest: &str) -> Value {
    check_as_typed(&alone(flags), manifest)
}

/// `flags` for a manifest that is the whole cluster, unless they name a platform.
pub fn alone(flags: &str) -> String {
    if flags.contains("--platform") { flags.into() } else { format!("{flags} --platform none") }
}

pub fn check_as_typed(flags: &str, manifest: &str) -> Value {
    let run = run(&format!("check - -o json {flags}"), manifest);
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("no report: {}", run.stderr))
}

pub fn verdict(flags: &str, manifest: &str) -> String {
    check(flags, manifest)["scenarios"][0]["verdict"].as_str().unwrap().to_owned()
}

pub fn ids(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().map(|finding| finding["id"].as_str().unwrap()).collect()
}

pub fn object(api_version: &str, kind: &str, metadata: &str, rest: &str) -> String {
    format!("---\n{{apiVersion: {api_version}, kind: {kind}, metadata: {{{metadata}}}, {rest}}}\n")
}

pub fn workload(kind: &str, name: &str, namespace: &str, pod_spec: &str) -> String {
    let template = format!(
        "{{metadata: {{labels: {{app: {name}}}}}, spec: {{containers: [{{name: main, image: 'example.com/{name}:1'}}], {pod_spec}}}}}"
    );
    let api_version = if kind == "Job" { "batch/v1" } else { "apps/v1" };
    object(
        api_version,
        kind,
        &format!("name: {name}, namespace: {namespace}"),
        &format!("spec: {{template: {template}}}"),
    )
}

pub fn service(name: &str) -> String {
    object(
        "v1",
        "Service",
        &format!("name: {name}, namespace: {name}"),
        &format!("spec: {{selector: {{app: {name}}}, ports: [{{port: 443}}]}}"),
    )
}

/// A Namespace, Service and Deployment, all called `name`.
pub fn backend(name: &str, pod_spec: &str) -> String {
    object("v1", "Namespace", &format!("name: {name}"), "")
        + &service(name)
        + &workload("Deployment", name, name, pod_spec)
}

/// A configuration whose one webhook, `NAME.example.com`, calls the backend `name`.
pub fn webhook(name: &str, fields: &str) -> String {
    let client = format!("clientConfig: {{service: {{name: {name}, namespace: {name}}}}}");
    let webhooks = format!(
        "webhooks: [{{name: {name}.example.com, {client}, sideEffects: None, admissionReviewVersions: [v1], {fields}}}]"
    );
    object(
        "admissionregistration.k8s.io/v1",
        "MutatingWebhookConfiguration",
        &format!("name: {name}"),
        &webhooks,
    )
}

pub fn rules(operations: &str, resources: &str) -> String {
    format!(
        "rules: [{{operations: [{operations}], apiGroups: ['*'], apiVersions: ['*'], resources: [{resources}]}}]"
    )
}

pub fn skipping(namespaces: &str) -> String {
    format!(
        "namespaceSelector: {{matchExpressions: [{{key: kubernetes.io/metadata.name, operator: NotIn, values: [{namespaces}]}}]}}"
    )
}

pub fn condition(expression: &str) -> String {
    format!("matchConditions: [{{name: c, expression: \"{expression}\"}}]")
}

/// The backend `gate` and its webhook.
pub fn gate(fields: &str) -> String {
    backend("gate", "") + &webhook("gate", fields)
}

/// A policy on the creation of pods, and its binding.
pub fn policy(spec: &str, binding: &str) -> String {
    let constraints = PODS.replace("rules", "resourceRules");
    let group = "admissionregistration.k8s.io/v1";
    object(
        group,
        "ValidatingAdmissionPolicy",
        "name: limits",
        &format!("spec: {{matchConstraints: {{{constraints}}}, {spec}}}"),
    ) + &object(
        group,
        "ValidatingAdmissionPolicyBinding",
        "name: limits",
        &format!("spec: {{policyName: limits, validationActions: [Deny], {binding}}}"),
    )
}

pub fn example(name: &str) -> String {
    std::fs::read_to_string(repository().join("examples").join(name)).unwrap()
}
