//! Simulated kubelets. Each makes a real kubelet's API writes under its node's identity, and starts
//! a pod only when a real one could. No container runs.

pub(crate) mod needs;
mod node;
mod pod;
mod program;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use tokio::task::JoinSet;

use crate::api::Api;
use crate::fleet::Node;
use crate::object::Fields;
use crate::plane::{ControlPlane, users};
use crate::world::{World, key_of};

/// How often the shared state is looked at.
const TICK: Duration = Duration::from_millis(50);
/// How long a kubelet or a program waits before it repeats a failed write.
const RETRY: Duration = Duration::from_millis(400);

#[derive(Clone)]
struct Kubelet {
    node: Arc<Node>,
    address: String,
    api: Api,
    /// For what programs write, and for reads, which admission never sees.
    impersonator: Api,
    world: World,
}

/// Boots every node. Dropping the result cuts their power.
pub(crate) fn boot(plane: &ControlPlane, api: &Api, world: &World) -> JoinSet<()> {
    let (mut tasks, input) = (JoinSet::new(), world.lock().input.clone());
    let impersonator = api.signed_in(plane.token(users::IMPERSONATOR));
    for (index, node) in input.fleet.nodes.iter().enumerate() {
        let kubelet = Kubelet {
            node: Arc::new(node.clone()),
            address: format!("192.0.2.{}", index % 254 + 1),
            api: impersonator.impersonating(&users::kubelet(&node.name), &["system:nodes"]),
            impersonator: impersonator.clone(),
            world: world.clone(),
        };
        tasks.spawn(async move {
            let uid = kubelet.register().await;
            kubelet.take_on_labels().await;
            tokio::join!(
                kubelet.report_status(&uid),
                kubelet.renew_lease(&uid),
                kubelet.report_volumes(),
                kubelet.tend_pods()
            );
        });
    }
    tasks
}

impl Kubelet {
    /// Gives each pod that is bound to this node a task of its own.
    async fn tend_pods(&self) {
        let (mut workers, mut seen) = (JoinSet::new(), HashSet::new());
        loop {
            for pod in self.world.lock().pods.values().filter(|pod| pod["spec"]["nodeName"] == self.node.name)
            {
                if seen.insert(pod.uid().to_owned()) {
                    workers.spawn(self.clone().tend_pod(key_of(pod), pod.uid().to_owned()));
                }
            }
            while workers.try_join_next().is_some() {}
            tokio::time::sleep(TICK).await;
        }
    }
}

fn now() -> String {
    format!("{:.0}", Timestamp::now())
}
