//! The Services that the API server calls, and the pods that answer.

use super::{
    BackendId, Barrier, Basis, Cluster, Distrust, Gate, Player, PodState, Route, Version, WorkloadId,
};
use crate::model::{Address, Container, Endpoint, Object, ObjectId, Operation, Spec};
use crate::value::{Text, Value};

/// A Service that the API server calls.
#[derive(Clone, Debug)]
pub struct Backend {
    /// The Service; or the workload, if the calls go straight to a port of its node.
    pub service: ObjectId,
    /// How the calls get there.
    pub way: Way,
    /// The workloads that answer.
    pub workloads: Vec<WorkloadId>,
    /// Why nothing in the input answers, if nothing does.
    pub absence: Option<Absence>,
    /// What calls it, in order.
    pub gates: Vec<Gate>,
    /// The Secret with its serving certificate, if that has a known issuer.
    pub certificate: Option<ObjectId>,
    /// Which side of an upgrade calls it.
    pub version: Version,
    /// What drops the calls to it.
    pub barrier: Option<Barrier>,
    /// Why the API server cannot verify its certificate.
    pub distrust: Option<Distrust>,
    /// The same, once an upgrade has changed its gate.
    pub distrust_after_upgrade: Option<Distrust>,
    pub(crate) port: i64,
}

/// How the API server's calls get to a backend.
#[derive(Clone, Debug, PartialEq)]
pub enum Way {
    /// Through its Service.
    Service,
    /// By a `url` whose host an Ingress or a route leads to its Service.
    Route {
        /// The name of the controller or the class that carries them.
        controller: Text,
        /// Why that route is believed.
        basis: Basis,
    },
    /// By a `url` with a node's address, which may be the API server's own.
    HostPort,
}

/// The link that is missing between a webhook and a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Absence {
    /// There is no such Service.
    Service,
    /// The Service does not offer this port, or it leads nowhere.
    Port(i64),
    /// The Service is headless, and the API server dials a cluster IP.
    ClusterIp,
    /// The Service selects no workload.
    Workload,
}

impl Absence {
    /// Whether the Service itself is at fault, so that no further manifest could help.
    pub fn is_in_service(self) -> bool {
        matches!(self, Self::Port(_) | Self::ClusterIp)
    }
}

/// How an operator fills a Secret.
#[derive(Clone, Debug, Default)]
pub struct Issuance {
    /// The workload that issues it; none if that is outside the input.
    pub issuer: Option<WorkloadId>,
    /// The namespace and name of the ServiceAccount that it writes as.
    pub account: (Text, Text),
    /// The object that asks for the Secret.
    pub request: Option<ObjectId>,
    /// The writes before the one to the Secret, each with its subresource.
    pub writes: Vec<(ObjectId, &'static str, Operation)>,
    /// The labels that it gives the Secret.
    pub labels: Value,
    /// The issuer or store that it comes from, and the Secrets with which that is reached.
    pub sources: Vec<ObjectId>,
    /// The way to that issuer or store, if it runs in the cluster.
    pub route: Option<Route>,
    /// Whether it is copied from a store or made by a script, and so is no certificate that anything here renews.
    pub is_copy: bool,
    /// Why it is believed.
    pub basis: Basis,
}

/// The entry of a Service's `ports` that has this number.
pub(crate) fn service_port(service: &Object, port: i64) -> Option<&Value> {
    service.body["spec"]["ports"].items().iter().find(|entry| entry["port"].as_int() == Some(port))
}

impl Cluster {
    /// The backend behind an endpoint, which is written in `client`; none if the calls leave the cluster.
    pub(super) fn backend_for(
        &mut self,
        endpoint: &Endpoint,
        client: &Value,
        version: Version,
    ) -> Option<BackendId> {
        let by_service = self.resolve(endpoint).map(|(service, port)| (service, port, Way::Service));
        let (service, port, way) =
            by_service.or_else(|| self.behind_url(&Address::parse(client["url"].as_str()?)))?;
        let answering = match self.objects.get(&service) {
            _ if way == Way::HostPort => Ok(self.behind(&service)),
            Some(object) if self.has_written_endpoints(object) => return None,
            Some(object) => self.answering(object, port, self.candidates_for(object)),
            None => Err(Absence::Service),
        };
        let (absence, workloads) = (answering.as_ref().err().copied(), answering.unwrap_or_default());
        let known = self.backends_by_service.entry(service.clone()).or_default();
        let is_same = |backend: &Backend| {
            backend.way == way && backend.absence == absence && backend.workloads == workloads
        };
        if let Some(id) = known.iter().find(|id| is_same(&self.backends[**id])) {
            return Some(*id);
        }
        known.push(self.backends.next_idx());
        for workload in workloads.iter().filter(|_| version == Version::Current) {
            self.backends_by_workload.entry(*workload).or_default().push(self.backends.next_idx());
        }
        let backend = Backend {
            service,
            workloads,
            absence,
            gates: Vec::new(),
            certificate: None,
            version,
            barrier: None,
            distrust: None,
            distrust_after_upgrade: None,
            way,
            port,
        };
        Some(self.backends.push(backend))
    }

