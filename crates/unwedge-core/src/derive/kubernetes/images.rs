//! Images from a registry that runs in the cluster, and pull secrets that an operator makes.

use rustc_hash::FxHashMap;

use crate::cluster::{Basis, Cluster, Need, Route, Workload};
use crate::derive::claim::{Claim, What};
use crate::derive::routing;
use crate::model::ObjectId;
use crate::profile::Capability;
use crate::value::Path;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut registries: FxHashMap<&str, Option<(Route, Basis)>> = FxHashMap::default();
    let mut claims = Vec::new();
    for (id, workload) in cluster.workloads() {
        for secret in pull_secrets(cluster, workload) {
            let what = What::Needs(Need::PullSecret(secret));
            claims.push(Claim::of_pod(
                cluster,
                id,
                &Path::of("spec.imagePullSecrets"),
                what,
                Basis::Enforced,
            ));
        }
        for container in workload.template.all_containers().filter(|it| it.pull_policy() != "Never") {
            let Some(host) = container.image().registry() else { continue };
            let found = registries.entry(host).or_insert_with(|| {
                let (route, basis) = routing::for_node(cluster, &format!("{host}/v2/"))?;
                let provides = |server| {
                    Claim::of_workload(cluster, server, What::Provides(Capability::Images), basis.clone())
                };
                claims.extend(cluster.behind(&route.service).into_iter().map(provides));
                Some((route, basis))
            });
            if let Some((route, basis)) = found.clone() {
                let need = Need::Image {
                    host: host.into(),
                    route,
                    is_always_pulled: container.pull_policy() == "Always",
                };
                claims.push(Claim::of_pod(
                    cluster,
                    id,
                    &container.path().key("image"),
                    What::Needs(need),
                    basis,
                ));
            }
        }
    }
    claims
}

/// A kubelet does without a pull secret that is absent, so one counts only if the input has an operator make it.
fn pull_secrets<'a>(cluster: &'a Cluster, workload: &'a Workload) -> impl Iterator<Item = ObjectId> + 'a {
    let namespace = &workload.object.id.namespace;
    let listed = workload.pod_spec()["imagePullSecrets"].items();
    let secrets = listed.iter().map(|reference| ObjectId::of("Secret", namespace, reference["name"].str()));
    secrets.filter(|secret| cluster.issuance(secret).is_some())
}
