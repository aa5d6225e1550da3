//! Leads from a pod's volumes to their claims, classes and drivers.
//!
//! <https://kubernetes.io/docs/concepts/storage/persistent-volumes/#lifecycle-of-a-volume-and-claim>

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::in_tree;
use crate::cluster::{Access, Basis, Cluster, Need, Player, Volume, WorkloadId};
use crate::derive::claim::{About, Claim, What};
use crate::derive::routing;
use crate::model::{Object, ObjectId, PodTemplate, Quantity};
use crate::profile::StorageRole::{self, Attach, Mount, Provision};
use crate::value::{Path, Text, Value, text};

const STORAGE: &str = "storage.k8s.io";
const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";
const NFS_PORT: u16 = 2049;

/// A volume without its driver's parts, and which of them it needs.
#[derive(Default)]
struct Source<'a> {
    volume: Volume,
    driver: &'a str,
    roles: &'static [StorageRole],
}

pub(super) struct Storage<'a> {
    cluster: &'a Cluster,
    default_class: &'a str,
    /// The PersistentVolumes that are kept for one claim, and those of each class that any claim may take.
    reserved: FxHashMap<ObjectId, &'a Arc<Object>>,
    free: FxHashMap<&'a str, Vec<&'a Arc<Object>>>,
    /// Whether the driver of a class or a volume attaches, where a profile says.
    attaching: FxHashMap<&'a ObjectId, bool>,
}

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let (storage, mut claims) = (Storage::of(cluster), Vec::new());
    for (id, workload) in cluster.workloads() {
        let (object, own) = (&workload.object, &workload.object.id);
        let mut add = |field: Path, needs: Vec<(Need, Basis)>| {
            let claim = |(need, basis)| Claim {
                about: About::Workload(id),
                what: What::Needs(need),
                site: Some(object.site(field.clone())),
                basis,
            };
            claims.extend(needs.into_iter().map(claim));
        };
        for (at, template) in object.body["spec"]["volumeClaimTemplates"].items().iter().enumerate() {
            let name = text!("{}-{}-0", template["metadata"]["name"].str(), own.name);
            let mut source =
                storage.claimed(&ObjectId::of("PersistentVolumeClaim", &own.namespace, &name), template);
            source.volume.confines_every_pod &= workload.pods == 1;
            add(Path::of("spec.volumeClaimTemplates").index(at), storage.with_driver(source));
        }
        for (at, volume) in workload.template.body["spec"]["volumes"].items().iter().enumerate() {
            let source = storage.source_of(&own.namespace, volume);
            let servers = servers_of(cluster, id, volume, source.as_ref());
            let needs = [source.map(|it| storage.with_driver(it)).unwrap_or_default(), servers].concat();
            if !needs.is_empty() {
                add(PodTemplate::path_in(&own.kind).keys("spec.volumes").index(at), needs);
            }
        }
    }
    claims
}

/// The names by which classes, volumes and pods ask for a driver.
pub(in crate::derive) fn driver_names(cluster: &Cluster) -> IndexSet<&str> {
    let of_classes = cluster.of_kind(STORAGE, "StorageClass").map(|it| it.body["provisioner"].str());
    let registered = cluster.of_kind(STORAGE, "CSIDriver").map(|it| it.id.name.as_str());
    let persistent = cluster.of_kind("", "PersistentVolume").map(|it| &it.body["spec"]);
    let inline = cluster.workloads().flat_map(|(_, it)| it.template.body["spec"]["volumes"].items());
    let of_volumes = persistent
        .chain(inline)
        .map(|volume| in_tree::of_volume(volume).map_or(volume["csi"]["driver"].str(), |it| it.driver));
    let of_classes = of_classes.map(|name| in_tree::of_provisioner(name).map_or(name, |it| it.driver));
    of_classes.chain(registered).chain(of_volumes).filter(|name| !name.is_empty()).collect()
}

/// The Services in the cluster that a volume is served or filled from.
fn servers_of(
    cluster: &Cluster,
    id: WorkloadId,
    volume: &Value,
    source: Option<&Source<'_>>,
) -> Vec<(Need, Basis)> {
    let persistent = source.and_then(|it| cluster.objects.get(it.volume.source.as_ref()?));
    let nfs_server = persistent.map_or(volume, |it| &it.body["spec"])["nfs"]["server"].as_str();
    let mut routes =
        Vec::from_iter(nfs_server.and_then(|host| routing::for_node(cluster, &format!("{host}:{NFS_PORT}"))));
    for (attribute, value) in volume["csi"]["volumeAttributes"].entries() {
        let key = [cluster[id].object.id.namespace.clone(), attribute.clone(), Text::from(value.str())];
        if let Some((address, basis)) = cluster.volume_sources.get(&key) {
            routes.extend(
                routing::for_pod(cluster, &cluster[id], address).map(|(route, _)| (route, basis.clone())),
            );
        }
    }
    routes.into_iter().map(|(route, basis)| (Need::Service(route), basis)).collect()
}

