//! The way from the API server to a backend: its CA, and the policies of network plugins.

use super::deletion::granting;
use super::kubernetes::cilium_policy;
use super::{Table, empty, table};
use crate::fixture::{Fixture, gate};

pub(super) fn tables() -> Vec<Table> {
    vec![trust(), replaced_ca(), plugin_policies()]
}

fn api_service(fields: &str) -> Fixture {
    let spec = format!(
        "spec: {{group: example.com, version: v1, service: {{name: gate, namespace: gate}}, {fields}}}"
    );
    empty().backend("gate").with("apiregistration.k8s.io/v1", "APIService", "v1.example.com", &spec)
}

fn trust() -> Table {
    let rule = "{apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [update]}";
    let annotated = |annotations| api_service("").set("APIService", "metadata annotations", annotations);
    table("trust")
        .claims("an APIService with no CA", api_service(""), "LacksCa")
        .claims("a placeholder", api_service("caBundle: Cg=="), "LacksCa")
        .claims("a webhook with none", gate("CREATE", "pods"), "LacksCa")
        .never("a CA", api_service("caBundle: YQ=="), "")
        .never("no verification", api_service("insecureSkipTLSVerify: true"), "")
        .never("an injector's annotation", annotated("{cert-manager.io/inject-ca-from: gate/own}"), "")
        .never("that of an injector with no profile", annotated("{example.com/inject-ca: gate/own}"), "")
        .claims("one that is switched off", annotated("{example.com/inject-ca: 'false'}"), "LacksCa")
        .never("a program that may write one", granting(api_service(""), "gate/patcher", rule), "")
}

/// A backend whose certificate and whose webhook's `caBundle` are these.
fn certified(bundle: &str, mount: &str) -> Fixture {
    gate("CREATE", "ingresses")
        .hook("clientConfig caBundle", bundle)
        .pod("volumes", "[{name: tls, secret: {secretName: tls}}]")
        .pod("containers 0 volumeMounts", &format!("[{{name: tls, mountPath: /tls, {mount}}}]"))
        .with("v1", "Secret", "gate/tls", &format!("stringData: {{tls.crt: '{bundle}'}}"))
}

fn replaced_ca() -> Table {
    use base64::Engine;
    let bundle = |names: &[&str]| {
        let pem =
            names.iter().map(|it| format!("-----BEGIN CERTIFICATE-----\n{it}\n-----END CERTIFICATE-----\n"));
        base64::prelude::BASE64_STANDARD.encode(pem.collect::<String>())
    };
    let [old, new, both] = [&["old"][..], &["new"], &["old", "new"]].map(bundle);
    let after = |fixture: Fixture, mount| fixture.replacing(certified(&old, mount));
    let restarted =
        certified(&new, "").set("Deployment", "spec template metadata annotations", "{checksum: new}");
    table("replaced-ca")
        .claims("another CA", after(certified(&new, ""), ""), "ReplacedCa)")
        .claims(
            "a subPath",
            after(certified(&new, "subPath: tls.crt"), "subPath: tls.crt"),
            "ReplacedCaForGood",
        )
        .claims("none any more", after(certified(&old, "").hook("clientConfig caBundle", "''"), ""), "NoCa")
        .never("the old one kept beside it", after(certified(&both, ""), ""), "")
        .claims(
            "the CA alone",
            after(restarted.clone().set("Secret", "stringData", &format!("{{tls.crt: '{old}'}}")), ""),
            "KeptCertificate",
        )
        .never("a restart", after(restarted, ""), "")
}

fn plugin_policies() -> Table {
    let backend = || gate("CREATE", "pods");
    table("plugin-policies")
        .claims(
            "Cilium's, for the pod",
            cilium_policy(backend(), "gate", "{fromEntities: [cluster]}"),
            "from: Any",
        )
        .claims("what else it denies", cilium_policy(backend(), "gate", "{}"), "IsIsolated")
        .never("an empty rule", cilium_policy(backend(), "gate", "{}"), "TakesCalls")
        .never("for other pods", cilium_policy(backend(), "reports", "{fromEntities: [cluster]}"), "")
        .claims("Calico's, for the pod", calico("app == \"gate\" && has(app)"), "TakesCalls")
        .claims("a selector that is not read", calico("app != \"gate\""), "TakesCalls")
        .never("Calico's, for other pods", calico("app == \"reports\" || has(tier)"), "")
}

fn calico(selector: &str) -> Fixture {
    let spec = format!("spec: {{selector: '{selector}', ingress: [{{action: Allow}}]}}");
    gate("CREATE", "pods").with("projectcalico.org/v3", "GlobalNetworkPolicy", "own", &spec)
}
