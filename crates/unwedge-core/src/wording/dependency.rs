//! Dependencies and barriers in words.

use super::{all_of, some_of};
use crate::cluster::{
    BackendId, Cluster, Defect, DependencyId, Given, Need, Outsider, PeerObstacle, Refusal,
};

impl Cluster {
    /// What a dependency is on in a few words, and as the rest of a sentence about its pod; none if the next step says it.
    pub(crate) fn describe_dependency(&self, id: DependencyId) -> Option<(String, String)> {
        let (subject, text) = self.describe_need(id)?;
        let text = match (self[id].given, &self[id].need) {
            (Given::Always, _) | (_, Need::Proxy(_) | Need::UnknownName { .. } | Need::Ending { .. }) => text,
            (Given::MutatedBy(gate), _) => format!("{text}, as {} changes it", self.gate_name(gate)),
            (Given::MissedBy(gate), _) => {
                format!("{text}, if it is made before {} can change it", self.gate_name(gate))
            }
        };
        Some((subject, text))
    }

    fn describe_need(&self, id: DependencyId) -> Option<(String, String)> {
        let needs = |what: String| (what.clone(), format!("needs {what}"));
        let is_injected = self[id].given != Given::Always;
        Some(match &self[id].need {
            Need::Permission(refusal) => self.describe_refusal(id.workload, refusal),
            Need::NoNode { untolerated } if untolerated.is_empty() => {
                ("a node".into(), "selects no kind of node that there is".into())
            }
            Need::NoNode { untolerated } => {
                ("a node".into(), format!("fits no node, as it does not tolerate {}", some_of(untolerated)))
            }
            Need::Room(obstacle) => ("a node".into(), format!("gets no node, because {}", obstacle.describe())),
            Need::Neighbour(_) => ("a neighbour".into(), "is scheduled only beside another pod".into()),
            Need::Scheduler(_) => needs("the scheduler that it names".into()),
            Need::Mending(defect) => ("a container".into(), format!("does not start, because {}", describe_defect(defect))),
            Need::Peers(peers) => ("its peers".into(), match &peers.obstacle {
                PeerObstacle::OrderedReady => "is not ready without its peers, and with OrderedReady gets no second pod before the first is".into(),
                PeerObstacle::Unlisted(service) => {
                    format!("is not ready without its peers, and {service:#} gives a name only to those that are")
                }
                PeerObstacle::OtherService(service) => {
                    format!("is not ready without its peers, and {service:#} gives them no names, as it is not its serviceName")
                }
                PeerObstacle::TooFew => "waits for a peer beyond its number of replicas".into(),
            }),
            Need::Volume(volume) => needs(match (&volume.claim, &volume.source) {
                (_, Some(source)) => format!("a volume from {source:#}"),
                (Some(_), None) => return None,
                (None, None) => "a CSI volume".into(),
            }),
            Need::Image { host, .. } => {
                (format!("an image from {host}"), format!("pulls its image from {host}"))
            }
            Need::Lookup(name) => (format!("a lookup of {name}"), format!("has to look up {name}")),
            Need::UnknownName { host } => {
                let who = if is_injected { "gets a sidecar that asks" } else { "asks" };
                (
                    format!("a lookup of {host}"),
                    format!("{who} its node's resolver for {host}, which only cluster DNS knows"),
                )
            }
            Need::ApiServer => {
                ("the API server's Service".into(), "dials the API server at its Service address".into())
            }
            Need::Mutation(gate) => ("a mutation".into(), format!("is refused unless {} changes it", self.gate_name(*gate))),
            Need::Ending { container, .. } => {
                (format!("the end of {container}"), format!("never completes, because its injected container {container} keeps running"))
            }
            Need::Proxy(_) if is_injected => needs("its injected sidecar".into()),
            Need::Proxy(_) => needs("its node's mesh proxy".into()),
            Need::UnseenService(service) => (
                format!("{service:#}"),
                format!("waits for {service:#}, whose pods are not in {}", self.place()),
            ),
            Need::Node(_)
            | Need::PullSecret(_)
            | Need::PerhapsPullSecret(_)
            | Need::Outsider(_)
            | Need::Service(_)
            | Need::Object(_)
            | Need::Person(_)
            | Need::Workload { .. } => return None,
        })
    }

