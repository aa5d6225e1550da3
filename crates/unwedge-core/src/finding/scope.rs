//! Says what a check covered, what it took for granted, and what it could not see.

use std::collections::BTreeSet;
use std::rc::Rc;

use indexmap::IndexSet;

use super::{Checked, Coverage, Finding, TakenToAllow, catalog, platform, some_of};
use crate::cluster::{Answers, Cluster, Gate};
use crate::model::{KubeVersion, NAME_LABEL, Spec};
use crate::scenario::{Scenario, Trials, Verdict};
use crate::value::{Path, Text};

/// The newest Kubernetes on which a cold start would deadlock, although it does not on the one that was checked.
#[derive(Clone, Copy)]
pub(crate) struct OlderServer {
    pub version: KubeVersion,
    pub lack: Lack,
}

/// What an older server lacks, that a webhook relies on to skip a write.
#[derive(Clone, Copy)]
pub(crate) enum Lack {
    MatchConditions,
    NameLabel,
}

pub(crate) fn findings(cluster: &Cluster) -> Vec<Finding> {
    let unread = cluster.profile_errors.iter().map(|error| {
        Finding::warning(catalog::PROFILE_FAILED, error.to_string())
            .at(
                cluster.objects[&*error.workload].site(Path::of("metadata.name")),
                "what this registers and needs is unknown",
            )
            .advise("correct the program's settings, or replace the profile with --profile")
            .leaving_unknown()
    });
    unread.collect()
}

/// Whether something that could hold a deadlock was not seen, so that no verdict can be clean.
pub(crate) fn is_partial(cluster: &Cluster) -> bool {
    !cluster.profile_errors.is_empty()
        || cluster.observed.as_ref().is_some_and(|observed| !observed.unread.is_empty())
}

pub(crate) fn checked(cluster: &Cluster, coverage: &Coverage, taken_to_allow: TakenToAllow) -> Checked {
    let programs = cluster.workloads().flat_map(|(_, workload)| &workload.programs);
    Checked {
        kube_version: cluster.version.to_string(),
        platform: cluster.settings.platform.as_ref().map(|platform| platform.name.clone()),
        objects: cluster.applied.len(),
        webhooks: cluster.running_webhooks().count(),
        policies: cluster.policies().count(),
        workloads: cluster.workloads().count(),
        profiles: programs
            .map(|program| program.profile.name.clone())
            .collect::<IndexSet<_>>()
            .into_iter()
            .collect(),
        rules: cluster.rules().filter(|(_, rule)| !rule.is_of_webhook()).count(),
        taken_to_allow,
        not_rendered: coverage.not_rendered(),
        coverage: coverage.extent.clone(),
    }
}

/// Says which Namespaces are taken to have no labels, although a gate in recovery's way selects by some.
fn assumed_labels(cluster: &Cluster, consulted: &[(Text, Rc<[Gate]>)]) -> Option<String> {
    let (mut namespaces, mut keys) = (BTreeSet::new(), BTreeSet::new());
    for (namespace, gates) in consulted {
        if namespace.is_empty() || cluster.knows_labels_of(namespace) {
            continue;
        }
        let selectors = gates.iter().flat_map(|gate| match *gate {
            Gate::Webhook(id) if cluster[id].spec.fails_closed => vec![&cluster[id].spec.namespace_selector],
            Gate::Policy(id) => vec![
                &cluster[id].policy.constraints.namespace_selector,
                &cluster[id].binding.resources.namespace_selector,
            ],
            _ => Vec::new(),
        });
        for term in selectors.flat_map(|selector| &selector.terms).filter(|term| term.key != NAME_LABEL) {
            namespaces.insert(namespace.clone());
            keys.insert(&term.key);
        }
    }
    let verb =
        if namespaces.len() == 1 { "is not in the input, and has" } else { "are not in the input, and have" };
    let (namespaces, keys) = (some_of(namespaces), some_of(keys));
    (!keys.is_empty())
        .then(|| format!("Namespace {namespaces} {verb} no label {keys} (`namespaces` in unwedge.yaml)"))
}

