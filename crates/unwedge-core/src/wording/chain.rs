//! Puts a way through the graph into words.

use schemars::JsonSchema;
use serde::Serialize;

use crate::admission::{Outcome, required_param};
use crate::cluster::{BackendId, Cluster, Gate, Judge, NodeState, WorkloadId};
use crate::graph::{Block, Cause, CauseKind, Step};
use crate::model::Operation;
use crate::needs::{Call, Fact};
use crate::write::{Actor, ObjectWrite, PodStep, Write};

/// One step of a chain.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Link {
    /// What the step arrives at, in a few words: a node of a picture. Baselines tell findings apart by these.
    pub subject: String,
    /// The step, as part of a sentence.
    pub text: String,
}

/// One step of a way, with its neighbours.
struct Place<'a> {
    cluster: &'a Cluster,
    kind: CauseKind,
    previous: Option<&'a Fact>,
    next: Option<&'a Fact>,
}

/// The way to `cause`, step by step.
pub fn chain(cluster: &Cluster, cause: &Cause) -> Vec<Link> {
    let (steps, is_cycle) = (&cause.way, cause.kind == CauseKind::Cycle);
    // A cycle ends where it began, and its last gate is the one that calls the first backend.
    let told = if is_cycle { &steps[..steps.len() - 1] } else { steps };
    let mut gate =
        steps.iter().rev().flat_map(|step| &step.blocks).map(|block| block.gate).next().filter(|_| is_cycle);
    let mut links = Vec::new();
    for (at, Step { fact, blocks }) in told.iter().enumerate() {
        let (previous, next) =
            (at.checked_sub(1).map(|at| &steps[at].fact), steps.get(at + 1).map(|it| &it.fact));
        let place = Place { cluster, kind: cause.kind, previous, next };
        let leads_on = |block: &&Block| cluster.backend_of(block.gate).map(Fact::Serves).as_ref() == next;
        match blocks.iter().find(leads_on).or(blocks.first()) {
            Some(block) => {
                gate = Some(block.gate);
                links.push(Link {
                    subject: cluster.gate_name(block.gate),
                    text: gate_text(cluster, block, blocks),
                });
            }
            None => {
                let link = place.link(fact, gate).and_then(|link| match links.last() {
                    Some(Link { subject, .. }) if *subject == link.subject => matches!(fact, Fact::Exists(_))
                        .then(|| Link { text: "which does not exist yet".into(), ..link }),
                    _ => Some(link),
                });
                links.extend(link);
            }
        }
    }
    if let Some((withheld, last)) = super::withheld::Withheld::in_cause(cluster, cause).zip(links.last_mut())
    {
        last.text += &format!(", but {}", withheld.reason());
    }
    if is_cycle && cause.blocks.is_empty() && !steps.iter().any(|step| step.fact == Fact::Wave) {
        let last = links.len().saturating_sub(1);
        let closing = links.first().map(|first| format!(", and so back to {}", first.subject));
        links.iter_mut().skip(last).for_each(|link| link.text += closing.as_deref().unwrap_or_default());
    }
    links
}

