//! What is wrong with a live cluster at present, besides a wedge; and whether the guard would survive one.

use super::{Finding, Severity, catalog, some_of};
use crate::cluster::{Cluster, ListFailure, Observed, Workload};
use crate::diagnosis::why_down;
use crate::live::{self, Serving, WebhookHealth};
use crate::model::{Controller, Object};
use crate::scenario::{Scenario, Trials, Verdict};
use crate::value::{Path, Text, Value};
use crate::words::count;

/// The annotation in which a rescue records how to undo its temporary exemption.
pub const JOURNAL_ANNOTATION: &str = "unwedge/journal";
/// How the name of each thing that a rescue adds begins.
pub const RESCUE_MARK: &str = "unwedge-rescue";
/// The pod label by which the guard is known.
const GUARD_LABEL: &str = "unwedge/guard";

pub(crate) fn findings(cluster: &Cluster, all: &[Trials]) -> Vec<Finding> {
    let mut findings = leftover_exemptions(cluster);
    if let Some(observed) = &cluster.observed {
        findings.extend(unread(observed));
        findings.extend(expired_bundles(cluster, observed));
        findings.extend(unserved(cluster, all));
        findings.extend(failing_calls(cluster, observed, all));
        findings.extend(expiring_certificates(cluster));
    }
    findings
}

fn leftover_exemptions(cluster: &Cluster) -> Vec<Finding> {
    let admission =
        cluster.applied.values().filter(|object| object.id.group == crate::model::resources::ADMISSION_GROUP);
    let loosened = admission.filter(|object| {
        let conditions =
            object.webhooks().iter().flat_map(|webhook| &webhook.conditions).map(|it| it.name.as_str());
        let of_policy = object.body["spec"]["matchConditions"].items().iter().map(|it| it["name"].str());
        let skipped = object
            .webhooks()
            .iter()
            .flat_map(|webhook| &webhook.namespace_selector.terms)
            .flat_map(|it| &it.values);
        object.annotation(JOURNAL_ANNOTATION).is_some()
            || conditions
                .chain(of_policy)
                .chain(skipped.map(Text::as_str))
                .any(|name| name.starts_with(RESCUE_MARK))
    });
    let findings = loosened.map(|object| {
        let finding = Finding::new(
            catalog::LEFTOVER_CUT,
            Severity::Error,
            format!("a rescue has loosened {:#}, and has not restored it", object.id),
        )
        .at(
            object.site(Path::of("metadata.annotations").key(JOURNAL_ANNOTATION)),
            "records the temporary exemption",
        )
        .advise("unless that rescue is still running, run `unwedge restore`");
        holders(object).into_iter().fold(finding, Finding::note)
    });
    findings.collect()
}

fn holders(object: &Object) -> Vec<String> {
    let journal: Value = object
        .annotation(JOURNAL_ANNOTATION)
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default();
    journal["holders"]
        .items()
        .iter()
        .map(|it| format!("held by {} until {}", it["user"].str(), it["until"].str()))
        .collect()
}

/// One finding for each backend and reason. A backend that is down, and an expired bundle, have their own.
fn failing_calls(cluster: &Cluster, observed: &Observed, all: &[Trials]) -> Vec<Finding> {
    let is_new = |it: &WebhookHealth| match it.serving {
        Serving::No => !it.is_backend_down && !observed.expired.contains_key(&it.key()),
        Serving::Unknown => it.fails_closed && it.metrics.is_some() && cluster.is_whole(),
        Serving::Yes | Serving::Presumably => false,
    };
    let failing = live::each(cluster).filter(|(_, health)| is_new(health));
    let each = grouped(failing, |it| (it.service.clone(), it.reason.clone())).map(|group| {
        let (webhook, first) = group.iter().find(|(_, it)| it.fails_closed).unwrap_or(&group[0]);
        let (names, reason) = (some_of(group.iter().map(|(_, it)| &it.name)), &first.reason);
        let finding = match &first.advice {
            Some(advice) if first.fails_closed => {
                let name = first
                    .service
                    .as_ref()
                    .map_or(first.name.to_string(), |it| format!("{}/{}", it.namespace, it.name));
                Finding::new(
                    catalog::CALLS_FAIL,
                    Severity::Error,
                    format!("calls to webhook {names} fail, so all that it covers is refused: {reason}"),
                )
                .advise(format!(
                    "{advice}; to let writes through meanwhile, run `unwedge rescue --open {name} --for 30m`"
                ))
            }
            Some(advice) => Finding::warning(
                catalog::CALLS_FAIL,
                format!(
                    "calls to webhook {names} fail, so all that it covers is admitted unchecked: {reason}"
                ),
            )
            .advise(advice),
            None => Finding {
                leaves_unknown: all.iter().any(|trials| trials.scenario == Scenario::Now),
                ..Finding::warning(
                    catalog::CALLS_FAIL,
                    format!("calls to webhook {names} may be failing: {reason}"),
                )
                .advise("`unwedge check --probe` settles it with a dry run")
            },
        };
        finding.at(webhook.site("clientConfig"), "called here").about(&first.name)
    });
    each.collect()
}

