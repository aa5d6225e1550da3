//! The person, or the GitOps tool, who keeps applying what did not go in.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use serde_json::Value;
use tokio::task::JoinSet;

use crate::ObjectId;
use crate::api::{Api, Failure, Patch};

/// An object that is still not in.
#[derive(Clone)]
pub(super) struct Unapplied {
    pub(super) id: ObjectId,
    /// When each failed attempt began.
    pub(super) attempts: Vec<SystemTime>,
    pub(super) failure: Option<Failure>,
}

/// Dropping it stops the attempts.
#[derive(Default)]
pub(super) struct Reapplier {
    /// By position in the input.
    unapplied: Arc<Mutex<BTreeMap<usize, Unapplied>>>,
    tasks: JoinSet<()>,
}

impl Reapplier {
    /// Applies an object again and again until the server takes it.
    pub(super) fn add(&mut self, api: &Api, position: usize, id: ObjectId, object: Value) {
        let namespace = id.namespace.clone();
        lock(&self.unapplied).insert(position, Unapplied { id, attempts: Vec::new(), failure: None });
        let (api, unapplied) = (api.clone(), self.unapplied.clone());
        self.tasks.spawn(async move {
            loop {
                let began = SystemTime::now();
                let Err(failure) = api.apply(&object, &namespace, Patch::Strategic).await else { break };
                if let Some(entry) = lock(&unapplied).get_mut(&position) {
                    entry.attempts.push(began);
                    entry.failure = Some(failure);
                }
                tokio::time::sleep(Duration::from_millis(700)).await;
            }
            lock(&unapplied).remove(&position);
        });
    }

    pub(super) fn unapplied(&self) -> BTreeMap<usize, Unapplied> {
        lock(&self.unapplied).clone()
    }
}

impl Unapplied {
    /// Whether it has failed twice more since `moment`.
    pub(super) fn keeps_failing_since(&self, moment: SystemTime) -> bool {
        self.attempts.iter().filter(|&&began| began > moment).count() >= 2
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
