//! Workloads, with the programs that are recognised in them.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{BudgetId, Dependency, Need, Version, WorkloadId};
use crate::model::{Container, Controller, Object, ObjectId, PodTemplate, Rollout, Site};
use crate::profile::{Capability, Program};
use crate::value::{Path, Value};

/// How many like nodes a cluster is taken to have.
pub const NODES: u32 = 3;

/// Something that runs pods.
#[derive(Clone, Debug)]
pub struct Workload {
    /// Its object.
    pub object: Arc<Object>,
    /// Its pods.
    pub template: PodTemplate,
    /// The programs recognised in them.
    pub programs: Vec<Program>,
    /// What the cluster gets from it.
    pub provides: Vec<Capability>,
    /// Whether recovery depends on it: it is behind a backend, provides something, runs a known program, or
    /// one that does needs it.
    pub is_essential: bool,
    /// The fewest pods that it has when healthy: its replicas, or its autoscaler's minimum.
    pub pods: u32,
    /// The disruption budgets that cover its pods.
    pub budgets: Vec<BudgetId>,
    /// What its pods need from other parts of the cluster.
    pub dependencies: Vec<Dependency>,
    /// Which side of an upgrade it is on.
    pub version: Version,
    /// The same object before the upgrade, if its pod template was another.
    pub predecessor: Option<WorkloadId>,
    pub(super) needs: IndexSet<ObjectId, FxBuildHasher>,
}

impl Workload {
    pub(super) fn new(object: Arc<Object>, template: PodTemplate) -> Self {
        let replicas = template.replicas.clamp(0, u32::MAX.into()) as u32;
        let mut workload = Self {
            needs: template.mounts.iter().cloned().collect(),
            pods: if template.controller == Controller::DaemonSet { NODES } else { replicas },
            object,
            template,
            programs: Vec::new(),
            provides: Vec::new(),
            is_essential: false,
            budgets: Vec::new(),
            dependencies: Vec::new(),
            version: Version::Current,
            predecessor: None,
        };
        workload.needs.extend(workload.service_account());
        workload
    }

    /// Whether one of Kubernetes' controllers keeps pods of it running. A bare Pod or a Job counts only where
    /// something needs its work.
    pub fn is_kept_running(&self) -> bool {
        use Controller::{Foreign, Job, Nobody, Static};
        self.pods > 0 && !matches!(self.template.controller, Job | Nobody | Static | Foreign)
    }

    /// Whether the scheduler gives its pods their node.
    pub fn is_scheduled(&self) -> bool {
        // A Pod from a server names its node because it was scheduled.
        let was_scheduled = self.object.id.kind == "Pod" && self.object.is_from_server();
        let is_pinned = !was_scheduled && !self.template.body["spec"]["nodeName"].str().is_empty();
        !is_pinned && self.template.controller != Controller::Static
    }

    /// How its controller replaces the pods of an older template; none if it leaves them alone.
    pub fn rollout(&self) -> Option<Rollout> {
        Rollout::read(&self.object.body, self.template.controller, self.pods)
    }

    /// The labels of a running pod, with those that its program adds.
    pub fn pod_labels(&self) -> Value {
        let added =
            self.programs.iter().map(|program| &program.pod_labels).filter(|labels| !labels.is_null());
        added.fold(self.template.labels().clone(), |labels, more| labels.merged(more))
    }

    /// The container that its pods are there for: one that runs a known program, if any does.
    pub fn main_container(&self) -> Option<Container<'_>> {
        let runs_a_program =
            |it: &Container<'_>| self.programs.iter().any(|program| program.container == it.position);
        self.template
            .main_container(&self.object.id.name, |it| self.programs.is_empty() || runs_a_program(it))
    }

    /// Whether it runs the program of the profile with this name.
    pub fn runs(&self, profile: &str) -> bool {
        self.programs.iter().any(|program| program.profile.name == profile)
    }

    /// A dependency that a field of its pod template calls for.
    pub(crate) fn depending(&self, field: &Path, need: Need) -> Dependency {
        Dependency { need, field: PodTemplate::path_in(&self.object.id.kind).join(field) }
    }

    /// One of its pod template's fields.
    pub fn site(&self, field: &Path) -> Site {
        self.object.site(PodTemplate::path_in(&self.object.id.kind).join(field))
    }

    /// The objects without which its pods do not start, other than those that every namespace has.
    pub fn needs(&self) -> &IndexSet<ObjectId, FxBuildHasher> {
        &self.needs
    }

    /// Takes in a program that is recognised in it.
    pub(crate) fn add_program(&mut self, program: Program) {
        self.provides.extend(&program.provides);
        let account = self.service_account().and_then(|account| self.needs.shift_take(&account));
        self.needs.extend(program.needs.iter().cloned().chain(account));
        self.programs.push(program);
    }

    fn service_account(&self) -> Option<ObjectId> {
        let name = &self.template.service_account;
        (name != "default").then(|| ObjectId::of("ServiceAccount", &self.object.id.namespace, name))
    }
}
