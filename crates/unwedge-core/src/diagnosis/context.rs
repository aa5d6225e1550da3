//! Sets a message against manifests or a live cluster.

use super::{Cause, Diagnosis, Symptom};
use crate::cluster::{BackendId, Cluster, GateName, Need, NodeState, PodState, Webhook, WorkloadId};
use crate::graph::{self, Engine};
use crate::needs::Fact;
use crate::profile::Capability;
use crate::scenario::{self, Scenario, Selection};
use crate::wording::chain;

impl Diagnosis {
    pub(crate) fn within(mut self, engine: &Engine) -> Self {
        let cluster = &engine.cluster;
        let webhook = self.find_webhook(cluster);
        let by_service = |backend: &crate::cluster::Backend| {
            self.service.as_deref()
                == Some(&format!("{}/{}", backend.service.namespace, backend.service.name))
        };
        let backend = webhook
            .and_then(|it| it.backend)
            .or_else(|| cluster.backends().find(|(_, it)| by_service(it)).map(|(id, _)| id));
        match (webhook, &self.webhook) {
            (Some(webhook), _) => {
                self.webhook = Some(webhook.spec.name.to_string());
                self.notes.push(format!("it is registered in {:#}", webhook.configuration.id));
            }
            (None, Some(name)) => {
                self.notes.push(format!("no webhook {name} is among the objects that were read"))
            }
            (None, None) => {}
        }
        if let Some(service) = backend.map(|id| &cluster[id].service).filter(|_| self.cause != Cause::Denied)
        {
            self.service.get_or_insert_with(|| format!("{}/{}", service.namespace, service.name));
        }
        let (policy, webhook) = (self.policy.clone(), self.webhook.clone());
        let is_named = |block: &graph::Block| match cluster.name_of(block.gate) {
            GateName::Policy(_, name) => policy.as_deref() == Some(&name),
            GateName::Webhook(_, name) => policy.is_none() && webhook.as_deref() == Some(&name),
            _ => false,
        };
        match backend {
            _ if matches!(self.cause, Cause::PolicyDenied | Cause::ConditionError) => {
                self.trace(engine, |cause| cause.blocks.last().is_some_and(is_named));
            }
            _ if let Some(symptom) = self.symptom => {
                let shows =
                    |cause: &graph::Cause| cause.way.iter().any(|step| shows(cluster, &step.fact, symptom));
                if let Some(scenario) = self.trace(engine, shows) {
                    self.notes
                        .push(format!("this deadlock {} would give such a message", scenario.occasion()));
                }
            }
            Some(backend) if self.cause.suggests_outage() => self.trace_outage(engine, backend),
            _ => {}
        }
        self
    }

    fn find_webhook<'a>(&self, cluster: &'a Cluster) -> Option<&'a Webhook> {
        let squeezed = |text: &str| text.replace(|it: char| it.is_whitespace() || "\"'".contains(it), "");
        let has_expression = |webhook: &Webhook| {
            let written = webhook
                .spec
                .conditions
                .iter()
                .map(|it| squeezed(webhook.configuration.body.at(&it.path).str()));
            self.expression
                .as_deref()
                .is_some_and(|failed| written.into_iter().any(|it| it == squeezed(failed)))
        };
        let mut webhooks = cluster.running_webhooks().map(|(_, webhook)| webhook);
        webhooks
            .find(|webhook| self.webhook.as_deref() == Some(&webhook.spec.name) || has_expression(webhook))
    }

    fn trace_outage(&mut self, engine: &Engine, backend: BackendId) {
        let cluster = &engine.cluster;
        let is_live = cluster.observed.is_some();
        if let Some(absence) = cluster.describe_absence(backend) {
            self.notes.push(absence);
            self.retry_helps = cluster.is_whole().then_some(false);
        } else if let Some(scenario) = self.trace(engine, |cause| cause.backends.contains(&backend)) {
            self.retry_helps = Some(false);
            self.notes.push(format!("this is a deadlock {}", scenario.occasion()));
            self.next_step =
                "`unwedge rescue` frees the cluster, and `unwedge fix` repairs the manifests".into();
        } else if let Some(reason) = why_down(cluster, backend) {
            let is_starting = |id: &WorkloadId| {
                !cluster.observed.iter().any(|it| it.troubles.contains_key(&cluster[*id].object.id))
            };
            self.retry_helps = Some(
                cluster[backend].workloads.iter().all(is_starting)
                    && cluster.scaled_to_zero(backend).is_none(),
            );
            self.notes.push(format!("there is no deadlock: {reason}"));
        } else if is_live && matches!(self.cause, Cause::Timeout | Cause::Unreachable) {
            self.notes
                .push("its backend is ready, so if the error persists, the way to it is blocked".into());
        } else {
            self.retry_helps = Some(true);
            self.notes.push(
                if is_live {
                    "its backend is ready now"
                } else {
                    "admission does not keep its backend from coming back"
                }
                .into(),
            );
        }
    }

    /// Takes the chain of the first certain cause that is `wanted`, and says which scenario it shows in.
    fn trace(&mut self, engine: &Engine, wanted: impl Fn(&graph::Cause) -> bool) -> Option<Scenario> {
        let cluster = &engine.cluster;
        let named = match cluster.observed {
            Some(_) => vec![Scenario::Now],
            None => vec![
                Scenario::ColdStart,
                Scenario::PodLoss,
                Scenario::LostObject,
                Scenario::Slow,
                Scenario::Install,
            ],
        };
        let all: Vec<_> = scenario::try_each(engine, &Selection { named, lose: None }).collect();
        let mut causes = all
            .iter()
            .flat_map(|it| &it.trials)
            .flat_map(|trial| trial.causes.iter().map(move |cause| (trial, cause)));
        let (trial, cause) = causes.find(|(_, cause)| cause.is_certain && wanted(cause))?;
        self.chain = chain(cluster, cause).into_iter().map(|link| link.text).collect();
        Some(trial.scenario)
    }
}

