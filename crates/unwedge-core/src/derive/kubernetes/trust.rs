//! Gates whose calls the API server cannot verify. With no `caBundle` it trusts only the roots of its own machine,
//! which sign no Service's name.
//!
//! <https://kubernetes.io/docs/reference/access-authn-authz/extensible-admission-controllers/#contacting-the-webhook>

use std::cell::LazyCell;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::rbac::{Rights, Updater, Updaters};
use crate::cluster::{
    BackendId, Basis, Cluster, DistrustReason, Gate, Registration, Version, Workload, WorkloadId, ca_bundle,
};
use crate::derive::claim::{About, Claim, What};
use crate::model::{Object, ObjectId};
use crate::profile::Capability;
use crate::value::{Path, Value};

const PEM_END: &str = "-----END CERTIFICATE-----";

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let rights = LazyCell::new(|| Rights::new(cluster));
    let updaters = LazyCell::new(|| rights.updaters(cluster));
    let mut claims = Vec::new();
    for (backend, gate, object, path) in written_gates(cluster) {
        let client = object.body.at(&path);
        let has_none = ca_bundle(client).is_none() && client["insecureSkipTLSVerify"] != true.into();
        if has_none
            && !client["service"].is_null()
            && !asks_for_ca(cluster, object)
            && !may_get_ca(cluster, &updaters, backend, object)
        {
            claims.push(claim(cluster, backend, gate, What::LacksCa(gate)));
        }
    }
    claims
}

/// The gates to which an upgrade gives another CA, or none.
pub(in crate::derive) fn read_upgrade(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (backend, gate, object, path) in
        written_gates(cluster).filter(|(_, gate, ..)| cluster.fails_closed(*gate))
    {
        let Some(old) = cluster.previous_object(&object.id) else { continue };
        let keeps_its_pods = |id: &WorkloadId| {
            let is_added =
                cluster.previous.as_ref().is_some_and(|it| it.added.contains(&cluster[*id].object.id));
            !is_added && (cluster[*id].predecessor.is_none() || cluster[*id].rollout().is_none())
        };
        let reason = match (ca_bundle(old.body.at(&path)), ca_bundle(object.body.at(&path))) {
            // An apply leaves a field alone that somebody else has set.
            (Some(_), None) if !old.is_from_server() && cluster.gates_without_ca.contains(&gate) => {
                DistrustReason::NoCa
            }
            (Some(before), Some(after))
                if !shares_a_certificate(before, after)
                    && !asks_for_ca(cluster, object)
                    && cluster[backend].workloads.iter().all(keeps_its_pods) =>
            {
                let is_stale = |id: &WorkloadId| never_sees_new_certificate(cluster, &cluster[*id]);
                if cluster[backend].workloads.iter().all(is_stale) {
                    DistrustReason::ReplacedCaForGood
                } else {
                    DistrustReason::ReplacedCa
                }
            }
            (Some(before), Some(after))
                if !shares_a_certificate(before, after)
                    && !asks_for_ca(cluster, object)
                    && cluster[backend]
                        .workloads
                        .iter()
                        .all(|id| keeps_its_secrets(cluster, &cluster[*id])) =>
            {
                DistrustReason::KeptCertificate
            }
            _ => continue,
        };
        claims.push(claim(cluster, backend, gate, What::LosesTrust(gate, reason)));
    }
    claims
}

fn claim(cluster: &Cluster, backend: BackendId, gate: Gate, what: What) -> Claim {
    Claim { about: About::Backend(backend), what, site: cluster.site_of_ca(gate), basis: Basis::Enforced }
}

/// The gates that a manifest gives as they stay, that are ever called, and whose backend is in the input. Each comes
/// with its object and the way to its client config.
fn written_gates(cluster: &Cluster) -> impl Iterator<Item = (BackendId, Gate, &Object, Path)> {
    let is_called = |gate: &Gate| match *gate {
        Gate::Webhook(id) => {
            cluster[id].registration == Registration::Applied && !cluster[id].spec.rules.is_empty()
        }
        Gate::Conversion(id) => {
            let crd = &cluster[id].crd;
            cluster[id].version == Version::Current && crd.versions.iter().any(|it| *it != crd.stored)
        }
        Gate::ApiService(_) | Gate::Policy(_) | Gate::Rule(_) => true,
    };
    let present = cluster.backends().filter(|(_, backend)| backend.absence.is_none());
    let gates = present.flat_map(move |(id, backend)| {
        backend.gates.iter().copied().filter(is_called).map(move |gate| (id, gate))
    });
    gates.filter_map(|(backend, gate)| {
        let (object, path) = cluster.client_config(gate)?;
        let is_written =
            cluster.applied.contains_key(&object.id) && !cluster.written_by.contains_key(&object.id);
        (is_written && !object.is_from_server()).then_some((backend, gate, object, path))
    })
}

