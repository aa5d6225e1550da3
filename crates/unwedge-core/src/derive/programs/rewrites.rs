//! What programs overwrite in the objects that are shipped with them.

use std::sync::Arc;

use super::programs;
use super::recognition::serves;
use crate::cluster::{Basis, Cluster, Workload};
use crate::derive::claim::{Claim, What};
use crate::map;
use crate::model::{Endpoint, Object, Spec};
use crate::profile::Program;

/// The webhooks that call them. Each program finds a configuration as the one before it has left it.
pub(in crate::derive) fn webhooks(cluster: &Cluster) -> Vec<Claim> {
    let mut configurations = cluster.configurations();
    let mut claims = Vec::new();
    for (id, program) in programs(cluster).filter(|(_, program)| !program.rewrites.is_empty()) {
        for configuration in configurations.iter_mut().filter(|it| !it.is_from_server()) {
            match rewritten(cluster, configuration, &cluster[id], program) {
                Ok(None) => {}
                Ok(Some(object)) => {
                    *configuration = Arc::new(object);
                    claims.push(Claim::of_workload(
                        cluster,
                        id,
                        What::Writes(configuration.clone()),
                        Basis::of_program(program),
                    ));
                }
                Err(reason) => {
                    claims.push(super::failure(&cluster[id].object, &program.profile.name, reason))
                }
            }
        }
    }
    claims
}

/// `configuration` as `program` leaves it, if that is different.
fn rewritten(
    cluster: &Cluster,
    configuration: &Object,
    workload: &Workload,
    program: &Program,
) -> Result<Option<Object>, String> {
    let mut body = configuration.body.clone();
    for webhook in configuration.webhooks().iter().filter(|webhook| serves(cluster, workload, webhook)) {
        body = body.with_at(&webhook.path, program.rewritten(body.at(&webhook.path), &configuration.body)?);
    }
    let changed = (body != configuration.body).then(|| configuration.with_body(body));
    changed.transpose().map_err(|invalid| invalid.to_string())
}

/// The conversion webhooks of their own kinds, which they point at their Service.
pub(in crate::derive) fn conversions(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, program) in programs(cluster) {
        let Some(conversions) = &program.converts else { continue };
        let own = map! { "name" => &conversions.service, "namespace" => &cluster[id].object.id.namespace };
        for object in cluster.of_kind("apiextensions.k8s.io", "CustomResourceDefinition") {
            if let Spec::CustomResourceDefinition(definition) = &object.spec
                && let Some((Endpoint::Service(..), client)) = &definition.conversion
                && format!(".{}", definition.group).ends_with(&format!(".{}", conversions.group))
                && !object.is_from_server()
                && let path = client.key("service")
                && let Ok(changed) =
                    object.with_body(object.body.with_at(&path, object.body.at(&path).merged(&own)))
            {
                claims.push(Claim::of_cluster(
                    &cluster[id].object,
                    What::Has(Arc::new(changed)),
                    Basis::of_program(program),
                ));
            }
        }
    }
    claims
}
