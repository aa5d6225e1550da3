//! Many charts bring one Job that makes a certificate, and one that patches it into the configuration.

use rustc_hash::FxHashSet;

use super::guessed;
use crate::cluster::{Cluster, Guess, Workload};
use crate::derive::claim::Claim;
use crate::derive::programs::certificates::{injection, issuing};
use crate::model::Controller;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let (configurations, mut claims) = (cluster.configurations(), Vec::new());
    let is_unknown_job = |it: &Workload| it.template.controller == Controller::Job && it.programs.is_empty();
    for (id, job) in cluster.workloads().filter(|(_, it)| is_unknown_job(it)) {
        let words = words_of(job);
        let basis = |object: &_| guessed(Guess::CertificateJob { job: id, object: Clone::clone(object) });
        if words.contains("patch") {
            let named = configurations.iter().map(|it| &it.id).filter(|it| words.contains(it.name.as_str()));
            claims
                .extend(named.map(|configuration| {
                    injection(cluster, id, configuration.clone(), basis(configuration))
                }));
            continue;
        }
        for secret in
            cluster.workloads_in(&job.object.id.namespace).iter().flat_map(|it| cluster[*it].needs())
        {
            if secret.is_core("Secret")
                && words.contains(secret.name.as_str())
                && !job.template.mounts.contains(secret)
            {
                claims.push(issuing(cluster, id, secret.clone(), basis(secret)));
            }
        }
    }
    claims
}

fn words_of(job: &Workload) -> FxHashSet<&str> {
    let arguments = job
        .template
        .containers()
        .iter()
        .flat_map(|it| it["command"].items().iter().chain(it["args"].items()));
    arguments.flat_map(|argument| argument.str().split(['=', ' ', '\n'])).collect()
}
