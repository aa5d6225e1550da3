//! Whether the pods of a namespace leave one another room in its ResourceQuotas.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Cluster, Workload, WorkloadId};
use crate::model::quota::{claim_charges, covers_claim, covers_pod, hard, pod_charges};
use crate::model::{Object, ObjectId, Quantity};
use crate::value::Text;

/// How many ways to fill a namespace are tried. With more than that, one of them is taken to leave too little.
const MOST_TRIES: usize = 20_000;

/// One entry of a quota's `hard`.
struct Bound<'a> {
    quota: &'a Object,
    resource: Text,
    most: Quantity,
}

/// All entries of a namespace's quotas.
struct Bounds<'a>(Vec<Bound<'a>>);

/// An amount for each of those entries.
type Usage = Vec<Quantity>;

impl<'a> Bounds<'a> {
    fn of(cluster: &'a Cluster, workload: &Workload) -> Self {
        let entries = |quota: &'a Object| {
            hard(quota).into_iter().map(move |(resource, most)| Bound { quota, resource, most })
        };
        Self(cluster.quotas(&workload.object.id.namespace).iter().flat_map(|it| entries(it)).collect())
    }

    fn unused(&self) -> Usage {
        vec![Quantity::ZERO; self.0.len()]
    }

    /// What one pod of `workload` takes.
    fn charges(&self, workload: &Workload) -> Usage {
        let (spec, charges) = (workload.pod_spec(), pod_charges(workload.pod_spec()));
        let charge =
            |bound: &Bound<'_>| charges.get(&bound.resource).filter(|_| covers_pod(bound.quota, spec));
        self.0.iter().map(|bound| charge(bound).copied().unwrap_or_default()).collect()
    }

    /// The entry that refuses a pod. One that is overdrawn still admits a pod that takes nothing of it.
    fn refusing(&self, used: &Usage, pod: &Usage) -> Option<(ObjectId, Text)> {
        let is_passed = |at: &usize| pod[*at] > Quantity::ZERO && used[*at] + pod[*at] > self.0[*at].most;
        let bound = &self.0[(0..self.0.len()).find(is_passed)?];
        Some((bound.quota.id.clone(), bound.resource.clone()))
    }
}

fn with_pods(used: &Usage, pod: &Usage, count: u32) -> Usage {
    used.iter().zip(pod).map(|(used, each)| *used + *each * count).collect()
}

impl Cluster {
    /// The other workloads whose pods stay in the namespace of `id`. Too little is known of a sketch to count it.
    pub(crate) fn neighbours(&self, id: WorkloadId) -> impl Iterator<Item = WorkloadId> {
        let own = &self[id].object.id;
        let counts =
            move |it: &Workload| it.object.id != *own && it.is_kept_running() && !it.object.is_sketch();
        self.workloads_in(&own.namespace).iter().copied().filter(move |other| counts(&self[*other]))
    }

    /// How many pods of a workload a quota has to hold.
    pub(crate) fn charged_pods(&self, workload: &Workload) -> u32 {
        workload.nodes.unwrap_or(workload.pods)
    }

    /// The quota, and its entry, that has no room for one pod of `workload` even in an empty namespace.
    pub(crate) fn quota_without_room(&self, workload: &Workload) -> Option<(ObjectId, Text)> {
        let bounds = Bounds::of(self, workload);
        bounds.refusing(&bounds.unused(), &bounds.charges(workload))
    }

    /// The same once pods of `rivals` have come first, in whichever order is worst for `id`.
    ///
    /// Not every overbooked quota is at fault: pods of 4 CPUs each always leave 2 of 10.
    pub(crate) fn quota_used_up_by(&self, id: WorkloadId, rivals: &[WorkloadId]) -> Option<(ObjectId, Text)> {
        let bounds = Bounds::of(self, &self[id]);
        let own = bounds.charges(&self[id]);
        let rivals: Vec<(Usage, u32)> =
            rivals.iter().map(|it| (bounds.charges(&self[*it]), self.charged_pods(&self[*it]))).collect();
        let by_all = rivals.iter().fold(bounds.unused(), |used, (pod, count)| with_pods(&used, pod, *count));
        let overbooked = bounds.refusing(&by_all, &own)?;

        // Each entry is a rival, how many of its pods are in, and what all that are in take.
        let (mut pending, mut tried) = (vec![(0, 0, bounds.unused())], FxHashSet::default());
        while let Some((rival, admitted, used)) = pending.pop() {
            if let Some(refusing) = bounds.refusing(&used, &own) {
                return Some(refusing);
            }
            let Some((pod, count)) = rivals.get(rival) else { continue };
            if !tried.insert((rival, admitted, used.clone())) {
                continue;
            }
            if tried.len() > MOST_TRIES {
                return Some(overbooked);
            }
            pending.push((rival + 1, 0, used.clone()));
            if admitted < *count && bounds.refusing(&used, pod).is_none() {
                pending.push((rival, admitted + 1, with_pods(&used, pod, 1)));
            }
        }
        None
    }