/// Whether a PersistentVolume is large enough for a claim, and has its access modes. What it leaves out will do.
fn satisfies(volume: &Value, claim: &Value) -> bool {
    let sizes = Quantity::read(&volume["capacity"]["storage"])
        .zip(Quantity::read(&claim["resources"]["requests"]["storage"]));
    let modes = volume["accessModes"].items();
    sizes.is_none_or(|(has, wanted)| has >= wanted)
        && (modes.is_empty() || claim["accessModes"].items().iter().all(|it| modes.contains(it)))
}

impl<'a> Storage<'a> {
    pub fn of(cluster: &'a Cluster) -> Self {
        let (reserved, free) = Default::default();
        let attaching =
            cluster.requests.iter().filter_map(|it| Some((&it.object.id, it.attaches?))).collect();
        let mut storage = Self { cluster, default_class: default_class(cluster), reserved, free, attaching };
        for volume in cluster.of_kind("", "PersistentVolume") {
            let spec = &volume.body["spec"];
            match (spec["claimRef"]["namespace"].as_str(), spec["claimRef"]["name"].as_str()) {
                (Some(namespace), Some(name)) => {
                    storage.reserved.insert(ObjectId::of("PersistentVolumeClaim", namespace, name), volume);
                }
                _ => storage.free.entry(spec["storageClassName"].str()).or_default().push(volume),
            }
        }
        storage
    }

