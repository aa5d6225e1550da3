//! The programs that issue a certificate without being asked, and who tells the API server to trust one.

use super::programs;
use super::requests::{basis_of, with_operators};
use crate::cluster::{BackendId, Basis, Cluster, Issuance, WorkloadId};
use crate::derive::claim::{About, Claim, What, name_of};
use crate::model::ObjectId;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let (configurations, mut claims) = (cluster.configurations(), Vec::new());
    for (request, operator) in with_operators(cluster).filter(|(request, _)| request.gets_ca) {
        let (about, site) = (About::Object(request.object.id.clone()), Some(name_of(&request.object)));
        claims.push(Claim { about, what: What::AsksForCa, site, basis: basis_of(request) });
        claims
            .extend(operator.map(|id| injection(cluster, id, request.object.id.clone(), basis_of(request))));
    }
    for (id, program) in programs(cluster) {
        let secret = program.certificate_secret.clone();
        claims.extend(secret.map(|secret| issuing(cluster, id, secret, Basis::of_program(program))));
        for configuration in
            configurations.iter().filter(|it| program.machinery.injects_ca_into.contains(&it.id.name))
        {
            claims.push(injection(cluster, id, configuration.id.clone(), Basis::of_program(program)));
        }
    }
    claims
}

/// The claim that the workload `id` issues a certificate into `secret`.
pub(in crate::derive) fn issuing(cluster: &Cluster, id: WorkloadId, secret: ObjectId, basis: Basis) -> Claim {
    let workload = &cluster[id];
    let account = (workload.object.id.namespace.clone(), workload.template.service_account.clone());
    let what = What::IsIssued(Box::new(Issuance { issuer: Some(id), account, ..Issuance::default() }));
    Claim { about: About::Object(secret), what, site: Some(name_of(&workload.object)), basis }
}

/// The claim that the workload `id` writes the `caBundle` of `configuration`.
pub(in crate::derive) fn injection(
    cluster: &Cluster,
    id: WorkloadId,
    configuration: ObjectId,
    basis: Basis,
) -> Claim {
    Claim {
        about: About::Object(configuration),
        what: What::GetsCaFrom(id),
        site: Some(name_of(&cluster[id].object)),
        basis,
    }
}

/// A backend serves with the first Secret of its pods that has a known issuer.
pub(in crate::derive) fn of_backends(cluster: &Cluster) -> Vec<Claim> {
    let of_backend = |id: BackendId| {
        let mut secrets = cluster[id].workloads.iter().map(|id| &cluster[*id]).flat_map(|workload| {
            let own = workload.programs.iter().filter_map(|program| program.certificate_secret.as_ref());
            own.chain(&workload.template.mounts)
        });
        let (secret, issuance) =
            secrets.find_map(|it| Some((it, cluster.issuance(it).filter(|it| !it.is_copy)?)))?;
        Some(Claim {
            about: About::Backend(id),
            what: What::ServesWith(secret.clone()),
            site: None,
            basis: issuance.basis.clone(),
        })
    };
    cluster.backends.indices().filter_map(of_backend).collect()
}
