//! Matches each workload against the kinds of node, and finds what lifts each start-up taint.

mod pools;
mod selection;

use std::rc::Rc;

use indexmap::IndexSet;

use self::pools::Kind;
use super::{add_dependencies, resemblance};
use crate::cluster::{
    Backend, Cluster, Fit, Fits, FitsId, Need, NodePoolId, Remover, StartupTaint, StartupTaintId, Workload,
    WorkloadId,
};
use crate::model::{Controller, Origin, Taint};
use crate::profile::Capability;
use crate::value::Path;

pub(super) fn find(cluster: &mut Cluster) {
    let mut kinds = pools::all(cluster);
    for kind in kinds.iter_mut().filter(|_| !cluster.providers(Capability::NodeSetup).is_empty()) {
        kind.startup_taints
            .extend((!kind.startup_taints.iter().any(is_uninitialized)).then_some(Taint::UNINITIALIZED));
    }
    if matches!(&kinds[..], [only] if only.is_assumed() && only.startup_taints.is_empty()) {
        return;
    }
    let taints: IndexSet<&Taint> = kinds.iter().flat_map(|kind| &kind.startup_taints).collect();
    cluster.startup_taints = taints
        .iter()
        .map(|it| StartupTaint { taint: (*it).clone(), remover: remover(cluster, it) })
        .collect();
    cluster.node_pools = kinds.iter().map(|kind| kind.pool.clone()).collect();
    let mut all_fits = IndexSet::new();
    add_dependencies(cluster, |cluster, _, workload| {
        let allowed = allowed_kinds(cluster, workload, &kinds);
        let fit = |(pool, kind): &(NodePoolId, &Kind)| {
            let awaited = kind.startup_taints.iter().filter(|taint| !workload.template.tolerates(taint));
            Fit {
                pool: *pool,
                awaits: awaited
                    .filter_map(|taint| taints.get_index_of(taint))
                    .map(StartupTaintId::new)
                    .collect(),
            }
        };
        let tolerated = allowed.iter().filter(|(_, kind)| untolerated(cluster, workload, kind).is_empty());
        let (field, need) = match tolerated.map(fit).collect::<Vec<Fit>>() {
            _ if !workload.is_scheduled() => return Vec::new(),
            fits if !fits.is_empty() => {
                ("spec.tolerations", Need::Node(FitsId::new(all_fits.insert_full(Fits(fits)).0)))
            }
            _ if !must_run(cluster, workload, !allowed.is_empty()) => return Vec::new(),
            _ => match allowed
                .iter()
                .map(|(_, kind)| untolerated(cluster, workload, kind))
                .min_by_key(Vec::len)
            {
                Some(untolerated) => ("spec.tolerations", Need::NoNode { untolerated }),
                None if workload.template.body["spec"]["nodeSelector"].is_null() => {
                    ("spec.affinity", Need::NoNode { untolerated: Vec::new() })
                }
                None => ("spec.nodeSelector", Need::NoNode { untolerated: Vec::new() }),
            },
        };
        vec![workload.depending(&Path::of(field), need)]
    });
    cluster.fits = all_fits.into_iter().collect();
}

fn is_uninitialized(taint: &Taint) -> bool {
    taint.key == Taint::UNINITIALIZED.key
}

/// Whether a pod of `workload` was seen on a node of this kind, whatever a webhook added to get it there.
fn is_seen_on(cluster: &Cluster, workload: &Workload, kind: &Kind) -> bool {
    cluster.observed.as_ref().filter(|_| workload.object.is_from_server()).is_some_and(|observed| {
        let mut pods_by_node = kind.nodes.iter().filter_map(|node| observed.placement.get(node));
        pods_by_node.any(|pods| pods.contains_key(&workload.object.id))
    })
}

fn untolerated(cluster: &Cluster, workload: &Workload, kind: &Kind) -> Vec<Taint> {
    // Fargate's own webhook picks the pods, and gives them the toleration.
    let is_added = |taint: &Taint| {
        taint.value == "fargate"
            && cluster.observed.is_none()
            && workload.provides.contains(&Capability::Nodes)
    };
    let kept_off = kind.taints.iter().filter(|taint| !workload.template.tolerates(taint) && !is_added(taint));
    Some(kept_off.cloned().collect::<Vec<_>>())
        .filter(|it| it.is_empty() || !is_seen_on(cluster, workload, kind))
        .unwrap_or_default()
}

