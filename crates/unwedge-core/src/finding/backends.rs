//! Findings about backends that are absent, and webhooks that have no rules.

use super::{Finding, Severity, catalog, some_of};
use crate::cluster::{Absence, BackendId, BasisKind, Cluster, Registration, Version, Webhook};
use crate::graph::{Cause, CauseKind};
use crate::needs::{Doubt, Fact};
use crate::scenario::{Selection, Trials};
use crate::value::Path;
use crate::wording::trust::HOW_TO_GIVE_CA;
use crate::words::shell_word;
use crate::write::Write;

pub(crate) fn findings(cluster: &Cluster, all: &[Trials], selection: &Selection) -> Vec<Finding> {
    let mut findings: indexmap::IndexMap<BackendId, Finding> =
        cluster.backends().filter_map(|(id, _)| Some((id, absent(cluster, id)?))).collect();
    for trial in all.iter().flat_map(|trials| &trials.trials) {
        for cause in &trial.causes {
            let Some(finding) = in_doubt(cluster, cause).and_then(|id| findings.get_mut(&id)) else {
                continue;
            };
            if finding.scenarios.is_empty() {
                finding.notes.extend(why_it_matters(cluster, cause));
            }
            finding
                .scenarios
                .extend((!finding.scenarios.contains(&trial.scenario)).then_some(trial.scenario));
            finding.leaves_unknown |= selection.demands_answer(trial.scenario);
        }
    }
    findings
        .into_values()
        .chain(cluster.backends().filter_map(|(id, _)| never_called(cluster, id, all)))
        .chain(cluster.backends().filter_map(|(id, _)| without_ca(cluster, id)))
        .chain(cluster.running_webhooks().filter_map(|(_, it)| without_rules(cluster, it)))
        .collect()
}

/// The absent backend that `cause` comes down to. Its own finding tells of that.
pub(super) fn in_doubt(cluster: &Cluster, cause: &Cause) -> Option<BackendId> {
    let by_doubt = cause.doubts.iter().find_map(|doubt| match doubt {
        Doubt::Backend(id) => Some(*id),
        Doubt::ScaledUp(workload) => {
            cluster.backends().map(|(id, _)| id).find(|id| cluster.scaled_to_zero(*id) == Some(*workload))
        }
        _ => None,
    });
    let by_own_pod = || {
        cause.way.iter().find_map(|step| if let Fact::AdmitsOwnPod(id) = step.fact { Some(id) } else { None })
    };
    let backend = by_doubt.or_else(by_own_pod)?;
    (!cause.is_certain && !cluster.is_whole() && cluster[backend].version == Version::Current)
        .then_some(backend)
}

fn why_it_matters(cluster: &Cluster, cause: &Cause) -> Option<String> {
    let block = cause.blocks.last()?;
    let (gate, write) = (cluster.gate_name(block.gate), block.request.summary());
    let whose = match block.write {
        Write::AbsentPod(..) | Write::Endpoints(..) => "its own backend needs, wherever that is defined",
        _ => "recovery needs",
    };
    Some(format!(
        "so the verdict is unknown: {gate} fails closed, and may have to approve {write}, which {whose}"
    ))
}

pub(super) fn absent(cluster: &Cluster, id: BackendId) -> Option<Finding> {
    let scaled_down = cluster.scaled_to_zero(id).filter(|_| !cluster.is_whole());
    let scaled_down =
        scaled_down.map(|workload| format!("{:#} is at zero replicas", cluster[workload].object.id));
    let is_shown_by_manifest =
        scaled_down.is_some() || cluster[id].absence.is_some_and(Absence::is_in_service);
    let reason = cluster.describe_absence(id).or(scaled_down)?;
    let names = some_of(cluster.webhooks_of(id).map(|webhook| &webhook.spec.name));
    let gate = cluster.gate_of(id)?;
    let caller = if names.is_empty() { cluster.gate_name(gate) } else { format!("webhook {names}") };
    let kind = if cluster.is_whole() { catalog::ORPHANED_CONFIGURATION } else { catalog::MISSING_BACKEND };
    let refuses_writes = cluster.is_whole()
        && cluster.webhooks_of(id).any(|it| it.spec.fails_closed && !it.spec.rules.is_empty());
    let severity = if refuses_writes { Severity::Error } else { Severity::Warning };
    let mut finding = Finding::new(kind, severity, format!("nothing answers {caller}: {reason}"));
    if is_shown_by_manifest && !cluster.is_whole() {
        finding.basis = BasisKind::Stated;
    }
    let webhook = cluster.webhook(gate).map(|webhook| webhook.spec.name.clone());
    Some(Finding { webhook, ..finding.at(cluster.site_of(gate), "called here").advise(advice(cluster, id)) })
}

