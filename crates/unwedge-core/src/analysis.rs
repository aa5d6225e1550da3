//! The one way in.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::admission::{self, Explanation, Request};
use crate::check::{self, Options};
use crate::cluster::{Cluster, Input, WorkloadId};
use crate::derive;
use crate::diagnosis::Diagnosis;
use crate::finding::Report;
use crate::graph::{Block, Engine};
use crate::installer::{Procedure, Removals};
use crate::live::{self, WebhookHealth};
use crate::model::resources::ADMISSION_GROUP;
use crate::model::{Object, ObjectId, Operation};
use crate::remedy::{self, Goal};
use crate::repair::{self, Scope};
use crate::scenario::{self, Absent, Selection, Trial, Trials};
use crate::value::Value;
use crate::wording::{Impact, Plan};
use crate::write::{Actor, PodStep, Write};

/// One input, and all that can be asked about it. What admission answers is remembered between questions.
#[derive(Debug)]
pub struct Analysis {
    input: Input,
    engine: Engine,
}

impl Analysis {
    /// Makes the cluster of `input`. Nothing is tried until it is asked for.
    pub fn new(input: &Input) -> Self {
        Self { input: input.clone(), engine: Engine::new(input) }
    }

    /// What is analysed.
    pub fn input(&self) -> &Input {
        &self.input
    }

    /// The cluster that the input would make.
    pub fn cluster(&self) -> &Cluster {
        &self.engine.cluster
    }

    /// The verdicts and findings. Fails only if the selection names something that is not there.
    pub fn check(&self, options: &Options) -> Result<Report, String> {
        options.selection.check(self.cluster())?;
        Ok(check::check(&self.input, &self.engine, options))
    }

    /// What comes of each selected scenario, as data.
    pub fn trials(&self, selection: &Selection) -> Vec<Trials> {
        scenario::try_each(&self.engine, selection).collect()
    }

    /// The workloads that would get no new pod started, given what stays down in `trial`.
    pub fn stuck(&self, trial: &Trial) -> Vec<WorkloadId> {
        self.engine.stuck(&trial.fallout)
    }

    /// The workloads that a gate refuses by itself, and that have no part in the deadlocks of the trial `now`.
    pub fn refused_bystanders(&self, now: &Trial) -> Vec<(WorkloadId, Block)> {
        scenario::refused_bystanders(&self.engine, now)
    }

    /// Remedies after which the goal's scenarios recover, and from which none can be dropped.
    pub fn plan(&self, goal: &Goal) -> Plan {
        Plan::new(self.cluster(), goal, remedy::solve(&self.input, &self.engine, goal, None))
    }

    /// The same, and on each known platform if none is named.
    pub fn plan_on_each_platform(&self, goal: &Goal) -> Plan {
        repair::on_each_platform(self.cluster(), self.plan(goal), goal, Scope::default())
    }

    /// That, but with no edit for a finding that is outside `scope`.
    pub fn repair(&self, goal: &Goal, scope: Scope<'_>) -> Plan {
        repair::plan(&self.input, &self.engine, goal, scope)
    }

    /// What each webhook and policy of the healthy cluster does with `request`.
    pub fn explain_request(&self, request: &Request) -> Explanation {
        admission::explain(self.cluster(), request)
    }

    /// The same for a person's creation of each of `objects`, and for the pod of one that is a workload.
    pub fn explain_manifests(&self, objects: &[Arc<Object>]) -> Vec<Explanation> {
        // Two versions of one object cannot be in one cluster, so each run of distinct objects gets its own.
        let mut seen = FxHashSet::default();
        let mut start = 0;
        let mut explanations = Vec::new();
        for (at, object) in objects.iter().enumerate() {
            if !seen.insert(&object.id) {
                explanations.extend(self.explain_distinct(&objects[start..at]));
                (seen, start) = (FxHashSet::from_iter([&object.id]), at);
            }
        }
        explanations.extend(self.explain_distinct(&objects[start..]));
        explanations
    }

    fn explain_distinct(&self, objects: &[Arc<Object>]) -> Vec<Explanation> {
        let beside = objects.iter().filter(|object| object.id.group != ADMISSION_GROUP);
        let all = self.input.objects.iter().chain(beside).cloned().collect();
        let cluster = &derive::cluster(&Input { previous: None, ..self.input.with_objects(all) });
        // A manifest that runs one of the input's programs would register webhooks in the place of the input's own.
        let runs_rival = |object: &Arc<Object>| {
            let mut programs = cluster.workload(&object.id).into_iter().flat_map(|it| &cluster[it].programs);
            programs.any(|it| self.cluster().workloads().any(|(_, other)| other.runs(&it.profile.name)))
        };
        if let Some(at) = objects.iter().position(runs_rival).filter(|_| objects.len() > 1) {
            let parts = [&objects[..at], &objects[at..=at], &objects[at + 1..]];
            return parts.into_iter().flat_map(|part| self.explain_distinct(part)).collect();
        }
        let explain = |write: Write| admission::explain(cluster, &write.request(cluster));
        let of_object = |object: &Arc<Object>| {
            let of_manifest =
                |write: Write| admission::explain_manifest(cluster, &write.request(cluster), &object.body);
            match cluster.workload(&object.id).map(|it| Write::Pod(it, PodStep::Create)) {
                Some(pod) if object.id.is_core("Pod") => of_manifest(pod),
                pod => Explanation {
                    pod: pod.map(explain).map(Box::new),
                    ..of_manifest(Write::to(object.id.clone(), Operation::Create, Actor::Person))
                },
            }
        };
        objects.iter().map(of_object).collect()
    }

    /// What stops while the workload, webhook, namespace or node of this name is away.
    pub fn explain_down(&self, name: &str) -> Result<Impact, String> {
        let absent = Absent::named(self.cluster(), name).ok_or_else(|| {
            format!(
                "--down names {name}, which is not there or runs nothing; write a workload or Service as \
                 Kind/namespace/name, Namespace/name, Node/name, a configuration as Kind/name, or a webhook's name; \
                 a HelmRelease, a Kustomization or an Application is written like a workload"
            )
        })?;
        Ok(Impact::new(self.cluster(), name, &scenario::while_absent(&self.engine, &absent)))
    }

    /// `diagnosis` with what the input adds: the webhook that a message does not name, the chain, and whether to retry.
    pub fn explain_error(&self, diagnosis: Diagnosis) -> Diagnosis {
        diagnosis.within(&self.engine)
    }

    /// Whether each webhook serves, by the evidence that a live cluster gave.
    pub fn health(&self) -> Vec<WebhookHealth> {
        live::health(self.cluster())
    }

    /// A profile that says what the program in `workload` has registered with the server that the input is from.
    pub fn draft_profile(&self, workload: &ObjectId) -> Result<Value, String> {
        derive::draft_profile(self.cluster(), workload)
    }

    /// What the installer does to put the input into an empty cluster.
    pub fn install_steps(&self) -> Procedure {
        Procedure::install_all(self.cluster())
    }

    /// What it does to replace what runs with the input; none if what runs is not known.
    pub fn upgrade_steps(&self) -> Option<Procedure> {
        Removals::new(self.cluster()).map(|removals| Procedure::upgrade(self.cluster(), &removals))
    }
}
