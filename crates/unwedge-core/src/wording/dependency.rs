//! Dependencies and barriers in words.

use super::{all_of, some_of};
use crate::cluster::{BackendId, Cluster, DependencyId, Need, Refusal};

impl Cluster {
    /// What a dependency is on in a few words, and as the rest of a sentence about its pod; none if the next step says it.
    pub(crate) fn describe_dependency(&self, id: DependencyId) -> Option<(String, String)> {
        let needs = |what: String| (what.clone(), format!("needs {what}"));
        Some(match &self[id].need {
            Need::Permission(refusal) => self.describe_refusal(id.workload, refusal),
            Need::NoNode { untolerated } if untolerated.is_empty() => {
                ("a node".into(), "selects no kind of node that there is".into())
            }
            Need::NoNode { untolerated } => {
                ("a node".into(), format!("fits no node, as it does not tolerate {}", some_of(untolerated)))
            }
            Need::Volume(volume) => needs(match (&volume.claim, &volume.source) {
                (_, Some(source)) => format!("a volume from {source:#}"),
                (Some(_), None) => return None,
                (None, None) => "a CSI volume".into(),
            }),
            Need::Image { host, .. } => {
                (format!("an image from {host}"), format!("pulls its image from {host}"))
            }
            Need::Lookup(name) => (format!("a lookup of {name}"), format!("has to look up {name}")),
            Need::UnknownName { host, injector } => {
                let who = if injector.is_some() { "gets a sidecar that asks" } else { "asks" };
                (
                    format!("a lookup of {host}"),
                    format!("{who} its node's resolver for {host}, which only cluster DNS knows"),
                )
            }
            Need::ApiServer => {
                ("the API server's Service".into(), "dials the API server at its Service address".into())
            }
            Need::Proxy(proxy) if proxy.injector.is_some() => needs("its injected sidecar".into()),
            Need::Proxy(_) => needs("its node's mesh proxy".into()),
            Need::UnseenService(service) => (
                format!("{service:#}"),
                format!("waits for {service:#}, whose pods are not in {}", self.place()),
            ),
            Need::Node(_)
            | Need::PullSecret(_)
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
            Need::Node(_) | Need::NoNode { .. } => "this pod gets no node",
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
            Need::Permission(refusal) => self.instruction_for_refusal(id.workload, refusal),
            Need::Node(_) | Need::NoNode { .. } => format!(
                "let {workload} run on nodes that are there without it, by its tolerations and its selector"
            ),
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
            Need::Service(_) | Need::UnseenService(_) | Need::Object(_) | Need::Workload { .. } => {
                format!("let {workload} start without this wait")
            }
            Need::Proxy(_) => format!("take {workload} out of the mesh"),
        }
    }

    /// Of the dependencies on a way, the one that is most likely a slip, and the least trouble to do without.
    pub(crate) fn weakest(&self, dependencies: impl Iterator<Item = DependencyId>) -> Option<DependencyId> {
        dependencies.min_by_key(|id| match self[*id].need {
            Need::Permission(_) | Need::NoNode { .. } | Need::UnknownName { .. } => 0,
            Need::Proxy(_) | Need::Lookup(_) => 1,
            Need::Image { .. } | Need::PullSecret(_) | Need::Volume(_) => 2,
            Need::Node(_) => 3,
            Need::ApiServer => 4,
            Need::Service(_)
            | Need::UnseenService(_)
            | Need::Object(_)
            | Need::Person(_)
            | Need::Workload { .. } => 5,
        })
    }
}
