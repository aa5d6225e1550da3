//! A cluster at one moment.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use unwedge_core::Analysis;
use unwedge_core::cluster::{Input, Observed};
use unwedge_core::live::WebhookHealth;
use unwedge_core::model::{Object, ObjectId, WebhookKey};
use unwedge_core::value::Text;

/// A cluster at one moment.
#[derive(Clone, Debug)]
pub struct View {
    /// Its objects, with its version, its platform and what was observed.
    pub input: Input,
    /// The controllers' objects that have fewer pods than they want, and ready nodes that are still tainted.
    pub lagging: Vec<Lagging>,
    /// Its pods.
    pub pods: Vec<SeenPod>,
    /// Objects on which an interrupted rescue has left the annotation that wakes a controller.
    pub marked: Vec<ObjectId>,
    /// Whether kube-controller-manager's lease has run out. One that runs without leader election has none.
    pub controllers_are_down: bool,
    /// The setup of each webhook.
    pub(crate) setups: BTreeMap<WebhookKey, Setup>,
}

/// What a webhook's calls depend on. What was learnt of them holds only while this stays the same.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Setup {
    /// Of its configuration.
    pub resource_version: Text,
    /// The Unix time at which the newest of its backend's ready pods became ready.
    pub ready_since: Option<i64>,
}

/// An object whose controller has work left, and may have backed off.
#[derive(Clone, Debug)]
pub struct Lagging {
    /// The object, such as a ReplicaSet.
    pub object: ObjectId,
    /// The workload that it is part of, such as a Deployment.
    pub workload: ObjectId,
}

/// One pod.
#[derive(Clone, Debug)]
pub struct SeenPod {
    /// Its name.
    pub name: Text,
    /// Tells it from an earlier pod of that name.
    pub uid: Text,
    /// Its workload.
    pub workload: ObjectId,
}

impl View {
    /// Its state.
    pub fn observed(&self) -> &Observed {
        static NOTHING: LazyLock<Observed> = LazyLock::new(Observed::default);
        self.input.observed.as_deref().unwrap_or(&NOTHING)
    }

    /// Whether each webhook serves, by the evidence that the view holds.
    pub fn health(&self) -> Vec<WebhookHealth> {
        Analysis::new(&self.input).health()
    }

    pub(crate) fn observed_mut(&mut self) -> &mut Observed {
        Arc::make_mut(self.input.observed.get_or_insert_default())
    }

    /// One of its objects.
    pub fn object(&self, id: &ObjectId) -> Option<&Arc<Object>> {
        self.input.objects.iter().find(|object| object.id == *id)
    }

    /// Whether an analysis of `other` would come out the same, where both are views of one mirror.
    pub fn has_input(&self, other: &Input) -> bool {
        let (own, others) = (&self.input.objects, &other.objects);
        own.len() == others.len()
            && own.iter().zip(others).all(|(a, b)| Arc::ptr_eq(a, b) || a.body == b.body)
            && self.input.settings.version == other.settings.version
            && self.input.observed == other.observed
    }
}