    /// What to write beside the field that calls for a dependency.
    pub(crate) fn label_of_dependency(&self, id: DependencyId) -> &'static str {
        match &self[id].need {
            Need::Permission(Refusal::Claim { .. }) => "this claim is refused",
            Need::Permission(Refusal::Object { .. }) => "this needs an object that is refused",
            Need::Permission(_) => "this pod is refused",
            Need::Node(_) | Need::NoNode { .. } | Need::Room(_) => "this pod gets no node",
            Need::Neighbour(_) | Need::Scheduler(_) | Need::Outsider(_) => "this pod waits for that",
            Need::Mending(_) => "a kubelet refuses this",
            Need::Peers(_) => "this keeps its pods from one another",
            Need::PerhapsPullSecret(_) => "its images are pulled with this",
            Need::Volume(_) => "this has to be mounted",
            Need::Image { .. } => "this is pulled from a registry in the cluster",
            Need::PullSecret(_) => "an operator makes this",
            Need::Lookup(_) => "this pod resolves names through cluster DNS",
            Need::UnknownName { .. } => "this pod does not use cluster DNS",
            Need::ApiServer => "no other address of the API server is given",
            Need::Service(_) | Need::UnseenService(_) | Need::Object(_) | Need::Workload { .. } => {
                "this waits"
            }
            Need::Person(_) => "this needs a person after each start",
            Need::Proxy(_) => "this pod is in the mesh",
            Need::Mutation(_) => "as it is written, this pod is refused",
            Need::Ending { .. } => "this pod gets a sidecar",
        }
    }

    /// Follows "recovery depends on".
    pub(super) fn describe_outsider(&self, id: DependencyId) -> String {
        let workload = &self[id.workload].object.id;
        let Need::Outsider(outsider) = &self[id].need else { return String::new() };
        match outsider {
            Outsider::Scheduler(name) => format!("what runs the scheduler {name}, which {workload:#} names"),
            Outsider::SchedulingGate(name) => {
                format!("what takes the scheduling gate {name} off the pods of {workload:#}")
            }
            Outsider::ReadinessGate(name) => format!("what sets the readiness gate {name} of {workload:#}"),
            Outsider::Device(name) => format!("what offers the device {name} to {workload:#}"),
            Outsider::Signer(name) => format!("what acts as the signer {name} for {workload:#}"),
            Outsider::Neighbour => {
                format!(
                    "the pod that the affinity of {workload:#} asks for, which is not in {}",
                    self.place()
                )
            }
            Outsider::Resumption => format!("who resumes {workload:#}, which is paused"),
            Outsider::JobManager => format!("what runs {workload:#}, which the Job controller leaves alone"),
        }
    }

    /// Says what drops the calls to a backend.
    pub(crate) fn describe_barrier(&self, id: BackendId) -> String {
        let Some(barrier) = &self[id].barrier else { return String::new() };
        let by = barrier
            .policy
            .as_ref()
            .map_or("the platform's firewall".into(), |policy| format!("{:#}", policy.object));
        format!(
            "{by} keeps the API server from port {} of {}",
            barrier.port,
            some_of(self[id].workloads.iter().map(|it| &self[*it].object.id))
        )
    }

    /// What a person can do so that the calls to a backend arrive.
    pub(crate) fn instruction_for_barrier(&self, id: BackendId) -> String {
        let Some(barrier) = &self[id].barrier else { return String::new() };
        let open = self.settings.platform.iter().flat_map(|platform| &platform.webhook_ports);
        match &barrier.policy {
            Some(policy) => format!("allow ingress to port {} in {:#}", barrier.port, policy.object),
            None => format!(
                "open port {} in the firewall, or have the pod listen on one of {}",
                barrier.port,
                some_of(open)
            ),
        }
    }

    /// What a person can do so that a pod does without a dependency, or gets it.
    pub(crate) fn instruction_for_dependency(&self, id: DependencyId) -> String {
        let workload = format!("{:#}", self[id.workload].object.id);
        match &self[id].need {
            Need::Permission(_) | Need::NoNode { .. } | Need::Image { .. }
                if let Given::MutatedBy(gate) = self[id].given =>
            {
                format!("have {} leave {workload} alone", self.gate_name(gate))
            }
            Need::Permission(refusal) => self.instruction_for_refusal(id.workload, refusal),
            Need::Node(_) | Need::NoNode { .. } => format!(
                "let {workload} run on nodes that are there without it, by its tolerations and its selector"
            ),
            Need::Room(obstacle) => obstacle.instruction(),
            Need::Neighbour(_) => format!("make the pod affinity of {workload} a preferred one"),
            Need::Scheduler(_) => format!("leave {workload} to the default scheduler"),
            Need::Mending(Defect::RemovedVolume { .. }) => {
                format!("give {workload} that volume through a CSI driver")
            }
            Need::Mending(Defect::MissingKey { object, key }) => {
                format!("add {key} to {object:#}, or ask for it as optional")
            }
            Need::Mending(Defect::UndeclaredPort(name)) => {
                format!("declare the port {name} in that container of {workload}")
            }
            Need::Mending(Defect::PersistentDriver(name)) => format!(
                "give {workload} a claim, or add Ephemeral to the volumeLifecycleModes of CSIDriver {name}"
            ),
            Need::Mending(Defect::RootUser) => {
                format!("give {workload} another runAsUser, or drop runAsNonRoot")
            }
            Need::Peers(peers) => match &peers.obstacle {
                PeerObstacle::OtherService(service) => {
                    format!("make {service:#} the serviceName of {workload}")
                }
                PeerObstacle::TooFew => format!("give {workload} more replicas, or wait for fewer"),
                PeerObstacle::OrderedReady => format!("set podManagementPolicy: Parallel on {workload}"),
                PeerObstacle::Unlisted(service) => {
                    format!("set publishNotReadyAddresses: true on {service:#}")
                }
            },
            Need::PerhapsPullSecret(secret) => format!("let {secret:#} be created while {workload} is down"),
            Need::Volume(_) => format!(
                "give {workload} a volume that needs nothing in this chain, such as a local PersistentVolume"
            ),
            Need::Image { .. } => format!("pull the image of {workload} from a registry outside the cluster"),
            Need::PullSecret(secret) => {
                format!("create {secret:#} with the cluster, and not through the operator")
            }
            Need::Lookup(_) => format!("set dnsPolicy: Default on {workload}"),
            Need::UnknownName { .. } => {
                format!("set dnsPolicy: {} on {workload}", self[id.workload].template.cluster_dns_policy())
            }
            Need::ApiServer => {
                let own = &self[id.workload];
                let values =
                    own.programs.iter().flat_map(|program| &program.machinery.api_server_helm_values);
                let place = match all_of(values) {
                    values if values.is_empty() || !self.is_from_chart(&own.object.id) => {
                        "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT".to_owned()
                    }
                    values => format!("the chart's values {values}"),
                };
                format!("give {workload} the API server's own address, in {place}")
            }
            Need::Person(_) => format!("have {workload} come up by itself"),
            Need::Service(_)
            | Need::UnseenService(_)
            | Need::Object(_)
            | Need::Workload { .. }
            | Need::Outsider(_) => {
                format!("let {workload} start without this wait")
            }
            Need::Proxy(_) => format!("take {workload} out of the mesh"),
            Need::Mutation(gate) => format!("write into {workload} what {} gives it", self.gate_name(*gate)),
            Need::Ending { container, .. } => {
                format!(
                    "have {container} injected as a native sidecar or not at all, or have {workload} stop it"
                )
            }
        }
    }

    /// Of the dependencies on a way, the one that is most likely a slip, and the least trouble to do without.
    pub(crate) fn weakest(&self, dependencies: impl Iterator<Item = DependencyId>) -> Option<DependencyId> {
        dependencies.min_by_key(|id| match self[*id].need {
            Need::Permission(_) | Need::NoNode { .. } | Need::UnknownName { .. } => 0,
            Need::Room(_) | Need::Mending(_) | Need::Peers(_) | Need::Mutation(_) | Need::Ending { .. } => 0,
            Need::Proxy(_) | Need::Lookup(_) | Need::Scheduler(_) | Need::Neighbour(_) => 1,
            Need::Image { .. } | Need::PullSecret(_) | Need::PerhapsPullSecret(_) | Need::Volume(_) => 2,
            Need::Node(_) | Need::Outsider(_) => 3,
            Need::ApiServer => 4,
            Need::Service(_)
            | Need::UnseenService(_)
            | Need::Object(_)
            | Need::Person(_)
            | Need::Workload { .. } => 5,
        })
    }
}

fn describe_defect(defect: &Defect) -> String {
    match defect {
        Defect::RemovedVolume { source, since } => {
            format!("from Kubernetes 1.{since} no kubelet mounts a {source} volume")
        }
        Defect::MissingKey { object, key } => format!("{object:#} has no key {key}"),
        Defect::UndeclaredPort(name) => format!("its probe names the port {name}, which it does not declare"),
        Defect::PersistentDriver(name) => format!("CSIDriver {name} allows no inline volume"),
        Defect::RootUser => "it has both runAsNonRoot and runAsUser: 0".into(),
    }
}
