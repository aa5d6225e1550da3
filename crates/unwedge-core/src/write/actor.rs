//! Who makes a write, and how the API server knows them.

use crate::cluster::{Cluster, WorkloadId};
use crate::model::Controller;
use crate::value::{Text, Value, text};
use crate::{list, map};

/// Who makes a write.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Actor {
    /// Whoever applies the manifests.
    Person,
    /// One of kube-controller-manager's controllers, under its own ServiceAccount.
    Controller(&'static str),
    /// A part of the control plane, under the user `system:NAME`.
    System(&'static str),
    /// A kubelet.
    Kubelet,
    /// A kubelet that has no certificate yet.
    NewKubelet,
    /// A ServiceAccount, by namespace and name.
    Account(Text, Text),
    /// A controller that the input does not show.
    Stranger,
}

/// The controller of kube-controller-manager that creates such pods.
pub(crate) fn pod_creator(controller: Controller) -> Option<&'static str> {
    match controller {
        Controller::Deployment | Controller::ReplicaSet => Some("replicaset-controller"),
        Controller::Replication => Some("replication-controller"),
        Controller::StatefulSet => Some("statefulset-controller"),
        Controller::DaemonSet => Some("daemon-set-controller"),
        Controller::Job => Some("job-controller"),
        Controller::Static | Controller::Foreign | Controller::Nobody => None,
    }
}

impl Actor {
    /// It empties a deleted namespace.
    pub(crate) const NAMESPACE_CONTROLLER: Self = Self::Controller("namespace-controller");

    /// The account under which a workload's pods write.
    pub fn of_workload(cluster: &Cluster, workload: WorkloadId) -> Self {
        let workload = &cluster[workload];
        Self::Account(workload.object.id.namespace.clone(), workload.template.service_account.clone())
    }

    pub(super) fn user_info(&self) -> Value {
        let (name, groups): (Value, Value) = match self {
            Self::Controller(name) => return Self::Account("kube-system".into(), (*name).into()).user_info(),
            Self::Account(namespace, name) => (
                text!("system:serviceaccount:{namespace}:{name}").into(),
                list!["system:serviceaccounts", text!("system:serviceaccounts:{namespace}")],
            ),
            Self::System("apiserver") => ("system:apiserver".into(), list!["system:masters"]),
            Self::System(name) => (text!("system:{name}").into(), list![]),
            Self::Kubelet => (Value::unknown_text("the node's name", "system:node:"), list!["system:nodes"]),
            Self::NewKubelet => (
                Value::unknown_text("the bootstrap token's id", "system:bootstrap:"),
                list!["system:bootstrappers"],
            ),
            Self::Person => ("admin".into(), list!["system:masters"]),
            Self::Stranger => {
                let who = Value::unknown_text(
                    "the account of a controller outside the input",
                    "system:serviceaccount:",
                );
                (
                    who,
                    list![
                        "system:serviceaccounts",
                        Value::unknown_text("that controller's namespace", "system:serviceaccounts:")
                    ],
                )
            }
        };
        map! {
            "username" => name,
            "uid" => matches!(self, Self::Account(..) | Self::Stranger).then(|| Value::unknown_text("the account's uid", "")),
            "groups" => groups.extended(["system:authenticated".into()]),
        }
    }
}
