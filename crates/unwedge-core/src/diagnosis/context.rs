//! Sets a message against manifests or a live cluster.

use super::{Cause, Diagnosis};
use crate::cluster::{BackendId, Cluster, Input, NodeState, PodState, Webhook};
use crate::recovery::{CauseKind, Recovery};
use crate::scenario::{self, Scenario, Selection};

impl Diagnosis {
    /// Adds what `input` shows: the webhook that a message does not name, the chain, and whether to retry.
    #[must_use]
    pub fn within(mut self, input: &Input) -> Self {
        let cluster = Cluster::new(input);
        let webhook = self.find_webhook(&cluster);
        let by_service = |backend: &crate::cluster::Backend| {
            self.service.as_deref()
                == Some(&format!("{}/{}", backend.service.namespace, backend.service.name))
        };
        let backend =
            webhook.and_then(|it| it.backend).or_else(|| cluster.backends.iter().position(by_service));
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
        if let Some(service) =
            backend.map(|id| &cluster.backends[id].service).filter(|_| self.cause != Cause::Denied)
        {
            self.service.get_or_insert_with(|| format!("{}/{}", service.namespace, service.name));
        }
        let gate = self
            .policy
            .as_ref()
            .map(|name| format!("policy {name}"))
            .or(self.webhook.as_ref().map(|name| format!("webhook {name}")));
        match backend {
            _ if matches!(self.cause, Cause::PolicyDenied | Cause::ConditionError) => {
                self.trace(&cluster, |cause| {
                    cause.blocks.last().map(|block| cluster.gate_name(block.gate)) == gate
                });
            }
            Some(backend) if self.cause.suggests_outage() => self.trace_outage(&cluster, backend),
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

    fn trace_outage(&mut self, cluster: &Cluster, backend: BackendId) {
        let is_live = cluster.settings.observed.is_some();
        if let Some(absence) = cluster.backends[backend].describe_absence(cluster.is_whole()) {
            self.notes.push(absence);
            self.retry_helps = cluster.is_whole().then_some(false);
        } else if let Some(scenario) = self.trace(cluster, |cause| cause.backends.contains(&backend)) {
            self.retry_helps = Some(false);
            self.notes.push(format!("this is a deadlock {}", scenario.occasion()));
            self.next_step =
                "`unwedge rescue` frees the cluster, and `unwedge fix` repairs the manifests".into();
        } else if let Some(reason) = why_down(cluster, backend) {
            let is_starting = |id: &usize| {
                !cluster
                    .settings
                    .observed
                    .iter()
                    .any(|it| it.troubles.contains_key(&cluster.workloads[*id].object.id.to_string()))
            };
            self.retry_helps = Some(
                cluster.backends[backend].workloads.iter().all(is_starting)
                    && Recovery::new(cluster).scaled_to_zero(backend).is_none(),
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
    fn trace(
        &mut self,
        cluster: &Cluster,
        wanted: impl Fn(&crate::recovery::Cause) -> bool,
    ) -> Option<Scenario> {
        let named = match cluster.settings.observed {
            Some(_) => vec![Scenario::Now],
            None => vec![Scenario::ColdStart, Scenario::PodLoss, Scenario::LostObject, Scenario::Slow],
        };
        let all = scenario::analyse(&Recovery::new(cluster), &Selection { named, lose: None });
        let mut causes = all
            .iter()
            .flat_map(|it| &it.trials)
            .flat_map(|trial| trial.causes.iter().map(move |cause| (trial, cause)));
        let (trial, cause) = causes
            .find(|(_, cause)| cause.doubts.is_empty() && cause.kind != CauseKind::Doubt && wanted(cause))?;
        self.chain = cause.chain.iter().map(|link| link.text.clone()).collect();
        Some(trial.scenario)
    }
}

/// Why a live backend does not serve, as far as its pods show; none if it does serve.
pub fn why_down(cluster: &Cluster, backend: BackendId) -> Option<String> {
    let (observed, backend) = (cluster.settings.observed.as_ref()?, &cluster.backends[backend]);
    if let Some(absence) = backend.describe_absence(cluster.is_whole()) {
        return Some(absence);
    }
    let of_workload = |id: &usize| {
        let workload = &cluster.workloads[*id];
        let key = workload.object.id.to_string();
        let missing =
            workload.needs().into_iter().find(|id| cluster.is_whole() && !cluster.objects.contains_key(id));
        let state = match (
            observed.pods.get(&key).copied().unwrap_or_default(),
            observed.troubles.get(&key),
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
    let is_down = !observed.serving.contains(&backend.service.to_string());
    is_down.then(|| backend.workloads.iter().map(of_workload).collect::<Vec<_>>().join("; "))
}
