//! A network plugin with no profile is known by what it does: it writes a node's CNI configuration before that node
//! is ready. An agent that mounts the same folder and waits for a ready node cannot be what makes it ready.

use crate::cluster::Cluster;
use crate::derive::claim::{Claim, What, as_written};
use crate::model::{Controller, Taint};
use crate::profile::Capability;
use crate::value::Path;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, workload) in cluster.workloads() {
        let template = &workload.template;
        if template.writes_network_config
            && template.controller == Controller::DaemonSet
            && workload.tolerates(&Taint::NOT_READY)
        {
            let what = What::Provides(Capability::Network);
            claims.push(Claim::of_pod(
                cluster,
                id,
                &Path::of("spec.volumes"),
                what,
                as_written(&workload.object),
            ));
        }
    }
    claims
}
