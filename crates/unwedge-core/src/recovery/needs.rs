//! The edges of the graph: what each fact needs, in the order in which it comes about.

use super::fact::Rule;
use super::{Actor, Fact, ObjectWrite, Phase, PodStep, ROOT_CA, Recovery, Write, pod};
use crate::admission::{Outcome, required_param};
use crate::cluster::{BackendId, Gate, Issuer, NodeState, PodState, Workload, WorkloadId};
use crate::model::Operation::{self, Create, Update};
use crate::model::{Controller, ObjectId, Origin, resources};
use crate::profile::{Capability, Routing, StartupWrite};
use crate::value::text;

const CONTROLLER_MANAGER: &str = "kube-controller-manager";

impl Recovery<'_> {
    pub(super) fn needs(&self, fact: Fact, phase: &Phase) -> (Rule, Vec<Fact>) {
        let all = |facts| (Rule::All, facts);
        let cluster = self.cluster;
        match fact {
            _ if self.is_given(fact, phase) => all(Vec::new()),
            Fact::Serves(backend) => self.to_serve(backend, phase),
            Fact::HasPod(backend) => (Rule::Any, reported(&cluster.backends[backend].workloads)),
            Fact::Published(backend) => {
                let operations = phase.install.as_ref().map(|_| Create).into_iter().chain([Update]);
                let before = [self.exists(cluster.backends[backend].service.clone()), Fact::Controllers];
                all(before
                    .into_iter()
                    .chain(operations.map(|it| self.admitted(Write::Endpoints(backend, it))))
                    .collect())
            }
            Fact::Certified(backend) => all(self.to_certify(backend, phase)),
            Fact::Pod(workload, PodState::Created) => self.to_create(workload, phase),
            Fact::Pod(workload, PodState::Bound) => all(self.to_bind(workload)),
            Fact::Pod(workload, PodState::Started) => all(self.to_start(workload, phase)),
            Fact::Pod(workload, _) => all(vec![
                Fact::Pod(workload, PodState::Started),
                self.admitted(Write::Pod(workload, PodStep::Status)),
            ]),
            Fact::Controllers => {
                let account = ObjectId::of("ServiceAccount", "kube-system", "");
                let token = Write::to_part(account, "token", Create, Actor::System(CONTROLLER_MANAGER));
                all(self
                    .to_lead(CONTROLLER_MANAGER)
                    .chain((cluster.version.0 >= 20).then(|| self.admitted(token)))
                    .collect())
            }
            Fact::Scheduler => all(self.to_lead("kube-scheduler").collect()),
            Fact::Node(state) => all(self.for_node(state)),
            Fact::Provided(capability) => {
                let providers = cluster.providers(capability);
                let state =
                    if capability == Capability::Dns { PodState::Reported } else { PodState::Started };
                // The parts of a pod network are chained, so every one of them has to run.
                let rule = if capability == Capability::Network || providers.is_empty() {
                    Rule::All
                } else {
                    Rule::Any
                };
                (rule, providers.iter().map(|workload| Fact::Pod(*workload, state)).collect())
            }
            Fact::Exists(object) => all(self.to_exist(&self.objects.value(object), phase)),
            Fact::Perhaps(workload, object) => {
                let (workload, id) = (&cluster.workloads[workload].object.id, self.objects.value(object));
                (
                    Rule::Any,
                    vec![
                        Fact::Exists(object),
                        self.doubt(text!("whether {workload:#} starts without {id:#}")),
                    ],
                )
            }
            Fact::Wave(number) => {
                let Some(wave) = phase.install.as_ref().and_then(|install| install.waves.get(number)) else {
                    return all(Vec::new());
                };
                all(wave
                    .refused
                    .iter()
                    .map(|id| self.exists(id.clone()))
                    .chain(reported(&wave.awaited))
                    .collect())
            }
            Fact::Admitted(write) => {
                let meetings = self.meetings_of(write);
                let gates = meetings.gates.iter().map(|(gate, _)| *gate);
                let gates =
                    gates.filter(|gate| self.fails_closed(*gate) && phase.is_registered(cluster, *gate));
                all(gates
                    .map(|gate| Fact::Passes(write, gate))
                    .chain(phase.hanging.then_some(Fact::InTime(write)))
                    .collect())
            }
            Fact::Passes(write, gate) => self.to_pass(write, gate),
            Fact::InTime(write) => self.to_be_in_time(write, phase),
            Fact::Doubt(_) => (Rule::Any, Vec::new()),
        }
    }

    fn to_serve(&self, id: BackendId, phase: &Phase) -> (Rule, Vec<Fact>) {
        let backend = &self.cluster.backends[id];
        let absence = backend.describe_absence(self.cluster.is_whole());
        if phase.terminating.as_ref() == Some(&backend.service.namespace)
            || (absence.is_some() && self.cluster.is_whole())
        {
            return (Rule::Any, Vec::new());
        }
        if let Some(absence) = absence {
            return (Rule::All, vec![self.doubt(text!("whether anything answers: {absence}"))]);
        }
        let by_cluster_ip = self
            .cluster
            .settings
            .platform
            .as_ref()
            .is_some_and(|platform| platform.routing == Routing::ClusterIp);
        let needs =
            [Fact::HasPod(id), Fact::Published(id), Fact::Certified(id), Fact::Provided(Capability::Tunnel)];
        (
            Rule::All,
            needs
                .into_iter()
                .chain(by_cluster_ip.then_some(Fact::Provided(Capability::ServiceRouting)))
                .collect(),
        )
    }

    fn to_pass(&self, write: usize, gate: Gate) -> (Rule, Vec<Fact>) {
        let meetings = self.meetings_of(write);
        let found = meetings.gates.binary_search_by_key(&order(gate), |(gate, _)| order(*gate));
        let backend = self.cluster.backend_of(gate);
        let doubt = |what| self.doubt(text!("{what}, which {} reads", self.cluster.gate_name(gate)));
        match (found.map(|at| &meetings.gates[at].1), gate) {
            (Ok(Outcome::Rejected(_)), _) => (Rule::Any, Vec::new()),
            (Ok(Outcome::Unknown { what, may_reject: true }), _) => (Rule::All, vec![doubt(what)]),
            (Ok(Outcome::Unknown { what, .. }), _) if let Some(backend) = backend => {
                (Rule::Any, vec![Fact::Serves(backend), doubt(what)])
            }
            (_, Gate::Policy(at)) => {
                let param = required_param(self.cluster, &self.cluster.policies[at], &meetings.request);
                (Rule::All, param.map(|id| self.exists(id)).into_iter().collect())
            }
            _ => {
                let scaled_down = backend.and_then(|backend| self.scaled_to_zero(backend));
                let doubt = scaled_down.map(|id| {
                    self.doubt(text!("whether {id:#}, which is at zero replicas, is scaled up again"))
                });
                (Rule::All, backend.map(Fact::Serves).into_iter().chain(doubt).collect())
            }
        }
    }

    /// The first workload of a backend that asks for no pod at all.
    pub(crate) fn scaled_to_zero(&self, backend: BackendId) -> Option<&ObjectId> {
        let mut workloads =
            self.cluster.backends[backend].workloads.iter().map(|id| &self.cluster.workloads[*id]);
        let first = workloads.clone().next()?;
        workloads.all(|workload| workload.template.replicas == 0).then_some(&first.object.id)
    }

    fn to_be_in_time(&self, write: usize, phase: &Phase) -> (Rule, Vec<Fact>) {
        let meetings = self.meetings_of(write);
        let calls = meetings.gates.iter().filter_map(|(gate, outcome)| {
            let call = self.call(*gate, matches!(outcome, Outcome::Called))?;
            let backend = self
                .cluster
                .backend_of(*gate)
                .filter(|_| !self.fails_closed(*gate) && phase.is_registered(self.cluster, *gate))?;
            Some((call, Fact::Serves(backend)))
        });
        let (calls, backends) = calls.unzip();
        (Rule::Within(self.writes.value(write).deadline(self.cluster), calls), backends)
    }

    /// A leader that cannot renew exits, so taking the lock is not enough.
    fn to_lead(&self, leader: &'static str) -> impl Iterator<Item = Fact> {
        let minor = self.cluster.version.0;
        let locks = [("Endpoints", minor < 20), ("Lease", minor >= 17)].into_iter().filter(|(_, used)| *used);
        locks.flat_map(move |(kind, _)| {
            [Create, Update].map(|operation| {
                self.admitted(Write::to(
                    ObjectId::of(kind, "kube-system", leader),
                    operation,
                    Actor::System(leader),
                ))
            })
        })
    }

    fn for_node(&self, state: NodeState) -> Vec<Fact> {
        let write = |kind, part, operation, by| {
            self.admitted(Write::to_part(ObjectId::of(kind, "", ""), part, operation, by))
        };
        match state {
            NodeState::Absent => Vec::new(),
            NodeState::Registered => {
                let mut needs = Vec::new();
                if self
                    .cluster
                    .settings
                    .platform
                    .as_ref()
                    .is_some_and(|platform| platform.nodes_request_certificates)
                {
                    let (request, signer) =
                        ("CertificateSigningRequest", || Actor::Controller("certificate-controller"));
                    needs.extend([write(request, "", Create, Actor::NewKubelet), Fact::Controllers]);
                    needs.push(write("SubjectAccessReview", "", Create, signer()));
                    needs.extend(["approval", "status"].map(|part| write(request, part, Update, signer())));
                }
                needs.push(write("Node", "", Create, Actor::Kubelet));
                needs
            }
            NodeState::Ready => {
                let storage =
                    (self.cluster.version.0 >= 17).then(|| write("CSINode", "", Create, Actor::Kubelet));
                let last =
                    [write("Node", "status", Update, Actor::Kubelet), Fact::Provided(Capability::Network)];
                [Fact::Node(NodeState::Registered)].into_iter().chain(storage).chain(last).collect()
            }
            NodeState::Schedulable => vec![
                Fact::Node(NodeState::Ready),
                Fact::Controllers,
                write("Node", "", Update, Actor::Controller("node-controller")),
                Fact::Provided(Capability::NodeSetup),
            ],
        }
    }

    fn to_create(&self, id: WorkloadId, phase: &Phase) -> (Rule, Vec<Fact>) {
        let workload = &self.cluster.workloads[id];
        let (object, template, is_new) =
            (&workload.object, &workload.template, phase.is_new(self.cluster, id));
        let step = |step| self.admitted(Write::Pod(id, step));
        let mut needs = match template.controller {
            Controller::Nobody if is_new => return (Rule::All, vec![self.exists(object.id.clone())]),
            Controller::Nobody => return (Rule::Any, Vec::new()),
            Controller::Static => {
                return (Rule::All, vec![Fact::Node(NodeState::Registered), step(PodStep::Create)]);
            }
            Controller::Foreign => {
                vec![self.doubt(text!("whether the controller of {:#} makes it again", object.id))]
            }
            _ => vec![Fact::Controllers],
        };
        let observed = self.cluster.settings.observed.as_ref();
        let is_unrevised = observed.is_some_and(|it| it.unrevised.contains(&object.id.to_string()));
        needs.extend((is_unrevised && !is_new).then(|| step(PodStep::Revision)));
        if is_new {
            needs.insert(0, self.exists(object.id.clone()));
            let has_revisions = matches!(
                template.controller,
                Controller::Deployment | Controller::StatefulSet | Controller::DaemonSet
            );
            needs.extend(has_revisions.then(|| step(PodStep::Revision)));
            needs.extend(
                object.body["spec"]["volumeClaimTemplates"].items().first().map(|_| step(PodStep::Claim)),
            );
            let class = ObjectId::of("PriorityClass", "", template.body["spec"]["priorityClassName"].str());
            needs.extend(self.cluster.applied.contains_key(&class).then(|| self.exists(class)));
        }
        if matches!(object.origin, Origin::File(_) | Origin::Cluster | Origin::Edit) {
            needs.push(self.exists(ObjectId::of(
                "ServiceAccount",
                &object.id.namespace,
                &template.service_account,
            )));
        }
        if is_new && !self.cluster.version.binds_tokens() && pod::automounts_token(self.cluster, workload) {
            let token = ObjectId::of("Secret", &object.id.namespace, "");
            needs.push(self.admitted(Write::to(token, Create, Actor::System(CONTROLLER_MANAGER))));
        }
        needs.push(step(PodStep::Create));
        needs.extend(template.ephemeral_claim().map(|_| step(PodStep::Scratch)));
        (Rule::All, needs)
    }

    fn to_bind(&self, id: WorkloadId) -> Vec<Fact> {
        let workload = &self.cluster.workloads[id];
        let created = Fact::Pod(id, PodState::Created);
        if !is_scheduled(workload) {
            return vec![created, Fact::Node(NodeState::Registered)];
        }
        // What readies a node must tolerate an unready one, or the cluster would never have been healthy.
        let readies_node =
            workload.provides.iter().any(|it| matches!(it, Capability::Network | Capability::NodeSetup));
        let node = if workload.template.tolerates_unready_node || readies_node {
            NodeState::Registered
        } else {
            NodeState::Schedulable
        };
        let provisioned = (!runs_on_fixed_nodes(workload)).then_some(Fact::Provided(Capability::Nodes));
        let needs = [created, Fact::Scheduler, Fact::Node(node)].into_iter().chain(provisioned);
        needs.chain([self.admitted(Write::Pod(id, PodStep::Bind))]).collect()
    }

    pub(super) fn needs_token(&self, workload: &Workload) -> bool {
        workload.template.projects_token
            || (self.cluster.version.binds_tokens() && pod::automounts_token(self.cluster, workload))
    }

    fn to_start(&self, id: WorkloadId, phase: &Phase) -> Vec<Fact> {
        let workload = &self.cluster.workloads[id];
        let namespace = &workload.object.id.namespace;
        let mut needs = vec![Fact::Pod(id, PodState::Bound)];
        needs.extend(self.needs_token(workload).then(|| self.admitted(Write::Pod(id, PodStep::Token))));
        if self.cluster.version.binds_tokens()
            && pod::automounts_token(self.cluster, workload)
            && self.cluster.applied.contains_key(&workload.object.id)
        {
            needs.push(self.exists(ObjectId::of("ConfigMap", namespace, ROOT_CA)));
        }
        needs.extend(workload.needs().into_iter().map(|object| self.exists(object)));
        needs.extend((!workload.template.host_network).then_some(Fact::Provided(Capability::Network)));
        for program in &workload.programs {
            needs.extend(program.needs_capabilities.iter().map(|capability| Fact::Provided(*capability)));
            needs.extend(
                program.needs_services.iter().flat_map(|service| reported(&self.cluster.behind(service))),
            );
            needs.extend(program.writes.iter().map(|write| self.admitted(self.startup_write(id, write))));
            needs.extend(
                (!program.pod_labels.is_null()).then(|| self.admitted(Write::Pod(id, PodStep::Relabel))),
            );
            needs.extend(
                program
                    .may_need
                    .iter()
                    .filter(|it| !phase.has_object(self.cluster, it))
                    .map(|it| Fact::Perhaps(id, self.objects.number(it.clone()))),
            );
        }
        needs
    }

    fn startup_write(&self, workload: WorkloadId, write: &StartupWrite) -> Write {
        let group = resources::split_api_version(&write.api_version).0;
        let cluster_scoped =
            resources::built_in(group, &write.kind).is_some_and(|resource| !resource.namespaced);
        let own = (!cluster_scoped).then(|| self.cluster.workloads[workload].object.id.namespace.clone());
        Write::Object(ObjectWrite {
            id: ObjectId {
                kind: write.kind.clone(),
                namespace: write.namespace.clone().or(own).unwrap_or_default(),
                name: write.name.clone().unwrap_or_default(),
                group: group.into(),
            },
            operation: write.operation,
            subresource: "",
            by: Actor::of_workload(self.cluster, workload),
            version: Some(write.api_version.clone()),
        })
    }

    /// The writes that creating an object takes. From 1.33 a Service's address is an object too.
    pub(crate) fn to_apply(&self, id: &ObjectId) -> impl Iterator<Item = Write> + use<> {
        let service =
            self.cluster.applied.get(id).filter(|_| id.is_core("Service") && self.cluster.version.0 >= 33);
        let has_address = service
            .map(|it| &it.body["spec"])
            .is_some_and(|spec| spec["clusterIP"].str() != "None" && spec["type"].str() != "ExternalName");
        let address = has_address
            .then(|| Write::to(ObjectId::of("IPAddress", "", ""), Create, Actor::System("apiserver")));
        [Write::to(id.clone(), Create, Actor::Person)].into_iter().chain(address)
    }

    fn to_exist(&self, id: &ObjectId, phase: &Phase) -> Vec<Fact> {
        let create = |by| self.admitted(Write::to(id.clone(), Create, by));
        if phase.corrupted.as_ref() == Some(id) {
            return vec![self.admitted(Write::to(id.clone(), Update, Actor::Person))];
        }
        let applied = || self.to_apply(id).map(|write| self.admitted(write));
        if let (None, Some(controller)) = (&phase.install, default_object_controller(id)) {
            return vec![Fact::Controllers, create(Actor::Controller(controller))];
        }
        let Some(install) = &phase.install else { return applied().collect() };
        let namespace = ObjectId::namespace(&id.namespace);
        let mut needs: Vec<Fact> =
            install.wave_of.contains_key(&namespace).then(|| self.exists(namespace)).into_iter().collect();
        let maker = self.cluster.objects.get(id).and_then(|object| match &object.origin {
            Origin::Program { workload, .. } => self.cluster.workload(workload),
            _ => None,
        });
        if let Some(wave) = install.wave_of.get(id) {
            needs.extend((*wave >= install.waves.len()).then(|| Fact::Wave(install.waves.len() - 1)));
            needs.extend(applied());
        } else if let Some(controller) = default_object_controller(id) {
            needs.extend([Fact::Controllers, create(Actor::Controller(controller))]);
        } else if let Some(maker) = maker {
            needs.extend([
                Fact::Pod(maker, PodState::Started),
                create(Actor::of_workload(self.cluster, maker)),
            ]);
        } else if let Some(issuer) =
            self.cluster.issuer_of(id).filter(|issuer| id.is_core("Secret") && !self.is_needed_by(issuer, id))
        {
            needs.extend(self.to_issue(id, &issuer, Create));
        } else {
            needs.push(self.doubt(text!("who makes {id:#}, which nothing in the input does")));
        }
        needs
    }

    /// A program can fill a Secret that it needs in order to start, but cannot create it.
    fn is_needed_by(&self, issuer: &Issuer, secret: &ObjectId) -> bool {
        matches!(issuer, Issuer::Workload(workload) if self.cluster.workloads[*workload].needs().contains(secret))
    }

    fn to_certify(&self, backend: BackendId, phase: &Phase) -> Vec<Fact> {
        let issued = match (self.cluster.serving_certificate(backend), &phase.install) {
            (Some((secret, issuer)), Some(install)) if !install.wave_of.contains_key(&secret) => {
                self.to_issue(&secret, &issuer, Create)
            }
            (Some((secret, issuer)), _) => self.to_issue(&secret, &issuer, Update),
            (None, Some(_)) => Vec::new(),
            (None, None) => {
                vec![self.doubt(text!(
                    "who issues the certificate of {:#}, which the input does not show",
                    self.cluster.backends[backend].service
                ))]
            }
        };
        let injectors = phase.install.iter().flat_map(|_| self.cluster.injectors(backend));
        issued.into_iter().chain(injectors.map(|workload| Fact::Pod(workload, PodState::Started))).collect()
    }

    fn to_issue(&self, secret: &ObjectId, issuer: &Issuer, operation: Operation) -> Vec<Fact> {
        let (workload, usual) = match issuer {
            Issuer::Workload(workload) => (Some(*workload), ("", "")),
            Issuer::CertManager(_, workload) => (*workload, ("cert-manager", "cert-manager")),
            Issuer::ServiceCa(workload) => (*workload, ("openshift-service-ca", "service-ca")),
        };
        let actor = workload.map_or(Actor::Account(usual.0.into(), usual.1.into()), |it| {
            Actor::of_workload(self.cluster, it)
        });
        let write = |id: &ObjectId, part, operation| {
            self.admitted(Write::to_part(id.clone(), part, operation, actor.clone()))
        };
        let mut needs: Vec<Fact> =
            workload.map(|workload| Fact::Pod(workload, PodState::Started)).into_iter().collect();
        if let Issuer::CertManager(certificate, _) = issuer {
            let request =
                ObjectId { kind: "CertificateRequest".into(), name: "".into(), ..certificate.clone() };
            let next_key = ObjectId::of("Secret", &secret.namespace, "");
            needs.extend([
                self.exists(certificate.clone()),
                write(certificate, "status", Update),
                write(&next_key, "", Create),
            ]);
            needs.extend([write(&request, "", Create), write(&request, "status", Update)]);
        }
        needs.push(write(secret, "", operation));
        needs
    }
}

