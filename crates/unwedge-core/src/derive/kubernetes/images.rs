//! Images from a registry that runs in the cluster, and pull secrets.

use rustc_hash::FxHashMap;

use crate::cluster::{Basis, Cluster, Need, Route, Workload};
use crate::derive::claim::{Claim, What};
use crate::derive::routing;
use crate::model::{Image, ObjectId};
use crate::profile::Capability;
use crate::value::Path;

/// An image that a kubelet pulls before a pod starts.
struct Pull<'a> {
    host: &'a str,
    policy: &'a str,
    field: Path,
}

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut registries: FxHashMap<&str, Option<(Route, Basis)>> = FxHashMap::default();
    let mut claims = Vec::new();
    for (id, workload) in cluster.workloads() {
        for need in pull_secrets(cluster, workload) {
            claims.push(Claim::of_pod(
                cluster,
                id,
                &Path::of("spec.imagePullSecrets"),
                What::Needs(need),
                Basis::Enforced,
            ));
        }
        for Pull { host, policy, field } in pulls(workload).filter(|it| it.policy != "Never") {
            let found = registries.entry(host).or_insert_with(|| {
                let (route, basis) = routing::for_node(cluster, &format!("{host}/v2/"))?;
                let provides = |server| {
                    Claim::of_workload(cluster, server, What::Provides(Capability::Images), basis.clone())
                };
                claims.extend(cluster.behind(&route.service).into_iter().map(provides));
                Some((route, basis))
            });
            if let Some((route, basis)) = found.clone() {
                let need = Need::Image { host: host.into(), route, is_always_pulled: policy == "Always" };
                claims.push(Claim::of_pod(cluster, id, &field, What::Needs(need), basis));
            }
        }
    }
    claims
}

/// Those of its containers and of its image volumes that name a registry.
fn pulls(workload: &Workload) -> impl Iterator<Item = Pull<'_>> {
    let of_containers = workload.template.all_containers().filter_map(|container| {
        Some(Pull {
            host: container.image().registry()?,
            policy: container.pull_policy(),
            field: container.path().key("image"),
        })
    });
    let volumes = workload.template.body["spec"]["volumes"].items().iter().enumerate();
    of_containers.chain(volumes.filter_map(|(at, volume)| {
        let image = Image::parse(volume["image"]["reference"].as_str()?);
        Some(Pull {
            host: image.registry()?,
            policy: volume["image"]["pullPolicy"].as_str().unwrap_or(image.default_pull_policy()),
            field: Path::of("spec.volumes").index(at).keys("image.reference"),
        })
    }))
}

/// A kubelet does without a pull secret that is absent. That an operator is set to make one shows that it is needed.
fn pull_secrets<'a>(cluster: &'a Cluster, workload: &'a Workload) -> impl Iterator<Item = Need> + 'a {
    let namespace = &workload.object.id.namespace;
    let names =
        workload.pod_spec()["imagePullSecrets"].items().iter().map(|reference| reference["name"].str());
    names.filter(|name| !name.is_empty()).map(move |name| {
        let secret = ObjectId::of("Secret", namespace, name);
        if cluster.issuance(&secret).is_some() {
            Need::PullSecret(secret)
        } else {
            Need::PerhapsPullSecret(secret)
        }
    })
}
