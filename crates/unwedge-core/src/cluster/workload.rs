//! Workloads, with the programs that are recognised in them.

use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Basis, BudgetId, Dependency, Need, PodMutation, Scaler, Version, Wait, WorkloadId};
use crate::model::{Container, Controller, Object, ObjectId, PodTemplate, Rollout, Site, Taint};
use crate::profile::{Capability, Program};
use crate::value::{Path, Text, Value};

/// How many like nodes a cluster is taken to have.
pub const NODES: u32 = 3;

/// Something that runs pods.
#[derive(Clone, Debug)]
pub struct Workload {
    /// Its object.
    pub object: Arc<Object>,
    /// Its pods, as they are once admission has changed them.
    pub template: PodTemplate,
    /// The programs recognised in them.
    pub programs: Vec<Program>,
    /// What the cluster gets from it.
    pub provides: Vec<Capability>,
    /// Why it is believed to provide that.
    pub role_basis: Basis,
    /// The operator that makes its pod, if that is no controller of Kubernetes' own.
    pub operator: Option<WorkloadId>,
    /// The autoscaler that sets its replicas.
    pub scaler: Option<Scaler>,
    /// What it is said to wait for.
    pub waits: Vec<Wait>,
    /// Whether recovery depends on it: it is behind a backend, provides something, runs a known program, or
    /// one that does needs it.
    pub is_essential: bool,
    /// The fewest pods that it has when healthy: its replicas, or its autoscaler's minimum.
    pub pods: u32,
    /// On how many nodes a DaemonSet runs, where that is shown.
    pub nodes: Option<u32>,
    /// The disruption budgets that cover its pods.
    pub budgets: Vec<BudgetId>,
    /// What its pods need from other parts of the cluster.
    pub dependencies: Vec<Dependency>,
    /// Which side of an upgrade it is on.
    pub version: Version,
    /// The same object before the upgrade, if its pod template was another.
    pub predecessor: Option<WorkloadId>,
    /// What gates change in each of its pods, in order.
    pub mutations: Vec<PodMutation>,
    /// What it is before that, if any gate changes it.
    pub(super) submitted: Option<Rc<Workload>>,
    pub(super) needs: IndexSet<ObjectId, FxBuildHasher>,
    pub(super) pod_spec: Value,
}

impl Workload {
    pub(super) fn new(object: Arc<Object>, template: PodTemplate) -> Self {
        let replicas = template.replicas.clamp(0, u32::MAX.into()) as u32;
        let mut workload = Self {
            needs: template.mounts.iter().cloned().collect(),
            pods: if template.controller == Controller::DaemonSet { NODES } else { replicas },
            pod_spec: template.body["spec"].clone(),
            object,
            template,
            programs: Vec::new(),
            provides: Vec::new(),
            role_basis: Basis::Enforced,
            operator: None,
            scaler: None,
            waits: Vec::new(),
            is_essential: false,
            nodes: None,
            budgets: Vec::new(),
            dependencies: Vec::new(),
            version: Version::Current,
            predecessor: None,
            mutations: Vec::new(),
            submitted: None,
        };
        workload.needs.extend(workload.service_account());
        workload
    }

    /// The `spec` of its pods as the server stores it: with the requests, limits, host ports, pull secrets, priority,
    /// tolerations, selector and overhead that the controller, the defaults and the built-in plugins add.
    pub fn pod_spec(&self) -> &Value {
        &self.pod_spec
    }

    /// The same workload, if its pods came out otherwise.
    pub(crate) fn with_pod_spec(&self, pod_spec: Value) -> Self {
        Self { pod_spec, ..self.clone() }
    }

    /// The same workload with another template, and with what that mounts.
    pub(super) fn with_template(&self, template: PodTemplate) -> Self {
        let (mut changed, account) = (Self { template, ..self.clone() }, self.service_account());
        let others = self
            .needs
            .iter()
            .filter(|id| !self.template.mounts.contains(id) && Some(*id) != account.as_ref());
        changed.needs =
            changed.template.mounts.iter().chain(others).cloned().chain(changed.service_account()).collect();
        changed
    }

    /// Whether its pods may be scheduled to a node with `taint`, and stay there.
    pub fn tolerates(&self, taint: &Taint) -> bool {
        taint.is_tolerated_by(self.pod_spec["tolerations"].items())
    }

    /// How the names of its pods start. The server cuts a generated name's prefix to 58 characters.
    pub(crate) fn pod_name_prefix(&self) -> Text {
        format!("{}-", self.object.id.name).chars().take(58).collect()
    }

    /// Whether a known controller keeps pods of it running. A bare Pod or a Job counts only where something needs
    /// its work.
    pub fn is_kept_running(&self) -> bool {
        let has_controller = match self.template.controller {
            Controller::Job | Controller::Nobody | Controller::Static => false,
            Controller::Foreign => self.object.is_sketch(),
            _ => true,
        };
        self.pods > 0 && has_controller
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

    /// Whether it provides something to the cluster, or runs a known program other than a bystander.
    pub(crate) fn is_machinery(&self) -> bool {
        !self.provides.is_empty() || self.own_programs().next().is_some()
    }

    /// Its programs, other than bystanders.
    pub fn own_programs(&self) -> impl Iterator<Item = &Program> + Clone {
        self.programs.iter().filter(|program| !program.profile.bystander)
    }

    /// The container that its pods are there for: one that runs a known program, if any does.
    pub fn main_container(&self) -> Option<Container<'_>> {
        let is_candidate = |container: &Container<'_>| {
            let mut positions = self.own_programs().map(|program| program.container).peekable();
            positions.peek().is_none() || positions.any(|position| position == container.position)
        };
        self.template.main_container(&self.object.id.name, is_candidate)
    }

    /// Whether it runs the program of the profile with this name.
    pub fn runs(&self, profile: &str) -> bool {
        self.programs.iter().any(|program| program.profile.name == profile)
    }

    /// Whether it is a network plugin that only adds to another.
    pub fn is_chained(&self) -> bool {
        self.programs.iter().any(|program| program.machinery.is_chained)
    }

    /// What somebody has to do to it after each start, before it answers.
    pub fn task_for_person(&self) -> Option<&Text> {
        self.dependencies
            .iter()
            .find_map(|it| if let Need::Person(task) = &it.need { Some(task) } else { None })
    }

    /// The Secrets with which its images are pulled.
    pub fn pull_secrets(&self) -> impl Iterator<Item = &ObjectId> {
        self.dependencies.iter().filter_map(|it| match &it.need {
            Need::PullSecret(id) | Need::PerhapsPullSecret(id) => Some(id),
            _ => None,
        })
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
        let account = self.service_account().and_then(|account| self.needs.shift_take(&account));
        self.needs.extend(program.needs.iter().cloned().chain(account));
        self.programs.push(program);
    }

    /// Takes in a dependency. An object that it needs is one that can be lost.
    pub(crate) fn add_dependency(&mut self, dependency: Dependency) {
        if let Need::Object(id) = &dependency.need {
            self.needs.insert(id.clone());
        }
        self.dependencies.push(dependency);
    }

    fn service_account(&self) -> Option<ObjectId> {
        let name = &self.template.service_account;
        (name != "default").then(|| ObjectId::of("ServiceAccount", &self.object.id.namespace, name))
    }
}
