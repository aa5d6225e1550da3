//! What a remedy does, as an instruction, and what it gives up.

use indexmap::IndexSet;

use super::some_of;
use crate::model::ObjectId;
use crate::profile::Effect;
use crate::remedy::{ExemptWrite, Exemption, Part, Remedy, SettingPlace};
use crate::write::Actor;

const WHILE_DOWN: &str = "anyone who can take the backend down can get past it";
const WHEN_SLOW: &str = "anyone who can slow the backend down can get past it";

impl Remedy {
    /// What it does, as an instruction.
    pub fn summary(&self) -> String {
        match self {
            Self::RemoveWebhooks(gates) => {
                let names: Vec<&str> =
                    gates.iter().filter_map(|gate| Some(gate.webhook()?.as_str())).collect();
                format!("remove the unused webhooks {}", names.join(", "))
            }
            Self::Reorder { first, last } => {
                let placed = |objects: &[ObjectId], place: &str| {
                    objects.iter().map(|it| format!("{it:#} {place}")).collect::<Vec<_>>()
                };
                format!("apply {}", [placed(first, "first"), placed(last, "last")].concat().join(", and "))
            }
            Self::GuardExpression { gate, expression } => {
                format!("guard the CEL expression of {gate}: {}", expression.replace('\n', " "))
            }
            Self::LabelNamespace { namespace, key, value, .. } => {
                format!("label Namespace {namespace} {key}={value}")
            }
            Self::SetDnsPolicy { workload, policy } => format!("set dnsPolicy: {policy} on {workload:#}"),
            Self::Tolerate { workload, taints } => format!("let {workload:#} tolerate {}", some_of(taints)),
            Self::LeaveMesh(workload) => format!("take the pods of {workload:#} out of the mesh"),
            Self::OpenPort { policy, port } => format!("allow ingress to port {port} in {policy:#}"),
            Self::StartInParallel(set) => format!("set podManagementPolicy: Parallel on {set:#}"),
            Self::PublishNotReady(service) => format!("set publishNotReadyAddresses: true on {service:#}"),
            Self::Recreate(workload) => format!("set the strategy of {workload:#} to Recreate"),
            Self::RollInPlace(workload) => {
                format!("update {workload:#} with maxSurge: 0 and maxUnavailable: 1")
            }
            Self::RefuseDeletion(object) => {
                format!("add a ValidatingAdmissionPolicy that refuses to delete {object:#}")
            }
            Self::AddBudget(workload) => {
                format!("add a PodDisruptionBudget with maxUnavailable: 1 for {workload:#}")
            }
            Self::KeepApart(workload) => {
                format!("spread the pods of {workload:#} over nodes, with a DoNotSchedule constraint")
            }
            Self::RelaxBudget(budget) => format!("set maxUnavailable: 1 in {budget:#}"),
            Self::ExceptPods { gate, pods } => {
                format!("make an exception from {gate} for {}", pods.join(", and "))
            }
            Self::ExemptWrites { gate, writes } => {
                format!("add a matchConditions entry so that {gate} skips {}", writes.description())
            }
            Self::SkipNamespaces { gate, namespaces, unlabelled, .. } => {
                let label =
                    if unlabelled.is_empty() { "" } else { ", and write the name label on the Namespace" };
                format!("let {gate} skip {}{label}", namespaces.join(", "))
            }
            Self::AddReplica { object, field: Some(field) } => format!("set {field}: 2 in {object:#}"),
            Self::AddReplica { object, .. } => format!("run at least two replicas of {object:#}"),
            Self::RollGradually(workload) => {
                format!("update {workload:#} with maxSurge: 1 and maxUnavailable: 0")
            }
            Self::ShortenTimeout { gate, seconds } => format!("set timeoutSeconds: {seconds} on {gate}"),
            Self::FailOpenInPart { gate, part } => {
                let part = match part {
                    Part::Writes(writes) => writes.description(),
                    Part::Resources(resources) => resources.join(", "),
                    Part::ClusterScoped => "cluster-scoped resources".to_owned(),
                };
                format!("move {part} from {gate} to a second webhook with failurePolicy: Ignore")
            }
            Self::FailOpen(gate) | Self::IgnorePolicyErrors(gate) => {
                format!("set failurePolicy: Ignore on {gate}")
            }
            Self::AllowMissingParameter(gate) => {
                format!("set parameterNotFoundAction: Allow on binding {}", gate.object().name)
            }
            Self::AuditOnly(gate) => format!("let binding {} audit, and not deny", gate.object().name),
            Self::DetachBinding(gate) => format!("detach binding {} from its policy", gate.object().name),
            Self::Setting { object, place, value, .. } => match place {
                SettingPlace::Flag(flag) => format!("give {object:#} the flag --{flag}={value}"),
                SettingPlace::Variable(name) => {
                    format!("set {name}={value} in the environment of {object:#}")
                }
                SettingPlace::Key(key) => format!("set {key} in {object:#} to {value}"),
            },
        }
    }

