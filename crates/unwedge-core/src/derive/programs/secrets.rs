//! Secrets that an operator fills from a store or an issuer, and the way to that.

use super::requests::{basis_of, namespaces_of, with_operators};
use crate::cluster::{Cluster, Issuance, Route, Workload, WorkloadId};
use crate::derive::claim::{About, Claim, What, name_of};
use crate::derive::reads::stores;
use crate::derive::routing;
use crate::model::{Object, ObjectId, resources};
use crate::profile::{Request, SecretFacts, StartupWrite, StoreReference};
use crate::value::Value;

/// The first claim on a Secret counts, so copies come first: a Secret that is both copied and issued is taken for a copy.
pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let (mut copies, mut certificates) = (Vec::new(), Vec::new());
    for (request, operator) in with_operators(cluster) {
        for facts in &request.secrets {
            let issuance = issuance(cluster, request, operator, facts);
            for namespace in namespaces_of(cluster, request) {
                let secret = ObjectId::of("Secret", namespace, &facts.name);
                let is_shipped = cluster.applied.get(&secret).is_some_and(|it| !it.is_from_server());
                let claim = Claim {
                    about: About::Object(secret),
                    what: What::IsIssued(Box::new(issuance.clone())),
                    site: Some(name_of(&request.object)),
                    basis: basis_of(request),
                };
                if facts.is_certificate {
                    certificates.push(claim);
                } else if !is_shipped {
                    copies.push(claim);
                }
            }
        }
    }
    copies.extend(certificates);
    copies
}

fn issuance(
    cluster: &Cluster,
    request: &Request,
    operator: Option<WorkloadId>,
    facts: &SecretFacts,
) -> Issuance {
    let (asking, usual, client) =
        (&request.object.id, &request.profile.operator, operator.map(|id| &cluster[id]));
    let store = facts.store.as_ref().and_then(|reference| referred_to(cluster, asking, reference));
    let mut addresses = store.map(|store| stores::addresses(&store.body["spec"])).unwrap_or_default();
    addresses.extend(facts.address.as_deref());
    Issuance {
        issuer: operator,
        account: match client {
            Some(client) => (client.object.id.namespace.clone(), client.template.service_account.clone()),
            None => (usual.namespace.clone(), usual.name.clone()),
        },
        request: Some(asking.clone()),
        writes: facts
            .writes
            .iter()
            .map(|write| (written(asking, write), if write.status { "status" } else { "" }, write.operation))
            .collect(),
        labels: facts.labels.iter().fold(Value::Null, |all, more| all.merged(more)),
        sources: store.map(|store| sources(client, store)).unwrap_or_default(),
        route: addresses.into_iter().find_map(|address| route(cluster, client, address)),
        is_copy: !facts.is_certificate,
        ..Issuance::default()
    }
}

fn written(asking: &ObjectId, write: &StartupWrite) -> ObjectId {
    ObjectId {
        group: resources::split_api_version(&write.api_version).0.into(),
        kind: write.kind.clone(),
        namespace: write.namespace.clone().unwrap_or(asking.namespace.clone()),
        name: write.name.clone().unwrap_or_default(),
    }
}

fn route(cluster: &Cluster, client: Option<&Workload>, address: &str) -> Option<Route> {
    let found = match client {
        Some(client) => routing::for_pod(cluster, client, address),
        None => routing::for_node(cluster, address),
    };
    found.map(|(route, _)| route)
}

fn referred_to<'a>(cluster: &'a Cluster, from: &ObjectId, reference: &StoreReference) -> Option<&'a Object> {
    let mut of_kind = cluster.of_kind(&from.group, &reference.kind);
    let found = match &reference.name {
        None => of_kind.next(),
        Some(name) if reference.kind.starts_with("Cluster") => of_kind.find(|it| it.id.name == *name),
        Some(name) => cluster.objects.get(&ObjectId {
            kind: reference.kind.clone(),
            name: name.clone(),
            ..from.clone()
        }),
    };
    found.map(|it| &**it)
}

/// The store's object, and the Secrets with which it is reached. Those of a cluster-wide one are beside `client`.
fn sources(client: Option<&Workload>, store: &Object) -> Vec<ObjectId> {
    let home = client
        .filter(|_| store.id.namespace.is_empty())
        .map_or(&store.id.namespace, |it| &it.object.id.namespace);
    let secrets = stores::secrets(&store.body["spec"]).into_iter();
    let secrets = secrets.map(|(namespace, name)| ObjectId::of("Secret", namespace.unwrap_or(home), name));
    [store.id.clone()].into_iter().chain(secrets).collect()
}