/// Whether `symptom` is what one sees while `fact` is false.
fn shows(cluster: &Cluster, fact: &Fact, symptom: Symptom) -> bool {
    use Symptom::*;
    let shown: &[Symptom] = match fact {
        Fact::Has(id) => match cluster[*id].need {
            Need::Permission(_) => &[PodRefused],
            Need::Node(_) | Need::NoNode { .. } => &[UntoleratedTaint, NoMatchingNode],
            Need::Volume(_) => &[UnboundClaim, MissingDriver],
            Need::Image { .. } | Need::PullSecret(_) => &[FailedPull],
            Need::UnknownName { .. } => &[FailedLookup],
            _ => &[],
        },
        Fact::Provided(Capability::Dns) => &[FailedLookup],
        Fact::Provided(Capability::Network) => &[NoPodNetwork],
        Fact::Node(NodeState::Schedulable) => &[UntoleratedTaint],
        Fact::Controllers | Fact::Scheduler => &[LostLease],
        _ => &[],
    };
    shown.contains(&symptom)
}

/// Why a live backend does not serve, as far as its pods show; none if it does serve.
pub fn why_down(cluster: &Cluster, backend: BackendId) -> Option<String> {
    let observed = cluster.observed.as_ref()?;
    if let Some(absence) = cluster.describe_absence(backend) {
        return Some(absence);
    }
    let backend = &cluster[backend];
    let of_workload = |id: &WorkloadId| {
        let workload = &cluster[*id];
        let missing =
            workload.needs().iter().find(|id| cluster.is_whole() && !cluster.objects.contains_key(*id));
        let state = match (
            observed.pods.get(&workload.object.id).copied().unwrap_or_default(),
            observed.troubles.get(&workload.object.id),
            missing,
        ) {
            (PodState::Ready, ..) => "is ready, but its address is not published".into(),
            (PodState::Absent, ..) if workload.template.replicas == 0 => "is at zero replicas".into(),
            (_, _, Some(missing)) => format!("needs {missing:#}, which does not exist"),
            (PodState::Absent, ..) if !observed.controllers_lead => {
                "has no pod, and kube-controller-manager holds no lease".into()
            }
            (PodState::Absent, ..) => "has no pod".into(),
            (PodState::Created, ..) if observed.nodes < NodeState::Schedulable => {
                "waits for a schedulable node".into()
            }
            (_, Some(trouble), _) => format!("has no ready pod ({trouble})"),
            (PodState::Created, ..) => "waits to be scheduled".into(),
            _ => "has a pod that is not ready yet".to_owned(),
        };
        format!("{:#} {state}", workload.object.id)
    };
    let is_down = !cluster.has_ready_endpoint(backend);
    is_down.then(|| backend.workloads.iter().map(of_workload).collect::<Vec<_>>().join("; "))
}
