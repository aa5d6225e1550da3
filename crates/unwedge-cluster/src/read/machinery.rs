//! The kinds that tell of nodes, volumes, routes and Secrets' operators, and the little that is kept of each.
//!
//! Several of them can hold credentials, so a field is dropped unless the analysis reads it.

use unwedge_core::value::{Path, Value};
use unwedge_core::vocabulary::{ADDRESS_FIELDS, without_credentials};

use super::source::Source;

/// Read wherever their CustomResourceDefinition exists.
pub(super) const CUSTOM_KINDS: &[(&str, &[&str])] = &[
    ("karpenter.sh", &["NodePool", "Provisioner"]),
    ("gateway.networking.k8s.io", &["HTTPRoute"]),
    ("traefik.io", &["IngressRoute"]),
    ("cert-manager.io", &["Issuer", "ClusterIssuer"]),
    ("external-secrets.io", &["ExternalSecret", "SecretStore", "ClusterSecretStore"]),
    ("bitnami.com", &["SealedSecret"]),
    ("onepassword.com", &["OnePasswordItem"]),
    (
        "secrets.hashicorp.com",
        &["VaultConnection", "VaultStaticSecret", "VaultDynamicSecret", "VaultPKISecret"],
    ),
    ("secrets-store.csi.x-k8s.io", &["SecretProviderClass"]),
];

/// `body` without what may be secret, if it is of one of these kinds.
pub(super) fn projected(source: &Source, body: Value) -> Value {
    let kept: &[&str] = match source.kind.as_str() {
        "Node" if source.group.is_empty() => {
            return only(&body, &["spec.taints"]).with_at(&Path::of("metadata.annotations"), Value::Null);
        }
        "PersistentVolume" => &[
            "spec.storageClassName",
            "spec.claimRef.namespace",
            "spec.claimRef.name",
            "spec.csi.driver",
            "spec.nfs.server",
        ],
        "StorageClass" => &["provisioner"],
        _ if !CUSTOM_KINDS
            .iter()
            .any(|(group, kinds)| source.group == *group && kinds.contains(&source.kind.as_str())) =>
        {
            return body;
        }
        "ExternalSecret" => &["spec.secretStoreRef", "spec.target.name", "spec.target.creationPolicy"],
        "VaultStaticSecret" | "VaultDynamicSecret" | "VaultPKISecret" => &["spec.destination.name"],
        "SecretProviderClass" => &["spec.parameters.vaultAddress"],
        "SealedSecret" | "OnePasswordItem" => &[],
        "HTTPRoute" => {
            let rules = body["spec"]["rules"].items().iter().map(|rule| {
                let matches = rule["matches"].items().iter().map(|it| only(it, &["path"]));
                let backends = rule["backendRefs"].items().iter().map(|it| only(it, &["name", "namespace"]));
                unwedge_core::map! { "matches" => matches.collect::<Value>(), "backendRefs" => backends.collect::<Value>() }
            });
            return only(&body, &["spec.hostnames"])
                .with_at(&Path::of("spec.rules"), rules.collect::<Value>());
        }
        "NodePool" | "Provisioner" | "IngressRoute" => return body,
        _ => return only(&body, &[]).with("spec", of_store("", &body["spec"])),
    };
    only(&body, kept)
}

fn only(body: &Value, fields: &[&str]) -> Value {
    let paths = ["apiVersion", "kind", "metadata"].iter().chain(fields).map(|field| Path::of(field));
    let present = paths.filter(|path| !body.at(path).is_null());
    present.fold(unwedge_core::map! {}, |kept, path| kept.with_at(&path, body.at(&path).clone()))
}

/// A store's or issuer's addresses, and the names of the Secrets that it refers to.
pub(crate) fn of_store(parent: &str, value: &Value) -> Value {
    let is_reference = parent.to_lowercase().ends_with("secretref");
    let kept = value.entries().iter().filter_map(|(key, value)| {
        let value = match value.as_str() {
            None => of_store(key, value),
            Some(address) if ADDRESS_FIELDS.contains(&key.as_str()) => without_credentials(address)?.into(),
            Some(_)
                if key == "secretName" || (is_reference && matches!(key.as_str(), "name" | "namespace")) =>
            {
                value.clone()
            }
            Some(_) => return None,
        };
        (value.as_str().is_some() || !value.entries().is_empty()).then(|| (key.clone(), value))
    });
    Value::map(kept)
}

#[cfg(test)]
mod tests {
    use unwedge_core::value::yaml;

    use super::*;

    #[test]
    fn keeps_addresses_and_names_and_no_value() {
        let cases = [
            (
                ("external-secrets.io", "SecretStore"),
                "{spec: {provider: {vault: {server: 'https://hush@vault.example.com/hush', headers: {a: hush}, auth: {tokenSecretRef: {name: token, key: hush}}}, fake: {data: [{url: hush}]}}}}",
                "{spec: {provider: {vault: {server: 'https://vault.example.com', auth: {tokenSecretRef: {name: token}}}}}}",
            ),
            (
                ("external-secrets.io", "ExternalSecret"),
                "{spec: {target: {name: a, template: {data: {name: hush}}}}}",
                "{spec: {target: {name: a}}}",
            ),
            (
                ("storage.k8s.io", "StorageClass"),
                "{provisioner: a, parameters: {restuserkey: hush}}",
                "{provisioner: a}",
            ),
            (
                ("", "PersistentVolume"),
                "{spec: {csi: {driver: a, volumeAttributes: {password: hush}}}}",
                "{spec: {csi: {driver: a}}}",
            ),
        ];
        for ((group, kind), body, expected) in cases {
            let source = Source::custom(group, kind, "".into(), &[]);
            assert_eq!(
                projected(&source, yaml::parse(body).unwrap()),
                yaml::parse(expected).unwrap(),
                "{kind}"
            );
        }
    }
}