    fn source_of(&self, namespace: &str, volume: &'a Value) -> Option<Source<'a>> {
        let claim = |name: &str| ObjectId::of("PersistentVolumeClaim", namespace, name);
        if let Some(name) = volume["persistentVolumeClaim"]["claimName"].as_str() {
            let mut source = self.claimed(&claim(name), &Value::Null);
            source.volume.access = self.access(&claim(name), &source);
            source.volume.claim = Some(claim(name));
            return Some(source);
        }
        if let Some(template) = volume["ephemeral"].get("volumeClaimTemplate") {
            let mut source = self.claimed(&claim(""), template);
            source.volume.is_ephemeral = true;
            return Some(source);
        }
        if let Some(plugin) = in_tree::of_volume(volume) {
            return Some(Source {
                volume: Volume::default(),
                driver: plugin.driver,
                roles: &[Attach, Mount],
            });
        }
        Some(Source { volume: Volume::default(), driver: volume["csi"]["driver"].as_str()?, roles: &[Mount] })
    }

    /// <https://kubernetes.io/docs/concepts/storage/persistent-volumes/#access-modes>
    fn access(&self, claim: &ObjectId, source: &Source<'_>) -> Access {
        let Some(claim) = self.cluster.objects.get(claim) else { return Access::Shared };
        let from = source.volume.source.as_ref().and_then(|id| self.cluster.objects.get(id));
        // The controller that attaches goes by the volume's own modes, which may be more than its claim asks for.
        let modes =
            from.filter(|it| it.id.is_core("PersistentVolume")).unwrap_or(claim).body["spec"]["accessModes"]
                .items();
        if claim.body["spec"]["accessModes"].items().contains(&"ReadWriteOncePod".into()) {
            return Access::OnePod;
        }
        if modes.is_empty() || modes.iter().any(|mode| mode.str() != "ReadWriteOnce") {
            return Access::Shared;
        }
        let is_local = || {
            let has_no_class =
                claim.body["spec"]["storageClassName"].is_null() && self.default_class.is_empty();
            has_no_class
                && self.cluster.settings.platform.as_ref().is_some_and(|it| it.default_volumes_are_local)
        };
        match from.map_or_else(|| is_local().then_some(false), |from| self.attaches(from, source.driver)) {
            Some(true) => Access::OneNode,
            Some(false) => Access::Shared,
            None => Access::PerhapsOneNode,
        }
    }

    /// Whether the volumes of a class, or one PersistentVolume, are attached to a node; none if nothing shows that.
    fn attaches(&self, source: &Object, driver: &str) -> Option<bool> {
        if let Some(object) = self.cluster.objects.get(&ObjectId::of("CSIDriver", "", driver)) {
            return Some(object.body["spec"]["attachRequired"] != false.into());
        }
        let spec = &source.body["spec"];
        match in_tree::of_volume(spec).or(in_tree::of_provisioner(source.body["provisioner"].str())) {
            Some(plugin) => Some(plugin.attaches),
            None if driver.is_empty() => Some(["iscsi", "fc"].iter().any(|kind| !spec[*kind].is_null())),
            // No CSI driver has such a name. Its volumes are folders of a node, or of a file server.
            None if driver.split_once('/').is_some() => Some(false),
            None if !self.cluster.driver_parts(driver, Attach).is_empty() => Some(true),
            // A driver with no CSIDriver is taken to attach, and a whole cluster shows that it has none.
            None => self.attaching.get(&source.id).copied().or(self.cluster.is_whole().then_some(true)),
        }
    }

    pub fn class_of(&self, claim: &'a Value) -> &'a str {
        let legacy = claim["metadata"]["annotations"]["volume.beta.kubernetes.io/storage-class"].as_str();
        claim["spec"]["storageClassName"].as_str().or(legacy).unwrap_or(self.default_class)
    }

    /// The class that decides when a claim is bound; none if the claim has been given its volume.
    pub fn binding_class(&self, claim: &'a Object) -> Option<ObjectId> {
        let (spec, is_reserved) = (&claim.body["spec"], self.reserved.contains_key(&claim.id));
        let has_volume =
            is_reserved || !spec["volumeName"].is_null() || spec["storageClassName"].as_str() == Some("");
        (!has_volume).then(|| ObjectId::of("StorageClass", "", self.class_of(&claim.body)))
    }

    /// What a pod would need in order to mount a claim of the input.
    pub fn needs_of(&self, claim: &ObjectId) -> Vec<(Need, Basis)> {
        self.with_driver(self.claimed(claim, &Value::Null))
    }

    /// The source of the claim `id`, which is made from `template` unless it is in the input.
    fn claimed(&self, id: &ObjectId, template: &'a Value) -> Source<'a> {
        let objects = &self.cluster.objects;
        let claim = objects.get(id).map_or(template, |it| &it.body);
        if claim.is_null() {
            return Source::default();
        }
        let class = self.class_of(claim);
        let bound_name = claim["spec"]["volumeName"].as_str();
        let bound = bound_name.and_then(|name| objects.get(&ObjectId::of("PersistentVolume", "", name)));
        let of_class = self.free.get(class).filter(|_| bound_name.is_none()).into_iter().flatten();
        let free = Vec::from_iter(
            of_class.copied().filter(|volume| satisfies(&volume.body["spec"], &claim["spec"])),
        );
        let from = |source: ObjectId| Volume { source: Some(source), ..Volume::default() };
        let unbound =
            || Source { volume: Volume { lacks_volume: true, ..Volume::default() }, ..Source::default() };
        if bound.is_some_and(|it| !it.is_from_server() && !satisfies(&it.body["spec"], &claim["spec"])) {
            return unbound();
        }
        let own = bound.or(self.reserved.get(id).copied());
        if let Some(found) = own.or(free.last().copied()) {
            let spec = &found.body["spec"];
            let driver = in_tree::of_volume(spec).map_or(spec["csi"]["driver"].str(), |it| it.driver);
            let volume =
                Volume { confines_every_pod: own.is_some() || free.len() == 1, ..from(found.id.clone()) };
            return Source { volume, driver, roles: &[Attach, Mount] };
        }
        let class = ObjectId::of("StorageClass", "", class);
        match objects.get(&class) {
            _ if bound_name.is_some() => Source::default(),
            Some(found) => {
                let provisioner = found.body["provisioner"].str();
                Source {
                    volume: Volume {
                        confines_every_pod: true,
                        lacks_volume: provisioner == NO_PROVISIONER,
                        ..from(class)
                    },
                    driver: in_tree::of_provisioner(provisioner).map_or(provisioner, |it| it.driver),
                    roles: &[Provision, Attach, Mount],
                }
            }
            None if claim["spec"]["storageClassName"].as_str() == Some("") => unbound(),
            // Platforms bring classes of their own.
            None if class.name.is_empty() || self.cluster.settings.platform.is_some() => Source::default(),
            None => Source { volume: from(class), ..Source::default() },
        }
    }

    /// One need with the parts that are known, and one more for each part that is only guessed.
    fn with_driver(&self, source: Source<'_>) -> Vec<(Need, Basis)> {
        let mut volumes = vec![(source.volume.clone(), Basis::Enforced)];
        for role in source.roles {
            let parts = self.parts(source.driver, *role);
            let basis = Basis::weakest(parts.iter().map(|part| &part.basis));
            let at = if basis.guess().is_some() { volumes.len() } else { 0 };
            if at > 0 {
                volumes.push((source.volume.clone(), Basis::Enforced));
            }
            let (volume, own_basis) = &mut volumes[at];
            *own_basis = Basis::weakest([&*own_basis, &basis]);
            let workloads = parts.iter().map(|part| part.workload).collect();
            match role {
                Provision => volume.provisioners = workloads,
                Attach => volume.attachers = workloads,
                Mount => volume.node_plugins = workloads,
            }
        }
        volumes.into_iter().map(|(volume, basis)| (Need::Volume(volume), basis)).collect()
    }

    fn parts(&self, driver: &str, role: StorageRole) -> &'a [Player] {
        let of_role = |role| self.cluster.driver_parts(driver, role);
        if role != Attach {
            return of_role(role);
        }
        let object = self.cluster.objects.get(&ObjectId::of("CSIDriver", "", driver));
        match object.map(|it| &it.body["spec"]["attachRequired"]) {
            Some(Value::Bool(false)) => &[],
            // The attacher runs beside the provisioner, whatever it is called.
            Some(Value::Bool(true)) if of_role(Attach).is_empty() => of_role(Provision),
            _ => of_role(Attach),
        }
    }
}

/// Of several defaults the newest counts, which here is the last.
fn default_class(cluster: &Cluster) -> &str {
    let keys =
        ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
    let classes = cluster.of_kind(STORAGE, "StorageClass");
    let defaults = classes.filter(|it| keys.iter().any(|key| it.annotation(key) == Some("true")));
    defaults.last().map_or("", |class| &class.id.name)
}
