//! A pod in a mesh, or with an injected agent, needs what its proxy needs.

use super::routes::{Routes, cannot_resolve};
use super::{add_dependencies, running};
use crate::cluster::{Cluster, Dependency, Need, Proxy, Route, Workload, WorkloadId};
use crate::model::ObjectId;
use crate::value::{Path, Value};

const DATAPLANE_MODE: &str = "istio.io/dataplane-mode";
const ISTIO_INJECT: &str = "sidecar.istio.io/inject";
const LINKERD_INJECT: &str = "linkerd.io/inject";

/// The parts of each mesh that are in the input.
struct Meshes<'a> {
    routes: &'a Routes,
    ztunnel: Option<WorkloadId>,
    istio_cni: Option<WorkloadId>,
    istiod: Option<WorkloadId>,
    istio_csr: Option<WorkloadId>,
    linkerd: Option<WorkloadId>,
    vault: Option<WorkloadId>,
}

pub(super) fn find(cluster: &mut Cluster, routes: &Routes) {
    let injects = |id: &WorkloadId| {
        cluster[*id].template.all_containers().any(|it| it.arguments().any(|it| it == "proxy-injector"))
    };
    let [ztunnel, istio_cni, istiod, istio_csr, vault] =
        ["ztunnel", "istio-cni", "istio", "istio-csr", "vault-injector"]
            .map(|profile| running(cluster, profile));
    let linkerd = cluster.workloads().filter(|(_, it)| it.runs("linkerd")).map(|(id, _)| id).find(injects);
    let meshes = Meshes { routes, ztunnel, istio_cni, istiod, istio_csr, linkerd, vault };
    add_dependencies(cluster, |cluster, id, workload| {
        let of_ztunnel =
            ["XDS_ADDRESS", "CA_ADDRESS"].into_iter().filter(|_| Some(id) == ztunnel).filter_map(|name| {
                let need = Need::Service(routes.for_pod(cluster, workload, variable(workload, name)?)?);
                Some(workload.depending(&workload.main_container()?.path().key("env").named(name), need))
            });
        let proxies = [Meshes::ambient, Meshes::istio_sidecar, Meshes::linkerd_sidecar, Meshes::vault_agent];
        let proxies = proxies
            .into_iter()
            .filter_map(|proxy| proxy(&meshes, cluster, workload))
            .filter(|it| it.injector != Some(id));
        proxies
            .map(|proxy| workload.depending(&Path::of("metadata.labels"), Need::Proxy(proxy)))
            .chain(of_ztunnel)
            .chain(meshes.linkerd_without_dns(cluster, workload))
            .collect()
    });
}

fn variable<'a>(workload: &'a Workload, name: &str) -> Option<&'a str> {
    workload.main_container()?.variable(name)?["value"].as_str()
}

fn annotations(workload: &Workload) -> &Value {
    &workload.template.body["metadata"]["annotations"]
}

fn linkerd_identity(cluster: &Cluster, injector: WorkloadId) -> ObjectId {
    let service = |name| ObjectId::of("Service", &cluster[injector].object.id.namespace, name);
    let headless = service("linkerd-identity-headless");
    if cluster.objects.contains_key(&headless) { headless } else { service("linkerd-identity") }
}

