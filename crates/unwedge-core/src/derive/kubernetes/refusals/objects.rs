//! Claims and other objects that a pod needs, and that a LimitRange or a ResourceQuota keeps from being created.
//!
//! <https://kubernetes.io/docs/concepts/policy/resource-quotas/#quota-on-object-count>

use rustc_hash::FxHashMap;

use super::limit_range;
use crate::cluster::{Cluster, Refusal, Room, Workload, WorkloadId};
use crate::derive::kubernetes::volumes::Storage;
use crate::model::quota::{claim_charges, covers_claim, hard, scopes};
use crate::model::{Amounts, Controller, Object, ObjectId, PodTemplate, Quantity};
use crate::value::{Path, Text, Value, text};

const CLAIM: &str = "PersistentVolumeClaim";
/// The resources that a quota also counts under their bare name.
const COUNTED_BY_NAME: [&str; 4] = ["configmaps", "replicationcontrollers", "secrets", "services"];

/// The input's objects in each namespace that has a quota or a LimitRange.
pub(super) struct Inventory<'a> {
    cluster: &'a Cluster,
    storage: Storage<'a>,
    by_namespace: FxHashMap<&'a str, Vec<&'a Object>>,
}

/// A claim that a controller makes for each pod.
struct ClaimTemplate<'a> {
    /// Where it is in the workload's object.
    field: Path,
    body: &'a Value,
    is_ephemeral: bool,
}

impl<'a> Inventory<'a> {
    pub fn of(cluster: &'a Cluster) -> Self {
        let mut by_namespace: FxHashMap<&str, Vec<&Object>> = FxHashMap::default();
        for (id, object) in &cluster.applied {
            if cluster.limits_resources_in(&id.namespace) {
                by_namespace.entry(&id.namespace).or_default().push(object);
            }
        }
        Self { cluster, storage: Storage::of(cluster), by_namespace }
    }

    /// Each refusal, with the field of the workload's object that it is about.
    pub fn refusals(&self, id: WorkloadId) -> Vec<(Path, Refusal)> {
        let workload = &self.cluster[id];
        let Some(beside) = self.by_namespace.get(workload.object.id.namespace.as_str()) else {
            return Vec::new();
        };
        let needed = self.needed_by(id).into_iter().filter_map(|object| self.cluster.applied.get(&object));
        let of_objects = needed.filter_map(|object| self.of_object(object, beside));
        let of_claims = claim_templates(self.cluster, workload).into_iter().filter_map(|template| {
            let (by, resource) = self.of_claim_template(id, template.body, beside)?;
            Some((template.field, Refusal::Claim { by, resource, is_ephemeral: template.is_ephemeral }))
        });
        of_objects.map(|refusal| (Path::of("metadata.name"), refusal)).chain(of_claims).collect()
    }

    /// The workload itself, what it mounts, its account, and the Services through which the API server calls it.
    fn needed_by(&self, id: WorkloadId) -> Vec<ObjectId> {
        let (cluster, workload) = (self.cluster, &self.cluster[id]);
        let own = &workload.object.id;
        let volumes = workload.pod_spec()["volumes"].items().iter();
        let claims = volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
        let mut needed = vec![own.clone()];
        needed.extend(workload.needs().iter().filter(|it| it.namespace == own.namespace).cloned());
        needed.extend(claims.map(|name| ObjectId::of(CLAIM, &own.namespace, name)));
        needed.extend(cluster.backends_served_by(&[id]).map(|it| cluster[it].service.clone()));
        needed
    }