/// Whether `object` has its CA injected: a profile says so, or an annotation reads like that of an injector with no profile.
fn asks_for_ca(cluster: &Cluster, object: &Object) -> bool {
    let mut annotations = object.body["metadata"]["annotations"].entries().iter();
    cluster.asking_for_ca.contains(&object.id)
        || cluster.ca_injectors.contains_key(&object.id)
        || annotations.any(|(key, value)| key.contains("inject") && value.str() != "false")
}

/// A program that writes its own CA runs beside its backend, or has a role that names the object's kind.
fn may_get_ca(cluster: &Cluster, updaters: &Updaters<'_>, backend: BackendId, object: &Object) -> bool {
    let all = updaters.of(&object.id, &cluster.resource_of(&object.id.group, &object.id.kind));
    let is_beside = |id: WorkloadId| cluster[id].object.id.namespace == cluster[backend].service.namespace;
    // Of a known program the input need not have the roles.
    let is_known_to = || {
        let beside = cluster.workloads_in(&cluster[backend].service.namespace).iter();
        cluster.programs_of(backend).any(|(_, it)| !it.rewrites.is_empty() || it.converts.is_some())
            || beside.flat_map(|id| &cluster[*id].programs).any(|it| it.certificate_secret.is_some())
    };
    // An injector may update every such object, and does so only for those that ask.
    let would = |it: &Updater| {
        !cluster[it.workload].provides.contains(&Capability::CaInjection)
            && (it.is_named || is_beside(it.workload))
    };
    all.iter().any(would) || is_known_to()
}

/// A bundle that is no PEM is compared as a whole.
fn shares_a_certificate(before: &str, after: &str) -> bool {
    let certificates = |bundle: &str| -> Vec<String> {
        let decoded = BASE64_STANDARD.decode(bundle).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let each = decoded
            .as_deref()
            .unwrap_or(bundle)
            .split(PEM_END)
            .map(|it| it.split_whitespace().collect::<String>());
        each.filter(|it| !it.is_empty()).collect()
    };
    let after = certificates(after);
    certificates(before).iter().any(|it| after.contains(it))
}

/// Whether its pod mounts Secrets, all of which are in the input and stay as they are.
fn keeps_its_secrets(cluster: &Cluster, workload: &Workload) -> bool {
    let mut secrets = workload.template.mounts.iter().filter(|id| id.is_core("Secret")).peekable();
    let stays = |id: &ObjectId| {
        cluster.applied.get(id).is_some_and(|it| !it.is_from_server()) && !cluster.is_written_by_upgrade(id)
    };
    secrets.peek().is_some() && secrets.all(stays)
}

/// A kubelet updates a mounted Secret, but neither a `subPath` of one nor a variable:
/// <https://kubernetes.io/docs/concepts/configuration/secret/#using-secrets-as-files-from-a-pod>
fn never_sees_new_certificate(cluster: &Cluster, workload: &Workload) -> bool {
    let is_changed = |id: &ObjectId| id.is_core("Secret") && cluster.is_written_by_upgrade(id);
    let names_changed_secret = |source: &Value| {
        let name = source["secret"]["secretName"].as_str().or(source["secret"]["name"].as_str());
        name.is_some_and(|name| is_changed(&ObjectId::of("Secret", &workload.object.id.namespace, name)))
    };
    let mounts: Vec<&Value> =
        workload.template.all_containers().flat_map(|it| it.body["volumeMounts"].items()).collect();
    let is_updated = |volume: &Value| {
        let mut own = mounts.iter().filter(|mount| mount["name"] == volume["name"]).peekable();
        volume["projected"]["sources"].items().iter().chain([volume]).any(names_changed_secret)
            && (own.peek().is_none()
                || own.any(|mount| mount["subPath"].is_null() && mount["subPathExpr"].is_null()))
    };
    workload.template.mounts.iter().any(is_changed)
        && !workload.template.body["spec"]["volumes"].items().iter().any(is_updated)
}
