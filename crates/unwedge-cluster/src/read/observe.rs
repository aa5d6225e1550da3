//! Works out the present from the tables: how far nodes and pods have come, and who is behind.

use std::collections::{BTreeMap, HashMap};

use unwedge_core::cluster::{NodeState, Observed, PodState};
use unwedge_core::model::ObjectId;
use unwedge_core::value::Text;

use super::entry::Entry;
use super::source::{LEADERS, Source};
use super::status::{Pod, PodOwner, Status};
use super::store::{Key, State, Table};
use super::view::{Lagging, SeenPod};

pub(super) const WORKLOADS: &[&str] =
    &["Deployment", "DaemonSet", "StatefulSet", "ReplicaSet", "ReplicationController", "Job"];

/// <https://kubernetes.io/docs/concepts/workloads/controllers/statefulset/#forced-rollback>
const HELD_BY_OLD_POD: &str =
    "; the pod is of an earlier revision, and a StatefulSet replaces it only once it is deleted";

/// For each Deployment, the hash of every ReplicaSet's template, and whether that ReplicaSet wants pods.
type Revisions = HashMap<Key, Vec<(u64, bool)>>;

pub(super) struct Tables<'a>(pub &'a BTreeMap<Source, Table>);

impl<'a> Tables<'a> {
    pub fn entries(
        &self,
        kinds: &'a [&str],
    ) -> impl Iterator<Item = (&'a Source, &'a Key, &'a Entry)> + use<'a> {
        let tables = self.0.iter().filter(|(source, _)| kinds.contains(&source.kind.as_str()));
        tables.flat_map(|(source, table)| table.entries.iter().map(move |(key, entry)| (source, key, entry)))
    }

    pub fn entries_in(
        &self,
        kinds: &'a [&str],
        namespace: &Text,
    ) -> impl Iterator<Item = (&'a Key, &'a Entry)> + use<'a> {
        let tables = self.0.iter().filter(|(source, _)| kinds.contains(&source.kind.as_str()));
        let namespace = namespace.clone();
        tables.flat_map(move |(_, table)| {
            let own = namespace.clone();
            table
                .entries
                .range((namespace.clone(), Text::default())..)
                .take_while(move |(key, _)| key.0 == own)
        })
    }

