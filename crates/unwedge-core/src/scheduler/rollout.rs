//! Rollouts in which a new pod gets no place while the old ones are there, and no more of those may go first.
//!
//! <https://github.com/kubernetes/kubernetes/blob/v1.34.0/pkg/controller/deployment/rolling.go>

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use super::filters::{Filters, Layout, Side};
use super::{Pod, Scheduler, nodes};
use crate::cluster::{Access, Cluster, Need, Obstacle, Occasion, Proviso, QuotaUse, Shortage, WorkloadId};
use crate::model::{Controller, Rollout};

/// One way in which the scheduler and the controller may use their freedom.
#[derive(Clone, Copy, PartialEq)]
enum Habit {
    /// They pick the node with the fewest of the workload's pods.
    Emptiest,
    /// They pick the one with the most.
    Fullest,
}

const HABITS: [Habit; 2] = [Habit::Emptiest, Habit::Fullest];

/// One old pod goes before each new one comes.
const IN_PLACE: Rollout = Rollout { unavailable: 1, surges: false, awaits_deletion: false };

/// The shortage of each workload that an upgrade gives new pods, and that has one.
pub(crate) fn rollout_shortages(cluster: &Cluster) -> Vec<(WorkloadId, Shortage)> {
    let scheduler = LazyCell::new(|| Scheduler::new(cluster));
    let is_changed = |id: &WorkloadId| {
        cluster[*id].is_kept_running() && cluster.is_written_by_upgrade(&cluster[*id].object.id)
    };
    let changed = cluster.workloads().map(|(id, _)| id).filter(is_changed);
    let mut quotas: FxHashMap<&str, QuotaUse<'_>> = FxHashMap::default();
    let shortage = |id: WorkloadId| {
        let namespace = cluster[id].object.id.namespace.as_str();
        let quotas = quotas.entry(namespace).or_insert_with(|| QuotaUse::in_namespace(cluster, namespace));
        let found = [
            in_quota(cluster, quotas, id),
            claim_for_one_pod(cluster, id),
            on_nodes(cluster, scheduler.as_ref(), id),
        ];
        Some((id, found.into_iter().flatten().min_by_key(|it| it.proviso.is_some())?))
    };
    changed.filter_map(shortage).collect()
}

fn in_quota(cluster: &Cluster, quotas: &QuotaUse<'_>, id: WorkloadId) -> Option<Shortage> {
    let certain = |occasion: Occasion| {
        move |(quota, resource)| Shortage {
            obstacle: Obstacle::Quota(quota, resource),
            occasion,
            proviso: None,
        }
    };
    // How many nodes a DaemonSet gets is often only assumed.
    let growth = |old, pods| {
        quotas
            .refusing_growth(id, old, pods)
            .filter(|_| cluster[id].template.controller != Controller::DaemonSet)
    };
    let Some(old) = cluster[id].predecessor else {
        return growth(id, cluster.previous.as_ref()?.pods.get(&id).copied().unwrap_or(0))
            .map(certain(Occasion::Rollout));
    };
    let rollout = cluster[id].rollout().filter(|_| cluster[old].pods > 0)?;
    let in_any_order = quotas.refusing_replica_set(id).or_else(|| growth(old, cluster[old].pods));
    let in_surge = || quotas.refusing_surge(id, old).filter(|_| rollout.unavailable == 0);
    in_any_order.map(certain(Occasion::Rollout)).or_else(|| in_surge().map(certain(Occasion::Surge)))
}

/// A workload gets more replicas, which all mount one `ReadWriteOncePod` claim.
fn claim_for_one_pod(cluster: &Cluster, id: WorkloadId) -> Option<Shortage> {
    let before = cluster[id]
        .predecessor
        .map(|old| cluster[old].pods)
        .or_else(|| cluster.previous.as_ref()?.pods.get(&id).copied());
    let grows = cluster[id].pods > before.unwrap_or(0).max(1);
    cluster.dependencies(id).filter(|_| grows).find_map(|(_, need)| match need {
        Need::Volume(volume) if volume.access == Access::OnePod => {
            let obstacle = Obstacle::Claim { id: volume.claim.clone()?, is_for_one_pod: true };
            Some(Shortage { obstacle, occasion: Occasion::Rollout, proviso: None })
        }
        _ => None,
    })
}

