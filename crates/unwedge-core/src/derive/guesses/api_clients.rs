//! A network plugin with no profile may dial the API server as most programs do.

use super::guessed;
use crate::cluster::{Cluster, Guess, WorkloadId};
use crate::derive::claim::Claim;
use crate::derive::programs::api_server::{access_of, api_server};
use crate::model::Origin;
use crate::profile::{ApiAccess, Capability};

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let of_plugin = |id: &WorkloadId| {
        let plugin = &cluster[*id];
        if plugin.object.origin == Origin::Platform
            || plugin.programs.iter().any(|it| access_of(it).is_some())
        {
            return None;
        }
        api_server(
            cluster,
            *id,
            plugin.main_container()?,
            ApiAccess::InCluster,
            guessed(Guess::InClusterClient(*id)),
        )
    };
    cluster.providers(Capability::Network).iter().filter_map(of_plugin).collect()
}
