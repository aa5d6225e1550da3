//! Secrets that an operator makes from what a store holds, and the way to that store.

use super::routes::Routes;
use super::vocabulary::ADDRESS_FIELDS;
use crate::cluster::{Cluster, Issuance, Route, Workload, WorkloadId};
use crate::model::{Object, ObjectId, Selector, Truth};
use crate::profile::Capability;
use crate::value::{Path, Value};

/// The profile of each operator, the group and kinds of object that it reads, and the field that names the Secret.
const OPERATORS: [(&str, &str, &[&str], &str); 5] = [
    (
        "external-secrets",
        "external-secrets.io",
        &["ExternalSecret", "ClusterExternalSecret"],
        "spec.target.name",
    ),
    ("sops-secrets-operator", "isindir.github.com", &["SopsSecret"], "metadata.name"),
    ("sealed-secrets", "bitnami.com", &["SealedSecret"], "metadata.name"),
    ("onepassword-operator", "onepassword.com", &["OnePasswordItem"], "metadata.name"),
    (
        "vault-secrets-operator",
        "secrets.hashicorp.com",
        &["VaultStaticSecret", "VaultDynamicSecret", "VaultPKISecret"],
        "spec.destination.name",
    ),
];

pub(super) fn find(cluster: &mut Cluster, routes: &Routes) {
    let mut found = Vec::new();
    for (profile, group, kinds, field) in OPERATORS {
        let operator =
            cluster.providers(Capability::Secrets).iter().copied().find(|id| cluster[*id].runs(profile));
        for request in kinds.iter().flat_map(|kind| cluster.of_kind(group, kind)) {
            let only_adds = matches!(spec_of(request)["target"]["creationPolicy"].str(), "Merge" | "None");
            for secret in secrets_of(cluster, request, field) {
                if !only_adds && cluster.applied.get(&secret).is_none_or(|it| it.is_from_server()) {
                    found.push((secret, issuance(cluster, routes, (profile, operator), request)));
                }
            }
        }
    }
    cluster.issuances.extend(found);
}

fn spec_of(request: &Object) -> &Value {
    request.body["spec"].get("externalSecretSpec").unwrap_or(&request.body["spec"])
}

/// The Secrets that `request` asks for, where most kinds name their one in `field`.
fn secrets_of(cluster: &Cluster, request: &Object, field: &str) -> Vec<ObjectId> {
    let (id, spec) = (&request.id, &request.body["spec"]);
    let own = |name: &str| ObjectId::of("Secret", &id.namespace, name);
    match id.kind.as_str() {
        "SopsSecret" => spec["secretTemplates"].items().iter().map(|it| own(it["name"].str())).collect(),
        "ClusterExternalSecret" => {
            let name = spec_of(request)["target"]["name"].as_str().or(spec["externalSecretName"].as_str());
            let selectors = spec["namespaceSelectors"].items().iter().chain(spec.get("namespaceSelector"));
            let selectors: Vec<_> =
                selectors.filter_map(|it| Selector::read(it, &Path::default()).ok()).collect();
            let is_selected = |name: &&str| {
                selectors.iter().any(|it| it.matches(&cluster.namespace_labels(name)) == Truth::Yes)
            };
            let selected = cluster.of_kind("", "Namespace").map(|it| it.id.name.as_str()).filter(is_selected);
            let namespaces = spec["namespaces"].items().iter().map(Value::str).chain(selected);
            namespaces.map(|namespace| ObjectId::of("Secret", namespace, name.unwrap_or(&id.name))).collect()
        }
        _ => vec![own(request.body.at(&Path::of(field)).as_str().unwrap_or(&id.name))],
    }
}

fn issuance(
    cluster: &Cluster,
    routes: &Routes,
    (profile, operator): (&str, Option<WorkloadId>),
    request: &Object,
) -> Issuance {
    let (id, reference) = (&request.id, &spec_of(request)["secretStoreRef"]);
    let store = match reference["name"].as_str() {
        Some(name) => referred_to(cluster, id, reference["kind"].as_str().unwrap_or("SecretStore"), name),
        None => cluster.of_kind(&id.group, "VaultConnection").next().map(|it| &**it),
    };
    let client = operator.map(|id| &cluster[id]);
    let connect_host = client.and_then(|it| it.main_container()?.variable("OP_CONNECT_HOST"));
    let from_store = store.map(|store| from_store(cluster, routes, client, store)).unwrap_or_default();
    let by_environment = || routes.for_pod(cluster, client?, connect_host?["value"].str());
    Issuance {
        request: Some(id.clone()),
        route: from_store.route.or_else(by_environment),
        sources: from_store.sources,
        is_copy: true,
        ..super::certificates::issued_by_or(cluster, operator, (profile, profile))
    }
}

/// The store or issuer of this kind that an object refers to, in the object's own API group.
pub(super) fn referred_to<'a>(
    cluster: &'a Cluster,
    from: &ObjectId,
    kind: &str,
    name: &str,
) -> Option<&'a Object> {
    let is_it =
        |id: &ObjectId| id.name == name && (kind.starts_with("Cluster") || id.namespace == from.namespace);
    cluster.of_kind(&from.group, kind).find(|object| is_it(&object.id)).map(|it| &**it)
}

/// What `client` needs in order to use `store`: the store's object, its Secrets that the input holds or makes, and its server.
pub(super) fn from_store(
    cluster: &Cluster,
    routes: &Routes,
    client: Option<&Workload>,
    store: &Object,
) -> Issuance {
    let mut fields = Vec::new();
    flatten("", &store.body["spec"], &mut fields);
    let home = client
        .map(|it| &it.object.id.namespace)
        .filter(|_| store.id.namespace.is_empty())
        .unwrap_or(&store.id.namespace);
    let secrets = fields.iter().filter_map(|(key, value)| {
        let is_reference = key.to_lowercase().ends_with("secretref") && *key != "privateKeySecretRef";
        let name = if *key == "secretName" {
            value.as_str()?
        } else {
            value["name"].as_str().filter(|_| is_reference)?
        };
        Some(ObjectId::of("Secret", value["namespace"].as_str().unwrap_or(home), name))
    });
    let mut addresses =
        fields.iter().filter(|(key, _)| ADDRESS_FIELDS.contains(key)).filter_map(|(_, it)| it.as_str());
    let route = addresses.find_map(|address| match client {
        Some(client) => routes.for_pod(cluster, client, address),
        None => routes.for_node(cluster, address),
    });
    Issuance {
        sources: [store.id.clone()].into_iter().chain(secrets).collect(),
        route,
        ..Issuance::default()
    }
}

fn flatten<'a>(key: &'a str, value: &'a Value, fields: &mut Vec<(&'a str, &'a Value)>) {
    fields.push((key, value));
    value.entries().iter().for_each(|(key, value)| flatten(key, value, fields));
}

/// The store in the cluster that a volume of the Secrets Store CSI driver is filled from.
pub(super) fn behind_volume(
    cluster: &Cluster,
    routes: &Routes,
    workload: &Workload,
    volume: &Value,
) -> Option<Route> {
    let name = volume["csi"]["volumeAttributes"]["secretProviderClass"].as_str()?;
    let from = ObjectId { group: "secrets-store.csi.x-k8s.io".into(), ..workload.object.id.clone() };
    let class = referred_to(cluster, &from, "SecretProviderClass", name)?;
    routes.for_pod(cluster, workload, class.body["spec"]["parameters"]["vaultAddress"].as_str()?)
}
