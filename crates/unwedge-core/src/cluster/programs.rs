//! Recognises programs, and lets them register and rewrite what they would once running.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Cluster, Workload, WorkloadId};
use crate::model::{Controller, Endpoint, ObjectId, Spec, WebhookSpec};
use crate::profile::{ProfileError, Program, Surroundings};

impl Cluster {
    fn serves(&self, workload: &Workload, webhook: &WebhookSpec) -> bool {
        let Endpoint::Service(service, _) = &webhook.endpoint else { return false };
        service.namespace == workload.object.id.namespace
            && matches!(self.objects.get(service).map(|it| &it.spec), Some(Spec::Service(it)) if it.selects(&workload.pod_labels()))
    }

    pub(super) fn recognise_programs(&mut self) {
        let configurations = self.configurations();
        for id in 0..self.workloads.len() {
            let workload = &self.workloads[id];
            let containers = || workload.template.containers().iter().enumerate();
            let fitting = self.settings.profiles.programs.iter().filter_map(|profile| {
                containers()
                    .find(|(_, container)| profile.matches.fits(container))
                    .map(|container| (profile, container))
            });
            let fitting: Vec<_> = fitting.collect();
            if fitting.is_empty() || workload.template.controller == Controller::Job {
                continue;
            }
            let shipped = configurations.iter().flat_map(|configuration| {
                let served = configuration.webhooks().iter().filter(|webhook| self.serves(workload, webhook));
                served.map(|webhook| {
                    configuration.body.at(&webhook.path).with("configuration", &configuration.id.name)
                })
            });
            let around = Surroundings {
                workload: &workload.object,
                profiles: fitting.iter().map(|(profile, _)| &profile.name).collect(),
                shipped: shipped.collect(),
                of_kind: &|group, kind| {
                    self.by_kind
                        .get(kind)
                        .into_iter()
                        .flatten()
                        .filter(|it| it.id.group == group)
                        .map(Arc::as_ref)
                        .collect()
                },
            };
            let programs: Vec<_> = fitting
                .iter()
                .map(|(profile, container)| Program::new(profile, *container, &around))
                .collect();
            for program in programs {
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

    pub(super) fn rewrite_at_run_time(&mut self) -> FxHashMap<ObjectId, WorkloadId> {
        let rewriters: Vec<_> = self
            .programs()
            .filter(|(_, it)| !it.rewrites.is_empty())
            .map(|(id, it)| (id, it.clone()))
            .collect();
        let mut written_by = FxHashMap::default();
        for (id, program) in rewriters {
            let workload = &self.workloads[id];
            for configuration in self.configurations().into_iter().filter(|it| !it.is_from_server()) {
                let mut served =
                    configuration.webhooks().iter().filter(|webhook| self.serves(workload, webhook));
                let rewritten = served.try_fold(configuration.body.clone(), |body, webhook| {
                    Ok(body.with_at(
                        &webhook.path,
                        program.rewritten(body.at(&webhook.path), &configuration.body)?,
                    ))
                });
                match rewritten
                    .and_then(|body| configuration.with_body(body).map_err(|invalid| invalid.to_string()))
                {
                    Ok(object) if object.body == configuration.body => {}
                    Ok(object) => {
                        written_by.insert(object.id.clone(), id);
                        self.objects.insert(object.id.clone(), Arc::new(object));
                    }
                    Err(reason) => self.profile_errors.push(ProfileError {
                        profile: program.profile.name.clone(),
                        workload: workload.object.id.clone().into(),
                        reason,
                    }),
                }
            }
        }
        written_by
    }
}