    /// The Service and port that calls arrive at. An alias of an alias is not followed, since it may be a loop.
    fn resolve(&self, endpoint: &Endpoint) -> Option<(ObjectId, i64)> {
        let direct = |endpoint: &Endpoint| match endpoint {
            Endpoint::Service(service, port) => Some((service.clone(), *port)),
            Endpoint::Host(host, port) => self.service_at(host, *port),
        };
        let alias = |service: &ObjectId| {
            let spec = &self.objects.get(service)?.body["spec"];
            (spec["type"].str() == "ExternalName").then(|| spec["externalName"].str())
        };
        let (service, port) = direct(endpoint)?;
        match alias(&service) {
            None => Some((service, port)),
            Some(name) => {
                direct(&Endpoint::from_url(&format!("{name}:{port}"))).filter(|it| alias(&it.0).is_none())
            }
        }
    }

    /// Where in the cluster a `url` leads that is no Service's own address.
    fn behind_url(&self, address: &Address<'_>) -> Option<(ObjectId, i64, Way)> {
        let port = address.port.unwrap_or(443);
        if address.is_literal() {
            let by_node_port =
                self.service_at("localhost", port).map(|(service, port)| (service, port, Way::Service));
            let is_node = address.is_loopback()
                || self.of_kind("", "Node").any(|node| node.node_addresses().any(|it| it == address.host));
            let by_host_port = || Some((self.at_host_port(port).filter(|_| is_node)?, port, Way::HostPort));
            return by_node_port.or_else(by_host_port);
        }
        // A snapshot keeps no path, and most hosts lead to one Service anyway.
        let only = || {
            let rules = self.routes.get(address.host).filter(|_| port == 443)?;
            rules.first().filter(|first| rules.iter().all(|it| it.service == first.service))
        };
        let rule = self.route_rule(address).or_else(only)?;
        let Spec::Service(service) = &self.objects.get(&rule.service)?.spec else { return None };
        let way = Way::Route { controller: rule.controller.clone(), basis: rule.basis.clone() };
        Some((rule.service.clone(), *service.ports.first()?, way))
    }

    /// The workload that takes this port of its nodes.
    pub(crate) fn at_host_port(&self, port: i64) -> Option<ObjectId> {
        let takes_it = |spec: &Value| {
            let mut ports = Container::all_in(spec).flat_map(|it| it.body["ports"].items());
            ports.any(|it| it["hostPort"].as_int() == Some(port))
        };
        let found = self.workloads().find(|(_, it)| it.is_kept_running() && takes_it(it.pod_spec()));
        found.map(|(_, it)| it.object.id.clone())
    }

    /// Whether a live cluster shows that calls to a backend have somewhere to go.
    pub(crate) fn has_ready_endpoint(&self, backend: &Backend) -> bool {
        self.observed.as_ref().is_some_and(|observed| match backend.way {
            Way::HostPort => observed.pods.get(&backend.service) == Some(&PodState::Ready),
            _ => observed.serving.contains(&backend.service),
        })
    }

    /// The Service, and its port, that has this short name, address or node port.
    pub(crate) fn service_at(&self, host: &str, port: i64) -> Option<(ObjectId, i64)> {
        let is_local = matches!(host, "localhost" | "127.0.0.1" | "::1");
        self.of_kind("", "Service").find_map(|service| {
            let (id, spec) = (&service.id, &service.body["spec"]);
            if is_local {
                let entry = spec["ports"].items().iter().find(|it| it["nodePort"].as_int() == Some(port))?;
                return Some((id.clone(), entry["port"].as_int()?));
            }
            let is_named =
                host.split_once('.').map_or(host == id.name, |it| it == (&*id.name, &*id.namespace));
            let listed = spec["clusterIPs"].items().iter().chain(spec["externalIPs"].items());
            let mut addresses = listed.chain([&spec["clusterIP"], &spec["loadBalancerIP"]]);
            (is_named || addresses.any(|address| address.as_str() == Some(host))).then(|| (id.clone(), port))
        })
    }

