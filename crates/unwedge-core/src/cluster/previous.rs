//! Adds what runs before an upgrade to the cluster that the upgrade makes, as far as the two differ.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    BackendId, BoundPolicy, Cluster, Need, Objects, Outsider, Registration, Way, Workload, WorkloadId,
    service_port,
};
use crate::model::{Object, ObjectId, Quantity};
use crate::value::Value;

/// A side of an upgrade.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Version {
    /// What runs now, and is replaced.
    Previous,
    /// The input.
    Current,
}

/// How the cluster before an upgrade differs.
#[derive(Debug, Default)]
pub(crate) struct Previous {
    /// The objects that were otherwise, or are no longer there.
    objects: Objects,
    /// The objects that were not there.
    pub added: FxHashSet<ObjectId>,
    /// The input's objects that are applied over another version.
    changed: FxHashSet<ObjectId>,
    /// The objects that were applied, less those of a live cluster.
    pub applied: Objects,
    /// The hooks among them that were deleted once they had run.
    pub deleted_hooks: FxHashSet<ObjectId>,
    /// The workloads of dropped objects.
    pub dropped_workloads: FxHashMap<ObjectId, WorkloadId>,
    /// How many pods a workload had, where only that number changes.
    pub pods: FxHashMap<WorkloadId, u32>,
    /// The programs that each workload's old pods waited for, and that so are known to do their work.
    pub outsiders: FxHashMap<ObjectId, Vec<Outsider>>,
    /// The workloads of both versions that each backend's Service selects, before and after.
    pub selections: FxHashMap<BackendId, [Vec<WorkloadId>; 2]>,
}

fn differs(new: &Arc<Object>, old: &Arc<Object>) -> bool {
    !Arc::ptr_eq(new, old) && new.differs_from(old)
}

impl Cluster {
    /// An object as it was before the upgrade, if that is otherwise.
    pub(crate) fn previous_object(&self, id: &ObjectId) -> Option<&Arc<Object>> {
        self.previous.as_ref()?.objects.get(id)
    }

    /// Whether applying the input's version of an object over what runs writes anything.
    pub(crate) fn is_written_by_upgrade(&self, id: &ObjectId) -> bool {
        self.previous.as_ref().is_some_and(|it| it.added.contains(id) || it.changed.contains(id))
    }

    /// Whether a definition has moved from a chart's `crds` to its templates, where Helm has to mark it as its own.
    pub(crate) fn has_left_crds_folder(&self, id: &ObjectId) -> bool {
        self.settings.before.in_crds_folder.contains(id) && self.settings.templated_definitions.contains(id)
    }

