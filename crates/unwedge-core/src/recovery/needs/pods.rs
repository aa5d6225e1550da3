//! What a pod needs on its way from a template to a started container.

use super::{CONTROLLER_MANAGER, reported};
use crate::cluster::{NodeState, PodState, Workload, WorkloadId};
use crate::model::Operation::Create;
use crate::model::{Controller, ObjectId, Origin, resources};
use crate::profile::{Capability, StartupWrite};
use crate::recovery::fact::Rule;
use crate::recovery::pod_spec::automounts_token;
use crate::recovery::{Actor, Fact, ObjectWrite, Phase, PodStep, ROOT_CA, Recovery, Write};
use crate::value::text;

impl Recovery<'_> {
    pub(super) fn to_create(&self, id: WorkloadId, phase: &Phase) -> (Rule, Vec<Fact>) {
        let workload = &self.cluster.workloads[id];
        let (object, template, is_new) =
            (&workload.object, &workload.template, phase.is_new(self.cluster, id));
        let step = |step| self.admitted(Write::Pod(id, step));
        let mut needs = match template.controller {
            Controller::Nobody if is_new => return (Rule::All, vec![self.exists(object.id.clone())]),
            Controller::Nobody => return (Rule::Any, Vec::new()),
            Controller::Static => {
                return (Rule::All, vec![Fact::Node(NodeState::Registered), step(PodStep::Create)]);
            }
            Controller::Foreign => {
                vec![self.doubt(text!("whether the controller of {:#} makes it again", object.id))]
            }
            _ => vec![Fact::Controllers],
        };
        let observed = self.cluster.settings.observed.as_ref();
        let is_unrevised = observed.is_some_and(|it| it.unrevised.contains(&object.id.to_string()));
        needs.extend((is_unrevised && !is_new).then(|| step(PodStep::Revision)));
        if is_new {
            needs.insert(0, self.exists(object.id.clone()));
            let has_revisions = matches!(
                template.controller,
                Controller::Deployment | Controller::StatefulSet | Controller::DaemonSet
            );
            needs.extend(has_revisions.then(|| step(PodStep::Revision)));
            needs.extend(
                object.body["spec"]["volumeClaimTemplates"].items().first().map(|_| step(PodStep::Claim)),
            );
            let class = ObjectId::of("PriorityClass", "", template.body["spec"]["priorityClassName"].str());
            needs.extend(self.cluster.applied.contains_key(&class).then(|| self.exists(class)));
        }
        if matches!(object.origin, Origin::File(_) | Origin::Cluster | Origin::Edit) {
            needs.push(self.exists(ObjectId::of(
                "ServiceAccount",
                &object.id.namespace,
                &template.service_account,
            )));
        }
        if is_new && !self.cluster.version.binds_tokens() && automounts_token(self.cluster, workload) {
            let token = ObjectId::of("Secret", &object.id.namespace, "");
            needs.push(self.admitted(Write::to(token, Create, Actor::System(CONTROLLER_MANAGER))));
        }
        needs.push(step(PodStep::Create));
        needs.extend(template.ephemeral_claim().map(|_| step(PodStep::Scratch)));
        (Rule::All, needs)
    }

    pub(super) fn to_bind(&self, id: WorkloadId) -> Vec<Fact> {
        let workload = &self.cluster.workloads[id];
        let created = Fact::Pod(id, PodState::Created);
        if !is_scheduled(workload) {
            return vec![created, Fact::Node(NodeState::Registered)];
        }
        // What readies a node must tolerate an unready one, or the cluster would never have been healthy.
        let readies_node =
            workload.provides.iter().any(|it| matches!(it, Capability::Network | Capability::NodeSetup));
        let node = if workload.template.tolerates_unready_node || readies_node {
            NodeState::Registered
        } else {
            NodeState::Schedulable
        };
        let provisioned = (!runs_on_fixed_nodes(workload)).then_some(Fact::Provided(Capability::Nodes));
        let needs = [created, Fact::Scheduler, Fact::Node(node)].into_iter().chain(provisioned);
        needs.chain([self.admitted(Write::Pod(id, PodStep::Bind))]).collect()
    }

    pub(in crate::recovery) fn needs_token(&self, workload: &Workload) -> bool {
        workload.template.projects_token
            || (self.cluster.version.binds_tokens() && automounts_token(self.cluster, workload))
    }

    pub(super) fn to_start(&self, id: WorkloadId, phase: &Phase) -> Vec<Fact> {
        let workload = &self.cluster.workloads[id];
        let namespace = &workload.object.id.namespace;
        let mut needs = vec![Fact::Pod(id, PodState::Bound)];
        needs.extend(self.needs_token(workload).then(|| self.admitted(Write::Pod(id, PodStep::Token))));
        if self.cluster.version.binds_tokens()
            && automounts_token(self.cluster, workload)
            && self.cluster.applied.contains_key(&workload.object.id)
        {
            needs.push(self.exists(ObjectId::of("ConfigMap", namespace, ROOT_CA)));
        }
        needs.extend(workload.needs().into_iter().map(|object| self.exists(object)));
        needs.extend((!workload.template.host_network).then_some(Fact::Provided(Capability::Network)));
        for program in &workload.programs {
            needs.extend(program.needs_capabilities.iter().map(|capability| Fact::Provided(*capability)));
            needs.extend(
                program.needs_services.iter().flat_map(|service| reported(&self.cluster.behind(service))),
            );
            needs.extend(program.writes.iter().map(|write| self.admitted(self.startup_write(id, write))));
            needs.extend(
                (!program.pod_labels.is_null()).then(|| self.admitted(Write::Pod(id, PodStep::Relabel))),
            );
            needs.extend(
                program
                    .may_need
                    .iter()
                    .filter(|it| !phase.has_object(self.cluster, it))
                    .map(|it| Fact::Perhaps(id, self.objects.number(it.clone()))),
            );
        }
        needs
    }

    fn startup_write(&self, workload: WorkloadId, write: &StartupWrite) -> Write {
        let group = resources::split_api_version(&write.api_version).0;
        let cluster_scoped =
            resources::built_in(group, &write.kind).is_some_and(|resource| !resource.namespaced);
        let own = (!cluster_scoped).then(|| self.cluster.workloads[workload].object.id.namespace.clone());
        Write::Object(ObjectWrite {
            id: ObjectId {
                kind: write.kind.clone(),
                namespace: write.namespace.clone().or(own).unwrap_or_default(),
                name: write.name.clone().unwrap_or_default(),
                group: group.into(),
            },
            operation: write.operation,
            subresource: "",
            by: Actor::of_workload(self.cluster, workload),
            version: Some(write.api_version.clone()),
        })
    }
}

pub(in crate::recovery) fn is_scheduled(workload: &Workload) -> bool {
    // A Pod from a server names its node because it was scheduled.
    let was_scheduled = workload.object.id.kind == "Pod" && workload.object.is_from_server();
    let pinned = !was_scheduled
        && workload.template.body["spec"].get("nodeName").is_some_and(|name| !name.str().is_empty());
    !pinned && workload.template.controller != Controller::Static
}

/// Whether a workload fits on the nodes that are there without a provisioner, as the provisioner itself must.
fn runs_on_fixed_nodes(workload: &Workload) -> bool {
    let spec = &workload.template.body["spec"];
    let required = &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    let terms = required["nodeSelectorTerms"].items();
    let mut expressions = terms.iter().flat_map(|term| term["matchExpressions"].items());
    workload.template.controller == Controller::DaemonSet
        || !workload
            .provides
            .iter()
            .all(|it| matches!(it, Capability::Certificates | Capability::CaInjection))
        || spec["tolerations"]
            .items()
            .iter()
            .any(|toleration| toleration["key"].str() == "CriticalAddonsOnly")
        || expressions
            .any(|it| it["key"].str().starts_with("karpenter.sh/") && it["operator"].str() == "DoesNotExist")
}
