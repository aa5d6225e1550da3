//! The refusals of the API server's own plugins in words.

use super::some_of;
use crate::cluster::{Cluster, Refusal, WorkloadId};

impl Cluster {
    /// What a workload lacks in a few words, and as the rest of a sentence about it.
    pub(super) fn describe_refusal(&self, id: WorkloadId, refusal: &Refusal) -> (String, String) {
        let reason = self.reason_for(id, refusal);
        match refusal {
            Refusal::UsedUp { .. } => {
                ("a pod".into(), format!("gets no pod in the worst order of a race, because {reason}"))
            }
            Refusal::Claim { .. } => ("a claim".into(), format!("gets no claim, because {reason}")),
            Refusal::Object { id: object, .. } if *object == self[id].object.id => {
                ("a pod".into(), format!("gets no pod, because {reason}"))
            }
            Refusal::Object { id, .. } => (format!("{id:#}"), format!("never gets {id:#}, because {reason}")),
            _ => ("a pod".into(), format!("gets no pod, because {reason}")),
        }
    }

    fn reason_for(&self, id: WorkloadId, refusal: &Refusal) -> String {
        let namespace = &self[id].object.id.namespace;
        let place = if self.is_whole() { "the cluster" } else { "the input" };
        match refusal {
            Refusal::PodSecurity { level, uses, is_default: true } => {
                format!(
                    "Namespace {namespace} gets the cluster's default Pod Security level {level}, which forbids {uses}"
                )
            }
            Refusal::PodSecurity { level, uses, .. } => {
                format!("Namespace {namespace} enforces the Pod Security level {level}, which forbids {uses}")
            }
            Refusal::Unstated { quota, resource } => {
                format!("{quota:#} counts {resource}, which it does not state")
            }
            Refusal::Exceeded { quota, resource } => format!("even one exceeds {resource} in {quota:#}"),
            Refusal::UsedUp { quota, resource, rivals } => {
                let rivals = some_of(rivals.iter().map(|it| &self[*it].object.id));
                format!("the pods of {rivals} can use up {resource} in {quota:#}")
            }
            Refusal::OutOfRange { range, resource } => format!("its {resource} is outside {range:#}"),
            Refusal::Inconsistent { range: Some(range), resource } => {
                format!("its requests and limits for {resource} do not agree with the defaults of {range:#}")
            }
            Refusal::Inconsistent { range: None, resource } => {
                format!("its requests and limits for {resource} do not agree")
            }
            Refusal::Claim { by, resource, .. } | Refusal::Object { by, resource, .. } => {
                match by.kind.as_str() {
                    "LimitRange" => format!("the claim's {resource} is outside {by:#}"),
                    _ => format!("{by:#} has no room left for {resource}"),
                }
            }
            Refusal::CriticalWithoutQuota(class) => {
                format!("{namespace} has no ResourceQuota for the priority class {class}")
            }
            Refusal::CriticalElsewhere(class) => {
                format!("servers before 1.17 keep the priority class {class} for kube-system")
            }
            Refusal::NoPriorityClass(class) => format!("PriorityClass {class} is not in {place}"),
            Refusal::SecondDefaultClass(class) => {
                format!("PriorityClass {class} cannot be created beside another globalDefault")
            }
            Refusal::NoRuntimeClass(class) => format!("RuntimeClass {class} is not in {place}"),
            Refusal::Contradicts { field, kind } => format!("its {field} is not what a {kind} gives it"),
            Refusal::UnlistedSecret { account, secret, .. } => {
                format!("{account:#} allows only the Secrets that it lists, and {secret} is not among them")
            }
        }
    }

    /// What a person can do so that the pod is admitted.
    pub(super) fn instruction_for_refusal(&self, id: WorkloadId, refusal: &Refusal) -> String {
        let (workload, namespace) = (format!("{:#}", self[id].object.id), &self[id].object.id.namespace);
        let create = |kind: &str, class: &str| {
            format!("create {kind} {class}; if it is made elsewhere, add its manifest as another PATH")
        };
        match refusal {
            Refusal::PodSecurity { is_default: true, .. } => format!(
                "label Namespace {namespace} pod-security.kubernetes.io/enforce=privileged; if the cluster has another default, give it as `podSecurity` in unwedge.yaml"
            ),
            Refusal::PodSecurity { .. } => format!(
                "bring the pod of {workload} within that level, or run it in a Namespace whose pod-security.kubernetes.io/enforce allows it"
            ),
            Refusal::Unstated { resource, .. } => format!(
                "state {resource} for every container of {workload}, or give {namespace} a LimitRange with a default"
            ),
            Refusal::Exceeded { quota, resource } => format!("raise {resource} in {quota:#}"),
            Refusal::UsedUp { quota, resource, .. } => {
                format!(
                    "raise {resource} in {quota:#} until all pods fit, or move {workload} to a namespace of its own"
                )
            }
            Refusal::OutOfRange { range, resource } => {
                format!("change {workload} so that its {resource} is within {range:#}, or widen that")
            }
            Refusal::Inconsistent { resource, .. } => {
                format!(
                    "state a request for {resource} and a limit that covers it, in each container of {workload}"
                )
            }
            Refusal::Claim { by, resource, .. } | Refusal::Object { by, resource, .. } => {
                match by.kind.as_str() {
                    "LimitRange" => format!("bring {resource} of the claim within {by:#}, or widen that"),
                    _ => format!("raise {resource} in {by:#}"),
                }
            }
            Refusal::CriticalWithoutQuota(class) => {
                format!(
                    "add a ResourceQuota to {namespace} whose scopeSelector names the PriorityClass {class}"
                )
            }
            Refusal::CriticalElsewhere(_) => format!("give {workload} a PriorityClass of its own"),
            Refusal::NoPriorityClass(class) => create("PriorityClass", class),
            Refusal::SecondDefaultClass(_) => "leave globalDefault on one PriorityClass only".into(),
            Refusal::NoRuntimeClass(class) => create("RuntimeClass", class),
            Refusal::Contradicts { field, kind } => {
                format!("take {field} out of the pod of {workload}, or name a {kind} that agrees with it")
            }
            Refusal::UnlistedSecret { account, list, secret } => {
                format!("add {secret} to `{list}` in {account:#}")
            }
        }
    }
}
