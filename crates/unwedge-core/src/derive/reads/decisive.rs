//! Whether a value that is not known, such as a secret one, could change a verdict where it stands.

use super::shapes::is_listed_annotation;
use super::{Reads, gates};
use crate::cluster::Workload;
use crate::derive::stated::waits::config_maps;
use crate::model::{Object, resources};
use crate::profile::Profiles;
use crate::value::{Path, Step};

/// Whether an annotation of this key is read in any cluster.
pub fn is_read_annotation(key: &str) -> bool {
    let is_asked_for =
        |matches: &crate::profile::ResourceMatch| matches.annotations.iter().any(|it| it == key);
    is_listed_annotation(key) || Profiles::built_in().resources(is_asked_for).next().is_some()
}

impl Reads<'_> {
    /// The first of `fields` in `object` that could change a verdict. Each has `mark` in its text or in its key.
    pub fn first_decisive(&self, object: &Object, fields: Vec<Path>, mark: &str) -> Option<Path> {
        let (read, hides_a_wait) = (self.for_verdicts(object), self.hides_a_wait(object, mark));
        fields.into_iter().find(|path| {
            let keys: Vec<&str> = path.0.iter().filter_map(key_of).collect();
            let (kept, last) = (read.at(path), keys.last().copied().unwrap_or_default());
            let is_read = kept.str().contains(mark)
                || (!kept.is_null()
                    && !keys.contains(&"annotations")
                    && keys.iter().any(|key| key.contains(mark)));
            (hides_a_wait && ["command", "args", "env", "data"].iter().any(|key| keys.contains(key)))
                || self.gates.names.contains(last)
                || gates::selects_by(self.cluster, last)
                || (is_read && self.bears_on_recovery(object, &keys))
        })
    }

    /// Whether a workload that recovery depends on waits for something with `mark` in its name, by a script or a
    /// variable in `object`.
    fn hides_a_wait(&self, object: &Object, mark: &str) -> bool {
        let cluster = self.cluster;
        let has_one = |workload: &Workload| {
            workload.is_essential
                && workload.waits.iter().any(|wait| wait.awaited.names().iter().any(|it| it.contains(mark)))
        };
        if object.id.is_core("ConfigMap") {
            let neighbours = cluster.workloads_in(&object.id.namespace).iter().map(|id| &cluster[*id]);
            neighbours.filter(|it| has_one(it)).any(|it| config_maps(cluster, it).contains(&object.id))
        } else {
            cluster.workload(&object.id).is_some_and(|id| has_one(&cluster[id]))
        }
    }

    /// Whether a field that is read of every such object matters in this one.
    fn bears_on_recovery(&self, object: &Object, keys: &[&str]) -> bool {
        let (cluster, id) = (self.cluster, &object.id);
        let is_near_recovery = id.namespace.is_empty() || cluster.is_essential_namespace(&id.namespace);
        let workload = cluster.workload(id).map(|it| &cluster[it]);
        match (keys, workload) {
            (["metadata", "namespace"] | ["metadata", "annotations", _] | [.., "image"], _) => true,
            // Only Pod Security reads a label that no gate does. Any other name is just compared with names.
            (["metadata", "labels", key], _) => {
                id.is_core("Namespace") && key.starts_with("pod-security.kubernetes.io/")
            }
            (["metadata", "name"], None) => {
                id.is_core("Namespace") || (id.is_core("Service") && is_near_recovery)
            }
            _ if keys.contains(&"resources")
                && resources::is_built_in_group(&id.group)
                && id.group != resources::ADMISSION_GROUP =>
            {
                is_near_recovery && cluster.limits_resources_in(&id.namespace)
            }
            (_, Some(workload)) => workload.is_essential,
            // The host of a route is only compared with the hosts that are asked for.
            ([.., "host" | "hosts" | "hostname" | "hostnames"], None) => false,
            // A drain is held up by any pod, and a program may make its webhooks from objects anywhere.
            _ => is_near_recovery || id.kind == "PodDisruptionBudget" || self.is_read_by_program(object),
        }
    }

    fn is_read_by_program(&self, object: &Object) -> bool {
        let programs = self.cluster.essential_workloads().flat_map(|(_, workload)| &workload.programs);
        let mut reads = programs.flat_map(|program| &program.profile.reads);
        reads.any(|read| {
            !read.group.is_empty() && read.group == object.id.group && read.kind == object.id.kind
        })
    }
}

fn key_of(step: &Step) -> Option<&str> {
    if let Step::Key(key) = step { Some(key) } else { None }
}
