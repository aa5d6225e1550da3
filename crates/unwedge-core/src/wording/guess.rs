//! A guess in words: what is in question, the clue behind it, and what settles it.

use super::some_of;
use crate::cluster::{Cluster, Guess, Need, WorkloadId};
use crate::graph::Cause;
use crate::model::ObjectId;

fn name(cluster: &Cluster, id: WorkloadId) -> &ObjectId {
    &cluster[id].object.id
}

/// Follows "recovery depends on".
pub(super) fn question(cluster: &Cluster, guess: &Guess) -> String {
    let name = |id: &WorkloadId| name(cluster, *id);
    match guess {
        Guess::UnseenService { service, .. } => {
            format!("whether {service:#} is served by pods in its namespace")
        }
        Guess::HiddenHost { workload, service, .. } => {
            format!("whether {:#} waits for {service:#}", name(workload))
        }
        Guess::DriverPart { workload, driver } => {
            format!("whether {:#} is part of the storage driver {driver}", name(workload))
        }
        Guess::CloudController(id) => format!("whether {:#} is the cloud controller", name(id)),
        Guess::TaintRemover { workload: Some(id), key } => {
            format!("whether {:#} lifts the taint {key}", name(id))
        }
        Guess::TaintRemover { workload: None, key } => format!("what lifts the taint {key}"),
        Guess::InClusterClient(id) => {
            format!("whether {:#} dials the API server at its Service address", name(id))
        }
        Guess::NewNode(id) => format!("whether {:#} needs a node from the autoscaler", name(id)),
        Guess::CertificateJob { job, object } => format!("whether {:#} writes {object:#}", name(job)),
        Guess::Controller { workload, object } => {
            format!("whether {object:#} is healthy only once {:#} runs", name(workload))
        }
        Guess::Reference { object, target } => {
            format!("whether {object:#} is ready only once {target:#} exists")
        }
        Guess::NamespaceMaker { workload, namespace } => {
            format!("whether Namespace {namespace} is there before {:#} runs", name(workload))
        }
        Guess::Finalizer(id) => {
            format!("who takes the finalizer {} off {}", cluster[*id].name, cluster.holder_of(*id))
        }
        Guess::Unread(kind) => format!("whether a {kind} that would help is in what was not read"),
        Guess::ApiServerOnNodes => "whether the API server calls from a node of the cluster".into(),
        Guess::NoRuntimeClass(name) => format!("whether RuntimeClass {name} exists"),
        Guess::PolicyEnforced => "whether NetworkPolicies are enforced".into(),
    }
}

/// What suggests it.
pub(crate) fn clue(cluster: &Cluster, guess: &Guess) -> String {
    let name = |id: &WorkloadId| name(cluster, *id);
    match guess {
        Guess::UnseenService { workload, service } => {
            format!(
                "{:#} waits for {service:#}, and nothing in {} is behind that",
                name(workload),
                cluster.place()
            )
        }
        Guess::HiddenHost { port: None, .. } => "it waits for an address that is not shown".into(),
        Guess::HiddenHost { service, port: Some(port), .. } => {
            format!("it waits for port {port} of a host that is not shown, and {service:#} has that port")
        }
        Guess::DriverPart { driver, .. } => {
            format!("it has a word of {driver} in its name, its image or its settings")
        }
        Guess::CloudController(_) => {
            "it has --cloud-provider, and tolerates the taint that a cloud controller lifts".into()
        }
        Guess::TaintRemover { .. } => "the taint's key reads so".into(),
        Guess::InClusterClient(_) => {
            "it is given no other address, and no profile says how it finds one".into()
        }
        Guess::NewNode(_) => {
            "it fits the autoscaler's nodes, and nothing describes those that the autoscaler runs on".into()
        }
        Guess::CertificateJob { object, .. } => format!("its command names {}", object.name),
        Guess::Controller { object, .. } => {
            format!("its role lets it write the status of each {}", object.kind)
        }
        Guess::Reference { target, .. } => format!("its spec names {}", target.name),
        Guess::NamespaceMaker { namespace, .. } => {
            format!(
                "its role lets it create Namespaces, and nothing in {} declares {namespace}",
                cluster.place()
            )
        }
        Guess::Finalizer(id) => {
            format!("the roles of {} allow it", some_of(cluster[*id].controllers.iter().map(name)))
        }
        Guess::Unread(kind) => {
            format!("what was read has no such {kind}, but part of the input was not read")
        }
        Guess::ApiServerOnNodes => {
            "no platform is named, and under this network plugin no rule matches a node".into()
        }
        Guess::NoRuntimeClass(_) => {
            "a pod names it and the input lacks it, but platforms and node installers make some".into()
        }
        Guess::PolicyEnforced => "the platform enforces them only if that is switched on".into(),
    }
}

