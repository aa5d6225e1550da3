//! The readers of what an installer's wait takes.

use super::{Table, empty, table};
use crate::cluster::Installer;
use crate::fixture::Fixture;

pub(super) fn tables() -> Vec<Table> {
    vec![built_in_kinds(), custom_resources(), volume_attributes(), scripted_objects()]
}

pub(super) fn guessed() -> Vec<Table> {
    vec![controllers(), references(), namespace_makers()]
}

fn synced() -> Fixture {
    empty().installed_by(Installer::Argocd)
}

fn built_in_kinds() -> Table {
    let claim = |mode: &str| {
        synced()
            .with(
                "storage.k8s.io/v1",
                "StorageClass",
                "disks",
                &format!("provisioner: x.io, volumeBindingMode: {mode}"),
            )
            .with("v1", "PersistentVolumeClaim", "shop/data", "spec: {storageClassName: disks}")
    };
    let scaler = "spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}";
    let scaling =
        |fixture: Fixture| fixture.with("autoscaling/v2", "HorizontalPodAutoscaler", "shop/web", scaler);
    table("readiness")
        .claims("a claim that waits for a pod", claim("WaitForFirstConsumer"), "FirstConsumer")
        .never("one that is bound at once", claim("Immediate"), "FirstConsumer")
        .claims("an autoscaler", scaling(synced()), "is ready with Deployment/shop/web")
        .never("with nobody to wait for it", scaling(empty()), "")
}

fn custom_resources() -> Table {
    let certificate = |issuer: &str| {
        let spec = format!("spec: {{secretName: tls, issuerRef: {{{issuer}}}}}");
        synced().with("cert-manager.io/v1", "Certificate", "shop/web", &spec)
    };
    let route = synced().with(
        "gateway.networking.k8s.io/v1",
        "HTTPRoute",
        "shop/web",
        "spec: {rules: [{backendRefs: [{name: a}, {name: b, namespace: other}]}]}",
    );
    table("resource-readiness")
        .claims("an issuer", certificate("name: ca"), "is ready after Issuer/shop/ca")
        .claims(
            "one for all",
            certificate("name: ca, kind: ClusterIssuer"),
            "is ready after ClusterIssuer/ca",
        )
        .claims("each backend of a route", route, "is ready with Service/other/b")
        .never(
            "another kind",
            synced().with("x.io/v1", "Certificate", "shop/web", "spec: {issuerRef: {name: ca}}"),
            "",
        )
}

fn volume_attributes() -> Table {
    let mounting = |attribute: &str| {
        let volume =
            format!("volumes: [{{name: v, csi: {{driver: d, volumeAttributes: {{{attribute}: vault}}}}}}]");
        empty().workload("Deployment", "shop/web", &volume)
    };
    table("volume-attributes")
        .claims("a provider class", mounting("secretProviderClass"), "needs SecretProviderClass/shop/vault")
        .never("another attribute", mounting("bucket"), "")
}

fn scripted_objects() -> Table {
    let job = |script: &str| {
        empty().running("Job", "shop/keys", "x.io/tool:1", &format!("command: [sh, -c, '{script}']"), "")
    };
    table("scripted-objects")
        .claims("a Secret", job("kubectl create secret generic keys"), "Secret/shop/keys is issued")
        .claims("elsewhere", job("kubectl -n data create cm keys"), "ConfigMap/data/keys is issued")
        .never("in another cluster", job("kubectl --context=far create secret generic keys"), "")
        .never("only read", job("kubectl get secret keys"), "")
}

/// An operator whose role has this one rule.
fn operator(rule: &str) -> Fixture {
    let binding = "roleRef: {kind: ClusterRole, name: operator}, \
        subjects: [{kind: ServiceAccount, name: operator, namespace: kube-system}]";
    synced()
        .workload("Deployment", "kube-system/operator", "serviceAccountName: operator")
        .with("rbac.authorization.k8s.io/v1", "ClusterRole", "operator", &format!("rules: [{{{rule}}}]"))
        .with("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "operator", binding)
}

fn controllers() -> Table {
    let canary =
        |verb: &str| {
            operator(&format!("apiGroups: [flagger.app], resources: [canaries/status], verbs: [{verb}]"))
                .with("flagger.app/v1beta1", "Canary", "kube-system/web", "")
        };
    table("controllers").claims("it may write the status", canary("update"), "Controller").never(
        "it may only read it",
        canary("get"),
        "",
    )
}

fn references() -> Table {
    let canary = |reference: &str| {
        let spec = format!("spec: {{tokenSecretRef: {{{reference}}}}}");
        synced().with("v1", "Secret", "shop/token", "").with(
            "flagger.app/v1beta1",
            "Canary",
            "shop/web",
            &spec,
        )
    };
    table("references")
        .claims("a Secret of the input", canary("name: token"), "is ready with Secret/shop/token")
        .never("an optional one", canary("name: token, optional: true"), "")
        .never("one that the input lacks", canary("name: other"), "")
}

fn namespace_makers() -> Table {
    let used = |verb: &str| {
        operator(&format!("apiGroups: [''], resources: [namespaces], verbs: [{verb}]")).with(
            "v1",
            "ConfigMap",
            "tenant/settings",
            "",
        )
    };
    table("namespace-makers")
        .claims("an operator that may create them", used("create"), "Namespace/tenant")
        .never("one that may not", used("list"), "")
        .never("a declared one", used("create").with("v1", "Namespace", "tenant", ""), "")
}