    pub fn get(&self, kind: &str, namespace: &str, name: &str) -> Option<&'a Status> {
        let key = (namespace.into(), name.into());
        let mut tables = self.0.iter().filter(|(source, _)| source.kind == kind);
        tables.find_map(|(_, table)| table.entries.get(&key)).map(|entry| &entry.status)
    }

    /// What could not be read is taken to be well, so that a missing permission never looks like an outage.
    fn is_unread(&self, kind: &str) -> bool {
        self.0.iter().any(|(source, table)| source.kind == kind && matches!(table.state, State::Failed(_)))
    }

    /// A pod's status outlives its node, and then says nothing.
    fn state(&self, pod: &Pod) -> PodState {
        match self.get("Node", "", &pod.node) {
            Some(Status::Node { silent: true, .. }) => pod.state.min(PodState::Bound),
            None if !pod.node.is_empty() && !self.is_unread("Node") => PodState::Absent,
            _ => pod.state,
        }
    }

    fn workload(&self, owner: &ObjectId) -> ObjectId {
        match self.get(&owner.kind, &owner.namespace, &owner.name) {
            Some(Status::PodOwner(PodOwner { revision: Some((name, _)), .. })) => {
                ObjectId::of("Deployment", &owner.namespace, name)
            }
            _ => owner.clone(),
        }
    }

    fn each_pod(&self) -> impl Iterator<Item = (&'a Key, &'a Pod)> + use<'a> {
        self.entries(&["Pod"]).filter_map(|(_, key, entry)| {
            if let Status::Pod(pod) = &entry.status { Some((key, &**pod)) } else { None }
        })
    }

    pub fn pods(&self) -> Vec<SeenPod> {
        let seen = |(key, pod): (&Key, &Pod)| SeenPod {
            name: key.1.clone(),
            uid: pod.uid.clone(),
            workload: self.workload(&pod.owner),
        };
        self.each_pod().map(seen).collect()
    }

    pub fn observed(&self, now: i64) -> Observed {
        let leads = |name| {
            self.is_unread("Lease")
                || matches!(self.get("Lease", "kube-system", name), Some(Status::Lease(end)) if *end >= now)
        };
        let nodes = self.entries(&["Node"]).filter_map(|(.., entry)| match entry.status {
            Status::Node { state, silent: false, .. } => Some(state),
            _ => None,
        });
        let mut observed = Observed {
            nodes: if self.is_unread("Node") {
                NodeState::Schedulable
            } else {
                nodes.max().unwrap_or_default()
            },
            controllers_lead: leads(LEADERS[0]),
            scheduler_leads: leads(LEADERS[1]),
            placement: self.pods_by_node(PodState::Ready),
            unready: self
                .pods_by_node(PodState::Reported)
                .into_iter()
                .filter(|(_, pods)| !pods.is_empty())
                .collect(),
            ..Observed::default()
        };
        self.observe_pods(&mut observed);
        self.observe_services(&mut observed);
        observed
    }

    fn pods_by_node(&self, state: PodState) -> BTreeMap<Text, BTreeMap<ObjectId, u32>> {
        let nodes = self.entries(&["Node"]).map(|(_, (_, name), _)| (name.clone(), BTreeMap::new()));
        let mut placement: BTreeMap<Text, BTreeMap<ObjectId, u32>> = nodes.collect();
        // A Job's pod that has ended counts as reported on, and holds nothing.
        let is_counted =
            |pod: &Pod| self.state(pod) == state && (state == PodState::Ready || pod.owner.kind != "Job");
        for (_, pod) in self.each_pod().filter(|(_, pod)| is_counted(pod)) {
            if let Some(workloads) = placement.get_mut(pod.node.as_str()) {
                *workloads.entry(self.workload(&pod.owner)).or_default() += 1;
            }
        }
        placement
    }

    pub fn controller_lease_has_run_out(&self, now: i64) -> bool {
        matches!(self.get("Lease", "kube-system", LEADERS[0]), Some(Status::Lease(end)) if *end < now)
    }

    fn observe_pods(&self, observed: &mut Observed) {
        let mut furthest: HashMap<&ObjectId, (PodState, &Option<Text>)> = HashMap::new();
        let revisions = self.revisions();
        // A broken pod of an earlier revision will never serve, so it must not hide that the wanted one gets none.
        let counts =
            |pod: &Pod| self.state(pod) == PodState::Ready || !self.is_superseded(&pod.owner, &revisions);
        for (_, pod) in self.each_pod().filter(|(_, pod)| counts(pod)) {
            let known = furthest.entry(&pod.owner).or_insert((PodState::Absent, &None));
            let is_first = known.0 == PodState::Absent;
            *known = (*known).max((self.state(pod), &pod.trouble));
            if is_first && self.is_current(&pod.owner, &revisions) {
                observed.answers.running.insert(self.workload(&pod.owner), pod.outline.clone());
            }
        }
        let mut furthest: Vec<_> =
            furthest.into_iter().filter(|(_, (state, _))| *state > PodState::Absent).collect();
        furthest.sort_by_key(|(_, progress)| *progress);
        for (owner, (state, trouble)) in furthest {
            let workload = self.workload(owner);
            let is_held = owner.kind == "StatefulSet" && self.is_outdated(owner);
            match trouble {
                Some(trouble) if state < PodState::Ready => {
                    let remark = if is_held { HELD_BY_OLD_POD } else { "" };
                    observed.troubles.insert(workload.clone(), format!("{trouble}{remark}"))
                }
                _ => observed.troubles.remove(&workload),
            };
            observed.pods.insert(workload, state);
        }
        let blind = self.is_unread("Pod") || self.is_unread("ReplicaSet");
        for (source, (namespace, name), entry) in self.entries(WORKLOADS) {
            let id = || ObjectId::of(&source.kind, namespace, name);
            let has_ended =
                source.kind == "Job" && matches!(entry.status, Status::PodOwner(PodOwner { wanted: 0, .. }));
            if entry.object.is_some() && (blind || has_ended) {
                observed.pods.insert(id(), PodState::Ready);
            }
        }
        let bare = self
            .entries(&["Deployment"])
            .filter(|(_, key, entry)| !blind && lacks_revision(key, entry, &revisions));
        observed.unrevised = bare.map(|(_, key, _)| ObjectId::of("Deployment", &key.0, &key.1)).collect();
    }

    fn revisions(&self) -> Revisions {
        let mut revisions = Revisions::new();
        for (_, (namespace, _), entry) in self.entries(&["ReplicaSet"]) {
            if let Status::PodOwner(PodOwner { wanted, revision: Some((deployment, hash)), .. }) =
                &entry.status
            {
                revisions
                    .entry((namespace.clone(), deployment.clone()))
                    .or_default()
                    .push((*hash, *wanted > 0));
            }
        }
        revisions
    }

    fn is_outdated(&self, owner: &ObjectId) -> bool {
        let status = self.get(&owner.kind, &owner.namespace, &owner.name);
        matches!(status, Some(Status::PodOwner(PodOwner { is_outdated: true, .. })))
    }

    /// Whether all pods of `owner` are of their workload's present template.
    fn is_current(&self, owner: &ObjectId, revisions: &Revisions) -> bool {
        let status = self.get(&owner.kind, &owner.namespace, &owner.name);
        matches!(status, Some(Status::PodOwner(PodOwner { is_rolling: false, .. })))
            && !self.is_superseded(owner, revisions)
    }

    /// Whether the pods of `owner` are of a template that their controller is trying to replace.
    fn is_superseded(&self, owner: &ObjectId, revisions: &Revisions) -> bool {
        let Some(Status::PodOwner(status)) = self.get(&owner.kind, &owner.namespace, &owner.name) else {
            return false;
        };
        let Some((name, own)) = &status.revision else {
            return owner.kind == "DaemonSet" && status.is_outdated;
        };
        let key = (owner.namespace.clone(), name.clone());
        let wanted = self.get("Deployment", &key.0, name).and_then(|it| wanted_template(&key, it, revisions));
        wanted.is_some_and(|wanted| wanted != *own)
    }

    /// Endpoints outlive their pods while the controllers are down, so each is checked against its pod.
    fn observe_services(&self, observed: &mut Observed) {
        let blind = self.is_unread("Pod");
        for (_, (namespace, _), entry) in self.entries(&["EndpointSlice", "Endpoints"]) {
            let Status::Endpoints { service, ready } = &entry.status else { continue };
            let answers = |(name, uid): &(Text, Text)| match self.get("Pod", namespace, name) {
                Some(Status::Pod(pod)) => {
                    (uid.is_empty() || *uid == pod.uid) && self.state(pod) >= PodState::Reported
                }
                _ => name.is_empty() || blind,
            };
            if ready.iter().any(answers) {
                observed.serving.insert(ObjectId::of("Service", namespace, service));
            }
        }
        if self.is_unread("EndpointSlice") || self.is_unread("Endpoints") {
            let all = self.entries(&["Service"]).filter_map(|(.., entry)| entry.object.as_ref());
            observed.serving.extend(all.map(|service| service.id.clone()));
        }
    }

    pub fn lagging(&self) -> Vec<Lagging> {
        let mut counts: HashMap<&ObjectId, i64> = HashMap::new();
        for (_, pod) in self.each_pod().filter(|(_, pod)| self.state(pod) > PodState::Absent) {
            *counts.entry(&pod.owner).or_default() += 1;
        }
        let revisions = self.revisions();
        let each = self.entries(WORKLOADS).filter_map(|(source, key, entry)| {
            let object = ObjectId::of(&source.kind, &key.0, &key.1);
            let lags = match entry.status {
                Status::PodOwner(PodOwner { wanted, .. }) => {
                    counts.get(&object).copied().unwrap_or(0) < wanted
                        || (wanted > 0
                            && self.is_superseded(&object, &revisions)
                            && object.kind == "DaemonSet")
                }
                Status::Rollout { behind, .. } => behind || lacks_revision(key, entry, &revisions),
                _ => false,
            };
            lags.then(|| Lagging { workload: self.workload(&object), object })
        });
        // The node controller tries to lift a taint once for each change to the node.
        let tainted = self.entries(&["Node"]).filter(|(.., it)| {
            matches!(it.status, Status::Node { state: NodeState::Ready, cordoned: false, .. })
        });
        let nodes = tainted.map(|(_, key, _)| ObjectId::of("Node", "", &key.1));
        each.chain(nodes.map(|object| Lagging { workload: object.clone(), object })).collect()
    }

    pub fn marked(&self) -> Vec<ObjectId> {
        let entries =
            self.0.iter().flat_map(|(source, table)| table.entries.iter().map(move |entry| (source, entry)));
        entries
            .filter(|(_, (_, entry))| entry.marked)
            .map(|(source, (key, _))| ObjectId::of(&source.kind, &key.0, &key.1))
            .collect()
    }
}

/// None if the Deployment is paused, or if its controller is content although no ReplicaSet has its template.
fn wanted_template(key: &Key, deployment: &Status, revisions: &Revisions) -> Option<u64> {
    let Status::Rollout { template: Some(template), behind, .. } = *deployment else { return None };
    let exists = revisions.get(key).is_some_and(|all| all.iter().any(|(hash, _)| *hash == template));
    (exists || behind).then_some(template)
}

/// Whether a Deployment wants pods, and no ReplicaSet of its wanted revision does.
fn lacks_revision(key: &Key, deployment: &Entry, revisions: &Revisions) -> bool {
    let wanted = wanted_template(key, &deployment.status, revisions);
    let mut all = revisions.get(key).into_iter().flatten();
    matches!(deployment.status, Status::Rollout { wanted: 1.., .. })
        && !all.any(|(hash, wants_pods)| *wants_pods && wanted.is_none_or(|wanted| wanted == *hash))
}
