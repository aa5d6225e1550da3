//! What the pods of a workload are like, and what they need in order to start.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::ObjectId;
use crate::value::{FieldError, Path, Text, Value};

/// Who makes a workload's pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Controller {
    /// A Deployment, through its ReplicaSet.
    Deployment,
    /// A ReplicaSet of its own.
    ReplicaSet,
    /// A ReplicationController.
    Replication,
    /// A StatefulSet.
    StatefulSet,
    /// A DaemonSet.
    DaemonSet,
    /// A Job.
    Job,
    /// A kubelet, from a file on its node.
    Static,
    /// A controller that is not part of Kubernetes.
    Foreign,
    /// Nobody: a bare Pod.
    Nobody,
}

impl Controller {
    pub(super) fn of_kind(group: &str, kind: &str) -> Option<Self> {
        Some(match (group, kind) {
            ("apps", "Deployment") => Self::Deployment,
            ("apps", "ReplicaSet") | ("argoproj.io", "Rollout") => Self::ReplicaSet,
            ("apps", "StatefulSet") => Self::StatefulSet,
            ("apps", "DaemonSet") => Self::DaemonSet,
            ("batch", "Job") => Self::Job,
            ("", "ReplicationController") | ("apps.openshift.io", "DeploymentConfig") => Self::Replication,
            ("", "Pod") => Self::Nobody,
            _ => return None,
        })
    }
}