    fn of_object(&self, object: &'a Object, beside: &[&'a Object]) -> Option<Refusal> {
        let (cluster, id) = (self.cluster, &object.id);
        if id.is_core(CLAIM)
            && let Some((by, resource)) =
                limit_range::refusing_claim(cluster, &id.namespace, &object.body["spec"])
        {
            return Some(Refusal::Object { id: id.clone(), by, resource, room: None });
        }
        cluster.quotas(&id.namespace).iter().find_map(|quota| {
            let own = self.charges(quota, object);
            hard(quota).into_iter().find_map(|(resource, most)| {
                let taken =
                    *own.get(&resource).filter(|it| !it.is_zero())? + self.taken_at_once(id, &resource);
                let charge = |other: &&'a Object| {
                    Some((other.id.clone(), *self.charges(quota, other).get(&resource)?))
                };
                let others = beside.iter().filter(|other| other.id != *id).filter_map(charge).collect();
                let room = Room { left: most - taken, others };
                let is_overbooked = room.is_used_up(|_| true);
                is_overbooked.then(|| Refusal::Object {
                    id: id.clone(),
                    by: quota.id.clone(),
                    resource,
                    room: Some(room),
                })
            })
        })
    }

    /// What the objects take that a new namespace gets by itself, unless the input has them too.
    fn taken_at_once(&self, beside: &ObjectId, resource: &str) -> Quantity {
        let (kind, name) = match resource.trim_start_matches("count/") {
            "configmaps" if self.cluster.version.binds_tokens() => ("ConfigMap", "kube-root-ca.crt"),
            "serviceaccounts" => ("ServiceAccount", "default"),
            _ => return Quantity::ZERO,
        };
        let is_counted = self.cluster.applied.contains_key(&ObjectId::of(kind, &beside.namespace, name));
        Quantity::whole((!is_counted).into())
    }

    /// The worst order is that all other claims of the namespace come first.
    fn of_claim_template(
        &self,
        id: WorkloadId,
        claim: &'a Value,
        beside: &[&'a Object],
    ) -> Option<(ObjectId, Text)> {
        let (cluster, namespace) = (self.cluster, &self.cluster[id].object.id.namespace);
        limit_range::refusing_claim(cluster, namespace, &claim["spec"]).or_else(|| {
            let is_lasting = |it: &&&Object| it.id.is_core(CLAIM) && !is_owned_by_pod(it);
            let mut others = Vec::from_iter(beside.iter().filter(is_lasting).map(|it| (&it.body, 1)));
            for other in cluster.neighbours(id).map(|it| &cluster[it]) {
                let pods = cluster.charged_pods(other);
                others.extend(claim_templates(cluster, other).into_iter().map(|it| (it.body, pods)));
            }
            cluster.quotas(namespace).iter().find_map(|quota| {
                let own = self.charges_for_claim(quota, claim);
                let is_passed = |(resource, most): &(Text, Quantity)| {
                    let charge = |(other, count): &(&'a Value, u32)| {
                        Some(*self.charges_for_claim(quota, other).get(resource)? * *count)
                    };
                    own.get(resource).is_some_and(|own| *own + others.iter().filter_map(charge).sum() > *most)
                };
                Some((quota.id.clone(), hard(quota).into_iter().find(is_passed)?.0))
            })
        })
    }

    fn charges_for_claim(&self, quota: &Object, claim: &'a Value) -> Amounts {
        if !covers_claim(quota, &claim["spec"]) {
            return Amounts::new();
        }
        claim_charges(&claim["spec"], self.storage.class_of(claim))
    }

    /// A quota with a scope counts only pods or claims.
    fn charges(&self, quota: &Object, object: &'a Object) -> Amounts {
        let id = &object.id;
        if id.is_core(CLAIM) {
            return self.charges_for_claim(quota, &object.body);
        }
        if id.is_core("Pod") || scopes(quota).next().is_some() {
            return Amounts::new();
        }
        let resource = self.cluster.resource_of(&id.group, &id.kind);
        let mut counts = match id.group.as_str() {
            "" if COUNTED_BY_NAME.contains(&resource.as_str()) => {
                vec![(text!("count/{resource}"), 1), (resource, 1)]
            }
            "" => vec![(text!("count/{resource}"), 1)],
            group => vec![(text!("count/{resource}.{group}"), 1)],
        };
        if id.is_core("Service") {
            counts.extend(exposure(&object.body["spec"]));
        }
        // A Deployment is of no use without its first ReplicaSet.
        if id.group == "apps" && id.kind == "Deployment" && !object.is_from_server() {
            counts.push(("count/replicasets.apps".into(), 1));
        }
        counts.into_iter().map(|(name, count)| (name, Quantity::whole(count))).collect()
    }
}

/// The load balancers and node ports that a Service takes.
fn exposure(spec: &Value) -> [(Text, i64); 2] {
    let is_balanced = spec["type"].str() == "LoadBalancer";
    let gets_ports = spec["type"].str() == "NodePort"
        || (is_balanced && spec["allocateLoadBalancerNodePorts"] != false.into());
    let node_ports =
        spec["ports"].items().iter().filter(|port| gets_ports || port["nodePort"].as_int() > Some(0));
    [
        ("services.loadbalancers".into(), is_balanced.into()),
        ("services.nodeports".into(), node_ports.count() as i64),
    ]
}

fn is_owned_by_pod(claim: &Object) -> bool {
    claim.body["metadata"]["ownerReferences"].items().iter().any(|owner| owner["kind"].str() == "Pod")
}

/// Those of a StatefulSet are left out where the input has the claims themselves.
fn claim_templates<'a>(cluster: &Cluster, workload: &'a Workload) -> Vec<ClaimTemplate<'a>> {
    let (own, mut templates) = (&workload.object.id, Vec::new());
    if workload.template.controller == Controller::StatefulSet {
        for (at, body) in workload.object.body["spec"]["volumeClaimTemplates"].items().iter().enumerate() {
            let first = text!("{}-{}-0", body["metadata"]["name"].str(), own.name);
            if !cluster.objects.contains_key(&ObjectId::of(CLAIM, &own.namespace, &first)) {
                let field = Path::of("spec.volumeClaimTemplates").index(at);
                templates.push(ClaimTemplate { field, body, is_ephemeral: false });
            }
        }
    }
    for (at, volume) in workload.pod_spec()["volumes"].items().iter().enumerate() {
        if let Some(body) = volume["ephemeral"].get("volumeClaimTemplate") {
            let field = PodTemplate::path_in(&own.kind).keys("spec.volumes").index(at);
            templates.push(ClaimTemplate { field, body, is_ephemeral: true });
        }
    }
    templates
}
