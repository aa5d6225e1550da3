//! An Ingress leads a host name from outside to a Service.

use crate::cluster::Cluster;
use crate::derive::claim::{Claim, What, as_written};
use crate::model::{Object, ObjectId};

const GROUP: &str = "networking.k8s.io";

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for ingress in cluster.of_kind(GROUP, "Ingress") {
        let controller = controller_of(cluster, ingress);
        for rule in ingress.body["spec"]["rules"].items() {
            for path in rule["http"]["paths"].items() {
                let service = path["backend"]["service"]["name"].or(&path["backend"]["serviceName"]);
                let what = What::Routes {
                    host: rule["host"].str().into(),
                    prefix: path["path"].as_str().unwrap_or("/").into(),
                    is_exact: path["pathType"].str() == "Exact",
                    service: ObjectId::of("Service", &ingress.id.namespace, service.str()),
                    controller: controller.into(),
                };
                claims.push(Claim::of_cluster(ingress, what, as_written(ingress)));
            }
        }
    }
    claims
}

/// The controller of its class, or the class's own name if that is not in the input.
pub(super) fn controller_of<'a>(cluster: &'a Cluster, ingress: &'a Object) -> &'a str {
    let name = ingress.body["spec"]["ingressClassName"]
        .as_str()
        .or(ingress.annotation("kubernetes.io/ingress.class"));
    let class = cluster.of_kind(GROUP, "IngressClass").find(|class| match name {
        Some(name) => class.id.name == name,
        None => class.annotation("ingressclass.kubernetes.io/is-default-class") == Some("true"),
    });
    class.map(|class| class.body["spec"]["controller"].str()).or(name).unwrap_or_default()
}