fn on_nodes(cluster: &Cluster, scheduler: Option<&Scheduler<'_>>, id: WorkloadId) -> Option<Shortage> {
    let by_nodes = scheduler.filter(|it| it.can_judge(id));
    let Some(old) = cluster[id].predecessor else { return by_nodes?.shortage_of_added_pods(id) };
    let rollout = cluster[id].rollout().filter(|_| cluster[old].pods > 0)?;
    let certain = |obstacle| Shortage { obstacle, occasion: Occasion::Surge, proviso: None };
    let found = if cluster[id].template.controller == Controller::DaemonSet {
        // Its surge pod has to share a node with the old one.
        let (new_pod, old_pod) = (Pod::of(cluster, id), Pod::of(cluster, old));
        let conflict =
            new_pod.conflict_with(&old_pod).filter(|_| rollout.surges && !new_pod.displaces(&old_pod));
        [conflict.map(certain), by_nodes.and_then(|it| it.shortage_on_each_node(old, id, rollout))]
    } else {
        let disk = Pod::of(cluster, id)
            .attached_for(&Pod::of(cluster, old))
            .filter(|_| rollout.unavailable < cluster[id].pods);
        [
            disk.map(certain).or_else(|| claim_in_the_way(cluster, || scheduler, id)),
            by_nodes.and_then(|it| it.shortage_of_rollout(old, id, rollout)),
        ]
    };
    found.into_iter().flatten().min_by_key(|it| it.proviso.is_some())
}

/// The claim that an old pod of a workload holds until a new one is ready, although that needs it in order to start.
///
/// The scheduler does not look at `ReadWriteOnce`, so in the worst order the new pod gets another node.
pub(crate) fn claim_in_the_way<'a>(
    cluster: &Cluster,
    scheduler: impl FnOnce() -> Option<&'a Scheduler<'a>>,
    id: WorkloadId,
) -> Option<Shortage> {
    let workload = &cluster[id];
    let old = &cluster[workload.predecessor.unwrap_or(id)];
    let is_held = |name: &str| {
        old.pod_spec()["volumes"]
            .items()
            .iter()
            .any(|it| it["persistentVolumeClaim"]["claimName"].str() == name)
    };
    let claims = cluster.dependencies(id).filter_map(|(_, need)| match need {
        Need::Volume(volume) if volume.access != Access::Shared => {
            Some((volume.access, volume.claim.as_ref()?))
        }
        _ => None,
    });
    let (access, claim) =
        claims.filter(|(_, claim)| is_held(&claim.name)).max_by_key(|(access, _)| *access)?;
    let rollout = workload.rollout().filter(|_| workload.template.controller != Controller::DaemonSet)?;
    if rollout.unavailable >= workload.pods
        || (access != Access::OnePod && !may_change_node(cluster, scheduler(), id))
    {
        return None;
    }
    Some(Shortage {
        obstacle: Obstacle::Claim { id: claim.clone(), is_for_one_pod: access == Access::OnePod },
        occasion: Occasion::Surge,
        proviso: (access == Access::PerhapsOneNode).then_some(Proviso::Attachment),
    })
}

/// Whether a new pod of a workload may get another node than the one that its old pods share.
fn may_change_node(cluster: &Cluster, scheduler: Option<&Scheduler<'_>>, id: WorkloadId) -> bool {
    if !cluster[id].is_scheduled() || Pod::of(cluster, id).follows_to_node() {
        return false;
    }
    let Some(scheduler) = scheduler.filter(|it| it.can_judge(id)) else {
        return nodes::named_by(cluster, id).len() != 1;
    };
    let old = cluster[id].predecessor.unwrap_or(id);
    let filters = Filters::new(scheduler, old, id);
    let mut layouts = HABITS.into_iter().filter_map(|habit| scheduler.old_layout(&filters, old, id, habit));
    layouts.any(|layout| {
        let free = filters.nodes_for(Side::New, &layout).unwrap_or_default();
        free.iter().any(|node| layout.of(Side::Old)[*node] < layout.total(Side::Old))
    })
}

