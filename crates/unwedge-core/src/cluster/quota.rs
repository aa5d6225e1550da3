//! Whether the pods of a namespace leave one another room in its ResourceQuotas.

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
    fn of(cluster: &'a Cluster, namespace: &str) -> Self {
        let entries = |quota: &'a Object| {
            hard(quota).into_iter().map(move |(resource, most)| Bound { quota, resource, most })
        };
        Self(cluster.quotas(namespace).iter().flat_map(|it| entries(it)).collect())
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

/// Whether a workload's pods stay. Too little is known of a sketch to count it.
fn is_counted(workload: &Workload) -> bool {
    workload.is_kept_running() && !workload.object.is_sketch()
}

impl Cluster {
    /// The other workloads that count in the namespace of `id`.
    pub(crate) fn neighbours(&self, id: WorkloadId) -> impl Iterator<Item = WorkloadId> {
        let own = &self[id].object.id;
        let counts = move |it: &Workload| it.object.id != *own && is_counted(it);
        self.workloads_in(&own.namespace).iter().copied().filter(move |other| counts(&self[*other]))
    }

    /// How many pods of a workload a quota has to hold.
    pub(crate) fn charged_pods(&self, workload: &Workload) -> u32 {
        workload.nodes.unwrap_or(workload.pods)
    }

    /// The quota, and its entry, that has no room for one pod of `workload` even in an empty namespace.
    pub(crate) fn quota_without_room(&self, workload: &Workload) -> Option<(ObjectId, Text)> {
        let bounds = Bounds::of(self, &workload.object.id.namespace);
        bounds.refusing(&bounds.unused(), &bounds.charges(workload))
    }

    /// The same once pods of `rivals` have come first, in whichever order is worst for `id`.
    ///
    /// Not every overbooked quota is at fault: pods of 4 CPUs each always leave 2 of 10.
    pub(crate) fn quota_used_up_by(&self, id: WorkloadId, rivals: &[WorkloadId]) -> Option<(ObjectId, Text)> {
        let bounds = Bounds::of(self, &self[id].object.id.namespace);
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
}

/// What the workloads of one namespace take of its quotas, once all run at their replicas.
/// Each question is answered with the quota, and its entry, that is in the way.
pub(crate) struct QuotaUse<'a> {
    cluster: &'a Cluster,
    bounds: Bounds<'a>,
    by_all: Usage,
    deployments: i64,
}

impl<'a> QuotaUse<'a> {
    pub fn in_namespace(cluster: &'a Cluster, namespace: &str) -> Self {
        let bounds = Bounds::of(cluster, namespace);
        let (mut by_all, mut deployments) = (bounds.unused(), 0);
        let workloads = cluster.workloads_in(namespace).iter().map(|id| &cluster[*id]);
        for workload in workloads.filter(|it| !bounds.0.is_empty() && is_counted(it)) {
            by_all = with_pods(&by_all, &bounds.charges(workload), cluster.charged_pods(workload));
            deployments += i64::from(workload.object.id.kind == "Deployment");
        }
        Self { cluster, bounds, by_all, deployments }
    }

    /// For the ReplicaSet of a new version, beside the one that each Deployment has.
    pub fn refusing_replica_set(&self, id: WorkloadId) -> Option<(ObjectId, Text)> {
        let is_full = |it: &&Bound<'_>| {
            it.resource == "count/replicasets.apps" && it.most <= Quantity::whole(self.deployments)
        };
        let bound =
            self.bounds.0.iter().filter(|_| self.cluster[id].object.id.kind == "Deployment").find(is_full)?;
        Some((bound.quota.id.clone(), bound.resource.clone()))
    }

    /// For the last pod of `new`, if it takes more in all than `old_pods` pods of `old` did.
    pub fn refusing_growth(
        &self,
        new: WorkloadId,
        old: WorkloadId,
        old_pods: u32,
    ) -> Option<(ObjectId, Text)> {
        let (by_others, [new_pod, old_pod]) = self.beside(new, old)?;
        let (before, pods) = (with_pods(&by_others, &old_pod, old_pods), self.cluster[new].pods);
        let after = with_pods(&by_others, &new_pod, pods);
        let mut entries = self.bounds.0.iter().zip(before.into_iter().zip(after));
        let (bound, _) = entries.find(|(bound, (before, after))| after > before && *after > bound.most)?;
        Some((bound.quota.id.clone(), bound.resource.clone()))
    }

    /// For a rollout from `old` to `new` in which each new pod has to be there before an old one goes.
    pub fn refusing_surge(&self, new: WorkloadId, old: WorkloadId) -> Option<(ObjectId, Text)> {
        let (cluster, (by_others, [new_pod, old_pod])) = (self.cluster, self.beside(new, old)?);
        let pods = cluster.charged_pods(&cluster[new]).min(cluster.charged_pods(&cluster[old]));
        // The most is in use either at the first step or at the last.
        [0, pods.saturating_sub(1)].into_iter().find_map(|replaced| {
            let used = with_pods(&with_pods(&by_others, &old_pod, pods - replaced), &new_pod, replaced);
            self.bounds.refusing(&used, &new_pod)
        })
    }

    /// What the other workloads take, and what one pod of each version does.
    fn beside(&self, new: WorkloadId, old: WorkloadId) -> Option<(Usage, [Usage; 2])> {
        let cluster = self.cluster;
        if self.bounds.0.is_empty() || !is_counted(&cluster[new]) {
            return None;
        }
        let pods = [new, old].map(|id| self.bounds.charges(&cluster[id]));
        let count = cluster.charged_pods(&cluster[new]);
        Some((self.by_all.iter().zip(&pods[0]).map(|(all, own)| *all - *own * count).collect(), pods))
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
            let found = super::QuotaUse::in_namespace(&cluster, "a").refusing_surge(WorkloadId::new(0), old);
            let found = found.map(|(quota, resource)| format!("{} {resource}", quota.name));
            assert_eq!(found.as_deref(), expected.then_some("most cpu"), "{name}");
        }
    }
}
