//! What a live cluster shows of how its backends treat a workload's pods.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::map;
use crate::model::ObjectId;
use crate::value::{Text, Value};

/// The pods that a server has answered for, by workload.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answers {
    /// The outline of a pod that runs, and is of the workload's present template.
    pub running: BTreeMap<ObjectId, Value>,
    /// The outline of the pod that a dry run came back with.
    pub admitted: BTreeMap<ObjectId, Value>,
    /// Why a pod is denied.
    pub denied: BTreeMap<ObjectId, Vec<DeniedPod>>,
    /// Why a dry run showed nothing.
    pub untried: BTreeMap<ObjectId, String>,
    /// The user who sent the dry runs, if any were sent.
    pub sender: Option<Text>,
}

/// A webhook's denial of a pod.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct DeniedPod {
    /// The webhook's name.
    pub webhook: Text,
    /// What it said.
    pub message: Text,
}

/// What is kept of each pod that runs: where its containers come from, what they take, and where it may go.
pub fn outline_of(pod: &Value) -> Value {
    const KEPT: [&str; 5] = ["name", "image", "restartPolicy", "securityContext", "resources"];
    let spec = &pod["spec"];
    let containers = |list: &str| {
        let outline = |container: &Value| Value::map(KEPT.map(|key| (key.into(), container[key].clone())));
        spec.get(list).map(|containers| containers.items().iter().map(outline).collect::<Value>())
    };
    let spec = map! {
        "initContainers" => containers("initContainers"),
        "containers" => containers("containers"),
        "tolerations" => &spec["tolerations"],
        "nodeSelector" => &spec["nodeSelector"],
    };
    map! { "spec" => spec }
}

/// What is kept of the answer to a dry run: all but the token, which the server gives every pod under a random name.
pub fn without_token(pod: &Value) -> Value {
    let without = |owner: &Value, list: &str| {
        let kept: Value = owner[list]
            .items()
            .iter()
            .filter(|it| !it["name"].str().starts_with("kube-api-access-"))
            .collect();
        owner.with(list, Some(kept).filter(|it| !it.items().is_empty()))
    };
    let mut spec = without(&pod["spec"], "volumes");
    for list in ["initContainers", "containers"].into_iter().filter(|list| !pod["spec"][*list].is_null()) {
        spec = spec
            .with(list, spec[list].items().iter().map(|it| without(it, "volumeMounts")).collect::<Value>());
    }
    let metadata = &pod["metadata"];
    map! { "metadata" => map! { "labels" => &metadata["labels"], "annotations" => &metadata["annotations"] }, "spec" => spec }
}
