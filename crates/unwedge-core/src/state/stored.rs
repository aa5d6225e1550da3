//! Which version of each object etcd holds, and so which gates are in force.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Start, State};
use crate::cluster::{Cluster, Gate, Registration, Version};
use crate::model::{ObjectId, Origin};
use crate::write::default_object_controller;

/// What etcd holds of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stored {
    Absent,
    /// Something that its users cannot start with.
    Corrupted,
    /// What an upgrade replaces.
    Previous,
    /// What the input says, before a program has rewritten it.
    Shipped,
    /// What the healthy cluster has.
    Current,
}

/// When somebody applies an object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pending {
    /// Now, and again until it is stored.
    Due,
    /// After the wave that the installer is waiting for.
    Later,
}

impl State {
    pub fn stored(&self, cluster: &Cluster, id: &ObjectId) -> Stored {
        self.objects.get(id).copied().unwrap_or_else(|| self.stored_at_start(cluster, id))
    }

    /// Whether some version of the object is there that its users can start with.
    pub fn has(&self, cluster: &Cluster, id: &ObjectId) -> bool {
        self.stored(cluster, id) >= Stored::Previous
    }

    /// Those of `objects` that it does not have, in their order.
    pub fn lacking(&self, cluster: &Cluster, objects: &IndexSet<ObjectId, FxBuildHasher>) -> Vec<ObjectId> {
        let mut positions: Vec<usize> = match self.start {
            // One lost object among thousands that are mounted costs one look.
            Start::Healthy if self.objects.len() < objects.len() && cluster.deleted_hooks.is_empty() => {
                self.objects.keys().filter_map(|id| objects.get_index_of(id)).collect()
            }
            _ => (0..objects.len()).collect(),
        };
        positions.sort_unstable();
        positions.into_iter().map(|at| &objects[at]).filter(|id| !self.has(cluster, id)).cloned().collect()
    }

    /// Whether the cluster never had this object, so that nothing has been made for it yet.
    pub fn is_new(&self, cluster: &Cluster, id: &ObjectId) -> bool {
        self.stored_at_start(cluster, id) == Stored::Absent
    }

    /// Whether a claim still has to be given its volume.
    pub fn is_unbound(&self, cluster: &Cluster, claim: &ObjectId) -> bool {
        self.is_new(cluster, claim) && !self.bound_claims.contains(claim)
    }

    pub fn store(&mut self, id: ObjectId, stored: Stored) {
        if stored >= Stored::Shipped {
            self.pending.remove(&id);
        }
        self.objects.insert(id, stored);
    }

    fn stored_at_start(&self, cluster: &Cluster, id: &ObjectId) -> Stored {
        let comes_with_namespace = |is_there: &dyn Fn(&ObjectId) -> bool| {
            default_object_controller(id).map(|_| is_there(&ObjectId::namespace(&id.namespace)))
        };
        let is_there = match (&self.start, &cluster.previous) {
            (Start::Healthy, _) | (Start::Previous, None) => !cluster.deleted_hooks.contains(id),
            (Start::Previous, Some(previous)) if previous.deleted_hooks.contains(id) => false,
            (Start::Previous, _) if cluster.previous_object(id).is_some() => return Stored::Previous,
            (Start::Previous, Some(previous)) => {
                let was_there = |id: &ObjectId| !previous.added.contains(id);
                was_there(id) && comes_with_namespace(&was_there).unwrap_or(true)
            }
            (Start::Empty { part, has_namespaces }, _) => {
                let is_installed = |id: &ObjectId| {
                    part.as_ref().map_or_else(|| cluster.applied.contains_key(id), |it| it.contains(id))
                };
                let is_elsewhere = || match cluster.objects.get(id).map(|object| &object.origin) {
                    Some(Origin::Program { workload, request, .. }) => {
                        !request.as_ref().or(workload.as_ref()).is_some_and(is_installed)
                    }
                    Some(_) => true,
                    None => {
                        part.is_some()
                            && cluster.issuance(id).is_some_and(|it| {
                                let asking =
                                    it.request.as_ref().or(it.issuer.map(|id| &cluster[id].object.id));
                                asking.is_some_and(|id| !is_installed(id))
                            })
                    }
                };
                let has_namespace = |namespace: &ObjectId| *has_namespaces && !is_installed(namespace);
                comes_with_namespace(&has_namespace).unwrap_or_else(|| !is_installed(id) && is_elsewhere())
            }
        };
        if is_there { Stored::Current } else { Stored::Absent }
    }

    /// Whether `gate` is in force.
    pub fn is_registered(&self, cluster: &Cluster, gate: Gate) -> bool {
        let stored = |id: &ObjectId| self.stored(cluster, id);
        let is_as = |version: Version, stored: Stored| match version {
            Version::Previous => stored == Stored::Previous,
            Version::Current => stored >= Stored::Shipped,
        };
        match gate {
            Gate::ApiService(id) => self.has(cluster, &cluster[id].site.object),
            Gate::Conversion(id) => is_as(cluster[id].version, stored(&cluster[id].site.object)),
            Gate::Policy(id) => {
                let bound = &cluster[id];
                is_as(bound.version, stored(&bound.policy_object.id).min(stored(&bound.binding_object.id)))
            }
            Gate::Rule(id) => {
                let rule = &cluster[id];
                let needed = rule.template.iter().chain([&rule.policy.id]).map(stored).min();
                needed.is_some_and(|stored| is_as(rule.version, stored))
                    && rule.webhooks.iter().any(|it| self.is_registered(cluster, Gate::Webhook(*it)))
            }
            Gate::Webhook(id) => match (cluster[id].registration, stored(&cluster[id].configuration.id)) {
                (Registration::Applied, stored) => stored >= Stored::Shipped,
                (Registration::Shipped, stored) => stored == Stored::Shipped,
                (Registration::RunTime(_), stored) => stored == Stored::Current,
                (Registration::Previous, stored) => stored == Stored::Previous,
            },
        }
    }
}