/// `consulted` has the namespace of each write that was judged, and the gates with a rule for it.
pub(crate) fn assumptions(
    cluster: &Cluster,
    all: &[Trials],
    consulted: &[(Text, Rc<[Gate]>)],
    taken_to_allow: &TakenToAllow,
) -> Vec<String> {
    let [allowing_webhooks, allowing_rules] = taken_to_allow.assumptions();
    let settings = &cluster.settings;
    let is_offline = cluster.observed.is_none();
    let outside = cluster
        .running_webhooks()
        .filter(|(_, webhook)| webhook.backend.is_none())
        .map(|(_, webhook)| &webhook.spec.name);
    let outside: Vec<_> = outside.collect();
    let without_ca: Vec<_> =
        cluster.gates_without_ca.iter().filter_map(|gate| Some(&cluster.webhook(*gate)?.spec.name)).collect();
    let mut issuances = cluster.backends().filter_map(|(_, it)| cluster.issuance(it.certificate.as_ref()?));
    let has_outside_issuer = issuances.any(|issuance| issuance.issuer.is_none());
    let order_is_unknown = is_offline
        && settings.installer.is_none()
        && all.len() > 1
        && all.iter().all(|it| it.scenario != Scenario::Install);
    let assumptions = [
        settings
            .version
            .is_none()
            .then(|| format!("the server is Kubernetes {} (--kube-version)", cluster.version)),
        (is_offline && settings.platform.is_none()).then(|| match platform::is_undecided(cluster) {
            true => "the cluster is the input, a control plane, and any known platform's pods in kube-system (--platform)",
            false => "the cluster is the input and a control plane alone (--platform)",
        }.to_owned()),
        order_is_unknown
            .then(|| "the order of an install is not known, so none was tried (--installer)".to_owned()),
        assumed_labels(cluster, consulted),
allowing_webhooks,
allowing_rules,
        cluster.observed.as_ref().and_then(|it| of_dry_runs(&it.answers)),
        (!outside.is_empty())
            .then(|| format!("webhook {} is served from outside the cluster, and is up", some_of(outside))),
        cluster
            .observed
            .as_ref()
            .filter(|observed| observed.secrets_assumed)
            .map(|_| "the Secrets that backends mount exist, since Secrets may not be listed".to_owned()),
        cluster.observed.as_ref().filter(|observed| !observed.has_machinery).map(|_| {
            "nodes, volumes, quotas, routes and network policies hold nothing up, since this snapshot lacks them; a new one has them"
                .to_owned()
        }),
        (!without_ca.is_empty())
            .then(|| format!("something outside the input gives webhook {} a caBundle", some_of(without_ca))),
        has_outside_issuer
            .then(|| format!("the certificate issuer, which is not in {}, is running", cluster.place())),
    ];
    assumptions.into_iter().flatten().collect()
}

fn of_dry_runs(answers: &Answers) -> Option<String> {
    let sender = answers.sender.as_ref()?;
    let untried = some_of(answers.untried.iter().map(|(workload, why)| format!("{workload} ({why})")));
    let rest =
        if untried.is_empty() { String::new() } else { format!("; no answer for the pod of {untried}") };
    Some(format!("backends answer a controller as they answered the dry runs of {sender}{rest}"))
}

/// `verdict` is that of `upgrade` if the objects that the input drops are left in place.
pub(crate) fn note_on_pruning(verdict: Verdict) -> String {
    format!(
        "upgrade is judged as if dropped objects were deleted; with a plain `kubectl apply`, which leaves them, its \
         verdict is {verdict} (--installer kubectl)"
    )
}

/// `under_helm_3` is the verdict of `install` with Helm 3, if that differs.
pub(crate) fn version_notes(
    cluster: &Cluster,
    older_server: Option<OlderServer>,
    under_helm_3: Option<Verdict>,
) -> Vec<String> {
    let mut notes = Vec::new();
    match cluster.settings.version {
        Some(asked) if asked < KubeVersion::OLDEST => {
            notes.push(format!("Kubernetes {asked} is treated as {}, the oldest modelled", cluster.version))
        }
        Some(asked) if asked.0 > KubeVersion::NEWEST.0 + 1 => {
            notes.push(format!("Kubernetes {asked} is newer than any that this release knows"))
        }
        Some(_) => {}
        None => notes.extend(older_server.map(OlderServer::note)),
    }
    let bindings = cluster.applied.values().filter(|object| matches!(object.spec, Spec::Binding(_))).count();
    if bindings > 0 && !cluster.version.has_policies() && cluster.policies().next().is_none() {
        notes.push(format!(
            "admission policies are off by default before 1.30, so those in the input were left out on {}",
            cluster.version
        ));
    }
    if let Some(verdict) = under_helm_3 {
        notes.push(format!(
            "install is judged by Helm 4's order of kinds; with Helm 3 its verdict is {verdict}"
        ));
    }
    notes
}

impl OlderServer {
    fn note(self) -> String {
        let lack = match self.lack {
            Lack::MatchConditions => "drop matchConditions".to_owned(),
            Lack::NameLabel => format!("do not set the label {NAME_LABEL}"),
        };
        format!("a cold start would deadlock on Kubernetes {} and older, which {lack}", self.version)
    }
}
