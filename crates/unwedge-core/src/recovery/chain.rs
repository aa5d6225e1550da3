//! Puts a way through the graph into words.

use schemars::JsonSchema;
use serde::Serialize;

use super::fact::Call;
use super::{Actor, Block, CauseKind, Fact, PodStep, Recovery, Write};
use crate::admission::{Outcome, required_param};
use crate::cluster::{Gate, NodeState};
use crate::model::Operation;

/// One step of a chain.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Link {
    /// What the step arrives at, in a few words: a node of a picture.
    pub subject: String,
    /// The step, as part of a sentence.
    pub text: String,
}

impl Recovery<'_> {
    pub(super) fn narrate(&self, kind: CauseKind, steps: &[(Fact, Vec<Block>)]) -> Vec<Link> {
        let cluster = self.cluster;
        let mut links = Vec::new();
        // A cycle ends where it began, and its last gate is the one that calls the first backend.
        let told = if kind == CauseKind::Cycle { &steps[..steps.len() - 1] } else { steps };
        let mut gate = steps
            .iter()
            .rev()
            .flat_map(|(_, blocks)| blocks)
            .map(|block| block.gate)
            .next()
            .filter(|_| kind == CauseKind::Cycle);
        for (at, (fact, blocks)) in told.iter().enumerate() {
            let previous = at.checked_sub(1).map(|at| steps[at].0);
            let needs = |what: String| {
                let text =
                    if at == 0 { format!("the cluster needs {what}") } else { format!("which needs {what}") };
                Link { subject: what, text }
            };
            links.push(match *fact {
                Fact::Serves(backend) => {
                    let calling = gate
                        .filter(|gate| cluster.backend_of(*gate) == Some(backend))
                        .or(cluster.gate_of(backend));
                    let name = calling.map(|gate| cluster.gate_name(gate)).unwrap_or_default();
                    let service = &cluster.backends[backend].service;
                    let (subject, verb) = match steps.get(at + 1).map(|(next, _)| *next) {
                        Some(Fact::Pod(workload, _)) => {
                            (format!("{:#}", cluster.workloads[workload].object.id), "is served by")
                        }
                        _ => (format!("{service:#}"), "is reached through"),
                    };
                    let fate = match cluster.backends[backend].describe_absence(cluster.is_whole()) {
                        _ if at + 1 < steps.len() => String::new(),
                        Some(absence) => format!(", and {absence}"),
                        None => ", whose pods are the first to go".to_owned(),
                    };
                    Link { text: format!("{name} {verb} {subject}{fate}"), subject }
                }
                Fact::Pod(workload, _) => {
                    let subject = format!("{:#}", cluster.workloads[workload].object.id);
                    let text = match previous {
                        _ if kind == CauseKind::BarePod(workload) && at + 1 == steps.len() => {
                            "which nobody creates again".to_owned()
                        }
                        Some(Fact::Serves(_)) => continue,
                        None => format!("{subject} has to start"),
                        Some(Fact::Wave(_) | Fact::Pod(..)) => format!("which waits for {subject}"),
                        Some(_) => format!("which comes from {subject}"),
                    };
                    Link { subject, text }
                }
                Fact::Certified(_) => needs("a valid certificate".into()),
                Fact::Controllers => needs("kube-controller-manager".into()),
                Fact::Scheduler => needs("kube-scheduler".into()),
                Fact::Node(NodeState::Schedulable) => needs("a ready node".into()),
                Fact::Node(_) => needs("a node".into()),
                Fact::Provided(capability) => needs(capability.noun().into()),
                Fact::Exists(object) if at == 0 => {
                    let subject = format!("{:#}", self.objects.value(object));
                    Link { text: format!("{subject} has to be applied"), subject }
                }
                Fact::Exists(object) => needs(format!("{:#}", self.objects.value(object))),
                Fact::Wave(_) if at == 0 => Link {
                    subject: "the installer".into(),
                    text: "the installer has to finish a wave".into(),
                },
                Fact::Wave(_) => Link {
                    subject: "an earlier wave".into(),
                    text: "which is applied only after an earlier wave".into(),
                },
                Fact::Admitted(write) => self.write_link(write, at == 0),
                Fact::Passes(..) | Fact::InTime(_) => {
                    let next = steps.get(at + 1).map(|(next, _)| *next);
                    let on_the_way =
                        blocks.iter().find(|block| cluster.backend_of(block.gate).map(Fact::Serves) == next);
                    let Some(block) = on_the_way.or(blocks.first()) else { continue };
                    gate = Some(block.gate);
                    Link { subject: cluster.gate_name(block.gate), text: self.gate_text(block, blocks) }
                }
                Fact::HasPod(_) | Fact::Published(_) | Fact::Perhaps(..) | Fact::Doubt(_) => continue,
            });
        }
        links
    }

    fn write_link(&self, number: usize, opens: bool) -> Link {
        let (write, summary) = (self.writes.value(number), self.request_of(number).summary());
        let actor = write.actor(self.cluster);
        let who = actor.name();
        let action = match &write {
            Write::Pod(_, PodStep::Revision) => format!("whose first revision is created by {who}"),
            Write::Pod(_, PodStep::Claim | PodStep::Scratch) => format!("whose claim is created by {who}"),
            Write::Pod(_, PodStep::Create) => format!("whose pod is created by {who}"),
            Write::Pod(_, PodStep::Bind) => format!("whose pod is bound to a node by {who}"),
            Write::Pod(_, PodStep::Token) => format!("whose pod gets its token through {who}"),
            Write::Pod(_, PodStep::Relabel) => "whose pod labels itself before it serves".to_owned(),
            Write::Pod(_, PodStep::Status) => format!("whose pod is reported ready by {who}"),
            Write::Pod(id, PodStep::Collect | PodStep::Delete) => {
                format!("{who} has to delete the stopped pods of {:#}", self.cluster.workloads[*id].object.id)
            }
            Write::Endpoints(..) => format!("whose endpoints are published by {who}"),
            Write::Object(write) => {
                let (id, named) = (&write.id, !write.id.name.is_empty());
                let object = if named { format!("{id:#}") } else { format!("a {}", id.kind) };
                match (id.kind.as_str(), write.subresource, &actor) {
                    _ if opens => {
                        format!("{who} has to {} {object}", write.operation.to_string().to_lowercase())
                    }
                    ("IPAddress", ..) => "whose cluster IP the API server has to allocate".to_owned(),
                    (_, "token", _) => "whose controllers each need a token".to_owned(),
                    ("Lease" | "Endpoints", _, Actor::System(_)) => {
                        "which works only while it holds its leader lock".to_owned()
                    }
                    ("Node", "status", _) => "whose kubelet has to report it ready".to_owned(),
                    ("Node", _, Actor::Kubelet) => "which its kubelet has to register".to_owned(),
                    ("Node", _, Actor::Controller(_)) => format!("whose not-ready taint is lifted by {who}"),
                    (_, _, Actor::Person) if write.operation == Operation::Create => {
                        "which has to be created".to_owned()
                    }
                    _ => format!("for which {who} writes {object}"),
                }
            }
        };
        Link { text: format!("{action} ({summary})"), subject: summary }
    }

    fn gate_text(&self, block: &Block, all: &[Block]) -> String {
        let name = self.cluster.gate_name(block.gate);
        match (&block.outcome, block.gate) {
            _ if block.slow => {
                let calls: Vec<Call> = all.iter().filter_map(|block| self.call(block.gate, true)).collect();
                let others =
                    if all.len() > 1 { format!(" and {} more", all.len() - 1) } else { String::new() };
                let (total, deadline) = (Call::total(calls.iter()), block.write.deadline(self.cluster));
                format!(
                    "which waits {total} s for {name}{others} (failurePolicy: Ignore), and is given up after {deadline} s"
                )
            }
            (Outcome::Rejected(rejection), _) => {
                format!("which {name} refuses, because {}", rejection.reason)
            }
            (Outcome::Unknown { may_reject: true, .. }, _) => format!("which {name} may refuse"),
            (Outcome::Unknown { .. }, _) => {
                format!("which {name} may have to approve first (failurePolicy: Fail)")
            }
            (_, Gate::Conversion(_)) => format!("which {name} must convert first"),
            (_, Gate::Policy(at)) => {
                let param = required_param(self.cluster, &self.cluster.policies[at], &block.request);
                format!(
                    "which {name} refuses until {} exists",
                    param.map_or("its parameter".into(), |id| format!("{id:#}"))
                )
            }
            (_, Gate::Webhook(_)) => format!("which {name} must approve first (failurePolicy: Fail)"),
        }
    }

    /// The call to `gate`, if it is a webhook.
    pub(super) fn call(&self, gate: Gate, certain: bool) -> Option<Call> {
        let Gate::Webhook(at) = gate else { return None };
        let webhook = &self.cluster.webhooks[at].spec;
        Some(Call { gate, stage: webhook.stage, seconds: webhook.timeout_seconds, certain })
    }
}
