//! Recognises programs, and lets them register and rewrite what they would once running.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Cluster, Workload, WorkloadId};
use crate::model::{Controller, Endpoint, Object, ObjectId, WebhookSpec};
use crate::profile::{ProfileError, Program, Surroundings};

impl Cluster {
    fn serves(&self, workload: &Workload, webhook: &WebhookSpec) -> bool {
        let Endpoint::Service(service, _) = &webhook.endpoint else { return false };
        service.namespace == workload.object.id.namespace
            && self.service(service).is_some_and(|spec| spec.selects(&workload.pod_labels()))
    }

    pub(super) fn recognise_programs(&mut self) {
        let configurations = self.configurations();
        for id in 0..self.workloads.len() {
            for program in self.programs_in(&self.workloads[id], &configurations) {
                match program {
                    Ok(program) => {
                        self.workloads[id].provides.extend(&program.provides);
                        self.workloads[id].programs.push(program);
                    }
                    Err(error) => self.profile_errors.push(error),
                }
            }
        }
    }

    fn programs_in(
        &self,
        workload: &Workload,
        configurations: &[Arc<Object>],
    ) -> Vec<Result<Program, ProfileError>> {
        let containers = workload.template.containers();
        let fitting = self.settings.profiles.matching(containers);
        if fitting.is_empty() || workload.template.controller == Controller::Job {
            return Vec::new();
        }
        let shipped = configurations.iter().flat_map(|configuration| {
            let served = configuration.webhooks().iter().filter(|webhook| self.serves(workload, webhook));
            served.map(|it| configuration.body.at(&it.path).with("configuration", &configuration.id.name))
        });
        let around = Surroundings {
            workload: &workload.object,
            profiles: fitting.iter().map(|(profile, _)| &profile.name).collect(),
            shipped: shipped.collect(),
            of_kind: &|group, kind| self.of_kind(group, kind).map(Arc::as_ref).collect(),
        };
        fitting.iter().map(|(profile, at)| Program::new(profile, (*at, &containers[*at]), &around)).collect()
    }

    fn programs(&self) -> impl Iterator<Item = (WorkloadId, &Program)> {
        self.workloads
            .iter()
            .enumerate()
            .flat_map(|(id, workload)| workload.programs.iter().map(move |it| (id, it)))
    }

    /// Adds what programs register, and says who wrote which object. A server's own copy is newer knowledge.
    pub(super) fn register_at_run_time(&mut self) -> FxHashMap<ObjectId, WorkloadId> {
        let registered = self
            .programs()
            .flat_map(|(id, program)| program.registers.iter().map(move |it| (it.clone(), id)));
        let mut written_by = FxHashMap::default();
        for (object, workload) in registered.collect::<Vec<_>>() {
            if !self.objects.get(&object.id).is_some_and(|existing| existing.is_from_server()) {
                written_by.insert(object.id.clone(), workload);
                self.add(object);
            }
        }
        written_by
    }

    /// Lets programs overwrite the webhooks that call them, and says who wrote which configuration.
    pub(super) fn rewrite_at_run_time(&mut self) -> FxHashMap<ObjectId, WorkloadId> {
        let rewriters = self.programs().filter(|(_, program)| !program.rewrites.is_empty());
        let rewriters: Vec<_> = rewriters.map(|(id, program)| (id, program.clone())).collect();
        let mut written_by = FxHashMap::default();
        for (id, program) in rewriters {
            for configuration in self.configurations().into_iter().filter(|it| !it.is_from_server()) {
                match self.rewritten(&configuration, &self.workloads[id], &program) {
                    Ok(None) => {}
                    Ok(Some(object)) => {
                        written_by.insert(object.id.clone(), id);
                        self.objects.insert(object.id.clone(), Arc::new(object));
                    }
                    Err(reason) => self.profile_errors.push(ProfileError {
                        profile: program.profile.name.clone(),
                        workload: self.workloads[id].object.id.clone().into(),
                        reason,
                    }),
                }
            }
        }
        written_by
    }

    /// `configuration` as `program` leaves it, if that is different.
    fn rewritten(
        &self,
        configuration: &Object,
        workload: &Workload,
        program: &Program,
    ) -> Result<Option<Object>, String> {
        let mut body = configuration.body.clone();
        for webhook in configuration.webhooks().iter().filter(|webhook| self.serves(workload, webhook)) {
            body =
                body.with_at(&webhook.path, program.rewritten(body.at(&webhook.path), &configuration.body)?);
        }
        let changed = (body != configuration.body).then(|| configuration.with_body(body));
        changed.transpose().map_err(|invalid| invalid.to_string())
    }
}