    /// The quota, and its entry, that has no room for the ReplicaSet of a new version beside one for each Deployment.
    pub(crate) fn quota_without_room_for_replica_set(&self, id: WorkloadId) -> Option<(ObjectId, Text)> {
        const RESOURCE: &str = "count/replicasets.apps";
        let own = &self[id].object.id;
        let is_deployment = |it: &WorkloadId| self[*it].object.id.kind == "Deployment";
        let in_use = || {
            Quantity::whole(
                self.workloads_in(&own.namespace).iter().copied().filter(is_deployment).count() as i64
            )
        };
        let is_full = |quota: &&Arc<Object>| hard(quota).get(RESOURCE).is_some_and(|most| *most <= in_use());
        let quota = self.quotas(&own.namespace).iter().filter(|_| is_deployment(&id)).find(is_full)?;
        Some((quota.id.clone(), RESOURCE.into()))
    }

    /// Whether the claims of a namespace ask for more storage than a quota allows, in all or of one class.
    pub(super) fn has_too_much_storage(&self, namespace: &str) -> bool {
        self.quotas(namespace).iter().any(|quota| {
            let specs = self
                .of_kind("", "PersistentVolumeClaim")
                .filter(|it| it.id.namespace == namespace)
                .map(|it| &it.body["spec"]);
            let charges = Vec::from_iter(
                specs
                    .filter(|spec| covers_claim(quota, spec))
                    .map(|spec| claim_charges(spec, spec["storageClassName"].str())),
            );
            let total =
                |resource: &Text| charges.iter().filter_map(|it| it.get(resource).copied()).sum::<Quantity>();
            hard(quota)
                .iter()
                .any(|(resource, most)| resource.ends_with("requests.storage") && total(resource) > *most)
        })
    }

    /// The quota, and its entry, that stops a rollout from `old` to `new` in which each new pod has to be there before
    /// an old one goes, while the namespace's other workloads run at their replicas. The two may be the same workload.
    pub fn quota_without_room_for_surge(&self, new: WorkloadId, old: WorkloadId) -> Option<(ObjectId, Text)> {
        let bounds = Bounds::of(self, &self[new]);
        if bounds.0.is_empty() {
            return None;
        }
        let by_others = self.neighbours(new).fold(bounds.unused(), |used, other| {
            with_pods(&used, &bounds.charges(&self[other]), self.charged_pods(&self[other]))
        });
        let (new_pod, old_pod) = (bounds.charges(&self[new]), bounds.charges(&self[old]));
        let pods = self.charged_pods(&self[new]).min(self.charged_pods(&self[old]));
        // The most is in use either at the first step or at the last.
        [0, pods.saturating_sub(1)].into_iter().find_map(|replaced| {
            let used = with_pods(&with_pods(&by_others, &old_pod, pods - replaced), &new_pod, replaced);
            bounds.refusing(&used, &new_pod)
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::cluster::{Cluster, WorkloadId};
    use crate::fixture::Fixture;

    /// Deployments with these replicas and CPUs for each pod, under a quota of 10 CPUs.
    fn namespace(workloads: &[(u32, u32)]) -> Fixture {
        let quota = Fixture::default().with("v1", "ResourceQuota", "a/most", "spec: {hard: {cpu: 10}}");
        workloads.iter().enumerate().fold(quota, |fixture, (at, (replicas, cpus))| {
            let resources = format!("{{requests: {{cpu: {cpus}}}}}");
            let fixture = fixture.workload("Deployment", &format!("a/app-{at}"), "");
            fixture.replicas(*replicas).pod("containers 0 resources", &resources)
        })
    }

    #[test]
    fn the_first_workload_is_shut_out_only_if_some_order_does_that() {
        let cases = [
            ("all fit", &[(2, 1), (2, 4)][..], false),
            ("one of its pods fits", &[(5, 2), (2, 4)], false),
            ("the others leave too little", &[(1, 3), (2, 4)], true),
            ("the others cannot fill it", &[(1, 2), (9, 4)], false),
            ("only one order fills it", &[(1, 1), (1, 6), (2, 5)], true),
            ("it takes nothing", &[(1, 0), (20, 1)], false),
        ];
        for (name, workloads, expected) in cases {
            let (cluster, first) = (Cluster::indexing(&namespace(workloads).input()), WorkloadId::new(0));
            let rivals = Vec::from_iter(cluster.neighbours(first));
            assert_eq!(cluster.quota_used_up_by(first, &rivals).is_some(), expected, "{name}");
        }
    }

    #[test]
    fn a_rollout_needs_room_for_one_more_pod_at_each_step() {
        let cases = [
            ("room for one more", (2, 2), (2, 2), false),
            ("none", (3, 2), (3, 2), true),
            ("none at the last step", (3, 1), (3, 2), true),
            ("none at the first", (2, 3), (2, 1), true),
            ("fewer replicas", (3, 2), (2, 2), false),
        ];
        for (name, old, new, expected) in cases {
            let mut cluster = Cluster::indexing(&namespace(&[new, (1, 4)]).input());
            let before = Cluster::indexing(&namespace(&[old]).input()).workloads.remove(WorkloadId::new(0));
            let old = cluster.workloads.push(before);
            let found = cluster.quota_without_room_for_surge(WorkloadId::new(0), old);
            let found = found.map(|(quota, resource)| format!("{} {resource}", quota.name));
            assert_eq!(found.as_deref(), expected.then_some("most cpu"), "{name}");
        }
    }
}
