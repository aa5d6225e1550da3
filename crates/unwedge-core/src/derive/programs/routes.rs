//! The custom resources that lead a host name from outside to a Service.

use super::requests::basis_of;
use crate::cluster::Cluster;
use crate::derive::claim::{Claim, What};
use crate::derive::routing::service_named;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for request in &cluster.requests {
        for route in &request.routes {
            let Some(service) = service_named(cluster, &route.service, &request.object.id.namespace) else {
                continue;
            };
            let what = What::Routes {
                host: route.host.clone(),
                prefix: if route.prefix.is_empty() { "/".into() } else { route.prefix.clone() },
                is_exact: route.is_exact,
                service: service.id.clone(),
                controller: route.controller.clone(),
            };
            claims.push(Claim::of_cluster(&request.object, what, basis_of(request)));
        }
    }
    claims
}
