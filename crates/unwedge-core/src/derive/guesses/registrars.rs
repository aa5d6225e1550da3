//! Finds the workloads that may write webhooks at run time, and of which no profile says which.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::cluster::{Cluster, Workload, WorkloadId};
use crate::derive::kubernetes::rbac::Rights;
use crate::model::{Controller, Hook, Object, Site, resources};
use crate::value::Path;

const CONFIGURATIONS: [&str; 2] = [
    "mutatingwebhookconfigurations.admissionregistration.k8s.io",
    "validatingwebhookconfigurations.admissionregistration.k8s.io",
];

/// The labels that the objects of one install share.
const RELEASE_LABELS: [&str; 3] = ["app.kubernetes.io/instance", "release", "app.kubernetes.io/part-of"];

/// A workload whose webhooks are not known.
#[derive(Debug)]
pub(crate) struct Registrar {
    pub workload: WorkloadId,
    /// A rule that lets it create configurations, or a configuration that has no webhooks.
    pub evidence: Site,
}

/// One for each ServiceAccount. What comes from a server already shows what its program registered.
pub(crate) fn unknown_registrars(cluster: &Cluster) -> Vec<Registrar> {
    let rights = Rights::new(cluster);
    let configurations = cluster.configurations();
    let mut workloads: Vec<_> = cluster.workloads().filter(|(_, it)| is_installed(cluster, it)).collect();
    // Of those that share an account, a Deployment is the likeliest.
    workloads.sort_by_key(|(_, workload)| workload.template.controller != Controller::Deployment);

    let creating = workloads.iter().filter_map(|(id, workload)| {
        let grant = CONFIGURATIONS.iter().find_map(|resource| rights.to_create(workload, resource))?;
        let is_shipped = |name: &str| configurations.iter().any(|it| it.id.name == name && !is_empty(it));
        let names_shipped = !grant.names().is_empty() && grant.names().iter().all(|it| is_shipped(it.str()));
        let is_settled = names_shipped || is_known(cluster, workload) || ships_webhooks(cluster, workload);
        (!is_settled).then(|| Registrar { workload: *id, evidence: grant.site() })
    });
    let filling = configurations.iter().filter(|it| is_empty(it) && cluster.applied.contains_key(&it.id));
    let filling = filling.filter_map(|configuration| {
        let owners = likely_owners(configuration, &workloads, &rights);
        let workload =
            *owners.first().filter(|_| !owners.iter().any(|id| is_known(cluster, &cluster[*id])))?;
        Some(Registrar { workload, evidence: configuration.site(Path::of("metadata.name")) })
    });

    let mut accounts = FxHashSet::default();
    let is_new = |registrar: &Registrar| {
        let workload = &cluster[registrar.workload];
        accounts.insert((&workload.object.id.namespace, &workload.template.service_account))
    };
    filling.chain(creating).filter(is_new).collect()
}

fn is_empty(configuration: &Arc<Object>) -> bool {
    configuration.webhooks().is_empty() && !configuration.is_from_server()
}

fn is_installed(cluster: &Cluster, workload: &Workload) -> bool {
    let is_on_delete = |hook: &Hook| matches!(hook, Hook::PreDelete | Hook::PostDelete);
    let only_cleans_up = workload.object.helm_hooks().is_some_and(|hooks| hooks.iter().all(is_on_delete));
    workload.pods > 0
        && !only_cleans_up
        && !cluster.shows_webhooks_of(workload)
        && cluster.applied.contains_key(&workload.object.id)
}

/// The workloads with the same ServiceAccount, whose rights may be meant for any one of them.
fn peers<'a>(cluster: &'a Cluster, workload: &'a Workload) -> impl Iterator<Item = &'a Workload> {
    let local = cluster.workloads_in(&workload.object.id.namespace).iter().map(|id| &cluster[*id]);
    local.filter(|it| it.template.service_account == workload.template.service_account)
}

/// A profile that failed has a finding of its own.
fn is_known(cluster: &Cluster, workload: &Workload) -> bool {
    peers(cluster, workload).any(|peer| {
        peer.own_programs().any(|program| !program.profile.framework)
            || cluster.profile_errors.iter().any(|error| *error.workload == peer.object.id)
    })
}

/// Whether a webhook of the input calls it, or a workload that is installed with it.
fn ships_webhooks(cluster: &Cluster, workload: &Workload) -> bool {
    let backends = cluster.running_webhooks().filter_map(|(_, webhook)| webhook.backend);
    backends.flat_map(|id| &cluster[id].workloads).map(|id| &cluster[*id]).any(|served| {
        served.object.id.namespace == workload.object.id.namespace
            && (served.template.service_account == workload.template.service_account
                || are_one_release(&served.object, &workload.object))
    })
}

fn are_one_release(a: &Object, b: &Object) -> bool {
    let mut values = RELEASE_LABELS.iter().map(|key| (a.labels()[key].as_str(), b.labels()[key].as_str()));
    values.find_map(|(a, b)| a.zip(b)).is_some_and(|(a, b)| a == b)
}

/// The workloads that an empty configuration belongs to by its labels or its name, or else those that may fill it.
fn likely_owners(
    configuration: &Object,
    workloads: &[(WorkloadId, &Workload)],
    rights: &Rights,
) -> Vec<WorkloadId> {
    let first_word = |object: &Object| object.id.name.split(['-', '.']).next().unwrap_or_default().to_owned();
    let plural = resources::plural(&configuration.id.kind);
    let closeness = |workload: &Workload| {
        let is_related = are_one_release(configuration, &workload.object)
            || first_word(configuration) == first_word(&workload.object);
        (is_related, rights.may_change(workload, configuration, &plural))
    };
    let ranked: Vec<_> = workloads.iter().map(|(id, workload)| (closeness(workload), *id)).collect();
    let closest = ranked.iter().map(|(rank, _)| *rank).max().filter(|rank| *rank != (false, false));
    ranked.iter().filter(|(rank, _)| Some(*rank) == closest).map(|(_, id)| *id).collect()
}