impl Place<'_> {
    fn link(&self, fact: &Fact, gate: Option<Gate>) -> Option<Link> {
        let is_first = self.previous.is_none();
        let needs = |what: &str| {
            let text = format!("{} needs {what}", if is_first { "the cluster" } else { "which" });
            Link { subject: what.to_owned(), text }
        };
        let link = |subject: &str, text: &str| Link { subject: subject.to_owned(), text: text.to_owned() };
        Some(match fact {
            Fact::Serves(backend) => self.backend_link(*backend, gate),
            Fact::Pod(id, _) | Fact::NewPod(id, _) | Fact::PodAdmitted(id) | Fact::RolledOut(id) => {
                self.pod_link(*id, fact)?
            }
            Fact::Removed(id) => {
                let subject = format!("the old pods of {:#}", self.cluster[*id].object.id);
                let text = if is_first {
                    format!("{subject} have to go")
                } else {
                    format!("which waits for {subject} to go")
                };
                Link { subject, text }
            }
            Fact::Has(id) => {
                let (subject, rest) = self.cluster.describe_dependency(*id)?;
                Link { subject, text: format!("which {rest}") }
            }
            Fact::Lifted(id) => link(
                "a ready node",
                &format!("which needs a node without the taint {}", self.cluster[*id].taint.key),
            ),
            Fact::Answers(service) => link(&format!("{service:#}"), &format!("which waits for {service:#}")),
            Fact::Reachable(id) => {
                link("an open port", &format!("but {}", self.cluster.describe_barrier(*id)))
            }
            Fact::Exists(object) if matches!(self.previous, Some(Fact::Published(_))) => {
                link(&format!("{object:#}"), "which does not exist yet")
            }
            Fact::Certified(_) => needs("a valid certificate"),
            Fact::ApiServer => needs("kube-apiserver"),
            Fact::Controllers => needs("kube-controller-manager"),
            Fact::Scheduler => needs("kube-scheduler"),
            Fact::Node(NodeState::Schedulable) => needs("a ready node"),
            Fact::Node(_) => needs("a node"),
            Fact::Provided(capability) => needs(capability.noun()),
            Fact::Exists(object) if super::order::is_told(self.cluster, object, self.previous, self.next) => {
                return None;
            }
            Fact::Exists(object) | Fact::Updated(object) if is_first => {
                link(&format!("{object:#}"), &format!("{object:#} has to be applied"))
            }
            Fact::Exists(object) | Fact::Updated(object) => needs(&format!("{object:#}")),
            Fact::KindFound(lookup) => {
                link(&format!("{:#}", lookup.object), &format!("{:#} has to be applied", lookup.object))
            }
            Fact::Healthy(object, _) if object.is_core("Namespace") => needs(&format!("{object:#}")),
            Fact::Healthy(object, judge) => {
                let state = if *judge == Judge::ArgoCd { "healthy" } else { "ready" };
                link(&format!("{object:#}"), &format!("which waits for {object:#} to be {state}"))
            }
            Fact::Trusted(_) => link("a CA", "whose certificate the API server cannot verify"),
            Fact::Room(id, shortage) if is_first => link(
                &format!("{:#}", self.cluster[*id].object.id),
                &self.cluster.describe_shortage(*id, shortage),
            ),
            Fact::Room(_, shortage) => link(
                "a place",
                &format!("whose new pod gets no place, because {}", shortage.obstacle.describe()),
            ),
            Fact::TakenOff(id) => {
                let (name, holder) = (&self.cluster[*id].name, self.cluster.holder_of(*id));
                link(name, &format!("{holder} goes only once its finalizer {name} is taken off"))
            }
            Fact::OneIsBound(_) => link("a first consumer", "which is bound only for its first pod"),
            Fact::Wave if is_first => link("the installer", "the installer has to finish a wave"),
            Fact::Wave => link("an earlier wave", "which is applied only after an earlier wave"),
            Fact::Order(_) => super::order::link(self.cluster, fact, self.previous)?,
            Fact::Admitted(write) => write_link(self.cluster, write, is_first),
            _ => return None,
        })
    }

    fn backend_link(&self, backend: BackendId, gate: Option<Gate>) -> Link {
        let cluster = self.cluster;
        let calling =
            gate.filter(|gate| cluster.backend_of(*gate) == Some(backend)).or(cluster.gate_of(backend));
        let name = calling.map(|gate| cluster.gate_name(gate)).unwrap_or_default();
        let (subject, verb) = match self.next {
            Some(Fact::Pod(workload, _)) => (format!("{:#}", cluster[*workload].object.id), "is served by"),
            _ => (format!("{:#}", cluster[backend].service), "is reached through"),
        };
        let fate = match cluster.describe_absence(backend) {
            _ if self.next.is_some() => String::new(),
            Some(absence) => format!(", and {absence}"),
            None => ", whose pods are the first to go".to_owned(),
        };
        Link { text: format!("{name} {verb} {subject}{fate}"), subject }
    }

    fn pod_link(&self, workload: WorkloadId, fact: &Fact) -> Option<Link> {
        let subject = format!("{:#}", self.cluster[workload].object.id);
        let text = match (self.previous, fact) {
            _ if self.kind == CauseKind::BarePod(workload) && self.next.is_none() => {
                return Some(Link { subject, text: "which nobody creates again".to_owned() });
            }
            (Some(Fact::Serves(_)), _) => return None,
            (None, Fact::NewPod(..) | Fact::RolledOut(_)) => format!("{subject} needs a new pod"),
            (None, _) => format!("{subject} has to start"),
            (Some(Fact::Answers(_)), _) => format!("which is served by {subject}"),
            (Some(Fact::Lifted(_)), _) => format!("which is lifted by {subject}"),
            (Some(Fact::Wave | Fact::Order(_) | Fact::Pod(..) | Fact::NewPod(..) | Fact::Has(_)), _) => {
                format!("which waits for {subject}")
            }
            (Some(_), _) => format!("which comes from {subject}"),
        };
        Some(Link { subject, text })
    }
}