fn allowed_kinds<'a>(
    cluster: &Cluster,
    workload: &Workload,
    kinds: &'a [Kind],
) -> Vec<(NodePoolId, &'a Kind)> {
    let alternatives = selection::alternatives(workload);
    let suits = |kind: &Kind| {
        alternatives.iter().any(|all| all.iter().all(|requirement| requirement.allows(kind, kinds)))
    };
    let mut allowed: Vec<_> =
        kinds.iter().enumerate().map(|(at, kind)| (NodePoolId::new(at), kind)).collect();
    allowed.retain(|(_, kind)| suits(kind) || (kind.has_all_labels && is_seen_on(cluster, workload, kind)));
    // Beside an autoscaler, nodes that nothing describes are taken to be the few that the cluster's machinery runs on.
    let has_made_node = || {
        allowed
            .iter()
            .any(|(_, kind)| kind.pool.is_provisioned && untolerated(cluster, workload, kind).is_empty())
    };
    if !cluster.providers(Capability::Nodes).is_empty()
        && !belongs_on_system_nodes(workload)
        && has_made_node()
    {
        allowed.retain(|(_, kind)| kind.pool.is_provisioned || !kind.is_assumed());
    }
    allowed
}

fn belongs_on_system_nodes(workload: &Workload) -> bool {
    let mut tolerations = workload.template.body["spec"]["tolerations"].items().iter();
    workload.template.controller == Controller::DaemonSet
        || workload
            .provides
            .iter()
            .any(|it| !matches!(it, Capability::Certificates | Capability::CaInjection))
        || workload.runs("cilium-operator")
        || workload.runs("tigera-operator")
        || tolerations.any(|it| it["key"].str() == "CriticalAddonsOnly")
}

/// Whether it is an outage that no node takes the pods of `workload`. A DaemonSet is often meant for nodes that are not there.
fn must_run(cluster: &Cluster, workload: &Workload, is_selected: bool) -> bool {
    let is_only_provider = |it: &Capability| {
        matches!(it, Capability::Network | Capability::ServiceRouting | Capability::NodeSetup)
            && cluster.providers(*it).len() == 1
    };
    // A cloud's own autoscaler may hold a group at zero, of which a live cluster shows nothing.
    let is_live = cluster.observed.is_some() && !workload.provides.contains(&Capability::Dns);
    match workload.template.controller {
        _ if matches!(workload.object.origin, Origin::Program { .. })
            || (is_live && !is_pending(cluster, workload)) =>
        {
            false
        }
        Controller::DaemonSet => {
            let is_its_only = |backend: &Backend| matches!(backend.workloads[..], [only] if cluster[only].object.id == workload.object.id);
            (is_selected && workload.provides.iter().any(is_only_provider))
                || cluster.backends().any(|(_, it)| is_its_only(it))
        }
        _ => workload.is_essential,
    }
}

fn is_pending(cluster: &Cluster, workload: &Workload) -> bool {
    let furthest = cluster.observed.as_ref().and_then(|it| it.pods.get(&workload.object.id));
    !cluster.has_evidence_of(&workload.object) || furthest == Some(&crate::cluster::PodState::Created)
}

/// A plugin's taint has the plugin's own domain in its key.
fn remover(cluster: &Cluster, taint: &Taint) -> Remover {
    let domain = taint.key.split('/').next().unwrap_or_default();
    let running =
        |profiles: [&str; 2]| profiles.into_iter().filter_map(|it| super::running(cluster, it)).collect();
    Remover::Plugin(match domain {
        _ if is_uninitialized(taint) => return Remover::CloudController,
        "node.kubernetes.io" => return Remover::Network,
        "karpenter.sh" => return Remover::Autoscaler,
        "node.cilium.io" => running(["cilium", "cilium-operator"]),
        "cni.istio.io" => running(["istio-cni", "istio"]),
        _ => {
            let agents = cluster
                .workloads()
                .filter(|(_, it)| it.template.controller == Controller::DaemonSet && it.is_essential);
            let named =
                resemblance::named(cluster, domain, &agents.map(|(id, _)| id).collect::<Vec<WorkloadId>>());
            if named.len() == 1 { named } else { Rc::default() }
        }
    })
}