fn expiring_certificates(cluster: &Cluster) -> Vec<Finding> {
    let expiring = live::each(cluster).filter(|(_, health)| health.expires_soon);
    let each =
        grouped(expiring, |it| it.certificate.as_ref().map(|it| (it.of.clone(), it.not_after.clone())))
            .filter_map(|group| {
                let (webhook, first) = &group[0];
                let (certificate, names) =
                    (first.certificate.as_ref()?, some_of(group.iter().map(|(_, it)| &it.name)));
                let when = usize::try_from(certificate.days_left)
                    .map_or("has expired".into(), |days| format!("has {} left", count(days, "day")));
                let message = format!(
                    "the {} of webhook {names} {when}: it ends at {}",
                    certificate.of, certificate.not_after
                );
                let finding = Finding::warning(catalog::CERTIFICATE_EXPIRING, message)
                    .advise("renew it, or find out why its issuer has not");
                Some(finding.at(webhook.site("clientConfig.caBundle"), "trusted here").about(&first.name))
            });
    each.collect()
}

fn grouped<W, K: Eq + std::hash::Hash>(
    webhooks: impl Iterator<Item = (W, WebhookHealth)>,
    key: impl Fn(&WebhookHealth) -> K,
) -> impl Iterator<Item = Vec<(W, WebhookHealth)>> {
    let mut groups = indexmap::IndexMap::<K, Vec<_>>::new();
    webhooks.for_each(|pair| groups.entry(key(&pair.1)).or_default().push(pair));
    groups.into_values()
}

fn unread(observed: &Observed) -> impl Iterator<Item = Finding> {
    let findings = observed.unread.iter().map(|(resource, failure)| match failure {
        ListFailure::Error(reason) => Finding::warning(
            catalog::FORBIDDEN,
            format!("{resource} could not be read, so no verdict is clean: {reason}"),
        ),
        ListFailure::Forbidden => Finding::warning(
            catalog::FORBIDDEN,
            format!("it is forbidden to list {resource}, so no verdict is clean"),
        )
        .advise(format!(
            "grant the verb `list` on {resource}; deploy/rbac/reader.yaml holds all that a check needs"
        )),
    });
    findings.map(Finding::leaving_unknown)
}

fn expired_bundles(cluster: &Cluster, observed: &Observed) -> Vec<Finding> {
    let each = cluster.running_webhooks().filter(|(_, it)| it.configuration.is_from_server()).filter_map(
        |(_, webhook)| {
            let name = &webhook.spec.name;
            let date = observed.expired.get(&webhook.spec.key_in(&webhook.configuration.id))?;
            let (severity, effect) = match webhook.spec.fails_closed {
                true => (Severity::Error, "all that it covers is refused"),
                false => (Severity::Warning, "all that it covers is admitted unchecked"),
            };
            let finding = Finding::new(
                catalog::EXPIRED_CA_BUNDLE,
                severity,
                format!("the caBundle of webhook {name} expired at {date}, so {effect}"),
            )
            .at(webhook.site("clientConfig.caBundle"), "holds no certificate that is still valid")
            .advise(format!(
                "renew it; if the webhook blocks that, run `unwedge rescue --open {name} --for 30m`"
            ));
            Some(finding.about(name))
        },
    );
    each.collect()
}

/// A backend that a wedge keeps down, or that does not exist, has a finding of its own.
fn unserved(cluster: &Cluster, all: &[Trials]) -> Vec<Finding> {
    let now = || all.iter().filter(|it| it.scenario == Scenario::Now).flat_map(|it| &it.trials);
    let is_wedged =
        |backend| now().any(|trial| trial.verdict() == Verdict::Deadlock && trial.fallout.is_down(backend));
    let present =
        cluster.backends().map(|(id, _)| id).filter(|id| cluster[*id].absence.is_none() && !is_wedged(*id));
    let each = present.filter_map(|id| {
        let (reason, first) = (why_down(cluster, id)?, cluster.webhooks_of(id).next()?);
        let closed = cluster.webhooks_of(id).find(|webhook| webhook.spec.fails_closed);
        let names = some_of(cluster.webhooks_of(id).map(|webhook| &webhook.spec.name));
        let severity = if closed.is_some() { Severity::Error } else { Severity::Warning };
        let opening = closed.map(|it| {
            format!(
                "; to let writes through meanwhile, run `unwedge rescue --open {} --for 30m`",
                it.spec.name
            )
        });
        let finding = Finding::new(
            catalog::NO_ENDPOINTS,
            severity,
            format!("webhook {names} has no ready endpoint: {reason}"),
        )
        .at(first.site("clientConfig.service"), "called here")
        .advise(format!("repair the backend{}", opening.unwrap_or_default()));
        Some(finding.about(&closed.unwrap_or(first).spec.name))
    });
    each.collect()
}

/// Whether `workload` is a guard that needs admission. A kubelet runs a static pod even if its mirror is refused.
pub(crate) fn is_guard(workload: &Workload) -> bool {
    workload.template.labels().get(GUARD_LABEL).is_some()
        && !matches!(workload.template.controller, Controller::Static | Controller::Nobody)
}

pub(crate) fn stuck_guard(guard: &Workload) -> Finding {
    Finding::warning(
        catalog::GUARD_STUCK,
        format!("after a cold start, the guard in {:#} would be stuck too", guard.object.id),
    )
    .at(guard.object.site(Path::of("metadata.name")), "gets no running pod")
    .advise("run the guard as a static pod, or outside the cluster")
}
