//! What a wave, a layer or a hook waits for, and whether that comes in time.

use crate::layers::*;
use crate::support::*;

const WAVE: &str = "argocd.argoproj.io/sync-wave";

fn object(api_version: &str, kind: &str, name: &str, fields: &str) -> String {
    format!(
        "---\n{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: {name}, namespace: gate}}, {fields}}}\n"
    )
}

fn pods(kind: &str, name: &str, pod: &str) -> String {
    let (version, selector) = match kind {
        "Job" => ("batch/v1", String::new()),
        _ => ("apps/v1", format!("selector: {{matchLabels: {{app: {name}}}}},")),
    };
    let template = format!("template: {{metadata: {{labels: {{app: {name}}}}}, spec: {{{pod}}}}}");
    object(version, kind, name, &format!("spec: {{{selector} {template}}}"))
}

fn mounting(kind: &str, volume: &str) -> String {
    pods(kind, "web", &format!("containers: [{{name: a, image: web}}], volumes: [{{name: v, {volume}}}]"))
}

fn claim(mode: &str) -> String {
    let class = format!("provisioner: disks.example.com, volumeBindingMode: {mode}");
    object("v1", "PersistentVolumeClaim", "data", "spec: {storageClassName: disks}")
        + &object("storage.k8s.io/v1", "StorageClass", "disks", &class)
}

/// What is awaited, and what that takes.
fn pairs() -> Vec<(String, String)> {
    let issuer = object("cert-manager.io/v1", "Issuer", "ca", "spec: {selfSigned: {}}");
    let route = "spec: {rules: [{backendRefs: [{name: web}]}]}";
    let scaler = "spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}";
    let provided = "csi: {driver: secrets-store.csi.k8s.io, volumeAttributes: {secretProviderClass: vault}}";
    let script =
        "containers: [{name: a, image: tool, command: [sh, -c, 'kubectl create secret generic keys']}]";
    vec![
        (claim("WaitForFirstConsumer"), mounting("Deployment", "persistentVolumeClaim: {claimName: data}")),
        (
            object(
                "cert-manager.io/v1",
                "Certificate",
                "web",
                "spec: {secretName: tls, issuerRef: {name: ca}}",
            ),
            issuer,
        ),
        (
            object("gateway.networking.k8s.io/v1", "HTTPRoute", "web", route),
            object("v1", "Service", "web", "spec: {ports: [{port: 80}]}"),
        ),
        (
            object("autoscaling/v2", "HorizontalPodAutoscaler", "web", scaler),
            mounting("Deployment", "emptyDir: {}"),
        ),
        (
            mounting("Job", provided),
            object("secrets-store.csi.x-k8s.io/v1", "SecretProviderClass", "vault", "spec: {}"),
        ),
        (mounting("Deployment", "secret: {secretName: keys}"), pods("Job", "keys", script)),
    ]
}

#[test]
fn a_wave_never_ends_if_what_it_waits_for_takes_a_later_one() {
    let project = Project::bare();
    for (awaited, taken) in pairs() {
        for (wave, expected) in [("1", "deadlock"), ("0", "recovers")] {
            project.write(
                "all.yaml",
                awaited.clone() + &annotated(&taken, WAVE, wave) + &annotated(SETTINGS, WAVE, "2"),
            );
            install(&project, "all.yaml --installer argocd", expected);
        }
    }
}

#[test]
fn what_lies_between_two_such_waves_is_not_blamed() {
    let project = Project::with_chart();
    let (certificate, issuer) = pairs().swap_remove(1);
    let between = ["a", "b"].map(|name| annotated(&object("v1", "ConfigMap", name, "data: {}"), WAVE, "1"));
    project.write("one/all.yaml", between.concat() + &certificate + &annotated(&issuer, WAVE, "2"));
    let run = install(project.write("entry.yaml", app("one")), "entry.yaml", "deadlock");
    let run = run.says("never gets to apply Issuer gate/ca");
    assert!(!run.stdout.contains("ConfigMap"), "{}", run.stdout);
}

#[test]
fn a_layer_waits_for_a_claim_only_if_it_is_told_to_and_the_claim_takes_a_pod() {
    let project = Project::with_chart();
    project.write("two/all.yaml", mounting("Deployment", "persistentVolumeClaim: {claimName: data}"));
    for (mode, waits, expected) in [
        ("WaitForFirstConsumer", true, "deadlock"),
        ("WaitForFirstConsumer", false, "recovers"),
        ("Immediate", true, "recovers"),
    ] {
        let layers = layer("one", &format!("wait: {waits}")) + &layer("two", "dependsOn: [{name: one}]");
        install(
            project.write("one/all.yaml", claim(mode)).write("entry.yaml", layers),
            "entry.yaml",
            expected,
        );
    }
}

#[test]
fn a_reference_that_no_list_has_is_only_a_guess() {
    let canary =
        object("flagger.app/v1beta1", "Canary", "web", "spec: {settingsConfigMapRef: {name: settings}}");
    let project = Project::bare();
    project.write("all.yaml", canary + &annotated(SETTINGS, WAVE, "1"));
    install(&project, "all.yaml --installer argocd", "unknown").says("ConfigMap gate/settings");
}

#[test]
fn an_expression_takes_the_place_of_the_ready_condition() {
    let project = Project::with_chart();
    project.write("one/all.yaml", NEEDS_SETTINGS).write("two/all.yaml", SETTINGS);
    for (expression, expected) in [
        ("dep.metadata.generation > 0", "recovers"),
        ("dep.status.conditions.exists(it, it.type == 'Ready' && it.status == 'True')", "deadlock"),
        ("dep.status.lastAppliedRevision != ''", "unknown"),
    ] {
        let later = layer("two", &format!("dependsOn: [{{name: one, readyExpr: \"{expression}\"}}]"));
        install(project.write("entry.yaml", layer("one", "wait: true") + &later), "entry.yaml", expected);
    }
}
