//! What to call gates, actors, scenarios and doubts in a sentence.

use std::fmt;

use crate::cluster::{
    Absence, BackendId, Caveat, CaveatKind, Cluster, Finalizer, FinalizerId, Gate, GateName, WorkloadId,
};
use crate::graph::Cause;
use crate::model::resources::ADMISSION_GROUP;
use crate::needs::Doubt;
use crate::scenario::Scenario;
use crate::state::Departure;
use crate::write::Actor;

impl fmt::Display for GateName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ApiService(object) => write!(formatter, "APIService {}", object.name),
            Self::Conversion(crd) => write!(formatter, "the conversion webhook of {}", crd.name),
            Self::Webhook(_, name) => write!(formatter, "webhook {name}"),
            Self::Policy(_, name) => write!(formatter, "policy {name}"),
            // An injector's rule, or what a dry run showed.
            Self::Rule(configuration, name) if configuration.group == ADMISSION_GROUP => {
                write!(formatter, "webhook {name}")
            }
            Self::Rule(policy, name) if name.is_empty() => write!(formatter, "{policy:#}"),
            Self::Rule(policy, name) => write!(formatter, "rule {name} of {policy:#}"),
        }
    }
}

impl Cluster {
    /// What was read, in a sentence.
    pub(crate) fn place(&self) -> &'static str {
        if self.observed.is_some() { "the cluster" } else { "the input" }
    }

    /// Names a gate in a sentence.
    pub fn gate_name(&self, gate: Gate) -> String {
        self.name_of(gate).to_string()
    }

    /// The gate by which people know a backend: an admission webhook, if one calls it.
    pub fn gate_of(&self, backend: BackendId) -> Option<Gate> {
        self[backend].gates.first().copied()
    }

    /// Says why a finalizer stays on an object of a deleted namespace.
    pub(crate) fn describe_finalizer(&self, id: FinalizerId) -> String {
        let Finalizer { name, controllers, object, .. } = &self[id];
        let runs_there = controllers.iter().all(|it| Some(&self[*it].object.id.namespace) == object.home());
        let first = if runs_there { "pods go first" } else { "its RoleBinding there may go first" };
        let controllers = super::some_of(controllers.iter().map(|it| &self[*it].object.id));
        format!("only {controllers} may take the finalizer {name} off {}, and {first}", self.holder_of(id))
    }

    /// What has a finalizer.
    pub(super) fn holder_of(&self, id: FinalizerId) -> String {
        let Finalizer { object, site, .. } = &self[id];
        format!("{}{:#}", if *object == site.object { "" } else { "a pod of " }, site.object)
    }

    /// Says which link is missing between a backend's callers and a pod, if one is.
    pub fn describe_absence(&self, backend: BackendId) -> Option<String> {
        let (service, place) =
            (&self[backend].service, if self.is_whole() { "the cluster" } else { "the input" });
        Some(match self[backend].absence? {
            Absence::Service => format!("{service:#} is not in {place}"),
            Absence::Port(port) => format!("port {port} of {service:#} leads to no container"),
            Absence::ClusterIp => format!("{service:#} is headless, and this API server dials a cluster IP"),
            Absence::Workload => format!("{service:#} selects no workload in {place}"),
        })
    }
}

impl Actor {
    /// Names the actor in a sentence.
    pub fn name(&self) -> String {
        match self {
            Self::Person => "whoever applies it".into(),
            Self::Controller(name) | Self::System(name) => (*name).into(),
            Self::Kubelet | Self::NewKubelet => "the kubelet".into(),
            Self::Account(namespace, name) => format!("ServiceAccount {namespace}/{name}"),
            Self::Stranger => "its controller".into(),
        }
    }
}

impl Scenario {
    /// Opens a sentence about it.
    pub fn occasion(self) -> &'static str {
        match self {
            Self::Now => "right now",
            Self::ColdStart => "after a cold start",
            Self::PodLoss => "once its pods are lost",
            Self::LostObject => "once an object is lost",
            Self::Install => "on a first install",
            Self::Reinstall => "on a reinstall",
            Self::Uninstall => "on uninstall",
            Self::Slow => "after a cold start in which calls hang",
            Self::CertExpiry => "once the certificate has expired",
            Self::Drain => "when a node is drained",
            Self::Upgrade => "on this upgrade",
        }
    }
}

