//! Pods that use a Secret which their ServiceAccount does not let them use.
//!
//! <https://kubernetes.io/docs/reference/labels-annotations-taints/#enforce-mountable-secrets>

use super::Refused;
use crate::cluster::{Cluster, Refusal, Workload};
use crate::model::{Container, ObjectId};
use crate::value::{Path, Value};

const ANNOTATION: &str = "kubernetes.io/enforce-mountable-secrets";

pub(super) fn refusal(cluster: &Cluster, workload: &Workload) -> Option<Refused> {
    let id =
        ObjectId::of("ServiceAccount", &workload.object.id.namespace, &workload.template.service_account);
    let account = cluster.objects.get(&id)?;
    if !matches!(account.annotation(ANNOTATION)?, "true" | "True" | "TRUE" | "t" | "T" | "1") {
        return None;
    }
    let spec = workload.pod_spec();
    let pulled =
        spec["imagePullSecrets"].items().iter().map(|it| (Path::of("spec.imagePullSecrets"), &it["name"]));
    let mounted = mounted(cluster, spec).into_iter().map(|it| (it, "secrets"));
    mounted.chain(pulled.map(|it| (it, "imagePullSecrets"))).find_map(|((field, name), list)| {
        let secret = name.as_str()?;
        let is_listed = account.body[list].items().iter().any(|it| it["name"].str() == secret);
        (!is_listed)
            .then(|| (field, Refusal::UnlistedSecret { account: id.clone(), list, secret: secret.into() }))
    })
}

/// The fields that may name a Secret. An optional one counts too, and one in a projected volume does not.
fn mounted<'a>(cluster: &Cluster, spec: &'a Value) -> Vec<(Path, &'a Value)> {
    let volumes = spec["volumes"].items().iter().enumerate();
    let mut fields = Vec::from_iter(
        volumes.map(|(at, it)| (Path::of("spec.volumes").index(at), &it["secret"]["secretName"])),
    );
    for container in Container::all_in(spec) {
        for variable in container.body["env"].items() {
            fields.push((container.path().key("env"), &variable["valueFrom"]["secretKeyRef"]["name"]));
        }
        // The fix for CVE-2024-3177 went back as far as 1.27.
        if cluster.version.0 >= 27 {
            let sources = container.body["envFrom"].items().iter();
            fields.extend(sources.map(|it| (container.path().key("envFrom"), &it["secretRef"]["name"])));
        }
    }
    fields
}