    /// The field that the upgrade changes although the server does not allow that.
    pub(crate) fn immutable_change(&self, id: &ObjectId) -> Option<&'static str> {
        let (before, after) = (self.previous_object(id)?, self.applied.get(id)?);
        let (old, new) = (&before.body["spec"], &after.body["spec"]);
        // A server's own copy has its defaults and what somebody else has set, which an apply that leaves a field out keeps.
        let is_kept = |field: &str| old[field].is_null() || new[field].is_null();
        let sets_anew = |field: &str| !is_kept(field) && !new[field].is_within(&old[field]);
        let differs =
            |field: &str| sets_anew(field) || (!is_kept(field) && !old[field].is_within(&new[field]));
        let is_parallel = |spec: &Value| spec["podManagementPolicy"].str() == "Parallel";
        let is_written = !before.is_from_server();
        match (id.group.as_str(), id.kind.as_str()) {
            ("apps", "StatefulSet")
                if is_parallel(old) != is_parallel(new)
                    && (is_written || !is_kept("podManagementPolicy")) =>
            {
                Some("spec.podManagementPolicy")
            }
            ("apps", "StatefulSet")
                if !new["serviceName"].is_null() && old["serviceName"] != new["serviceName"] =>
            {
                Some("spec.serviceName")
            }
            ("apps", "StatefulSet") if is_written && sets_anew("volumeClaimTemplates") => {
                Some("spec.volumeClaimTemplates")
            }
            ("apps", _) if differs("selector") => Some("spec.selector"),
            ("", "PersistentVolumeClaim") if differs("accessModes") => Some("spec.accessModes"),
            ("", "PersistentVolumeClaim") if differs("storageClassName") => Some("spec.storageClassName"),
            ("", "PersistentVolumeClaim") if self.refuses_growth(id, old, new) => Some("spec.resources"),
            ("", "ConfigMap")
                if is_written
                    && before.body["immutable"] == true.into()
                    && before.body["data"] != after.body["data"] =>
            {
                Some("data")
            }
            // A Job with a time to live is long gone, and a server adds to the template of its own copy.
            ("batch", "Job")
                if old["ttlSecondsAfterFinished"].is_null()
                    && old["selector"].is_null()
                    && differs("template") =>
            {
                Some("spec.template")
            }
            _ => None,
        }
    }

    /// Whether a claim grows beyond a quota, or is known to have no class that lets it grow:
    /// <https://kubernetes.io/docs/concepts/storage/persistent-volumes/#expanding-persistent-volumes-claims>
    fn refuses_growth(&self, id: &ObjectId, old: &Value, new: &Value) -> bool {
        let size = |claim: &Value| Quantity::read(&claim["resources"]["requests"]["storage"]);
        let is_fixed = |class: &str| {
            let object = self.objects.get(&ObjectId::of("StorageClass", "", class));
            class.is_empty() || object.is_some_and(|it| it.body["allowVolumeExpansion"] != true.into())
        };
        size(old).zip(size(new)).is_some_and(|(old, new)| new > old)
            && (old["storageClassName"].as_str().is_some_and(is_fixed)
                || self.has_too_much_storage(&id.namespace))
    }

    /// Whether `id` is an old version, which does not declare the Service's target port while the new one does.
    fn listens_elsewhere(&self, id: WorkloadId, service: &Object, port: i64) -> bool {
        let entry = service_port(service, port);
        let target = entry.and_then(|it| it.get("targetPort")).map_or(Some(port), |it| it.as_int());
        let declares = |id: WorkloadId| self[id].template.ports().any(|it| Some(it) == target);
        self[id].template.ports().next().is_some()
            && !declares(id)
            && self.workload(&self[id].object.id).is_some_and(declares)
    }

    pub(crate) fn follow(&mut self, old: &Cluster) {
        let mut previous = self.objects_changed_from(old);
        let mut old_workloads: FxHashMap<&str, Vec<WorkloadId>> = FxHashMap::default();
        for (_, workload) in old.workloads() {
            if previous.objects.contains_key(&workload.object.id)
                && let Some(id) = self.add_previous_workload(workload, &mut previous)
            {
                old_workloads.entry(&workload.object.id.namespace).or_default().push(id);
            }
        }
        self.add_previous_gates(old, &previous.objects);
        for (id, backend) in self.backends.iter_enumerated() {
            let namespace = backend.service.namespace.as_str();
            let candidates =
                [old_workloads.get(namespace).map_or(&[][..], Vec::as_slice), self.workloads_in(namespace)];
            let select = |cluster: &Cluster| match cluster.objects.get(&backend.service) {
                Some(_) if backend.way == Way::HostPort => candidates
                    .concat()
                    .into_iter()
                    .filter(|id| self[*id].object.id == backend.service)
                    .collect(),
                Some(service) => candidates
                    .iter()
                    .flat_map(|it| self.answering(service, backend.port, it))
                    .flatten()
                    .filter(|id| !self.listens_elsewhere(*id, service, backend.port))
                    .collect(),
                None => Vec::new(),
            };
            previous.selections.insert(id, [select(old), select(self)]);
        }
        self.previous = Some(previous);
    }

    fn objects_changed_from(&self, old: &Cluster) -> Previous {
        let is_changed = |(id, new): &(&ObjectId, &Arc<Object>)| match old.applied.get(*id) {
            Some(written) => differs(new, written) || self.has_left_crds_folder(id),
            None => old.objects.contains_key(*id),
        };
        let changed: FxHashSet<ObjectId> =
            self.applied.iter().filter(is_changed).map(|(id, _)| id.clone()).collect();
        // A server's copy shows what a program has made of the manifest, which applying it again leaves alone.
        let is_otherwise = |(id, object): &(&ObjectId, &Arc<Object>)| {
            changed.contains(*id)
                || self.objects.get(*id).is_none_or(|new| !object.is_from_server() && differs(new, object))
        };
        // What the old pods mount is there, whoever has made it.
        let mounted: FxHashSet<&ObjectId> =
            old.workloads().flat_map(|(_, workload)| workload.needs()).collect();
        let is_issued_anew = |id: &&ObjectId| old.issuance(id).is_none() && !mounted.contains(*id);
        let added = self.objects.keys().chain(self.issuances.keys().filter(is_issued_anew));
        let applied = old.applied.iter().filter(|(_, object)| !object.is_from_server());
        Previous {
            objects: old
                .objects
                .iter()
                .filter(is_otherwise)
                .map(|(id, it)| (id.clone(), it.clone()))
                .collect(),
            added: added.filter(|id| !old.objects.contains_key(*id)).cloned().collect(),
            applied: applied.map(|(id, object)| (id.clone(), object.clone())).collect(),
            deleted_hooks: old.deleted_hooks.clone(),
            changed,
            ..Previous::default()
        }
    }

    /// Adds `old` as a workload of its own, unless its pods stay as they are.
    fn add_previous_workload(&mut self, old: &Workload, previous: &mut Previous) -> Option<WorkloadId> {
        let successor = self.workload(&old.object.id);
        let outsiders = old.dependencies.iter().filter_map(|it| match &it.need {
            Need::Outsider(outsider) if old.is_kept_running() => Some(outsider.clone()),
            _ => None,
        });
        previous.outsiders.insert(old.object.id.clone(), outsiders.collect());
        if let Some(id) = successor {
            let (new, stored) = (self[id].written_template(), old.written_template());
            if if old.object.is_from_server() { new.is_within(stored) } else { new == stored } {
                previous.pods.insert(id, old.pods);
                return None;
            }
        }
        let (budgets, dependencies) = Default::default();
        let id = self.workloads.push(Workload {
            version: Version::Previous,
            budgets,
            dependencies,
            operator: None,
            mutations: Vec::new(),
            ..old.clone()
        });
        match successor {
            Some(successor) => self.workloads[successor].predecessor = Some(id),
            None => _ = previous.dropped_workloads.insert(old.object.id.clone(), id),
        }
        Some(id)
    }

    fn add_previous_gates(&mut self, old: &Cluster, otherwise: &Objects) {
        let mut configurations: Vec<_> =
            old.running_webhooks().map(|(_, webhook)| &webhook.configuration).collect();
        configurations.dedup_by_key(|configuration| &configuration.id);
        for configuration in configurations.into_iter().filter(|it| otherwise.contains_key(&it.id)) {
            self.link_webhooks(configuration, Registration::Previous);
        }
        otherwise.values().for_each(|object| self.link_conversion(object, Version::Previous));
        self.add_previous_rules(old, otherwise);
        for (_, bound) in old.policies() {
            if [&bound.policy_object, &bound.binding_object].iter().any(|it| otherwise.contains_key(&it.id)) {
                self.policies.push(BoundPolicy { version: Version::Previous, ..bound.clone() });
            }
        }
    }
}