impl Scheduler<'_> {
    /// Where a live cluster has the old pods, or else where `habit` puts them; none if they do not all fit.
    fn old_layout(
        &self,
        filters: &Filters<'_>,
        old: WorkloadId,
        new: WorkloadId,
        habit: Habit,
    ) -> Option<Layout> {
        let mut layout = Layout::empty(&self.nodes);
        if self.cluster.observed.is_some() {
            self.occupancy
                .places_of(new)
                .iter()
                .for_each(|(node, count)| *layout.at(Side::Old, *node) += count);
            return Some(layout);
        }
        for _ in 0..self.cluster[old].pods.min(super::MOST_PODS) {
            place(filters, Side::Old, &mut layout, habit).ok()?;
        }
        Some(layout)
    }

    /// It is certain only if the rollout hangs with every habit.
    fn shortage_of_rollout(&self, old: WorkloadId, new: WorkloadId, rollout: Rollout) -> Option<Shortage> {
        let is_partial = self.cluster[new].object.body["spec"]["updateStrategy"]["rollingUpdate"]["partition"]
            .as_int() > Some(0);
        if is_partial || self.pods[new].displaces(&self.pods[old]) {
            return None;
        }
        let (filters, wanted) = (Filters::new(self, old, new), self.cluster[new].pods);
        let starts: Vec<(Layout, Habit)> = HABITS
            .into_iter()
            .filter_map(|habit| Some((self.old_layout(&filters, old, new, habit)?, habit)))
            .collect();
        if starts.is_empty() {
            let shortage = self.shortage_of_added_pods(new)?;
            return Some(Shortage { proviso: Some(Proviso::MoreNodes), ..shortage });
        }
        let outcomes = |rollout: Rollout| -> Vec<Result<(), Obstacle>> {
            let each = starts.iter().flat_map(|start| HABITS.map(|leaving| (start, leaving)));
            each.map(|((layout, habit), leaving)| {
                roll(&filters, layout.clone(), rollout, wanted, [*habit, leaving])
            })
            .collect()
        };
        let as_written = outcomes(rollout);
        let obstacle = as_written.iter().find_map(|it| it.clone().err())?;
        let ends_in_place = rollout.surges && outcomes(IN_PLACE).iter().all(Result::is_ok);
        Some(Shortage {
            obstacle,
            occasion: if ends_in_place { Occasion::Surge } else { Occasion::Rollout },
            proviso: if as_written.iter().any(Result::is_ok) {
                Some(Proviso::Placement)
            } else {
                self.proviso(new)
            },
        })
    }

    /// For a workload that is new, or has more replicas. One that selects no node may be meant for nodes that come later.
    fn shortage_of_added_pods(&self, id: WorkloadId) -> Option<Shortage> {
        let workload = &self.cluster[id];
        let before = self.cluster.previous.as_ref().and_then(|it| it.pods.get(&id));
        if workload.template.controller == Controller::DaemonSet
            || before.is_some_and(|it| *it >= workload.pods)
        {
            return None;
        }
        let filters = Filters::new(self, id, id);
        let outcomes = HABITS
            .map(|habit| roll(&filters, Layout::empty(&self.nodes), IN_PLACE, workload.pods, [habit; 2]));
        let obstacle =
            outcomes.iter().find_map(|it| it.clone().err()).filter(|it| *it != Obstacle::Selection)?;
        let proviso =
            if outcomes.iter().any(Result::is_ok) { Some(Proviso::Placement) } else { self.proviso(id) };
        Some(Shortage { obstacle, occasion: Occasion::Rollout, proviso })
    }

    /// A DaemonSet's new pod needs the very node of the old one, which no other node can make up for.
    fn shortage_on_each_node(&self, old: WorkloadId, new: WorkloadId, rollout: Rollout) -> Option<Shortage> {
        let filters = Filters::new(self, old, new);
        let (empty, mut layout) = (Layout::empty(&self.nodes), Layout::empty(&self.nodes));
        let for_old = filters.obstacles(Side::Old, &empty);
        let mut nodes = self.suitabilities.nodes_for(new).to_vec();
        nodes.retain(|node| for_old[*node].is_none());
        let obstacle_in = |layout: &Layout| {
            let obstacles = filters.obstacles(Side::New, layout);
            nodes.iter().find_map(|node| obstacles[*node].clone())
        };
        if let Some(obstacle) = obstacle_in(&empty) {
            return Some(Shortage { obstacle, occasion: Occasion::Rollout, proviso: None });
        }
        nodes.iter().for_each(|node| *layout.at(Side::Old, *node) = 1);
        let obstacle =
            obstacle_in(&layout).filter(|_| rollout.surges && !self.pods[new].displaces(&self.pods[old]))?;
        Some(Shortage { obstacle, occasion: Occasion::Surge, proviso: None })
    }
}

fn pick(nodes: impl Iterator<Item = usize>, layout: &Layout, habit: Habit) -> Option<usize> {
    match habit {
        Habit::Emptiest => nodes.min_by_key(|node| layout.both_at(*node)),
        Habit::Fullest => nodes.max_by_key(|node| layout.both_at(*node)),
    }
}

fn place(filters: &Filters<'_>, side: Side, layout: &mut Layout, habit: Habit) -> Result<(), Obstacle> {
    let node =
        pick(filters.nodes_for(side, layout)?.into_iter(), layout, habit).ok_or(Obstacle::Selection)?;
    *layout.at(side, node) += 1;
    Ok(())
}

/// Plays a rollout to `wanted` new pods, with one habit for the pods that come and one for those that go.
fn roll(
    filters: &Filters<'_>,
    mut layout: Layout,
    rollout: Rollout,
    wanted: u32,
    [coming, going]: [Habit; 2],
) -> Result<(), Obstacle> {
    let fewest = wanted.saturating_sub(rollout.unavailable);
    while layout.total(Side::New) < wanted {
        let running = layout.total(Side::Old) + layout.total(Side::New);
        let with_old_pods = (0..layout.of(Side::Old).len()).filter(|node| layout.of(Side::Old)[*node] > 0);
        // The controller takes an old pod away as soon as it may, so that is tried first.
        match pick(with_old_pods, &layout, going).filter(|_| running > fewest) {
            Some(node) => *layout.at(Side::Old, node) -= 1,
            None => place(filters, Side::New, &mut layout, coming)?,
        }
    }
    Ok(())
}