/// What an uncertain cause depends on.
pub fn doubts(cluster: &Cluster, cause: &Cause) -> Vec<String> {
    let place = cluster.place();
    let name = |workload: WorkloadId| &cluster[workload].object.id;
    let describe = |doubt: &Doubt| match doubt {
        Doubt::Backend(id) => {
            format!("whether anything answers: {}", cluster.describe_absence(*id).unwrap_or_default())
        }
        Doubt::Value(what, gate) => format!("{what}, which {} reads", cluster.gate_name(*gate)),
        Doubt::ScaledUp(id) => {
            format!("whether {:#}, which is at zero replicas, is scaled up again", name(*id))
        }
        Doubt::ForeignController(id) => format!("whether the controller of {:#} makes it again", name(*id)),
        Doubt::StartsWithout(id, object) => format!("whether {:#} starts without {object:#}", name(*id)),
        Doubt::Bootstrap(object) => format!("whether a bootstrap stores {object:#} first"),
        Doubt::Maker(object) if cluster.is_depended_on(object) => {
            format!("whether {object:#} exists, which a `dependsOn` names and {place} lacks")
        }
        Doubt::Maker(object) => format!("who makes {object:#}, which nothing in {place} does"),
        Doubt::ServiceRouting => "whether the platform's own kube-proxy still runs".into(),
        Doubt::NodeResolver(host) => {
            format!("whether the nodes' own resolver knows {host}, as by default only cluster DNS does")
        }
        Doubt::CloudController => {
            format!("what lifts the nodes' taint `uninitialized`, as {place} has no cloud controller")
        }
        Doubt::Shortage(proviso) => proviso.question().into(),
        Doubt::StaticVolume(id) => {
            format!(
                "who makes the PersistentVolume for a claim of {:#}, which nothing in {place} does",
                name(*id)
            )
        }
        Doubt::Pruning(object) => {
            format!("whether the sync goes on while {object:#}, which it prunes, cannot go")
        }
        Doubt::Reloads(id) => cluster.describe_reload(*id),
        Doubt::Outsider(id) => cluster.describe_outsider(*id),
        Doubt::Replaced(object) => {
            let field = cluster.immutable_change(object).unwrap_or_default();
            format!("whether the installer deletes {object:#} first, as its {field} cannot be changed")
        }
        Doubt::OwnCheck(object) => {
            format!("whether a check or an expression of your own waits for {object:#}")
        }
        Doubt::Binding(claim) => format!("whether {claim:#} is bound before a pod of {place} asks for it"),
        Doubt::OtherUpgrade(object, Departure::Rendering) => {
            format!("what the chart of {object:#} renders under `.Release.IsUpgrade`")
        }
        Doubt::OtherUpgrade(object, Departure::Reinstall) => {
            format!("how {object:#} fares once Flux has uninstalled it for its new name, namespace or chart")
        }
        Doubt::OtherUpgrade(object, Departure::LeftoverFields) => {
            format!(
                "how {object:#} fares with the dropped fields that the switch to `ServerSideApply` leaves in it"
            )
        }
        Doubt::Confirmation(object) => {
            format!("a person: the sync waits until somebody confirms the pruning of {object:#}")
        }
        Doubt::Caveat(release, at) => {
            let Caveat { kind, field, site } = &cluster.settings.releases[*release].caveats[*at];
            match kind {
                CaveatKind::Halts => format!("a person: with `{field}`, {:#} is not applied", site.object),
                _ => format!("`{field}` of {:#}, which is not followed", site.object),
            }
        }
        Doubt::Person(id, task) => format!("a person: {:#} gives no answer until somebody {task}", name(*id)),
        Doubt::Guess(guess) => super::guess::question(cluster, guess),
        Doubt::Issuer(id) => {
            format!("who issues the certificate of {:#}, which {place} does not show", cluster[*id].service)
        }
    };
    match cause.doubts.as_slice() {
        [] if !cause.is_certain => vec![format!("what {place} does not show")],
        doubts => doubts.iter().map(describe).collect(),
    }
}
