//! Asks a real API server what it makes of each pod of a round.

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::{PodRound, RandomPod};
use crate::Lab;
use crate::api::{Answer, Patch};
use crate::error::{Error, Result};
use crate::object::Fields;
use crate::plane::STEP_LIMIT;
use crate::random::object;

const AT_ONCE: usize = 8;
const DRY_RUN: &str = "?dryRun=All";

/// Words of the server's message, and what has refused the request then.
const REFUSERS: [(&str, &str); 13] = [
    ("violates PodSecurity", "PodSecurity"),
    ("failed quota", "ResourceQuota"),
    ("exceeded quota", "ResourceQuota"),
    (" usage per ", "LimitRanger"),
    (" ratio per ", "LimitRanger"),
    ("RuntimeClass", "RuntimeClass"),
    ("runtimeClass", "RuntimeClass"),
    ("PriorityClass", "Priority"),
    ("priority admission controller", "Priority"),
    ("service account", "ServiceAccount"),
    (".resources.", "validation of requests and limits"),
    (".resources[", "validation of requests and limits"),
    (".resources:", "validation of requests and limits"),
];

/// What the API server makes of a pod.
#[derive(Clone, Debug)]
pub enum Decision {
    /// It would store a pod with this `spec`.
    Admitted(Value),
    /// It refuses the pod, or the claim of its ephemeral volume.
    Refused {
        /// The admission plugin, or the validation after it.
        by: &'static str,
        /// What it said.
        message: String,
    },
}

impl PodRound {
    /// The decision on each pod. The lab needs no controllers, and can run one round after another.
    pub async fn run(&self, lab: &Lab) -> Result<Vec<Decision>> {
        let fence = format!("fence-{}", self.seed);
        lab.apply(&object("v1", "Namespace", "", &fence, json!({}))).await?;
        store(lab, &fence_objects(&fence, 1, 2)).await?;
        // The server remembers what it had to look up, so from here on only its watches can show it a change.
        _ = self.try_fence(lab, &fence).await;

        store(lab, &self.classes).await?;
        let stored = self.pods.iter().map(|pod| store(lab, &pod.surroundings));
        stream::iter(stored).buffered(AT_ONCE).try_collect::<()>().await?;

        // Each watch keeps its order. A server that acts on these last changes so knows of all before them.
        store(lab, &fence_objects(&fence, 2, 1)).await?;
        let is_current =
            || async { self.try_fence(lab, &fence).await.is_err_and(|it| it.message.contains("exceeded")) };
        lab.plane.wait_for("the admission plugins", STEP_LIMIT, is_current).await?;

        let decided = self.pods.iter().map(|pod| pod.decision(lab));
        let decisions = stream::iter(decided).buffered(AT_ONCE).try_collect().await?;
        // A cluster can have only one default class.
        let path = format!("/apis/scheduling.k8s.io/v1/priorityclasses/{}", self.last_class());
        lab.admin.delete(&path).await.map_err(Error::request("delete a PriorityClass"))?;
        Ok(decisions)
    }

    fn last_class(&self) -> &str {
        self.classes.last().map_or("", Fields::name)
    }

    async fn try_fence(&self, lab: &Lab, fence: &str) -> Answer {
        let containers = json!([{"name": "main", "image": "example.com/app:1"}]);
        let template = json!({"spec": {"priorityClassName": self.last_class(), "containers": containers}});
        create(lab, fence, "Pod", &template, DRY_RUN).await
    }
}

/// An account, a default request of `cpus`, and a quota of `most`.
fn fence_objects(namespace: &str, cpus: u32, most: u32) -> [Value; 3] {
    let limits = json!([{"type": "Container", "defaultRequest": {"cpu": cpus}}]);
    [
        object("v1", "ServiceAccount", namespace, "default", json!({"automountServiceAccountToken": false})),
        object("v1", "LimitRange", namespace, "fence", json!({"spec": {"limits": limits}})),
        object("v1", "ResourceQuota", namespace, "fence", json!({"spec": {"hard": {"cpu": most}}})),
    ]
}

/// Applies objects. A quota gets the status that its controller would give it in an empty namespace.
async fn store(lab: &Lab, objects: &[Value]) -> Result<()> {
    for object in objects {
        lab.apply(object).await?;
        if let Some(hard) = object["spec"]["hard"].as_object() {
            let used: Value = hard.keys().map(|name| (name.as_str(), "0")).collect();
            let path =
                format!("/api/v1/namespaces/{}/resourcequotas/{}/status", object.namespace(), object.name());
            let status = json!({"status": {"hard": hard, "used": used}});
            lab.admin.patch(&path, Patch::Merge, &status).await.map_err(Error::request("start a quota"))?;
        }
    }
    Ok(())
}

async fn create(lab: &Lab, namespace: &str, kind: &str, template: &Value, query: &str) -> Answer {
    let mut object = template.clone();
    object["apiVersion"] = "v1".into();
    object["kind"] = kind.into();
    object["metadata"]["generateName"] = "random-".into();
    lab.admin
        .create(&format!("/api/v1/namespaces/{namespace}/{}s{query}", kind.to_lowercase()), &object)
        .await
}

impl RandomPod {
    async fn decision(&self, lab: &Lab) -> Result<Decision> {
        if let Some((template, replicas)) = &self.rival {
            for _ in 0..*replicas {
                // These are stored, and the server charges them to the quotas itself.
                decide(create(lab, &self.namespace, "Pod", template, "").await)?;
            }
        }
        let decision = decide(create(lab, &self.namespace, "Pod", &self.template, DRY_RUN).await)?;
        let mut volumes = self.template.items("/spec/volumes").iter();
        if let (Decision::Admitted(_), Some(claim)) =
            (&decision, volumes.find_map(|it| it.pointer("/ephemeral/volumeClaimTemplate")))
        {
            let on_claim =
                decide(create(lab, &self.namespace, "PersistentVolumeClaim", claim, DRY_RUN).await)?;
            if matches!(on_claim, Decision::Refused { .. }) {
                return Ok(on_claim);
            }
        }
        Ok(decision)
    }
}

/// Any other failure is a fault of the generator or the lab.
fn decide(answer: Answer) -> Result<Decision> {
    match answer {
        Ok(mut object) => Ok(Decision::Admitted(object["spec"].take())),
        Err(failure) => match REFUSERS.iter().find(|(words, _)| failure.message.contains(words)) {
            Some((_, by)) => Ok(Decision::Refused { by, message: failure.message }),
            None => Err(Error::request("create a random pod")(failure)),
        },
    }
}