fn write_link(cluster: &Cluster, write: &Write, opens: bool) -> Link {
    let (summary, actor) = (write.request(cluster).summary(), write.actor(cluster));
    let who = actor.name();
    let action = match write {
        Write::Pod(id, PodStep::Collect | PodStep::Delete | PodStep::Purge) if opens => {
            format!("{who} has to delete the stopped pods of {:#}", cluster[*id].object.id)
        }
        Write::Pod(_, step) | Write::AbsentPod(_, step) => match step {
            PodStep::Revision => format!("whose first revision is created by {who}"),
            PodStep::Claim | PodStep::Scratch => format!("whose claim is created by {who}"),
            PodStep::Create => format!("whose pod is created by {who}"),
            PodStep::Bind => format!("whose pod is bound to a node by {who}"),
            PodStep::Token => format!("whose pod gets its token through {who}"),
            PodStep::Relabel => "whose pod labels itself before it serves".to_owned(),
            PodStep::Status => format!("whose pod is reported ready by {who}"),
            PodStep::Evict => "for which they are evicted".to_owned(),
            PodStep::ScaleDown | PodStep::Collect | PodStep::Delete | PodStep::Purge => {
                format!("for which {who} deletes them")
            }
        },
        Write::Endpoints(..) => format!("whose endpoints are published by {who}"),
        Write::Object(write) => object_action(write, &who, opens),
    };
    Link { text: format!("{action} ({summary})"), subject: summary }
}

fn object_action(write: &ObjectWrite, who: &str, opens: bool) -> String {
    let id = &write.id;
    let object = if id.name.is_empty() { format!("a {}", id.kind) } else { format!("{id:#}") };
    match (id.kind.as_str(), write.subresource, &write.by) {
        _ if let Some(finalizer) = write.finalizer.as_ref().filter(|_| opens) => {
            format!("{who} has to take the finalizer {finalizer} off {object}")
        }
        _ if opens => format!("{who} has to {} {object}", write.operation.to_string().to_lowercase()),
        ("IPAddress", ..) => "whose cluster IP the API server has to allocate".to_owned(),
        (_, "token", _) => "whose controllers each need a token".to_owned(),
        ("Lease" | "Endpoints", _, Actor::System(_)) => {
            "which works only while it holds its leader lock".to_owned()
        }
        ("Node", "status", _) => "whose kubelet has to report it ready".to_owned(),
        ("Node", _, Actor::Kubelet) => "which its kubelet has to register".to_owned(),
        ("Node", _, Actor::Controller(_)) => format!("whose not-ready taint is lifted by {who}"),
        (_, _, Actor::Person) if write.operation == Operation::Create => "which has to be created".to_owned(),
        (_, _, Actor::Person) => "which has to be updated".to_owned(),
        _ => format!("for which {who} writes {object}"),
    }
}

fn gate_text(cluster: &Cluster, block: &Block, all: &[Block]) -> String {
    let name = cluster.gate_name(block.gate);
    match (&block.outcome, block.gate) {
        _ if block.is_slow => {
            let last = all.last().map(|it| &it.write);
            let call = |block: &Block| {
                let (gate, spec) = (block.gate, &cluster.webhook(block.gate)?.spec);
                let is_earlier = Some(&block.write) != last;
                Some(Call {
                    gate,
                    stage: spec.stage,
                    seconds: spec.timeout_seconds,
                    is_certain: true,
                    is_earlier,
                })
            };
            let calls: Vec<Call> = all.iter().filter_map(call).collect();
            let others = match all.len() - 1 {
                0 => String::new(),
                _ if calls.iter().any(|it| it.is_earlier) => " in renewing its two locks".to_owned(),
                more => format!(" and {more} more"),
            };
            let (total, deadline) = (Call::total(calls.iter()), block.write.deadline(cluster));
            format!(
                "which waits {total} s for {name}{others} (failurePolicy: Ignore), and is given up after {deadline} s"
            )
        }
        (Outcome::Rejected(rejection), Gate::Rule(_)) => format!("which {name} denies: {}", rejection.reason),
        (Outcome::Rejected(rejection), _) => format!("which {name} refuses, because {}", rejection.reason),
        (Outcome::Unknown { may_reject: true, .. }, _) => format!("which {name} may refuse"),
        (Outcome::Unknown { .. }, _) => {
            format!("which {name} may have to approve first (failurePolicy: Fail)")
        }
        (_, Gate::ApiService(_)) => format!("which {name} must store"),
        (_, Gate::Conversion(_)) => format!("which {name} must convert first"),
        (_, Gate::Policy(id)) => {
            let param = required_param(cluster, &cluster[id], &block.request);
            format!(
                "which {name} refuses until {} exists",
                param.map_or("its parameter".into(), |id| format!("{id:#}"))
            )
        }
        (_, Gate::Webhook(_) | Gate::Rule(_)) => {
            format!("which {name} must approve first (failurePolicy: Fail)")
        }
    }
}