    /// What is no longer enforced, and who could claim the exemption.
    pub fn gives_up(&self) -> String {
        const THERE: &str = "this holds for anyone who may write there";
        match self {
            Self::RemoveWebhooks(_) => "nothing, as their integrations are off; put them back before switching one on".into(),
            Self::Reorder { .. } => "on a first install, the manifest's own objects go in unchecked; nobody else gains anything".into(),
            Self::GuardExpression { .. } => {
                "nothing that worked: requests that the error refused are now judged as if the field were empty".into()
            }
            Self::LabelNamespace { gate, namespace, .. } => {
                format!("{gate} no longer sees anything in {namespace}, as its selector intends; {THERE}")
            }
            Self::SetDnsPolicy { policy: "Default", .. } => "its pods can no longer look up Services by name".into(),
            Self::SetDnsPolicy { .. } => "its pods now need cluster DNS for every name".into(),
            Self::Tolerate { .. } => "its pods may now run on nodes with such a taint".into(),
            Self::LeaveMesh(_) => "the mesh no longer encrypts or authorises its traffic".into(),
            Self::OpenPort { .. } => "any pod or host may call that port on the pods that the policy selects".into(),
            Self::StartInParallel(_) => {
                "its pods no longer start in order; a set that exists has to be deleted first, with --cascade=orphan".into()
            }
            Self::PublishNotReady(_) => "its clients may now get the address of a pod that is not ready".into(),
            Self::Recreate(_) => "it has no pod for a moment in each rollout".into(),
            Self::RollInPlace(_) => "it has one pod less during a rollout, even if that is its only one".into(),
            Self::RefuseDeletion(_) => "nothing; the object now goes only with its namespace, or after the policy's binding".into(),
            Self::AddBudget(_) => "nothing; a drain now waits for each replacement pod".into(),
            Self::KeepApart(_) => "nothing; its pods now wait for a second node rather than share one".into(),
            Self::RelaxBudget(_) => "a drain may now take one of its pods away, even the only one".into(),
            Self::ExceptPods { pods, .. } => {
                format!("the rule no longer judges {}; anyone who may create such a pod can claim that", pods.join(", or "))
            }
            Self::ExemptWrites { writes, .. } => {
                format!("those writes are no longer checked; they can be made only by {}", writes.claimants())
            }
            Self::SkipNamespaces { namespaces, is_forgeable, .. } => {
                let forgers = if *is_forgeable { ", or may label any Namespace, as this server does not own the label" } else { "" };
                format!("nothing in {} is checked any more; {THERE}{forgers}", namespaces.join(", "))
            }
            Self::AddReplica { .. } => "nothing but the room for one more pod".into(),
            Self::RollGradually(_) => "nothing is exempted; an old and a new pod now run side by side for a moment".into(),
            Self::ShortenTimeout { seconds, .. } => format!("a call that takes over {seconds} s is admitted unchecked; {WHEN_SLOW}"),
            Self::FailOpenInPart { .. } => format!("while the backend is down, those writes are admitted unchecked; {WHILE_DOWN}"),
            Self::AllowMissingParameter(_) => {
                "while the parameter is missing the policy checks nothing; anyone who may delete it can get past the policy".into()
            }
            Self::IgnorePolicyErrors(_) => {
                "a request is admitted whenever the policy cannot be evaluated; anyone who can make an expression fail can get past it".into()
            }
            Self::AuditOnly(_) | Self::DetachBinding(_) => "the policy refuses nothing, for anybody".into(),
            Self::Setting { effect: Effect::SkipNamespaces, namespaces, .. } => {
                format!("the program's webhooks check nothing in {} any more; {THERE}", namespaces.join(", "))
            }
            Self::Setting { effect: Effect::SkipNodes, .. } => {
                "Nodes and CertificateSigningRequests are no longer checked, whoever writes them".into()
            }
            Self::Setting { effect: Effect::OptIn, .. } => "only namespaces that opt in are checked from now on".into(),
            Self::Setting { effect: Effect::Timeout, .. } => format!("a slower call is admitted unchecked; {WHEN_SLOW}"),
            Self::FailOpen(_) | Self::Setting { .. } => {
                format!("while its backend is down, all that it covers is admitted unchecked; {WHILE_DOWN}")
            }
        }
    }
}

impl Exemption {
    fn description(&self) -> String {
        let describe = |write: &ExemptWrite| {
            let operations: Vec<String> = write.operations.iter().map(ToString::to_string).collect();
            let part =
                if write.subresource.is_empty() { String::new() } else { format!("/{}", write.subresource) };
            let named = match &write.workload {
                Some(workload) => format!(" of {} {}", workload.kind, workload.name),
                None if write.names.is_empty() => String::new(),
                None => format!(" named {}", some_of(&write.names)),
            };
            let by = if write.actor == Actor::Person {
                String::new()
            } else {
                format!(" by {}", write.actor.name())
            };
            format!("{} {}{part}{named}{}{by}", operations.join("/"), write.resource, write.place())
        };
        self.writes.iter().map(describe).collect::<Vec<_>>().join("; ")
    }

    fn claimants(&self) -> String {
        let claimant =
            |write: &ExemptWrite| match (&write.actor, write.resource.as_str(), write.subresource.as_str()) {
                (Actor::Person, resource, _) => format!("someone who may write {resource}{}", write.place()),
                (_, "*", _) => "namespace-controller, for someone who may delete the namespace".to_owned(),
                _ if write.workload.is_some() => {
                    format!("someone who may create a workload with such a name and labels{}", write.place())
                }
                // One controller account makes everybody's pods, so the namespace is the boundary.
                (_, "pods" | "replicasets" | "controllerrevisions" | "persistentvolumeclaims", "") => {
                    format!("someone who may create workloads{}", write.place())
                }
                (actor, ..) => actor.name(),
            };
        self.writes
            .iter()
            .map(claimant)
            .collect::<IndexSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
            .join(", or by ")
    }
}

impl ExemptWrite {
    fn place(&self) -> String {
        let is_nowhere = self.namespaces.is_empty() || self.resource == "namespaces";
        if is_nowhere { String::new() } else { format!(" in {}", self.namespaces.join(", ")) }
    }
}
