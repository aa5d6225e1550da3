//! Recognises programs by their profiles.

use std::cell::OnceCell;
use std::sync::Arc;

use super::kyverno;
use crate::cluster::{Basis, Cluster, Workload};
use crate::derive::claim::{Claim, What};
use crate::derive::kubernetes::rbac::Rights;
use crate::model::{Endpoint, Object, WebhookSpec};
use crate::profile::{Builder, Candidate, ProfileError, Program, Surroundings};

pub(in crate::derive) fn in_input(cluster: &Cluster) -> Vec<Claim> {
    among(cluster, |workload| !workload.object.is_sketch())
}

pub(in crate::derive) fn in_made_workloads(cluster: &Cluster) -> Vec<Claim> {
    among(cluster, |workload| workload.object.is_sketch())
}

fn among(cluster: &Cluster, is_chosen: fn(&Workload) -> bool) -> Vec<Claim> {
    let (configurations, rights) = (cluster.configurations(), OnceCell::new());
    let mut claims = Vec::new();
    for (id, workload) in cluster.workloads().filter(|(_, it)| is_chosen(it)) {
        for outcome in programs_in(cluster, workload, &configurations, &rights) {
            claims.push(match outcome {
                Ok(program) => {
                    let basis = Basis::of_program(&program);
                    Claim::of_workload(cluster, id, What::Runs(Box::new(program)), basis)
                }
                Err(error) => super::failure(&workload.object, &error.profile, error.reason),
            });
        }
    }
    claims
}

pub(super) fn serves(cluster: &Cluster, workload: &Workload, webhook: &WebhookSpec) -> bool {
    let Endpoint::Service(service, _) = &webhook.endpoint else { return false };
    service.namespace == workload.object.id.namespace
        && cluster.service_selects(service, &workload.pod_labels())
}

fn programs_in(
    cluster: &Cluster,
    workload: &Workload,
    configurations: &[Arc<Object>],
    rights: &OnceCell<Rights>,
) -> Vec<Result<Program, ProfileError>> {
    let (object, template, profiles) = (&*workload.object, &workload.template, &cluster.settings.profiles);
    let may_create =
        |resource: &str| rights.get_or_init(|| Rights::new(cluster)).to_create(workload, resource).is_some();
    let fitting = profiles.matching(&Candidate { object, template, may_create: &may_create });
    if fitting.is_empty() {
        return Vec::new();
    }
    let shipped = configurations.iter().flat_map(|configuration| {
        let served = configuration.webhooks().iter().filter(|webhook| serves(cluster, workload, webhook));
        served.map(|it| configuration.body.at(&it.path).with("configuration", &configuration.id.name))
    });
    let around = Surroundings {
        workload: object,
        template,
        profiles: fitting.iter().map(|found| &found.profile.name).collect(),
        shipped: shipped.collect(),
        of_kind: &|group, kind| cluster.of_kind(group, kind).map(Arc::as_ref).collect(),
        definitions: cluster.crds().map(Arc::as_ref).collect(),
        assumed_version: profiles.assumed_version(&object.id),
    };
    let each = fitting.iter().map(|found| {
        Program::new(found, &around).and_then(|it| with_built_webhooks(cluster, it, &around)).map_err(
            |reason| ProfileError {
                profile: found.profile.name.clone(),
                workload: object.id.clone().into(),
                reason,
            },
        )
    });
    each.collect()
}

fn with_built_webhooks(
    cluster: &Cluster,
    mut program: Program,
    around: &Surroundings<'_>,
) -> Result<Program, String> {
    let configurations = match program.profile.webhooks_by {
        Some(Builder::Kyverno) => kyverno::configurations(cluster, &program),
        None => Vec::new(),
    };
    configurations.iter().try_for_each(|body| program.register(body, around))?;
    Ok(program)
}