/// A pod template, or a Pod.
#[derive(Clone, Debug)]
pub struct PodTemplate {
    /// Who makes the pods.
    pub controller: Controller,
    /// The object that controls this one, if any does.
    pub owner: Option<ObjectId>,
    /// The template: `metadata` and `spec`.
    pub body: Value,
    /// How many pods are asked for.
    pub replicas: i64,
    /// The pods' ServiceAccount.
    pub service_account: Text,
    /// Whether they use the node's network, and so start without a network plugin.
    pub host_network: bool,
    /// Whether they mount a token by a volume of their own.
    pub projects_token: bool,
    /// Whether they use the node's network and may write its CNI configuration, as a network plugin does.
    pub writes_network_config: bool,
    /// Whether a claim is made for each of them, by a generic ephemeral volume.
    pub has_ephemeral_volume: bool,
    /// The ConfigMaps and Secrets without which they do not start.
    pub mounts: Vec<ObjectId>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodSpec {
    service_account_name: Option<Text>,
    service_account: Option<Text>,
    host_network: bool,
    volumes: Vec<Source>,
    containers: Vec<Container>,
    init_containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    env: Vec<Variable>,
    env_from: Vec<Source>,
    volume_mounts: Vec<Mount>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Variable {
    value_from: Option<Source>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Mount {
    name: Text,
    read_only: bool,
}

/// A volume, a projected source, or the source of environment variables.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Source {
    name: Text,
    #[serde(alias = "configMapRef", alias = "configMapKeyRef")]
    config_map: Option<Box<Reference>>,
    #[serde(alias = "secretRef", alias = "secretKeyRef")]
    secret: Option<Box<Reference>>,
    projected: Option<Box<Reference>>,
    /// The kinds of volume whose driver is handed a Secret.
    #[serde(alias = "flexVolume", alias = "azureFile", alias = "cephfs", alias = "rbd")]
    #[serde(alias = "scaleIO", alias = "storageos", alias = "iscsi")]
    csi: Option<Box<Credentials>>,
    host_path: Option<Box<Reference>>,
    service_account_token: Option<serde::de::IgnoredAny>,
    ephemeral: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reference {
    #[serde(alias = "secretName")]
    name: Text,
    optional: bool,
    path: Text,
    sources: Vec<Source>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Credentials {
    #[serde(alias = "nodePublishSecretRef")]
    secret_ref: Option<Reference>,
    secret_name: Text,
}

impl PodTemplate {
    /// Where the template is written in an object of this kind.
    pub fn path_in(kind: &str) -> Path {
        if kind == "Pod" { Path::default() } else { Path::of("spec.template") }
    }

    pub(super) fn read(object: &Value, id: &ObjectId, controller: Controller) -> Result<Self, FieldError> {
        let path = Self::path_in(&id.kind);
        let body = object.at(&path).clone();
        object.parse_at::<BTreeMap<Text, Text>>(&path.keys("metadata.labels"))?;
        let spec: PodSpec = object.parse_at(&path.key("spec"))?;
        if spec.containers.is_empty() {
            return Err(FieldError::new(path.keys("spec.containers"), "a pod needs at least one container"));
        }
        let owners = object["metadata"]["ownerReferences"].items();
        let owner = owners.iter().find(|owner| owner["controller"] == true.into());
        let owner = owner.map(|owner| ObjectId::of(owner["kind"].str(), &id.namespace, owner["name"].str()));
        let controller = match (controller, &owner) {
            (Controller::Nobody, Some(owner)) if owner.kind == "Node" => Controller::Static,
            (Controller::Nobody, Some(owner)) => {
                Controller::of_kind(&owner.group, &owner.kind).unwrap_or(Controller::Foreign)
            }
            _ => controller,
        };
        let account = [&spec.service_account_name, &spec.service_account]
            .into_iter()
            .flatten()
            .find(|it| !it.is_empty());
        Ok(Self {
            controller,
            owner,
            body,
            replicas: object.parse_at::<Option<i64>>(&Path::of("spec.replicas"))?.unwrap_or(1),
            service_account: account.cloned().unwrap_or_else(|| "default".into()),
            host_network: spec.host_network,
            projects_token: spec.sources().any(|source| source.service_account_token.is_some()),
            writes_network_config: spec.writes_network_config(),
            has_ephemeral_volume: spec.volumes.iter().any(|volume| volume.ephemeral.is_some()),
            mounts: spec.mounts(&id.namespace),
        })
    }

    /// The template of the workload `id` with another body; none if no server would take that.
    pub(crate) fn with_body(&self, body: &Value, id: &ObjectId) -> Option<Self> {
        let object = Value::Null.with_at(&Self::path_in(&id.kind), body);
        let read = Self::read(&object, id, self.controller).ok()?;
        Some(Self { controller: self.controller, owner: self.owner.clone(), replicas: self.replicas, ..read })
    }

    /// The labels that the template gives each pod.
    pub fn labels(&self) -> &Value {
        &self.body["metadata"]["labels"]
    }

    /// Whether its pods end by themselves, as those of a Job or a chart's hook do.
    pub fn runs_to_completion(&self) -> bool {
        self.controller == Controller::Job
            || matches!(self.body["spec"]["restartPolicy"].str(), "Never" | "OnFailure")
    }

    /// Whether a container declares a port of this name. An init container that keeps running counts too.
    pub fn has_port(&self, name: &str) -> bool {
        let init = self.body["spec"]["initContainers"].items().iter();
        let running = self.containers().iter().chain(init.filter(|it| it["restartPolicy"].str() == "Always"));
        running.flat_map(|container| container["ports"].items()).any(|port| port["name"].str() == name)
    }

    /// The numbers of the ports that its containers declare.
    pub fn ports(&self) -> impl Iterator<Item = i64> {
        self.declared_ports().filter_map(|port| port["containerPort"].as_int())
    }

    fn declared_ports(&self) -> impl Iterator<Item = &Value> {
        self.containers().iter().flat_map(|container| container["ports"].items())
    }

    /// The claim template of the first ephemeral volume.
    pub fn ephemeral_claim(&self) -> Option<&Value> {
        self.body["spec"]["volumes"]
            .items()
            .iter()
            .find_map(|volume| volume["ephemeral"].get("volumeClaimTemplate"))
    }

    /// The init containers, and then the others.
    pub fn all_containers(&self) -> impl Iterator<Item = super::Container<'_>> + Clone {
        super::Container::all_in(&self.body["spec"])
    }

    /// The folders of its node that its volumes lead to.
    pub fn host_paths(&self) -> impl Iterator<Item = &str> {
        self.body["spec"]["volumes"].items().iter().filter_map(|volume| volume["hostPath"]["path"].as_str())
    }

    /// The `dnsPolicy` with which its pods use cluster DNS.
    pub fn cluster_dns_policy(&self) -> &'static str {
        if self.host_network { "ClusterFirstWithHostNet" } else { "ClusterFirst" }
    }

    /// The containers, without the init containers.
    pub fn containers(&self) -> &[Value] {
        self.body["spec"]["containers"].items()
    }
}

impl PodSpec {
    fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.init_containers.iter().chain(&self.containers)
    }

    fn sources(&self) -> impl Iterator<Item = &Source> {
        let projected = self.volumes.iter().flat_map(|volume| &volume.projected).flat_map(|it| &it.sources);
        let variables = self.all_containers().flat_map(|container| {
            container.env_from.iter().chain(container.env.iter().flat_map(|variable| &variable.value_from))
        });
        self.volumes.iter().chain(projected).chain(variables)
    }

    fn mounts(&self, namespace: &str) -> Vec<ObjectId> {
        let references =
            self.sources().flat_map(|source| [("ConfigMap", &source.config_map), ("Secret", &source.secret)]);
        let required = references.filter_map(|(kind, reference)| {
            let reference = reference.as_ref().filter(|it| !it.optional && !it.name.is_empty())?;
            Some(ObjectId::of(kind, namespace, &reference.name))
        });
        let credentials = self.volumes.iter().flat_map(|volume| &volume.csi);
        let names =
            credentials.map(|it| it.secret_ref.as_ref().map_or(&it.secret_name, |secret| &secret.name));
        let of_drivers =
            names.filter(|name| !name.is_empty()).map(|name| ObjectId::of("Secret", namespace, name));
        required.chain(of_drivers).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    fn writes_network_config(&self) -> bool {
        let is_config_folder = |path: &str| {
            let path = path.trim_end_matches('/');
            path.ends_with("/cni/net.d") || path.ends_with("/etc/cni")
        };
        let only_read = |volume: &Source| {
            let mounts = self.all_containers().flat_map(|container| &container.volume_mounts);
            let mut mounts = mounts.filter(|mount| mount.name == volume.name).peekable();
            mounts.peek().is_some() && mounts.all(|mount| mount.read_only)
        };
        let writes = |volume: &Source| {
            volume.host_path.as_ref().is_some_and(|it| is_config_folder(&it.path)) && !only_read(volume)
        };
        self.host_network && self.volumes.iter().any(writes)
    }
}
