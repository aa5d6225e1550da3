//! What a pod needs on its way from a template to a ready container.

use std::rc::Rc;

use super::control_plane::CONTROLLER_MANAGER;
use super::{Doubt, Edges, Fact, Needs};
use crate::cluster::{NodeState, PodState, Version, Workload, WorkloadId};
use crate::model::Operation::Create;
use crate::model::{Controller, ObjectId, Origin, Taint};
use crate::profile::Capability;
use crate::write::{Actor, PodStep, ROOT_CA, Write, automounts_token};

const STAGES: [PodState; 4] = [PodState::Created, PodState::Bound, PodState::Started, PodState::Reported];

impl Needs<'_> {
    /// The fact that a pod of either version of a workload has come this far.
    pub fn running(&self, id: WorkloadId, progress: PodState) -> Fact {
        Fact::Pod(self.state.acting(self.cluster, id), progress)
    }

    pub(super) fn for_pod(&self, id: WorkloadId, progress: PodState) -> Edges {
        let earlier = STAGES.into_iter().rfind(|stage| *stage < progress).map(|stage| Fact::Pod(id, stage));
        self.for_stage(id, progress)
            .map_or(Edges::NEVER, |needs| Edges::all(earlier.into_iter().chain(needs)))
    }

    pub(super) fn for_new_pod(&self, id: WorkloadId, progress: PodState) -> Edges {
        let stages =
            STAGES.into_iter().filter(|stage| *stage <= progress).map(|stage| self.for_stage(id, stage));
        stages
            .collect::<Option<Vec<_>>>()
            .map_or(Edges::NEVER, |needs| Edges::all(needs.into_iter().flatten()))
    }

    pub(super) fn to_admit_pod(&self, id: WorkloadId) -> Edges {
        let writes = [Some(Write::Pod(id, PodStep::Create).into()), self.binding(id), self.token(id)];
        let is_mutated = !self.cluster[id].mutations.is_empty();
        let permissions = is_mutated.then(|| self.dependencies(id, PodState::Created));
        Edges::all(writes.into_iter().flatten().chain(permissions.into_iter().flatten()))
    }

    /// What a pod needs to get from the stage before to this one; none if it never does.
    fn for_stage(&self, id: WorkloadId, stage: PodState) -> Option<Vec<Fact>> {
        match stage {
            PodState::Absent => Some(Vec::new()),
            PodState::Created => self.to_create(id),
            PodState::Bound => Some(self.to_bind(id)),
            PodState::Started => Some(self.to_start(id)),
            PodState::Reported | PodState::Ready => Some(
                [Write::Pod(id, PodStep::Status).into()]
                    .into_iter()
                    .chain(self.dependencies(id, stage))
                    .collect(),
            ),
        }
    }

    fn to_create(&self, id: WorkloadId) -> Option<Vec<Fact>> {
        let (cluster, workload) = (self.cluster, &self.cluster[id]);
        let (object, template) = (&workload.object, &workload.template);
        if workload.version == Version::Previous || self.state.workloads_held_down.contains(&id) {
            return None;
        }
        let is_new = self.state.is_new(cluster, &object.id);
        let is_applied = is_new || workload.predecessor.is_some() && self.state.is_upgrade();
        let step = |step| Fact::from(Write::Pod(id, step));
        let mut needs = Vec::from_iter(is_applied.then(|| self.applied(&object.id)));
        match template.controller {
            Controller::Nobody => return is_applied.then_some(needs),
            Controller::Static => {
                return Some(vec![Fact::Node(NodeState::Registered), step(PodStep::Create)]);
            }
            Controller::Foreign if let Some(operator) = workload.operator => {
                needs.push(self.running(operator, PodState::Started));
            }
            // An operator that is not in the input is taken to run.
            Controller::Foreign if object.is_sketch() => {}
            Controller::Foreign => needs.push(Doubt::ForeignController(id).into()),
            _ => needs.push(Fact::Controllers),
        }
        let has_revisions = matches!(
            template.controller,
            Controller::Deployment | Controller::StatefulSet | Controller::DaemonSet
        );
        needs.extend(
            (has_revisions && !self.state.pods(cluster, id).has_revision).then(|| step(PodStep::Revision)),
        );
        needs.extend(self.to_make_room(id));
        if is_new {
            needs.extend(
                object.body["spec"]["volumeClaimTemplates"].items().first().map(|_| step(PodStep::Claim)),
            );
        }
        // The server refuses a pod whose PriorityClass, RuntimeClass or ServiceAccount is missing:
        // https://kubernetes.io/docs/reference/access-authn-authz/admission-controllers/#serviceaccount
        for (kind, field) in [("PriorityClass", "priorityClassName"), ("RuntimeClass", "runtimeClassName")] {
            if let Some(name) = template.body["spec"][field].as_str() {
                let class = ObjectId::of(kind, "", name);
                needs.extend(cluster.applied.contains_key(&class).then(|| Fact::exists(class)));
            }
        }
        if matches!(object.origin, Origin::File(_) | Origin::Cluster | Origin::Edit) {
            needs.push(Fact::exists(ObjectId::of(
                "ServiceAccount",
                &object.id.namespace,
                &template.service_account,
            )));
        }
        if is_new && !cluster.version.binds_tokens() && automounts_token(cluster, workload) {
            let token = ObjectId::of("Secret", &object.id.namespace, "");
            needs.push(Write::to(token, Create, Actor::System(CONTROLLER_MANAGER)).into());
        }
        needs.extend(self.dependencies(id, PodState::Created));
        needs.push(step(PodStep::Create));
        needs.extend(template.has_ephemeral_volume.then(|| step(PodStep::Scratch)));
        Some(needs)
    }

    fn binding(&self, id: WorkloadId) -> Option<Fact> {
        self.cluster[id].is_scheduled().then(|| Write::Pod(id, PodStep::Bind).into())
    }

    fn to_bind(&self, id: WorkloadId) -> Vec<Fact> {
        let workload = &self.cluster[id];
        let Some(binding) = self.binding(id) else {
            return [Fact::Node(NodeState::Registered)]
                .into_iter()
                .chain(self.dependencies(id, PodState::Bound))
                .collect();
        };
        let is_early = workload.tolerates(&Taint::NOT_READY) || self.is_chained_plugin(id);
        let node = Fact::Node(if is_early { NodeState::Registered } else { NodeState::Schedulable });
        let mut needs = Vec::from_iter(self.cluster.own_scheduler(id).is_none().then_some(Fact::Scheduler));
        needs.push(node);
        needs.extend(self.dependencies(id, PodState::Bound));
        needs.extend(self.room(id).filter(|_| !self.state.is_upgrade()));
        if workload.pod_spec()["resourceClaims"]
            .items()
            .iter()
            .any(|it| !it["resourceClaimTemplateName"].is_null())
        {
            let claim = ObjectId::of("ResourceClaim", &workload.object.id.namespace, "");
            needs.push(Write::to(claim, Create, Actor::Controller("resource-claim-controller")).into());
        }
        needs.push(binding);
        needs
    }

    /// A node is ready once one network plugin runs. Those that are chained to it may come later.
    fn is_chained_plugin(&self, id: WorkloadId) -> bool {
        let plugins = self.cluster.providers(Capability::Network);
        plugins.contains(&id) && plugins.iter().any(|it| self.cluster[*it].tolerates(&Taint::NOT_READY))
    }

    /// A pod that tolerates a node that is not ready may get the very one whose network plugin is being replaced.
    fn network_in_rollout(&self, workload: &Workload) -> impl Iterator<Item = Fact> {
        let (cluster, state, template) = (self.cluster, self.state, &workload.template);
        let may_land_there =
            state.is_upgrade() && !template.host_network && workload.tolerates(&Taint::NOT_READY);
        let has_gap = move |id: &&WorkloadId| {
            let ready = |id| state.pods(cluster, id).ready;
            may_land_there
                && cluster[**id].predecessor.is_some_and(|old| ready(old) + ready(**id) < cluster[old].pods)
        };
        cluster
            .providers(Capability::Network)
            .iter()
            .filter(has_gap)
            .map(|id| Fact::NewPod(*id, PodState::Started))
    }

    fn mounts_bound_token(&self, workload: &Workload) -> bool {
        self.cluster.version.binds_tokens() && automounts_token(self.cluster, workload)
    }

    fn token(&self, id: WorkloadId) -> Option<Fact> {
        let workload = &self.cluster[id];
        (workload.template.projects_token || self.mounts_bound_token(workload))
            .then(|| Write::Pod(id, PodStep::Token).into())
    }

    fn to_start(&self, id: WorkloadId) -> Vec<Fact> {
        let (cluster, workload) = (self.cluster, &self.cluster[id]);
        let mut needs = Vec::from_iter(self.token(id));
        if self.mounts_bound_token(workload) && cluster.applied.contains_key(&workload.object.id) {
            needs.push(Fact::exists(ObjectId::of("ConfigMap", &workload.object.id.namespace, ROOT_CA)));
        }
        needs.extend(self.state.lacking(cluster, workload.needs()).into_iter().map(Fact::exists));
        needs.extend((!workload.template.host_network).then_some(Fact::Provided(Capability::Network)));
        needs.extend(self.network_in_rollout(workload));
        needs.extend(self.dependencies(id, PodState::Started));
        for program in &workload.programs {
            needs.extend(program.needs_capabilities.iter().map(|capability| Fact::Provided(*capability)));
            needs.extend(program.writes.iter().map(|write| Fact::from(self.startup_write(id, write))));
            needs.extend(
                (!program.pod_labels.is_null()).then(|| Fact::from(Write::Pod(id, PodStep::Relabel))),
            );
            needs.extend(program.may_need.iter().map(|object| Fact::Perhaps(id, Rc::new(object.clone()))));
        }
        needs
    }
}