/// What the user can write to settle it.
pub(crate) fn how_to_settle(cluster: &Cluster, cause: &Cause, guess: &Guess) -> String {
    let entry = |workload: WorkloadId, stance: &str, target: &ObjectId| {
        format!("`dependencies: [{{workload: {}, {stance}: {target}}}]`", name(cluster, workload))
    };
    let either_way = |workload: WorkloadId, target: &ObjectId| {
        format!(
            "in unwedge.yaml, confirm it with {}, or deny it with `doesNotNeed`",
            entry(workload, "needs", target)
        )
    };
    let by_profile = |id: WorkloadId, fact: &str| {
        format!("describe {:#} in a profile, with `{fact}` if it does", name(cluster, id))
    };
    let mut volumes = cause.dependencies().filter(|id| matches!(cluster[*id].need, Need::Volume(_)));
    match guess {
        Guess::UnseenService { workload, service } => format!(
            "add the manifests of those pods; if it is served from outside the cluster, put {} in unwedge.yaml",
            entry(*workload, "doesNotNeed", service)
        ),
        Guess::HiddenHost { workload, service, .. } => either_way(*workload, service),
        Guess::DriverPart { workload, .. }
            if let Some(user) = volumes.find(|id| cluster[*id].basis.guess().is_some()) =>
        {
            either_way(user.workload, name(cluster, *workload))
        }
        Guess::DriverPart { workload, driver } => {
            by_profile(*workload, &format!("storage: {{drivers: [{driver}]}}"))
        }
        Guess::CloudController(id) => format!(
            "if it is, put `images: [{{image: {}, program: cloud-controller-manager}}]` in unwedge.yaml; if not, give it a profile with no facts",
            cluster[*id].main_container().map_or("", |container| container.image().path)
        ),
        Guess::TaintRemover { key, .. } => {
            format!("give the program that lifts it a profile with `liftsTaints: [{key}]`")
        }
        Guess::InClusterClient(id) => {
            format!(
                "give {:#} a profile with `callsApiServer: in-cluster` or `callsApiServer: kubeconfig`",
                name(cluster, *id)
            )
        }
        Guess::NewNode(_) => {
            "describe the nodes that are always there in unwedge.yaml, as in `nodePools: [{name: system}]`, \
                              with their labels and taints"
                .into()
        }
        Guess::CertificateJob { job, object } if object.is_core("Secret") => {
            by_profile(*job, &format!("certificateSecret: {}", object.name))
        }
        Guess::CertificateJob { job, object } => {
            by_profile(*job, &format!("injectsCaInto: [{}]", object.name))
        }
        Guess::Controller { workload, object } => {
            format!("apply {object:#} no earlier than {:#}", name(cluster, *workload))
        }
        Guess::Reference { object, target } => format!("apply {target:#} no later than {object:#}"),
        Guess::NamespaceMaker { namespace, .. } => format!(
            "declare Namespace {namespace}, or apply its objects later; if it is there already, list it under `namespaces` in unwedge.yaml"
        ),
        Guess::Finalizer(id) => format!(
            "delete {:#} before its namespace, or add its controller to the input, with a role that names the kind",
            cluster[*id].site.object
        ),
        Guess::Unread(_) => "make that part readable, or leave it out under `exclude` in unwedge.yaml".into(),
        Guess::ApiServerOnNodes => {
            "allow the port from any source, or name the platform with --platform".into()
        }
        Guess::NoRuntimeClass(name) => {
            format!("create RuntimeClass {name}; if it is made elsewhere, add its manifest as another PATH")
        }
        Guess::PolicyEnforced => {
            "allow the port anyway, or say `enforcesNetworkPolicies: true` or `false` in unwedge.yaml".into()
        }
    }
}
