//! A HorizontalPodAutoscaler may take its workload down to its minimum.

use std::sync::Arc;

use crate::cluster::{Basis, Cluster, Scaler};
use crate::derive::claim::{About, Claim, What};
use crate::model::{Object, ObjectId};
use crate::profile::ScaleFacts;
use crate::value::Path;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let of_object = |object: &Arc<Object>| {
        let target = &object.body["spec"]["scaleTargetRef"];
        let facts = ScaleFacts {
            kind: target["kind"].as_str().unwrap_or("Deployment").into(),
            name: target["name"].str().into(),
            minimum_field: "minReplicas".into(),
            maximum_field: "maxReplicas".into(),
        };
        scaling(cluster, object, &facts, Basis::Enforced)
    };
    cluster.of_kind("autoscaling", "HorizontalPodAutoscaler").filter_map(of_object).collect()
}

/// The claim that `object` scales its target, if that is in the input.
pub(in crate::derive) fn scaling(
    cluster: &Cluster,
    object: &Arc<Object>,
    facts: &ScaleFacts,
    basis: Basis,
) -> Option<Claim> {
    let id = cluster.workload_called(&ObjectId::of(&facts.kind, &object.id.namespace, &facts.name))?;
    let maximum = object.body["spec"][facts.maximum_field.as_str()].as_int();
    let scaler = Scaler { object: object.clone(), minimum_field: facts.minimum_field.clone(), maximum };
    let site = object.site(Path::of("spec").key(&facts.minimum_field));
    Some(Claim { about: About::Workload(id), what: What::IsScaledBy(scaler), site: Some(site), basis })
}