    /// Those of `candidates` that answer on a port of `service`.
    pub(super) fn answering(
        &self,
        service: &Object,
        port: i64,
        candidates: &[WorkloadId],
    ) -> Result<Vec<WorkloadId>, Absence> {
        let spec = &service.body["spec"];
        let entry = service_port(service, port);
        if entry.is_none() && !spec["ports"].items().is_empty() {
            return Err(Absence::Port(port));
        }
        let mut selected = self.selected_by(service, candidates);
        if selected.is_empty() {
            return Err(Absence::Workload);
        }
        // A pod that lacks a named target port gets no endpoint for it:
        // https://kubernetes.io/docs/concepts/services-networking/service/#field-spec-ports
        let name = entry.and_then(|it| it["targetPort"].as_str()).filter(|name| name.parse::<u16>().is_err());
        let has_port = |id: &WorkloadId| name.is_none_or(|name| self[*id].template.has_port(name));
        // On a live cluster a sidecar may bring the port, and the endpoints tell the truth anyway.
        if selected.iter().any(has_port) || selected.iter().all(|id| !self.has_evidence_of(&self[*id].object))
        {
            selected.retain(has_port);
        }
        if selected.is_empty() {
            return Err(Absence::Port(port));
        }
        if self.dials_cluster_ip() && spec["clusterIP"].str() == "None" {
            return Err(Absence::ClusterIp);
        }
        Ok(preferring(selected, |id| self[id].pods > 0))
    }

    /// The workloads that a Service selects. One that is dialled at a port of its node stands for its own Service.
    pub fn behind(&self, service: &ObjectId) -> Vec<WorkloadId> {
        if let Some(id) = self.workload(service) {
            return vec![id];
        }
        let selected = self.objects.get(service).map(|it| self.selected_by(it, self.candidates_for(it)));
        preferring(selected.unwrap_or_default(), |id| self[id].pods > 0)
    }

    fn selected_by(&self, service: &Object, candidates: &[WorkloadId]) -> Vec<WorkloadId> {
        let Spec::Service(spec) = &service.spec else { return Vec::new() };
        let selected = candidates.iter().copied().filter(|id| spec.selects(&self[*id].pod_labels()));
        // A chart's hooks often wear the backend's labels, but end without ever serving.
        preferring(selected.collect(), |id| !self[id].template.runs_to_completion())
    }

    /// Whether somebody else than Kubernetes keeps the endpoints of `service`, which so may be anywhere.
    fn has_written_endpoints(&self, service: &Object) -> bool {
        let id = &service.id;
        let is_its_slice = |slice: &std::sync::Arc<Object>| {
            slice.id.namespace == id.namespace
                && slice.labels()["kubernetes.io/service-name"].str() == id.name
        };
        matches!(&service.spec, Spec::Service(spec) if spec.selector.is_empty())
            && (self.objects.contains_key(&ObjectId::of("Endpoints", &id.namespace, &id.name))
                || self.of_kind("discovery.k8s.io", "EndpointSlice").any(is_its_slice)
                || self.observed.as_ref().is_some_and(|observed| observed.serving.contains(id)))
    }

    /// The workloads that write the `caBundle` of a backend's webhooks.
    pub fn ca_injectors(&self, backend: BackendId) -> impl Iterator<Item = &Player> {
        self.webhooks_of(backend).filter_map(|webhook| self.ca_injectors.get(&webhook.configuration.id))
    }

    /// The first workload of a backend, if none of them asks for any pod.
    pub fn scaled_to_zero(&self, backend: BackendId) -> Option<WorkloadId> {
        self[backend].workloads.first().copied().filter(|id| self[*id].pods == 0)
    }

    /// The ingress controllers of which one has to pass the calls to a backend on.
    pub(crate) fn carriers_to(&self, id: BackendId) -> std::rc::Rc<[WorkloadId]> {
        if let Way::Route { controller, .. } = &self[id].way {
            self.carriers_of(controller)
        } else {
            [].into()
        }
    }

    /// Whether calls to a backend may fail although all of the input runs.
    pub(crate) fn is_unserved(&self, id: BackendId) -> bool {
        self[id].absence.is_some()
            || self[id].barrier.is_some()
            || self[id].distrust.is_some()
            || self.scaled_to_zero(id).is_some()
    }

    /// The backends that one of `workloads` answers for.
    pub fn backends_served_by<'a>(
        &'a self,
        workloads: &'a [WorkloadId],
    ) -> impl Iterator<Item = BackendId> + 'a {
        let served = workloads.iter().filter_map(|id| self.backends_by_workload.get(id)).flatten();
        served.copied().collect::<std::collections::BTreeSet<_>>().into_iter()
    }

    /// Whether `workload` neither answers for a backend nor provides something to the cluster, such as its network.
    pub(crate) fn serves_no_one(&self, workload: WorkloadId) -> bool {
        self[workload].provides.is_empty() && self.backends_served_by(&[workload]).next().is_none()
    }

    /// The workloads that answer for some backend.
    pub fn backend_workloads(&self) -> indexmap::IndexSet<WorkloadId> {
        self.backends().flat_map(|(_, backend)| backend.workloads.iter().copied()).collect()
    }
}

/// The `wanted` ones of `workloads`, or all if there are none.
fn preferring(mut workloads: Vec<WorkloadId>, wanted: impl Fn(WorkloadId) -> bool) -> Vec<WorkloadId> {
    if workloads.iter().any(|id| wanted(*id)) {
        workloads.retain(|id| wanted(*id));
    }
    workloads
}
