//! Without a platform it is not known whether the API server calls from a node, which some rules then do not match.

use super::guessed;
use crate::cluster::{Basis, Cluster, Guess};
use crate::derive::claim::{About, Claim};
use crate::derive::kubernetes::barriers::{Caller, barriers};
use crate::profile::Capability;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    if cluster.settings.is_platform_stated
        || cluster.settings.platform.is_some()
        || !cluster.providers(Capability::Tunnel).is_empty()
    {
        return Vec::new();
    }
    let is_new = |claim: &Claim| {
        claim.basis == Basis::Stated
            && matches!(claim.about, About::Backend(id) if cluster[id].barrier.is_none())
    };
    let more = barriers(cluster, Caller::Node).into_iter().filter(is_new);
    more.map(|claim| Claim { basis: guessed(Guess::ApiServerOnNodes), ..claim }).collect()
}