impl Meshes<'_> {
    /// <https://istio.io/latest/docs/ambient/usage/add-workloads/#pod-selection-logic-for-ambient-and-sidecar-modes>
    fn ambient(&self, cluster: &Cluster, workload: &Workload) -> Option<Proxy> {
        let (ztunnel, namespace) = (self.ztunnel?, &workload.object.id.namespace);
        let of_namespace = cluster.namespace_labels(namespace);
        let mode =
            workload.template.labels()[DATAPLANE_MODE].as_str().or(of_namespace[DATAPLANE_MODE].as_str());
        let settings = self
            .istio_cni
            .iter()
            .flat_map(|id| &cluster[*id].template.mounts)
            .filter_map(|id| cluster.objects.get(id));
        let excluded = settings
            .filter_map(|it| it.body["data"]["EXCLUDE_NAMESPACES"].as_str())
            .next()
            .unwrap_or("kube-system");
        let is_outside = workload.template.host_network
            || workload.runs("ztunnel")
            || workload.runs("istio-cni")
            || excluded.split(',').any(|it| it == namespace);
        (mode == Some("ambient") && !is_outside).then(|| Proxy {
            injector: None,
            agents: self.istio_cni.into_iter().chain([ztunnel]).collect(),
            routes: Vec::new(),
            opt_out: Some((Path::of("labels").key(DATAPLANE_MODE), "none")),
        })
    }

    /// The webhook's selectors pick the pods. A sidecar is ready once it has its certificate and its configuration.
    fn istio_sidecar(&self, cluster: &Cluster, workload: &Workload) -> Option<Proxy> {
        let istiod = self.istiod?;
        let is_left_alone = workload.template.host_network
            || [workload.template.labels(), annotations(workload)]
                .iter()
                .any(|it| it[ISTIO_INJECT].str() == "false")
            || ["kube-system", "kube-public", "kube-node-lease", "local-path-storage"]
                .contains(&workload.object.id.namespace.as_str());
        let labels = (!is_left_alone).then(|| cluster.namespace_labels(&workload.object.id.namespace))?;
        let asks = labels["istio-injection"].str() == "enabled"
            || labels.get("istio.io/rev").is_some()
            || workload.template.labels()[ISTIO_INJECT].str() == "true";
        let service =
            cluster.backends_served_by(&[istiod]).next().filter(|_| asks).map(|id| &cluster[id].service)?;
        let has_own_ca = variable(&cluster[istiod], "ENABLE_CA_SERVER") != Some("false");
        Some(Proxy {
            injector: Some(istiod),
            agents: Vec::from_iter(self.istio_csr.filter(|_| !has_own_ca)),
            routes: Vec::from_iter(self.route(cluster, workload, service)),
            opt_out: Some((Path::of("labels").key(ISTIO_INJECT), "false")),
        })
    }

    /// <https://linkerd.io/2/features/proxy-injection/>
    fn linkerd_sidecar(&self, cluster: &Cluster, workload: &Workload) -> Option<Proxy> {
        let injector = self.linkerd?;
        let namespace = cluster.objects.get(&ObjectId::namespace(&workload.object.id.namespace));
        let mode = annotations(workload)[LINKERD_INJECT]
            .as_str()
            .or(namespace.and_then(|it| it.annotation(LINKERD_INJECT)))?;
        let identity = linkerd_identity(cluster, injector);
        (matches!(mode, "enabled" | "ingress") && !workload.template.host_network).then(|| Proxy {
            injector: Some(injector),
            agents: Vec::new(),
            routes: Vec::from_iter(self.route(cluster, workload, &identity)),
            opt_out: Some((Path::of("annotations").key(LINKERD_INJECT), "disabled")),
        })
    }

    /// The proxy gets no certificate, and holds its pod back: <https://github.com/linkerd/linkerd2/issues/10373>
    fn linkerd_without_dns(&self, cluster: &Cluster, workload: &Workload) -> Option<Dependency> {
        let injector = self.linkerd_sidecar(cluster, workload)?.injector?;
        let identity = linkerd_identity(cluster, injector);
        let host = format!("{}.{}.svc", identity.name, identity.namespace);
        cannot_resolve(cluster, workload, &host).then(|| {
            let need = Need::UnknownName { host: host.into(), injector: Some(injector) };
            workload.depending(&Path::of("spec.dnsPolicy"), need)
        })
    }

    /// The agent is an init container that waits for its secrets: <https://developer.hashicorp.com/vault/docs/deploy/kubernetes/injector>
    fn vault_agent(&self, cluster: &Cluster, workload: &Workload) -> Option<Proxy> {
        let (injector, annotations) = (self.vault?, annotations(workload));
        let waits = annotations["vault.hashicorp.com/agent-inject"].str() == "true"
            && annotations["vault.hashicorp.com/agent-pre-populate"].str() != "false";
        let address = annotations["vault.hashicorp.com/service"]
            .as_str()
            .or(variable(&cluster[injector], "AGENT_INJECT_VAULT_ADDR"));
        let route = self.routes.for_pod(cluster, workload, address.filter(|_| waits)?)?;
        Some(Proxy { injector: Some(injector), agents: Vec::new(), routes: vec![route], opt_out: None })
    }

    fn route(&self, cluster: &Cluster, client: &Workload, service: &ObjectId) -> Option<Route> {
        self.routes.for_pod(cluster, client, &format!("{}.{}.svc", service.name, service.namespace))
    }
}