fn advice(cluster: &Cluster, id: BackendId) -> String {
    let service = &cluster[id].service;
    let lacks_namespace = match cluster[id].absence {
        Some(Absence::Service) => cluster
            .of_kind("", "Service")
            .any(|it| it.id.name == service.name && it.takes_default_namespace()),
        Some(Absence::Workload) => cluster.workloads().any(|(_, it)| {
            it.object.takes_default_namespace() && cluster.service_selects(service, &it.pod_labels())
        }),
        _ => false,
    };
    match cluster[id].absence {
        _ if cluster.is_whole() => "install its backend again, or remove the configuration".into(),
        None => "give it a replica".into(),
        _ if lacks_namespace => {
            format!(
                "give -n {}: the backend is in the input, but names no namespace",
                shell_word(&service.namespace)
            )
        }
        Some(Absence::ClusterIp) => "give the Service a cluster IP".into(),
        Some(Absence::Port(port)) => {
            format!("have the Service offer port {port}, with a targetPort that its pods declare")
        }
        Some(_) => {
            "add the backend's manifests to the input, or lay the input over its cluster with --cluster"
                .into()
        }
    }
}

/// Webhooks that fail open behind a barrier check nothing. Where that keeps anything down, it has a finding already.
fn never_called(cluster: &Cluster, id: BackendId, all: &[Trials]) -> Option<Finding> {
    cluster[id].barrier.as_ref()?;
    let mut causes = all.iter().flat_map(|trials| &trials.trials).flat_map(|trial| &trial.causes);
    let first =
        cluster.webhooks_of(id).next().filter(|_| !causes.any(|it| it.kind == CauseKind::Unreachable(id)))?;
    let name = &first.spec.name;
    let message =
        format!("each call to webhook {name} hangs until its timeout: {}", cluster.describe_barrier(id));
    let finding = Finding::warning(catalog::WEBHOOK_UNREACHABLE, message)
        .about(name)
        .advise(cluster.instruction_for_barrier(id));
    Some(at_barrier(cluster, id, finding))
}

/// An excerpt often leaves a webhook's CA out together with the certificate, and no verdict rests on that. A pod that
/// does mount a Secret shows that the input is more than an excerpt.
fn without_ca(cluster: &Cluster, id: BackendId) -> Option<Finding> {
    let backend =
        Some(&cluster[id]).filter(|_| cluster.distrust_of(id).is_none() && mounts_secret(cluster, id))?;
    let gate = *backend.gates.iter().find(|gate| cluster.gates_without_ca.contains(*gate))?;
    let name = &cluster.webhook(gate)?.spec.name;
    let message = format!(
        "webhook {name} has no caBundle, and nothing in the input injects one, so its calls would fail"
    );
    let finding = Finding::warning(catalog::UNTRUSTED_BACKEND, message).about(name).advise(HOW_TO_GIVE_CA);
    Some(Finding { basis: BasisKind::Guessed, ..finding.at(cluster.site_of_ca(gate)?, "has no caBundle") })
}

/// A certificate comes as files, so a Secret in the environment is no sign of one.
fn mounts_secret(cluster: &Cluster, id: BackendId) -> bool {
    let volumes = cluster[id].workloads.iter().flat_map(|it| cluster[*it].pod_spec()["volumes"].items());
    let mut sources =
        volumes.flat_map(|volume| volume["projected"]["sources"].items().iter().chain([volume]));
    sources.any(|source| !source["secret"].is_null())
}

pub(super) fn at_barrier(cluster: &Cluster, id: BackendId, finding: Finding) -> Finding {
    let policy = cluster[id].barrier.as_ref().and_then(|barrier| barrier.policy.clone());
    let service = cluster.objects.get(&cluster[id].service).map(|it| it.site(Path::of("spec.ports")));
    let labels = policy
        .map(|site| (site, "isolates the backend's pods"))
        .into_iter()
        .chain(service.map(|site| (site, "the calls go here")));
    labels.fold(finding, |finding, (site, text)| finding.at(site, text))
}

fn without_rules(cluster: &Cluster, webhook: &Webhook) -> Option<Finding> {
    let is_explained =
        webhook.backend.is_some_and(|id| cluster.programs_of(id).any(|(_, it)| !it.rewrites.is_empty()));
    let is_mystery = webhook.spec.rules.is_empty()
        && webhook.registration == Registration::Applied
        && !is_explained
        && !webhook.configuration.is_from_server();
    let name = &webhook.spec.name;
    is_mystery.then(|| {
        Finding::warning(
            catalog::NO_RULES,
            format!("webhook {name} has no rules, so whatever its program writes there was not checked"),
        )
        .at(webhook.site("name"), "matches nothing as shipped")
        .about(name)
        .advise("check the live cluster, or describe the program in a profile (--profile)")
    })
}
