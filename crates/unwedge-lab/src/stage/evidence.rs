//! Tells a wedged cluster from a slow one.
//!
//! Time alone cannot: on a loaded machine anything may take long. So for each thing that is down,
//! this looks at the step where it stands, and asks the audit log whether that very step has been
//! tried and refused again since anything last moved. It never asks which webhook matches what.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use serde_json::Value;

use super::Baseline;
use super::reapply::Unapplied;
use super::unfinished::controllers_of;
use crate::input::Webhook;
use crate::object::Fields;
use crate::plane::users::{self, CONTROLLER_MANAGER, SCHEDULER};
use crate::world::{State, Waiting, wanted_pods};
use crate::{ObjectId, Write};

pub(super) struct Evidence<'a> {
    pub(super) state: &'a State,
    pub(super) baseline: &'a Baseline,
    pub(super) unapplied: &'a BTreeMap<ObjectId, Unapplied>,
    /// The objects of the steps that the installer has not come to.
    pub(super) unsent: &'a BTreeSet<ObjectId>,
    pub(super) refusals: &'a [Write],
    pub(super) last_progress: SystemTime,
    pub(super) leaders_have_quit: bool,
}

impl Evidence<'_> {
    pub(super) fn explains_workload(&self, workload: &ObjectId) -> bool {
        let mut pods = self.state.pods_of(workload).peekable();
        if pods.peek().is_some() {
            return pods.all(|pod| self.explains_pod(pod));
        }
        let namespace = workload.namespace.as_str();
        let creators = controllers_of(workload);
        let creation_refused = self.repeated(|write| {
            write.verb == "create"
                && write.namespace == namespace
                && creators.iter().any(|creator| write.user == users::controller(creator))
        });
        let account = self.state.input.needs_of(workload).into_iter().find(|id| id.kind == "ServiceAccount");
        let account_missing = match &account {
            Some(account) => self.cannot_apply(account),
            None => self.repeated(|write| {
                write.namespace == namespace && write.user == users::controller("service-account-controller")
            }),
        };
        // Before 1.21, no pod is admitted until its account has a token Secret.
        let token_secret_refused = self.repeated(|write| {
            write.namespace == namespace && write.user == CONTROLLER_MANAGER && write.resource == "secrets"
        });
        let wants_none = self.state.stored(workload).and_then(wanted_pods) == Some(0);
        creation_refused
            || (wants_none && self.baseline.never_started.contains(workload))
            || account_missing
            || self.cannot_apply(workload)
            || self.cannot_apply(&ObjectId::new("Namespace", "", namespace))
            || token_secret_refused
            || self.controllers_are_stuck()
            || (workload.kind == "DaemonSet"
                && self.state.usable_nodes() == 0
                && self.nodes_are_stuck(workload))
    }

    pub(super) fn explains_webhook(&self, webhook: &Webhook, workloads_down: &BTreeSet<ObjectId>) -> bool {
        let Some(target) = &webhook.service else { return true };
        let backends = self.baseline.webhooks.get(webhook);
        if backends.is_some_and(|backends| backends.is_subset(workloads_down)) {
            return true;
        }
        let publishing_refused = self.repeated(|write| {
            write.namespace == target.service.namespace
                && match write.resource.as_str() {
                    "pods/status" => write.is_by_kubelet(),
                    // A program that labels its own pod, or makes its own Service.
                    "pods" => write.verb == "patch" && !write.user.starts_with(&users::controller("")),
                    "services" => write.name == target.service.name,
                    resource => resource == self.state.published_resource,
                }
        });
        publishing_refused || self.cannot_apply(&target.service) || self.controllers_are_stuck()
    }

    pub(super) fn explains_terminating(&self, namespace: &str) -> bool {
        let remover = users::controller("namespace-controller");
        self.repeated(|write| {
            let removes_pod = write.is_by_kubelet() && write.verb == "delete";
            write.namespace == namespace && (write.user == remover || removes_pod)
        })
    }

    /// Whether a workload waits for something that no refused write shows.
    pub(super) fn waits_without_refusal(&self, workload: &ObjectId) -> bool {
        self.baseline.never_started.contains(workload)
            || !self.state.can_mount(workload)
            || self.state.pods_of(workload).any(|pod| self.lacks_node_or_volume(pod) || self.lacks_peers(pod))
    }

    /// Whether it waits for peers that will not come: an ordered StatefulSet makes none before it is ready.
    fn lacks_peers(&self, pod: &Value) -> bool {
        let owner = ObjectId::owner_of(pod);
        let gets_no_more = self.state.stored(&owner).is_some_and(|workload| {
            workload["spec"]["podManagementPolicy"] == "OrderedReady"
                || wanted_pods(workload) == Some(self.state.pods_of(&owner).count())
        });
        self.state.waiting.get(pod.uid()) == Some(&Waiting::Peers)
            && !self.state.has_quorum(pod)
            && gets_no_more
    }

    fn lacks_node_or_volume(&self, pod: &Value) -> bool {
        let claim = |volume: &Value| {
            let ephemeral = || format!("{}-{}", pod.name(), volume.text("/name"));
            let name =
                volume["persistentVolumeClaim"]["claimName"].as_str().map_or_else(ephemeral, Into::into);
            ObjectId::new("PersistentVolumeClaim", pod.namespace(), &name)
        };
        let fits_nowhere =
            pod.is_unschedulable() && self.baseline.never_started.contains(&ObjectId::owner_of(pod));
        fits_nowhere
            || self.state.is_volume_held_elsewhere(pod)
            || pod
                .items("/spec/volumes")
                .iter()
                .any(|volume| self.state.unprovisioned.contains(&claim(volume)))
    }

    fn explains_pod(&self, pod: &Value) -> bool {
        let namespace = pod.namespace();
        let refused_here = |resource: &str| {
            self.repeated(|write| write.resource == resource && write.namespace == namespace)
        };
        if self.lacks_node_or_volume(pod) {
            return true;
        }
        if pod.text("/spec/nodeName").is_empty() {
            // The scheduler tries to say so once, and then waits for a node to change.
            let tried_to_say_so =
                self.refusals.iter().any(|write| write.user == SCHEDULER && write.name == pod.name());
            let found_no_node = self.state.nodes.is_empty() || pod.is_unschedulable() || tried_to_say_so;
            return self.cannot_lead(SCHEDULER)
                || refused_here("pods/binding")
                || (found_no_node
                    && self.state.usable_nodes() == 0
                    && self.nodes_are_stuck(&ObjectId::owner_of(pod)));
        }
        match self.state.waiting.get(pod.uid()) {
            Some(Waiting::Network) => self.network_is_down(),
            Some(Waiting::Driver) => !self.state.can_mount(&ObjectId::owner_of(pod)),
            Some(Waiting::Attachment) => self.repeated(Write::is_about_attaching),
            Some(Waiting::Peers) => self.lacks_peers(pod),
            Some(Waiting::Token) => refused_here("serviceaccounts/token"),
            Some(Waiting::Object(id)) => {
                self.cannot_apply(id)
                    || self.repeated(|write| {
                        (&write.resource, &write.namespace, &write.name)
                            == (&id.resource(), &id.namespace, &id.name)
                    })
                    || self.maker_is_down(id)
            }
            Some(Waiting::Held) => self.state.crashing.contains(&ObjectId::owner_of(pod)),
            None => false,
        }
    }

    fn controllers_are_stuck(&self) -> bool {
        self.cannot_lead(CONTROLLER_MANAGER)
            || self.repeated(|write| {
                write.user == CONTROLLER_MANAGER && write.resource == "serviceaccounts/token"
            })
    }

    /// A refused renewal counts only once the leader has quit over it.
    fn cannot_lead(&self, user: &str) -> bool {
        let counts = |write: &Write| write.verb == "create" || self.leaders_have_quit;
        self.repeated(|write| write.user == user && write.resource == "leases" && counts(write))
    }

    /// Whether no node can become usable. A network plugin's own absence does not explain itself.
    fn nodes_are_stuck(&self, asking_for: &ObjectId) -> bool {
        let untaints = |write: &Write| {
            write.resource == "nodes" && self.state.nodes.values().any(|node| node.is_ready())
        };
        self.repeated(|write| {
            let by_kubelet =
                write.is_by_kubelet() && ["nodes", "nodes/status", "csinodes"].contains(&&*write.resource);
            by_kubelet || untaints(write)
        }) || self.controllers_are_stuck()
            || (self.network_is_down() && !self.state.network_plugins.contains(asking_for))
    }

    /// The plugin is then itself a workload that is down, and needs its own explanation.
    fn network_is_down(&self) -> bool {
        let plugins = &self.state.network_plugins;
        !plugins.is_empty() && !plugins.iter().any(|plugin| self.state.runs(plugin))
    }

    /// Whether the object is one that a program would apply, if only that program ran.
    fn maker_is_down(&self, id: &ObjectId) -> bool {
        self.state.input.programs.iter().any(|(maker, program)| {
            let makes_it =
                program.applies.iter().any(|object| object.kind() == id.kind && object.name() == id.name);
            let job_refused = || {
                self.repeated(|write| {
                    write.user == users::controller("job-controller") && write.verb == "create"
                })
            };
            makes_it
                && !self.state.runs(maker)
                && (maker.kind != "Job" || job_refused() || self.cannot_apply(maker))
        })
    }

    fn cannot_apply(&self, id: &ObjectId) -> bool {
        self.unsent.contains(id)
            || self.unapplied.get(id).is_some_and(|object| object.keeps_failing_since(self.last_progress))
    }

    /// One refusal could have raced with the last change; a second one of the same writer has not.
    fn repeated(&self, is_the_step: impl Fn(&Write) -> bool) -> bool {
        let fresh = self.refusals.iter().rev().filter(|write| write.received > self.last_progress);
        let mut writers = BTreeSet::new();
        fresh.filter(|write| is_the_step(write)).any(|write| !writers.insert(&write.user))
    }
}