/// The order of gates in `Meetings`.
fn order(gate: Gate) -> (bool, Gate) {
    (!matches!(gate, Gate::Conversion(_)), gate)
}

fn reported(workloads: &[WorkloadId]) -> Vec<Fact> {
    workloads.iter().map(|workload| Fact::Pod(*workload, PodState::Reported)).collect()
}

pub(super) fn is_scheduled(workload: &Workload) -> bool {
    let pinned = !workload.template.body["spec"]["nodeName"].is_null()
        && !(workload.object.id.kind == "Pod" && workload.object.is_from_server());
    !pinned && workload.template.controller != Controller::Static
}

/// Whether a workload fits on the nodes that are there without a provisioner, as the provisioner itself must.
fn runs_on_fixed_nodes(workload: &Workload) -> bool {
    let spec = &workload.template.body["spec"];
    let terms = spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"].items();
    let mut expressions = terms.iter().flat_map(|term| term["matchExpressions"].items());
    workload.template.controller == Controller::DaemonSet
        || !workload
            .provides
            .iter()
            .all(|it| matches!(it, Capability::Certificates | Capability::CaInjection))
        || spec["tolerations"]
            .items()
            .iter()
            .any(|toleration| toleration["key"].str() == "CriticalAddonsOnly")
        || expressions
            .any(|it| it["key"].str().starts_with("karpenter.sh/") && it["operator"].str() == "DoesNotExist")
}

/// The controller that gives every namespace this object.
pub(crate) fn default_object_controller(id: &ObjectId) -> Option<&'static str> {
    match (id.kind.as_str(), id.name.as_str()) {
        ("ServiceAccount", "default") => Some("service-account-controller"),
        ("ConfigMap", ROOT_CA) => Some("root-ca-cert-publisher"),
        _ => None,
    }
}
