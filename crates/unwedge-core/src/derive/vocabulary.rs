//! The settings that are read of any workload, besides those that its profile reads. A snapshot has to keep them.

use crate::cel::Vocabulary;
use crate::cluster::{Cluster, Need, WorkloadId};
use crate::model::{Object, Truth};
use crate::value::Path;

/// The fields in which stores and issuers give their server's address.
pub const ADDRESS_FIELDS: [&str; 8] =
    ["server", "address", "url", "host", "connectHost", "hostAPI", "apiURL", "endpoint"];

/// Flags, variables, keys of a ConfigMap and whole arguments.
pub const SETTINGS: &[&str] = &[
    "cloud-provider",
    "controllers",
    "nodes",
    "master",
    "k8s-api-server",
    "k8s-api-server-urls",
    "kubeconfig",
    "kubeconfig-file",
    "KUBERNETES_SERVICE_HOST",
    "XDS_ADDRESS",
    "CA_ADDRESS",
    "ENABLE_CA_SERVER",
    "AGENT_INJECT_VAULT_ADDR",
    "OP_CONNECT_HOST",
    "DEPENDENCY_SERVICE",
    "DEPENDENCY_JOBS",
    "proxy-injector",
    "ipam",
    "EXCLUDE_NAMESPACES",
];

/// Parts of a command's name, by which the containers of a storage driver are known.
pub const COMMAND_WORDS: [&str; 4] = ["csi", "driver-registrar", "provisioner", "csi-attacher"];

/// Annotations, of any object.
pub const ANNOTATIONS: &[&str] = &[
    "unwedge/accept",
    "unwedge/journal",
    "unwedge/no-auto-rescue",
    "helm.sh/hook",
    "helm.sh/hook-weight",
    "helm.sh/resource-policy",
    "argocd.argoproj.io/hook",
    "argocd.argoproj.io/sync-wave",
    "argocd.argoproj.io/sync-options",
    "cert-manager.io/inject-ca-from",
    "cert-manager.io/inject-ca-from-secret",
    "cert-manager.io/inject-apiserver-ca",
    "service.beta.openshift.io/inject-cabundle",
    "service.beta.openshift.io/serving-cert-secret-name",
    "service.alpha.openshift.io/serving-cert-secret-name",
    "admissions.enforcer/disabled",
    "pod-policies.kyverno.io/autogen-controllers",
    "kubectl.kubernetes.io/default-container",
    "linkerd.io/inject",
    "sidecar.istio.io/inject",
    "vault.hashicorp.com/agent-inject",
    "vault.hashicorp.com/agent-pre-populate",
    "vault.hashicorp.com/service",
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
    "volume.beta.kubernetes.io/storage-class",
    "kubernetes.io/ingress.class",
    "ingressclass.kubernetes.io/is-default-class",
];

/// The scheme, host and port of an address, which tell where a call goes; none if they cannot be told from a password.
pub fn without_credentials(address: &str) -> Option<String> {
    let (scheme, rest) = address.split_at(address.find("://").map_or(0, |at| at + "://".len()));
    let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    // In `user:pass/word@host`, what looks like a host and a port is not.
    if rest.contains('@') && authority.contains(':') {
        return None;
    }
    let host = authority.rsplit('@').next()?;
    let is_plain = |text: &str| text.chars().all(|it| it.is_ascii_alphanumeric() || "-._:[]/".contains(it));
    let has_port_or_none = |(_, port): (&str, &str)| host.contains('[') || port.parse::<u16>().is_ok();
    (is_plain(scheme) && is_plain(host) && host.rsplit_once(':').is_none_or(has_port_or_none))
        .then(|| format!("{scheme}{host}"))
}

/// The words by which the expressions of webhooks and policies pick out data.
pub fn of_gates(cluster: &Cluster) -> Vocabulary {
    let of_webhooks = cluster.all_webhooks().flat_map(|(_, webhook)| &webhook.spec.conditions);
    let policies = cluster.policies().map(|(_, bound)| &bound.policy);
    let of_policies = policies
        .flat_map(|it| [&it.conditions, &it.variables, &it.validations, &it.audit_annotations])
        .flatten();
    let mut vocabulary = Vocabulary::default();
    of_webhooks.chain(of_policies).for_each(|condition| condition.expression.add_to(&mut vocabulary));
    vocabulary
}

/// Whether a policy gets `object` as its parameter.
pub fn is_parameter(cluster: &Cluster, object: &Object) -> bool {
    cluster.policies().any(|(_, bound)| {
        let (Some((group, kind)), Some(reference)) = (&bound.policy.param_kind, &bound.binding.param_ref)
        else {
            return false;
        };
        let is_selected = match reference.name.as_str() {
            "" => reference.selector.matches(object.labels()) == Truth::Yes,
            name => object.id.name == name,
        };
        object.id.group == *group && object.id.kind == *kind && is_selected
    })
}

/// The names by which storage drivers and ingress controllers are found among the workloads.
pub fn driver_names(cluster: &Cluster) -> Vec<&str> {
    let provisioners =
        cluster.of_kind("storage.k8s.io", "StorageClass").map(|it| it.body["provisioner"].str());
    let drivers = cluster.of_kind("storage.k8s.io", "CSIDriver").map(|it| it.id.name.as_str());
    let controllers =
        cluster.of_kind("networking.k8s.io", "IngressClass").map(|it| it.body["spec"]["controller"].str());
    let all: indexmap::IndexSet<_> = provisioners.chain(drivers).chain(controllers).collect();
    all.into_iter().filter(|name| !name.is_empty()).collect()
}

/// For each wait in a workload's command lines, the field that holds it and a command that says only that.
pub fn waits(cluster: &Cluster, workload: WorkloadId) -> impl Iterator<Item = (&Path, String)> {
    cluster[workload].dependencies.iter().filter_map(|dependency| {
        let command = match &dependency.need {
            Need::Service(route) => {
                format!("until nc {}.{}.svc", route.service.name, route.service.namespace)
            }
            Need::Lookup(host) | Need::UnknownName { host, .. } => format!("until nslookup {host}"),
            Need::Workload { id, .. } => {
                let id = &cluster[*id].object.id;
                format!("until kubectl wait -n {} {}/{}", id.namespace, id.kind.to_lowercase(), id.name)
            }
            _ => return None,
        };
        let field = dependency.field.to_string();
        (field.ends_with(".command") || field.ends_with(".args"))
            .then(|| (&dependency.field, format!("; {command}")))
    })
}
